// SPDX-License-Identifier: GPL-2.0
/*
 * Taking turns to dial.
 *
 * Few look-ups of addresses and routes run at once, so that a cluster that
 * redials all together does not flood its subnet manager. Those for one peer go
 * one after another: a dead peer takes up one place, however many connections
 * it has. A wider limit covers whole attempts, since each holds a QP.
 */
#include <net/ipv6.h>

#include "hooks.h"

#define RDSX_LOOKUPS_MAX	64
#define RDSX_DIALS_MAX		512

static DEFINE_SPINLOCK(rdsx_turn_lock);
static LIST_HEAD(rdsx_turns_resolving);
static LIST_HEAD(rdsx_turns_waiting);
static unsigned int rdsx_nr_lookups, rdsx_nr_dials;

static bool rdsx_turn_free(void)
{
	return rdsx_nr_lookups < RDSX_LOOKUPS_MAX && rdsx_nr_dials < RDSX_DIALS_MAX;
}

static struct rdsx_qp *rdsx_turn_first(struct list_head *list)
{
	return list_first_entry(list, struct rdsx_qp, turn.node);
}

static void rdsx_turn_give(struct rdsx_qp *qp)
{
	list_move_tail(&qp->turn.node, &rdsx_turns_resolving);
	qp->turn.resolving = true;
	qp->turn.dialling = true;
	rdsx_nr_dials++;
	rdsx_hook_lookups(++rdsx_nr_lookups);
	set_bit(RDSX_EVENT_TURN, &qp->events);
	rdsx_link_wake(&qp->link);
}

static void rdsx_turn_place(struct rdsx_qp *qp)
{
	struct rdsx_qp *leader;

	list_for_each_entry(leader, &rdsx_turns_resolving, turn.node) {
		if (ipv6_addr_equal(&leader->link.path.faddr, &qp->link.path.faddr)) {
			list_move_tail(&qp->turn.node, &leader->turn.followers);
			return;
		}
	}
	if (rdsx_turn_free())
		rdsx_turn_give(qp);
	else
		list_move_tail(&qp->turn.node, &rdsx_turns_waiting);
}

static void rdsx_turns_hand_out(void)
{
	while (rdsx_turn_free() && !list_empty(&rdsx_turns_waiting))
		rdsx_turn_place(rdsx_turn_first(&rdsx_turns_waiting));
}

static void rdsx_turn_leave_lookups(struct rdsx_turn *turn)
{
	list_del_init(&turn->node);
	if (!turn->resolving)
		return;
	turn->resolving = false;
	rdsx_nr_lookups--;
	if (list_empty(&turn->followers))
		return;

	if (list_empty(&rdsx_turns_waiting) && rdsx_turn_free()) {
		struct rdsx_qp *next = rdsx_turn_first(&turn->followers);

		rdsx_turn_give(next);
		list_splice_init(&turn->followers, &next->turn.followers);
	} else {
		/* Other peers go first, or dead ones could keep every place among themselves. */
		list_splice_tail_init(&turn->followers, &rdsx_turns_waiting);
	}
}

/* RDSX_EVENT_TURN follows, now or later. */
void rdsx_turn_await(struct rdsx_qp *qp)
{
	spin_lock(&rdsx_turn_lock);
	rdsx_turn_place(qp);
	if (!qp->turn.resolving)
		rdsx_qp_count(qp, CONNECT_WAITED);
	spin_unlock(&rdsx_turn_lock);
}

/* The look-up is over, and the attempt goes on. */
void rdsx_turn_resolved(struct rdsx_qp *qp)
{
	spin_lock(&rdsx_turn_lock);
	rdsx_turn_leave_lookups(&qp->turn);
	rdsx_turns_hand_out();
	spin_unlock(&rdsx_turn_lock);
}

/* Gives up the link's turn or its place in the queue, if it has either. */
void rdsx_turn_end(struct rdsx_qp *qp)
{
	spin_lock(&rdsx_turn_lock);
	rdsx_nr_dials -= qp->turn.dialling;
	qp->turn.dialling = false;
	rdsx_turn_leave_lookups(&qp->turn);
	rdsx_turns_hand_out();
	spin_unlock(&rdsx_turn_lock);
}
