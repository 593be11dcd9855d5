/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for control messages, for both native and compat tasks. */
#ifndef _RDSX_CMSG_H
#define _RDSX_CMSG_H

#include <linux/compat.h>
#include <net/compat.h>

/* Return: false if the message is too short. */
static inline bool rdsx_cmsg_read(const struct cmsghdr *cmsg, void *to, size_t size)
{
	if (cmsg->cmsg_len < CMSG_LEN(size))
		return false;
	memcpy(to, CMSG_DATA(cmsg), size);
	return true;
}

/* Return: whether the receiving task aligns 64-bit fields to four bytes, as i386 does. */
static inline bool rdsx_cmsg_compat(const struct msghdr *msg)
{
	return msg->msg_flags & MSG_CMSG_COMPAT && compat_need_64bit_alignment_fixup();
}

/* Return: how many more control messages of @size bytes fit. The last needs no padding. */
static inline unsigned int rdsx_cmsg_room(const struct msghdr *msg, size_t size)
{
	size_t len = CMSG_LEN(size), space = CMSG_SPACE(size);

	if (msg->msg_flags & MSG_CMSG_COMPAT) {
		len = sizeof(struct compat_cmsghdr) + size;
		space = ALIGN(len, sizeof(s32));
	}
	if (!msg->msg_control || msg->msg_controllen < len)
		return 0;
	return min_t(size_t, (msg->msg_controllen - len) / space + 1, UINT_MAX);
}

#endif
