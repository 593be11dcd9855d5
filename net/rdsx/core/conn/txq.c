// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's send queue. A datagram gets its sequence number here and stays until the
 * peer acknowledges it, however many links that takes.
 */
#include "conn.h"

/* The most unacknowledged pongs, which bounds a peer that pings and never acknowledges. */
#define RDSX_PONGS_MAX	4096

void rdsx_txq_init(struct rdsx_txq *tx)
{
	INIT_LIST_HEAD(&tx->unsent);
	INIT_LIST_HEAD(&tx->sent);
	/*
	 * A plain peer cannot be told that we have restarted, but it accepts any sequence
	 * number above those it has seen. Starting from the clock keeps ours above them.
	 */
	tx->next_seq = max_t(u64, ktime_get_real_ns(), 1);
}

static void rdsx_txq_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	dgram->hdr.seq = tx->next_seq++;
	dgram->tx.queued = jiffies;
	list_add_tail(&dgram->node, &tx->unsent);
	WRITE_ONCE(tx->backlog, tx->backlog + rdsx_bundle_space(dgram->hdr.len));
}

/*
 * Queues @dgram, taking over the caller's reference. While the backlog is under @hold
 * bytes, the caller is responsible for making the connection transmit.
 */
void rdsx_txq_send(struct rdsx_conn *conn, struct rdsx_dgram *dgram, size_t hold)
{
	spin_lock_bh(&conn->lock);
	if (conn->state == RDSX_CONN_DOWN && rdsx_txq_empty(&conn->tx))
		rdsx_conn_wake(conn);
	rdsx_txq_add(conn, dgram);
	if (conn->link && conn->tx.backlog >= max(hold, READ_ONCE(conn->link->hold)))
		rdsx_conn_unlock_and_transmit(conn);
	else
		spin_unlock_bh(&conn->lock);
}

/*
 * Turns @ping into its pong and queues it. The link's receive context calls this.
 *
 * Return: false if too many pongs are queued; the caller then keeps @ping.
 */
bool rdsx_txq_pong(struct rdsx_conn *conn, struct rdsx_dgram *ping)
{
	bool room;

	lockdep_assert_in_softirq();
	rdsx_dgram_make_pong(ping);
	spin_lock(&conn->lock);
	room = conn->tx.pongs < RDSX_PONGS_MAX;
	if (room) {
		conn->tx.pongs++;
		rdsx_txq_add(conn, ping);
	}
	spin_unlock(&conn->lock);
	return room;
}

/* Orphans pin the namespace, as TCP's do, or its interfaces could go before they are sent. */
void rdsx_orphan_charge(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	atomic_long_add(dgram->truesize, &conn->rn->orphan_bytes);
	dgram->tx.orphan = true;
	dgram->tx.closed_at = jiffies;
	if (tx->orphans++)
		return;
	tx->first_closed = dgram->tx.closed_at;
	/* An earlier time does not count for orphans, and may be too old for time_after(). */
	conn->reachable_at = dgram->tx.closed_at;
	/* A kernel socket may close while its namespace is being destroyed. */
	tx->held_net = maybe_get_net(conn->rn->net);
	if (conn->state != RDSX_CONN_UP)
		rdsx_conn_wake(conn);
}

static void rdsx_orphan_uncharge(struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	atomic_long_sub(dgram->truesize, &conn->rn->orphan_bytes);
	if (!--tx->orphans && tx->held_net)
		put_net(tx->held_net);
}

/*
 * Uncharges the datagrams on @gone. close() takes conn->lock to detach a socket's
 * datagrams, so their sockets cannot go away meanwhile. Consecutive datagrams of one socket
 * cost one wake-up.
 */
