// SPDX-License-Identifier: GPL-2.0
/*
 * Datagrams that wait for RDMA operations. Callers hold conn->lock, unless a function takes it.
 *
 * When the turn comes for a datagram whose operations are not done, it moves to the fence of its
 * socket, and so do the socket's later datagrams. Those of other sockets pass. The operations
 * are handed to the device or to transfer.c, and the fence takes turns like any flow while its
 * first datagram is ready.
 *
 * READs overlap. A WRITE or an atomic could change what an earlier READ returns, and the reverse,
 * so it begins only once the socket's earlier datagrams have left.
 */
#include "path.h"

static bool rdsx_dgram_only_reads(const struct rdsx_dgram *dgram)
{
	return dgram->tx.ctx->nr_ops == 1 && dgram->tx.ctx->ops->opcode == RDSX_RDMA_READ;
}

/* An atomic of a device does not exclude one of the CPU, so a listed MR takes only the latter. */
static bool rdsx_ops_need_cpu(const struct rdsx_link *link, const struct rdsx_tx_ctx *ctx)
{
	const struct rdsx_rdma_op *op;

	if (!link->trans->mr_ops || !rdsx_link_is_home(link) || rdsx_link_encrypted(link))
		return true;
	if (!(link->features & RDSX_FEATURE_TRANSFER))
		return false;
	for (op = ctx->ops; op < ctx->ops + ctx->nr_ops; op++)
		if (op->generation &&
		    (op->generation != link->generation || rdsx_opcode_is_atomic(op->opcode)))
			return true;
	return false;
}

/*
 * Only the first datagram of the flow can have any operation but a READ. The device does not
 * pass the CPU, so the operations of a fence begin in their order.
 *
 * Return: whether the operations of @dgram may begin, and have been queued for that.
 */
static bool rdsx_fence_admit(struct rdsx_conn *conn, struct rdsx_fence *fence,
			     struct rdsx_dgram *dgram)
{
	const struct rdsx_dgram *first = rdsx_dgram_first(&fence->flow.dgrams);
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;
	bool by_cpu = rdsx_ops_need_cpu(conn->link, ctx);

	if (first && (!rdsx_dgram_only_reads(dgram) || by_cpu != fence->by_cpu ||
		      (rdsx_dgram_awaits_rdma(first) && !rdsx_dgram_only_reads(first))))
		return false;
	if (first && !ctx->started && rdsx_park_congested(conn, rdsx_dgram_port(dgram)))
		return false;
	fence->by_cpu = by_cpu;
	if (ctx->started)
		return true;
	list_add_tail(&ctx->ops_node, by_cpu ? &conn->tx.cpu_ops : &conn->tx.device_ops);
	if (by_cpu)
		rdsx_conn_wake(conn);
	return true;
}

/* A connection that has no link is about to undo its fences. */
static void rdsx_fence_advance(struct rdsx_conn *conn, struct rdsx_fence *fence)
{
	struct rdsx_dgram *dgram;

	while (conn->link && (dgram = rdsx_dgram_first(&fence->blocked)) &&
	       (!rdsx_dgram_awaits_rdma(dgram) || rdsx_fence_admit(conn, fence, dgram)))
		list_move_tail(&dgram->node, &fence->flow.dgrams);

	dgram = rdsx_dgram_first(&fence->flow.dgrams);
	if (dgram && !rdsx_dgram_awaits_rdma(dgram))
		rdsx_flow_start(&conn->tx, &fence->flow);
	else
		rdsx_flow_stop(&conn->tx, &fence->flow);
	if (!dgram && list_empty(&fence->blocked))
		list_del_init(&fence->node);
}

/* Adds a datagram that the caller has taken off its list, and out of that list's accounts. */
void rdsx_fence_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_fence *fence = &dgram->tx.sp->fence;

	rdsx_segment_release(&conn->tx, dgram);
	dgram->tx.state = RDSX_TX_FENCED;
	rdsx_txq_add_backlog(&conn->tx, rdsx_dgram_space(dgram));
	list_add_tail(&dgram->node, &fence->blocked);
	if (list_empty(&fence->node))
		list_add_tail(&fence->node, &conn->tx.fences);
	rdsx_fence_advance(conn, fence);
}

/* Accounts for a datagram that the caller has taken off its fence. */
void rdsx_fence_remove(struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	struct rdsx_fence *fence = &dgram->tx.sp->fence;

	rdsx_txq_add_backlog(&conn->tx, -(long)rdsx_dgram_space(dgram));
	if (dgram->has_ctx)
		list_del_init(&dgram->tx.ctx->ops_node);
	if (dgram == fence->in_flight)
		fence->in_flight = NULL;
	rdsx_fence_advance(conn, fence);
}

/* Returns the datagrams to the head of the queue. Operations that have begun go on. */
void rdsx_fence_undo(struct rdsx_conn *conn, struct rdsx_fence *fence)
{
	struct rdsx_dgram *dgram, *prev;

	fence->in_flight = NULL;
	list_splice_init(&fence->flow.dgrams, &fence->blocked);
	list_for_each_entry_safe_reverse(dgram, prev, &fence->blocked, node) {
		if (dgram->has_ctx)
			list_del_init(&dgram->tx.ctx->ops_node);
		dgram->tx.state = RDSX_TX_UNSENT;
		rdsx_park_return(conn, dgram);
	}
	rdsx_flow_stop(&conn->tx, &fence->flow);
	list_del_init(&fence->node);
}

