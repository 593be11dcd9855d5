// SPDX-License-Identifier: GPL-2.0
/* Peers whose frames are well formed, and would fill the host's memory if it let them. */
#include <stdio.h>

#include "peer.h"

/* What the host's net.rds.max_overrun_bytes must be set to. */
#define OVERRUN_BYTES	16384
/* No datagram costs the host less, even an empty one. */
#define LEAST_COST	64
#define PONGS_MAX	4096

struct flood {
	uint32_t	len;
	uint32_t	fragment;
	uint32_t	fragments;	/* in a datagram */
	uint32_t	frames;		/* sent so far */
	struct header	header;
};

static uint32_t flood_begun(const struct flood *flood)
{
	return (flood->frames + flood->fragments - 1) / flood->fragments;
}

static void flood_frame(struct link *link, struct flood *flood)
{
	uint32_t number = flood->frames / flood->fragments;
	uint32_t offset = flood->frames % flood->fragments * flood->fragment;

	if (!offset)
		flood->header = datagram_header(link, NUMBERED_PORT + number, READER_PORT,
						flood->len);
	flood->header.hints = link->credits <= 2 ? HINT_STARVED : 0;
	send_frame(link, flood->header, pattern(number) + offset, flood->fragment);
	flood->frames++;
}

/* In datagrams: the socket's limit, the overrun, and what an obedient peer could still send. */
static uint32_t flood_bound(const struct link *link, const struct flood *flood)
{
	uint32_t grace = be16toh(link->answer.reply.terms.max_window) +
			 DATAGRAM_MAX / FRAGMENT_BYTES;

	return READER_LIMIT / (flood->len ?: 16) + 1 +
	       OVERRUN_BYTES / (flood->len ?: LEAST_COST) + 1 + grace / flood->fragments;
}

/* Heeds nothing but credits. Returns when the host holds a frame back and grants no more. */
static void flood_until_stopped(struct link *link, struct flood *flood)
{
	uint32_t most = flood_bound(link, flood) + be16toh(link->answer.reply.terms.max_window);
	int64_t withheld = fabric_counter("rx_withheld"), deadline = now_ms() + PATIENCE_MS;

	for (;;) {
		if (may_send(link)) {
			expect_range("datagrams sent, and no stop", flood_begun(flood), 0, most);
			flood_frame(link, flood);
			deadline = now_ms() + PATIENCE_MS;
		} else if (!serve(link, now_ms() + QUIET_MS)) {
			if (fabric_counter("rx_withheld") > withheld)
				return;
			EXPECT(now_ms() < deadline);
		}
	}
}

static void flood_sleeper(struct link *link, struct flood flood)
{
	struct question read = { .verb = ASK_READ, .len = flood.len };
	int64_t unread;

	link_open(link);
	flood_until_stopped(link, &flood);
	EXPECT(link->seen.congested && link->seen.paused);
	unread = ask((struct question) { .verb = ASK_UNREAD });
	printf("# stopped with %u datagrams begun and %u queued; the bound is %u\n",
	       flood_begun(&flood), (uint32_t)unread, flood_bound(link, &flood));
	expect_range("datagrams queued", unread, 1, flood_bound(link, &flood));
	expect_range("datagrams acknowledged", link->seen.ack, 1, unread);

	/* Some more, to show that the connection carries on. */
	read.count = flood_begun(&flood) + 8;
	ask_begin(read);
	while (flood.frames < read.count * flood.fragments)
		flood_frame(link, &flood);
	synchronize(link);
	expect_equal("datagrams read once and in order", ask_end(), read.count);
	expect_equal("datagrams left over", ask((struct question) { .verb = ASK_UNREAD }), 0);
	ping(link);
	EXPECT(!link->seen.congested && !link->seen.paused);
}

static void large_flood(struct link *link)
{
	flood_sleeper(link, (struct flood) { .len = 65536, .fragment = 16384, .fragments = 4 });
}

static void empty_flood(struct link *link)
{
	flood_sleeper(link, (struct flood) { .fragments = 1 });
}

static void unacknowledged_pongs(struct link *link)
{
	struct question held = { .verb = ASK_UNACKED, .first = link->request.tos };
	int64_t dropped = counter("recv_drop_ping");
	struct entry pings[BUNDLE_ENTRIES];
	unsigned int sent;

	for (int i = 0; i < BUNDLE_ENTRIES; i++)
		put_entry(&pings[i], i, PING_PORT, 0, 0);
	link->withhold_acks = true;
	link_open(link);
	for (sent = 0; sent < 2 * PONGS_MAX; sent += BUNDLE_ENTRIES)
		send_bundle(link, pings, sizeof(pings), BUNDLE_ENTRIES);
	synchronize(link);
	await(link, &link->seen.pongs, PONGS_MAX, "pongs");
	expect_equal("pongs held", ask(held), PONGS_MAX);
	expect_equal("pings dropped", counter("recv_drop_ping") - dropped, sent - PONGS_MAX);

	link->withhold_acks = false;
	synchronize(link);
	expect_equal("pongs held after the ACK", ask(held), 0);
	ping(link);
	synchronize(link);
	expect_equal("pongs", link->seen.pongs, PONGS_MAX + 1);
}

const struct test greedy_tests[] = {
	{ "stops a flood of large datagrams at a sleeper, and loses none", large_flood, NULL },
	{ "stops a flood of empty datagrams at a sleeper, and loses none", empty_flood, NULL },
	{ "holds 4096 pongs at most for a peer that never acknowledges", unacknowledged_pongs,
	  NULL },
	{}
};
