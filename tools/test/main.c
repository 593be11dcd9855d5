// SPDX-License-Identifier: GPL-2.0
/* rdsx-test: a test of two hosts, and its report. This file is the course of a run. */
#include <signal.h>
#include <stdio.h>

#include "test.h"

struct host hosts[NR_HOSTS];

static void announce(void)
{
	size_t i;

	for (i = 0; i < nr_steps; i++)
		if (steps[i].kind == STEP_RESETS && results[i].outcome != LEFT_OUT)
			printf("One step resets the connection to %s with TOS %u, which disturbs\n"
			       "other programs that use it. --no-resets leaves that step out.\n",
			       addr_str(peer_addr), opts.tos);
	printf("Waiting up to %.9g s for the same command on %s.\n", seconds(opts.join_timeout),
	       addr_str(peer_addr));
}

/* This comes before the steps, so that a host that crashes in one is still described. */
static void describe_hosts(void)
{
	struct host *own = &hosts[opts.self], *theirs = &hosts[!opts.self];

	device_find();
	host_describe(own);
	theirs->carrier = peer_swap(own->carrier, NR_CARRIERS);
	peer_swap_text(&own->facts, &theirs->facts);
}

int main(int argc, char **argv)
{
	size_t i;

	setlinebuf(stdout);
	options_parse(argc, argv);
	/* The report is still wanted when nothing reads the progress. */
	signal(SIGPIPE, SIG_IGN);
	children_prepare();
	report_open();
	log_open();
	announce();
	peer_meet();
	describe_hosts();
	for (i = 0; i < nr_steps && !peer_lost(); i++) {
		if (results[i].outcome == LEFT_OUT)
			continue;
		run_step(&steps[i], &results[i]);
		report_print_step(&steps[i], &results[i]);
	}
	return flush_output(report_write());
}
