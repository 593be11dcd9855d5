// SPDX-License-Identifier: GPL-2.0
/* A sender whose peer has gone silent: every call returns at once, or sleeps. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "drive.h"

/* With room for a loaded, emulated guest. Waiting for the peer would take for ever. */
#define AT_ONCE		NSEC_PER_SEC

static void expect_quick(const char *what, u64 start)
{
	u64 took = now_ns() - start;

	if (took > AT_ONCE)
		fail("%s took %llu ms", what, took / NSEC_PER_MSEC);
}

static void fill(int fd, const union addr *to, const void *data)
{
	ssize_t sent;

	do {
		u64 start = now_ns();

		sent = sendto(fd, data, opt.size, MSG_DONTWAIT, &to->sa, addr_len(to));
		expect_quick("a non-blocking send", start);
	} while (sent >= 0);
	if (errno != EAGAIN)
		fail("a full socket gave '%m', not EAGAIN");
}

static void block(int fd, const union addr *to, const void *data)
{
	clock_t start = clock();

	if (sendto(fd, data, opt.size, 0, &to->sa, addr_len(to)) >= 0 || errno != ETIMEDOUT)
		fail("a blocking send did not time out");
	if ((u64)(clock() - start) * (NSEC_PER_SEC / CLOCKS_PER_SEC) > opt.patience / 20)
		fail("a blocked sender used %ld us of CPU", (long)(clock() - start));
}

static void give_up(int fd, const union addr *to)
{
	u64 start = now_ns();
	int bytes;

	if (setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, to, addr_len(to)) ||
	    ioctl(fd, SIOCOUTQ, &bytes))
		die_errno("cancel");
	expect_quick("cancel", start);
	if (bytes)
		fail("%d bytes are still queued after cancel", bytes);
}

void run_dead(void)
{
	union addr here = host_at(&opt.here, 0, 0), to = host_at(&opt.there, 0, opt.port);
	void *data = xcalloc(1, opt.size + 4);
	int fd = open_bound(&here, 0);
	u64 start;

	fill(fd, &to, data);
	puts("ready");
	block(fd, &to, data);
	await_gate();
	give_up(fd, &to);
	fill(fd, &to, data);
	start = now_ns();
	close(fd);
	expect_quick("close", start);
}
