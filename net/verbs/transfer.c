// SPDX-License-Identifier: GPL-2.0
/*
 * READs, WRITEs and atomics, in pieces that fit the send queue.
 *
 * A SEND is ordered behind a WRITE, so the message follows that at once. For
 * anything else it waits for the completion. IB_SEND_FENCE would be quicker, but
 * on siw it also holds back the answers to the peer's READs, and two ends deadlock.
 */
#include <rdma/rw.h>

#include "errand.h"

/* Half of the places, so that one piece can be prepared while another runs. */
#define RDSX_PIECE_REQUESTS	(RDSX_ERRAND_REQUESTS / 2)
/* What rdma_rw puts in one registration at most. */
#define RDSX_SINK_PAGES		256U

struct rdsx_piece {
	struct rdsx_errand	errand;
	struct rdsx_dgram	*dgram;		/* keeps the pages pinned */
	struct rdsx_transfer	*transfer;
	struct scatterlist	*sg;
	unsigned int		count;
	struct rdma_rw_ctx	ctx;
};

static struct rdsx_piece *rdsx_piece(struct rdsx_errand *errand)
{
	return container_of(errand, struct rdsx_piece, errand);
}

static enum dma_data_direction rdsx_direction(const struct rdsx_transfer *transfer)
{
	return transfer->operation == RDSX_WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static void rdsx_piece_completed(struct rdsx_errand *errand, enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_OP_ERR:
		rdsx_piece(errand)->transfer->error = RDS_RDMA_REMOTE_ERROR;
		break;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_LOC_PROT_ERR:
	case IB_WC_LOC_ACCESS_ERR:
		rdsx_piece(errand)->transfer->error = RDS_RDMA_OTHER_ERROR;
		break;
	default:
		/* Drivers have many names for a link that breaks. */
		break;
	}
}

static void rdsx_piece_finish(struct rdsx_qp *qp, struct rdsx_errand *errand, bool success)
{
	struct rdsx_piece *piece = rdsx_piece(errand);
	enum dma_data_direction direction = rdsx_direction(piece->transfer);

	if (rdsx_operation_atomic(piece->transfer->operation))
		ib_dma_unmap_sg(qp->dev->ib, piece->sg, piece->count, direction);
	else
		rdma_rw_ctx_destroy(&piece->ctx, qp->ib, qp->port, piece->sg, piece->count,
				    direction);
	if (piece->transfer->operation != RDSX_WRITE)
		qp->errands.progress.awaited--;
}

static void rdsx_piece_release(struct rdsx_errand *errand)
{
	rdsx_dgram_put(rdsx_piece(errand)->dgram);
}

static const struct rdsx_errand_ops rdsx_piece_ops = {
	.completed	= rdsx_piece_completed,
	.finish		= rdsx_piece_finish,
	.release	= rdsx_piece_release,
};

static void rdsx_piece_post(struct rdsx_qp *qp, struct rdsx_piece *piece, struct ib_send_wr *first)
{
	struct rdsx_progress *progress = &qp->errands.progress;
	unsigned int i;

	progress->elements += piece->count;
	for (i = 0; i < piece->count; i++)
		progress->bytes += piece->sg[i].length;
	if (piece->transfer->operation != RDSX_WRITE)
		progress->awaited++;
	piece->dgram->tx.extra->started = true;
	rdsx_dgram_get(piece->dgram);
	rdsx_errand_post(qp, &piece->errand, &rdsx_piece_ops, first);
}

bool rdsx_device_can_do(const struct ib_device *ib, enum rdsx_operation operation)
{
	/* mlx5 reports atomics, and takes them only from user space. */
	if (ib->ops.driver_id == RDMA_DRIVER_MLX5)
		return false;
	return (operation >= RDSX_MASKED_FETCH_ADD ? ib->attrs.masked_atomic_cap :
						     ib->attrs.atomic_cap) != IB_ATOMIC_NONE;
}

