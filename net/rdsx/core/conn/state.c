// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's state machine.
 *
 *	DOWN --connect or accept--> CONNECTING --handshake--> UP
 *	  ^------------------ the link fails -----------------'
 *
 * Only the connection's work item changes the state. Everybody else records
 * what happened and wakes it; it then works out afresh what is due.
 */
#include <linux/random.h>

#include "conn.h"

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
	return !link->up && link->reason == RDSX_REASON_SUPERSEDED;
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
	conn->link = down ? NULL : link;
	if (down && !rdsx_link_lost_race(link)) {
		conn->stats.resets += link->up;
		conn->stats.failed_attempts += !link->up;
		rdsx_txq_throttle(conn, false);
	}
	spin_unlock_bh(&conn->lock);

	trace_rdsx_state(&link->tuple, rdsx_state_texts[state],
			 rdsx_reason_text(down ? link->reason : RDSX_REASON_NONE));
	blocking_notifier_call_chain(&rdsx_conn_state_chain, state, conn);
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
	conn->rx.incarnation = peer_incarnation;
	rdsx_monitor_link_up(link, peer_incarnation);
	conn->was_up = true;
	link->since = jiffies;
	link->heartbeat.last_probe = link->since;
	WRITE_ONCE(link->last_ack, link->since);
	WRITE_ONCE(link->last_rx, link->since);
	/* Pairs with the acquire in rdsx_info_links(), which then describes the link. */
	smp_store_release(&link->up, true);
	rdsx_conn_set_state(link, RDSX_CONN_UP);
	rdsx_count(conn->rn, CONN_ESTABLISHED);
}
EXPORT_SYMBOL_GPL(rdsx_link_up);

/* The jitter keeps a cluster's hosts from reconnecting in step, and two from racing again. */
static void rdsx_conn_back_off(struct rdsx_conn *conn, bool worked)
{
	const struct rdsx_settings *settings = &conn->rn->settings;
	unsigned long ceiling = max(worked ? 0 : 2 * conn->backoff,
				    READ_ONCE(settings->reconnect_min));

	conn->backoff = min(ceiling, READ_ONCE(settings->reconnect_max));
	conn->reconnect_at = jiffies + conn->backoff - get_random_long() % (conn->backoff / 2 + 2);
}

static void rdsx_conn_count_end(struct rdsx_conn *conn, const struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr unknown;

	if (link->up)
		rdsx_count(conn->rn, CONN_RESET);
	else if (!rdsx_link_lost_race(link))
		rdsx_count(conn->rn, CONN_ATTEMPT_FAILED);
	if (link->reason == RDSX_REASON_BAD_CHECKSUM)
		rdsx_count_drop(conn->rn, RDSX_COUNT_RECV_DROP_BAD_CHECKSUM, &link->tuple,
				&unknown);
}

/*
 * Records whether an ending link has shown the peer to be reachable. A handshake alone does
 * not show that: with a wrong MTU each link comes up, and fails on its first long frame.
 */
