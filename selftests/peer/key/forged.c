// SPDX-License-Identifier: GPL-2.0
/*
 * What somebody on the path could do to an encrypted link. The link must end with nothing
 * delivered, and the datagram must arrive once when it is sent again.
 */
#include <linux/rdsx_netlink.h>

#include "key.h"

#define VICTIM_BYTES	100
#define BODY		(setup.tcp ? RECORD_HEAD : 0)

/* The datagram that each case sends in its own wrong way. It has the number 0. */
static struct {
	struct header	header;
	uint8_t		payload[PATTERN_MAX];
} victim;

static uint8_t wire[SLOT_BYTES];

static size_t make_victim(struct link *link, uint32_t len)
{
	victim.header = datagram_header(link, NUMBERED_PORT, READER_PORT, len);
	stamp(link, &victim.header);
	victim.header.checksum = htobe16(checksum(&victim.header));
	memcpy(victim.payload, pattern(0), len);
	return HEADER_BYTES + len;
}

static size_t seal_victim(struct link *link)
{
	return seal(link, wire, &victim, make_victim(link, VICTIM_BYTES));
}

static void flip(struct link *link, size_t offset)
{
	size_t size = seal_victim(link);

	wire[offset] ^= 1;
	send_raw(link, wire, size);
}

/* The extensions end at their first zero, so only a check could notice this bit. */
static void changed_header(struct link *link)
{
	flip(link, BODY + HEADER_BYTES - 1);
}

static void changed_payload(struct link *link)
{
	flip(link, BODY + HEADER_BYTES + VICTIM_BYTES - 1);
}

static void changed_tag(struct link *link)
{
	flip(link, BODY + HEADER_BYTES + VICTIM_BYTES + SEAL_BYTES - 1);
}

/* The record seems longer, so a host that believed that would wait. */
static void changed_length(struct link *link)
{
	flip(link, 0);
}

static void changed_length_tag(struct link *link)
{
	flip(link, RECORD_HEAD - 1);
}

/* All of the datagram but its end has been proved by then. */
static void changed_end(struct link *link)
{
	size_t size = make_victim(link, FRAGMENT_BYTES + VICTIM_BYTES);
	size_t first = HEADER_BYTES + FRAGMENT_BYTES;
	uint8_t rest[HEADER_BYTES + VICTIM_BYTES];
	struct header header = victim.header;

	send_raw(link, wire, seal(link, wire, &victim, first));
	if (setup.tcp) {
		size = seal(link, wire, victim.payload + FRAGMENT_BYTES, size - first);
	} else {
		stamp(link, &header);
		header.checksum = 0;
		memcpy(mempcpy(rest, &header, HEADER_BYTES), victim.payload + FRAGMENT_BYTES,
		       VICTIM_BYTES);
		size = seal(link, wire, rest, sizeof(rest));
	}
	wire[size - SEAL_BYTES - 1] ^= 1;
	send_raw(link, wire, size);
}

/* The true one is delivered, and a second would be: it lacks the flag of a retransmission. */
static void replayed(struct link *link)
{
	size_t size = seal_victim(link);

	send_raw(link, wire, size);
	expect_datagram(0, VICTIM_BYTES);
	send_raw(link, wire, size);
}

static void reflected(struct link *link)
{
	make_victim(link, VICTIM_BYTES);
	send_raw(link, link->sealed, link->sealed_len);
}

/* Unlike a reflected frame, this has the nonce that the host expects. */
static void other_direction(struct link *link)
{
	memcpy(link->tx.key, link->rx.key, KEY_BYTES);
	send_raw(link, wire, seal_victim(link));
}

static void skipped(struct link *link)
{
	seal(link, wire, &(struct header) {}, HEADER_BYTES);
	send_raw(link, wire, seal_victim(link));
}

static void in_clear(struct link *link)
{
	send_raw(link, &victim, make_victim(link, VICTIM_BYTES));
}

static void cut_short(struct link *link)
{
	send_raw(link, wire, seal_victim(link) - 1);
}

static void shorter_than_tag(struct link *link)
{
	seal_victim(link);
	send_raw(link, wire, SEAL_BYTES - 1);
}