static int rdsx_piece_atomic(struct rdsx_qp *qp, struct rdsx_piece *piece)
{
	static const enum ib_wr_opcode opcodes[] = {
		[RDSX_FETCH_ADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
		[RDSX_COMPARE_SWAP] = IB_WR_ATOMIC_CMP_AND_SWP,
		[RDSX_MASKED_FETCH_ADD] = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
		[RDSX_MASKED_COMPARE_SWAP] = IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
	};
	const struct rdsx_transfer *transfer = piece->transfer;
	struct ib_sge sge = { .length = sizeof(u64), .lkey = qp->dev->pd->local_dma_lkey };
	struct ib_atomic_wr wr = {
		.wr = { .opcode = opcodes[transfer->operation], .sg_list = &sge, .num_sge = 1 },
		.remote_addr = transfer->address,
		.rkey = transfer->key,
		.compare_add = transfer->operand,
		.compare_add_mask = transfer->operand_mask,
		.swap = transfer->swap,
		.swap_mask = transfer->swap_mask,
	};

	/* The address may have moved to another device since the send call. */
	if (!rdsx_device_can_do(qp->dev->ib, transfer->operation))
		return -EOPNOTSUPP;
	piece->count = 1;
	if (!ib_dma_map_sg(qp->dev->ib, piece->sg, 1, DMA_FROM_DEVICE))
		return -ENOMEM;
	sge.addr = sg_dma_address(piece->sg);
	rdsx_qp_count(qp, ATOMICS);
	rdsx_piece_post(qp, piece, &wr.wr);
	return 0;
}

/* On such a device rdma_rw registers what a READ fills. The link has one region for that. */
static bool rdsx_reads_need_sink(const struct rdsx_qp *qp)
{
	return rdma_protocol_iwarp(qp->dev->ib, qp->port) || qp->dev->ib->attrs.max_sgl_rd;
}

static unsigned int rdsx_piece_elements(const struct rdsx_qp *qp, const struct rdsx_piece *piece)
{
	unsigned int i, left = piece->transfer->memory.count - qp->errands.progress.elements;
	const struct scatterlist *sg = piece->sg;

	if (piece->transfer->operation == RDSX_WRITE)
		return min(left, RDSX_PIECE_REQUESTS * qp->ib->max_write_sge);
	if (!rdsx_reads_need_sink(qp))
		return min(left, RDSX_PIECE_REQUESTS * qp->ib->max_read_sge);

	/* A region can have no gap. */
	left = min3(left, RDSX_SINK_PAGES, qp->dev->ib->attrs.max_fast_reg_page_list_len);
	for (i = 1; i < left; i++)
		if (sg[i].offset || sg[i - 1].offset + sg[i - 1].length != PAGE_SIZE)
			break;
	return i;
}

static int rdsx_piece_rdma(struct rdsx_qp *qp, struct rdsx_piece *piece)
{
	struct rdsx_progress *progress = &qp->errands.progress;
	const struct rdsx_transfer *transfer = piece->transfer;
	int ret;

	piece->count = rdsx_piece_elements(qp, piece);
	ret = rdma_rw_ctx_init(&piece->ctx, qp->ib, qp->port, piece->sg, piece->count, 0,
			       transfer->address + progress->bytes, transfer->key,
			       rdsx_direction(transfer));
	if (ret < 0)
		return ret;
	if (!progress->elements && transfer->operation == RDSX_WRITE)
		rdsx_qp_count(qp, RDMA_WRITES);
	else if (!progress->elements)
		rdsx_qp_count(qp, RDMA_READS);
	rdsx_piece_post(qp, piece, rdma_rw_ctx_wrs(&piece->ctx, qp->ib, qp->port, NULL, NULL));
	return 0;
}

/* If the peer has left no room for READs and atomics, one would block the queue for good. */
static bool rdsx_qp_may_read(struct rdsx_qp *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};

	if (!qp->errands.may_read)
		qp->errands.may_read = ib_query_qp(qp->ib, &attr, IB_QP_MAX_QP_RD_ATOMIC, &init) ||
				       attr.max_rd_atomic;
	return qp->errands.may_read;
}

/* Return: false if it has to wait. */
static bool rdsx_transfer_post_piece(struct rdsx_qp *qp, struct rdsx_dgram *dgram,
				     struct rdsx_transfer *transfer)
{
	struct rdsx_piece *piece = rdsx_errand_alloc(qp, sizeof(*piece), RDSX_PIECE_REQUESTS);
	int err;

	if (!piece)
		return false;
	piece->dgram = dgram;
	piece->transfer = transfer;
	piece->sg = &transfer->memory.sg[qp->errands.progress.elements];
	if (transfer->operation != RDSX_WRITE && !rdsx_qp_may_read(qp))
		err = -EOPNOTSUPP;
	else if (rdsx_operation_atomic(transfer->operation))
		err = rdsx_piece_atomic(qp, piece);
	else
		err = rdsx_piece_rdma(qp, piece);
	if (!err)
		return true;
	kfree(piece);

	/* EAGAIN: an earlier piece has the sink, and its completion will wake us. */
	if (err == -ENOMEM) {
		rdsx_link_wake_at(&qp->link, jiffies + RDSX_MEMORY_RETRY);
	} else if (err != -EAGAIN) {
		transfer->error = RDS_RDMA_OTHER_ERROR;
		dgram->tx.extra->started = true;
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
	}
	return false;
}

/* Posts what it can of a held datagram's transfers. Return: whether the datagram may leave. */
bool rdsx_transfers_advance(struct rdsx_qp *qp, struct rdsx_dgram *dgram)
{
	struct rdsx_progress *progress = &qp->errands.progress;
	struct rdsx_extra *extra = dgram->tx.extra;

	for (; progress->transfers < extra->nr_transfers; progress->transfers++) {
		struct rdsx_transfer *transfer = &extra->transfers[progress->transfers];

		while (progress->elements < transfer->memory.count)
			if (rdsx_link_failed(&qp->link) ||
			    !rdsx_transfer_post_piece(qp, dgram, transfer))
				return false;
		if (progress->awaited)
			return false;
		progress->elements = 0;
		progress->bytes = 0;
	}
	return true;
}
