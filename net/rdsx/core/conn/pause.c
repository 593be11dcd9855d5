// SPDX-License-Identifier: GPL-2.0
/* Pausing a connection that goes on feeding a full socket. */
#include "conn.h"

static void rdsx_pause_begin(struct rdsx_pause *pause, struct rdsx_sock *rs)
{
	struct rdsx_conn *conn = container_of(pause, struct rdsx_conn, rx.pause);

	/* Pairs with the release in rdsx_pause_end(). */
	if (smp_load_acquire(&conn->rx.paused_by))
		return;
	refcount_inc(&conn->ref);
	conn->rx.paused_cost = 0;
	list_add_tail(&pause->node, &rs->rx_paused);
	WRITE_ONCE(conn->rx.paused_by, rs);
	rdsx_count(rs->rn, RECV_PAUSED);
	trace_rdsx_pause(&conn->tuple, true);
}

static void rdsx_pause_end(struct rdsx_pause *pause)
{
	struct rdsx_conn *conn = container_of(pause, struct rdsx_conn, rx.pause);

	list_del(&pause->node);
	trace_rdsx_pause(&conn->tuple, false);
	/* Another socket may take the node as soon as it sees this. */
	smp_store_release(&conn->rx.paused_by, NULL);
	rdsx_conn_wake(conn);
	rdsx_conn_put(conn);
}

void rdsx_pause_init(struct rdsx_pause *pause)
{
	pause->begin = rdsx_pause_begin;
	pause->end = rdsx_pause_end;
}

/* Whether the peer should be told to hold its data. The end of the pause wakes the link. */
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

/* Whether the pause has begun or ended since the peer was last told. */
bool rdsx_tx_pause_due(const struct rdsx_link *link)
{
	return READ_ONCE(link->pause_sent) != rdsx_rx_paused(link);
}
EXPORT_SYMBOL_GPL(rdsx_tx_pause_due);

/* Return: the control frame that the link must send, after rdsx_tx_pause_due(). */
enum rdsx_control rdsx_tx_pause_frame(struct rdsx_link *link)
{
	WRITE_ONCE(link->pause_sent, !link->pause_sent);
	return link->pause_sent ? RDSX_CONTROL_PAUSE : RDSX_CONTROL_RESUME;
}
EXPORT_SYMBOL_GPL(rdsx_tx_pause_frame);

/*
 * Return: the pause bit that the link must put in its handshake. A PAUSE frame
 * would come too late, since the peer sends data as soon as the handshake ends.
 */
bool rdsx_tx_pause_bit(struct rdsx_link *link)
{
	WRITE_ONCE(link->pause_sent, rdsx_rx_paused(link));
	return link->pause_sent;
}
EXPORT_SYMBOL_GPL(rdsx_tx_pause_bit);
