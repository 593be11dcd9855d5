// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's receive queue, and the delivery of datagrams to it.
 *
 * A socket past its receive limit congests its port, which stops the senders, and still
 * takes what is on its way. It refuses a datagram only when it may hold no more memory. The
 * sender then keeps that datagram: see ../conn/rx.c.
 */
#include "sock.h"

/* A reader gives its charge back in steps of this size, and when its queue is empty. */
#define RDSX_UNCHARGE_STEP	SZ_128K

/* A socket counts as being read for this long after it has given a datagram. */
#define RDSX_READER_TIMEOUT	(4 * HZ)

static bool rdsx_rcvq_over_limit(const struct rdsx_sock *rs, size_t bytes, size_t count)
{
	u32 limit = rdsx_recv_limit(rs);

	return rs->rx_bytes + bytes > limit || rs->rx_count + count > rdsx_dgram_limit(limit);
}

static void rdsx_rcvq_congest(struct rdsx_sock *rs, size_t low_truesize)
{
	if (rs->rx_congested)
		return;
	rs->rx_cong_truesize = rs->rx_truesize;
	rs->rx_low_truesize = low_truesize;
	rdsx_cong_set_port(rs, true);
}

static void rdsx_rcvq_check_limit(struct rdsx_sock *rs)
{
	if (rdsx_rcvq_over_limit(rs, 0, 0))
		rdsx_rcvq_congest(rs, SIZE_MAX);
}

/* Called for a bound socket when its receive limit, or a limit on memory, may have changed. */
void rdsx_rcvq_limits_changed(struct rdsx_sock *rs)
{
	u32 limit = rdsx_recv_limit(rs);

	spin_lock_bh(&rs->rx_lock);
	if (rs->rx_congested && !rdsx_rcvq_over_limit(rs, 0, 0) &&
	    (limit > rs->rx_limit ||
	     (rs->rx_low_truesize != SIZE_MAX && rdsx_rcvbuf_fits(rs, RDSX_DGRAM_MAX))))
		rdsx_cong_set_port(rs, false);
	if (!rs->rx_closed)
		rdsx_rcvq_check_limit(rs);
	rs->rx_limit = limit;
	spin_unlock_bh(&rs->rx_lock);
}

/* Counts datagrams that the caller has put on rx_queue. */
static void rdsx_rcvq_count(struct rdsx_sock *rs, size_t count, size_t bytes, size_t truesize)
{
	rs->rx_bytes += bytes;
	rs->rx_truesize += truesize;
	if (rs->rx_truesize > rs->rx_charged)
		rdsx_rcvbuf_settle(rs);
	/*
	 * Pairs with the acquire in rdsx_recv_next(), which reads rx_count before it looks
	 * for notifications. A reader that sees these datagrams thus also sees every RDMA
	 * status that was queued before them, and returns the status first.
	 */
	smp_store_release(&rs->rx_count, rs->rx_count + count);
}

/*
 * An empty queue takes a datagram however short memory is, so that others' unread data cannot
 * starve a reader. Many idle sockets would pass any limit that way, so one that has not been
 * read lately takes only a small datagram. For a larger one it polls readable, until
 * rdsx_rcvq_ask().
 */
static bool rdsx_rcvq_has_room(struct rdsx_sock *rs, const struct rdsx_dgram *dgram)
{
	if (rdsx_rcvbuf_fits(rs, dgram->truesize))
		return true;
	if (rs->rx_count)
		return false;
	if (dgram->truesize <= 2 * RDSX_RCVBUF_UNIT)
		return true;
	if (rs->rx_asked) {
		rs->rx_asked = false;
		return true;
	}
	return rs->rx_read_at && time_before(jiffies, rs->rx_read_at + RDSX_READER_TIMEOUT);
}

/* Queues the datagrams of @batch until the socket refuses one. Return: how many were queued. */
static size_t rdsx_rcvq_add_each(struct rdsx_sock *rs, struct rdsx_rx_batch *batch)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);
	struct rdsx_dgram *dgram, *next;
	size_t count = 0;

	list_for_each_entry_safe(dgram, next, &batch->dgrams, node) {
		if (!rdsx_rcvq_has_room(rs, dgram)) {
			rdsx_rcvq_congest(rs, rs->rx_truesize / 2);
			if (!rs->rx_count)
				WRITE_ONCE(rs->rx_starved, true);
			if (!batch->force)
				break;
		}
		if (rdma && dgram->rx.has_rkey)
			rdsx_mr_unuse(rdma, dgram);
		list_move_tail(&dgram->node, &rs->rx_queue);
		rdsx_rcvq_count(rs, 1, dgram->hdr.len, dgram->truesize);
		rdsx_rcvq_check_limit(rs);
		count++;
	}
	return count;
}

