// SPDX-License-Identifier: GPL-2.0
/*
 * Deciding when sockets fall back, from a connection that the peer cannot have to one that it
 * can: from RDMA to TCP, or from a lane or TOS that needs a JOIN to the connection that needs
 * none. That one may fall back in turn. sock_move.c moves the sockets.
 */
#include "path.h"

/* How long an attempt may take before the other connection is tried too. */
#define RDSX_FALLBACK_DELAY	(HZ / 2)
/* How long the other must be up before we conclude from that alone what the peer lacks. */
#define RDSX_FALLBACK_GRACE	HZ
#define RDSX_RETURN_INTERVAL	HZ

/* What a connection knows of its peer. The low byte is the transport of the peer's address. */
#define RDSX_PEER_UP		BIT(8)
#define RDSX_PEER_JOINS		BIT(9)
#define RDSX_PEER_TOLD		BIT(10)	/* the low byte is valid */
#define RDSX_PEER_OFF_TCP	BIT(11)
#define RDSX_PEER_LACKS		BIT(12)	/* the connection is down, and falls back itself */

static u32 rdsx_conn_peer(struct rdsx_conn *conn)
{
	struct rdsx_link_status status = {};

	lockdep_assert_held(&conn->lock);
	if (conn->state != RDSX_CONN_UP)
		return conn->fallback && READ_ONCE(conn->fallback->peer_lacks) ?
		       RDSX_PEER_LACKS : 0;
	rdsx_link_get_status(conn->link, &status);
	return RDSX_PEER_UP | (status.features & RDSX_FEATURE_JOIN ? RDSX_PEER_JOINS : 0) |
	       (status.has_peer_transport ? RDSX_PEER_TOLD | status.peer_transport : 0) |
	       (conn->link->trans->mr_ops ? RDSX_PEER_OFF_TCP : 0);
}

/* Wakes the connections that fall back to @conn, if it has learnt something of the peer. */
void rdsx_fallback_announce(struct rdsx_conn *conn)
{
	struct rdsx_fallback *fallback;

	if (likely(hlist_empty(&conn->fallbacks)))
		return;
	spin_lock_bh(&conn->lock);
	hlist_for_each_entry(fallback, &conn->fallbacks, node)
		if (fallback->peer != rdsx_conn_peer(conn))
			rdsx_conn_wake(fallback->from);
	spin_unlock_bh(&conn->lock);
}

static bool rdsx_fallback_awaited(struct rdsx_conn *conn)
{
	struct rdsx_fallback *fallback;
	bool awaited = false;

	if (likely(hlist_empty(&conn->fallbacks)))
		return false;
	spin_lock_bh(&conn->lock);
	hlist_for_each_entry(fallback, &conn->fallbacks, node)
		awaited |= READ_ONCE(fallback->waiting);
	spin_unlock_bh(&conn->lock);
	return awaited;
}

/* Return: whether a socket that may fall back is waiting for @conn. */
static bool rdsx_fallback_needed(struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp;
	bool needed;

	if (!rdsx_key_needs_join(&conn->key) &&
	    (conn->key.type == RDS_TRANS_TCP || !READ_ONCE(conn->rn->settings.tcp_fallback)))
		return false;
	needed = rdsx_fallback_awaited(conn);
	spin_lock_bh(&conn->lock);
	list_for_each_entry(sp, &conn->sock_peers, conn_node)
		needed |= rdsx_sock_peer_may_move(sp) &&
			  !(list_empty(&sp->dgrams) && list_empty(&sp->monitor_node));
	list_for_each_entry(sp, &conn->tx.orphans, conn_node)
		needed |= rdsx_sock_peer_may_move(sp);
	spin_unlock_bh(&conn->lock);
	return needed;
}

/* Return: whether an attempt has failed, or has run for @delay. The work item is woken for that. */
static bool rdsx_conn_has_tried(struct rdsx_conn *conn, unsigned long delay)
{
	return conn->retries || (conn->link && rdsx_link_overdue(conn->link, delay));
}

/*
 * A peer that has had RDMA is more likely down than changed, and a listed one has TCP among
 * its paths. So those cost a second connection only after a while.
 */
