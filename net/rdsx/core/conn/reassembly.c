// SPDX-License-Identifier: GPL-2.0
/*
 * Joining the segments of a datagram. The link's receive context owns this state. A slot
 * holds at most one datagram's payload, and the first segment of another replaces that.
 */
#include "conn.h"

struct rdsx_reassembly {
	struct list_head	segments;
	u32			len;
};

static struct rdsx_reassembly *rdsx_reassembly_slot(struct rdsx_conn_rx *rx, u8 segment)
{
	return &rx->slots[segment % RDSX_SEGMENT_SLOTS];
}

/* Empties the slot that the header field @segment names. */
void rdsx_reassembly_clear(struct rdsx_conn_rx *rx, u8 segment)
{
	struct rdsx_reassembly *slot = rdsx_reassembly_slot(rx, segment);

	rdsx_dgram_put_list(&slot->segments);
	INIT_LIST_HEAD(&slot->segments);
	slot->len = 0;
}

/* The link has ended, or the peer has nothing left to send. */
void rdsx_reassembly_free(struct rdsx_conn_rx *rx)
{
	unsigned int i;

	for (i = 0; rx->slots && i < RDSX_SEGMENT_SLOTS; i++)
		rdsx_reassembly_clear(rx, i);
	kfree(rx->slots);
	rx->slots = NULL;
}

static bool rdsx_reassembly_alloc(struct rdsx_conn_rx *rx)
{
	unsigned int i;

	rx->slots = kcalloc(RDSX_SEGMENT_SLOTS, sizeof(*rx->slots), GFP_ATOMIC | __GFP_NOWARN);
	for (i = 0; rx->slots && i < RDSX_SEGMENT_SLOTS; i++)
		INIT_LIST_HEAD(&rx->slots[i].segments);
	return rx->slots;
}

/*
 * Checks @segment, and moves it to its slot unless it is the last.
 *
 * Return: 0, -ENOMEM or -EPROTO.
 */
int rdsx_reassembly_add(struct rdsx_conn_rx *rx, struct rdsx_dgram *segment)
{
	const struct rdsx_dgram_hdr *hdr = &segment->hdr;
	const struct rdsx_dgram *first;
	struct rdsx_reassembly *slot;

	if (!rx->slots && !rdsx_reassembly_alloc(rx))
		return -ENOMEM;
	slot = rdsx_reassembly_slot(rx, hdr->segment);
	if (hdr->segment & RDSX_SEGMENT_FIRST)
		rdsx_reassembly_clear(rx, hdr->segment);
	first = hdr->segment & RDSX_SEGMENT_FIRST ? segment : rdsx_dgram_first(&slot->segments);
	if (!first || first->hdr.sport != hdr->sport || first->hdr.dport != hdr->dport ||
	    slot->len + hdr->len > RDSX_DGRAM_MAX)
		return -EPROTO;
	if (hdr->segment & RDSX_SEGMENT_LAST)
		return 0;
	/* Tiny segments would hold far more memory than their payload. */
	if (hdr->len < RDSX_FRAGMENT_BYTES)
		return -EPROTO;
	slot->len += hdr->len;
	list_move_tail(&segment->node, &slot->segments);
	return 0;
}

/*
 * The slot is left as it is, since a socket may yet refuse the datagram.
 *
 * Return: the datagram that @last completes, or NULL if memory ran out.
 */
struct rdsx_dgram *rdsx_reassembly_join(struct rdsx_conn_rx *rx, const struct rdsx_dgram *last)
{
	struct rdsx_reassembly *slot = rdsx_reassembly_slot(rx, last->hdr.segment);
	struct rdsx_dgram_hdr hdr = last->hdr;
	struct rdsx_dgram *dgram, *segment;
	bool done = true;

	hdr.len += slot->len;
	hdr.segment = 0;
	dgram = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);
	if (!dgram)
		return NULL;
	dgram->pp_recycle = last->pp_recycle;
	list_for_each_entry(segment, &slot->segments, node) {
		dgram->rx.stamp = dgram->rx.stamp ?: segment->rx.stamp;
		done = done && rdsx_dgram_add_range(dgram, segment, 0, segment->hdr.len, false);
	}
	if (done && rdsx_dgram_add_range(dgram, last, 0, last->hdr.len, false))
		return dgram;
	rdsx_dgram_put(dgram);
	return NULL;
}
