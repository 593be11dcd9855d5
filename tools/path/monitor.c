// SPDX-License-Identifier: GPL-2.0
/* monitor: a line for each change of a path's state. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/json.h"
#include "lib/netlink/follow.h"
#include "path.h"

static void path_json(const struct path *path)
{
	ends_json(&path->ends);
	json_string("state", path_state_name(path->state));
	json_uint("failures", path->failures);
	json_string("reason", reason_name(path->reason));
	json_string("reason_text", path->reason ? path->reason_text : NULL);
	json_uint("failback_ms", path->failback_ms);
	json_bool("drained", path->drained);
	json_begin_object("connection");
	ends_json(&path->conn);
	json_uint("tos", path->tos);
	json_uint("lane", path->lane);
	json_end();
}

static void report_path(const struct path *path, bool changed)
{
	follow_begin_line(changed ? "change" : "current");
	if (json_output) {
		path_json(path);
		json_end();
		return;
	}
	printf("%s -> %s %s: %s%s", addr_str(&path->ends.local), addr_str(&path->ends.remote),
	       transport_name(path->ends.transport), changed ? "" : "is ",
	       path_state_name(path->state));
	if (path->state == RDSX_PATH_DOWN && path->reason)
		printf(", %s", path->reason_text);
	printf("%s (connection %s -> %s %s tos %u lane %u)\n", path->drained ? ", drained" : "",
	       addr_str(&path->conn.local), addr_str(&path->conn.remote),
	       transport_name(path->conn.transport), path->tos, path->lane);
}

static bool print_change(const struct attrs *attrs)
{
	struct path path;

	path_parse(&path, attrs);
	report_path(&path, true);
	return true;
}

static void print_current(void)
{
	struct paths paths = paths_read();

	for (size_t i = 0; i < paths.count; i++)
		report_path(&paths.all[i], false);
	free(paths.all);
}

int run_monitor(void)
{
	static const struct follower follower = {
		RDSX_GENL_MCGRP_PATH, "following changes of paths", print_change, print_current,
	};

	follow(&follower, opts.count);
	return STATUS_OK;
}
