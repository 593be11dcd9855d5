// SPDX-License-Identifier: GPL-2.0
/*
 * Leaving a link that has failed or fallen silent for a spare.
 *
 * To take a spare, an end stops its link for good, rewinds, and sends TAKE. It sends data only
 * when it has the peer's TAKE too. So both ends use the links in the same order, which the
 * duplicate filter relies on. If the two choose differently, the higher number wins, and
 * between equal numbers the leader's choice. selftests/unit/model/failover.pml checks this.
 */
#include "path.h"

static bool rdsx_peer_has_taken(const struct rdsx_link *link)
{
	/* Pairs with the barrier in rdsx_rx_path_control(). */
	return test_bit_acquire(RDSX_LINK_DUE_TAKE, &link->received);
}

/* Both ends have taken the connection's link. */
static void rdsx_conn_taken(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_paths *paths = conn->paths;

	paths->take = max(paths->take, READ_ONCE(link->peer_take));
	link->path->suspect = false;
	link->path->retries = 0;
	rdsx_conn_up(link);
	if (!conn->stats.resets && !link->path->rank)
		return;
	if (paths->planned)
		rdsx_count(conn->rn, CONN_MOVED);
	else
		rdsx_count(conn->rn, CONN_FAILOVER);
	pr_info_ratelimited("%pI6c to %pI6c, TOS %u, lane %u: now on %s from %pI6c to %pI6c%s%s\n",
			    &conn->tuple.laddr, &conn->tuple.faddr, conn->key.tos, conn->key.lane,
			    link->trans->name, &link->addrs.laddr, &link->addrs.faddr,
			    paths->planned || !conn->stats.reason ? "" : ": ",
			    paths->planned || !conn->stats.reason ? "" :
			    rdsx_reason_text(conn->stats.reason));
}

/* Makes a spare the connection's link. The present one, if there is one, ends for @reason. */
void rdsx_conn_take(struct rdsx_link *link, enum rdsx_reason reason)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_paths *paths = conn->paths;

	if (conn->link) {
		rdsx_link_fail(conn->link, conn->link->up ? reason : RDSX_REASON_SUPERSEDED);
		rdsx_conn_close(conn);
	}
	paths->target = NULL;
	paths->silence = (struct rdsx_silence) { .last_probe = jiffies };
	paths->take = max(paths->take + 1, READ_ONCE(link->peer_take));

	link->take = paths->take;
	link->since = jiffies;
	rdsx_conn_set_link(link);
	rdsx_conn_adopt(link);
	/* Hands conn->rx to the link. Pairs with the acquire in rdsx_link_is_spare(). */
	smp_store_release(&link->spare, false);
	rdsx_link_send(link, RDSX_LINK_DUE_TAKE);
	if (rdsx_peer_has_taken(link))
		rdsx_conn_taken(link);
	else
		rdsx_link_wake_at(link, jiffies + rdsx_failover_interval(conn));
}

/* Return: the spare whose TAKE we must follow, or NULL. */
static struct rdsx_link *rdsx_spare_taken_by_peer(struct rdsx_conn *conn)
{
	struct rdsx_link *link, *last = NULL;
	struct rdsx_paths *paths = conn->paths;
	struct rdsx_path *path;

	for (path = paths->path; path < rdsx_paths_end(paths); path++) {
		link = rdsx_path_spare(path);
		if (link && rdsx_peer_has_taken(link) &&
		    (!last || READ_ONCE(link->peer_take) > READ_ONCE(last->peer_take)))
			last = link;
	}
	if (!last || !conn->link || !conn->link->up)
		return last;
	if (READ_ONCE(last->peer_take) == paths->take)
		return rdsx_conn_leads(conn) ? NULL : last;
	return READ_ONCE(last->peer_take) > paths->take ? last : NULL;
}

/* Return: whether the peer owes us something, or may have left the link, so that silence counts. */
static bool rdsx_conn_waits(struct rdsx_conn *conn)
{
	struct rdsx_path *path;

	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
		if (rdsx_path_spare(path) && rdsx_peer_has_taken(path->link))
			return true;
	return !conn->link->active || !rdsx_txq_empty(&conn->tx) ||
	       READ_ONCE(conn->peer_congested) || rdsx_monitor_any(&conn->monitor);
}

/*
 * After one interval of silence we probe the link, and after two the spares. A host that has
 * stalled answers on all of them at once. So the link is left only if it stays silent for a
 * whole interval after a spare has answered.
 *
 * Return: the spare to take, or NULL.
 */
static struct rdsx_link *rdsx_failover_check_silence(struct rdsx_link *link)
{
	struct rdsx_paths *paths = link->conn->paths;
	struct rdsx_link *spare;
	struct rdsx_path *path;

	if (!rdsx_conn_waits(link->conn) || !(link->features & RDSX_FEATURE_JOIN) ||
	    (!paths->listed && rdsx_link_is_home(link))) {
		paths->silence.intervals = 0;
		return NULL;
	}
	if (!rdsx_silence_grew(link, &paths->silence, rdsx_link_last_heard(link),
			       rdsx_failover_interval(link->conn)))
		return NULL;

	if (paths->silence.intervals == 1) {
		rdsx_link_send(link, RDSX_LINK_DUE_PROBE);
	} else if (paths->silence.intervals == 2) {
		paths->spares_probed_at = jiffies;
		paths->spare_answered = false;
		for (path = paths->path; path < rdsx_paths_end(paths); path++)
			if (rdsx_path_spare(path))
				rdsx_spare_probe(path->link);
	} else {
		spare = rdsx_spare_best(paths, true);
		if (paths->spare_answered && spare)
			return spare;
		paths->spare_answered = spare;
	}
	return NULL;
}

/* Return: why the connection must leave its link at once, or RDSX_REASON_NONE. */
static enum rdsx_reason rdsx_conn_link_lost(const struct rdsx_conn *conn)
{
	if (!conn->link || !conn->link->up || rdsx_link_failed(conn->link))
		return RDSX_REASON_SUPERSEDED;
	return rdsx_path_current(conn)->unusable;
}

/* The work item calls this for a connection that has paths, after it has run the spares. */
void rdsx_failover_service(struct rdsx_conn *conn)
{
	struct rdsx_link *link = conn->link, *spare;
	struct rdsx_paths *paths = conn->paths;
	enum rdsx_reason reason;

	if (link && link->joined && !link->active && !rdsx_link_failed(link) &&
	    rdsx_peer_has_taken(link))
		rdsx_conn_taken(link);

	spare = rdsx_spare_taken_by_peer(conn);
	if (spare) {
		rdsx_conn_take(spare, RDSX_REASON_DISCONNECTED);
		return;
	}
	reason = rdsx_conn_link_lost(conn);
	if (reason) {
		spare = paths->target ? rdsx_path_spare(paths->target->path) : NULL;
		spare = spare ?: rdsx_spare_best(paths, false);
	}
	if (!spare && link && link->up) {
		spare = rdsx_failover_check_silence(link);
		reason = RDSX_REASON_SILENT;
	}
	if (spare)
		rdsx_conn_take(spare, reason);
}
