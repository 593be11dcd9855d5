// SPDX-License-Identifier: GPL-2.0
/*
 * The window: posting receive buffers, and how many of them a link keeps.
 *
 * A buffer leaves the ring only when its replacement is in hand or the window
 * is meant to shrink, so a lack of memory never costs a credit.
 *
 * The window starts at its minimum and doubles when the peer runs out of
 * credits. A posted buffer cannot be taken back; to shrink, we ask the peer to
 * spend credits on empty frames, and do not repost the buffers of those (C10).
 *
 * A link that has had no long frame for a heartbeat interval replaces its buffers with small
 * ones in the same way, and changes back as frames use those up. While any buffer is small,
 * each grant says so, and the peer sends only frames that fit one.
 */
#include <linux/mm.h>

#include "data.h"

#define RDSX_POST_BATCH		16

/* The ring owns the buffer afterwards. rdsx_verbs_window_post() passes it to the QP. */
static void rdsx_verbs_buffer_add(struct rdsx_receiver *rx, const struct rdsx_buffer *buffer)
{
	rx->ring[rx->added++ & rx->mask] = *buffer;
	if (buffer->size == RDSX_SMALL_FRAME)
		WRITE_ONCE(rx->nr_small, rx->nr_small + 1);
}

/* Posts the buffers that were added to the ring, with one doorbell for each batch. */
static void rdsx_verbs_buffers_post(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;

	lockdep_assert_held(&rx->lock);
	/* The size of the CQ relies on this bound. */
	if (WARN_ON_ONCE(rdsx_verbs_window(rx) > rx->max_window))
		rdsx_verbs_fail(vl, RDSX_REASON_INTERNAL);

	while (rx->posted != rx->added && !rdsx_link_failed(&vl->link)) {
		u32 i, count = min_t(u32, rx->added - rx->posted, RDSX_POST_BATCH);
		struct ib_recv_wr wrs[RDSX_POST_BATCH] __uninitialized;
		struct ib_sge sges[RDSX_POST_BATCH] __uninitialized;
		int err;

		for (i = 0; i < count; i++) {
			const struct rdsx_buffer *buffer = &rx->ring[rx->posted++ & rx->mask];

			sges[i] = (struct ib_sge) {
				.addr = buffer->dma,
				.length = buffer->size,
				.lkey = rdsx_verbs_pd(vl)->local_dma_lkey,
			};
			wrs[i] = (struct ib_recv_wr) {
				.next = i + 1 < count ? &wrs[i + 1] : NULL,
				.wr_cqe = &rx->cqe,
				.sg_list = &sges[i],
				.num_sge = 1,
			};
		}
		err = ib_post_recv(vl->qp, wrs, NULL);
		if (unlikely(err))
			rdsx_verbs_fail_call(vl, RDSX_REASON_IO_ERROR, "ib_post_recv", err);
	}
}

/* Follows each change of the window. A buffer is posted before it counts as a credit (C8). */
void rdsx_verbs_window_post(struct rdsx_verbs_link *vl)
{
	u32 count = vl->rx.added - vl->rx.posted;

	rdsx_verbs_buffers_post(vl);
	if (!vl->link.rdsx_peer || rdsx_link_failed(&vl->link))
		return;
	rdsx_credit_add_posted(&vl->credit, count, rdsx_verbs_window(&vl->rx));
	rdsx_verbs_trace_credit(vl, post, count);
}

/* The oldest frame has been handled: puts its buffer back, or lets the window shrink. */
void rdsx_verbs_window_advance(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	struct rdsx_buffer buffer = *rdsx_verbs_oldest_buffer(rx);

	if (buffer.size == RDSX_SMALL_FRAME)
		WRITE_ONCE(rx->nr_small, rx->nr_small - 1);
	/* If there is no memory for a buffer of the right size, this one serves once more. */
	if (unlikely(buffer.size != rdsx_verbs_buffer_size(rx)) && !rdsx_verbs_spare_get(vl)) {
		rdsx_verbs_count(vl, RX_ALLOC_LIMIT);
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
	}
	if (rx->spare.page) {
		rdsx_verbs_buffer_recycle(vl, &buffer);
		buffer = rx->spare;
		rx->spare.page = NULL;
	}
	rx->handled++;
	if (unlikely(rdsx_verbs_window(rx) >= rx->target)) {
		rdsx_verbs_buffer_free(vl, &buffer);
		rdsx_verbs_buffers_charge(rx, -1);
		rdsx_verbs_count(vl, RX_WINDOW_SHRUNK);
		return;
	}
	if (buffer.received)
		ib_dma_sync_single_for_device(vl->dev->ib_dev, buffer.dma, buffer.received,
					      DMA_FROM_DEVICE);
	rdsx_verbs_buffer_add(rx, &buffer);
}

