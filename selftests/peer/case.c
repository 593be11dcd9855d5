// SPDX-License-Identifier: GPL-2.0
/* Running cases, and failing them. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "peer.h"

struct setup setup;
const struct test *current;

static jmp_buf abandon;
static char complaint[256];

/* Ends the current case. */
void fail(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(complaint, sizeof(complaint), fmt, args);
	va_end(args);
	longjmp(abandon, 1);
}

void expect_range(const char *what, int64_t value, int64_t least, int64_t most)
{
	if (value < least || value > most)
		fail("%s: %" PRId64 ", not %" PRId64 " to %" PRId64, what, value, least, most);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* kselftest.h keeps its counts for each file, so only this one may use them. */
unsigned int case_number(void)
{
	return ksft_test_num() + 1;
}

static void run_current(void (*begin)(struct link *link))
{
	static struct link link;

	if (setjmp(abandon)) {
		ksft_print_msg("%s\n", complaint);
		ksft_test_result_fail("%s\n", current->name);
	} else {
		begin(&link);
		current->run(&link);
		ksft_test_result_pass("%s\n", current->name);
	}
	link_close(&link);
}

/*
 * Runs the cases, and exits. @groups ends with NULL, and each group with a test that has no name.
 * @begin sets up the link.
 */
void run_tests(const struct test *const *groups, void (*begin)(struct link *link))
{
	unsigned int count = 0;

	for (int i = 0; groups[i]; i++)
		for (current = groups[i]; current->name; current++)
			count++;
	ksft_print_header();
	ksft_set_plan(count);
	for (int i = 0; groups[i]; i++)
		for (current = groups[i]; current->name; current++)
			run_current(begin);
	ksft_finished();
}
