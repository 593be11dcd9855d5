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

/* In datagrams: the socket's limit, one more, and the overrun. */
static uint32_t flood_bound(const struct flood *flood)
{
	return READER_LIMIT / (flood->len ?: 16) + 1 + OVERRUN_BYTES / (flood->len ?: LEAST_COST);
}

/* Heeds nothing but credits, which the host must go on granting. */
static void flood_sleeper(struct link *link, struct flood flood)
{
	struct question read = { .verb = ASK_READ, .len = flood.len };
	uint32_t bound = flood_bound(&flood);
	int64_t refusals = counter("recv_paused");

	link_open(link);
	while (flood.frames < bound * flood.fragments + 4 * WINDOW)
		flood_frame(link, &flood);
	while (serve(link, now_ms() + QUIET_MS))
		;
	expect_counter("recv_paused", refusals + 1);
	EXPECT(link->state == UP && link->seen.congested);
	read.count = ask((struct question) { .verb = ASK_UNREAD });
	printf("# %u datagrams sent and %u queued; the bound is %u\n", flood_begun(&flood),
	       read.count, bound);
	expect_range("datagrams queued", read.count, 1, bound);
	expect_range("datagrams acknowledged", link->seen.ack, 1, read.count);

	/* This peer knows no RNR, so only a reset would make it send the rest again. */
	expect_equal("datagrams read once and in order", ask(read), read.count);
	expect_hang_up(link);
	expect_equal("datagrams left over", ask((struct question) { .verb = ASK_UNREAD }), 0);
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
	{ "refuses a flood of large datagrams for a sleeper, and reads on", large_flood, NULL },
	{ "refuses a flood of empty datagrams for a sleeper, and reads on", empty_flood, NULL },
	{ "holds 4096 pongs at most for a peer that never acknowledges", unacknowledged_pongs,
	  NULL },
	{}
};
