/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The path of a datagram, from a sending socket to a reader, over one connection. Host 0
 * floods host 1, which may send back. Each host has two ports: READER is always read, and
 * STOPPED is read at any time or never. Limits count datagrams, not bytes. credit.pml shows
 * that a link moves while its frames are taken, so here a link is a queue in each direction.
 *
 * The programs may stop sending at any moment. So the checks of delivery apply to each state
 * in which the hosts have nothing left to do, and the check "runaway" shows that one comes.
 *
 * TO_STOPPED, TO_READER  datagrams that host 0 sends to each port
 * BACK_STOPPED, BACK     the same for host 1
 * OTHERS      datagrams that other connections bring to host 1's STOPPED
 * SOCKETS     sending sockets of host 0: 1 or 2
 * SNDBUF      a socket's send limit
 * RCVBUF      a socket's receive limit, at which its port is congested
 * BOUND       that limit and max_overrun_bytes together
 * HOST_BOUND  stands for every bound that sockets share
 * WINDOW      frames on the link in each direction
 * RESETS      resets that come at any time
 * ECHO        host 1's READER answers each datagram, and blocks in that send
 * FAIR        fair_queueing, with turns in any order
 * LONG        with FAIR: this many of host 0's sockets send datagrams of two segments
 * SLOTS       stands for RDSX_SEGMENT_SLOTS: 1 or 2
 * OLDER       host 0 sends what it has queued whatever the map says, knows no RNR, and
 *             refuses nothing
 * PLAIN_TCP   with OLDER: TCP's ACK frees a datagram, so host 1 may drop none
 * EXCUSED     with OLDER: its datagrams may wait behind one that a stopped reader has refused
 *
 * Any other name under #ifdef breaks a rule. PAUSE is what release 92ffb98 does.
 */
#include "check.pml"

#ifndef TO_STOPPED
#define TO_STOPPED	3
#endif
#ifndef TO_READER
#define TO_READER	1
#endif
#ifndef BACK
#define BACK		0
#endif
#ifndef BACK_STOPPED
#define BACK_STOPPED	0
#endif
#ifndef OTHERS
#define OTHERS		0
#endif
#ifndef SOCKETS
#define SOCKETS		1
#endif
#ifndef SNDBUF
#define SNDBUF		4
#endif
#ifndef RCVBUF
#define RCVBUF		1
#endif
#ifndef BOUND
#define BOUND		1
#endif
#ifndef HOST_BOUND
#define HOST_BOUND	(2 * BOUND)
#endif
#ifndef WINDOW
#define WINDOW		2
#endif
#ifndef RESETS
#define RESETS		1
#endif
#ifndef OLDER
#define OLDER		0
#endif
#ifndef PLAIN_TCP
#define PLAIN_TCP	0
#endif
#ifndef ECHO
#define ECHO		0
#endif
#ifndef FAIR
#define FAIR		0
#endif
#ifndef LONG
#define LONG		0
#endif
#ifndef SLOTS
#define SLOTS		1
#endif
#ifndef EXCUSED
#define EXCUSED		0
#endif

#define DGRAMS		(TO_STOPPED + TO_READER)	/* at most 8, and no more go back */
#define peer		(1 - h)
#define is_older(h)	(OLDER && (h) == 0)
#define BIT(n)		(1 << (n))

#define STOPPED		0
#define READER		1
/* The index of a port, or of a sending socket, of host h. */
#define at(h, n)	(2 * (h) + (n))

/* A datagram is one byte. IDs follow the order of the send calls. */
#define ID(d)		((d) & 7)
#define PORT(d)		((d) >> 3 & 1)
#define SOCKET(d)	((d) >> 4 & 1)
#define UNCHARGED	32

/* A segment is its datagram's byte with one of these two bits, and its slot for UNCHARGED. */
#define FIRST		64
#define LAST		128
#define is_segment(d)	((d) & (FIRST | LAST))
#define SLOT(d)		((d) >> 5 & 1)

