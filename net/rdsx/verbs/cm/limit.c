// SPDX-License-Identifier: GPL-2.0
/*
 * The connect limit, which queues outgoing connection attempts.
 *
 * Few address and route look-ups run at once, so that a cluster whose hosts all reconnect
 * together does not flood its subnet manager. The look-ups for one peer run one after
 * another, so a dead peer counts once, however many connections it has. A wider limit covers
 * whole attempts, since each holds a QP.
 */
#include <net/ipv6.h>

#include "cm.h"

#define RDSX_LOOKUPS_MAX	64
#define RDSX_CONNECTS_MAX	512

static DEFINE_SPINLOCK(rdsx_limit_lock);
static LIST_HEAD(rdsx_limit_resolving);
static LIST_HEAD(rdsx_limit_waiting);
static unsigned int rdsx_nr_lookups, rdsx_nr_connects;

static bool rdsx_verbs_limit_has_room(void)
{
	return rdsx_nr_lookups < RDSX_LOOKUPS_MAX && rdsx_nr_connects < RDSX_CONNECTS_MAX;
}

static struct rdsx_verbs_link *rdsx_verbs_limit_first(struct list_head *list)
{
	return list_first_entry(list, struct rdsx_verbs_link, limit.node);
}

static void rdsx_verbs_limit_grant(struct rdsx_verbs_link *vl)
{
	list_move_tail(&vl->limit.node, &rdsx_limit_resolving);
	vl->limit.resolving = true;
	vl->limit.connecting = true;
	rdsx_nr_connects++;
	rdsx_verbs_hook_lookups(++rdsx_nr_lookups);
	set_bit(RDSX_EVENT_MAY_CONNECT, &vl->events);
	rdsx_link_wake(&vl->link);
}

static void rdsx_verbs_limit_enqueue(struct rdsx_verbs_link *vl)
{
	struct rdsx_verbs_link *first;

	list_for_each_entry(first, &rdsx_limit_resolving, limit.node) {
		if (ipv6_addr_equal(&first->link.tuple.faddr, &vl->link.tuple.faddr)) {
			list_move_tail(&vl->limit.node, &first->limit.same_peer);
			return;
		}
	}
	if (rdsx_verbs_limit_has_room())
		rdsx_verbs_limit_grant(vl);
	else
		list_move_tail(&vl->limit.node, &rdsx_limit_waiting);
}

static void rdsx_verbs_limit_run_queue(void)
{
	while (rdsx_verbs_limit_has_room() && !list_empty(&rdsx_limit_waiting))
		rdsx_verbs_limit_enqueue(rdsx_verbs_limit_first(&rdsx_limit_waiting));
}

static void rdsx_verbs_limit_end_lookup(struct rdsx_connect_limit *limit)
{
	list_del_init(&limit->node);
	if (!limit->resolving)
		return;
	limit->resolving = false;
	rdsx_nr_lookups--;
	if (list_empty(&limit->same_peer))
		return;

	if (list_empty(&rdsx_limit_waiting) && rdsx_verbs_limit_has_room()) {
		struct rdsx_verbs_link *next = rdsx_verbs_limit_first(&limit->same_peer);

		rdsx_verbs_limit_grant(next);
		list_splice_init(&limit->same_peer, &next->limit.same_peer);
	} else {
		/* Other peers go first, or dead peers could keep all look-ups to themselves. */
		list_splice_tail_init(&limit->same_peer, &rdsx_limit_waiting);
	}
}

/* The link gets RDSX_EVENT_MAY_CONNECT when it may start, which can be at once. */
void rdsx_verbs_limit_acquire(struct rdsx_verbs_link *vl)
{
	spin_lock(&rdsx_limit_lock);
	rdsx_verbs_limit_enqueue(vl);
	if (!vl->limit.resolving)
		rdsx_verbs_count(vl, CONNECT_WAITED);
	spin_unlock(&rdsx_limit_lock);
}

/* Ends the link's look-up. The link still counts against RDSX_CONNECTS_MAX. */
void rdsx_verbs_limit_resolved(struct rdsx_verbs_link *vl)
{
	spin_lock(&rdsx_limit_lock);
	rdsx_verbs_limit_end_lookup(&vl->limit);
	rdsx_verbs_limit_run_queue();
	spin_unlock(&rdsx_limit_lock);
}

/* Takes the link out of both limits, or out of the queue. The link need not be in either. */
void rdsx_verbs_limit_release(struct rdsx_verbs_link *vl)
{
	spin_lock(&rdsx_limit_lock);
	rdsx_nr_connects -= vl->limit.connecting;
	vl->limit.connecting = false;
	rdsx_verbs_limit_end_lookup(&vl->limit);
	rdsx_verbs_limit_run_queue();
	spin_unlock(&rdsx_limit_lock);
}
