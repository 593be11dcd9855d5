// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: memory that a socket opens to its peers.
 *
 * A key is known at once, but it takes a link to make it valid. Until then the
 * region is unready, and each datagram of the socket has its link see to that
 * first. So no peer can learn of a key from the socket and find it invalid.
 */
#include <linux/module.h>

#include "owner.h"

/* The longest region is a datagram's length, at any alignment. */
#define RDSX_MR_MAX_PAGES	(RDSX_DGRAM_MAX / PAGE_SIZE + 1)

static void rdsx_mr_destroy(struct rdsx_mr *mr)
{
	rdsx_unpin(&mr->memory);
	rdsx_sock_rdma_put(mr->rdma);
	module_put(mr->mr_ops->owner);
	kfree(mr);
}

void rdsx_mr_put(struct rdsx_mr *mr)
{
	if (refcount_dec_and_test(&mr->ref))
		rdsx_mr_destroy(mr);
}
EXPORT_SYMBOL_GPL(rdsx_mr_put);

/* The key is valid, or never can be. */
void rdsx_mr_reg_done(struct rdsx_mr *mr)
{
	spin_lock_bh(&mr->rdma->lock);
	list_del_init(&mr->reg_node);
	spin_unlock_bh(&mr->rdma->lock);
}
EXPORT_SYMBOL_GPL(rdsx_mr_reg_done);

/* Return: a reference to the first that @ctx waits for with a ticket past @after, or NULL. */
struct rdsx_mr *rdsx_mr_next_reg_pending(const struct rdsx_tx_ctx *ctx, u64 after)
{
	struct rdsx_sock_rdma *rdma = ctx->rdma;
	struct rdsx_mr *mr, *found = NULL;

	spin_lock_bh(&rdma->lock);
	list_for_each_entry(mr, &rdma->reg_pending, reg_node) {
		if (mr->reg_seq > ctx->reg_seq)
			break;
		if (mr->reg_seq > after) {
			refcount_inc(&mr->ref);
			found = mr;
			break;
		}
	}
	spin_unlock_bh(&rdma->lock);
	return found;
}
EXPORT_SYMBOL_GPL(rdsx_mr_next_reg_pending);

/* For whoever has taken it out of the owner's table. */
void rdsx_mr_revoke(struct rdsx_mr *mr)
{
	/* A loopback transfer or a sync may have found it just before. */
	mutex_lock(&mr->rdma->access_lock);
	mutex_unlock(&mr->rdma->access_lock);

	rdsx_mr_reg_done(mr);
	mr->mr_ops->mr_revoke(mr);
	rdsx_unpin(&mr->memory);
	rdsx_mr_put(mr);
}

/*
 * Programs rely on a peer's writing even without RDS_RDMA_READWRITE. So that
 * flag only rules out memory that the user could not write either.
 */
static int rdsx_mr_pin(struct rdsx_mr *mr, const struct rds_get_mr_args *args)
{
	int err = rdsx_pin(mr->rdma, &mr->memory, &args->vec, 1, true);

	if (err == -EFAULT && !(args->flags & RDS_RDMA_READWRITE))
		err = rdsx_pin(mr->rdma, &mr->memory, &args->vec, 1, false);
	return err;
}

static struct rdsx_mr *rdsx_mr_alloc(struct rdsx_sock *rs)
{
	const struct rdsx_mr_ops *mr_ops = rdsx_transport_get_mr_ops(rs->transport);
	struct rdsx_mr *mr;
	struct rdsx_sock_rdma *rdma;

	if (IS_ERR(mr_ops))
		return ERR_CAST(mr_ops);
	rdma = rdsx_sock_need_rdma(rs);
	mr = rdma ? kzalloc(mr_ops->mr_size, GFP_KERNEL_ACCOUNT) : NULL;
	if (!mr) {
		module_put(mr_ops->owner);
		return ERR_PTR(-ENOMEM);
	}
	refcount_set(&mr->ref, 1);
	mr->mr_ops = mr_ops;
	mr->rdma = rdsx_sock_rdma_get(rdma);
	INIT_LIST_HEAD(&mr->reg_node);
	return mr;
}

/* Afterwards another thread may free it. */
static int rdsx_mr_insert(struct rdsx_mr *mr)
{
	struct rdsx_sock_rdma *rdma = mr->rdma;
	int err;

	spin_lock_bh(&rdma->lock);
	mr->reg_seq = ++rdma->last_reg_seq;
	list_add_tail(&mr->reg_node, &rdma->reg_pending);
	spin_unlock_bh(&rdma->lock);

	/* The key can be taken only by a region of a device that has since gone. */
	err = xa_insert_bh(&rdma->mrs, mr->rkey, mr, GFP_KERNEL_ACCOUNT);
	return err == -EBUSY ? -EAGAIN : err;
}