mtype = { DATA, RESENT, ACK, MAP, RNR, RETRY };

/* Towards h: the kind, a sequence number, a datagram or a map, and the ACK. */
chan wire[2] = [WINDOW] of { mtype, byte, byte, byte };

/*
 * The sender. A queue holds a sequence number, or 0 for none, and a datagram. "again" is the
 * part of tx.unsent that has been sent before. Flows 0 and 1 have what is parked for each port,
 * and 2 and 3 belong to the sockets. Without FAIR, flow 2 is the rest of tx.unsent.
 */
chan sent[2] = [DGRAMS * (1 + LONG)] of { byte, byte };
chan again[2] = [DGRAMS] of { byte, byte };
chan flows[6 + 2 * FAIR] = [DGRAMS] of { byte, byte };
byte last_seq[2], charge[4], peer_map[2];
bit retry_due[2];

/* Host 0's slots and the flows that wait for one; and host 1's slots. 0 is free, else ID + 1. */
byte slot_owner[2], slot_waiters, slot_holds[2];
byte slot_offset[2];

/* The receiver. A map has a bit for each port; "told" is the map of this connection. */
byte unread[4], congested[2], told[2], seen[2], ack[2], refused_seq[2];
bit refused_port[2], ack_due[2], map_due[2], rnr_due[2], reset_due, reply_due;

byte to_come[4] = { BACK_STOPPED, BACK, TO_STOPPED, TO_READER };
byte others = OTHERS, resets = RESETS;

/* For the checks alone. The two masks have the IDs that are not yet delivered. */
byte last_id[2], for_port[4], from_socket[4], ever_congested[2];

/* These live within one d_step. */
hidden byte kind, seq, d, acked, n, f, i, p, slot, body, h;

#define flow(h, f)	flows[2 * (f) + (h)]
#define parked(h, p)	flow(h, p)
#define undelivered(h)	(for_port[at(1 - (h), 0)] | for_port[at(1 - (h), 1)])

inline last_to_front(queue) {
	for (i : 2 .. len(queue)) {
		queue?n, d;
		queue!n, d
	}
}

inline move_all(from, to) {
	do
	:: from?n, d -> to!n, d
	:: empty(from) -> break
	od
}

#define port_open(h, p)	  (!(peer_map[h] & BIT(p)) && !len(parked(h, p)))
#define may_send(h, s, p) (charge[at(h, s)] < SNDBUF && port_open(h, p))

inline enqueue(h, socket, port) {
	n = 0;
#ifdef NUMBER_AT_ENQUEUE
	last_seq[h]++;
	n = last_seq[h];
#endif
	flow(h, 2 + FAIR * socket)!n, last_id[h] | port << 3 | socket << 4;
	charge[at(h, socket)]++;
	for_port[at(1 - h, port)] = for_port[at(1 - h, port)] | BIT(last_id[h]);
	from_socket[at(h, socket)] = from_socket[at(h, socket)] | FAIR << last_id[h];
	last_id[h]++
}

inline uncharge() {
	charge[at(h, SOCKET(d))] = charge[at(h, SOCKET(d))] - !(d & UNCHARGED);
	d = d | UNCHARGED
}

#define has_slot(n)	(!h && slot_owner[n] == ID(d) + 1)

inline release_slot() {
#if LONG
	if
	:: has_slot(0) || has_slot(1) ->
		slot = has_slot(1);
		slot_owner[slot] = 0; slot_offset[slot] = 0;
#ifndef NO_SLOT_WAKEUP
		slot_waiters = 0
#endif
	:: else
	fi
#else
	skip
#endif
}

inline park() {
#ifndef CHARGE_PARKED
	uncharge();
#endif
#ifndef PARKED_KEEPS_SLOT
	release_slot();
#endif
	parked(h, PORT(d))!n, d
}

