// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/tcp/header.c: the headers that say what a stream is for, and what it may carry. */
#include <kselftest_harness.h>

#include "../../net/rdsx/tcp/header.h"
#include "bytes.h"

enum { FEATURES = 0, LEN = 16, PORTS = 20, FLAGS = 24, ROLE = 25, TAG = 26, CHECKSUM = 30 };

#define ZERO16		"00000000 00000000 00000000 00000000"
#define CUE		ZERO16 "00000000 0000 0000 80 01 a73c 0101 d7c0" ZERO16
#define NAT		ZERO16 "00000000 0000 0000 80 02 a73c 0101 d7bf" ZERO16
#define KEY		ZERO16 "ffffffff 0000 0000 80 03 a73c 0101 d7be" ZERO16
#define KEY_NEEDED	ZERO16 "00000000 0000 0000 80 04 a73c 0101 d7bd" ZERO16
#define NO_KEY		ZERO16 "00000000 0000 0000 80 05 a73c 0101 d7bc" ZERO16
#define WRONG_KEY	ZERO16 "00000000 0000 0000 80 06 a73c 0101 d7bb" ZERO16
#define PLAIN_MAP	ZERO16 "00002000 0000 0000 01 00 0000 0000 0000" ZERO16
#define INCARNATION	"0102030405060708"
#define HELLO		"00000000000005f0" INCARNATION \
			"00002000 0000 0000 01 02 a73c 0101 20bc" ZERO16
#define SEQ_7_ACK_6	"0000000000000007 0000000000000006"
#define RNR		SEQ_7_ACK_6 "00000000 0000 0000 80 00 08 00 0000 0000" ZERO16
#define SEGMENT		SEQ_7_ACK_6 "00001000 0001 0002 00 00 c3 00 0000 0000" ZERO16

static struct rdsx_tcp_hello greeting;

static int parse(const char *text)
{
	struct bytes bytes = hex(text);

	return rdsx_tcp_hello_parse(&greeting, exactly(&bytes));
}

/* A checksum of 0 is not checked. */
static int parse_with(const char *header, size_t offset, const char *text)
{
	struct bytes bytes = hex(header);

	hex_put(&bytes, CHECKSUM, "0000");
	hex_put(&bytes, offset, text);
	return rdsx_tcp_hello_parse(&greeting, exactly(&bytes));
}

static int cue_with(size_t offset, const char *text)
{
	return parse_with(CUE, offset, text);
}

TEST(building_roles)
{
	struct rdsx_header header;

	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_CONNECT_BACK);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), CUE));
	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_NAT);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), NAT));
}

TEST(parsing_roles)
{
	EXPECT_TRUE(!parse(CUE) && greeting.role == RDSX_TCP_ROLE_CONNECT_BACK &&
		    greeting.extended);
	EXPECT_TRUE(!parse(NAT) && greeting.role == RDSX_TCP_ROLE_NAT && greeting.extended);
	EXPECT_TRUE(!parse(PLAIN_MAP) && greeting.role == RDSX_TCP_ROLE_DATA && !greeting.extended);
	EXPECT_EQ(0, cue_with(CHECKSUM, "0000"));
}

TEST(bad_roles)
{
	EXPECT_EQ(-EPROTO, cue_with(ROLE, "00"));
	EXPECT_EQ(-EPROTO, cue_with(ROLE, "03"));
	EXPECT_EQ(-EPROTO, cue_with(ROLE, "07"));
	EXPECT_EQ(-EPROTO, cue_with(TAG, "0000"));
	EXPECT_EQ(-EPROTO, cue_with(FLAGS, "00"));
	EXPECT_EQ(-EPROTO, cue_with(LEN, "00000004"));
	EXPECT_EQ(-EPROTO, cue_with(PORTS, "0001"));
	EXPECT_EQ(-EBADMSG, cue_with(CHECKSUM, "d7bf"));
}

static bool role_is(enum rdsx_tcp_role role, const char *text)
{
	struct rdsx_header header;

	rdsx_tcp_role_build(&header, role);
	return hex_equal(&header, sizeof(header), text) && !parse(text) && greeting.role == role;
}

TEST(roles_of_keys)
{
	EXPECT_TRUE(role_is(RDSX_TCP_ROLE_KEY, KEY));
	EXPECT_TRUE(role_is(RDSX_TCP_ROLE_KEY_NEEDED, KEY_NEEDED));
	EXPECT_TRUE(role_is(RDSX_TCP_ROLE_NO_KEY, NO_KEY));
	EXPECT_TRUE(role_is(RDSX_TCP_ROLE_WRONG_KEY, WRONG_KEY));
}

