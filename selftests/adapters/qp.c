// SPDX-License-Identifier: GPL-2.0
/* Creating, connecting and destroying QPs. */
#include <linux/etherdevice.h>
#include <rdma/iw_cm.h>

#include "strict.h"

/* The sizes in bytes of mlx5's SQ, with the usual log_max_qp_sz of 15, and of parts of a WQE. */
#define MLX5_SQ_MAX		(64 << 15)
#define MLX5_WQE_ALIGN		64
#define MLX5_WQE_OVERHEAD	132
#define MLX5_WQE_RDMA_MAX	512
#define MLX5_WQE_RDMA_HEADER	32
#define MLX5_WQE_INLINE_HEADER	4
#define MLX5_WQE_SGE		16

static DEFINE_XARRAY(strict_qps);

struct strict_qp *strict_qp(const struct ib_qp *ib_qp)
{
	return xa_load(&strict_qps, strict_index(ib_qp));
}

/* mlx5's calc_sq_size() limits the SQ in bytes, and grants as many SGEs as fit in a WQE. */
static int strict_grant_large_qp(struct ib_qp_cap *cap)
{
	u32 wqe = max(cap->max_send_sge * MLX5_WQE_SGE,
		      cap->max_inline_data ? cap->max_inline_data + MLX5_WQE_INLINE_HEADER : 0);

	wqe = ALIGN(MLX5_WQE_OVERHEAD + wqe, MLX5_WQE_ALIGN);
	if ((u64)cap->max_send_wr * wqe > MLX5_SQ_MAX)
		return -ENOMEM;
	cap->max_send_sge = (min(wqe, MLX5_WQE_RDMA_MAX) - MLX5_WQE_RDMA_HEADER) / MLX5_WQE_SGE;
	return 0;
}

/* Unless a quirk says otherwise, a QP gets what was asked for and no more. */
static int strict_grant(struct ib_device *dev, struct ib_qp_cap *cap, enum ib_qp_type type)
{
	struct strict_fabric *fabric = strict_fabric(dev);

	if (!fabric->profile->max_inline)
		cap->max_inline_data = 0;
	if (cap->max_send_wr > dev->attrs.max_qp_wr || cap->max_recv_wr > dev->attrs.max_qp_wr ||
	    cap->max_send_sge > dev->attrs.max_send_sge ||
	    cap->max_recv_sge > dev->attrs.max_recv_sge ||
	    cap->max_inline_data > fabric->profile->max_inline)
		return -EINVAL;
	if (type == IB_QPT_RC && strict_has(fabric, STRICT_LARGE_QP) &&
	    strict_grant_large_qp(cap)) {
		strict_count(fabric, STRICT_REFUSED_QPS);
		return -ENOMEM;
	}
	return 0;
}

static int strict_wq_init(struct strict_wq *wq, u32 size, struct ib_cq *cq)
{
	wq->size = size;
	wq->cq = strict_cq(cq);
	wq->wqes = kvcalloc(size, sizeof(*wq->wqes), GFP_KERNEL);
	return wq->wqes ? 0 : -ENOMEM;
}

/* The QP forgets its WRs, as it does in the RESET state. */
static void strict_qp_reset(struct strict_qp *qp)
{
	bool undrained;

	scoped_guard(spinlock_irqsave, &qp->lock) {
		undrained = qp->rq.head != qp->rq.tail;
		strict_wq_release(&qp->sq, qp->sq.head);
		strict_wq_release(&qp->rq, qp->rq.head);
		qp->reached_rtr = false;
		qp->in_error = false;
		qp->flushing = false;
		qp->holding = false;
	}
	cancel_work_sync(&qp->fail_work);
	if (undrained && qp->is_rc)
		strict_cq_lose_qp(qp->ib_qp->recv_cq);
}

static void strict_qp_free(struct strict_qp *qp)
{
	xa_erase(&strict_qps, strict_index(qp->ib_qp));
	/* strict_poll_cq() may still find the QP, but looks at no entry of an empty queue. */
	kvfree(qp->sq.wqes);
	kvfree(qp->rq.wqes);
	kfree_rcu(qp, rcu);
}

static int strict_qp_init(struct ib_qp *ib_qp, const struct ib_qp_init_attr *init,
			  const struct ib_qp_cap *cap)
{
	struct strict_qp *qp;
	int err;

	qp = kzalloc(struct_size(qp, inline_data, cap->max_inline_data), GFP_KERNEL);
	if (!qp)
		return -ENOMEM;
	qp->ib_qp = ib_qp;
	qp->fabric = strict_fabric(ib_qp->device);
	qp->cap = *cap;
	qp->is_rc = init->qp_type == IB_QPT_RC;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	spin_lock_init(&qp->lock);
	INIT_WORK(&qp->fail_work, strict_fail_work);
	err = strict_wq_init(&qp->sq, cap->max_send_wr, init->send_cq) ?:
	      strict_wq_init(&qp->rq, cap->max_recv_wr, init->recv_cq) ?:
	      xa_insert(&strict_qps, strict_index(ib_qp), qp, GFP_KERNEL);
	if (err)
		strict_qp_free(qp);
	return err;
}

int strict_create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct strict_fabric *fabric = strict_fabric(ib_qp->device);
	struct ib_qp_init_attr beneath = *init;
	struct ib_qp_cap cap = init->cap;
	int err;

	if (udata)
		return fabric->stock->create_qp(ib_qp, init, udata);
	err = strict_grant(ib_qp->device, &cap, init->qp_type);
	if (err)
		return err;
	beneath.cap = cap;
	err = fabric->stock->create_qp(ib_qp, &beneath, NULL);
	if (err)
		return err;
	err = strict_qp_init(ib_qp, init, &cap);
	if (err) {
		fabric->stock->destroy_qp(ib_qp, NULL);
		return err;
	}
	init->cap = cap;
	return 0;
}

