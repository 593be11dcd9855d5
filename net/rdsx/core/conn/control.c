// SPDX-License-Identifier: GPL-2.0
/* Hints, control frames and heartbeats, which mean the same on every transport. */
#include "conn.h"

/* A peer that is silent for this many heartbeat intervals is considered dead. */
#define RDSX_HEARTBEATS_MISSED	3

/* Return: the hints for a frame that is sent between two datagrams. */
u8 rdsx_tx_hints(const struct rdsx_link *link)
{
	/* What a spare says may arrive after data that left later, on another link. */
	return rdsx_txq_empty(&link->conn->tx) && !(READ_ONCE(link->stopped) & RDSX_STOP_ALL) ?
	       RDSX_HINT_ALL_ACKED : 0;
}
EXPORT_SYMBOL_GPL(rdsx_tx_hints);

/**
 * rdsx_tx_next_control - take the next control frame that the core wants sent
 * @link: a link that is between two datagrams. It has sent its congestion map if that was
 *	due, since the peer would otherwise answer an RNR with the same datagram.
 * @seq: set to the sequence number for the frame's header
 *
 * The caller does not hold rdsx_tx_lock(), and must send the frame before any more data.
 *
 * Return: the frame's type, or 0 if none is due.
 */
enum rdsx_control rdsx_tx_next_control(struct rdsx_link *link, u64 *seq)
{
	*seq = 0;
	if (test_and_clear_bit(RDSX_LINK_DUE_RNR, &link->due)) {
		*seq = link->conn->rx.refused_seq;
		return RDSX_CONTROL_RNR;
	}
	if (test_and_clear_bit(RDSX_LINK_DUE_RETRY, &link->due)) {
		rdsx_txq_retry(link->conn);
		return RDSX_CONTROL_RETRY;
	}
	if (test_and_clear_bit(RDSX_LINK_DUE_TAKE, &link->due)) {
		*seq = link->take;
		return RDSX_CONTROL_TAKE;
	}
	if (test_and_clear_bit(RDSX_LINK_DUE_DRAIN, &link->due))
		return RDSX_CONTROL_DRAIN;
	if (test_and_clear_bit(RDSX_LINK_DUE_FLUSH, &link->due))
		return RDSX_CONTROL_FLUSH;
	if (test_and_clear_bit(RDSX_LINK_DUE_FLUSHED, &link->due))
		return RDSX_CONTROL_FLUSHED;
	if (test_and_clear_bit(RDSX_LINK_DUE_CLOSE, &link->due))
		return RDSX_CONTROL_CLOSE;
	if (test_and_clear_bit(RDSX_LINK_DUE_OFFER, &link->due)) {
		*seq = atomic64_read(&link->offer);
		return RDSX_CONTROL_OFFER;
	}
	return rdsx_tx_take_probe(link) ? RDSX_CONTROL_PROBE : 0;
}
EXPORT_SYMBOL_GPL(rdsx_tx_next_control);

/* An RNR acknowledges all before @seq. It cannot name what is acknowledged, or was never sent. */
static void rdsx_rx_rnr(struct rdsx_link *link, u64 seq)
{
	struct rdsx_conn *conn = link->conn;
	bool valid;

	spin_lock(&conn->lock);
	valid = seq > conn->tx.last_acked && seq <= conn->tx.last_sent;
	spin_unlock(&conn->lock);
	if (!valid) {
		rdsx_link_fail(link, RDSX_REASON_BAD_ACK);
		return;
	}
	rdsx_rx_ack(link, seq - 1);
	if (!rdsx_link_failed(link))
		set_bit(RDSX_LINK_DUE_RETRY, &link->due);
}

/* Records a frame that concerns the choice of a link, for the work item. */
static void rdsx_rx_path_control(struct rdsx_link *link, const struct rdsx_frame *frame)
{
	unsigned int due;

	switch (frame->control) {
	case RDSX_CONTROL_TAKE:
		WRITE_ONCE(link->peer_take, frame->hdr.seq);
		due = RDSX_LINK_DUE_TAKE;
		break;
	case RDSX_CONTROL_DRAIN:
		due = RDSX_LINK_DUE_DRAIN;
		break;
	case RDSX_CONTROL_FLUSH:
		due = RDSX_LINK_DUE_FLUSH;
		break;
	case RDSX_CONTROL_FLUSHED:
		due = RDSX_LINK_DUE_FLUSHED;
		break;
	case RDSX_CONTROL_CLOSE:
		due = RDSX_LINK_DUE_CLOSE;
		break;
	case RDSX_CONTROL_OFFER:
		atomic64_set(&link->peer_offer, frame->hdr.seq);
		due = RDSX_LINK_DUE_OFFER;
		break;
	default:
		return;
	}
	/* Publishes link->peer_take. Pairs with the acquire in rdsx_peer_has_taken(). */
	smp_mb__before_atomic();
	set_bit(due, &link->received);
	rdsx_link_wake(link);
}