TEST(bad_roles_of_keys)
{
	static const char * const others[] = { "00", "01", "02", "04", "05", "06", "07" };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(-EPROTO, parse_with(KEY, ROLE, others[i]));
	EXPECT_EQ(-EPROTO, parse_with(KEY, LEN, "fffffffe"));
	EXPECT_EQ(-EPROTO, parse_with(KEY, LEN, "00000034"));
	EXPECT_EQ(-EPROTO, parse_with(KEY, TAG, "0000"));
	EXPECT_EQ(-EPROTO, parse_with(KEY, FLAGS, "00"));
	EXPECT_EQ(-EPROTO, parse_with(KEY, FLAGS, "81"));
	EXPECT_EQ(-EPROTO, parse_with(KEY, PORTS, "0001"));
	EXPECT_EQ(-EBADMSG, parse_with(KEY, CHECKSUM, "d7bb"));
	EXPECT_EQ(-EPROTO, parse_with(NO_KEY, TAG, "0000"));
	EXPECT_EQ(-EBADMSG, parse_with(NO_KEY, CHECKSUM, "d7bb"));
}

TEST(building_a_hello)
{
	struct rdsx_header header = { .len = cpu_to_be32(8192), .flags = RDSX_FLAG_CONG_MAP };

	rdsx_tcp_hello_build(&header, 0x0102030405060708);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), HELLO));
}

static int features_in(const char *word)
{
	return parse_with(HELLO, FEATURES, word) ?: greeting.features;
}

TEST(features)
{
	EXPECT_TRUE(!parse(HELLO) && greeting.revision == 1 && !greeting.paused);
	EXPECT_EQ(RDSX_CORE_FEATURES, greeting.features);
	EXPECT_EQ(RDSX_FEATURE_RNR, features_in("0000000000000010"));
	EXPECT_EQ(RDSX_FEATURE_SEGMENTS, features_in("0000000000000020"));
	EXPECT_EQ(RDSX_FEATURE_GENERATION, features_in("0000000000000040"));
	EXPECT_EQ(RDSX_FEATURE_JOIN, features_in("0000000000000080"));
	EXPECT_EQ(RDSX_FEATURE_TRANSFER, features_in("0000000000000100"));
	EXPECT_EQ(RDSX_FEATURE_CLOSE, features_in("0000000000000400"));
	EXPECT_EQ(0, features_in("fffffffffffffa0f"));
}

/* Release 92ffb98 leaves the feature word 0, and may begin paused. */
TEST(hello_of_an_older_peer)
{
	EXPECT_TRUE(!features_in("0000000000000000") && greeting.revision == 1);
	EXPECT_TRUE(!parse_with(HELLO, ROLE, "03") && greeting.paused);
}

TEST(a_plain_peer_has_no_features)
{
	EXPECT_TRUE(!parse_with(HELLO, TAG, "0000") && !greeting.revision && !greeting.features);
}

static int parse_frame(struct rdsx_frame *frame, const char *text, bool rdsx_peer)
{
	struct bytes bytes = hex(text);

	return rdsx_tcp_header_parse(frame, exactly(&bytes), rdsx_peer);
}

TEST(rnr_and_segments)
{
	struct rdsx_frame frame;

	EXPECT_TRUE(!parse_frame(&frame, RNR, true) && frame.kind == RDSX_FRAME_CONTROL);
	EXPECT_TRUE(frame.control == RDSX_CONTROL_RNR && frame.hdr.seq == 7 && frame.ack == 6);
	EXPECT_TRUE(!parse_frame(&frame, SEGMENT, true) && frame.size == 4096);
	EXPECT_EQ(RDSX_SEGMENT | RDSX_SEGMENT_FIRST | 3, frame.hdr.segment);
	EXPECT_TRUE(!parse_frame(&frame, SEGMENT, false) && !frame.hdr.segment);
}

TEST(the_header_of_a_key_is_no_frame)
{
	struct rdsx_frame frame;

	EXPECT_EQ(-EPROTO, parse_frame(&frame, KEY, false));
	EXPECT_EQ(-EPROTO, parse_frame(&frame, KEY, true));
}

TEST_HARNESS_MAIN
