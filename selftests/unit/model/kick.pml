/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rule C7: rdsx_verbs_send_kick() and the send ring. Callers make a reason to send and
 * kick, as do send completions and the work item. At rest no reason may be left.
 *
 * CALLERS, REASONS (in all), SLOTS and BUDGET set the size. Any other name under #ifdef
 * breaks the rule.
 */
#include "check.pml"

#ifndef CALLERS
#define CALLERS	2
#endif
#ifndef REASONS
#define REASONS	4
#endif
#ifndef SLOTS
#define SLOTS	3
#endif
#ifndef BUDGET
#define BUDGET	2
#endif

byte to_come = REASONS, reasons, in_flight;
bit due_run, locked, woken;

/* rdsx_verbs_send_next_batch(), for batches of one frame. */
inline chain() {
	more = in_flight < SLOTS;
	if
	:: d_step { more && reasons -> reasons--; in_flight++ }
	:: d_step { !(more && reasons) -> more = 0 }
	fi
}

inline run_locked() {
#ifndef CLEAR_LAST
	due_run = 0;
#endif
	do
	:: chain();
		budget = (budget -> budget - 1 : 0);
		if
		:: !budget || !more -> break
		:: else
		fi
	od;
#ifdef CLEAR_LAST
	due_run = 0;
#endif
#ifndef NO_HANDOVER
	woken = woken | !budget;
#endif
}

inline kick() {
	d_step { due_run = 1; budget = BUDGET };
	do
	:: d_step { !locked -> locked = 1 };
		run_locked();
#if defined(NO_RERUN)
		locked = 0; again = 0;
#elif defined(TEST_BEFORE_UNLOCK)
		again = due_run; locked = 0;
#else
		locked = 0; again = due_run;
#endif
		if
		:: !again || (!budget && more) -> break
		:: else
		fi
	:: locked -> break
	od;
	atomic { budget = 0; more = 0; again = 0 }
}

#define KICKER_STATE	byte budget; bit more, again

/* One kick may stand for several reasons, as a grant of several credits does. */
active [CALLERS] proctype caller() {
	KICKER_STATE;
	do
	:: d_step { to_come -> to_come--; reasons++ };
		do
		:: d_step { to_come -> to_come--; reasons++ }
		:: break
		od;
		kick()
	:: break
	od
}

/* Most sends are unsignalled: only a full ring is sure of a completion. */
active proctype completion() {
	KICKER_STATE;
end:	do
	:: d_step { in_flight == SLOTS -> in_flight-- };
#ifndef SILENT_COMPLETION
		kick()
#endif
	od
}

active proctype work_item() {
	KICKER_STATE;
end:	do
	:: d_step { woken -> woken = 0 };
#ifndef WORK_ITEM_HURRIES
		!locked;	/* whoever woke it may still hold the lock, and will not run again */
#endif
		kick()
	od
}

active proctype at_rest() {
	timeout;
	never_has(lost_wakeup, reasons)
}
