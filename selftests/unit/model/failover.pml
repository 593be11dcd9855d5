/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The switch of one connection from link to link. Host 0 is the leader. Any link may be cut,
 * in one direction or both, and a new one can always be dialled: that stands for any number of
 * paths, of which one stays good. A host may never learn that its peer has stopped a link,
 * since a teardown may never end. transfer.pml adds RDMA operations.
 *
 * A timer is slow beside a frame, so it fires only when no frame is on its way. Each exception
 * is one of the FAULTS. So are a cut, a link error, a false alarm and a planned move, and the
 * last two are the same here. The checks of delivery apply to each state in which the hosts
 * have nothing left to do, and the check "runaway" shows that one comes.
 *
 * FORTH, BACK  datagrams that host 0 and host 1 send
 * MAPS         changes of host 1's congestion map
 * SPARES       spares at the start, beside an ordinary link; -1 for no link at all
 * FAULTS       see above
 * RESTART      the host that may restart once
 * EXCUSED      an old TAKE may stop a good link, as when only one host saw an ordinary link
 *
 * Any other name under #ifdef breaks a rule.
 */
#include "check.pml"

#ifndef FORTH
#define FORTH		1
#endif
#ifndef BACK
#define BACK		0
#endif
#ifndef MAPS
#define MAPS		0
#endif
#ifndef SPARES
#define SPARES		2
#endif
#ifndef FAULTS
#define FAULTS		2
#endif
#ifndef EXCUSED
#define EXCUSED		0
#endif

#define LINKS		3	/* at one time */
#define LEADER		0
#define peer		(1 - h)
#define max(a, b)	((a) > (b) -> (a) : (b))

/* The index of host h's end of link l. NONE is a link that is always stopped. */
#define at(h, l)	(2 * (l) + (h))
#define NONE		LINKS
#define ENDS		(2 * LINKS + 2)

/* The states of an end. CALLED has yet to see the request; LINGERING breaks a rule. */
#define STOPPED		0
#define CALLED		1
#define OPENING		2
#define UP		3
#define LINGERING	4

mtype = { REQUEST, JOIN, REPLY, HELLO, TAKE, DATA, RESENT, ACK, MAP };

/* Towards an end: the kind of a frame, and its number, map or incarnation. */
chan wire[2 * LINKS] = [2 * (FORTH + BACK) + MAPS + 4] of { mtype, byte };

/* "offer" is the number in the peer's TAKE, or 0. "caller" is the peer's incarnation. */
byte state[ENDS], offer[ENDS];
bit cut[ENDS], joined[ENDS], caller[ENDS];

/* "link" is the one that is taken, or an ordinary attempt. */
byte link[2] = NONE, number[2];
bit incarnation[2];

/* Datagrams count from 1. "begun" is the highest that any link has taken. */
byte to_come[2] = { FORTH, BACK };
byte queued[2], begun[2], last_sent[2], acked[2];
/* The duplicate filter has a range for each incarnation of the peer. */
#define range(h, i)	(2 * (h) + (i))
byte seen[4];

bit congested, peer_congested, map_due;
byte maps = MAPS, faults = FAULTS;

/* For the checks alone: the last datagram delivered, and timers fired since the last event. */
byte delivered[4], timers;

/* These live within one d_step. */
hidden byte h, l, k, n, kind, heard, old;

#define present(h)	at(h, link[h])
#define has_link(h)	(state[present(h)] == UP)
#define is_spare(h, l)	(state[at(h, l)] == UP && link[h] != (l))
#define answers(h, l)	(state[at(1 - (h), l)] == UP && !cut[at(0, l)] && !cut[at(1, l)])
#define agreed(h)	(has_link(h) && (!joined[present(h)] || offer[present(h)]))
#define any_link(test, h) (test(h, 0) || test(h, 1) || test(h, 2))

inline send(on, what, value) {
	if
	:: state[at(peer, on)] != STOPPED && !cut[at(peer, on)] ->
		assert(nfull(wire[at(peer, on)]));
		wire[at(peer, on)]!what, value
	:: else
	fi
}

inline discard(end) {
	do
	:: wire[end]?_, _
	:: empty(wire[end]) -> break
	od
}

inline rewind() {
	link[h] = NONE;
#ifndef NO_REWIND
	last_sent[h] = acked[h]
#endif
}

inline stop(which) {
	discard(at(h, which));
	state[at(h, which)] = STOPPED; offer[at(h, which)] = 0;
	cut[at(h, which)] = 0; joined[at(h, which)] = 0; caller[at(h, which)] = 0;
	if
	:: link[h] == which -> rewind()
	:: else
	fi
}

inline stop_present() {
	old = link[h];
	if
	:: old == NONE
#if defined(TAKE_BEFORE_STOP)
	:: has_link(h) -> state[at(h, old)] = LINGERING; rewind()
#elif defined(KEEP_AS_SPARE)
	:: has_link(h) -> offer[at(h, old)] = 0; joined[at(h, old)] = 1; rewind()
#endif
	:: else -> stop(old)
	fi
}

