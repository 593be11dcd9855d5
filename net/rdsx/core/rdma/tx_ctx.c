// SPDX-License-Identifier: GPL-2.0
/* A datagram's RDMA and zero-copy state, from sendmsg() until its notifiers are queued. */
#include "rdma.h"

struct rdsx_tx_ctx *rdsx_tx_ctx_alloc(struct rdsx_sock_rdma *rdma)
{
	struct rdsx_tx_ctx *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL_ACCOUNT);

	if (!ctx)
		return NULL;
	ctx->rdma = rdsx_sock_rdma_get(rdma);
	ctx->status = RDS_RDMA_CANCELED;
	INIT_LIST_HEAD(&ctx->ops_node);
	INIT_LIST_HEAD(&ctx->transfer_node);
	return ctx;
}

/* Queues the status of @op, at most once. The device must have finished with its memory. */
static void rdsx_rdma_op_complete(struct rdsx_sock_rdma *rdma, struct rdsx_rdma_op *op,
				  int default_status)
{
	int status = op->error ?: default_status;

	if (op->notifier && (status || op->notify))
		rdsx_notify_status(rdma, op->notifier, status);
	else
		kfree(op->notifier);
	op->notifier = NULL;
}

/*
 * rdsx_rx_ack() calls this, with softirqs off, when the peer acknowledges the datagram of
 * @ctx. The statuses are queued here and not by the deferred release, so that the user
 * reads them before any reply from the peer.
 */
void rdsx_tx_ctx_acked(struct rdsx_tx_ctx *ctx)
{
	unsigned int i;

	for (i = 0; i < ctx->nr_ops; i++)
		rdsx_rdma_op_complete(ctx->rdma, &ctx->ops[i], RDS_RDMA_SUCCESS);
}

void rdsx_tx_ctx_release(struct rdsx_tx_ctx *ctx)
{
	unsigned int i;

	might_sleep();
	for (i = 0; i < ctx->nr_ops; i++) {
		rdsx_unpin(&ctx->ops[i].memory);
		rdsx_rdma_op_complete(ctx->rdma, &ctx->ops[i], ctx->status);
	}
	mm_unaccount_pinned_pages(&ctx->zc_mmp);
	if (ctx->zc_notifier)
		rdsx_notify_zerocopy(ctx->rdma, ctx->zc_notifier);
	if (ctx->quiesce_done)
		ctx->quiesce_done(ctx);
	rdsx_sock_rdma_put(ctx->rdma);
	kfree(ctx);
}

static void rdsx_tx_ctx_release_deferred(struct rdsx_deferred *deferred)
{
	rdsx_tx_ctx_release(container_of(deferred, struct rdsx_tx_ctx, deferred));
}

static void rdsx_tx_ctx_destructor(struct rdsx_dgram *dgram)
{
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;

	rdsx_defer_free(ctx->rdma, &ctx->deferred, rdsx_tx_ctx_release_deferred);
}

/* The datagram owns @ctx afterwards, and releases it with its last reference. */
void rdsx_tx_ctx_attach(struct rdsx_tx_ctx *ctx, struct rdsx_dgram *dgram)
{
	ctx->dgram = dgram;
	dgram->has_ctx = true;
	dgram->tx.ctx = ctx;
	dgram->tx.destructor = rdsx_tx_ctx_destructor;
}
