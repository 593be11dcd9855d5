// SPDX-License-Identifier: GPL-2.0
/* Queueing what is in flight for sending again, after an RNR or the end of a link. */
#include "path.h"

/* The most destinations that one reset can blame for a refused RDMA operation. */
#define RDSX_SUSPECTS_MAX	8

struct rdsx_rewind {
	bool			suspect_any;
	struct list_head	internal;
	struct list_head	failed;
	unsigned int		nr_suspects;
	struct {
		u32		rkey;
		u16		port;
	} suspects[RDSX_SUSPECTS_MAX];
};

static void rdsx_txq_reset_acks(struct rdsx_txq *tx)
{
	tx->ack_needed = 0;
	tx->ack_requested = 0;
	tx->ack_timer_seq = 0;
	if (tx->fair)
		tx->fair->rtt_seq = 0;
}

static void rdsx_txq_undo_fences(struct rdsx_conn *conn)
{
	struct rdsx_fence *fence, *next;

	list_for_each_entry_safe(fence, next, &conn->tx.fences, node)
		rdsx_fence_undo(conn, fence);
}

/* Accounts for a sent datagram as unsent. The caller moves it. */
static void rdsx_txq_unsend(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	rdsx_txq_leave(conn, dgram);
	dgram->tx.state = RDSX_TX_UNSENT;
	dgram->tx.segmented = false;
	dgram->tx.urgent = true;
	rdsx_txq_add_backlog(&conn->tx, rdsx_dgram_space(dgram));
	rdsx_count(conn->rn, SEND_RETRANSMITTED);
}

/*
 * The peer has sent an RNR, so it has none of the datagrams that have a sequence number.
 * They lose their numbers, which lets those for a congested port be parked. The link is
 * between two datagrams, and sends RETRY next.
 */
void rdsx_txq_retry(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram, *prev;
	LIST_HEAD(numbered);
	LIST_HEAD(segments);

	lockdep_assert_in_softirq();
	spin_lock(&conn->lock);
	list_for_each_entry(dgram, &tx->unsent, node)
		if (!dgram->hdr.seq)
			break;
	list_cut_before(&numbered, &tx->unsent, &dgram->node);
	list_splice_init(&tx->sent, &numbered);
	rdsx_txq_undo_fences(conn);

	list_for_each_entry_safe_reverse(dgram, prev, &numbered, node) {
		if (dgram->hdr.segment) {
			rdsx_segment_undo(tx, dgram);
			list_move(&dgram->node, &segments);
			continue;
		}
		if (dgram->tx.state == RDSX_TX_SENT)
			rdsx_txq_unsend(conn, dgram);
		dgram->hdr.seq = 0;
		dgram->hdr.flags = 0;
		rdsx_park_return(conn, dgram);
	}
	rdsx_txq_remove(conn, &segments);
	rdsx_txq_reset_acks(tx);
	spin_unlock(&conn->lock);
	rdsx_dgram_put_list(&segments);
}

static bool rdsx_rewind_suspects(const struct rdsx_rewind *rewind, const struct rdsx_tx_ctx *ctx)
{
	unsigned int i;

	for (i = 0; i < rewind->nr_suspects; i++)
		if (rewind->suspects[i].port == ctx->port ||
		    rewind->suspects[i].rkey == ctx->ops->rkey)
			return true;
	return false;
}

/* Notes an RDMA operation that the peer has refused, or with @suspect_any, may have. */
static void rdsx_rewind_find_suspect(struct rdsx_dgram *dgram, void *arg)
{
	const struct rdsx_tx_ctx *ctx = dgram->tx.ctx;
	struct rdsx_rewind *rewind = arg;

	if (!rdsx_dgram_has_rdma_ops(dgram) || !ctx->started || ctx->by_cpu ||
	    rewind->nr_suspects == RDSX_SUSPECTS_MAX || rdsx_rewind_suspects(rewind, ctx))
		return;
	if (!rewind->suspect_any && !ctx->ops[0].error && !ctx->ops[1].error)
		return;
	rewind->suspects[rewind->nr_suspects].port = ctx->port;
	rewind->suspects[rewind->nr_suspects++].rkey = ctx->ops->rkey;
}

