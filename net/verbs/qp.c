// SPDX-License-Identifier: GPL-2.0
/* A link's QP and completion queue: their sizes, and making and unmaking them. */
#include "verbs.h"

/* ib_drain_qp() posts one request to each queue, however full that is. */
#define RDSX_DRAIN_MARKERS	2

static void rdsx_qp_event(struct ib_event *event, void *context)
{
	struct rdsx_qp *qp = context;

	switch (event->event) {
	/* These two can come of a user's bad key, which is no breach of the protocol. */
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_QP_FATAL:
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
		break;
	default:
		break;
	}
}

void rdsx_qp_completion_failed(struct rdsx_qp *qp, const struct ib_wc *wc)
{
	switch (wc->status) {
	case IB_WC_WR_FLUSH_ERR:
		rdsx_qp_fail(qp, RDSX_REASON_DISCONNECTED);
		break;
	case IB_WC_RETRY_EXC_ERR:
		rdsx_qp_fail(qp, RDSX_REASON_SILENT);
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		rdsx_qp_fail(qp, RDSX_REASON_OVERRUN);
		break;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_REM_INV_REQ_ERR:
		rdsx_qp_fail(qp, RDSX_REASON_BAD_FRAME);
		break;
	default:
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
	}
}

static void rdsx_qp_size(struct rdsx_qp *qp)
{
	const struct ib_device_attr *attrs = &qp->dev->ib->attrs;
	u32 most = min(attrs->max_qp_wr, attrs->max_cqe / 2) - RDSX_ERRAND_REQUESTS - 1;

	qp->tx.size = min(qp->settings.max_send_wr, most);
	qp->tx.max_sge = min(attrs->max_send_sge, RDSX_SGE_MAX);
	qp->rx.max_window = min(qp->settings.max_recv_wr, most);
	qp->rx.min_window = min(qp->settings.min_recv_wr, qp->rx.max_window);
}

/* A device does not say how much it can send inline; it only refuses too much. */
static int rdsx_qp_create_ib(struct rdsx_qp *qp)
{
	u32 max_inline = READ_ONCE(qp->dev->max_inline);

	for (;;) {
		struct ib_qp_init_attr attr = {
			.event_handler = rdsx_qp_event,
			.qp_context = qp,
			.send_cq = qp->cq,
			.recv_cq = qp->cq,
			.cap.max_send_wr = qp->tx.size + RDSX_ERRAND_REQUESTS + 1,
			.cap.max_rdma_ctxs = 1,
			.cap.max_recv_wr = qp->rx.max_window + 1,
			.cap.max_send_sge = qp->tx.max_sge,
			.cap.max_recv_sge = 1,
			.cap.max_inline_data = max_inline,
			.sq_sig_type = IB_SIGNAL_REQ_WR,
			.qp_type = IB_QPT_RC,
		};
		int err = rdma_create_qp(qp->id, qp->dev->pd, &attr);

		if (!err) {
			WRITE_ONCE(qp->dev->max_inline, max_inline);
			/* Some grant less than they were asked for, or nothing. */
			qp->tx.max_inline = min(max_inline, attr.cap.max_inline_data);
			qp->port = qp->id->port_num;
			WRITE_ONCE(qp->ib, qp->id->qp);
			return 0;
		}
		if (err != -EINVAL || !max_inline)
			return err;
		max_inline = max_inline / 2 < sizeof(struct rdsx_header) ? 0 : max_inline / 2;
	}
}

/* On failure too, rdsx_qp_drain() and rdsx_qp_destroy() undo it. */
int rdsx_qp_create(struct rdsx_qp *qp)
{
	struct ib_cq *cq;
	int entries;

	rdsx_qp_size(qp);
	/*
	 * A flush completes every request, signalled or not. A slot or a buffer
	 * is reused only after its completion was polled, so this cannot overrun.
	 */
	entries = qp->tx.size + RDSX_ERRAND_REQUESTS + qp->rx.max_window + RDSX_DRAIN_MARKERS;
	cq = ib_alloc_cq_any(qp->dev->ib, qp, entries, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp->cq = cq;
	if (WARN_ON_ONCE(cq->cqe < entries))
		return -EOVERFLOW;

	return rdsx_qp_create_ib(qp) ?: rdsx_send_init(qp) ?: rdsx_window_init(qp);
}

/* Nobody may post any more. On return the device has finished with our memory. */
void rdsx_qp_drain(struct rdsx_qp *qp)
{
	if (qp->ib)
		ib_drain_qp(qp->ib);
}

/*
 * rxe goes on using a QP after it has queued a packet on it, with no reference
 * left. One that is reset takes no more, and the softirq is an RCU reader. A packet
 * that comes in the midst of the reset is never handled, and would hold the QP for
 * ever; the second reset drops it.
 */
static void rdsx_qp_destroy_ib(struct ib_qp *ib)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	if (ib->device->ops.driver_id == RDMA_DRIVER_RXE && !ib_modify_qp(ib, &attr, IB_QP_STATE)) {
		synchronize_rcu_expedited();
		ib_modify_qp(ib, &attr, IB_QP_STATE);
	}
	ib_destroy_qp(ib);
}

void rdsx_qp_destroy(struct rdsx_qp *qp)
{
	rdsx_errands_abandon(qp);
	if (qp->ib)
		rdsx_qp_destroy_ib(qp->ib);
	if (qp->cq)
		ib_free_cq(qp->cq);
	rdsx_errands_exit(qp);
	rdsx_send_exit(qp);
	rdsx_window_exit(qp);
}
