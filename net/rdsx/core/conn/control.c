// SPDX-License-Identifier: GPL-2.0
/* Hints, control frames and heartbeats, which mean the same on every transport. */
#include "conn.h"

/* A peer that is silent for this many heartbeat intervals is considered dead. */
#define RDSX_HEARTBEATS_MISSED	3

/* Return: the hints for a frame that is sent between two datagrams. */
u8 rdsx_tx_hints(const struct rdsx_link *link)
{
	return rdsx_txq_empty(&link->conn->tx) ? RDSX_HINT_ALL_ACKED : 0;
}
EXPORT_SYMBOL_GPL(rdsx_tx_hints);

/**
 * rdsx_rx_control - act on a bare ACK or a control frame
 * @link: the link. If @frame has hints, all earlier datagrams must have been delivered.
 * @frame: the frame. Control types that the core does not know are left to the transport.
 *
 * Return: whether the peer has begun or ended a pause.
 */
bool rdsx_rx_control(struct rdsx_link *link, const struct rdsx_frame *frame)
{
	if (frame->hints & RDSX_HINT_ALL_ACKED)
		rdsx_seq_all_acked(&link->conn->rx);
	if (frame->kind != RDSX_FRAME_CONTROL ||
	    (frame->control != RDSX_CONTROL_PAUSE && frame->control != RDSX_CONTROL_RESUME))
		return false;
	if (frame->control == RDSX_CONTROL_RESUME)
		WRITE_ONCE(link->peer_resumed, true);
	WRITE_ONCE(link->peer_paused, frame->control == RDSX_CONTROL_PAUSE);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_rx_control);

/**
 * rdsx_link_heartbeat - probe a silent peer, and fail the link if it stays silent
 * @link: a link to an rdsx peer, which is up
 * @interval: the jiffies of silence before each probe
 *
 * This counts unanswered probes and not time, so that a host whose own work
 * item runs late does not blame its peers.
 *
 * Context: The transport's ->service().
 * Return: whether the link must send a probe now.
 */
bool rdsx_link_heartbeat(struct rdsx_link *link, unsigned long interval)
{
	unsigned long since = READ_ONCE(link->last_rx);

	if (time_after_eq(since, link->last_probe))
		link->missed_heartbeats = 0;
	else
		since = link->last_probe;

	if (time_before(jiffies, since + interval)) {
		rdsx_link_wake_at(link, since + interval);
		return false;
	}
	if (++link->missed_heartbeats == RDSX_HEARTBEATS_MISSED) {
		rdsx_link_fail(link, RDSX_REASON_SILENT);
		return false;
	}
	link->last_probe = jiffies;
	rdsx_link_wake_at(link, link->last_probe + interval);
	return true;
}
EXPORT_SYMBOL_GPL(rdsx_link_heartbeat);
