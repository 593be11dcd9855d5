// SPDX-License-Identifier: GPL-2.0
/*
 * Handing datagrams to a link. They go in the order of their queueing, unless their port is
 * congested, their socket waits for RDMA operations, or fair queueing is on. A datagram gets
 * its sequence number only now, so the wire shows rising numbers whatever passes what.
 */
#include "conn.h"

/* The most datagrams that one call parks or fences. It leaves the rest to the work item. */
#define RDSX_SELECT_BUDGET	1024

void rdsx_tx_lock(struct rdsx_link *link)
	__acquires(&link->conn->lock)
{
	lockdep_assert_in_softirq();
	spin_lock(&link->conn->lock);
	rdsx_tx_hold(link, 0);
}
EXPORT_SYMBOL_GPL(rdsx_tx_lock);

void rdsx_tx_unlock(struct rdsx_link *link)
	__releases(&link->conn->lock)
{
	spin_unlock(&link->conn->lock);
}
EXPORT_SYMBOL_GPL(rdsx_tx_unlock);

/*
 * What has been sent before goes first, to keep the numbers rising and the order. Without
 * fair queueing the flows are fences and ports that have cleared, whose datagrams are older than
 * the rest of tx->unsent. With it, that rest has only the kernel's own datagrams.
 */
static struct rdsx_dgram *rdsx_tx_candidate(struct rdsx_txq *tx)
{
	struct rdsx_dgram *dgram = rdsx_dgram_first(&tx->unsent);
	struct rdsx_flow *flow;

	if (dgram && (dgram->hdr.seq || dgram->tx.returned || tx->fair))
		return dgram;
	flow = rdsx_flow_next(tx);
	return flow ? rdsx_dgram_first(&flow->dgrams) : dgram;
}

static bool rdsx_tx_must_park(const struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	return !dgram->hdr.seq && dgram->tx.state != RDSX_TX_PARKED &&
	       dgram->tx.state != RDSX_TX_FENCED &&
	       rdsx_cong_map_test(conn->peer_cong_map, rdsx_dgram_port(dgram));
}

static bool rdsx_tx_must_fence(const struct rdsx_dgram *dgram)
{
	return dgram->tx.sp && dgram->tx.state != RDSX_TX_FENCED &&
	       (rdsx_dgram_awaits_rdma(dgram) || !list_empty(&dgram->tx.sp->fence.node));
}

static noinline struct rdsx_dgram *rdsx_tx_select(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_txq *tx = &conn->tx;
	int budget = RDSX_SELECT_BUDGET;
	struct rdsx_dgram *dgram;

	if (READ_ONCE(link->stopped) & ~RDSX_STOP_RDMA)
		return NULL;
	while ((dgram = rdsx_tx_candidate(tx))) {
		if (!budget--) {
			rdsx_conn_wake(conn);
			return NULL;
		}
		if (dgram->tx.state == RDSX_TX_FENCED && rdsx_fence_undo_congested(conn, dgram))
			continue;
		if (rdsx_tx_must_park(conn, dgram)) {
			if (rdsx_park(conn, dgram))
				continue;
			rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
			return NULL;
		}
		if (READ_ONCE(link->peer_paused))
			return NULL;
		if (rdsx_tx_must_fence(dgram)) {
			list_del(&dgram->node);
			rdsx_txq_leave(conn, dgram);
			rdsx_fence_add(conn, dgram);
			continue;
		}
		if (dgram->has_ctx && !link->trans->mr_ops)
			WRITE_ONCE(dgram->tx.ctx->rdma->on_tcp, true);
		/* The link's own empty datagram may be what fetches the ACK to open the window. */
		if (!tx->fair || dgram->hdr.sport == RDSX_PORT_RESERVED)
			return dgram;
		if (dgram->tx.state == RDSX_TX_UNSENT || rdsx_segment_prepare(link, dgram))
			return rdsx_fair_may_send(tx, dgram) ? dgram : NULL;
		list_move_tail(tx->flows.next, &tx->fair->waiting);
	}
	return NULL;
}

/* Return: whether datagrams without a tx_ctx simply leave in the order of tx->unsent. */
static bool rdsx_tx_in_order(const struct rdsx_link *link)
{
	const struct rdsx_conn *conn = link->conn;

	return likely(!conn->peer_congested && !conn->tx.fair && list_empty(&conn->tx.fences) &&
		      !READ_ONCE(link->peer_paused) && !READ_ONCE(link->stopped));
}

/*
 * If this returns NULL although there is a backlog, an ACK, a control frame or the work
 * item makes the link look again; or the link does so itself after rdsx_tx_rdma_done().
 *
 * Return: the datagram to send next, valid until rdsx_tx_take() or rdsx_tx_unlock(); or NULL.
 */
struct rdsx_dgram *rdsx_tx_peek(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_dgram *dgram = rdsx_dgram_first(&conn->tx.unsent);

	lockdep_assert_held(&conn->lock);
	if (!rdsx_tx_in_order(link) || unlikely(dgram && dgram->has_ctx))
		return rdsx_tx_select(link);
	return dgram;
}
EXPORT_SYMBOL_GPL(rdsx_tx_peek);

