// SPDX-License-Identifier: GPL-2.0
/* Creating a connection, for a socket's first send or for a peer's connection request. */
#include <linux/random.h>

#include "conn.h"

/* The most connection requests queued on one connection. An honest peer has one or two. */
#define RDSX_CONN_REQS_MAX	8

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
	conn->uid = current_euid();
	conn->changed = jiffies;
	conn->reconnect_at = jiffies;
	/* One reference is the table's, and one the caller's. */
	refcount_set(&conn->ref, 2);
	spin_lock_init(&conn->lock);
	rdsx_txq_init(&conn->tx);
	rdsx_pause_init(&conn->rx.pause);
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
	if (rdsx_conn_insert(conn))
		goto fail;

	refcount_inc(&laddr->ref);
	/* Run the work item, so that the connection is freed even if the caller never uses it. */
	rdsx_conn_wake(conn);
	return conn;

fail:
	kfree(conn);
	atomic_dec(&rn->nr_conns);
	return ERR_PTR(err);
}

/* Finds or creates a connection. Return: a reference, -ENOSPC at max_connections, or -ENOMEM. */
struct rdsx_conn *rdsx_conn_get(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key)
{
	struct rdsx_conn *conn = rdsx_conn_find(laddr, key);

	might_sleep();
	if (likely(conn))
		return conn;
	mutex_lock(&laddr->lock);
	conn = rdsx_conn_find(laddr, key) ?: rdsx_conn_create(laddr, key);
	mutex_unlock(&laddr->lock);
	return conn;
}

/**
 * rdsx_link_incoming - allocate a link for a peer's connection request
 * @trans: the transport that got the request
 * @net: the namespace in which the request arrived
 * @tuple: the request's addresses, which the transport has verified
 *
 * The transport fills in its part of the link, and must then call rdsx_link_queue_req().
 *
 * Return: the link, or an error if the request must be refused.
 */
struct rdsx_link *rdsx_link_incoming(struct rdsx_transport *trans, struct net *net,
				     const struct rdsx_tuple *tuple)
{
	bool scoped = ipv6_addr_type(&tuple->laddr) & IPV6_ADDR_LINKLOCAL;
	struct rdsx_conn_key key = {
		.faddr = tuple->faddr,
		.scope = tuple->scope,
		.tos = tuple->tos,
		.type = trans->type,
	};
	struct rdsx_link *link = ERR_PTR(-EBUSY);
	struct rdsx_laddr *laddr;
	struct rdsx_conn *conn;

	might_sleep();
	laddr = rdsx_laddr_get(rdsx_net(net), &tuple->laddr, scoped ? tuple->scope : 0);
	if (!laddr)
		return ERR_PTR(-ENOMEM);
	conn = rdsx_conn_get(laddr, &key);
	rdsx_laddr_put(laddr);
	if (IS_ERR(conn))
		return ERR_CAST(conn);

	if (READ_ONCE(conn->nr_reqs) < RDSX_CONN_REQS_MAX)
		link = rdsx_link_alloc(conn);
	rdsx_conn_put(conn);
	if (!IS_ERR(link))
		link->passive = true;
	return link;
}
EXPORT_SYMBOL_GPL(rdsx_link_incoming);
