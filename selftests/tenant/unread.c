// SPDX-License-Identifier: GPL-2.0
/* Many sockets that do not read, and their sender. A socket's stream is its index. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tenant.h"

/* The receiver counts as full when it has acknowledged nothing for so long. */
#define FULL_AFTER	(3 * NSEC_PER_SEC / 2)

static void *payload;

/* Return: how many datagrams the socket had. */
static u32 drain(int fd, u32 stream, u32 *number)
{
	u32 first = *number;
	ssize_t len;

	while ((len = recv(fd, payload, opt.size, MSG_DONTWAIT | MSG_TRUNC)) >= 0) {
		if (*number == opt.count)
			fail("stream %u has more than %llu datagrams", stream, opt.count);
		payload_check(payload, len, opt.size, stream, (*number)++);
	}
	if (errno != EAGAIN)
		die_errno("receive");
	return *number - first;
}

void run_unread(void)
{
	u32 *numbers = xcalloc(opt.ports, sizeof(*numbers));
	int *fds = xcalloc(opt.ports, sizeof(*fds));
	u64 got = 0, total = opt.ports * opt.count;
	int epoll = epoll_create1(0);
	struct epoll_event event;

	payload = xcalloc(1, opt.size + 4);
	allow_sockets(opt.ports);
	for (u32 i = 0; i < opt.ports; i++) {
		fds[i] = open_at(&opt.here, 0, opt.port + i);
		event = (struct epoll_event){ .events = EPOLLIN, .data.u32 = i };
		if (epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event))
			die_errno("epoll_ctl");
	}
	puts("ready");
	await_gate();
	while (got < total) {
		if (epoll_wait(epoll, &event, 1, opt.patience / NSEC_PER_MSEC) != 1)
			fail("only %llu of %llu datagrams came", got, total);
		got += drain(fds[event.data.u32], event.data.u32, &numbers[event.data.u32]);
	}
	printf("received %llu\n", got);
}

/* Fills one port after another. Return: the datagrams that were accepted. */
static u32 offer(int fd, u32 *numbers)
{
	u32 sent = 0;

	for (u32 i = 0; i < opt.ports; i++) {
		union addr to = host_at(&opt.there, 0, opt.port + i);

		for (; numbers[i] < opt.count; numbers[i]++, sent++) {
			payload_fill(payload, opt.size, i, numbers[i]);
			if (try_send(fd, payload, opt.size, &to, ENOBUFS))
				continue;
			if (errno == ENOBUFS)
				break;
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 100);
			return sent;
		}
	}
	if (!sent)
		usleep(100000);
	return sent;
}

static u32 unacknowledged(int fd)
{
	int bytes;

	if (ioctl(fd, SIOCOUTQ, &bytes))
		die_errno("SIOCOUTQ");
	return bytes;
}

void run_fill(void)
{
	u64 sent = 0, acked = 0, total = opt.ports * opt.count * opt.size, changed_at = now_ns();
	u32 *numbers = xcalloc(opt.ports, sizeof(*numbers));
	int fd = open_at(&opt.here, 0, 0);
	bool told = false;

	payload = xcalloc(1, opt.size + 4);
	while (acked < total) {
		u64 before = acked;

		sent += (u64)offer(fd, numbers) * opt.size;
		acked = sent - unacknowledged(fd);
		if (acked != before)
			changed_at = now_ns();
		if (now_ns() - changed_at > opt.patience)
			fail("only %llu of %llu bytes are acknowledged", acked, total);
		if (!told && acked && (acked == total || now_ns() - changed_at > FULL_AFTER)) {
			printf("ready %llu\n", acked);
			told = true;
		}
	}
}
