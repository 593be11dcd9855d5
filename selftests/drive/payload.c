// SPDX-License-Identifier: GPL-2.0
/* What a numbered datagram holds. */
#include "drive.h"

/* The stream, the number, and then words that depend on both and on their place. */
static u32 payload_word(u32 stream, u64 number, u32 index)
{
	if (index < 2)
		return index ? number : stream;
	return (stream * 0x9e3779b1 + number) * 0x85ebca6b + index * 0xc2b2ae35;
}

/* @data has room up to the next multiple of four. */
void payload_fill(void *data, u32 size, u32 stream, u64 number)
{
	for (u32 *word = data, i = 0; i < (size + 3) / 4; i++)
		word[i] = payload_word(stream, number, i);
}

u32 payload_stream(const void *data, u32 size)
{
	return size < sizeof(u32) ? 0 : *(const u32 *)data;
}

u32 payload_number(const void *data)
{
	return ((const u32 *)data)[1];
}

void payload_check(const void *data, size_t len, u32 size, u32 stream, u64 number)
{
	const u32 *word = data;

	if (len != size)
		fail("stream %u, number %llu: %zu bytes, not %u", stream, number, len, size);
	for (u32 i = 0; i < len / 4; i++) {
		if (word[i] == payload_word(stream, number, i))
			continue;
		if (i == 1)
			fail("stream %u: got number %u, expected %llu", stream, word[i], number);
		fail("stream %u, number %llu: wrong bytes at offset %u", stream, number, i * 4);
	}
}
