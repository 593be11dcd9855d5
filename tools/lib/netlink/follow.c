// SPDX-License-Identifier: GPL-2.0
/* A line for each event of a multicast group. */
#include <errno.h>
#include <stdio.h>

#include "follow.h"
#include "lib/json.h"

struct progress {
	const struct follower *follower;
	u64 left;
};

void follow_begin_line(const char *type)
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
	follow_begin_line(type);
	if (json_output)
		json_end();
	else
		puts(text);
}

static void take_change(const struct attrs *attrs, void *context)
{
	struct progress *progress = context;

	if (progress->left && progress->follower->print_change(attrs))
		progress->left--;
}

static void report_loss(const struct follower *follower)
{
	/* The news of that may be among what was lost. */
	if (!nl_available())
		die_setup("module_not_loaded", "the rdsx module was unloaded");
	report("lost", "changes came too fast and some were lost; the present states follow");
	follower->print_current();
}

/* Return after @count events, which may be NEVER, or at SIGINT or SIGTERM. */
void follow(const struct follower *follower, u64 count)
{
	struct mnl_socket *events = nl_subscribe(follower->group);
	struct pollfd fds[] = {
		{ .fd = stop_signals_open(), .events = POLLIN },
		{ .fd = mnl_socket_get_fd(events), .events = POLLIN },
	};
	struct progress progress = { follower, count };
	bool lost = false;

	report("start", follower->greeting);
	while (progress.left && !fflush(stdout)) {
		int err;

		poll_until(fds, ARRAY_SIZE(fds), lost ? 0 : NEVER);
		if (fds[0].revents)
			break;
		err = nl_read_events(events, take_change, &progress);
		/* The error overtakes older events that are still queued, so those come first. */
		if (err == -ENOBUFS) {
			lost = true;
		} else if (err && lost) {
			report_loss(follower);
			lost = false;
		}
	}
	mnl_socket_close(events);
}
