/* SPDX-License-Identifier: GPL-2.0 */
/* struct rdsx_dgram, which holds an outgoing or incoming datagram and its payload. */
#ifndef _NET_RDSX_DGRAM_H
#define _NET_RDSX_DGRAM_H

#include <linux/bvec.h>
#include <linux/in6.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/mm.h>
#include <linux/refcount.h>
#include <linux/sizes.h>
#include <net/rdsx/wire.h>

/*
 * The longest payload that is stored inline, in the data member. A longer one fills about half
 * of its pages or more, whatever their size.
 */
#define RDSX_DGRAM_INLINE	(PAGE_SIZE / 2 - sizeof(struct rdsx_dgram))
#define RDSX_LARGE_PAGES	(PAGE_SIZE > SZ_4K)
#define RDSX_DGRAM_BLOCK_MAX	SZ_4K
/* A datagram's pages take at most this many times its length. */
#define RDSX_DGRAM_OVERHEAD	4

struct rdsx_tx_ctx;
struct rdsx_sock_peer;

/* The list of its connection that an outgoing datagram is on. */
enum rdsx_tx_state {
	RDSX_TX_NONE,
	RDSX_TX_UNSENT,
	RDSX_TX_FLOW,	/* that of its socket, with fair queueing */
	RDSX_TX_PARKED,	/* that of its destination port, which was congested */
	RDSX_TX_FENCED,	/* one of its socket's, behind RDMA operations */
	RDSX_TX_SENT,
};

/**
 * struct rdsx_dgram - a datagram
 * @node: on a connection's send queue, or on a socket's receive queue
 * @hdr: the length, ports and wire flags; and the sequence number, or 0 until a link takes it
 * @ref: one for the queue, and one for each frame or reader that uses the payload
 * @filled: bytes of payload that are in place
 * @truesize: bytes of memory that the datagram holds
 * @block_offset: the offset in a shared allocation (struct rdsx_dgram_block). Each later
 *	datagram of a block holds a reference to the first.
 * @nr_vecs: entries of @vecs in use
 * @max_vecs: entries of @vecs allocated
 * @tail_room: bytes after the last of @vecs that rdsx_dgram_append() may fill
 * @has_ctx: the datagram is outgoing, and @tx.ctx is valid
 * @pp_recycle: as in an skb, references to the pages of a page pool are the pool's own, so
 *	that the pages return to it. Whoever adds such a page must hold that kind too.
 * @vecs: the payload's pages, or NULL if the payload is in @data
 * @tx: the state of an outgoing datagram
 * @tx.sp: the sender; NULL for the kernel's own datagrams, or once the datagram is dequeued
 * @tx.ctx: RDMA and zero-copy state
 * @tx.destructor: releases @tx.ctx when the last reference goes; softirqs may be off
 * @tx.sp_node: on the list of all datagrams of @tx.sp
 * @tx.queued: when the datagram was queued, in the low bits of jiffies
 * @tx.state: an enum rdsx_tx_state
 * @tx.slot: one more than the slot of its segments, or 0 if it is to be sent whole
 * @tx.urgent: the link should ask for an ACK, because somebody waits for it
 * @tx.peer_charged: the datagram also counts against the limit for its peer
 * @tx.was_parked: the datagram no longer counts against the send limit
 * @tx.returned: an RNR has put the datagram back
 * @tx.segmented: the datagram is in flight as segments, which count in its place
 * @rx: the state of an incoming datagram
 * @rx.from: the sender's address
 * @rx.scope: the interface of a link-local @rx.from
 * @rx.tos: the TOS of the connection
 * @rx.has_cookie: @rx.cookie is valid
 * @rx.has_rkey: @rx.rkey is valid
 * @rx.cookie: the RDMA cookie of one of the sender's MRs
 * @rx.rkey: the rkey of the local MR that the sender's RDMA operation used
 * @rx.assembly: nanoseconds from the first fragment to @rx.stamp
 * @rx.stamp: when the datagram reached a socket that wants timestamps; otherwise when the
 *	first of several fragments arrived, or 0
 * @data: an inline payload, or the first @vecs
 *
 * The payload never changes once it is complete.
 */