/* A port stays in our copy of the map until nothing is parked for it. */
#if defined(NO_PARKING)
#define must_park	false
#elif defined(PASS_PARKED)
#define must_park	(peer_map[h] & BIT(PORT(d)))
#else
#define must_park	(!is_older(h) && !port_open(h, PORT(d)))
#endif

#define ready(h, f)	((f) < 3 + FAIR && len(flow(h, (f) % (3 + FAIR))) && \
			 !(peer_map[h] & BIT(f)) && ((h) || !(slot_waiters & BIT(f))))
#define has_data(h)	(len(again[h]) || ready(h, 0) || ready(h, 1) || ready(h, 2) || ready(h, 3))
#define AGAIN		4
#define NONE		5

/*
 * rdsx_tx_candidate(). What was sent before goes first, since a port that has cleared may have
 * younger datagrams. Then the first flow that is ready has the turn, counting from "turn".
 */
inline candidate() {
	f = NONE;
	for (i : 0 .. 3) {
		f = (f == NONE && ready(h, (turn + i) % 4) -> (turn + i) % 4 : f)
	}
	if
#ifdef CLEARED_FIRST
	:: len(again[h]) && (f > 1 || !again[h]?[0, _]) -> f = AGAIN; again[h]?<n, d>
#else
	:: len(again[h]) -> f = AGAIN; again[h]?<n, d>
#endif
	:: else ->
		if
		:: f != NONE -> flow(h, f)?<n, d>
		:: else
		fi
	fi
}

inline dequeue() {
	if
	:: f == AGAIN -> again[h]?_, _
	:: else -> flow(h, f)?_, _
	fi
}

#define is_resent	(f == AGAIN && n)
#define needs_slot	(!h && SOCKET(d) < LONG && f != AGAIN && !has_slot(0) && !has_slot(1))

/* rdsx_tx_select() */
inline select_dgram() {
	do
	:: candidate();
		if
		:: f == NONE -> break
		:: f != NONE && f > 1 && !is_resent && must_park -> dequeue(); park()
		:: else ->
			slot = slot_owner[0] != 0;
			if
			:: !needs_slot -> break
			:: needs_slot && (slot >= SLOTS || slot_owner[slot]) ->
				slot_waiters = slot_waiters | BIT(f)
			:: else -> slot_owner[slot] = ID(d) + 1; break
			fi
		fi
	od
}

/* rdsx_tx_take(). Leaves the frame in "kind", "n" and "body". */
inline take_dgram() {
	kind = (is_resent -> RESENT : DATA);
	if
	:: !n -> last_seq[h]++; n = last_seq[h]
	:: else
	fi;
	/* Only an RNR uses up numbers, and each one needs a read or a reset. */
	never_has(runaway, n > 60);
	body = d & ~UNCHARGED;
#if LONG
	if
	:: has_slot(0) || has_slot(1) ->
		slot = has_slot(1);
		body = body | slot << 5 | (slot_offset[slot] -> LAST : FIRST);
		slot_offset[slot]++;
		sent[h]!n, body
	:: else
	fi;
#endif
	if
	:: body & FIRST
	:: !(body & FIRST) && PLAIN_TCP -> dequeue(); uncharge()
	:: else -> dequeue(); sent[h]!n, d
	fi
}

/* rdsx_txq_retry() */
inline retry() {
#ifndef RNR_SKIPS_RESEND
	do
	:: len(again[h]) && !again[h]?[0, _] -> again[h]?n, d; sent[h]!n, d
	:: else -> break
	od;
#endif
	do
	:: len(sent[h]) ->
		last_to_front(sent[h]);
		sent[h]?n, d;
#ifndef KEEP_NUMBERS
		n = 0;
#endif
		p = PORT(d);
		if
		:: is_segment(d) ->
#ifndef NO_UNDO
			slot_offset[SLOT(d)] = slot_offset[SLOT(d)] - (slot_offset[SLOT(d)] > 0)
#else
			skip
#endif
#ifndef BEHIND_PARKED
		:: !is_segment(d) && len(parked(h, p)) ->
			body = d;
			parked(h, p)?<_, d>;
			release_slot();
			d = body;
			park();
			last_to_front(parked(h, p))
#endif
		:: else -> again[h]!n, d; last_to_front(again[h])
		fi
	:: else -> break
	od
}

