/* SPDX-License-Identifier: GPL-2.0 */
/* Address helpers, and the tuple of a connection. Every address is kept in IPv6 form. */
#ifndef _NET_RDSX_ADDR_H
#define _NET_RDSX_ADDR_H

#include <linux/in6.h>
#include <linux/socket.h>
#include <net/ipv6.h>

/* IPv4 addresses are v4-mapped. @scope is 0 unless an address is link-local. */
struct rdsx_tuple {
	struct in6_addr	laddr;
	struct in6_addr	faddr;
	u32		scope;
	u8		tos;
};

bool rdsx_addr_import(struct in6_addr *addr, const struct sockaddr_storage *from);
int rdsx_addr_export(struct sockaddr_storage *to, const struct in6_addr *addr, u16 port,
		     u32 scope);
bool rdsx_addr_is_local(struct net *net, const struct in6_addr *addr, u32 scope);
bool rdsx_addr_on_netdev(const struct in6_addr *addr, struct net_device *dev);

static inline bool rdsx_tuple_same_addrs(const struct rdsx_tuple *a, const struct rdsx_tuple *b)
{
	return ipv6_addr_equal(&a->faddr, &b->faddr) && ipv6_addr_equal(&a->laddr, &b->laddr) &&
	       a->scope == b->scope;
}

static inline bool rdsx_addr_loopback(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped_loopback(addr) || ipv6_addr_loopback(addr);
}

/* With ipv6.disable=1 the IPv6 functions exist, but the tables that they read do not. */
static inline bool rdsx_addr_family_enabled(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) || (IS_ENABLED(CONFIG_IPV6) && ipv6_mod_enabled());
}

#endif
