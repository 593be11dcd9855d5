// SPDX-License-Identifier: GPL-2.0
/*
 * rdsx-spread: checked requests and replies between two sets of local sockets.
 * A flow is a pair of sockets. The flows take turns, BURST at a time, so the
 * pattern of calls and wake-ups is the same however many there are.
 */
#include <stdio.h>
#include <sys/resource.h>

#include "bench/snapshot.h"
#include "drive/drive.h"

#define BURST		16
#define SIZE		64
#define FIRST_PORT	5000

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
	u32 flows;
	u64 turn;
};

struct options opt = { .size = SIZE, .patience = 120 * NSEC_PER_SEC };

static const char help[] =
	"Usage: rdsx-spread FIRST-ADDRESS NEAR FAR PORTS FLOWS REQUESTS\n"
	"Binds PORTS sockets on each of NEAR + FAR consecutive local addresses, and times\n"
	"REQUESTS round trips of 64 bytes, spread over FLOWS pairs of a near and a far socket.\n"
	"Prints the figures and \"done\", and keeps the sockets until its input ends.\n";

static struct side side_open(const struct hosts *hosts, u32 first, u32 addresses, u32 ports)
{
	struct side side = { .count = addresses * ports };

	side.ends = xcalloc(side.count, sizeof(*side.ends));
	for (u32 i = 0; i < side.count; i++) {
		side.ends[i].addr = host_at(hosts, first + i / ports, FIRST_PORT + i % ports);
		side.ends[i].fd = open_bound(&side.ends[i].addr, 0);
	}
	return side;
}

static const struct end *near_end(const struct spread *spread, u64 turn)
{
	return &spread->near.ends[turn % spread->flows % spread->near.count];
}

/* Each pass over the near sockets starts one far socket later, so no pair comes twice. */
static const struct end *far_end(const struct spread *spread, u64 turn)
{
	u32 flow = turn % spread->flows, near = spread->near.count;

	return &spread->far.ends[(flow % near + flow / near) % spread->far.count];
}

static void put(const struct end *from, const struct end *to, u64 turn)
{
	u32 data[SIZE / sizeof(u32)];

	payload_fill(data, SIZE, 0, turn);
	send_to(from->fd, data, SIZE, &to->addr);
}

static void get(const struct end *at, u64 turn)
{
	u32 data[SIZE / sizeof(u32)];
	ssize_t len = recv(at->fd, data, SIZE, MSG_TRUNC);

	if (len < 0)
		fail("datagram %llu did not come: %m", turn);
	payload_check(data, len, 0, turn);
}

static void run_burst(struct spread *spread)
{
	u64 first = spread->turn, end = first + BURST;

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
		run_burst(spread);
	return 2 * (spread->turn - first);
}

static void measure(struct spread *spread, u64 requests)
{
	struct snapshot before, after;
	u64 datagrams;

	/* One pass connects, and in the second the timers fall into their rhythm. */
	run_requests(spread, 2 * spread->flows);
	before = take_snapshot(true);
	datagrams = run_requests(spread, requests);
	after = take_snapshot(true);
	printf("datagrams %llu\nelapsed_ns %llu\n", datagrams, after.time - before.time);
	report_changes(&before, &after);
}

static struct spread spread_open(char **args)
{
	struct hosts hosts = { .first = addr_resolve("FIRST-ADDRESS", args[0], AF_INET) };
	u32 near = arg_uint("NEAR", args[1], 1, 250), far = arg_uint("FAR", args[2], 1, 250);
	u32 ports = arg_uint("PORTS", args[3], 1, 65535 - FIRST_PORT);
	struct rlimit files = { (near + far) * ports + 64, (near + far) * ports + 64 };
	struct spread spread = { .flows = arg_uint("FLOWS", args[4], BURST, ~0U) };

	if (spread.flows > (u64)near * far * ports * ports)
		die_usage("there are more flows than pairs of sockets");
	if (setrlimit(RLIMIT_NOFILE, &files))
		die_errno("prepare for many sockets");
	spread.near = side_open(&hosts, 0, near, ports);
	spread.far = side_open(&hosts, near, far, ports);
	return spread;
}

int main(int argc, char **argv)
{
	struct spread spread;
	u64 requests;

	if (argc != 7) {
		fputs(help, stderr);
		return STATUS_USAGE;
	}
	requests = arg_uint("REQUESTS", argv[6], 1, ~0U);
	spread = spread_open(argv + 1);
	measure(&spread, requests);
	announce("done");
	while (getchar() != EOF)
		;
	return flush_output(STATUS_OK);
}
