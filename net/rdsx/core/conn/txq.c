// SPDX-License-Identifier: GPL-2.0
/*
 * Adding datagrams to a connection's send queue, and removing them. A datagram stays there
 * until the peer acknowledges it, however many links that takes.
 */
#include "conn.h"

/* The most unacknowledged pongs, which bounds a peer that pings and never acknowledges. */
#define RDSX_PONGS_MAX	4096

void rdsx_txq_init(struct rdsx_txq *tx)
{
	INIT_LIST_HEAD(&tx->unsent);
	INIT_LIST_HEAD(&tx->sent);
	INIT_LIST_HEAD(&tx->flows);
	INIT_LIST_HEAD(&tx->fences);
	INIT_LIST_HEAD(&tx->device_ops);
	INIT_LIST_HEAD(&tx->cpu_ops);
	INIT_LIST_HEAD(&tx->orphans);
	xa_init_flags(&tx->parked, XA_FLAGS_LOCK_BH);
	/*
	 * A plain peer cannot be told that we have restarted, but it accepts any sequence
	 * number above those it has seen. Starting from the clock keeps ours above them.
	 */
	tx->next_seq = max_t(u64, ktime_get_real_ns(), 1);
}

/* Moves an unsent datagram to the flow of its socket. */
void rdsx_txq_add_to_flow(struct rdsx_txq *tx, struct rdsx_dgram *dgram)
{
	struct rdsx_flow *flow = &dgram->tx.sp->flow;

	dgram->tx.state = RDSX_TX_FLOW;
	list_move_tail(&dgram->node, &flow->dgrams);
	rdsx_flow_start(tx, flow);
}

static void rdsx_txq_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	dgram->tx.queued = jiffies;
	dgram->tx.state = RDSX_TX_UNSENT;
	list_add_tail(&dgram->node, &tx->unsent);
	WRITE_ONCE(tx->count, tx->count + 1);
	rdsx_txq_add_backlog(tx, rdsx_dgram_space(dgram));
}

/*
 * Queues @dgram, taking over the caller's reference. While the backlog is under @hold
 * bytes, the caller is responsible for making the connection transmit.
 *
 * Return: false, with nothing queued, if the socket has moved to another connection.
 */
bool rdsx_txq_send(struct rdsx_sock_peer *sp, struct rdsx_dgram *dgram, size_t hold)
{
	struct rdsx_conn *conn = sp->conn;

	spin_lock_bh(&conn->lock);
	if (unlikely(sp->where != RDSX_SOCK_HERE)) {
		if (dgram->tx.peer_charged)
			rdsx_peer_sndbuf_uncharge(sp, dgram->hdr.len);
		dgram->tx.peer_charged = false;
		spin_unlock_bh(&conn->lock);
		return false;
	}
	dgram->tx.sp = sp;
	list_add_tail(&dgram->tx.sp_node, &sp->dgrams);
	rdsx_txq_add(conn, dgram);
	if (unlikely(conn->tx.fair))
		rdsx_txq_add_to_flow(&conn->tx, dgram);
	if (conn->state != RDSX_CONN_UP && (conn->tx.count == 1 || conn->fallback))
		rdsx_conn_wake(conn);
	if (conn->link && conn->tx.backlog >= max(hold, READ_ONCE(conn->link->hold)))
		rdsx_conn_unlock_and_transmit(conn);
	else
		spin_unlock_bh(&conn->lock);
	return true;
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
	if (dport == RDSX_PORT_PING)
		link->pinged = true;
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_tx_add_empty);

/* Accounts for a datagram that the caller has taken off the list of its tx.state. */
void rdsx_txq_leave(struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	if (likely(dgram->tx.state == RDSX_TX_SENT))
		tx->in_flight -= dgram->tx.segmented ? 0 : rdsx_dgram_space(dgram);
	else if (dgram->tx.state == RDSX_TX_PARKED)
		rdsx_park_remove(conn, dgram);
	else if (dgram->tx.state == RDSX_TX_FENCED)
		rdsx_fence_remove(conn, dgram);
	else
		rdsx_txq_add_backlog(tx, -(long)rdsx_dgram_space(dgram));
}

/*
 * Moves a datagram that no link holds to the end of another connection's queue, where it is
 * new. The caller holds both locks, and has set dgram->tx.sp.
 */
void rdsx_txq_move(struct rdsx_conn *from, struct rdsx_conn *to, struct rdsx_dgram *dgram)
{
	list_del(&dgram->node);
	rdsx_txq_leave(from, dgram);
	rdsx_segment_release(&from->tx, dgram);
	WRITE_ONCE(from->tx.count, from->tx.count - 1);

	dgram->hdr.seq = 0;
	dgram->hdr.flags = 0;
	dgram->tx.returned = false;
	dgram->tx.urgent = true;
	rdsx_txq_add(to, dgram);
	if (to->tx.fair)
		rdsx_txq_add_to_flow(&to->tx, dgram);
}

