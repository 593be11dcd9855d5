// SPDX-License-Identifier: GPL-2.0
/* A faultless peer with the right key. */
#include "key.h"

#define DRAWN_COUNT	6
#define DRAWN_BYTES	8001
#define LARGE_BYTES	70001
#define OTHER_TOS	3

void expect_datagram(uint32_t number, uint32_t len)
{
	struct question read = { .verb = ASK_READ, .first = number, .count = 1, .len = len };

	expect_equal("datagrams read intact", ask(read), 1);
}

void expect_nothing_delivered(void)
{
	expect_equal("datagrams delivered", ask((struct question) { .verb = ASK_UNREAD }), 0);
}

/* Pings, and datagrams both ways that fill the largest frames and records. */
void exchange(struct link *link)
{
	ping(link);
	send_numbered(link, 0, LARGE_BYTES,
		      setup.tcp ? LARGE_BYTES : FRAME_BYTES - HEADER_BYTES - SEAL_BYTES);
	expect_datagram(0, LARGE_BYTES);
	ask((struct question) { ASK_SEND, link->seen.numbered, DRAWN_COUNT, DRAWN_BYTES, "" });
	await(link, &link->seen.numbered, link->seen.numbered + DRAWN_COUNT, "datagrams");
	ping(link);
	synchronize(link);
}

static void encrypted(struct link *link)
{
	keyed_open(link, ENCRYPT);
	EXPECT(link->encrypted);
	exchange(link);
}

static void host_insists(struct link *link)
{
	keyed_open(link, 0);
	EXPECT(link->encrypted);
	ping(link);
	synchronize(link);
}

static void authenticated(struct link *link)
{
	keyed_open(link, 0);
	EXPECT(!link->encrypted);
	exchange(link);
}

/* On TCP only a joined link can have a TOS, and it comes from a port that any user can bind. */
static void other_tos(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.claim.tos = OTHER_TOS;
	if (setup.tcp) {
		proof.claim.flags = JOINED;
		link->host.sin_port = htons(JOIN_PORT);
	}
	witness_reset(OTHER_TOS);
	get_answer(link, &proof);
	confirm(link, &proof);
	if (setup.tcp)
		stream_take(link);
	exchange(link);
}

/* For a host whose setting encrypt is 1. */
const struct test keyed_tests[] = {
	{ "the right key gives an encrypted link for pings and datagrams", encrypted, NULL },
	{ "the link is encrypted even if only the host asks for that", host_insists, NULL },
	{ "the confirmation names the connection's TOS", other_tos, NULL },
	{}
};

/* For one whose setting is 0. */
const struct test trusted_tests[] = {
	{ "a link that is only authenticated has the usual frames", authenticated, NULL },
	{ "the link is encrypted even if only the peer asks for that", encrypted, NULL },
	{}
};