#ifdef DATA_BEFORE_TAKE
#define may_transmit	has_link(h)
#else
#define may_transmit	agreed(h)
#endif

inline transmit() {
	do
	:: may_transmit && h && map_due -> send(link[h], MAP, congested); map_due = 0
	:: may_transmit && !(h && map_due) && last_sent[h] < queued[h] ->
		last_sent[h]++;
#ifdef NO_FLAG
		kind = DATA;
#else
		kind = (last_sent[h] <= begun[h] -> RESENT : DATA);
#endif
		send(link[h], kind, last_sent[h]);
		begun[h] = max(begun[h], last_sent[h])
	:: else -> break
	od
}

#define map_again	map_due = map_due || h && MAPS

inline take() {
	stop_present();
	link[h] = l;
	number[h] = max(number[h] + 1, offer[at(h, l)]);
	send(l, TAKE, number[h]);
#ifndef NO_MAP
	map_again
#endif
}

#if defined(OBEY_STALE)
#define outranks	(n != number[h] || h != LEADER)
#elif defined(TIE_BOTH_OBEY)
#define outranks	(n >= number[h])
#elif defined(TIE_NONE_OBEYS)
#define outranks	(n > number[h])
#else
#define outranks	(n > number[h] || n == number[h] && h != LEADER)
#endif

#define settled		(link[h] == link[peer] && agreed(h) && answers(h, link[h]))

inline receive_take() {
	offer[at(h, l)] = n;
	if
	:: link[h] == l ->
#ifndef NO_CATCH_UP
		number[h] = max(number[h], n)
#else
		skip
#endif
	:: link[h] != l && (!has_link(h) || outranks) ->
		never_has(wasted, !EXCUSED && settled);
#ifdef NUMBER_FALLS
		number[h] = 0;
#endif
		take()
	:: else ->
		/* No TAKE of ours can cross this one, so it should not have to wait for a timer. */
		never_has(delayed, !joined[present(h)] || caller[present(h)] < caller[at(h, l)])
	fi
}

#if defined(ORDINARY_KEEPS_SPARES)
#define yields(k)	false
#elif defined(ORDINARY_KEEPS_JOINS)
#define yields(k)	(state[at(h, k)] == UP)
#else
#define yields(k)	(state[at(h, k)] >= OPENING)
#endif

inline link_up() {
	state[at(h, l)] = UP; caller[at(h, l)] = n;
	for (k : 0 .. LINKS - 1) {
		if
#ifndef NO_INCARNATION
		:: k != l && joined[at(h, l)] && state[at(h, k)] == UP && caller[at(h, k)] != n ->
			stop(k)
#endif
		:: k != l && !joined[at(h, l)] && yields(k) -> stop(k)
		:: else
		fi
	}
	if
	:: joined[at(h, l)]
	:: else ->
#ifndef ORDINARY_KEEPS_NUMBER
		number[h] = 0;
#endif
		map_again
	fi
}

/* An ordinary request replaces the present link, unless it loses the race with the leader's. */
inline receive_request() {
	if
	:: h == LEADER && state[present(h)] == OPENING -> stop(l)
	:: else ->
		stop_present();
		link[h] = l; state[at(h, l)] = OPENING;
		send(l, REPLY, incarnation[h])
	fi
}

/* rdsx_seq_accept(): a datagram without the flag sets the filter, even back. */
inline receive_data() {
	k = range(h, caller[at(h, l)]);
	if
	:: kind == RESENT && n <= seen[k]
	:: else ->
		never_has(duplicate, n <= delivered[k]);
		/* What a host had before its restart is not sent again. */
		never_has(reorder, n > delivered[k] + 1 && (delivered[k] || !incarnation[h]));
		seen[k] = n; delivered[k] = max(delivered[k], n)
	fi;
	send(l, ACK, n)
}

inline receive_ack() {
	never_has(lost, n > delivered[range(peer, incarnation[h])] &&
		  caller[at(h, l)] == incarnation[peer]);
	acked[h] = max(acked[h], n);
	last_sent[h] = max(last_sent[h], n)
}

inline receive() {
	wire[at(h, l)]?kind, n;
	if
	:: kind == REQUEST -> receive_request()
	:: kind == JOIN ->
		state[at(h, l)] = OPENING; joined[at(h, l)] = 1;
		send(l, REPLY, incarnation[h])
	:: kind == REPLY -> send(l, HELLO, incarnation[h]); link_up()
	:: kind == HELLO -> link_up()
	:: kind == TAKE && state[at(h, l)] == UP -> receive_take()
	:: kind == DATA || kind == RESENT -> receive_data()
	:: kind == ACK -> receive_ack()
	:: kind == MAP -> peer_congested = n
	:: else
	fi
}