/* A bare ACK on a spare is the answer to its probe. */
static void rdsx_rx_spare_control(struct rdsx_link *link, const struct rdsx_frame *frame)
{
	u32 probed = xchg(&link->probed, 0);

	if (probed && frame->kind == RDSX_FRAME_ACK)
		WRITE_ONCE(link->rtt_us, (u32)ktime_to_us(ktime_get()) - probed);
}

/**
 * rdsx_rx_control - act on a bare ACK or a control frame
 * @link: the link, which has passed all earlier datagrams to rdsx_rx_dgrams()
 * @frame: the frame. Control types that the core does not know are left to the transport.
 *
 * Return: whether the frame has changed what the link may send.
 */
bool rdsx_rx_control(struct rdsx_link *link, const struct rdsx_frame *frame)
{
	bool rnr = link->features & RDSX_FEATURE_RNR;

	if (frame->kind == RDSX_FRAME_CONTROL &&
	    link->features & (frame->control >= RDSX_CONTROL_CLOSE ? RDSX_FEATURE_CLOSE :
								     RDSX_FEATURE_JOIN))
		rdsx_rx_path_control(link, frame);
	if (rdsx_link_is_spare(link)) {
		rdsx_rx_spare_control(link, frame);
		return false;
	}
	if (frame->hints & RDSX_HINT_ALL_ACKED) {
		rdsx_seq_all_acked(&link->conn->rx);
		rdsx_reassembly_free(&link->conn->rx);
	}
	switch (frame->kind == RDSX_FRAME_CONTROL ? frame->control : 0) {
	case RDSX_CONTROL_RESUME:
		WRITE_ONCE(link->peer_resumed, true);
		fallthrough;
	case RDSX_CONTROL_PAUSE:
		WRITE_ONCE(link->peer_paused, frame->control == RDSX_CONTROL_PAUSE);
		return true;
	case RDSX_CONTROL_RNR:
		if (rnr)
			rdsx_rx_rnr(link, frame->hdr.seq);
		return rnr;
	case RDSX_CONTROL_RETRY:
		if (rnr && !test_bit(RDSX_LINK_DUE_RNR, &link->due))
			rdsx_rx_set_refusing(link, false);
		return false;
	default:
		return false;
	}
}
EXPORT_SYMBOL_GPL(rdsx_rx_control);

/**
 * rdsx_silence_grew - count the intervals in which the peer was silent
 * @link: a link that is up. It is woken when the next interval ends.
 * @silence: the count
 * @heard: when the peer was last heard
 * @interval: in jiffies
 *
 * A call counts at most one interval, and the next begins only then. So a host whose own work
 * item runs late does not blame its peers.
 *
 * Return: whether another interval has been counted.
 */
bool rdsx_silence_grew(struct rdsx_link *link, struct rdsx_silence *silence, unsigned long heard,
		       unsigned long interval)
{
	unsigned long since = silence->last_probe;
	bool grew;

	if (time_after_eq(heard, since)) {
		silence->intervals = 0;
		since = heard;
	}
	grew = time_after_eq(jiffies, since + interval);
	if (grew) {
		silence->intervals++;
		silence->last_probe = jiffies;
		since = silence->last_probe;
	}
	rdsx_link_wake_at(link, since + interval);
	return grew;
}

/**
 * rdsx_link_heartbeat - probe a silent peer, and fail the link if it stays silent
 * @link: a link to an rdsx peer, which is up
 * @interval: the jiffies of silence before each probe
 *
 * Context: The transport's ->service(), which must transmit afterwards.
 */
void rdsx_link_heartbeat(struct rdsx_link *link, unsigned long interval)
{
	if (!rdsx_silence_grew(link, &link->heartbeat, READ_ONCE(link->last_rx), interval))
		return;
	if (link->heartbeat.intervals == RDSX_HEARTBEATS_MISSED)
		rdsx_link_fail(link, RDSX_REASON_SILENT);
	else
		set_bit(RDSX_LINK_DUE_PROBE, &link->due);
}
EXPORT_SYMBOL_GPL(rdsx_link_heartbeat);
