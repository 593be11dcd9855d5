// SPDX-License-Identifier: GPL-2.0
/*
 * The life of struct rdsx_sock_peer, which ties a socket to each connection that it has sent
 * on. Through it, close and cancel find the socket's own datagrams and visit no others.
 *
 * It lasts until its connection is freed, or until its socket has closed and its datagrams
 * are gone. So a user of the socket keeps it valid by a reference to the connection. Most
 * sends count themselves in sp->users instead, which shares no cache line with other sockets.
 */
#include <linux/rhashtable.h>

#include "conn.h"

static const struct rhashtable_params rdsx_sock_peer_params = {
	.head_offset		= offsetof(struct rdsx_sock_peer, hash_node),
	.key_offset		= offsetof(struct rdsx_sock_peer, key),
	.key_len		= sizeof(struct rdsx_sock_peer_key),
	.automatic_shrinking	= true,
};

/* An entry is added and removed under the lock of its connection. */
static struct rhashtable rdsx_sock_peers;

int __init rdsx_sock_peers_init(void)
{
	return rhashtable_init(&rdsx_sock_peers, &rdsx_sock_peer_params);
}

void rdsx_sock_peers_exit(void)
{
	rhashtable_destroy(&rdsx_sock_peers);
}

/* The result is valid under RCU, or under the lock of the connection of @key. */
struct rdsx_sock_peer *rdsx_sock_peer_lookup(struct rdsx_sock *rs, const struct rdsx_conn_key *key)
{
	struct rdsx_sock_peer_key both = { .conn = *key, .rs = rs };

	return rhashtable_lookup_fast(&rdsx_sock_peers, &both, rdsx_sock_peer_params);
}

/* Return: the socket's state for @key, valid until rdsx_sock_peer_unuse(); or NULL. */
struct rdsx_sock_peer *rdsx_sock_peer_use(struct rdsx_sock *rs, const struct rdsx_conn_key *key)
{
	struct rdsx_sock_peer *sp, *last;

	rcu_read_lock();
	last = READ_ONCE(rs->last_peer);
	if (last && ipv6_addr_equal(&last->key.conn.faddr, &key->faddr) &&
	    last->key.conn.scope == key->scope && last->key.conn.tos == key->tos &&
	    last->key.conn.type == key->type && last->key.conn.lane == key->lane)
		sp = last;
	else
		sp = rdsx_sock_peer_lookup(rs, key);
	if (sp && !refcount_inc_not_zero(&sp->users))
		sp = NULL;
	rcu_read_unlock();
	if (sp != last)
		/* Publishes @sp. The count keeps rdsx_sock_peer_detach() until afterwards. */
		smp_store_release(&rs->last_peer, sp);
	return sp;
}

/* Return: the socket's state for @key, with a reference to the connection; or NULL. */
struct rdsx_sock_peer *rdsx_sock_peer_find(struct rdsx_sock *rs, const struct rdsx_conn_key *key)
{
	struct rdsx_sock_peer *sp = rdsx_sock_peer_use(rs, key);

	if (sp) {
		refcount_inc(&sp->conn->ref);
		rdsx_sock_peer_unuse(sp);
	}
	return sp;
}

static struct rdsx_sock_peer *rdsx_sock_peer_alloc(struct rdsx_sock *rs, struct rdsx_conn *conn,
						   gfp_t gfp)
{
	struct rdsx_sock_peer *sp = kzalloc(sizeof(*sp), gfp);

	if (!sp)
		return NULL;
	sp->key.conn = conn->key;
	sp->key.rs = rs;
	sp->conn = conn;
	sp->rs = rs;
	refcount_set(&sp->users, 1);
	sp->chose_transport = rs->chose_transport;
	INIT_LIST_HEAD(&sp->dgrams);
	rdsx_flow_init(&sp->flow);
	rdsx_flow_init(&sp->fence.flow);
	INIT_LIST_HEAD(&sp->fence.blocked);
	INIT_LIST_HEAD(&sp->fence.node);
	INIT_LIST_HEAD(&sp->monitor_node);
	INIT_LIST_HEAD(&sp->event_node);
	return sp;
}

/*
 * Consumes @new. With @moving, the socket has an entry for that peer on another connection.
 *
 * Return: @new, the equal entry that was there, or NULL.
 */
static struct rdsx_sock_peer *rdsx_sock_peer_insert(struct rdsx_sock_peer *new, bool moving)
{
	struct rdsx_sock_peer *sp;

	lockdep_assert_held(&new->conn->lock);
	sp = rhashtable_lookup_get_insert_fast(&rdsx_sock_peers, &new->hash_node,
					       rdsx_sock_peer_params);
	if (sp) {
		kfree(new);
		return IS_ERR(sp) ? NULL : sp;
	}
	list_add_tail(&new->conn_node, &new->conn->sock_peers);
	spin_lock(&new->rs->rx_lock);
	list_add_tail(&new->sock_node, &new->rs->sock_peers);
	if (!moving && new->rs->nr_freed_peers)
		new->rs->nr_freed_peers--;
	spin_unlock(&new->rs->rx_lock);
	return new;
}

