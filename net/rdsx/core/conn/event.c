// SPDX-License-Identifier: GPL-2.0
/* What other contexts may do to a connection: record an event for its work item, or transmit. */
#include <linux/wait_bit.h>

#include "conn.h"

/* Makes the work item close the link. Only the first reason is kept. Any context may call this. */
void rdsx_link_fail(struct rdsx_link *link, enum rdsx_reason reason)
{
	if (cmpxchg(&link->reason, RDSX_REASON_NONE, reason) == RDSX_REASON_NONE)
		rdsx_conn_wake(link->conn);
}
EXPORT_SYMBOL_GPL(rdsx_link_fail);

/**
 * rdsx_link_fail_cause - like rdsx_link_fail(), and record what lies behind the reason
 * @link: the link
 * @cause: the reason and its cause, which are copied
 *
 * Only the first failure is kept, with one exception. A flush or a disconnect may overtake the
 * completion or event that explains it, so those replace an ordinary cause until ->close()
 * returns. A call that fails on a broken link explains nothing.
 *
 * Context: Any, including hard IRQ.
 */
void rdsx_link_fail_cause(struct rdsx_link *link, const struct rdsx_cause *cause)
{
	bool first, replace;
	unsigned long flags;

	/* A work item that sees the reason takes this lock next, and so sees the cause too. */
	spin_lock_irqsave(&link->cause_lock, flags);
	first = cmpxchg(&link->reason, RDSX_REASON_NONE, cause->reason) == RDSX_REASON_NONE;
	replace = link->cause.ordinary && !cause->ordinary && cause->source != RDSX_SOURCE_CALL;
	if (first || replace) {
		link->cause = *cause;
		link->cause.when = get_jiffies_64();
		link->cause_replaced = replace;
		trace_rdsx_cause(&link->tuple, cause);
	}
	spin_unlock_irqrestore(&link->cause_lock, flags);
	if (first)
		rdsx_conn_wake(link->conn);
}
EXPORT_SYMBOL_GPL(rdsx_link_fail_cause);

/* Makes the work item call ->service() soon. Any context may call this. */
void rdsx_link_wake(struct rdsx_link *link)
{
	rdsx_conn_wake(link->conn);
}
EXPORT_SYMBOL_GPL(rdsx_link_wake);

/* Makes the work item call ->service() at @when, or earlier. Any context may call this. */
void rdsx_link_wake_at(struct rdsx_link *link, unsigned long when)
{
	rdsx_conn_wake_at(link->conn, when);
}
EXPORT_SYMBOL_GPL(rdsx_link_wake_at);

/* Passes a link from rdsx_link_incoming() to the work item, which may free it at once. */
void rdsx_link_queue_req(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	spin_lock_bh(&conn->lock);
	list_add_tail(&link->req_node, &conn->reqs);
	WRITE_ONCE(conn->nr_reqs, conn->nr_reqs + 1);
	rdsx_conn_wake(conn);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(rdsx_link_queue_req);

void rdsx_conn_reset(struct rdsx_conn *conn)
{
	spin_lock_bh(&conn->lock);
	if (conn->link)
		rdsx_link_fail(conn->link, RDSX_REASON_REQUESTED);
	spin_unlock_bh(&conn->lock);
}

/*
 * Drops conn->lock, and calls ->transmit() if the connection is up. This may sleep.
 *
 * The work item may close the link as soon as the lock is dropped. It first takes the
 * connection down under the lock, and then waits in rdsx_link_await_senders(). So a sender
 * either finds the connection down, or is counted in link->users and waited for.
 */
void rdsx_conn_unlock_and_transmit(struct rdsx_conn *conn)
	__releases(&conn->lock)
{
	struct rdsx_link *link = conn->state == RDSX_CONN_UP ? conn->link : NULL;

	if (link)
		refcount_inc(&link->users);
	spin_unlock_bh(&conn->lock);
	if (!link)
		return;

	link->trans->transmit(link);
	/* The link may be freed before wake_up_var(), which only hashes the address. */
	if (unlikely(refcount_dec_and_test(&link->users))) {
		/*
		 * Pairs with the barrier in wait_var_event(): either the waiter sees the
		 * count at zero, or wake_up_var() sees the waiter.
		 */
		smp_mb();
		wake_up_var(&link->users);
	}
}

void rdsx_conn_transmit(struct rdsx_conn *conn)
{
	might_sleep();
	spin_lock_bh(&conn->lock);
	rdsx_conn_unlock_and_transmit(conn);
}

/* Waits for running ->transmit() calls. The connection is down, so no new call starts. */
void rdsx_link_await_senders(struct rdsx_link *link)
{
	if (refcount_dec_and_test(&link->users))
		return;
	wait_var_event(&link->users, !refcount_read(&link->users));
	/* Pairs with the release in the last sender's refcount_dec_and_test(). */
	smp_acquire__after_ctrl_dep();
}