/* Counts @dgram, which the caller has put on tx->sent, as in flight. */
static __always_inline void rdsx_tx_sent(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	if (likely(!dgram->hdr.seq))
		dgram->hdr.seq = tx->next_seq++;
	dgram->tx.state = RDSX_TX_SENT;
	tx->in_flight += rdsx_dgram_space(dgram);
	tx->last_sent = dgram->hdr.seq;
	tx->unacked_bytes += dgram->hdr.len;
	if (dgram->tx.urgent)
		tx->ack_needed = tx->last_sent;
	if (!tx->ack_timer_seq)
		rdsx_txq_start_ack_timer(conn);
}

static struct rdsx_dgram *rdsx_tx_take_segment(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *segment = rdsx_segment_next(tx->fair, dgram);

	if (!segment) {
		rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
		return NULL;
	}
	rdsx_count(conn->rn, SEND_SEGMENTS);
	WRITE_ONCE(tx->count, tx->count + 1);
	list_add_tail(&segment->node, &tx->sent);
	rdsx_tx_sent(conn, segment);
	return segment;
}

static noinline struct rdsx_dgram *rdsx_tx_take_selected(struct rdsx_conn *conn,
							 struct rdsx_dgram *dgram)
{
	struct rdsx_dgram *taken = dgram->tx.slot ? rdsx_tx_take_segment(conn, dgram) : dgram;
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_flow *flow = NULL;

	if (!taken)
		return NULL;
	if (dgram->tx.state != RDSX_TX_UNSENT)
		flow = list_first_entry(&tx->flows, struct rdsx_flow, node);
	if (flow && tx->fair)
		flow->deficit -= rdsx_dgram_space(taken);

	if (taken == dgram || taken->hdr.segment & RDSX_SEGMENT_LAST) {
		list_move_tail(&dgram->node, &tx->sent);
		if (flow && list_empty(&flow->dgrams))
			rdsx_flow_stop(tx, flow);
		rdsx_txq_leave(conn, dgram);
		dgram->tx.state = RDSX_TX_SENT;
		dgram->tx.segmented = taken != dgram;
		if (taken == dgram)
			rdsx_tx_sent(conn, dgram);
		else
			dgram->hdr.seq = taken->hdr.seq;
	}
	if (tx->fair)
		rdsx_fair_sent(tx);
	return taken;
}

/**
 * rdsx_tx_take - start to send a datagram, which the link must then finish or fail
 * @link: the link
 * @dgram: what rdsx_tx_peek() has just returned
 *
 * The transport needs a reference to use the result after rdsx_tx_unlock().
 *
 * Return: @dgram with its sequence number. If @dgram has a tx.slot, the result is instead its
 * next segment, or NULL if memory ran out.
 */
struct rdsx_dgram *rdsx_tx_take(struct rdsx_link *link, struct rdsx_dgram *dgram)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	if (unlikely(dgram->tx.state != RDSX_TX_UNSENT || tx->fair))
		return rdsx_tx_take_selected(conn, dgram);
	list_move_tail(&dgram->node, &tx->sent);
	rdsx_txq_add_backlog(tx, -(long)rdsx_dgram_space(dgram));
	rdsx_tx_sent(conn, dgram);
	return dgram;
}
EXPORT_SYMBOL_GPL(rdsx_tx_take);

static struct rdsx_dgram *rdsx_tx_run_add(struct rdsx_tx_run *run, struct rdsx_dgram *dgram)
{
	run->room -= rdsx_dgram_space(dgram);
	return rdsx_dgram_get(dgram);
}

/* The datagrams move to tx->sent in one step. */
static unsigned int rdsx_tx_take_in_order(struct rdsx_conn *conn, struct rdsx_tx_run *run,
					  struct rdsx_dgram **dgrams, unsigned int max)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram;
	unsigned int count = 0;
	u32 room = run->room;

	list_for_each_entry(dgram, &tx->unsent, node) {
		if (count == max || !rdsx_tx_run_fits(run, dgram))
			break;
		rdsx_tx_sent(conn, dgram);
		dgrams[count++] = rdsx_tx_run_add(run, dgram);
	}
	if (count)
		list_bulk_move_tail(&tx->sent, tx->unsent.next, dgram->node.prev);
	rdsx_txq_add_backlog(tx, -(long)(room - run->room));
	return count;
}

/**
 * rdsx_tx_take_run - take the next datagrams for as long as they fit a bundle
 * @link: the link
 * @run: what fits; the datagrams are taken out of its room
 * @dgrams: gets a reference to each
 * @max: the size of @dgrams
 *
 * Return: how many were taken.
 */
unsigned int rdsx_tx_take_run(struct rdsx_link *link, struct rdsx_tx_run *run,
			      struct rdsx_dgram **dgrams, unsigned int max)
{
	struct rdsx_dgram *dgram;
	unsigned int count = 0;