/* The caller holds a reference to @conn. Return: the socket's state on it, or NULL. */
struct rdsx_sock_peer *rdsx_sock_peer_create(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp = rdsx_sock_peer_alloc(rs, conn, GFP_KERNEL_ACCOUNT);

	if (!sp)
		return NULL;
	spin_lock_bh(&conn->lock);
	sp = rdsx_sock_peer_insert(sp, false);
	spin_unlock_bh(&conn->lock);
	return sp;
}

/* Like rdsx_sock_peer_create(), for a socket that moves to @conn, whose lock is held. */
struct rdsx_sock_peer *rdsx_sock_peer_get(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp = rdsx_sock_peer_alloc(rs, conn, GFP_ATOMIC | __GFP_NOWARN);

	return sp ? rdsx_sock_peer_insert(sp, true) : NULL;
}

/* Return: whether the socket has sent to the peer of @key, on any lane, TOS or transport. */
bool rdsx_sock_has_sent_to(struct rdsx_sock *rs, const struct rdsx_conn_key *key)
{
	struct rdsx_sock_peer *sp;
	bool found = false;

	spin_lock_bh(&rs->rx_lock);
	list_for_each_entry(sp, &rs->sock_peers, sock_node)
		found |= ipv6_addr_equal(&sp->key.conn.faddr, &key->faddr) &&
			 sp->key.conn.scope == key->scope;
	spin_unlock_bh(&rs->rx_lock);
	return found;
}

/* Calls @visit, which may sleep, for each connection that the socket has sent on. */
void rdsx_sock_peers_visit(struct rdsx_sock *rs, void (*visit)(struct rdsx_sock_peer *sp))
{
	struct rdsx_sock_peer *sp;

	spin_lock_bh(&rs->rx_lock);
	list_for_each_entry(sp, &rs->sock_peers, sock_node) {
		if (!refcount_inc_not_zero(&sp->conn->ref))
			continue;
		spin_unlock_bh(&rs->rx_lock);
		visit(sp);
		cond_resched();
		/* The reference has kept @sp on the list, and from here on the lock does. */
		spin_lock_bh(&rs->rx_lock);
		rdsx_conn_put(sp->conn);
	}
	spin_unlock_bh(&rs->rx_lock);
}

/*
 * Like rdsx_sock_peers_visit() for close(), whose @visit must detach @sp and may free it.
 *
 * A connection without references is in rdsx_sock_peers_try_free(), which detaches @sp by
 * itself. It has had softirqs off since before its count reached zero, so RCU keeps the
 * socket for it.
 */
void rdsx_sock_peers_close(struct rdsx_sock *rs, void (*visit)(struct rdsx_sock_peer *sp))
{
	struct rdsx_sock_peer *sp;

	spin_lock_bh(&rs->rx_lock);
	while ((sp = list_first_entry_or_null(&rs->sock_peers, typeof(*sp), sock_node))) {
		struct rdsx_conn *conn = sp->conn;

		list_del_init(&sp->sock_node);
		if (!refcount_inc_not_zero(&conn->ref))
			continue;
		spin_unlock_bh(&rs->rx_lock);
		visit(sp);
		rdsx_conn_put(conn);
		cond_resched();
		spin_lock_bh(&rs->rx_lock);
	}
	spin_unlock_bh(&rs->rx_lock);
}

/* Cuts the tie between @sp and its socket. */
void rdsx_sock_peer_detach(struct rdsx_sock_peer *sp)
{
	struct rdsx_sock *rs = sp->rs;

	lockdep_assert_held(&sp->conn->lock);
	rhashtable_remove_fast(&rdsx_sock_peers, &sp->hash_node, rdsx_sock_peer_params);
	cmpxchg(&rs->last_peer, sp, NULL);
	if (sp->where == RDSX_SOCK_FALLEN_BACK)
		sp->conn->fallback->nr_socks--;
	list_del_init(&sp->conn_node);
	list_del(&sp->monitor_node);
	spin_lock(&rs->rx_lock);
	list_del(&sp->sock_node);
	rs->nr_freed_peers += sp->where == RDSX_SOCK_HERE;
	list_del(&sp->event_node);
	spin_unlock(&rs->rx_lock);
	sp->rs = NULL;
}

/* @sp is detached, and has no datagrams. */
void rdsx_sock_peer_free(struct rdsx_sock_peer *sp)
{
	lockdep_assert_held(&sp->conn->lock);
	list_del(&sp->conn_node);
	rdsx_flow_stop(&sp->conn->tx, &sp->flow);
	rdsx_share_put(sp->share);
	kfree_rcu(sp, rcu);
}

/*
 * Drops the last reference of a connection without datagrams, and frees its rdsx_sock_peers.
 * A send that meets a count of zero goes on like a first send, and waits for conn->lock.
 *
 * Return: false, with nothing changed, if the connection or one of those is in use.
 */
bool rdsx_sock_peers_try_free(struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp, *next;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(sp, &conn->sock_peers, conn_node)
		if (!refcount_dec_if_one(&sp->users))
			goto in_use;
	if (!refcount_dec_if_one(&conn->ref))
		goto in_use;
	list_for_each_entry_safe(sp, next, &conn->sock_peers, conn_node) {
		rdsx_sock_peer_detach(sp);
		rdsx_sock_peer_free(sp);
	}
	return true;

in_use:
	list_for_each_entry_continue_reverse(sp, &conn->sock_peers, conn_node)
		refcount_set(&sp->users, 1);
	return false;
}