/* For a bound socket. It also stores the cookie for the user. */
int rdsx_mr_create(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie)
{
	struct rdsx_mr *mr = rdsx_mr_alloc(rs);
	u32 offset = offset_in_page(args->vec.addr);
	int err;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	mr->use_once = args->flags & RDS_RDMA_USE_ONCE;

	if (!args->vec.bytes || args->vec.addr + args->vec.bytes < args->vec.addr)
		err = -EINVAL;
	else if (args->vec.bytes > RDSX_MR_MAX_PAGES * PAGE_SIZE - offset)
		err = -EMSGSIZE;
	else
		err = rdsx_mr_pin(mr, args) ?:
		      mr->mr_ops->mr_open(mr, &rs->laddr->addr, rs->laddr->scope);
	if (err) {
		rdsx_mr_put(mr);
		return err;
	}

	*cookie = rdsx_cookie(mr->rkey, offset);
	if (args->cookie_addr &&
	    copy_to_user(u64_to_user_ptr(args->cookie_addr), cookie, sizeof(*cookie)))
		err = -EFAULT;
	else
		err = rdsx_mr_insert(mr);
	if (err)
		rdsx_mr_revoke(mr);
	return err;
}

/* Shows the CPU what a peer has written, or else the device what the CPU has. */
int rdsx_mr_sync(struct rdsx_sock_rdma *rdma, u32 rkey, bool for_cpu)
{
	struct rdsx_mr *mr;

	mutex_lock(&rdma->access_lock);
	mr = xa_load(&rdma->mrs, rkey);
	if (mr)
		mr->mr_ops->mr_sync(mr, for_cpu);
	mutex_unlock(&rdma->access_lock);
	return mr ? 0 : -EINVAL;
}

int rdsx_mr_free(struct rdsx_sock_rdma *rdma, u64 cookie)
{
	struct rdsx_mr *mr = xa_erase_bh(&rdma->mrs, lower_32_bits(cookie));

	if (!mr)
		return -EINVAL;
	rdsx_mr_revoke(mr);
	return 0;
}

/* The message of a transfer has come. Under the socket's receive lock, which holds off close. */
void rdsx_mr_unuse(struct rdsx_sock_rdma *rdma, u32 rkey)
{
	struct rdsx_mr *mr;

	xa_lock(&rdma->mrs);
	mr = xa_load(&rdma->mrs, rkey);
	mr = mr && mr->use_once ? __xa_erase(&rdma->mrs, rkey) : NULL;
	xa_unlock(&rdma->mrs);
	if (mr)
		rdsx_defer_free(rdma, &mr->spent_node, &rdma->spent_regions);
}

static int rdsx_set_free_mr(struct rdsx_sock *rs, const struct rds_free_mr_args *args)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	if (args->cookie)
		return rdma ? rdsx_mr_free(rdma, args->cookie) : -EINVAL;

	/* This flushes. Programs also take its success to mean that the socket has RDMA. */
	if (!rdsx_sock_laddr(rs) || rdsx_transport_check_rdma(rs->transport))
		return -EINVAL;
	if (rdma)
		flush_work(&rdma->work);
	return 0;
}

/* RDS_GET_MR, RDS_GET_MR_FOR_DEST or RDS_FREE_MR. */
int rdsx_mr_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen)
{
	union {
		struct rds_get_mr_args		get;
		struct rds_get_mr_for_dest_args	for_dest;
		struct rds_free_mr_args		free;
	} args;
	u64 cookie;

	if (optlen != (option == RDS_GET_MR  ? sizeof(args.get) :
		       option == RDS_FREE_MR ? sizeof(args.free) :
					       sizeof(args.for_dest)))
		return -EINVAL;
	if (copy_from_sockptr(&args, optval, optlen))
		return -EFAULT;
	if (option == RDS_FREE_MR)
		return rdsx_set_free_mr(rs, &args.free);
	if (!rdsx_sock_laddr(rs))
		return -ENOTCONN;
	if (option == RDS_GET_MR)
		return rdsx_mr_create(rs, &args.get, &cookie);

	/* The local address decides on the device, whatever the destination. */
	return rdsx_mr_create(rs, &(struct rds_get_mr_args) {
		.vec = args.for_dest.vec,
		.cookie_addr = args.for_dest.cookie_addr,
		.flags = args.for_dest.flags,
	}, &cookie);
}