static void rdsx_txq_uncharge(struct rdsx_conn *conn, struct list_head *gone)
{
	struct rdsx_sock *rs = NULL;
	struct rdsx_dgram *dgram;
	u64 charge = 0;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(dgram, gone, node) {
		if (dgram->tx.sock != rs) {
			if (rs)
				rdsx_sock_uncharge(rs, charge);
			rs = dgram->tx.sock;
			charge = 0;
		}
		if (unlikely(dgram->tx.peer_charged))
			rdsx_sock_peer_uncharge(conn, &dgram->hdr);
		if (rs)
			charge += rdsx_charge_of(dgram->hdr.len);
		else if (dgram->tx.orphan)
			rdsx_orphan_uncharge(conn, dgram);
		else if (dgram->hdr.sport == RDSX_PORT_PING)
			conn->tx.pongs--;
		dgram->tx.sock = NULL;
	}
	if (rs)
		rdsx_sock_uncharge(rs, charge);
}

static void rdsx_txq_remove(struct rdsx_conn *conn, struct list_head *gone,
			    bool (*match)(struct rdsx_dgram *, void *), void *arg)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram, *next;

	spin_lock_bh(&conn->lock);
	list_for_each_entry_safe(dgram, next, &tx->sent, node)
		if (match(dgram, arg))
			list_move_tail(&dgram->node, gone);
	list_for_each_entry_safe(dgram, next, &tx->unsent, node) {
		if (!match(dgram, arg))
			continue;
		WRITE_ONCE(tx->backlog, tx->backlog - rdsx_bundle_space(dgram->hdr.len));
		list_move_tail(&dgram->node, gone);
	}
	rdsx_txq_uncharge(conn, gone);
	spin_unlock_bh(&conn->lock);
}

/*
 * Drops the datagrams that @match picks, and counts them in @counter. @match runs under
 * conn->lock, on the oldest datagram first. A datagram that a link has started to send may
 * still arrive.
 */
void rdsx_txq_drop(struct rdsx_conn *conn, enum rdsx_counter counter,
		   bool (*match)(struct rdsx_dgram *, void *), void *arg)
{
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	rdsx_txq_remove(conn, &gone, match, arg);
	list_for_each_entry(dgram, &gone, node)
		rdsx_count_drop(conn->rn, counter, &conn->tuple, &dgram->hdr);
	rdsx_dgram_put_list(&gone);
}

/*
 * Matches a datagram whose RDMA operation the reset interrupted. Nobody can tell how much
 * of the operation was done, so the datagram must not be delivered. An orphan's operation
 * is dropped even if it had not started, since close() is waiting for its memory.
 */
static bool rdsx_match_interrupted_rdma(struct rdsx_dgram *dgram, void *unused)
{
	if (!rdsx_dgram_has_rdma_ops(dgram) || !(dgram->tx.ctx->started || dgram->tx.orphan))
		return false;
	dgram->tx.ctx->status = RDS_RDMA_DROPPED;
	return true;
}

/* Matches the datagrams of rdsx_tx_add_empty(). Each link adds its own, so they would pile up. */
static bool rdsx_match_link_internal(struct rdsx_dgram *dgram, void *unused)
{
	return dgram->hdr.sport == RDSX_PORT_RESERVED;
}

/* Requeues the unacknowledged datagrams for retransmission, after a link has closed. */
void rdsx_txq_rewind(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	/*
	 * A concurrent close() orphans an RDMA operation only if its sequence number is at
	 * most last_sent, and drops it otherwise. Clearing last_sent before the search
	 * below ensures that no operation becomes an orphan after the search, to be
	 * retransmitted from memory that the user is about to reuse.
	 */
	spin_lock_bh(&conn->lock);
	tx->last_sent = 0;
	spin_unlock_bh(&conn->lock);
	rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_TRANSFER, rdsx_match_interrupted_rdma, NULL);
	rdsx_txq_remove(conn, &gone, rdsx_match_link_internal, NULL);
	rdsx_dgram_put_list(&gone);

	spin_lock_bh(&conn->lock);
	list_for_each_entry(dgram, &tx->sent, node) {
		dgram->hdr.flags |= RDSX_FLAG_RETRANSMITTED;
		dgram->tx.urgent = true;
		WRITE_ONCE(tx->backlog, tx->backlog + rdsx_bundle_space(dgram->hdr.len));
		rdsx_count(conn->rn, SEND_RETRANSMITTED);
	}
	list_splice_init(&tx->sent, &tx->unsent);
	tx->last_acked = 0;
	tx->ack_needed = 0;
	tx->ack_requested = 0;
	tx->ack_timer_seq = 0;
	spin_unlock_bh(&conn->lock);
}