#define may_transmit(h)	(len(wire[1 - (h)]) < WINDOW && \
			 (map_due[h] || rnr_due[h] || retry_due[h] || ack_due[h] || has_data(h)))

inline transmit() {
	kind = ACK; n = 0; body = 0;
	if
	:: map_due[h] -> kind = MAP; body = told[h]; map_due[h] = 0
	:: !map_due[h] && rnr_due[h] -> kind = RNR; n = refused_seq[h]; rnr_due[h] = 0
	:: !map_due[h] && !rnr_due[h] && retry_due[h] ->
		retry();
		n = 0; body = 0; retry_due[h] = 0;
#ifndef NO_RETRY
		kind = RETRY
#endif
	:: else ->
		select_dgram();
		if
		:: f == NONE -> n = 0
		:: else -> take_dgram()
		fi
	fi;
	if
	:: kind != ACK || ack_due[h] -> wire[peer]!kind, n, body, ack[h]
	:: else
	fi;
	ack_due[h] = 0
}

inline take_ack() {
	do
	:: len(sent[h]) ->
		sent[h]?<n, d>;
		if
		:: n > acked -> break
		:: else
		fi;
		sent[h]?n, d;
		if
		:: is_segment(d)
		:: else -> never_has(lost, undelivered(h) & BIT(ID(d))); uncharge(); release_slot()
		fi
	:: else -> break
	od
}

/* A port that is congested again may have a datagram that was begun while it was clear. */
inline take_map() {
	peer_map[h] = body;
#if LONG && !defined(CONGESTED_KEEPS_SLOT)
	for (p : 0 .. 1) {
		if
		:: body & BIT(p) && len(parked(h, p)) -> parked(h, p)?<_, d>; release_slot()
		:: else
		fi
	}
#endif
}

#ifdef NO_FIRST_DGRAM
#define takes_one(h, p)	false
#else
#define takes_one(h, p)	(!unread[at(h, p)])
#endif
#define host_unread(h)	(unread[at(h, 0)] + unread[at(h, 1)])
#define is_full(h, p)	(!is_older(h) && !takes_one(h, p) && \
			 (unread[at(h, p)] >= BOUND || host_unread(h) >= HOST_BOUND))

/* This connection has brought data for port p. */
inline tell() {
	map_due[h] = map_due[h] || congested[h] & ~told[h] & BIT(p);
	told[h] = told[h] | congested[h] & BIT(p)
}

inline add_to_socket() {
	unread[at(h, p)]++;
	congested[h] = congested[h] | (unread[at(h, p)] >= RCVBUF) << p;
	/* The other socket may have filled the host before this one took its first. */
	never_has(unbounded, !is_older(h) &&
		  (unread[at(h, p)] > BOUND || host_unread(h) > HOST_BOUND + 1))
}

/* Order holds from socket to socket, or else for all but the ports that have been congested. */
#if FAIR
#define keeps_order_with (for_port[at(h, p)] & from_socket[at(peer, SOCKET(d))])
#else
#define keeps_order_with (for_port[at(h, p)] | \
			  (ever_congested[h] & BIT(!p) -> 0 : for_port[at(h, !p)]))
#endif

inline deliver() {
	never_has(duplicate, !(for_port[at(h, p)] & BIT(ID(d))));
	never_has(reorder, keeps_order_with & (BIT(ID(d)) - 1));
	for_port[at(h, p)] = for_port[at(h, p)] & ~BIT(ID(d));
	from_socket[at(peer, SOCKET(d))] = from_socket[at(peer, SOCKET(d))] & ~BIT(ID(d));
	add_to_socket();
	tell()
}

inline clear_slot() {
	slot_holds[SLOT(d)] = (d & LAST -> 0 : slot_holds[SLOT(d)])
}

