/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RDMA operations across a switch. A requester sends datagrams to an owner, each with a WRITE or
 * without. failover.pml shows that the hosts agree on a link, so here they go through the links
 * in order, each host when it likes. On any link the adapter or the owner's CPU does a WRITE.
 *
 * A link that is stopped delivers no frame. But its QP goes on sending and placing WRITEs until
 * its teardown, and one host's teardowns may never end.
 *
 * DGRAMS    datagrams to send, at most 3
 * SWITCHES  links after the first: 1 or 2
 * CANCELS   1 if the user may cancel the first datagram after its WRITE has begun
 * HUNG      REQUESTER or OWNER: the host whose teardowns never end
 *
 * Any other name under #ifdef breaks a rule.
 */
#include "check.pml"

#ifndef DGRAMS
#define DGRAMS		2
#endif
#ifndef SWITCHES
#define SWITCHES	2
#endif
#ifndef CANCELS
#define CANCELS		0
#endif
#ifndef HUNG
#define HUNG		NOBODY
#endif

#define LINKS		(SWITCHES + 1)
#define BIT(n)		(1 << (n))
#define BELOW(n)	(BIT(n) - 1)

#define REQUESTER	0
#define OWNER		1
#define NOBODY		2

mtype = { WRITE, TRANSFER, RESULT, DATA, ACK, FLUSH, FLUSHED };

/* A kind and a datagram: in the requester's SQ, on the way to the owner, and on the way back. */
chan sq[LINKS] = [2 * DGRAMS + 1] of { mtype, byte };
chan forth[LINKS] = [2 * DGRAMS + 1] of { mtype, byte };
chan back = [2 * DGRAMS + 1] of { mtype, byte };

/* A host has stopped the links below its own. "alive" has the QPs that are not in error. */
byte link[2], alive[2] = BELOW(LINKS);

/* The requester. Each mask has a bit for each datagram; "posted" is what adapters have. */
byte count, queue, has_op, started, written, sent, posted[LINKS], dropped, reported;
byte cancels = CANCELS;
bit holding, flush_due, awaits_result;

/* The owner. "job" is 1 + the datagram whose WRITE the CPU is about to do. */
byte delivered, landed, job;
bit flushed_due;

/* These live within one d_step. */
hidden byte kind, d, i;

#define mine		link[REQUESTER]
#define torn_down(h)	(!(alive[h] & BELOW(link[h])))

inline discard(queue) {
	do
	:: queue?_, _
	:: empty(queue) -> break
	od
}

inline answer(what, value) {
	if
	:: mine <= link[OWNER] -> back!what, value
	:: else
	fi
}

inline land(which) {
	never_has(duplicate, landed & BIT(which));
	never_has(late_write, (landed | delivered) >> which + 1);
	landed = landed | BIT(which)
}

inline rewind() {
#if defined(FLUSH_ONCE)
	holding = posted[mine] != 0;
#elif defined(FLUSH_FOR_QUEUED)
	holding = holding || posted[mine] & queue;
#elif !defined(NO_FLUSH)
	holding = holding || posted[mine];
#endif
	flush_due = holding;
#ifdef REPEAT
	started = 0; written = 0;
#endif
	dropped = dropped | queue & started;
	queue = queue & ~started;
	sent = 0; awaits_result = 0;
	mine++
}

/* The peer's TAKE has come. */
#ifdef AWAIT_TEARDOWN
#define agreed		(link[OWNER] >= mine && torn_down(REQUESTER) && torn_down(OWNER))
#else
#define agreed		(link[OWNER] >= mine)
#endif

#define unsent		(queue & ~sent)
#define next		(unsent & 1 -> 0 : (unsent & 2 -> 1 : 2))
#define may_send	(agreed && unsent && !awaits_result)
#define op_due		(has_op & ~written & BIT(next))
#ifdef OPS_PASS_FLUSH
#define may_begin	(may_send && op_due)
#else
#define may_begin	(may_send && op_due && !holding)
#endif

#define in_use		(posted[0] * (alive[REQUESTER] & 1) | \
			 posted[1] * (alive[REQUESTER] >> 1 & 1) | \
			 posted[LINKS - 1] * (alive[REQUESTER] >> LINKS - 1 & 1))
#ifdef STATUS_AT_ONCE
#define reportable	(dropped & ~reported)
#else
#define reportable	(dropped & ~reported & ~in_use)
#endif

