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
int rdsx_zerocopy_add(struct rdsx_extra *extra, const struct cmsghdr *cmsg)
{
	struct rdsx_notice *notice;
	u32 cookie;

	if (extra->completion || !rdsx_cmsg_read(cmsg, &cookie, sizeof(cookie)))
		return -EINVAL;
	notice = rdsx_notice_alloc(extra->owner, cookie);
	if (IS_ERR(notice))
		return PTR_ERR(notice);
	extra->completion = notice;
	return 0;
}

static int rdsx_zerocopy_borrow(struct rdsx_dgram *dgram, struct iov_iter *from)
{
	struct page *pages[16];
	int i, err = 0;
	size_t offset;
	ssize_t left;

	left = iov_iter_get_pages2(from, pages, dgram->label.len - dgram->filled,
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
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_extra *extra, struct iov_iter *from)
{
	u32 len = dgram->label.len;
	int err = 0;

	/* Only a single buffer is sure to have any 4096 bytes in two pages at most. */
	if (len < RDSX_ZEROCOPY_MIN || !user_backed_iter(from) ||
	    iov_iter_single_seg_count(from) != len || mm_account_pinned_pages(&extra->lent, len))
		return rdsx_dgram_from_user(dgram, from);
	extra->borrower = dgram;
	while (!err && dgram->filled < len)
		err = rdsx_zerocopy_borrow(dgram, from);
	return err;
}

/* Return: a datagram with the same payload and extensions, and no label; or NULL. */
static struct rdsx_dgram *rdsx_zerocopy_copy(const struct rdsx_dgram *dgram)
{
	const struct rdsx_label label = { .len = dgram->label.len };
	struct rdsx_dgram *copy = rdsx_dgram_alloc(&label, GFP_KERNEL_ACCOUNT);
	struct iov_iter from;

	if (!copy)
		return NULL;
	iov_iter_bvec(&from, ITER_SOURCE, dgram->vecs, dgram->nr_vecs, label.len);
	if (!rdsx_dgram_from_user(copy, &from))
		copy->tx.extra = rdsx_extra_alloc(dgram->tx.extra->owner);
	if (!copy->tx.extra) {
		rdsx_dgram_put(copy);
		return NULL;
	}
	copy->has_extra = true;
	copy->tx.extra->ext = dgram->tx.extra->ext;
	return copy;
}

/* Return: the one of the two that is not queued. An ACK may have taken @dgram meanwhile. */
static struct rdsx_dgram *rdsx_zerocopy_replace(struct rdsx_conn *conn, struct rdsx_dgram *dgram,
						struct rdsx_dgram *copy)
{
	struct rdsx_extra *extra = copy->tx.extra;

	lockdep_assert_held(&conn->lock);
	if (!dgram->tx.sock)
		return copy;
	copy->label = dgram->label;
	copy->tx = dgram->tx;
	copy->tx.extra = extra;
	list_replace(&dgram->node, &copy->node);
	rdsx_recall_mark(conn, dgram);
	return dgram;
}

/* A datagram with a transfer needs no copy: close drops it, or waits for its end. */
static void rdsx_zerocopy_collect(struct list_head *queue, const struct rdsx_sock *rs,
				  struct list_head *extras)
{
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, queue, node)
		if (dgram->tx.sock == rs && rdsx_dgram_borrows(dgram) &&
		    !rdsx_dgram_transfers(dgram))
			list_add_tail(&rdsx_dgram_get(dgram)->tx.extra->node, extras);
}

/*
 * Puts copies in the place of a closing socket's datagrams that borrow pages,
 * unless memory runs out. A link that has begun one goes on with the original,
 * which rdsx_recall_wait() waits for.
 */
void rdsx_zerocopy_unshare(struct rdsx_conn *conn, struct rdsx_sock *rs)
{
	struct rdsx_extra *extra, *next;
	LIST_HEAD(extras);

	if (!rdsx_sock_owner(rs))
		return;
	spin_lock_bh(&conn->lock);
	rdsx_zerocopy_collect(&conn->tx.sent, rs, &extras);
	rdsx_zerocopy_collect(&conn->tx.unsent, rs, &extras);
	spin_unlock_bh(&conn->lock);

	list_for_each_entry_safe(extra, next, &extras, node) {
		struct rdsx_dgram *dgram = extra->borrower;
		struct rdsx_dgram *spare = rdsx_zerocopy_copy(dgram);

		if (spare) {
			spin_lock_bh(&conn->lock);
			spare = rdsx_zerocopy_replace(conn, dgram, spare);
			spin_unlock_bh(&conn->lock);
			rdsx_dgram_put(spare);
		}
		list_del(&extra->node);
		rdsx_dgram_put(dgram);
	}
}
