// SPDX-License-Identifier: GPL-2.0
/* show: the hosts, and a row for each path. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/json.h"
#include "path.h"

/* One path, over all the connections that have it. */
struct row {
	struct ends ends;
	enum rdsx_path_state state;	/* the best */
	unsigned int connections;
	unsigned int active;
	unsigned int spares;
	bool drained;
	/* These are the highest, since one cut cable counts once in each connection. */
	bool has_rtt;
	u32 rtt_us;
	u32 failures;
	u32 failback_ms;
	const struct path *ended;	/* the last to change of those whose link has ended */
};

/* Sum up the entries from *@next on that have the same ends, and move *@next past them. */
static struct row take_row(const struct paths *paths, size_t *next)
{
	struct row row = { .ends = paths->all[*next].ends };

	for (; *next < paths->count; ++*next) {
		const struct path *path = &paths->all[*next];

		if (ends_compare(&path->ends, &row.ends))
			break;
		row.state = max_u64(row.state, path->state);
		row.connections++;
		row.active += path->state == RDSX_PATH_ACTIVE;
		row.spares += path->state == RDSX_PATH_SPARE;
		row.drained |= path->drained;
		row.has_rtt |= path->has_rtt;
		row.rtt_us = max_u64(row.rtt_us, path->rtt_us);
		row.failures = max_u64(row.failures, path->failures);
		row.failback_ms = max_u64(row.failback_ms, path->failback_ms);
		if (path->reason && (!row.ended || path->state_ms < row.ended->state_ms))
			row.ended = path;
	}
	return row;
}

static void addrs_json(const char *key, const struct listed_host *host, u32 chosen)
{
	json_begin_array(key);
	for (unsigned int i = 0; i < host->count; i++)
		if (chosen & 1U << i)
			json_string(NULL, addr_str(&host->addrs[i]));
	json_end();
}

static void host_json(const struct listed_host *host)
{
	json_begin_object(NULL);
	addrs_json("addresses", host, ~0U);
	addrs_json("drained", host, host->drained);
	json_bool("own", host_is_own(host));
	json_end();
}

static void row_json(const struct row *row)
{
	json_begin_object(NULL);
	ends_json(&row->ends);
	json_string("state", path_state_name(row->state));
	json_uint("connections", row->connections);
	json_uint("active", row->active);
	json_uint("spares", row->spares);
	if (row->has_rtt)
		json_uint("rtt_us", row->rtt_us);
	else
		json_null("rtt_us");
	json_uint("failures", row->failures);
	json_string("reason", row->ended ? reason_name(row->ended->reason) : NULL);
	json_string("reason_text", row->ended ? row->ended->reason_text : NULL);
	json_uint("failback_ms", row->failback_ms);
	json_bool("drained", row->drained);
	json_end();
}

static void show_json(const struct hosts *hosts, const struct paths *paths)
{
	json_begin_object(NULL);
	json_begin_array("hosts");
	for (size_t i = 0; i < hosts->count; i++)
		host_json(&hosts->all[i]);
	json_end();
	json_begin_array("paths");
	for (size_t next = 0; next < paths->count;) {
		struct row row = take_row(paths, &next);

		row_json(&row);
	}
	json_end();
	json_end();
}

/* The line begins with a word, so that a script cannot take it for the row of a path. */
static void print_host(const struct listed_host *host)
{
	fputs(host_is_own(host) ? "self" : "peer", stdout);
	for (unsigned int i = 0; i < host->count; i++)
		printf("  %s%s", addr_str(&host->addrs[i]),
		       host->drained & 1U << i ? " (drained)" : "");
	putchar('\n');
}

static void print_row(const struct row *row, int width)
{
	char rtt[16] = "-";

	if (row->has_rtt)
		snprintf(rtt, sizeof(rtt), "%u", row->rtt_us);
	printf("%-*s %-*s %-10s %-10s %6u %6u %7s %8u %-7s %s\n",
	       width, addr_str(&row->ends.local), width, addr_str(&row->ends.remote),
	       transport_name(row->ends.transport), path_state_name(row->state), row->active,
	       row->spares, rtt, row->failures, row->drained ? "yes" : "no",
	       row->ended ? row->ended->reason_text : "-");
}

static int addr_width(const struct paths *paths)
{
	size_t width = strlen("REMOTE");

	for (size_t i = 0; i < paths->count; i++) {
		width = max_u64(width, strlen(addr_str(&paths->all[i].ends.local)));
		width = max_u64(width, strlen(addr_str(&paths->all[i].ends.remote)));
	}
	return width;
}

static void show_text(const struct hosts *hosts, const struct paths *paths)
{
	int width = addr_width(paths);

	if (!hosts->count)
		puts("No hosts are loaded.");
	for (size_t i = 0; i < hosts->count; i++)
		print_host(&hosts->all[i]);
	printf("\n%-*s %-*s TRANSPORT  STATE      ACTIVE SPARES  RTT_US FAILURES DRAINED %s\n",
	       width, "LOCAL", width, "REMOTE", "LAST_FAILURE");
	for (size_t next = 0; next < paths->count;) {
		struct row row = take_row(paths, &next);

		print_row(&row, width);
	}
}

int run_show(void)
{
	struct hosts hosts = hosts_read();
	struct paths paths = paths_read();

	if (json_output)
		show_json(&hosts, &paths);
	else
		show_text(&hosts, &paths);
	free(paths.all);
	free(hosts.all);
	return STATUS_OK;
}
