// SPDX-License-Identifier: GPL-2.0
/*
 * From a link to the sockets: duplicates are dropped and pings are answered here.
 *
 * When a socket refuses a datagram, the link drops that and all later data unacknowledged,
 * and goes on reading everything else. The peer must then send the data again:
 *
 * - A peer that knows RNR does so at once, and parks what is for the congested port.
 * - Any other retransmits only after a reset, which comes when the port has cleared.
 * - A plain peer on TCP keeps no copy, so the transport holds the data and stops reading.
 */
#include "conn.h"

/*
 * A pong keeps the memory of its ping, which with large pages can hold a long payload inline.
 * Return: @ping, or an empty one in its place.
 */
static struct rdsx_dgram *rdsx_rx_ping_trim(struct rdsx_dgram *ping)
{
	struct rdsx_dgram_hdr hdr = ping->hdr;
	struct rdsx_dgram *empty;

	if (!RDSX_LARGE_PAGES || ping->vecs || hdr.len <= SZ_2K)
		return ping;
	hdr.len = 0;
	empty = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);
	if (!empty)
		return ping;
	rdsx_dgram_put(ping);
	return empty;
}

/* Consumes @ping. */
static void rdsx_rx_ping(struct rdsx_conn *conn, struct rdsx_dgram *ping)
{
	struct rdsx_net *rn = conn->rn;
	u16 port = ping->hdr.sport;

	rdsx_count(rn, RECV_PING);
	ping = rdsx_rx_ping_trim(ping);
	/*
	 * A ping from the reserved port comes from the peer's transport, which may be
	 * waiting for the pong. It is answered even if ping_enable is 0.
	 */
	if (port != RDSX_PORT_PING &&
	    (port == RDSX_PORT_RESERVED || READ_ONCE(rn->settings.ping_enable)) &&
	    !rdsx_cong_map_test(conn->peer_cong_map, port) && rdsx_txq_pong(conn, ping)) {
		rdsx_count(rn, SEND_PONG);
		return;
	}
	rdsx_count_drop(rn, RDSX_COUNT_RECV_DROP_PING, &conn->tuple, &ping->hdr);
	rdsx_dgram_put(ping);
}

static bool rdsx_rx_may_drop(const struct rdsx_link *link)
{
	return link->rdsx_peer || !link->trans->plain_has_no_acks;
}

/* Return: a number that grows when the administrator lets sockets hold more. */
static unsigned long rdsx_rx_limits(const struct rdsx_net *rn)
{
	return READ_ONCE(rn->settings.max_overrun_bytes) + READ_ONCE(rn->settings.max_recv_bytes);
}

void rdsx_rx_set_refusing(struct rdsx_link *link, bool on)
{
	if (link->refusing == on)
		return;
	/* Publishes what was refused. Pairs with the acquire in rdsx_rx_service(). */
	smp_store_release(&link->refusing, on);
	trace_rdsx_pause(&link->tuple, on);
	if (on)
		rdsx_count(link->conn->rn, RECV_PAUSED);
}

static void rdsx_rx_refuse(struct rdsx_link *link, const struct rdsx_dgram_hdr *hdr)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_conn_rx *rx = &conn->rx;
	bool again = link->refusing;

	rdsx_seq_set_next(rx, hdr->seq);
	rx->refused_seq = hdr->seq;
	rx->refused_limits = rdsx_rx_limits(conn->rn);
	WRITE_ONCE(rx->refused_port, hdr->dport);
	rdsx_rx_set_refusing(link, true);

	if (link->features & RDSX_FEATURE_RNR) {
		/* Publishes rx->refused_seq. Pairs with the test in rdsx_tx_next_control(). */
		smp_mb__before_atomic();
		set_bit(RDSX_LINK_DUE_RNR, &link->due);
	} else if (!rdsx_rx_may_drop(link)) {
		/* The reader may be waiting for a map that is behind the data that we hold. */
		rdsx_cong_map_forget(conn);
		/* Without this bit, the port's clearing does not wake the link to try again. */
		if (!rdsx_cong_map_test(conn->cong_map, hdr->dport))
			rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
	}
	if (!again)
		rdsx_conn_wake(conn);
}

