// SPDX-License-Identifier: GPL-2.0
/* The input is a header's extension area. What is found is there, and survives a round trip. */
#define _GNU_SOURCE
#include <net/rdsx/wire.h>

#include "fuzz.h"

#define AREA_BYTES	16

/* Adds an extension to @rebuilt, which @area must hold too. */
static size_t rebuild(u8 *rebuilt, const u8 *area, u8 type, int bytes, u64 value)
{
	rebuilt[0] = type;
	put(rebuilt + 1, bytes, value);
	assert(memmem(area, AREA_BYTES, rebuilt, 1 + bytes));
	return 1 + bytes;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 *area = buffer_of(AREA_BYTES), *rebuilt = buffer_of(AREA_BYTES), *next = rebuilt;
	struct rdsx_extensions ext, again;

	memcpy(area, data, min(size, AREA_BYTES));
	memset(&ext, 0xff, sizeof(ext));
	rdsx_extensions_parse(&ext, area);
	assert(area[0] != 2 || ext.has_rkey);
	assert(area[0] != 3 || ext.has_cookie);
	assert((area[0] && area[0] <= 9) || !(ext.has_rkey || ext.has_cookie));

	if (ext.has_rkey)
		next += rebuild(next, area, 2, 4, ext.rkey);
	if (ext.has_cookie)
		rebuild(next, area, 3, 8, ext.cookie << 32 | ext.cookie >> 32);
	rdsx_extensions_parse(&again, rebuilt);
	assert(again.has_rkey == ext.has_rkey && again.rkey == ext.rkey);
	assert(again.has_cookie == ext.has_cookie && again.cookie == ext.cookie);
	free(rebuilt);
	free(area);
	return 0;
}
