// SPDX-License-Identifier: GPL-2.0
/* What a connection does when a link comes up, and when one ends. */
#include <linux/random.h>

#include "path.h"

/*
 * A plain peer on RDMA can hold up our data without saying so. A link to it that stays up
 * this long shows that the peer is reachable, even if no ACK has come.
 */
#define RDSX_LINK_PROVEN	(5 * HZ)

BLOCKING_NOTIFIER_HEAD(rdsx_conn_state_chain);

static const char * const rdsx_state_texts[] = {
	[RDSX_CONN_DOWN]	= "down",
	[RDSX_CONN_CONNECTING]	= "connecting",
	[RDSX_CONN_UP]		= "up",
};

/* An attempt that loses the connect race to the peer's does not count as failed. */
static bool rdsx_link_lost_race(const struct rdsx_link *link)
{
	return !link->active && link->reason == RDSX_REASON_SUPERSEDED;
}

/* @link is the link that is opening, coming up or ending. */
static void rdsx_conn_set_state(struct rdsx_link *link, enum rdsx_conn_state state)
{
	struct rdsx_conn *conn = link->conn;
	bool down = state == RDSX_CONN_DOWN;

	spin_lock_bh(&conn->lock);
	if (conn->state == RDSX_CONN_UP || state == RDSX_CONN_UP)
		conn->changed = jiffies;
	conn->state = state;
	conn->rewinding = down && link->active;
	conn->link = down ? NULL : link;
	if (down && !rdsx_link_lost_race(link)) {
		conn->stats.resets += link->active;
		conn->stats.failed_attempts += !link->active;
		rdsx_txq_throttle(conn, false);
	}
	spin_unlock_bh(&conn->lock);

	trace_rdsx_state(&link->tuple, rdsx_state_texts[state],
			 rdsx_reason_text(down ? link->reason : RDSX_REASON_NONE));
	blocking_notifier_call_chain(&rdsx_conn_state_chain, state, conn);
}

/* Makes @link the connection's own, as one that is connecting. */
void rdsx_conn_set_link(struct rdsx_link *link)
{
	atomic_set(&link->conn->cong_map_due, 1);
	rdsx_conn_set_state(link, RDSX_CONN_CONNECTING);
}

/* Readies the connection for what its link, which has done its handshake, will deliver. */
void rdsx_conn_adopt(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	conn->rx.incarnation = link->peer_incarnation;
	rdsx_monitor_link_up(link, link->peer_incarnation);
	conn->was_up = true;
}

/* Both ends use @link, so it may carry data. */
void rdsx_conn_up(struct rdsx_link *link)
{
	link->active = true;
	link->since = jiffies;
	rdsx_flush_link_up(link);
	rdsx_conn_set_state(link, RDSX_CONN_UP);
	rdsx_count(link->conn->rn, CONN_ESTABLISHED);
	/* Sockets that have fallen back can return now. */
	if (link->conn->fallback)
		rdsx_link_wake(link);
}

/* Fails all links but the connection's own. */
void rdsx_spares_fail(struct rdsx_conn *conn, enum rdsx_reason reason)
{
	struct rdsx_path *path;

	if (!conn->paths)
		return;
	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
		if (path->link && path->link != conn->link)
			rdsx_link_fail(path->link, reason);
}

/**
 * rdsx_link_up - report that the handshake is complete
 * @link: the link, which may send and deliver datagrams only after this call
 * @peer_incarnation: the incarnation that the peer announced, or 0
 *
 * Context: The transport's ->open() or ->service().
 */
void rdsx_link_up(struct rdsx_link *link, u64 peer_incarnation)
{
	struct rdsx_conn *conn = link->conn;

	might_sleep();
	link->peer_incarnation = peer_incarnation;
	link->since = jiffies;
	link->heartbeat.last_probe = link->since;
	WRITE_ONCE(link->last_ack, link->since);
	WRITE_ONCE(link->last_rx, link->since);
	/* Pairs with the acquire in rdsx_info_links(), which then describes the link. */
	smp_store_release(&link->up, true);
	rdsx_history_up(link);
	rdsx_refusal_forget(conn->rn, &link->addrs.faddr);
	if (link->joined)
		return;

	/* The peer may have restarted, and may have taken any spare before this link. */
	rdsx_spares_fail(conn, RDSX_REASON_SUPERSEDED);
	if (conn->paths)
		conn->paths->take = 0;
	rdsx_conn_adopt(link);
	rdsx_conn_up(link);
}
EXPORT_SYMBOL_GPL(rdsx_link_up);

