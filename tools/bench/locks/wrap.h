/* SPDX-License-Identifier: GPL-2.0 */
/*
 * tools/bench/run -L puts this file ahead of every source file of the modules, so that they
 * tell rdsx_locks when they take and release a spin lock.
 */
#if !defined(_RDSX_LOCKS_WRAP_H) && !defined(RDSX_PROBE)
#define _RDSX_LOCKS_WRAP_H

#include <linux/spinlock.h>

struct locks_site {
	const char *function;
	const char *expression;
	struct locks_account *account;
};

void locks_name(const void *lock, const char *expression);
void locks_taken(const void *lock, struct locks_site *site);
void locks_releasing(const void *lock);

/* These use the raw lock inside a spinlock_t, whose calls are not wrapped. */
#define locks_take(lock, call, ...)					\
({									\
	static struct locks_site __site = { __func__, #lock };		\
	spinlock_t *__lock = (lock);					\
									\
	call(&__lock->rlock, ##__VA_ARGS__);				\
	locks_taken(__lock, &__site);					\
})

#define locks_try(lock, call)						\
({									\
	static struct locks_site __site = { __func__, #lock };		\
	spinlock_t *__lock = (lock);					\
	int __taken = call(&__lock->rlock);				\
									\
	if (__taken)							\
		locks_taken(__lock, &__site);				\
	__taken;							\
})

#define locks_release(lock, call, ...)					\
({									\
	spinlock_t *__lock = (lock);					\
									\
	locks_releasing(__lock);					\
	call(&__lock->rlock, ##__VA_ARGS__);				\
})

#undef spin_lock_init
#undef spin_lock_nested
#undef spin_lock_irqsave

#define spin_lock_init(lock)						\
({									\
	spinlock_t *__lock = (lock);					\
									\
	raw_spin_lock_init(&__lock->rlock);				\
	locks_name(__lock, #lock);					\
})

#define spin_lock(lock)				locks_take(lock, raw_spin_lock)
#define spin_lock_bh(lock)			locks_take(lock, raw_spin_lock_bh)
#define spin_lock_irq(lock)			locks_take(lock, raw_spin_lock_irq)
#define spin_lock_irqsave(lock, flags)		locks_take(lock, raw_spin_lock_irqsave, flags)
#define spin_lock_nested(lock, class)		locks_take(lock, raw_spin_lock_nested, class)
#define spin_trylock(lock)			locks_try(lock, raw_spin_trylock)
#define spin_trylock_bh(lock)			locks_try(lock, raw_spin_trylock_bh)
#define spin_unlock(lock)			locks_release(lock, raw_spin_unlock)
#define spin_unlock_bh(lock)			locks_release(lock, raw_spin_unlock_bh)
#define spin_unlock_irq(lock)			locks_release(lock, raw_spin_unlock_irq)
#define spin_unlock_irqrestore(lock, flags) \
	locks_release(lock, raw_spin_unlock_irqrestore, flags)

#endif
