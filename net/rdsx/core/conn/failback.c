// SPDX-License-Identifier: GPL-2.0
/*
 * Planned moves: back to a better path, or off one that is drained or no longer listed.
 *
 * A move must break off no RDMA operation. So an end begins no more of them, waits for those in
 * flight, and sends DRAIN on the spare. The peer does the same, and then takes that spare.
 */
#include "path.h"

/* How long each end waits for its operations. */
#define RDSX_DRAIN_TIMEOUT	HZ

static void rdsx_find_rdma_in_flight(struct rdsx_dgram *dgram, void *found)
{
	*(bool *)found |= rdsx_dgram_rdma_in_flight(dgram);
}

bool rdsx_link_has_rdma_in_flight(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	bool found;

	spin_lock_bh(&conn->lock);
	found = !list_empty(&link->transfers.waiting) || link->nr_rdma;
	rdsx_txq_for_each(conn, rdsx_find_rdma_in_flight, &found);
	spin_unlock_bh(&conn->lock);
	return found;
}

/* Probes a better path's spare. Return: whether it has answered for long enough. */
static bool rdsx_path_recovered(struct rdsx_conn *conn, struct rdsx_path *path)
{
	unsigned long period = RDSX_FAILOVER_INTERVALS * rdsx_failover_interval(conn);
	unsigned long delay = rdsx_path_failback_delay(conn, path);
	bool answered = time_after_eq(READ_ONCE(path->link->last_rx), path->probed_at);

	if (!path->suspect)
		return true;
	if (!delay)
		return false;
	if (!answered && time_after_eq(jiffies, path->probed_at + period))
		path->good_since = jiffies;
	if (answered && time_after_eq(jiffies, path->good_since + delay))
		return true;
	if (answered && time_after_eq(jiffies, path->probed_at + period))
		rdsx_spare_probe(path->link);
	rdsx_conn_wake_at(conn, jiffies + rdsx_failover_interval(conn));
	return false;
}

/* Return: the spare to move to, or NULL. */
static struct rdsx_link *rdsx_failback_choose(struct rdsx_conn *conn)
{
	struct rdsx_link *best = rdsx_spare_best(conn->paths, false);
	const struct rdsx_path *in_use = rdsx_path_current(conn);

	if (!best || best->path->rank >= in_use->rank)
		return NULL;
	/* The peer does not know of these two. */
	if (in_use->drained || (!in_use->listed && !conn->paths->listed))
		return best;
	return rdsx_conn_leads(conn) && rdsx_path_recovered(conn, best->path) ? best : NULL;
}

static struct rdsx_link *rdsx_spare_drained_by_peer(struct rdsx_paths *paths)
{
	struct rdsx_path *path;

	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		if (rdsx_path_spare(path) && test_bit(RDSX_LINK_DUE_DRAIN, &path->link->received))
			return path->link;
	return NULL;
}

static void rdsx_failback_advance(struct rdsx_conn *conn, bool asked)
{
	struct rdsx_paths *paths = conn->paths;
	bool late = time_after_eq(jiffies, paths->deadline);

	if (!late && !paths->drain_sent && rdsx_link_has_rdma_in_flight(conn->link)) {
		rdsx_conn_wake_at(conn, jiffies + RDSX_DRAIN_POLL);
	} else if (asked) {
		rdsx_conn_take(paths->target, RDSX_REASON_MOVED);
	} else if (!paths->drain_sent) {
		paths->drain_sent = true;
		paths->deadline = jiffies + 2 * RDSX_DRAIN_TIMEOUT;
		rdsx_link_send(paths->target, RDSX_LINK_DUE_DRAIN);
		rdsx_conn_wake_at(conn, paths->deadline);
	} else if (late) {
		rdsx_link_fail(paths->target, RDSX_REASON_SILENT);
	} else {
		rdsx_conn_wake_at(conn, paths->deadline);
	}
}

/* The work item calls this for a connection that has paths, and then lets the transport send. */
void rdsx_failback_service(struct rdsx_conn *conn)
{
	struct rdsx_paths *paths = conn->paths;
	struct rdsx_link *link = conn->link, *asked, *target;

	if (conn->state != RDSX_CONN_UP) {
		paths->target = NULL;
		return;
	}
	asked = rdsx_spare_drained_by_peer(paths);
	target = asked ?: paths->target ?: rdsx_failback_choose(conn);
	if (target && !paths->target) {
		paths->deadline = jiffies + RDSX_DRAIN_TIMEOUT;
		paths->drain_sent = false;
	}
	paths->target = target;

	rdsx_link_set_stopped(link, RDSX_STOP_RDMA, target || link->closing);
	if (target)
		rdsx_failback_advance(conn, asked);
}
