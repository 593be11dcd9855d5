// SPDX-License-Identifier: GPL-2.0
/* Datagrams within one address, or on TCP between two addresses of one namespace. */
#include <linux/rdsx.h>

#include "message.h"

#define LOCAL_CASE(id) DEFINE_CASE(id, true, TCP_ONLY)

static void expect_loops_between(union address from, union address to)
{
	static const size_t lengths[] = { 0, 1, 4097, 70000, MAX_DATAGRAM };
	struct pair pair = open_pair_on(from, to), self = { pair.tx, pair.tx };

	set_send_limit(pair.tx.fd, MAX_DATAGRAM);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		note("%zu bytes", lengths[i]);
		expect_delivery(&pair, lengths[i]);
	}
	note("a socket sending to itself");
	expect_delivery(&self, 5000);
	note("a ping");
	settle(&pair);
	expect_empty(pair.tx.fd);
	expect_empty(pair.rx.fd);
}

static void expect_loops_back(union address host)
{
	expect_loops_between(host, host);
}

CASE(ipv4)
{
	expect_loops_back(address_of("127.0.0.1", 0));
}

CASE(ipv6)
{
	expect_loops_back(address_of("::1", 0));
}

CASE(own_fabric_address)
{
	expect_loops_back(config.addr);
}

CASE(own_fabric_address_ipv6)
{
	expect_loops_back(config.addr6);
}

static void enter_looping_network(void)
{
	enter_private_network();
	set_sysctl(TCP_LOOPBACK, 1);
}

static int connections(void)
{
	return read_list(RDS6_INFO_CONNECTIONS).count;
}

LOCAL_CASE(is_the_default)
{
	enter_new_namespace();
	EXPECT_EQ(read_sysctl(TCP_LOOPBACK), 1);
}

LOCAL_CASE(two_addresses)
{
	struct pair pair;

	enter_looping_network();
	expect_loops_between(config.addr, config.addr2);
	expect_loops_between(config.addr6, config.addr6_2);
	pair = open_pair();
	congest(&pair);
	relieve(&pair);
	wait_until_clear(&pair);
	EXPECT_EQ(connections(), 0);
}

/* The socket's first datagram waits for a peer, whose address then comes here. */
static void expect_order_when_address_comes(bool reopen)
{
	union address to;
	struct endpoint tx, rx;

	enter_looping_network();
	to = with_port(config.dead, 7000);
	tx = open_endpoint(config.addr);
	add_private_address(to);
	rx = open_endpoint(to);
	delete_private_address(to);
	send_datagram(tx.fd, to, 1, 100);
	expect_empty(rx.fd);
	if (reopen) {
		close(tx.fd);
		tx = open_endpoint(tx.name);
	}

	add_private_address(to);
	send_datagram(tx.fd, to, 2, 100);
	expect_datagram(rx.fd, tx.name, 1, 100);
	expect_datagram(rx.fd, tx.name, 2, 100);
}

LOCAL_CASE(address_comes)
{
	expect_order_when_address_comes(false);
}

LOCAL_CASE(address_comes_after_close)
{
	expect_order_when_address_comes(true);
}

LOCAL_CASE(address_goes)
{
	struct pair pair;

	enter_looping_network();
	pair = open_pair();
	expect_delivery(&pair, 100);
	delete_private_address(config.addr2);
	send_datagram(pair.tx.fd, pair.rx.name, 1, 100);
	expect_empty(pair.rx.fd);
	EXPECT(find_connection(0));
	EXPECT_OK(setsockopt(pair.tx.fd, SOL_RDS, RDS_CANCEL_SENT_TO, &pair.rx.name,
			     length_of(pair.rx.name)));
}

LOCAL_CASE(monitor_connects)
{
	struct pair pair;

	enter_looping_network();
	pair = open_pair();
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDSX_PEER_MONITOR, 1));
	expect_delivery(&pair, 100);
	EXPECT(find_connection(0));
}

/* The cookie goes by loopback. The READ is for another port, which only a connection allows. */
LOCAL_CASE(transfer_connects)
{
	char *memory = new_payload(1, PAGE), *copy = new_memory(PAGE);
	struct pair pair, other;
	__u64 cookie;

	enter_looping_network();
	pair = open_pair();
	other = (struct pair){ pair.tx, open_endpoint(config.addr2) };
	cookie = share(&pair, memory, PAGE, 0);
	EXPECT_EQ(connections(), 0);
	transfer(&other, transfer_args(cookie, 0, copy, PAGE, READ_FLAGS));
	EXPECT(!memcmp(copy, memory, PAGE));
}
