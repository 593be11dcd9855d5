// SPDX-License-Identifier: GPL-2.0
/*
 * Writing batches to the socket, and learning from snd_una what a plain peer has received.
 *
 * A program's own sendmsg() writes a lone datagram, a reply, or a full batch. Other
 * datagrams are left to the work item, and coalesce until it runs; no timer delays them.
 */
#include "tcp.h"

/* A backlog of this size is worth its own sock_sendmsg() call. */
#define RDSX_TCP_COALESCE_BYTES	SZ_64K
/* The most batches that one caller sends before it leaves the rest to the work item. */
#define RDSX_TCP_BATCH_BUDGET	16

static struct rdsx_tcp_una_marker *rdsx_tcp_marker_at(struct rdsx_tcp_sender *tx,
						      unsigned int index)
{
	return &tx->markers[(tx->first_marker + index) % RDSX_TCP_UNA_MARKERS];
}

/* Records the end of the batch just written. If the ring is full, the newest marker moves up. */
static void rdsx_tcp_marker_push(struct rdsx_tcp_sender *tx)
{
	struct rdsx_tcp_una_marker *marker;

	if (tx->nr_markers < RDSX_TCP_UNA_MARKERS)
		WRITE_ONCE(tx->nr_markers, tx->nr_markers + 1);
	marker = rdsx_tcp_marker_at(tx, tx->nr_markers - 1);
	marker->end = tx->written;
	marker->seq = tx->batched;
}

static u64 rdsx_tcp_marker_pop(struct rdsx_tcp_sender *tx)
{
	struct rdsx_tcp_una_marker *marker = rdsx_tcp_marker_at(tx, 0);

	tx->first_marker++;
	WRITE_ONCE(tx->nr_markers, tx->nr_markers - 1);
	return marker->seq;
}

/* A plain peer sends no RDS ACK over TCP, so its datagrams are freed as snd_una passes them. */
static void rdsx_tcp_ack_markers(struct rdsx_tcp_link *tl)
{
	const struct tcp_sock *tp = tcp_sk(tl->sock->sk);
	struct rdsx_tcp_sender *tx = &tl->tx;
	u64 seq = 0;

	while (tx->nr_markers) {
		WRITE_ONCE(tx->una_wanted, rdsx_tcp_marker_at(tx, 0)->end);
		/*
		 * We store una_wanted and then read snd_una. TCP advances snd_una, and then
		 * rdsx_tcp_send_space() reads una_wanted. If both read the old value,
		 * nobody would free the acknowledged datagrams until the next ACK or send.
		 * Pairs with the barrier in tcp_check_space().
		 */
		smp_mb();
		if (before(READ_ONCE(tp->snd_una), tx->una_wanted))
			break;
		seq = rdsx_tcp_marker_pop(tx);
	}
	if (seq) {
		local_bh_disable();
		rdsx_rx_ack(&tl->link, seq);
		local_bh_enable();
		/* The window of fair queueing may have been waiting for this. */
		if (rdsx_tx_backlog(&tl->link) && !tx->blocked)
			rdsx_link_wake(&tl->link);
	}
}

/* TCP calls this for each ACK, after tcp_check_space()'s barrier. */
void rdsx_tcp_send_space(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct sock *sk = tl->sock->sk;
	u32 acked = tcp_sk(sk)->snd_una;

	sock_owned_by_me(sk);
	if (acked != tx->tcp_acked)
		WRITE_ONCE(tl->link.last_ack, jiffies);
	WRITE_ONCE(tx->tcp_acked, acked);
	if ((READ_ONCE(tx->blocked) && sk_stream_is_writeable(sk)) ||
	    (READ_ONCE(tx->nr_markers) && !before(acked, READ_ONCE(tx->una_wanted))))
		rdsx_link_wake(&tl->link);
}

static void rdsx_tcp_set_blocked(struct rdsx_tcp_link *tl, bool blocked)
{
	if (tl->tx.blocked == blocked)
		return;
	WRITE_ONCE(tl->tx.blocked, blocked);
	if (blocked)
		rdsx_tcp_count(TX_THROTTLE);
	/* The lock in this call orders the store before the next batch's rdsx_tx_idle(). */
	local_bh_disable();
	rdsx_tx_throttle(&tl->link, blocked && tl->link.up);
	local_bh_enable();
}

static void rdsx_tcp_await_space(struct rdsx_tcp_link *tl)
{
	rdsx_tcp_set_blocked(tl, true);
	/*
	 * We set tx.blocked and then test for space. TCP frees space, and then
	 * rdsx_tcp_send_space() tests tx.blocked. If both read the old value, nobody would
	 * wake the link to write the rest of the batch. Pairs with the barrier in
	 * tcp_check_space().
	 */
	smp_mb();
	/* Space has just appeared, or TCP was short of memory. No callback follows, so retry. */
	if (sk_stream_is_writeable(tl->sock->sk))
		rdsx_link_wake_at(&tl->link, jiffies + 1);
}