static void rdsx_txq_uncharge_sock(struct rdsx_sock_peer *sp, const struct rdsx_dgram *dgram)
{
	if (dgram->tx.peer_charged)
		rdsx_peer_sndbuf_uncharge(sp, dgram->hdr.len);
	if (dgram->tx.was_parked)
		rdsx_sock_uncharge_parked(sp->rs, dgram->hdr.len);
	else
		rdsx_sock_uncharge(sp->rs, rdsx_charge_of(dgram->hdr.len));
}

/* Undoes rdsx_orphans_adopt() for one datagram, which has left the list of @sp. */
static void rdsx_txq_uncharge_orphan(struct rdsx_sock_peer *sp, const struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &sp->conn->tx;

	rdsx_share_add(sp->share, RDSX_RES_ORPHANS, -(long)dgram->truesize);
	WRITE_ONCE(tx->orphan_bytes, tx->orphan_bytes - dgram->truesize);
	if (!list_empty(&sp->dgrams))
		return;
	rdsx_sock_peer_free(sp);
	if (list_empty(&tx->orphans) && tx->held_net)
		put_net(tx->held_net);
}

static bool rdsx_txq_has_plain_charge(const struct rdsx_dgram *dgram)
{
	return likely(!dgram->tx.peer_charged && !dgram->tx.was_parked);
}

static __always_inline void rdsx_txq_forget(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	if (likely(dgram->tx.state == RDSX_TX_SENT && !dgram->tx.segmented))
		conn->tx.in_flight -= rdsx_dgram_space(dgram);
	else
		rdsx_txq_leave(conn, dgram);
	if (unlikely(dgram->tx.slot))
		rdsx_segment_release(&conn->tx, dgram);
	dgram->tx.state = RDSX_TX_NONE;
	dgram->tx.sp = NULL;
	WRITE_ONCE(conn->tx.count, conn->tx.count - 1);
}

/*
 * Dequeues @dgram, and those that follow it both on @gone and on the list of its open socket.
 *
 * Return: the last of them. Their charge is added to @charge.
 */
static struct rdsx_dgram *rdsx_txq_dequeue_run(struct rdsx_conn *conn, struct list_head *gone,
					       struct rdsx_dgram *dgram, u64 *charge)
{
	struct list_head *before = dgram->tx.sp_node.prev;
	struct rdsx_dgram *last;

	do {
		last = dgram;
		*charge += rdsx_charge_of(last->hdr.len);
		rdsx_txq_forget(conn, last);
		dgram = list_next_entry(last, node);
	} while (!list_entry_is_head(dgram, gone, node) &&
		 last->tx.sp_node.next == &dgram->tx.sp_node && rdsx_txq_has_plain_charge(dgram));
	__list_del(before, last->tx.sp_node.next);
	return last;
}

/* Dequeues a datagram of the kernel, of a closed socket, or with a special charge. */
static void rdsx_txq_dequeue_other(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_sock_peer *sp = dgram->tx.sp;

	rdsx_txq_forget(conn, dgram);
	if (!sp) {
		conn->tx.pongs -= dgram->hdr.sport == RDSX_PORT_PING;
		return;
	}
	__list_del_entry(&dgram->tx.sp_node);
	if (sp->rs)
		rdsx_txq_uncharge_sock(sp, dgram);
	else
		rdsx_txq_uncharge_orphan(sp, dgram);
}

/*
 * Consecutive datagrams of one socket cost one wake-up.
 *
 * Return: the last socket, which the caller must uncharge by @charge; or NULL.
 */
static struct rdsx_sock *rdsx_txq_dequeue(struct rdsx_conn *conn, struct list_head *gone,
					  u64 *charge)
{
	struct rdsx_sock *rs = NULL;
	struct rdsx_dgram *dgram;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(dgram, gone, node) {
		struct rdsx_sock_peer *sp = dgram->tx.sp;

		if (unlikely(!sp || !sp->rs) || !rdsx_txq_has_plain_charge(dgram)) {
			rdsx_txq_dequeue_other(conn, dgram);
			continue;
		}
		if (rs != sp->rs) {
			if (rs)
				rdsx_sock_uncharge(rs, *charge);
			rs = sp->rs;
			*charge = 0;
		}
		dgram = rdsx_txq_dequeue_run(conn, gone, dgram, charge);
	}
	return rs;
}