static void rdsx_conn_update_reachable(struct rdsx_link *link)
{
	struct rdsx_link_status status = {};
	struct rdsx_conn *conn = link->conn;

	if (!link->up)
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

/*
 * Tears down the connection's link, which has failed. Every opened link ends here.
 *
 * The order matters. The connection goes down first, so that no new ->transmit() call
 * starts, and the running ones are waited for before ->close(). The send queue is rewound
 * only after ->close(), when the link can neither send nor deliver an ACK.
 */
static void rdsx_conn_close(struct rdsx_conn *conn)
{
	struct rdsx_link *link = conn->link;
	bool worked = link->up && time_after(jiffies, link->since + HZ);

	if (link->up)
		rdsx_monitor_link_down(link);
	rdsx_conn_update_reachable(link);
	rdsx_conn_count_end(conn, link);
	if (!rdsx_link_lost_race(link))
		rdsx_link_report(link);
	rdsx_conn_set_state(link, RDSX_CONN_DOWN);
	rdsx_link_await_senders(link);
	link->trans->close(link);
	/* Closing has collected the device's last completions and events, so no lock is needed. */
	if (link->cause_replaced)
		rdsx_link_report(link);
	rdsx_rx_set_refusing(link, false);
	rdsx_reassembly_free(&conn->rx);
	/*
	 * A plain TCP link that never comes up still delivers datagrams when it closes. If
	 * the next link is one, it must not inherit this link's peer incarnation.
	 */
	conn->rx.incarnation = 0;
	/* A peer that has fallen silent is probably dead, and must not queue with live ones. */
	if (link->up)
		conn->retries = link->reason == RDSX_REASON_SILENT;
	else if (conn->retries < U16_MAX)
		conn->retries++;
	if (link->up || link->must_reconnect)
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
	if (link->up)
		worked |= rdsx_txq_rewind(conn, link->reason);
	rdsx_conn_back_off(conn, worked);
	/* Orphans expire only while not up, and the next link may come up before the next check. */
	rdsx_orphans_expire(conn);
	rdsx_link_free(link);
}

static void rdsx_conn_open(struct rdsx_link *link)
{
	link->uid = link->conn->share->uid;
	link->retries = link->conn->retries;
	link->was_up = link->conn->was_up;
	atomic_set(&link->conn->cong_map_due, 1);
	rdsx_conn_set_state(link, RDSX_CONN_CONNECTING);
	link->trans->open(link);
}

static struct rdsx_link *rdsx_conn_next_req(struct rdsx_conn *conn)
{
	struct rdsx_link *req;

	spin_lock_bh(&conn->lock);
	req = list_first_entry_or_null(&conn->reqs, struct rdsx_link, req_node);
	if (req) {
		list_del(&req->req_node);
		WRITE_ONCE(conn->nr_reqs, conn->nr_reqs - 1);
	}
	spin_unlock_bh(&conn->lock);
	return req;
}

static void rdsx_conn_handle_req(struct rdsx_conn *conn, struct rdsx_link *req)
{
	struct rdsx_link *link = conn->link;

	if (rdsx_link_failed(req) || READ_ONCE(conn->rn->dying) ||
	    (link && !rdsx_link_failed(link) && !req->trans->superseded_by(link, req))) {
		rdsx_link_fail(req, RDSX_REASON_SUPERSEDED);
		req->trans->close(req);
		rdsx_link_free(req);
		return;
	}
	if (link) {
		rdsx_link_fail(link, RDSX_REASON_SUPERSEDED);
		rdsx_conn_close(conn);
	}
	rdsx_conn_open(req);
}

static void rdsx_conn_connect(struct rdsx_conn *conn)
{
	unsigned long latest = jiffies + READ_ONCE(conn->rn->settings.reconnect_max);

	/* reconnect_max may have been lowered since the delay began. */
	if (time_after(conn->reconnect_at, latest))
		conn->reconnect_at = latest;
	if (time_after_eq(jiffies, conn->reconnect_at)) {
		struct rdsx_link *link = rdsx_link_alloc(conn);

		if (!IS_ERR(link)) {
			rdsx_conn_open(link);
			return;
		}
		rdsx_conn_back_off(conn, false);
	}
	rdsx_conn_wake_at(conn, conn->reconnect_at);
}

/*
 * Frees an unused connection. If this succeeds, the calling work item must not touch the
 * connection again.
 *
 * Waking a connection takes a reference or laddr->lock, so after rdsx_conn_unlink() only
 * the timer can still queue the work item. The timer is therefore stopped before a pending
 * run of the work item is cancelled.
 */
static bool rdsx_conn_try_free(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;

	if (!rdsx_conn_unlink(conn))
		return false;
	timer_delete_sync(&conn->timer);
	cancel_work(&conn->work);

	rdsx_count(conn->rn, CONN_FREED);
	rdsx_share_add(conn->share, RDSX_RES_CONNS, -1);
	rdsx_share_put(conn->share);
	kfree(conn->stats.reset_cause);
	kfree(conn->stats.attempt_cause);
	kfree(conn->tx.fair);
	kfree(conn->cong_map);
	kfree(conn->peer_cong_map);
	kfree_rcu(conn, rcu);
	rdsx_laddr_put(laddr);
	return true;
}

/* Matches pongs, which have no socket to cancel them. */
static bool rdsx_match_pong(const struct rdsx_dgram *dgram)
{
	return !dgram->tx.sp;
}

/*
 * Reconnects, waits, or frees a connection that has no link.
 *
 * A sender that is blocked by a congestion map queues nothing, so a bit set in either end's
 * map is a reason to connect. That ends after idle_timeout: we then forget the peer's map,
 * and a peer that is still alive connects to get ours.
 *
 * Return: false if the connection has been freed.
 */
static bool rdsx_conn_while_down(struct rdsx_conn *conn)
{
	/* A connection that was never up has no state worth keeping, and anybody can create one. */
	unsigned long idle_at = conn->changed +
				(conn->was_up ? READ_ONCE(conn->rn->settings.idle_timeout) : HZ);
	bool idle = time_after_eq(jiffies, idle_at);

	if (idle && conn->was_up) {
		conn->cong_sent = false;
		rdsx_cong_map_forget(conn);
		if (conn->tx.pongs)
			rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_IDLE, rdsx_match_pong);
	}

	if (rdsx_monitor_service(conn) || !rdsx_txq_empty(&conn->tx) ||
	    READ_ONCE(conn->peer_congested) || conn->cong_sent ||
	    (conn->must_reconnect && !idle)) {
		rdsx_conn_connect(conn);
	} else if (!idle) {
		rdsx_conn_wake_at(conn, idle_at);
	} else if (!rdsx_seq_may_repeat(&conn->rx) && !atomic_read(&conn->cong_ports)) {
		/*
		 * The connection stays as a duplicate filter while the peer may retransmit. A
		 * congested port holds it too, and wakes it on clearing.
		 */
		if (rdsx_conn_try_free(conn))
			return false;
		rdsx_conn_wake_at(conn, jiffies + HZ);
	}
	return true;
}

