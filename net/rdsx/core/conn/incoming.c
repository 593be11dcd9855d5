// SPDX-License-Identifier: GPL-2.0
/* Finding the connection of a peer's request, and verifying what a JOIN claims. */
#include "conn.h"

/* The most requests queued on one connection. An honest peer has one or two for each path. */
#define RDSX_CONN_REQS_MAX	8

static struct rdsx_link *rdsx_link_requested(struct rdsx_transport *trans, struct net *net,
					     const struct in6_addr *addr,
					     const struct rdsx_conn_key *key)
{
	bool scoped = ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL;
	struct rdsx_link *link = ERR_PTR(-EBUSY);
	struct rdsx_laddr *laddr;
	struct rdsx_conn *conn;

	might_sleep();
	laddr = rdsx_laddr_get(rdsx_net(net), addr, scoped ? key->scope : 0);
	if (!laddr)
		return ERR_PTR(-ENOMEM);
	conn = rdsx_conn_get(laddr, key, NULL);
	rdsx_laddr_put(laddr);
	if (IS_ERR(conn))
		return ERR_CAST(conn);

	if (READ_ONCE(conn->nr_reqs) < RDSX_CONN_REQS_MAX)
		link = rdsx_link_alloc(conn, trans->type);
	rdsx_conn_put(conn);
	if (!IS_ERR(link))
		link->passive = true;
	return link;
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
	struct rdsx_conn_key key = {
		.faddr = tuple->faddr,
		.scope = tuple->scope,
		.tos = tuple->tos,
		.type = trans->type,
	};

	return rdsx_link_requested(trans, net, &tuple->laddr, &key);
}
EXPORT_SYMBOL_GPL(rdsx_link_incoming);

/* Logs and counts a JOIN on @addrs that its sender had no right to make. */
void rdsx_join_refuse(struct net *net, const struct rdsx_tuple *addrs, const char *why)
{
	rdsx_count(rdsx_net(net), CONN_REFUSED_CLAIM);
	pr_info_ratelimited("refused a join from %pI6c to %pI6c: %s\n", &addrs->faddr,
			    &addrs->laddr, why);
}
EXPORT_SYMBOL_GPL(rdsx_join_refuse);

/* Return: why @join may not come on @addrs, or NULL. */
static const char *rdsx_join_check(struct rdsx_net *rn, const struct rdsx_tuple *addrs,
				   const struct rdsx_join *join)
{
	if (join->type >= RDS_TRANS_COUNT || ipv6_addr_equal(&join->from, &join->to) ||
	    ipv6_addr_v4mapped(&join->from) != ipv6_addr_v4mapped(&join->to))
		return "it is malformed";
	if (!rdsx_host_may_claim(rn, &addrs->faddr, &join->from))
		return "it claims an address that the hosts file does not give it";
	if (!rdsx_host_may_claim(rn, &addrs->laddr, &join->to))
		return "it claims an address that the hosts file does not give us";
	return NULL;
}

/* Like rdsx_link_incoming(), for a request on @addrs that is a JOIN. -EACCES is a false claim. */
struct rdsx_link *rdsx_link_incoming_join(struct rdsx_transport *trans, struct net *net,
					  const struct rdsx_tuple *addrs,
					  const struct rdsx_join *join)
{
	const char *why = rdsx_join_check(rdsx_net(net), addrs, join);
	struct rdsx_conn_key key = {
		.faddr = join->from,
		.scope = addrs->scope,
		.tos = join->tos,
		.type = join->type,
		.lane = join->lane,
	};
	struct rdsx_link *link;

	if (why) {
		rdsx_join_refuse(net, addrs, why);
		return ERR_PTR(-EACCES);
	}
	link = rdsx_link_requested(trans, net, &join->to, &key);
	if (IS_ERR(link))
		return link;
	link->addrs.laddr = addrs->laddr;
	link->addrs.faddr = addrs->faddr;
	link->urgent = join->urgent;
	WRITE_ONCE(link->joined, true);
	return link;
}
EXPORT_SYMBOL_GPL(rdsx_link_incoming_join);

/* Like those two, for a request that has proved a key. The link gets a copy of @session. */
struct rdsx_link *rdsx_link_incoming_keyed(struct rdsx_transport *trans, struct net *net,
					   const struct rdsx_tuple *addrs,
					   const struct rdsx_session *session,
					   const struct rdsx_confirmation *confirmation)
{
	struct rdsx_tuple tuple = *addrs;
	struct rdsx_link *link;

	tuple.tos = trans->has_tos ? confirmation->join.tos : 0;
	if (confirmation->joined)
		link = rdsx_link_incoming_join(trans, net, addrs, &confirmation->join);
	else
		link = rdsx_link_incoming(trans, net, &tuple);
	if (!IS_ERR(link)) {
		link->session = *session;
		link->rdsx_peer = true;
	}
	return link;
}
EXPORT_SYMBOL_GPL(rdsx_link_incoming_keyed);
