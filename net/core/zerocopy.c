// SPDX-License-Identifier: GPL-2.0
/*
 * MSG_ZEROCOPY. The datagram borrows the user's pages until its last reference
 * goes. Where that does not pay or is not allowed it copies, and the
 * completion comes all the same. No completion can be read after close, so close
 * gives the pages back.
 */
#include <linux/uio.h>

#include "owner.h"

#define RDSX_ZEROCOPY_MIN	SZ_16K

/* RDS_CMSG_ZCOPY_COOKIE */
int rdsx_cmsg_zcopy_cookie(struct rdsx_tx_ctx *ctx, const struct cmsghdr *cmsg)
{
	struct rdsx_notifier *notifier;
	u32 cookie;

	if (ctx->zc_notifier || !rdsx_cmsg_read(cmsg, &cookie, sizeof(cookie)))
		return -EINVAL;
	notifier = rdsx_notifier_alloc(ctx->rdma, cookie);
	if (IS_ERR(notifier))
		return PTR_ERR(notifier);
	ctx->zc_notifier = notifier;
	return 0;
}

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

/* Instead of rdsx_dgram_from_user(). */
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_tx_ctx *ctx, struct iov_iter *from)
{
	u32 len = dgram->hdr.len;
	int err = 0;

	/* Only a single buffer is sure to have any 4096 bytes in two pages at most. */
	if (len < RDSX_ZEROCOPY_MIN || !user_backed_iter(from) ||
	    iov_iter_single_seg_count(from) != len || mm_account_pinned_pages(&ctx->zc_mmp, len))
		return rdsx_dgram_from_user(dgram, from);
	ctx->zc_dgram = dgram;
	while (!err && dgram->filled < len)
		err = rdsx_zerocopy_get_pages(dgram, from);
	return err;
}

/* Return: a datagram with the same payload and extensions, and no label; or NULL. */
static struct rdsx_dgram *rdsx_zerocopy_copy(const struct rdsx_dgram *dgram)
{
	const struct rdsx_dgram_hdr hdr = { .len = dgram->hdr.len };
	struct rdsx_dgram *copy = rdsx_dgram_alloc(&hdr, GFP_KERNEL_ACCOUNT);
	struct iov_iter from;

	if (!copy)
		return NULL;
	iov_iter_bvec(&from, ITER_SOURCE, dgram->vecs, dgram->nr_vecs, hdr.len);
	if (!rdsx_dgram_from_user(copy, &from))
		copy->tx.ctx = rdsx_tx_ctx_alloc(dgram->tx.ctx->rdma);
	if (!copy->tx.ctx) {
		rdsx_dgram_put(copy);
		return NULL;
	}
	copy->has_ctx = true;
	copy->tx.ctx->ext = dgram->tx.ctx->ext;
	return copy;
}

/* Return: the one of the two that is not queued. An ACK may have taken @dgram meanwhile. */
static struct rdsx_dgram *rdsx_zerocopy_replace(struct rdsx_conn *conn, struct rdsx_dgram *dgram,
						struct rdsx_dgram *copy)
{
	struct rdsx_tx_ctx *ctx = copy->tx.ctx;

	lockdep_assert_held(&conn->lock);
	if (!dgram->tx.sock)
		return copy;
	copy->hdr = dgram->hdr;
	copy->tx = dgram->tx;
	copy->tx.ctx = ctx;
	list_replace(&dgram->node, &copy->node);
	rdsx_quiesce_add(conn, dgram);
	return dgram;
}

/* A datagram with a transfer needs no copy: close drops it, or waits for its end. */
static void rdsx_zerocopy_collect(struct list_head *queue, const struct rdsx_sock *rs,
				  struct list_head *extras)
{
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, queue, node)
		if (dgram->tx.sock == rs && rdsx_dgram_is_zerocopy(dgram) &&
		    !rdsx_dgram_has_rdma_ops(dgram))
			list_add_tail(&rdsx_dgram_get(dgram)->tx.ctx->node, extras);
}

/*
 * Puts copies in the place of a closing socket's datagrams that borrow pages,
 * unless memory runs out. A link that has begun one goes on with the original,
 * which rdsx_quiesce_wait() waits for.
 */
void rdsx_zerocopy_unshare(struct rdsx_conn *conn, struct rdsx_sock *rs)
{
	struct rdsx_tx_ctx *ctx, *next;
	LIST_HEAD(extras);

	if (!rdsx_sock_rdma(rs))
		return;
	spin_lock_bh(&conn->lock);
	rdsx_zerocopy_collect(&conn->tx.sent, rs, &extras);
	rdsx_zerocopy_collect(&conn->tx.unsent, rs, &extras);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(ctx, next, &extras, node) {
		struct rdsx_dgram *dgram = ctx->zc_dgram;
		struct rdsx_dgram *spare = rdsx_zerocopy_copy(dgram);

		if (spare) {
			spin_lock_bh(&conn->lock);
			spare = rdsx_zerocopy_replace(conn, dgram, spare);
			spin_unlock_bh(&conn->lock);
			rdsx_dgram_put(spare);
		}
		list_del(&ctx->node);
		rdsx_dgram_put(dgram);
	}
}
