// SPDX-License-Identifier: GPL-2.0
/* Without the monitor, a cleared port is a level for poll, until the program has acted on it. */
#include <sys/epoll.h>
#include <sys/select.h>

#include "waiter.h"

#define POLLERS 3

/* Another socket finds out when the port is clear, so that the sender has made no call. */
static struct pair open_cleared_pair(void)
{
	struct pair pair = open_pair();

	congest(&pair);
	relieve(&pair);
	wait_until_clear(&(struct pair){ open_endpoint(config.addr), pair.rx });
	settle(&pair);
	return pair;
}

static void expect_epoll_reports(int fd, int mode)
{
	struct epoll_event event = { .events = PORT_CLEARED | mode };
	int epoll = EXPECT_OK(epoll_create1(0));

	EXPECT_OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), 1);
	EXPECT_EQ(event.events, PORT_CLEARED);
	EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), !mode);
}

RDSX_CASE(epoll_added_afterwards)
{
	int fd = open_cleared_pair().tx.fd;

	expect_epoll_reports(fd, 0);
	expect_epoll_reports(fd, EPOLLET);
	expect_epoll_reports(fd, EPOLLONESHOT);
}

RDSX_CASE(any_number_of_polls)
{
	int fd = open_cleared_pair().tx.fd;
	fd_set readable = {};

	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(poll_for(fd, PORT_CLEARED, 0), PORT_CLEARED);
		FD_SET(fd, &readable);
		EXPECT_EQ(select(fd + 1, &readable, NULL, NULL, &(struct timeval){}), 1);
	}
}

static long call_poll(int fd, void *unused)
{
	(void)unused;
	return poll_for(fd, PORT_CLEARED, -1);
}

RDSX_CASE(any_number_of_pollers)
{
	struct waiter *pollers[POLLERS];
	struct pair pair = open_pair();

	congest(&pair);
	for (int i = 0; i < POLLERS; i++)
		pollers[i] = start_waiter(call_poll, pair.tx.fd, NULL);
	relieve(&pair);
	for (int i = 0; i < POLLERS; i++)
		EXPECT_EQ(await_result(pollers[i]), PORT_CLEARED);
}

RDSX_CASE(ends_with_send)
{
	struct pair pair = open_cleared_pair();

	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), PORT_CLEARED);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), PORT_CLEARED);
	send_chunks(&pair, 1);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), 0);
}

RDSX_CASE(ends_with_receive_that_finds_nothing)
{
	struct pair pair = open_cleared_pair();

	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), PORT_CLEARED);
	queue_datagram(&(struct pair){ pair.rx, pair.tx }, 1, 10);
	expect_datagram(pair.tx.fd, pair.rx.name, 1, 10);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), PORT_CLEARED);
	expect_empty(pair.tx.fd);
	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), 0);
}

/* An event loop may drain its socket, or serve another peer, just before it polls. */
RDSX_CASE(outlasts_calls_before_poll)
{
	struct pair pair = open_cleared_pair();

	expect_empty(pair.tx.fd);
	expect_delivery(&(struct pair){ pair.tx, open_endpoint(config.addr2) }, 10);
	expect_epoll_reports(pair.tx.fd, 0);
}

RDSX_CASE(outlasts_send_to_another_port)
{
	struct pair pair = open_cleared_pair();

	EXPECT_EQ(poll_for(pair.tx.fd, PORT_CLEARED, 0), PORT_CLEARED);
	send_datagram(pair.tx.fd, with_port(pair.rx.name, port_of(pair.rx.name) ^ 1), 1, 10);
	expect_epoll_reports(pair.tx.fd, 0);
}

RDSX_CASE(room_in_share)
{
	int fd = open_with_full_share().tx.fd;

	EXPECT_EQ(poll_for(fd, PORT_CLEARED, 0), 0);
	cancel_stuck(fd);
	expect_epoll_reports(fd, 0);
}
