// SPDX-License-Identifier: GPL-2.0
/* Payloads arrive intact at the sizes where fragments, pages and frames end. */
#include "support.h"

#define WIRE_HEADER 48
#define BURST 400

static struct pair with_room(struct pair pair)
{
	set_send_limit(pair.tx.fd, MAX_DATAGRAM);
	set_receive_limit(pair.rx.fd, MAX_DATAGRAM);
	return pair;
}

static void expect_size(struct pair *pair, size_t length)
{
	note("%zu bytes", length);
	expect_delivery(pair, length);
}

static void expect_sizes_around(struct pair *pair, size_t edge)
{
	for (size_t length = edge - 1; length <= edge + 1; length++)
		expect_size(pair, length);
}

/* Every power of two is an edge, as is what fills one together with a header. */
static void expect_all_sizes(struct pair pair)
{
	for (size_t length = 0; length < 63; length++)
		expect_size(&pair, length);
	for (size_t edge = 64; edge <= 128 * KIB; edge *= 2) {
		expect_sizes_around(&pair, edge - WIRE_HEADER);
		expect_sizes_around(&pair, edge);
	}
	expect_sizes_around(&pair, 3 * getpagesize());
	expect_size(&pair, 500009);
	expect_size(&pair, MAX_DATAGRAM - 1);
	expect_size(&pair, MAX_DATAGRAM);
}

CASE(sizes)
{
	expect_all_sizes(with_room(open_pair()));
}

CASE(sizes_ipv6)
{
	expect_all_sizes(with_room(open_pair6()));
}

/* Runs of small datagrams, which may share a frame, between ones that need several. */
static size_t burst_length(unsigned int i)
{
	unsigned int random = (i + 1) * 2654435761U >> 8;

	if (i == BURST / 2)
		return MAX_DATAGRAM;
	if (i % 37 == 5)
		return random % (140 * KIB);
	if (i % 7 == 3)
		return random % (9 * KIB);
	return i % 11 ? random % 300 : 0;
}

static pid_t start_burst(struct endpoint *tx, struct endpoint *rx)
{
	pid_t sender = fork_child();

	if (sender)
		return sender;
	make_up_for_lost_wakeups();
	for (unsigned int i = 0; i < BURST; i++)
		send_datagram(tx->fd, rx->name, i, burst_length(i));
	exit(0);
}

static void expect_burst(struct endpoint *tx, struct endpoint *rx)
{
	for (unsigned int i = 0; i < BURST; i++) {
		note("datagram %u of %zu bytes", i, burst_length(i));
		expect_datagram(rx->fd, tx->name, i, burst_length(i));
	}
}

static void expect_burst_in_order(struct pair pair)
{
	pid_t sender = start_burst(&pair.tx, &pair.rx);

	expect_burst(&pair.tx, &pair.rx);
	expect_child_passed(sender);
	settle(&pair);
	expect_empty(pair.rx.fd);
}

CASE(mixed_burst)
{
	expect_burst_in_order(with_room(open_pair()));
}

CASE(mixed_burst_ipv6)
{
	expect_burst_in_order(with_room(open_pair6()));
}

CASE(mixed_burst_through_congestion)
{
	struct pair pair = with_room(open_pair());

	set_receive_limit(pair.rx.fd, LIMIT);
	expect_burst_in_order(pair);
}
