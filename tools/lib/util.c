// SPDX-License-Identifier: GPL-2.0
/* Exit codes, messages, memory and time. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "json.h"
#include "util.h"

#define MESSAGE_MAX	512

static __printf(1, 0) void vcomplain(const char *fmt, va_list args)
{
	char text[MESSAGE_MAX];

	vsnprintf(text, sizeof(text), fmt, args);
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

void complain(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vcomplain(fmt, args);
	va_end(args);
}

void die(enum status status, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vcomplain(fmt, args);
	va_end(args);
	exit(status);
}

void die_usage(const char *fmt, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	complain("%s (see --help)", text);
	exit(STATUS_USAGE);
}

/* Give up for a local cause. @reason is its name in JSON output. */
void die_setup(const char *reason, const char *fmt, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	complain("%s", text);
	if (json_output) {
		json_begin_record("error");
		json_string("reason", reason);
		json_string("message", text);
		json_end();
	}
	exit(STATUS_SETUP);
}

void die_errno(const char *what)
{
	die_setup("system", "%s: %s", what, strerror(errno));
}

/* Return the exit code: @status, unless it would hide that output was lost. */
int flush_output(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	complain("cannot write to standard output");
	return status ?: STATUS_FAILED;
}

/* Read a file of /proc or /sys, without its last newline. */
bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	if (len <= 0)
		return false;
	text[len - (text[len - 1] == '\n')] = '\0';
	return true;
}

void set_blocking(int fd)
{
	if (fcntl(fd, F_SETFL, 0))
		die_errno("cannot make a socket blocking");
}

void *xcalloc(size_t count, size_t size)
{
	void *mem = calloc(count ?: 1, size);

	if (!mem)
		die_errno("calloc");
	return mem;
}

void *xrealloc(void *old, size_t size)
{
	void *mem = realloc(old, size ?: 1);

	if (!mem)
		die_errno("realloc");
	return mem;
}

/* Make room for one more in an array of @count that only this function has allocated. */
void *xgrow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : xrealloc(array, (2 * count ?: 1) * size);
}

/* Sort, keeping one of each run of equals. Return how many are left. */
size_t sort_unique(void *array, size_t count, size_t size,
		   int (*compare)(const void *, const void *))
{
	char *bytes = array;
	size_t i, kept = 1;

	if (!count)
		return 0;
	qsort(array, count, size, compare);
	for (i = 1; i < count; i++)
		if (compare(bytes + (kept - 1) * size, bytes + i * size))
			memmove(bytes + kept++ * size, bytes + i * size, size);
	return kept;
}

u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec + (double)now.tv_nsec / NSEC_PER_SEC;
}

/* The local date and time, valid until the next call. */
const char *wall_clock(void)
{
	static char text[64];
	struct timespec now;
	size_t len;

	clock_gettime(CLOCK_REALTIME, &now);
	len = strftime(text, sizeof(text), "%F %T", localtime(&now.tv_sec));
	snprintf(text + len, sizeof(text) - len, ".%03llu", now.tv_nsec / NSEC_PER_MSEC);
	return text;
}

/* Return the number of ready descriptors, or 0 at @deadline, which may be NEVER. */
int poll_until(struct pollfd *fds, unsigned int count, u64 deadline)
{
	struct timespec wait;
	int ready;

	do {
		u64 left = deadline - min_u64(now_ns(), deadline);

		wait.tv_sec = left / NSEC_PER_SEC;
		wait.tv_nsec = left % NSEC_PER_SEC;
		ready = ppoll(fds, count, deadline == NEVER ? NULL : &wait, NULL);
	} while (ready < 0 && errno == EINTR);
	if (ready < 0)
		die_errno("poll");
	return ready;
}

/* From here on, SIGINT and SIGTERM only make the returned descriptor readable. */
int stop_signals_open(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		die_errno("signalfd");
	return fd;
}

void stop_signals_read(int fd)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) < 0)
		die_errno("signalfd");
}
