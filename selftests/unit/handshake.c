// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/verbs/base/handshake.c, against bytes written from the specification. */
#include <kselftest_harness.h>
#include <errno.h>
#include <linux/kernel.h>
#include <string.h>

#include "bytes.h"
#include "handshake.h"

/* Offsets in the IPv4 layout, and then within the capabilities. */
enum { VERSION = 8, TAG = 28, BLOCK = 32 };
enum { FEATURES = 4, FRAME_SIZE = 8, CREDITS = 12, INCARNATION = 16, RESERVED = 24 };

#define MAPPED		"00000000 00000000 0000ffff"
#define A4		"c0000201"
#define B4		"c0000202"
#define A6		"20010db8 00000000 00000000 00000001"
#define B6		"20010db8 00000000 00000000 00000002"
#define GREETING	"04 01 0003 07 00 0000 0000000000000000 00000000"
#define TAGGED		GREETING "a73c 01 01"
#define UNTAGGED	GREETING "00000000"
#define TERMS		"72647378 000007ff 00008000 0008 0180 0102030405060708 002a000000000000"

static const struct rdsx_caps our_terms = {
	.features = RDSX_FEATURES, .frame_size = 32768, .credits = 8, .max_window = 384,
	.incarnation = 0x0102030405060708, .generation = 42,
};

static struct rdsx_conn_priv greeting;
static struct rdsx_caps caps;
static u8 built[RDSX_PRIVATE_DATA_MAX];

static bool request_is(const char *from, const char *to, u8 revision, bool ipv6, const char *text)
{
	struct rdsx_conn_priv request = { .tos = 7, .revision = revision };
	struct bytes addrs[] = { hex(from), hex(to) };

	memcpy(&request.from, addrs[0].at, sizeof(request.from));
	memcpy(&request.to, addrs[1].at, sizeof(request.to));
	return hex_equal(built, rdsx_verbs_request_build(built, &request, ipv6), text);
}

TEST(building_requests)
{
	EXPECT_TRUE(request_is(MAPPED A4, MAPPED B4, 1, false, A4 B4 TAGGED));
	EXPECT_TRUE(request_is(MAPPED A4, MAPPED B4, 0, false, A4 B4 UNTAGGED));
	EXPECT_TRUE(request_is(A6, B6, 1, true, A6 B6 TAGGED));
}

static int parse_request(const struct bytes *bytes, bool ipv6)
{
	memset(&greeting, 0xee, sizeof(greeting));
	return rdsx_verbs_request_parse(&greeting, exactly(bytes), bytes->len, ipv6);
}

static int request_with(size_t offset, const char *text)
{
	struct bytes bytes = hex(A4 B4 TAGGED);

	hex_put(&bytes, offset, text);
	return parse_request(&bytes, false);
}

TEST(parsing_requests)
{
	struct bytes bytes = hex(A6 B6 TAGGED);

	EXPECT_TRUE(!parse_request(&bytes, true) && greeting.tos == 7 && greeting.revision == 1);
	EXPECT_TRUE(hex_equal(&greeting.from, 16, A6) && hex_equal(&greeting.to, 16, B6));

	/* As IB delivers it, filled up, and with the bytes that UEK uses. */
	bytes = hex(A4 B4 TAGGED);
	hex_put(&bytes, 13, "05 4000");
	bytes.len = 56;
	EXPECT_TRUE(!parse_request(&bytes, false) && greeting.tos == 7 && greeting.revision == 1);
	EXPECT_TRUE(hex_equal(&greeting.from, 16, MAPPED A4) &&
		    hex_equal(&greeting.to, 16, MAPPED B4));
}

TEST(short_requests)
{
	struct bytes bytes = hex(A4 B4 TAGGED);

	for (bytes.len = 0; bytes.len <= 28; bytes.len++)
		EXPECT_TRUE(parse_request(&bytes, false) == (bytes.len < 28 ? -EPROTO : 0));
	EXPECT_TRUE(!greeting.revision);
	bytes = hex(A6 B6 TAGGED);
	for (bytes.len = 0; bytes.len <= 52; bytes.len++)
		EXPECT_TRUE(parse_request(&bytes, true) == (bytes.len < 52 ? -EPROTO : 0));
	EXPECT_TRUE(!greeting.revision);
}

static int answer_to(const char *version)
{
	return request_with(VERSION, version) ?: greeting.major * 10 + greeting.minor;
}

