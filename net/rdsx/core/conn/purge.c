// SPDX-License-Identifier: GPL-2.0
/*
 * Purging a socket's queued datagrams. RDS_CANCEL_SENT_TO drops them. close() leaves them
 * on their connections as orphans, so that a program can send and exit. Orphans are dropped
 * only when their peer is unreachable.
 */
#include "conn.h"

struct rdsx_purge {
	struct rdsx_sock		*rs;
	struct rdsx_conn		*conn;
	const struct rdsx_endpoint	*to;		/* NULL for every destination */
	bool				over_limit;	/* max_orphan_bytes is reached */
	bool				drop_rest;	/* a datagram on @conn was dropped */
};

/* Visits the connections of the socket's local address until the socket has nothing queued. */
static void rdsx_sock_visit_conns(struct rdsx_purge *purge,
				  void (*visit)(struct rdsx_purge *))
{
	struct rdsx_sock *rs = purge->rs;
	struct rdsx_laddr *laddr = rs->laddr;

	if (!atomic64_read(&rs->tx_charge))
		return;
	mutex_lock(&laddr->lock);
	list_for_each_entry(purge->conn, &laddr->conn_list, laddr_node) {
		visit(purge);
		if (!atomic64_read(&rs->tx_charge))
			break;
	}
	mutex_unlock(&laddr->lock);
}

static bool rdsx_match_cancelled(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_purge *purge = arg;
	u16 port = dgram->has_ctx ? dgram->tx.ctx->port : dgram->hdr.dport;

	if (dgram->tx.sock != purge->rs || (purge->to && port != purge->to->port))
		return false;
	rdsx_quiesce_add(purge->conn, dgram);
	return true;
}

static void rdsx_purge_cancel(struct rdsx_purge *purge)
{
	rdsx_txq_drop(purge->conn, RDSX_COUNT_SEND_DROP_CANCELLED, rdsx_match_cancelled, purge);
}

/* Drops what a bound socket has queued for @to, or for every destination if @to is NULL. */
void rdsx_sock_cancel(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	struct rdsx_purge purge = { .rs = rs, .to = to };
	struct rdsx_conn_key key;

	if (to) {
		rdsx_sock_key(rs, to, &key);
		purge.conn = rdsx_conn_find(rs->laddr, &key);
		if (purge.conn) {
			rdsx_purge_cancel(&purge);
			rdsx_conn_put(purge.conn);
		}
	} else {
		rdsx_sock_visit_conns(&purge, rdsx_purge_cancel);
	}
	rdsx_quiesce_wait(rs, false);
}

/* Return: whether the socket has any datagram on @queue. */
static bool rdsx_mark_urgent(struct list_head *queue, const struct rdsx_sock *rs)
{
	struct rdsx_dgram *dgram;
	bool found = false;

	list_for_each_entry(dgram, queue, node) {
		if (dgram->tx.sock == rs) {
			dgram->tx.urgent = true;
			found = true;
		}
	}
	return found;
}

static void rdsx_purge_request_ack(struct rdsx_purge *purge)
{
	struct rdsx_conn *conn = purge->conn;
	bool found;

	spin_lock_bh(&conn->lock);
	found = rdsx_mark_urgent(&conn->tx.sent, purge->rs);
	found |= rdsx_mark_urgent(&conn->tx.unsent, purge->rs);
	if (found)
		rdsx_txq_request_ack(conn);
	spin_unlock_bh(&conn->lock);
	if (found)
		rdsx_conn_transmit(conn);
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
	if (!dgram->tx.sock)
		return copy;
	copy->hdr = dgram->hdr;
	copy->tx = dgram->tx;
	copy->tx.ctx = ctx;
	list_replace(&dgram->node, &copy->node);
	rdsx_quiesce_add(conn, dgram);
	return dgram;
}

