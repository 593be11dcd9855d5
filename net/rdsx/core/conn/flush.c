// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a late WRITE from landing after newer data.
 *
 * A connection with several paths goes on before its old QP is gone, and the old path may yet
 * deliver what it holds. So if a link ended inside an RDMA operation, the next sends FLUSH, and
 * holds its datagrams until the peer answers that its own old QPs accept nothing.
 */
#include "path.h"

/* The peer's adapter may be dead. No packet stays in a network this long after our QP stopped. */
#define RDSX_FLUSH_TIMEOUT	(2 * HZ)

/* The transport reports that the QP of a closing link neither sends nor accepts anything. */
void rdsx_link_flushed(struct rdsx_link *link)
{
	WRITE_ONCE(link->flushed, true);
	rdsx_link_wake(link);
}
EXPORT_SYMBOL_GPL(rdsx_link_flushed);

/* Starts to close the links that were put off. Return: whether none can take an operation. */
static bool rdsx_conn_flush(const struct rdsx_conn *conn)
{
	struct rdsx_link *link;
	bool flushed = true;

	if (!conn->paths)
		return true;
	list_for_each_entry(link, &conn->paths->closing, req_node) {
		if (!link->up || link->spare || READ_ONCE(link->flushed))
			continue;
		/*
		 * A work item that is queued keeps its place. One that was pending has not run,
		 * so its device still has the queue.
		 */
		if (timer_pending(&link->close_work.timer) &&
		    cancel_delayed_work(&link->close_work))
			queue_delayed_work(link->close_wq, &link->close_work, 0);
		flushed = false;
	}
	return flushed;
}

/* Lets @link send, as far as it may. A peer that knows no FLUSH has closed its old QP first. */
void rdsx_flush_link_up(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	conn->must_flush &= !!(link->features & RDSX_FEATURE_JOIN);
	WRITE_ONCE(link->stopped, (conn->must_flush ? RDSX_STOP_DGRAMS : 0) |
				  (link->closing ? RDSX_STOP_RDMA : 0));
	if (!conn->must_flush)
		return;
	conn->flush_until = jiffies + RDSX_FLUSH_TIMEOUT;
	set_bit(RDSX_LINK_DUE_FLUSH, &link->due);
	rdsx_conn_wake(conn);
}

/* The work item calls this for the active link, and then lets the transport send. */
void rdsx_flush_service(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	if (unlikely(test_bit(RDSX_LINK_DUE_FLUSH, &link->received)) && rdsx_conn_flush(conn)) {
		clear_bit(RDSX_LINK_DUE_FLUSH, &link->received);
		set_bit(RDSX_LINK_DUE_FLUSHED, &link->due);
	}
	if (likely(!conn->must_flush))
		return;

	if (!rdsx_conn_flush(conn))
		conn->flush_until = jiffies + RDSX_FLUSH_TIMEOUT;
	if (rdsx_link_received(link, RDSX_LINK_DUE_FLUSHED) ||
	    time_after_eq(jiffies, conn->flush_until)) {
		conn->must_flush = false;
		rdsx_link_set_stopped(link, RDSX_STOP_DGRAMS, false);
	} else {
		rdsx_conn_wake_at(conn, jiffies + rdsx_failover_interval(conn));
	}
}
