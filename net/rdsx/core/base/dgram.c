// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating, filling, reading and freeing datagrams. A small payload is stored inline. A
 * larger one is a vector of chunks, each of which is a range within one page or compound
 * page.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uio.h>
#include <page_pool_ref.h>

#include "base.h"

/* The expected size of a chunk, for sizing the vector. A wrong guess costs a reallocation. */
#define RDSX_CHUNK_GUESS	SZ_16K

/* Fields are set one by one, because a memset() call would be much of a small datagram's cost. */
static void rdsx_dgram_init(struct rdsx_dgram *dgram, const struct rdsx_dgram_hdr *hdr,
			    u32 truesize)
{
	dgram->hdr = *hdr;
	refcount_set(&dgram->ref, 1);
	dgram->filled = 0;
	dgram->truesize = truesize;
	dgram->block_offset = 0;
	dgram->nr_vecs = 0;
	dgram->tail_room = 0;
	dgram->has_ctx = false;
	dgram->pp_recycle = false;
	dgram->vecs = NULL;
	memset(&dgram->rx, 0, sizeof(dgram->rx));
	BUILD_BUG_ON(sizeof(dgram->tx) > sizeof(dgram->rx));
}

/* @size is the sum of rdsx_dgram_block_space() over the block's datagrams. Context: any. */
void rdsx_dgram_block_alloc(struct rdsx_dgram_block *block, size_t size)
{
	block->first = kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	block->used = 0;
	block->left = block->first ? size : 0;
}
EXPORT_SYMBOL_GPL(rdsx_dgram_block_alloc);

/*
 * Carves the next datagram from @block. The caller must keep its reference to the first
 * datagram until it has carved the last, because that reference keeps the block allocated.
 *
 * Return: the datagram, or NULL if the block could not be allocated.
 */
struct rdsx_dgram *rdsx_dgram_from_block(struct rdsx_dgram_block *block,
					 const struct rdsx_dgram_hdr *hdr, const void *payload)
{
	u32 space = rdsx_dgram_block_space(hdr->len);
	struct rdsx_dgram *dgram = (void *)block->first + block->used;

	if (space > block->left)
		return NULL;
	rdsx_dgram_init(dgram, hdr, 2 * space);
	dgram->block_offset = block->used;
	if (block->used)
		rdsx_dgram_get(block->first);
	block->used += space;
	block->left -= space;

	memcpy(dgram->data, payload, hdr->len);
	dgram->filled = hdr->len;
	return dgram;
}
EXPORT_SYMBOL_GPL(rdsx_dgram_from_block);

/*
 * A bundle sends a payload of over 4 KiB from where it lies, with its padding. Such a payload
 * is inline only if pages are large.
 */
static u32 rdsx_dgram_inline_space(u32 len)
{
	return RDSX_LARGE_PAGES ? ALIGN(len, 4) : len;
}

/* The payload is left for the caller to fill. Until it grows, the vector is in the data member. */
struct rdsx_dgram *rdsx_dgram_alloc(const struct rdsx_dgram_hdr *hdr, gfp_t gfp)
{
	u32 max_vecs = hdr->len > RDSX_DGRAM_INLINE ? hdr->len / RDSX_CHUNK_GUESS + 4 : 0;
	struct rdsx_dgram *dgram;
	size_t size = sizeof(*dgram) + (max_vecs ? 0 : rdsx_dgram_inline_space(hdr->len));

	dgram = kmalloc(size + max_vecs * sizeof(*dgram->vecs), gfp);
	if (!dgram)
		return NULL;
	rdsx_dgram_init(dgram, hdr, roundup_pow_of_two(size));
	if (max_vecs) {
		dgram->max_vecs = max_vecs;
		dgram->vecs = (struct bio_vec *)dgram->data;
	}
	return dgram;
}
EXPORT_SYMBOL_GPL(rdsx_dgram_alloc);

static void rdsx_dgram_free_vecs(struct rdsx_dgram *dgram)
{
	if (dgram->vecs != (struct bio_vec *)dgram->data)
		kfree(dgram->vecs);
}

static void rdsx_dgram_free_pages(struct rdsx_dgram *dgram)
{
	while (dgram->nr_vecs) {
		struct page *page = dgram->vecs[--dgram->nr_vecs].bv_page;

		skb_page_unref(page_to_netmem(page), dgram->pp_recycle);
	}
	rdsx_dgram_free_vecs(dgram);
	dgram->vecs = NULL;
}

/* Drops a reference. Return: the allocation that the caller must free, or NULL. */
static void *rdsx_dgram_release(struct rdsx_dgram *dgram)
{
	if (!refcount_dec_and_test(&dgram->ref))
		return NULL;
	if (dgram->block_offset) {
		dgram = (void *)dgram - dgram->block_offset;
		return refcount_dec_and_test(&dgram->ref) ? dgram : NULL;
	}
	if (dgram->vecs)
		rdsx_dgram_free_pages(dgram);
	if (unlikely(dgram->has_ctx))
		dgram->tx.destructor(dgram);
	return dgram;
}

