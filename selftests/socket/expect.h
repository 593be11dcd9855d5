/* SPDX-License-Identifier: GPL-2.0 */
/* Checking results, and waiting for conditions. */
#ifndef EXPECT_H
#define EXPECT_H

#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#include "case.h"

/* Only a failing case waits this long, so it can suit the slowest guest. */
#define PATIENCE_MS 15000

struct site {
	const char *file;
	int line;
	const char *text;
};

#define SITE(text) (&(struct site){ __FILE__, __LINE__, text })

/* Names what a loop is working on; printed only if the case then fails. */
void __printf(1, 2) note(const char *format, ...);
void check_true(const struct site *site, bool value);
long check_ok(const struct site *site, long result);
void check_equal(const struct site *site, long result, long wanted);
void check_errno(const struct site *site, long result, int wanted);

/* A check that fails ends its case. EXPECT_OK yields the call's result. */
#define EXPECT(condition) check_true(SITE(#condition), condition)
#define EXPECT_OK(call) check_ok(SITE(#call), call)
#define EXPECT_EQ(value, wanted) check_equal(SITE(#value), value, wanted)
#define EXPECT_ERRNO(call, wanted) check_errno(SITE(#call), call, wanted)

long now_ms(void);
void keep_waiting(const struct site *site, long since);

#define WAIT_UNTIL(condition)						\
	do {								\
		long since = now_ms();					\
									\
		while (!(condition))					\
			keep_waiting(SITE(#condition), since);		\
	} while (0)

/* Interrupts blocking calls with a signal from now on. */
void start_interrupting(void);
void make_up_for_lost_wakeups(void);
/* Like fork(), for a child that ends with exit(0) and dies with its parent. */
pid_t fork_child(void);
FILE *open_proc_file(pid_t pid, const char *name);
void wait_until_asleep(pid_t child);
void expect_child_passed(pid_t child);

#endif
