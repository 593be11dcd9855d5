// SPDX-License-Identifier: GPL-2.0
/* Which moves are possible, and making them. */
#include <linux/minmax.h>
#include <string.h>

#include "sim.h"

struct config sim;
bool rdsx_credit_skip_refetch;

void world_init(struct world *world, const struct config *config)
{
	int i;

	sim = *config;
	sim_fault = FAULT_NONE;
	rdsx_credit_skip_refetch = config->no_refetch;
	memset(world, 0, sizeof(*world));
	for (i = 0; i < 2; i++) {
		struct end *end = &world->ends[i];

		end->window = config->ends[i].window;
		end->target = end->window;
		end->empty_buffers = end->window;
		rdsx_credit_init(&end->credit, config->ends[!i].window);
	}
}

static bool poster_busy(const struct end *end)
{
	return end->poster.at != POSTER_IDLE || end->poster.replay.count;
}

/* Whether the receiver's lock is taken. */
static bool receiver_busy(const struct end *end)
{
	return end->receiver.at != RECEIVER_IDLE || end->receiver.replay.count;
}

bool world_can(const struct world *world, int i, enum move move)
{
	const struct end *end = &world->ends[i];

	switch (move) {
	case MOVE_POST:
		return poster_busy(end) || end->kicked;
	case MOVE_RECEIVE:
		return receiver_busy(end) || end->arrivals;
	case MOVE_GROW:
		return !receiver_busy(end) && end->window < end->target;
	/* A busy poster would not notice these two before it is idle. */
	case MOVE_SEND:
		return !poster_busy(end) && end->backlog < sim.chain;
	case MOVE_ASK:
		return !poster_busy(end) && end->backlog && !end->asking &&
		       end->asked < sim.ends[i].asks;
	case MOVE_STARVE:
		return !receiver_busy(end) && end->window >= end->target &&
		       end->window < sim.ends[i].grown;
	default:
		return !receiver_busy(end) && end->window > sim.ends[i].window;
	}
}

static void run_poster(struct side *side)
{
	if (!poster_busy(side->end))
		side->end->kicked = false;
	do {
		replay_step(&side->end->poster.replay, poster_step, side);
	} while (side->config->coarse && poster_busy(side->end) && !sim_fault);
}

static void run_receiver(struct side *side)
{
	do {
		replay_step(&side->end->receiver.replay, receiver_step, side);
	} while (side->config->coarse && receiver_busy(side->end));
}

void world_move(struct world *world, int i, enum move move)
{
	struct end *end = &world->ends[i];
	struct side side = { end, &world->ends[!i], &sim.ends[i], &sim.ends[!i] };

	switch (move) {
	case MOVE_POST:
		return run_poster(&side);
	case MOVE_RECEIVE:
		return run_receiver(&side);
	case MOVE_GROW:
		end->window++;
		return receiver_repost(end);
	case MOVE_SEND:
		/* A datagram that queues behind another need not kick. */
		end->kicked |= !end->backlog++;
		break;
	case MOVE_ASK:
		end->asking = true;
		break;
	case MOVE_STARVE:
		end->target = min(2U * end->window, side.config->grown);
		break;
	default:
		end->target = side.config->window;
		end->reclaim = end->window - end->target;
		end->kicked = true;
	}
}
