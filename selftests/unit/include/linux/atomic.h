/* SPDX-License-Identifier: GPL-2.0 */
/* Atomics for one thread. With SCHEDULED_ATOMICS, the program decides when each happens. */
#ifndef _SHIM_LINUX_ATOMIC_H
#define _SHIM_LINUX_ATOMIC_H

#include <linux/types.h>

#define atomic_t	struct atomic32
#define atomic64_t	struct atomic64

struct atomic32 {
	s64	counter;
};

struct atomic64 {
	s64	counter;
};

enum atomic_op { ATOMIC_READ, ATOMIC_WRITE, ATOMIC_OR, ATOMIC_XCHG, ATOMIC_ADD, ATOMIC_CMPXCHG };

/* Return: the old value, or 0 from a write or an OR. */
static inline s64 atomic_perform(enum atomic_op op, s64 *counter, s64 value, s64 expected)
{
	s64 old = *counter;

	if (op == ATOMIC_ADD)
		*counter += value;
	else if (op == ATOMIC_OR)
		*counter |= value;
	else if (op != ATOMIC_READ && (op != ATOMIC_CMPXCHG || old == expected))
		*counter = value;
	return op == ATOMIC_WRITE || op == ATOMIC_OR ? 0 : old;
}

#ifdef SCHEDULED_ATOMICS
s64 atomic_step(enum atomic_op op, s64 *counter, s64 value, s64 expected);
#else
#define atomic_step	atomic_perform
#endif

static inline int atomic_read(const atomic_t *v)
{
	return atomic_step(ATOMIC_READ, (s64 *)&v->counter, 0, 0);
}

static inline void atomic_set(atomic_t *v, int value)
{
	atomic_step(ATOMIC_WRITE, &v->counter, value, 0);
}

#define atomic_set_release	atomic_set

static inline void atomic_or(int value, atomic_t *v)
{
	atomic_step(ATOMIC_OR, &v->counter, value, 0);
}

static inline int atomic_xchg(atomic_t *v, int value)
{
	return atomic_step(ATOMIC_XCHG, &v->counter, value, 0);
}

static inline int atomic_add_return(int value, atomic_t *v)
{
	return (int)atomic_step(ATOMIC_ADD, &v->counter, value, 0) + value;
}

#define atomic_add	atomic_add_return

static inline bool atomic_try_cmpxchg(atomic_t *v, int *old, int value)
{
	int expected = *old;

	*old = atomic_step(ATOMIC_CMPXCHG, &v->counter, value, expected);
	return *old == expected;
}

static inline s64 atomic64_read(const atomic64_t *v)
{
	return atomic_step(ATOMIC_READ, (s64 *)&v->counter, 0, 0);
}

static inline void atomic64_set(atomic64_t *v, s64 value)
{
	atomic_step(ATOMIC_WRITE, &v->counter, value, 0);
}

#endif
