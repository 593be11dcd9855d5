// SPDX-License-Identifier: GPL-2.0
/*
 * Requests and replies between two sets of local sockets. A flow is a pair of
 * sockets. The flows take turns, SPREAD_BURST at a time, so the pattern of calls
 * and wake-ups is the same however many there are.
 */
#include <stdio.h>

#include "drive.h"
#include "lib/snapshot.h"

struct end {
	int fd;
	union addr addr;
};

struct side {
	struct end *ends;
	u32 count;
};

struct spread {
	struct side near, far;
	u64 turn;
};

static void *payload;

static struct side side_open(const struct hosts *hosts)
{
	struct side side = { .count = hosts->count * opt.ports };

	side.ends = xcalloc(side.count, sizeof(*side.ends));
	for (u32 i = 0; i < side.count; i++) {
		side.ends[i].addr = host_at(hosts, i / opt.ports, opt.port + i % opt.ports);
		side.ends[i].fd = open_bound(&side.ends[i].addr, 0);
	}
	return side;
}

static const struct end *near_end(const struct spread *spread, u64 turn)
{
	return &spread->near.ends[turn % opt.flows % spread->near.count];
}

/* Each pass over the near sockets starts one far socket later, so no pair comes twice. */
static const struct end *far_end(const struct spread *spread, u64 turn)
{
	u32 flow = turn % opt.flows, near = spread->near.count;

	return &spread->far.ends[(flow % near + flow / near) % spread->far.count];
}

static void put(const struct end *from, const struct end *to, u64 turn)
{
	payload_fill(payload, opt.size, 0, turn);
	send_to(from->fd, payload, opt.size, &to->addr);
}

static void get(const struct end *at, u64 turn)
{
	ssize_t len = recv(at->fd, payload, opt.size, MSG_TRUNC);

	if (len < 0)
		fail("datagram %llu did not come: %m", turn);
	payload_check(payload, len, opt.size, 0, turn);
}

static void take_turns(struct spread *spread)
{
	u64 first = spread->turn, end = first + SPREAD_BURST;

	for (u64 turn = first; turn < end; turn++)
		put(near_end(spread, turn), far_end(spread, turn), turn);
	for (u64 turn = first; turn < end; turn++) {
		get(far_end(spread, turn), turn);
		put(far_end(spread, turn), near_end(spread, turn), turn);
	}
	for (u64 turn = first; turn < end; turn++)
		get(near_end(spread, turn), turn);
	spread->turn = end;
}

/* Return: the datagrams that were sent. */
static u64 run_requests(struct spread *spread, u64 requests)
{
	u64 first = spread->turn;

	while (spread->turn - first < requests)
		take_turns(spread);
	return 2 * (spread->turn - first);
}

static void measure(struct spread *spread)
{
	struct snapshot before, after;
	u64 datagrams;

	/* One pass connects, and in the second the timers fall into their rhythm. */
	run_requests(spread, 2ULL * opt.flows);
	before = take_snapshot(true);
	datagrams = run_requests(spread, opt.count);
	after = take_snapshot(true);
	printf("datagrams %llu\nelapsed_ns %llu\n", datagrams, after.time - before.time);
	report_changes(&before, &after);
}

void run_spread(void)
{
	u64 near = opt.here.count * opt.ports, far = opt.there.count * opt.ports;
	struct spread spread = {};

	if (opt.port + opt.ports > 65536)
		die_usage("-P: there are not so many ports from %u on", opt.port);
	if (opt.flows > near * far)
		die_usage("-F: there are more flows than pairs of sockets");
	allow_sockets(near + far);
	spread.near = side_open(&opt.here);
	spread.far = side_open(&opt.there);
	payload = xcalloc(1, opt.size + 4);
	measure(&spread);
	puts("done");
	while (getchar() != EOF)
		;
}
