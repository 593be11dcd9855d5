// SPDX-License-Identifier: GPL-2.0
/*
 * Taking turns to look up addresses and routes, so that a cluster that redials
 * all at once does not flood its subnet manager. Links to one peer go one after
 * another: a dead peer takes up one place, however many connections it has.
 */
#include <net/ipv6.h>

#include "hooks.h"

#define RDSX_LOOKUPS_MAX	64

static DEFINE_SPINLOCK(rdsx_lookup_lock);
static LIST_HEAD(rdsx_lookups_running);
static LIST_HEAD(rdsx_lookups_waiting);
static unsigned int rdsx_nr_lookups;

static void rdsx_lookup_start(struct rdsx_qp *qp)
{
	list_move_tail(&qp->lookup.node, &rdsx_lookups_running);
	qp->lookup.running = true;
	rdsx_hook_lookups(++rdsx_nr_lookups);
	set_bit(RDSX_EVENT_TURN, &qp->events);
	rdsx_link_wake(&qp->link);
}

static void rdsx_lookup_place(struct rdsx_qp *qp)
{
	struct rdsx_qp *leader;

	list_for_each_entry(leader, &rdsx_lookups_running, lookup.node) {
		if (ipv6_addr_equal(&leader->link.path.faddr, &qp->link.path.faddr)) {
			list_move_tail(&qp->lookup.node, &leader->lookup.followers);
			return;
		}
	}
	if (rdsx_nr_lookups < RDSX_LOOKUPS_MAX)
		rdsx_lookup_start(qp);
	else
		list_move_tail(&qp->lookup.node, &rdsx_lookups_waiting);
}

/* RDSX_EVENT_TURN follows, now or later. */
void rdsx_lookup_enter(struct rdsx_qp *qp)
{
	spin_lock(&rdsx_lookup_lock);
	rdsx_lookup_place(qp);
	if (!qp->lookup.running)
		rdsx_qp_count(qp, lookup_waited);
	spin_unlock(&rdsx_lookup_lock);
}

static void rdsx_lookup_pass_on(struct rdsx_lookup *done)
{
	struct rdsx_qp *next;

	done->running = false;
	rdsx_nr_lookups--;

	/* Other peers go first, or dead ones could keep every place among themselves. */
	if (!list_empty(&rdsx_lookups_waiting)) {
		list_splice_tail_init(&done->followers, &rdsx_lookups_waiting);
	} else if (!list_empty(&done->followers)) {
		next = list_first_entry(&done->followers, struct rdsx_qp, lookup.node);
		rdsx_lookup_start(next);
		list_splice_init(&done->followers, &next->lookup.followers);
	}
	while (rdsx_nr_lookups < RDSX_LOOKUPS_MAX && !list_empty(&rdsx_lookups_waiting))
		rdsx_lookup_place(list_first_entry(&rdsx_lookups_waiting, struct rdsx_qp,
						   lookup.node));
}

/* Gives up the link's turn or its place in the queue, if it has either. */
void rdsx_lookup_leave(struct rdsx_qp *qp)
{
	spin_lock(&rdsx_lookup_lock);
	list_del_init(&qp->lookup.node);
	if (qp->lookup.running)
		rdsx_lookup_pass_on(&qp->lookup);
	spin_unlock(&rdsx_lookup_lock);
}
