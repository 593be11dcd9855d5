// SPDX-License-Identifier: GPL-2.0
/* Judging each datagram that arrives. */
#include <stdarg.h>
#include <stdio.h>

#include "rdma.h"

#define FAULTS_SHOWN	10
#define HOLE_BITS	64

static atomic_ullong faults;

bool check_failed(void)
{
	return faults;
}

void check_fault(const struct worker *worker, const union addr *from, const char *fmt, ...)
{
	char text[160];
	va_list args;

	if (faults++ >= FAULTS_SHOWN)
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	complain("%s, from %s port %u: %s", worker_str(worker), addr_str(from), addr_port(from),
		 text);
}

static void count_arrival(struct worker *worker, size_t len)
{
	worker->tally[worker->is_sender ? REPLIES_RECEIVED : REQUESTS_RECEIVED]++;
	worker->tally[BYTES_RECEIVED] += len;
}

/* Datagrams that @seq has passed count as lost until they come. */
static void advance(struct worker *worker, struct link *link, u64 seq)
{
	u64 gap = seq - link->next_in;

	if (gap) {
		check_fault(worker, &link->peer, "datagram %llu came when %llu was due", seq,
			    seq - gap);
		worker->tally[LOST] += gap;
	}
	if (gap < HOLE_BITS - 1)
		link->holes = (link->holes << gap | ((1ULL << gap) - 1)) << 1;
	else
		link->holes = ~1ULL;
	if (link->sent_at && seq < link->next_out)
		worker->tally[LATENCY +
			      latency_bucket(now_ns() - link->sent_at[seq % opts.depth])]++;
	link->next_in = seq + 1;
}

/* Return whether @seq fills a hole. One too old to tell counts as a duplicate. */
static bool take_late(struct worker *worker, struct link *link, u64 seq)
{
	u64 newest = link->next_in - 1;
	u64 bit = newest - seq < HOLE_BITS ? 1ULL << (newest - seq) : 0;

	if (!(link->holes & bit)) {
		check_fault(worker, &link->peer, "datagram %llu came again, after %llu", seq,
			    newest);
		worker->tally[DUPLICATED]++;
		return false;
	}
	check_fault(worker, &link->peer, "datagram %llu came late, after %llu", seq, newest);
	link->holes &= ~bit;
	worker->tally[LOST]--;
	worker->tally[REORDERED]++;
	return true;
}

static void take_corrupt(struct worker *worker, struct link *link, size_t len)
{
	u64 seq = link->next_in;

	check_fault(worker, &link->peer,
		    "datagram %llu is corrupt from byte %zu; it has %zu bytes and was sent with %u",
		    seq, payload_difference(&link->in, seq, worker->buffer, len), len,
		    payload_size(&link->in, seq));
	worker->tally[CORRUPTED]++;
}

static void take_rdma(struct worker *worker, struct link *link, u64 seq, const u64 *cookie)
{
	if (!worker->is_sender)
		transfer_take_offer(worker, link, seq, cookie);
	else if (seq < link->next_out)
		region_answered(worker, link, seq);
}

/*
 * The datagram is in @worker's buffer. @len is its true size, which may be
 * larger. @cookie is NULL if it brought none.
 */
void check_datagram(struct worker *worker, const union addr *from, size_t len, const u64 *cookie)
{
	struct link *link = plan_find_link(worker, from);
	u64 seq;

	if (!link || (worker->is_sender && opts.one_way)) {
		check_fault(worker, from, "%zu bytes came that are no part of this run", len);
		worker->tally[UNEXPECTED]++;
		return;
	}
	seq = payload_identify(&link->in, link->next_in, worker->buffer, len);
	if (seq == NEVER) {
		take_corrupt(worker, link, len);
		seq = link->next_in;
	}
	if (opts.rdma && seq >= link->next_in)
		take_rdma(worker, link, seq, cookie);
	if (seq >= link->next_in)
		advance(worker, link, seq);
	else if (!take_late(worker, link, seq))
		return;
	count_arrival(worker, len);
}

static void check_total(struct worker *worker, const struct link *link)
{
	u64 sent = worker->is_sender ? link->next_out : link->total_in;
	u64 came = link->next_in;

	if (came <= sent)
		return;
	check_fault(worker, &link->peer, "%llu datagrams came but %llu were due", came, sent);
	worker->tally[UNEXPECTED] += came - sent;
}

/* Empty datagrams are all alike, so only their number can show a duplicate. */
void check_totals(void)
{
	size_t w, i;

	for (w = 0; w < nr_workers; w++)
		for (i = 0; i < workers[w].nr_links; i++)
			check_total(&workers[w], &workers[w].links[i]);
}
