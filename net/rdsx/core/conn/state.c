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
#include "path.h"

/* A peer that takes a joined link gives up its usual attempt, whose request may yet arrive. */
#define RDSX_STALE_REQ_TIME	(3 * HZ)

static void rdsx_conn_open(struct rdsx_link *link)
{
	rdsx_conn_set_link(link);
	rdsx_link_open(link, link->conn->retries);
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

/* Return: whether @req, which is no JOIN, replaces the connection's link. */
static bool rdsx_conn_superseded_by(struct rdsx_link *link, struct rdsx_link *req)
{
	if (req->conn->paths && rdsx_path_clogged(req->conn->paths->path, true))
		return false;
	if (!link || rdsx_link_failed(link))
		return true;
	if (!link->joined)
		return req->trans->superseded_by(link, req);
	if (!req->connect_back)
		return !req->rdsx_peer || (!rdsx_link_is_heard(link) &&
					   time_after(jiffies, link->since + RDSX_STALE_REQ_TIME));
	/* If the peer has restarted, the probe ends the link. */
	rdsx_link_send(link, RDSX_LINK_DUE_PROBE);
	return false;
}

static void rdsx_conn_handle_req(struct rdsx_conn *conn, struct rdsx_link *req)
{
	struct rdsx_link *link = conn->link;
	u64 best;

	/* The keys may have changed since the listener looked at the request. */
	if (rdsx_session_rank(conn->rn, &req->session, &best) == RDSX_SESSION_FORBIDDEN)
		rdsx_link_fail(req, RDSX_REASON_KEY_CHANGED);
	if (rdsx_link_failed(req) || READ_ONCE(conn->rn->dying) ||
	    !(req->joined ? rdsx_spare_accept(req) : rdsx_conn_superseded_by(link, req))) {
		rdsx_link_fail(req, RDSX_REASON_SUPERSEDED);
		req->trans->close(req);
		rdsx_link_free(req);
		return;
	}
	if (req->joined)
		return;
	/* A peer that had a link up would not ask for this one. */
	if (!req->connect_back)
		rdsx_spares_fail(conn, RDSX_REASON_SUPERSEDED);
	if (link) {
		rdsx_link_fail(link, RDSX_REASON_SUPERSEDED);
		rdsx_conn_close(conn);
	}
	rdsx_conn_open(req);
}

static void rdsx_conn_connect(struct rdsx_conn *conn)
{
	unsigned long latest = jiffies + READ_ONCE(conn->rn->settings.reconnect_max);

	if (conn->paths && rdsx_path_clogged(conn->paths->path, false))
		return;
	/* reconnect_max may have been lowered since the delay began. */
	if (time_after(conn->reconnect_at, latest))
		conn->reconnect_at = latest;
	if (time_after_eq(jiffies, conn->reconnect_at)) {
		struct rdsx_link *link = rdsx_link_alloc(conn, conn->key.type);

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
 * the timer and the connection that this falls back to can still queue the work item. Those are
 * therefore stopped before a pending run of the work item is cancelled.
 */
static bool rdsx_conn_try_free(struct rdsx_conn *conn)
{
	struct rdsx_laddr *laddr = conn->laddr;

	if (!rdsx_conn_unlink(conn))
		return false;
	rdsx_fallback_end(conn);
	timer_delete_sync(&conn->timer);
	cancel_work(&conn->work);

	rdsx_count(conn->rn, CONN_FREED);
	rdsx_share_add(conn->share, RDSX_RES_CONNS, -1);
	rdsx_share_put(conn->share);
	kfree(conn->stats.reset_cause);
	kfree(conn->stats.attempt_cause);
	kfree(conn->tx.fair);
	kfree(conn->paths);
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
 * Return: false if the connection has been freed. @wanted is one more reason to connect.
 */
static bool rdsx_conn_while_down(struct rdsx_conn *conn, bool wanted)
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

	wanted |= rdsx_monitor_service(conn) || !rdsx_txq_empty(&conn->tx) ||
		  READ_ONCE(conn->peer_congested) || conn->cong_sent ||
		  (conn->must_reconnect && !idle);
	if (conn->paths)
		rdsx_spares_connect(conn, wanted);
	if (wanted) {
		if (!rdsx_key_needs_join(&conn->key))
			rdsx_conn_connect(conn);
	} else if (!idle) {
		rdsx_conn_wake_at(conn, idle_at);
	} else if (!rdsx_seq_may_repeat(&conn->rx) && !atomic_read(&conn->cong_ports) &&
		   !conn->fallback) {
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
	if (conn->paths) {
		rdsx_spares_fail(conn, RDSX_REASON_UNLOAD);
		rdsx_spares_service(conn);
	}
	rdsx_txq_drop(conn, RDSX_COUNT_SEND_DROP_CLOSED, rdsx_match_all);
	if (!rdsx_conn_try_free(conn))
		rdsx_conn_wake_at(conn, jiffies + 1);
}

static void rdsx_conn_service_link(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	/*
	 * The link may have failed while it was still a queued connection request.
	 * rdsx_link_fail() wakes the work item only once, and that wake-up may be used up.
	 */
	if (rdsx_link_failed(link)) {
		rdsx_conn_wake(conn);
		return;
	}
	rdsx_txq_ack_timer(conn);
	rdsx_rx_service(link);
	if (link->active) {
		rdsx_flush_service(link);
		rdsx_responder_service(link);
		rdsx_transfer_service(link);
	}
	link->trans->service(link);
	rdsx_monitor_service(conn);
}

void rdsx_conn_work(struct work_struct *work)
{
	struct rdsx_conn *conn = container_of(work, struct rdsx_conn, work);
	struct rdsx_link *req;
	bool wanted;

	rdsx_paths_update(conn, false);
	if (conn->link && rdsx_link_failed(conn->link))
		rdsx_conn_close(conn);
	rdsx_txq_set_fair(conn);
	while ((req = rdsx_conn_next_req(conn)))
		rdsx_conn_handle_req(conn, req);

	if (READ_ONCE(conn->rn->dying)) {
		rdsx_conn_destroy(conn);
		return;
	}
	if (conn->paths) {
		rdsx_spares_service(conn);
		rdsx_failover_service(conn);
		rdsx_failback_service(conn);
	}
	rdsx_purge_parked_ops(conn);
	rdsx_orphans_expire(conn);
	wanted = rdsx_fallback_service(conn);
	if (!conn->link && !rdsx_conn_while_down(conn, wanted))
		return;

	if (conn->link) {
		rdsx_conn_service_link(conn->link);
		if (conn->paths)
			rdsx_spares_connect(conn, true);
	}
	rdsx_rekey_service(conn);
	if (conn->paths)
		rdsx_paths_report(conn);
	rdsx_fallback_announce(conn);
}
