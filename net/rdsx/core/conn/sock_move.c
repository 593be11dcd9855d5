// SPDX-License-Identifier: GPL-2.0
/*
 * Moving a socket between a connection and the one that it falls back to.
 *
 * The two have their own sequence numbers. So a socket moves with all its queue, and only if the
 * peer can have none of that. A move holds both locks, that of the connection that falls back
 * first. A send that has chosen the old connection learns of the move under its lock.
 */
#include <linux/delay.h>

#include "conn.h"

/* How long a connection stops sending, at most, so that busy sockets can leave it. */
#define RDSX_RETURN_PAUSE_MS	50

/* Turns @key into that of the connection that it falls back to. Return: whether there is one. */
bool rdsx_fallback_key(struct rdsx_conn_key *key)
{
	if (rdsx_key_needs_join(key))
		key->lane = 0;
	else if (key->type != RDS_TRANS_TCP)
		key->type = RDS_TRANS_TCP;
	else
		return false;
	if (key->type == RDS_TRANS_TCP)
		key->tos = 0;
	return true;
}

/*
 * Finds the connection that has the socket's datagrams for @key, starting from @sp. This
 * consumes the caller's reference to the connection of @sp.
 *
 * Return: as rdsx_sock_peer_find().
 */
struct rdsx_sock_peer *rdsx_fallback_follow(struct rdsx_sock_peer *sp,
					    const struct rdsx_conn_key *key)
{
	while (sp) {
		struct rdsx_conn_key next = sp->key.conn;
		struct rdsx_conn *conn = sp->conn;
		u8 where;

		/* The lock waits for a move that is half done. */
		spin_lock_bh(&conn->lock);
		where = sp->where;
		spin_unlock_bh(&conn->lock);
		if (where == RDSX_SOCK_HERE)
			break;
		if (where == RDSX_SOCK_FALLEN_BACK)
			rdsx_fallback_key(&next);
		else
			next = *key;
		sp = rdsx_sock_peer_find(sp->key.rs, &next);
		rdsx_conn_put(conn);
	}
	return sp;
}

/* Return: whether @sp may fall back, as far as its socket has a say. */
bool rdsx_sock_peer_may_move(const struct rdsx_sock_peer *sp)
{
	return sp->where == RDSX_SOCK_HERE &&
	       (!sp->chose_transport || rdsx_key_needs_join(&sp->conn->key));
}

/* Return: whether the peer has restarted since @from was up, and so has nothing of its queue. */
static bool rdsx_peer_restarted_since(const struct rdsx_conn *from, const struct rdsx_conn *to)
{
	u32 features = to->state == RDSX_CONN_UP ? to->link->features : RDSX_FEATURE_JOIN;

	/* The peer knew JOIN when @from was up. */
	if (rdsx_key_needs_join(&from->key) && !(features & RDSX_FEATURE_JOIN))
		return true;
	return features & RDSX_FEATURE_GENERATION && from->peer_incarnation &&
	       upper_32_bits(from->peer_incarnation ^ to->link->peer_incarnation);
}

/* A datagram has no number while its operations are in flight. */
static bool rdsx_link_holds_rdma(const struct rdsx_link *link, const struct rdsx_dgram *dgram)
{
	if (!link || !dgram->has_ctx)
		return false;
	return !list_empty(&dgram->tx.ctx->transfer_node) || rdsx_tx_ctx_in_doubt(dgram->tx.ctx);
}

/*
 * A datagram in segments gets its number with the last, and the peer delivers nothing before that.
 *
 * Return: whether the peer can have none of the datagrams of @sp, nor a link any of it.
 */
static bool rdsx_sock_peer_unsent(const struct rdsx_sock_peer *sp, const struct rdsx_conn *to)
{
	const struct rdsx_conn *from = sp->conn;
	const struct rdsx_dgram *dgram;

	if (from->rewinding)
		return list_empty(&sp->dgrams);
	if (from->state != RDSX_CONN_UP && rdsx_peer_restarted_since(from, to))
		return true;
	list_for_each_entry(dgram, &sp->dgrams, tx.sp_node)
		if (dgram->hdr.seq || rdsx_link_holds_rdma(from->link, dgram))
			return false;
	return true;
}

/* Lets @to take the place of @from, whose state becomes @where. The socket's rx_lock is free. */
static void rdsx_sock_peer_hand_over(struct rdsx_sock_peer *from, struct rdsx_sock_peer *to,
				     enum rdsx_sock_where where)
{
	struct rdsx_sock *rs = from->rs;
	struct rdsx_dgram *dgram;

	rdsx_fence_undo(from->conn, &from->fence);
	rdsx_flow_stop(&from->conn->tx, &from->flow);
	list_for_each_entry(dgram, &from->dgrams, tx.sp_node) {
		if (dgram->tx.peer_charged)
			rdsx_peer_sndbuf_move(from, to, dgram->hdr.len);
		dgram->tx.sp = to;
		rdsx_txq_move(from->conn, to->conn, dgram);
	}
	list_splice_tail_init(&from->dgrams, &to->dgrams);
	WRITE_ONCE(to->has_options, from->has_options);

