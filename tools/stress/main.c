// SPDX-License-Identifier: GPL-2.0
/* rdsx-stress: a checked load of RDS datagrams. This file is the course of a run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "control.h"
#include "lib/json.h"
#include "rdma.h"

#define TICK	(25 * NSEC_PER_MSEC)
/* How long to go on reading after the last datagram, in case it comes again. */
#define LINGER	(100 * NSEC_PER_MSEC)

static u64 started_at, next_report;

static _Noreturn void die_unjoined(void)
{
	const char *message = "the run did not start";
	u32 node;

	for (node = 0; opts.nodes[0].local && node < opts.nr_nodes; node++)
		if (!control_has_joined(node))
			complain("node %s has not joined", addr_str(&opts.nodes[node].addr));
	complain("%s", message);
	if (json_output) {
		json_begin_record("error");
		json_string("reason", "not_joined");
		json_string("message", message);
		json_end();
	}
	exit(STATUS_PEER);
}

/* Bind, and meet the other processes. Nobody sends before all have bound. */
static void join(int signals)
{
	u64 deadline = now_ns() + opts.join_timeout;
	u64 *table = control_table(ROUND_JOIN);
	const u64 *sum;
	u32 node;

	if (getrandom(&table[JOIN_RUN_ID], sizeof(*table), GRND_INSECURE) < 0)
		table[JOIN_RUN_ID] = now_ns();
	for (node = 0; node < opts.nr_nodes; node++)
		table[JOIN_NODES + node] = opts.nodes[node].local;
	plan_open_sockets(table + JOIN_NODES + opts.nr_nodes);
	payload_init();

	control_open(signals, deadline);
	control_give(ROUND_JOIN, table);
	while (!(sum = control_sum(ROUND_JOIN)))
		if (control_broken() || now_ns() >= deadline || control_wait(deadline))
			die_unjoined();
	plan_link(sum + JOIN_NODES + opts.nr_nodes, sum[JOIN_RUN_ID]);
	if (opts.rdma)
		slots_create();
}

static void check_workers(void)
{
	const char *call;
	int err = workers_error(&call);

	if (err)
		die_setup(opts.rdma ? rds_rdma_reason(err) : "system", "cannot %s: %s%s", call,
			  strerror(err), opts.rdma ? rds_pin_hint(err) : "");
}

/* Let a moment of the run pass. Return false if it cannot go on. */
static bool tick(void)
{
	static bool stopped;
	bool signalled = control_wait(now_ns() + TICK);
	u64 elapsed = now_ns() - started_at;

	check_workers();
	if (signalled || elapsed >= opts.duration || check_failed())
		control_raise(NOTICE_STOP);
	if (!stopped && control_raised(NOTICE_STOP)) {
		workers_stop_sending();
		stopped = true;
	}
	if (elapsed >= next_report) {
		report_interval(elapsed);
		next_report = (elapsed / NSEC_PER_SEC + 1) * NSEC_PER_SEC;
	}
	/* A transaction that has gone wrong may never end, so it is not waited for. */
	if (watch_stalled() || (opts.rdma && check_failed()))
		control_raise(NOTICE_STALL);
	return !control_broken() && !control_raised(NOTICE_STALL);
}

static bool run_until(bool (*condition)(void))
{
	while (!condition())
		if (!tick())
			return false;
	return true;
}

static bool run_round(enum round round, u64 *table)
{
	control_give(round, table);
	while (!control_sum(round))
		if (!tick())
			return false;
	return true;
}

/* Return whether everything that was sent, by any process, is accounted for. */
static bool run(void)
{
	u64 *sent;

	if (!run_until(watch_sending_over))
		return false;
	sent = control_table(ROUND_SENT);
	watch_get_sent(sent);
	if (!run_round(ROUND_SENT, sent))
		return false;
	watch_set_totals(control_sum(ROUND_SENT));
	return run_until(watch_drained) && run_round(ROUND_DRAINED, control_table(ROUND_DRAINED));
}

/* Return the exit code, which is the same in all processes unless one is lost. */
static int conclude(bool drained, u64 elapsed)
{
	u64 *table = control_table(ROUND_TALLY);
	u64 own[TALLY_SIZE];
	const u64 *sum;
	bool ended;

	if (drained)
		poll_until(NULL, 0, now_ns() + LINGER);
	else
		watch_report();
	ended = workers_end();
	check_workers();
	check_totals();
	workers_tally(own);
	own[STALLS] = !ended || control_raised(NOTICE_STALL);

	control_give(ROUND_TALLY, memcpy(table, own, sizeof(own)));
	while (!(sum = control_sum(ROUND_TALLY)) && !control_broken())
		control_wait(now_ns() + TICK);
	control_close();
	return report_summary(sum ?: own, elapsed, sum);
}

int main(int argc, char **argv)
{
	bool drained;

	setlinebuf(stdout);
	options_parse(argc, argv);
	if (opts.stop)
		return control_request_stop();

	join(stop_signals_open());
	report_start();
	started_at = now_ns();
	next_report = NSEC_PER_SEC;
	workers_start();
	watch_start();
	drained = run();
	return flush_output(conclude(drained, now_ns() - started_at));
}
