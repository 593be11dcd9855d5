// SPDX-License-Identifier: GPL-2.0
/*
 * What a received frame means.
 *
 * Frames are handled strictly in order, under the receiver's lock. One that
 * cannot be handled yet stays in its buffer, unacknowledged, with all that
 * follow; the work item takes it up again from where it stopped.
 */
#include "hooks.h"

/* The handlers return 0 when they have finished with a frame, or one of these. */
#define RDSX_WAIT_MEMORY	(-ENOMEM)
#define RDSX_WAIT_READER	(-EBUSY)
#define RDSX_FAILED		(-ECONNRESET)

static int rdsx_recv_fail(struct rdsx_qp *qp, enum rdsx_reason reason)
{
	rdsx_qp_fail(qp, reason);
	return RDSX_FAILED;
}

static bool rdsx_frame_has_data(const struct rdsx_frame *frame)
{
	return frame->kind == RDSX_FRAME_BUNDLE || frame->kind == RDSX_FRAME_FRAGMENT;
}

/* What any frame carries: the ACK, a grant and hints. */
static int rdsx_recv_header(struct rdsx_qp *qp, const struct rdsx_frame *frame)
{
	if (frame->credit) {
		if (!rdsx_credit_add_send(&qp->credit, frame->credit, qp->peer.max_window))
			return rdsx_recv_fail(qp, RDSX_REASON_BAD_CREDIT);
		rdsx_qp_count_add(qp, RX_CREDITS_RECEIVED, frame->credit);
		rdsx_qp_trace_credit(qp, receive, frame->credit);
	}
	rdsx_rx_ack(&qp->link, frame->ack);

	if (rdsx_frame_has_data(frame)) {
		qp->rx.data_frames++;
		if (frame->hints & RDSX_HINT_STARVED)
			rdsx_window_starved(qp);
	} else if (frame->hints & RDSX_HINT_SETTLED) {
		rdsx_rx_settled(&qp->link);
	}
	return rdsx_link_failed(&qp->link) ? RDSX_FAILED : 0;
}

static int rdsx_recv_control(struct rdsx_qp *qp, const struct rdsx_frame *frame)
{
	const __be16 *words = (const void *)frame->payload;

	switch (frame->control) {
	case RDSX_CONTROL_RESUME:
		WRITE_ONCE(qp->link.peer_resumed, true);
		fallthrough;
	case RDSX_CONTROL_PAUSE:
		WRITE_ONCE(qp->tx.peer_paused, frame->control == RDSX_CONTROL_PAUSE);
		break;
	case RDSX_CONTROL_PORTS:
		if (rdsx_rx_map_ports(&qp->link, words, frame->size / sizeof(*words)))
			return RDSX_WAIT_MEMORY;
		break;
	case RDSX_CONTROL_RECLAIM:
		atomic_set(&qp->tx.owed, min(be16_to_cpu(*words), qp->peer.max_window));
		break;
	}
	if (frame->label.flags & RDSX_FLAG_ACK_REQUIRED)
		rdsx_credit_set_ack(&qp->credit, atomic64_read(&qp->credit.ack), true);
	return 0;
}

static void rdsx_recv_deliver(struct rdsx_qp *qp, struct list_head *dgrams, bool ack_required)
{
	u64 last = list_last_entry(dgrams, struct rdsx_dgram, node)->label.seq;

	rdsx_rx_dgrams(&qp->link, dgrams);
	rdsx_credit_set_ack(&qp->credit, last, ack_required);
}

/* Return: how many of the bytes are in @dgram; fewer than @len if memory ran out. */
static u32 rdsx_recv_payload(struct rdsx_qp *qp, struct rdsx_dgram *dgram, const void *data,
			     u32 len)
{
	if (rdsx_window_hand_on(qp, dgram, data, len)) {
		rdsx_qp_count(qp, RX_HANDED_ON);
		return len;
	}
	rdsx_qp_count(qp, RX_COPIED);
	return rdsx_dgram_append(dgram, data, len);
}

/*
 * The room that a bundle's small datagrams need, from one that has been read up
 * to the first for another port. A socket frees them in order, so sharing one
 * allocation pins little.
 */
static size_t rdsx_recv_run_size(const struct rdsx_frame *frame, u32 offset,
				 struct rdsx_label label)
{
	u16 port = label.dport;
	size_t size = 0;

	do {
		size += rdsx_dgram_block_space(label.len);
	} while (rdsx_bundle_next(frame, &offset, &label) && label.dport == port &&
		 label.len <= RDSX_DGRAM_INLINE &&
		 size + rdsx_dgram_block_space(label.len) <= RDSX_DGRAM_BLOCK_MAX);
	return size;
}