	lockdep_assert_held(&link->conn->lock);
	max = min(max, run->left);
	if (rdsx_tx_in_order(link))
		count = rdsx_tx_take_in_order(link->conn, run, dgrams, max);
	else
		while (count < max && (dgram = rdsx_tx_peek(link)) && rdsx_tx_run_fits(run, dgram))
			dgrams[count++] = rdsx_tx_run_add(run, rdsx_tx_take(link, dgram));
	run->left -= count;
	return count;
}
EXPORT_SYMBOL_GPL(rdsx_tx_take_run);

static void rdsx_txq_begin_fair(struct rdsx_conn *conn, struct rdsx_fair *fair)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram, *next;

	INIT_LIST_HEAD(&fair->waiting);
	rdsx_fair_reset_window(fair);
	tx->fair = fair;
	list_for_each_entry_safe(dgram, next, &tx->unsent, node)
		if (dgram->tx.sp && !dgram->hdr.seq)
			rdsx_txq_add_to_flow(tx, dgram);
	/* What is in flight may fill the window, and has asked for no ACK. */
	rdsx_txq_request_ack(conn);
}

static void rdsx_txq_leave_flow(struct rdsx_dgram *dgram, void *arg)
{
	struct list_head *unsent = arg;

	dgram->tx.slot = 0;
	if (dgram->tx.state != RDSX_TX_FLOW)
		return;
	dgram->tx.state = RDSX_TX_UNSENT;
	list_move_tail(&dgram->node, unsent);
}

static void rdsx_txq_end_fair(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	LIST_HEAD(unsent);

	rdsx_txq_for_each(conn, rdsx_txq_leave_flow, &unsent);
	list_splice_tail(&unsent, &tx->unsent);
	list_splice(&tx->fair->waiting, &tx->flows);
	kfree(tx->fair);
	tx->fair = NULL;
}

/* The work item calls this to apply the setting fair_queueing, before the link transmits. */
void rdsx_txq_set_fair(struct rdsx_conn *conn)
{
	bool on = READ_ONCE(conn->rn->settings.fair_queueing);
	struct rdsx_fair *fair = NULL;

	if (likely(on == !!conn->tx.fair))
		return;
	if (on) {
		fair = kzalloc(sizeof(*fair), GFP_KERNEL);
		if (!fair) {
			rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
			return;
		}
	}
	spin_lock_bh(&conn->lock);
	if (on)
		rdsx_txq_begin_fair(conn, fair);
	else
		rdsx_txq_end_fair(conn);
	spin_unlock_bh(&conn->lock);
}

void rdsx_txq_throttle(struct rdsx_conn *conn, bool on)
{
	struct rdsx_conn_stats *stats = &conn->stats;

	lockdep_assert_held(&conn->lock);
	if (on == !!stats->throttled_since)
		return;
	if (!on)
		stats->throttled_ns += ktime_get_ns() - stats->throttled_since;
	stats->throttled_since = on ? ktime_get_ns() : 0;
	trace_rdsx_throttle(&conn->tuple, on);
}

/*
 * Records whether data is waiting for the link, for statistics and tracing. This takes conn->lock,
 * so either a later rdsx_tx_idle() sees a new datagram, or its sender sees the caller's stores.
 */
void rdsx_tx_throttle(struct rdsx_link *link, bool on)
{
	struct rdsx_conn *conn = link->conn;

	lockdep_assert_in_softirq();
	spin_lock(&conn->lock);
	if (conn->link == link)
		rdsx_txq_throttle(conn, on);
	spin_unlock(&conn->lock);
}
EXPORT_SYMBOL_GPL(rdsx_tx_throttle);

/*
 * Return: the bytes of the unsent datagrams, including each one's overhead in a bundle. Those
 * that are parked for a port that is still congested do not count.
 */
size_t rdsx_tx_backlog(const struct rdsx_link *link)
{
	return READ_ONCE(link->conn->tx.backlog);
}
EXPORT_SYMBOL_GPL(rdsx_tx_backlog);

/*
 * Lets a link that was kicked for another reason do without rdsx_tx_lock(). Whoever queues a
 * datagram or needs an ACK kicks the link afterwards, except during a hold.
 *
 * Return: whether neither rdsx_tx_peek() nor rdsx_tx_probe_due() has anything.
 */
bool rdsx_tx_idle(const struct rdsx_link *link)
{
	const struct rdsx_txq *tx = &link->conn->tx;

	return !READ_ONCE(tx->backlog) && !READ_ONCE(link->hold) &&
	       /* A kick follows each change of these, so a torn read does no harm. */
	       data_race(tx->ack_needed <= tx->last_acked || tx->ack_requested > tx->last_acked);
}
EXPORT_SYMBOL_GPL(rdsx_tx_idle);

/* Return: whether any datagram sent on this link awaits its ACK. */
bool rdsx_tx_in_flight(const struct rdsx_link *link)
{
	return !list_empty(&link->conn->tx.sent);
}
EXPORT_SYMBOL_GPL(rdsx_tx_in_flight);