inline refuse() {
#ifdef REFUSAL_CLEARS_SLOT
	clear_slot();
#endif
	refused_seq[h] = seq;
#ifndef REFUSAL_NOT_CONGESTING
	congested[h] = congested[h] | BIT(p);
#endif
#ifndef REFUSAL_NOT_TOLD
	tell();
#endif
#ifndef NO_RNR
	rnr_due[h] = !OLDER;
#endif
#ifdef ACK_REFUSED
	ack[h] = seq;
#endif
#ifdef RECORD_REFUSED
	seen[h] = seq;
#endif
	refused_port[h] = p
}

#ifdef FILTER_LAST
#define is_duplicate	(kind == RESENT && seq <= seen[h] && !is_full(h, p))
#elif defined(NO_FILTER)
#define is_duplicate	false
#else
#define is_duplicate	(kind == RESENT && seq <= seen[h])
#endif

/* A socket sees only the last segment, and if it refuses that, the first stays in its slot. */
inline take_new() {
	never_has(torn, d & LAST && slot_holds[SLOT(d)] != ID(d) + 1);
	if
	:: d & FIRST -> slot_holds[SLOT(d)] = ID(d) + 1; seen[h] = seq
#ifndef NO_BOUND
	:: !(d & FIRST) && is_full(h, p) -> refuse()
#endif
	:: else -> deliver(); seen[h] = seq; clear_slot()
	fi
}

inline take_data() {
	p = PORT(d);
	if
#ifdef DATA_BEFORE_RETRY
	:: refused_seq[h] && is_full(h, p)
#else
	:: refused_seq[h]
#endif
	:: else ->
		if
		:: is_duplicate
		:: else -> take_new()
		fi;
		if
		:: refused_seq[h] != seq -> ack[h] = seq; ack_due[h] = !PLAIN_TCP
		:: else
		fi
	fi
}

/* Whether a refused datagram stays on the link, with all that is behind it. */
#if defined(PAUSE) || PLAIN_TCP
#define HOLDS		1
#else
#define HOLDS		0
#endif
#define may_receive(h)	(len(wire[h]) && !(HOLDS && refused_seq[h] && \
					   (wire[h]?[DATA, _, _, _] || wire[h]?[RESENT, _, _, _])))

inline receive() {
	wire[h]?<kind, seq, body, acked>;
	p = PORT(body);
	if
	:: HOLDS && (kind == DATA || kind == RESENT) && !is_duplicate && is_full(h, p) ->
		refuse();
		rnr_due[h] = 0;
#ifndef KEEP_MAP
		peer_map[h] = (PLAIN_TCP -> 0 : peer_map[h])
#endif
	:: else ->
		wire[h]?_, _, _, _;
		acked = (kind == RNR -> seq - 1 : acked);
#ifdef DROP_ACKS
		acked = (refused_seq[h] -> 0 : acked);
#endif
		take_ack();
		d = body;
		if
		:: kind == MAP -> take_map()
		:: kind == RNR -> retry_due[h] = 1
		:: kind == RETRY -> refused_seq[h] = 0; refused_port[h] = 0
		:: kind == DATA || kind == RESENT -> take_data()
		:: else
		fi
	fi;
	ever_congested[h] = ever_congested[h] | (FAIR -> 0 : congested[h])
}

inline read(h, port) {
	unread[at(h, port)]--;
	if
	:: 2 * unread[at(h, port)] < RCVBUF && congested[h] & BIT(port) ->
		congested[h] = congested[h] & ~BIT(port);
#ifndef NO_CLEARING_MAP
		map_due[h] = map_due[h] || told[h] & BIT(port);
#endif
		told[h] = told[h] & ~BIT(port);
		if
		:: refused_seq[h] && refused_port[h] == port && HOLDS ->
			refused_seq[h] = 0; refused_port[h] = 0
#ifndef NO_RESET
		:: refused_seq[h] && refused_port[h] == port && !HOLDS && OLDER -> reset_due = 1
#endif
		:: else
		fi
	:: else
	fi
}

