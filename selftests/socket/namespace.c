// SPDX-License-Identifier: GPL-2.0
/* A network namespace sees only its own sockets, connections and settings. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "support.h"

#define SETTING "/proc/sys/net/rds/max_unacked_packets"

RDSX_CASE(own_lists)
{
	struct pair pair = open_pair();

	queue_datagram(&pair, 1, 100);
	open_stuck_sender();
	enter_new_namespace();
	for (int which = RDS_INFO_CONNECTIONS; which <= RDS6_INFO_IB_CONNECTIONS; which++) {
		socklen_t length = 0;

		note("list %d", which);
		if (getsockopt(new_socket(), SOL_RDS, which, NULL, &length) < 0)
			EXPECT_EQ(errno, ENOPROTOOPT);
	}
	EXPECT_EQ(read_counter("send_queued"), 0);
	open_endpoint(address_of("127.0.0.1", 0));
	EXPECT_EQ(read_list(RDS_INFO_SOCKETS).count, 1);
}

RDSX_CASE(own_ports)
{
	union address localhost = address_of("127.0.0.1", 0);
	struct endpoint outside = open_endpoint(localhost);
	struct pair pair;

	enter_new_namespace();
	pair.rx = open_endpoint(outside.name);
	pair.tx = open_endpoint(localhost);
	expect_delivery(&pair, 100);
	expect_empty(outside.fd);
}

RDSX_CASE(own_settings)
{
	int first = EXPECT_OK(open("/proc/self/ns/net", O_RDONLY)), before = read_sysctl(SETTING);

	enter_new_namespace();
	EXPECT_OK(dprintf(EXPECT_OK(open(SETTING, O_WRONLY)), "%d\n", before + 1));
	EXPECT_EQ(read_sysctl(SETTING), before + 1);
	EXPECT_OK(setns(first, CLONE_NEWNET));
	EXPECT_EQ(read_sysctl(SETTING), before);
}
