// SPDX-License-Identifier: GPL-2.0
/* Requests for the host's CPU to do an RDMA operation. A malformed one must end its link. */
#include "peer.h"

#define UNKNOWN_KEY	0x550000ULL

static void send_transfer(struct link *link, uint16_t opcode, const void *payload, size_t len)
{
	struct header header = {
		.seq = htobe64(UNKNOWN_KEY << 32), .len = htobe32(len),
		.sport = htobe16(opcode), .flags = FLAG_TRANSFER,
	};

	send_frame(link, header, payload, len);
}

static void send_read(struct link *link, uint32_t len)
{
	send_transfer(link, READ, &(__be32) { htobe32(len) }, sizeof(__be32));
}

static void offer_transfers(struct link *link)
{
	link->terms.features = htobe32(ALL_FEATURES | TRANSFERS);
}

static void unknown_key(struct link *link)
{
	int64_t resets;

	offer_transfers(link);
	link_open(link);
	ping(link);
	resets = counter("conn_reset");
	send_read(link, 100);
	send_transfer(link, WRITE, pattern(0), 100);
	send_transfer(link, MASKED_CSWP, pattern(0), ATOMIC_BYTES);
	await(link, &link->seen.refusals, 3, "results");
	ping(link);
	synchronize(link);
	expect_equal("conn_reset", counter("conn_reset"), resets);
}

static void no_opcode(struct link *link)
{
	send_transfer(link, 0, pattern(0), ATOMIC_BYTES);
}

static void unknown_opcode(struct link *link)
{
	send_transfer(link, MASKED_CSWP + 1, pattern(0), ATOMIC_BYTES);
}

static void short_read(struct link *link)
{
	send_transfer(link, READ, "\0\0\0", sizeof(__be32) - 1);
}

static void huge_read(struct link *link)
{
	send_read(link, DATAGRAM_MAX + 1);
}

static void short_atomic(struct link *link)
{
	send_transfer(link, FADD, pattern(0), ATOMIC_BYTES - 1);
}

static void unasked_result(struct link *link)
{
	send_transfer(link, RESULT, NULL, 0);
}

static void fatal(struct link *link)
{
	offer_transfers(link);
	expect_fatal(link, "conn_protocol_error");
}

const struct test transfer_tests[] = {
	{ "refuses three transfers with an unknown key, and keeps the link", unknown_key, NULL },
	{ "hangs up on a transfer without an opcode", fatal, no_opcode },
	{ "hangs up on a transfer with an unknown opcode", fatal, unknown_opcode },
	{ "hangs up on a READ whose request is cut short", fatal, short_read },
	{ "hangs up on a READ of over 1 MiB", fatal, huge_read },
	{ "hangs up on an atomic whose operands are cut short", fatal, short_atomic },
	{ "hangs up on a result that it has not asked for", fatal, unasked_result },
	{}
};
