// SPDX-License-Identifier: GPL-2.0
/* Sizing, creating and destroying a link's QP and CQ. */
#include "cm.h"

/* ib_drain_qp() posts one WR to the SQ and one to the RQ, however full they are. */
#define RDSX_DRAIN_WRS	2
/* Every adapter has room for a send ring of this size. */
#define RDSX_SMALL_RING	256

/* This must run on a new link before any other function of the verbs transport. */
void rdsx_verbs_link_init(struct rdsx_verbs_link *vl)
{
	vl->vt = rdsx_verbs_transport(vl->link.trans);
	/* A sysctl write may race with this copy, but any mix of old and new values is valid. */
	vl->settings = data_race(vl->vt->settings);
	spin_lock_init(&vl->tx.lock);
	spin_lock_init(&vl->rx.lock);
	rdsx_verbs_coalesce_init(vl);
	INIT_LIST_HEAD(&vl->chains.posted);
	INIT_LIST_HEAD(&vl->rw.sinks);
}

static void rdsx_verbs_qp_event(struct ib_event *event, void *context)
{
	rdsx_verbs_fail_event(context, event);
}

static void rdsx_verbs_qp_size(struct rdsx_verbs_link *vl)
{
	const struct ib_device_attr *attrs = &vl->dev->ib_dev->attrs;
	u32 most = min(attrs->max_qp_wr, attrs->max_cqe / 2) - RDSX_RDMA_WRS - 1;

	vl->tx.size = min(vl->settings.max_send_wr, most);
	vl->tx.max_sge = min(attrs->max_send_sge, RDSX_SGE_MAX);
	vl->tx.max_inline = min(vl->settings.max_inline_data,
				rdsx_verbs_driver_max_inline(vl->dev->ib_dev));
	vl->rx.max_window = min(vl->settings.max_recv_wr, most);
	vl->rx.min_window = min(vl->settings.min_recv_wr, vl->rx.max_window);
}

/*
 * A device's max_qp_wr holds only for small WRs. mlx5 counts its SQ in bytes, and refuses a
 * QP well below that limit, so the send ring shrinks until the device accepts it.
 */
static int rdsx_verbs_create_ib_qp(struct rdsx_verbs_link *vl)
{
	for (;; vl->tx.size /= 2) {
		struct ib_qp_init_attr attr = {
			.event_handler = rdsx_verbs_qp_event,
			.qp_context = vl,
			.send_cq = vl->cq,
			.recv_cq = vl->cq,
			.cap.max_send_wr = vl->tx.size + RDSX_RDMA_WRS + 1,
			.cap.max_recv_wr = vl->rx.max_window + 1,
			.cap.max_send_sge = vl->tx.max_sge,
			.cap.max_recv_sge = 1,
			.cap.max_inline_data = vl->tx.max_inline,
			.sq_sig_type = IB_SIGNAL_REQ_WR,
			.qp_type = IB_QPT_RC,
		};
		int err = rdma_create_qp(vl->id, rdsx_verbs_pd(vl), &attr);

		if (!err) {
			vl->tx.max_inline = min(vl->tx.max_inline, attr.cap.max_inline_data);
			vl->port = vl->id->port_num;
			WRITE_ONCE(vl->qp, vl->id->qp);
		}
		if (!err || vl->tx.size <= RDSX_SMALL_RING)
			return err;
	}
}

/* rdsx_verbs_qp_drain() and rdsx_verbs_qp_destroy() clean up, even after a failure here. */
int rdsx_verbs_qp_create(struct rdsx_verbs_link *vl)
{
	int entries, err;

	rdsx_verbs_qp_size(vl);
	/*
	 * A flush completes every WR, signalled or not. A slot or a buffer is reused only
	 * after its completion was polled, so a CQ of this size cannot overrun.
	 */
	entries = vl->tx.size + RDSX_RDMA_WRS + vl->rx.max_window + RDSX_DRAIN_WRS;
	/* hns grants one entry too few if it is asked for a power of two. */
	err = rdsx_verbs_cq_create(vl, entries + 1);
	if (err)
		return err;
	vl->rx.cqe.done = rdsx_verbs_recv_done;
	if (WARN_ON_ONCE(vl->cq->cqe < entries))
		return -EOVERFLOW;

	err = rdsx_verbs_create_ib_qp(vl) ?: rdsx_verbs_send_init(vl) ?: rdsx_verbs_window_init(vl);
	if (!err && !rdsx_link_encrypted(&vl->link))
		rdsx_verbs_sinks_init(vl);
	return err;
}

/*
 * The caller has stopped all posting. ib_drain_qp() has no time limit, so it is only for a QP
 * that was connected: qedr, and irdma on iWARP, may flush nothing after a failed handshake. It
 * also warns if the QP cannot enter the error state, and cxgb4 refuses that after a bad rkey.
 */
void rdsx_verbs_qp_drain(struct rdsx_verbs_link *vl)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!test_bit(RDSX_EVENT_ESTABLISHED, &vl->events) ||
	    ib_modify_qp(vl->qp, &attr, IB_QP_STATE))
		return;
	rdsx_link_flushed(&vl->link);
	ib_drain_qp(vl->qp);
}

/*
 * With @polled, rdsx_verbs_cq_stop() has asked for a grace period. rxe needs one too, since it
 * goes on using a QP after it has queued a packet on it, without holding a reference; in the
 * RESET state the QP accepts no more packets. A packet that arrives during that reset is never
 * handled, and would hold the QP for ever, so a second reset drops it.
 */
static void rdsx_verbs_destroy_ib_qp(struct ib_qp *qp, bool polled)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	bool reset = qp && qp->device->ops.driver_id == RDMA_DRIVER_RXE &&
		     !ib_modify_qp(qp, &attr, IB_QP_STATE);

	if (polled || reset)
		synchronize_rcu_expedited();
	if (reset)
		ib_modify_qp(qp, &attr, IB_QP_STATE);
	if (qp)
		ib_destroy_qp(qp);
}

/*
 * Several drivers use the QP as they poll, and one that was not drained has completions left.
 * So polling ends before the QP is destroyed. Chains, slots and buffers are freed after it, when
 * the device cannot touch them.
 */
void rdsx_verbs_qp_destroy(struct rdsx_verbs_link *vl)
{
	if (vl->cq) {
		rdsx_verbs_cq_stop(vl);
		rdsx_verbs_destroy_ib_qp(vl->qp, true);
		rdsx_verbs_cq_destroy(vl);
	}
	rdsx_verbs_rw_exit(vl);
	rdsx_verbs_send_exit(vl);
	rdsx_verbs_window_exit(vl);
}

/*
 * Gives @id a QP that only serves to exchange private data with a peer that has proved nothing.
 * It never has a WR, and can reach no MR.
 */
struct ib_qp *rdsx_verbs_key_qp_create(struct rdsx_device *dev, struct rdma_cm_id *id)
{
	struct ib_cq *cq = ib_alloc_cq(dev->ib_dev, NULL, 3, 0, IB_POLL_DIRECT);
	struct ib_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap.max_send_wr = 1,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err;

	if (IS_ERR(cq))
		return ERR_CAST(cq);
	err = rdma_create_qp(id, dev->empty_pd, &attr);
	if (!err)
		return id->qp;
	ib_free_cq(cq);
	return ERR_PTR(err);
}

/* The caller has destroyed the CM ID. */
void rdsx_verbs_key_qp_destroy(struct ib_qp *qp)
{
	struct ib_cq *cq = qp->send_cq;

	rdsx_verbs_destroy_ib_qp(qp, false);
	ib_free_cq(cq);
}
