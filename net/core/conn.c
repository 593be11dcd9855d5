// SPDX-License-Identifier: GPL-2.0
/* Finding, making and freeing connections. */
#include <linux/random.h>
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

static void rdsx_conn_timeout(struct timer_list *timer)
{
	rdsx_conn_wake(container_of(timer, struct rdsx_conn, timer));
}

static void rdsx_conn_init(struct rdsx_conn *conn, struct rdsx_laddr *laddr,
			   const struct rdsx_conn_key *key)
{
	conn->key = *key;
	conn->laddr = laddr;
	conn->rn = laddr->rn;
	conn->tuple = (struct rdsx_tuple) {
		.laddr = laddr->addr, .faddr = key->faddr, .scope = key->scope, .tos = key->tos,
	};
	conn->incarnation = get_random_u64() | 1;
	conn->changed = jiffies;
	conn->reconnect_at = jiffies;
	/* The table's and the caller's. */
	refcount_set(&conn->ref, 2);
	spin_lock_init(&conn->lock);
	rdsx_txq_init(&conn->tx);
	xa_init_flags(&conn->sock_peers, XA_FLAGS_LOCK_BH);
	INIT_LIST_HEAD(&conn->reqs);
	INIT_WORK(&conn->work, rdsx_conn_work);
	timer_setup(&conn->timer, rdsx_conn_timeout, 0);
}

static struct rdsx_conn *rdsx_conn_create(struct rdsx_laddr *laddr,
					  const struct rdsx_conn_key *key)
{
	struct rdsx_net *rn = laddr->rn;
	struct rdsx_conn *conn = NULL;
	int err = -ENOSPC;

	lockdep_assert_held(&laddr->lock);

	if (atomic_inc_return(&rn->nr_conns) > READ_ONCE(rn->settings.max_connections)) {
		rdsx_count(rn, CONN_REFUSED_LIMIT);
		net_warn_ratelimited("rdsx: too many connections; see net.rds.max_connections\n");
		goto fail;
	}
	err = -ENOMEM;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		goto fail;
	rdsx_conn_init(conn, laddr, key);
	if (rhashtable_insert_fast(&laddr->conns, &conn->hash_node, rdsx_conn_params))
		goto fail;

	refcount_inc(&laddr->ref);
	list_add_tail(&conn->laddr_node, &laddr->conn_list);
	/* To be freed in time, even if the caller makes no use of it. */
	rdsx_conn_wake(conn);
	return conn;

fail:
	kfree(conn);
	atomic_dec(&rn->nr_conns);
	return ERR_PTR(err);
}

/* Returns a reference, -ENOSPC at the limit on connections, or -ENOMEM. May sleep. */
struct rdsx_conn *rdsx_conn_get(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key)
{
	struct rdsx_conn *conn = rdsx_conn_find(laddr, key);

	if (likely(conn))
		return conn;
	mutex_lock(&laddr->lock);
	conn = rdsx_conn_find(laddr, key) ?: rdsx_conn_create(laddr, key);
	mutex_unlock(&laddr->lock);
	return conn;
}

/* Takes the connection out of use, unless somebody holds it or has queued to it. */
static bool rdsx_conn_unlink(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;
	bool unused;

	mutex_lock(&laddr->lock);
	spin_lock_bh(&conn->lock);
	unused = rdsx_txq_empty(&conn->tx) && refcount_dec_if_one(&conn->ref);
	if (unused)
		rdsx_sock_peers_free(conn);
	spin_unlock_bh(&conn->lock);
	if (unused) {
		rhashtable_remove_fast(&laddr->conns, &conn->hash_node, rdsx_conn_params);
		list_del(&conn->laddr_node);
	}
	mutex_unlock(&laddr->lock);
	return unused;
}

/* For the connection's work item, which must not touch it again if this succeeds. */
bool rdsx_conn_try_free(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;

	if (!rdsx_conn_unlink(conn))
		return false;
	timer_delete_sync(&conn->timer);
	cancel_work(&conn->work);

	rdsx_count(conn->rn, CONN_FREED);
	atomic_dec(&conn->rn->nr_conns);
	kfree(conn->peer_cong_map);
	kfree_rcu(conn, rcu);
	rdsx_laddr_put(laddr);
	return true;
}

/* @visit runs under the locks of the namespace and of the local address. */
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