TEST(versions_of_requests)
{
	EXPECT_TRUE(answer_to("03 01 0000") == 31);
	EXPECT_TRUE(answer_to("04 00 0002") == 41);
	EXPECT_TRUE(answer_to("04 01 fffd") == 40);
	EXPECT_TRUE(answer_to("00 00 0003") == 40);
	EXPECT_TRUE(answer_to("04 01 fffc") == -EPROTONOSUPPORT);
	EXPECT_TRUE(answer_to("03 00 0003") == -EPROTONOSUPPORT);
	EXPECT_TRUE(answer_to("03 02 0003") == -EPROTONOSUPPORT);
	EXPECT_TRUE(answer_to("05 01 0003") == -EPROTONOSUPPORT);
}

TEST(revisions_of_requests)
{
	EXPECT_TRUE(!request_with(TAG, "a73c 09 01") && greeting.revision == 1);
	EXPECT_TRUE(!request_with(TAG, "a73c 09 02") && !greeting.revision);
	EXPECT_TRUE(!request_with(TAG, "a73c 00 00") && !greeting.revision);
	EXPECT_TRUE(!request_with(TAG, "3ca7 01 01") && !greeting.revision);
}

static bool reply_is(const char *request, bool ipv6, const char *text)
{
	struct bytes bytes = hex(request);

	return !parse_request(&bytes, ipv6) &&
	       hex_equal(built, rdsx_verbs_reply_build(built, &greeting, &our_terms, ipv6), text);
}

TEST(building_replies)
{
	EXPECT_TRUE(reply_is(A4 B4 TAGGED, false, B4 A4 TAGGED TERMS));
	EXPECT_TRUE(reply_is(A6 B6 TAGGED, true, B6 A6 TAGGED TERMS));
	EXPECT_TRUE(reply_is(A4 B4 "03 01 0003 00 000000 1111111111111111 22222222 00000000", false,
			     B4 A4 "03 01 0003 00 000000 0000000000000000 00000000 00000000"));
}

TEST(the_reply_to_a_join)
{
	struct bytes from = hex(MAPPED A4), to = hex(MAPPED B4);
	size_t len;

	rdsx_verbs_request_of_join(&greeting, (void *)from.at, (void *)to.at, 7);
	len = rdsx_verbs_reply_build(built, &greeting, &our_terms, false);
	EXPECT_TRUE(hex_equal(built, len, B4 A4 TAGGED TERMS));
}

static int parse_reply(const struct bytes *bytes, bool ipv6)
{
	memset(&greeting, 0xee, sizeof(greeting));
	memset(&caps, 0xee, sizeof(caps));
	return rdsx_verbs_reply_parse(&greeting, &caps, exactly(bytes), bytes->len, ipv6);
}

/* Return: the revision, or an error. */
static int reply_with(size_t offset, const char *text)
{
	struct bytes bytes = hex(B4 A4 TAGGED TERMS);

	hex_put(&bytes, offset, text);
	bytes.len = 196;
	return parse_reply(&bytes, false) ?: greeting.revision;
}

TEST(parsing_replies)
{
	struct bytes bytes = hex(B6 A6 TAGGED TERMS);

	EXPECT_TRUE(!parse_reply(&bytes, true) && greeting.revision == 1);
	EXPECT_TRUE(caps.features == 0x7ff && caps.frame_size == 32768 && caps.credits == 8);
	EXPECT_TRUE(caps.max_window == 384 && caps.incarnation == 0x0102030405060708);
	EXPECT_TRUE(caps.generation == 42 && !caps.paused);
	while (bytes.len--)
		EXPECT_TRUE(bytes.len < 52 ? parse_reply(&bytes, true) == -EPROTO :
					     !parse_reply(&bytes, true) && !greeting.revision);
}

TEST(versions_of_replies)
{
	EXPECT_TRUE(reply_with(VERSION, "03 01") == 1);
	EXPECT_TRUE(reply_with(VERSION, "05 00") == 1);
	EXPECT_TRUE(reply_with(VERSION, "00 00") == 1);
	EXPECT_TRUE(reply_with(VERSION, "03 00") == -EPROTONOSUPPORT);
	EXPECT_TRUE(reply_with(VERSION, "02 09") == -EPROTONOSUPPORT);
}

TEST(revisions_of_replies)
{
	EXPECT_TRUE(reply_with(TAG, "00000000") == 0);
	EXPECT_TRUE(reply_with(BLOCK, "00000000") == 0);
	EXPECT_TRUE(reply_with(TAG, "a73c 02 02") == -EPROTONOSUPPORT);
	EXPECT_TRUE(reply_with(TAG, "a73c 02 01") == -EPROTONOSUPPORT);
	EXPECT_TRUE(reply_with(TAG, "a73c 00 00") == -EPROTONOSUPPORT);
}