static bool rdsx_match_all(const struct rdsx_dgram *dgram)
{
	return true;
}

static void rdsx_conn_destroy(struct rdsx_conn *conn)
{
	if (conn->link) {
		rdsx_link_fail(conn->link, RDSX_REASON_UNLOAD);
		rdsx_conn_close(conn);
	}
	rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_all);
	if (!rdsx_conn_try_free(conn))
		rdsx_conn_wake_at(conn, jiffies + 1);
}

void rdsx_conn_work(struct work_struct *work)
{
	struct rdsx_conn *conn = container_of(work, struct rdsx_conn, work);
	struct rdsx_link *req;

	if (conn->link && rdsx_link_failed(conn->link))
		rdsx_conn_close(conn);
	rdsx_txq_set_fair(conn);
	while ((req = rdsx_conn_next_req(conn)))
		rdsx_conn_handle_req(conn, req);

	if (READ_ONCE(conn->rn->dying)) {
		rdsx_conn_destroy(conn);
		return;
	}
	rdsx_orphans_expire(conn);
	if (!conn->link && !rdsx_conn_while_down(conn))
		return;
	if (!conn->link)
		return;

	/*
	 * The link may have failed while it was still a queued connection request.
	 * rdsx_link_fail() wakes the work item only once, and that wake-up may be used up.
	 */
	if (rdsx_link_failed(conn->link)) {
		rdsx_conn_wake(conn);
		return;
	}
	rdsx_txq_ack_timer(conn);
	rdsx_rx_service(conn->link);
	conn->link->trans->service(conn->link);
	rdsx_monitor_service(conn);
}