/* The jitter keeps a cluster's hosts from reconnecting in step, and two from racing again. */
void rdsx_conn_back_off(struct rdsx_conn *conn, bool worked)
{
	const struct rdsx_settings *settings = &conn->rn->settings;
	unsigned long ceiling = max(worked ? 0 : 2 * conn->backoff,
				    READ_ONCE(settings->reconnect_min));

	conn->backoff = min(ceiling, READ_ONCE(settings->reconnect_max));
	conn->reconnect_at = jiffies + conn->backoff - get_random_long() % (conn->backoff / 2 + 2);
}

static void rdsx_conn_count_end(struct rdsx_conn *conn, const struct rdsx_link *link)
{
	if (link->active)
		rdsx_count(conn->rn, CONN_RESET);
	else if (!rdsx_link_lost_race(link))
		rdsx_count(conn->rn, CONN_ATTEMPT_FAILED);
}

static void rdsx_link_count_drop(const struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr unknown;
	struct rdsx_net *rn = link->conn->rn;

	if (link->reason == RDSX_REASON_BAD_CHECKSUM)
		rdsx_count_drop(rn, RDSX_COUNT_RECV_DROP_BAD_CHECKSUM, &link->tuple, &unknown);
	else if (link->reason == RDSX_REASON_BAD_TAG)
		rdsx_count_drop(rn, RDSX_COUNT_RECV_DROP_BAD_TAG, &link->tuple, &unknown);
}

/*
 * Records whether an ending link has shown the peer to be reachable. A handshake alone does
 * not show that: with a wrong MTU each link comes up, and fails on its first long frame.
 */
static void rdsx_conn_update_reachable(struct rdsx_link *link)
{
	struct rdsx_link_status status = {};
	struct rdsx_conn *conn = link->conn;

	if (!link->active)
		return;
	spin_lock_bh(&conn->lock);
	rdsx_link_get_status(link, &status);
	if (READ_ONCE(conn->tx.last_acked) || status.peer_paused || READ_ONCE(link->peer_resumed) ||
	    (conn->peer_congested && list_empty(&conn->tx.sent)) ||
	    (!link->rdsx_peer && link->trans->mr_ops &&
	     time_after(jiffies, link->since + RDSX_LINK_PROVEN)))
		conn->reachable_at = jiffies;
	spin_unlock_bh(&conn->lock);
}

/* Closing has collected the device's last completions and events, so no lock is needed. */
static void rdsx_link_report_late(struct rdsx_link *link)
{
	if (link->cause_replaced)
		rdsx_link_report(link);
}

/*
 * Stops a failed link. Closing a QP can take seconds, and on a dead adapter for ever, so a
 * connection that has other paths does not wait for it. That takes a peer that knows FLUSH.
 *
 * Return: the workqueue to which ->close() is deferred, or NULL if it has returned.
 */
static struct workqueue_struct *rdsx_link_stop(struct rdsx_link *link)
{
	struct workqueue_struct *wq = NULL;

	if (link->conn->paths && link->trans->stop &&
	    (!link->active || link->features & RDSX_FEATURE_JOIN))
		wq = link->trans->stop(link);
	if (wq)
		return wq;
	link->trans->close(link);
	rdsx_link_report_late(link);
	return NULL;
}

/* The link's reference keeps the connection, since rdsx_links_reap() waits for this to return. */
static void rdsx_link_close_work(struct work_struct *work)
{
	struct rdsx_link *link = container_of(work, struct rdsx_link, close_work.work);

	link->trans->close(link);
	WRITE_ONCE(link->closed, true);
	rdsx_link_flushed(link);
}

