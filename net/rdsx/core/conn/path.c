// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's paths: finding them, ranking them, and keeping their records.
 *
 * Each address on our line of the hosts file is paired with one on the peer's line that is
 * routed through its interface. A pair has a path on RDMA and one on TCP. Only the work item
 * runs this code.
 */
#include <linux/random.h>

#include "path.h"

/* Routes and RDMA devices change without a word to us, so a scan is good only for so long. */
#define RDSX_SCAN_INTERVAL	HZ
/* A path that fails again so soon after it became active is flapping. */
#define RDSX_FLAP_TIME		(60 * HZ)
#define RDSX_FLAPS_MAX		10
#define RDSX_FAILBACK_MAX	(300UL * HZ)
#define RDSX_CONNECT_DELAY_MIN	DIV_ROUND_UP(HZ, 50)
/* A peer that rejects a path has drained it, or does not list it. It joins when that changes. */
#define RDSX_REJECTED_FACTOR	8

enum rdsx_rank {
	RDSX_RANK_PREFERRED,
	RDSX_RANK_OWN,
	RDSX_RANK_RDMA,
	RDSX_RANK_TCP,
	RDSX_RANK_SUBSTITUTE,
	RDSX_RANK_DRAINED	= 8,
	RDSX_RANK_UNLISTED	= 16,
};

BLOCKING_NOTIFIER_HEAD(rdsx_path_state_chain);

static struct rdsx_path *rdsx_path_find(struct rdsx_paths *paths, const struct in6_addr *laddr,
					const struct in6_addr *faddr, bool rdma)
{
	struct rdsx_path *path;

	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		if (path->rdma == rdma && ipv6_addr_equal(&path->laddr, laddr) &&
		    ipv6_addr_equal(&path->faddr, faddr))
			return path;
	return NULL;
}

/* Return: the path on RDMA that has the addresses of @path, or NULL. */
struct rdsx_path *rdsx_path_rdma_of(struct rdsx_paths *paths, const struct rdsx_path *path)
{
	return rdsx_path_find(paths, &path->laddr, &path->faddr, true);
}

/* Finds a path, or adds it as one that is not listed. Return: NULL if there is no room. */
struct rdsx_path *rdsx_path_get(struct rdsx_conn *conn, const struct in6_addr *laddr,
				const struct in6_addr *faddr, bool rdma)
{
	struct rdsx_paths *paths = conn->paths;
	struct rdsx_path *path = rdsx_path_find(paths, laddr, faddr, rdma);

	if (path)
		return path;
	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		if (!path->listed && !path->link && !path->nr_closing &&
		    paths->count == RDSX_PATHS_MAX)
			break;
	if (path == paths->path + RDSX_PATHS_MAX)
		return NULL;

	spin_lock_bh(&conn->lock);
	*path = (struct rdsx_path) {
		.laddr = *laddr,
		.faddr = *faddr,
		.rdma = rdma,
		.home = ipv6_addr_equal(laddr, &conn->tuple.laddr) &&
			ipv6_addr_equal(faddr, &conn->tuple.faddr),
		.type = rdma ? RDS_TRANS_IB : RDS_TRANS_TCP,
		.rank = RDSX_RANK_UNLISTED,
		.connect_at = jiffies,
		.changed = jiffies,
	};
	paths->count += paths->count < RDSX_PATHS_MAX;
	spin_unlock_bh(&conn->lock);
	return path;
}

static void rdsx_paths_add_pair(struct rdsx_conn *conn, const struct in6_addr *laddr,
				const struct in6_addr *faddr)
{
	int rdma;

	for (rdma = true; rdma >= false; rdma--) {
		struct rdsx_path *path = rdsx_path_get(conn, laddr, faddr, rdma);

		if (path)
			path->listed = true;
	}
}

static bool rdsx_addrs_routed(struct net *net, const struct in6_addr *laddr,
			      const struct in6_addr *faddr)
{
	int err = rdsx_addr_check_route(net, laddr, faddr, true);

	return !err || err == -ENOLINK;
}

/*
 * Gives each address of either host a pair, if it has a route and no pair yet. The columns of
 * the file go first, and pairs that share no address next, so that one fault takes one path.
 */
