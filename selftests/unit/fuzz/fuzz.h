/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzz targets share. They read and write bytes by offset, not by the parsers' structs. */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_BYTES	48

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Big-endian. */
static inline u64 get(const u8 *at, int bytes)
{
	u64 value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

static inline void put(u8 *at, int bytes, u64 value)
{
	for (; bytes--; value >>= 8)
		at[bytes] = value;
}

/* Zeroed, aligned, and guarded by ASan at exactly @size. */
static inline u8 *buffer_of(size_t size)
{
	u8 *buffer = calloc(size, 1);

	assert(buffer);
	return buffer;
}

static inline u8 *copy_of(const u8 *data, size_t size)
{
	return memcpy(buffer_of(size), data, size);
}

#endif