int strict_destroy_qp(struct ib_qp *ib_qp, struct ib_udata *udata)
{
	struct strict_qp *qp = strict_qp(ib_qp);

	if (qp) {
		strict_qp_reset(qp);
		strict_qp_free(qp);
	}
	return strict_fabric(ib_qp->device)->stock->destroy_qp(ib_qp, udata);
}

/* Return: whether the driver is to learn of the new state. */
static bool strict_qp_enter(struct strict_qp *qp, enum ib_qp_state state)
{
	guard(spinlock_irqsave)(&qp->lock);
	if (state == IB_QPS_RTR)
		qp->reached_rtr = true;
	if (state != IB_QPS_ERR)
		return true;
	qp->in_error = true;
	if (qp->reached_rtr || !qp->is_rc || !strict_has(qp->fabric, STRICT_NO_EARLY_FLUSH))
		return true;
	/*
	 * qed_roce_modify_qp() tells the firmware nothing of a QP before RTR, and
	 * qedr_poll_cq() has no flush in software.
	 */
	if (!qp->holding) {
		strict_count(qp->fabric, STRICT_UNFLUSHED_QPS);
		strict_hold(qp, qp->sq.head);
	}
	return false;
}

int strict_modify_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	const struct ib_device_attr *limits = &ib_qp->device->attrs;
	struct strict_qp *qp = strict_qp(ib_qp);

	if ((mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > limits->max_qp_init_rd_atom) ||
	    (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > limits->max_qp_rd_atom))
		return -EINVAL;
	/* The RDMA core resolves the MAC only for user QPs, and irdma puts it in its ARP table. */
	if (mask & IB_QP_AV && attr->ah_attr.type == RDMA_AH_ATTR_TYPE_ROCE &&
	    is_zero_ether_addr(attr->ah_attr.roce.dmac))
		return -EINVAL;
	if (qp && mask & IB_QP_STATE) {
		strict_fault_hang(qp, attr->qp_state);
		if (attr->qp_state == IB_QPS_RESET)
			strict_qp_reset(qp);
		else if (strict_fault_refuse_state(qp, attr->qp_state))
			return -EINVAL;
		else if (!strict_qp_enter(qp, attr->qp_state))
			return 0;
	}
	return strict_fabric(ib_qp->device)->stock->modify_qp(ib_qp, attr, mask, udata);
}

int strict_query_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct strict_fabric *fabric = strict_fabric(ib_qp->device);
	int err = fabric->stock->query_qp(ib_qp, attr, mask, init);
	struct strict_qp *qp = strict_qp(ib_qp);

	if (err || !qp)
		return err;
	attr->cap = qp->cap;
	init->cap = qp->cap;
	/*
	 * c4iw_ib_query_qp() never sets the depths, and irdma_query_qp() only for RoCE.
	 * qedr_query_qp() returns those of ib_modify_qp(), and iw_cm gives it none.
	 */
	if (strict_has(fabric, STRICT_QUERY_NO_DEPTH)) {
		strict_count(fabric, STRICT_HIDDEN_DEPTHS);
		attr->max_rd_atomic = 0;
		attr->max_dest_rd_atomic = 0;
	}
	return 0;
}

static int strict_iw_check(struct ib_device *dev, const struct iw_cm_conn_param *param)
{
	if (param->ird > dev->attrs.max_qp_rd_atom || param->ord > dev->attrs.max_qp_init_rd_atom ||
	    param->private_data_len > strict_fabric(dev)->profile->max_private_data)
		return -EINVAL;
	return 0;
}

static bool strict_iw_to_self(const struct iw_cm_id *id)
{
	const struct sockaddr_in *from = (void *)&id->local_addr, *to = (void *)&id->remote_addr;

	return from->sin_family == AF_INET && from->sin_addr.s_addr == to->sin_addr.s_addr;
}

int strict_iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct strict_fabric *fabric = strict_fabric(id->device);
	struct iw_cm_event reply = { .event = IW_CM_EVENT_CONNECT_REPLY, .status = -ECONNRESET };
	int err;

	/* qedr has no path to its own address. */
	if (strict_iw_to_self(id) && strict_fault_due(fabric, STRICT_FAULT_REFUSE_SELF))
		return -EHOSTUNREACH;
	err = strict_iw_check(id->device, param) ?: fabric->stock->iw_connect(id, param);
	/* cxgb4's act_open_rpl() and irdma_event_connect_error() report a refused SYN so. */
	if (err == -ECONNREFUSED && strict_has(fabric, STRICT_REFUSAL_EVENT))
		return id->event_handler(id, &reply);
	return err;
}

int strict_iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	const struct ib_device_ops *stock = strict_fabric(id->device)->stock;
	struct strict_qp *qp = strict_qp(stock->iw_get_qp(id->device, param->qpn));
	int err = strict_iw_check(id->device, param);

	/* iw_cm leaves it to the driver to let go of a request that it failed to accept. */
	if (err) {
		stock->iw_reject(id, NULL, 0);
		return err;
	}
	if (qp) {
		guard(spinlock_irqsave)(&qp->lock);
		qp->must_receive = true;
	}
	return stock->iw_accept(id, param);
}