TEST(limits_of_terms)
{
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "ffffffff") == 1);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "0000000e") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + FRAME_SIZE, "00001030") == 1);
	EXPECT_TRUE(reply_with(BLOCK + FRAME_SIZE, "0000102f") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + CREDITS, "0003 0003") == 1);
	EXPECT_TRUE(reply_with(BLOCK + CREDITS, "0002 0003") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + CREDITS, "0004 0003") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + CREDITS, "4000 4000") == 1);
	EXPECT_TRUE(reply_with(BLOCK + CREDITS, "0004 4001") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + INCARNATION, "0000000000000000") == -EPROTO);
	EXPECT_TRUE(reply_with(BLOCK + RESERVED, "ffffffffffffffff") == 1);
}

/* Release 92ffb98 announces only the low four features, and may begin paused. */
TEST(terms_of_an_older_peer)
{
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "0000000f") == 1 && !caps.paused);
	EXPECT_EQ(0, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + RESERVED, "01") == 1 && caps.paused);
}

TEST(feature_bits)
{
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000011") == 1);
	EXPECT_EQ(RDSX_FEATURE_RNR, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000021") == 1);
	EXPECT_EQ(RDSX_FEATURE_SEGMENTS, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000041") == 1);
	EXPECT_EQ(RDSX_FEATURE_GENERATION, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000081") == 1);
	EXPECT_EQ(RDSX_FEATURE_JOIN, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000101") == 1);
	EXPECT_EQ(RDSX_FEATURE_TRANSFER, caps.features & RDSX_CORE_FEATURES);
	EXPECT_TRUE(reply_with(BLOCK + FEATURES, "00000401") == 1);
	EXPECT_EQ(RDSX_FEATURE_CLOSE, caps.features & RDSX_CORE_FEATURES);
}

TEST(rejects)
{
	EXPECT_TRUE(hex_equal(built, rdsx_verbs_reject_build(built, RDSX_REJECT_VERSION),
			      "00000000 a73c 01 01 00000002"));
}

static u32 refusal_in(const char *text)
{
	struct bytes bytes = hex(text);

	return rdsx_verbs_reject_parse(exactly(&bytes), bytes.len);
}

TEST(parsing_rejects)
{
	EXPECT_EQ(3, refusal_in("00000000 a73c 01 01 00000003"));
	/* InfiniBand pads private data. */
	EXPECT_EQ(1, refusal_in("00000000 a73c 01 01 00000001 00000000"));
	EXPECT_EQ(0, refusal_in("00000000 a73c 01 01 000003"));
	EXPECT_EQ(0, refusal_in("00000000 a73d 01 01 00000003"));
	EXPECT_EQ(0, refusal_in("00000001 00000000 00000000"));
	EXPECT_EQ(0, rdsx_verbs_reject_parse(NULL, 12));
}

/* Each byte of the message is its offset, so that a displaced one shows. */
#define TO_7		"0001020304050607"
#define TO_31		"090a0b0c0d0e0f 1011121314151617 18191a1b1c1d1e1f"
#define TO_51		"21222324252627 28292a2b2c2d2e2f 30313233"
#define MESSAGE		TO_7 "08" TO_31 "20" TO_51
#define KEY_REQ4(mark, id)	TO_7 mark TO_31 "20" TO_51 id "08"
#define KEY_REQ6(mark, id)	TO_7 "08" TO_31 mark TO_51 id "20"
#define ANSWER		"00000000 a73c 01 01 00000006" MESSAGE
#define JOIN		"a73c 01 00 07 00 00 00 ff00000000000000" MAPPED A4 \
			"ff00000000000000" MAPPED B4

static struct rdsx_key_req key_req;

static bool parse_key_req(const struct bytes *bytes, bool ipv6)
{
	memset(&key_req, 0xee, sizeof(key_req));
	return rdsx_verbs_key_req_parse(&key_req, exactly(bytes), bytes->len, ipv6);
}

static bool key_req_is(const char *text, bool ipv6, u8 mark, u32 id)
{
	struct bytes bytes = hex(text);

	return parse_key_req(&bytes, ipv6) && key_req.mark == mark && key_req.id == id &&
	       hex_equal(key_req.message, sizeof(key_req.message), MESSAGE) &&
	       hex_equal(built, rdsx_verbs_key_req_build(built, &key_req, ipv6), text);
}

TEST(key_requests)
{
	EXPECT_TRUE(key_req_is(KEY_REQ4("fd", "000000"), false, RDSX_MARK_REQUEST, 0));
	EXPECT_TRUE(key_req_is(KEY_REQ6("fd", "000000"), true, RDSX_MARK_REQUEST, 0));
	EXPECT_TRUE(key_req_is(KEY_REQ4("fe", "a1a2a3"), false, RDSX_MARK_CONFIRMATION, 0xa1a2a3));
	EXPECT_TRUE(key_req_is(KEY_REQ6("fe", "a1a2a3"), true, RDSX_MARK_CONFIRMATION, 0xa1a2a3));
}

TEST(sizes_and_marks_of_key_requests)
{
	struct bytes bytes = hex(KEY_REQ4("fd", "000000"));
	unsigned int mark;

	for (bytes.len = 0; bytes.len < 92; bytes.len++)
		EXPECT_EQ(bytes.len >= 56, parse_key_req(&bytes, false));
	EXPECT_FALSE(parse_key_req(&bytes, true));
	for (mark = 0; mark <= 0xff; mark++) {
		bytes.at[VERSION] = mark;
		EXPECT_EQ(mark == 0xfd || mark == 0xfe, parse_key_req(&bytes, false));
	}
}

/* Return: a letter for each parser that takes @text, as InfiniBand pads it. */
static const char *takers(const char *text, bool ipv6)
{
	struct bytes bytes = hex(text);
	struct rdsx_join join;
	static char letters[4];

	bytes.len = 56;
	snprintf(letters, sizeof(letters), "%s%s%s", parse_request(&bytes, ipv6) ? "" : "o",
		 rdsx_join_parse(&join, bytes.at, bytes.len) == -ENOMSG ? "" : "j",
		 parse_key_req(&bytes, ipv6) ? "k" : "");
	return letters;
}

TEST(each_request_is_of_one_kind)
{
	EXPECT_STREQ("o", takers(A4 B4 TAGGED, false));
	EXPECT_STREQ("o", takers(A4 B4 UNTAGGED, false));
	/* An IPv6 address can have a mark where the IPv4 layout looks for one. */
	EXPECT_STREQ("o", takers("20010db8 00000000 fd000000 00000001" B6 TAGGED, true));
	EXPECT_STREQ("j", takers(JOIN, false));
	EXPECT_STREQ("j", takers(JOIN, true));
	EXPECT_STREQ("k", takers(KEY_REQ4("fd", "000000"), false));
	EXPECT_STREQ("k", takers(KEY_REQ6("fe", "a1a2a3"), true));
	/* A message is random, so the rest of it can look like either of the others. */
	EXPECT_STREQ("k", takers(A4 B4 "fd 01 0003 07 000000 0000000000000000 00000000 a73c0101",
				 false));
	EXPECT_STREQ("k", takers("a73c 01 00 07 00 00 00 ff00000000000000" MAPPED A4 "fe", true));
}

TEST(answers)
{
	struct bytes bytes = hex(ANSWER), message = hex(MESSAGE);
	u8 parsed[52];

	EXPECT_TRUE(hex_equal(built, rdsx_verbs_answer_build(built, message.at), ANSWER));
	for (bytes.len = 0; bytes.len < 148; bytes.len++)
		EXPECT_EQ(bytes.len >= 64,
			  rdsx_verbs_answer_parse(parsed, exactly(&bytes), bytes.len));
	EXPECT_TRUE(hex_equal(parsed, sizeof(parsed), MESSAGE));
	EXPECT_FALSE(rdsx_verbs_answer_parse(parsed, NULL, 64));
	hex_put(&bytes, 8, "00000009");
	EXPECT_FALSE(rdsx_verbs_answer_parse(parsed, bytes.at, bytes.len));
	hex_put(&bytes, 4, "a73d 01 01 00000006");
	EXPECT_FALSE(rdsx_verbs_answer_parse(parsed, bytes.at, bytes.len));
}

TEST(refusals_for_keys)
{
	EXPECT_EQ(RDSX_REJECT_KEY_NEEDED, refusal_in("00000000 a73c 01 01 00000007"));
	EXPECT_EQ(RDSX_REJECT_NO_KEY, refusal_in("00000000 a73c 01 01 00000008"));
	EXPECT_EQ(RDSX_REJECT_WRONG_KEY, refusal_in("00000000 a73c 01 01 00000009"));
}

TEST(sizes_of_encrypted_replies)
{
	EXPECT_EQ(80, rdsx_verbs_reply_bytes(false) + RDSX_AUTH_TAG_BYTES);
	EXPECT_EQ(104, rdsx_verbs_reply_bytes(true) + RDSX_AUTH_TAG_BYTES);
}

TEST_HARNESS_MAIN
