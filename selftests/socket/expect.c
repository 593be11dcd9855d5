// SPDX-License-Identifier: GPL-2.0
/* Checks and waits inside a case, and the report when one fails. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "expect.h"

static const char *case_file = "";
/* The last line of the case's own file that passed, to place a failure in shared code. */
static int case_line;
static char context[128];

void enter_case(const struct test_case *test)
{
	case_file = test->file;
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
}

static void __noreturn __printf(2, 3) fail(const struct site *site, const char *format, ...)
{
	va_list args;

	ksft_print_msg("%s:%d: %s: ", site->file, site->line, site->text);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	if (case_line && strcmp(site->file, case_file))
		ksft_print_msg("  after %s:%d\n", case_file, case_line);
	if (*context)
		ksft_print_msg("  with %s\n", context);
	exit(KSFT_FAIL);
}

static void pass(const struct site *site)
{
	if (!strcmp(site->file, case_file))
		case_line = site->line;
}

void check_true(const struct site *site, bool value)
{
	if (!value)
		fail(site, "false");
	pass(site);
}

long check_ok(const struct site *site, long result)
{
	if (result < 0)
		fail(site, "failed with %s", strerrorname_np(errno));
	pass(site);
	return result;
}

void check_equal(const struct site *site, long result, long wanted)
{
	if (result != wanted && result == -1 && errno)
		fail(site, "got -1 (%s), wanted %ld", strerrorname_np(errno), wanted);
	if (result != wanted)
		fail(site, "got %ld, wanted %ld", result, wanted);
	pass(site);
}

void check_errno(const struct site *site, long result, int wanted)
{
	if (result != -1)
		fail(site, "got %ld, wanted %s", result, strerrorname_np(wanted));
	if (errno != wanted)
		fail(site, "got %s, wanted %s", strerrorname_np(errno), strerrorname_np(wanted));
	pass(site);
}

/* This clock moves with the ticks that timeouts count, even when a busy host delays them. */
long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The pause grows with the wait, so a condition is tried some dozens of times at most. */
void keep_waiting(const struct site *site, long since)
{
	long waited = now_ms() - since;

	if (waited > PATIENCE_MS)
		fail(site, "still false after %ld ms", waited);
	usleep(1000 + waited * 250);
}

static void ignore_signal(int number)
{
	(void)number;
}

static void start_signals(int flags)
{
	struct itimerval often = { { 0, 20000 }, { 0, 20000 } };
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = flags };

	EXPECT_OK(sigaction(SIGALRM, &action, NULL));
	EXPECT_OK(setitimer(ITIMER_REAL, &often, NULL));
}

/* The signal repeats, because the first may come before the call has blocked. */
void start_interrupting(void)
{
	start_signals(0);
}

/*
 * Between two addresses of one host, the kernel's RDS does not wake a sender
 * when its port clears: it signals the other address's map. A restarted call
 * looks again. rdsx gets no such help.
 */
void make_up_for_lost_wakeups(void)
{
	if (testing_intree())
		start_signals(SA_RESTART);
}

pid_t fork_child(void)
{
	pid_t pid = EXPECT_OK(fork());

	if (!pid)
		EXPECT_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

FILE *open_proc_file(pid_t pid, const char *name)
{
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "r");
	EXPECT(file);
	return file;
}

static char process_state(pid_t pid)
{
	FILE *file = open_proc_file(pid, "stat");
	char state;

	EXPECT_EQ(fscanf(file, "%*d (%*[^)]) %c", &state), 1);
	fclose(file);
	EXPECT(state != 'Z');
	return state;
}

/* The kernel names a wait channel only for a task that has left the run queue. */
static bool has_wait_channel(pid_t pid)
{
	FILE *file = open_proc_file(pid, "wchan");
	int first = fgetc(file);

	fclose(file);
	return first != '0';
}

/* A task is in state S already while it tests the condition that it would sleep on. */
void wait_until_asleep(pid_t child)
{
	WAIT_UNTIL(process_state(child) == 'S' && has_wait_channel(child));
}

void expect_child_passed(pid_t child)
{
	int status;

	WAIT_UNTIL(waitpid(child, &status, WNOHANG) == child);
	EXPECT_EQ(status, 0);
}
