/* SPDX-License-Identifier: GPL-2.0 */
/* A datagram, on its way out or in. */
#ifndef _NET_RDSX_DGRAM_H
#define _NET_RDSX_DGRAM_H

#include <linux/bvec.h>
#include <linux/in6.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/refcount.h>
#include <linux/sizes.h>
#include <net/rdsx/wire.h>

/* The longest payload that is kept within the structure. */
#define RDSX_DGRAM_INLINE	(SZ_2K - sizeof(struct rdsx_dgram))
#define RDSX_DGRAM_BLOCK_MAX	SZ_4K

struct rdsx_tx_ctx;
struct rdsx_sock;

/**
 * struct rdsx_dgram - a datagram
 * @node: on a connection's queue, or on a socket's
 * @hdr: its number, length, ports and wire flags
 * @ref: one for the queue, and one for each frame or reader that uses the payload
 * @filled: bytes of payload that are in place
 * @truesize: the memory that it holds
 * @block_offset: how far it is from the start of a shared allocation. The one
 *	at the start has a reference for each of the others.
 * @nr_vecs: entries of @vecs in use
 * @max_vecs: entries of @vecs allocated
 * @tail_room: bytes after the last of @vecs that rdsx_dgram_append() may fill
 * @has_ctx: it is outgoing, and has @tx.ctx
 * @vecs: the payload's pages, or NULL if it is in @data
 * @tx: for an outgoing one
 * @tx.sock: who is charged for it; NULL if nobody is, or it has left its queue
 * @tx.ctx: transfers and the like
 * @tx.destructor: releases @tx.ctx with the last reference; softirqs may be off
 * @tx.queued: when it got its number
 * @tx.closed: when an orphan's socket closed
 * @tx.orphan: its socket has closed
 * @tx.urgent: somebody waits for its ACK
 * @tx.peer_charged: it is charged to its destination's share too
 * @rx: for an incoming one
 * @rx.from: the sender's address
 * @rx.scope: the interface of a link-local @rx.from
 * @rx.tos: that of its connection
 * @rx.has_cookie: @rx.cookie is valid
 * @rx.has_rkey: @rx.rkey is valid
 * @rx.cookie: a memory region that the sender offers
 * @rx.rkey: one of ours, that the sender has used
 * @rx.assembly: nanoseconds from its first fragment to @rx.stamp
 * @rx.stamp: when it reached a socket that wants to know; else when the first
 *	of several fragments came, or 0
 * @data: a small payload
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
	struct bio_vec		*vecs;
	union {
		struct {
			struct rdsx_sock	*sock;
			struct rdsx_tx_ctx	*ctx;
			void			(*destructor)(struct rdsx_dgram *dgram);
			unsigned long		queued;
			unsigned long		closed;
			bool			orphan;
			bool			urgent;
			bool			peer_charged;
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

/* An allocation that small incoming datagrams are being carved from. */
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
u32 rdsx_dgram_append(struct rdsx_dgram *dgram, const void *data, u32 len);
int rdsx_dgram_add_page(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len);
void rdsx_dgram_read(const struct rdsx_dgram *dgram, u32 offset, void *to, u32 len);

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
