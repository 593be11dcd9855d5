// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a link on each of a connection's paths.
 *
 * The leader, which has the lower address, keeps the spares up. The other end tries a path once
 * when it has become possible, and otherwise only while it needs a better link than it has.
 */
#include "path.h"

/* Two attempts cross only if the first is younger than this. */
#define RDSX_RACE_TIME		HZ
/* A spare that we have no use for lasts this long, since the peer may be about to take it. */
#define RDSX_SPARE_GRACE	HZ
/* A transport waits longer for a handshake than a path that has healed should go unused. */
#define RDSX_JOIN_TIMEOUT_MIN	HZ
#define RDSX_JOIN_TIMEOUT_MAX	(5 * HZ)

void rdsx_spare_probe(struct rdsx_link *link)
{
	link->path->probed_at = jiffies;
	cmpxchg(&link->probed, 0, ktime_to_us(ktime_get()) | 1);
	rdsx_link_send(link, RDSX_LINK_DUE_PROBE);
}

static void rdsx_spare_open(struct rdsx_link *link, struct rdsx_path *path)
{
	path->link = link;
	link->path = path;
	link->stopped = RDSX_STOP_ALL;
	WRITE_ONCE(link->spare, true);
	rdsx_link_open(link, path->retries);
	/* The link may have failed as a request, or have come up already. */
	rdsx_conn_wake(link->conn);
}

/* Return: whether the RDMA path that @path stands in for has a link that works. */
static bool rdsx_substitute_needless(struct rdsx_conn *conn, const struct rdsx_path *path)
{
	const struct rdsx_path *rdma = rdsx_path_rdma_of(conn->paths, path);

	return rdma && (rdma == rdsx_path_current(conn) ? !rdsx_conn_lacks_link(conn) :
							  !!rdsx_path_spare(rdma));
}

/* Return: whether that RDMA path has had its chance. */
static bool rdsx_substitute_due(struct rdsx_conn *conn, const struct rdsx_path *path)
{
	const struct rdsx_path *rdma = rdsx_path_rdma_of(conn->paths, path);

	return !rdma || rdma->unusable || rdma->retries ||
	       (rdma == rdsx_path_current(conn) &&
		(conn->link->up || rdsx_link_overdue(conn->link, RDSX_JOIN_TIMEOUT_MIN)));
}

/* Return: whether @path may have a link. Any path is better than none that works. */
static bool rdsx_path_wanted(struct rdsx_conn *conn, const struct rdsx_path *path, bool urgent)
{
	if (path->substitute && !READ_ONCE(conn->rn->settings.tcp_fallback))
		return false;
	if (urgent)
		return true;
	return !path->drained && !(path->substitute && rdsx_substitute_needless(conn, path));
}

/* Return: whether the peer's JOIN has become a spare. Otherwise the caller rejects it. */
bool rdsx_spare_accept(struct rdsx_link *req)
{
	struct rdsx_conn *conn = req->conn;
	struct rdsx_path *path;
	struct rdsx_link *old;

	if (!rdsx_paths_update(conn, true))
		return false;
	path = rdsx_path_get(conn, &req->addrs.laddr, &req->addrs.faddr, req->trans->mr_ops);
	if (!path || rdsx_path_clogged(path, true) ||
	    !rdsx_path_wanted(conn, path, req->urgent || !path->drained))
		return false;

	/* An attempt that the peer has given up on a silent path may arrive when that heals. */
	old = path->link;
	if (old && rdsx_link_is_heard(old))
		return false;
	/* If both ends have joined the path at once, the leader's link stays. */
	if (old && !old->passive && rdsx_conn_leads(conn) && !rdsx_link_failed(old) &&
	    time_before(jiffies, old->since + RDSX_RACE_TIME))
		return false;
	if (old) {
		rdsx_link_fail(old, RDSX_REASON_SUPERSEDED);
		if (old == conn->link)
			rdsx_conn_close(conn);
		else
			rdsx_spare_close(old);
	}
	path->type = req->trans->type;
	rdsx_spare_open(req, path);
	return true;
}

/* A spare that shows a new incarnation of the peer ends all links to the old one. */
static void rdsx_spare_came_up(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_path *path;

	if (!(link->features & RDSX_FEATURE_JOIN)) {
		rdsx_link_fail(link, RDSX_REASON_BAD_HANDSHAKE);
		return;
	}
	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++) {
		struct rdsx_link *other = path->link;

		if (other && other->up && other->peer_incarnation != link->peer_incarnation)
			rdsx_link_fail(other, RDSX_REASON_SUPERSEDED);
	}
	if (conn->link && conn->link->up && conn->link->peer_incarnation != link->peer_incarnation)
		rdsx_link_fail(conn->link, RDSX_REASON_SUPERSEDED);

	link->greeted = true;
	link->path->good_since = jiffies;
	/* On RDMA the initiator waits for the acceptor's first frame. */
	rdsx_spare_probe(link);
}

