/* SPDX-License-Identifier: GPL-2.0 */
/* Declaring cases, checking results, and waiting for conditions. */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define __constructor __attribute__((__constructor__))
#define __noreturn __attribute__((__noreturn__))
#define __printf(a, b) __attribute__((__format__(printf, a, b)))
#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))

/* Only a failing case waits this long, so it can suit the slowest guest. */
#define PATIENCE_MS 15000

enum fabrics {
	ANY_FABRIC,
	RDMA_ONLY,
	TCP_ONLY,
};

/* The Makefile sets it for a file whose every case needs the one or the other. */
#ifndef FABRICS
#define FABRICS ANY_FABRIC
#endif

struct test_case {
	const char *name;
	const char *file;
	void (*run)(void);
	bool rdsx_only;
	enum fabrics fabrics;
	struct test_case *next;
};

void register_case(struct test_case *test);

#define DEFINE_CASE(id, only, fabrics)					\
	static void case_##id(void);					\
	static struct test_case entry_##id = {				\
		GROUP "." #id, __FILE__, case_##id, only, fabrics, NULL \
	};								\
	static void __constructor register_##id(void)			\
	{								\
		register_case(&entry_##id);				\
	}								\
	static void case_##id(void)

/* Behaviour that rdsx shares with the kernel's RDS. */
#define CASE(id) DEFINE_CASE(id, false, FABRICS)
/* Behaviour in which rdsx deliberately differs. */
#define RDSX_CASE(id) DEFINE_CASE(id, true, FABRICS)
/* Shared behaviour, of a fabric with RDMA. */
#define RDMA_CASE(id) DEFINE_CASE(id, false, RDMA_ONLY)

struct site {
	const char *file;
	int line;
	const char *text;
};

#define SITE(text) (&(struct site){ __FILE__, __LINE__, text })

void enter_case(const struct test_case *test);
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
bool testing_intree(void);
void make_up_for_lost_wakeups(void);
/* Like fork(), for a child that ends with exit(0) and dies with its parent. */
pid_t fork_child(void);
void wait_until_asleep(pid_t child);
void expect_child_passed(pid_t child);

#endif
