// SPDX-License-Identifier: GPL-2.0
/* bind(), which also picks the socket's transport; connect(); and getname(). */
#include "af.h"

#define RDSX_EPHEMERAL_PORTS	XA_LIMIT(1024, U16_MAX)

static int rdsx_bind_failed(const struct rdsx_endpoint *ep, int err, const char *cause)
{
	struct sockaddr_storage addr;

	rdsx_addr_export(&addr, &ep->addr, ep->port, ep->scope);
	pr_info_ratelimited("cannot bind %pISpc: %s\n", &addr, cause);
	return err;
}

static int rdsx_bind_check(unsigned int type, struct net *net, const struct rdsx_endpoint *ep)
{
	struct rdsx_transport *trans = rdsx_transport_get_for(type, net, ep);

	if (IS_ERR(trans))
		return PTR_ERR(trans);
	module_put(trans->owner);
	return 0;
}

/* Return: the type of a transport that is or can be loaded, preferably TCP; or an error. */
static int rdsx_bind_any_transport(void)
{
	int type;

	for (type = RDS_TRANS_TCP; type >= 0; type--)
		if (!rdsx_transport_load(type, false))
			return type;
	return -EADDRNOTAVAIL;
}

/*
 * Picks the first transport that has the address. Only a transport can tell that, so each
 * is loaded in turn. A transient error ends the search: the socket would otherwise stay on
 * a later transport for good, where its peers are not.
 *
 * Return: the transport's type, or an error.
 */
static int rdsx_bind_first_transport(struct net *net, const struct rdsx_endpoint *ep)
{
	bool local = rdsx_addr_is_local(net, &ep->addr, ep->scope), any_loaded = false;
	unsigned int type;

	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		int err = local ? rdsx_transport_load(type, false) : -ENOPROTOOPT;

		any_loaded |= !err;
		if (err != -ENOMEM)
			err = rdsx_bind_check(type, net, ep);
		/* A peer that has only TCP must be able to connect to us. */
		if (!err && READ_ONCE(rdsx_net(net)->settings.tcp_fallback))
			rdsx_transport_load(RDS_TRANS_TCP, false);
		if (err != -EADDRNOTAVAIL)
			return err ?: type;
	}
	/* Other paths carry a listed address while it or its device is gone. */
	if (rdsx_host_is_ours(rdsx_net(net), &ep->addr))
		return rdsx_bind_any_transport();
	if (!local)
		return rdsx_bind_failed(ep, -EADDRNOTAVAIL, "not an address of this host");
	return rdsx_bind_failed(ep, -EADDRNOTAVAIL,
				any_loaded ? "no device of a loaded transport has this address" :
					     "no transport module is loaded");
}

/* Return: the transport's type, or an error. */
static int rdsx_bind_transport(struct rdsx_sock *rs, const struct rdsx_endpoint *ep)
{
	int err, ifindex = READ_ONCE(rs->sk.sk_bound_dev_if);
	struct net *net = sock_net(&rs->sk);

	if (rdsx_addr_in_vrf(net, &ep->addr, ifindex ?: ep->scope))
		return rdsx_bind_failed(ep, -EADDRNOTAVAIL,
					"it is in a VRF, where RDS does not work");
	if (ifindex && !rdsx_addr_on_ifindex(net, &ep->addr, ifindex))
		return rdsx_bind_failed(ep, -EADDRNOTAVAIL,
					"the interface of SO_BINDTODEVICE lacks this address");
	if (rs->transport == RDSX_TRANS_UNSET)
		return rdsx_addr_loopback(&ep->addr) ? RDSX_TRANS_LOOPBACK :
						       rdsx_bind_first_transport(net, ep);

	err = rdsx_bind_check(rs->transport, net, ep);
	if (err == -EADDRNOTAVAIL && rdsx_host_is_ours(rs->rn, &ep->addr))
		return rs->transport;
	if (err == -EADDRNOTAVAIL)
		return rdsx_bind_failed(ep, -ENOPROTOOPT,
					"the transport of SO_RDS_TRANSPORT lacks this address");
	return err ?: rs->transport;
}

/* Reserves *@port, or an ephemeral port if that is 0. Nothing is delivered to it yet. */
static int rdsx_port_reserve(struct rdsx_laddr *laddr, u32 *port)
{
	int err;

	if (*port)
		err = xa_insert(&laddr->ports, *port, NULL, GFP_KERNEL);
	else
		err = xa_alloc_cyclic(&laddr->ports, port, NULL, RDSX_EPHEMERAL_PORTS,
				      &laddr->next_port, GFP_KERNEL);
	return err == -EBUSY ? -EADDRINUSE : min(err, 0);
}