/* An end that has seen the reset takes no more frames, so one step serves for both. */
inline reset() {
	for (h : 0 .. 1) {
		do
		:: wire[h]?_, _, _, _
		:: empty(wire[h]) -> break
		od;
		move_all(again[h], sent[h]);
		do
		:: sent[h]?n, d ->
			if
			:: is_segment(d)
			:: else -> again[h]!n, d
			fi
		:: empty(sent[h]) -> break
		od;
#ifndef NO_FIRST_MAP
		map_due[h] = 1;
#endif
#if defined(STALE_REFUSAL)
		rnr_due[h] = 0;
#elif defined(STALE_RNR)
		refused_seq[h] = (rnr_due[h] -> refused_seq[h] : 0);
#else
		rnr_due[h] = 0; refused_seq[h] = 0;
#endif
		refused_port[h] = 0; retry_due[h] = 0; ack[h] = 0; ack_due[h] = 0
	}
	for (slot : 0 .. 1) {
#ifndef STALE_SLOTS
		slot_owner[slot] = 0; slot_offset[slot] = 0; slot_waiters = 0;
#endif
		slot_holds[slot] = 0
	}
	reset_due = 0
}

#define may_read(h)	(unread[at(h, READER)] && !((h) && reply_due))
#define may_reply	(reply_due && may_send(1, 0, READER))

active [2] proctype host() {
	do
	:: d_step { may_receive(_pid) -> h = _pid; receive() }
	:: d_step { may_read(_pid) -> read(_pid, READER); reply_due = reply_due || ECHO && _pid }
	:: d_step { unread[at(_pid, STOPPED)] -> read(_pid, STOPPED) }
	od
}

/* With FAIR, host 0 has one of these for each flow that may have the turn. */
active [2 + 3 * FAIR] proctype transmitter() {
	bit self = _pid == 2;
	byte turn = (self -> 0 : _pid - 3);

	do
	:: d_step { may_transmit(self) -> h = self; transmit() }
	od
}

#define try_send(h, s, p) d_step { to_come[at(1 - h, p)] && may_send(h, s, p) -> \
				   to_come[at(1 - h, p)]--; enqueue(h, s, p) }

#define busy(h)		(may_transmit(h) || may_receive(h) || may_read(h))

#define excused(h)	(EXCUSED && refused_seq[h] && unread[at(h, refused_port[h])])

/* A socket with nothing unread is a reading one, as is STOPPED whenever it has caught up. */
inline at_rest() {
	never_has(deadlock, reply_due);
	for (h : 0 .. 1) {
		never_has(unread_frame, len(wire[h]) && !PLAIN_TCP);
		for (p : 0 .. 1) {
			if
			:: unread[at(h, p)] || excused(h)
			:: else ->
				never_has(stall, for_port[at(h, p)]);
				never_has(blocked, !may_send(peer, 0, p) || !may_send(peer, 1, p))
			fi
		}
	}
	skip
}

active proctype world() {
	do
	:: try_send(0, 0, STOPPED)
	:: try_send(0, 0, READER)
#if SOCKETS > 1
	:: try_send(0, 1, STOPPED)
	:: try_send(0, 1, READER)
#endif
#if BACK
	:: try_send(1, 0, READER)
#endif
#if BACK_STOPPED
	:: try_send(1, 0, STOPPED)
#endif
#if ECHO
	:: d_step { may_reply -> reply_due = 0; enqueue(1, 0, READER) }
#endif
#if OTHERS
	:: d_step { others && !is_full(1, STOPPED) ->
		    others--; h = 1; p = STOPPED; add_to_socket() }
#endif
	:: d_step { reset_due || resets -> resets = resets - !reset_due; reset() }
	:: d_step { !busy(0) && !busy(1) && !may_reply && !reset_due -> at_rest() }
	od
}
