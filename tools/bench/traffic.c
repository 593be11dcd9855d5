// SPDX-License-Identifier: GPL-2.0
/* The loops that are measured. */
#include "load.h"

static bool stopped(const atomic_bool *stop)
{
	return atomic_load_explicit(stop, memory_order_relaxed);
}

static void publish(struct tally *tally, u64 datagrams)
{
	atomic_store_explicit(&tally->datagrams, datagrams, memory_order_relaxed);
}

static void count_latency(struct tally *tally, u64 sent_at)
{
	tally->latency[latency_bucket(now_ns() - sent_at)]++;
}

/* The other end checks every number, so its receipt proves that all arrived. */
static void drive_stream(struct link *link, const atomic_bool *stop, struct tally *tally)
{
	u64 first = link->sent;

	while (!stopped(stop)) {
		if (link->plan.batch)
			datagram_send_batch(link);
		else
			datagram_send(link, link->plan.size, false);
		publish(tally, link->sent - first);
	}
	datagram_send(link, link->plan.size, true);
	datagram_receive(link, SIZE_MIN);
	publish(tally, link->sent - first);
}

static void drive_requests(struct link *link, const atomic_bool *stop, struct tally *tally,
			   bool timed)
{
	u64 first = link->sent, sent_at[DEPTH_MAX];

	for (;;) {
		while (link->sent - link->received < link->plan.depth &&
		       (link->sent == first || !stopped(stop))) {
			if (timed)
				sent_at[link->sent % DEPTH_MAX] = now_ns();
			datagram_send(link, link->plan.size, false);
		}
		if (link->received == link->sent)
			break;
		datagram_receive(link, link->plan.size);
		if (timed)
			count_latency(tally, sent_at[(link->received - 1) % DEPTH_MAX]);
		publish(tally, 2 * (link->received - first));
	}
}

static void drive_transfers(struct link *link, const atomic_bool *stop, struct tally *tally,
			    bool timed)
{
	u32 depth = link->plan.depth, idle = depth, slots[DEPTH_MAX];
	u64 first = link->sent, sent_at[DEPTH_MAX];

	for (u32 i = 0; i < depth; i++)
		slots[i] = i;
	for (;;) {
		u32 ended;

		while (idle && (link->sent == first || !stopped(stop))) {
			idle--;
			if (timed)
				sent_at[slots[idle]] = now_ns();
			transfer_start(link, slots[idle]);
		}
		if (idle == depth)
			break;
		ended = transfer_await(link, slots + idle, depth - idle);
		for (; ended; ended--, idle++)
			if (timed)
				count_latency(tally, sent_at[slots[idle]]);
		publish(tally, link->sent - first - (depth - idle));
	}
	if (link->plan.transfer != TRANSFER_REGION) {
		/* The receipt says that the owner has checked all. */
		datagram_send(link, SIZE_MIN, true);
		datagram_receive(link, SIZE_MIN);
	}
}

/* Sends until @stop, one datagram at least, and returns when all have arrived. */
void drive(struct link *link, const atomic_bool *stop, struct tally *tally, bool timed)
{
	if (link->plan.transfer)
		drive_transfers(link, stop, tally, timed);
	else if (link->plan.depth)
		drive_requests(link, stop, tally, timed);
	else
		drive_stream(link, stop, tally);
	tally->end = now_ns();
}

void answer(struct link *link)
{
	if (link->plan.transfer)
		transfer_answer(link);
	for (;;) {
		bool last = link->plan.batch ? datagram_receive_batch(link) :
					       datagram_receive(link, link->plan.size);

		if (link->plan.depth)
			datagram_send(link, link->plan.size, false);
		else if (last)
			datagram_send(link, SIZE_MIN, true);
	}
}
