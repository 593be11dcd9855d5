// SPDX-License-Identifier: GPL-2.0
/*
 * The filter for what a peer sends again.
 *
 * A peer's address is not one host. It may move to another and back, and the
 * first then resends what it never saw acknowledged. So a connection keeps a
 * range of sequence numbers for each of the last incarnations that it has heard.
 *
 * A plain link names no incarnation, and there the numbers have to do: rdsx
 * starts them from the clock in nanoseconds, so two incarnations' ranges do not
 * meet. The kernel's RDS starts from 1, and only its latest range is of use.
 */
#include "conn.h"

/* Numbers under this were counted from 1, and not from the clock. */
#define RDSX_SEQ_CLOCK_MIN	BIT_ULL(48)
/* Among clock numbers, a longer gap than cancelling is likely to leave begins a new range. */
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

/* Return: the range that has gone unused the longest, and a settled one if there is any. */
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

	/* The kernel's RDS has restarted, and will use its old numbers for new datagrams. */
	if (!rx->incarnation && seq < RDSX_SEQ_CLOCK_MIN)
		for (range = rx->ranges; range < rx->ranges + RDSX_SEQ_RANGES; range++)
			if (range->first < RDSX_SEQ_CLOCK_MIN)
				*range = (struct rdsx_seq_range) {};

	range = rdsx_range_victim(rx);
	*range = (struct rdsx_seq_range) { .first = seq };
	return range;
}

/* Moves the range that @seq extends to the front. */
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

/* Return: false for a duplicate, which only a flagged datagram can be. Any other is recorded. */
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

/* The peer will resend nothing that has arrived from it so far. */
void rdsx_seq_all_acked(struct rdsx_conn_rx *rx)
{
	unsigned int i;

	for (i = 0; i < RDSX_SEQ_RANGES; i++)
		if (rx->ranges[i].incarnation == rx->incarnation)
			rx->ranges[i].may_repeat = false;
}

/* Whether any incarnation may yet resend what has arrived. */
bool rdsx_seq_may_repeat(const struct rdsx_conn_rx *rx)
{
	unsigned int i;

	for (i = 0; i < RDSX_SEQ_RANGES; i++)
		if (rx->ranges[i].may_repeat)
			return true;
	return false;
}