/* The work item calls this, to make a peer that knows no RNR retransmit what was refused. */
void rdsx_rx_service(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	/* Pairs with the release in rdsx_rx_set_refusing(). */
	if (likely(!smp_load_acquire(&link->refusing)) || link->features & RDSX_FEATURE_RNR ||
	    !rdsx_rx_may_drop(link))
		return;
	if (!rdsx_cong_map_test(READ_ONCE(conn->cong_map), conn->rx.refused_port) ||
	    rdsx_rx_limits(conn->rn) > conn->rx.refused_limits)
		rdsx_link_fail(link, RDSX_REASON_RNR);
}

/*
 * Delivers the first of @dgrams, which is no duplicate, and those that follow it for the same
 * port. What the socket refuses is left at the head of @dgrams.
 *
 * Return: the sequence number after the last that was consumed.
 */
static __always_inline u64 rdsx_rx_deliver(struct rdsx_link *link, struct list_head *dgrams,
					   bool force, bool *refused)
{
	struct rdsx_dgram *dgram = list_first_entry(dgrams, struct rdsx_dgram, node);
	struct rdsx_rx_batch batch = { .napi_id = link->napi_id, .force = force };
	struct rdsx_conn *conn = link->conn;
	u16 port = dgram->hdr.dport;
	u64 seq = dgram->hdr.seq;

	if (unlikely(port == RDSX_PORT_PING)) {
		list_del(&dgram->node);
		rdsx_rx_ping(conn, dgram);
		return seq + 1;
	}
	do {
		dgram->rx.from = link->tuple.faddr;
		dgram->rx.scope = link->tuple.scope;
		dgram->rx.tos = link->tuple.tos;
		rdsx_rx_batch_count(&batch, dgram);
		dgram = list_next_entry(dgram, node);
		seq++;
	} while (!list_entry_is_head(dgram, dgrams, node) && dgram->hdr.dport == port &&
		 dgram->hdr.seq == seq && !dgram->hdr.segment &&
		 !(dgram->hdr.flags & RDSX_FLAG_RETRANSMITTED));
	list_cut_before(&batch.dgrams, dgrams, &dgram->node);

	if (likely(!rdsx_deliver(conn->laddr, port, &batch)))
		return seq;
	rdsx_cong_map_add(link, port);
	dgram = rdsx_dgram_first(&batch.dgrams);
	*refused = dgram;
	list_splice(&batch.dgrams, dgrams);
	return dgram ? dgram->hdr.seq : seq;
}

/* Return: whether @segment has been consumed. */
static noinline bool rdsx_rx_segment(struct rdsx_link *link, struct rdsx_dgram *segment)
{
	bool last = segment->hdr.segment & RDSX_SEGMENT_LAST, refused = false;
	struct rdsx_conn_rx *rx = &link->conn->rx;
	int err = rdsx_reassembly_add(rx, segment);
	struct rdsx_dgram *dgram;
	LIST_HEAD(joined);

	if (err == -EPROTO)
		rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
	if (err || !last)
		return !err;
	dgram = rdsx_reassembly_join(rx, segment);
	if (!dgram)
		return false;
	list_add(&dgram->node, &joined);
	rdsx_rx_deliver(link, &joined, false, &refused);
	if (refused) {
		rdsx_dgram_put(dgram);
		return false;
	}
	rdsx_reassembly_clear(rx, segment->hdr.segment);
	list_del(&segment->node);
	rdsx_dgram_put(segment);
	return true;
}

