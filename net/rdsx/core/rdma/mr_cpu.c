// SPDX-License-Identifier: GPL-2.0
/* MRs without a device, which only the CPU reaches. */
#include <linux/module.h>
#include <linux/random.h>

#include "rdma.h"

/* A peer may address any socket of the owner's address, so no two sockets share an rkey. */
static DEFINE_XARRAY(rdsx_cpu_rkeys);

static int rdsx_cpu_mr_open(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope)
{
	int err;

	mr->generation = RDSX_GENERATION_NONE;
	do {
		mr->rkey = get_random_u32() ?: 1;
		err = xa_insert(&rdsx_cpu_rkeys, mr->rkey, mr, GFP_KERNEL_ACCOUNT);
	} while (err == -EBUSY);
	return err;
}

static void rdsx_cpu_mr_sync(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu)
{
}

static bool rdsx_cpu_mr_invalidate(struct rdsx_mr *mr)
{
	rdsx_mr_invalidated(mr, true);
	return true;
}

static void rdsx_cpu_mr_revoke(struct rdsx_mr *mr)
{
	xa_erase(&rdsx_cpu_rkeys, mr->rkey);
}

const struct rdsx_mr_ops rdsx_cpu_mr_ops = {
	.owner		= THIS_MODULE,
	.mr_size	= sizeof(struct rdsx_mr),
	.mr_open	= rdsx_cpu_mr_open,
	.mr_sync	= rdsx_cpu_mr_sync,
	.mr_invalidate	= rdsx_cpu_mr_invalidate,
	.mr_revoke	= rdsx_cpu_mr_revoke,
};
