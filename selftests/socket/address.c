// SPDX-License-Identifier: GPL-2.0
/* Sockets and addresses: socket, bind, connect and the names. */
#include <sched.h>

#include "support.h"

CASE(socket_type)
{
	EXPECT_EQ(get_int(new_socket(), SOL_SOCKET, SO_TYPE), SOCK_SEQPACKET);
	EXPECT_ERRNO(socket(AF_RDS, SOCK_DGRAM, 0), ESOCKTNOSUPPORT);
	EXPECT_ERRNO(socket(AF_RDS, SOCK_STREAM, 0), ESOCKTNOSUPPORT);
	EXPECT_ERRNO(socket(AF_RDS, SOCK_RAW, 0), ESOCKTNOSUPPORT);
	EXPECT_ERRNO(socket(AF_RDS, SOCK_SEQPACKET, 1), ESOCKTNOSUPPORT);
}

CASE(stream_calls_unsupported)
{
	int fd = open_endpoint(config.addr).fd, fds[2];

	EXPECT_ERRNO(socketpair(AF_RDS, SOCK_SEQPACKET, 0, fds), EOPNOTSUPP);
	EXPECT_ERRNO(listen(fd, 1), EOPNOTSUPP);
	EXPECT_ERRNO(accept(fd, NULL, NULL), EOPNOTSUPP);
	EXPECT_ERRNO(shutdown(fd, SHUT_RDWR), EOPNOTSUPP);
}

static void expect_bind_picks(union address address, int transport)
{
	struct endpoint end = open_endpoint(address);

	EXPECT(same_address(with_port(end.name, 0), address));
	EXPECT_EQ(get_int(end.fd, SOL_RDS, SO_RDS_TRANSPORT), transport);
}

CASE(bind_picks_transport)
{
	expect_bind_picks(config.addr, config.transport);
	expect_bind_picks(config.addr6, config.transport);
	expect_bind_picks(address_of("127.0.0.1", 0), TRANSPORT_LOOPBACK);
	expect_bind_picks(address_of("::1", 0), TRANSPORT_LOOPBACK);
}

CASE(bind_invalid_address)
{
	static const char * const invalid[] = {
		"0.0.0.0", "255.255.255.255", "224.0.0.1", "::", "ff02::1", "fe80::1",
		"::ffff:0.0.0.0", "::ffff:255.255.255.255", "::ffff:224.0.0.1",
	};

	EXPECT_ERRNO(try_bind(new_socket(), with_port(config.addr, 1)), EINVAL);
	EXPECT_ERRNO(try_bind(open_endpoint(config.addr).fd, config.addr2), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++) {
		note("%s", invalid[i]);
		EXPECT_ERRNO(try_bind(new_socket(), address_of(invalid[i], 0)), EINVAL);
	}
}

CASE(bind_family_and_length)
{
	union address other = config.addr;

	other.any.sa_family = AF_UNIX;
	EXPECT_ERRNO(try_bind(new_socket(), other), EINVAL);
	other.any.sa_family = AF_UNSPEC;
	EXPECT_ERRNO(try_bind(new_socket(), other), EINVAL);
	EXPECT_ERRNO(bind(new_socket(), &config.addr.any, 0), EINVAL);
	EXPECT_ERRNO(bind(new_socket(), &config.addr.any, 15), EINVAL);
	EXPECT_ERRNO(bind(new_socket(), &config.addr6.any, 27), EINVAL);
	EXPECT_OK(bind(new_socket(), &config.addr.any, sizeof(config.addr)));
	EXPECT_OK(bind(new_socket(), &config.addr6.any, sizeof(config.addr6)));
}

CASE(bind_not_local)
{
	int fd = new_socket();

	EXPECT_ERRNO(try_bind(fd, config.dead), EADDRNOTAVAIL);
	EXPECT_OK(try_bind(fd, config.addr));
}

CASE(bind_chooses_port)
{
	struct pair pair = open_pair_on(config.addr, config.addr);

	EXPECT(port_of(pair.tx.name) > 1);
	EXPECT(port_of(pair.rx.name) > 1);
	EXPECT(port_of(pair.tx.name) != port_of(pair.rx.name));
}

CASE(bind_low_port_unprivileged)
{
	EXPECT_OK(setuid(NOBODY));
	EXPECT_EQ(port_of(open_endpoint(with_port(config.addr, 1023)).name), 1023);
}

