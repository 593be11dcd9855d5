// SPDX-License-Identifier: GPL-2.0
/* Readiness: poll, and the ioctls that measure the queues. */
#include "support.h"

static int queue_size(int fd, unsigned long request)
{
	int bytes = -1;

	EXPECT_OK(ioctl(fd, request, &bytes));
	return bytes;
}

/* The monitor is on so that the kernel's RDS reports no changes of congestion maps. */
CASE(readable_while_queued)
{
	struct pair pair = open_pair();

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	for (size_t length = 0; length <= 100; length += 100) {
		EXPECT_EQ(poll_for(pair.rx.fd, READABLE, 0), 0);
		send_datagram(pair.tx.fd, pair.rx.name, 1, length);
		EXPECT_EQ(poll_for(pair.rx.fd, READABLE, PATIENCE_MS), READABLE);
		EXPECT_EQ(poll_for(pair.rx.fd, READABLE, 0), READABLE);
		expect_datagram(pair.rx.fd, pair.tx.name, 1, length);
	}
	EXPECT_EQ(poll_for(pair.rx.fd, READABLE, 0), 0);
}

/* With no timeout, poll returns only if it is woken. */
static pid_t start_poller(int fd, int events)
{
	pid_t poller = fork_child();

	if (!poller) {
		EXPECT_EQ(poll_for(fd, events, -1), events);
		exit(0);
	}
	wait_until_asleep(poller);
	return poller;
}

CASE(woken_by_datagram)
{
	struct pair pair = open_pair();
	pid_t poller;

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	poller = start_poller(pair.rx.fd, READABLE);
	send_datagram(pair.tx.fd, pair.rx.name, 1, 100);
	expect_child_passed(poller);
}

CASE(writable_under_limit)
{
	struct pair pair = open_pair();

	EXPECT_EQ(poll_for(new_socket(), WRITABLE, 0), WRITABLE);
	EXPECT_EQ(poll_for(pair.tx.fd, WRITABLE, 0), WRITABLE);
	congest(&pair);
	EXPECT_EQ(poll_for(pair.tx.fd, WRITABLE, 0), WRITABLE);
	EXPECT_EQ(poll_for(open_stuck_sender().fd, WRITABLE, 0), 0);
}

CASE(writable_again_after_ack)
{
	struct pair pair = open_pair();

	set_send_limit(pair.tx.fd, LIMIT);
	for (int i = 0; i < 8; i++) {
		long start = now_ms();

		EXPECT_EQ(try_send(pair.tx.fd, pair.rx.name, LIMIT, MSG_DONTWAIT), LIMIT);
		EXPECT_EQ(poll_for(pair.tx.fd, WRITABLE, PATIENCE_MS), WRITABLE);
		EXPECT(now_ms() - start < PATIENCE_MS);
	}
}

/* A poll that reports a cleared port goes on doing so until a receive call finds nothing. */
static bool is_quiet(int fd)
{
	bool quiet = !poll_for(fd, PORT_CLEARED, 0);

	expect_empty(fd);
	return quiet;
}

CASE(woken_by_cleared_port)
{
	struct pair pair = open_pair();
	pid_t poller;

	congest(&pair);
	settle(&pair);
	WAIT_UNTIL(is_quiet(pair.tx.fd));
	/* The kernel's RDS wakes only the first poll after an ENOBUFS. */
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT), ENOBUFS);
	poller = start_poller(pair.tx.fd, PORT_CLEARED);
	relieve(&pair);
	expect_child_passed(poller);
	expect_empty(pair.tx.fd);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), 0);
}

RDSX_CASE(new_socket_not_readable)
{
	struct pair pair = open_pair();

	congest(&pair);
	relieve(&pair);
	wait_until_clear(&pair);
	EXPECT_EQ(poll_for(new_socket(), PORT_CLEARED, 0), 0);
	EXPECT_EQ(poll_for(open_endpoint(config.addr).fd, PORT_CLEARED, 0), 0);
}

RDSX_CASE(cleared_port_spares_bystanders)
{
	struct pair pair = open_pair(), bystander = open_pair();

	expect_delivery(&bystander, 10);
	congest(&pair);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), 0);
	relieve(&pair);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, PATIENCE_MS), PORT_CLEARED);
	EXPECT_EQ(poll_for(bystander.tx.fd, PORT_CLEARED, 0), 0);
	EXPECT_EQ(poll_for(bystander.rx.fd, PORT_CLEARED, 0), 0);
}

RDSX_CASE(fionread_is_next_length)
{
	struct pair pair = open_pair();

	EXPECT_EQ(queue_size(pair.rx.fd, FIONREAD), 0);
	queue_datagram(&pair, 1, 100);
	queue_datagram(&pair, 2, 70000);
	EXPECT_EQ(queue_size(pair.rx.fd, FIONREAD), 100);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
	EXPECT_EQ(queue_size(pair.rx.fd, FIONREAD), 70000);
	expect_datagram(pair.rx.fd, pair.tx.name, 2, 70000);
	EXPECT_EQ(queue_size(pair.rx.fd, FIONREAD), 0);
}

RDSX_CASE(siocoutq_is_unacknowledged_bytes)
{
	int fd = open_endpoint(config.addr).fd;

	EXPECT_EQ(queue_size(fd, SIOCOUTQ), 0);
	send_datagram(fd, with_port(config.dead, 7000), 1, 100);
	send_datagram(fd, with_port(config.dead, 7000), 2, 0);
	send_datagram(fd, with_port(config.dead, 7001), 3, 5000);
	EXPECT_EQ(queue_size(fd, SIOCOUTQ), 5100);
}

/* Nothing is read and nothing flows back, so the last ACK has no frame to ride on. */
RDSX_CASE(siocoutq_drains_by_itself)
{
	struct pair pair = open_pair();

	for (int count = 1; count <= 3; count++) {
		send_chunks(&pair, count);
		WAIT_UNTIL(!queue_size(pair.tx.fd, SIOCOUTQ));
	}
	set_nonblocking(pair.rx.fd);
	read_chunks(&pair, 1 + 2 + 3);
}
