// SPDX-License-Identifier: GPL-2.0
/*
 * The instructions of close, cancel, a round trip, an ACK and a change of congestion, in a guest
 * whose clock counts them. Each figure is the least of several batches, since the TCP keepalives
 * of idle peers fall into some.
 */
#include <stdio.h>
#include <unistd.h>

#include "tenant.h"

#define BATCHES		5
#define BATCH_MAX	100
/* A batch of slow operations ends early. */
#define BATCH_NS	(100 * NSEC_PER_MSEC)
/* Work that an operation defers runs within this time, and counts. */
#define SETTLE_US	20000
#define FULL_BYTES	4096

/* @far is on THERE, and the others are on HERE. */
struct sockets {
	int near, far, small, reader;
	union addr near_addr, far_addr;
	int queued[BATCH_MAX];
	u32 nr_queued;
};

/* /proc/stat has the idle time only in hundredths of a second. */
static u64 idle_ns(void)
{
	FILE *file = fopen("/proc/timer_list", "r");
	char line[256];
	u64 idle;

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " .idle_sleeptime : %llu", &idle) != 1)
			continue;
		fclose(file);
		return idle;
	}
	fail("/proc/timer_list has no idle time");
}

static void close_one(struct sockets *s)
{
	close(s->queued[--s->nr_queued]);
}

static void open_queued(struct sockets *s)
{
	while (s->nr_queued)
		close_one(s);
	for (; s->nr_queued < BATCH_MAX; s->nr_queued++) {
		s->queued[s->nr_queued] = open_at(&opt.here, 0, 0);
		set_peer_options(s->queued[s->nr_queued]);
		queue_for_dead_peer(s->queued[s->nr_queued]);
	}
}

static void cancel(int fd, const union addr *to)
{
	if (setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, to, to ? addr_len(to) : 0))
		die_errno("cancel");
}

static void do_close(struct sockets *s, u32 index __always_unused)
{
	close_one(s);
}

static void do_cancel(struct sockets *s, u32 index)
{
	union addr to = dead_peer(0);

	cancel(s->queued[index], &to);
}

static void do_cancel_all(struct sockets *s, u32 index)
{
	cancel(s->queued[index], NULL);
}

static void pass(int from, int to, const union addr *addr, u32 number)
{
	u32 data[16];

	payload_fill(data, sizeof(data), 0, number);
	send_to(from, data, sizeof(data), addr);
	payload_check(data, recv(to, data, sizeof(data), 0), sizeof(data), 0, number);
}

/* Each datagram carries the ACK of the one before. */
static void do_round_trip(struct sockets *s, u32 index)
{
	pass(s->near, s->far, &s->far_addr, index);
	pass(s->far, s->near, &s->near_addr, index);
}

/* On TCP the connection's work item sends the pong, so this shows what a run of that costs. */
static void do_ping(struct sockets *s, u32 index __always_unused)
{
	ping(s->far, &s->near_addr);
}

/* A datagram that fills its socket's send limit gets a bare ACK, which wakes the sender. */
static void do_ack(struct sockets *s, u32 index __always_unused)
{
	static const char data[FULL_BYTES];
	struct pollfd writable = { .fd = s->small, .events = POLLOUT };

	send_to(s->small, data, sizeof(data), &s->far_addr);
	if (recv(s->far, NULL, 0, MSG_TRUNC) != sizeof(data) ||
	    !poll_until(&writable, 1, now_ns() + opt.patience))
		fail("a datagram or its ACK did not come");
}

static void await_clear(struct sockets *s)
{
	struct rds_cmsg control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };

	if (recvmsg(s->far, &msg, 0) || !CMSG_FIRSTHDR(&msg) ||
	    CMSG_FIRSTHDR(&msg)->cmsg_type != RDS_CMSG_CONG_UPDATE)
		fail("the sender was not told that the port has cleared");
}

/* The reader's port congests and clears, and the sender is told of both. */
static void do_congestion(struct sockets *s, u32 index __always_unused)
{
	u32 count;

	/* A notification may be spurious. */
	while (!(count = congest(s->far, s->reader)))
		await_clear(s);
	while (count--)
		if (recv(s->reader, NULL, 0, 0))
			fail("the reader lacks a datagram: %m");
	await_clear(s);
}

/* Close is last, since its orphans would be bystanders to the rest. */
static const struct operation {
	const char *name;
	void (*prepare)(struct sockets *s);
	void (*run)(struct sockets *s, u32 index);
} operations[] = {
	{ "round_trip", NULL, do_round_trip },
	{ "ping", NULL, do_ping },
	{ "ack", NULL, do_ack },
	{ "congestion", NULL, do_congestion },
	{ "cancel", open_queued, do_cancel },
	{ "cancel_all", open_queued, do_cancel_all },
	{ "close", open_queued, do_close },
};

/* Return: the instructions of one operation. */
static u64 run_batch(const struct operation *op, struct sockets *s)
{
	u64 idle, start, busy;
	u32 count;

	if (op->prepare)
		op->prepare(s);
	usleep(5 * SETTLE_US);
	idle = idle_ns();
	start = now_ns();
	for (count = 0; count < BATCH_MAX && now_ns() - start < BATCH_NS; count++)
		op->run(s, count);
	usleep(SETTLE_US);
	busy = now_ns() - start;
	return (busy - (idle_ns() - idle)) / count;
}

void run_cost(void)
{
	struct sockets s = {};

	allow_sockets(opt.count + BATCH_MAX);
	s.near = open_at(&opt.here, 0, 0);
	s.far = open_at(&opt.there, 0, 0);
	s.small = open_at(&opt.here, 0, 0);
	s.reader = open_at(&opt.here, 0, opt.port);
	s.near_addr = addr_of_socket(s.near);
	s.far_addr = addr_of_socket(s.far);
	set_peer_options(s.near);
	rds_need_buffer(s.small, SO_SNDBUF, FULL_BYTES);
	set_option(s.far, RDS_CONG_MONITOR, 1);
	rds_try_buffer(s.reader, SO_RCVBUF, 0);
	ping(s.near, &s.far_addr);
	add_bystanders(bystander_kind, opt.count);
	sleep(2);

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		u64 cost = ~0ULL;

		for (int batch = 0; batch < BATCHES; batch++)
			cost = min_u64(cost, run_batch(&operations[i], &s));
		printf("%s %llu\n", operations[i].name, cost);
	}
}
