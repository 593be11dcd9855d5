// SPDX-License-Identifier: GPL-2.0
/*
 * READs, WRITEs and atomics, split into rw chains that fit the SQ. An rw chain is one
 * rdma_rw_ctx or one atomic.
 *
 * A SEND is ordered behind a WRITE, so the datagram follows a WRITE at once. After a READ or
 * an atomic, the datagram waits for the completion. IB_SEND_FENCE would be quicker, but on
 * siw it also holds back the responses to the peer's READs, and the two ends can deadlock.
 */
#include <rdma/rw.h>

#include "rdma.h"

/* A chain takes at most half the reserved WRs, so that one can be prepared while another runs. */
#define RDSX_RW_CHAIN_WRS	(RDSX_RDMA_WRS / 2)
/* The most pages that rdma_rw puts in one MR. */
#define RDSX_SINK_PAGES		256U

struct rdsx_rw_chain {
	struct rdsx_wr_chain	chain;
	struct rdsx_dgram	*dgram;	/* keeps the pages pinned */
	struct rdsx_rdma_op	*op;
	struct scatterlist	*sg;
	unsigned int		count;
	struct rdma_rw_ctx	rw_ctx;
};

static struct rdsx_rw_chain *rdsx_verbs_rw_chain(struct rdsx_wr_chain *chain)
{
	return container_of(chain, struct rdsx_rw_chain, chain);
}

static enum dma_data_direction rdsx_verbs_rw_direction(const struct rdsx_rdma_op *op)
{
	return op->opcode == RDSX_RDMA_WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static void rdsx_verbs_rw_completed(struct rdsx_wr_chain *chain, enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_OP_ERR:
		rdsx_verbs_rw_chain(chain)->op->error = RDS_RDMA_REMOTE_ERROR;
		break;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_LOC_PROT_ERR:
	case IB_WC_LOC_ACCESS_ERR:
		rdsx_verbs_rw_chain(chain)->op->error = RDS_RDMA_OTHER_ERROR;
		break;
	default:
		/* Drivers have many statuses for a broken link, which is no error of the op. */
		break;
	}
}

static void rdsx_verbs_rw_finish(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
				 bool success)
{
	struct rdsx_rw_chain *rw = rdsx_verbs_rw_chain(chain);
	enum dma_data_direction direction = rdsx_verbs_rw_direction(rw->op);

	if (rdsx_opcode_is_atomic(rw->op->opcode))
		ib_dma_unmap_sg(vl->dev->ib_dev, rw->sg, rw->count, direction);
	else
		rdma_rw_ctx_destroy(&rw->rw_ctx, vl->qp, vl->port, rw->sg, rw->count, direction);
	if (rw->op->opcode != RDSX_RDMA_WRITE)
		vl->chains.cursor.pending_reads--;
}

static void rdsx_verbs_rw_release(struct rdsx_wr_chain *chain)
{
	rdsx_dgram_put(rdsx_verbs_rw_chain(chain)->dgram);
}

static const struct rdsx_wr_chain_ops rdsx_rw_ops = {
	.completed	= rdsx_verbs_rw_completed,
	.finish		= rdsx_verbs_rw_finish,
	.release	= rdsx_verbs_rw_release,
};

static void rdsx_verbs_rw_post(struct rdsx_verbs_link *vl, struct rdsx_rw_chain *rw,
			       struct ib_send_wr *first)
{
	struct rdsx_rdma_cursor *cursor = &vl->chains.cursor;
	unsigned int i;

	cursor->nents += rw->count;
	for (i = 0; i < rw->count; i++)
		cursor->bytes += rw->sg[i].length;
	if (rw->op->opcode != RDSX_RDMA_WRITE)
		cursor->pending_reads++;
	rw->dgram->tx.ctx->started = true;
	vl->link.rdma_seq = rw->dgram->hdr.seq;
	rdsx_dgram_get(rw->dgram);
	rdsx_verbs_wr_chain_post(vl, &rw->chain, &rdsx_rw_ops, first);
}

