// SPDX-License-Identifier: GPL-2.0
/*
 * READs, WRITEs and atomics, which the transmit context posts in chains that fit the SQ.
 *
 * A SEND is ordered behind a WRITE, so the datagram follows a WRITE at once. After a READ or
 * an atomic, the datagram waits for the completion. IB_SEND_FENCE would hold up all later frames,
 * and so would a READ beyond the initiator depth. On siw either also holds back the responses
 * to the peer's READs, and the two ends can deadlock.
 *
 * rdma_rw is of no use here, since it may sleep.
 */
#include "data.h"

/* A chain takes at most half of the initiator depth, so that a long READ leaves no pause. */
#define RDSX_RW_CHAIN_WRS	8U

struct rdsx_rw_wr {
	union {
		struct ib_send_wr	wr;
		struct ib_rdma_wr	rdma;
		struct ib_atomic_wr	atomic;
		struct ib_reg_wr	reg;
	};
	struct ib_sge			sge[RDSX_SGE_MAX];
};

struct rdsx_rw_chain {
	struct rdsx_wr_chain	chain;
	struct rdsx_dgram	*dgram;		/* keeps the pages pinned */
	struct rdsx_rdma_op	*op;
	struct ib_mr		*sink;
	unsigned int		nr_reads;	/* READ and atomic WRs */
	bool			last;		/* of @op, whose mapping the chain therefore owns */
	struct rdsx_rw_wr	wrs[];
};

static struct rdsx_rw_chain *rdsx_verbs_rw_chain(struct rdsx_wr_chain *chain)
{
	return container_of(chain, struct rdsx_rw_chain, chain);
}

static enum dma_data_direction rdsx_verbs_rw_direction(const struct rdsx_rdma_op *op)
{
	return op->opcode == RDSX_RDMA_WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static void rdsx_verbs_rw_unmap(struct rdsx_verbs_link *vl, const struct rdsx_rdma_op *op)
{
	ib_dma_unmap_sg(vl->dev->ib_dev, op->memory.sg, op->memory.count,
			rdsx_verbs_rw_direction(op));
}

static bool rdsx_verbs_rw_is_last_op(const struct rdsx_dgram *dgram, const struct rdsx_rdma_op *op)
{
	return op == &dgram->tx.ctx->ops[dgram->tx.ctx->nr_ops - 1];
}

static void rdsx_verbs_rw_error(struct rdsx_wr_chain *chain, enum ib_wc_status status)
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

	/* A sink outlives its QP, and stays open to the peer until its READ has completed. */
	if (rw->sink && !success)
		ib_dereg_mr(rw->sink);
	else if (rw->sink)
		list_add(&rw->sink->qp_entry, &vl->rw.sinks);
	vl->rw.nr_reads -= rw->nr_reads;
	if (rw->last)
		rdsx_verbs_rw_unmap(vl, rw->op);
	if (success && rw->last && rw->nr_reads && rdsx_verbs_rw_is_last_op(rw->dgram, rw->op))
		rdsx_tx_rdma_done(&vl->link, rw->dgram);
	rdsx_dgram_put(rw->dgram);
}

static const struct rdsx_wr_chain_ops rdsx_rw_ops = {
	.error	= rdsx_verbs_rw_error,
	.finish	= rdsx_verbs_rw_finish,
};

/* Return: a chain for @nr_wrs WRs, or NULL. One SQ entry is left for rdsx_verbs_siw_service(). */
static struct rdsx_rw_chain *rdsx_verbs_rw_alloc(struct rdsx_verbs_link *vl, unsigned int nr_wrs)
{
	struct rdsx_rw_chain *rw;

	return rdsx_verbs_wr_chain_alloc(vl, struct_size(rw, wrs, nr_wrs), nr_wrs + 1);
}

static void rdsx_verbs_rw_post(struct rdsx_verbs_link *vl, struct rdsx_rw_chain *rw)
{
	rw->dgram = rdsx_dgram_get(vl->rw.dgram);
	rw->op = vl->rw.op;
	rw->last = !vl->rw.nents;
	vl->rw.nr_reads += rw->nr_reads;
	rdsx_verbs_wr_chain_post(vl, &rw->chain, &rdsx_rw_ops, &rw->wrs->wr);
}

static void rdsx_verbs_rw_skip(struct rdsx_rw *rw, u32 len)
{
	rw->remote_addr += len;
	for (rw->offset += len; rw->nents && rw->offset >= sg_dma_len(rw->sg); rw->nents--)
		rw->offset -= sg_dma_len(rw->sg++);
}

static void rdsx_verbs_rw_next_sge(struct rdsx_verbs_link *vl, struct rdsx_rw_wr *wr)
{
	struct ib_sge *sge = &wr->sge[wr->wr.num_sge++];

	sge->addr = sg_dma_address(vl->rw.sg);
	sge->length = sg_dma_len(vl->rw.sg);
	sge->lkey = vl->dev->pd->local_dma_lkey;
	rdsx_verbs_rw_skip(&vl->rw, sge->length);
}