/* What makes a host probe its link, or dial. */
#define has_offer(h, l)	(is_spare(h, l) && offer[at(h, l)])
#ifdef NO_PROBE_FOR_OFFER
#define for_offer(h)	false
#else
#define for_offer(h)	any_link(has_offer, h)
#endif
#define for_take(h)	(link[h] != NONE && !agreed(h))
#ifdef NO_PROBE_FOR_MAP
#define for_map(h)	false
#else
#define for_map(h)	(!(h) && peer_congested)
#endif
#define waits(h)	(acked[h] < queued[h] || for_offer(h) || for_take(h) || for_map(h))
#define in_need(h)	(waits(h) && !(has_link(h) && answers(h, link[h])) || \
			 !has_link(h) && any_link(is_spare, h))

#define good_spare(h, l) (is_spare(h, l) && answers(h, l))
#define has_frame(h, l)	len(wire[at(h, l)])
#define quiet		(!any_link(has_frame, 0) && !any_link(has_frame, 1))

/* A dial reuses the first link that neither host has taken and that is no good spare. */
#define unused(h, l)	(link[0] != (l) && link[1] != (l) && !good_spare(0, l) && !good_spare(1, l))
#define dead(h, l)	(state[at(0, l)] == STOPPED && state[at(1, l)] == STOPPED)
#define first(test)	(test(0, 0) -> 0 : (test(0, 1) -> 1 : 2))
#define may_dial	(any_link(dead, 0) || quiet && any_link(unused, 0))

inline dial(what) {
	l = (any_link(dead, 0) -> first(dead) : first(unused));
	stop(l); h = peer; stop(l); h = peer;
	state[at(h, l)] = OPENING; state[at(peer, l)] = CALLED;
	joined[at(h, l)] = what == JOIN;
	link[h] = (what == JOIN -> link[h] : l);
	send(l, what, 0)
}

inline fault() {
	faults--; timers = 0
}

/* A timer that fires while frames are on their way counts as a fault. */
inline timer() {
	if
	:: quiet -> timers++; never_has(runaway, timers > 8)
	:: else -> fault()
	fi
}

/* Two spares are enough for one fault, even if the hosts choose different ones. */
inline redial(what) {
	timer();
	never_has(wasted, SPARES > 1 && faults + 1 >= FAULTS && !incarnation[0] && !incarnation[1]);
	dial(what)
}

#define step(guard, action)	d_step { guard -> h = self; l = mine; action; transmit(); skip }

/* One for each end of each link. */
proctype end(bit self; byte mine) {
	do
	:: step(has_frame(self, mine), receive())
	/* The peer's teardown arrives, or the link has an error of its own. */
	:: step(state[at(self, mine)] > CALLED && state[at(!self, mine)] == STOPPED, stop(l))
	:: step(state[at(self, mine)] == LINGERING, stop(l))
	:: step(faults && state[at(self, mine)] > CALLED && state[at(!self, mine)] != STOPPED,
		fault(); stop(l))
	:: step(faults && state[at(self, mine)] != STOPPED && !cut[at(self, mine)],
		fault(); cut[at(h, l)] = 1; discard(at(h, l)))
	/* A host without a link takes any spare. After silence it takes one that answers. */
	:: step(is_spare(self, mine) && !has_link(self), take())
	:: step(quiet && good_spare(self, mine) && has_link(self) && in_need(self), timer(); take())
	:: step(faults && is_spare(self, mine) && has_link(self), fault(); take())
	od
}

#define dials(h)	(in_need(h) && !any_link(good_spare, h) && may_dial)
/* A request loses to the leader's attempt for as long as that lasts, so a retry is left out. */
#define hopeless	(state[present(LEADER)] == OPENING)

inline restart() {
	for (l : 0 .. LINKS - 1) {
		stop(l)
	}
	incarnation[h] = 1; number[h] = 0; timers = 0;
	queued[h] = 0; begun[h] = 0; last_sent[h] = 0; acked[h] = 0;
	to_come[h] = (h -> BACK : FORTH);
	seen[range(h, 0)] = 0; delivered[range(h, 0)] = 0;
	congested = congested && !h; peer_congested = peer_congested && h
}

proctype host(bit self) {
	bit mine;

	do
	:: step(to_come[self], to_come[h]--; queued[h]++; timers = 0)
	:: step(self && maps, maps--; congested = !congested; map_due = 1; timers = 0)
	:: step((quiet || faults) && dials(self), redial(JOIN))
	:: step((quiet -> !hopeless : faults) && dials(self) && link[self] == NONE,
		redial(REQUEST))
	/* The leader replaces a spare. */
	:: step(faults && self == LEADER && has_link(self) && any_link(dead, 0),
		fault(); dial(JOIN))
#ifdef RESTART
	:: step(self == RESTART && !incarnation[self], restart())
#endif
	od
}

init {
	byte i;

	atomic {
#if SPARES >= 0
		link[0] = 0; link[1] = 0;
		for (i : 0 .. 2 * SPARES + 1) {
			state[i] = UP; joined[i] = i > 1
		}
#endif
		run host(0); run host(1);
		for (i : 0 .. 2 * LINKS - 1) {
			run end(i % 2, i / 2)
		}
	}
	do
	:: d_step { quiet && !in_need(0) && !in_need(1) ->
		    never_has(stall, acked[0] < queued[0] || acked[1] < queued[1]);
		    never_has(stale_map, peer_congested && !congested) }
	od
}
