// SPDX-License-Identifier: GPL-2.0
/* The main thread's view of the links: which are done, and what the others wait for. */
#include <stdio.h>

#include "lib/json.h"
#include "lib/netlink/conn.h"
#include "stress.h"

#define WAITS_SHOWN	20

enum wait {
	WAIT_NONE, WAIT_REQUEST, WAIT_REPLY, WAIT_STATUS, WAIT_ROOM, WAIT_CONGESTION, WAIT_SEND
};

static const struct {
	const char *key;
	const char *text;
} waits[] = {
	[WAIT_REQUEST]		= { "request", "request" },
	[WAIT_REPLY]		= { "reply", "reply" },
	[WAIT_STATUS]		= { "status", "the RDMA status of request" },
	[WAIT_ROOM]		= { "send_buffer", "room in the send buffer for datagram" },
	[WAIT_CONGESTION]	= { "congestion", "the end of congestion to send datagram" },
	[WAIT_SEND]		= { "send", "its thread to send datagram" },
};

/* A walk over every link of this process. It starts zeroed. */
struct walk {
	struct worker *worker;
	struct link *link;
	size_t worker_index;
	size_t link_index;
};

static bool walk_next(struct walk *walk)
{
	for (; walk->worker_index < nr_workers; walk->worker_index++, walk->link_index = 0) {
		walk->worker = &workers[walk->worker_index];
		if (walk->link_index < walk->worker->nr_links) {
			walk->link = &walk->worker->links[walk->link_index++];
			return true;
		}
	}
	return false;
}

static enum wait link_wait(const struct worker *worker, const struct link *link)
{
	/* Read first, so that a request that comes meanwhile does not look dealt with. */
	u64 came = link->next_in;

	if (link_may_send(worker, link)) {
		if (link->congested)
			return WAIT_CONGESTION;
		return worker->full ? WAIT_ROOM : WAIT_SEND;
	}
	if (worker->is_sender)
		return !opts.one_way && link->next_in < link->next_out ? WAIT_REPLY : WAIT_NONE;
	if (opts.rdma && link->rdma.settled < came)
		return WAIT_STATUS;
	return link->total_in != NEVER && came < link->total_in ? WAIT_REQUEST : WAIT_NONE;
}

void watch_start(void)
{
	struct walk walk = {};
	u64 now = now_ns();

	while (walk_next(&walk))
		walk.link->progress_at = now;
}

bool watch_sending_over(void)
{
	size_t i;

	for (i = 0; i < nr_workers; i++)
		if (workers[i].is_sender && !workers[i].finished)
			return false;
	return true;
}

/* Enter what our senders have sent in the table @flows. */
void watch_get_sent(u64 *flows)
{
	struct walk walk = {};

	while (walk_next(&walk))
		if (walk.worker->is_sender)
			flows[walk.link->flow] = walk.link->next_out;
}

/* @flows is now complete. */
void watch_set_totals(const u64 *flows)
{
	struct walk walk = {};

	while (walk_next(&walk))
		if (!walk.worker->is_sender)
			walk.link->total_in = flows[walk.link->flow];
}

bool watch_drained(void)
{
	struct walk walk = {};

	while (walk_next(&walk))
		if (link_wait(walk.worker, walk.link) != WAIT_NONE)
			return false;
	return true;
}

/* Call often. Each link has its own clock, so that busy ones cannot hide a stuck one. */
bool watch_stalled(void)
{
	struct walk walk = {};
	bool stalled = false;
	u64 now = now_ns();

	while (walk_next(&walk)) {
		struct link *link = walk.link;
		u64 progress = link->next_in + link->next_out + link->rdma.next_fetch +
			       link->rdma.settled;

		if (progress != link->progress || link_wait(walk.worker, link) == WAIT_NONE)
			link->progress_at = now;
		link->progress = progress;
		stalled |= now - link->progress_at >= opts.stall_timeout;
	}
	return stalled;
}

static u64 awaited_seq(const struct link *link, enum wait wait)
{
	if (wait == WAIT_STATUS)
		return link->rdma.settled;
	return wait == WAIT_REQUEST || wait == WAIT_REPLY ? link->next_in : link->next_out;
}

static void report_wait(const struct worker *worker, const struct link *link, enum wait wait)
{
	struct conn conn;
	enum conn_state state = conn_of_socket(worker->fd, &link->peer, opts.tos, &conn);
	const char *stall = conn_stall_name(&conn);
	u64 seq = awaited_seq(link, wait);
	double seconds = (double)(now_ns() - link->progress_at) / NSEC_PER_SEC;

	complain("%s has waited %.1f s for %s %llu; peer %s port %u, connection %s%s%s",
		 worker_str(worker), seconds, waits[wait].text, seq, addr_str(&link->peer),
		 addr_port(&link->peer), rds_conn_state_name(state),
		 stall && state == CONN_UP ? " but " : "", stall && state == CONN_UP ? stall : "");
	if (!json_output)
		return;
	json_begin_record("waiting");
	json_string("for", waits[wait].key);
	json_uint("seq", seq);
	json_double("waited_s", seconds);
	json_uint("job", worker->job);
	json_string("role", worker->is_sender ? "sender" : "receiver");
	json_uint("index", worker->index);
	json_string("local_addr", addr_str(&worker->addr));
	json_uint("local_port", addr_port(&worker->addr));
	json_string("remote_addr", addr_str(&link->peer));
	json_uint("remote_port", addr_port(&link->peer));
	json_string("connection", rds_conn_state_name(state));
	json_string("stall", stall);
	json_end();
}

/* Say what is awaited on the links that have stood still for half the timeout or more. */
void watch_report(void)
{
	struct walk walk = {};
	u64 now = now_ns();
	size_t count = 0;

	while (walk_next(&walk)) {
		enum wait wait = link_wait(walk.worker, walk.link);

		if (wait == WAIT_NONE || now - walk.link->progress_at < opts.stall_timeout / 2)
			continue;
		if (count++ < WAITS_SHOWN)
			report_wait(walk.worker, walk.link, wait);
	}
	if (count > WAITS_SHOWN)
		complain("and %zu more are waiting", count - WAITS_SHOWN);
}