static int rdsx_verbs_rw_post_atomic(struct rdsx_verbs_link *vl)
{
	static const enum ib_wr_opcode opcodes[] = {
		[RDSX_ATOMIC_FADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
		[RDSX_ATOMIC_CSWP] = IB_WR_ATOMIC_CMP_AND_SWP,
		[RDSX_MASKED_ATOMIC_FADD] = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
		[RDSX_MASKED_ATOMIC_CSWP] = IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
	};
	struct rdsx_rw_chain *rw = rdsx_verbs_rw_alloc(vl, 1);
	const struct rdsx_rdma_op *op = vl->rw.op;

	if (!rw)
		return -EAGAIN;
	rw->wrs->atomic = (struct ib_atomic_wr) {
		.wr = { .opcode = opcodes[op->opcode], .sg_list = rw->wrs->sge },
		.remote_addr = op->remote_addr,
		.rkey = op->rkey,
		.compare_add = op->compare_add,
		.compare_add_mask = op->compare_add_mask,
		.swap = op->swap,
		.swap_mask = op->swap_mask,
	};
	rdsx_verbs_rw_next_sge(vl, rw->wrs);
	rw->nr_reads = 1;
	rdsx_verbs_rw_post(vl, rw);
	return 0;
}

static void rdsx_verbs_rw_init_wr(const struct rdsx_rw *rw, struct rdsx_rw_wr *wr,
				  enum ib_wr_opcode opcode)
{
	wr->wr.opcode = opcode;
	wr->wr.sg_list = wr->sge;
	wr->rdma.remote_addr = rw->remote_addr;
	wr->rdma.rkey = rw->op->rkey;
}

static int rdsx_verbs_rw_post_sink(struct rdsx_verbs_link *vl)
{
	struct ib_mr *sink = rdsx_verbs_sink_peek(vl);
	struct rdsx_rw_chain *rw;
	struct rdsx_rw_wr *read;
	int err;

	if (IS_ERR(sink))
		return PTR_ERR(sink);
	rw = rdsx_verbs_rw_alloc(vl, 2);
	if (!rw)
		return -EAGAIN;
	err = rdsx_verbs_sink_map(vl->dev, sink, vl->rw.sg, vl->rw.nents, vl->rw.offset);
	if (err) {
		kfree(rw);
		return err;
	}
	read = &rw->wrs[1];
	rw->wrs->reg = (struct ib_reg_wr) {
		.wr = { .opcode = IB_WR_REG_MR, .next = &read->wr },
		.mr = sink,
		.key = sink->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	rdsx_verbs_rw_init_wr(&vl->rw, read, IB_WR_RDMA_READ_WITH_INV);
	read->wr.ex.invalidate_rkey = sink->lkey;
	read->wr.num_sge = 1;
	*read->sge = (struct ib_sge) { sink->iova, sink->length, sink->lkey };
	rdsx_verbs_rw_skip(&vl->rw, sink->length);

	list_del(&sink->qp_entry);
	rw->sink = sink;
	rw->nr_reads = 1;
	rdsx_verbs_rw_post(vl, rw);
	return 0;
}

/* Posts up to @most WRs, which point straight at the user's pages. */
static int rdsx_verbs_rw_post_sges(struct rdsx_verbs_link *vl, unsigned int most)
{
	bool read = vl->rw.op->opcode == RDSX_RDMA_READ;
	u32 max_sge = min_t(u32, read ? vl->qp->max_read_sge : vl->qp->max_write_sge, RDSX_SGE_MAX);
	unsigned int i, nr_wrs = min3(DIV_ROUND_UP(vl->rw.nents, max_sge), most, RDSX_RW_CHAIN_WRS);
	struct rdsx_rw_chain *rw = rdsx_verbs_rw_alloc(vl, nr_wrs);

	if (!rw)
		return -EAGAIN;
	for (i = 0; i < nr_wrs; i++) {
		struct rdsx_rw_wr *wr = &rw->wrs[i];

		rdsx_verbs_rw_init_wr(&vl->rw, wr, read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE);
		while (vl->rw.nents && wr->wr.num_sge < max_sge)
			rdsx_verbs_rw_next_sge(vl, wr);
		if (!read && vl->vt->fabric->reads_after_completion)
			wr->wr.send_flags = IB_SEND_SIGNALED;
		if (i)
			wr[-1].wr.next = &wr->wr;
	}
	rw->nr_reads = read ? nr_wrs : 0;
	rdsx_verbs_rw_post(vl, rw);
	return 0;
}

static int rdsx_verbs_rw_post_chain(struct rdsx_verbs_link *vl)
{
	unsigned int depth = vl->param.initiator_depth - vl->rw.nr_reads;
	enum rdsx_rdma_opcode opcode = vl->rw.op->opcode;

	if (opcode == RDSX_RDMA_WRITE)
		return rdsx_verbs_rw_post_sges(vl, UINT_MAX);
	if (!depth)
		return -EAGAIN;
	if (rdsx_opcode_is_atomic(opcode))
		return rdsx_verbs_rw_post_atomic(vl);
	return rdsx_verbs_reads_need_sink(vl) ? rdsx_verbs_rw_post_sink(vl) :
						rdsx_verbs_rw_post_sges(vl, depth);
}

/* The address may have moved to another device since sendmsg() checked for atomics. */
static bool rdsx_verbs_rw_supported(const struct rdsx_verbs_link *vl, enum rdsx_rdma_opcode opcode)
{
	if (opcode == RDSX_RDMA_WRITE)
		return true;
	if (!vl->param.initiator_depth)
		return false;
	if (rdsx_opcode_is_atomic(opcode))
		return rdsx_verbs_driver_has_atomic(vl->dev->ib_dev, opcode);
	return !rdsx_verbs_reads_need_sink(vl) || vl->dev->mr_page_size;
}

static int rdsx_verbs_rw_begin_op(struct rdsx_verbs_link *vl)
{
	struct rdsx_rw *rw = &vl->rw;
	struct rdsx_rdma_op *op = rw->op;

	if (!rdsx_verbs_rw_supported(vl, op->opcode))
		return -EOPNOTSUPP;
	/* A datagram's atomic must not change what its READ returns. */
	if (op != rw->dgram->tx.ctx->ops && op[-1].opcode == RDSX_RDMA_READ && rw->nr_reads)
		return -EAGAIN;
	rdsx_verbs_dma_split(vl->dev->ib_dev, &op->memory);
	rw->nents = ib_dma_map_sg(vl->dev->ib_dev, op->memory.sg, op->memory.count,
				  rdsx_verbs_rw_direction(op));
	if (!rw->nents) {
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
		return -EAGAIN;
	}
	rw->sg = op->memory.sg;
	rw->remote_addr = op->remote_addr;

	if (op->opcode == RDSX_RDMA_WRITE) {
		rdsx_verbs_count(vl, RDMA_WRITES);
		rw->write_bytes += op->memory.bytes;
	} else if (op->opcode == RDSX_RDMA_READ) {
		rdsx_verbs_count(vl, RDMA_READS);
		rw->read_bytes += op->memory.bytes;
	} else {
		rdsx_verbs_count(vl, ATOMICS);
	}
	return 0;
}

/* All WRs of the operation are posted. */
static void rdsx_verbs_rw_end_op(struct rdsx_verbs_link *vl)
{
	struct rdsx_rw *rw = &vl->rw;

	if (!rdsx_verbs_rw_is_last_op(rw->dgram, rw->op)) {
		rw->op++;
		return;
	}
	if (rw->op->opcode == RDSX_RDMA_WRITE)
		rdsx_tx_rdma_done(&vl->link, rw->dgram);
	rdsx_dgram_put(rw->dgram);
	rw->dgram = NULL;
}

/*
 * Posts the next chain. An error other than -EAGAIN fails the operation and the link.
 *
 * Return: false if there is none, or it must wait until something kicks the link.
 */
static bool rdsx_verbs_rw_step(struct rdsx_verbs_link *vl)
{
	struct rdsx_rw *rw = &vl->rw;
	int err;

	if (!rw->dgram) {
		rw->dgram = rdsx_tx_rdma_due(&vl->link) ? rdsx_tx_next_rdma(&vl->link) : NULL;
		if (!rw->dgram)
			return false;
		rw->op = rw->dgram->tx.ctx->ops;
	}
	err = (rw->nents ? 0 : rdsx_verbs_rw_begin_op(vl)) ?: rdsx_verbs_rw_post_chain(vl);
	if (err && err != -EAGAIN) {
		rw->op->error = RDS_RDMA_OTHER_ERROR;
		rdsx_verbs_fail_call(vl, RDSX_REASON_IO_ERROR,
				     rdsx_opcode_is_atomic(rw->op->opcode) ? "atomic" :
				     rw->op->opcode == RDSX_RDMA_READ ? "READ" : "WRITE", err);
	}
	if (err || rdsx_link_failed(&vl->link))
		return false;
	if (!rw->nents)
		rdsx_verbs_rw_end_op(vl);
	return true;
}

/* Posts what the SQ has room for. The transmit context calls this between two batches. */
void rdsx_verbs_rw_run(struct rdsx_verbs_link *vl)
{
	rdsx_verbs_wr_chains_reap(vl);
	while (rdsx_verbs_rw_step(vl))
		;
}

/* The caller has destroyed the QP and its CQ. */
void rdsx_verbs_rw_exit(struct rdsx_verbs_link *vl)
{
	rdsx_verbs_wr_chains_exit(vl);
	rdsx_verbs_sinks_exit(vl);
	if (vl->rw.nents)
		rdsx_verbs_rw_unmap(vl, vl->rw.op);
	if (vl->rw.dgram)
		rdsx_dgram_put(vl->rw.dgram);
}