/* The wait of 2 s outlasts any packet, but not an SQ that still sends. */
#ifdef TIMER_FROM_REWIND
#define may_time_out	holding
#elif defined(NO_TIMER)
#define may_time_out	false
#else
#define may_time_out	(holding && torn_down(REQUESTER))
#endif

inline take_answer() {
	back?kind, d;
	if
	:: kind == FLUSHED -> holding = 0
	:: kind == RESULT -> awaits_result = 0; written = written | BIT(d)
	:: kind == ACK ->
		never_has(lost, !(delivered & BIT(d)));
		queue = queue & ~BIT(d); posted[mine] = posted[mine] & ~BIT(d)
	fi
}

active proctype requester() {
end:	do
	:: d_step { count < DGRAMS -> queue = queue | BIT(count); count++ }
	:: d_step { count < DGRAMS ->
		    queue = queue | BIT(count); has_op = has_op | BIT(count); count++ }
	:: d_step { agreed && flush_due -> flush_due = 0; sq[mine]!FLUSH, 0 }
	:: d_step { may_begin ->
		    d = next; sq[mine]!WRITE, d; posted[mine] = posted[mine] | BIT(d);
		    started = started | BIT(d); written = written | BIT(d) }
	:: d_step { may_begin ->
		    d = next; sq[mine]!TRANSFER, d; started = started | BIT(d); awaits_result = 1 }
	:: d_step { may_send && !op_due && !holding ->
		    d = next; sq[mine]!DATA, d; sent = sent | BIT(d) }
	:: d_step { len(back) && mine == link[OWNER] -> take_answer() }
	:: d_step { cancels && queue & started & 1 ->
		    cancels--; queue = queue & ~1; dropped = dropped | 1 }
	:: d_step { reportable -> reported = reported | reportable }
	:: d_step { may_time_out ->
		    for (i : 0 .. mine - 1) { discard(forth[i]) };
		    holding = 0; flush_due = 0 }
	:: d_step { mine < SWITCHES && mine <= link[OWNER] -> rewind(); discard(back); skip }
	od
}

#ifdef FLUSHED_AT_ONCE
#define flushed		true
#else
#define flushed		torn_down(OWNER)
#endif

active proctype owner() {
end:	do
	:: d_step { job -> d = job - 1; job = 0; land(d); answer(RESULT, d) }
	:: d_step { flushed_due && flushed -> flushed_due = 0; answer(FLUSHED, 0) }
	:: d_step { link[OWNER] < SWITCHES && link[OWNER] <= mine ->
#ifndef JOB_OUTLIVES_LINK
		    job = 0;
#endif
		    flushed_due = 0; link[OWNER]++; discard(back); skip }
	od
}

inline arrive(l) {
	forth[l]?kind, d;
	if
	:: kind == WRITE && alive[OWNER] & BIT(l) -> land(d)
	:: kind == TRANSFER && link[OWNER] == l -> job = d + 1
	:: kind == FLUSH && link[OWNER] == l -> flushed_due = 1
	:: kind == DATA && link[OWNER] == l ->
		never_has(torn, has_op & ~landed & BIT(d));
		delivered = delivered | BIT(d);
		answer(ACK, d)
	:: else
	fi
}

#define may_tear_down(h, l) (HUNG != (h) && link[h] > (l) && alive[h] & BIT(l))

/* The two adapters of each link. */
active [LINKS] proctype adapters() {
	byte l = _pid - 2;

end:	do
	:: d_step { len(sq[l]) ->
		    sq[l]?kind, d; forth[l]!kind, d;
		    never_has(early_status, kind == WRITE && reported & BIT(d)) }
	:: d_step { len(forth[l]) -> arrive(l) }
	:: d_step { may_tear_down(REQUESTER, l) ->
		    discard(sq[l]); alive[REQUESTER] = alive[REQUESTER] & ~BIT(l) }
	:: d_step { may_tear_down(OWNER, l) -> alive[OWNER] = alive[OWNER] & ~BIT(l) }
	od
}

/*
 * When nothing else can move, only the status of a WRITE that an adapter still has may be
 * missing. The model has no completion for a cancelled one.
 */
active proctype checker() {
	timeout;
	never_has(stall, queue || HUNG != REQUESTER && dropped & ~reported & ~posted[mine]);
	never_has(lost, (delivered | dropped) != BELOW(DGRAMS))
}
