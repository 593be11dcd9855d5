// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers: the RDMA operations that a link's device cannot do, and the owner's CPU does.
 *
 * The datagram waits in its fence while the work item sends a request for each operation and
 * takes the result. Those messages have no sequence number, and pass all queued datagrams, so
 * two ends cannot wait for each other. They end with their link, so no operation is repeated.
 * The owner answers in the order of the requests; responder.c has its part.
 */
#include "conn.h"

/* The limits bound what a peer can make us hold. Return: whether a request of @len bytes fits. */
static bool rdsx_requests_fit(const struct rdsx_requests *requests, u32 len)
{
	return requests->count < RDSX_TRANSFER_DEPTH && len <= RDSX_DGRAM_MAX - requests->bytes;
}

static u32 rdsx_request_len(const struct rdsx_rdma_op *op)
{
	if (op->opcode == RDSX_RDMA_WRITE)
		return op->memory.bytes;
	return op->opcode == RDSX_RDMA_READ ? sizeof(__be32) : sizeof(struct rdsx_transfer_atomic);
}

/* We count a READ's result too, since a cancel, close() and a drain wait only briefly for all. */
static u32 rdsx_transfer_bytes(const struct rdsx_rdma_op *op)
{
	return max_t(u32, rdsx_request_len(op), op->memory.bytes);
}

/*
 * The link is between two datagrams, and does not hold rdsx_tx_lock().
 *
 * Return: a reference to a message, which is sent like a congestion map; or NULL.
 */
struct rdsx_dgram *rdsx_tx_next_transfer(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *message;

	if (!test_bit(RDSX_LINK_DUE_TRANSFER, &link->due))
		return NULL;
	spin_lock(&link->conn->lock);
	message = transfers->tx_result ?: rdsx_dgram_first(&transfers->tx_requests);
	if (transfers->tx_result) {
		transfers->tx_result = NULL;
		if (--transfers->owed.count)
			rdsx_link_wake(link);
	} else if (message) {
		list_del(&message->node);
		transfers->unanswered++;
	}
	if (list_empty(&transfers->tx_requests))
		clear_bit(RDSX_LINK_DUE_TRANSFER, &link->due);
	spin_unlock(&link->conn->lock);
	return message;
}
EXPORT_SYMBOL_GPL(rdsx_tx_next_transfer);

/* Return: false if the peer had no right to send @message. */
static bool rdsx_transfer_enqueue(struct rdsx_link *link, struct rdsx_dgram *message)
{
	struct rdsx_link_transfers *transfers = &link->transfers;

	if (message->hdr.sport == RDSX_TRANSFER_RESULT) {
		if (!transfers->unanswered)
			return false;
		transfers->unanswered--;
		list_add_tail(&message->node, &transfers->rx_results);
		return true;
	}
	if (link != link->conn->link || !rdsx_requests_fit(&transfers->owed, message->hdr.len))
		return false;
	transfers->owed.count++;
	transfers->owed.bytes += message->hdr.len;
	list_add_tail(&message->node, &transfers->rx_requests);
	return true;
}

/* Consumes @message. */
void rdsx_rx_transfer(struct rdsx_link *link, struct rdsx_dgram *message)
{
	bool queued;

	spin_lock(&link->conn->lock);
	queued = rdsx_transfer_enqueue(link, message);
	spin_unlock(&link->conn->lock);

	if (!queued) {
		rdsx_dgram_put(message);
		rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
	}
	rdsx_link_wake(link);
}
EXPORT_SYMBOL_GPL(rdsx_rx_transfer);

/* Return: the request for @op, or NULL if memory ran out. */
static struct rdsx_dgram *rdsx_transfer_request(const struct rdsx_rdma_op *op, u16 port)
{
	struct rdsx_transfer_atomic atomic = {
		.compare_add = cpu_to_be64(op->compare_add),
		.compare_add_mask = cpu_to_be64(op->compare_add_mask),
		.swap = cpu_to_be64(op->swap),
		.swap_mask = cpu_to_be64(op->swap_mask),
	};
	__be32 len = cpu_to_be32(op->memory.bytes);
	/* No MR has an address as high as U32_MAX. */
	struct rdsx_dgram_hdr hdr = {
		.seq = (u64)op->rkey << 32 | min_t(u64, op->remote_addr, U32_MAX),
		.len = rdsx_request_len(op),
		.sport = op->opcode + 1,
		.dport = port,
		.flags = RDSX_FLAG_TRANSFER,
	};
	struct rdsx_dgram *request = rdsx_dgram_alloc(&hdr, GFP_KERNEL);