/*
 * The page flip: lets @dgram keep the oldest buffer's page, for @len bytes at @data.
 *
 * Return: false if the caller must copy the bytes, because most of the page would be wasted
 * or because no replacement buffer could be allocated.
 */
bool rdsx_verbs_window_page_flip(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram,
				 const void *data, u32 len)
{
	struct rdsx_receiver *rx = &vl->rx;
	const struct rdsx_buffer *buffer = rdsx_verbs_oldest_buffer(rx);
	struct page *page = buffer->page;

	if (len < page_size(page) / RDSX_DGRAM_OVERHEAD || buffer->size == RDSX_SMALL_FRAME ||
	    buffer->received < roundup_pow_of_two(buffer->size) / 2 ||
	    !rdsx_dgram_may_keep(dgram, page, len) || !rdsx_verbs_spare_get(vl))
		return false;
	return !rdsx_dgram_add_page(dgram, page, data - page_address(page), len);
}

/* The peer has run out of credits, so the window should double. */
static void rdsx_verbs_window_starved(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	u32 window = rdsx_verbs_window(rx);

	lockdep_assert_held(&rx->lock);
	if (window < rx->target || rx->target == rx->max_window || vl->link.refusing ||
	    !rdsx_verbs_has_feature(vl, RDSX_FEATURE_ELASTIC))
		return;
	if (rdsx_verbs_recv_pages() >= READ_ONCE(rdsx_recv_budget)) {
		rdsx_verbs_count(vl, RX_ALLOC_LIMIT);
		return;
	}
	if (window == rx->min_window) {
		rx->review_at = jiffies + RDSX_REVIEW_INTERVAL;
		rx->data_frames = 0;
	}
	rx->target = min(2 * window, rx->max_window);
	rdsx_link_wake(&vl->link);
}

/* Lets the window and the size of its buffers follow the traffic. */
void rdsx_verbs_window_data_frame(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame)
{
	struct rdsx_receiver *rx = &vl->rx;
	bool starved = frame->hints & RDSX_HINT_STARVED;

	rx->data_frames++;
	if (!starved && frame->size < RDSX_SMALL_PAYLOAD / 2)
		return;
	rx->last_busy = jiffies;
	if (unlikely(rx->idle)) {
		rx->idle = false;
		rdsx_link_wake(&vl->link);
	}
	if (starved)
		rdsx_verbs_window_starved(vl);
}

/*
 * rx.lock is dropped for each allocation. Only the work item enlarges the window, so the ring
 * still has room for the buffer afterwards.
 */
static void rdsx_verbs_window_grow(struct rdsx_verbs_link *vl)
	__must_hold(&vl->rx.lock)
{
	struct rdsx_receiver *rx = &vl->rx;
	struct page_frag frag = {};

	while (rdsx_verbs_window(rx) < rx->target && !rdsx_link_failed(&vl->link)) {
		struct rdsx_buffer buffer;
		bool got;

		rdsx_verbs_buffers_charge(rx, 1);
		spin_unlock_bh(&rx->lock);
		got = !rdsx_verbs_memory_short() &&
		      rdsx_verbs_buffer_alloc(vl, &buffer, rx->buffer_size, &frag,
					      GFP_KERNEL | __GFP_NORETRY);
		spin_lock_bh(&rx->lock);

		if (!got) {
			rdsx_verbs_buffers_charge(rx, -1);
			rdsx_verbs_count(vl, RX_ALLOC_LIMIT);
			rx->target = rdsx_verbs_window(rx);
			break;
		}
		rdsx_verbs_buffer_add(rx, &buffer);
		rdsx_verbs_window_post(vl);
		rdsx_verbs_count(vl, RX_WINDOW_GROWN);
	}
	rdsx_verbs_frag_put(&frag);
}

