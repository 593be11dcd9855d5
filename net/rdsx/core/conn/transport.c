// SPDX-License-Identifier: GPL-2.0
/*
 * The registered transports and their links. Sockets and connections know a
 * transport only by its type, so it can be unloaded and loaded under them.
 */
#include <linux/module.h>
#include <linux/wait.h>

#include "conn.h"

#define RDSX_LOAD_RETRY	(10 * HZ)

/*
 * Protects the table of transports and each transport's list of links. Of a transport's
 * operations, only ->describe() and ->listen_for_joins() are called under this lock.
 */
DEFINE_MUTEX(rdsx_transports_lock);
static struct rdsx_transport *rdsx_transports[RDS_TRANS_COUNT];
/* For RCU readers. A module's memory outlasts its transport by a grace period. */
static const struct rdsx_mr_ops *rdsx_transport_mr_ops[RDS_TRANS_COUNT];
/* RDS_INFO_CONNECTIONS shows these names even after a transport is unloaded. */
static char rdsx_transport_names[RDS_TRANS_COUNT][TRANSNAMSIZ];
/*
 * The transport types that support RDMA. A bit stays set when its transport is unloaded, so
 * that an RDMA operation can wait for the transport like any datagram.
 */
static unsigned long rdsx_rdma_types;
static unsigned long rdsx_tos_types;
static DECLARE_WAIT_QUEUE_HEAD(rdsx_link_freed);

struct rdsx_transport *rdsx_transport_find(unsigned int type)
{
	lockdep_assert_held(&rdsx_transports_lock);
	return type < RDS_TRANS_COUNT ? rdsx_transports[type] : NULL;
}

bool rdsx_transport_loaded(unsigned int type)
{
	bool loaded;

	mutex_lock(&rdsx_transports_lock);
	loaded = rdsx_transport_find(type);
	mutex_unlock(&rdsx_transports_lock);
	return loaded;
}

/*
 * Loads a transport's module. Unless @force, a failed modprobe is not repeated for
 * RDSX_LOAD_RETRY, so that a transport that is not installed does not slow every bind().
 *
 * Return: 0 if the transport is loaded, -ENOPROTOOPT, or -ENOMEM.
 */
int rdsx_transport_load(unsigned int type, bool force)
{
	static unsigned long retry_at[RDS_TRANS_COUNT];
	unsigned long until;
	int ret;

	if (rdsx_transport_loaded(type))
		return 0;
	/* retry_at needs no lock: a race costs only one more run of modprobe. */
	until = READ_ONCE(retry_at[type]);
	if (!force && until && time_in_range(jiffies, until - RDSX_LOAD_RETRY, until))
		return -ENOPROTOOPT;
	ret = request_module("rdsx-transport-%u", type);
	if (rdsx_transport_loaded(type))
		return 0;
	if (ret >= 0)
		WRITE_ONCE(retry_at[type], jiffies + RDSX_LOAD_RETRY);
	return ret == -ENOMEM ? ret : -ENOPROTOOPT;
}

/*
 * Return: the transport, with a reference to its module; -EADDRNOTAVAIL if the transport is
 * not loaded or lacks the address; or another error from ->check_addr().
 */
struct rdsx_transport *rdsx_transport_get_for(unsigned int type, struct net *net,
					      const struct rdsx_endpoint *ep)
{
	struct rdsx_transport *trans;
	int err;

	mutex_lock(&rdsx_transports_lock);
	trans = rdsx_transport_find(type);
	if (trans && !try_module_get(trans->owner))
		trans = NULL;
	mutex_unlock(&rdsx_transports_lock);
	if (!trans)
		return ERR_PTR(-EADDRNOTAVAIL);

	err = trans->check_addr(trans, net, &ep->addr, ep->scope);
	if (!err)
		return trans;
	module_put(trans->owner);
	return ERR_PTR(err);
}

bool rdsx_transport_has_tos(unsigned int type)
{
	return test_bit(type, &rdsx_tos_types);
}

/* Return: whether the usual handshake cannot name the connection of @key. */
bool rdsx_key_needs_join(const struct rdsx_conn_key *key)
{
	return key->lane ||
	       (key->tos && key->type == RDS_TRANS_TCP && !rdsx_transport_has_tos(key->type));
}

bool rdsx_transport_has_rdma(unsigned int type)
{
	return test_bit(type, &rdsx_rdma_types);
}