	/* Under this lock, a poll finds the socket on exactly one of the two. */
	spin_lock(&rs->rx_lock);
	WRITE_ONCE(from->where, where);
	WRITE_ONCE(to->where, RDSX_SOCK_HERE);
	if (!to->nr_events) {
		to->unreachable = from->unreachable;
		to->read_unreachable = from->unreachable;
	}
	WRITE_ONCE(rs->nr_moves, rs->nr_moves + 1);
	spin_unlock(&rs->rx_lock);
	rdsx_monitor_update(from);
	rdsx_monitor_update(to);
}

/* close() works on the datagrams of such an entry with the lock dropped, and then orphans them. */
static bool rdsx_sock_peer_closing(struct rdsx_sock_peer *sp)
{
	bool closing;

	spin_lock(&sp->rs->rx_lock);
	closing = list_empty(&sp->sock_node);
	spin_unlock(&sp->rs->rx_lock);
	return closing;
}

/* Return: false if the socket must be tried again, as memory ran out or it is closing. */
static bool rdsx_sock_peer_fall_back(struct rdsx_sock_peer *from, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *to;

	to = rdsx_sock_peer_closing(from) ? NULL : rdsx_sock_peer_get(from->rs, conn);
	if (!to || rdsx_sock_peer_closing(to))
		return false;
	rdsx_sock_peer_hand_over(from, to, RDSX_SOCK_FALLEN_BACK);
	from->conn->fallback->nr_socks++;
	return true;
}

/* @conn is not up. Return: the number of its sockets that have fallen back. */
unsigned int rdsx_socks_fall_back(struct rdsx_conn *conn)
{
	struct rdsx_conn *to = conn->fallback->to;
	struct rdsx_sock_peer *sp, *next;
	unsigned int count = 0;

	spin_lock_bh(&conn->lock);
	spin_lock_nested(&to->lock, SINGLE_DEPTH_NESTING);
	/* Orphans go first, since a new socket may have the port of a closed one. */
	list_for_each_entry_safe(sp, next, &conn->tx.orphans, conn_node) {
		if (!rdsx_sock_peer_may_move(sp) || !rdsx_sock_peer_unsent(sp, to))
			continue;
		rdsx_orphans_move(sp, to);
		count++;
	}
	list_for_each_entry(sp, &conn->sock_peers, conn_node) {
		if (!rdsx_sock_peer_may_move(sp) || !rdsx_sock_peer_unsent(sp, to))
			continue;
		if (rdsx_sock_peer_fall_back(sp, to))
			count++;
		else
			rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
	}
	spin_unlock(&to->lock);
	spin_unlock_bh(&conn->lock);
	return count;
}

/* Return: whether a socket has stayed that only waits for an ACK or a result. */
static bool rdsx_socks_try_return(struct rdsx_conn *conn)
{
	struct rdsx_fallback *fallback = conn->fallback;
	struct rdsx_sock_peer *sp, *other;
	bool busy = false;

	spin_lock_bh(&conn->lock);
	spin_lock_nested(&fallback->to->lock, SINGLE_DEPTH_NESTING);
	list_for_each_entry(sp, &conn->sock_peers, conn_node) {
		if (sp->where != RDSX_SOCK_FALLEN_BACK || rdsx_sock_peer_closing(sp))
			continue;
		other = rdsx_sock_peer_lookup(sp->rs, &fallback->to->key);
		if (!other || other->where != RDSX_SOCK_HERE || rdsx_sock_peer_closing(other))
			continue;
		if (!rdsx_sock_peer_unsent(other, conn)) {
			busy = fallback->to->state == RDSX_CONN_UP;
			continue;
		}
		rdsx_sock_peer_hand_over(other, sp, RDSX_SOCK_RETURNED);
		fallback->nr_socks--;
	}
	spin_unlock(&fallback->to->lock);
	spin_unlock_bh(&conn->lock);
	return busy;
}

static void rdsx_conn_pause(struct rdsx_conn *conn, bool on)
{
	spin_lock_bh(&conn->lock);
	if (conn->state == RDSX_CONN_UP) {
		rdsx_txq_request_ack(conn);
		rdsx_link_set_stopped(conn->link, RDSX_STOP_RETURN, on);
	}
	spin_unlock_bh(&conn->lock);
	rdsx_conn_wake(conn);
}

/* @conn is up. A busy socket always has something in flight, unless the other connection pauses. */
void rdsx_socks_return(struct rdsx_conn *conn)
{
	unsigned long end = jiffies + msecs_to_jiffies(RDSX_RETURN_PAUSE_MS);

	if (!rdsx_socks_try_return(conn))
		return;
	rdsx_conn_pause(conn->fallback->to, true);
	do {
		fsleep(2 * USEC_PER_MSEC);
	} while (rdsx_socks_try_return(conn) && time_before(jiffies, end));
	rdsx_conn_pause(conn->fallback->to, false);
}
