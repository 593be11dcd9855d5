// SPDX-License-Identifier: GPL-2.0
/*
 * Handling received frames.
 *
 * Frames are handled strictly in order, under rx.lock, and never wait for a reader. A frame
 * for which there is no memory stays in its buffer, unacknowledged, and so do all later
 * frames. The work item resumes that frame from where its handling stopped.
 */
#include "data.h"

/* The handlers return 0 when they have finished with a frame, or one of these. */
#define RDSX_WAIT_MEMORY	(-ENOMEM)
#define RDSX_FAILED		(-ECONNRESET)

static int rdsx_verbs_recv_fail(struct rdsx_verbs_link *vl, enum rdsx_reason reason)
{
	rdsx_verbs_fail(vl, reason);
	return RDSX_FAILED;
}

static bool rdsx_verbs_frame_has_data(const struct rdsx_frame *frame)
{
	return frame->kind == RDSX_FRAME_BUNDLE || frame->kind == RDSX_FRAME_FRAGMENT;
}

/* Handles the fields that any frame may carry: the ACK, a grant and hints. */
static int rdsx_verbs_recv_header(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame)
{
	if (frame->credit) {
		WRITE_ONCE(vl->tx.small, frame->hints & RDSX_HINT_SMALL &&
			   rdsx_verbs_has_feature(vl, RDSX_FEATURE_SMALL));
		/* Orders that before the credits. Pairs with rdsx_verbs_frame_room(). */
		smp_wmb();
		if (!rdsx_credit_add_send(&vl->credit, frame->credit, vl->peer.max_window))
			return rdsx_verbs_recv_fail(vl, RDSX_REASON_BAD_CREDIT);
		rdsx_verbs_count_add(vl, RX_CREDITS_RECEIVED, frame->credit);
		rdsx_verbs_trace_credit(vl, receive, frame->credit);
	}
	rdsx_rx_ack(&vl->link, frame->ack);

	if (rdsx_verbs_frame_has_data(frame))
		rdsx_verbs_window_data_frame(vl, frame);
	return rdsx_link_failed(&vl->link) ? RDSX_FAILED : 0;
}

static int rdsx_verbs_recv_control(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame)
{
	const __be16 *words = (const void *)frame->payload;

	switch (frame->control) {
	case RDSX_CONTROL_PORTS:
		if (rdsx_rx_cong_ports(&vl->link, words, frame->size / sizeof(*words)))
			return RDSX_WAIT_MEMORY;
		break;
	case RDSX_CONTROL_RECLAIM:
		atomic_set(&vl->tx.reclaim_owed, min(be16_to_cpu(*words), vl->peer.max_window));
		break;
	}
	if (frame->hdr.flags & RDSX_FLAG_ACK_REQUIRED)
		rdsx_credit_set_ack(&vl->credit, atomic64_read(&vl->credit.ack), true);
	return 0;
}

static void rdsx_verbs_recv_deliver(struct rdsx_verbs_link *vl, struct list_head *dgrams,
				    bool ack_required)
{
	u64 ack = rdsx_rx_dgrams(&vl->link, dgrams);

	if (unlikely(vl->link.refusing))
		rdsx_verbs_count(vl, RX_WITHHELD);
	if (likely(ack))
		rdsx_credit_set_ack(&vl->credit, ack, ack_required);
}

/* Return: how many of the bytes are in @dgram; fewer than @len if memory ran out. */
static u32 rdsx_verbs_recv_payload(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram,
				   const void *data, u32 len)
{
	if (rdsx_verbs_window_page_flip(vl, dgram, data, len)) {
		rdsx_verbs_count(vl, RX_HANDED_ON);
		return len;
	}
	rdsx_verbs_count(vl, RX_COPIED);
	return rdsx_dgram_append(dgram, data, len);
}

/*
 * Return the size of one allocation for a run of small datagrams in a bundle. The run starts
 * with @hdr, which the caller has read, and ends before the first datagram for another port.
 * A socket frees its datagrams in order, so sharing one allocation pins little memory.
 */
static size_t rdsx_verbs_block_size(const struct rdsx_frame *frame, u32 offset,
				    struct rdsx_dgram_hdr hdr)
{
	u16 port = hdr.dport;
	size_t size = 0;

	do {
		size += rdsx_dgram_block_space(hdr.len);
	} while (rdsx_bundle_next(frame, &offset, &hdr) && hdr.dport == port &&
		 hdr.len <= RDSX_DGRAM_INLINE &&
		 size + rdsx_dgram_block_space(hdr.len) <= RDSX_DGRAM_BLOCK_MAX);
	return size;
}

static struct rdsx_dgram *rdsx_verbs_recv_entry(struct rdsx_verbs_link *vl,
						const struct rdsx_dgram_hdr *hdr,
						const void *payload)
{
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(hdr, GFP_ATOMIC | __GFP_NOWARN);

	if (dgram && rdsx_verbs_recv_payload(vl, dgram, payload, hdr->len) < hdr->len) {
		rdsx_dgram_put(dgram);
		return NULL;
	}
	return dgram;
}

