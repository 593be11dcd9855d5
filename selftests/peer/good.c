// SPDX-License-Identifier: GPL-2.0
/* Cases that must keep their connection: a faultless peer, and older and newer ones. */
#include "peer.h"

#define SMALL_COUNT	16
#define SMALL_BYTES	101
#define LARGE_BYTES	70001

static void expect_read(uint32_t first, uint32_t count, uint32_t len)
{
	struct question read = { .verb = ASK_READ, .first = first, .count = count, .len = len };

	expect_equal("datagrams read intact", ask(read), count);
}

/* Has the host send small datagrams and a large one. Paused, it has cause to bundle. */
static void draw_datagrams(struct link *link)
{
	if (link->rdsx_peer)
		send_control(link, PAUSE, NULL, 0);
	synchronize(link);
	ask((struct question) { .verb = ASK_SEND, .count = SMALL_COUNT, .len = SMALL_BYTES });
	ask((struct question) { ASK_SEND, SMALL_COUNT, 1, LARGE_BYTES, "" });
	if (link->rdsx_peer) {
		synchronize(link);
		expect_equal("datagrams in spite of PAUSE", link->seen.numbered, 0);
		send_control(link, RESUME, NULL, 0);
	}
	await(link, &link->seen.numbered, SMALL_COUNT + 1, "datagrams");
	expect_equal("bytes", link->seen.numbered_bytes, SMALL_COUNT * SMALL_BYTES + LARGE_BYTES);
}

/* Gives the host cause to widen its window. */
static void claim_starvation(struct link *link)
{
	for (int i = 0; i < 4; i++) {
		struct header header = datagram_header(link, PING_PORT, UNBOUND_PORT, 0);

		header.hints = HINT_STARVED;
		send_frame(link, header, NULL, 0);
		synchronize(link);
	}
}

/* The host must use each feature that we name, which shows that we would notice it. */
static void expect_features(struct link *link, uint32_t features)
{
	unsigned int initial;

	link->terms.features = htobe32(features);
	link_open(link);
	initial = be16toh(link->answer.reply.terms.credits);
	claim_starvation(link);
	draw_datagrams(link);
	if (features & ELASTIC)
		await(link, &link->seen.most_credits, initial + 1, "credits");
	synchronize(link);

	expect_equal("bundles came", link->seen.bundles > 0, !!(features & BUNDLES));
	expect_equal("large frames came", link->seen.longest > PLAIN_FRAME, !!(features & LARGE));
	expect_equal("the window grew", link->seen.most_credits > initial, !!(features & ELASTIC));
}

static void all_features(struct link *link)
{
	expect_features(link, ALL_FEATURES);
}

static void no_features(struct link *link)
{
	expect_features(link, CREDITS);
}

static void unknown_features(struct link *link)
{
	expect_features(link, ~0U);
}

static void pings(struct link *link)
{
	link_open(link);
	EXPECT(link->rdsx_peer);
	/* Enough to use every credit of both sides more than once. */
	for (int i = 0; i < 2 * WINDOW; i++)
		ping(link);
}

static void datagrams(struct link *link)
{
	uint8_t entries[FRAGMENT_BYTES];
	size_t len = 0;

	link_open(link);
	for (int i = 0; i < SMALL_COUNT; i++)
		len += put_entry(entries + len, i, NUMBERED_PORT + i, READER_PORT, SMALL_BYTES);
	send_bundle(link, entries, len, SMALL_COUNT);
	send_numbered(link, SMALL_COUNT, LARGE_BYTES, FRAGMENT_BYTES);
	expect_read(0, SMALL_COUNT, SMALL_BYTES);
	expect_read(SMALL_COUNT, 1, LARGE_BYTES);
	/* The reader has room for only one of these. */
	send_numbered(link, SMALL_COUNT + 1, LARGE_BYTES, FRAME_BYTES - HEADER_BYTES);
	expect_read(SMALL_COUNT + 1, 1, LARGE_BYTES);
}

static void longest_datagram(struct link *link)
{
	link_open(link);
	send_numbered(link, 0, RECEIVED_MAX, FRAME_BYTES - HEADER_BYTES);
	expect_read(0, 1, RECEIVED_MAX);
}

static void unknown_control(struct link *link)
{
	link_open(link);
	send_control(link, 200, pattern(0), 99);
	ping(link);
}

static void higher_revisions(struct link *link)
{
	link->request.tag.highest = 9;
	link_open(link);
	EXPECT(link->rdsx_peer);
	ping(link);
}

/* What RoCE makes of a request that offers no revision of ours. */
void expect_plain_mode(struct link *link)
{
	link_open(link);
	EXPECT(!link->rdsx_peer);
	ping(link);
	draw_datagrams(link);
	send_numbered(link, 0, LARGE_BYTES, FRAGMENT_BYTES);
	expect_read(0, 1, LARGE_BYTES);
	send_numbered(link, 1, RECEIVED_MAX, FRAGMENT_BYTES);
	expect_read(1, 1, RECEIVED_MAX);
}

static void harmless(struct link *link)
{
	int64_t errors = counter("conn_protocol_error");

	current->act(link);
	synchronize(link);
	expect_equal("conn_protocol_error", counter("conn_protocol_error"), errors);
}

const struct test good_tests[] = {
	{ "a faultless peer gets pongs", harmless, pings },
	{ "its bundle and its fragments arrive", harmless, datagrams },
	{ "so does a datagram of 1 MiB and a page", harmless, longest_datagram },
	{ "it gets bundles, large frames and a wider window", harmless, all_features },
	{ "a peer without those features gets none of them", harmless, no_features },
	{ "unknown feature bits are ignored", harmless, unknown_features },
	{ "an unknown control type is ignored", harmless, unknown_control },
	{ "a higher range of revisions gets ours", harmless, higher_revisions },
	{}
};