/* Consumes datagrams until one is refused. Return: the ACK for those, or 0 if there are none. */
static u64 rdsx_rx_consume(struct rdsx_link *link, struct list_head *dgrams, bool force)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_dgram *dgram;
	bool refused = false;
	u64 ack = 0;

	while (!refused && (dgram = rdsx_dgram_first(dgrams))) {
		u64 seq = dgram->hdr.seq, next = seq + 1;

		if (!rdsx_seq_accept(&conn->rx, &dgram->hdr)) {
			rdsx_count_drop(conn->rn, RDSX_COUNT_RECV_DROP_OLD_SEQ, &conn->tuple,
					&dgram->hdr);
			list_del(&dgram->node);
			rdsx_dgram_put(dgram);
		} else if (unlikely(dgram->hdr.segment & RDSX_SEGMENT) &&
			   link->features & RDSX_FEATURE_SEGMENTS) {
			refused = !rdsx_rx_segment(link, dgram);
			next -= refused;
		} else {
			next = rdsx_rx_deliver(link, dgrams, force, &refused);
			rdsx_seq_set_next(&conn->rx, next);
		}
		if (next != seq)
			ack = next - 1;
	}
	if (unlikely(refused))
		rdsx_rx_refuse(link, &rdsx_dgram_first(dgrams)->hdr);
	if (unlikely(READ_ONCE(conn->rx.restarted)))
		rdsx_conn_wake(conn);
	return ack;
}

/**
 * rdsx_rx_dgrams - deliver complete datagrams, in the order of their arrival
 * @link: the link that has brought them
 * @dgrams: the datagrams. The list is empty afterwards, unless a socket has refused one that
 *	may not be dropped. The transport must then stop reading, and try again in ->service().
 *
 * Return: the sequence number to acknowledge, or 0 if the ACK stays as it was.
 */
u64 rdsx_rx_dgrams(struct rdsx_link *link, struct list_head *dgrams)
{
	u64 ack = 0;

	if (rdsx_link_is_spare(link)) {
		rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
		rdsx_dgram_put_list(dgrams);
		INIT_LIST_HEAD(dgrams);
		return 0;
	}
	if (likely(!link->refusing) || !rdsx_rx_may_drop(link))
		ack = rdsx_rx_consume(link, dgrams, false);
	if (likely(!link->refusing))
		return ack;

	if (rdsx_rx_may_drop(link)) {
		rdsx_dgram_put_list(dgrams);
		INIT_LIST_HEAD(dgrams);
	} else if (list_empty(dgrams)) {
		rdsx_rx_set_refusing(link, false);
	}
	return ack;
}
EXPORT_SYMBOL_GPL(rdsx_rx_dgrams);

/**
 * rdsx_rx_force - deliver what rdsx_rx_dgrams() has left, because the link is closing
 * @link: the link
 * @dgrams: the datagrams
 * @limit: the most bytes to force on sockets until the refused port clears. Without one, a
 *	peer could fill our memory by connecting again and again.
 *
 * Return: false, with nothing delivered, if the limit is reached.
 */
bool rdsx_rx_force(struct rdsx_link *link, struct list_head *dgrams, size_t limit)
{
	struct rdsx_conn_rx *rx = &link->conn->rx;
	size_t forced = READ_ONCE(rx->forced);
	struct rdsx_dgram *dgram;

	if (forced >= limit)
		return false;
	list_for_each_entry(dgram, dgrams, node)
		forced += sizeof(struct rdsx_header) + dgram->hdr.len;
	WRITE_ONCE(rx->forced, forced);
	rdsx_rx_consume(link, dgrams, true);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_rx_force);

/*
 * The transport calls this when a link closes with datagrams that it cannot deliver, and
 * that the peer will not retransmit.
 */
void rdsx_rx_abandon(struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr unknown;

	rdsx_count_drop(link->conn->rn, RDSX_COUNT_RECV_DROP_ABANDONED, &link->tuple, &unknown);
	pr_warn_ratelimited("lost datagrams from %pI6c: cannot take the last of its link\n",
			    &link->tuple.faddr);
}
EXPORT_SYMBOL_GPL(rdsx_rx_abandon);
