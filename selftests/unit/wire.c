// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/core/base/wire.c, against bytes written from the specification. */
#include <kselftest_harness.h>
#include <errno.h>
#include <linux/kernel.h>
#include <net/rdsx/wire.h>
#include <string.h>

#include "bytes.h"

enum { SEQ = 0, LEN = 16, PORTS = 20, FLAGS = 24, CONTROL = 26, EXT = 32, BODY = 48 };

#define NO_EXT		"00000000 00000000 00000000 00000000"
#define HEADER(csum)	"0102030405060708 1112131415161718 00000003 1234 5678 06 21 02 01 0000" \
			csum NO_EXT
#define DATAGRAM	HEADER("0000") "616263"
#define ENTRY_1		"00000000 0001 0002 0005 ff 00 68656c6c6f 000000"
#define ENTRY_2		"00000107 0003 0004 0000 00 00"

static struct rdsx_frame frame;

static int parse(const struct bytes *bytes, bool rdsx_peer)
{
	memset(&frame, 0xee, sizeof(frame));
	return rdsx_frame_parse(&frame, exactly(bytes), bytes->len, rdsx_peer);
}

static void set_len(struct bytes *bytes, u32 len)
{
	__be32 word = cpu_to_be32(len);

	memcpy(bytes->at + LEN, &word, sizeof(word));
}

/* Ports and sequence number 0. @flags may go on to the credit and the control type. */
static struct bytes framed(const char *flags, const char *payload)
{
	struct bytes bytes = { .len = BODY };

	hex_put(&bytes, FLAGS, flags);
	hex_put(&bytes, BODY, payload);
	set_len(&bytes, bytes.len - BODY);
	return bytes;
}

static int parse_native(const char *flags, const char *payload)
{
	struct bytes bytes = framed(flags, payload);

	return parse(&bytes, true);
}

TEST(header_fields)
{
	struct bytes bytes = hex(DATAGRAM);

	EXPECT_TRUE(!parse(&bytes, true) && frame.kind == RDSX_FRAME_FRAGMENT);
	EXPECT_TRUE(frame.hdr.seq == 0x0102030405060708 && frame.ack == 0x1112131415161718);
	EXPECT_TRUE(frame.hdr.len == 3 && frame.hdr.sport == 0x1234 &&
		    frame.hdr.dport == 0x5678);
	EXPECT_TRUE(frame.hdr.flags == (RDSX_FLAG_ACK_REQUIRED | RDSX_FLAG_RETRANSMITTED));
	EXPECT_TRUE(frame.credit == 0x21 && frame.control == 2 && frame.hints == 1);
	EXPECT_TRUE(hex_equal(frame.payload, frame.size, "616263"));
	EXPECT_TRUE(frame.payload - frame.ext == BODY - EXT);
}

TEST(plain_mode_ignores_our_fields)
{
	struct bytes bytes = hex(DATAGRAM);

	hex_put(&bytes, FLAGS, "f8");
	EXPECT_TRUE(!parse(&bytes, false) && frame.kind == RDSX_FRAME_FRAGMENT);
	EXPECT_TRUE(!frame.credit && !frame.control && !frame.hints && !frame.hdr.segment);
}

TEST(short_headers)
{
	struct bytes bytes = hex(DATAGRAM);

	for (bytes.len = 0; bytes.len < BODY; bytes.len++)
		EXPECT_TRUE(parse(&bytes, false) == -EPROTO);
}

