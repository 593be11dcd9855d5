// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's receive queue, and the delivery of datagrams to it.
 *
 * A datagram that has arrived is never dropped for lack of room. A socket past its limit
 * congests its port, which stops new sends. If too much more still comes, the socket pauses
 * the connections that bring it, until the congestion ends.
 */
#include "sock.h"

static void rdsx_rcvq_resume(struct rdsx_sock *rs)
{
	struct rdsx_pause *pause, *next;

	list_for_each_entry_safe(pause, next, &rs->rx_paused, node)
		pause->end(pause);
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

	return rs->rx_bytes > limit || rs->rx_count > rdsx_dgram_limit(limit);
}

static bool rdsx_rcvq_overrun(const struct rdsx_sock *rs)
{
	return rs->rx_overrun > READ_ONCE(rs->rn->settings.max_overrun_bytes);
}

static void rdsx_rcvq_check_limits(struct rdsx_sock *rs, struct rdsx_pause *pause, size_t truesize)
{
	lockdep_assert_held(&rs->rx_lock);
	if (rs->rx_congested) {
		rs->rx_overrun += truesize;
		if (pause && rdsx_rcvq_overrun(rs))
			pause->begin(pause, rs);
	} else if (rdsx_rcvq_over_limit(rs)) {
		rs->rx_congested = true;
		rdsx_cong_set_port(rs->laddr, rs->port, true);
	}
}

/* Called for a bound socket when its receive limit or max_overrun_bytes may have changed. */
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

/* Consecutive datagrams for one port, which share one lookup, one lock and one wake-up. */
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

	lockdep_assert_held(&rs->rx_lock);
	list_for_each_entry(dgram, dgrams, node)
		if (rdma && dgram->rx.has_rkey)
			rdsx_mr_unuse(rdma, dgram->rx.rkey);
}

static bool rdsx_rcvq_add(struct rdsx_sock *rs, struct rdsx_pause *pause,
			  struct rdsx_rx_batch *batch)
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
	/*
	 * Pairs with the acquire in rdsx_recv_next(), which reads rx_count before it looks
	 * for notifications. A reader that sees these datagrams thus also sees every RDMA
	 * status that was queued before them, and returns the status first.
	 */
	smp_store_release(&rs->rx_count, rs->rx_count + batch->count);
	rdsx_rcvq_check_limits(rs, pause, batch->truesize);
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

/* Consumes @dgrams. @pause is NULL for loopback. */
void rdsx_deliver(struct rdsx_laddr *laddr, struct rdsx_pause *pause, struct list_head *dgrams)
{
	lockdep_assert_in_softirq();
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
		if (rs && rdsx_rcvq_add(rs, pause, &batch))
			continue;
		if (port == RDSX_PORT_RESERVED)
			rdsx_dgram_put_list(&batch.dgrams);
		else
			rdsx_rx_drop_list(laddr, RDSX_COUNT_RECV_DROP_NO_SOCK, &batch.dgrams);
	}
	rcu_read_unlock();
}

/* Return: a reference to the first datagram, which is dequeued unless @peek; or NULL. */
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
		    rs->rx_count < rdsx_dgram_limit(limit) / 2)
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

/* close() calls this before it unbinds, so that the port's next socket finds it uncongested. */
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
