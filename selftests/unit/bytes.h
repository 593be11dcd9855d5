/* SPDX-License-Identifier: GPL-2.0 */
/* Byte vectors, written in hexadecimal. */
#ifndef BYTES_H
#define BYTES_H

#include <linux/types.h>

struct bytes {
	size_t	len;
	u8	at[8192];
};

struct bytes hex(const char *text);
void hex_put(struct bytes *bytes, size_t offset, const char *text);
bool hex_equal(const void *data, size_t len, const char *text);
const void *exactly(const struct bytes *bytes);

#endif
