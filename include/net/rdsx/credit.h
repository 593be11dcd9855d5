/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Credit flow control. C1 to C12 are the rules in Documentation/internals/flow-control.md.
 *
 * Two contexts share a struct rdsx_credit without a lock: the transmit context, which sends
 * frames, and the receive context, which receives frames and posts buffers.
 */
#ifndef _NET_RDSX_CREDIT_H
#define _NET_RDSX_CREDIT_H

#include <linux/atomic.h>
#include <linux/types.h>

#ifndef RDSX_GRANT_MAX
#define RDSX_GRANT_MAX	255U	/* what a header can carry */
#endif
#define RDSX_WINDOW_MIN	3U
#define RDSX_WINDOW_MAX	16384U

/**
 * struct rdsx_credit - the credits of one end of a link
 * @counts: the high half is "send", the number of frames that we may send; the low half
 *	is "posted", the receive buffers that we have not yet granted to the peer
 * @ack_due: a frame must be sent even if there is no data for it
 * @ack: the sequence number of the last datagram received
 */
struct rdsx_credit {
	atomic_t	counts;
	atomic_t	ack_due;
	atomic64_t	ack;
};

#ifdef RDSX_TEST
extern bool rdsx_credit_skip_refetch;
#else
#define rdsx_credit_skip_refetch false
#endif

void rdsx_credit_init(struct rdsx_credit *credit, unsigned int send);
unsigned int rdsx_credit_send(const struct rdsx_credit *credit);
unsigned int rdsx_credit_posted(const struct rdsx_credit *credit);

/* The transmit context calls these. */
bool rdsx_credit_ack_due(const struct rdsx_credit *credit);
unsigned int rdsx_credit_usable(const struct rdsx_credit *credit);
unsigned int rdsx_credit_grab(struct rdsx_credit *credit, unsigned int wanted,
			      unsigned int *grant);
u64 rdsx_credit_take_ack(struct rdsx_credit *credit, unsigned int *grant);

/* The receive context calls these, and wakes the transmit context after each (C7). */
bool rdsx_credit_add_send(struct rdsx_credit *credit, unsigned int count, unsigned int limit);
void rdsx_credit_add_posted(struct rdsx_credit *credit, unsigned int count, unsigned int window);
void rdsx_credit_set_ack(struct rdsx_credit *credit, u64 ack, bool due);

#endif
