// SPDX-License-Identifier: GPL-2.0
/* CQs, and giving back the entries of work queues as completions are polled. */
#include "strict.h"

static DEFINE_XARRAY(strict_cqs);

struct strict_cq *strict_cq(const struct ib_cq *ib_cq)
{
	return xa_load(&strict_cqs, strict_index(ib_cq));
}

int strict_create_cq(struct ib_cq *ib_cq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs)
{
	struct strict_fabric *fabric = strict_fabric(ib_cq->device);
	struct strict_cq *cq;
	int err;

	if (attrs)
		return fabric->stock->create_cq(ib_cq, attr, attrs);
	cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	if (!cq)
		return -ENOMEM;
	get_completed_synchronize_rcu_full(&cq->armed);
	err = xa_insert(&strict_cqs, strict_index(ib_cq), cq, GFP_KERNEL) ?:
	      fabric->stock->create_cq(ib_cq, attr, NULL);
	if (err) {
		xa_erase(&strict_cqs, strict_index(ib_cq));
		kfree(cq);
		return err;
	}

	/* The drivers round up, which hides a CQ that is too small. */
	cq->size = attr->cqe;
	ib_cq->cqe = attr->cqe;
	/* hns's set_cq_param() reports the mask of its ring, which may be less than was asked. */
	if (strict_has(fabric, STRICT_CQE_SHORT)) {
		ib_cq->cqe = roundup_pow_of_two(attr->cqe) - 1;
		if (ib_cq->cqe < attr->cqe)
			strict_count(fabric, STRICT_SHORT_CQS);
	}
	return 0;
}

int strict_destroy_cq(struct ib_cq *ib_cq, struct ib_udata *udata)
{
	struct strict_fabric *fabric = strict_fabric(ib_cq->device);
	struct strict_cq *cq = strict_cq(ib_cq);
	int err;

	/*
	 * ib_free_cq() does not wait for the end of ib_poll_handler(), which arms the CQ. With one
	 * CPU, this test tells exactly whether the user has waited for a grace period instead.
	 */
	if (cq && num_online_cpus() == 1 && !poll_state_synchronize_rcu_full(&cq->armed))
		strict_violation(fabric, STRICT_EARLY_CQ_FREES);
	err = fabric->stock->destroy_cq(ib_cq, udata);
	if (!err)
		kfree(xa_erase(&strict_cqs, strict_index(ib_cq)));
	return err;
}

int strict_req_notify_cq(struct ib_cq *ib_cq, enum ib_cq_notify_flags flags)
{
	struct strict_cq *cq = strict_cq(ib_cq);

	if (cq && ib_cq->poll_ctx == IB_POLL_SOFTIRQ && in_softirq())
		get_state_synchronize_rcu_full(&cq->armed);
	return strict_fabric(ib_cq->device)->stock->req_notify_cq(ib_cq, flags);
}

/*
 * A QP goes with WRs outstanding. c4iw_destroy_qp() then raises a completion event, and
 * c4iw_poll_cq_one() and qedr_poll_cq() use the QP of each completion without a reference.
 */
void strict_cq_lose_qp(struct ib_cq *ib_cq)
{
	WRITE_ONCE(strict_cq(ib_cq)->stale, true);
	if (ib_cq->poll_ctx != IB_POLL_SOFTIRQ)
		return;
	local_bh_disable();
	ib_cq->comp_handler(ib_cq, ib_cq->cq_context);
	local_bh_enable();
}

/*
 * Releases the oldest WR that @wc can belong to, and all before it. There may be none: siw
 * completes a READ after later WRs, which have then released it.
 */
static struct strict_wqe *strict_wq_complete(struct strict_wq *wq, const struct ib_wc *wc)
{
	struct strict_wqe *wqe;
	u64 n;

	for (n = wq->tail; n != wq->head; n++) {
		wqe = strict_wqe(wq, n);
		if (wqe->wr_id == wc->wr_id && (wqe->signalled || wc->status != IB_WC_SUCCESS)) {
			strict_wq_release(wq, n + 1);
			return wqe;
		}
	}
	return NULL;
}

static void strict_complete(struct strict_qp *qp, struct ib_wc *wc)
{
	struct strict_wqe *wqe = NULL;

	guard(spinlock_irqsave)(&qp->lock);
	if (wc->status != IB_WC_SUCCESS) {
		/* The opcode is not valid, so only wr_id tells the queue. */
		if (!strict_wq_complete(&qp->rq, wc))
			wqe = strict_wq_complete(&qp->sq, wc);
	} else if (wc->opcode & IB_WC_RECV) {
		strict_wq_complete(&qp->rq, wc);
		qp->must_receive = false;
		if (qp->is_rc)
			atomic_long_add(wc->byte_len, &qp->fabric->counters[STRICT_DMA_BYTES]);
	} else {
		wqe = strict_wq_complete(&qp->sq, wc);
	}
	strict_fault_complete(qp, wqe, wc);
	if (wc->status != IB_WC_SUCCESS) {
		qp->in_error = true;
		qp->flushing = true;
	}
}

int strict_poll_cq(struct ib_cq *ib_cq, int num_entries, struct ib_wc *wc)
{
	int i, polled = strict_fabric(ib_cq->device)->stock->poll_cq(ib_cq, num_entries, wc);
	struct strict_cq *cq = strict_cq(ib_cq);
	struct strict_qp *qp;

	if (cq && READ_ONCE(cq->stale))
		strict_violation(strict_fabric(ib_cq->device), STRICT_STALE_POLLS);
	/* A completion can outlast its QP. */
	guard(rcu)();
	for (i = 0; i < polled; i++) {
		qp = strict_qp(wc[i].qp);
		if (qp)
			strict_complete(qp, &wc[i]);
	}
	return polled;
}
