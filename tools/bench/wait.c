// SPDX-License-Identifier: GPL-2.0
/* How a worker waits: in the receiving call or in epoll_wait(), asleep or busy polling. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "load.h"

#ifndef EPIOCSPARAMS
struct epoll_params {
	u32 busy_poll_usecs;
	u16 busy_poll_budget;
	u8 prefer_busy_poll;
	u8 pad;
};

#define EPIOCSPARAMS _IOW(0x8a, 0x01, struct epoll_params)
#endif

/* Before Linux 6.9, epoll has only the host's setting. */
static void epoll_set_busy_poll(int epoll, u32 usecs)
{
	struct epoll_params params = { .busy_poll_usecs = usecs, .prefer_busy_poll = 1 };
	char text[32];

	if (!ioctl(epoll, EPIOCSPARAMS, &params))
		return;
	if (!read_text("/proc/sys/net/core/busy_poll", text, sizeof(text)) ||
	    strtoul(text, NULL, 10) != usecs)
		die_setup("system", "on this kernel, --epoll needs net.core.busy_poll=%u", usecs);
}

void link_wait_setup(struct link *link)
{
	struct epoll_event event = { .events = EPOLLIN };
	int usecs = link->plan.busy_poll, on = 1;

	if (usecs && setsockopt(link->fd, SOL_SOCKET, SO_BUSY_POLL, &usecs, sizeof(usecs)))
		die_errno("SO_BUSY_POLL");
	/* Otherwise each call ends by enabling the interrupt again. */
	if (usecs && setsockopt(link->fd, SOL_SOCKET, SO_PREFER_BUSY_POLL, &on, sizeof(on)))
		die_errno("SO_PREFER_BUSY_POLL");
	if (!link->plan.epoll)
		return;
	link->epoll = epoll_create1(0);
	if (link->epoll < 0 || epoll_ctl(link->epoll, EPOLL_CTL_ADD, link->fd, &event))
		die_errno("epoll");
	if (usecs)
		epoll_set_busy_poll(link->epoll, usecs);
}

void link_wait_epoll(const struct link *link)
{
	struct epoll_event event;

	while (epoll_wait(link->epoll, &event, 1, -1) < 0)
		if (errno != EINTR)
			fail("epoll_wait: %m");
}