	if (!request)
		return NULL;
	if (op->opcode == RDSX_RDMA_READ) {
		rdsx_dgram_append(request, &len, sizeof(len));
	} else if (op->opcode != RDSX_RDMA_WRITE) {
		rdsx_dgram_append(request, &atomic, sizeof(atomic));
	} else if (rdsx_pinned_copy(&op->memory, 0, request, true)) {
		rdsx_dgram_put(request);
		return NULL;
	}
	return request;
}

/* Takes @ctx off the link. With @failed, its datagram is dropped unless a cancel has done that. */
static void rdsx_transfer_end(struct rdsx_link *link, struct rdsx_tx_ctx *ctx, bool failed)
{
	struct rdsx_dgram *dgram = ctx->dgram;
	struct rdsx_conn *conn = link->conn;
	LIST_HEAD(gone);

	spin_lock_bh(&conn->lock);
	if (failed && dgram->tx.state != RDSX_TX_NONE) {
		ctx->status = RDS_RDMA_DROPPED;
		list_move(&dgram->node, &gone);
		rdsx_txq_remove(conn, &gone);
	} else if (!failed) {
		rdsx_fence_ops_done(conn, dgram);
	}
	list_del_init(&ctx->transfer_node);
	spin_unlock_bh(&conn->lock);
	rdsx_txq_free_dropped(conn, RDSX_COUNT_SEND_DROP_TRANSFER, &gone);
	rdsx_dgram_put(dgram);
}

/* Return: 0, -ENOMEM, or another error if @ctx must end. */
static int rdsx_transfer_ask(struct rdsx_link *link, struct rdsx_tx_ctx *ctx)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_rdma_op *op = &ctx->ops[ctx->ops_asked];
	struct rdsx_dgram *request;
	bool queued;

	if (!(link->features & RDSX_FEATURE_TRANSFER)) {
		op->error = RDS_RDMA_OTHER_ERROR;
		return -EOPNOTSUPP;
	}
	request = rdsx_transfer_request(op, ctx->port);
	if (!request)
		return -ENOMEM;
	/* A cancel waits for an operation that has started, and for no other. */
	spin_lock_bh(&link->conn->lock);
	queued = ctx->dgram->tx.state != RDSX_TX_NONE;
	if (queued) {
		/* A fence that was undone since rdsx_transfer_next() has made @ctx due again. */
		list_del_init(&ctx->ops_node);
		ctx->started = true;
		ctx->by_cpu = true;
		ctx->ops_asked++;
		transfers->asked.count++;
		transfers->asked.bytes += rdsx_transfer_bytes(op);
		list_add_tail(&request->node, &transfers->tx_requests);
		set_bit(RDSX_LINK_DUE_TRANSFER, &link->due);
	}
	spin_unlock_bh(&link->conn->lock);

	if (!queued) {
		rdsx_dgram_put(request);
		return -ECANCELED;
	}
	rdsx_count(link->conn->rn, SEND_CPU_TRANSFER);
	return 0;
}

/*
 * A datagram's second operation waits for the result of its first, which may be a refusal.
 *
 * Return: the tx_ctx whose next request may go now, which is the last one waiting; or NULL.
 */
static struct rdsx_tx_ctx *rdsx_transfer_next(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct list_head *due = &link->conn->tx.cpu_ops;
	struct rdsx_tx_ctx *ctx;

	if (!list_empty(&transfers->waiting)) {
		ctx = list_last_entry(&transfers->waiting, struct rdsx_tx_ctx, transfer_node);
		if (ctx->ops_asked < ctx->nr_ops)
			return ctx->ops_done == ctx->ops_asked ? ctx : NULL;
	}
	if (likely(list_empty(due)))
		return NULL;

	spin_lock_bh(&link->conn->lock);
	ctx = list_first_entry_or_null(due, struct rdsx_tx_ctx, ops_node);
	if (ctx && rdsx_requests_fit(&transfers->asked, rdsx_transfer_bytes(ctx->ops)) &&
	    rdsx_fence_next_ops(link, due))
		list_add_tail(&ctx->transfer_node, &transfers->waiting);
	else
		ctx = NULL;
	spin_unlock_bh(&link->conn->lock);
	return ctx;
}

