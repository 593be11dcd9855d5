/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA modes. A sender is the client: each request offers a region of its
 * memory. A receiver is the server, and makes the transfers:
 *
 *	read	a READ, which goes with the reply
 *	write	a WRITE, which goes with the reply
 *	mixed	a silent READ, the fetch; after its status, a WRITE with the reply
 *	atomic	an atomic, which goes with the reply
 *
 * What is transferred is made like a datagram, from streams of its own. The end
 * whose memory it lands in checks it.
 */
#ifndef RDSX_TOOLS_RDMA_H
#define RDSX_TOOLS_RDMA_H

#include "stress.h"

enum slot_state { SLOT_IDLE, SLOT_FETCHING, SLOT_FETCHED, SLOT_REPLYING };

/* A link has one for each transaction that may be under way. */
struct slot {
	char *buffer;		/* none in a server that writes from the pattern */
	u64 cookie;

	/* For a server. */
	atomic_int state;
	u64 seq;		/* of the transfer whose status is awaited */
	u64 stamp;		/* the device reads this after the send call */
	char spoilt;		/* and this, for --spoil */
};

/* The part of a slot's buffer that a transaction uses. */
struct span {
	u32 offset;
	u32 length;
};

/* The control message of one send, and what it points to. */
struct attachment {
	struct rds_cmsg control;
	size_t size;
	struct rds_iovec vecs[3];
	u64 cookie;
};

static inline struct slot *slot_of(const struct link *link, u64 seq)
{
	return &link->rdma.slots[seq % opts.depth];
}

/* slot.c */
void slots_create(void);
size_t slot_size(void);
struct span slot_span(const struct link *link, u64 seq);
u32 slot_region_offset(const struct link *link, u64 seq);
char *slot_fill(const struct link *link, u64 seq, const struct stream *stream);
void slot_check(struct worker *worker, const struct link *link, u64 seq, enum rdma_mode kind);
void attach(struct attachment *attachment, int type, const void *data, size_t size);

/* atomic.c */
void atomic_fill(const struct link *link, u64 seq);
void atomic_check_new(struct worker *worker, const struct link *link, u64 seq);
void atomic_attach(const struct link *link, u64 seq, u64 token, struct attachment *attachment);
void atomic_check_old(struct worker *worker, const struct link *link, u64 seq);

/* region.c */
void regions_create(struct worker *worker);
void region_offer(const struct link *link, struct attachment *attachment);
void region_offered(const struct link *link, u64 seq, const struct attachment *attachment);
void region_answered(struct worker *worker, const struct link *link, u64 seq);

/* transfer.c */
void transfer_take_offer(struct worker *worker, struct link *link, u64 seq, const u64 *cookie);
bool transfer_may_fetch(const struct link *link);
bool transfer_may_reply(const struct link *link);
void transfer_attach_fetch(const struct worker *worker, const struct link *link,
			   struct attachment *attachment);
void transfer_attach_reply(const struct worker *worker, const struct link *link,
			   struct attachment *attachment);
void transfer_fetch_sent(struct link *link);
void transfer_reply_sent(struct link *link, u64 seq);
void transfer_take_status(struct worker *worker, const struct rds_rdma_notify *notify);

#endif
