// SPDX-License-Identifier: GPL-2.0
/* --follow: a line for each change of a connection's state. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "conn_print.h"
#include "lib/json.h"

static void begin_line(const char *type)
{
	if (json_output) {
		json_begin_record(type);
		json_double("time", wall_seconds());
	} else {
		printf("%s ", wall_clock());
	}
}

static void report(const char *type, const char *text)
{
	begin_line(type);
	if (json_output)
		json_end();
	else
		puts(text);
}

static void report_conn(const struct conn *conn, bool changed)
{
	const struct cause *cause = conn_cause(conn);

	begin_line(changed ? "change" : "current");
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
	putchar('\n');
}

static void take_change(const struct attrs *attrs, void *context)
{
	u64 *left = context;
	struct conn conn;

	conn_parse(&conn, attrs);
	if (!*left || !conn_is_selected(&conn))
		return;
	report_conn(&conn, true);
	--*left;
}

static void report_loss(void)
{
	struct conns conns;
	size_t i;

	/* The news of that may be among what was lost. */
	if (!nl_available())
		die_setup("module_not_loaded", "the rdsx module was unloaded");
	conns = conns_read(conn_is_selected);
	report("lost", "changes came too fast and some were lost; the present states follow");
	for (i = 0; i < conns.count; i++)
		report_conn(&conns.all[i], false);
	free(conns.all);
}

int run_follow(void)
{
	struct mnl_socket *events = nl_subscribe();
	struct pollfd fds[] = {
		{ .fd = stop_signals_open(), .events = POLLIN },
		{ .fd = mnl_socket_get_fd(events), .events = POLLIN },
	};
	u64 left = opts.count;
	bool lost = false;

	report("start", "following changes of state");
	while (left && !fflush(stdout)) {
		int err;

		poll_until(fds, ARRAY_SIZE(fds), lost ? 0 : NEVER);
		if (fds[0].revents)
			break;
		err = nl_read_events(events, take_change, &left);
		/* The error overtakes older events that are still queued, so those come first. */
		if (err == -ENOBUFS) {
			lost = true;
		} else if (err && lost) {
			report_loss();
			lost = false;
		}
	}
	mnl_socket_close(events);
	return STATUS_OK;
}
