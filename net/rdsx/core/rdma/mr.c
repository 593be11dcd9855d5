// SPDX-License-Identifier: GPL-2.0
/* Creating and syncing a socket's MRs. revoke.c frees them. */
#include <linux/module.h>

#include "rdma.h"

/*
 * Programs rely on peers being able to write even without RDS_RDMA_READWRITE, so every MR
 * is writable if possible. The flag only forbids the read-only fallback, for memory that
 * the user cannot write either.
 */
static int rdsx_mr_pin(struct rdsx_mr *mr, const struct rds_get_mr_args *args)
{
	int err = rdsx_pin(mr->rdma, &mr->memory, &args->vec, 1, true);

	if (err == -EFAULT && !(args->flags & RDS_RDMA_READWRITE))
		err = rdsx_pin(mr->rdma, &mr->memory, &args->vec, 1, false);
	return err;
}

static struct rdsx_mr *rdsx_mr_alloc(struct rdsx_sock_rdma *rdma, const struct rdsx_mr_ops *mr_ops)
{
	struct rdsx_mr *mr = kzalloc(mr_ops->mr_size, GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;
	refcount_set(&mr->ref, 1);
	refcount_set(&mr->users, 1);
	__module_get(mr_ops->owner);
	mr->mr_ops = mr_ops;
	mr->rdma = rdsx_sock_rdma_get(rdma);
	init_completion(&mr->invalidated);
	INIT_LIST_HEAD(&mr->node);
	return mr;
}

/* Once this succeeds, another thread may free @mr. */
static int rdsx_mr_insert(struct rdsx_mr *mr)
{
	/* The rkey can collide only with that of an MR that has no device, or has lost it. */
	int err = xa_insert_bh(&mr->rdma->mrs, mr->rkey, mr, GFP_KERNEL_ACCOUNT);

	return err == -EBUSY ? -EAGAIN : err;
}

/* Makes an MR on the device of a local address, and stores its cookie for the user. */
int rdsx_mr_create(struct rdsx_sock_rdma *rdma, const struct rdsx_mr_ops *mr_ops,
		   const struct in6_addr *addr, u32 scope, bool listed,
		   const struct rds_get_mr_args *args, u64 *cookie)
{
	struct rdsx_mr *mr = rdsx_mr_alloc(rdma, mr_ops);
	u32 offset = offset_in_page(args->vec.addr);
	int err;

	if (!mr)
		return -ENOMEM;
	mr->listed = listed;
	mr->use_once = args->flags & RDS_RDMA_USE_ONCE;

	if (!args->vec.bytes || args->vec.addr + args->vec.bytes < args->vec.addr)
		err = -EINVAL;
	else if (args->vec.bytes > RDSX_MR_MAX_BYTES - offset)
		err = -EMSGSIZE;
	else
		err = rdsx_mr_pin(mr, args) ?: mr_ops->mr_open(mr, addr, scope);
	if (err) {
		rdsx_mr_put(mr);
		return err;
	}

	*cookie = rdsx_cookie(mr->rkey, rdsx_mr_iova(mr));
	if (args->cookie_addr &&
	    copy_to_user(u64_to_user_ptr(args->cookie_addr), cookie, sizeof(*cookie)))
		err = -EFAULT;
	else
		err = rdsx_mr_insert(mr);
	if (err)
		rdsx_mr_revoke(mr);
	return err;
}

/* DMA sync: makes a peer's writes visible to the CPU, or the CPU's writes to the device. */
int rdsx_mr_sync(struct rdsx_sock_rdma *rdma, u32 rkey, bool for_cpu)
{
	struct rdsx_mr *mr = rdsx_mr_enter(rdma, rkey);

	if (!mr)
		return -EINVAL;
	mutex_lock(&rdma->access_lock);
	mr->mr_ops->mr_sync(mr, 0, mr->memory.bytes, for_cpu);
	mutex_unlock(&rdma->access_lock);
	rdsx_mr_leave(mr);
	return 0;
}
