/* SPDX-License-Identifier: GPL-2.0 */
/* IPv4 and IPv6 socket addresses. A v4-mapped address is always held as IPv4. */
#ifndef RDSX_TOOLS_ADDR_H
#define RDSX_TOOLS_ADDR_H

#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "util.h"

union addr {
	struct sockaddr sa;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct addr_text {
	char text[INET6_ADDRSTRLEN + IF_NAMESIZE];
};

/* The address without its port, valid until the end of the calling statement. */
#define addr_str(addr)	(addr_format(addr).text)

struct addr_text addr_format(const union addr *addr);
union addr addr_resolve(const char *flag, const char *name, int family);
union addr addr_from_bytes(int family, const void *bytes);
union addr addr_of_socket(int fd);
union addr addr_with_port(const union addr *addr, u16 port);
struct in6_addr addr_mapped(const union addr *addr);
bool addr_is_unicast(const union addr *addr);
bool addr_is_link_local(const union addr *addr);
u32 addr_scope(const union addr *addr);
u16 addr_port(const union addr *addr);
socklen_t addr_len(const union addr *addr);
int addr_compare_hosts(const union addr *a, const union addr *b);
bool addr_same_host(const union addr *a, const union addr *b);
bool addr_is_local(const union addr *addr);
bool addr_vrf(const union addr *addr, char vrf[IF_NAMESIZE]);
int addr_route_source(const union addr *dest, union addr *source);

#endif
