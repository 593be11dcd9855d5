// SPDX-License-Identifier: GPL-2.0
/* The module, and its files in debugfs: rdsx_strict/FABRIC/{profile,counters,faults}. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "strict.h"

static const char * const strict_counter_names[STRICT_NR_COUNTERS] = {
	[STRICT_SENDS]			= "sends",
	[STRICT_INLINE_SENDS]		= "inline_sends",
	[STRICT_READS]			= "reads",
	[STRICT_WRITES]			= "writes",
	[STRICT_EMPTY_WRITES]		= "empty_writes",
	[STRICT_ATOMICS]		= "atomics",
	[STRICT_REG_MRS]		= "reg_mrs",
	[STRICT_LOCAL_INVS]		= "local_invs",
	[STRICT_ALLOC_MRS]		= "alloc_mrs",
	[STRICT_DEREG_MRS]		= "dereg_mrs",
	[STRICT_MR_ENTRIES]		= "mr_entries",
	[STRICT_DMA_BYTES]		= "dma_bytes",
	[STRICT_SPOILT_SENDS]		= "spoilt_sends",
	[STRICT_HIDDEN_DEPTHS]		= "hidden_depths",
	[STRICT_UNFLUSHED_QPS]		= "unflushed_qps",
	[STRICT_SWAPPED_PAGE_LISTS]	= "swapped_page_lists",
	[STRICT_REFUSED_ATOMICS]	= "refused_atomics",
	[STRICT_REFUSED_QPS]		= "refused_qps",
	[STRICT_SHORT_CQS]		= "short_cqs",
	[STRICT_DEREG_FAILURES]		= "dereg_failures",
	[STRICT_FAILED_QPS]		= "failed_qps",
	[STRICT_LOST_READS]		= "lost_reads",
	[STRICT_HUNG_CALLS]		= "hung_calls",
	[STRICT_SQ_OVERRUNS]		= "sq_overruns",
	[STRICT_RQ_OVERRUNS]		= "rq_overruns",
	[STRICT_CQ_OVERRUNS]		= "cq_overruns",
	[STRICT_TOO_MANY_SGES]		= "too_many_sges",
	[STRICT_INLINE_TOO_LONG]	= "inline_too_long",
	[STRICT_BAD_ADDRESSES]		= "bad_addresses",
	[STRICT_BAD_OPCODES]		= "bad_opcodes",
	[STRICT_BAD_PAGE_SIZES]		= "bad_page_sizes",
	[STRICT_BAD_IOVAS]		= "bad_iovas",
	[STRICT_REG_WITHOUT_MAP]	= "reg_without_map",
	[STRICT_ACCEPTOR_FIRST]		= "acceptor_first",
	[STRICT_STALE_POLLS]		= "stale_polls",
	[STRICT_EARLY_CQ_FREES]		= "early_cq_frees",
};

static const char * const strict_fault_names[STRICT_NR_FAULTS] = {
	[STRICT_FAULT_DEREG_BUSY]	= "dereg_busy",
	[STRICT_FAULT_STALL_REG_MR]	= "stall_reg_mr",
	[STRICT_FAULT_LOSE_REG_MR]	= "lose_reg_mr",
	[STRICT_FAULT_FAIL_SEND]	= "fail_send",
	[STRICT_FAULT_REFUSE_RTS]	= "refuse_rts",
	[STRICT_FAULT_REFUSE_ERR]	= "refuse_err",
	[STRICT_FAULT_REFUSE_RECV]	= "refuse_recv",
	[STRICT_FAULT_DEVICE_FATAL]	= "device_fatal",
	[STRICT_FAULT_LOSE_READ]	= "lose_read",
	[STRICT_FAULT_HANG_ERR]		= "hang_err",
	[STRICT_FAULT_REFUSE_SELF]	= "refuse_self",
	[STRICT_FAULT_REFUSE_LARGE_MR]	= "refuse_large_mr",
	[STRICT_FAULT_HOLD_REG_MR]	= "hold_reg_mr",
	[STRICT_FAULT_HOLD_LOCAL_INV]	= "hold_local_inv",
	[STRICT_FAULT_SLOW_MR]		= "slow_mr",
};

static struct strict_fabric strict_roce = { .name = "roce", .profiles = strict_roce_profiles };
static struct strict_fabric strict_iwarp = { .name = "iwarp", .profiles = strict_iwarp_profiles };
static struct dentry *strict_dir;

static bool strict_warn = true;
module_param_named(warn, strict_warn, bool, 0644);
MODULE_PARM_DESC(warn, "Warn of a broken rule, as well as counting it");

struct strict_fabric *strict_fabric(const struct ib_device *dev)
{
	return dev->ops.driver_id == RDMA_DRIVER_RXE ? &strict_roce : &strict_iwarp;
}

void strict_violation(struct strict_fabric *fabric, enum strict_counter rule)
{
	bool first = atomic_long_inc_return(&fabric->counters[rule]) == 1;

	WARN(first && READ_ONCE(strict_warn), "rdsx_strict: %s on %s as %s\n",
	     strict_counter_names[rule], fabric->name, fabric->profile->name);
}

/* Takes "PROFILE [QUIRK...]". The fabric should have no device meanwhile. */
static ssize_t strict_profile_write(struct file *file, const char __user *from, size_t count,
				    loff_t *pos)
{
	struct strict_fabric *fabric = file->private_data;
	char *words;
	int i, err;

	if (count > PAGE_SIZE)
		return -E2BIG;
	words = memdup_user_nul(from, count);
	if (IS_ERR(words))
		return PTR_ERR(words);
	err = strict_profile_choose(fabric, strim(words));
	kfree(words);
	if (err)
		return err;
	for (i = 0; i < STRICT_NR_COUNTERS; i++)
		atomic_long_set(&fabric->counters[i], 0);
	for (i = 0; i < STRICT_NR_FAULTS; i++)
		atomic_set(&fabric->faults[i], 0);
	return count;
}

static const struct file_operations strict_profile_fops = {
	.owner	= THIS_MODULE,
	.open	= simple_open,
	.write	= strict_profile_write,
};

static int strict_counter_get(void *counter, u64 *value)
{
	*value = atomic_long_read(counter);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(strict_counter_fops, strict_counter_get, NULL, "%llu\n");

static void __init strict_fabric_init(struct strict_fabric *fabric)
{
	struct dentry *dir = debugfs_create_dir(fabric->name, strict_dir);
	struct dentry *counters = debugfs_create_dir("counters", dir);
	struct dentry *faults = debugfs_create_dir("faults", dir);
	int i;

	fabric->profile = fabric->profiles;
	debugfs_create_file("profile", 0200, dir, fabric, &strict_profile_fops);
	for (i = 0; i < STRICT_NR_COUNTERS; i++)
		debugfs_create_file_unsafe(strict_counter_names[i], 0400, counters,
					   &fabric->counters[i], &strict_counter_fops);
	for (i = 0; i < STRICT_NR_FAULTS; i++)
		debugfs_create_atomic_t(strict_fault_names[i], 0600, faults, &fabric->faults[i]);
}

static int __init strict_init(void)
{
	int err = strict_dma_init();

	if (err)
		return err;
	strict_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	strict_fabric_init(&strict_roce);
	strict_fabric_init(&strict_iwarp);
	return 0;
}

static void __exit strict_exit(void)
{
	debugfs_remove(strict_dir);
	strict_dma_exit();
}

module_init(strict_init);
module_exit(strict_exit);
MODULE_DESCRIPTION("The limits and quirks of RDMA adapters, for rxe and siw");
MODULE_LICENSE("GPL");
