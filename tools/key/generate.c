// SPDX-License-Identifier: GPL-2.0
/* generate: print a new key. */
#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "key.h"

#define LINE_BYTES	(2 * RDSX_KEY_BYTES + 1)

/* This avoids stdio, whose buffer would keep a copy. */
static void write_line(const char *line)
{
	for (size_t at = 0; at < LINE_BYTES;) {
		ssize_t len = write(STDOUT_FILENO, line + at, LINE_BYTES - at);

		if (len < 0)
			fail("cannot write the key: %s", strerror(errno));
		at += len;
	}
}

int run_generate(void)
{
	static const char digits[] = "0123456789abcdef";
	u8 *key = secret_alloc(RDSX_KEY_BYTES);
	char *line = secret_alloc(LINE_BYTES);

	if (getrandom(key, RDSX_KEY_BYTES, 0) != RDSX_KEY_BYTES)
		die_errno("getrandom");
	for (unsigned int i = 0; i < RDSX_KEY_BYTES; i++) {
		line[2 * i] = digits[key[i] >> 4];
		line[2 * i + 1] = digits[key[i] & 0xf];
	}
	line[LINE_BYTES - 1] = '\n';
	write_line(line);
	if (others_can_read(STDOUT_FILENO))
		complain("warning: other users can read the file; make it under 'umask 077'");
	return STATUS_OK;
}