/* Return: 0, -ENOMEM, -EACCES if the peer has refused @op, or -EPROTO. */
static int rdsx_transfer_complete(struct rdsx_rdma_op *op, struct rdsx_dgram *result)
{
	__be64 wire;
	u64 old;

	if (result->hdr.dport) {
		op->error = RDS_RDMA_REMOTE_ERROR;
		return -EACCES;
	}
	if (result->hdr.len != (op->opcode == RDSX_RDMA_WRITE ? 0 : op->memory.bytes))
		return -EPROTO;
	if (op->opcode == RDSX_RDMA_READ)
		return rdsx_pinned_copy(&op->memory, 0, result, false);
	if (rdsx_opcode_is_atomic(op->opcode)) {
		rdsx_dgram_read(result, 0, &wire, sizeof(wire));
		old = be64_to_cpu(wire);
		sg_copy_from_buffer(op->memory.sg, 1, &old, sizeof(old));
	}
	return 0;
}

/* Takes the first result, which there must be. Return: as rdsx_transfer_complete(). */
static int rdsx_transfer_collect(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *result;
	struct rdsx_tx_ctx *ctx;
	int err;

	spin_lock_bh(&link->conn->lock);
	result = rdsx_dgram_first(&transfers->rx_results);
	ctx = list_first_entry(&transfers->waiting, struct rdsx_tx_ctx, transfer_node);
	spin_unlock_bh(&link->conn->lock);
	err = rdsx_transfer_complete(&ctx->ops[ctx->ops_done], result);
	if (err == -ENOMEM || err == -EPROTO)
		return err;

	spin_lock_bh(&link->conn->lock);
	list_del(&result->node);
	transfers->asked.count--;
	transfers->asked.bytes -= rdsx_transfer_bytes(&ctx->ops[ctx->ops_done++]);
	spin_unlock_bh(&link->conn->lock);
	rdsx_dgram_put(result);
	if (err || ctx->ops_done == ctx->nr_ops)
		rdsx_transfer_end(link, ctx, err);
	return err;
}

/* Return: -ENOENT if there is nothing to do, or the result of collecting or asking once. */
static int rdsx_transfer_step(struct rdsx_link *link)
{
	struct rdsx_tx_ctx *ctx;
	int err;

	if (!list_empty(&link->transfers.rx_results))
		return rdsx_transfer_collect(link);
	ctx = rdsx_transfer_next(link);
	if (!ctx)
		return -ENOENT;
	err = rdsx_transfer_ask(link, ctx);
	if (err && err != -ENOMEM)
		rdsx_transfer_end(link, ctx, true);
	return err;
}

/*
 * The work item calls this for the active link, and then lets the transport send. Nobody else
 * changes the link's list of waiting tx_ctxs, so the work item reads it without the lock.
 */
void rdsx_transfer_service(struct rdsx_link *link)
{
	for (;; cond_resched()) {
		switch (rdsx_transfer_step(link)) {
		case -ENOMEM:
			rdsx_link_wake_at(link, jiffies + RDSX_MEMORY_RETRY);
			return;
		case -EPROTO:
			rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
			return;
		case -ENOENT:
			return;
		}
	}
}

/* The link has stopped. The rewind drops a datagram whose operations have not all ended. */
void rdsx_transfers_exit(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_tx_ctx *ctx, *next;

	spin_lock_bh(&link->conn->lock);
	list_for_each_entry_safe(ctx, next, &transfers->waiting, transfer_node) {
		list_del_init(&ctx->transfer_node);
		rdsx_dgram_put(ctx->dgram);
	}
	spin_unlock_bh(&link->conn->lock);
	rdsx_dgram_put_list(&transfers->tx_requests);
	rdsx_dgram_put_list(&transfers->rx_results);
	rdsx_dgram_put_list(&transfers->rx_requests);
	if (transfers->tx_result)
		rdsx_dgram_put(transfers->tx_result);
}
