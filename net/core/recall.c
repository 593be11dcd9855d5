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
/* A reset does not take TCP's packets out of a qdisc, which may be stopped for good. */
#define RDSX_RECALL_PACKETS	(10 * HZ)

/* For a datagram that its socket parts from. */
void rdsx_recall_mark(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_extra *extra = dgram->tx.extra;
	struct rdsx_owner *owner;

	lockdep_assert_held(&conn->lock);
	if (!rdsx_dgram_borrows(dgram) &&
	    (!rdsx_dgram_transfers(dgram) || dgram->label.seq > conn->tx.begun))
		return;
	owner = extra->owner;
	refcount_inc(&conn->ref);
	extra->recalled = true;
	extra->recalled_at = jiffies;
	atomic_inc(&owner->nr_recalled);

	spin_lock(&owner->lock);
	extra->recalled_from = conn;
	if (extra->nr_transfers) {
		atomic_inc(&owner->nr_recalled_transfers);
		/* A cancel that finds the socket uncharged skips the lock, and must see this. */
		smp_mb__after_atomic();
		list_add(&extra->recall_node, &owner->recalled);
	} else {
		list_add_tail(&extra->recall_node, &owner->recalled);
	}
	spin_unlock(&owner->lock);
}

/* Return: the reference to the connection, unless somebody else has taken it. */
static struct rdsx_conn *rdsx_recall_unlink(struct rdsx_extra *extra)
{
	struct rdsx_conn *conn = extra->recalled_from;

	lockdep_assert_held(&extra->owner->lock);
	if (conn)
		list_del(&extra->recall_node);
	extra->recalled_from = NULL;
	return conn;
}

/* The device is done with a datagram's memory. */
void rdsx_recall_done(struct rdsx_extra *extra)
{
	struct rdsx_owner *owner = extra->owner;
	struct rdsx_conn *conn;

	if (!extra->recalled)
		return;
	spin_lock_bh(&owner->lock);
	conn = rdsx_recall_unlink(extra);
	spin_unlock_bh(&owner->lock);
	if (conn)
		rdsx_conn_put(conn);
	if (extra->nr_transfers && atomic_dec_and_test(&owner->nr_recalled_transfers))
		wake_up_var(&owner->nr_recalled_transfers);
	if (atomic_dec_and_test(&owner->nr_recalled))
		wake_up_var(&owner->nr_recalled);
}

/* Resets the link that has the next recalled datagram. Return: false if none is left. */
static bool rdsx_recall_reset_next(struct rdsx_owner *owner, bool closing)
{
	struct rdsx_extra *extra;
	struct rdsx_conn *conn;
	unsigned long when;

	spin_lock_bh(&owner->lock);
	extra = list_first_entry_or_null(&owner->recalled, struct rdsx_extra, recall_node);
	if (!extra || (!closing && !extra->nr_transfers)) {
		spin_unlock_bh(&owner->lock);
		return false;
	}
	when = extra->recalled_at;
	conn = rdsx_recall_unlink(extra);
	spin_unlock_bh(&owner->lock);

	spin_lock_bh(&conn->lock);
	if (conn->state == RDSX_CONN_UP && !time_after(conn->link->since, when))
		rdsx_link_fail(conn->link, RDSX_REASON_SILENT);
	spin_unlock_bh(&conn->lock);
	rdsx_conn_put(conn);
	return true;
}

static bool rdsx_recall_wait_for(atomic_t *count, long timeout)
{
	return wait_var_event_timeout(count, !atomic_read(count), timeout);
}

/*
 * A cancel also waits for the transfers that another thread has just cancelled. It leaves
 * the pages of MSG_ZEROCOPY alone, since their completion can still be read.
 * Even a process that exits waits, since its memory may be shared.
 */
void rdsx_recall_wait(struct rdsx_sock *rs, bool closing)
{
	struct rdsx_owner *owner = rdsx_sock_owner(rs);
	atomic_t *count;

	if (!owner)
		return;
	/* This pairs with the barrier in rdsx_recall_mark(). */
	smp_rmb();
	count = closing ? &owner->nr_recalled : &owner->nr_recalled_transfers;
	if (rdsx_recall_wait_for(count, RDSX_RECALL_GRACE))
		return;
	while (rdsx_recall_reset_next(owner, closing))
		cond_resched();

	/* An RDMA device has let go once its link has closed. */
	if (!rdsx_transport_check_rdma(rs->transport))
		rdsx_recall_wait_for(count, MAX_SCHEDULE_TIMEOUT);
	else if (!rdsx_recall_wait_for(count, RDSX_RECALL_PACKETS))
		pr_warn_ratelimited("a stopped queue still has packets with a closed socket's MSG_ZEROCOPY pages\n");
}