/* The header's words add up to 0xd139. */
TEST(checksum)
{
	struct bytes bytes = hex(HEADER("dead"));
	struct rdsx_header header;
	int bit;

	memcpy(&header, bytes.at, sizeof(header));
	rdsx_header_checksum(&header);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), HEADER("2ec6")));

	bytes = hex(HEADER("2ec6") "616263");
	for (bit = 0; bit < 8 * (int)bytes.len; bit++) {
		bytes.at[bit / 8] ^= 1 << bit % 8;
		EXPECT_TRUE(parse(&bytes, false) == (bit / 8 < BODY ? -EBADMSG : 0));
		bytes.at[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(ack_only_frames)
{
	struct bytes bytes = { .len = BODY };

	EXPECT_TRUE(!parse(&bytes, false) && frame.kind == RDSX_FRAME_ACK);
	hex_put(&bytes, PORTS, "0005 0000");
	EXPECT_TRUE(!parse(&bytes, false) && frame.kind == RDSX_FRAME_FRAGMENT);
	hex_put(&bytes, PORTS, "0000 0005");
	EXPECT_TRUE(!parse(&bytes, false) && frame.kind == RDSX_FRAME_FRAGMENT);
	EXPECT_TRUE(!parse_native("00", "aa") && frame.kind == RDSX_FRAME_FRAGMENT);
}

TEST(length_limits)
{
	struct bytes bytes = hex(DATAGRAM);
	u32 len;

	set_len(&bytes, 1048576 + 65536);
	EXPECT_TRUE(!parse(&bytes, false));
	set_len(&bytes, 1048576 + 65537);
	EXPECT_TRUE(parse(&bytes, false) == -EPROTO);

	bytes = framed("01", "00");
	for (len = 8191; len <= 8193; len++) {
		set_len(&bytes, len);
		EXPECT_TRUE(parse(&bytes, false) == (len == 8192 ? 0 : -EPROTO));
	}
}

TEST(control_frames)
{
	struct bytes bytes = framed("80 00 02", "");

	EXPECT_TRUE(!parse(&bytes, true) && frame.kind == RDSX_FRAME_CONTROL);
	EXPECT_TRUE(frame.control == RDSX_CONTROL_PROBE);
	set_len(&bytes, 1);
	EXPECT_TRUE(parse(&bytes, true) == -EPROTO);

	EXPECT_TRUE(!parse_native("80 00 77", "abcdef"));
	EXPECT_TRUE(!parse_native("80 00 06", "0010"));
	EXPECT_TRUE(parse_native("80 00 06", "00") == -EPROTO);
}

TEST(rnr_and_retry)
{
	struct bytes bytes = framed("80 00 08", "");
	struct rdsx_header header = {};

	hex_put(&bytes, SEQ, "0102030405060708");
	EXPECT_TRUE(!parse(&bytes, true) && frame.kind == RDSX_FRAME_CONTROL);
	EXPECT_TRUE(frame.control == RDSX_CONTROL_RNR && frame.hdr.seq == 0x0102030405060708);
	EXPECT_TRUE(!parse(&bytes, false) && frame.kind == RDSX_FRAME_ACK && !frame.control);
	EXPECT_TRUE(!parse_native("80 00 09", "") && frame.control == RDSX_CONTROL_RETRY);

	rdsx_header_control(&header, RDSX_CONTROL_RETRY, 0);
	EXPECT_TRUE(hex_equal(&header.flags, 4, "80 00 09 00"));
}

static int segment_of(const char *control)
{
	struct bytes bytes = hex(DATAGRAM);

	hex_put(&bytes, CONTROL, control);
	if (parse(&bytes, true) || frame.kind != RDSX_FRAME_FRAGMENT)
		return -1;
	return frame.hdr.segment;
}

TEST(segments)
{
	struct rdsx_dgram_hdr hdr = { .segment = RDSX_SEGMENT | RDSX_SEGMENT_LAST | 5 };
	struct rdsx_header header = {};

	EXPECT_EQ(0, segment_of("00"));
	EXPECT_EQ(RDSX_SEGMENT | RDSX_SEGMENT_FIRST, segment_of("c0"));
	EXPECT_EQ(RDSX_SEGMENT | 1, segment_of("81"));
	EXPECT_EQ(RDSX_SEGMENT | RDSX_SEGMENT_LAST | (RDSX_SEGMENT_SLOTS - 1), segment_of("a7"));

	rdsx_header_fill(&header, &hdr);
	EXPECT_TRUE(hex_equal(&header.flags, 4, "00 00 a5 00"));
}

TEST(a_bundle_has_no_segments)
{
	struct rdsx_dgram_hdr hdr = { .segment = 0xff };
	u32 offset = 0;

	ASSERT_EQ(0, parse_native("40 00 c0", ENTRY_1));
	EXPECT_TRUE(rdsx_bundle_next(&frame, &offset, &hdr) && !hdr.segment);
}

TEST(port_lists)
{
	EXPECT_TRUE(!parse_native("80 00 05", ""));
	EXPECT_TRUE(!parse_native("80 00 05", "00ff 0100 ffff"));
	EXPECT_TRUE(parse_native("80 00 05", "0100 00ff") == -EPROTO);
	EXPECT_TRUE(parse_native("80 00 05", "0001 0002 0002") == -EPROTO);
	EXPECT_TRUE(parse_native("80 00 05", "0001 02") == -EPROTO);
}

TEST(bundle_entries)
{
	struct bytes bytes = framed("40", ENTRY_1 ENTRY_2);
	struct rdsx_dgram_hdr hdr;
	const void *payload;
	u32 offset = 0;

	hex_put(&bytes, SEQ, "0000000100000000");
	EXPECT_TRUE(!parse(&bytes, true) && frame.kind == RDSX_FRAME_BUNDLE);
	payload = rdsx_bundle_next(&frame, &offset, &hdr);
	EXPECT_TRUE(hex_equal(payload, hdr.len, "68656c6c6f"));
	EXPECT_TRUE(hdr.seq == 0x100000000 && hdr.sport == 1 && hdr.dport == 2);
	EXPECT_TRUE(hdr.flags == RDSX_FLAG_RETRANSMITTED);
	EXPECT_TRUE(rdsx_bundle_next(&frame, &offset, &hdr) && !hdr.len && !hdr.flags);
	EXPECT_TRUE(hdr.seq == 0x100000107 && hdr.sport == 3 && hdr.dport == 4);
	EXPECT_TRUE(!rdsx_bundle_next(&frame, &offset, &hdr));
}

TEST(bad_bundles)
{
	struct bytes bytes = framed("40", ENTRY_1 ENTRY_2);
	u32 len;

	EXPECT_TRUE(parse_native("40", ENTRY_2 ENTRY_1) == -EPROTO);
	EXPECT_TRUE(parse_native("40", ENTRY_2 ENTRY_2) == -EPROTO);
	hex_put(&bytes, SEQ, "fffffffffffffef9");
	EXPECT_TRUE(parse(&bytes, true) == -EPROTO);
	hex_put(&bytes, SEQ, "fffffffffffffef8");
	EXPECT_TRUE(!parse(&bytes, true));
	set_len(&bytes, 20);
	EXPECT_TRUE(parse(&bytes, true) == -EPROTO);

	for (len = 0; len < 32; len++) {
		bytes.len = BODY + len;
		set_len(&bytes, len);
		EXPECT_TRUE(parse(&bytes, true) == (len == 20 ? 0 : -EPROTO));
	}
}

TEST(longest_bundle)
{
	struct bytes bytes = framed("40", "");
	u32 i;

	for (i = 0; i <= 256; i++) {
		bytes.at[bytes.len + 2] = i >> 8;
		bytes.at[bytes.len + 3] = i;
		bytes.len += 12;
		set_len(&bytes, bytes.len - BODY);
		EXPECT_TRUE(parse(&bytes, true) == (i < 256 ? 0 : -EPROTO));
	}
}

static const struct rdsx_dgram_hdr first = { .seq = 7, .len = 10000, .sport = 1, .dport = 2 };

static int fragment(u32 received, u32 size, bool rdsx_peer)
{
	frame = (struct rdsx_frame) { .hdr = first, .size = size };
	return rdsx_fragment_check(&frame, &first, received, rdsx_peer);
}

TEST(fragment_sizes)
{
	EXPECT_TRUE(fragment(0, 4096, false) == 4096);
	EXPECT_TRUE(fragment(0, 4095, false) == -EPROTO);
	EXPECT_TRUE(fragment(0, 4095, true) == -EPROTO);
	EXPECT_TRUE(fragment(0, 2000, true) == 2000);
	EXPECT_TRUE(fragment(0, 2000, false) == -EPROTO);
	EXPECT_TRUE(fragment(0, 10000, true) == 10000);
	EXPECT_TRUE(fragment(8192, 1808, false) == 1808);
	EXPECT_TRUE(fragment(8192, 1807, false) == -EPROTO);
	EXPECT_TRUE(fragment(8192, 4096, false) == 1808);
	EXPECT_TRUE(fragment(8192, 1809, true) == -EPROTO);
}

static int encrypted_fragment(u32 received, u32 size)
{
	frame = (struct rdsx_frame) { .hdr = first, .size = size, .tag_bytes = 16 };
	return rdsx_fragment_check(&frame, &first, received, true);
}

TEST(sizes_of_encrypted_fragments)
{
	u32 size;

	for (size = 0; size <= 10016; size++)
		ASSERT_EQ(size == 1984 || (size >= 4080 && size <= 10000) ? (int)size : -EPROTO,
			  encrypted_fragment(0, size));
	/* The tag is no part of the datagram. */
	for (size = 0; size <= 1824; size++)
		ASSERT_EQ(size == 1808 ? 1808 : -EPROTO, encrypted_fragment(8192, size));
}

TEST(parsing_leaves_no_tag)
{
	struct bytes bytes = hex(DATAGRAM);

	EXPECT_TRUE(!parse(&bytes, true) && !frame.tag_bytes);
}

TEST(fragment_labels)
{
	struct rdsx_dgram_hdr others[] = { first, first, first, first, first };
	unsigned int i;

	others[0].flags++;
	others[1].seq++;
	others[2].len++;
	others[3].sport++;
	others[4].dport++;
	for (i = 0; i < ARRAY_SIZE(others); i++) {
		frame = (struct rdsx_frame) { .hdr = others[i], .size = 4096 };
		EXPECT_TRUE(rdsx_fragment_check(&frame, &first, 4096, false) ==
			    (i ? -EPROTO : 4096));
	}
}

static struct rdsx_extensions extensions(const char *text)
{
	struct bytes bytes = hex(text);
	struct rdsx_extensions ext;

	bytes.len = BODY - EXT;
	rdsx_extensions_parse(&ext, exactly(&bytes));
	return ext;
}

TEST(known_extensions)
{
	struct rdsx_extensions ext = extensions("02 a1a2a3a4");

	EXPECT_TRUE(ext.has_rkey && ext.rkey == 0xa1a2a3a4 && !ext.has_cookie);
	ext = extensions("03 b1b2b3b4 c1c2c3c4");
	EXPECT_TRUE(ext.has_cookie && ext.cookie == 0xc1c2c3c4b1b2b3b4 && !ext.has_rkey);
	ext = extensions("08 ff 02 00000001 03 00000002 00000003");
	EXPECT_TRUE(ext.rkey == 1 && ext.cookie == 0x300000002);
}

TEST(skipped_extensions)
{
	EXPECT_TRUE(extensions("01 ffffffff 02 00000009").rkey == 9);
	EXPECT_TRUE(extensions("04 ffffffffffffffff 02 00000009").rkey == 9);
	EXPECT_TRUE(extensions("05 ffff 02 00000009").rkey == 9);
	EXPECT_TRUE(extensions("06 ffffffff 02 00000009").rkey == 9);
	EXPECT_TRUE(extensions("07 ffffffff 02 00000009").rkey == 9);
	EXPECT_TRUE(extensions("09 ffffffffffffffff 02 00000009").rkey == 9);
}

TEST(end_of_extensions)
{
	EXPECT_TRUE(!extensions("00 02 00000009").has_rkey);
	EXPECT_TRUE(!extensions("0a 02 00000009").has_rkey);
	EXPECT_TRUE(!extensions("01 ffffffff 05 ffff 03 00000002 000000").has_cookie);
}

#define JOIN_FROM	"00000000 00000000 0000ffff c0000201"
#define JOIN_TO		"20010db8 00000000 00000000 00000002"
#define JOIN		"a73c 01 01 28 02 07 00 ff 00000000000000" JOIN_FROM \
			"ff 00000000000000" JOIN_TO

enum { JOIN_REVISION = 2, JOIN_FLAGS = 3, JOIN_LANE = 6, JOIN_VERSION = 8, JOIN_VERSION6 = 32 };

static struct rdsx_join join;

static int parse_join(const struct bytes *bytes)
{
	memset(&join, 0, sizeof(join));
	return rdsx_join_parse(&join, exactly(bytes), bytes->len);
}

static int join_with(size_t offset, const char *text)
{
	struct bytes bytes = hex(JOIN);

	hex_put(&bytes, offset, text);
	return parse_join(&bytes);
}

TEST(join_fields)
{
	u8 built[RDSX_JOIN_BYTES];

	ASSERT_EQ(0, join_with(0, ""));
	EXPECT_TRUE(join.urgent && join.tos == 0x28 && join.type == 2 && join.lane == 7);
	EXPECT_TRUE(hex_equal(&join.from, 16, JOIN_FROM) && hex_equal(&join.to, 16, JOIN_TO));

	memset(built, 0xee, sizeof(built));
	rdsx_join_build(built, &join);
	EXPECT_TRUE(hex_equal(built, sizeof(built), JOIN));
	join.urgent = false;
	rdsx_join_build(built, &join);
	EXPECT_EQ(0, built[JOIN_FLAGS]);
}

/* A fabric may pad private data. */
TEST(join_lengths)
{
	struct bytes bytes = hex(JOIN "00000000");

	do {
		EXPECT_TRUE(parse_join(&bytes) == (bytes.len < 56 ? -ENOMSG : 0));
	} while (bytes.len--);
}

/* An ordinary request may begin with the tag, since it begins with an address. */
TEST(what_is_no_join)
{
	EXPECT_EQ(-ENOMSG, join_with(0, "3ca7"));
	EXPECT_EQ(-ENOMSG, join_with(JOIN_VERSION, "04"));
	EXPECT_EQ(-ENOMSG, join_with(JOIN_VERSION6, "04"));
}

TEST(unusable_joins)
{
	EXPECT_EQ(-EPROTO, join_with(JOIN_REVISION, "00"));
	EXPECT_EQ(-EPROTO, join_with(JOIN_REVISION, "02"));
	EXPECT_EQ(-EPROTO, join_with(JOIN_LANE, "08"));
}

TEST(a_join_has_room_to_grow)
{
	EXPECT_TRUE(!join_with(JOIN_FLAGS, "fe") && !join.urgent);
	EXPECT_EQ(0, join_with(JOIN_LANE + 1, "ff ff ffffffffffffff"));
	EXPECT_EQ(0, join_with(JOIN_VERSION6, "ff ffffffffffffff"));
}

TEST(controls_of_the_switch)
{
	struct bytes bytes = framed("80 00 0a", "");

	hex_put(&bytes, SEQ, "0000000100000002");
	EXPECT_TRUE(!parse(&bytes, true) && frame.kind == RDSX_FRAME_CONTROL);
	EXPECT_TRUE(frame.control == RDSX_CONTROL_TAKE && frame.hdr.seq == 0x100000002);
	EXPECT_TRUE(!parse_native("80 00 0b", "") && frame.control == RDSX_CONTROL_DRAIN);
	EXPECT_TRUE(!parse_native("80 00 0c", "") && frame.control == RDSX_CONTROL_FLUSH);
	EXPECT_TRUE(!parse_native("80 00 0d", "") && frame.control == RDSX_CONTROL_FLUSHED);
}

#define SENDER		"20010db8 00000000 00000000 00000001"
#define RECIPIENT	"00000000 00000000 0000ffff c0000202"

static struct rdsx_confirmation confirmation;

/* @start has the flags, the TOS, the transport and the lane. */
static int confirm(const char *start)
{
	struct bytes bytes = hex("00000000" SENDER RECIPIENT);

	hex_put(&bytes, 0, start);
	memset(&confirmation, 0xee, sizeof(confirmation));
	return rdsx_confirmation_parse(&confirmation, exactly(&bytes));
}

TEST(parsing_confirmations)
{
	const struct rdsx_join *join = &confirmation.join;

	EXPECT_TRUE(!confirm("01 28 02 07") && confirmation.joined && !join->urgent);
	EXPECT_TRUE(join->tos == 40 && join->type == 2 && join->lane == 7);
	EXPECT_TRUE(hex_equal(&join->from, 16, SENDER) && hex_equal(&join->to, 16, RECIPIENT));
	EXPECT_TRUE(!confirm("03 00 00 00") && confirmation.joined && join->urgent);
	EXPECT_TRUE(!confirm("fc 00 00 00") && !confirmation.joined && !join->urgent);
	EXPECT_EQ(-EPROTO, confirm("01 00 00 08"));
	/* Unless the link is joined, only the TOS counts. */
	EXPECT_TRUE(!confirm("00 28 ff ff") && !confirmation.joined && join->tos == 40);
}

TEST(building_confirmations)
{
	u8 built[36];

	ASSERT_EQ(0, confirm("01 28 02 07"));
	rdsx_confirmation_build(built, &confirmation);
	EXPECT_TRUE(hex_equal(built, sizeof(built), "01 28 02 07" SENDER RECIPIENT));
	confirmation.joined = false;
	confirmation.join.urgent = true;
	rdsx_confirmation_build(built, &confirmation);
	EXPECT_TRUE(hex_equal(built, sizeof(built), "02 28 02 07" SENDER RECIPIENT));
}

TEST_HARNESS_MAIN