void rdsx_dgram_put(struct rdsx_dgram *dgram)
{
	kfree(rdsx_dgram_release(dgram));
}
EXPORT_SYMBOL_GPL(rdsx_dgram_put);

void rdsx_dgram_put_list(struct list_head *dgrams)
{
	struct rdsx_dgram *dgram, *next;
	unsigned int count = 0;
	void *memory[16];

	list_for_each_entry_safe(dgram, next, dgrams, node) {
		memory[count] = rdsx_dgram_release(dgram);
		if (memory[count] && ++count == ARRAY_SIZE(memory)) {
			kfree_bulk(count, memory);
			count = 0;
		}
	}
	if (count)
		kfree_bulk(count, memory);
}
EXPORT_SYMBOL_GPL(rdsx_dgram_put_list);

static noinline int rdsx_dgram_grow_vecs(struct rdsx_dgram *dgram, gfp_t gfp)
{
	u32 max_vecs = roundup_pow_of_two(dgram->max_vecs + 1);
	struct bio_vec *vecs = kmalloc_array(max_vecs, sizeof(*vecs), gfp);

	if (!vecs)
		return -ENOMEM;
	memcpy(vecs, dgram->vecs, dgram->nr_vecs * sizeof(*vecs));
	rdsx_dgram_free_vecs(dgram);
	dgram->vecs = vecs;
	dgram->max_vecs = max_vecs;
	return 0;
}

/* A zero-copy page may be part of a huge page, so the size that is counted is capped. */
static u32 rdsx_chunk_truesize(struct page *page)
{
	return PageHead(page) ? min_t(size_t, page_size(page), SZ_64K) : PAGE_SIZE;
}

/* On success, the datagram takes over the caller's reference to @page. */
int rdsx_dgram_add_chunk(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len,
			 gfp_t gfp)
{
	if (dgram->nr_vecs == dgram->max_vecs && rdsx_dgram_grow_vecs(dgram, gfp))
		return -ENOMEM;
	if (!rdsx_dgram_last_in(dgram, page))
		dgram->truesize += rdsx_chunk_truesize(page);
	dgram->vecs[dgram->nr_vecs++] = (struct bio_vec) {
		.bv_page = page, .bv_offset = offset, .bv_len = len,
	};
	dgram->filled += len;
	dgram->tail_room = 0;
	return 0;
}

static void *rdsx_chunk_data(const struct bio_vec *vec)
{
	return page_address(vec->bv_page) + vec->bv_offset;
}

/* Extends the last chunk over the @len bytes that follow it. */
static void rdsx_dgram_grow_chunk(struct rdsx_dgram *dgram, u32 len)
{
	dgram->vecs[dgram->nr_vecs - 1].bv_len += len;
	dgram->filled += len;
}

static void *rdsx_dgram_end(const struct rdsx_dgram *dgram)
{
	const struct bio_vec *last = &dgram->vecs[dgram->nr_vecs - 1];

	return rdsx_chunk_data(last) + last->bv_len;
}

/**
 * rdsx_dgram_add_page - add to the payload without copying
 * @dgram: a datagram with room for @len more bytes
 * @page: the page with the bytes. @dgram takes its own reference, and counts the whole page
 *	in its truesize.
 * @offset: the offset of the bytes in @page
 * @len: the number of bytes
 *
 * Context: any.
 * Return: 0, or an error if the caller has to copy instead.
 */
int rdsx_dgram_add_page(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len)
{
	int err;

	if (!dgram->vecs)
		return -EINVAL;
	if (rdsx_dgram_ends_at(dgram, page, offset)) {
		rdsx_dgram_grow_chunk(dgram, len);
		return 0;
	}
	err = rdsx_dgram_add_chunk(dgram, page, offset, len, GFP_ATOMIC | __GFP_NOWARN);
	if (err)
		return err;
	if (dgram->pp_recycle && page_pool_page_is_pp(page))
		page_pool_ref_page(page);
	else
		get_page(page);
	return 0;
}
EXPORT_SYMBOL_GPL(rdsx_dgram_add_page);

/**
 * rdsx_dgram_append - add to the payload by copying
 * @dgram: a datagram with room for @len more bytes
 * @data: the bytes to copy
 * @len: the number of bytes
 *
 * Context: any.
 * Return: the number of bytes copied, which is less than @len if memory ran out.
 */
u32 rdsx_dgram_append(struct rdsx_dgram *dgram, const void *data, u32 len)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	u32 done, part;

	if (!dgram->vecs) {
		memcpy(dgram->data + dgram->filled, data, len);
		dgram->filled += len;
		return len;
	}
	for (done = 0; done < len; done += part) {
		u32 room = dgram->tail_room;

		if (!room) {
			struct page *page = alloc_page(gfp);

			if (!page)
				break;
			if (rdsx_dgram_add_chunk(dgram, page, 0, 0, gfp)) {
				put_page(page);
				break;
			}
			room = PAGE_SIZE;
		}
		part = min(len - done, room);
		memcpy(rdsx_dgram_end(dgram), data + done, part);
		rdsx_dgram_grow_chunk(dgram, part);
		dgram->tail_room = min_t(u32, room - part, U16_MAX);
	}
	return done;
}
EXPORT_SYMBOL_GPL(rdsx_dgram_append);

