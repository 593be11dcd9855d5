// SPDX-License-Identifier: GPL-2.0
/*
 * Parting a socket from the datagrams that it has queued. Cancelling drops
 * them. Closing leaves them to their connections as orphans for a while, so
 * that a program can send and exit.
 */
#include "owner.h"

struct rdsx_parting {
	struct rdsx_sock	*rs;
	struct rdsx_conn	*conn;
	const struct rdsx_name	*to;	/* NULL for every destination */
	bool			full;	/* no room for more orphans */
	bool			cut;	/* a transfer on @conn has been dropped */
};

/* Visits the connections that may hold the socket's datagrams, while it has any. */
static void rdsx_sock_visit_conns(struct rdsx_parting *parting,
				  void (*visit)(struct rdsx_parting *))
{
	struct rdsx_sock *rs = parting->rs;
	struct rdsx_local *local = rs->local;

	if (!atomic64_read(&rs->tx_charge))
		return;
	mutex_lock(&local->lock);
	list_for_each_entry(parting->conn, &local->conn_list, local_node) {
		visit(parting);
		if (!atomic64_read(&rs->tx_charge))
			break;
	}
	mutex_unlock(&local->lock);
}

static bool rdsx_match_cancelled(struct rdsx_dgram *dgram, void *arg)
{
	const struct rdsx_parting *parting = arg;
	u16 port = dgram->has_extra ? dgram->tx.extra->port : dgram->label.dport;

	if (dgram->tx.sock != parting->rs || (parting->to && port != parting->to->port))
		return false;
	rdsx_recall_mark(parting->conn, dgram);
	return true;
}

static void rdsx_cancel_on(struct rdsx_parting *parting)
{
	rdsx_txq_drop(parting->conn, RDSX_COUNT_SEND_DROP_CANCELLED, rdsx_match_cancelled, parting);
}

/* Drops what a bound socket has queued for @to, or for anybody if that is NULL. */
void rdsx_sock_cancel(struct rdsx_sock *rs, const struct rdsx_name *to)
{
	struct rdsx_parting parting = { .rs = rs, .to = to };
	struct rdsx_conn_key key;

	if (to) {
		rdsx_sock_key(rs, to, &key);
		parting.conn = rdsx_conn_find(rs->local, &key);
		if (!parting.conn)
			return;
		rdsx_cancel_on(&parting);
		rdsx_conn_put(parting.conn);
	} else {
		rdsx_sock_visit_conns(&parting, rdsx_cancel_on);
	}
	rdsx_recall_wait(rs);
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

static void rdsx_hurry_on(struct rdsx_parting *parting)
{
	struct rdsx_conn *conn = parting->conn;
	bool found;

	spin_lock_bh(&conn->lock);
	found = rdsx_mark_urgent(&conn->tx.sent, parting->rs);
	found |= rdsx_mark_urgent(&conn->tx.unsent, parting->rs);
	if (found)
		rdsx_txq_hurry(conn);
	spin_unlock_bh(&conn->lock);
	if (found)
		rdsx_conn_transmit(conn);
}

static void rdsx_orphan_due(struct rdsx_conn *conn, unsigned long expires)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	if (tx->has_orphans && time_after_eq(expires, tx->orphans_expire))
		return;
	tx->has_orphans = true;
	tx->orphans_expire = expires;
	rdsx_conn_wake_at(conn, expires);
}

/*
 * A transfer that no link has begun is dropped: the user may reuse its memory now.
 * Once one datagram is dropped all later ones are, so that what arrives has no gap.
 */
static bool rdsx_match_no_room(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_parting *parting = arg;
	struct rdsx_net *rn = parting->rs->rn;

	if (dgram->tx.sock != parting->rs)
		return false;
	rdsx_recall_mark(parting->conn, dgram);
	if (atomic_long_read(&rn->orphan_bytes) + dgram->truesize >
	    READ_ONCE(rn->settings.max_orphan_bytes))
		parting->full = true;
	if (rdsx_dgram_transfers(dgram) && dgram->label.seq > parting->conn->tx.begun)
		parting->cut = true;
	if (parting->full || parting->cut)
		return true;

	atomic_long_add(dgram->truesize, &rn->orphan_bytes);
	atomic64_sub(rdsx_charge_of(dgram->label.len), &parting->rs->tx_charge);
	dgram->tx.sock = NULL;
	dgram->tx.tied = false;
	dgram->tx.orphan = true;
	dgram->tx.expires = jiffies + READ_ONCE(rn->settings.orphan_timeout);
	rdsx_orphan_due(parting->conn, dgram->tx.expires);
	return false;
}

static void rdsx_orphan_on(struct rdsx_parting *parting)
{
	rdsx_txq_drop(parting->conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_no_room, parting);
	parting->cut = false;
}

/* For a bound socket that closes. Afterwards no datagram points to it. */
void rdsx_sock_abandon(struct rdsx_sock *rs)
{
	struct rdsx_parting parting = { .rs = rs };
	struct sock *sk = &rs->sk;
	bool linger = sock_flag(sk, SOCK_LINGER);
	long timeout = min_t(unsigned long, READ_ONCE(sk->sk_lingertime), MAX_SCHEDULE_TIMEOUT);

	if (linger && !timeout) {
		rdsx_sock_cancel(rs, NULL);
		return;
	}
	rdsx_sock_visit_conns(&parting, rdsx_hurry_on);
	/* A process that exits does not wait: no signal could stop it. */
	if (linger && !(current->flags & PF_EXITING))
		wait_event_interruptible_timeout(*sk_sleep(sk), !atomic64_read(&rs->tx_charge),
						 timeout);
	rdsx_sock_visit_conns(&parting, rdsx_orphan_on);
	rdsx_recall_wait(rs);
}

static bool rdsx_match_expired(struct rdsx_dgram *dgram, void *conn)
{
	if (!dgram->tx.orphan)
		return false;
	if (time_after_eq(jiffies, dgram->tx.expires))
		return true;
	rdsx_orphan_due(conn, dgram->tx.expires);
	return false;
}

/* From the connection's work item. */
void rdsx_orphans_expire(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	bool due;

	spin_lock_bh(&conn->lock);
	due = tx->has_orphans && time_after_eq(jiffies, tx->orphans_expire);
	if (due)
		tx->has_orphans = false;
	else if (tx->has_orphans)
		rdsx_conn_wake_at(conn, tx->orphans_expire);
	spin_unlock_bh(&conn->lock);

	if (due)
		rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_expired, conn);
}