/*
 * Picks out the datagrams that the next link must not send.
 *
 * Nobody can tell how much was done of an RDMA operation that had started, so its datagram
 * must not be delivered, unless the peer's CPU has reported it done. An orphan's operation is
 * dropped even if it had not started, since close() is waiting for its memory. Each refusal
 * costs all sockets a reset, so the operations that are queued for a suspect are flushed, as
 * verbs flushes a QP.
 */
static void rdsx_rewind_sort(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_rewind *rewind = arg;
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;

	dgram->tx.slot = 0;
	if (dgram->hdr.segment || dgram->hdr.sport == RDSX_PORT_RESERVED) {
		list_move_tail(&dgram->node, &rewind->internal);
	} else if (rdsx_dgram_has_rdma_ops(dgram) &&
		   (rdsx_tx_ctx_in_doubt(ctx) || rdsx_dgram_is_orphan(dgram) ||
		    rdsx_rewind_suspects(rewind, ctx))) {
		/* With several paths the QP may still be there, and close() must wait for it. */
		if (ctx->started && !ctx->by_cpu && !rdsx_dgram_is_orphan(dgram)) {
			rdsx_quiesce_add(dgram->tx.sp->conn, dgram);
			/* The next link may come up within this jiffy, and must be spared. */
			ctx->quiesce_since--;
		}
		ctx->status = RDS_RDMA_DROPPED;
		list_move_tail(&dgram->node, &rewind->failed);
	}
}

/*
 * Requeues the unacknowledged datagrams for retransmission, after a link has closed for
 * @reason.
 *
 * Return: whether an RDMA operation may have caused that.
 */
bool rdsx_txq_rewind(struct rdsx_conn *conn, enum rdsx_reason reason)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_rewind rewind = {
		.internal = LIST_HEAD_INIT(rewind.internal),
		.failed = LIST_HEAD_INIT(rewind.failed),
	};
	struct rdsx_dgram *dgram;

	spin_lock_bh(&conn->lock);
	rdsx_txq_undo_fences(conn);
	rdsx_txq_for_each(conn, rdsx_rewind_find_suspect, &rewind);
	/*
	 * iWARP has no completion for a refused WRITE: the peer only closes the link. A listed
	 * peer also does that when it changes its path, which must fail nothing that is queued.
	 */
	if (!rewind.nr_suspects && !(conn->paths && conn->paths->listed) &&
	    (reason == RDSX_REASON_IO_ERROR || reason == RDSX_REASON_DISCONNECTED)) {
		rewind.suspect_any = true;
		rdsx_txq_for_each(conn, rdsx_rewind_find_suspect, &rewind);
	}
	rdsx_txq_for_each(conn, rdsx_rewind_sort, &rewind);
	rdsx_txq_remove(conn, &rewind.internal);
	rdsx_txq_remove(conn, &rewind.failed);

	list_for_each_entry(dgram, &tx->sent, node) {
		rdsx_txq_unsend(conn, dgram);
		dgram->hdr.flags |= RDSX_FLAG_RETRANSMITTED;
	}
	list_splice_init(&tx->sent, &tx->unsent);
	conn->rewinding = false;
	tx->last_sent = 0;
	tx->last_acked = 0;
	rdsx_txq_reset_acks(tx);
	if (tx->fair) {
		tx->fair->slots = 0;
		list_splice_init(&tx->fair->waiting, &tx->flows);
		rdsx_fair_reset_window(tx->fair);
	}
	spin_unlock_bh(&conn->lock);

	rdsx_dgram_put_list(&rewind.internal);
	rdsx_txq_free_dropped(conn, RDSX_COUNT_SEND_DROP_TRANSFER, &rewind.failed);
	return rewind.nr_suspects;
}
