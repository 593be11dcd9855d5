// SPDX-License-Identifier: GPL-2.0
/*
 * rdsx_locks: sums the instructions for which modules that were built with wrap.h hold their spin
 * locks. For benchmarks only, in a guest with one CPU whose TSC counts instructions.
 *
 * /proc/rdsx_locks has a line for each lock and function that takes it: their names, how often,
 * the instructions until the release, and how many of those count towards the time under any of
 * the shared locks. A write clears the sums.
 */
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/timex.h>

#include "wrap.h"

#define LOCKS_NAME_BITS		14
#define LOCKS_ACCOUNTS		512
#define LOCKS_NESTING		16
#define LOCKS_TEST_NOPS		100

struct locks_account {
	char lock[48], function[48];
	bool shared;
	u64 count, held, held_shared;
};

static char *shared[8];
static int shared_count;
module_param_array(shared, charp, &shared_count, 0444);
MODULE_PARM_DESC(shared, "The locks that other CPUs wait for, as spin_lock_init() names them");

/* With one CPU, disabling interrupts protects all of these. */
static struct {
	const void *lock;
	const char *expression;
} names[1 << LOCKS_NAME_BITS];

static struct {
	const void *lock;
	struct locks_account *account;
	u64 since;
} holds[LOCKS_NESTING];

static struct locks_account accounts[LOCKS_ACCOUNTS];
static unsigned int account_count, hold_count, shared_holds;
static u64 shared_since;
static u64 overhead;	/* the instructions of all hooks so far */
static u64 call_cost;	/* those of one hook that lie outside its two readings of the TSC */

static unsigned int locks_name_index(const void *lock)
{
	unsigned int index = hash_ptr(lock, LOCKS_NAME_BITS), tries = ARRAY_SIZE(names);

	while (names[index].lock && names[index].lock != lock && !WARN_ON_ONCE(!--tries))
		index = (index + 1) % ARRAY_SIZE(names);
	return index;
}

void locks_name(const void *lock, const char *expression)
{
	unsigned long flags;
	unsigned int index;

	local_irq_save(flags);
	index = locks_name_index(lock);
	names[index].lock = lock;
	names[index].expression = expression;
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(locks_name);

static noinline struct locks_account *locks_account(const void *lock, struct locks_site *site)
{
	const char *name = names[locks_name_index(lock)].expression ?: site->expression;
	struct locks_account *account;

	name += *name == '&';
	for (account = accounts; account < accounts + account_count; account++)
		if (!strcmp(account->lock, name) && !strcmp(account->function, site->function))
			return account;
	if (WARN_ON_ONCE(account_count == LOCKS_ACCOUNTS))
		return accounts;
	account_count++;
	strscpy(account->lock, name, sizeof(account->lock));
	strscpy(account->function, site->function, sizeof(account->function));
	account->shared = match_string((const char * const *)shared, shared_count, name) >= 0;
	return account;
}

static noinline void locks_push(const void *lock, struct locks_site *site, u64 now)
{
	if (WARN_ON_ONCE(hold_count == LOCKS_NESTING))
		return;
	if (!site->account)
		site->account = locks_account(lock, site);
	holds[hold_count++] = (typeof(*holds)){ lock, site->account, now };
	if (site->account->shared && !shared_holds++)
		shared_since = now;
}

static noinline void locks_pop(const void *lock, struct locks_site *site, u64 now)
{
	struct locks_account *account;
	unsigned int i = 0;

	while (i < hold_count && holds[i].lock != lock)
		i++;
	/* The kernel's own code may have taken it. */
	if (i == hold_count)
		return;
	account = holds[i].account;
	account->count++;
	account->held += now - holds[i].since;
	if (account->shared && !--shared_holds)
		account->held_shared += now - shared_since;
	holds[i] = holds[--hold_count];
}

/* @hook gets the time on a clock that stands still during the hooks. */
static noinline void locks_call(const void *lock, struct locks_site *site,
				void (*hook)(const void *, struct locks_site *, u64))
{
	unsigned long flags;
	u64 entry;

	local_irq_save(flags);
	entry = get_cycles();
	hook(lock, site, entry - overhead);
	overhead += get_cycles() - entry + call_cost;
	local_irq_restore(flags);
}

noinline void locks_taken(const void *lock, struct locks_site *site)
{
	locks_call(lock, site, locks_push);
}
EXPORT_SYMBOL_GPL(locks_taken);

noinline void locks_releasing(const void *lock)
{
	locks_call(lock, NULL, locks_pop);
}
EXPORT_SYMBOL_GPL(locks_releasing);

static void locks_clear(void)
{
	unsigned int i;

	local_irq_disable();
	for (i = 0; i < account_count; i++) {
		accounts[i].count = 0;
		accounts[i].held = 0;
		accounts[i].held_shared = 0;
	}
	local_irq_enable();
}

/* An empty hold gives the cost of a call. A hold of known length must then come out right. */
static int __init locks_calibrate(void)
{
	static DEFINE_SPINLOCK(lock);
	u64 held;

	spin_lock_irq(&lock);
	spin_unlock_irq(&lock);
	call_cost = accounts[0].held;
	locks_clear();

	spin_lock_irq(&lock);
	asm volatile(".rept " __stringify(LOCKS_TEST_NOPS) "; nop; .endr");
	spin_unlock_irq(&lock);
	held = accounts[0].held;
	locks_clear();

	if (num_possible_cpus() == 1 && abs((s64)held - LOCKS_TEST_NOPS) <= 2)
		return 0;
	pr_err("rdsx_locks: needs one CPU and -icount; %d instructions took %llu cycles\n",
	       LOCKS_TEST_NOPS, held);
	return -ENODEV;
}

static int locks_show(struct seq_file *file, void *unused)
{
	struct locks_account *account;

	for (account = accounts; account < accounts + account_count; account++)
		if (account->count)
			seq_printf(file, "%s\t%s\t%llu\t%llu\t%llu\n", account->lock,
				   account->function, account->count, account->held,
				   account->held_shared);
	return 0;
}

static int locks_open(struct inode *inode, struct file *file)
{
	return single_open(file, locks_show, NULL);
}

static ssize_t locks_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	locks_clear();
	return size;
}

static const struct proc_ops locks_ops = {
	.proc_open	= locks_open,
	.proc_read	= seq_read,
	.proc_write	= locks_write,
	.proc_lseek	= seq_lseek,
	.proc_release	= single_release,
};

/* There is no exit, since the names point into the other modules: one guest loads those once. */
static int __init locks_init(void)
{
	return locks_calibrate() ?: proc_create("rdsx_locks", 0600, NULL, &locks_ops) ? 0 : -ENOMEM;
}

module_init(locks_init);
MODULE_DESCRIPTION("Instructions under spin locks, for rdsx's benchmark");
MODULE_LICENSE("GPL");
