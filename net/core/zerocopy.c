// SPDX-License-Identifier: GPL-2.0
/*
 * MSG_ZEROCOPY. The datagram borrows the user's pages until its last reference
 * goes. Where that does not pay or is not allowed it copies, and the
 * completion comes all the same.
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
	while (!err && dgram->filled < len)
		err = rdsx_zerocopy_borrow(dgram, from);
	return err;
}