/* One small buffer keeps all frames small, and on a fragmented host only a task can replace it. */
static void rdsx_verbs_window_refill_spare(struct rdsx_verbs_link *vl)
	__must_hold(&vl->rx.lock)
{
	struct rdsx_receiver *rx = &vl->rx;
	struct page_frag frag = {};
	struct rdsx_buffer buffer;
	bool got;

	if (likely(rx->idle || !rx->nr_small || rx->spare.page))
		return;
	spin_unlock_bh(&rx->lock);
	got = rdsx_verbs_buffer_alloc(vl, &buffer, rx->buffer_size, &frag,
				      GFP_KERNEL | __GFP_NORETRY);
	rdsx_verbs_frag_put(&frag);
	spin_lock_bh(&rx->lock);
	if (got && rx->spare.page)
		rdsx_verbs_buffer_free(vl, &buffer);
	else if (got)
		rx->spare = buffer;
}

/* If an interval had fewer data frames than half the window, the window shrinks to their count. */
static void rdsx_verbs_window_review(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	u32 window = rdsx_verbs_window(rx);

	if (window <= rx->min_window || !rdsx_verbs_has_feature(vl, RDSX_FEATURE_ELASTIC))
		return;
	if (time_after_eq(jiffies, rx->review_at)) {
		if (rdsx_verbs_memory_short())
			rx->target = rx->min_window;
		else if (rx->data_frames < window / 2)
			rx->target = max(rx->data_frames, rx->min_window);
		if (window > rx->target)
			atomic_set(&vl->tx.reclaim, window - rx->target);
		rx->data_frames = 0;
		rx->review_at = jiffies + RDSX_REVIEW_INTERVAL;
	}
	rdsx_link_wake_at(&vl->link, rx->review_at);
}

/* A link that may send no heartbeat must stay silent, and so keeps its buffers. */
static void rdsx_verbs_window_review_idle(struct rdsx_verbs_link *vl)
{
	unsigned long interval = rdsx_verbs_heartbeat_interval(vl);
	struct rdsx_receiver *rx = &vl->rx;
	u32 window = rdsx_verbs_window(rx);

	if (!interval || !rdsx_verbs_has_feature(vl, RDSX_FEATURE_SMALL) ||
	    max(window, rx->target) > rx->min_window || (rx->idle && rx->nr_small == window))
		return;
	if (time_after_eq(jiffies, rx->last_busy + interval)) {
		rx->idle = true;
		rx->last_busy = jiffies;
		atomic_set(&vl->tx.reclaim, window);
	}
	rdsx_link_wake_at(&vl->link, rx->last_busy + interval);
}

/* The work item calls this, and then kicks the link to send any grant or RECLAIM. */
void rdsx_verbs_window_service(struct rdsx_verbs_link *vl)
{
	spin_lock_bh(&vl->rx.lock);
	rdsx_verbs_window_grow(vl);
	rdsx_verbs_window_refill_spare(vl);
	rdsx_verbs_window_review(vl);
	rdsx_verbs_window_review_idle(vl);
	rdsx_verbs_cache_review(vl);
	spin_unlock_bh(&vl->rx.lock);
}

/* Posts the minimum window. The handshake grants its credits, so they are not counted (C12). */
int rdsx_verbs_window_init(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;
	u32 count = roundup_pow_of_two(rx->max_window);
	bool plain = vl->link.passive ? !vl->link.rdsx_peer : !vl->settings.negotiate;
	struct page_frag frag = {};

	rx->buffer_size = plain ? RDSX_PLAIN_FRAME : vl->settings.frame_size;
	rx->target = rx->min_window;
	rx->last_busy = jiffies;
	rx->mask = count - 1;
	rx->ring = kvzalloc_node(count * sizeof(*rx->ring), GFP_KERNEL,
				 ibdev_to_node(vl->dev->ib_dev));
	if (!rx->ring)
		return -ENOMEM;

	while (rx->added < rx->min_window &&
	       rdsx_verbs_buffer_alloc(vl, &rx->ring[rx->added], rx->buffer_size, &frag,
				       GFP_KERNEL))
		rx->added++;
	rdsx_verbs_frag_put(&frag);
	if (rx->added < rx->min_window)
		return -ENOMEM;

	spin_lock_bh(&rx->lock);
	rdsx_verbs_buffers_post(vl);
	spin_unlock_bh(&rx->lock);
	return rdsx_link_failed(&vl->link) ? -EIO : 0;
}

void rdsx_verbs_window_exit(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;

	for (; rx->handled != rx->added; rx->handled++)
		rdsx_verbs_buffer_free(vl, rdsx_verbs_oldest_buffer(rx));
	kvfree(rx->ring);
	rdsx_verbs_buffers_exit(vl);
	if (rx->dgram)
		rdsx_dgram_put(rx->dgram);
}
