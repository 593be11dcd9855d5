/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's paths, and the spare links on them. */
#ifndef _RDSX_PATH_H
#define _RDSX_PATH_H

#include "conn.h"

/* Each pair of addresses has two paths, and the peer may join on pairs that we have not chosen. */
#define RDSX_PATHS_MAX	(2 * RDSX_HOST_ADDRS_MAX + 4)

/* A pair of addresses, on RDMA or on TCP. */
struct rdsx_path {
	struct in6_addr		laddr;
	struct in6_addr		faddr;
	bool			rdma;
	bool			home;		/* the addresses are those of the connection */
	bool			listed;		/* by the hosts file, or as the connection's own */
	bool			drained;
	bool			substitute;	/* it is TCP on an address that has RDMA */
	bool			had_device;	/* its transport has had the local address */
	u8			type;
	u8			rank;		/* lower is better */
	u8			state;		/* an enum rdsx_path_state, for netlink */
	enum rdsx_reason	unusable;	/* RDSX_REASON_NONE if it may work */

	struct rdsx_link	*link;		/* a joined one */
	u8			nr_closing;
	u16			retries;
	unsigned long		connect_at;
	unsigned long		probed_at;
	unsigned long		good_since;
	bool			suspect;	/* it has failed since it was last active */
	u8			flaps;

	unsigned long		changed;	/* when @state did */
	enum rdsx_reason	reason;		/* why its last link ended */
	u32			failures;
	u32			rtt_us;
	struct rdsx_path_history history;	/* see rdsx_path_history() */
};

/*
 * The paths of a connection. The work item owns them. Netlink reads them under conn->lock, under
 * which a path is added or gets new addresses.
 */
struct rdsx_paths {
	bool			listed;		/* both addresses are in the hosts file */
	bool			wanted;		/* the connection has or needs a link */
	int			netdev_seq;	/* the namespace's at @scanned_at */
	unsigned long		scanned_at;
	struct list_head	closing;	/* links */

	u32			take;		/* the highest number of a TAKE that counted */
	bool			planned;	/* the last link ended in a planned move */
	struct rdsx_silence	silence;
	unsigned long		spares_probed_at;
	bool			spare_answered;

	/* A planned move. */
	struct rdsx_link	*target;
	unsigned long		deadline;
	bool			drain_sent;

	unsigned int		count;
	struct rdsx_path	path[RDSX_PATHS_MAX];	/* the first is the connection's own */
};

static inline struct rdsx_path *rdsx_paths_end(struct rdsx_paths *paths)
{
	return paths->path + paths->count;
}

/* A @path of NULL is the connection's own. */
static inline struct rdsx_path_history *rdsx_path_history(struct rdsx_conn *conn,
							  struct rdsx_path *path)
{
	return path && path != conn->paths->path ? &path->history : &conn->stats.own_path;
}

/* Return: whether @path is of interest to the administrator. */
static inline bool rdsx_path_shown(const struct rdsx_paths *paths, const struct rdsx_path *path)
{
	if (!paths->listed)
		return !path->home && path->state != RDSX_PATH_DOWN;
	return path->state != RDSX_PATH_DOWN ||
	       (path->listed && path->had_device && !path->substitute);
}

/* Return: whether @link is on the addresses of its connection. */
static inline bool rdsx_link_is_home(const struct rdsx_link *link)
{
	return !link->path || link->path->home;
}

/* Return: whether we choose the connection's path, and keep its spares up. */
static inline bool rdsx_conn_leads(const struct rdsx_conn *conn)
{
	return ipv6_addr_cmp(&conn->tuple.laddr, &conn->tuple.faddr) < 0;
}

/* Return: the path of the connection's link, or NULL if it has none. */
static inline struct rdsx_path *rdsx_path_current(const struct rdsx_conn *conn)
{
	return conn->link ? conn->link->path ?: conn->paths->path : NULL;
}

