// SPDX-License-Identifier: GPL-2.0
/*
 * Conversion between sockaddrs and the internal form of an address, which is IPv6 with IPv4
 * mapped into it, and tests of whether this host has an address.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/ip6_route.h>
#include <net/l3mdev.h>
#include <net/route.h>

#include "base.h"

/* Return: 0, -EAFNOSUPPORT for an unsupported family, or -EINVAL if @len is too short. */
int rdsx_endpoint_import(struct rdsx_endpoint *ep, const void *sockaddr, int len)
{
	const struct sockaddr_in6 *sin6 = sockaddr;
	const struct sockaddr_in *sin = sockaddr;

	if (len < (int)sizeof(sin->sin_family))
		return -EINVAL;

	switch (sin->sin_family) {
	case AF_INET:
		if (len < sizeof(*sin))
			return -EINVAL;
		ipv6_addr_set_v4mapped(sin->sin_addr.s_addr, &ep->addr);
		ep->port = ntohs(sin->sin_port);
		ep->scope = 0;
		return 0;
	case AF_INET6:
		if (!IS_ENABLED(CONFIG_IPV6))
			return -EAFNOSUPPORT;
		if (len < sizeof(*sin6))
			return -EINVAL;
		ep->addr = sin6->sin6_addr;
		ep->port = ntohs(sin6->sin6_port);
		ep->scope = ipv6_addr_type(&ep->addr) & IPV6_ADDR_LINKLOCAL ?
			    sin6->sin6_scope_id : 0;
		return 0;
	default:
		return -EAFNOSUPPORT;
	}
}

/* Return: false if the family of @from is not supported. */
bool rdsx_addr_import(struct in6_addr *addr, const struct sockaddr_storage *from)
{
	struct rdsx_endpoint ep;

	if (rdsx_endpoint_import(&ep, from, sizeof(*from)))
		return false;
	*addr = ep.addr;
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_addr_import);

/* Return: the length of the sockaddr. The rest of @to is not written. */
int rdsx_addr_export(struct sockaddr_storage *to, const struct in6_addr *addr, u16 port,
		     u32 scope)
{
	if (ipv6_addr_v4mapped(addr)) {
		*(struct sockaddr_in *)to = (struct sockaddr_in) {
			.sin_family = AF_INET,
			.sin_port = htons(port),
			.sin_addr.s_addr = addr->s6_addr32[3],
		};
		return sizeof(struct sockaddr_in);
	}
	*(struct sockaddr_in6 *)to = (struct sockaddr_in6) {
		.sin6_family = AF_INET6,
		.sin6_port = htons(port),
		.sin6_addr = *addr,
		.sin6_scope_id = scope,
	};
	return sizeof(struct sockaddr_in6);
}
EXPORT_SYMBOL_GPL(rdsx_addr_export);

/* Return: whether @ep identifies one host. A link-local address needs a scope for that. */
bool rdsx_endpoint_unicast(const struct rdsx_endpoint *ep)
{
	__be32 v4 = ep->addr.s6_addr32[3];
	int type;

	if (ipv6_addr_v4mapped(&ep->addr))
		return v4 && !ipv4_is_lbcast(v4) && !ipv4_is_multicast(v4);

	type = ipv6_addr_type(&ep->addr);
	return type & IPV6_ADDR_UNICAST && (!(type & IPV6_ADDR_LINKLOCAL) || ep->scope);
}

/* Return: whether this host has @addr. A non-zero @scope limits the search to that interface. */
bool rdsx_addr_is_local(struct net *net, const struct in6_addr *addr, u32 scope)
{
	struct net_device *dev;
	bool local;

	if (rdsx_addr_loopback(addr))
		return true;
	if (ipv6_addr_v4mapped(addr))
		return inet_addr_type(net, addr->s6_addr32[3]) == RTN_LOCAL;
	if (!rdsx_addr_family_enabled(addr))
		return false;

	rcu_read_lock();
	dev = scope ? dev_get_by_index_rcu(net, scope) : NULL;
	local = (dev || !scope) && ipv6_chk_addr(net, addr, dev, 0);
	rcu_read_unlock();
	return local;
}
EXPORT_SYMBOL_GPL(rdsx_addr_is_local);

/* The caller holds the RCU read lock. */
bool rdsx_addr_on_netdev(const struct in6_addr *addr, struct net_device *dev)
{
	const struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (rdsx_addr_loopback(addr))
		return dev->flags & IFF_LOOPBACK;
	if (!ipv6_addr_v4mapped(addr))
		return rdsx_addr_family_enabled(addr) && ipv6_chk_addr(dev_net(dev), addr, dev, 1);
	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (ifa->ifa_local == addr->s6_addr32[3])
				return true;
	return false;
}
EXPORT_SYMBOL_GPL(rdsx_addr_on_netdev);

bool rdsx_addr_on_ifindex(struct net *net, const struct in6_addr *addr, int ifindex)
{
	struct net_device *dev;
	bool found;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(net, ifindex);
	found = dev && rdsx_addr_on_netdev(addr, dev);
	rcu_read_unlock();
	return found;
}

/*
 * Return: whether @addr is in a VRF. A non-zero @ifindex decides by itself. Otherwise an
 * address that exists both inside and outside a VRF counts as outside.
 */
bool rdsx_addr_in_vrf(struct net *net, const struct in6_addr *addr, int ifindex)
{
	struct net_device *dev;
	bool found = false;

	if (ifindex)
		return l3mdev_master_ifindex_by_index(net, ifindex);
	if (rdsx_addr_is_local(net, addr, 0))
		return false;

	rcu_read_lock();
	for_each_netdev_rcu(net, dev)
		found |= l3mdev_master_ifindex_rcu(dev) && rdsx_addr_on_netdev(addr, dev);
	rcu_read_unlock();
	return found;
}

static struct dst_entry *rdsx_addr_route(struct net *net, const struct in6_addr *from,
					 const struct in6_addr *to)
{
	struct flowi4 fl4 = { .saddr = from->s6_addr32[3], .daddr = to->s6_addr32[3] };
	struct flowi6 fl6 = { .saddr = *from, .daddr = *to };
	struct rtable *rt;

	if (!ipv6_addr_v4mapped(from))
		return IS_ENABLED(CONFIG_IPV6) ? ip6_route_output(net, NULL, &fl6) : NULL;
	rt = ip_route_output_key(net, &fl4);
	return IS_ERR(rt) ? NULL : &rt->dst;
}

/*
 * Tests whether packets can leave from one address for another. With @direct, their route
 * must be through the interface that has @from.
 *
 * Return: 0, -EADDRNOTAVAIL, -ENETUNREACH, or -ENOLINK if only the carrier is missing.
 */
int rdsx_addr_check_route(struct net *net, const struct in6_addr *from, const struct in6_addr *to,
			  bool direct)
{
	struct net_device *dev;
	struct dst_entry *dst;
	int err = -ENETUNREACH;

	if (!rdsx_addr_is_local(net, from, 0))
		return -EADDRNOTAVAIL;
	if (ipv6_addr_v4mapped(from) != ipv6_addr_v4mapped(to))
		return err;
	dst = rdsx_addr_route(net, from, to);
	if (!dst)
		return err;

	rcu_read_lock();
	dev = READ_ONCE(dst->dev);
	if (!dst->error && (!direct || rdsx_addr_on_netdev(from, dev)))
		err = netif_carrier_ok(dev) ? 0 : -ENOLINK;
	rcu_read_unlock();
	dst_release(dst);
	return err;
}
