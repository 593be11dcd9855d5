// SPDX-License-Identifier: GPL-2.0
/* Checking and counting each WR, and passing it on to the driver. */
#include "strict.h"

/* hns keeps inline data of up to 32 bytes in the WQE, and more in elements of 16. */
#define HNS_INLINE_IN_WQE	32
#define HNS_SGE_SIZE		16

union strict_wr {
	struct ib_send_wr	wr;
	struct ib_rdma_wr	rdma;
	struct ib_atomic_wr	atomic;
	struct ib_reg_wr	reg;
	struct ib_ud_wr		ud;
};

/* Return: the counter of WRs of this kind. */
static enum strict_counter strict_wr_kind(const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		return STRICT_SENDS;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return STRICT_READS;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return STRICT_WRITES;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return STRICT_ATOMICS;
	case IB_WR_REG_MR:
		return STRICT_REG_MRS;
	case IB_WR_LOCAL_INV:
		return STRICT_LOCAL_INVS;
	default:
		return STRICT_BAD_OPCODES;
	}
}

static void strict_wr_copy(const struct strict_qp *qp, union strict_wr *to,
			   const struct ib_send_wr *wr)
{
	enum strict_counter kind = strict_wr_kind(wr);

	if (qp->ib_qp->qp_type == IB_QPT_UD || qp->ib_qp->qp_type == IB_QPT_GSI)
		to->ud = *ud_wr(wr);
	else if (kind == STRICT_READS || kind == STRICT_WRITES)
		to->rdma = *rdma_wr(wr);
	else if (kind == STRICT_ATOMICS)
		to->atomic = *atomic_wr(wr);
	else if (kind == STRICT_REG_MRS)
		to->reg = *reg_wr(wr);
	else
		to->wr = *wr;
	to->wr.next = NULL;
}

static u64 strict_wr_bytes(const struct ib_send_wr *wr)
{
	u64 bytes = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++)
		bytes += wr->sg_list[i].length;
	return bytes;
}

static int strict_refuse(struct strict_qp *qp, enum strict_counter rule)
{
	strict_violation(qp->fabric, rule);
	return -EINVAL;
}

/* Inline data has CPU addresses, and all other data under the local DMA lkey has DMA addresses. */
static int strict_check_sges(struct strict_qp *qp, const struct ib_sge *sge, int num_sge,
			     u32 max_sge, bool is_inline)
{
	if (num_sge > max_sge)
		return strict_refuse(qp, STRICT_TOO_MANY_SGES);
	for (; num_sge--; sge++) {
		if (!sge->length || (!is_inline && sge->lkey != qp->ib_qp->pd->local_dma_lkey))
			continue;
		if (is_inline ? !strict_is_cpu_address(sge->addr) :
				!strict_is_dma_address(sge->addr))
			return strict_refuse(qp, STRICT_BAD_ADDRESSES);
	}
	return 0;
}

static int strict_check_atomic(struct strict_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_device_attr *attrs = &qp->ib_qp->device->attrs;
	bool is_mlx5 = qp->fabric->profile->driver_id == RDMA_DRIVER_MLX5;
	bool masked = wr->opcode == IB_WR_MASKED_ATOMIC_CMP_AND_SWP ||
		      wr->opcode == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD;

	if ((masked ? attrs->masked_atomic_cap : attrs->atomic_cap) == IB_ATOMIC_NONE)
		return strict_refuse(qp, STRICT_BAD_OPCODES);
	/* bnxt_re_post_send() knows no masked atomic, and mlx5's handle_qpt_rc() none at all. */
	if (strict_has(qp->fabric, STRICT_MASKED_REFUSED) && (masked || is_mlx5)) {
		strict_count(qp->fabric, STRICT_REFUSED_ATOMICS);
		return is_mlx5 ? -EOPNOTSUPP : -EINVAL;
	}
	return 0;
}