static int rdsx_verbs_recv_bundle(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame)
{
	struct rdsx_dgram_block block = {};
	u32 next = vl->rx.offset;
	struct rdsx_dgram_hdr hdr;
	const void *payload;
	LIST_HEAD(dgrams);
	int err = 0;

	if (vl->rx.dgram)
		return rdsx_verbs_recv_fail(vl, RDSX_REASON_BAD_FRAME);

	while (!err && (payload = rdsx_bundle_next(frame, &next, &hdr))) {
		struct rdsx_dgram *dgram;

		if (hdr.len > RDSX_DGRAM_INLINE) {
			dgram = rdsx_verbs_recv_entry(vl, &hdr, payload);
		} else {
			if (!block.left)
				rdsx_dgram_block_alloc(&block,
						       rdsx_verbs_block_size(frame, next, hdr));
			dgram = rdsx_dgram_from_block(&block, &hdr, payload);
			rdsx_verbs_count(vl, RX_COPIED);
		}
		if (!dgram) {
			err = RDSX_WAIT_MEMORY;
			break;
		}
		list_add_tail(&dgram->node, &dgrams);
		vl->rx.offset = next;
		if (next < frame->size && rdsx_verbs_hook_reset(vl))
			err = RDSX_FAILED;
	}
	if (!list_empty(&dgrams))
		rdsx_verbs_recv_deliver(vl, &dgrams,
					!err && frame->hdr.flags & RDSX_FLAG_ACK_REQUIRED);
	return err;
}

static struct rdsx_dgram *rdsx_verbs_recv_first_fragment(const struct rdsx_frame *frame)
{
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(&frame->hdr, GFP_ATOMIC | __GFP_NOWARN);
	struct rdsx_extensions ext;

	if (dgram && unlikely(frame->ext[0])) {
		rdsx_extensions_parse(&ext, frame->ext);
		rdsx_dgram_set_extensions(dgram, &ext);
	}
	/* This times the reassembly. Next to several fragments, reading the clock costs little. */
	if (dgram && frame->size < frame->hdr.len)
		dgram->rx.stamp = ktime_get_real();
	return dgram;
}

static int rdsx_verbs_recv_last_fragment(struct rdsx_verbs_link *vl)
{
	struct rdsx_dgram *dgram = vl->rx.dgram;
	LIST_HEAD(dgrams);

	if (dgram->hdr.flags & RDSX_FLAG_CONG_MAP) {
		if (rdsx_rx_cong_map(&vl->link, dgram))
			return RDSX_WAIT_MEMORY;
		rdsx_dgram_put(dgram);
	} else if (rdsx_rx_is_transfer(&vl->link, dgram)) {
		rdsx_rx_transfer(&vl->link, dgram);
	} else {
		list_add(&dgram->node, &dgrams);
		rdsx_verbs_recv_deliver(vl, &dgrams, dgram->hdr.flags & RDSX_FLAG_ACK_REQUIRED);
	}
	vl->rx.dgram = NULL;
	vl->rx.dgram_received = 0;
	return 0;
}

static int rdsx_verbs_recv_fragment(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame)
{
	struct rdsx_receiver *rx = &vl->rx;
	int len = rdsx_fragment_check(frame, rx->dgram ? &rx->dgram->hdr : &frame->hdr,
				      rx->dgram_received, vl->link.rdsx_peer);
	u32 done;

	if (len < 0)
		return rdsx_verbs_recv_fail(vl, RDSX_REASON_BAD_FRAME);
	if (!rx->dgram)
		rx->dgram = rdsx_verbs_recv_first_fragment(frame);
	if (!rx->dgram)
		return RDSX_WAIT_MEMORY;

	done = rx->dgram->filled - rx->dgram_received;
	if (rdsx_verbs_recv_payload(vl, rx->dgram, frame->payload + done, len - done) < len - done)
		return RDSX_WAIT_MEMORY;
	if (rx->dgram->filled == rx->dgram->hdr.len)
		return rdsx_verbs_recv_last_fragment(vl);
	rx->dgram_received = rx->dgram->filled;
	return 0;
}

/* Parses the oldest frame. Return: RDSX_REASON_NONE, or the reason to fail the link. */
static enum rdsx_reason rdsx_verbs_recv_parse(struct rdsx_verbs_link *vl, struct rdsx_frame *frame)
{
	const struct rdsx_buffer *buffer = rdsx_verbs_oldest_buffer(&vl->rx);
	int size = rdsx_link_encrypted(&vl->link) ? rdsx_verbs_decrypt(vl) : buffer->received;
	int err;

	if (unlikely(size < 0))
		return RDSX_REASON_BAD_TAG;
	err = rdsx_frame_parse(frame, buffer->data, size, vl->link.rdsx_peer);
	frame->tag_bytes = buffer->received - size;
	return unlikely(err) ? rdsx_frame_reason(err) : RDSX_REASON_NONE;
}