static void rdsx_paths_add_pairs(struct rdsx_conn *conn, const struct rdsx_host *ours,
				 const struct rdsx_host *theirs)
{
	unsigned int paired = BIT(rdsx_host_index(ours, &conn->tuple.laddr));
	unsigned int reached = BIT(rdsx_host_index(theirs, &conn->tuple.faddr));
	unsigned int pass, i, j;

	rdsx_paths_add_pair(conn, &conn->tuple.laddr, &conn->tuple.faddr);
	for (pass = 0; pass < 3; pass++) {
		for (i = 0; i < ours->count; i++) {
			for (j = 0; j < theirs->count; j++) {
				int used = !!(paired & BIT(i)) + !!(reached & BIT(j));

				if ((!pass && i != j) || used > pass / 2 ||
				    !rdsx_addrs_routed(conn->rn->net, &ours->addrs[i],
						       &theirs->addrs[j]))
					continue;
				rdsx_paths_add_pair(conn, &ours->addrs[i], &theirs->addrs[j]);
				paired |= BIT(i);
				reached |= BIT(j);
			}
		}
	}
}

/* Finds out what the path's local end can do now. */
static void rdsx_path_check(struct rdsx_conn *conn, struct rdsx_path *path)
{
	int rdma_type = rdsx_rdma_addr_type(conn->rn->net, &path->laddr);
	bool own = path == conn->paths->path, has_device;
	int err = 0;

	if (own && !conn->paths->listed) {
		path->type = conn->key.type;
		has_device = true;
	} else if (path->rdma) {
		has_device = rdma_type >= 0;
		path->type = has_device ? rdma_type : path->type;
	} else {
		path->substitute = !own && rdma_type >= 0;
		has_device = rdsx_transport_loaded(RDS_TRANS_TCP);
	}
	path->had_device |= has_device;

	if (conn->paths->listed)
		err = rdsx_addr_check_route(conn->rn->net, &path->laddr, &path->faddr, !path->home);
	if (!has_device || err == -EADDRNOTAVAIL)
		path->unusable = RDSX_REASON_NO_DEVICE;
	else if (err)
		path->unusable = err == -ENOLINK ? RDSX_REASON_NO_CARRIER : RDSX_REASON_NO_ROUTE;
	else
		path->unusable = RDSX_REASON_NONE;
}

/* Lanes spread over the paths that are of the same kind as the connection's own. */
static bool rdsx_path_takes_lanes(struct rdsx_paths *paths, const struct rdsx_path *path)
{
	const struct rdsx_path *rdma = rdsx_path_rdma_of(paths, path);

	if (path == paths->path)
		return true;
	if (!path->listed || path->rdma != paths->path->rdma)
		return false;
	return path->rdma == (rdma && rdma->had_device);
}

static void rdsx_paths_rank(struct rdsx_conn *conn)
{
	struct rdsx_paths *paths = conn->paths;
	struct rdsx_path *path;
	unsigned int count = 0;
	int turn;

	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		count += rdsx_path_takes_lanes(paths, path);
	turn = conn->key.lane % count;

	for (path = paths->path; path < rdsx_paths_end(paths); path++) {
		if (rdsx_path_takes_lanes(paths, path) && !turn--)
			path->rank = RDSX_RANK_PREFERRED;
		else if (path == paths->path)
			path->rank = RDSX_RANK_OWN;
		else if (path->rdma)
			path->rank = RDSX_RANK_RDMA;
		else
			path->rank = path->substitute ? RDSX_RANK_SUBSTITUTE : RDSX_RANK_TCP;
		path->rank += (path->drained ? RDSX_RANK_DRAINED : 0) +
			      (path->listed ? 0 : RDSX_RANK_UNLISTED);
	}
}

/* Return: whether both of the connection's addresses are listed, as those of two hosts. */
static bool rdsx_conn_hosts(struct rdsx_conn *conn, struct rdsx_host *ours,
			    struct rdsx_host *theirs)
{
	return rdsx_host_find(conn->rn, &conn->tuple.laddr, ours) &&
	       rdsx_host_find(conn->rn, &conn->tuple.faddr, theirs) &&
	       rdsx_host_index(ours, &conn->tuple.faddr) < 0;
}

