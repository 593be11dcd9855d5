// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's MRs: creating, syncing and revoking them.
 *
 * An MR has its rkey at once, but the rkey is valid only after a link has posted a REG_MR
 * WR. Until then the MR is on reg_pending, and every datagram that the socket sends makes
 * its link register the pending MRs first. A peer therefore cannot learn an rkey from the
 * socket and find it invalid.
 */
#include <linux/module.h>

#include "rdma.h"

/* An MR can hold the longest datagram, at any alignment. */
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
	might_sleep();
	if (refcount_dec_and_test(&mr->ref))
		rdsx_mr_destroy(mr);
}
EXPORT_SYMBOL_GPL(rdsx_mr_put);

/* Takes @mr off reg_pending, because its rkey is valid or can never become so. */
void rdsx_mr_reg_done(struct rdsx_mr *mr)
{
	spin_lock_bh(&mr->rdma->lock);
	list_del_init(&mr->reg_node);
	spin_unlock_bh(&mr->rdma->lock);
}
EXPORT_SYMBOL_GPL(rdsx_mr_reg_done);

/*
 * Return: a reference to the first pending MR that @ctx waits for and whose reg_seq is
 * greater than @after, or NULL.
 */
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

/*
 * Makes the MRs that @ctx waits for valid, for a link that cannot register them itself.
 *
 * Return: false if the caller must try again soon.
 */
bool rdsx_mrs_register(const struct rdsx_tx_ctx *ctx)
{
	struct rdsx_mr *mr;
	bool done = true;
	u64 after = 0;

	while ((mr = rdsx_mr_next_reg_pending(ctx, after))) {
		if (mr->mr_ops->mr_register(mr))
			rdsx_mr_reg_done(mr);
		else
			done = false;
		after = mr->reg_seq;
		rdsx_mr_put(mr);
	}
	return done;
}

/* The caller has removed @mr from rdma->mrs, or never inserted it. This drops its reference. */
static void rdsx_mr_revoke(struct rdsx_mr *mr)
{
	/*
	 * An RDMA operation by the CPU or rdsx_mr_sync() may have found the MR just before
	 * its removal. They take no reference, but hold access_lock from the lookup to
	 * their last use. Taking the lock once waits for them, so the pages are not
	 * unpinned under them.
	 */
	mutex_lock(&mr->rdma->access_lock);
	mutex_unlock(&mr->rdma->access_lock);

	rdsx_mr_reg_done(mr);
	mr->mr_ops->mr_revoke(mr);
	rdsx_unpin(&mr->memory);
	rdsx_mr_put(mr);
}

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
	__module_get(mr_ops->owner);
	mr->mr_ops = mr_ops;
	mr->rdma = rdsx_sock_rdma_get(rdma);
	INIT_LIST_HEAD(&mr->reg_node);
	return mr;
}

/* Once this succeeds, another thread may free @mr. */
static int rdsx_mr_insert(struct rdsx_mr *mr)
{
	struct rdsx_sock_rdma *rdma = mr->rdma;
	int err;

	spin_lock_bh(&rdma->lock);
	mr->reg_seq = ++rdma->last_reg_seq;
	if (mr->mr_ops->mr_register)
		list_add_tail(&mr->reg_node, &rdma->reg_pending);
	spin_unlock_bh(&rdma->lock);

	/* The rkey can collide only with that of an MR whose device has been removed. */
	err = xa_insert_bh(&rdma->mrs, mr->rkey, mr, GFP_KERNEL_ACCOUNT);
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
	else if (args->vec.bytes > RDSX_MR_MAX_PAGES * PAGE_SIZE - offset)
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
	struct rdsx_mr *mr;

	mutex_lock(&rdma->access_lock);
	mr = xa_load(&rdma->mrs, rkey);
	if (mr)
		mr->mr_ops->mr_sync(mr, 0, mr->memory.bytes, for_cpu);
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

static void rdsx_mr_revoke_deferred(struct rdsx_deferred *deferred)
{
	rdsx_mr_revoke(container_of(deferred, struct rdsx_mr, deferred));
}

/*
 * Frees a use-once MR when the datagram of an RDMA operation on it arrives. The caller
 * holds the socket's rx_lock and has seen rx_closed clear. close() sets rx_closed under
 * that lock before it calls rdsx_sock_rdma_close(), whose flush therefore covers the revoke
 * queued here.
 */
void rdsx_mr_unuse(struct rdsx_sock_rdma *rdma, u32 rkey)
{
	struct rdsx_mr *mr;

	xa_lock(&rdma->mrs);
	mr = xa_load(&rdma->mrs, rkey);
	mr = mr && mr->use_once ? __xa_erase(&rdma->mrs, rkey) : NULL;
	xa_unlock(&rdma->mrs);
	if (mr)
		rdsx_defer_free(rdma, &mr->deferred, rdsx_mr_revoke_deferred);
}

/*
 * close() calls this after it has set rx_closed and detached the socket's queued datagrams,
 * so that neither a lookup by port nor a queued datagram can reach the socket.
 */
void rdsx_sock_rdma_close(struct rdsx_sock_rdma *rdma)
{
	struct rdsx_mr *mr;
	unsigned long rkey;

	spin_lock_bh(&rdma->lock);
	rdma->sk = NULL;
	spin_unlock_bh(&rdma->lock);

	xa_for_each(&rdma->mrs, rkey, mr) {
		xa_erase_bh(&rdma->mrs, rkey);
		rdsx_mr_revoke(mr);
	}
	flush_work(&rdma->work);
	rdsx_sock_rdma_put(rdma);
}
