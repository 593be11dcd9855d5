// SPDX-License-Identifier: GPL-2.0
/* Reading the paths of connections. */
#include "path.h"

void path_parse(struct path *path, const struct attrs *attrs)
{
	const struct nlattr * const *of = attrs->of;

	*path = (struct path){
		.ends.local	= attr_addr(of[RDSX_A_PATH_PATH_LADDR], NULL),
		.ends.remote	= attr_addr(of[RDSX_A_PATH_PATH_FADDR], NULL),
		.ends.transport	= attr_uint(of[RDSX_A_PATH_PATH_TRANSPORT]),
		.conn.local	= attr_addr(of[RDSX_A_PATH_LADDR], NULL),
		.conn.remote	= attr_addr(of[RDSX_A_PATH_FADDR], NULL),
		.conn.transport	= attr_uint(of[RDSX_A_PATH_TRANSPORT]),
		.tos		= attr_uint(of[RDSX_A_PATH_TOS]),
		.lane		= attr_uint(of[RDSX_A_PATH_LANE]),
		.state		= attr_uint(of[RDSX_A_PATH_STATE]),
		.state_ms	= attr_uint(of[RDSX_A_PATH_STATE_MS]),
		.drained	= of[RDSX_A_PATH_DRAINED],
		.has_rtt	= of[RDSX_A_PATH_RTT_US],
		.rtt_us		= attr_uint(of[RDSX_A_PATH_RTT_US]),
		.failures	= attr_uint(of[RDSX_A_PATH_FAILURES]),
		.failback_ms	= attr_uint(of[RDSX_A_PATH_FAILBACK_MS]),
		.reason		= attr_uint(of[RDSX_A_PATH_REASON]),
	};
	attr_name(path->reason_text, of[RDSX_A_PATH_REASON_TEXT]);
}

int ends_compare(const struct ends *a, const struct ends *b)
{
	return addr_compare_hosts(&a->local, &b->local) ?:
	       addr_compare_hosts(&a->remote, &b->remote) ?:
	       compare_u64(a->transport, b->transport);
}

static int path_compare(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	return ends_compare(&a->ends, &b->ends) ?: ends_compare(&a->conn, &b->conn) ?:
	       compare_u64(a->tos, b->tos) ?: compare_u64(a->lane, b->lane);
}

static void add_path(const struct attrs *attrs, void *context)
{
	struct paths *paths = context;

	paths->all = xgrow(paths->all, paths->count, sizeof(*paths->all));
	path_parse(&paths->all[paths->count++], attrs);
}

/* The entries with the same ends are adjacent. The caller frees the array. */
struct paths paths_read(void)
{
	struct paths paths = {};

	nl_dump(RDSX_CMD_PATH_GET, add_path, &paths);
	/* A dump can repeat an entry of a table that changes under it. */
	paths.count = sort_unique(paths.all, paths.count, sizeof(*paths.all), path_compare);
	return paths;
}

static bool path_is_of(const struct path *path, const struct conn *conn)
{
	struct ends own = { conn->local, conn->remote, conn_value(conn, TRANSPORT) };

	return !ends_compare(&path->conn, &own) && path->tos == conn_value(conn, TOS) &&
	       path->lane == conn_value(conn, LANE);
}

bool paths_have_spare(const struct paths *paths, const struct conn *conn)
{
	for (size_t i = 0; i < paths->count; i++)
		if (paths->all[i].state == RDSX_PATH_SPARE && path_is_of(&paths->all[i], conn))
			return true;
	return false;
}

const char *path_state_name(enum rdsx_path_state state)
{
	static const char * const names[] = {
		[RDSX_PATH_DOWN]	= "down",
		[RDSX_PATH_CONNECTING]	= "connecting",
		[RDSX_PATH_SPARE]	= "spare",
		[RDSX_PATH_ACTIVE]	= "active",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}
