// SPDX-License-Identifier: GPL-2.0
/* IPv4 and IPv6 socket addresses. */
#include <errno.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "addr.h"

#define DISCARD_PORT	9

static bool is_v4(const union addr *addr)
{
	return addr->sa.sa_family == AF_INET;
}

static union addr unmapped(const union addr *addr)
{
	union addr plain = { .v4.sin_family = AF_INET };

	if (is_v4(addr) || !IN6_IS_ADDR_V4MAPPED(&addr->v6.sin6_addr))
		return *addr;
	plain.v4.sin_addr.s_addr = addr->v6.sin6_addr.s6_addr32[3];
	return plain;
}

bool addr_is_unicast(const union addr *addr)
{
	u32 v4 = ntohl(addr->v4.sin_addr.s_addr);

	if (is_v4(addr))
		return v4 != INADDR_ANY && v4 != INADDR_BROADCAST && !IN_MULTICAST(v4);
	return !IN6_IS_ADDR_UNSPECIFIED(&addr->v6.sin6_addr) &&
	       !IN6_IS_ADDR_MULTICAST(&addr->v6.sin6_addr);
}

socklen_t addr_len(const union addr *addr)
{
	return is_v4(addr) ? sizeof(addr->v4) : sizeof(addr->v6);
}

u16 addr_port(const union addr *addr)
{
	return ntohs(is_v4(addr) ? addr->v4.sin_port : addr->v6.sin6_port);
}

union addr addr_with_port(const union addr *addr, u16 port)
{
	union addr copy = *addr;

	if (is_v4(addr))
		copy.v4.sin_port = htons(port);
	else
		copy.v6.sin6_port = htons(port);
	return copy;
}

union addr addr_from_bytes(int family, const void *bytes)
{
	union addr addr = { .v6.sin6_family = family };

	if (family == AF_INET)
		memcpy(&addr.v4.sin_addr, bytes, sizeof(addr.v4.sin_addr));
	else
		memcpy(&addr.v6.sin6_addr, bytes, sizeof(addr.v6.sin6_addr));
	return unmapped(&addr);
}

union addr addr_of_socket(int fd)
{
	union addr addr = { .v6 = {} };
	socklen_t len = sizeof(addr);

	if (getsockname(fd, &addr.sa, &len))
		die_errno("getsockname");
	return addr;
}

/* The kernel's form, in which an IPv4 address is v4-mapped. */
struct in6_addr addr_mapped(const union addr *addr)
{
	struct in6_addr mapped = {};

	if (!is_v4(addr))
		return addr->v6.sin6_addr;
	mapped.s6_addr16[5] = 0xffff;
	mapped.s6_addr32[3] = addr->v4.sin_addr.s_addr;
	return mapped;
}

bool addr_is_link_local(const union addr *addr)
{
	return !is_v4(addr) && IN6_IS_ADDR_LINKLOCAL(&addr->v6.sin6_addr);
}

/* The interface of a link-local address, else 0. */
u32 addr_scope(const union addr *addr)
{
	return addr_is_link_local(addr) ? addr->v6.sin6_scope_id : 0;
}

struct addr_text addr_format(const union addr *addr)
{
	struct addr_text out;

	if (getnameinfo(&addr->sa, addr_len(addr), out.text, sizeof(out.text), NULL, 0,
			NI_NUMERICHOST))
		snprintf(out.text, sizeof(out.text), "?");
	return out;
}

/* Resolve the argument @name of @flag, or end with a usage error. */
union addr addr_resolve(const char *flag, const char *name, int family)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_DGRAM };
	struct addrinfo *found;
	union addr addr = { .v6 = {} };
	int err;

	err = getaddrinfo(name, NULL, &hints, &found);
	if (err)
		die_usage("%s: cannot resolve '%s'%s: %s", flag, name,
			  family == AF_INET ? " as IPv4" : family == AF_INET6 ? " as IPv6" : "",
			  gai_strerror(err));
	memcpy(&addr, found->ai_addr, min_u64(found->ai_addrlen, sizeof(addr)));
	freeaddrinfo(found);

	addr = unmapped(&addr);
	if (!addr_is_unicast(&addr))
		die_usage("%s: '%s' is not a unicast address", flag, name);
	if (addr_is_link_local(&addr) && !addr_scope(&addr))
		die_usage("%s: link-local '%s' needs an interface, as in fe80::1%%eth0",
			  flag, name);
	return addr;
}