static struct rdsx_dgram *rdsx_recv_entry(struct rdsx_qp *qp, const struct rdsx_label *label,
					  const void *payload)
{
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(label, GFP_ATOMIC | __GFP_NOWARN);

	if (dgram && rdsx_recv_payload(qp, dgram, payload, label->len) < label->len) {
		rdsx_dgram_put(dgram);
		return NULL;
	}
	return dgram;
}

static int rdsx_recv_bundle(struct rdsx_qp *qp, const struct rdsx_frame *frame)
{
	struct rdsx_dgram_block block = {};
	u32 next = qp->rx.offset;
	struct rdsx_label label;
	const void *payload;
	LIST_HEAD(dgrams);
	int err = 0;

	if (qp->rx.dgram)
		return rdsx_recv_fail(qp, RDSX_REASON_BAD_FRAME);

	while (!err && (payload = rdsx_bundle_next(frame, &next, &label))) {
		struct rdsx_dgram *dgram;

		if (label.len > RDSX_DGRAM_INLINE) {
			dgram = rdsx_recv_entry(qp, &label, payload);
		} else {
			if (!block.left)
				rdsx_dgram_block_alloc(&block,
						       rdsx_recv_run_size(frame, next, label));
			dgram = rdsx_dgram_carve(&block, &label, payload);
			rdsx_qp_count(qp, RX_COPIED);
		}
		if (!dgram) {
			err = RDSX_WAIT_MEMORY;
			break;
		}
		list_add_tail(&dgram->node, &dgrams);
		qp->rx.offset = next;
		if (next < frame->size && rdsx_hook_reset(qp))
			err = RDSX_FAILED;
	}
	if (!list_empty(&dgrams))
		rdsx_recv_deliver(qp, &dgrams,
				  !err && frame->label.flags & RDSX_FLAG_ACK_REQUIRED);
	return err;
}

static struct rdsx_dgram *rdsx_recv_first_fragment(const struct rdsx_frame *frame)
{
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(&frame->label, GFP_ATOMIC | __GFP_NOWARN);
	struct rdsx_extensions ext;

	if (dgram && unlikely(frame->ext[0])) {
		rdsx_extensions_parse(&ext, frame->ext);
		rdsx_dgram_set_extensions(dgram, &ext);
	}
	/* Beside several fragments, reading the clock costs nothing. */
	if (dgram && frame->size < frame->label.len)
		dgram->rx.stamp = ktime_get_real();
	return dgram;
}

static int rdsx_recv_last_fragment(struct rdsx_qp *qp)
{
	struct rdsx_dgram *dgram = qp->rx.dgram;
	LIST_HEAD(dgrams);

	if (dgram->label.flags & RDSX_FLAG_MAP) {
		if (rdsx_rx_map(&qp->link, dgram))
			return RDSX_WAIT_MEMORY;
		rdsx_dgram_put(dgram);
	} else {
		list_add(&dgram->node, &dgrams);
		rdsx_recv_deliver(qp, &dgrams, dgram->label.flags & RDSX_FLAG_ACK_REQUIRED);
	}
	qp->rx.dgram = NULL;
	qp->rx.dgram_received = 0;
	return 0;
}

static int rdsx_recv_fragment(struct rdsx_qp *qp, const struct rdsx_frame *frame)
{
	struct rdsx_receiver *rx = &qp->rx;
	int len = rdsx_fragment_check(frame, rx->dgram ? &rx->dgram->label : &frame->label,
				      rx->dgram_received, qp->link.native);
	u32 done;

	if (len < 0)
		return rdsx_recv_fail(qp, RDSX_REASON_BAD_FRAME);
	if (!rx->dgram)
		rx->dgram = rdsx_recv_first_fragment(frame);
	if (!rx->dgram)
		return RDSX_WAIT_MEMORY;

	done = rx->dgram->filled - rx->dgram_received;
	if (rdsx_recv_payload(qp, rx->dgram, frame->payload + done, len - done) < len - done)
		return RDSX_WAIT_MEMORY;
	if (rx->dgram->filled == rx->dgram->label.len)
		return rdsx_recv_last_fragment(qp);
	rx->dgram_received = rx->dgram->filled;
	return 0;
}

/*
 * An obedient peer that is told to pause can still fill the window, and finish
 * its datagram. A plain one cannot be told, and gets no grace.
 */
static bool rdsx_recv_admit(struct rdsx_qp *qp, const struct rdsx_frame *frame)
{
	u32 grace = qp->rx.max_window + RDSX_DGRAM_MAX / RDSX_FRAGMENT_BYTES;

	/* By its first fragment: a later one may claim to be a map, and not be. */
	if (!qp->rx.admitted && frame->kind == RDSX_FRAME_FRAGMENT &&
	    (qp->rx.dgram ? qp->rx.dgram->label.flags : frame->label.flags) & RDSX_FLAG_MAP)
		return true;
	if (!qp->rx.admitted)
		qp->rx.admitted = rdsx_rx_admit(&qp->link, 1, qp->link.native ? grace : 0);
	return qp->rx.admitted;
}

