// SPDX-License-Identifier: GPL-2.0
/* Creating a connection, for a socket's first send or for a peer's connection request. */
#include <linux/random.h>

#include "conn.h"

/* The work item itself creates connections, so it lies above this file. main.c sets this. */
work_func_t rdsx_conn_work_func __ro_after_init;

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
	conn->incarnation = (u64)conn->rn->generation << 32 | get_random_u32() | 1;
	conn->changed = jiffies;
	conn->reconnect_at = jiffies;
	/* One reference is the table's, and one the caller's. */
	refcount_set(&conn->ref, 2);
	spin_lock_init(&conn->lock);
	rdsx_txq_init(&conn->tx);
	INIT_LIST_HEAD(&conn->sock_peers);
	INIT_LIST_HEAD(&conn->monitor.reachable);
	INIT_LIST_HEAD(&conn->monitor.unreachable);
	conn->monitor.lost_at = jiffies;
	INIT_LIST_HEAD(&conn->reqs);
	INIT_WORK(&conn->work, rdsx_conn_work_func);
	timer_setup(&conn->timer, rdsx_conn_timeout, 0);
}

static struct rdsx_conn *rdsx_conn_create(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key,
					  struct rdsx_share *share)
{
	struct rdsx_conn *conn;

	lockdep_assert_held(&laddr->lock);
	if (!rdsx_share_fits(share, RDSX_RES_CONNS, 1, 0)) {
		rdsx_count(laddr->rn, CONN_REFUSED_LIMIT);
		net_warn_ratelimited("too many connections; see net.rds.max_connections\n");
		return ERR_PTR(-ENOSPC);
	}
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return ERR_PTR(-ENOMEM);
	rdsx_conn_init(conn, laddr, key);
	conn->share = share;
	if (rdsx_conn_insert(conn)) {
		kfree(conn);
		return ERR_PTR(-ENOMEM);
	}

	rdsx_share_add(rdsx_share_get(share), RDSX_RES_CONNS, 1);
	refcount_inc(&laddr->ref);
	/* Run the work item, so that the connection is freed even if the caller never uses it. */
	rdsx_conn_wake(conn);
	return conn;
}

/*
 * Finds a connection, or creates it for the user of @share. Those of root and of peers, for
 * which @share is NULL, count only for the namespace.
 *
 * Return: a reference, -ENOSPC at a limit, or -ENOMEM.
 */
struct rdsx_conn *rdsx_conn_get(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key,
				struct rdsx_share *share)
{
	struct rdsx_conn *conn = rdsx_conn_find(laddr, key);

	might_sleep();
	if (likely(conn))
		return conn;
	if (!share || uid_eq(share->uid, GLOBAL_ROOT_UID))
		share = laddr->rn->share;
	mutex_lock(&laddr->lock);
	conn = rdsx_conn_find(laddr, key) ?: rdsx_conn_create(laddr, key, share);
	mutex_unlock(&laddr->lock);
	return conn;
}