/* @ours and @theirs are NULL if the connection is not listed. */
static void rdsx_paths_scan(struct rdsx_conn *conn, const struct rdsx_host *ours,
			    const struct rdsx_host *theirs, bool hosts_changed)
{
	struct rdsx_paths *paths = conn->paths;
	struct rdsx_path *path;

	paths->listed = ours;
	paths->scanned_at = jiffies;
	/* A path stays listed while its route is gone, so that its record is kept. */
	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		path->listed = path == paths->path ||
			       (path->listed && ours && rdsx_host_index(ours, &path->laddr) >= 0 &&
				rdsx_host_index(theirs, &path->faddr) >= 0);
	if (ours)
		rdsx_paths_add_pairs(conn, ours, theirs);

	for (path = paths->path; path < rdsx_paths_end(paths); path++) {
		int index = ours ? rdsx_host_index(ours, &path->laddr) : -ENOENT;
		bool was_usable = !path->unusable;

		path->drained = index >= 0 && ours->drained & BIT(index);
		rdsx_path_check(conn, path);
		/* An administrator who has mended a flapping path need not wait for its delay. */
		if (hosts_changed)
			path->flaps = 0;
		if (hosts_changed || (!was_usable && !path->unusable)) {
			path->retries = 0;
			path->connect_at = jiffies;
		}
	}
	rdsx_paths_rank(conn);
}

static bool rdsx_paths_create(struct rdsx_conn *conn)
{
	struct rdsx_paths *paths = kzalloc(sizeof(*paths), GFP_KERNEL);

	if (!paths) {
		rdsx_conn_wake_at(conn, jiffies + RDSX_MEMORY_RETRY);
		return false;
	}
	INIT_LIST_HEAD(&paths->closing);
	paths->silence.last_probe = jiffies;
	spin_lock_bh(&conn->lock);
	conn->paths = paths;
	spin_unlock_bh(&conn->lock);
	rdsx_path_get(conn, &conn->tuple.laddr, &conn->tuple.faddr,
		      conn->key.type != RDS_TRANS_TCP);
	return true;
}

/* This is apart from its caller, which runs often, because of the size of its frame. */
static noinline void rdsx_paths_refresh(struct rdsx_conn *conn, bool needed)
{
	/* Pairs with the release in rdsx_hosts_replace(). */
	int hosts_seq = atomic_read_acquire(&conn->rn->hosts_seq);
	struct rdsx_host ours, theirs;
	bool listed = rdsx_conn_hosts(conn, &ours, &theirs);

	if (!conn->paths && (listed || needed) && !rdsx_paths_create(conn))
		return;
	if (conn->paths) {
		conn->paths->netdev_seq = atomic_read(&conn->rn->netdev_seq);
		rdsx_paths_scan(conn, listed ? &ours : NULL, listed ? &theirs : NULL,
				conn->hosts_seq != hosts_seq);
	}
	conn->hosts_seq = hosts_seq;
}

/*
 * Brings the connection's paths up to date. It gets them if it is listed, if it needs a JOIN,
 * or with @needed, and keeps them until it is freed.
 *
 * Return: whether it has paths.
 */
bool rdsx_paths_update(struct rdsx_conn *conn, bool needed)
{
	const struct rdsx_paths *paths = conn->paths;
	struct rdsx_net *rn = conn->rn;
	bool due;

	if (likely(!paths))
		due = needed || rdsx_key_needs_join(&conn->key);
	else
		due = paths->netdev_seq != atomic_read(&rn->netdev_seq) ||
		      time_after_eq(jiffies, paths->scanned_at + RDSX_SCAN_INTERVAL);
	if (due || conn->hosts_seq != atomic_read(&rn->hosts_seq))
		rdsx_paths_refresh(conn, due);
	return conn->paths;
}

/* Return: the best spare that is up, or NULL. With @answered, it has been heard since the probe. */
struct rdsx_link *rdsx_spare_best(struct rdsx_paths *paths, bool answered)
{
	struct rdsx_path *path, *best = NULL;

	for (path = paths->path; path < rdsx_paths_end(paths); path++)
		if (rdsx_path_spare(path) && (!best || path->rank < best->rank) &&
		    (!answered ||
		     time_after_eq(READ_ONCE(path->link->last_rx), paths->spares_probed_at)))
			best = path;
	return best ? best->link : NULL;
}

