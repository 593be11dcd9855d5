// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a socket's owner. Datagrams and use-once regions end in a softirq,
 * where pages cannot be unpinned nor keys revoked, so its work item does that.
 */
#include "owner.h"

void rdsx_sock_rdma_put(struct rdsx_sock_rdma *rdma)
{
	if (!refcount_dec_and_test(&rdma->ref))
		return;
	rdsx_notifiers_trim(&rdma->statuses, 0);
	rdsx_notifiers_trim(&rdma->zc_cookies, 0);
	xa_destroy(&rdma->mrs);
	mutex_destroy(&rdma->access_lock);
	kfree(rdma);
}

static void rdsx_sock_rdma_work(struct work_struct *work)
{
	struct rdsx_sock_rdma *rdma = container_of(work, struct rdsx_sock_rdma, work);
	struct rdsx_mr *mr, *next_region;
	struct rdsx_tx_ctx *ctx, *next_extra;
	LIST_HEAD(mrs);
	LIST_HEAD(extras);

	spin_lock_bh(&rdma->lock);
	list_splice_init(&rdma->spent_regions, &mrs);
	list_splice_init(&rdma->spent_extras, &extras);
	spin_unlock_bh(&rdma->lock);

	list_for_each_entry_safe(mr, next_region, &mrs, spent_node)
		rdsx_mr_revoke(mr);
	list_for_each_entry_safe(ctx, next_extra, &extras, node)
		rdsx_tx_ctx_release(ctx);
	rdsx_sock_rdma_put(rdma);
}

/* Leaves a region or an extra to the work item. Softirqs may be off. */
void rdsx_defer_free(struct rdsx_sock_rdma *rdma, struct list_head *node, struct list_head *spent)
{
	spin_lock_bh(&rdma->lock);
	list_add_tail(node, spent);
	/* The work item begins by taking the lock, so it cannot drop this too soon. */
	if (queue_work(rdsx_release_wq, &rdma->work))
		rdsx_sock_rdma_get(rdma);
	spin_unlock_bh(&rdma->lock);
}

/* Return: the socket's owner, made if need be; or NULL if memory ran out. */
struct rdsx_sock_rdma *rdsx_sock_need_rdma(struct rdsx_sock *rs)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	if (rdma)
		return rdma;
	rdma = kzalloc(sizeof(*rdma), GFP_KERNEL_ACCOUNT);
	if (!rdma)
		return NULL;
	refcount_set(&rdma->ref, 1);
	INIT_WORK(&rdma->work, rdsx_sock_rdma_work);
	mutex_init(&rdma->access_lock);
	spin_lock_init(&rdma->lock);
	rdma->rs = rs;
	xa_init_flags(&rdma->mrs, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&rdma->reg_pending);
	INIT_LIST_HEAD(&rdma->quiescing);
	INIT_LIST_HEAD(&rdma->spent_regions);
	INIT_LIST_HEAD(&rdma->spent_extras);
	INIT_LIST_HEAD(&rdma->statuses.list);
	INIT_LIST_HEAD(&rdma->zc_cookies.list);

	if (cmpxchg(&rs->rdma, NULL, rdma))
		rdsx_sock_rdma_put(rdma);
	return rdsx_sock_rdma(rs);
}

/* Once the socket can be found no more, by port or from a queued datagram. */
void rdsx_sock_rdma_close(struct rdsx_sock *rs)
{
	struct rdsx_sock_rdma *rdma = rs->rdma;
	struct rdsx_mr *mr;
	unsigned long rkey;

	if (!rdma)
		return;
	spin_lock_bh(&rdma->lock);
	rdma->rs = NULL;
	spin_unlock_bh(&rdma->lock);

	xa_for_each(&rdma->mrs, rkey, mr) {
		xa_erase_bh(&rdma->mrs, rkey);
		rdsx_mr_revoke(mr);
	}
	flush_work(&rdma->work);
	rdsx_sock_rdma_put(rdma);
}
