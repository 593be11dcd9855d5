// SPDX-License-Identifier: GPL-2.0
/*
 * Bundles: several datagrams in one frame. Small datagrams are copied together. Larger ones
 * are not worth a copy, but a few can still share a WR: each takes one SGE for its bundle
 * entry and one for its page.
 */
#include "data.h"

#define RDSX_BUNDLE_COPY_MAX	SZ_4K
/* The most datagrams that are taken under one rdsx_tx_lock(). */
#define RDSX_BUNDLE_RUN		32

/* Only with large pages is a payload inline and yet too long to copy. */
static bool rdsx_verbs_bundle_is_inline(const struct rdsx_dgram *dgram)
{
	return RDSX_LARGE_PAGES && !dgram->vecs;
}

/*
 * A bundle's datagrams are either all copied or all attached. This sets @run to those that may
 * follow @first, which the caller has taken under rdsx_tx_lock() and still holds that.
 *
 * Return: whether the next datagram is one of them.
 */
bool rdsx_verbs_bundle_plan(struct rdsx_verbs_link *vl, const struct rdsx_dgram *first,
			    struct rdsx_tx_run *run)
{
	u32 backlog = min_t(size_t, rdsx_tx_backlog(&vl->link), U32_MAX);
	u32 space = rdsx_bundle_space(first->hdr.len);
	bool copy = first->hdr.len <= RDSX_BUNDLE_COPY_MAX;
	struct rdsx_dgram *next;

	if (!backlog || !rdsx_verbs_has_feature(vl, RDSX_FEATURE_BUNDLES) || first->hdr.segment)
		return false;
	run->min_len = copy ? 0 : RDSX_BUNDLE_COPY_MAX + 1;
	run->max_len = copy ? RDSX_BUNDLE_COPY_MAX : U16_MAX;
	run->max_vecs = copy ? U16_MAX : 1;
	run->left = copy ? RDSX_BUNDLE_ENTRIES : vl->tx.max_sge / 2;
	run->room = vl->tx.max_payload;
	if (run->left < 2 || !rdsx_tx_run_fits(run, first))
		return false;
	run->left--;
	run->room = min(run->room - space, backlog);
	next = rdsx_tx_peek(&vl->link);
	return next && rdsx_tx_run_fits(run, next);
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

static void rdsx_verbs_bundle_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
				     struct rdsx_dgram *dgram, u64 first)
{
	struct rdsx_bundle_entry *entry = (void *)(slot->header + 1);

	entry += slot->nr_dgrams;
	rdsx_verbs_bundle_entry(entry, &dgram->hdr, first);
	rdsx_verbs_slot_extend(slot, entry, sizeof(*entry));
	rdsx_verbs_slot_hold(slot, dgram);
	/* An outgoing datagram already holds the padding. */
	if (rdsx_verbs_bundle_is_inline(dgram))
		rdsx_verbs_slot_attach(vl, slot, virt_to_page(dgram->data),
				       offset_in_page(dgram->data), ALIGN(dgram->hdr.len, 4));
	else
		rdsx_verbs_slot_attach(vl, slot, dgram->vecs->bv_page, dgram->vecs->bv_offset,
				       ALIGN(dgram->hdr.len, 4));
}

/* Adds @dgram to the bundle that has @hdr, and consumes a reference. @to is NULL to attach it. */
static void rdsx_verbs_bundle_add(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, void *to,
				  struct rdsx_dgram_hdr *hdr, struct rdsx_dgram *dgram)
{
	if (to)
		rdsx_verbs_bundle_copy(to + hdr->len, dgram, hdr->seq);
	else
		rdsx_verbs_bundle_attach(vl, slot, dgram, hdr->seq);
	hdr->len += rdsx_bundle_space(dgram->hdr.len);
	rdsx_dgram_put(dgram);
}

/*
 * Builds the bundle that rdsx_verbs_bundle_plan() has found, and consumes a reference to @first.
 *
 * Return: false, with nothing taken or consumed, if memory ran out.
 */
bool rdsx_verbs_bundle_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			     struct rdsx_dgram *first, struct rdsx_tx_run *run)
{
	u32 size = run->min_len ? 0 : rdsx_bundle_space(first->hdr.len) + run->room;
	struct rdsx_dgram_hdr hdr = { .seq = first->hdr.seq };
	void *to = rdsx_verbs_bundle_begin(vl, slot, size);
	struct rdsx_dgram *dgrams[RDSX_BUNDLE_RUN];
	unsigned int i, count, total = 1;
	u8 flags = RDSX_FLAG_BUNDLE;

	if (!to)
		return false;
	if (!size)
		to = NULL;
	rdsx_verbs_bundle_add(vl, slot, to, &hdr, first);
	do {
		rdsx_tx_lock(&vl->link);
		count = rdsx_tx_take_run(&vl->link, run, dgrams, RDSX_BUNDLE_RUN);
		if (count < RDSX_BUNDLE_RUN)
			flags |= rdsx_verbs_ack_flag(vl);
		rdsx_tx_unlock(&vl->link);

		for (i = 0; i < count; i++)
			rdsx_verbs_bundle_add(vl, slot, to, &hdr, dgrams[i]);
		total += count;
	} while (count == RDSX_BUNDLE_RUN);

	if (slot->bundle)
		rdsx_verbs_slot_attach(vl, slot, virt_to_page(slot->bundle),
				       offset_in_page(slot->bundle), hdr.len);
	else if (to)
		rdsx_verbs_slot_extend(slot, to, hdr.len);
	rdsx_verbs_slot_set_hdr(slot, &hdr, flags);
	rdsx_verbs_count(vl, TX_BUNDLES);
	rdsx_verbs_count_add(vl, TX_BUNDLED, total);
	return true;
}
