// SPDX-License-Identifier: GPL-2.0
/*
 * Cutting a long datagram into segments, so that other sockets' datagrams can pass between
 * them. Callers hold conn->lock.
 *
 * Segments belong to one link. The datagram takes the sequence number of its last segment,
 * so after a reset it is either retransmitted whole or begun afresh, and the next link need
 * not know segments. It keeps its slot until its ACK, because an RNR can take it back to any
 * segment.
 */
#include "conn.h"

/* A datagram up to this size goes whole, rather than wait for far longer ones to free a slot. */
#define RDSX_SEGMENT_WAIT_MIN	SZ_16K

/* The header's extensions, and the work that precedes a datagram, go only with a whole one. */
static bool rdsx_segment_possible(const struct rdsx_link *link, const struct rdsx_dgram *dgram)
{
	const struct rdsx_tx_ctx *ctx = dgram->has_ctx ? dgram->tx.ctx : NULL;

	if (!(link->features & RDSX_FEATURE_SEGMENTS))
		return false;
	return !ctx || !(ctx->nr_ops || ctx->ext.has_cookie || ctx->ext.has_rkey);
}

/* Gives @dgram a slot if it needs one. Return: false if it must wait for one. */
bool rdsx_segment_prepare(struct rdsx_link *link, struct rdsx_dgram *dgram)
{
	struct rdsx_fair *fair = link->conn->tx.fair;
	unsigned int slot = ffz(fair->slots);

	if (dgram->tx.slot || dgram->hdr.len <= fair->quantum ||
	    !rdsx_segment_possible(link, dgram))
		return true;
	if (slot == RDSX_SEGMENT_SLOTS)
		return dgram->hdr.len <= RDSX_SEGMENT_WAIT_MIN;
	fair->slots |= BIT(slot);
	fair->offsets[slot] = 0;
	dgram->tx.slot = slot + 1;
	return true;
}

/* Return: the next segment of a datagram that has a slot, or NULL if memory ran out. */
struct rdsx_dgram *rdsx_segment_next(struct rdsx_fair *fair, const struct rdsx_dgram *dgram)
{
	u32 slot = dgram->tx.slot - 1, offset = fair->offsets[slot];
	struct rdsx_dgram_hdr hdr = dgram->hdr;
	struct rdsx_dgram *segment;

	hdr.len = min(dgram->hdr.len - offset, fair->quantum);
	hdr.segment = RDSX_SEGMENT | slot | (offset ? 0 : RDSX_SEGMENT_FIRST) |
		      (offset + hdr.len == dgram->hdr.len ? RDSX_SEGMENT_LAST : 0);
	segment = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);
	if (!segment)
		return NULL;
	/* A segment can outlive its datagram, and with it the right to use the user's pages. */
	if (!rdsx_dgram_add_range(segment, dgram, offset, hdr.len, rdsx_dgram_is_zerocopy(dgram))) {
		rdsx_dgram_put(segment);
		return NULL;
	}
	/* Another flow may be waiting for the slot. */
	segment->tx.urgent = hdr.segment & RDSX_SEGMENT_LAST;
	fair->offsets[slot] += hdr.len;
	return segment;
}

/*
 * Takes back a refused segment. The caller goes from the newest to the oldest. If the slot
 * has passed to another datagram, all of that one's segments are newer, so its offset is 0
 * by now.
 */
void rdsx_segment_undo(struct rdsx_txq *tx, const struct rdsx_dgram *segment)
{
	unsigned int slot = segment->hdr.segment % RDSX_SEGMENT_SLOTS;

	if (tx->fair)
		tx->fair->offsets[slot] -= min(tx->fair->offsets[slot], segment->hdr.len);
}

/* Frees the slot of @dgram, if it has one. If it is sent again, it starts afresh. */
void rdsx_segment_release(struct rdsx_txq *tx, struct rdsx_dgram *dgram)
{
	if (!dgram || !dgram->tx.slot)
		return;
	tx->fair->slots &= ~BIT(dgram->tx.slot - 1);
	dgram->tx.slot = 0;
	list_splice_init(&tx->fair->waiting, &tx->flows);
}
