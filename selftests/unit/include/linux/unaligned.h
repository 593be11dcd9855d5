/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_LINUX_UNALIGNED_H
#define _SHIM_LINUX_UNALIGNED_H

#include <linux/kernel.h>
#include <linux/string.h>

static inline u16 get_unaligned_be16(const void *from)
{
	const u8 *at = from;

	return at[0] << 8 | at[1];
}

static inline void put_unaligned_be16(u16 value, void *to)
{
	u8 *at = to;

	at[0] = value >> 8;
	at[1] = value;
}

static inline u32 get_unaligned_be24(const void *from)
{
	const u8 *at = from;

	return at[0] << 16 | get_unaligned_be16(at + 1);
}

static inline void put_unaligned_be24(u32 value, void *to)
{
	u8 *at = to;

	at[0] = value >> 16;
	put_unaligned_be16(value, at + 1);
}

static inline u32 get_unaligned_be32(const void *from)
{
	__be32 word;

	memcpy(&word, from, sizeof(word));
	return be32_to_cpu(word);
}

static inline void put_unaligned_be32(u32 value, void *to)
{
	__be32 word = cpu_to_be32(value);

	memcpy(to, &word, sizeof(word));
}

#endif
