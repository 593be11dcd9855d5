// SPDX-License-Identifier: GPL-2.0
/* SO_BINDTODEVICE and SO_BINDTOIFINDEX: the interface must be the one that has the address. */
#include <ifaddrs.h>
#include <net/if.h>

#include "support.h"

static const char *netdev_of(union address address)
{
	struct ifaddrs *at;

	EXPECT_OK(getifaddrs(&at));
	while (at && !(at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
		       ((struct sockaddr_in *)at->ifa_addr)->sin_addr.s_addr ==
		       address.v4.sin_addr.s_addr))
		at = at->ifa_next;
	EXPECT(at);
	return at->ifa_name;
}

static int try_tie(int fd, int option, const char *netdev)
{
	if (option == SO_BINDTOIFINDEX)
		return try_set_int(fd, SOL_SOCKET, option, if_nametoindex(netdev));
	return setsockopt(fd, SOL_SOCKET, option, netdev, strlen(netdev));
}

static int socket_on(int option, const char *netdev)
{
	int fd = new_socket();

	EXPECT_OK(try_tie(fd, option, netdev));
	return fd;
}

static void expect_bind_checks(union address from, union address to)
{
	static const int options[] = { SO_BINDTODEVICE, SO_BINDTOIFINDEX };
	const char *netdev = netdev_of(config.addr);

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct endpoint tx = bind_socket(socket_on(options[i], netdev), from);

		note("option %d", options[i]);
		expect_delivery(&(struct pair){ tx, open_endpoint(to) }, 10);
		EXPECT_ERRNO(try_bind(socket_on(options[i], "lo"), from), EADDRNOTAVAIL);
	}
}

RDSX_CASE(bind_needs_address_there)
{
	expect_bind_checks(config.addr, config.addr2);
	EXPECT_OK(try_bind(socket_on(SO_BINDTODEVICE, "lo"), address_of("127.0.0.1", 0)));
	EXPECT_ERRNO(try_bind(socket_on(SO_BINDTODEVICE, netdev_of(config.addr)),
			      address_of("127.0.0.1", 0)), EADDRNOTAVAIL);
}

RDSX_CASE(bind_needs_address_there_ipv6)
{
	expect_bind_checks(config.addr6, config.addr6_2);
}

DEFINE_CASE(supplies_scope, true, TCP_ONLY)
{
	union address link_local = address_of("fe80::19", 0);
	struct endpoint end;

	enter_private_network();
	add_private_address(link_local);
	end = bind_socket(socket_on(SO_BINDTODEVICE, PRIVATE_NETDEV), link_local);
	EXPECT_EQ(end.name.v6.sin6_scope_id, if_nametoindex(PRIVATE_NETDEV));
}

static void expect_after_bind(int option)
{
	struct pair pair = open_pair();
	int result = try_tie(pair.tx.fd, option, "lo");

	if (can_refuse_generic_options()) {
		EXPECT_ERRNO(result, EOPNOTSUPP);
		EXPECT_EQ(get_int(pair.tx.fd, SOL_SOCKET, SO_BINDTOIFINDEX), 0);
	}
	EXPECT_OK(try_tie(pair.tx.fd, option, netdev_of(config.addr)));
	expect_delivery(&pair, 10);
	EXPECT_OK(try_tie(pair.tx.fd, option, ""));
	expect_delivery(&pair, 10);
}

RDSX_CASE(after_bind)
{
	expect_after_bind(SO_BINDTODEVICE);
	expect_after_bind(SO_BINDTOIFINDEX);
}
