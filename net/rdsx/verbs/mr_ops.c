// SPDX-License-Identifier: GPL-2.0
/* The transport's MR operations, which find the device of a local address under RCU. */
#include <linux/module.h>

#include "verbs.h"

static int rdsx_verbs_check_atomic_at(const struct in6_addr *addr, u32 scope,
				      enum rdsx_rdma_opcode opcode)
{
	struct rdsx_device_mrs *mrs;
	int err = -ENODEV;

	if (!rdsx_verbs_listen_device(addr, scope))
		return err;
	rcu_read_lock();
	mrs = rdsx_verbs_listen_mrs(addr, scope);
	if (mrs)
		err = test_bit(opcode, &mrs->atomics) ? 0 : -EOPNOTSUPP;
	rcu_read_unlock();
	return err;
}

static int rdsx_verbs_mr_open_at(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_device_mrs *mrs;
	bool attached;
	int err;

	if (!rdsx_verbs_listen_device(addr, scope))
		return -ENODEV;
	rcu_read_lock();
	mrs = rdsx_verbs_listen_mrs(addr, scope);
	attached = mrs && rdsx_verbs_mr_attach(mr, mrs);
	rcu_read_unlock();
	err = attached ? rdsx_verbs_mr_open(mr, addr, scope) : -ENODEV;
	if (!err)
		rdsx_verbs_listen_count_region(addr, scope);
	return err;
}

const struct rdsx_mr_ops rdsx_verbs_mr_ops = {
	.owner		= THIS_MODULE,
	.mr_size	= sizeof(struct rdsx_verbs_mr),
	.check_atomic	= rdsx_verbs_check_atomic_at,
	.mr_open	= rdsx_verbs_mr_open_at,
	.mr_sync	= rdsx_verbs_mr_sync,
	.mr_invalidate	= rdsx_verbs_mr_invalidate,
	.mr_revoke	= rdsx_verbs_mr_revoke,
};
