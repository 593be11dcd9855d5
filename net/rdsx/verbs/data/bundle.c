// SPDX-License-Identifier: GPL-2.0
/*
 * Bundles: several datagrams in one frame. Small datagrams are copied together. Larger ones
 * are not worth a copy, but a few can still share a WR: each takes one SGE for its bundle
 * entry and one for its page.
 */
#include "data.h"

#define RDSX_BUNDLE_COPY_MAX	SZ_4K

static bool rdsx_verbs_bundle_copies(const struct rdsx_dgram *dgram)
{
	return dgram->hdr.len <= RDSX_BUNDLE_COPY_MAX;
}

/* Only with large pages is a payload inline and yet too long to copy. */
static bool rdsx_verbs_bundle_is_inline(const struct rdsx_dgram *dgram)
{
	return RDSX_LARGE_PAGES && !dgram->vecs;
}

static bool rdsx_verbs_bundle_attaches(const struct rdsx_dgram *dgram)
{
	return dgram->nr_vecs == 1 || rdsx_verbs_bundle_is_inline(dgram);
}

/* Return: whether @dgram could share a frame with another datagram of its size. */
bool rdsx_verbs_can_bundle(const struct rdsx_verbs_link *vl, const struct rdsx_dgram *dgram)
{
	if (!rdsx_verbs_has_feature(vl, RDSX_FEATURE_BUNDLES) ||
	    unlikely(dgram->has_ctx || dgram->tx.slot))
		return false;
	if (rdsx_verbs_bundle_copies(dgram))
		return true;
	return rdsx_verbs_bundle_attaches(dgram) &&
	       2 * rdsx_bundle_space(dgram->hdr.len) <= vl->tx.max_payload;
}

/*
 * A bundle's datagrams are either all copied or all attached, as @copy says.
 *
 * Return: the next datagram to send if it can join the bundle within @room bytes, else NULL.
 */
static struct rdsx_dgram *rdsx_verbs_bundle_peek(struct rdsx_verbs_link *vl, bool copy, u32 room)
{
	struct rdsx_dgram *dgram = rdsx_tx_peek(&vl->link);

	if (!dgram || unlikely(dgram->has_ctx || dgram->tx.slot) ||
	    rdsx_verbs_bundle_copies(dgram) != copy ||
	    (!copy && !rdsx_verbs_bundle_attaches(dgram)) ||
	    rdsx_bundle_space(dgram->hdr.len) > room)
		return NULL;
	return dgram;
}

static void rdsx_verbs_bundle_entry(struct rdsx_bundle_entry *entry,
				    const struct rdsx_dgram_hdr *hdr, u64 first)
{
	*entry = (struct rdsx_bundle_entry) {
		.seq_offset = cpu_to_be32(hdr->seq - first),
		.sport = cpu_to_be16(hdr->sport),
		.dport = cpu_to_be16(hdr->dport),
		.len = cpu_to_be16(hdr->len),
		.flags = hdr->flags,
	};
}

/* Return: a buffer for @size bytes of copies, or NULL if memory ran out. */
static void *rdsx_verbs_bundle_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, u32 size)
{
	void *own = rdsx_verbs_slot_begin(vl, slot);

	if (size <= RDSX_SLOT_PAYLOAD)
		return own;
	slot->bundle = kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	return slot->bundle;
}

static void rdsx_verbs_bundle_copy(void *to, const struct rdsx_dgram *dgram, u64 first)
{
	struct rdsx_bundle_entry *entry = to;

	/* Zero the padding, if any. The writes below overwrite the rest of this word. */
	((u32 *)(to + rdsx_bundle_space(dgram->hdr.len)))[-1] = 0;
	rdsx_verbs_bundle_entry(entry, &dgram->hdr, first);
	rdsx_dgram_read(dgram, 0, entry + 1, dgram->hdr.len);
}

/* Return: false if the link has failed. */
static bool rdsx_verbs_bundle_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
				     struct rdsx_dgram *dgram, u64 first)
{
	struct rdsx_bundle_entry *entry = (void *)(slot->header + 1);

	entry += slot->nr_dgrams;
	rdsx_verbs_bundle_entry(entry, &dgram->hdr, first);
	rdsx_verbs_slot_extend(slot, entry, sizeof(*entry));
	rdsx_verbs_slot_hold(slot, dgram);
	/* An outgoing datagram already holds the padding. */
	if (rdsx_verbs_bundle_is_inline(dgram))
		return rdsx_verbs_slot_attach(vl, slot, virt_to_page(dgram->data),
					      offset_in_page(dgram->data),
					      ALIGN(dgram->hdr.len, 4));
	return rdsx_verbs_slot_attach(vl, slot, dgram->vecs->bv_page, dgram->vecs->bv_offset,
				      ALIGN(dgram->hdr.len, 4));
}

/*
 * The caller holds rdsx_tx_lock(), and has taken @first, of which rdsx_verbs_can_bundle() is
 * true.
 *
 * Return: false, with no other datagram taken, if @first must be sent by itself.
 */
bool rdsx_verbs_bundle_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			     struct rdsx_dgram *first)
{
	struct rdsx_dgram_hdr hdr = { .seq = first->hdr.seq };
	u32 space = rdsx_bundle_space(first->hdr.len), count = 0;
	u32 size = min_t(size_t, space + rdsx_tx_backlog(&vl->link), vl->tx.max_payload);
	bool copy = rdsx_verbs_bundle_copies(first);
	u32 most = copy ? RDSX_BUNDLE_ENTRIES : vl->tx.max_sge / 2;
	struct rdsx_dgram *dgram = first;
	void *to;

	if (size <= space || most < 2 || !rdsx_verbs_bundle_peek(vl, copy, size - space))
		return false;
	to = rdsx_verbs_bundle_begin(vl, slot, copy ? size : 0);
	if (!to)
		return false;
	for (;;) {
		if (copy)
			rdsx_verbs_bundle_copy(to + hdr.len, dgram, hdr.seq);
		else if (!rdsx_verbs_bundle_attach(vl, slot, dgram, hdr.seq))
			return true;
		hdr.len += rdsx_bundle_space(dgram->hdr.len);
		dgram = ++count < most ? rdsx_verbs_bundle_peek(vl, copy, size - hdr.len) : NULL;
		if (!dgram)
			break;
		rdsx_tx_take(&vl->link, dgram);
	}
	if (slot->bundle)
		rdsx_verbs_slot_attach(vl, slot, virt_to_page(slot->bundle),
				       offset_in_page(slot->bundle), hdr.len);
	else if (copy)
		rdsx_verbs_slot_extend(slot, to, hdr.len);

	rdsx_verbs_slot_set_hdr(slot, &hdr, RDSX_FLAG_BUNDLE | rdsx_verbs_ack_flag(vl));
	rdsx_verbs_count(vl, TX_BUNDLES);
	rdsx_verbs_count_add(vl, TX_BUNDLED, count);
	return true;
}
