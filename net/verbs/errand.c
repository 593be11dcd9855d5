// SPDX-License-Identifier: GPL-2.0
/*
 * Running errands. When the poster comes to a datagram that needs regions
 * registered or transfers made, it holds that datagram and wakes the work item,
 * which may sleep. Control frames and ACKs still pass meanwhile.
 */
#include "errand.h"

static void rdsx_errand_completed(struct rdsx_qp *qp, struct rdsx_errand *errand,
				  const struct ib_wc *wc)
{
	if (errand->ops->completed)
		errand->ops->completed(errand, wc->status);
	/* A user's bad key is no breach of the protocol. */
	if (wc->status == IB_WC_REM_INV_REQ_ERR)
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
	else if (wc->status != IB_WC_SUCCESS)
		rdsx_qp_completion_failed(qp, wc);
}

/* These are not signalled, so it has failed. */
static void rdsx_errand_other_done(struct ib_cq *cq, struct ib_wc *wc)
{
	rdsx_errand_completed(cq->cq_context,
			      container_of(wc->wr_cqe, struct rdsx_errand, other_cqe), wc);
}

static void rdsx_errand_last_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_errand *errand = container_of(wc->wr_cqe, struct rdsx_errand, last_cqe);
	struct rdsx_qp *qp = cq->cq_context;

	rdsx_errand_completed(qp, errand, wc);
	/* Completions of a failing QP need not be in order. Teardown ends the rest. */
	if (rdsx_link_failed(&qp->link))
		return;
	/* Pairs with the acquire in rdsx_errands_reap(), after which it may be freed. */
	smp_store_release(&errand->done, true);
	rdsx_link_wake(&qp->link);
}

/* Return: zeroed memory; or NULL, and the link will be woken to try again. */
void *rdsx_errand_alloc(struct rdsx_qp *qp, size_t size, unsigned int requests)
{
	void *errand;

	if (qp->errands.requests + requests > RDSX_ERRAND_REQUESTS)
		return NULL;
	errand = kzalloc(size, GFP_KERNEL | __GFP_NOWARN);
	if (!errand)
		rdsx_link_wake_at(&qp->link, jiffies + RDSX_MEMORY_RETRY);
	return errand;
}

/* The link owns the errand afterwards, even if it fails. */
void rdsx_errand_post(struct rdsx_qp *qp, struct rdsx_errand *errand,
		      const struct rdsx_errand_ops *ops, struct ib_send_wr *first)
{
	struct ib_send_wr *wr;

	errand->ops = ops;
	errand->last_cqe.done = rdsx_errand_last_done;
	errand->other_cqe.done = rdsx_errand_other_done;
	for (wr = first; wr; wr = wr->next) {
		wr->wr_cqe = wr->next ? &errand->other_cqe : &errand->last_cqe;
		if (!wr->next)
			wr->send_flags |= IB_SEND_SIGNALED;
		errand->requests++;
	}
	list_add_tail(&errand->node, &qp->errands.posted);
	qp->errands.requests += errand->requests;

	/* The size of the completion queue rests on this. */
	if (WARN_ON_ONCE(qp->errands.requests > RDSX_ERRAND_REQUESTS))
		rdsx_qp_fail(qp, RDSX_REASON_INTERNAL);
	else if (ib_post_send(qp->ib, first, NULL))
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
}

/* An empty WRITE, which the peer does not notice. It completes after all that is posted. */
bool rdsx_errand_post_marker(struct rdsx_qp *qp, const struct rdsx_errand_ops *ops)
{
	struct rdsx_errand *errand = rdsx_errand_alloc(qp, sizeof(*errand), 1);
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };

	if (errand)
		rdsx_errand_post(qp, errand, ops, &write.wr);
	return errand;
}

/*
 * Holds all frames back until the held datagram's regions are seen to.
 * Return: true once the send queue has run empty; until then the link will be woken.
 */
bool rdsx_errands_hush(struct rdsx_qp *qp)
{
	static const struct rdsx_errand_ops nothing;
	struct rdsx_progress *progress = &qp->errands.progress;
	struct rdsx_sender *tx = &qp->tx;
	bool busy;

	if (!progress->marked) {
		spin_lock_bh(&tx->lock);
		tx->hushed = true;
		/* So that next time it may know that the queue is empty, and save a round trip. */
		tx->signal_chains = true;
		busy = tx->head != READ_ONCE(tx->tail);
		spin_unlock_bh(&tx->lock);
		progress->marked = !busy || rdsx_errand_post_marker(qp, &nothing);
	}
	progress->quiet |= progress->marked && list_empty(&qp->errands.posted);
	return progress->quiet;
}

static void rdsx_errand_free(struct rdsx_qp *qp, struct rdsx_errand *errand)
{
	if (errand->ops->release)
		errand->ops->release(errand);
	qp->errands.requests -= errand->requests;
	list_del(&errand->node);
	kfree(errand);
}

static void rdsx_errands_reap(struct rdsx_qp *qp)
{
	struct rdsx_errand *errand, *next;

	list_for_each_entry_safe(errand, next, &qp->errands.posted, node) {
		/* Pairs with the release in rdsx_errand_last_done(). */
		if (!smp_load_acquire(&errand->done))
			break;
		if (errand->ops->finish)
			errand->ops->finish(qp, errand, true);
		rdsx_errand_free(qp, errand);
	}
}

/* From the work item of a link that is running. It kicks the poster afterwards. */
void rdsx_errands_run(struct rdsx_qp *qp)
{
	struct rdsx_dgram *held;
	bool done;

	rdsx_errands_reap(qp);
	if (!qp->tx.hushed)
		rdsx_limbo_serve(qp);

	/* The frames before it have been posted by the time that the lock is free. */
	spin_lock_bh(&qp->tx.lock);
	held = qp->tx.held ? qp->tx.dgram : NULL;
	spin_unlock_bh(&qp->tx.lock);
	if (!held || !rdsx_regions_register(qp, held->tx.extra))
		return;
	if (qp->tx.hushed)
		rdsx_limbo_serve(qp);
	done = rdsx_transfers_advance(qp, held);
	if (done) {
		memset(&qp->errands.progress, 0, sizeof(qp->errands.progress));
		WRITE_ONCE(held->tx.extra->finished, true);
	}

	spin_lock_bh(&qp->tx.lock);
	qp->tx.hushed = false;
	qp->tx.held = !done;
	spin_unlock_bh(&qp->tx.lock);
}

/* Between draining the QP and destroying it. */
void rdsx_errands_abandon(struct rdsx_qp *qp)
{
	struct rdsx_errand *errand;

	list_for_each_entry(errand, &qp->errands.posted, node)
		if (errand->ops->finish)
			errand->ops->finish(qp, errand, errand->done);
}

/* Once the QP and its completion queue are gone. */
void rdsx_errands_exit(struct rdsx_qp *qp)
{
	struct rdsx_errand *errand, *next;

	list_for_each_entry_safe(errand, next, &qp->errands.posted, node)
		rdsx_errand_free(qp, errand);
}