static int strict_check_send(struct strict_qp *qp, const struct ib_send_wr *wr)
{
	bool is_inline = wr->send_flags & IB_SEND_INLINE;
	u32 max_sge = qp->cap.max_send_sge;
	int err = 0;

	switch (strict_wr_kind(wr)) {
	case STRICT_BAD_OPCODES:
		return strict_refuse(qp, STRICT_BAD_OPCODES);
	case STRICT_LOCAL_INVS:
		/* hns's set_rc_opcode() lacks it, and set_rc_wqe() then warns too. */
		if (strict_has(qp->fabric, STRICT_NO_LOCAL_INV))
			return strict_refuse(qp, STRICT_BAD_OPCODES);
		return 0;
	case STRICT_REG_MRS:
		strict_mr_check_reg(reg_wr(wr)->mr);
		return 0;
	case STRICT_ATOMICS:
		err = strict_check_atomic(qp, wr);
		break;
	case STRICT_READS:
		max_sge = min_t(u32, max_sge, qp->ib_qp->device->attrs.max_sge_rd);
		break;
	default:
		break;
	}
	err = err ?: strict_check_sges(qp, wr->sg_list, wr->num_sge, max_sge, is_inline);
	if (err)
		return err;
	if (is_inline && strict_wr_bytes(wr) > qp->cap.max_inline_data)
		return strict_refuse(qp, STRICT_INLINE_TOO_LONG);
	/* In MPA the initiator sends the first FPDU (RFC 5044, 7.1.2). */
	if (qp->must_receive && !qp->in_error)
		strict_violation(qp->fabric, STRICT_ACCEPTOR_FIRST);
	return 0;
}

static void strict_count_send(struct strict_qp *qp, const struct ib_send_wr *wr)
{
	enum strict_counter kind = strict_wr_kind(wr);
	u64 bytes = strict_wr_bytes(wr);

	/* This leaves out the WRITE of ib_drain_sq(). */
	if (qp->in_error && kind == STRICT_WRITES && !bytes)
		return;
	strict_count(qp->fabric, kind == STRICT_WRITES && !bytes ? STRICT_EMPTY_WRITES : kind);
	if (!(wr->send_flags & IB_SEND_INLINE))
		atomic_long_add(bytes, &qp->fabric->counters[STRICT_DMA_BYTES]);
	else if (kind == STRICT_SENDS)
		strict_count(qp->fabric, STRICT_INLINE_SENDS);
}

