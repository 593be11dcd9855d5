// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing and building the next frame. Only the transmit context builds frames.
 *
 * Most control frames go first, even between fragments. Then come the rest of a datagram, the
 * congestion map, the core's other frames and transfers, new datagrams, and lastly a bare ACK.
 * send.c adds the ACK's sequence number and the grant when it posts the batch.
 */
#include "data.h"

/* The caller must send @caps, in its REP or in HELLO. */
void rdsx_verbs_local_caps(struct rdsx_verbs_link *vl, struct rdsx_caps *caps)
{
	*caps = (struct rdsx_caps) {
		.features = RDSX_FEATURES,
		.frame_size = vl->settings.frame_size,
		.credits = vl->rx.min_window,
		.max_window = vl->rx.max_window,
		.incarnation = rdsx_link_incarnation(&vl->link),
		.generation = vl->dev->generation,
	};
}

/* The caller has called rdsx_verbs_slot_begin(), and has written @len bytes of payload. */
static bool rdsx_verbs_slot_control(struct rdsx_slot *slot, enum rdsx_control type, u32 len)
{
	rdsx_header_control(slot->header, type, len);
	rdsx_verbs_slot_extend(slot, slot->header + 1, len);
	return true;
}

static bool rdsx_verbs_frame_probe(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	rdsx_verbs_slot_begin(vl, slot);
	rdsx_verbs_slot_control(slot, RDSX_CONTROL_PROBE, 0);
	rdsx_verbs_count(vl, TX_PROBES);
	return true;
}

static bool rdsx_verbs_frame_take_due(struct rdsx_sender *tx, unsigned int bit)
{
	return unlikely(test_bit(bit, &tx->due)) && test_and_clear_bit(bit, &tx->due);
}

static bool rdsx_verbs_frame_control(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	struct rdsx_sender *tx = &vl->tx;

	if (rdsx_verbs_frame_take_due(tx, RDSX_DUE_HELLO)) {
		struct rdsx_caps caps;
		u32 len;

		rdsx_verbs_local_caps(vl, &caps);
		len = rdsx_verbs_caps_build(rdsx_verbs_slot_begin(vl, slot), &caps);
		return rdsx_verbs_slot_control(slot, RDSX_CONTROL_HELLO, len);
	}
	if (unlikely(atomic_read(&tx->reclaim))) {
		__be16 *count = rdsx_verbs_slot_begin(vl, slot);

		*count = cpu_to_be16(atomic_xchg(&tx->reclaim, 0));
		return rdsx_verbs_slot_control(slot, RDSX_CONTROL_RECLAIM, sizeof(*count));
	}
	return rdsx_tx_take_probe(&vl->link) && rdsx_verbs_frame_probe(vl, slot);
}

/* Builds a control frame that may go only between datagrams. */
static bool rdsx_verbs_frame_core_control(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	u64 seq;
	enum rdsx_control type = rdsx_tx_next_control(&vl->link, &seq);

	if (!type)
		return false;
	rdsx_verbs_slot_begin(vl, slot);
	slot->header->seq = cpu_to_be64(seq);
	return rdsx_verbs_slot_control(slot, type, 0);
}

/* Takes over the caller's reference to @dgram. */
static void rdsx_verbs_fragments_begin(struct rdsx_sender *tx, struct rdsx_dgram *dgram, u8 flags)
{
	tx->dgram = dgram;
	tx->dgram_flags = flags;
	tx->iter = (struct bvec_iter) { .bi_size = dgram->hdr.len };
	tx->vecs = dgram->vecs ?: &tx->only_vec;
	if (!dgram->vecs)
		tx->only_vec = (struct bio_vec) {
			.bv_page = virt_to_page(dgram->data),
			.bv_offset = offset_in_page(dgram->data),
			.bv_len = dgram->hdr.len,
		};
}