/* Frees the datagrams up to sequence number @ack. ACKs may arrive out of order. */
void rdsx_rx_ack(struct rdsx_link *link, u64 ack)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram;
	LIST_HEAD(gone);

	lockdep_assert_in_softirq();
	if (ack <= tx->last_acked)
		return;

	spin_lock(&conn->lock);
	if (ack > tx->last_sent) {
		spin_unlock(&conn->lock);
		rdsx_link_fail(link, RDSX_REASON_BAD_ACK);
		return;
	}
	tx->last_acked = ack;
	tx->unacked_packets = 0;
	tx->unacked_bytes = 0;
	list_for_each_entry(dgram, &tx->sent, node) {
		if (dgram->hdr.seq > ack)
			break;
		if (unlikely(dgram->has_ctx) && !rdsx_tx_ctx_acked(dgram->tx.ctx)) {
			rdsx_link_fail(link, RDSX_REASON_BAD_ACK);
			break;
		}
	}
	list_cut_before(&gone, &tx->sent, &dgram->node);
	rdsx_txq_uncharge(conn, &gone);
	spin_unlock(&conn->lock);

	rdsx_dgram_put_list(&gone);
}
EXPORT_SYMBOL_GPL(rdsx_rx_ack);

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
 * Return: the unsent datagrams, in order. The transport must not change the list, and needs
 * a reference to use a datagram after rdsx_tx_unlock().
 */
struct list_head *rdsx_tx_unsent(struct rdsx_link *link)
{
	lockdep_assert_held(&link->conn->lock);
	return &link->conn->tx.unsent;
}
EXPORT_SYMBOL_GPL(rdsx_tx_unsent);

void rdsx_txq_start_ack_timer(struct rdsx_conn *conn)
{
	unsigned long delay = READ_ONCE(conn->rn->settings.ack_delay);
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	if (!delay)
		return;
	tx->ack_timer_seq = tx->last_sent;
	tx->ack_timer_expires = jiffies + delay;
	rdsx_conn_wake_at(conn, tx->ack_timer_expires);
}

/* The link has started to send @dgram, the first unsent datagram, and must finish it or fail. */
void rdsx_tx_take(struct rdsx_link *link, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &link->conn->tx;

	lockdep_assert_held(&link->conn->lock);
	list_move_tail(&dgram->node, &tx->sent);
	WRITE_ONCE(tx->backlog, tx->backlog - rdsx_bundle_space(dgram->hdr.len));
	tx->last_sent = dgram->hdr.seq;
	tx->unacked_bytes += dgram->hdr.len;
	if (dgram->tx.urgent)
		tx->ack_needed = tx->last_sent;
	if (!tx->ack_timer_seq)
		rdsx_txq_start_ack_timer(link->conn);
}
EXPORT_SYMBOL_GPL(rdsx_tx_take);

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

/* Records whether data is waiting for the link. This affects only statistics and tracing. */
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

/* Return: the bytes of the unsent datagrams, including each one's overhead in a bundle. */
size_t rdsx_tx_backlog(const struct rdsx_link *link)
{
	return READ_ONCE(link->conn->tx.backlog);
}
EXPORT_SYMBOL_GPL(rdsx_tx_backlog);

/* Return: whether any datagram sent on this link awaits its ACK. */
bool rdsx_tx_in_flight(const struct rdsx_link *link)
{
	return !list_empty(&link->conn->tx.sent);
}
EXPORT_SYMBOL_GPL(rdsx_tx_in_flight);

/*
 * Queues an empty datagram from the reserved port. It is not retransmitted on a later link.
 *
 * Return: false if memory ran out.
 */
bool rdsx_tx_add_empty(struct rdsx_link *link, u16 dport)
{
	struct rdsx_dgram_hdr hdr = { .sport = RDSX_PORT_RESERVED, .dport = dport };
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);

	if (!dgram)
		return false;
	dgram->tx.urgent = true;
	rdsx_txq_add(link->conn, dgram);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_tx_add_empty);