/* Return: whether the port is congested, or -ENOENT if the socket has closed. */
static int rdsx_rcvq_add(struct rdsx_sock *rs, struct rdsx_rx_batch *batch)
{
	size_t count = batch->count;
	bool congested;

	if (unlikely(rdsx_sock_wants_tstamp(rs)))
		rdsx_tstamp_arrivals(&batch->dgrams);
#ifdef CONFIG_NET_RX_BUSY_POLL
	/* A socket busy polls the link of its last datagram. sk_mark_napi_id() needs an skb. */
	if (unlikely(READ_ONCE(rs->sk.sk_napi_id) != batch->napi_id))
		WRITE_ONCE(rs->sk.sk_napi_id, batch->napi_id);
#endif

	spin_lock(&rs->rx_lock);
	if (rs->rx_closed) {
		spin_unlock(&rs->rx_lock);
		return -ENOENT;
	}
	if (likely(!batch->has_rkeys && !rdsx_rcvq_over_limit(rs, batch->bytes, count) &&
		   rdsx_rcvbuf_fits(rs, batch->truesize))) {
		list_splice_tail_init(&batch->dgrams, &rs->rx_queue);
		rdsx_rcvq_count(rs, count, batch->bytes, batch->truesize);
	} else {
		count = rdsx_rcvq_add_each(rs, batch);
	}
	congested = rs->rx_congested;
	spin_unlock(&rs->rx_lock);

	rdsx_count_add(rs->rn, RECV_QUEUED, count);
	if ((likely(count) && !rdsx_mr_holds_back(rdsx_sock_rdma(rs), &rs->rx_queue)) ||
	    READ_ONCE(rs->rx_starved))
		rs->sk.sk_data_ready(&rs->sk);
	return congested;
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

/*
 * Consumes the datagrams of @batch, but for those that the socket refuses.
 *
 * Return: whether @port is congested, which it is after a refusal.
 */
bool rdsx_deliver(struct rdsx_laddr *laddr, u16 port, struct rdsx_rx_batch *batch)
{
	struct rdsx_sock *rs;
	int ret;

	lockdep_assert_in_softirq();
	rcu_read_lock();
	rs = xa_load(&laddr->ports, port);
	ret = rs ? rdsx_rcvq_add(rs, batch) : -ENOENT;
	rcu_read_unlock();
	if (likely(ret >= 0))
		return ret;

	if (port == RDSX_PORT_RESERVED)
		rdsx_dgram_put_list(&batch->dgrams);
	else
		rdsx_rx_drop_list(laddr, RDSX_COUNT_RECV_DROP_NO_SOCK, &batch->dgrams);
	INIT_LIST_HEAD(&batch->dgrams);
	return false;
}

static struct rdsx_dgram *rdsx_rcvq_first(struct rdsx_sock *rs)
{
	if (rdsx_mr_holds_back(rdsx_sock_rdma(rs), &rs->rx_queue))
		return NULL;
	return list_first_entry_or_null(&rs->rx_queue, struct rdsx_dgram, node);
}

/* Return: a reference to the first datagram, which is dequeued unless @peek; or NULL. */
struct rdsx_dgram *rdsx_rcvq_take(struct rdsx_sock *rs, bool peek)
{
	u32 limit = rdsx_recv_limit(rs);
	struct rdsx_dgram *dgram;

	spin_lock_bh(&rs->rx_lock);
	dgram = rdsx_rcvq_first(rs);
	if (dgram && peek) {
		rdsx_dgram_get(dgram);
	} else if (dgram) {
		list_del(&dgram->node);
		rs->rx_read_at = jiffies;
		rs->rx_bytes -= dgram->hdr.len;
		rs->rx_truesize -= dgram->truesize;
		WRITE_ONCE(rs->rx_count, rs->rx_count - 1);
		if (rs->rx_charged - rs->rx_truesize >
		    (rs->rx_count ? RDSX_UNCHARGE_STEP : RDSX_RCVBUF_UNIT))
			rdsx_rcvbuf_settle(rs);
		if (unlikely(rs->rx_congested) && rs->rx_bytes < limit / 2 &&
		    rs->rx_count < rdsx_dgram_limit(limit) / 2 &&
		    rs->rx_truesize <= rs->rx_low_truesize)
			rdsx_cong_set_port(rs, false);
	}
	spin_unlock_bh(&rs->rx_lock);
	return dgram;
}

/* Undoes rdsx_rcvq_take() for a datagram that could not be copied to the user. */
void rdsx_rcvq_return(struct rdsx_sock *rs, struct rdsx_dgram *dgram)
{
	spin_lock_bh(&rs->rx_lock);
	list_add(&dgram->node, &rs->rx_queue);
	rdsx_rcvq_count(rs, 1, dgram->hdr.len, dgram->truesize);
	rdsx_rcvq_check_limit(rs);
	spin_unlock_bh(&rs->rx_lock);
	rs->sk.sk_data_ready(&rs->sk);
}

/* The user has looked for data. If the empty socket has refused some, this fetches it. */
void rdsx_rcvq_ask(struct rdsx_sock *rs)
{
	if (likely(!READ_ONCE(rs->rx_starved)))
		return;
	spin_lock_bh(&rs->rx_lock);
	rs->rx_asked = true;
	if (rs->rx_starved && !rs->rx_count)
		rdsx_cong_set_port(rs, false);
	spin_unlock_bh(&rs->rx_lock);
}

u32 rdsx_rcvq_next_len(struct rdsx_sock *rs)
{
	struct rdsx_dgram *dgram;
	u32 len;

	rdsx_rcvq_ask(rs);
	spin_lock_bh(&rs->rx_lock);
	dgram = rdsx_rcvq_first(rs);
	len = dgram ? dgram->hdr.len : 0;
	spin_unlock_bh(&rs->rx_lock);
	return len;
}

size_t rdsx_rcvq_bytes(struct rdsx_sock *rs)
{
	size_t bytes;

	spin_lock_bh(&rs->rx_lock);
	bytes = rs->rx_bytes;
	spin_unlock_bh(&rs->rx_lock);
	return bytes;
}

/* close() calls this before it unbinds, so that the port's next socket finds it uncongested. */
void rdsx_rcvq_close(struct rdsx_sock *rs)
{
	LIST_HEAD(unread);

	spin_lock_bh(&rs->rx_lock);
	rs->rx_closed = true;
	list_splice_init(&rs->rx_queue, &unread);
	rdsx_rcvbuf_settle(rs);
	if (rs->rx_congested)
		rdsx_cong_set_port(rs, false);
	spin_unlock_bh(&rs->rx_lock);
	rdsx_rx_drop_list(rs->laddr, RDSX_COUNT_RECV_DROP_UNREAD, &unread);
}
