// SPDX-License-Identifier: GPL-2.0
/*
 * Credit accounting, for every fabric. This file takes no lock and calls no verbs, and the
 * unit tests compile it unchanged in user space. C1 to C12 are the rules in
 * Documentation/internals/flow-control.md.
 */
#include <linux/minmax.h>
#include <net/rdsx/credit.h>

#define RDSX_SEND_SHIFT		16
#define RDSX_POSTED_MASK	0xffff

static unsigned int send_of(int counts)
{
	return counts >> RDSX_SEND_SHIFT;
}

static unsigned int posted_of(int counts)
{
	return counts & RDSX_POSTED_MASK;
}

/* C3: the last credit is kept for a frame that grants some. */
static unsigned int usable_of(int counts)
{
	return send_of(counts) && !posted_of(counts) ? send_of(counts) - 1 : send_of(counts);
}

/* C12: the buffers offered in the handshake are the peer's @send, and do not count as "posted". */
void rdsx_credit_init(struct rdsx_credit *credit, unsigned int send)
{
	atomic_set(&credit->counts, send << RDSX_SEND_SHIFT);
	atomic_set(&credit->ack_due, 0);
	atomic64_set(&credit->ack, 0);
}

unsigned int rdsx_credit_send(const struct rdsx_credit *credit)
{
	return send_of(atomic_read(&credit->counts));
}

unsigned int rdsx_credit_posted(const struct rdsx_credit *credit)
{
	return posted_of(atomic_read(&credit->counts));
}

bool rdsx_credit_ack_due(const struct rdsx_credit *credit)
{
	return atomic_read(&credit->ack_due);
}

/*
 * Return how many credits rdsx_credit_grab() would get. The receiver only adds credits, so
 * the transmit context can build that many frames first and be sure of the grab afterwards
 * (C9).
 */
unsigned int rdsx_credit_usable(const struct rdsx_credit *credit)
{
	return usable_of(atomic_read(&credit->counts));
}

/**
 * rdsx_credit_grab - take send credits, and posted credits with them (C2)
 * @credit: the credits
 * @wanted: how many frames are ready
 * @grant: set to the posted credits taken, which the last frame must carry
 *
 * Return: how many frames may be posted. If none, nothing was taken.
 */
unsigned int rdsx_credit_grab(struct rdsx_credit *credit, unsigned int wanted,
			      unsigned int *grant)
{
	int counts = atomic_read(&credit->counts);
	unsigned int got;

	do {
		got = min(wanted, usable_of(counts));
		*grant = got ? min(posted_of(counts), RDSX_GRANT_MAX) : 0;
	} while (got && !atomic_try_cmpxchg(&credit->counts, &counts,
					    counts - (got << RDSX_SEND_SHIFT) - *grant));
	return got;
}

/* Takes up to @room posted credits, and sets ack_due again if some are left (C5). */
static unsigned int rdsx_credit_refetch(struct rdsx_credit *credit, unsigned int room)
{
	int counts = atomic_read(&credit->counts);
	unsigned int got;

	do {
		got = min(posted_of(counts), room);
	} while (got && !atomic_try_cmpxchg(&credit->counts, &counts, counts - got));

	/* A plain store could overwrite that of rdsx_credit_set_ack(), and undo its release. */
	if (posted_of(counts) > got)
		atomic_or(1, &credit->ack_due);
	return got;
}

/**
 * rdsx_credit_take_ack - let the frames of a grab carry the ACK
 * @credit: the credits
 * @grant: from that grab; raised by what has been posted since
 *
 * The receiver may have set ack_due, which this clears, for buffers that it
 * posted after the grab. Left behind, their credits would have no reason to leave,
 * and the peer would wait for ever. So the posted credits are fetched again, after
 * the flag is cleared (C4).
 *
 * Return: the sequence number to acknowledge.
 */
u64 rdsx_credit_take_ack(struct rdsx_credit *credit, unsigned int *grant)
{
	/* The exchange is fully ordered, and pairs with each setter of the flag below. */
	atomic_xchg(&credit->ack_due, 0);
	if (!rdsx_credit_skip_refetch)
		*grant += rdsx_credit_refetch(credit, RDSX_GRANT_MAX - *grant);
	return atomic64_read(&credit->ack);
}

/* Adds a frame's grant. Return: false, with nothing added, if that would pass @limit. */
bool rdsx_credit_add_send(struct rdsx_credit *credit, unsigned int count, unsigned int limit)
{
	/* The transmit context only subtracts, so the result of this test cannot go stale. */
	if (rdsx_credit_send(credit) + count > limit)
		return false;
	atomic_add(count << RDSX_SEND_SHIFT, &credit->counts);
	return true;
}

/**
 * rdsx_credit_add_posted - count buffers that have been posted (C8)
 * @credit: the credits
 * @count: how many; 0 if the window has shrunk instead (C10)
 * @window: all the buffers that this end now has, at least RDSX_WINDOW_MIN
 */
void rdsx_credit_add_posted(struct rdsx_credit *credit, unsigned int count, unsigned int window)
{
	/* C6. With a threshold of 1, each bare ACK that grants a credit would call for another. */
	unsigned int threshold = max(window / 2, 2U);

	/* The addition is fully ordered: after the posting (C8), and before the flag (C4). */
	if (posted_of(atomic_add_return(count, &credit->counts)) >= threshold)
		atomic_set(&credit->ack_due, 1);
}

/*
 * C11: the sequence number is stored before ack_due is set, and rdsx_credit_take_ack() reads
 * it after clearing the flag. Otherwise a frame could clear the flag and carry a stale ACK.
 */
void rdsx_credit_set_ack(struct rdsx_credit *credit, u64 ack, bool due)
{
	atomic64_set(&credit->ack, ack);
	if (due)
		atomic_set_release(&credit->ack_due, 1);
}