/* A datagram with an RDMA operation needs no copy: close() drops it, or waits for it. */
static void rdsx_zerocopy_collect(struct list_head *queue, const struct rdsx_sock *rs,
				  struct list_head *ctxs)
{
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, queue, node)
		if (dgram->tx.sock == rs && rdsx_dgram_is_zerocopy(dgram) &&
		    !rdsx_dgram_has_rdma_ops(dgram))
			list_add_tail(&rdsx_dgram_get(dgram)->tx.ctx->unshare_node, ctxs);
}

/*
 * Replaces a closing socket's zero-copy datagrams with copies, unless memory runs out. A
 * link that has started to send one goes on with the original, and rdsx_quiesce_wait()
 * waits for that.
 */
static void rdsx_zerocopy_unshare(struct rdsx_conn *conn, struct rdsx_sock *rs)
{
	struct rdsx_tx_ctx *ctx, *next;
	LIST_HEAD(ctxs);

	if (!rdsx_sock_rdma(rs))
		return;
	spin_lock_bh(&conn->lock);
	rdsx_zerocopy_collect(&conn->tx.sent, rs, &ctxs);
	rdsx_zerocopy_collect(&conn->tx.unsent, rs, &ctxs);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(ctx, next, &ctxs, unshare_node) {
		struct rdsx_dgram *dgram = ctx->zc_dgram;
		struct rdsx_dgram *spare = rdsx_zerocopy_copy(dgram);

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
 * Makes an orphan of a closing socket's datagram, or returns true to have it dropped. An
 * RDMA operation that the link has not started is dropped, because the user may reuse its
 * memory after close(). Once one datagram is dropped, so are all later ones on the
 * connection, so that the peer sees no gap.
 */
static bool rdsx_orphan_or_drop(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_purge *purge = arg;
	struct rdsx_net *rn = purge->rs->rn;

	if (dgram->tx.sock != purge->rs)
		return false;
	rdsx_quiesce_add(purge->conn, dgram);
	if (atomic_long_read(&rn->orphan_bytes) + dgram->truesize >
	    READ_ONCE(rn->settings.max_orphan_bytes))
		purge->over_limit = true;
	if (rdsx_dgram_has_rdma_ops(dgram) && dgram->hdr.seq > purge->conn->tx.last_sent)
		purge->drop_rest = true;
	/* rdsx_zerocopy_unshare() had no memory to copy this datagram. */
	if (rdsx_dgram_is_zerocopy(dgram) && !rdsx_dgram_has_rdma_ops(dgram))
		purge->drop_rest = true;
	if (purge->over_limit || purge->drop_rest)
		return true;

	atomic64_sub(rdsx_charge_of(dgram->hdr.len), &purge->rs->tx_charge);
	dgram->tx.sock = NULL;
	dgram->tx.peer_charged = false;
	rdsx_orphan_charge(purge->conn, dgram);
	return false;
}

static void rdsx_purge_orphan(struct rdsx_purge *purge)
{
	rdsx_zerocopy_unshare(purge->conn, purge->rs);
	rdsx_txq_drop(purge->conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_orphan_or_drop, purge);
	purge->drop_rest = false;
}

/* close() calls this for a bound socket. Afterwards no datagram points to the socket. */
void rdsx_sock_orphan_txq(struct rdsx_sock *rs)
{
	struct rdsx_purge purge = { .rs = rs };
	struct sock *sk = &rs->sk;
	bool linger = sock_flag(sk, SOCK_LINGER);
	long timeout = min_t(unsigned long, READ_ONCE(sk->sk_lingertime), MAX_SCHEDULE_TIMEOUT);

	if (linger && !timeout) {
		rdsx_sock_visit_conns(&purge, rdsx_purge_cancel);
		rdsx_quiesce_wait(rs, true);
		return;
	}
	rdsx_sock_visit_conns(&purge, rdsx_purge_request_ack);
	/* An exiting process does not linger, since no signal could interrupt the wait. */
	if (linger && !(current->flags & PF_EXITING))
		wait_event_interruptible_timeout(*sk_sleep(sk), !atomic64_read(&rs->tx_charge),
						 timeout);
	rdsx_sock_visit_conns(&purge, rdsx_purge_orphan);
	rdsx_quiesce_wait(rs, true);
}