/* On TCP only a JOIN can name a TOS. The socket must have a transport. */
bool rdsx_sock_may_have_tos(const struct rdsx_sock *rs)
{
	return rs->transport != RDSX_TRANS_LOOPBACK &&
	       (rdsx_transport_has_tos(rs->transport) || READ_ONCE(rs->rn->joins));
}

static int rdsx_bind_port(struct rdsx_sock *rs, const struct rdsx_endpoint *ep, int transport)
{
	struct rdsx_laddr *laddr = rdsx_laddr_get(rs->rn, &ep->addr, ep->scope);
	u32 port = ep->port;
	int err;

	err = laddr ? rdsx_port_reserve(laddr, &port) : -ENOMEM;
	if (err) {
		if (laddr)
			rdsx_laddr_put(laddr);
		return rdsx_bind_failed(ep, err,
					err == -EADDRINUSE ? "port in use" : "out of memory");
	}
	rs->port = port;
	rs->lane = port % READ_ONCE(rs->rn->settings.lanes);
	WRITE_ONCE(rs->transport, transport);
	if (rs->tos && !rdsx_sock_may_have_tos(rs))
		WRITE_ONCE(rs->tos, 0);
	/* Publishes rs->port and rs->transport. Pairs with the acquire in rdsx_sock_laddr(). */
	smp_store_release(&rs->laddr, laddr);
	/* The xarray entry is reserved, so this cannot fail. */
	xa_store(&laddr->ports, port, rs, GFP_KERNEL);
	return 0;
}

int rdsx_bind(struct socket *sock, struct sockaddr_unsized *addr, int len)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	struct rdsx_endpoint ep;
	int ret;

	if (rdsx_endpoint_import(&ep, addr, len))
		return -EINVAL;
	if (!ep.scope && ipv6_addr_type(&ep.addr) & IPV6_ADDR_LINKLOCAL)
		ep.scope = READ_ONCE(rs->sk.sk_bound_dev_if);
	if (!rdsx_endpoint_unicast(&ep))
		return rdsx_bind_failed(&ep, -EINVAL, "RDS needs the address of one interface");
	if (ep.port == RDSX_PORT_RESERVED)
		return rdsx_bind_failed(&ep, -EINVAL, "port 1 is reserved");

	lock_sock(&rs->sk);
	if (rs->laddr)
		ret = rdsx_bind_failed(&ep, -EINVAL, "the socket is bound already");
	else
		ret = rdsx_bind_transport(rs, &ep);
	if (ret >= 0)
		ret = rdsx_bind_port(rs, &ep, ret);
	release_sock(&rs->sk);
	return ret;
}

/* close() calls this for a bound socket. */
void rdsx_unbind(struct rdsx_sock *rs)
{
	xa_erase(&rs->laddr->ports, rs->port);
	rdsx_laddr_put(rs->laddr);
}

int rdsx_connect(struct socket *sock, struct sockaddr_unsized *addr, int len, int flags)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	struct rdsx_endpoint ep;
	int err;

	err = rdsx_endpoint_import(&ep, addr, len);
	if (err)
		return err;
	if (ipv6_addr_v4mapped(&ep.addr) && !ep.addr.s6_addr32[3])
		return -EDESTADDRREQ;
	if (ipv6_addr_any(&ep.addr))
		return -EPROTOTYPE;
	if (!rdsx_endpoint_unicast(&ep))
		return -EINVAL;

	write_seqlock(&rs->peer_lock);
	rs->peer = ep;
	write_sequnlock(&rs->peer_lock);
	return 0;
}

int rdsx_getname(struct socket *sock, struct sockaddr *addr, int want_peer)
{
	struct sockaddr_storage *to = (struct sockaddr_storage *)addr;
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	struct rdsx_laddr *laddr = rdsx_sock_laddr(rs);
	struct in6_addr any = {};
	struct rdsx_endpoint peer;
	bool connected = rdsx_sock_getpeer(rs, &peer);

	if (want_peer)
		return connected ? rdsx_addr_export(to, &peer.addr, peer.port, peer.scope) :
				   -ENOTCONN;
	if (laddr)
		return rdsx_addr_export(to, &laddr->addr, rs->port, laddr->scope);
	if (!connected) {
		memset(to, 0, sizeof(struct sockaddr_in));
		return sizeof(struct sockaddr_in);
	}
	if (ipv6_addr_v4mapped(&peer.addr))
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any);
	return rdsx_addr_export(to, &any, 0, 0);
}