/* Return: how long @path must be good before traffic returns to it. */
unsigned long rdsx_path_failback_delay(const struct rdsx_conn *conn, const struct rdsx_path *path)
{
	u64 delay = READ_ONCE(conn->rn->settings.failback);

	return max(min_t(u64, delay << path->flaps, RDSX_FAILBACK_MAX), delay);
}

static void rdsx_path_back_off(const struct rdsx_conn *conn, struct rdsx_path *path,
			       enum rdsx_reason reason)
{
	unsigned long delay = min_t(unsigned long,
				    RDSX_CONNECT_DELAY_MIN << min_t(u16, path->retries, 10),
				    READ_ONCE(conn->rn->settings.reconnect_max));

	if (reason == RDSX_REASON_REJECTED && conn->state == RDSX_CONN_UP)
		delay *= RDSX_REJECTED_FACTOR;
	/* The other end leaves the first attempt to the leader, so that the two do not cross. */
	if (!rdsx_conn_leads(conn))
		delay += rdsx_failover_interval(conn);
	path->connect_at = jiffies + delay - get_random_long() % (delay / 2 + 1);
}

static void rdsx_path_failed(struct rdsx_path *path, const struct rdsx_link *link)
{
	path->suspect = true;
	if (!link->active)
		return;
	if (path->failures++ && time_before(jiffies, link->since + RDSX_FLAP_TIME))
		path->flaps = min(path->flaps + 1, RDSX_FLAPS_MAX);
	else
		path->flaps = 0;
}

/* Updates the record of the path of a link that has stopped. Return: why the link has ended. */
enum rdsx_reason rdsx_path_link_ended(struct rdsx_link *link)
{
	struct rdsx_paths *paths = link->conn->paths;
	struct rdsx_path *path = link->path;
	enum rdsx_reason reason = link->reason;

	/* The peer closes the old link as it moves, which we may see before its TAKE. */
	if (link->active) {
		paths->planned = reason == RDSX_REASON_MOVED || paths->target || link->closing;
		reason = paths->planned ? RDSX_REASON_MOVED : reason;
	}
	if (paths->target == link)
		paths->target = NULL;
	if (path->link == link)
		path->link = NULL;

	/* The attempts that follow a failure must not hide it. */
	if (link->up || !path->failures)
		path->reason = reason;
	if (link->up && time_after(jiffies, link->since + HZ))
		path->retries = reason == RDSX_REASON_SILENT || reason == RDSX_REASON_DISCONNECTED;
	else if (reason != RDSX_REASON_SUPERSEDED && path->retries < U16_MAX)
		path->retries++;
	rdsx_path_back_off(link->conn, path, reason);
	if (rdsx_spare_best(paths, false))
		path->connect_at += rdsx_link_end_delay(link);

	if (reason != RDSX_REASON_MOVED && reason != RDSX_REASON_SUPERSEDED &&
	    reason != RDSX_REASON_REJECTED && reason != RDSX_REASON_KEY_CHANGED &&
	    !rdsx_reason_is_key(reason))
		rdsx_path_failed(path, link);
	return reason;
}

static enum rdsx_path_state rdsx_path_state(const struct rdsx_conn *conn,
					    const struct rdsx_path *path)
{
	if (path == rdsx_path_current(conn))
		return conn->state == RDSX_CONN_UP ? RDSX_PATH_ACTIVE :
		       conn->link->up ? RDSX_PATH_SPARE : RDSX_PATH_CONNECTING;
	if (rdsx_path_spare(path))
		return RDSX_PATH_SPARE;
	return path->link && !rdsx_link_failed(path->link) ? RDSX_PATH_CONNECTING : RDSX_PATH_DOWN;
}

/* Publishes the state of each path. The attempts on a dead one are no news. */
void rdsx_paths_report(struct rdsx_conn *conn)
{
	struct rdsx_path *path;

	for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++) {
		enum rdsx_path_state state = rdsx_path_state(conn, path), old = path->state;

		if (path->link && READ_ONCE(path->link->rtt_us))
			path->rtt_us = READ_ONCE(path->link->rtt_us);
		path->state = state;
		if (state == old || max(state, old) < RDSX_PATH_SPARE)
			continue;
		path->changed = jiffies;
		blocking_notifier_call_chain(&rdsx_path_state_chain, path - conn->paths->path,
					     conn);
	}
}
