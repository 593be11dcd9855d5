// SPDX-License-Identifier: GPL-2.0
/*
 * Chains of WRs that are not frames. They need no credit, and have RDSX_RDMA_WRS entries of the
 * SQ to themselves. The holder of tx.lock posts and reaps them.
 *
 * They are not in the ring of send slots, since siw completes a SEND before an earlier READ.
 */
#include "data.h"

static void rdsx_verbs_wr_chain_completed(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
					  const struct ib_wc *wc)
{
	if (likely(wc->status == IB_WC_SUCCESS))
		return;
	if (chain->ops->error)
		chain->ops->error(chain, wc->status);
	/* A user's bad rkey can cause this status, so it is not a protocol error. */
	if (wc->status == IB_WC_REM_INV_REQ_ERR)
		rdsx_verbs_fail_wc(vl, RDSX_REASON_IO_ERROR, wc);
	else
		rdsx_verbs_wc_error(vl, wc);
}

/* The completion of any WR but the last matters only if it is an error. */
static void rdsx_verbs_wr_chain_other_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_wr_chain *chain = container_of(wc->wr_cqe, struct rdsx_wr_chain, other_cqe);

	rdsx_verbs_wr_chain_completed(cq->cq_context, chain, wc);
}

static void rdsx_verbs_wr_chain_last_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_wr_chain *chain = container_of(wc->wr_cqe, struct rdsx_wr_chain, last_cqe);
	struct rdsx_verbs_link *vl = cq->cq_context;

	rdsx_verbs_wr_chain_completed(vl, chain, wc);
	/* Completions of a failing QP need not be in order. Teardown ends the rest. */
	if (rdsx_link_failed(&vl->link))
		return;
	/*
	 * The transmit context may free the chain as soon as it sees @done, so this store is the
	 * last access to the chain. It pairs with the acquire in rdsx_verbs_wr_chains_reap().
	 */
	smp_store_release(&chain->done, true);
}

/*
 * Return: zeroed memory, or NULL if the SQ has no room for @nr_wrs or memory ran out. After
 * NULL, a completion kicks the link, or a timer wakes it.
 */
void *rdsx_verbs_wr_chain_alloc(struct rdsx_verbs_link *vl, size_t size, unsigned int nr_wrs)
{
	void *chain;

	lockdep_assert_held(&vl->tx.lock);
	if (vl->chains.nr_wrs + nr_wrs > RDSX_RDMA_WRS)
		return NULL;
	chain = kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	if (!chain)
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
	return chain;
}

/* The link owns the chain afterwards, even if the post fails. */
void rdsx_verbs_wr_chain_post(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
			      const struct rdsx_wr_chain_ops *ops, struct ib_send_wr *first)
{
	struct ib_send_wr *wr;

	chain->ops = ops;
	chain->last_cqe.done = rdsx_verbs_wr_chain_last_done;
	chain->other_cqe.done = rdsx_verbs_wr_chain_other_done;
	for (wr = first; wr; wr = wr->next) {
		wr->wr_cqe = wr->next ? &chain->other_cqe : &chain->last_cqe;
		if (!wr->next)
			wr->send_flags |= IB_SEND_SIGNALED;
		chain->nr_wrs++;
	}
	list_add_tail(&chain->node, &vl->chains.posted);
	vl->chains.nr_wrs += chain->nr_wrs;

	/* The size of the CQ relies on this bound. */
	if (WARN_ON_ONCE(vl->chains.nr_wrs > RDSX_RDMA_WRS))
		rdsx_verbs_fail(vl, RDSX_REASON_INTERNAL);
	else
		rdsx_verbs_post_send(vl, first);
}

static void rdsx_verbs_wr_chain_finish(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
				       bool success)
{
	chain->ops->finish(vl, chain, success);
	vl->chains.nr_wrs -= chain->nr_wrs;
	list_del(&chain->node);
	kfree(chain);
}

void rdsx_verbs_wr_chains_reap(struct rdsx_verbs_link *vl)
{
	struct rdsx_wr_chain *chain, *next;

	lockdep_assert_held(&vl->tx.lock);
	list_for_each_entry_safe(chain, next, &vl->chains.posted, node) {
		/* Pairs with the release in rdsx_verbs_wr_chain_last_done(). */
		if (!smp_load_acquire(&chain->done))
			break;
		rdsx_verbs_wr_chain_finish(vl, chain, true);
	}
}

/* The caller has destroyed the QP and its CQ. */
void rdsx_verbs_wr_chains_exit(struct rdsx_verbs_link *vl)
{
	struct rdsx_wr_chain *chain, *next;

	list_for_each_entry_safe(chain, next, &vl->chains.posted, node)
		rdsx_verbs_wr_chain_finish(vl, chain, false);
}
