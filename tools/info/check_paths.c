// SPDX-License-Identifier: GPL-2.0
/* --check: connections that work, but not on the way that was meant, or with no way in reserve. */
#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "conn_print.h"
#include "lib/netlink/hosts.h"
#include "lib/netlink/path.h"

static const char no_joins[] =
	"The peer takes no joins. It needs this rdsx, the same hosts file and TCP port 16386 open.";

static bool has_fallback(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_value(conn, FALLBACK_SOCKETS);
}

static void warn_of_fallback(const struct conn *conn)
{
	static const char no_rdma[] =
		"RDMA does not reach the peer; run --check there. tcp_fallback=0 forbids TCP.";

	warning_with(conn_fallback(conn) == FALLBACK_TCP ? no_rdma : no_joins, "%s: %s",
		     conn_shown(conn), fallback_shown(conn));
}

static void warn_off_home(const struct conn *conn)
{
	warning_with("The home path has failed, or is drained. 'rdsx-path show' says which.",
		     "%s: runs off its home path, on %s -> %s %s", conn_shown(conn),
		     addr_shown(&conn->path_local), addr_shown(&conn->path_remote),
		     transport_name(conn_value(conn, PATH_TRANSPORT)));
}

/* A further lane is meant to leave the home path, but not to leave RDMA for TCP. */
static bool is_displaced(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_has(conn, PATH_TRANSPORT) &&
	       (!conn_value(conn, LANE) || (conn_value(conn, PATH_TRANSPORT) == RDS_TRANS_TCP &&
					    conn_value(conn, TRANSPORT) != RDS_TRANS_TCP));
}

/* Return whether there was any. */
bool warn_of_detours(void)
{
	bool fell_back = warn_of_some(conns_read(has_fallback), warn_of_fallback);

	return warn_of_some(conns_read(is_displaced), warn_off_home) || fell_back;
}

static bool is_up(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_value(conn, STATE) == RDSX_CONN_UP;
}

static bool is_listed(const struct conn *conn, const struct hosts *hosts)
{
	const struct listed_host *own = hosts_find(hosts, &conn->local);
	const struct listed_host *peer = own ? hosts_find(hosts, &conn->remote) : NULL;

	return peer && peer != own;
}

/* The listed connections that are up, and have no spare. */
static struct conns read_unspared(const struct hosts *hosts)
{
	struct conns conns = conns_read(is_up);
	struct paths paths = paths_read();
	size_t i, kept = 0;

	for (i = 0; i < conns.count; i++)
		if (is_listed(&conns.all[i], hosts) && !paths_have_spare(&paths, &conns.all[i]))
			conns.all[kept++] = conns.all[i];
	conns.count = kept;
	free(paths.all);
	return conns;
}

static void warn_unspared(const struct conn *conn)
{
	static const char causes[] =
		"Is the same hosts file loaded there, TCP port 16386 open, and another path up?";

	warning_with(conn_value(conn, FEATURES) & RDSX_CONN_F_JOIN ? causes : no_joins,
		     "%s: has no spare path", conn_shown(conn));
}

/* A connection that has just come up is still dialling its spares, so it gets some time. */
static bool warn_of_spares(const struct hosts *hosts)
{
	struct conns conns = read_unspared(hosts);
	u64 start = now_ns();

	while (conns.count && wait_for_next_look(start)) {
		free(conns.all);
		conns = read_unspared(hosts);
	}
	return warn_of_some(conns, warn_unspared);
}

bool check_paths(struct check *check __always_unused)
{
	struct hosts hosts = {};
	bool warned = warn_of_detours();

	/* Older modules have neither the setting nor the commands. */
	if (rds_setting("lanes"))
		hosts = hosts_read();
	if (hosts.count)
		warned |= warn_of_spares(&hosts);
	if (!warned)
		whole("no socket has fallen back, and %s",
		      !hosts.count ? "no hosts file is loaded" :
		      "no listed connection lacks its path or a spare");
	free(hosts.all);
	return true;
}
