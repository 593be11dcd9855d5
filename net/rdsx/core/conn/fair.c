// SPDX-License-Identifier: GPL-2.0
/*
 * Fair queueing. Callers hold conn->lock.
 *
 * Flows take turns by deficit round robin. A flow that has used less than its share goes
 * first when it has data again, so a request does not wait for a whole round.
 *
 * Nothing can pass what the link has taken, so a window limits the bytes in flight. The
 * window grows while it holds data back, and shrinks when the round-trip time shows a queue.
 */
#include "conn.h"

#define RDSX_FAIR_WINDOW_MIN	(2 * RDSX_FRAGMENT_BYTES)
#define RDSX_FAIR_WINDOW_MAX	SZ_64M
#define RDSX_FAIR_QUANTUM_MAX	SZ_64K
/* A datagram under this size delays others so little that it may pass a full window. */
#define RDSX_FAIR_SMALL		SZ_1K
/* Scheduling alone varies the round-trip time by this many microseconds. */
#define RDSX_FAIR_JITTER_US	250

void rdsx_flow_init(struct rdsx_flow *flow)
{
	INIT_LIST_HEAD(&flow->dgrams);
	INIT_LIST_HEAD(&flow->node);
	flow->deficit = RDSX_FRAGMENT_BYTES;
}

/* Makes the flow ask for turns. Without fair queueing, a turn lasts until the flow is empty. */
void rdsx_flow_start(struct rdsx_txq *tx, struct rdsx_flow *flow)
{
	const struct rdsx_fair *fair = tx->fair;

	if (!list_empty(&flow->node))
		return;
	tx->nr_flows++;
	if (fair)
		flow->deficit = min_t(s64, (s64)flow->deficit + (fair->clock - flow->stopped_at),
				      fair->quantum);
	if (fair && flow->deficit > 0)
		list_add(&flow->node, &tx->flows);
	else
		list_add_tail(&flow->node, &tx->flows);
}

void rdsx_flow_stop(struct rdsx_txq *tx, struct rdsx_flow *flow)
{
	if (list_empty(&flow->node))
		return;
	tx->nr_flows--;
	list_del_init(&flow->node);
	flow->stopped_at = tx->fair ? tx->fair->clock : 0;
}

/* Return: the flow whose turn it is, which is the first of tx->flows; or NULL. */
struct rdsx_flow *rdsx_flow_next(struct rdsx_txq *tx)
{
	struct rdsx_fair *fair = tx->fair;
	struct rdsx_flow *flow;

	while ((flow = list_first_entry_or_null(&tx->flows, struct rdsx_flow, node))) {
		if (list_empty(&flow->dgrams)) {
			rdsx_flow_stop(tx, flow);
			continue;
		}
		if (!fair || flow->deficit > 0)
			break;
		flow->deficit += fair->quantum;
		fair->clock += DIV_ROUND_UP(fair->quantum, tx->nr_flows);
		list_move_tail(&flow->node, &tx->flows);
	}
	return flow;
}

static void rdsx_fair_set_window(struct rdsx_fair *fair, u32 window)
{
	fair->window = clamp_t(u32, window, RDSX_FAIR_WINDOW_MIN, RDSX_FAIR_WINDOW_MAX);
	fair->quantum = clamp_t(u32, round_down(fair->window / 4, RDSX_FRAGMENT_BYTES),
				RDSX_FRAGMENT_BYTES, RDSX_FAIR_QUANTUM_MAX);
}

/* Each link learns its own window. */
void rdsx_fair_reset_window(struct rdsx_fair *fair)
{
	rdsx_fair_set_window(fair, 0);
	fair->rtt_seq = 0;
}

/* Return: whether the window lets @dgram, or its next segment, begin. */
bool rdsx_fair_may_send(struct rdsx_txq *tx, const struct rdsx_dgram *dgram)
{
	struct rdsx_fair *fair = tx->fair;

	if (tx->in_flight < (dgram->hdr.len < RDSX_FAIR_SMALL ? 2 : 1) * fair->window)
		return true;
	fair->window_full = true;
	return false;
}

/* No window is smaller than this threshold, so an ACK is on its way whenever one is full. */
bool rdsx_fair_wants_ack(const struct rdsx_txq *tx)
{
	return tx->in_flight >= RDSX_FAIR_WINDOW_MIN;
}

/* Times one datagram in each round trip, of those whose ACK comes at once. */
void rdsx_fair_sent(struct rdsx_txq *tx)
{
	struct rdsx_fair *fair = tx->fair;

	if (fair->rtt_seq || !rdsx_fair_wants_ack(tx))
		return;
	fair->rtt_seq = tx->last_sent;
	fair->rtt_start = ktime_get();
	fair->window_full = false;
}

void rdsx_fair_acked(struct rdsx_txq *tx)
{
	struct rdsx_fair *fair = tx->fair;
	u32 rtt;

	if (!fair->rtt_seq || tx->last_acked < fair->rtt_seq)
		return;
	fair->rtt_seq = 0;
	rtt = min_t(s64, ktime_us_delta(ktime_get(), fair->rtt_start), S32_MAX);
	/* The smallest window causes no queue, so the path itself takes this long now. */
	if (rtt < fair->min_rtt || fair->window == RDSX_FAIR_WINDOW_MIN)
		fair->min_rtt = rtt;
	if (rtt > fair->min_rtt + fair->min_rtt / 2 + RDSX_FAIR_JITTER_US)
		rdsx_fair_set_window(fair, fair->window - fair->window / 4);
	else if (fair->window_full)
		rdsx_fair_set_window(fair, fair->window + fair->window / 4);
}
