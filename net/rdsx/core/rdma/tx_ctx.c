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

static void rdsx_notifier_complete(struct rdsx_sock_rdma *rdma, struct rdsx_notifier **notifier,
				   int status)
{
	if (*notifier && (status || (*notifier)->on_success))
		rdsx_notify_status(rdma, *notifier, status);
	else
		kfree(*notifier);
	*notifier = NULL;
}

/* Queues each status at most once. The device must have finished with the operations' memory. */
static void rdsx_tx_ctx_complete(struct rdsx_tx_ctx *ctx, int default_status)
{
	struct rdsx_rdma_op *op;

	for (op = ctx->ops; op < ctx->ops + ctx->nr_ops; op++)
		rdsx_notifier_complete(ctx->rdma, &op->notifier, op->error ?: default_status);
	rdsx_notifier_complete(ctx->rdma, &ctx->notifier, default_status);
}

/*
 * rdsx_rx_ack() calls this, with softirqs off, when the peer acknowledges the datagram of
 * @ctx. The statuses are queued here and not by the deferred release, so that the user
 * reads them before any reply from the peer.
 */
void rdsx_tx_ctx_acked(struct rdsx_tx_ctx *ctx)
{
	rdsx_tx_ctx_complete(ctx, RDS_RDMA_SUCCESS);
}

void rdsx_tx_ctx_release(struct rdsx_tx_ctx *ctx)
{
	unsigned int i;

	might_sleep();
	for (i = 0; i < ctx->nr_ops; i++)
		rdsx_unpin(&ctx->ops[i].memory);
	rdsx_tx_ctx_complete(ctx, ctx->status);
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
