// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers: the RDMA operations that a link's device cannot do, and the owner's CPU does.
 *
 * The datagram waits in its fence while the work item sends a request for each operation and
 * takes the result. Those messages have no sequence number, and pass all queued datagrams, so
 * two ends cannot wait for each other. They end with their link, so no operation is repeated.
 * responder.c has the owner's part.
 */
#include "conn.h"

/* Queues @message in @slot, which is the link's tx_request or tx_result. */
void rdsx_transfer_send(struct rdsx_link *link, struct rdsx_dgram **slot,
			struct rdsx_dgram *message)
{
	lockdep_assert_held(&link->conn->lock);
	*slot = message;
	set_bit(RDSX_LINK_DUE_TRANSFER, &link->due);
}

/*
 * The link is between two datagrams, and does not hold rdsx_tx_lock().
 *
 * Return: a reference to a message, which is sent like a congestion map; or NULL.
 */
struct rdsx_dgram *rdsx_tx_next_transfer(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *message = NULL;

	if (!test_bit(RDSX_LINK_DUE_TRANSFER, &link->due))
		return NULL;
	spin_lock(&link->conn->lock);
	if (transfers->tx_result)
		swap(message, transfers->tx_result);
	else
		swap(message, transfers->tx_request);
	if (!transfers->tx_request)
		clear_bit(RDSX_LINK_DUE_TRANSFER, &link->due);
	spin_unlock(&link->conn->lock);
	return message;
}
EXPORT_SYMBOL_GPL(rdsx_tx_next_transfer);

/* Consumes @message. A peer has one request at a time, which bounds what it can make us hold. */
void rdsx_rx_transfer(struct rdsx_link *link, struct rdsx_dgram *message)
{
	struct rdsx_link_transfers *transfers = &link->transfers;

	spin_lock(&link->conn->lock);
	if (message->hdr.sport == RDSX_TRANSFER_RESULT) {
		if (transfers->asked && !transfers->tx_request && !transfers->rx_result)
			swap(message, transfers->rx_result);
	} else if (link == link->conn->link && !transfers->rx_request && !transfers->tx_result) {
		swap(message, transfers->rx_request);
	}
	spin_unlock(&link->conn->lock);

	if (message) {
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
		.len = op->opcode == RDSX_RDMA_WRITE ? op->memory.bytes :
		       op->opcode == RDSX_RDMA_READ ? sizeof(len) : sizeof(atomic),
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

/* Lets the link go on. With @failed, the datagram is dropped unless a cancel has done that. */
static void rdsx_transfer_end(struct rdsx_link *link, bool failed)
{
	struct rdsx_dgram *dgram = link->transfers.waiting;
	struct rdsx_conn *conn = link->conn;
	LIST_HEAD(gone);

	spin_lock_bh(&conn->lock);
	if (failed && dgram->tx.state != RDSX_TX_NONE) {
		dgram->tx.ctx->status = RDS_RDMA_DROPPED;
		list_move(&dgram->node, &gone);
		rdsx_txq_remove(conn, &gone);
	} else if (!failed) {
		rdsx_fence_ops_done(conn, dgram);
	}
	link->transfers.waiting = NULL;
	link->transfers.ops_done = 0;
	spin_unlock_bh(&conn->lock);
	rdsx_txq_free_dropped(conn, RDSX_COUNT_SEND_DROP_TRANSFER, &gone);
	rdsx_dgram_put(dgram);
}

/* Return: 0, -ENOMEM, or -ECANCELED if the datagram is no longer queued. */
static int rdsx_transfer_ask(struct rdsx_link *link, const struct rdsx_rdma_op *op)
{
	struct rdsx_dgram *dgram = link->transfers.waiting;
	struct rdsx_dgram *request = rdsx_transfer_request(op, dgram->tx.ctx->port);
	bool queued;

	if (!request)
		return -ENOMEM;
	/* A cancel waits for an operation that has started, and for no other. */
	spin_lock_bh(&link->conn->lock);
	queued = dgram->tx.state != RDSX_TX_NONE;
	if (queued) {
		dgram->tx.ctx->started = true;
		dgram->tx.ctx->by_cpu = true;
		link->transfers.asked = true;
		rdsx_transfer_send(link, &link->transfers.tx_request, request);
	}
	spin_unlock_bh(&link->conn->lock);

	if (!queued) {
		rdsx_dgram_put(request);
		return -ECANCELED;
	}
	rdsx_count(link->conn->rn, SEND_CPU_TRANSFER);
	return 0;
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

/* Return: as rdsx_transfer_complete(), or -EINPROGRESS if the result has not come. */
static int rdsx_transfer_collect(struct rdsx_link *link, struct rdsx_rdma_op *op)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *result;
	int err;

	spin_lock_bh(&link->conn->lock);
	result = transfers->rx_result;
	spin_unlock_bh(&link->conn->lock);
	err = result ? rdsx_transfer_complete(op, result) : -EINPROGRESS;
	if (err == -EINPROGRESS || err == -ENOMEM)
		return err;

	spin_lock_bh(&link->conn->lock);
	transfers->rx_result = NULL;
	transfers->asked = false;
	transfers->ops_done++;
	spin_unlock_bh(&link->conn->lock);
	rdsx_dgram_put(result);
	return err;
}

/* Return: 0 once all operations are done, or the error of the step at which they stand. */
static int rdsx_transfer_advance(struct rdsx_link *link, struct rdsx_tx_ctx *ctx)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	int err = 0;

	if (!(link->features & RDSX_FEATURE_TRANSFER)) {
		ctx->ops->error = RDS_RDMA_OTHER_ERROR;
		return -EOPNOTSUPP;
	}
	if (transfers->asked)
		err = rdsx_transfer_collect(link, &ctx->ops[transfers->ops_done]);
	if (err || transfers->ops_done == ctx->nr_ops)
		return err;
	return rdsx_transfer_ask(link, &ctx->ops[transfers->ops_done]) ?: -EINPROGRESS;
}

/* Return: the datagram whose operations are being done, or else the next that has some. */
static struct rdsx_dgram *rdsx_transfer_current(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	if (!link->transfers.waiting && unlikely(!list_empty(&conn->tx.cpu_ops))) {
		spin_lock_bh(&conn->lock);
		link->transfers.waiting = rdsx_fence_next_ops(link, &conn->tx.cpu_ops);
		spin_unlock_bh(&conn->lock);
	}
	return link->transfers.waiting;
}

/* The work item calls this for the active link, and then lets the transport send. */
void rdsx_transfer_service(struct rdsx_link *link)
{
	struct rdsx_dgram *dgram;

	while ((dgram = rdsx_transfer_current(link))) {
		int err = rdsx_transfer_advance(link, dgram->tx.ctx);

		if (err == -ENOMEM)
			rdsx_link_wake_at(link, jiffies + RDSX_MEMORY_RETRY);
		else if (err == -EPROTO)
			rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
		if (err == -ENOMEM || err == -EPROTO || err == -EINPROGRESS)
			return;
		rdsx_transfer_end(link, err);
		cond_resched();
	}
}

/* The link has stopped. The rewind drops a datagram whose operations have not all ended. */
void rdsx_transfers_exit(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *held[] = {
		transfers->waiting, transfers->tx_request, transfers->rx_result,
		transfers->rx_request, transfers->tx_result,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(held); i++)
		if (held[i])
			rdsx_dgram_put(held[i]);
}
