// SPDX-License-Identifier: GPL-2.0
/* Limits and options that change while a port is congested, or somebody waits. */
#include <linux/rdsx.h>

#include "waiter.h"

#define UNREAD (LIMIT + CHUNK)	/* after congest() */

static void expect_raising_clears(int option)
{
	struct pair pair = open_pair();

	congest(&pair);
	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, option, UNREAD - 1));
	settle(&pair);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 0, MSG_DONTWAIT), ENOBUFS);
	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, option, UNREAD));
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, PATIENCE_MS), PORT_CLEARED);
	wait_until_clear(&pair);
}

RDSX_CASE(larger_receive_limit_clears_port)
{
	expect_raising_clears(SO_RCVBUF);
	expect_raising_clears(SO_RCVBUFFORCE);
}

/* Loopback shows the change at once. A peer is told when it next sends to the port. */
RDSX_CASE(smaller_receive_limit_congests_port)
{
	struct pair pair = open_pair();
	int local = open_endpoint(config.addr2).fd;

	send_chunks(&pair, UNREAD / CHUNK);
	settle(&pair);
	set_receive_limit(pair.rx.fd, LIMIT);
	EXPECT_ERRNO(try_send(local, pair.rx.name, 0, MSG_DONTWAIT), ENOBUFS);
	send_chunks(&pair, 1);
	settle(&pair);
	settle(&pair);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 0, MSG_DONTWAIT), ENOBUFS);
}

RDSX_CASE(monitor_wakes_reader)
{
	int fd = open_with_full_share().tx.fd;
	struct waiter *reader;

	set_timeout(fd, SO_RCVTIMEO, 0);
	cancel_stuck(fd);
	reader = start_waiter(call_recv, fd, NULL);
	EXPECT(!has_returned(reader));
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	EXPECT_EQ(await_result(reader), 0);
}

static void expect_raising_wakes(int fd, int level, int option)
{
	union address dead = with_port(config.dead, 7000);
	struct waiter *senders[2];

	set_timeout(fd, SO_SNDTIMEO, 0);
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++)
		senders[i] = start_waiter(call_send, fd, &dead);
	EXPECT_EQ(count_returned(senders, ARRAY_SIZE(senders)), 0);
	EXPECT_OK(try_set_int(fd, level, option, LIMIT + CHUNK));
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++)
		EXPECT_EQ(await_result(senders[i]), 1);
}

RDSX_CASE(larger_send_limit_wakes_senders)
{
	expect_raising_wakes(open_stuck_sender().fd, SOL_SOCKET, SO_SNDBUF);
	expect_raising_wakes(open_stuck_sender().fd, SOL_SOCKET, SO_SNDBUFFORCE);
}

RDSX_CASE(larger_share_wakes_senders)
{
	int fd = open_with_full_share().tx.fd;

	expect_raising_wakes(fd, SOL_RDS, RDSX_PEER_SNDBUF);
	EXPECT_EQ(poll_for(fd, PORT_CLEARED, 0), PORT_CLEARED);
}
