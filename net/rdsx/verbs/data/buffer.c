// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of receive buffers.
 *
 * After a page flip a buffer stays mapped, and waits in the link's cache until its datagrams
 * have been read. So a stream allocates, zeroes and maps nothing. page_pool cannot do this: it
 * gives up a page whose other users drop their references with put_page().
 */
#include <linux/mm.h>

#include "data.h"

/* The memory of all links' buffers beyond their minimum windows; see rdsx_recv_budget. */
static atomic_long_t rdsx_recv_bytes;

unsigned long rdsx_verbs_recv_pages(void)
{
	return atomic_long_read(&rdsx_recv_bytes) >> PAGE_SHIFT;
}

/* Return: whether the host is short of memory, or more pages are in use than the budget allows. */
bool rdsx_verbs_memory_short(void)
{
	return rdsx_verbs_recv_pages() > READ_ONCE(rdsx_recv_budget) ||
	       si_mem_available() < totalram_pages() / 32;
}

/* Charges @count buffers to the budget, or gives them back if it is negative. */
void rdsx_verbs_buffers_charge(struct rdsx_receiver *rx, long count)
{
	long bytes = count * (long)roundup_pow_of_two(rx->buffer_size);

	rx->charged += bytes;
	atomic_long_add(bytes, &rdsx_recv_bytes);
}

/*
 * Leaves in @frag what the buffer does not use of its page, for the next call. A buffer takes a
 * power of two, which also keeps those of one page on separate cache lines, as DMA needs.
 */
bool rdsx_verbs_buffer_alloc(struct rdsx_verbs_link *vl, struct rdsx_buffer *buffer, u32 size,
			     struct page_frag *frag, gfp_t gfp)
{
	struct ib_device *ib_dev = vl->dev->ib_dev;
	u32 offset = 0, truesize = roundup_pow_of_two(size);
	struct page *page = frag->page;

	if (page && frag->offset + truesize <= PAGE_SIZE) {
		offset = frag->offset;
		frag->page = NULL;
	} else {
		rdsx_verbs_frag_put(frag);
		page = alloc_pages_node(ibdev_to_node(ib_dev), gfp | __GFP_COMP | __GFP_NOWARN,
					get_order(size));
		if (!page)
			return false;
	}
	if (offset + truesize < PAGE_SIZE) {
		get_page(page);
		frag->page = page;
		frag->offset = offset + truesize;
	}
	*buffer = (struct rdsx_buffer) {
		.page = page,
		.data = page_address(page) + offset,
		.dma = ib_dma_map_page(ib_dev, page, offset, size, DMA_FROM_DEVICE),
		.size = size,
	};
	if (!ib_dma_mapping_error(ib_dev, buffer->dma))
		return true;
	put_page(page);
	buffer->page = NULL;
	return false;
}

void rdsx_verbs_frag_put(struct page_frag *frag)
{
	if (frag->page)
		put_page(frag->page);
	frag->page = NULL;
}

/*
 * A datagram may still hold the page, which has been decrypted in place. One more sync for the CPU
 * would bring the ciphertext back from a bounce buffer.
 */
void rdsx_verbs_buffer_free(struct rdsx_verbs_link *vl, const struct rdsx_buffer *buffer)
{
	struct ib_device *ib_dev = vl->dev->ib_dev;

	if (!ib_uses_virt_dma(ib_dev))
		dma_unmap_page_attrs(ib_dev->dma_device, buffer->dma, buffer->size, DMA_FROM_DEVICE,
				     DMA_ATTR_SKIP_CPU_SYNC);
	put_page(buffer->page);
}

static struct rdsx_buffer *rdsx_verbs_cache_oldest(struct rdsx_receiver *rx)
{
	return &rx->cache.buffers[rx->cache.tail & rx->mask];
}

static struct rdsx_buffer *rdsx_verbs_cache_take(struct rdsx_receiver *rx)
{
	struct rdsx_buffer *buffer = rdsx_verbs_cache_oldest(rx);

	rx->cache.tail++;
	rdsx_verbs_buffers_charge(rx, -1);
	return buffer;
}

