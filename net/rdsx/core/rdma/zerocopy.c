// SPDX-License-Identifier: GPL-2.0
/*
 * MSG_ZEROCOPY. A datagram refers to the user's pages until its last reference is dropped.
 * Where zero-copy does not pay or is not allowed, the payload is copied, and the user still
 * gets a completion. No completion can be read after close(), so close() replaces such
 * datagrams with copies and releases the pages.
 */
#include <linux/uio.h>

#include "rdma.h"

#define RDSX_ZEROCOPY_MIN	SZ_16K

static int rdsx_zerocopy_get_pages(struct rdsx_dgram *dgram, struct iov_iter *from)
{
	struct page *pages[16];
	int i, err = 0;
	size_t offset;
	ssize_t left;

	left = iov_iter_get_pages2(from, pages, dgram->hdr.len - dgram->filled,
				   ARRAY_SIZE(pages), &offset);
	if (left <= 0)
		return left ?: -EFAULT;
	for (i = 0; left; i++, offset = 0) {
		u32 len = min_t(size_t, left, PAGE_SIZE - offset);

		err = err ?: rdsx_dgram_add_chunk(dgram, pages[i], offset, len, GFP_KERNEL_ACCOUNT);
		if (err)
			put_page(pages[i]);
		left -= len;
	}
	return err;
}

/* sendmsg() calls this in place of rdsx_dgram_from_user() for MSG_ZEROCOPY. */
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_tx_ctx *ctx, struct iov_iter *from)
{
	u32 len = dgram->hdr.len;
	int err = 0;

	/* Only a single buffer guarantees that any 4096 bytes span at most two pages. */
	if (len < RDSX_ZEROCOPY_MIN || !user_backed_iter(from) ||
	    iov_iter_single_seg_count(from) != len || mm_account_pinned_pages(&ctx->zc_mmp, len))
		return rdsx_dgram_from_user(dgram, from);
	ctx->zerocopy = true;
	while (!err && dgram->filled < len)
		err = rdsx_zerocopy_get_pages(dgram, from);
	return err;
}

/* Return: a copy of the payload and extensions, with only the length set in hdr; or NULL. */
struct rdsx_dgram *rdsx_zerocopy_copy(const struct rdsx_dgram *dgram)
{
	const struct rdsx_dgram_hdr hdr = { .len = dgram->hdr.len };
	struct rdsx_dgram *copy = rdsx_dgram_alloc(&hdr, GFP_KERNEL_ACCOUNT);
	struct rdsx_tx_ctx *ctx = NULL;
	struct iov_iter from;

	if (!copy)
		return NULL;
	iov_iter_bvec(&from, ITER_SOURCE, dgram->vecs, dgram->nr_vecs, hdr.len);
	if (!rdsx_dgram_from_user(copy, &from))
		ctx = rdsx_tx_ctx_alloc(dgram->tx.ctx->rdma);
	if (!ctx) {
		rdsx_dgram_put(copy);
		return NULL;
	}
	ctx->ext = dgram->tx.ctx->ext;
	ctx->port = dgram->tx.ctx->port;
	rdsx_tx_ctx_attach(ctx, copy);
	return copy;
}