/* Dequeues and uncharges the datagrams that the caller has moved to @gone, and will free. */
void rdsx_txq_remove(struct rdsx_conn *conn, struct list_head *gone)
{
	u64 charge;
	struct rdsx_sock *rs = rdsx_txq_dequeue(conn, gone, &charge);

	if (rs)
		rdsx_sock_uncharge(rs, charge);
}

/* Frees the datagrams up to sequence number @ack. ACKs may arrive out of order. */
void rdsx_rx_ack(struct rdsx_link *link, u64 ack)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_dgram *dgram;
	struct rdsx_sock *rs;
	LIST_HEAD(gone);
	u64 charge;

	lockdep_assert_in_softirq();
	if (ack <= tx->last_acked)
		return;

	spin_lock(&conn->lock);
	if (ack > tx->last_sent || conn->link != link) {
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
		if (unlikely(dgram->has_ctx))
			rdsx_tx_ctx_acked(dgram->tx.ctx);
	}
	list_cut_before(&gone, &tx->sent, &dgram->node);
	rs = rdsx_txq_dequeue(conn, &gone, &charge);
	if (unlikely(tx->fair))
		rdsx_fair_acked(tx);
	spin_unlock(&conn->lock);

	/* The sender that wakes wants the lock next. With softirqs off, RCU keeps its socket. */
	if (rs)
		rdsx_sock_uncharge(rs, charge);
	rdsx_dgram_put_list(&gone);
}
EXPORT_SYMBOL_GPL(rdsx_rx_ack);

static void rdsx_txq_visit_list(struct list_head *dgrams,
				void (*visit)(struct rdsx_dgram *, void *), void *arg)
{
	struct rdsx_dgram *dgram, *next;

	list_for_each_entry_safe(dgram, next, dgrams, node)
		visit(dgram, arg);
}

static void rdsx_txq_visit_flows(struct list_head *flows,
				 void (*visit)(struct rdsx_dgram *, void *), void *arg)
{
	struct rdsx_flow *flow;

	list_for_each_entry(flow, flows, node)
		rdsx_txq_visit_list(&flow->dgrams, visit, arg);
}

/* Visits every datagram, the sent ones first. @visit may move it to a list of its own. */
void rdsx_txq_for_each(struct rdsx_conn *conn, void (*visit)(struct rdsx_dgram *, void *),
		       void *arg)
{
	struct rdsx_txq *tx = &conn->tx;
	struct rdsx_port_queue *queue;
	struct rdsx_fence *fence;
	unsigned long port;

	lockdep_assert_held(&conn->lock);
	rdsx_txq_visit_list(&tx->sent, visit, arg);
	xa_for_each(&tx->parked, port, queue)
		if (queue->congested)
			rdsx_txq_visit_list(&queue->flow.dgrams, visit, arg);
	rdsx_txq_visit_flows(&tx->flows, visit, arg);
	if (tx->fair)
		rdsx_txq_visit_flows(&tx->fair->waiting, visit, arg);
	list_for_each_entry(fence, &tx->fences, node) {
		if (list_empty(&fence->flow.node))
			rdsx_txq_visit_list(&fence->flow.dgrams, visit, arg);
		rdsx_txq_visit_list(&fence->blocked, visit, arg);
	}
	rdsx_txq_visit_list(&tx->unsent, visit, arg);
}

/* Frees what rdsx_txq_remove() has dequeued, and counts it in @counter. */
void rdsx_txq_free_dropped(struct rdsx_conn *conn, enum rdsx_counter counter,
			   struct list_head *gone)
{
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, gone, node)
		rdsx_count_drop(conn->rn, counter, &conn->tuple, &dgram->hdr);
	rdsx_dgram_put_list(gone);
}

struct rdsx_txq_search {
	bool			(*match)(const struct rdsx_dgram *dgram);
	struct list_head	found;
};

static void rdsx_txq_collect(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_txq_search *search = arg;

	if (search->match(dgram))
		list_move_tail(&dgram->node, &search->found);
}

/* Drops the datagrams that @match picks, and counts them in @counter. */
void rdsx_txq_drop(struct rdsx_conn *conn, enum rdsx_counter counter,
		   bool (*match)(const struct rdsx_dgram *dgram))
{
	struct rdsx_txq_search search = { match, LIST_HEAD_INIT(search.found) };

	spin_lock_bh(&conn->lock);
	rdsx_txq_for_each(conn, rdsx_txq_collect, &search);
	rdsx_txq_remove(conn, &search.found);
	spin_unlock_bh(&conn->lock);
	rdsx_txq_free_dropped(conn, counter, &search.found);
}
