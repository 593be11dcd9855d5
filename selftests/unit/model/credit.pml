/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules of Documentation/internals/flow-control.md, as rdsx_verbs has them. Each of two
 * ends has a poster and a receiver. A d_step stands for one atomic operation, with
 * the private work around it. kick.pml shows that a kick may be taken for a flag.
 * The process "poster" is the transmit context: whoever holds tx.lock.
 *
 * The file "variants" lists the configurations. One by hand, and its trail:
 *
 *   spin -DNO_REFETCH -DONLY=stall -search -m9999999 credit.pml
 *   spin -DNO_REFETCH -DONLY=stall -t -p -g credit.pml
 *
 * WINDOW     buffers of each end at first
 * GROWN      the most that end 0 grows to, if its window is elastic
 * CHAIN      frames in a batch
 * GRANT_MAX  stands for 255
 * ACKS       end 1 sends one datagram that asks for an ACK, at any time
 * MEMORY     end 0 may lack the memory for a frame
 * COARSE     end 1 handles each frame, and posts each batch, in one step
 * CYCLES     for the search for an exchange that never ends
 * UNANNOUNCED  end 0 lowers its target with no RECLAIM, which window.c never does
 *
 * Any other name under #ifdef breaks a rule.
 */
#include "check.pml"

#ifndef WINDOW
#define WINDOW		3
#endif
#ifndef GROWN
#define GROWN		WINDOW
#endif
#ifndef CHAIN
#define CHAIN		1
#endif
#ifndef GRANT_MAX
#define GRANT_MAX	255
#endif
#ifndef THRESHOLD
#define THRESHOLD	(window[i] < 4 -> 2 : window[i] / 2)
#endif

#define peer		(1 - i)
#define min(a, b)	((a) < (b) -> (a) : (b))

/* Towards i: the grant, a RECLAIM's count, ACK_REQUIRED, and whether the ACK covers that. */
chan wire[2] = [GROWN] of { byte, byte, bit, bit };

/* struct rdsx_credit. Of an ACK number, it only matters if it has reached the one asked for. */
byte send[2] = WINDOW;
#ifdef OFFER_TWICE
byte posted[2] = WINDOW;
#else
byte posted[2];
#endif
bit ack_due[2], ack[2];

byte window[2] = WINDOW, empty_buffers[2] = WINDOW, target[2] = WINDOW;
byte backlog[2], reclaim[2], owed[2];
bit kicked[2], held[2], quiet;

/* For the checks alone. */
bit asked, answered;

#ifdef NO_RESERVE
#define usable		send[i]
#else
#define usable		(send[i] > 0 && posted[i] == 0 -> send[i] - 1 : send[i])
#endif

/* rdsx_verbs_frame_build(), until the room is used up or there is no more to send. */
inline build() {
	if
	:: reclaim[i] -> wanted = reclaim[i]; reclaim[i] = 0; count = 1
	:: else
	fi;
	data = min(backlog[i], room - count);
	backlog[i] = backlog[i] - data;
	count = count + data;
	data = 0;
	count = (count < owed[i] -> min(room, owed[i]) : count);
	owed[i] = owed[i] - min(count, owed[i]);
	bare = !count && ack_due[i];
	count = count + bare;
	more = count == room;
	room = 0;
#ifndef FREE_ACKS
	bare = 0
#endif
}

inline grab() {
#ifdef SPLIT_GRAB
	grant = posted[i];
	d_step { send[i] = send[i] - count; posted[i] = 0 }
#else
	d_step {
		never_has(refused, count > usable);	/* C9: what was usable still is */
		send[i] = send[i] - count + bare;
		bare = 0;
		grant = min(posted[i], GRANT_MAX);
		posted[i] = posted[i] - grant
	}
#endif
}

inline refetch() {
	d_step {
#ifdef NO_GRANT_LIMIT
		room = posted[i];
#else
		room = min(posted[i], GRANT_MAX - grant);
#endif
		grant = grant + room;
		posted[i] = posted[i] - room;
		room = posted[i] > 0
	};
#ifdef NO_LEFTOVER
	room = 0
#else
	if
	:: d_step { room -> ack_due[i] = 1; room = 0 }
	:: else
	fi
#endif
}

inline take_ack() {
#if defined(NO_REFETCH)
	ack_due[i] = 0
#elif defined(REFETCH_FIRST)
	refetch(); ack_due[i] = 0
#elif defined(ACK_READ_FIRST)
	early_ack = ack[i]; ack_due[i] = 0; refetch()
#else
	ack_due[i] = 0; refetch()
#endif
}

#ifdef ACK_READ_FIRST
#define ack_to_send	early_ack
#else
#define ack_to_send	ack[i]
#endif

/* A RECLAIM is the first frame of its batch, and the grant is on the last. */
inline post() {
	atomic {
		if
#ifdef ACKS
		:: i == 1 && !asked -> asked = 1; asks = 1
#endif
#ifdef POST_FAILS
		:: count = 0
#endif
		:: skip
		fi;
		d_step {
			never_has(overflow, grant > GRANT_MAX);
			never_has(overrun, count > empty_buffers[peer]);
			do
			:: count ->
				count--;
				empty_buffers[peer]--;
				wire[peer]!(count -> 0 : grant), wanted, asks, ack_to_send;
				wanted = 0; asks = 0
			:: else -> break
			od;
			grant = 0; early_ack = 0
		}
	}
}