static bool rdsx_fallback_due(struct rdsx_conn *conn)
{
	const struct rdsx_cause *cause = conn->stats.attempt_cause;
	unsigned long when = conn->changed;

	/* An rdsx peer that rejects us has RDMA, and may be short of connections already. */
	if (!rdsx_key_needs_join(&conn->key) && cause && cause->reject)
		return false;
	if (!rdsx_key_needs_join(&conn->key) && conn->was_up)
		when += READ_ONCE(conn->rn->settings.idle_timeout);
	else if (!rdsx_key_needs_join(&conn->key) && conn->paths && conn->paths->listed)
		when += 2 * RDSX_FALLBACK_GRACE;
	if (time_after_eq(jiffies, when))
		return rdsx_conn_has_tried(conn, RDSX_FALLBACK_DELAY);
	rdsx_conn_wake_at(conn, when);
	return false;
}

/* Ties @conn to the connection that it falls back to, if that exists or is due. */
static void rdsx_fallback_begin(struct rdsx_conn *conn)
{
	struct rdsx_conn_key key = conn->key;
	struct rdsx_fallback *fallback;
	struct rdsx_conn *to;

	rdsx_fallback_key(&key);
	to = rdsx_conn_find(conn->laddr, &key);
	if (!to && rdsx_transport_loaded(key.type) && rdsx_fallback_due(conn))
		to = rdsx_conn_get(conn->laddr, &key, conn->share);
	if (!to)
		return;
	fallback = IS_ERR(to) ? NULL : kzalloc(sizeof(*fallback), GFP_KERNEL);
	if (!fallback) {
		if (!IS_ERR(to))
			rdsx_conn_put(to);
		rdsx_conn_wake_at(conn, jiffies + RDSX_FALLBACK_DELAY);
		return;
	}

	fallback->from = conn;
	fallback->to = to;
	fallback->retry_at = jiffies;
	spin_lock_bh(&conn->lock);
	spin_lock_nested(&to->lock, SINGLE_DEPTH_NESTING);
	conn->fallback = fallback;
	hlist_add_head(&fallback->node, &to->fallbacks);
	spin_unlock(&to->lock);
	spin_unlock_bh(&conn->lock);
}

/* Cuts that tie, unless a socket has fallen back. */
void rdsx_fallback_end(struct rdsx_conn *conn)
{
	struct rdsx_fallback *fallback = conn->fallback;
	bool unused;

	if (!fallback)
		return;
	spin_lock_bh(&conn->lock);
	unused = !fallback->nr_socks;
	if (unused)
		conn->fallback = NULL;
	spin_unlock_bh(&conn->lock);
	if (!unused)
		return;

	spin_lock_bh(&fallback->to->lock);
	hlist_del_init(&fallback->node);
	spin_unlock_bh(&fallback->to->lock);
	rdsx_conn_put(fallback->to);
	kfree(fallback);
}

/* Return: whether the peer says that its address has the transport of @conn. */
static bool rdsx_peer_has_transport(const struct rdsx_conn *conn, u32 peer)
{
	return !rdsx_key_needs_join(&conn->key) &&
	       (peer & RDSX_PEER_OFF_TCP || (peer & RDSX_PEER_TOLD && (u8)peer == conn->key.type));
}

/* Return: whether the peer cannot have @conn, to judge by the connection that it falls back to. */
static bool rdsx_peer_lacks(struct rdsx_conn *conn, u32 peer)
{
	unsigned long when = READ_ONCE(conn->fallback->to->changed) + RDSX_FALLBACK_GRACE;
	bool joins = peer & RDSX_PEER_JOINS;

	if (peer & RDSX_PEER_LACKS)
		return true;
	if (!(peer & RDSX_PEER_UP) || rdsx_peer_has_transport(conn, peer))
		return false;
	if (rdsx_key_needs_join(&conn->key) ? !joins :
	    peer & RDSX_PEER_TOLD && !(joins && conn->paths && conn->paths->listed))
		return true;
	if (time_after_eq(jiffies, when))
		return rdsx_conn_has_tried(conn, RDSX_FALLBACK_GRACE);
	rdsx_conn_wake_at(conn, when);
	return false;
}

