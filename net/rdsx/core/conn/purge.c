// SPDX-License-Identifier: GPL-2.0
/*
 * Purging a socket's queued datagrams. RDS_CANCEL_SENT_TO drops them. close() leaves them
 * on their connections as orphans, so that a program can send and exit.
 */
#include "conn.h"

#define RDSX_ANY_PORT	(-1)

/* Drops the datagrams on @gone, and conn->lock. One that a link has started may still arrive. */
static void rdsx_purge_finish(struct rdsx_conn *conn, struct list_head *gone,
			      enum rdsx_counter counter)
	__releases(&conn->lock)
{
	/* A fence or the window of fair queueing may have opened, or a slot become free. */
	if ((conn->tx.fair || !list_empty(&conn->tx.fences)) && !list_empty(gone) &&
	    conn->state == RDSX_CONN_UP)
		rdsx_conn_wake(conn);
	spin_unlock_bh(&conn->lock);
	rdsx_txq_free_dropped(conn, counter, gone);
}

static void rdsx_purge_port(struct rdsx_sock_peer *sp, int port)
{
	struct rdsx_conn *conn = sp->conn;
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	spin_lock_bh(&conn->lock);
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node) {
		if (port != RDSX_ANY_PORT && port != rdsx_dgram_port(dgram))
			continue;
		rdsx_quiesce_add(conn, dgram);
		list_move_tail(&dgram->node, &gone);
	}
	rdsx_txq_remove(conn, &gone);
	rdsx_purge_finish(conn, &gone, RDSX_COUNT_SEND_DROP_CANCELLED);
}

static void rdsx_purge_cancel(struct rdsx_sock_peer *sp)
{
	rdsx_purge_port(sp, RDSX_ANY_PORT);
}

static void rdsx_purge_destination(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	struct rdsx_sock_peer *sp;
	struct rdsx_conn_key key;

	rdsx_sock_key(rs, to, &key);
	do {
		sp = rdsx_sock_peer_find(rs, &key);
		if (!sp)
			return;
		rdsx_purge_port(sp, to->port);
		rdsx_conn_put(sp->conn);
	} while (rdsx_fallback_key(&key));
}

/* A socket that moves meanwhile may take datagrams to a connection that has been visited. */
static void rdsx_purge(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	unsigned int nr_moves;

	do {
		nr_moves = READ_ONCE(rs->nr_moves);
		if (to)
			rdsx_purge_destination(rs, to);
		else
			rdsx_sock_peers_visit(rs, rdsx_purge_cancel);
	} while (nr_moves != READ_ONCE(rs->nr_moves));
}

/* Drops what a bound socket has queued for @to, or for every destination if @to is NULL. */
void rdsx_sock_cancel(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	rdsx_purge(rs, to);
	rdsx_quiesce_wait(rs, false);
}

static void rdsx_purge_request_ack(struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;
	struct rdsx_dgram *dgram;

	spin_lock_bh(&conn->lock);
	if (list_empty(&sp->dgrams)) {
		spin_unlock_bh(&conn->lock);
		return;
	}
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node)
		dgram->tx.urgent = true;
	rdsx_txq_request_ack(conn);
	rdsx_conn_unlock_and_transmit(conn);
}

/*
 * Puts @copy in the place of @dgram in the send queue, unless an ACK removed @dgram while
 * conn->lock was dropped for the copying.
 *
 * Return: whichever of the two is not queued, for the caller to release.
 */
static struct rdsx_dgram *rdsx_zerocopy_replace(struct rdsx_conn *conn, struct rdsx_dgram *dgram,
						struct rdsx_dgram *copy)
{
	struct rdsx_tx_ctx *ctx = copy->tx.ctx;

	lockdep_assert_held(&conn->lock);
	if (dgram->tx.state == RDSX_TX_NONE)
		return copy;
	copy->hdr = dgram->hdr;
	copy->tx = dgram->tx;
	copy->tx.ctx = ctx;
	list_replace(&dgram->node, &copy->node);
	list_replace(&dgram->tx.sp_node, &copy->tx.sp_node);
	rdsx_quiesce_add(conn, dgram);
	return dgram;
}

/* A datagram with an RDMA operation needs no copy: close() drops it, or waits for it. */
static bool rdsx_zerocopy_needs_copy(const struct rdsx_dgram *dgram)
{
	return rdsx_dgram_is_zerocopy(dgram) && !rdsx_dgram_has_rdma_ops(dgram);
}