/* Frees a stopped link, or has it closed and freed later. */
static void rdsx_link_release(struct rdsx_link *link, struct workqueue_struct *wq)
{
	struct rdsx_paths *paths = link->conn->paths;
	enum rdsx_reason reason = link->reason;

	rdsx_link_key_ended(link);
	if (paths) {
		link->path = link->path ?: paths->path;
		reason = rdsx_path_link_ended(link);
	}
	rdsx_history_end(link, reason);
	if (!wq) {
		rdsx_link_free(link);
		return;
	}
	link->path->nr_closing++;
	list_add_tail(&link->req_node, &paths->closing);
	link->close_wq = wq;
	INIT_DELAYED_WORK(&link->close_work, rdsx_link_close_work);
	queue_delayed_work(wq, &link->close_work,
			   link->conn->must_flush ? 0 : rdsx_link_end_delay(link));
}

/*
 * Tears down the connection's link, which has failed.
 *
 * The order matters. The connection goes down first, so that no new ->transmit() call
 * starts, and the running ones are waited for before the link stops. The send queue is rewound
 * only after that, when the link can neither send nor deliver an ACK.
 */
void rdsx_conn_close(struct rdsx_conn *conn)
{
	struct rdsx_link *link = conn->link;
	bool worked = link->active && time_after(jiffies, link->since + HZ);
	struct workqueue_struct *wq;

	if (link->active)
		rdsx_monitor_link_down(link);
	rdsx_conn_update_reachable(link);
	rdsx_conn_count_end(conn, link);
	rdsx_link_count_drop(link);
	if (!rdsx_link_lost_race(link))
		rdsx_link_report(link);
	rdsx_conn_set_state(link, RDSX_CONN_DOWN);
	rdsx_link_await_senders(link);
	wq = rdsx_link_stop(link);
	conn->must_flush |= link->nr_rdma || link->rdma_seq > conn->tx.last_acked;
	rdsx_transfers_exit(link);
	rdsx_rx_set_refusing(link, false);
	rdsx_reassembly_free(&conn->rx);
	/*
	 * A plain TCP link that never comes up still delivers datagrams when it closes. If
	 * the next link is one, it must not inherit this link's peer incarnation.
	 */
	conn->rx.incarnation = 0;
	/* A peer that has fallen silent is probably dead, and must not queue with live ones. */
	if (link->active)
		conn->retries = link->reason == RDSX_REASON_SILENT;
	else if (conn->retries < U16_MAX)
		conn->retries++;
	if (link->active || link->must_reconnect)
		conn->must_reconnect = link->must_reconnect;
	/* Only an administrator can end NAT, so the delay goes straight to its maximum. */
	if (link->reason == RDSX_REASON_NAT)
		conn->backoff = READ_ONCE(conn->rn->settings.reconnect_max);
	/*
	 * A link that came up only to fail at once counts as a failed attempt, unless the peer
	 * has refused an RDMA operation: that is not repeated.
	 */
	worked |= conn->tx.last_acked;
	/* A link that never came up has sent nothing. A dead peer has many, and a long queue. */
	if (link->active)
		worked |= rdsx_txq_rewind(conn, link->reason);
	rdsx_conn_back_off(conn, worked);
	/* Orphans expire only while not up, and the next link may come up before the next check. */
	rdsx_orphans_expire(conn);
	rdsx_link_release(link, wq);
}

/* Tears down a failed link that the connection has not taken. */
void rdsx_spare_close(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	rdsx_link_count_drop(link);
	if (link->reason != RDSX_REASON_SUPERSEDED) {
		rdsx_link_report(link);
		if (conn->state != RDSX_CONN_UP && conn->retries < U16_MAX)
			conn->retries++;
	}
	rdsx_link_release(link, rdsx_link_stop(link));
}

/* Frees the links whose deferred ->close() has returned. */
void rdsx_links_reap(struct rdsx_conn *conn)
{
	struct rdsx_link *link, *next;

	list_for_each_entry_safe(link, next, &conn->paths->closing, req_node) {
		if (!READ_ONCE(link->closed))
			continue;
		flush_work(&link->close_work.work);
		rdsx_link_report_late(link);
		link->path->nr_closing--;
		list_del(&link->req_node);
		rdsx_link_free(link);
	}
}
