// SPDX-License-Identifier: GPL-2.0
/* --follow: a line for each change of a connection's state. */
#include <stdio.h>
#include <stdlib.h>

#include "conn_print.h"
#include "lib/json.h"
#include "lib/netlink/follow.h"

static void report_conn(const struct conn *conn, bool changed)
{
	const struct cause *cause = conn_cause(conn);

	follow_begin_line(changed ? "change" : "current");
	if (json_output) {
		conn_json(conn);
		json_end();
		return;
	}
	conn_print_name(conn);
	printf(": %s%s", changed ? "" : "is ", conn_state(conn));
	if (conn_value(conn, STATE) == RDSX_CONN_DOWN && conn_reason(conn)) {
		printf(", %s", conn->reason);
		if (cause && !cause->ordinary)
			printf(": %s", cause_shown(cause));
	} else if (conn_peer_kind(conn)) {
		printf(", %s peer", conn_peer_kind(conn));
	}
	if (conn_has(conn, PATH_TRANSPORT))
		printf(", on the path %s -> %s %s", addr_str(&conn->path_local),
		       addr_str(&conn->path_remote), conn_path_transport(conn));
	if (conn_value(conn, FALLBACK_SOCKETS))
		printf("; %s", fallback_shown(conn));
	putchar('\n');
}

static bool print_change(const struct attrs *attrs)
{
	struct conn conn;

	conn_parse(&conn, attrs);
	if (!conn_is_selected(&conn))
		return false;
	report_conn(&conn, true);
	return true;
}

static void print_current(void)
{
	struct conns conns = conns_read(conn_is_selected);
	size_t i;

	for (i = 0; i < conns.count; i++)
		report_conn(&conns.all[i], false);
	free(conns.all);
}

int run_follow(void)
{
	static const struct follower follower = {
		RDSX_GENL_MCGRP_CONN, "following changes of state", print_change, print_current,
	};

	follow(&follower, opts.count);
	return STATUS_OK;
}
