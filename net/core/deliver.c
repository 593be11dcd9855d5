// SPDX-License-Identifier: GPL-2.0
/*
 * From a link to a socket's receive queue.
 *
 * What has arrived is never dropped for lack of room. A socket past its limit
 * congests its port, which stops new sends. If too much more still comes, it
 * pauses the connections that bring it, until the congestion ends.
 */
#include "owner.h"

static void rdsx_rcvq_pause(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	/* Pairs with the release in rdsx_rcvq_resume(). */
	if (smp_load_acquire(&conn->rx.paused_by))
		return;
	refcount_inc(&conn->ref);
	conn->rx.paused_cost = 0;
	list_add_tail(&conn->rx.paused_node, &rs->rx_paused);
	WRITE_ONCE(conn->rx.paused_by, rs);
	rdsx_count(rs->rn, RECV_PAUSED);
	trace_rdsx_pause(&conn->tuple, true);
}

static void rdsx_rcvq_resume(struct rdsx_sock *rs)
{
	struct rdsx_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &rs->rx_paused, rx.paused_node) {
		list_del(&conn->rx.paused_node);
		trace_rdsx_pause(&conn->tuple, false);
		/* Another socket may take the node as soon as it sees this. */
		smp_store_release(&conn->rx.paused_by, NULL);
		rdsx_conn_wake(conn);
		rdsx_conn_put(conn);
	}
}

static void rdsx_rcvq_cong_clear(struct rdsx_sock *rs)
{
	lockdep_assert_held(&rs->rx_lock);
	rs->rx_congested = false;
	rs->rx_overrun = 0;
	rdsx_cong_set_port(rs->laddr, rs->port, false);
	rdsx_rcvq_resume(rs);
}

static bool rdsx_rcvq_over_limit(const struct rdsx_sock *rs)
{
	u32 limit = rdsx_recv_limit(rs);

	return rs->rx_bytes > limit || rs->rx_count > rdsx_count_limit(limit);
}

static bool rdsx_rcvq_overrun(const struct rdsx_sock *rs)
{
	return rs->rx_overrun > READ_ONCE(rs->rn->settings.max_overrun_bytes);
}

static void rdsx_rcvq_check_limits(struct rdsx_sock *rs, struct rdsx_conn *conn, size_t truesize)
{
	lockdep_assert_held(&rs->rx_lock);
	if (rs->rx_congested) {
		rs->rx_overrun += truesize;
		if (conn && rdsx_rcvq_overrun(rs))
			rdsx_rcvq_pause(rs, conn);
	} else if (rdsx_rcvq_over_limit(rs)) {
		rs->rx_congested = true;
		rdsx_cong_set_port(rs->laddr, rs->port, true);
	}
}

/* For a bound socket whose receive limit, or max_overrun_bytes, may have changed. */
void rdsx_rcvq_limits_changed(struct rdsx_sock *rs)
{
	u32 limit = rdsx_recv_limit(rs);

	spin_lock_bh(&rs->rx_lock);
	if (rs->rx_congested && limit > rs->rx_limit && !rdsx_rcvq_over_limit(rs))
		rdsx_rcvq_cong_clear(rs);
	else if (!rdsx_rcvq_overrun(rs))
		rdsx_rcvq_resume(rs);
	if (!rs->rx_closed)
		rdsx_rcvq_check_limits(rs, NULL, 0);
	rs->rx_limit = limit;
	spin_unlock_bh(&rs->rx_lock);
}

/* Datagrams in a row for one port, which cost one look-up, one lock and one wake-up. */
struct rdsx_rx_batch {
	struct list_head	dgrams;
	size_t			count;
	size_t			bytes;
	size_t			truesize;
	bool			has_rkeys;
};

static void rdsx_rcvq_unuse_mrs(struct rdsx_sock *rs, struct list_head *dgrams)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, dgrams, node)
		if (rdma && dgram->rx.has_rkey)
			rdsx_mr_unuse(rdma, dgram->rx.rkey);
}

