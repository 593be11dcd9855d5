// SPDX-License-Identifier: GPL-2.0
/*
 * Freeing a socket's MRs.
 *
 * An MR first leaves rdma->mrs. Its rkey is invalidated once the CPU's operations that had found
 * it have ended, and only then are its pages unpinned. RDS_FREE_MR and close() wait for all that.
 * Nobody waits for a use-once MR: the datagram that has freed it, and thus all behind it, cannot be
 * read until the rkey is invalid, and the socket's work item does the rest.
 */
#include <linux/module.h>

#include "rdma.h"

void rdsx_mr_put(struct rdsx_mr *mr)
{
	might_sleep();
	if (!refcount_dec_and_test(&mr->ref))
		return;
	rdsx_unpin(&mr->memory);
	rdsx_sock_rdma_put(mr->rdma);
	module_put(mr->mr_ops->owner);
	kfree(mr);
}
EXPORT_SYMBOL_GPL(rdsx_mr_put);

/* Lets the user read the datagram that has freed a use-once MR. */
static void rdsx_mr_release_dgram(struct rdsx_mr *mr)
{
	struct rdsx_sock_rdma *rdma = mr->rdma;

	lockdep_assert_held(&rdma->lock);
	list_del_init_careful(&mr->node);
	if (rdma->sk)
		rdma->sk->sk_data_ready(rdma->sk);
	else
		wake_up(&rdma->close_wait);
}

static void rdsx_mr_finish(struct rdsx_mr *mr)
{
	mr->mr_ops->mr_revoke(mr);
	rdsx_unpin(&mr->memory);
	if (!list_empty(&mr->node)) {
		spin_lock_bh(&mr->rdma->lock);
		rdsx_mr_release_dgram(mr);
		spin_unlock_bh(&mr->rdma->lock);
	}
	rdsx_mr_put(mr);
}

static void rdsx_mr_finish_deferred(struct rdsx_deferred *deferred)
{
	rdsx_mr_finish(container_of(deferred, struct rdsx_mr, deferred));
}

/* Ends ->mr_invalidate(). Without @success, the rkey may be valid until ->mr_revoke(). */
void rdsx_mr_invalidated(struct rdsx_mr *mr, bool success)
{
	struct rdsx_sock_rdma *rdma = mr->rdma;

	if (!mr->dgram) {
		complete(&mr->invalidated);
		return;
	}
	/* Whoever finds the datagram readable can flush the work item to get the pages back. */
	spin_lock_bh(&rdma->lock);
	rdsx_defer_free_locked(rdma, &mr->deferred, rdsx_mr_finish_deferred);
	if (success)
		rdsx_mr_release_dgram(mr);
	spin_unlock_bh(&rdma->lock);
}
EXPORT_SYMBOL_GPL(rdsx_mr_invalidated);

/* Return: the MR, whose rkey stays valid until rdsx_mr_leave(); or NULL. */
struct rdsx_mr *rdsx_mr_enter(struct rdsx_sock_rdma *rdma, u32 rkey)
{
	struct rdsx_mr *mr;

	xa_lock_bh(&rdma->mrs);
	mr = xa_load(&rdma->mrs, rkey);
	if (mr)
		refcount_inc(&mr->users);
	xa_unlock_bh(&rdma->mrs);
	return mr;
}

void rdsx_mr_leave(struct rdsx_mr *mr)
{
	if (refcount_dec_and_test(&mr->users) && !mr->mr_ops->mr_invalidate(mr))
		rdsx_mr_invalidated(mr, false);
}

/* The caller has removed @mr from rdma->mrs, or never inserted it. This drops its reference. */
void rdsx_mr_revoke(struct rdsx_mr *mr)
{
	rdsx_mr_leave(mr);
	wait_for_completion(&mr->invalidated);
	rdsx_mr_finish(mr);
}

int rdsx_mr_free(struct rdsx_sock_rdma *rdma, u64 cookie)
{
	struct rdsx_mr *mr = xa_erase_bh(&rdma->mrs, lower_32_bits(cookie));

	if (!mr)
		return -EINVAL;
	rdsx_mr_revoke(mr);
	return 0;
}

/*
 * Frees a use-once MR, as @dgram, the datagram of an RDMA operation on it, is about to be queued.
 * The caller holds the socket's rx_lock and has seen rx_closed clear. close() sets rx_closed under
 * that lock before it calls rdsx_sock_rdma_close(), which therefore waits for this MR.
 */
void rdsx_mr_unuse(struct rdsx_sock_rdma *rdma, const struct rdsx_dgram *dgram)
{
	struct rdsx_mr *mr;

	xa_lock(&rdma->mrs);
	mr = xa_load(&rdma->mrs, dgram->rx.rkey);
	mr = mr && mr->use_once ? __xa_erase(&rdma->mrs, dgram->rx.rkey) : NULL;
	xa_unlock(&rdma->mrs);
	if (!mr)
		return;
	mr->dgram = &dgram->node;
	spin_lock(&rdma->lock);
	list_add_tail(&mr->node, &rdma->invalidating);
	spin_unlock(&rdma->lock);
	rdsx_mr_leave(mr);
}

/*
 * The MRs are listed in the order of their datagrams, so only the first can hold the queue's head.
 * After true, the end of the wait calls sk_data_ready(), and rdma->lock orders that after whatever
 * the caller has queued.
 */
bool __rdsx_mr_holds_back(struct rdsx_sock_rdma *rdma, const struct list_head *rx_queue)
{
	struct rdsx_mr *mr;
	bool held;

	spin_lock_bh(&rdma->lock);
	mr = list_first_entry_or_null(&rdma->invalidating, struct rdsx_mr, node);
	held = mr && mr->dgram == READ_ONCE(rx_queue->next);
	spin_unlock_bh(&rdma->lock);
	return held;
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
	wait_event(rdma->close_wait, list_empty_careful(&rdma->invalidating));
	flush_work(&rdma->work);
	rdsx_sock_rdma_put(rdma);
}
