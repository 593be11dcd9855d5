// SPDX-License-Identifier: GPL-2.0
/*
 * The life of struct rdsx_sock_peer, which ties a socket to each connection that it has sent
 * on. Through it, close and cancel find the socket's own datagrams and visit no others.
 *
 * It lasts until its connection is freed, or until its socket has closed and its datagrams
 * are gone. So a user of the socket keeps it valid by a reference to the connection.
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

static struct rdsx_sock_peer *rdsx_sock_peer_lookup(struct rdsx_sock *rs,
						    const struct rdsx_conn_key *conn_key)
{
	struct rdsx_sock_peer_key key = { .conn = *conn_key, .rs = rs };

	return rhashtable_lookup_fast(&rdsx_sock_peers, &key, rdsx_sock_peer_params);
}

/* Return: the socket's state for @key, with a reference to the connection; or NULL. */
struct rdsx_sock_peer *rdsx_sock_peer_find(struct rdsx_sock *rs, const struct rdsx_conn_key *key)
{
	struct rdsx_sock_peer *sp, *last;

	rcu_read_lock();
	last = READ_ONCE(rs->last_peer);
	if (last && ipv6_addr_equal(&last->key.conn.faddr, &key->faddr) &&
	    last->key.conn.scope == key->scope && last->key.conn.tos == key->tos)
		sp = last;
	else
		sp = rdsx_sock_peer_lookup(rs, key);
	if (sp && !refcount_inc_not_zero(&sp->conn->ref))
		sp = NULL;
	rcu_read_unlock();
	if (sp != last)
		/* Publishes @sp. The reference keeps rdsx_sock_peer_detach() until afterwards. */
		smp_store_release(&rs->last_peer, sp);
	return sp;
}

static struct rdsx_sock_peer *rdsx_sock_peer_alloc(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp = kzalloc(sizeof(*sp), GFP_KERNEL_ACCOUNT);

	if (!sp)
		return NULL;
	sp->key.conn = conn->key;
	sp->key.rs = rs;
	sp->conn = conn;
	sp->rs = rs;
	INIT_LIST_HEAD(&sp->dgrams);
	rdsx_flow_init(&sp->flow);
	INIT_LIST_HEAD(&sp->monitor_node);
	INIT_LIST_HEAD(&sp->event_node);
	return sp;
}

/* The caller holds a reference to @conn. Return: the socket's state on it, or NULL. */
struct rdsx_sock_peer *rdsx_sock_peer_create(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp, *new = rdsx_sock_peer_alloc(rs, conn);

	if (!new)
		return NULL;
	spin_lock_bh(&conn->lock);
	sp = rhashtable_lookup_get_insert_fast(&rdsx_sock_peers, &new->hash_node,
					       rdsx_sock_peer_params);
	if (!sp) {
		swap(sp, new);
		list_add_tail(&sp->conn_node, &conn->sock_peers);
		spin_lock(&rs->rx_lock);
		list_add_tail(&sp->sock_node, &rs->sock_peers);
		spin_unlock(&rs->rx_lock);
	}
	spin_unlock_bh(&conn->lock);
	kfree(new);
	return IS_ERR(sp) ? NULL : sp;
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
 * A connection without references is in rdsx_sock_peers_free(), which detaches @sp by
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
	list_del_init(&sp->conn_node);
	list_del(&sp->monitor_node);
	spin_lock(&rs->rx_lock);
	list_del(&sp->sock_node);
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

/* The connection has no references and no datagrams, and is about to be freed. */
void rdsx_sock_peers_free(struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp, *next;

	list_for_each_entry_safe(sp, next, &conn->sock_peers, conn_node) {
		rdsx_sock_peer_detach(sp);
		rdsx_sock_peer_free(sp);
	}
}