static void rdsx_spare_check_timeout(struct rdsx_link *link)
{
	unsigned long timeout = min(RDSX_JOIN_TIMEOUT_MIN + link->retries * HZ / 8,
				    RDSX_JOIN_TIMEOUT_MAX);

	if (rdsx_link_overdue(link, timeout))
		rdsx_link_fail(link, RDSX_REASON_TIMEOUT);
}

static void rdsx_spare_check_use(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_path *path = link->path;

	if (path->unusable && path->listed) {
		rdsx_link_fail(link, path->unusable);
		return;
	}
	/* The peer may pair the addresses differently, so an unlisted path can have a use. */
	if (rdsx_path_wanted(conn, path, rdsx_conn_lacks_link(conn)) &&
	    (path->listed || conn->paths->listed))
		return;
	if (time_after_eq(jiffies, link->since + RDSX_SPARE_GRACE))
		rdsx_link_fail(link, RDSX_REASON_MOVED);
	else
		rdsx_link_wake_at(link, link->since + RDSX_SPARE_GRACE);
}

static void rdsx_spare_service(struct rdsx_link *link)
{
	if (!rdsx_link_failed(link))
		link->trans->service(link);
	if (rdsx_link_failed(link))
		rdsx_spare_close(link);
	else if (!link->up || READ_ONCE(link->unconfirmed))
		rdsx_spare_check_timeout(link);
	else if (!link->greeted)
		rdsx_spare_came_up(link);
	else
		rdsx_spare_check_use(link);
}

/* Runs the links that the connection has not taken, and closes those that have failed. */
void rdsx_spares_service(struct rdsx_conn *conn)
{
	struct rdsx_path *path;

	rdsx_links_reap(conn);
	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
		if (path->link && path->link != conn->link)
			rdsx_spare_service(path->link);
}

static void rdsx_spare_connect(struct rdsx_conn *conn, struct rdsx_path *path, bool urgent)
{
	struct rdsx_link *link = ERR_PTR(-ENODEV);

	if (time_before(jiffies, path->connect_at)) {
		rdsx_conn_wake_at(conn, path->connect_at);
		return;
	}
	if (!path->unusable && !rdsx_path_clogged(path, false))
		link = rdsx_link_alloc(conn, path->type);
	if (IS_ERR(link)) {
		/* A path that has never had a device is worth a timer only in need. */
		if (path->had_device || urgent)
			rdsx_conn_wake_at(conn, jiffies + HZ / 2);
		return;
	}
	link->addrs.laddr = path->laddr;
	link->addrs.faddr = path->faddr;
	link->urgent = urgent;
	WRITE_ONCE(link->joined, true);
	rdsx_spare_open(link, path);
}

/* The preferred path gets a start on the others, and the leader on the other end. */
static void rdsx_spares_stagger(struct rdsx_conn *conn)
{
	unsigned long delay = rdsx_failover_interval(conn);
	struct rdsx_path *path;

	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
		path->connect_at = jiffies + (!path->rank ? 0 : rdsx_conn_leads(conn) ? delay :
									   2 * delay);
}

/* Joins the paths that lack a link. @wanted says that the connection has a link or needs one. */
void rdsx_spares_connect(struct rdsx_conn *conn, bool wanted)
{
	struct rdsx_path *path, *in_use = rdsx_path_current(conn);
	bool urgent = rdsx_conn_lacks_link(conn), keep_up;
	struct rdsx_paths *paths = conn->paths;

	if (wanted && !paths->wanted)
		rdsx_spares_stagger(conn);
	paths->wanted = wanted;
	if (!wanted || (conn->state == RDSX_CONN_UP && !(conn->link->features & RDSX_FEATURE_JOIN)))
		return;
	keep_up = rdsx_conn_leads(conn) || urgent || in_use->drained || !in_use->listed;

	for (path = paths->path; path < rdsx_paths_end(paths); path++) {
		if (!path->listed || path->link || path == in_use || (!keep_up && path->retries))
			continue;
		/* The usual handshake has the connection's own path, and reaches any peer. */
		if (path == paths->path && !in_use && !rdsx_key_needs_join(&conn->key))
			continue;
		if (rdsx_path_wanted(conn, path, urgent) &&
		    (!path->substitute || rdsx_substitute_due(conn, path)))
			rdsx_spare_connect(conn, path, urgent);
	}
}
