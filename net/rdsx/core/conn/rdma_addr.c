// SPDX-License-Identifier: GPL-2.0
/*
 * The table of local addresses that belong to RDMA devices.
 *
 * A socket bound to such an address gets an RDMA transport by default. A TCP link sends
 * link->default_type, from which the peer learns whether it must fall back to TCP. Asking the
 * transports instead of keeping this table would let any TCP client pin their modules.
 */
#include "conn.h"

/* rdsx_transports_lock protects the table. */
static DEFINE_HASHTABLE(rdsx_rdma_addrs, 8);

static bool rdsx_rdma_addr_matches(const struct rdsx_rdma_addr *entry, const struct rdsx_link *link)
{
	return net_eq(link->net, &init_net) && ipv6_addr_equal(&entry->addr, &link->tuple.laddr) &&
	       (!entry->scope || entry->scope == link->tuple.scope);
}

/* Sets link->default_type to the transport that a bind to the local address would pick. */
void rdsx_link_set_default_type(struct rdsx_link *link)
{
	unsigned int type = link->trans->type;
	const struct rdsx_rdma_addr *entry;

	lockdep_assert_held(&rdsx_transports_lock);
	hash_for_each_possible(rdsx_rdma_addrs, entry, node, ipv6_addr_hash(&link->tuple.laddr))
		if (rdsx_rdma_addr_matches(entry, link))
			type = min(type, entry->type);
	WRITE_ONCE(link->default_type, type);
}

/* Return: the RDMA transport of an address that is not link-local, or -ENODEV. */
int rdsx_rdma_addr_type(const struct net *net, const struct in6_addr *addr)
{
	const struct rdsx_rdma_addr *entry;
	int type = -ENODEV;

	mutex_lock(&rdsx_transports_lock);
	hash_for_each_possible(rdsx_rdma_addrs, entry, node, ipv6_addr_hash(addr))
		if (net_eq(net, &init_net) && ipv6_addr_equal(&entry->addr, addr))
			type = entry->type;
	mutex_unlock(&rdsx_transports_lock);
	return type;
}

static void rdsx_rdma_addr_changed(const struct rdsx_rdma_addr *entry)
{
	struct rdsx_transport *tcp = rdsx_transport_find(RDS_TRANS_TCP);
	struct rdsx_link *link;

	if (!tcp)
		return;
	list_for_each_entry(link, &tcp->links, trans_node) {
		if (rdsx_rdma_addr_matches(entry, link)) {
			rdsx_link_set_default_type(link);
			rdsx_link_wake(link);
		}
	}
}

void rdsx_rdma_addr_add(struct rdsx_rdma_addr *entry, unsigned int type)
{
	mutex_lock(&rdsx_transports_lock);
	entry->type = type;
	if (!hash_hashed(&entry->node))
		hash_add(rdsx_rdma_addrs, &entry->node, ipv6_addr_hash(&entry->addr));
	rdsx_rdma_addr_changed(entry);
	mutex_unlock(&rdsx_transports_lock);
}
EXPORT_SYMBOL_GPL(rdsx_rdma_addr_add);

void rdsx_rdma_addr_del(struct rdsx_rdma_addr *entry)
{
	mutex_lock(&rdsx_transports_lock);
	if (hash_hashed(&entry->node)) {
		hash_del(&entry->node);
		rdsx_rdma_addr_changed(entry);
	}
	mutex_unlock(&rdsx_transports_lock);
}
EXPORT_SYMBOL_GPL(rdsx_rdma_addr_del);
