// SPDX-License-Identifier: GPL-2.0
/* The answering side: starts a worker for each pair, and waits for the client to finish. */
#include <unistd.h>

#include "load.h"

static pid_t start_answerer(struct link link, int *channel)
{
	pid_t pid = fork_worker(channel);

	if (!pid) {
		datagram_setup(&link);
		link_wait_setup(&link);
		answer(&link);
	}
	close(link.fd);
	return pid;
}

void run_server(int listener, const union addr *local, u64 timeout)
{
	struct pollfd fds[PAIRS_MAX + 2];
	pid_t pids[PAIRS_MAX + 1];
	struct channel control = control_answer(listener, timeout);
	u64 count = control_get(&control);

	if (count > ARRAY_SIZE(pids))
		fail("the client asks for %llu pairs", count);
	for (u32 i = 0; i < count; i++) {
		pids[i] = start_answerer(link_answer(&control, local), &fds[i].fd);
		fds[i].events = POLLIN;
	}

	fds[count] = (struct pollfd){ .fd = control.fd, .events = POLLIN };
	poll_until(fds, count + 1, NEVER);
	end_workers(pids, count);
	if (!fds[count].revents)
		fail("a receiving process failed");
	control_get(&control);
	control_put(&control, 0);
}
