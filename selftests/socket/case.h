/* SPDX-License-Identifier: GPL-2.0 */
/* Declaring cases, and what main.c needs to run them. */
#ifndef CASE_H
#define CASE_H

#include <stdbool.h>

#include <kselftest.h>

#define __constructor __attribute__((__constructor__))

enum fabrics {
	ANY_FABRIC,
	RDMA_ONLY,
	TCP_ONLY,
	WITH_TRANSFERS,		/* all but TCP on the kernel's RDS */
};

/* The Makefile sets it for a file whose every case needs the same. */
#ifndef FABRICS
#define FABRICS ANY_FABRIC
#endif

struct test_case {
	const char *group;
	const char *name;
	const char *file;
	void (*run)(void);
	bool rdsx_only;
	enum fabrics fabrics;
	struct test_case *next;
};

#define DEFINE_CASE(id, only, fabrics)					\
	static void case_##id(void);					\
	static struct test_case entry_##id = {				\
		GROUP, #id, __FILE__, case_##id, only, fabrics, NULL	\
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

/* main.c */
void register_case(struct test_case *test);
void __noreturn skip_case(const char *reason);

/* expect.c */
void enter_case(const struct test_case *test);

/* config.c */
void load_config(void);
bool testing_tcp(void);
bool testing_intree(void);

#endif