/* @sge is room for the element that may replace those of @wr. */
static void strict_spoil_inline(struct strict_qp *qp, struct ib_send_wr *wr, struct ib_sge *sge)
{
	u32 i, bytes = strict_wr_bytes(wr);
	u8 *to = qp->inline_data;

	/*
	 * bnxt_re_copy_wr_payload() copies the data aside and leaves the elements empty,
	 * and bnxt_qplib_put_inline() reads only the elements.
	 */
	if (strict_has(qp->fabric, STRICT_INLINE_EMPTY)) {
		strict_count(qp->fabric, STRICT_SPOILT_SENDS);
		wr->num_sge = 0;
		return;
	}
	/*
	 * hns's fill_ext_sge_inl_data() rounds down as it advances through its elements, so
	 * the next WR can overwrite the last, partial one. Here it always does.
	 */
	if (!strict_has(qp->fabric, STRICT_INLINE_TAIL) || bytes <= HNS_INLINE_IN_WQE ||
	    IS_ALIGNED(bytes, HNS_SGE_SIZE))
		return;
	strict_count(qp->fabric, STRICT_SPOILT_SENDS);
	for (i = 0; i < wr->num_sge; to += wr->sg_list[i++].length)
		memcpy(to, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
	for (i = round_down(bytes, HNS_SGE_SIZE); i < bytes; i++)
		qp->inline_data[i] ^= 0xff;
	*sge = (struct ib_sge){ .addr = (uintptr_t)qp->inline_data, .length = bytes };
	wr->sg_list = sge;
	wr->num_sge = 1;
}

/*
 * A flush completes unsignalled WRs too, and WRs may share a wr_id, so from the first error on
 * it is unknown how far a completion reaches. An overrun is then not held against the user.
 */
static int strict_wq_reserve(struct strict_qp *qp, struct strict_wq *wq, enum strict_counter rule)
{
	if (wq->head - wq->tail < wq->size)
		return 0;
	if (qp->flushing && wq->size) {
		strict_wq_release(wq, wq->tail + 1);
		return 0;
	}
	strict_violation(qp->fabric, rule);
	return -ENOMEM;
}

/* A flush can come at any time, so the CQ must have room for every WR that holds an entry. */
static void strict_wq_add(struct strict_qp *qp, struct strict_wq *wq, struct strict_wqe wqe)
{
	*strict_wqe(wq, wq->head++) = wqe;
	if (atomic_inc_return(&wq->cq->nr_wrs) > wq->cq->size && !qp->flushing)
		strict_violation(qp->fabric, STRICT_CQ_OVERRUNS);
}

static int strict_post_one_send(struct strict_qp *qp, const struct ib_send_wr *wr)
{
	struct strict_wqe wqe = { .wr_id = wr->wr_id };
	const struct ib_send_wr *bad_wr;
	union strict_wr copy;
	struct ib_sge sge;
	int err;

	if (qp->is_rc)
		strict_count_send(qp, wr);
	err = strict_wq_reserve(qp, &qp->sq, STRICT_SQ_OVERRUNS) ?: strict_check_send(qp, wr);
	if (err)
		return err;

	strict_wr_copy(qp, &copy, wr);
	if (wr->send_flags & IB_SEND_INLINE)
		strict_spoil_inline(qp, &copy.wr, &sge);
	wqe.status = strict_fault_inject(qp, &copy.wr);
	wqe.signalled = qp->signal_all || copy.wr.send_flags & IB_SEND_SIGNALED;
	if (!qp->holding)
		err = qp->fabric->stock->post_send(qp->ib_qp, &copy.wr, &bad_wr);
	if (err)
		return err;
	strict_wq_add(qp, &qp->sq, wqe);
	if (wqe.status != IB_WC_SUCCESS)
		strict_hold(qp, qp->sq.head);
	return 0;
}

int strict_post_send(struct ib_qp *ib_qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct strict_qp *qp = strict_qp(ib_qp);
	int err;

	if (!qp)
		return strict_fabric(ib_qp->device)->stock->post_send(ib_qp, wr, bad_wr);
	guard(spinlock_irqsave)(&qp->lock);
	for (; wr; wr = wr->next) {
		err = strict_post_one_send(qp, wr);
		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

static int strict_post_one_recv(struct strict_qp *qp, const struct ib_recv_wr *wr)
{
	const struct ib_recv_wr *bad_wr;
	struct ib_recv_wr copy = *wr;
	int err;

	if (qp->is_rc && strict_fault_due(qp->fabric, STRICT_FAULT_REFUSE_RECV))
		return -EIO;
	copy.next = NULL;
	err = strict_wq_reserve(qp, &qp->rq, STRICT_RQ_OVERRUNS) ?:
	      strict_check_sges(qp, wr->sg_list, wr->num_sge, qp->cap.max_recv_sge, false) ?:
	      qp->fabric->stock->post_recv(qp->ib_qp, &copy, &bad_wr);
	if (err)
		return err;
	strict_wq_add(qp, &qp->rq, (struct strict_wqe){ .wr_id = wr->wr_id, .signalled = true });
	return 0;
}

int strict_post_recv(struct ib_qp *ib_qp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct strict_qp *qp = strict_qp(ib_qp);
	int err;

	if (!qp)
		return strict_fabric(ib_qp->device)->stock->post_recv(ib_qp, wr, bad_wr);
	guard(spinlock_irqsave)(&qp->lock);
	for (; wr; wr = wr->next) {
		err = strict_post_one_recv(qp, wr);
		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}
