// SPDX-License-Identifier: GPL-2.0
/* Running a program for a bounded time, and keeping what it prints. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define WORDS_MAX	64
#define OUTPUT_MAX	(64 << 10)
#define LOOK_INTERVAL	(20 * NSEC_PER_MSEC)
/* A process that is stuck in the kernel may never die. */
#define DEATH_TIME	(2 * NSEC_PER_SEC)

int stop_signals;
unsigned int children_stuck;

/* The tools beside this one come first, and an ordinary user's PATH lacks dcb and ethtool. */
void children_prepare(void)
{
	char self[PATH_MAX] = "", *path;

	stop_signals = stop_signals_open();
	signal(SIGCHLD, SIG_DFL);
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		die_errno("cannot read /proc/self/exe");
	*strrchr(self, '/') = '\0';
	if (asprintf(&path, "%s:%s:/usr/sbin:/sbin", self, getenv("PATH") ?: "/usr/bin:/bin") < 0 ||
	    setenv("PATH", path, 1))
		die_errno("cannot set PATH");
	free(path);
}

/* Nothing reads the signal, so this stays true. */
bool interrupted(void)
{
	struct pollfd signals = { .fd = stop_signals, .events = POLLIN };

	return poll_until(&signals, 1, 0);
}

static _Noreturn void become(char *command, int output)
{
	char *words[WORDS_MAX + 1] = { strtok(command, " ") };
	sigset_t none;
	size_t i;

	for (i = 1; i < WORDS_MAX && words[i - 1]; i++)
		words[i] = strtok(NULL, " ");
	/* A signal from the terminal would end a load early, and that would look like a pass. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	execvp(words[0], words);
	dprintf(output, "cannot run %s: %s\n", words[0], strerror(errno));
	_exit(CHILD_NOT_FOUND);
}

static __printf(2, 0) void start(struct child *child, const char *fmt, va_list args)
{
	char command[1024];

	vsnprintf(command, sizeof(command), fmt, args);
	*child = (struct child){ .output = memfd_create("output", MFD_CLOEXEC) };
	if (child->output < 0 || fcntl(child->output, F_SETFL, O_APPEND))
		die_errno("cannot make a file in memory");
	text_printf(&child->command, "%s", command);
	child->pid = fork();
	if (child->pid < 0)
		die_errno("fork");
	if (!child->pid)
		become(command, child->output);
	child->pidfd = syscall(SYS_pidfd_open, child->pid, 0);
	if (child->pidfd < 0)
		die_errno("pidfd_open");
}

/* The command is split at its spaces. No shell sees it. */
void child_start(struct child *child, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	start(child, fmt, args);
	va_end(args);
}

static bool await_exit(const struct child *child, u64 deadline, int signals)
{
	struct pollfd fds[] = { { child->pidfd, POLLIN, 0 }, { signals, POLLIN, 0 } };

	poll_until(fds, ARRAY_SIZE(fds), deadline);
	return fds[0].revents;
}

static void read_output(const struct child *child, struct text *text)
{
	static char bytes[OUTPUT_MAX];
	ssize_t len = pread(child->output, bytes, sizeof(bytes), 0);

	if (len <= 0)
		return;
	text_add(text, bytes, len);
	if (bytes[len - 1] != '\n')
		text_printf(text, "\n");
}

/* Return whether the child, still running, has printed a line that begins with @start. */
bool child_await_line(struct child *child, const char *start, u64 deadline)
{
	char wanted[64];
	bool found = false;

	snprintf(wanted, sizeof(wanted), "\n%s", start);
	while (!found && now_ns() < deadline && !interrupted() &&
	       !await_exit(child, now_ns() + LOOK_INTERVAL, -1)) {
		struct text output = {};

		text_printf(&output, "\n");
		read_output(child, &output);
		found = strstr(output.chars, wanted);
		text_free(&output);
	}
	return found;
}

/*
 * Wait for the child, or kill it at @deadline, and add its command and output to @transcript.
 * Return its exit code, CHILD_KILLED or CHILD_HUNG.
 */
int child_finish(struct child *child, u64 deadline, struct text *transcript)
{
	bool in_time = await_exit(child, deadline, stop_signals), ended = in_time;
	int status = 0;

	if (!in_time) {
		kill(child->pid, SIGKILL);
		ended = await_exit(child, now_ns() + DEATH_TIME, -1);
	}
	if (ended && waitpid(child->pid, &status, 0) < 0)
		die_errno("waitpid");
	text_printf(transcript, "$ %s\n", child->command.chars);
	read_output(child, transcript);
	text_free(&child->command);
	close(child->output);
	close(child->pidfd);

	children_stuck += !ended;
	if (!in_time) {
		text_printf(transcript, "[it did not end in time, and %s]\n",
			    ended ? "was killed" : "cannot be killed");
		return CHILD_HUNG;
	}
	if (WIFSIGNALED(status)) {
		text_printf(transcript, "[%s]\n", strsignal(WTERMSIG(status)));
		return CHILD_KILLED;
	}
	if (WEXITSTATUS(status))
		text_printf(transcript, "[exit status %d]\n", WEXITSTATUS(status));
	return WEXITSTATUS(status);
}

int child_run(struct text *transcript, u64 limit, const char *fmt, ...)
{
	struct child child;
	va_list args;

	va_start(args, fmt);
	start(&child, fmt, args);
	va_end(args);
	return child_finish(&child, now_ns() + limit, transcript);
}
