// SPDX-License-Identifier: GPL-2.0
/*
 * The duplicate filter, which recognises retransmissions of datagrams that have arrived.
 *
 * A peer's address can fail over to another host and back, and the first host then
 * retransmits what it never saw acknowledged. So a connection keeps a range of sequence
 * numbers for each of the peer's most recent incarnations.
 *
 * A plain link announces no incarnation, so there the sequence numbers alone must tell
 * incarnations apart. rdsx starts them from the clock in nanoseconds, so the ranges of two
 * incarnations do not overlap. The kernel's RDS starts from 1, so only its latest range is
 * of use.
 */
#include "conn.h"

/* Sequence numbers below this were counted from 1, and not from the clock. */
#define RDSX_SEQ_CLOCK_MIN	BIT_ULL(48)
/*
 * Cancelled datagrams leave gaps in the sequence numbers. Among clock-based numbers, a gap
 * this long is unlikely to come from cancelling, and starts a new range.
 */
#define RDSX_SEQ_GAP_MAX	BIT_ULL(16)

static bool rdsx_range_has(const struct rdsx_seq_range *range, u64 incarnation, u64 seq)
{
	if (range->incarnation && incarnation)
		return range->incarnation == incarnation && seq < range->next;
	return range->first <= seq && seq < range->next;
}

static bool rdsx_seq_seen(struct rdsx_conn_rx *rx, u64 seq)
{
	struct rdsx_seq_range *range;

	for (range = rx->ranges; range < rx->ranges + RDSX_SEQ_RANGES; range++) {
		if (!rdsx_range_has(range, rx->incarnation, seq))
			continue;
		range->incarnation = range->incarnation ?: rx->incarnation;
		range->may_repeat = true;
		return true;
	}
	return false;
}

static bool rdsx_range_leads_to(const struct rdsx_seq_range *range, u64 incarnation, u64 seq)
{
	if (range->incarnation || !range->next)
		return incarnation && range->incarnation == incarnation;
	if (seq < RDSX_SEQ_CLOCK_MIN)
		return !incarnation && seq >= range->next;
	return seq - range->next < RDSX_SEQ_GAP_MAX;
}

/* Return: the least recently used range, preferring those that are all acknowledged. */
static struct rdsx_seq_range *rdsx_range_victim(struct rdsx_conn_rx *rx)
{
	int i;

	for (i = RDSX_SEQ_RANGES - 1; i >= 0; i--)
		if (!rx->ranges[i].may_repeat)
			return &rx->ranges[i];
	return &rx->ranges[RDSX_SEQ_RANGES - 1];
}

static struct rdsx_seq_range *rdsx_range_begin(struct rdsx_conn_rx *rx, u64 seq)
{
	struct rdsx_seq_range *range;

	/* A plain peer announces no incarnation, so only this shows that it has restarted. */
	if (!rx->incarnation && !rx->ranges->incarnation && rx->ranges->next)
		WRITE_ONCE(rx->restarted, true);
	/* The kernel's RDS has restarted, and will reuse its old sequence numbers. */
	if (!rx->incarnation && seq < RDSX_SEQ_CLOCK_MIN)
		for (range = rx->ranges; range < rx->ranges + RDSX_SEQ_RANGES; range++)
			if (range->first < RDSX_SEQ_CLOCK_MIN)
				*range = (struct rdsx_seq_range) {};

	range = rdsx_range_victim(rx);
	*range = (struct rdsx_seq_range) { .first = seq };
	return range;
}

/* Moves the range that @seq extends to the front, starting a new range if there is none. */
static void rdsx_range_select(struct rdsx_conn_rx *rx, u64 seq)
{
	struct rdsx_seq_range *range = rx->ranges, *end = range + RDSX_SEQ_RANGES;

	while (range < end && !rdsx_range_leads_to(range, rx->incarnation, seq))
		range++;
	if (range == end)
		range = rdsx_range_begin(rx, seq);
	range->incarnation = rx->incarnation;
	for (; range > rx->ranges; range--)
		swap(range[0], range[-1]);
}

/*
 * Records a datagram's sequence number. Only a datagram with RDSX_FLAG_RETRANSMITTED can be
 * a duplicate.
 *
 * Return: false for a duplicate.
 */
bool rdsx_seq_accept(struct rdsx_conn_rx *rx, const struct rdsx_dgram_hdr *hdr)
{
	struct rdsx_seq_range *range = rx->ranges;

	if (unlikely(hdr->flags & RDSX_FLAG_RETRANSMITTED) && rdsx_seq_seen(rx, hdr->seq))
		return false;
	if (unlikely(range->next != hdr->seq || range->incarnation != rx->incarnation))
		rdsx_range_select(rx, hdr->seq);
	WRITE_ONCE(range->next, hdr->seq + 1);
	range->may_repeat = true;
	return true;
}

/*
 * Corrects what rdsx_seq_accept() has just recorded: the datagrams before @seq have arrived,
 * and no others.
 */
void rdsx_seq_set_next(struct rdsx_conn_rx *rx, u64 seq)
{
	WRITE_ONCE(rx->ranges->next, seq);
}

/* The peer's current incarnation has hinted that it has nothing left to retransmit. */
void rdsx_seq_all_acked(struct rdsx_conn_rx *rx)
{
	unsigned int i;

	for (i = 0; i < RDSX_SEQ_RANGES; i++)
		if (rx->ranges[i].incarnation == rx->incarnation)
			rx->ranges[i].may_repeat = false;
}

/* Return: whether any incarnation may still retransmit a datagram that has arrived. */
bool rdsx_seq_may_repeat(const struct rdsx_conn_rx *rx)
{
	unsigned int i;

	for (i = 0; i < RDSX_SEQ_RANGES; i++)
		if (rx->ranges[i].may_repeat)
			return true;
	return false;
}