static void rdsx_fallback_move(struct rdsx_conn *conn)
{
	struct rdsx_conn *to = conn->fallback->to;
	unsigned int count = rdsx_socks_fall_back(conn);

	if (!count)
		return;

	/* A sender may be waiting for a port in the map of a link that is long gone. */
	rdsx_cong_map_forget(conn);
	rdsx_conn_wake(to);
	rdsx_count_add(conn->rn, CONN_FALLBACK, count);
	if (conn->fallback->used)
		return;
	conn->fallback->used = true;
	if (rdsx_key_needs_join(&conn->key))
		pr_info_ratelimited("%pI6c takes no join from %pI6c: TOS %u, lane %u falls back to its first connection\n",
				    &conn->tuple.faddr, &conn->tuple.laddr, conn->key.tos,
				    conn->key.lane);
	else
		pr_warn_ratelimited("%pI6c has no %s for %pI6c: falling back to TCP; see net.rds.tcp_fallback\n",
				    &conn->tuple.faddr, rdsx_transport_name(conn->key.type),
				    &conn->tuple.laddr);
}

/* Return: whether to try @conn again, for the sake of the sockets that have fallen back. */
static bool rdsx_fallback_retry_due(struct rdsx_conn *conn, u32 peer)
{
	struct rdsx_fallback *fallback = conn->fallback;

	/* A peer that has left the other connection may be back with this one alone. */
	if (rdsx_peer_has_transport(conn, peer) || (!peer && !rdsx_txq_empty(&fallback->to->tx)))
		return true;
	if (!peer) {
		rdsx_conn_wake_at(conn, jiffies + RDSX_FALLBACK_GRACE);
		return false;
	}
	if (fallback->retries != conn->retries) {
		fallback->retries = conn->retries;
		fallback->retry_at = jiffies + READ_ONCE(conn->rn->settings.idle_timeout);
	}
	if (time_after_eq(jiffies, fallback->retry_at))
		return true;
	rdsx_conn_wake_at(conn, fallback->retry_at);
	return false;
}

/* Return: as rdsx_fallback_service(), for a connection that is not up. */
static bool rdsx_fallback_while_down(struct rdsx_conn *conn)
{
	bool needed = rdsx_fallback_needed(conn), waiting;
	struct rdsx_fallback *fallback;
	u32 peer;

	if (needed && !conn->fallback)
		rdsx_fallback_begin(conn);
	fallback = conn->fallback;
	if (!fallback)
		return false;

	spin_lock_bh(&fallback->to->lock);
	peer = rdsx_conn_peer(fallback->to);
	fallback->peer = peer;
	spin_unlock_bh(&fallback->to->lock);
	fallback->return_at = jiffies;
	WRITE_ONCE(fallback->peer_lacks, needed && rdsx_peer_lacks(conn, peer));
	if (fallback->peer_lacks)
		rdsx_fallback_move(conn);

	waiting = needed && !(peer & RDSX_PEER_UP) && rdsx_fallback_due(conn);
	if (waiting != fallback->waiting) {
		WRITE_ONCE(fallback->waiting, waiting);
		rdsx_conn_wake(fallback->to);
	}
	/* The tie lasts while the other connection is up, so that new sockets move at once. */
	if (!needed && !(peer && fallback->used))
		rdsx_fallback_end(conn);
	return conn->fallback && fallback->used && rdsx_fallback_retry_due(conn, peer);
}

/* The work item calls this. Return: whether @conn should connect even with nothing to send. */
bool rdsx_fallback_service(struct rdsx_conn *conn)
{
	if (conn->state != RDSX_CONN_UP)
		return rdsx_fallback_while_down(conn) || rdsx_fallback_awaited(conn);
	if (likely(!conn->fallback))
		return false;
	WRITE_ONCE(conn->fallback->waiting, false);
	if (time_after_eq(jiffies, conn->fallback->return_at)) {
		rdsx_socks_return(conn);
		conn->fallback->return_at = jiffies + RDSX_RETURN_INTERVAL;
	}
	rdsx_fallback_end(conn);
	if (conn->fallback)
		rdsx_conn_wake_at(conn, conn->fallback->return_at);
	return false;
}