/*
 * Replaces a closing socket's zero-copy datagrams with copies, unless memory runs out. A
 * link that has started to send one goes on with the original, and rdsx_quiesce_wait()
 * waits for that.
 */
static void rdsx_zerocopy_unshare(struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;
	struct rdsx_tx_ctx *ctx, *next;
	struct rdsx_dgram *dgram;
	LIST_HEAD(ctxs);

	if (!rdsx_sock_rdma(sp->rs))
		return;
	spin_lock_bh(&conn->lock);
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node)
		if (rdsx_zerocopy_needs_copy(dgram))
			list_add_tail(&rdsx_dgram_get(dgram)->tx.ctx->unshare_node, &ctxs);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(ctx, next, &ctxs, unshare_node) {
		struct rdsx_dgram *spare;

		dgram = ctx->dgram;
		spare = rdsx_zerocopy_copy(dgram);
		if (spare) {
			spin_lock_bh(&conn->lock);
			spare = rdsx_zerocopy_replace(conn, dgram, spare);
			spin_unlock_bh(&conn->lock);
			rdsx_dgram_put(spare);
		}
		list_del(&ctx->unshare_node);
		rdsx_dgram_put(dgram);
	}
}

/*
 * The user may reuse all memory after close(). So an RDMA operation that is not in flight is
 * dropped, as is a zero-copy datagram for whose copy there was no memory. Once one datagram
 * is dropped, so are all later ones on the connection, so that the peer sees no gap.
 */
static void rdsx_purge_orphan(struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;
	bool drop = !READ_ONCE(conn->rn->settings.max_orphan_bytes);
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	rdsx_zerocopy_unshare(sp);
	spin_lock_bh(&conn->lock);
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node) {
		rdsx_quiesce_add(conn, dgram);
		drop |= rdsx_zerocopy_needs_copy(dgram) ||
			(rdsx_dgram_has_rdma_ops(dgram) && !rdsx_dgram_rdma_in_flight(dgram));
		if (drop)
			list_move_tail(&dgram->node, &gone);
	}
	rdsx_txq_remove(conn, &gone);
	rdsx_orphans_adopt(sp);
	rdsx_purge_finish(conn, &gone, RDSX_COUNT_SEND_DROP_CLOSED);
}

/*
 * An RNR can park an RDMA operation that close() found in flight and still waits for. The work
 * item calls this to drop it as close() would have, since the reader may have stopped for good.
 */
void rdsx_purge_parked_ops(struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp;
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	if (likely(!READ_ONCE(conn->tx.orphan_op_parked)))
		return;
	spin_lock_bh(&conn->lock);
	WRITE_ONCE(conn->tx.orphan_op_parked, false);
	list_for_each_entry(sp, &conn->tx.orphans, conn_node) {
		bool drop = false;

		list_for_each_entry(dgram, &sp->dgrams, tx.sp_node) {
			drop |= dgram->tx.state == RDSX_TX_PARKED && rdsx_dgram_has_rdma_ops(dgram);
			if (drop)
				list_move_tail(&dgram->node, &gone);
		}
	}
	rdsx_txq_remove(conn, &gone);
	rdsx_purge_finish(conn, &gone, RDSX_COUNT_SEND_DROP_CLOSED);
}

/* close() calls this for a bound socket. Afterwards no connection points to the socket. */
void rdsx_sock_orphan_txq(struct rdsx_sock *rs)
{
	struct sock *sk = &rs->sk;
	bool linger = sock_flag(sk, SOCK_LINGER);
	long timeout = min_t(unsigned long, READ_ONCE(sk->sk_lingertime), MAX_SCHEDULE_TIMEOUT);

	if (linger && !timeout)
		rdsx_purge(rs, NULL);
	else if (!rdsx_sock_all_acked(rs))
		rdsx_sock_peers_visit(rs, rdsx_purge_request_ack);
	/* An exiting process does not linger, since no signal could interrupt the wait. */
	if (linger && timeout && !(current->flags & PF_EXITING))
		wait_event_interruptible_timeout(*sk_sleep(sk), rdsx_sock_all_acked(rs), timeout);
	rdsx_sock_peers_close(rs, rdsx_purge_orphan);
	rdsx_quiesce_wait(rs, true);
}
