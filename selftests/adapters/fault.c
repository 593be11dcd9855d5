// SPDX-License-Identifier: GPL-2.0
/*
 * Failing a QP at a chosen WR.
 *
 * No later WR may take effect, but moving a QP to the error state can sleep. So the driver
 * gets none of them until a work item has done that, and then gets stand-ins to flush.
 */
#include <linux/delay.h>

#include "strict.h"

#define STRICT_VENDOR_ERR	0x51

void strict_hold(struct strict_qp *qp, u64 first)
{
	lockdep_assert_held(&qp->lock);
	qp->holding = true;
	qp->first_held = first;
}

/*
 * @wr is about to become the next entry of the SQ.
 *
 * Return: success, or the status that @wr is to complete with after it has taken effect.
 */
enum ib_wc_status strict_fault_inject(struct strict_qp *qp, struct ib_send_wr *wr)
{
	struct strict_fabric *fabric = qp->fabric;

	if (qp->holding || qp->in_error || !qp->is_rc)
		return IB_WC_SUCCESS;
	if (strict_fault_due(fabric, STRICT_FAULT_DEVICE_FATAL))
		ib_dispatch_event(&(struct ib_event) {
			.device = qp->ib_qp->device,
			.event = IB_EVENT_DEVICE_FATAL,
		});
	if (wr->opcode == IB_WR_SEND && (qp->signal_all || wr->send_flags & IB_SEND_SIGNALED) &&
	    strict_fault_due(fabric, STRICT_FAULT_FAIL_SEND))
		return IB_WC_LOC_PROT_ERR;
	/* The QP does not fail by itself, so each of these WRs stays in flight until a flush. */
	if (wr->opcode == IB_WR_RDMA_READ && strict_fault_due(fabric, STRICT_FAULT_LOSE_READ)) {
		strict_count(fabric, STRICT_LOST_READS);
		strict_hold(qp, qp->sq.head);
	}
	if ((wr->opcode == IB_WR_REG_MR && strict_fault_due(fabric, STRICT_FAULT_HOLD_REG_MR)) ||
	    (wr->opcode == IB_WR_LOCAL_INV &&
	     strict_fault_due(fabric, STRICT_FAULT_HOLD_LOCAL_INV))) {
		strict_hold(qp, qp->sq.head);
		return IB_WC_SUCCESS;
	}
	if (wr->opcode != IB_WR_REG_MR)
		return IB_WC_SUCCESS;
	if (strict_fault_due(fabric, STRICT_FAULT_STALL_REG_MR)) {
		wr->send_flags |= IB_SEND_SIGNALED;
		return IB_WC_WR_FLUSH_ERR;
	}
	if (strict_fault_due(fabric, STRICT_FAULT_LOSE_REG_MR)) {
		strict_hold(qp, qp->sq.head);
		schedule_work(&qp->fail_work);
	}
	return IB_WC_SUCCESS;
}

/* @wqe is the SQ's entry that @wc belongs to, or NULL. */
void strict_fault_complete(struct strict_qp *qp, const struct strict_wqe *wqe, struct ib_wc *wc)
{
	if (wqe && wqe->status != IB_WC_SUCCESS) {
		wc->status = wqe->status;
		if (wc->status != IB_WC_WR_FLUSH_ERR)
			wc->vendor_err = STRICT_VENDOR_ERR;
	}
	if (qp->holding && wc->status != IB_WC_SUCCESS)
		schedule_work(&qp->fail_work);
}

/* A command to dead firmware does not return. This fault lasts until its count is set to 0. */
void strict_fault_hang(struct strict_qp *qp, enum ib_qp_state state)
{
	const atomic_t *hang = &qp->fabric->faults[STRICT_FAULT_HANG_ERR];

	if (!qp->is_rc || state != IB_QPS_ERR || !atomic_read(hang))
		return;
	strict_count(qp->fabric, STRICT_HUNG_CALLS);
	while (atomic_read(hang))
		msleep(50);
}

/* c4iw_modify_qp() refuses the error state while the QP terminates. */
bool strict_fault_refuse_state(struct strict_qp *qp, enum ib_qp_state state)
{
	if (!qp->is_rc || (state != IB_QPS_RTS && state != IB_QPS_ERR) ||
	    !strict_fault_due(qp->fabric, state == IB_QPS_RTS ? STRICT_FAULT_REFUSE_RTS :
								STRICT_FAULT_REFUSE_ERR))
		return false;
	strict_count(qp->fabric, STRICT_FAILED_QPS);
	/* Nothing tells whether qedr's firmware flushes a QP that failed half-way. */
	if (state == IB_QPS_RTS) {
		guard(spinlock_irqsave)(&qp->lock);
		qp->reached_rtr = false;
	}
	return true;
}

void strict_fail_work(struct work_struct *work)
{
	struct strict_qp *qp = container_of(work, struct strict_qp, fail_work);
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	const struct ib_send_wr *bad_wr;
	u64 n;

	WARN_ON(qp->fabric->stock->modify_qp(qp->ib_qp, &attr, IB_QP_STATE, NULL));

	guard(spinlock_irqsave)(&qp->lock);
	if (!qp->holding)
		return;
	strict_count(qp->fabric, STRICT_FAILED_QPS);
	qp->holding = false;
	qp->in_error = true;
	for (n = qp->first_held; n != qp->sq.head; n++) {
		write.wr.wr_id = strict_wqe(&qp->sq, n)->wr_id;
		WARN_ON(qp->fabric->stock->post_send(qp->ib_qp, &write.wr, &bad_wr));
	}
}
