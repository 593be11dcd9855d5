// SPDX-License-Identifier: GPL-2.0
/* The input is a key file. A mistake names a line of it, and the keys are just those it spells. */
#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "key/parse.h"

/* Return where the next hexadecimal digit outside a comment is, or @size. */
static size_t next_digit(const u8 *data, size_t size, size_t at)
{
	for (bool comment = false; at < size && (comment || !isxdigit(data[at])); at++)
		comment = data[at] == '#' || (comment && data[at] != '\n');
	return at;
}

static void check_spelling(const struct secrets *secrets, const u8 *data, size_t size)
{
	size_t at = 0;

	for (unsigned int i = 0; i < secrets->count; i++) {
		at = next_digit(data, size, at);
		for (unsigned int j = 0; j < RDSX_KEY_BYTES; j++, at += 2) {
			char digits[3];

			sprintf(digits, "%02x", secrets->keys[i][j]);
			assert(at + 2 <= size && !strncasecmp(digits, (const char *)data + at, 2));
		}
	}
	assert(next_digit(data, size, at) == size);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	unsigned int line, lines = 1;
	struct secrets secrets;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n';
	if (secrets_parse(&secrets, (const char *)data, size, &line)) {
		assert(line <= lines);
		return 0;
	}
	assert(secrets.count && secrets.count <= RDSX_KEYS_MAX && !memchr(data, 0, size));
	check_spelling(&secrets, data, size);
	return 0;
}
