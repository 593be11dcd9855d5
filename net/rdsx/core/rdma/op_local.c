// SPDX-License-Identifier: GPL-2.0
/*
 * RDMA operations over loopback. There is no link, so the CPU does the device's work, on
 * the MRs of the destination socket.
 */
#include <linux/highmem.h>

#include "rdma.h"

static struct page *rdsx_mr_page(const struct rdsx_mr *mr, u64 remote_addr)
{
	return sg_page(&mr->memory.sg[remote_addr >> PAGE_SHIFT]);
}

static void rdsx_local_copy(const struct rdsx_rdma_op *op, const struct rdsx_mr *mr)
{
	u64 remote_addr = op->remote_addr;
	struct scatterlist *sg;
	unsigned int i;
	u32 done, len;

	for_each_sg(op->memory.sg, sg, op->memory.count, i) {
		for (done = 0; done < sg->length; done += len, remote_addr += len) {
			void *near = kmap_local_page(sg_page(sg)) + sg->offset + done;
			void *far = kmap_local_page(rdsx_mr_page(mr, remote_addr)) +
				    offset_in_page(remote_addr);

			len = min_t(u32, sg->length - done,
				    PAGE_SIZE - offset_in_page(remote_addr));
			if (op->opcode == RDSX_RDMA_WRITE)
				memmove(far, near, len);
			else
				memmove(near, far, len);
			kunmap_local(far);
			kunmap_local(near);
		}
	}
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

static void rdsx_local_atomic(const struct rdsx_rdma_op *op, const struct rdsx_mr *mr)
{
	atomic64_t *word = kmap_local_page(rdsx_mr_page(mr, op->remote_addr)) +
			   offset_in_page(op->remote_addr);
	s64 old = atomic64_read(word);

	while (!atomic64_try_cmpxchg(word, &old, rdsx_atomic_result(op, old)))
		;
	kunmap_local(word);
	sg_copy_from_buffer(op->memory.sg, 1, &old, sizeof(old));
}

static bool rdsx_rdma_op_local(const struct rdsx_rdma_op *op, struct rdsx_sock_rdma *rdma)
{
	struct rdsx_mr *mr = xa_load(&rdma->mrs, op->rkey);
	u64 offset;

	lockdep_assert_held(&rdma->access_lock);
	if (!mr || (op->opcode != RDSX_RDMA_READ && !mr->memory.writable))
		return false;
	offset = op->remote_addr - mr->memory.sg->offset;
	if (offset > mr->memory.bytes || op->memory.bytes > mr->memory.bytes - offset)
		return false;

	if (rdsx_opcode_is_atomic(op->opcode))
		rdsx_local_atomic(op, mr);
	else
		rdsx_local_copy(op, mr);
	/* Flush the write, or recvmsg() could discard it when it syncs the MR for the CPU. */
	if (op->opcode != RDSX_RDMA_READ)
		mr->mr_ops->mr_sync(mr, false);
	return true;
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