/* rdsx_verbs_send_next_batch(). To run it again is the same as a kick. */
inline chain() {
	if
	:: d_step { kicked[i] && !usable -> kicked[i] = 0 }
	:: d_step { kicked[i] && usable -> kicked[i] = 0; room = min(usable, CHAIN) };
		d_step { build() };
		if
		:: count -> grab(); take_ack(); post()
		:: else
		fi;
		d_step { kicked[i] = kicked[i] | more | ack_due[i]; more = 0 }
	fi
}

/* rdsx_credit_add_posted(), and the post of @fresh buffers */
inline add_posted(n, fresh) {
	if
	:: d_step { posted[i] + n < THRESHOLD -> empty_buffers[i] = empty_buffers[i] + fresh;
		    posted[i] = posted[i] + n }
	:: d_step { posted[i] + n >= THRESHOLD -> empty_buffers[i] = empty_buffers[i] + fresh;
		    posted[i] = posted[i] + n };
		ack_due[i] = 1
	fi
}

inline post_buffer() {
#ifdef COUNT_FIRST
	add_posted(1, 0); empty_buffers[i]++
#else
	add_posted(1, 1)	/* the latest moment for the post, and so the worst */
#endif
}

/* rdsx_verbs_recv_header() and rdsx_verbs_recv_control() */
inline read_header() {
	d_step {
		wire[i]?grant, wanted, asks, answers;
		send[i] = send[i] + grant;
		answered = answered | answers;
#ifndef IGNORE_RECLAIM
		owed[i] = (wanted -> wanted : owed[i]);
#endif
		grant = 0; wanted = 0; answers = 0
	}
}

/* The frame keeps its buffer until the timer fires or another frame comes. */
inline lack_memory() {
	d_step { i == 0 && !quiet -> held[i] = 1; kicked[i] = 1; grant = len(wire[i]) };
#ifdef CYCLES
progress_memory:
	skip;
#endif
end_held:
	if
	:: len(wire[i]) > grant
#ifndef NO_RETRY
	:: skip
#endif
	fi;
	d_step { held[i] = 0; grant = 0 }
}

/* rdsx_credit_set_ack() */
inline set_ack() {
#ifdef FLAG_FIRST
	ack_due[i] = 1; d_step { ack[i] = 1; asks = 0 }
#else
	ack[i] = 1; d_step { ack_due[i] = 1; asks = 0 }
#endif
}

/* rdsx_verbs_window_advance() */
inline advance() {
#if GROWN == WINDOW
	post_buffer()
#else
	if
	:: d_step { window[i] > target[i] -> window[i]-- };
#ifndef NO_RECHECK
		add_posted(0, 0)
#endif
	:: else -> post_buffer()
	fi
#endif
}

inline finish_frame() {
#ifdef ACKS
	if
	:: asks -> set_ack()
	:: else
	fi;
#endif
	advance();
#ifdef KICK_ONLY_IF_DUE
	kicked[i] = kicked[i] | ack_due[i]
#else
	kicked[i] = 1
#endif
}

#define may_resize	(i == 0 && !quiet)

/*
 * The work item, under the receiver's lock. It may do more than window.c does: grow
 * with no hint, and stop growing anywhere.
 */
inline resize() {
	if
	:: d_step {
		may_resize && window[0] == target[0] && window[0] < GROWN;
		window[0]++; target[0]++
	   };
		post_buffer();
		kicked[0] = 1
	:: d_step {
		may_resize && window[0] > WINDOW;
		target[0] = WINDOW;
#ifndef UNANNOUNCED
		reclaim[0] = window[0] - WINDOW;
		kicked[0] = 1
#endif
	   }
	fi
}

/* A busy poster would not notice. A datagram that queues behind another need not kick. */
inline send_datagram() {
	d_step { !quiet && backlog[i] < CHAIN -> kicked[i] = kicked[i] | !backlog[i]; backlog[i]++ };
#ifdef CYCLES
progress_send:
	skip
#endif
}

#define POSTER_STATE	byte room, count, data, grant, wanted; bit more, bare, asks, early_ack
#define RECEIVER_STATE	byte grant, wanted; bit asks, answers

proctype poster(bit i) {
	POSTER_STATE;
end:	do
	:: chain()
	:: send_datagram()
	od
}

proctype receiver(bit i) {
	RECEIVER_STATE;
end:	do
	:: read_header();
#ifdef MEMORY
		do
		:: lack_memory()
		:: break
		od;
#endif
		finish_frame()
#if GROWN > WINDOW
	:: resize();
#ifdef CYCLES
progress_resize:
		skip
#endif
#endif
	od
}

proctype coarse_end(bit i) {
	POSTER_STATE;
	bit answers, due;
end:	do
	:: atomic { chain() }
	:: send_datagram()
	:: atomic { read_header(); finish_frame() }
	od
}

inline check_rest(i) {
	never_has(stall, backlog[i] || held[i] || reclaim[i] || owed[i]);
	never_has(leak, send[1 - i] + posted[i] != window[i]);
	never_has(stale_ack, asked && !answered);
	never_has(idle_credits, ack_due[i] || posted[i] >= THRESHOLD);
#ifndef UNANNOUNCED
	never_has(oversize, window[0] > target[0])
#endif
}

/* The outside may fall silent at any time. All else must then end, and well. */
init {
	atomic {
		run poster(0); run receiver(0);
#ifdef COARSE
		run coarse_end(1)
#else
		run poster(1); run receiver(1)
#endif
	};
	/* Any state of rest passes this test, so silence need begin nowhere else. */
	d_step { !kicked[0] && !kicked[1] -> quiet = 1 };
	timeout;
	d_step { check_rest(0); check_rest(1) }
}
