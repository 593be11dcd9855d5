// SPDX-License-Identifier: GPL-2.0
/* Frames that must end a working connection, and deliver nothing. */
#include "peer.h"

#define ENTRY_BYTES	8

static struct header to_reader(struct link *link, uint32_t len)
{
	return datagram_header(link, NUMBERED_PORT, READER_PORT, len);
}

static void short_frame(struct link *link)
{
	struct header header = to_reader(link, 0);

	stamp(link, &header);
	qp_post(link, &header, HEADER_BYTES - 1, NULL, 0);
}

static void oversized_frame(struct link *link)
{
	uint32_t len = FRAME_BYTES - HEADER_BYTES + 1;

	send_frame(link, to_reader(link, len), pattern(0), len);
}

static void huge_length(struct link *link)
{
	send_frame(link, to_reader(link, RECEIVED_MAX + 1), pattern(0), FRAGMENT_BYTES);
}

static void short_fragment(struct link *link)
{
	send_frame(link, to_reader(link, 2 * FRAGMENT_BYTES), pattern(0), FRAGMENT_BYTES - 1);
}

static void surplus(struct link *link)
{
	send_frame(link, to_reader(link, 100), pattern(0), 101);
}

/* Sends the first of two fragments, and returns the header for the second. */
static struct header first_half(struct link *link)
{
	struct header header = to_reader(link, 2 * FRAGMENT_BYTES);

	send_frame(link, header, pattern(0), FRAGMENT_BYTES);
	return header;
}

static void other_number(struct link *link)
{
	first_half(link);
	send_frame(link, to_reader(link, 2 * FRAGMENT_BYTES), pattern(0), FRAGMENT_BYTES);
}

static void other_length(struct link *link)
{
	struct header header = first_half(link);

	header.len = htobe32(3 * FRAGMENT_BYTES);
	send_frame(link, header, pattern(0), FRAGMENT_BYTES);
}

static void other_port(struct link *link)
{
	struct header header = first_half(link);

	header.dport = htobe16(UNBOUND_PORT);
	send_frame(link, header, pattern(0), FRAGMENT_BYTES);
}

/* Sends @count entries, numbered @step apart, without the last @cut bytes. */
static void bundle(struct link *link, unsigned int count, unsigned int step, size_t cut)
{
	uint8_t entries[FRAME_BYTES];
	size_t len = 0;

	for (unsigned int i = 0; i < count; i++)
		len += put_entry(entries + len, i * step, NUMBERED_PORT, READER_PORT, ENTRY_BYTES);
	send_bundle(link, entries, len - cut, count);
}

static void cut_bundle(struct link *link)
{
	bundle(link, 3, 1, 4);
}

static void repeating_bundle(struct link *link)
{
	bundle(link, 3, 0, 0);
}

static void empty_bundle(struct link *link)
{
	bundle(link, 0, 1, 0);
}

static void crowded_bundle(struct link *link)
{
	bundle(link, BUNDLE_ENTRIES + 1, 1, 0);
}

static void bundle_within(struct link *link)
{
	first_half(link);
	bundle(link, 3, 1, 0);
}

static void short_map(struct link *link)
{
	struct header header = { .len = htobe32(FRAGMENT_BYTES), .flags = FLAG_MAP };

	send_frame(link, header, pattern(0), FRAGMENT_BYTES);
}

static void falling_ports(struct link *link)
{
	__be16 ports[] = { htobe16(9), htobe16(8) };

	send_control(link, PORTS, ports, sizeof(ports));
}

static void bad_checksum(struct link *link)
{
	int64_t before = counter("recv_drop_bad_checksum");
	struct header header = to_reader(link, 0);

	stamp(link, &header);
	/* Not 0, which stands for no checksum. */
	header.checksum = htobe16(checksum(&header) == 1 ? 2 : 1);
	qp_post(link, &header, sizeof(header), NULL, 0);
	expect_counter("recv_drop_bad_checksum", before + 1);
}

static void too_many_credits(struct link *link)
{
	struct header header = to_reader(link, 0);

	stamp(link, &header);
	header.credit = WINDOW + 1;
	send_sealed(link, header, NULL, 0);
}

static void ack_ahead(struct link *link)
{
	struct header header = to_reader(link, 0);

	stamp(link, &header);
	header.ack = htobe64(link->seen.seq + 1);
	send_sealed(link, header, NULL, 0);
}

/* Opens a link, on which the current case then commits its offence. */
void expect_fatal(struct link *link, const char *counted_as)
{
	int64_t before;

	link_open(link);
	ping(link);
	synchronize(link);
	before = counter(counted_as);
	current->act(link);
	expect_hang_up(link);
	expect_counter(counted_as, before + 1);
	expect_equal("datagrams delivered", ask((struct question) { .verb = ASK_UNREAD }), 0);
}

static void fatal(struct link *link)
{
	expect_fatal(link, "conn_protocol_error");
}

/* The device ends the connection by itself, and need not tell the modules why. */
static void fatal_to_device(struct link *link)
{
	expect_fatal(link, "conn_reset");
}

const struct test malformed_tests[] = {
	{ "hangs up on a frame shorter than a header", fatal, short_frame },
	{ "hangs up on a frame longer than its buffers", fatal_to_device, oversized_frame },
	{ "hangs up on a length above 1 MiB and 64 KiB", fatal, huge_length },
	{ "hangs up on a short fragment", fatal, short_fragment },
	{ "hangs up on more payload than the length", fatal, surplus },
	{ "hangs up on a fragment with another number", fatal, other_number },
	{ "hangs up on a fragment with another length", fatal, other_length },
	{ "hangs up on a fragment with another port", fatal, other_port },
	{ "hangs up on a bundle that is cut short", fatal, cut_bundle },
	{ "hangs up on a bundle that repeats a number", fatal, repeating_bundle },
	{ "hangs up on an empty bundle", fatal, empty_bundle },
	{ "hangs up on a bundle of 257", fatal, crowded_bundle },
	{ "hangs up on a bundle between fragments", fatal, bundle_within },
	{ "hangs up on a short congestion map", fatal, short_map },
	{ "hangs up on congested ports out of order", fatal, falling_ports },
	{ "hangs up on a wrong checksum", fatal, bad_checksum },
	{ "hangs up on too many credits", fatal, too_many_credits },
	{ "hangs up on an ACK beyond what it sent", fatal, ack_ahead },
	{}
};
