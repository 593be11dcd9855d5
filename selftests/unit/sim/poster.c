// SPDX-License-Identifier: GPL-2.0
/* The calls that send.c and frame.c make to credit.c, in their order. One call to a function. */
#include <linux/minmax.h>

#include "sim.h"

static void build(struct end *end)
{
	unsigned int usable = rdsx_credit_usable(&end->credit), room = min(usable, sim.chain), data;
	struct poster *poster = &end->poster;

	if (!room)
		return;
	poster->reclaim = end->reclaim;
	end->reclaim = 0;
	data = min(room - !!poster->reclaim, end->backlog);
	end->backlog -= data;
	if (data && end->asking) {
		poster->seq = ++end->asked;
		end->asking = false;
	}
	poster->count = max(data + !!poster->reclaim, min(room, end->owed));
	end->owed -= min(poster->count, end->owed);
	poster->full = max(poster->count, 1) == room;
	poster->at = poster->count ? POSTER_GRAB : POSTER_BARE;
}

static void build_bare(struct end *end)
{
	bool due = rdsx_credit_ack_due(&end->credit);

	end->poster.count = due;
	end->poster.full &= due;
	end->poster.at = due ? POSTER_GRAB : POSTER_MORE;
}

static void grab(struct end *end)
{
	unsigned int grant, got = rdsx_credit_grab(&end->credit, end->poster.count, &grant);

	never_has(FAULT_REFUSED, got != end->poster.count);
	end->poster.grant = grant;
	end->poster.at = POSTER_POST;
}

/* Frames arrive at once, which is the worst for an overrun. The peer may be slow to look. */
static void post(struct end *end, struct end *peer)
{
	struct poster *poster = &end->poster;
	unsigned int grant = poster->grant, i;
	u64 ack = rdsx_credit_take_ack(&end->credit, &grant);
	struct frame *frames = &peer->arrived[peer->arrivals];

	never_has(FAULT_OVERFLOW, grant > sim.grant_max);
	never_has(FAULT_OVERRUN, poster->count > peer->empty_buffers);
	if (sim_fault)
		return;
	for (i = 0; i < poster->count; i++)
		frames[i].ack = ack;
	frames[0].reclaim = poster->reclaim;
	frames[i - 1].seq = poster->seq;
	frames[i - 1].grant = grant;
	peer->arrivals += poster->count;
	peer->empty_buffers -= poster->count;

	poster->count = 0;
	poster->grant = 0;
	poster->seq = 0;
	poster->reclaim = 0;
	poster->at = POSTER_MORE;
}

/* To run again is the same as a kick. */
static void look_for_more(struct end *end)
{
	if (end->poster.full || rdsx_credit_ack_due(&end->credit))
		end->kicked = true;
	end->poster.full = false;
	end->poster.at = POSTER_IDLE;
}

void poster_step(void *arg)
{
	struct side *side = arg;

	switch (side->end->poster.at) {
	case POSTER_IDLE:
		return build(side->end);
	case POSTER_BARE:
		return build_bare(side->end);
	case POSTER_GRAB:
		return grab(side->end);
	case POSTER_POST:
		return post(side->end, side->peer);
	case POSTER_MORE:
		return look_for_more(side->end);
	}
}
