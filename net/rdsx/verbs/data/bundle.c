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

/* Return: whether @dgram could share a frame with another datagram of its size. */
bool rdsx_verbs_can_bundle(const struct rdsx_verbs_link *vl, const struct rdsx_dgram *dgram)
{
	if (!rdsx_verbs_has_feature(vl, RDSX_FEATURE_BUNDLES) || unlikely(dgram->has_ctx))
		return false;
	if (rdsx_verbs_bundle_copies(dgram))
		return true;
	return dgram->nr_vecs == 1 && 2 * rdsx_bundle_space(dgram->hdr.len) <= vl->tx.max_payload;
}

static struct rdsx_dgram *rdsx_verbs_first_unsent(struct list_head *unsent)
{
	return list_first_entry(unsent, struct rdsx_dgram, node);
}

/*
 * Counts the leading datagrams of @unsent that fit in one bundle, and sets the bundle's
 * length in @hdr. They are either all copied or all attached, as the first one is.
 */
static u32 rdsx_verbs_bundle_measure(struct rdsx_verbs_link *vl, struct list_head *unsent,
				     struct rdsx_dgram_hdr *hdr)
{
	bool copy = rdsx_verbs_bundle_copies(rdsx_verbs_first_unsent(unsent));
	u32 most = copy ? RDSX_BUNDLE_ENTRIES : vl->tx.max_sge / 2;
	u32 count = 0, bytes = 0;
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, unsent, node) {
		u32 space = rdsx_bundle_space(dgram->hdr.len);

		if (count == most || rdsx_verbs_bundle_copies(dgram) != copy || dgram->has_ctx ||
		    (!copy && dgram->nr_vecs != 1) || bytes + space > vl->tx.max_payload ||
		    dgram->hdr.seq - hdr->seq > U32_MAX)
			break;
		bytes += space;
		count++;
	}
	hdr->len = bytes;
	return count;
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

/* Return: false if memory ran out. */
static bool rdsx_verbs_bundle_copy(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
				   struct list_head *unsent, const struct rdsx_dgram_hdr *hdr,
				   u32 count)
{
	void *to = rdsx_verbs_slot_begin(vl, slot);

	if (hdr->len > RDSX_SLOT_PAYLOAD) {
		slot->bundle = kmalloc(hdr->len, GFP_ATOMIC | __GFP_NOWARN);
		if (!slot->bundle)
			return false;
		to = slot->bundle;
	}
	while (count--) {
		struct rdsx_dgram *dgram = rdsx_verbs_first_unsent(unsent);
		struct rdsx_bundle_entry *entry = to;

		to += rdsx_bundle_space(dgram->hdr.len);
		/* Zero the padding, if any. The writes below overwrite the rest of this word. */
		((u32 *)to)[-1] = 0;
		rdsx_verbs_bundle_entry(entry, &dgram->hdr, hdr->seq);
		rdsx_dgram_read(dgram, 0, entry + 1, dgram->hdr.len);
		rdsx_tx_take(&vl->link, dgram);
	}
	if (slot->bundle)
		rdsx_verbs_slot_attach(vl, slot, virt_to_page(slot->bundle),
				       offset_in_page(slot->bundle), hdr->len);
	else
		rdsx_verbs_slot_extend(slot, slot->header + 1, hdr->len);
	return true;
}

static void rdsx_verbs_bundle_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
				     struct list_head *unsent, const struct rdsx_dgram_hdr *hdr,
				     u32 count)
{
	struct rdsx_bundle_entry *entry = rdsx_verbs_slot_begin(vl, slot);

	for (; count--; entry++) {
		struct rdsx_dgram *dgram = rdsx_verbs_first_unsent(unsent);

		rdsx_verbs_bundle_entry(entry, &dgram->hdr, hdr->seq);
		rdsx_verbs_slot_extend(slot, entry, sizeof(*entry));
		rdsx_verbs_slot_hold(slot, dgram);
		rdsx_tx_take(&vl->link, dgram);
		/* The page of an outgoing datagram already holds the padding. */
		if (!rdsx_verbs_slot_attach(vl, slot, dgram->vecs->bv_page, dgram->vecs->bv_offset,
					    ALIGN(dgram->hdr.len, 4)))
			return;
	}
}

/*
 * The caller holds rdsx_tx_lock(), and rdsx_verbs_can_bundle() is true of the first of
 * @unsent.
 *
 * Return: false, with the queue untouched, if that datagram must be sent by itself.
 */
bool rdsx_verbs_bundle_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			     struct list_head *unsent)
{
	struct rdsx_dgram_hdr hdr = { .seq = rdsx_verbs_first_unsent(unsent)->hdr.seq };
	u32 count = rdsx_verbs_bundle_measure(vl, unsent, &hdr);

	if (count < 2)
		return false;
	if (!rdsx_verbs_bundle_copies(rdsx_verbs_first_unsent(unsent)))
		rdsx_verbs_bundle_attach(vl, slot, unsent, &hdr, count);
	else if (!rdsx_verbs_bundle_copy(vl, slot, unsent, &hdr, count))
		return false;

	rdsx_verbs_slot_set_hdr(slot, &hdr, RDSX_FLAG_BUNDLE | rdsx_verbs_ack_flag(vl));
	rdsx_verbs_count(vl, TX_BUNDLES);
	rdsx_verbs_count_add(vl, TX_BUNDLED, count);
	return true;
}
