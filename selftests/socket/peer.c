// SPDX-License-Identifier: GPL-2.0
/* The options of <linux/rdsx.h>. The cluster's dead-peer test has a peer come back. */
#include <linux/rdsx.h>

#include "message.h"

RDSX_CASE(off_until_set)
{
	int fd = new_socket();

	for (int option = RDSX_PEER_SNDBUF; option <= RDSX_PEER_MONITOR; option++) {
		note("option %d", option);
		EXPECT_EQ(get_int(fd, SOL_RDS, option), 0);
		EXPECT_ERRNO(setsockopt(fd, SOL_RDS, option, "xxx", 3), EINVAL);
		EXPECT_OK(try_set_int(fd, SOL_RDS, option, 5000));
		EXPECT_EQ(get_int(fd, SOL_RDS, option), option == RDSX_PEER_SNDBUF ? 5000 : 1);
	}
	EXPECT_ERRNO(try_set_int(fd, SOL_RDS, RDSX_PEER_SNDBUF, -1), EINVAL);
}

RDSX_CASE(dead_peer_blocks_no_other)
{
	struct pair pair = open_with_full_share();

	for (int i = 0; i < 100; i++)
		send_datagram(pair.tx.fd, pair.rx.name, i, CHUNK / 2);
	for (int i = 0; i < 100; i++)
		expect_datagram(pair.rx.fd, pair.tx.name, i, CHUNK / 2);
}

RDSX_CASE(full_share_times_out)
{
	int fd = open_with_full_share().tx.fd;
	long start = now_ms();

	set_timeout(fd, SO_SNDTIMEO, SHORT_TIMEOUT_MS);
	EXPECT_ERRNO(try_send(fd, with_port(config.dead, 7000), 1, 0), ETIMEDOUT);
	expect_timeout(start, SHORT_TIMEOUT_MS);
}

RDSX_CASE(room_in_share_is_reported)
{
	int fd = open_with_full_share().tx.fd;
	struct received got;
	__u64 ports;

	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	EXPECT_OK(setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0));
	EXPECT_EQ(receive(fd, &got), 0);
	take_control(&got, 0, SOL_RDS, RDS_CMSG_CONG_UPDATE, &ports, sizeof(ports));
	EXPECT(ports == RDS_CONG_MONITOR_MASK(7001));
	EXPECT_EQ(try_send(fd, with_port(config.dead, 7001), 1, MSG_DONTWAIT), 1);
}

RDSX_CASE(larger_share_wakes_sender)
{
	int fd = open_with_full_share().tx.fd;
	pid_t child = fork_child();

	if (!child) {
		EXPECT_EQ(try_send(fd, with_port(config.dead, 7000), 1, 0), 1);
		exit(0);
	}
	wait_until_asleep(child);
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDSX_PEER_SNDBUF, 0));
	expect_child_passed(child);
}

RDSX_CASE(only_the_unreachable_is_reported)
{
	union address dead = v4_mapped(config.dead);
	struct pair pair = open_pair();
	struct rdsx_peer_state state;
	struct received got;

	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDSX_PEER_MONITOR, 1));
	expect_delivery(&pair, 100);
	set_sysctl(UNREACHABLE_DELAY, SHORT_TIMEOUT_MS);
	EXPECT_EQ(try_send(pair.tx.fd, with_port(config.dead, 7000), 1, 0), 1);
	EXPECT_EQ(receive(pair.tx.fd, &got), 0);
	take_control(&got, 0, SOL_RDS, RDSX_CMSG_PEER_STATE, &state, sizeof(state));
	EXPECT(!memcmp(&state.addr, &dead.v6.sin6_addr, sizeof(state.addr)));
	EXPECT_EQ(state.reachable, 0);
	expect_empty(pair.tx.fd);
}
