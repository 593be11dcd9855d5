// SPDX-License-Identifier: GPL-2.0
/* The size of the socket buffers, and the send limit. */
#include "support.h"

CASE(size_reads_back_doubled)
{
	int fd = new_socket();

	EXPECT_OK(try_set_int(fd, SOL_SOCKET, SO_SNDBUF, 10000));
	EXPECT_OK(try_set_int(fd, SOL_SOCKET, SO_RCVBUF, 30000));
	EXPECT_EQ(get_int(fd, SOL_SOCKET, SO_SNDBUF), 20000);
	EXPECT_EQ(get_int(fd, SOL_SOCKET, SO_RCVBUF), 60000);
}

CASE(limit_counts_payload_only)
{
	union address dead = with_port(config.dead, 7000);
	int fd = open_endpoint(config.addr).fd;

	EXPECT_OK(try_set_int(fd, SOL_SOCKET, SO_SNDBUF, LIMIT));
	for (int i = 0; i < LIMIT / 64; i++)
		EXPECT_EQ(try_send(fd, dead, 64, MSG_DONTWAIT), 64);
	EXPECT_ERRNO(try_send(fd, dead, 64, MSG_DONTWAIT), EAGAIN);
}

CASE(default_send_limit)
{
	int limit = default_buffer(SO_SNDBUF) / 2;
	union address dead = with_port(config.dead, 7000);
	int fd = open_endpoint(config.addr).fd;

	for (int left = limit - 1; left > 0; left -= LIMIT)
		EXPECT_OK(try_send(fd, dead, left < LIMIT ? left : LIMIT, MSG_DONTWAIT));
	EXPECT_EQ(try_send(fd, dead, 1, MSG_DONTWAIT), 1);
	EXPECT_ERRNO(try_send(fd, dead, 1, MSG_DONTWAIT), EAGAIN);
}

CASE(default_receive_limit)
{
	int limit = default_buffer(SO_RCVBUF) / 2;
	struct pair pair = open_pair();

	set_send_limit(pair.tx.fd, 2 * limit);
	for (int left = limit; left > 0; left -= LIMIT)
		queue_datagram(&pair, 1, left < LIMIT ? left : LIMIT);
	EXPECT_EQ(try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT), 1);
	wait_until_congested(&pair);
}

CASE(last_datagram_may_overshoot)
{
	union address dead = with_port(config.dead, 7000);
	int fd = open_endpoint(config.addr).fd;

	set_send_limit(fd, LIMIT);
	EXPECT_EQ(try_send(fd, dead, LIMIT - 1, MSG_DONTWAIT), LIMIT - 1);
	EXPECT_EQ(try_send(fd, dead, LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT_ERRNO(try_send(fd, dead, 1, MSG_DONTWAIT), EAGAIN);
}

CASE(space_freed_without_reader)
{
	struct pair pair = open_pair();

	set_send_limit(pair.tx.fd, LIMIT);
	set_receive_limit(pair.rx.fd, 16 * LIMIT);
	for (int i = 0; i < 8 * LIMIT / CHUNK; i++)
		send_datagram(pair.tx.fd, pair.rx.name, 0, CHUNK);
	read_chunks(&pair, 8 * LIMIT / CHUNK);
}

CASE(full_nonblocking)
{
	union address dead = with_port(config.dead, 7000);
	int fd = open_stuck_sender().fd;

	EXPECT_ERRNO(try_send(fd, dead, 0, MSG_DONTWAIT), EAGAIN);
	set_nonblocking(fd);
	EXPECT_ERRNO(try_send(fd, dead, 1, 0), EAGAIN);
}

CASE(full_timeout)
{
	int fd = open_stuck_sender().fd;
	long start = now_ms();

	set_timeout(fd, SO_SNDTIMEO, SHORT_TIMEOUT_MS);
	EXPECT_ERRNO(try_send(fd, with_port(config.dead, 7000), 1, 0), ETIMEDOUT);
	expect_timeout(start, SHORT_TIMEOUT_MS);
}

CASE(full_interrupted)
{
	int fd = open_stuck_sender().fd;

	set_timeout(fd, SO_SNDTIMEO, 0);
	start_interrupting();
	EXPECT_ERRNO(try_send(fd, with_port(config.dead, 7000), 1, 0), EINTR);
}

CASE(limit_shared_among_peers)
{
	struct pair pair = { open_stuck_sender(), open_endpoint(config.addr2) };

	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT), EAGAIN);
	pair.tx = open_endpoint(config.addr);
	expect_delivery(&pair, 100);
}
