// SPDX-License-Identifier: GPL-2.0
/* What must hold, and the verdict. */
#include <linux/minmax.h>
#include <kselftest.h>

#include "sim.h"

static const char *const fault_names[] = {
	[FAULT_NONE]		= "no fault",
	[FAULT_OVERRUN]		= "an overrun",
	[FAULT_OVERFLOW]	= "a grant above the limit",
	[FAULT_REFUSED]		= "a refused grab or grant",
	[FAULT_LEAK]		= "credits that do not add up",
	[FAULT_STALL]		= "a stall",
	[FAULT_STALE_ACK]	= "a stale ACK",
	[FAULT_IDLE_CREDITS]	= "idle credits",
	[FAULT_OVERSIZE]	= "a window off its target",
	[FAULT_ENDLESS]		= "an endless exchange",
};

enum fault sim_fault;

void never_has(enum fault fault, bool condition)
{
	/* These come before a stall on the way to it, and do the simulation no harm. */
	bool mild = fault == FAULT_IDLE_CREDITS || fault == FAULT_STALE_ACK;

	if (condition && !sim_fault && !(mild && sim.expected && fault != sim.expected))
		sim_fault = fault;
}

/* Each of @end's buffers is in exactly one of these places. */
static unsigned int buffers_of(const struct end *end, const struct end *peer)
{
	unsigned int i, count = rdsx_credit_posted(&end->credit) + end->poster.grant;

	for (i = 0; i < peer->arrivals; i++)
		count += peer->arrived[i].grant;
	count += rdsx_credit_send(&peer->credit);
	if (peer->poster.at == POSTER_POST)
		count += peer->poster.count;
	return count + end->arrivals + (end->receiver.at == RECEIVER_ACK) + end->receiver.reposted;
}

/* Only between calls: during one, credits may be in its local variables. */
void check_conservation(const struct world *world)
{
	const struct end *ends = world->ends;
	int i;

	for (i = 0; i < 2; i++)
		if (ends[i].poster.replay.count || ends[i].receiver.replay.count)
			return;
	for (i = 0; i < 2; i++)
		never_has(FAULT_LEAK, buffers_of(&ends[i], &ends[!i]) != ends[i].window);
}

/* For a world in which the link can make no move of its own. */
void check_rest(const struct world *world)
{
	const struct end *end;

	for (end = world->ends; end < world->ends + 2; end++) {
		never_has(FAULT_STALL, end->backlog || end->reclaim || end->owed);
		never_has(FAULT_STALE_ACK, end->acked != end->asked);
		never_has(FAULT_OVERSIZE, end->window != end->target);
		never_has(FAULT_IDLE_CREDITS, rdsx_credit_ack_due(&end->credit));
		never_has(FAULT_IDLE_CREDITS,
			  rdsx_credit_posted(&end->credit) >= max(end->window / 2, 2));
	}
}

/* The counters of kselftest.h are each file's own, so all that uses them is here. */
void plan(const struct config *configs)
{
	unsigned int count = 0;

	while (configs[count].name)
		count++;
	ksft_print_header();
	ksft_set_plan(count);
}

/* Prints one result. @world is where the fault showed, if there was one. */
void report(const struct world *world, const char *effort)
{
	const struct end *end;

	for (end = world->ends; sim_fault && end < world->ends + 2; end++)
		ksft_print_msg("end %td: send %u, posted %u, ack_due %d, window %u, backlog %u\n",
			       end - world->ends, rdsx_credit_send(&end->credit),
			       rdsx_credit_posted(&end->credit), rdsx_credit_ack_due(&end->credit),
			       end->window, end->backlog);
	ksft_test_result(sim_fault == sim.expected, "%s: %s in %s\n", sim.name,
			 fault_names[sim_fault], effort);
}

void finish(void)
{
	ksft_finished();
}
