// SPDX-License-Identifier: GPL-2.0
/*
 * Coalescing on a software device, where a frame costs the CPU many times what a datagram does.
 * An adapter gets each datagram at once, and bundles form only when credits or slots run out.
 *
 * While other datagrams are in flight, a new one is left to the work item, as on TCP, and shares
 * its frame with those that come before that runs. An idle CPU runs it at once. So does, too
 * often, the CPU of a sender that never sleeps. A stream that goes on without an answer therefore
 * waits for a timer instead, for as long as that brings datagrams together.
 *
 * Senders share this state without a lock. A lost update only changes which of the two they use.
 */
#include "data.h"

#define RDSX_COALESCE_NS	(200 * NSEC_PER_USEC)
/* So many sends in a row make a stream, if the peer sends no data and the sender does not pause. */
#define RDSX_STREAM_SENDS	16

static enum hrtimer_restart rdsx_verbs_coalesce_timer(struct hrtimer *timer)
{
	struct rdsx_verbs_link *vl = container_of(timer, typeof(*vl), coalesce.timer);

	if (rdsx_tx_backlog(&vl->link) == READ_ONCE(vl->coalesce.backlog))
		WRITE_ONCE(vl->coalesce.sends, 0);
	rdsx_verbs_send_kick(vl);
	return HRTIMER_NORESTART;
}

static bool rdsx_verbs_is_stream(struct rdsx_verbs_link *vl)
{
	struct rdsx_coalesce *coalesce = &vl->coalesce;
	/* Only whether the count has changed matters. */
	u32 received = data_race(vl->rx.data_frames), sends = READ_ONCE(coalesce->sends);

	if (received != READ_ONCE(coalesce->received) ||
	    jiffies - READ_ONCE(coalesce->sent_at) > 1)
		sends = 0;
	WRITE_ONCE(coalesce->received, received);
	WRITE_ONCE(coalesce->sent_at, jiffies);
	WRITE_ONCE(coalesce->sends, min(sends + 1, (u32)RDSX_STREAM_SENDS));
	return sends == RDSX_STREAM_SENDS;
}

/* ->transmit() calls this. Return: whether the work item or the timer will kick the link. */
bool rdsx_verbs_coalesce(struct rdsx_verbs_link *vl)
{
	size_t backlog = rdsx_tx_backlog(&vl->link);
	u32 room = READ_ONCE(vl->tx.max_payload);
	bool stream;

	if (!ib_uses_virt_dma(vl->dev->ib_dev) || !rdsx_verbs_has_feature(vl, RDSX_FEATURE_BUNDLES))
		return false;
	/* A call during a hold means that a frame is full, or that somebody is waiting. */
	if (!backlog || 2 * backlog > room || READ_ONCE(vl->link.hold))
		return false;
	stream = rdsx_verbs_is_stream(vl);
	if (!stream && !rdsx_tx_in_flight(&vl->link))
		return false;

	/* The frame counts as full once it has no room for as much again as it has now. */
	rdsx_tx_hold(&vl->link, room - backlog + 1);
	if (stream) {
		WRITE_ONCE(vl->coalesce.backlog, backlog);
		hrtimer_start(&vl->coalesce.timer, RDSX_COALESCE_NS, HRTIMER_MODE_REL_SOFT);
	} else {
		rdsx_link_wake(&vl->link);
	}
	return true;
}

void rdsx_verbs_coalesce_init(struct rdsx_verbs_link *vl)
{
	hrtimer_setup(&vl->coalesce.timer, rdsx_verbs_coalesce_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
}

/* The link has failed, and no call of ->transmit() is in progress or follows. */
void rdsx_verbs_coalesce_stop(struct rdsx_verbs_link *vl)
{
	hrtimer_cancel(&vl->coalesce.timer);
}