/* Return: whether rx.spare holds a buffer, which can replace the oldest one of the ring. */
bool rdsx_verbs_spare_get(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;

	lockdep_assert_held(&rx->lock);
	if (rx->spare.page)
		return true;
	/* A reader's put_page() is fully ordered, so it has finished with the bytes. */
	if (!rx->idle && rx->cache.tail != rx->cache.head &&
	    page_ref_count(rdsx_verbs_cache_oldest(rx)->page) == 1) {
		rx->spare = *rdsx_verbs_cache_take(rx);
		rdsx_verbs_count(vl, RX_RECYCLED);
		return true;
	}
	return rdsx_verbs_buffer_alloc(vl, &rx->spare, rdsx_verbs_buffer_size(rx), &rx->spare_frag,
				       GFP_ATOMIC | __GFP_NOMEMALLOC);
}

static bool rdsx_verbs_cache_create(struct rdsx_verbs_link *vl)
{
	struct rdsx_buffer_cache *cache = &vl->rx.cache;

	cache->buffers = kmalloc_array_node(vl->rx.mask + 1, sizeof(*cache->buffers),
					    GFP_NOWAIT | __GFP_NOWARN,
					    ibdev_to_node(vl->dev->ib_dev));
	if (!cache->buffers)
		return false;
	cache->review_at = jiffies + RDSX_REVIEW_INTERVAL;
	rdsx_link_wake_at(&vl->link, cache->review_at);
	return true;
}

/*
 * Takes a buffer that rx.spare has replaced. A page that several buffers share would never be
 * seen free. Caches leave half of the budget to the windows. A full cache gives up its oldest
 * page, so that a stopped reader's cannot block it.
 */
void rdsx_verbs_buffer_recycle(struct rdsx_verbs_link *vl, const struct rdsx_buffer *buffer)
{
	struct rdsx_receiver *rx = &vl->rx;
	struct rdsx_buffer_cache *cache = &rx->cache;

	if (rx->idle || buffer->size != rx->buffer_size || buffer->size <= PAGE_SIZE / 2 ||
	    rdsx_verbs_recv_pages() >= READ_ONCE(rdsx_recv_budget) / 2 ||
	    (!cache->buffers && !rdsx_verbs_cache_create(vl))) {
		rdsx_verbs_buffer_free(vl, buffer);
		return;
	}
	if (cache->head - cache->tail > rx->mask)
		rdsx_verbs_buffer_free(vl, rdsx_verbs_cache_take(rx));
	cache->buffers[cache->head++ & rx->mask] = *buffer;
	rdsx_verbs_buffers_charge(rx, 1);
}

static void rdsx_verbs_cache_destroy(struct rdsx_verbs_link *vl)
{
	struct rdsx_buffer_cache *cache = &vl->rx.cache;

	while (cache->tail != cache->head)
		rdsx_verbs_buffer_free(vl, rdsx_verbs_cache_take(&vl->rx));
	kfree(cache->buffers);
	cache->buffers = NULL;
}

/* The cache ends if an interval has used fewer buffers than it holds, or memory is short. */
void rdsx_verbs_cache_review(struct rdsx_verbs_link *vl)
{
	struct rdsx_buffer_cache *cache = &vl->rx.cache;

	lockdep_assert_held(&vl->rx.lock);
	if (cache->buffers && time_after_eq(jiffies, cache->review_at)) {
		if (cache->tail - cache->reviewed_tail <= cache->head - cache->tail ||
		    rdsx_verbs_memory_short())
			rdsx_verbs_cache_destroy(vl);
		cache->reviewed_tail = cache->tail;
		cache->review_at = jiffies + RDSX_REVIEW_INTERVAL;
	}
	if (cache->buffers)
		rdsx_link_wake_at(&vl->link, cache->review_at);
}

/* Frees the buffers that are not in the ring, and ends the link's charge. */
void rdsx_verbs_buffers_exit(struct rdsx_verbs_link *vl)
{
	struct rdsx_receiver *rx = &vl->rx;

	rdsx_verbs_cache_destroy(vl);
	if (rx->spare.page)
		rdsx_verbs_buffer_free(vl, &rx->spare);
	rdsx_verbs_frag_put(&rx->spare_frag);
	atomic_long_sub(rx->charged, &rdsx_recv_bytes);
}