/* The datagram follows, as it should. */
static void empty(struct link *link)
{
	size_t size = make_victim(link, VICTIM_BYTES);

	send_raw(link, wire, seal(link, wire, &victim, 0));
	send_raw(link, wire, seal(link, wire, &victim, size));
}

static void long_record(struct link *link)
{
	send_raw(link, wire,
		 seal(link, wire, &victim, make_victim(link, RECORD_MAX + 1 - HEADER_BYTES)));
}

/* The same incarnation connects again. The second copy shows that the host drops duplicates. */
static void send_again(struct link *link, bool arrived)
{
	uint32_t len = be32toh(victim.header.len);
	struct header header = victim.header;
	uint64_t next_seq = link->next_seq;
	struct terms terms = link->terms;

	link_close(link);
	link_init(link, 0);
	link->terms = terms;
	link->next_seq = next_seq;
	keyed_open(link, ENCRYPT);
	header.flags = FLAG_RETRANSMITTED;
	header.checksum = 0;
	send_frame(link, header, pattern(0), len);
	send_frame(link, header, pattern(0), len);
	synchronize(link);
	if (!arrived)
		expect_datagram(0, len);
	expect_nothing_delivered();
}

static void expect_reset(struct link *link, enum rdsx_reason reason)
{
	int64_t tags, resets;

	keyed_open(link, ENCRYPT);
	synchronize(link);
	tags = counter("recv_drop_bad_tag");
	resets = counter("conn_reset");
	current->act(link);
	expect_hang_up(link);
	expect_counter("conn_reset", resets + 1);
	settle();
	expect_equal("the reason", ask((struct question) { .verb = ASK_REASON }), reason);
	expect_counter("recv_drop_bad_tag", tags + (reason == RDSX_REASON_BAD_TAG));
	expect_nothing_delivered();
	send_again(link, current->act == replayed);
}

static void bad_tag(struct link *link)
{
	expect_reset(link, RDSX_REASON_BAD_TAG);
}

static void bad_frame(struct link *link)
{
	expect_reset(link, RDSX_REASON_BAD_FRAME);
}

/* The other cases differ from this one by their fault alone. */
static void untouched(struct link *link)
{
	keyed_open(link, ENCRYPT);
	send_raw(link, wire, seal_victim(link));
	expect_datagram(0, VICTIM_BYTES);
	synchronize(link);
}

static void tiny_records(struct link *link)
{
	size_t size;

	keyed_open(link, ENCRYPT);
	size = make_victim(link, VICTIM_BYTES);
	for (size_t i = 0; i < size; i++)
		send_raw(link, wire, seal(link, wire, (uint8_t *)&victim + i, 1));
	expect_datagram(0, VICTIM_BYTES);
	synchronize(link);
}

const struct test forged_tests[] = {
	{ "delivers a datagram that nobody has touched", untouched, NULL },
	{ "resets on a changed bit in a header", bad_tag, changed_header },
	{ "resets on a changed bit in a payload", bad_tag, changed_payload },
	{ "resets on a changed bit in a tag", bad_tag, changed_tag },
	{ "resets on a changed bit in a datagram's second part", bad_tag, changed_end },
	{ "resets on a replayed frame", bad_tag, replayed },
	{ "resets on a reflected frame", bad_tag, reflected },
	{ "resets on a frame under the other direction's key", bad_tag, other_direction },
	{ "resets on the frame after a skipped one", bad_tag, skipped },
	{ "resets on a frame in clear", bad_tag, in_clear },
	{}
};

const struct test forged_frame_tests[] = {
	{ "resets on a frame that is cut short", bad_tag, cut_short },
	{ "resets on a frame that is shorter than a tag", bad_tag, shorter_than_tag },
	{ "resets on an empty frame with a good tag", bad_frame, empty },
	{}
};

const struct test forged_record_tests[] = {
	{ "delivers a datagram in records of one byte", tiny_records, NULL },
	{ "resets on a changed bit in a record's length", bad_tag, changed_length },
	{ "resets on a changed bit in the tag of that length", bad_tag, changed_length_tag },
	{ "resets on an empty record with good tags", bad_frame, empty },
	{ "resets on a record that is one byte too long", bad_frame, long_record },
	{}
};