/* Builds the next fragment of tx.dgram. Its SGEs point into the datagram's own memory. */
static bool rdsx_verbs_frame_fragment(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	struct rdsx_sender *tx = &vl->tx;
	u32 room = tx->max_payload;

	rdsx_verbs_slot_begin(vl, slot);
	rdsx_verbs_slot_set_hdr(slot, &tx->dgram->hdr, tx->dgram_flags);
	if (unlikely(tx->dgram->has_ctx))
		rdsx_extensions_build(slot->header->ext, &tx->dgram->tx.ctx->ext);
	rdsx_verbs_slot_hold(slot, tx->dgram);

	while (room && tx->iter.bi_size && slot->wr.num_sge < tx->max_sge) {
		struct bio_vec chunk = mp_bvec_iter_bvec(tx->vecs, tx->iter);
		u32 len = min(chunk.bv_len, room);

		if (!rdsx_verbs_slot_attach(vl, slot, chunk.bv_page, chunk.bv_offset, len))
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

static bool rdsx_verbs_frame_cong_map(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	struct rdsx_dgram *cong_map;

	if (vl->link.rdsx_peer) {
		int count = rdsx_tx_cong_ports(&vl->link, rdsx_verbs_slot_begin(vl, slot),
					       RDSX_SLOT_PAYLOAD / sizeof(__be16));

		if (count >= 0)
			return rdsx_verbs_slot_control(slot, RDSX_CONTROL_PORTS,
						       count * sizeof(__be16));
	}
	cong_map = rdsx_tx_cong_map(&vl->link);
	if (!cong_map) {
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
		return false;
	}
	rdsx_verbs_fragments_begin(&vl->tx, cong_map, cong_map->hdr.flags);
	return rdsx_verbs_frame_fragment(vl, slot);
}

static bool rdsx_verbs_frame_transfer(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	struct rdsx_dgram *message = rdsx_tx_next_transfer(&vl->link);

	if (!message)
		return false;
	rdsx_verbs_fragments_begin(&vl->tx, message, message->hdr.flags);
	return rdsx_verbs_frame_fragment(vl, slot);
}

/*
 * Sends @dgram, which has been taken, outside a bundle, and consumes a reference to it. A tiny
 * datagram is copied, so that its slot holds no reference and needs no completion.
 */
static bool rdsx_verbs_frame_single(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
				    struct rdsx_dgram *dgram, u8 flags)
{
	flags |= dgram->hdr.flags;
	if (dgram->hdr.len > RDSX_SLOT_PAYLOAD) {
		rdsx_verbs_fragments_begin(&vl->tx, dgram, flags);
		return rdsx_verbs_frame_fragment(vl, slot);
	}
	rdsx_dgram_read(dgram, 0, rdsx_verbs_slot_begin(vl, slot), dgram->hdr.len);
	rdsx_verbs_slot_extend(slot, slot->header + 1, dgram->hdr.len);
	rdsx_verbs_slot_set_hdr(slot, &dgram->hdr, flags);
	if (unlikely(dgram->has_ctx))
		rdsx_extensions_build(slot->header->ext, &dgram->tx.ctx->ext);
	rdsx_dgram_put(dgram);
	return true;
}

/* All senders to the peer wait for rdsx_tx_lock(), so datagrams are only taken under it. */
static bool rdsx_verbs_frame_data(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	bool probe = false, bundle = false;
	struct rdsx_dgram *dgram;
	struct rdsx_tx_run run;
	u8 flags = 0;

	rdsx_tx_lock(&vl->link);
	dgram = rdsx_tx_peek(&vl->link);
	if (dgram)
		dgram = rdsx_tx_take(&vl->link, dgram);
	else
		probe = rdsx_tx_probe_due(&vl->link);
	if (dgram) {
		rdsx_dgram_get(dgram);
		bundle = rdsx_verbs_bundle_plan(vl, dgram, &run);
		flags = bundle ? 0 : rdsx_verbs_ack_flag(vl);
	}
	rdsx_tx_unlock(&vl->link);

	if (!dgram)
		return probe && rdsx_verbs_frame_probe(vl, slot);
	if (bundle) {
		if (rdsx_verbs_bundle_build(vl, slot, dgram, &run))
			return true;
		rdsx_tx_lock(&vl->link);
		flags = rdsx_verbs_ack_flag(vl);
		rdsx_tx_unlock(&vl->link);
	}
	return rdsx_verbs_frame_single(vl, slot, dgram, flags);
}

static bool rdsx_verbs_frame_with_content(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	if (vl->link.rdsx_peer && rdsx_verbs_frame_control(vl, slot))
		return true;
	/* Keep the credits for rdsx_verbs_hello_retry() until the acceptor has answered HELLO. */
	if (vl->link.rdsx_peer && unlikely(!READ_ONCE(vl->rx.received_any)))
		return false;
	if (vl->tx.dgram)
		return rdsx_verbs_frame_fragment(vl, slot);
	if (unlikely(rdsx_tx_cong_map_due(&vl->link)) && rdsx_verbs_frame_cong_map(vl, slot))
		return true;
	if (rdsx_link_failed(&vl->link))
		return false;
	if (rdsx_tx_control_due(&vl->link)) {
		if (rdsx_verbs_frame_core_control(vl, slot) || rdsx_verbs_frame_transfer(vl, slot))
			return true;
		if (rdsx_link_failed(&vl->link))
			return false;
	}
	return !rdsx_tx_idle(&vl->link) && rdsx_verbs_frame_data(vl, slot);
}

/* Fills a free slot with a batch's @first or next frame. Return: false if there is none to send. */
bool rdsx_verbs_frame_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, bool first)
{
	bool built = rdsx_verbs_frame_with_content(vl, slot);
	/* Any frame counts towards the credits that the peer's RECLAIM asked us to spend. */
	bool reclaim_owed = unlikely(atomic_read(&vl->tx.reclaim_owed)) &&
			    atomic_add_unless(&vl->tx.reclaim_owed, -1, 0);

	if (unlikely(rdsx_link_failed(&vl->link)))
		return false;
	if (built)
		return true;
	if (!reclaim_owed && (!first || !rdsx_credit_ack_due(&vl->credit)))
		return false;
	rdsx_verbs_slot_begin(vl, slot);
	rdsx_verbs_count(vl, ACK_SENT);
	return true;
}
