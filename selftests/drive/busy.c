// SPDX-License-Identifier: GPL-2.0
/* Pings whose answers are awaited in each of the ways that can busy poll. */
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "drive.h"

enum way { IN_RECV, IN_POLL, IN_EPOLL };

static void round_trip(int fd, int epoll_fd, enum way way)
{
	union addr peer = host_at(&opt.there, 0, 0);
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	int ms = opt.patience / NSEC_PER_MSEC;
	struct epoll_event event;

	send_to(fd, "", 0, &peer);
	if ((way == IN_POLL && poll(&readable, 1, ms) != 1) ||
	    (way == IN_EPOLL && epoll_wait(epoll_fd, &event, 1, ms) != 1))
		fail("a ping got no answer");
	if (recv(fd, NULL, 0, way == IN_RECV ? 0 : MSG_DONTWAIT))
		fail("ping: %m");
}

static long sleeps(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_THREAD, &usage))
		die_errno("getrusage");
	return usage.ru_nvcsw;
}

static void print_sleeps(enum way way, int prefer)
{
	union addr here = host_at(&opt.here, 0, 0);
	int fd = open_bound(&here, 0), epoll_fd = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	long before;

	if (setsockopt(fd, SOL_SOCKET, SO_PREFER_BUSY_POLL, &prefer, sizeof(prefer)))
		die_errno("SO_PREFER_BUSY_POLL");
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event))
		die_errno("epoll_ctl");
	/* The first answer tells the socket which link to poll. */
	round_trip(fd, epoll_fd, way);
	before = sleeps();
	for (u64 i = 0; i < opt.count; i++)
		round_trip(fd, epoll_fd, way);
	printf("%ld\n", sleeps() - before);
}

void run_recv(void)
{
	print_sleeps(IN_RECV, 0);
}

void run_prefer(void)
{
	print_sleeps(IN_RECV, 1);
}

void run_poll(void)
{
	print_sleeps(IN_POLL, 0);
}

void run_epoll(void)
{
	print_sleeps(IN_EPOLL, 0);
}