static bool rdsx_rcvq_add(struct rdsx_sock *rs, struct rdsx_conn *conn, struct rdsx_rx_batch *batch)
{
	if (unlikely(rdsx_sock_wants_tstamp(rs)))
		rdsx_tstamp_arrivals(&batch->dgrams);

	spin_lock(&rs->rx_lock);
	if (rs->rx_closed) {
		spin_unlock(&rs->rx_lock);
		return false;
	}
	if (unlikely(batch->has_rkeys))
		rdsx_rcvq_unuse_mrs(rs, &batch->dgrams);
	list_splice_tail(&batch->dgrams, &rs->rx_queue);
	rs->rx_bytes += batch->bytes;
	/* Pairs with the acquire in rdsx_recvmsg(). */
	smp_store_release(&rs->rx_count, rs->rx_count + batch->count);
	rdsx_rcvq_check_limits(rs, conn, batch->truesize);
	spin_unlock(&rs->rx_lock);

	rdsx_count_add(rs->rn, RECV_QUEUED, batch->count);
	rs->sk.sk_data_ready(&rs->sk);
	return true;
}

static void rdsx_rx_drop_list(struct rdsx_laddr *laddr, enum rdsx_counter counter,
			      struct list_head *dgrams)
{
	struct rdsx_tuple tuple = { .laddr = laddr->addr };
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, dgrams, node) {
		tuple.faddr = dgram->rx.from;
		tuple.tos = dgram->rx.tos;
		rdsx_count_drop(laddr->rn, counter, &tuple, &dgram->hdr);
	}
	rdsx_dgram_put_list(dgrams);
}

/* Consumes @dgrams. @conn is NULL for loopback. Softirqs are off. */
void rdsx_deliver(struct rdsx_laddr *laddr, struct rdsx_conn *conn, struct list_head *dgrams)
{
	rcu_read_lock();
	while (!list_empty(dgrams)) {
		u16 port = list_first_entry(dgrams, struct rdsx_dgram, node)->hdr.dport;
		struct rdsx_sock *rs = xa_load(&laddr->ports, port);
		struct rdsx_rx_batch batch = {};
		struct rdsx_dgram *dgram;

		list_for_each_entry(dgram, dgrams, node) {
			if (dgram->hdr.dport != port)
				break;
			batch.count++;
			batch.bytes += dgram->hdr.len;
			batch.truesize += dgram->truesize;
			batch.has_rkeys |= dgram->rx.has_rkey;
		}
		list_cut_before(&batch.dgrams, dgrams, &dgram->node);
		if (rs && rdsx_rcvq_add(rs, conn, &batch))
			continue;
		if (port == RDSX_PORT_RESERVED)
			rdsx_dgram_put_list(&batch.dgrams);
		else
			rdsx_rx_drop_list(laddr, RDSX_COUNT_RECV_DROP_NO_SOCK, &batch.dgrams);
	}
	rcu_read_unlock();
}

/* Consumes @ping. */
static void rdsx_rx_ping(struct rdsx_conn *conn, struct rdsx_dgram *ping)
{
	struct rdsx_net *rn = conn->rn;
	u16 port = ping->hdr.sport;

	rdsx_count(rn, RECV_PING);
	/* One from the reserved port is the peer's transport at work, and it may wait for this. */
	if (port != RDSX_PORT_PING &&
	    (port == RDSX_PORT_RESERVED || READ_ONCE(rn->settings.ping_enable)) &&
	    !rdsx_cong_map_test(conn->peer_cong_map, port) && rdsx_txq_pong(conn, ping)) {
		rdsx_count(rn, SEND_PONG);
		return;
	}
	rdsx_count_drop(rn, RDSX_COUNT_RECV_DROP_PING, &conn->tuple, &ping->hdr);
	rdsx_dgram_put(ping);
}

/*
 * Consumes complete datagrams, in the order of their arrival. This cannot fail,
 * so the link may acknowledge them afterwards.
 */
void rdsx_rx_dgrams(struct rdsx_link *link, struct list_head *dgrams)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_dgram *dgram, *next;

	list_for_each_entry_safe(dgram, next, dgrams, node) {
		const struct rdsx_dgram_hdr *hdr = &dgram->hdr;

		if (!rdsx_seq_accept(&conn->rx, hdr)) {
			rdsx_count_drop(conn->rn, RDSX_COUNT_RECV_DROP_OLD_SEQ, &conn->tuple, hdr);
			list_del(&dgram->node);
			rdsx_dgram_put(dgram);
			continue;
		}

		if (hdr->dport == RDSX_PORT_PING) {
			list_del(&dgram->node);
			rdsx_rx_ping(conn, dgram);
			continue;
		}
		dgram->rx.from = link->tuple.faddr;
		dgram->rx.scope = link->tuple.scope;
		dgram->rx.tos = link->tuple.tos;
	}
	rdsx_deliver(conn->laddr, conn, dgrams);
}
EXPORT_SYMBOL_GPL(rdsx_rx_dgrams);