/* Return: whether @net has had a hosts file or several lanes, and so must accept JOINs. */
bool rdsx_joins_wanted(const struct net *net)
{
	return READ_ONCE(rdsx_net(net)->joins);
}
EXPORT_SYMBOL_GPL(rdsx_joins_wanted);

/* This is never undone, since a lane can connect only by a JOIN. */
void rdsx_joins_enable(struct rdsx_net *rn)
{
	unsigned int type;

	WRITE_ONCE(rn->joins, true);
	mutex_lock(&rdsx_transports_lock);
	for (type = 0; type < RDS_TRANS_COUNT; type++)
		if (rdsx_transports[type] && rdsx_transports[type]->listen_for_joins)
			rdsx_transports[type]->listen_for_joins(rn->net);
	mutex_unlock(&rdsx_transports_lock);
}

/* Return: the transport's MR operations, with a reference to their module; or an ERR_PTR(). */
const struct rdsx_mr_ops *rdsx_transport_get_mr_ops(unsigned int type)
{
	const struct rdsx_mr_ops *mr_ops;

	rcu_read_lock();
	mr_ops = READ_ONCE(rdsx_transport_mr_ops[type]);
	if (!mr_ops || !try_module_get(mr_ops->owner))
		mr_ops = ERR_PTR(-ENODEV);
	rcu_read_unlock();
	return mr_ops;
}

const char *rdsx_transport_name(unsigned int type)
{
	return type == RDSX_TRANS_LOOPBACK ? "loopback" : rdsx_transport_names[type];
}

int rdsx_transport_register(struct rdsx_transport *trans)
{
	int err = 0;

	if (trans->type >= RDS_TRANS_COUNT)
		return -EINVAL;
	INIT_LIST_HEAD(&trans->links);

	mutex_lock(&rdsx_transports_lock);
	if (rdsx_transports[trans->type]) {
		err = -EEXIST;
	} else {
		rdsx_transports[trans->type] = trans;
		WRITE_ONCE(rdsx_transport_mr_ops[trans->type], trans->mr_ops);
		strscpy(rdsx_transport_names[trans->type], trans->name, TRANSNAMSIZ);
		assign_bit(trans->type, &rdsx_rdma_types, trans->mr_ops);
		assign_bit(trans->type, &rdsx_tos_types, trans->has_tos);
	}
	mutex_unlock(&rdsx_transports_lock);
	return err;
}
EXPORT_SYMBOL_GPL(rdsx_transport_register);

/* Closes all the transport's links and waits for them. Queued datagrams stay queued. */
void rdsx_transport_unregister(struct rdsx_transport *trans)
{
	struct rdsx_link *link;

	mutex_lock(&rdsx_transports_lock);
	rdsx_transports[trans->type] = NULL;
	WRITE_ONCE(rdsx_transport_mr_ops[trans->type], NULL);
	list_for_each_entry(link, &trans->links, trans_node)
		rdsx_link_fail(link, RDSX_REASON_UNLOAD);
	mutex_unlock(&rdsx_transports_lock);

	wait_event(rdsx_link_freed, list_empty_careful(&trans->links));
}
EXPORT_SYMBOL_GPL(rdsx_transport_unregister);

static void rdsx_link_reset(struct rdsx_link *link)
{
	if (READ_ONCE(link->joined))
		rdsx_link_fail(link, RDSX_REASON_REQUESTED);
	else
		rdsx_conn_reset(link->conn);
}

/* Resets the transport's open links in @net, for instance to apply a changed setting. */
void rdsx_transport_reset(struct rdsx_transport *trans, const struct net *net)
{
	struct rdsx_link *link;

	mutex_lock(&rdsx_transports_lock);
	if (rdsx_transport_find(trans->type) == trans)
		list_for_each_entry(link, &trans->links, trans_node)
			if (net_eq(link->net, net))
				rdsx_link_reset(link);
	mutex_unlock(&rdsx_transports_lock);
}
EXPORT_SYMBOL_GPL(rdsx_transport_reset);

/* Takes a link that is being freed off its transport's list. */
void rdsx_transport_del_link(struct rdsx_link *link)
{
	mutex_lock(&rdsx_transports_lock);
	list_del_init_careful(&link->trans_node);
	mutex_unlock(&rdsx_transports_lock);
	wake_up(&rdsx_link_freed);
}