static int rdsx_recv_frame(struct rdsx_qp *qp, const struct rdsx_buffer *buffer)
{
	struct rdsx_frame frame;
	int err;

	err = rdsx_frame_parse(&frame, page_address(buffer->page), buffer->received,
			       qp->link.native);
	if (unlikely(err))
		return rdsx_recv_fail(qp, rdsx_frame_fault(err));
	if (!qp->rx.header_done && rdsx_recv_header(qp, &frame))
		return RDSX_FAILED;
	qp->rx.header_done = true;

	if (frame.kind == RDSX_FRAME_ACK) {
		rdsx_qp_count(qp, ACK_RECEIVED);
		return 0;
	}
	if (frame.kind == RDSX_FRAME_CONTROL)
		return rdsx_recv_control(qp, &frame);
	if (unlikely(!rdsx_recv_admit(qp, &frame)))
		return RDSX_WAIT_READER;
	if (frame.kind == RDSX_FRAME_BUNDLE)
		return rdsx_recv_bundle(qp, &frame);
	return rdsx_recv_fragment(qp, &frame);
}

static void rdsx_recv_frames(struct rdsx_qp *qp)
{
	struct rdsx_receiver *rx = &qp->rx;

	lockdep_assert_held(&rx->lock);
	while (rx->handled != rx->completed && !rdsx_link_failed(&qp->link) &&
	       !rdsx_hook_hold_frames(qp)) {
		int err = rdsx_recv_frame(qp, rdsx_oldest_buffer(rx));

		if (unlikely(err == RDSX_WAIT_MEMORY)) {
			/* The peer may be out of credits, and send nothing to prompt us (C8). */
			rdsx_qp_count(qp, RX_NO_MEMORY);
			rdsx_link_wake_at(&qp->link, jiffies + RDSX_MEMORY_RETRY);
		} else if (unlikely(err == RDSX_WAIT_READER)) {
			rdsx_qp_count(qp, RX_WITHHELD);
		}
		if (unlikely(err))
			return;
		rx->header_done = false;
		rx->admitted = false;
		rx->offset = 0;
		rdsx_window_advance(qp);
		rdsx_hook_reset(qp);
	}
}

/* Receives complete in the order of their posting, so one ib_cqe serves them all. */
void rdsx_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_qp *qp = cq->cq_context;
	struct rdsx_receiver *rx = &qp->rx;
	struct rdsx_buffer *buffer;
	bool open;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		rdsx_qp_completion_failed(qp, wc);
		return;
	}
	/* A WRITE with immediate data takes a buffer and leaves it as it was. */
	if (unlikely(wc->opcode != IB_WC_RECV)) {
		rdsx_qp_fail(qp, RDSX_REASON_BAD_FRAME);
		return;
	}
	rdsx_qp_count(qp, RX_CQ_EVENT);

	spin_lock(&rx->lock);
	buffer = &rx->ring[rx->completed++ & rx->mask];
	buffer->received = min(wc->byte_len, buffer->size);
	ib_dma_sync_single_for_cpu(qp->dev->ib, buffer->dma, buffer->size, DMA_FROM_DEVICE);
	if (unlikely(!rx->heard_any)) {
		WRITE_ONCE(rx->heard_any, true);
		rdsx_link_wake(&qp->link);
	}
	WRITE_ONCE(rx->heard, jiffies);
	open = rx->open;
	if (likely(open))
		rdsx_recv_frames(qp);
	spin_unlock(&rx->lock);

	if (likely(open))
		rdsx_send_kick(qp);
}

/* Takes up the frames that had to wait. The caller kicks the poster afterwards. */
void rdsx_recv_resume(struct rdsx_qp *qp)
{
	spin_lock_bh(&qp->rx.lock);
	rdsx_recv_frames(qp);
	spin_unlock_bh(&qp->rx.lock);
}

/*
 * Reads the initiator's terms out of its first frame, which is handled later
 * like any other. Return: 0, -EAGAIN if that has not come, or another error.
 */
int rdsx_recv_hello(struct rdsx_qp *qp, struct rdsx_terms *terms)
{
	const struct rdsx_buffer *buffer = rdsx_oldest_buffer(&qp->rx);
	struct rdsx_frame frame;
	bool arrived;

	spin_lock_bh(&qp->rx.lock);
	arrived = qp->rx.completed;
	spin_unlock_bh(&qp->rx.lock);
	if (!arrived)
		return -EAGAIN;

	if (rdsx_frame_parse(&frame, page_address(buffer->page), buffer->received, true) ||
	    frame.kind != RDSX_FRAME_CONTROL || frame.control != RDSX_CONTROL_HELLO)
		return -EPROTO;
	return rdsx_terms_parse(terms, frame.payload, frame.size);
}