/* Return: the path's link if that is a spare that is up, or NULL. */
static inline struct rdsx_link *rdsx_path_spare(const struct rdsx_path *path)
{
	struct rdsx_link *link = path->link;

	return link && link->spare && link->greeted && !rdsx_link_failed(link) ? link : NULL;
}

/* How often a link that is to end looks whether its RDMA operations have. */
#define RDSX_DRAIN_POLL		DIV_ROUND_UP(HZ, 100)

#define RDSX_CLOSING_MAX	4

/* Links on a dead adapter may never finish closing. Return: whether @path may have no more. */
static inline bool rdsx_path_clogged(const struct rdsx_path *path, bool passive)
{
	return path->nr_closing >= RDSX_CLOSING_MAX << passive;
}

/* A link that stays silent for this many intervals is left, if a spare answers. */
#define RDSX_FAILOVER_INTERVALS	4

static inline unsigned long rdsx_failover_interval(const struct rdsx_conn *conn)
{
	return max(READ_ONCE(conn->rn->settings.failover) / RDSX_FAILOVER_INTERVALS, 1UL);
}

/* The work item must look for silence after a send, which would not wake it otherwise. */
static inline void rdsx_conn_watch_silence(struct rdsx_conn *conn)
{
	if (conn->paths)
		rdsx_conn_wake_at(conn, jiffies + rdsx_failover_interval(conn));
}

/*
 * When a network fails, all its connections move at once. Closing their QPs and connecting anew
 * cost far more than that, and so wait until it is over.
 */
static inline unsigned long rdsx_link_end_delay(const struct rdsx_link *link)
{
	bool lost = link->reason == RDSX_REASON_SILENT || link->reason == RDSX_REASON_NO_CARRIER ||
		    link->reason == RDSX_REASON_DISCONNECTED;

	return link->active && lost && link->conn->paths->listed ? HZ / 2 : 0;
}

/* Return: whether @link has just been heard, so that a request to replace it is an old one. */
static inline bool rdsx_link_is_heard(const struct rdsx_link *link)
{
	return link->up && !rdsx_link_failed(link) &&
	       time_before(jiffies,
			   READ_ONCE(link->last_rx) + 2 * rdsx_failover_interval(link->conn));
}

/* Return: whether the connection has no link up, or one that has left a probe unanswered. */
static inline bool rdsx_conn_lacks_link(const struct rdsx_conn *conn)
{
	return !conn->link || !conn->link->up || conn->paths->silence.intervals >= 2;
}

/* path.c */
struct rdsx_path *rdsx_path_get(struct rdsx_conn *conn, const struct in6_addr *laddr,
				const struct in6_addr *faddr, bool rdma);
struct rdsx_path *rdsx_path_rdma_of(struct rdsx_paths *paths, const struct rdsx_path *path);
struct rdsx_link *rdsx_spare_best(struct rdsx_paths *paths, bool answered);
unsigned long rdsx_path_failback_delay(const struct rdsx_conn *conn, const struct rdsx_path *path);
enum rdsx_reason rdsx_path_link_ended(struct rdsx_link *link);
bool rdsx_paths_update(struct rdsx_conn *conn, bool needed);
void rdsx_paths_report(struct rdsx_conn *conn);

/* netdev.c */
void rdsx_netdev_work(struct work_struct *work);
int rdsx_netdev_init(void);
void rdsx_netdev_exit(void);

/* spare.c */
void rdsx_spare_probe(struct rdsx_link *link);
bool rdsx_spare_accept(struct rdsx_link *req);
void rdsx_spares_service(struct rdsx_conn *conn);
void rdsx_spares_connect(struct rdsx_conn *conn, bool wanted);

/* failover.c */
void rdsx_conn_take(struct rdsx_link *link, enum rdsx_reason reason);
void rdsx_failover_service(struct rdsx_conn *conn);

/* failback.c */
bool rdsx_link_has_rdma_in_flight(struct rdsx_link *link);
void rdsx_failback_service(struct rdsx_conn *conn);

/* rekey.c */
void rdsx_rekey_service(struct rdsx_conn *conn);

#endif
