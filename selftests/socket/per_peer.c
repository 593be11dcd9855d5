// SPDX-License-Identifier: GPL-2.0
/* net.rds.sndbuf_per_peer: a send limit for each destination, as in UEK. */
#include <linux/rdsx.h>

#include "message.h"

#define SNDBUF_PER_PEER "/proc/sys/net/rds/sndbuf_per_peer"

/* Nobody has the addresses that follow the dead peer's either. */
static union address dead_peer(int index)
{
	union address dead = with_port(config.dead, 7000);

	dead.v4.sin_addr.s_addr = htonl(ntohl(dead.v4.sin_addr.s_addr) + index);
	return dead;
}

static struct pair open_limited_pair(void)
{
	struct pair pair;

	set_sysctl(SNDBUF_PER_PEER, 1);
	pair = open_pair();
	set_send_limit(pair.tx.fd, LIMIT);
	return pair;
}

/* This takes the peer almost a whole limit over its limit. */
static void fill(int fd, union address to)
{
	EXPECT_EQ(try_send(fd, to, LIMIT - 1, MSG_DONTWAIT), LIMIT - 1);
	EXPECT_EQ(try_send(fd, to, LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT_ERRNO(try_send(fd, with_port(to, 7001), 1, MSG_DONTWAIT), EAGAIN);
}

static bool writable(int fd)
{
	return poll_for(fd, POLLOUT, 0) & POLLOUT;
}

RDSX_CASE(dead_peers_block_no_other)
{
	struct pair pair = open_limited_pair();

	for (int i = 0; i < 3; i++)
		fill(pair.tx.fd, dead_peer(i));
	for (int i = 0; i < 40; i++)
		send_datagram(pair.tx.fd, pair.rx.name, i, CHUNK);
	for (int i = 0; i < 40; i++)
		expect_datagram(pair.rx.fd, pair.tx.name, i, CHUNK);
	EXPECT(poll_for(pair.tx.fd, POLLOUT, PATIENCE_MS) & POLLOUT);
}

RDSX_CASE(writable_while_any_has_room)
{
	int fd = open_limited_pair().tx.fd;

	EXPECT(writable(fd));
	fill(fd, dead_peer(0));
	EXPECT(!writable(fd));
	EXPECT_EQ(try_send(fd, dead_peer(1), LIMIT - 1, MSG_DONTWAIT), LIMIT - 1);
	EXPECT(writable(fd));
	EXPECT_EQ(try_send(fd, dead_peer(1), 1, MSG_DONTWAIT), 1);
	EXPECT(!writable(fd));
	cancel_stuck(fd);
	EXPECT(writable(fd));
}

RDSX_CASE(loopback_has_room)
{
	int fd = open_limited_pair().tx.fd;

	fill(fd, dead_peer(0));
	EXPECT_EQ(try_send(fd, with_port(config.addr, 7000), 1, MSG_DONTWAIT), 1);
	EXPECT(writable(fd));
}

static bool has_connection_to(union address peer)
{
	struct list list = read_list(RDS_INFO_CONNECTIONS);
	struct rds_info_connection *conn = list.records;

	while (list.count--)
		if (conn++->faddr == peer.v4.sin_addr.s_addr)
			return true;
	return false;
}

RDSX_CASE(freed_connection_has_room)
{
	int fd = open_limited_pair().tx.fd;
	union address idle = dead_peer(3);

	fill(fd, dead_peer(0));
	fill(fd, idle);
	EXPECT_OK(setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &idle, length_of(idle)));
	WAIT_UNTIL(!has_connection_to(idle));
	EXPECT(writable(fd));
}

RDSX_CASE(blocked_sender_times_out_or_wakes)
{
	int fd = open_limited_pair().tx.fd;
	long start = now_ms();
	pid_t child;

	fill(fd, dead_peer(0));
	set_timeout(fd, SO_SNDTIMEO, SHORT_TIMEOUT_MS);
	EXPECT_ERRNO(try_send(fd, dead_peer(0), 1, 0), ETIMEDOUT);
	expect_timeout(start, SHORT_TIMEOUT_MS);

	set_timeout(fd, SO_SNDTIMEO, 0);
	child = fork_child();
	if (!child) {
		EXPECT_EQ(try_send(fd, dead_peer(0), 1, 0), 1);
		exit(0);
	}
	wait_until_asleep(child);
	set_send_limit(fd, 2 * LIMIT);
	expect_child_passed(child);
}

RDSX_CASE(room_is_signalled)
{
	int fd = open_limited_pair().tx.fd;
	siginfo_t info;

	block_io_signal();
	ask_for_io_signal(fd);
	fill(fd, dead_peer(0));
	EXPECT(!take_io_signal(&info, 0));
	cancel_stuck(fd);
	EXPECT(take_io_signal(&info, PATIENCE_MS));
}

RDSX_CASE(poll_asks_for_the_signal)
{
	int fd = open_limited_pair().tx.fd;
	siginfo_t info;

	block_io_signal();
	ask_for_io_signal(fd);
	EXPECT_EQ(try_send(fd, dead_peer(0), LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT(!writable(fd));
	cancel_stuck(fd);
	EXPECT(take_io_signal(&info, PATIENCE_MS));
}

RDSX_CASE(congested_port_blocks_no_other)
{
	struct pair pair = open_limited_pair(), other = { pair.tx, open_endpoint(config.addr2) };
	pid_t child;

	set_send_limit(pair.tx.fd, 2 * LIMIT);
	congest(&pair);
	child = fork_child();
	if (!child) {
		EXPECT_EQ(try_send(pair.tx.fd, pair.rx.name, 2 * LIMIT, 0), 2 * LIMIT);
		exit(0);
	}
	wait_until_asleep(child);
	expect_delivery(&other, 100);
	relieve(&pair);
	expect_child_passed(child);
}

RDSX_CASE(lower_option_keeps_its_error)
{
	int fd = open_limited_pair().tx.fd;

	EXPECT_OK(try_set_int(fd, SOL_RDS, RDSX_PEER_SNDBUF, CHUNK));
	EXPECT_EQ(try_send(fd, dead_peer(0), CHUNK, MSG_DONTWAIT), CHUNK);
	EXPECT_ERRNO(try_send(fd, dead_peer(0), 1, MSG_DONTWAIT), ENOBUFS);
}

RDSX_CASE(earlier_socket_keeps_one_limit)
{
	int fd = open_stuck_sender().fd;

	set_sysctl(SNDBUF_PER_PEER, 1);
	EXPECT_ERRNO(try_send(fd, dead_peer(1), 1, MSG_DONTWAIT), EAGAIN);
}