/* An order for sorting. Ports and scopes are not compared. */
int addr_compare_hosts(const union addr *a, const union addr *b)
{
	if (a->sa.sa_family != b->sa.sa_family)
		return a->sa.sa_family - b->sa.sa_family;
	if (is_v4(a))
		return memcmp(&a->v4.sin_addr, &b->v4.sin_addr, sizeof(a->v4.sin_addr));
	return memcmp(&a->v6.sin6_addr, &b->v6.sin6_addr, sizeof(a->v6.sin6_addr));
}

bool addr_same_host(const union addr *a, const union addr *b)
{
	return !addr_compare_hosts(a, b);
}

bool addr_is_local(const union addr *addr)
{
	union addr any_port = addr_with_port(addr, 0);
	int fd = socket(addr->sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool local;

	if (fd < 0)
		return false;
	local = !bind(fd, &any_port.sa, addr_len(addr));
	close(fd);
	return local;
}

static struct rtattr *find_attr(struct rtattr *attr, int len, int type)
{
	for (; RTA_OK(attr, len); attr = RTA_NEXT(attr, len))
		if ((attr->rta_type & NLA_TYPE_MASK) == type)
			return attr;
	return NULL;
}

static bool kind_is_vrf(struct rtattr *info, int type)
{
	struct rtattr *kind = info ? find_attr(RTA_DATA(info), RTA_PAYLOAD(info), type) : NULL;

	return kind && !strncmp(RTA_DATA(kind), "vrf", RTA_PAYLOAD(kind));
}

/* Return the index of the VRF that the interface is or belongs to, or 0. */
static unsigned int vrf_of(unsigned int ifindex)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} request = {
		{ sizeof(request), RTM_GETLINK, NLM_F_REQUEST, 0, 0 }, { .ifi_index = ifindex },
	};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), len = -1;
	struct nlmsghdr reply[16384 / sizeof(struct nlmsghdr)];
	struct rtattr *attrs = IFLA_RTA(NLMSG_DATA(reply)), *info, *master;

	if (fd < 0)
		return 0;
	if (send(fd, &request, sizeof(request), 0) > 0)
		len = recv(fd, reply, sizeof(reply), 0);
	close(fd);
	if (len < 0 || !NLMSG_OK(reply, (size_t)len) || reply->nlmsg_type != RTM_NEWLINK)
		return 0;
	info = find_attr(attrs, IFLA_PAYLOAD(reply), IFLA_LINKINFO);
	master = find_attr(attrs, IFLA_PAYLOAD(reply), IFLA_MASTER);
	if (master && kind_is_vrf(info, IFLA_INFO_SLAVE_KIND))
		return *(u32 *)RTA_DATA(master);
	return kind_is_vrf(info, IFLA_INFO_KIND) ? ifindex : 0;
}

/* Return whether only interfaces in a VRF have @addr, and if so, the name of one such VRF. */
bool addr_vrf(const union addr *addr, char vrf[IF_NAMESIZE])
{
	struct ifaddrs *all, *entry;
	unsigned int index = 0;

	if (getifaddrs(&all))
		return false;
	for (entry = all; entry; entry = entry->ifa_next) {
		const union addr *own = (const union addr *)entry->ifa_addr;

		if (!own || !addr_same_host(addr, own) || addr_scope(addr) != addr_scope(own))
			continue;
		index = vrf_of(if_nametoindex(entry->ifa_name));
		if (!index)
			break;
	}
	freeifaddrs(all);
	return index && if_indextoname(index, vrf);
}

/* Ask the routing table, sending nothing. Return 0 or a negative errno. */
int addr_route_source(const union addr *dest, union addr *source)
{
	union addr peer = addr_with_port(dest, DISCARD_PORT);
	int fd = socket(dest->sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t len = sizeof(*source);
	int err = 0;

	if (fd < 0)
		return -errno;
	if (connect(fd, &peer.sa, addr_len(&peer)) || getsockname(fd, &source->sa, &len))
		err = -errno;
	else
		*source = addr_with_port(source, 0);
	close(fd);
	return err;
}
