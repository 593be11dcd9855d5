// SPDX-License-Identifier: GPL-2.0
/* When a connection asks its peer for an ACK: on a datagram, or with a probe. */
#include "path.h"

static void rdsx_txq_ack_requested(struct rdsx_conn *conn)
{
	conn->tx.ack_requested = conn->tx.last_sent;
	conn->tx.unacked_packets = 0;
	conn->tx.unacked_bytes = 0;
	rdsx_count(conn->rn, SEND_ACK_REQUIRED);
}

/*
 * The transport calls this after rdsx_tx_take(), for the frame that starts the datagrams it
 * took. An rdsx peer is asked for at most one ACK per round trip, since a probe can fetch
 * the ACK for the rest. Only the window of fair queueing needs more.
 *
 * Return: whether that frame should ask for an ACK.
 */
bool rdsx_tx_ack_required(struct rdsx_link *link)
{
	const struct rdsx_settings *settings = &link->conn->rn->settings;
	struct rdsx_txq *tx = &link->conn->tx;

	lockdep_assert_held(&link->conn->lock);
	tx->unacked_packets++;
	if (unlikely(tx->fair) && rdsx_fair_wants_ack(tx)) {
		rdsx_txq_ack_requested(link->conn);
		return true;
	}
	if (link->rdsx_peer && tx->ack_requested > tx->last_acked)
		return false;
	if (tx->ack_needed <= max(tx->ack_requested, tx->last_acked) &&
	    tx->unacked_packets <= READ_ONCE(settings->max_unacked_packets) &&
	    tx->unacked_bytes <= READ_ONCE(settings->max_unacked_bytes))
		return false;
	rdsx_txq_ack_requested(link->conn);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_tx_ack_required);

/*
 * Call this only between datagrams: the probe's answer must acknowledge everything up to
 * tx.last_sent.
 *
 * Return: whether to send a probe, for an ACK that no datagram is left to ask for.
 */
bool rdsx_tx_probe_due(struct rdsx_link *link)
{
	struct rdsx_txq *tx = &link->conn->tx;

	lockdep_assert_held(&link->conn->lock);
	if (!link->rdsx_peer || tx->ack_needed <= tx->last_acked ||
	    tx->ack_requested > tx->last_acked || link != link->conn->link)
		return false;
	rdsx_txq_ack_requested(link->conn);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_tx_probe_due);

/*
 * Arranges for everything sent so far to be acknowledged soon. The caller must make the
 * connection transmit afterwards.
 *
 * Return: false if memory ran out.
 */
bool rdsx_txq_request_ack(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	if (conn->state != RDSX_CONN_UP || list_empty(&tx->sent) ||
	    max(tx->ack_requested, tx->ack_needed) == tx->last_sent)
		return true;
	/* A plain peer has no probes, but acknowledges an empty datagram that it discards. */
	if (!conn->link->rdsx_peer && !rdsx_tx_add_empty(conn->link, RDSX_PORT_RESERVED))
		return false;
	tx->ack_needed = tx->last_sent;
	return true;
}

void rdsx_txq_start_ack_timer(struct rdsx_conn *conn)
{
	unsigned long delay = READ_ONCE(conn->rn->settings.ack_delay);
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	rdsx_conn_watch_silence(conn);
	if (!delay)
		return;
	tx->ack_timer_seq = tx->last_sent;
	tx->ack_timer_expires = jiffies + delay;
	rdsx_conn_wake_at(conn, tx->ack_timer_expires);
}

/* The work item calls this to fetch the ACK of the last datagrams before a lull. */
void rdsx_txq_ack_timer(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;

	spin_lock_bh(&conn->lock);
	if (tx->ack_timer_seq && time_before(jiffies, tx->ack_timer_expires)) {
		rdsx_conn_wake_at(conn, tx->ack_timer_expires);
		rdsx_conn_watch_silence(conn);
	} else if (tx->ack_timer_seq) {
		bool overdue = tx->last_acked < tx->ack_timer_seq;

		tx->ack_timer_seq = 0;
		if (!list_empty(&tx->sent) && !(overdue && rdsx_txq_request_ack(conn)))
			rdsx_txq_start_ack_timer(conn);
	}
	spin_unlock_bh(&conn->lock);
}
