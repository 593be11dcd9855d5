// SPDX-License-Identifier: GPL-2.0
/* RDMA operations in which the CPU does the device's work: over loopback, or for a peer. */
#include "rdma.h"

/* Starts @iter at the first byte of @op in @mr. */
static void rdsx_mr_iter_start(struct sg_mapping_iter *iter, const struct rdsx_rdma_op *op,
			       const struct rdsx_mr *mr)
{
	sg_miter_start(iter, mr->memory.sg, mr->memory.count,
		       op->opcode == RDSX_RDMA_READ ? SG_MITER_FROM_SG : SG_MITER_TO_SG);
	sg_miter_skip(iter, op->remote_addr - rdsx_mr_iova(mr));
}

static void rdsx_local_copy(const struct rdsx_rdma_op *op, const struct rdsx_mr *mr)
{
	bool write = op->opcode == RDSX_RDMA_WRITE;
	struct sg_mapping_iter near, far;

	sg_miter_start(&near, op->memory.sg, op->memory.count,
		       write ? SG_MITER_FROM_SG : SG_MITER_TO_SG);
	rdsx_mr_iter_start(&far, op, mr);
	while (sg_miter_next(&near) && sg_miter_next(&far)) {
		size_t len = min(near.length, far.length);

		memmove(write ? far.addr : near.addr, write ? near.addr : far.addr, len);
		near.consumed = len;
		far.consumed = len;
	}
	sg_miter_stop(&far);
	sg_miter_stop(&near);
}

static u64 rdsx_atomic_result(const struct rdsx_rdma_op *op, u64 old)
{
	u64 compare_add = op->compare_add, mask = op->compare_add_mask;

	/* The masked bits are added separately, by XOR, so that they produce no carry. */
	if (op->opcode == RDSX_ATOMIC_FADD || op->opcode == RDSX_MASKED_ATOMIC_FADD)
		return ((old & ~mask) + (compare_add & ~mask)) ^ ((old ^ compare_add) & mask);
	if ((old ^ compare_add) & mask)
		return old;
	return (old & ~op->swap_mask) | (op->swap & op->swap_mask);
}

/* Return: the old value. */
static u64 rdsx_local_atomic(const struct rdsx_rdma_op *op, const struct rdsx_mr *mr)
{
	struct sg_mapping_iter iter;
	atomic64_t *word;
	s64 old;

	rdsx_mr_iter_start(&iter, op, mr);
	sg_miter_next(&iter);
	word = iter.addr;
	old = atomic64_read(word);
	while (!atomic64_try_cmpxchg(word, &old, rdsx_atomic_result(op, old)))
		;
	sg_miter_stop(&iter);
	return old;
}

/* Return: the MR of @op, entered, if it allows that operation on @len bytes; or NULL. */
static struct rdsx_mr *rdsx_rdma_op_mr(const struct rdsx_rdma_op *op, struct rdsx_sock_rdma *rdma,
				       u32 len)
{
	struct rdsx_mr *mr = rdsx_mr_enter(rdma, op->rkey);
	u64 offset;

	lockdep_assert_held(&rdma->access_lock);
	if (!mr)
		return NULL;
	offset = op->remote_addr - rdsx_mr_iova(mr);
	if ((op->opcode == RDSX_RDMA_READ || mr->memory.writable) && offset <= mr->memory.bytes &&
	    len <= mr->memory.bytes - offset)
		return mr;
	rdsx_mr_leave(mr);
	return NULL;
}

/* Flushes a write, or recvmsg() could discard it when it syncs the MR for the CPU. */
static void rdsx_rdma_op_flush(const struct rdsx_rdma_op *op, struct rdsx_mr *mr, u32 len)
{
	if (op->opcode != RDSX_RDMA_READ)
		mr->mr_ops->mr_sync(mr, op->remote_addr - rdsx_mr_iova(mr), len, false);
}

static bool rdsx_rdma_op_local(const struct rdsx_rdma_op *op, struct rdsx_sock_rdma *rdma)
{
	struct rdsx_mr *mr = rdsx_rdma_op_mr(op, rdma, op->memory.bytes);
	u64 old;

	if (!mr)
		return false;
	if (rdsx_opcode_is_atomic(op->opcode)) {
		old = rdsx_local_atomic(op, mr);
		sg_copy_from_buffer(op->memory.sg, 1, &old, sizeof(old));
	} else {
		rdsx_local_copy(op, mr);
	}
	rdsx_rdma_op_flush(op, mr, op->memory.bytes);
	rdsx_mr_leave(mr);
	return true;
}

/**
 * rdsx_rdma_op_for_peer - execute a peer's operation
 * @op: the operation, which has no memory of its own
 * @rdma: the RDMA state of a socket that may have the MR
 * @data: the payload of a WRITE; or an unfilled one for the result of a READ or an atomic
 *
 * Return: 0, -EACCES if no MR of @rdma allows the operation, or -ENOMEM if it was not done.
 */
int rdsx_rdma_op_for_peer(const struct rdsx_rdma_op *op, struct rdsx_sock_rdma *rdma,
			  struct rdsx_dgram *data)
{
	struct rdsx_mr *mr;
	int err = 0;
	__be64 old;

	mutex_lock(&rdma->access_lock);
	mr = rdsx_rdma_op_mr(op, rdma, data->hdr.len);
	/* The device may have written these bytes, with no datagram whose reader syncs them. */
	if (mr && mr->memory.writable)
		mr->mr_ops->mr_sync(mr, op->remote_addr - rdsx_mr_iova(mr), data->hdr.len, true);
	if (!mr) {
		err = -EACCES;
	} else if (rdsx_opcode_is_atomic(op->opcode)) {
		old = cpu_to_be64(rdsx_local_atomic(op, mr));
		rdsx_dgram_append(data, &old, sizeof(old));
	} else {
		err = rdsx_pinned_copy(&mr->memory, op->remote_addr - rdsx_mr_iova(mr), data,
				       op->opcode == RDSX_RDMA_READ);
	}
	if (!err)
		rdsx_rdma_op_flush(op, mr, data->hdr.len);
	if (mr)
		rdsx_mr_leave(mr);
	mutex_unlock(&rdma->access_lock);
	return err;
}

/*
 * Executes the operations of @ctx on the MRs of @rdma, the destination's RDMA state, which
 * may be NULL.
 *
 * Return: false if an operation has failed, in which case the datagram must not be
 * delivered.
 */
bool rdsx_rdma_ops_local(struct rdsx_tx_ctx *ctx, struct rdsx_sock_rdma *rdma)
{
	unsigned int done = 0;

	if (rdma) {
		mutex_lock(&rdma->access_lock);
		while (done < ctx->nr_ops && rdsx_rdma_op_local(&ctx->ops[done], rdma))
			done++;
		mutex_unlock(&rdma->access_lock);
	}
	if (done == ctx->nr_ops)
		return true;
	ctx->ops[done].error = RDS_RDMA_REMOTE_ERROR;
	return false;
}