static int rdsx_verbs_rw_post_atomic(struct rdsx_verbs_link *vl, struct rdsx_rw_chain *rw)
{
	static const enum ib_wr_opcode opcodes[] = {
		[RDSX_ATOMIC_FADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
		[RDSX_ATOMIC_CSWP] = IB_WR_ATOMIC_CMP_AND_SWP,
		[RDSX_MASKED_ATOMIC_FADD] = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
		[RDSX_MASKED_ATOMIC_CSWP] = IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
	};
	const struct rdsx_rdma_op *op = rw->op;
	struct ib_sge sge = { .length = sizeof(u64), .lkey = vl->dev->pd->local_dma_lkey };
	struct ib_atomic_wr wr = {
		.wr = { .opcode = opcodes[op->opcode], .sg_list = &sge, .num_sge = 1 },
		.remote_addr = op->remote_addr,
		.rkey = op->rkey,
		.compare_add = op->compare_add,
		.compare_add_mask = op->compare_add_mask,
		.swap = op->swap,
		.swap_mask = op->swap_mask,
	};

	/* The address may have moved to another device since sendmsg() checked for atomics. */
	if (!rdsx_verbs_driver_has_atomic(vl->dev->ib_dev, op->opcode))
		return -EOPNOTSUPP;
	rw->count = 1;
	if (!ib_dma_map_sg(vl->dev->ib_dev, rw->sg, 1, DMA_FROM_DEVICE))
		return -ENOMEM;
	sge.addr = sg_dma_address(rw->sg);
	rdsx_verbs_count(vl, ATOMICS);
	rdsx_verbs_rw_post(vl, rw, &wr.wr);
	return 0;
}

/* On such a device rdma_rw registers a READ's local buffer, the sink. The QP has one MR for it. */
static bool rdsx_verbs_reads_need_sink(const struct rdsx_verbs_link *vl)
{
	return rdma_protocol_iwarp(vl->dev->ib_dev, vl->port) || vl->dev->ib_dev->attrs.max_sgl_rd;
}

static unsigned int rdsx_verbs_rw_nents(const struct rdsx_verbs_link *vl,
					const struct rdsx_rw_chain *rw)
{
	unsigned int i, left = rw->op->memory.count - vl->chains.cursor.nents;
	const struct scatterlist *sg = rw->sg;

	if (rw->op->opcode == RDSX_RDMA_WRITE)
		return min(left, RDSX_RW_CHAIN_WRS * vl->qp->max_write_sge);
	/* Except on iWARP, rdma_rw falls back to plain READs while the sink MR is busy. */
	if (!rdma_protocol_iwarp(vl->dev->ib_dev, vl->port))
		left = min(left, RDSX_RW_CHAIN_WRS * vl->qp->max_read_sge);
	if (!rdsx_verbs_reads_need_sink(vl))
		return left;

	/* The pages of one MR must have no gap between them. */
	left = min3(left, RDSX_SINK_PAGES, vl->dev->ib_dev->attrs.max_fast_reg_page_list_len);
	for (i = 1; i < left; i++)
		if (sg[i].offset || sg[i - 1].offset + sg[i - 1].length != PAGE_SIZE)
			break;
	return i;
}

static int rdsx_verbs_rw_ctx_init(struct rdsx_verbs_link *vl, struct rdsx_rw_chain *rw)
{
	const struct rdsx_rdma_op *op = rw->op;

	return rdma_rw_ctx_init(&rw->rw_ctx, vl->qp, vl->port, rw->sg, rw->count, 0,
				op->remote_addr + vl->chains.cursor.bytes, op->rkey,
				rdsx_verbs_rw_direction(op));
}

static int rdsx_verbs_rw_post_rdma(struct rdsx_verbs_link *vl, struct rdsx_rw_chain *rw)
{
	struct rdsx_rdma_cursor *cursor = &vl->chains.cursor;
	const struct rdsx_rdma_op *op = rw->op;
	int ret;

	/* rdma_rw makes its sink of the CPU's pages, whether or not the device has their size. */
	if (op->opcode == RDSX_RDMA_READ && rdsx_verbs_reads_need_sink(vl) &&
	    vl->dev->mr_page_size != PAGE_SIZE)
		return -EOPNOTSUPP;

	rw->count = rdsx_verbs_rw_nents(vl, rw);
	ret = rdsx_verbs_rw_ctx_init(vl, rw);
	/*
	 * swiotlb moves a partial page to another offset, which leaves a gap in the sink. Only
	 * the first and the last page can be partial, and each then gets a chain to itself.
	 */
	if (ret == -EINVAL && rw->count > 1) {
		rw->count = rw->sg->length < PAGE_SIZE ? 1 : rw->count - 1;
		ret = rdsx_verbs_rw_ctx_init(vl, rw);
	}
	if (ret < 0)
		return ret;
	if (!cursor->nents && op->opcode == RDSX_RDMA_WRITE)
		rdsx_verbs_count(vl, RDMA_WRITES);
	else if (!cursor->nents)
		rdsx_verbs_count(vl, RDMA_READS);
	rdsx_verbs_rw_post(vl, rw, rdma_rw_ctx_wrs(&rw->rw_ctx, vl->qp, vl->port, NULL, NULL));
	return 0;
}

/* Posts the next rw chain of @op. Return: false if the caller must wait, or the link has failed. */
static bool rdsx_verbs_rw_post_next(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram,
				    struct rdsx_rdma_op *op)
{
	struct rdsx_rw_chain *rw = rdsx_verbs_wr_chain_alloc(vl, sizeof(*rw), RDSX_RW_CHAIN_WRS);
	int err;

	if (!rw)
		return false;
	rw->dgram = dgram;
	rw->op = op;
	rw->sg = &op->memory.sg[vl->chains.cursor.nents];
	/* If the peer offered no responder resources, a READ or atomic would block the SQ. */
	if (op->opcode != RDSX_RDMA_WRITE && !vl->param.initiator_depth)
		err = -EOPNOTSUPP;
	else if (rdsx_opcode_is_atomic(op->opcode))
		err = rdsx_verbs_rw_post_atomic(vl, rw);
	else
		err = rdsx_verbs_rw_post_rdma(vl, rw);
	if (!err)
		return true;
	kfree(rw);

	/* On -EAGAIN, an earlier chain has the sink MR, and its completion wakes us. */
	if (err == -ENOMEM) {
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
	} else if (err != -EAGAIN) {
		op->error = RDS_RDMA_OTHER_ERROR;
		dgram->tx.ctx->started = true;
		rdsx_verbs_fail_call(vl, RDSX_REASON_IO_ERROR,
				     rdsx_opcode_is_atomic(op->opcode) ? "atomic" :
				     op->opcode == RDSX_RDMA_READ ? "READ" : "WRITE", err);
	}
	return false;
}

/* Posts what it can of the RDMA operations of @dgram. Return: whether the datagram may be sent. */
bool rdsx_verbs_rw_advance(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram)
{
	struct rdsx_rdma_cursor *cursor = &vl->chains.cursor;
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;

	for (; cursor->ops_done < ctx->nr_ops; cursor->ops_done++) {
		struct rdsx_rdma_op *op = &ctx->ops[cursor->ops_done];

		while (cursor->nents < op->memory.count)
			if (rdsx_link_failed(&vl->link) ||
			    !rdsx_verbs_rw_post_next(vl, dgram, op))
				return false;
		if (cursor->pending_reads)
			return false;
		cursor->nents = 0;
		cursor->bytes = 0;
	}
	return true;
}