struct rdsx_dgram {
	struct list_head	node;
	struct rdsx_dgram_hdr	hdr;
	refcount_t		ref;
	u32			filled;
	u32			truesize;
	u16			block_offset;
	u16			nr_vecs;
	u16			max_vecs;
	u16			tail_room;
	bool			has_ctx;
	bool			pp_recycle;
	struct bio_vec		*vecs;
	union {
		struct {
			struct rdsx_sock_peer	*sp;
			struct rdsx_tx_ctx	*ctx;
			void			(*destructor)(struct rdsx_dgram *dgram);
			struct list_head	sp_node;
			u32			queued;
			u8			state;
			u8			slot;
			bool			urgent;
			u8			peer_charged:1,
						was_parked:1,
						returned:1,
						segmented:1;
		} tx;
		struct {
			struct in6_addr		from;
			u32			scope;
			u8			tos;
			bool			has_cookie;
			bool			has_rkey;
			u64			cookie;
			u32			rkey;
			u32			assembly;
			ktime_t			stamp;
		} rx;
	};
	u8			data[];
};

/* One allocation from which several small incoming datagrams are carved. */
struct rdsx_dgram_block {
	struct rdsx_dgram	*first;
	u32			used;
	u32			left;
};

static inline size_t rdsx_dgram_block_space(u32 len)
{
	return sizeof(struct rdsx_dgram) + ALIGN(len, __alignof__(struct rdsx_dgram));
}

void rdsx_dgram_block_alloc(struct rdsx_dgram_block *block, size_t size);
struct rdsx_dgram *rdsx_dgram_from_block(struct rdsx_dgram_block *block,
					 const struct rdsx_dgram_hdr *hdr, const void *payload);
struct rdsx_dgram *rdsx_dgram_alloc(const struct rdsx_dgram_hdr *hdr, gfp_t gfp);
void rdsx_dgram_put(struct rdsx_dgram *dgram);
void rdsx_dgram_put_list(struct list_head *dgrams);
u32 rdsx_dgram_append(struct rdsx_dgram *dgram, const void *data, u32 len);
int rdsx_dgram_add_page(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len);
void rdsx_dgram_read(const struct rdsx_dgram *dgram, u32 offset, void *to, u32 len);

/* Return: the last chunk of @dgram if that is in @page, or NULL. */
static inline struct bio_vec *rdsx_dgram_last_in(const struct rdsx_dgram *dgram,
						 const struct page *page)
{
	struct bio_vec *last = dgram->nr_vecs ? &dgram->vecs[dgram->nr_vecs - 1] : NULL;

	return last && last->bv_page == page ? last : NULL;
}

static inline bool rdsx_dgram_ends_at(const struct rdsx_dgram *dgram, const struct page *page,
				      u32 offset)
{
	const struct bio_vec *last = rdsx_dgram_last_in(dgram, page);

	return last && last->bv_offset + last->bv_len == offset;
}

/*
 * Return: whether @dgram should take its next @len bytes by keeping @page. It stays within
 * RDSX_DGRAM_OVERHEAD even if all later bytes must then be copied to new pages.
 */
static inline bool rdsx_dgram_may_keep(const struct rdsx_dgram *dgram, struct page *page, u32 len)
{
	size_t pages = PAGE_ALIGN(dgram->hdr.len - dgram->filled - len);

	if (!rdsx_dgram_last_in(dgram, page))
		pages += page_size(page);
	return dgram->vecs && dgram->truesize + pages <=
	       RDSX_DGRAM_OVERHEAD * dgram->hdr.len + roundup_pow_of_two(sizeof(*dgram));
}

static inline void rdsx_dgram_set_extensions(struct rdsx_dgram *dgram,
					     const struct rdsx_extensions *ext)
{
	dgram->rx.has_cookie = ext->has_cookie;
	dgram->rx.cookie = ext->cookie;
	dgram->rx.has_rkey = ext->has_rkey;
	dgram->rx.rkey = ext->rkey;
}

static inline struct rdsx_dgram *rdsx_dgram_get(struct rdsx_dgram *dgram)
{
	refcount_inc(&dgram->ref);
	return dgram;
}

#endif