/* Return: the bytes that TCP has taken, or an error. */
static int rdsx_tcp_sendmsg(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct msghdr msg = {
		.msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | (tx->dgram ? MSG_MORE : 0),
	};

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, tx->vecs, tx->nr_vecs, tx->bytes);
	if (tx->done)
		iov_iter_advance(&msg.msg_iter, tx->done);
	if (rdsx_link_encrypted(&tl->link))
		return rdsx_tcp_send_encrypted(tl, &msg);
	if (unlikely(tx->zc_dgram))
		return rdsx_tcp_send_zerocopy(tl->sock, &msg, tx->zc_dgram);
	msg.msg_flags |= MSG_SPLICE_PAGES | MSG_NO_SHARED_FRAGS;
	return sock_sendmsg(tl->sock, &msg);
}

/* Return: true if TCP has taken the whole batch, which is then empty. */
static bool rdsx_tcp_write_batch(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;
	int sent = rdsx_tcp_sendmsg(tl);

	rdsx_tcp_count(TX_CALLS);
	if (unlikely(sent < 0 && sent != -EAGAIN)) {
		rdsx_link_fail(&tl->link, rdsx_tcp_sock_reason(-sent));
		return false;
	}

	WRITE_ONCE(tx->written, READ_ONCE(tcp_sk(tl->sock->sk)->write_seq));
	tx->done += max(sent, 0);
	if (tx->done < tx->bytes) {
		rdsx_tcp_await_space(tl);
		return false;
	}
	rdsx_tcp_set_blocked(tl, false);
	rdsx_tcp_count_add(TX_FRAMES, tx->frames);
	if (tl->link.up && !tl->link.rdsx_peer)
		rdsx_tcp_marker_push(tx);
	rdsx_tcp_batch_clear(tx);
	return true;
}

/* Fills and writes batches. Before the link is up, this only finishes writing the hello. */
static void rdsx_tcp_send(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;
	int budget = RDSX_TCP_BATCH_BUDGET;
	bool more = true;

	lockdep_assert_held(&tx->lock);
	while (more && !rdsx_link_failed(&tl->link)) {
		if (!budget--) {
			rdsx_link_wake(&tl->link);
			break;
		}
		if (!tx->nr_vecs && tl->link.up)
			more = rdsx_tcp_batch_fill(tl);
		if (!tx->nr_vecs || !rdsx_tcp_write_batch(tl))
			break;
	}
	rdsx_tcp_ack_markers(tl);
}

/*
 * The peer keeps its duplicate filter until it hears that we will retransmit nothing. So
 * after a second without a new datagram, if all are acknowledged, a bare ACK carries
 * RDSX_HINT_ALL_ACKED to the peer.
 */
static void rdsx_tcp_all_acked_timer(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;

	if (tx->all_acked_seq != tx->last_sent) {
		tx->all_acked_seq = tx->last_sent;
		tx->all_acked_at = jiffies + HZ;
	} else if (time_after_eq(jiffies, tx->all_acked_at)) {
		if (rdsx_tx_hints(&tl->link) & RDSX_HINT_ALL_ACKED)
			atomic_or(1, &tx->ack_due);
		tx->all_acked_at = jiffies + HZ;
	}
	rdsx_link_wake_at(&tl->link, tx->all_acked_at);
}

void rdsx_tcp_send_service(struct rdsx_tcp_link *tl)
{
	mutex_lock(&tl->tx.lock);
	if (tl->tx.all_acked_due)
		rdsx_tcp_all_acked_timer(tl);
	rdsx_tcp_send(tl);
	mutex_unlock(&tl->tx.lock);
}

void rdsx_tcp_transmit(struct rdsx_link *link)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);
	struct rdsx_tcp_sender *tx = &tl->tx;

	/* rdsx_tcp_send() looks at the queue again after it has cleared tx->blocked. */
	if (READ_ONCE(tx->blocked))
		return;
	if (!READ_ONCE(tx->answered) && rdsx_tx_in_flight(link) &&
	    rdsx_tx_backlog(link) < RDSX_TCP_COALESCE_BYTES) {
		rdsx_tx_hold(link, RDSX_TCP_COALESCE_BYTES);
	} else if (mutex_trylock(&tx->lock)) {
		rdsx_tcp_send(tl);
		mutex_unlock(&tx->lock);
		return;
	}
	rdsx_link_wake(link);
}

/*
 * Frees the sender's state after the socket has been released. The remaining markers are
 * not compared with snd_una, so their datagrams are retransmitted. A plain peer that has
 * them drops them as duplicates, and one that lacks them needs them.
 */
void rdsx_tcp_send_exit(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;

	rdsx_tcp_batch_clear(tx);
	if (tx->dgram)
		rdsx_dgram_put(tx->dgram);
	if (tx->frag.page)
		put_page(tx->frag.page);
}
