// SPDX-License-Identifier: GPL-2.0
/* Dropping orphans, the datagrams of closed sockets, when their peer stays unreachable. */
#include "conn.h"

static bool rdsx_match_expired(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_conn *conn = arg;
	unsigned long timeout = READ_ONCE(conn->rn->settings.orphan_timeout);

	if (!dgram->tx.orphan)
		return false;
	if (time_after_eq(jiffies, dgram->tx.closed_at + timeout))
		return true;
	if (time_before(dgram->tx.closed_at, conn->tx.first_closed))
		conn->tx.first_closed = dgram->tx.closed_at;
	return false;
}

/* Return: whether an orphan may have expired. If not, the work item is woken when one does. */
static bool rdsx_orphans_due(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;
	unsigned long when;
	bool due;

	spin_lock_bh(&conn->lock);
	when = time_after(tx->first_closed, conn->reachable_at) ? tx->first_closed :
								  conn->reachable_at;
	when += READ_ONCE(conn->rn->settings.orphan_timeout);
	due = tx->orphans && time_after_eq(jiffies, when);
	if (due)
		tx->first_closed = jiffies;
	else if (tx->orphans)
		rdsx_conn_wake_at(conn, when);
	spin_unlock_bh(&conn->lock);
	return due;
}

/*
 * The work item calls this to drop expired orphans. The timeout counts from the socket's
 * close or from when the peer was last reachable, whichever is later.
 */
void rdsx_orphans_expire(struct rdsx_conn *conn)
{
	while (conn->state != RDSX_CONN_UP && rdsx_orphans_due(conn))
		rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_expired, conn);
}