CASE(bind_port_taken)
{
	int first = new_socket(), second = new_socket();
	union address name;

	EXPECT_OK(try_set_int(first, SOL_SOCKET, SO_REUSEADDR, 1));
	EXPECT_OK(try_set_int(second, SOL_SOCKET, SO_REUSEADDR, 1));
	name = bind_socket(first, config.addr).name;
	EXPECT_ERRNO(try_bind(second, name), EADDRINUSE);
	EXPECT_OK(try_bind(new_socket(), with_port(config.addr2, port_of(name))));
	close(first);
	EXPECT_OK(try_bind(second, name));
}

CASE(v4_mapped_is_ipv4)
{
	struct pair pair = open_pair_on(v4_mapped(config.addr), config.addr2);

	EXPECT(same_address(with_port(pair.tx.name, 0), config.addr));
	EXPECT_ERRNO(try_bind(new_socket(), v4_mapped(pair.rx.name)), EADDRINUSE);
	send_datagram(pair.tx.fd, v4_mapped(pair.rx.name), 1, 100);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
}

CASE(bind_in_other_namespace)
{
	EXPECT_OK(unshare(CLONE_NEWNET));
	EXPECT_ERRNO(try_bind(new_socket(), config.addr), EADDRNOTAVAIL);
}

CASE(connect_sets_default_destination)
{
	struct endpoint other = open_endpoint(config.addr2);
	struct pair pair = open_pair();

	EXPECT_OK(try_connect(pair.tx.fd, other.name));
	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	EXPECT(same_address(peer_name(pair.tx.fd), pair.rx.name));
	EXPECT_EQ(send(pair.tx.fd, payload(1, 10), 10, 0), 10);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 10);

	expect_delivery(&(struct pair){ pair.tx, other }, 20);
	expect_delivery(&(struct pair){ other, pair.tx }, 30);
}

CASE(connect_does_not_bind)
{
	struct endpoint rx = open_endpoint(config.addr6_2), tx;
	int fd = new_socket();

	EXPECT_OK(try_connect(fd, rx.name));
	EXPECT(same_address(peer_name(fd), rx.name));
	EXPECT_ERRNO(send(fd, "x", 1, 0), ENOTCONN);
	tx = bind_socket(fd, config.addr6);
	EXPECT_EQ(send(fd, payload(1, 10), 10, 0), 10);
	expect_datagram(rx.fd, tx.name, 1, 10);
}

CASE(connect_wildcard_or_unspec)
{
	union address peer = with_port(config.addr2, 7000), unspec = peer;
	int fd = new_socket();

	unspec.any.sa_family = AF_UNSPEC;
	EXPECT_OK(try_connect(fd, peer));
	EXPECT_ERRNO(try_connect(fd, address_of("0.0.0.0", 7001)), EDESTADDRREQ);
	EXPECT_ERRNO(try_connect(fd, address_of("::", 7001)), EPROTOTYPE);
	EXPECT_ERRNO(try_connect(fd, unspec), EAFNOSUPPORT);
	EXPECT(same_address(peer_name(fd), peer));
}

CASE(connect_invalid_address)
{
	int fd = new_socket();

	EXPECT_ERRNO(try_connect(fd, address_of("255.255.255.255", 7000)), EINVAL);
	EXPECT_ERRNO(try_connect(fd, address_of("224.0.0.1", 7000)), EINVAL);
	EXPECT_ERRNO(try_connect(fd, address_of("fe80::1", 7000)), EINVAL);
	EXPECT_ERRNO(connect(fd, &config.addr2.any, 15), EINVAL);
	EXPECT_ERRNO(connect(fd, &config.addr6_2.any, 27), EINVAL);
}

CASE(getsockname_unbound)
{
	int fd = new_socket(), fd6 = new_socket();

	EXPECT_EQ(local_name(fd).any.sa_family, AF_UNSPEC);
	EXPECT_OK(try_connect(fd, with_port(config.addr2, 7000)));
	EXPECT(same_address(local_name(fd), address_of("0.0.0.0", 0)));
	EXPECT_OK(try_connect(fd6, with_port(config.addr6_2, 7000)));
	EXPECT(same_address(local_name(fd6), address_of("::", 0)));
}

CASE(getpeername_unconnected)
{
	union address name;
	socklen_t length = sizeof(name);

	EXPECT_ERRNO(getpeername(new_socket(), &name.any, &length), ENOTCONN);
	EXPECT_ERRNO(getpeername(open_endpoint(config.addr).fd, &name.any, &length), ENOTCONN);
}
