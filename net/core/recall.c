// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a user's memory back from the device. When cancel or close returns, the
 * user may reuse it, so they wait for the transfers that a link has begun, and
 * close also for the pages of MSG_ZEROCOPY that a link may still read. Only a
 * reset can stop a link, and it hurts other sockets, so it gets time to finish.
 */
#include <linux/wait_bit.h>

#include "owner.h"

#define RDSX_RECALL_GRACE	(2 * HZ)

/* For a datagram that its socket parts from. */
void rdsx_recall_mark(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;

	lockdep_assert_held(&conn->lock);
	if (!rdsx_dgram_borrows(dgram) &&
	    (!rdsx_dgram_transfers(dgram) || dgram->label.seq > tx->begun))
		return;
	refcount_inc(&conn->ref);
	dgram->tx.extra->recalled_from = conn;
	atomic_inc(&dgram->tx.extra->owner->recalled);
	WRITE_ONCE(tx->recalled, tx->recalled + 1);
	tx->recall_until = jiffies + RDSX_RECALL_GRACE;
	rdsx_conn_wake_at(conn, tx->recall_until);
}

/* The device is done with a datagram's memory. */
void rdsx_recall_done(struct rdsx_extra *extra)
{
	struct rdsx_conn *conn = extra->recalled_from;

	if (!conn)
		return;
	spin_lock_bh(&conn->lock);
	WRITE_ONCE(conn->tx.recalled, conn->tx.recalled - 1);
	spin_unlock_bh(&conn->lock);
	rdsx_conn_put(conn);
	if (atomic_dec_and_test(&extra->owner->recalled))
		wake_up_var(&extra->owner->recalled);
}

/* Even a process that exits waits, since its memory may be shared. */
void rdsx_recall_wait(struct rdsx_sock *rs)
{
	struct rdsx_owner *owner = rdsx_sock_owner(rs);

	if (owner)
		wait_var_event(&owner->recalled, !atomic_read(&owner->recalled));
}

/* From the work item of a connection that has a link. */
void rdsx_recall_watch(struct rdsx_conn *conn)
{
	struct rdsx_txq *tx = &conn->tx;

	if (!READ_ONCE(tx->recalled))
		return;
	spin_lock_bh(&conn->lock);
	if (time_before(jiffies, tx->recall_until))
		rdsx_conn_wake_at(conn, tx->recall_until);
	else if (tx->recalled && conn->state == RDSX_CONN_UP)
		rdsx_link_fail(conn->link, RDSX_REASON_SILENT);
	spin_unlock_bh(&conn->lock);
}
