// SPDX-License-Identifier: GPL-2.0
/*
 * The user of the regions. An operation with the status RDS_RDMA_DROPPED may have been done or
 * not, but never twice, and never after a later one.
 *
 * Successive atomics add different bits, with a gap between any two. So the word tells exactly
 * which of the dropped ones were done, and one that was done twice shows as a bit of none.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "transfers.h"

#define QUEUED_ROUNDS	5
#define ADDENDS		24
#define WRONG_KEY	0x550000

enum step { STEP_ADD, STEP_WRITE, STEP_READ, NR_STEPS };

struct region {
	u64	cookie;
	u64	rounds;
	bool	sum_known;
	u64	sum;		/* the word after the last atomic that succeeded */
	u64	doubtful;	/* the addends of those that were dropped since */
};

struct round {
	u64	number;
	u64	old;
	void	*written, *read;
	int	status[NR_STEPS];
};

static struct round rounds[QUEUED_ROUNDS];
static struct region regions[REGIONS_MAX];
static u64 done, dropped;
static union addr owner;
static int fd;

static void prepare(void)
{
	union addr here = host_at(&opt.here, 0, 0);

	if (!nr_cookies)
		die_usage("this command needs -c");
	fd = open_bound(&here, 0);
	owner = host_at(&opt.there, 0, opt.port);
	for (u32 i = 0; i < nr_cookies; i++)
		regions[i].cookie = cookies[i];
	for (int i = 0; i < QUEUED_ROUNDS; i++) {
		rounds[i].written = alloc_pages();
		rounds[i].read = alloc_pages();
	}
}

static u64 addend(const struct round *round)
{
	return 1ULL << round->number % ADDENDS * 2;
}

/* What an earlier run left in the region must not pass for this run's data. */
static u32 stream(void)
{
	static u32 number;

	return number = number ?: now_ns() / NSEC_PER_MSEC;
}

static void send_round(struct region *region, u64 cookie, int index)
{
	struct round *round = &rounds[index];
	u64 token = index * NR_STEPS;
	struct rds_atomic_args add = {
		.cookie = cookie, .local_addr = (uintptr_t)&round->old, .remote_addr = opt.size,
		.flags = RDS_RDMA_NOTIFY_ME, .user_token = token + STEP_ADD,
	};

	round->number = region->rounds++;
	add.fadd.add = addend(round);
	payload_fill(round->written, opt.size, stream(), round->number);
	memset(round->read, 0, opt.size);
	memset(round->status, -1, sizeof(round->status));
	if (send_control(fd, "t", 1, &owner, RDS_CMSG_ATOMIC_FADD, &add, sizeof(add), 0))
		fail("atomic: %m");
	send_transfer(fd, &owner, cookie, round->written, RDS_RDMA_READWRITE, token + STEP_WRITE);
	send_transfer(fd, &owner, cookie, round->read, 0, token + STEP_READ);
}

static void await_statuses(u64 count)
{
	for (u64 i = 0; i < count * NR_STEPS; i++) {
		struct rds_rdma_notify notify;
		int *status;

		receive_control(fd, NULL, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
		if (notify.user_token >= count * NR_STEPS)
			fail("a status has the unknown token %llu", notify.user_token);
		status = &rounds[notify.user_token / NR_STEPS].status[notify.user_token % NR_STEPS];
		if (*status != -1)
			fail("operation %llu has a second status", notify.user_token);
		*status = notify.status;
	}
}

static void check_sum(struct region *region, const struct round *round)
{
	if (round->status[STEP_ADD]) {
		region->doubtful |= addend(round);
		return;
	}
	if (region->sum_known && (round->old - region->sum) & ~region->doubtful)
		fail("round %llu: the word has grown by %#llx, but the dropped atomics add %#llx",
		     round->number, round->old - region->sum, region->doubtful);
	region->sum_known = true;
	region->sum = round->old + addend(round);
	region->doubtful = 0;
}

static void check_round(struct region *region, const struct round *round)
{
	static const char * const names[] = { "atomic", "WRITE", "READ" };

	for (int step = 0; step < NR_STEPS; step++) {
		int status = round->status[step];

		if (status && status != RDS_RDMA_DROPPED)
			fail("round %llu with cookie %#llx: the %s ended with status %d",
			     round->number, region->cookie, names[step], status);
		done += !status;
		dropped += !!status;
	}
	check_sum(region, round);
	if (!round->status[STEP_WRITE] && !round->status[STEP_READ])
		payload_check(round->read, opt.size, opt.size, stream(), round->number);
}

static void run_rounds(struct region *region, int count)
{
	for (int i = 0; i < count; i++)
		send_round(region, region->cookie, i);
	await_statuses(count);
	for (int i = 0; i < count; i++)
		check_round(region, &rounds[i]);
}

static void use_each(void)
{
	for (u32 i = 0; i < nr_cookies; i++)
		run_rounds(&regions[i], 1);
}

/* Only a later atomic shows what a dropped one has done. */
static void settle(void)
{
	for (u32 i = 0; i < nr_cookies; i++)
		while (regions[i].doubtful)
			run_rounds(&regions[i], 1);
	printf("done %llu dropped %llu\n", done, dropped);
}

void run_use(void)
{
	prepare();
	use_each();
	puts("ready");
	while (opt.gate && !gate_exists())
		use_each();
	settle();
}

void run_queue(void)
{
	prepare();
	use_each();
	puts("ready");
	await_gate();
	run_rounds(&regions[0], QUEUED_ROUNDS);
	settle();
}

/* The cookie's upper half is an address, so this one makes a WRITE end in the guard. */
void run_trespass(void)
{
	const u64 wrong[] = { cookies[0] + (2ULL * sizeof(u64) << 32), cookies[0] ^ WRONG_KEY };

	prepare();
	fputs("statuses", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		send_round(&regions[0], wrong[i], 0);
		await_statuses(1);
		for (int step = 0; step < NR_STEPS; step++)
			printf(" %d", rounds[0].status[step]);
	}
	putchar('\n');
}