/*
 * Adds a range of @from's payload to that of @to. The two share their pages, unless one of
 * them is inline, the caller asks for a @copy, or @to would hold too much memory.
 *
 * Return: false if memory ran out.
 */
bool rdsx_dgram_add_range(struct rdsx_dgram *to, const struct rdsx_dgram *from, u32 offset,
			  u32 len, bool copy)
{
	/* A segment that is cut from @from holds no page that @from does not hold already. */
	bool cut = to->vecs && to->hdr.len < from->hdr.len;
	const struct bio_vec *vec = from->vecs;

	if (!vec)
		return rdsx_dgram_append(to, from->data + offset, len) == len;
	for (; len; vec++) {
		u32 skip = min(offset, vec->bv_len);
		u32 part = min(len, vec->bv_len - skip);

		offset -= skip;
		len -= part;
		if (!part)
			continue;
		if (copy || !(cut || rdsx_dgram_may_keep(to, vec->bv_page, part))) {
			if (rdsx_dgram_append(to, rdsx_chunk_data(vec) + skip, part) < part)
				return false;
		} else if (rdsx_dgram_add_page(to, vec->bv_page, vec->bv_offset + skip, part)) {
			return false;
		}
	}
	return true;
}

/* Copies out a range of the payload. The caller ensures that the range is within bounds. */
void rdsx_dgram_read(const struct rdsx_dgram *dgram, u32 offset, void *to, u32 len)
{
	const struct bio_vec *vec = dgram->vecs;

	if (!vec) {
		memcpy(to, dgram->data + offset, len);
		return;
	}
	for (; len; vec++) {
		u32 skip = min(offset, vec->bv_len);
		u32 part = min(len, vec->bv_len - skip);

		memcpy(to, rdsx_chunk_data(vec) + skip, part);
		offset -= skip;
		to += part;
		len -= part;
	}
}
EXPORT_SYMBOL_GPL(rdsx_dgram_read);

/*
 * Copies the whole payload from @from. The pages are not shared with other datagrams, so
 * the datagram pins no more memory than it is charged for, and any 4096 bytes span at most
 * two chunks. The payload is zero-padded to a multiple of four bytes, as in a bundle.
 * @cache may be NULL.
 */
int rdsx_dgram_fill(struct rdsx_dgram *dgram, struct iov_iter *from,
		    struct rdsx_chunk_cache *cache)
{
	u32 len = dgram->hdr.len;

	if (!dgram->vecs) {
		dgram->filled = len;
		memset(dgram->data + len, 0, rdsx_dgram_inline_space(len) - len);
		/* Hardened usercopy would only find again that the allocation was sized by @len. */
		return _copy_from_iter(dgram->data, len, from) == len ? 0 : -EFAULT;
	}
	while (dgram->filled < len) {
		struct page *page = rdsx_chunk_get(cache, len - dgram->filled);
		u32 part;

		if (!page)
			return -ENOMEM;
		part = min_t(u32, len - dgram->filled, page_size(page));
		if (rdsx_dgram_add_chunk(dgram, page, 0, part, GFP_KERNEL_ACCOUNT)) {
			put_page(page);
			return -ENOMEM;
		}
		if (!copy_from_iter_full(page_address(page), part, from))
			return -EFAULT;
		memset(page_address(page) + part, 0, ALIGN(part, 4) - part);
	}
	return 0;
}

/* Copies the first @len bytes of the payload. */
int rdsx_dgram_to_user(const struct rdsx_dgram *dgram, struct iov_iter *to, u32 len)
{
	const struct bio_vec *vec = dgram->vecs;

	/* This is stricter than the check of hardened usercopy, and far cheaper. */
	if (WARN_ON_ONCE(len > dgram->filled))
		return -EFAULT;
	if (!vec)
		return _copy_to_iter(dgram->data, len, to) == len ? 0 : -EFAULT;

	for (; len; vec++) {
		u32 part = min(len, vec->bv_len);

		if (_copy_to_iter(rdsx_chunk_data(vec), part, to) != part)
			return -EFAULT;
		len -= part;
	}
	return 0;
}

/* Turns a ping into its pong in place, so that replying needs no allocation that could fail. */
void rdsx_dgram_make_pong(struct rdsx_dgram *dgram)
{
	if (dgram->vecs)
		rdsx_dgram_free_pages(dgram);
	dgram->hdr = (struct rdsx_dgram_hdr) {
		.sport = RDSX_PORT_PING,
		.dport = dgram->hdr.sport,
	};
	dgram->filled = 0;
	memset(&dgram->rx, 0, sizeof(dgram->rx));
}