/* The link closes with datagrams that it cannot deliver, and that the peer will not send again. */
void rdsx_rx_abandon(struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr unknown;

	rdsx_count_drop(link->conn->rn, RDSX_COUNT_RECV_DROP_ABANDONED, &link->tuple, &unknown);
	pr_warn_ratelimited("lost datagrams from %pI6c: cannot take the last of its link\n",
			    &link->tuple.faddr);
}
EXPORT_SYMBOL_GPL(rdsx_rx_abandon);

/* Whether the peer should be told to hold its data. The end of it wakes the link. */
bool rdsx_rx_paused(const struct rdsx_link *link)
{
	return READ_ONCE(link->conn->rx.paused_by);
}
EXPORT_SYMBOL_GPL(rdsx_rx_paused);

/**
 * rdsx_rx_admit - ask whether to take a frame of data
 * @link: the link that has it
 * @cost: what it counts for, in a unit of the transport's choice; not 0
 * @grace: how much an obedient peer can send after a pause begins
 *
 * Return: false if the frame must wait, unacknowledged, until the link is woken.
 */
bool rdsx_rx_admit(struct rdsx_link *link, u32 cost, u32 grace)
{
	struct rdsx_conn_rx *rx = &link->conn->rx;

	if (likely(!rdsx_rx_paused(link)))
		return true;
	if (rx->paused_cost >= grace)
		return false;
	rx->paused_cost += cost;
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_rx_admit);

/* Returns a reference to the first datagram, or NULL. Unless @peek, it leaves the queue. */
struct rdsx_dgram *rdsx_rcvq_take(struct rdsx_sock *rs, bool peek)
{
	u32 limit = rdsx_recv_limit(rs);
	struct rdsx_dgram *dgram;

	spin_lock_bh(&rs->rx_lock);
	dgram = list_first_entry_or_null(&rs->rx_queue, struct rdsx_dgram, node);
	if (dgram && peek) {
		rdsx_dgram_get(dgram);
	} else if (dgram) {
		list_del(&dgram->node);
		rs->rx_bytes -= dgram->hdr.len;
		WRITE_ONCE(rs->rx_count, rs->rx_count - 1);
		if (unlikely(rs->rx_congested) && rs->rx_bytes < limit / 2 &&
		    rs->rx_count < rdsx_count_limit(limit) / 2)
			rdsx_rcvq_cong_clear(rs);
	}
	spin_unlock_bh(&rs->rx_lock);
	return dgram;
}

/* Undoes rdsx_rcvq_take() for a datagram that could not be copied to the user. */
void rdsx_rcvq_return(struct rdsx_sock *rs, struct rdsx_dgram *dgram)
{
	spin_lock_bh(&rs->rx_lock);
	list_add(&dgram->node, &rs->rx_queue);
	rs->rx_bytes += dgram->hdr.len;
	WRITE_ONCE(rs->rx_count, rs->rx_count + 1);
	rdsx_rcvq_check_limits(rs, NULL, 0);
	spin_unlock_bh(&rs->rx_lock);
	rs->sk.sk_data_ready(&rs->sk);
}

u32 rdsx_rcvq_next_len(struct rdsx_sock *rs)
{
	struct rdsx_dgram *dgram;
	u32 len;

	spin_lock_bh(&rs->rx_lock);
	dgram = list_first_entry_or_null(&rs->rx_queue, struct rdsx_dgram, node);
	len = dgram ? dgram->hdr.len : 0;
	spin_unlock_bh(&rs->rx_lock);
	return len;
}

/* Before the port is given up, so that its next owner finds it uncongested. */
void rdsx_rcvq_close(struct rdsx_sock *rs)
{
	LIST_HEAD(unread);

	spin_lock_bh(&rs->rx_lock);
	rs->rx_closed = true;
	list_splice_init(&rs->rx_queue, &unread);
	if (rs->rx_congested)
		rdsx_rcvq_cong_clear(rs);
	spin_unlock_bh(&rs->rx_lock);
	rdsx_rx_drop_list(rs->laddr, RDSX_COUNT_RECV_DROP_UNREAD, &unread);
}