static int rdsx_verbs_recv_frame(struct rdsx_verbs_link *vl)
{
	struct rdsx_frame frame;
	enum rdsx_reason reason = rdsx_verbs_recv_parse(vl, &frame);

	if (unlikely(reason))
		return rdsx_verbs_recv_fail(vl, reason);
	if (!vl->rx.header_done && rdsx_verbs_recv_header(vl, &frame))
		return RDSX_FAILED;
	vl->rx.header_done = true;

	if (!rdsx_verbs_frame_has_data(&frame))
		rdsx_rx_control(&vl->link, &frame);
	if (frame.kind == RDSX_FRAME_ACK) {
		rdsx_verbs_count(vl, ACK_RECEIVED);
		return 0;
	}
	if (frame.kind == RDSX_FRAME_CONTROL)
		return rdsx_verbs_recv_control(vl, &frame);
	if (frame.kind == RDSX_FRAME_BUNDLE)
		return rdsx_verbs_recv_bundle(vl, &frame);
	return rdsx_verbs_recv_fragment(vl, &frame);
}

static void rdsx_verbs_recv_frames(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	u32 first = rx->handled;

	lockdep_assert_held(&rx->lock);
	while (rx->handled != rx->completed && !rdsx_link_failed(&vl->link) &&
	       !rdsx_verbs_hook_hold_frames(vl)) {
		int err = rdsx_verbs_recv_frame(vl);

		if (unlikely(err == RDSX_WAIT_MEMORY)) {
			/* Retry by timer: a peer without credits sends nothing to wake us (C8). */
			rdsx_verbs_count(vl, RX_NO_MEMORY);
			rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
		}
		if (unlikely(err))
			break;
		rx->decrypted = false;
		rx->header_done = false;
		rx->offset = 0;
		rdsx_verbs_window_advance(vl);
		rdsx_verbs_hook_reset(vl);
	}
	if (rx->handled != first)
		rdsx_verbs_window_post(vl);
}

/* Receive WRs complete in the order of their posting, so one ib_cqe serves them all. */
void rdsx_verbs_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_verbs_link *vl = cq->cq_context;
	struct rdsx_receiver *rx = &vl->rx;
	struct rdsx_buffer *buffer;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rdsx_verbs_wc_error(vl, wc);
		return;
	}
	/* A WRITE with immediate data consumes a receive WR, but puts no frame in its buffer. */
	if (unlikely(wc->opcode != IB_WC_RECV)) {
		rdsx_verbs_fail(vl, RDSX_REASON_BAD_FRAME);
		return;
	}
	rdsx_verbs_count(vl, RX_CQ_EVENT);

	buffer = &rx->ring[rx->polled++ & rx->mask];
	buffer->received = min(wc->byte_len, buffer->size);
	rx->bytes += buffer->received - sizeof(struct rdsx_header);
	if (likely(buffer->received))
		ib_dma_sync_single_for_cpu(vl->dev->ib_dev, buffer->dma, buffer->received,
					   DMA_FROM_DEVICE);
}

/* Handles the frames that a poll has found. Return: whether the link may be kicked. */
bool rdsx_verbs_recv_polled(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	bool open;

	spin_lock(&rx->lock);
	open = rx->open;
	if (rx->completed != rx->polled) {
		rx->completed = rx->polled;
		if (unlikely(!rx->received_any)) {
			WRITE_ONCE(rx->received_any, true);
			WRITE_ONCE(vl->link.unconfirmed, false);
			rdsx_link_wake(&vl->link);
		}
		WRITE_ONCE(vl->link.last_rx, jiffies);
		if (likely(open))
			rdsx_verbs_recv_frames(vl);
	}
	spin_unlock(&rx->lock);
	return open;
}

/* Handles the frames that had to wait. The caller kicks the link afterwards. */
void rdsx_verbs_recv_resume(struct rdsx_verbs_link *vl)
{
	spin_lock_bh(&vl->rx.lock);
	rdsx_verbs_recv_frames(vl);
	spin_unlock_bh(&vl->rx.lock);
}

/*
 * Reads the initiator's capabilities from HELLO, its first frame. The frame stays in the
 * ring, and is handled later like any other.
 *
 * Return: 0, -EAGAIN if no frame has arrived, -EBADMSG if it is not authentic, or another error.
 */
int rdsx_verbs_recv_hello(struct rdsx_verbs_link *vl, struct rdsx_caps *caps)
{
	enum rdsx_reason reason;
	struct rdsx_frame frame;
	bool arrived;

	spin_lock_bh(&vl->rx.lock);
	arrived = vl->rx.completed;
	spin_unlock_bh(&vl->rx.lock);
	if (!arrived)
		return -EAGAIN;

	reason = rdsx_verbs_recv_parse(vl, &frame);
	if (reason || frame.kind != RDSX_FRAME_CONTROL || frame.control != RDSX_CONTROL_HELLO)
		return reason == RDSX_REASON_BAD_TAG ? -EBADMSG : -EPROTO;
	return rdsx_verbs_caps_parse(caps, frame.payload, frame.size);
}
