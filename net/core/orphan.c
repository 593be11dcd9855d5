// SPDX-License-Identifier: GPL-2.0
/*
 * Parting a socket from the datagrams that it has queued. Cancelling drops
 * them. Closing leaves them to their connections as orphans, so that a program
 * can send and exit. Orphans are given up only when their peer is unreachable.
 */
#include "owner.h"

struct rdsx_purge {
	struct rdsx_sock		*rs;
	struct rdsx_conn		*conn;
	const struct rdsx_endpoint	*to;	/* NULL for every destination */
	bool				full;	/* no room for more orphans */
	bool				cut;	/* a datagram on @conn could not become an orphan */
};

/* Visits the connections that may hold the socket's datagrams, while it has any. */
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

/* Drops what a bound socket has queued for @to, or for anybody if that is NULL. */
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

/* Orphans hold the namespace, as those of TCP do, or its interfaces would go under them. */
static void rdsx_orphan_charge(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	atomic_long_add(dgram->truesize, &conn->rn->orphan_bytes);
	dgram->tx.orphan = true;
	dgram->tx.closed = jiffies;
	if (tx->orphans++)
		return;
	tx->first_closed = dgram->tx.closed;
	/* An earlier time does not count, and may be too old to compare. */
	conn->reachable = dgram->tx.closed;
	/* A kernel socket may close while its namespace is ending. */
	tx->held_net = maybe_get_net(conn->rn->net);
	if (conn->state != RDSX_CONN_UP)
		rdsx_conn_wake(conn);
}

void rdsx_orphan_uncharge(struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	atomic_long_sub(dgram->truesize, &conn->rn->orphan_bytes);
	if (!--tx->orphans && tx->held_net)
		put_net(tx->held_net);
}

/*
 * A transfer that no link has begun is dropped: the user may reuse its memory now.
 * Once one datagram is dropped all later ones are, so that what arrives has no gap.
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
		purge->full = true;
	if (rdsx_dgram_has_rdma_ops(dgram) && dgram->hdr.seq > purge->conn->tx.last_sent)
		purge->cut = true;
	/* Memory ran out for its copy. */
	if (rdsx_dgram_is_zerocopy(dgram) && !rdsx_dgram_has_rdma_ops(dgram))
		purge->cut = true;
	if (purge->full || purge->cut)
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
	purge->cut = false;
}

/* For a bound socket that closes. Afterwards no datagram points to it. */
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
	/* A process that exits does not wait: no signal could stop it. */
	if (linger && !(current->flags & PF_EXITING))
		wait_event_interruptible_timeout(*sk_sleep(sk), !atomic64_read(&rs->tx_charge),
						 timeout);
	rdsx_sock_visit_conns(&purge, rdsx_purge_orphan);
	rdsx_quiesce_wait(rs, true);
}

static bool rdsx_match_expired(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_conn *conn = arg;
	unsigned long timeout = READ_ONCE(conn->rn->settings.orphan_timeout);

	if (!dgram->tx.orphan)
		return false;
	if (time_after_eq(jiffies, dgram->tx.closed + timeout))
		return true;
	if (time_before(dgram->tx.closed, conn->tx.first_closed))
		conn->tx.first_closed = dgram->tx.closed;
	return false;
}

/* Return: whether an orphan may have expired. If not, the work item is woken when one does. */
static bool rdsx_orphans_due(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	unsigned long when;
	bool due;

	spin_lock_bh(&conn->lock);
	when = time_after(tx->first_closed, conn->reachable) ? tx->first_closed : conn->reachable;
	when += READ_ONCE(conn->rn->settings.orphan_timeout);
	due = tx->orphans && time_after_eq(jiffies, when);
	if (due)
		tx->first_closed = jiffies;
	else if (tx->orphans)
		rdsx_conn_wake_at(conn, when);
	spin_unlock_bh(&conn->lock);
	return due;
}

/* From the connection's work item. The time counts from the close, if that came last. */
void rdsx_orphans_expire(struct rdsx_conn *conn)
{
	while (conn->state != RDSX_CONN_UP && rdsx_orphans_due(conn))
		rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_expired, conn);
}
