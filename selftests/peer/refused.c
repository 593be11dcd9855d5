// SPDX-License-Identifier: GPL-2.0
/* Handshakes that must fail: at the request, or at HELLO. */
#include "peer.h"

static void expect_reject(struct link *link, uint32_t refusal)
{
	int64_t before = fabric_counter("connect_refused");

	qp_connect(link);
	EXPECT(link->state == REJECTED);
	expect_equal("connect_refused", fabric_counter("connect_refused"), before + 1);
	/* siw drops the data of a reject if it notices the close first. */
	if (setup.iwarp && !memcmp(&link->answer, &(union answer) {}, sizeof(link->answer)))
		return;
	EXPECT(!link->answer.reject.zero && be16toh(link->answer.reject.tag.magic) == TAG);
	expect_equal("the refusal", be32toh(link->answer.reject.refusal), refusal);
}

/* It names the very connection that the bystander is using. */
static void false_sender(struct link *link)
{
	link->request.from = setup.bystander.s_addr;
	link->request.tos = 0;
	expect_reject(link, REFUSE_ADDRESS);
}

static void false_recipient(struct link *link)
{
	link->request.to = setup.bystander.s_addr;
	expect_reject(link, REFUSE_ADDRESS);
}

static void unknown_version(struct link *link)
{
	link->request.major = 5;
	expect_reject(link, REFUSE_VERSION);
}

static void expect_foreign(struct link *link)
{
	if (setup.iwarp)
		expect_reject(link, REFUSE_VERSION);
	else
		expect_plain_mode(link);
}

/* As the kernel's RDS asks. */
static void untagged(struct link *link)
{
	link->request.major = 3;
	link->request.tag = (struct tag) {};
	expect_foreign(link);
}

static void future_revisions(struct link *link)
{
	link->request.tag.highest = 9;
	link->request.tag.lowest = 8;
	expect_foreign(link);
}

static void hello(struct link *link)
{
	send_control(link, HELLO, &link->terms, sizeof(link->terms));
}

/* With good terms for a payload, so that only the header is at fault. */
static void data_first(struct link *link)
{
	struct header header = datagram_header(link, PING_PORT, READER_PORT, sizeof(link->terms));

	send_frame(link, header, &link->terms, sizeof(link->terms));
}

static void probe_first(struct link *link)
{
	send_control(link, PROBE, &link->terms, sizeof(link->terms));
}

static void short_hello(struct link *link)
{
	send_control(link, HELLO, &link->terms, sizeof(link->terms) - 1);
}

static void wrong_magic(struct link *link)
{
	link->terms.magic = htobe32(TERMS_MAGIC + 1);
	hello(link);
}

static void no_credit_feature(struct link *link)
{
	link->terms.features = htobe32(ALL_FEATURES & ~CREDITS);
	hello(link);
}

static void small_frames(struct link *link)
{
	link->terms.frame_size = htobe32(PLAIN_FRAME - 1);
	hello(link);
}

static void two_credits(struct link *link)
{
	link->terms.credits = htobe16(2);
	hello(link);
}

static void credits_over_window(struct link *link)
{
	link->terms.credits = htobe16(WINDOW + 1);
	hello(link);
}

static void vast_window(struct link *link)
{
	link->terms.max_window = htobe16(16385);
	hello(link);
}

static void no_incarnation(struct link *link)
{
	link->terms.incarnation = 0;
	hello(link);
}

static void bad_start(struct link *link)
{
	int64_t errors = counter("conn_protocol_error");

	link_connect(link);
	current->act(link);
	nudge(link);
	expect_hang_up(link);
	expect_counter("conn_protocol_error", errors + 1);
	expect_equal("frames from the host", link->seen.frames, 0);
	expect_equal("datagrams delivered", ask((struct question) { .verb = ASK_UNREAD }), 0);
}

static void silence(struct link *link)
{
	link_connect(link);
	expect_hang_up(link);
	expect_equal("frames from the host", link->seen.frames, 0);
}

const struct test refused_tests[] = {
	{ "rejects a claim to another host's address", false_sender, NULL },
	{ "rejects a request meant for another address", false_recipient, NULL },
	{ "rejects an unknown version of RDS", unknown_version, NULL },
	{ "no tag: plain mode on RoCE, rejected on iWARP", untagged, NULL },
	{ "no shared revision: plain mode on RoCE, rejected on iWARP", future_revisions, NULL },
	{ "hangs up on data in place of HELLO", bad_start, data_first },
	{ "hangs up on a probe in place of HELLO", bad_start, probe_first },
	{ "hangs up on a short HELLO", bad_start, short_hello },
	{ "hangs up on terms with the wrong magic", bad_start, wrong_magic },
	{ "hangs up on terms without credits", bad_start, no_credit_feature },
	{ "hangs up on terms with too small frames", bad_start, small_frames },
	{ "hangs up on terms with two credits", bad_start, two_credits },
	{ "hangs up on terms with more credits than window", bad_start, credits_over_window },
	{ "hangs up on terms with too wide a window", bad_start, vast_window },
	{ "hangs up on terms without an incarnation", bad_start, no_incarnation },
	{}
};

const struct test silent_tests[] = {
	{ "says nothing, then hangs up, if HELLO never comes", silence, NULL },
	{}
};
