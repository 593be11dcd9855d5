// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bytes.h"

/* Overwrites or extends. Spaces in @text mean nothing. */
void hex_put(struct bytes *bytes, size_t offset, const char *text)
{
	int used;

	while (sscanf(text, " %2hhx%n", &bytes->at[offset], &used) == 1) {
		text += used;
		offset++;
	}
	assert(!text[strspn(text, " ")]);
	if (offset > bytes->len)
		bytes->len = offset;
}

struct bytes hex(const char *text)
{
	struct bytes bytes = {};

	hex_put(&bytes, 0, text);
	return bytes;
}

bool hex_equal(const void *data, size_t len, const char *text)
{
	struct bytes bytes = hex(text);

	return len == bytes.len && !memcmp(data, bytes.at, len);
}

/* A copy past whose end ASan lets nobody read. It lasts until the next call. */
const void *exactly(const struct bytes *bytes)
{
	static void *copy;

	free(copy);
	copy = malloc(bytes->len);
	assert(copy);
	return memcpy(copy, bytes->at, bytes->len);
}
