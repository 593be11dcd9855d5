// SPDX-License-Identifier: GPL-2.0
/*
 * The lifetime of a socket's RDMA state, and its deferred frees. Datagrams and use-once MRs
 * are released in softirq context, which can neither unpin pages nor destroy an MR, so a
 * work item does that.
 */
#include "rdma.h"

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
	struct rdsx_deferred *deferred, *next;
	LIST_HEAD(list);

	spin_lock_bh(&rdma->lock);
	list_splice_init(&rdma->deferred, &list);
	spin_unlock_bh(&rdma->lock);

	list_for_each_entry_safe(deferred, next, &list, node)
		deferred->release(deferred);
	rdsx_sock_rdma_put(rdma);
}

void rdsx_defer_free_locked(struct rdsx_sock_rdma *rdma, struct rdsx_deferred *deferred,
			    void (*release)(struct rdsx_deferred *deferred))
{
	lockdep_assert_held(&rdma->lock);
	deferred->release = release;
	list_add_tail(&deferred->node, &rdma->deferred);
	/*
	 * The work item may start before its reference is taken here. It takes rdma->lock
	 * first, though, so it cannot drop that reference until we have unlocked.
	 */
	if (queue_work(rdsx_release_wq, &rdma->work))
		rdsx_sock_rdma_get(rdma);
}

/* Makes the work item call @release, which may sleep. The caller may have softirqs off. */
void rdsx_defer_free(struct rdsx_sock_rdma *rdma, struct rdsx_deferred *deferred,
		     void (*release)(struct rdsx_deferred *deferred))
{
	spin_lock_bh(&rdma->lock);
	rdsx_defer_free_locked(rdma, deferred, release);
	spin_unlock_bh(&rdma->lock);
}

struct rdsx_sock_rdma *rdsx_sock_rdma_alloc(struct sock *sk)
{
	struct rdsx_sock_rdma *rdma = kzalloc(sizeof(*rdma), GFP_KERNEL_ACCOUNT);

	if (!rdma)
		return NULL;
	refcount_set(&rdma->ref, 1);
	INIT_WORK(&rdma->work, rdsx_sock_rdma_work);
	mutex_init(&rdma->access_lock);
	init_waitqueue_head(&rdma->close_wait);
	spin_lock_init(&rdma->lock);
	rdma->sk = sk;
	xa_init_flags(&rdma->mrs, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&rdma->invalidating);
	INIT_LIST_HEAD(&rdma->quiescing);
	INIT_LIST_HEAD(&rdma->deferred);
	INIT_LIST_HEAD(&rdma->statuses.list);
	INIT_LIST_HEAD(&rdma->zc_cookies.list);
	return rdma;
}
