// SPDX-License-Identifier: GPL-2.0
/* A snapshot of records for user space, as RDS_INFO_* and netlink dumps need. */
#include <linux/slab.h>
#include <net/ipv6.h>

#include "base.h"

/* Return: a zeroed record to fill in, or NULL if the buffer is full. The record counts anyway. */
void *rdsx_info_buf_next(struct rdsx_info_buf *buf)
{
	buf->used += buf->record_size;
	return buf->used <= buf->size ? buf->buffer + buf->used - buf->record_size : NULL;
}

/* Like rdsx_info_buf_next(), but a list for IPv4 skips the record of an IPv6 address. */
void *rdsx_info_buf_next_for(struct rdsx_info_buf *buf, const struct in6_addr *laddr)
{
	return buf->ipv6 || ipv6_addr_v4mapped(laddr) ? rdsx_info_buf_next(buf) : NULL;
}

/*
 * Calls @collect to store the records of @list in @buf, and retries with a larger buffer
 * until they fit. @buf starts out zeroed, and on success the caller frees its buffer. The
 * buffer is sized by the list and only capped by @room, because the user may choose @room.
 */
int rdsx_info_buf_fill(struct rdsx_info_buf *buf, size_t room,
		       int (*collect)(struct rdsx_net *, int, struct rdsx_info_buf *),
		       struct rdsx_net *rn, int list)
{
	for (;;) {
		int err;

		buf->used = 0;
		err = collect(rn, list, buf);
		if (!err && buf->used <= buf->size)
			return 0;
		kvfree(buf->buffer);
		buf->buffer = NULL;
		if (err || buf->used > room)
			return err ?: -ENOSPC;
		buf->size = min(room, buf->used + buf->used / 2);
		buf->buffer = kvzalloc(buf->size, GFP_KERNEL_ACCOUNT);
		if (!buf->buffer)
			return -ENOMEM;
	}
}
