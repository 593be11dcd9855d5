// SPDX-License-Identifier: GPL-2.0
/*
 * Orphans, the datagrams of closed sockets. They are dropped only when their peer stays
 * unreachable. Their limit refuses new sends instead, since close() can report no error.
 */
#include "conn.h"

/* A user with less than this part of max_orphan_bytes is never refused. */
#define RDSX_ORPHANS_FLOOR_SHIFT	6

/* Adds @sp, which has @bytes of orphans, to its connection. */
static void rdsx_orphans_add(struct rdsx_sock_peer *sp, size_t bytes)
{
	struct rdsx_conn *conn = sp->conn;
	struct rdsx_txq *tx = &conn->tx;

	sp->since = jiffies;
	WRITE_ONCE(tx->orphan_bytes, tx->orphan_bytes + bytes);
	list_add_tail(&sp->conn_node, &tx->orphans);
	if (!list_is_singular(&tx->orphans))
		return;

	/* An earlier time does not count for orphans, and may be too old for time_after(). */
	conn->reachable_at = sp->since;
	/*
	 * Orphans pin the namespace, as TCP's do, or its interfaces could go before they are
	 * sent. A kernel socket may close while its namespace is being destroyed.
	 */
	tx->held_net = maybe_get_net(conn->rn->net);
	if (conn->state != RDSX_CONN_UP)
		rdsx_conn_wake(conn);
}

/* Makes orphans of the datagrams of a closing socket, and frees @sp if it has none. */
void rdsx_orphans_adopt(struct rdsx_sock_peer *sp)
{
	struct rdsx_share *share = sp->rs->share;
	struct rdsx_dgram *dgram;
	size_t bytes = 0;

	/* The socket's charges no longer matter. */
	rdsx_sock_peer_detach(sp);
	if (list_empty(&sp->dgrams)) {
		rdsx_sock_peer_free(sp);
		return;
	}
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node)
		bytes += dgram->truesize;
	sp->share = rdsx_share_get(share);
	rdsx_share_add(share, RDSX_RES_ORPHANS, bytes);
	rdsx_orphans_add(sp, bytes);
}

/* Moves a closed socket's orphans from a connection that is not up. The caller holds both locks. */
void rdsx_orphans_move(struct rdsx_sock_peer *sp, struct rdsx_conn *to)
{
	struct rdsx_conn *from = sp->conn;
	struct rdsx_dgram *dgram;
	size_t bytes = 0;

	rdsx_flow_stop(&from->tx, &sp->flow);
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node) {
		bytes += dgram->truesize;
		rdsx_txq_move(from, to, dgram);
	}
	list_del(&sp->conn_node);
	sp->conn = to;
	rdsx_orphans_add(sp, bytes);

	WRITE_ONCE(from->tx.orphan_bytes, from->tx.orphan_bytes - bytes);
	if (list_empty(&from->tx.orphans) && from->tx.held_net)
		put_net(from->tx.held_net);
}

/*
 * One peer stops a user's sends before it has filled that user's share, so that other peers
 * can still be reached. A connection that is up and has few orphans is never refused.
 *
 * Return: whether orphans forbid a send on @conn, which is NULL if it does not exist yet.
 */
bool rdsx_orphans_forbid_send(struct rdsx_sock *rs, const struct rdsx_conn *conn)
{
	struct rdsx_share *share = rs->share;
	size_t used = atomic_long_read(&share->used[RDSX_RES_ORPHANS]);
	size_t limit = min(READ_ONCE(rs->rn->settings.max_orphan_bytes),
			   READ_ONCE(rdsx_net(&init_net)->settings.max_orphan_bytes));

	/* All the namespaces that a user makes have one floor, which is that user's. */
	if (rs->rn->net->user_ns != &init_user_ns)
		used = atomic_long_read(&rs->rn->share->parent->used[RDSX_RES_ORPHANS]);
	if (used <= limit >> RDSX_ORPHANS_FLOOR_SHIFT)
		return false;
	if (conn && min(used, READ_ONCE(conn->tx.orphan_bytes)) > limit / 4)
		return true;
	return (!conn || READ_ONCE(conn->state) != RDSX_CONN_UP) &&
	       !rdsx_share_fits(share, RDSX_RES_ORPHANS, 0, 0);
}

/* Return: whether the oldest orphans have expired and are now on @gone. */
static bool rdsx_orphans_take_expired(struct rdsx_conn *conn, struct list_head *gone)
{
	struct rdsx_sock_peer *sp;
	struct rdsx_dgram *dgram;
	unsigned long when;

	sp = list_first_entry_or_null(&conn->tx.orphans, struct rdsx_sock_peer, conn_node);
	if (!sp)
		return false;
	when = time_after(sp->since, conn->reachable_at) ? sp->since : conn->reachable_at;
	when += READ_ONCE(conn->rn->settings.orphan_timeout);
	if (time_before(jiffies, when)) {
		rdsx_conn_wake_at(conn, when);
		return false;
	}
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node)
		list_move_tail(&dgram->node, gone);
	rdsx_txq_remove(conn, gone);
	return true;
}

/*
 * The work item calls this to drop expired orphans. The timeout counts from the socket's
 * close or from when the peer was last reachable, whichever is later.
 */
void rdsx_orphans_expire(struct rdsx_conn *conn)
{
	bool expired = conn->state != RDSX_CONN_UP;

	while (expired) {
		LIST_HEAD(gone);

		spin_lock_bh(&conn->lock);
		expired = rdsx_orphans_take_expired(conn, &gone);
		spin_unlock_bh(&conn->lock);
		rdsx_txq_free_dropped(conn, RDSX_COUNT_SEND_DROP_CLOSED, &gone);
	}
}
