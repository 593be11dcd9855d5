// SPDX-License-Identifier: GPL-2.0
/*
 * What the next frame is. For the poster only.
 *
 * Control frames go first, even between fragments. Then come the rest of a
 * datagram, the congestion map, new datagrams, and lastly a bare ACK. The ACK
 * number and the grant are left for the poster to add.
 */
#include "verbs.h"

/* The slot has been begun, and holds @len bytes of payload. */
static bool rdsx_slot_control(struct rdsx_slot *slot, enum rdsx_control type, u32 len)
{
	slot->header->flags = RDSX_FLAG_CONTROL;
	slot->header->control = type;
	slot->header->len = cpu_to_be32(len);
	rdsx_slot_extend(slot, slot->header + 1, len);
	return true;
}

static bool rdsx_frame_probe(struct rdsx_qp *qp, struct rdsx_slot *slot)
{
	rdsx_slot_begin(qp, slot);
	rdsx_slot_control(slot, RDSX_CONTROL_PROBE, 0);
	slot->header->flags |= RDSX_FLAG_ACK_REQUIRED;
	rdsx_qp_count(qp, TX_PROBES);
	return true;
}

static bool rdsx_frame_take_due(struct rdsx_sender *tx, unsigned int bit)
{
	return unlikely(test_bit(bit, &tx->due)) && test_and_clear_bit(bit, &tx->due);
}

static bool rdsx_frame_control(struct rdsx_qp *qp, struct rdsx_slot *slot)
{
	struct rdsx_sender *tx = &qp->tx;

	if (rdsx_frame_take_due(tx, RDSX_DUE_HELLO)) {
		struct rdsx_terms terms;

		rdsx_our_terms(qp, &terms);
		return rdsx_slot_control(slot, RDSX_CONTROL_HELLO,
					 rdsx_terms_build(rdsx_slot_begin(qp, slot), &terms));
	}
	if (unlikely(tx->told_paused != rdsx_rx_paused(&qp->link))) {
		tx->told_paused = !tx->told_paused;
		rdsx_slot_begin(qp, slot);
		return rdsx_slot_control(slot, tx->told_paused ? RDSX_CONTROL_PAUSE :
								 RDSX_CONTROL_RESUME, 0);
	}
	if (unlikely(atomic_read(&tx->reclaim))) {
		__be16 *count = rdsx_slot_begin(qp, slot);

		*count = cpu_to_be16(atomic_xchg(&tx->reclaim, 0));
		return rdsx_slot_control(slot, RDSX_CONTROL_RECLAIM, sizeof(*count));
	}
	return rdsx_frame_take_due(tx, RDSX_DUE_PROBE) && rdsx_frame_probe(qp, slot);
}

/* Takes over the caller's reference to @dgram. */
static void rdsx_fragments_begin(struct rdsx_sender *tx, struct rdsx_dgram *dgram, u8 flags)
{
	tx->dgram = dgram;
	tx->dgram_flags = flags;
	tx->iter = (struct bvec_iter) { .bi_size = dgram->label.len };
	tx->vecs = dgram->vecs ?: &tx->only_vec;
	if (!dgram->vecs)
		tx->only_vec = (struct bio_vec) {
			.bv_page = virt_to_page(dgram->data),
			.bv_offset = offset_in_page(dgram->data),
			.bv_len = dgram->label.len,
		};
}

/* The device reads the datagram's own memory. */
static bool rdsx_frame_fragment(struct rdsx_qp *qp, struct rdsx_slot *slot)
{
	struct rdsx_sender *tx = &qp->tx;
	u32 room = tx->max_payload;

	rdsx_slot_begin(qp, slot);
	rdsx_slot_label(slot, &tx->dgram->label, tx->dgram_flags);
	if (unlikely(tx->dgram->has_extra))
		rdsx_extensions_build(slot->header->ext, &tx->dgram->tx.extra->ext);
	rdsx_slot_hold(slot, tx->dgram);

	while (room && tx->iter.bi_size && slot->wr.num_sge < tx->max_sge) {
		struct bio_vec chunk = mp_bvec_iter_bvec(tx->vecs, tx->iter);
		u32 len = min(chunk.bv_len, room);

		if (!rdsx_slot_attach(qp, slot, chunk.bv_page, chunk.bv_offset, len))
			return false;
		bvec_iter_advance_single(tx->vecs, &tx->iter, len);
		room -= len;
	}
	if (!tx->iter.bi_size) {
		rdsx_dgram_put(tx->dgram);
		tx->dgram = NULL;
	}
	return true;
}

static bool rdsx_frame_map(struct rdsx_qp *qp, struct rdsx_slot *slot)
{
	struct rdsx_dgram *map;

	if (qp->link.native) {
		int count = rdsx_tx_map_ports(&qp->link, rdsx_slot_begin(qp, slot),
					      RDSX_SLOT_PAYLOAD / sizeof(__be16));

		if (count >= 0)
			return rdsx_slot_control(slot, RDSX_CONTROL_PORTS, count * sizeof(__be16));
	}
	map = rdsx_tx_map(&qp->link);
	if (!map) {
		rdsx_link_wake_at(&qp->link, jiffies + RDSX_MEMORY_RETRY);
		return false;
	}
	rdsx_fragments_begin(&qp->tx, map, map->label.flags);
	return rdsx_frame_fragment(qp, slot);
}

