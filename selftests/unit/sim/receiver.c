// SPDX-License-Identifier: GPL-2.0
/* The calls that recv.c and window.c make to credit.c, in their order. One call to a function. */
#include <linux/minmax.h>
#include <string.h>

#include "sim.h"

void receiver_repost(struct end *end)
{
	end->empty_buffers++;
	end->receiver.reposted = true;
	end->receiver.at = RECEIVER_COUNT;
}

static void advance(struct end *end)
{
	if (end->window <= end->target)
		return receiver_repost(end);
	end->window--;
	end->receiver.at = RECEIVER_COUNT;
}

static void read_header(struct end *end, unsigned int limit)
{
	struct frame frame = end->arrived[0];

	if (frame.grant)
		never_has(FAULT_REFUSED, !rdsx_credit_add_send(&end->credit, frame.grant, limit));
	memmove(end->arrived, end->arrived + 1, --end->arrivals * sizeof(frame));
	end->arrived[end->arrivals] = (struct frame) {};

	end->acked = max(end->acked, frame.ack);
	if (frame.reclaim)
		end->owed = frame.reclaim;
	end->receiver.seq = frame.seq;
	if (frame.seq)
		end->receiver.at = RECEIVER_ACK;
	else
		advance(end);
}

static void set_ack(struct end *end)
{
	rdsx_credit_set_ack(&end->credit, end->receiver.seq, true);
	end->receiver.seq = 0;
	advance(end);
}

static void count_buffer(struct end *end)
{
	rdsx_credit_add_posted(&end->credit, end->receiver.reposted, end->window);
	end->receiver.reposted = false;
	end->receiver.at = RECEIVER_KICK;
}

void receiver_step(void *arg)
{
	struct side *side = arg;
	struct end *end = side->end;

	switch (end->receiver.at) {
	case RECEIVER_IDLE:
		return read_header(end, max(side->peer_config->window, side->peer_config->grown));
	case RECEIVER_ACK:
		return set_ack(end);
	case RECEIVER_COUNT:
		return count_buffer(end);
	case RECEIVER_KICK:
		end->kicked = true;
		end->receiver.at = RECEIVER_IDLE;
	}
}
