/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The key of one MR, whose cookie leaves its owner on a link of another device. Two links of
 * the MR's address come and go meanwhile, and the peer may use the cookie on either. The
 * address may get a new device, which has the next generation.
 *
 * DIALS  links that are opened in all
 *
 * Any other name under #ifdef breaks a rule.
 */
#include "check.pml"

#ifndef DIALS
#define DIALS		3
#endif

#define MR_GENERATION	1

/* The states of a link at the owner. It is UP once it has posted its first frame. */
#define FREE		0
#define OPENING		1
#define UP		2
#define STOPPED		3

#define NONE		2

mtype = { REG_MR, FIRST_FRAME };

chan sq[2] = [2] of { mtype };
byte state[2], generation[2], device = MR_GENERATION, dials = DIALS;

/* The MR is "wanted" once a datagram has its cookie. "reg_link" has its REG_MR posted. */
byte reg_link = NONE;
bit wanted, valid;

/* The peer. */
bit has_cookie, has_link[2], used;

#define own(l)		(generation[l] == MR_GENERATION)
#define unregistered(l)	(wanted && !valid && own(l) && reg_link != (l))

#if defined(FRAME_BEFORE_REG)
#define may_open(l)	true
#elif defined(TRUST_OTHER_LINK)
#define may_open(l)	(!unregistered(l) || reg_link != NONE)
#else
#define may_open(l)	(!unregistered(l))
#endif

#ifdef NO_GENERATION
#define by_adapter(l)	true
#else
#define by_adapter(l)	own(l)
#endif

active [2] proctype link() {
	byte l = _pid;

end:	do
	:: d_step { state[l] == FREE && dials ->
		    dials--; state[l] = OPENING; generation[l] = device }
	:: d_step { (state[l] == OPENING || state[l] == UP) && unregistered(l) &&
		    reg_link == NONE -> reg_link = l; sq[l]!REG_MR }
	:: d_step { state[l] == OPENING && may_open(l) -> state[l] = UP; sq[l]!FIRST_FRAME }
	:: d_step { sq[l]?[REG_MR] -> sq[l]?_; valid = 1; reg_link = NONE }
	:: d_step { sq[l]?[FIRST_FRAME] -> sq[l]?_; has_link[l] = 1 }
	:: d_step { state[l] == OPENING || state[l] == UP -> state[l] = STOPPED }
	:: d_step { state[l] == STOPPED ->
		    do
		    :: sq[l]?_
		    :: empty(sq[l]) -> break
		    od;
#ifdef FORGET_FLUSHED
		    wanted = wanted && reg_link != l;
#endif
		    reg_link = (reg_link == l -> NONE : reg_link);
		    state[l] = FREE; generation[l] = 0; has_link[l] = 0 }
	/* The peer's operation reaches the adapter. On a stopped link it fails in any case. */
	:: d_step { has_cookie && has_link[l] && by_adapter(l) && !used ->
		    used = 1;
		    never_has(wrong_device, !own(l));
		    never_has(invalid_key, own(l) && !valid && state[l] == UP) }
	od
}

#define own_is_up(l)	(state[l] == UP && own(l))
#if defined(COOKIE_AT_ONCE)
#define may_leave	true
#elif defined(COOKIE_AWAITS_REG)
#define may_leave	valid
#else
#define may_leave	(valid || !own_is_up(0) && !own_is_up(1))
#endif

active proctype owner() {
	wanted = 1;
	if
	:: d_step { may_leave -> has_cookie = 1 }
	:: timeout -> never_has(stall, true)
	fi
}

active proctype replacement() {
	d_step { state[0] == FREE && state[1] == FREE -> device++ }
}