/*
 * Undoes the fence of @dgram if its port is congested, so that it is parked. A datagram whose
 * operations have begun counts as in flight and must leave, since close() and a drain wait for it.
 *
 * Return: whether the fence was undone.
 */
bool rdsx_fence_undo_congested(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_fence *fence = &dgram->tx.sp->fence;

	if (likely(!rdsx_park_congested(conn, rdsx_dgram_port(dgram))) || fence->in_flight)
		return false;
	list_for_each_entry(dgram, &fence->flow.dgrams, node)
		if (rdsx_dgram_rdma_in_flight(dgram)) {
			fence->in_flight = dgram;
			return false;
		}
	rdsx_fence_undo(conn, fence);
	return true;
}

/*
 * Keeps operations for a congested port from beginning while the datagrams before them leave.
 *
 * Return: whether @dgram and those behind it are blocked again.
 */
static bool rdsx_fence_block_congested(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_fence *fence = &dgram->tx.sp->fence;
	struct list_head *flow = &fence->flow.dgrams;
	struct rdsx_dgram *last;

	if (list_is_first(&dgram->node, flow) ||
	    likely(!rdsx_park_congested(conn, rdsx_dgram_port(dgram))))
		return false;
	do {
		last = list_last_entry(flow, struct rdsx_dgram, node);
		if (last == fence->in_flight)
			fence->in_flight = NULL;
		if (last->has_ctx)
			list_del_init(&last->tx.ctx->ops_node);
		list_move(&last->node, &fence->blocked);
	} while (last != dgram);
	return true;
}

/* Return: a reference to the datagram whose operations are the first on @queue, or NULL. */
struct rdsx_dgram *rdsx_fence_next_ops(struct rdsx_link *link, struct list_head *queue)
{
	struct rdsx_tx_ctx *ctx = list_first_entry_or_null(queue, struct rdsx_tx_ctx, ops_node);

	lockdep_assert_held(&link->conn->lock);
	if (!ctx || READ_ONCE(link->stopped) || link != link->conn->link)
		return NULL;
	if (rdsx_fence_undo_congested(link->conn, ctx->dgram) ||
	    rdsx_fence_block_congested(link->conn, ctx->dgram)) {
		rdsx_conn_wake(link->conn);
		return NULL;
	}
	list_del_init(&ctx->ops_node);
	return rdsx_dgram_get(ctx->dgram);
}

/* Lets @dgram follow its operations. It may have been cancelled, or returned by an RNR. */
void rdsx_fence_ops_done(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	lockdep_assert_held(&conn->lock);
	dgram->tx.ctx->finished = true;
	list_del_init(&dgram->tx.ctx->ops_node);
	if (dgram->tx.state == RDSX_TX_FENCED)
		rdsx_fence_advance(conn, &dgram->tx.sp->fence);
}

/* Return: whether rdsx_tx_next_rdma() is likely to have something. This takes no lock. */
bool rdsx_tx_rdma_due(const struct rdsx_link *link)
{
	return unlikely(!list_empty(&link->conn->tx.device_ops)) && !READ_ONCE(link->stopped);
}
EXPORT_SYMBOL_GPL(rdsx_tx_rdma_due);

/**
 * rdsx_tx_next_rdma - take the next RDMA operations that the device must do
 * @link: the link, which must then call rdsx_tx_rdma_done() or fail
 *
 * rdsx_tx_peek() and rdsx_tx_take() make operations due. The transport must post them in the
 * order in which it gets them.
 *
 * Return: a reference to the datagram that has the operations, or NULL.
 */
struct rdsx_dgram *rdsx_tx_next_rdma(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_dgram *dgram;

	lockdep_assert_in_softirq();
	spin_lock(&conn->lock);
	dgram = rdsx_fence_next_ops(link, &conn->tx.device_ops);
	if (dgram) {
		dgram->tx.ctx->started = true;
		link->nr_rdma++;
		rdsx_conn_watch_silence(conn);
	}
	spin_unlock(&conn->lock);
	return dgram;
}
EXPORT_SYMBOL_GPL(rdsx_tx_next_rdma);

/**
 * rdsx_tx_rdma_done - let a datagram follow its RDMA operations
 * @link: the link
 * @dgram: a result of rdsx_tx_next_rdma(). Its READ and its atomic have completed, and its
 *	WRITE is ahead of any frame that the link sends from now on.
 */
void rdsx_tx_rdma_done(struct rdsx_link *link, struct rdsx_dgram *dgram)
{
	struct rdsx_conn *conn = link->conn;

	lockdep_assert_in_softirq();
	spin_lock(&conn->lock);
	link->nr_rdma--;
	link->rdma_seq = conn->tx.next_seq;
	rdsx_fence_ops_done(conn, dgram);
	spin_unlock(&conn->lock);
}
EXPORT_SYMBOL_GPL(rdsx_tx_rdma_done);
