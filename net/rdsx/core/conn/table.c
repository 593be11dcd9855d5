// SPDX-License-Identifier: GPL-2.0
/* The table of a local address's connections. */
#include <linux/rhashtable.h>

#include "conn.h"

static const struct rhashtable_params rdsx_conn_params = {
	.head_offset		= offsetof(struct rdsx_conn, hash_node),
	.key_offset		= offsetof(struct rdsx_conn, key),
	.key_len		= sizeof(struct rdsx_conn_key),
	.nelem_hint		= 4,
	.automatic_shrinking	= true,
};

int rdsx_conn_table_init(struct rdsx_laddr *laddr)
{
	return rhashtable_init(&laddr->conns, &rdsx_conn_params);
}

/* Returns a reference, or NULL. */
struct rdsx_conn *rdsx_conn_find(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key)
{
	struct rdsx_conn *conn;

	rcu_read_lock();
	conn = rhashtable_lookup(&laddr->conns, key, rdsx_conn_params);
	if (conn && !refcount_inc_not_zero(&conn->ref))
		conn = NULL;
	rcu_read_unlock();
	return conn;
}

int rdsx_conn_insert(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;
	int err;

	lockdep_assert_held(&laddr->lock);
	err = rhashtable_insert_fast(&laddr->conns, &conn->hash_node, rdsx_conn_params);
	if (!err)
		list_add_tail(&conn->laddr_node, &laddr->conn_list);
	return err;
}

/*
 * Removes the connection from the table, unless it has another reference or a queued
 * datagram. Lookups use refcount_inc_not_zero(), so none can succeed once the table's
 * reference is dropped.
 *
 * Return: whether the connection was removed.
 */
bool rdsx_conn_unlink(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;
	bool unused;

	mutex_lock(&laddr->lock);
	spin_lock_bh(&conn->lock);
	unused = rdsx_txq_empty(&conn->tx) && rdsx_sock_peers_try_free(conn);
	spin_unlock_bh(&conn->lock);
	if (unused) {
		rhashtable_remove_fast(&laddr->conns, &conn->hash_node, rdsx_conn_params);
		list_del(&conn->laddr_node);
	}
	mutex_unlock(&laddr->lock);
	return unused;
}

/* @visit runs under rn->lock and laddr->lock. */
void rdsx_conn_for_each(struct rdsx_net *rn, void (*visit)(struct rdsx_conn *, void *), void *arg)
{
	struct rdsx_laddr *laddr;
	struct rdsx_conn *conn;
	unsigned int bucket;

	mutex_lock(&rn->lock);
	hash_for_each(rn->laddrs, bucket, laddr, node) {
		mutex_lock(&laddr->lock);
		list_for_each_entry(conn, &laddr->conn_list, laddr_node) {
			visit(conn, arg);
			cond_resched();
		}
		mutex_unlock(&laddr->lock);
	}
	mutex_unlock(&rn->lock);
}

static void rdsx_conn_wake_one(struct rdsx_conn *conn, void *unused)
{
	rdsx_conn_wake(conn);
}

void rdsx_conn_wake_all(struct rdsx_net *rn)
{
	rdsx_conn_for_each(rn, rdsx_conn_wake_one, NULL);
}