/* A tiny datagram is copied, so that its slot holds nothing and needs no completion. */
static bool rdsx_frame_single(struct rdsx_qp *qp, struct rdsx_slot *slot, struct rdsx_dgram *dgram)
{
	u8 flags;

	rdsx_tx_take(&qp->link, dgram);
	flags = dgram->label.flags | rdsx_ack_flag(qp);
	if (unlikely(dgram->has_extra) &&
	    (dgram->tx.extra->ticket || dgram->tx.extra->nr_transfers)) {
		rdsx_fragments_begin(&qp->tx, rdsx_dgram_get(dgram), flags);
		qp->tx.held = true;
		rdsx_link_wake(&qp->link);
		return false;
	}
	if (dgram->label.len > RDSX_SLOT_PAYLOAD) {
		rdsx_fragments_begin(&qp->tx, rdsx_dgram_get(dgram), flags);
		return rdsx_frame_fragment(qp, slot);
	}
	rdsx_dgram_read(dgram, 0, rdsx_slot_begin(qp, slot), dgram->label.len);
	rdsx_slot_extend(slot, slot->header + 1, dgram->label.len);
	rdsx_slot_label(slot, &dgram->label, flags);
	if (unlikely(dgram->has_extra))
		rdsx_extensions_build(slot->header->ext, &dgram->tx.extra->ext);
	return true;
}

/*
 * Small datagrams wait for a completion that is on its way, unless they fill a
 * frame already, or a frame has to leave anyway.
 */
static bool rdsx_frame_gathers(struct rdsx_qp *qp, const struct rdsx_chain *chain)
{
	if (!chain->may_gather || rdsx_tx_backlog(&qp->link) >= qp->tx.max_payload ||
	    (!chain->count && rdsx_credit_ack_due(&qp->credit)))
		return false;
	rdsx_tx_hold(&qp->link, qp->tx.max_payload);
	return true;
}

/* Under rdsx_tx_lock(). */
static bool rdsx_frame_data(struct rdsx_qp *qp, struct rdsx_slot *slot, struct rdsx_chain *chain)
{
	struct list_head *unsent = rdsx_tx_unsent(&qp->link);
	struct rdsx_dgram *dgram = list_first_entry_or_null(unsent, struct rdsx_dgram, node);

	if (!dgram || unlikely(READ_ONCE(qp->tx.peer_paused)))
		return rdsx_tx_probe_due(&qp->link) && rdsx_frame_probe(qp, slot);
	if (!rdsx_bundle_admits(qp, dgram))
		return rdsx_frame_single(qp, slot, dgram);
	if (rdsx_frame_gathers(qp, chain))
		return false;

	/* Requests and replies in turn find nothing in flight, and cost no completion. */
	chain->signal |= rdsx_tx_in_flight(&qp->link);
	return rdsx_bundle_build(qp, slot, unsent) || rdsx_frame_single(qp, slot, dgram);
}

static bool rdsx_frame_with_content(struct rdsx_qp *qp, struct rdsx_slot *slot,
				    struct rdsx_chain *chain)
{
	bool built;

	if (qp->link.native && rdsx_frame_control(qp, slot))
		return true;
	/* Keep the credits for rdsx_nudge() until the acceptor has answered HELLO. */
	if (qp->link.native && unlikely(!READ_ONCE(qp->rx.heard_any)))
		return false;
	if (qp->tx.dgram)
		return !qp->tx.held && rdsx_frame_fragment(qp, slot);
	if (unlikely(rdsx_tx_map_due(&qp->link)) && rdsx_frame_map(qp, slot))
		return true;
	if (rdsx_link_failed(&qp->link))
		return false;

	rdsx_tx_lock(&qp->link);
	built = rdsx_frame_data(qp, slot, chain);
	rdsx_tx_unlock(&qp->link);
	return built;
}

/* Fills a free slot with the chain's next frame. Return: false if there is none to send. */
bool rdsx_frame_build(struct rdsx_qp *qp, struct rdsx_slot *slot, struct rdsx_chain *chain)
{
	bool built = rdsx_frame_with_content(qp, slot, chain);
	/* Any frame spends a credit that the peer wants back. */
	bool owed = unlikely(atomic_read(&qp->tx.owed)) && atomic_add_unless(&qp->tx.owed, -1, 0);

	if (unlikely(rdsx_link_failed(&qp->link)))
		return false;
	if (built)
		return true;
	if (!owed && (chain->count || !rdsx_credit_ack_due(&qp->credit)))
		return false;
	rdsx_slot_begin(qp, slot);
	rdsx_qp_count(qp, ACK_SENT);
	return true;
}
