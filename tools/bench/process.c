// SPDX-License-Identifier: GPL-2.0
/* Starting and ending worker processes. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"

/*
 * Like fork(), for a process that dies with its parent. Each of the two
 * gets an end of @channel; the parent's hangs up when the worker exits.
 */
pid_t fork_worker(int *channel)
{
	pid_t parent = getpid(), pid;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		die_errno("socketpair");
	pid = fork();
	if (pid < 0)
		die_errno("fork");
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		exit(STATUS_SETUP);
	*channel = ends[!pid];
	close(ends[!!pid]);
	return pid;
}

void end_workers(const pid_t *pids, u32 count)
{
	for (u32 i = 0; i < count; i++)
		kill(pids[i], SIGKILL);
	for (u32 i = 0; i < count; i++)
		waitpid(pids[i], NULL, 0);
}
