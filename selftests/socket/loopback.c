// SPDX-License-Identifier: GPL-2.0
/* Datagrams whose source and destination are one address. */
#include "support.h"

static void expect_loops_back(union address host)
{
	static const size_t lengths[] = { 0, 1, 4097, 70000, MAX_DATAGRAM };
	struct pair pair = open_pair_on(host, host), self = { pair.tx, pair.tx };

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
