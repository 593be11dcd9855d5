// SPDX-License-Identifier: GPL-2.0
/*
 * Several datagrams in one frame. Small ones are copied together. Larger ones
 * are not worth a copy, but a few can still share a request: each takes one
 * element for its entry and one for its page.
 */
#include "verbs.h"

#define RDSX_BUNDLE_COPY_MAX	SZ_4K

static bool rdsx_bundle_copies(const struct rdsx_dgram *dgram)
{
	return dgram->label.len <= RDSX_BUNDLE_COPY_MAX;
}

/* Whether it could share a frame with another of its size. */
bool rdsx_bundle_admits(const struct rdsx_qp *qp, const struct rdsx_dgram *dgram)
{
	if (!rdsx_qp_has(qp, RDSX_FEATURE_BUNDLES) || unlikely(dgram->has_extra))
		return false;
	if (rdsx_bundle_copies(dgram))
		return true;
	return dgram->nr_vecs == 1 && 2 * rdsx_bundle_space(dgram->label.len) <= qp->tx.max_payload;
}

static struct rdsx_dgram *rdsx_first_unsent(struct list_head *unsent)
{
	return list_first_entry(unsent, struct rdsx_dgram, node);
}

/* Return: how many datagrams of the first one's kind fit. Sets the length in @label. */
static u32 rdsx_bundle_measure(struct rdsx_qp *qp, struct list_head *unsent,
			       struct rdsx_label *label)
{
	bool copy = rdsx_bundle_copies(rdsx_first_unsent(unsent));
	u32 most = copy ? RDSX_BUNDLE_ENTRIES : qp->tx.max_sge / 2;
	u32 count = 0, bytes = 0;
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, unsent, node) {
		u32 space = rdsx_bundle_space(dgram->label.len);

		if (count == most || rdsx_bundle_copies(dgram) != copy || dgram->has_extra ||
		    (!copy && dgram->nr_vecs != 1) || bytes + space > qp->tx.max_payload ||
		    dgram->label.seq - label->seq > U32_MAX)
			break;
		bytes += space;
		count++;
	}
	label->len = bytes;
	return count;
}

static void rdsx_bundle_entry(struct rdsx_bundle_entry *entry, const struct rdsx_label *label,
			      u64 first)
{
	*entry = (struct rdsx_bundle_entry) {
		.seq_offset = cpu_to_be32(label->seq - first),
		.sport = cpu_to_be16(label->sport),
		.dport = cpu_to_be16(label->dport),
		.len = cpu_to_be16(label->len),
		.flags = label->flags,
	};
}

/* Return: false if memory ran out. */
static bool rdsx_bundle_copy(struct rdsx_qp *qp, struct rdsx_slot *slot, struct list_head *unsent,
			     const struct rdsx_label *label, u32 count)
{
	void *to = rdsx_slot_begin(qp, slot);

	if (label->len > RDSX_SLOT_PAYLOAD) {
		slot->bundle = kmalloc(label->len, GFP_ATOMIC | __GFP_NOWARN);
		if (!slot->bundle)
			return false;
		to = slot->bundle;
	}
	while (count--) {
		struct rdsx_dgram *dgram = rdsx_first_unsent(unsent);
		struct rdsx_bundle_entry *entry = to;

		to += rdsx_bundle_space(dgram->label.len);
		/* The padding, if any. The rest of this word is overwritten. */
		((u32 *)to)[-1] = 0;
		rdsx_bundle_entry(entry, &dgram->label, label->seq);
		rdsx_dgram_read(dgram, 0, entry + 1, dgram->label.len);
		rdsx_tx_take(&qp->link, dgram);
	}
	if (slot->bundle)
		rdsx_slot_attach(qp, slot, virt_to_page(slot->bundle),
				 offset_in_page(slot->bundle), label->len);
	else
		rdsx_slot_extend(slot, slot->header + 1, label->len);
	return true;
}

static void rdsx_bundle_attach(struct rdsx_qp *qp, struct rdsx_slot *slot,
			       struct list_head *unsent, const struct rdsx_label *label, u32 count)
{
	struct rdsx_bundle_entry *entry = rdsx_slot_begin(qp, slot);

	for (; count--; entry++) {
		struct rdsx_dgram *dgram = rdsx_first_unsent(unsent);

		rdsx_bundle_entry(entry, &dgram->label, label->seq);
		rdsx_slot_extend(slot, entry, sizeof(*entry));
		rdsx_slot_hold(slot, dgram);
		rdsx_tx_take(&qp->link, dgram);
		/* An outgoing datagram's page has the padding in it. */
		if (!rdsx_slot_attach(qp, slot, dgram->vecs->bv_page, dgram->vecs->bv_offset,
				      ALIGN(dgram->label.len, 4)))
			return;
	}
}

/*
 * Under rdsx_tx_lock(), when rdsx_bundle_admits() the first of @unsent.
 * Return: false, with the queue untouched, if that one is to go by itself.
 */
bool rdsx_bundle_build(struct rdsx_qp *qp, struct rdsx_slot *slot, struct list_head *unsent)
{
	struct rdsx_label label = { .seq = rdsx_first_unsent(unsent)->label.seq };
	u32 count = rdsx_bundle_measure(qp, unsent, &label);

	if (count < 2)
		return false;
	if (!rdsx_bundle_copies(rdsx_first_unsent(unsent)))
		rdsx_bundle_attach(qp, slot, unsent, &label, count);
	else if (!rdsx_bundle_copy(qp, slot, unsent, &label, count))
		return false;

	rdsx_slot_label(slot, &label, RDSX_FLAG_BUNDLE | rdsx_ack_flag(qp));
	rdsx_qp_count(qp, TX_BUNDLES);
	rdsx_qp_count_add(qp, TX_BUNDLED, count);
	return true;
}
