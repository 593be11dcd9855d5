// SPDX-License-Identifier: GPL-2.0
/* The input is a header of a TCP stream. What is accepted is within limits, and was sent. */
#include "../../../net/tcp/header.h"
#include "fuzz.h"

static void check_header(const u8 *data, bool native)
{
	struct rdsx_frame frame;

	if (rdsx_tcp_header_parse(&frame, (const void *)data, native))
		return;
	assert(frame.size == get(data + 16, 4) && frame.size <= 1048576);
	assert(frame.kind != RDSX_FRAME_BUNDLE);
	assert(frame.kind == RDSX_FRAME_FRAGMENT || !frame.size);
	assert(frame.kind != RDSX_FRAME_FRAGMENT || !(data[24] & 0x01) || frame.size == 8192);
}

static void check_greeting(const u8 *data)
{
	bool tagged = data[24] == 0x01 && get(data + 26, 2) == 0xa73c && data[28] && data[29] <= 1;
	struct rdsx_tcp_greeting greeting;

	if (rdsx_tcp_greeting_parse(&greeting, (const void *)data))
		return;
	assert(data[24] == 0x01 ? get(data + 16, 4) == 8192 : get(data, 8) != 0);
	assert(greeting.revision == tagged);
	assert(greeting.incarnation == (tagged ? get(data + 8, 8) : 0));
	assert(!tagged || greeting.incarnation);
	assert(greeting.paused == (tagged && data[25] & 0x01));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 *copy;

	if (size < HEADER_BYTES)
		return 0;
	/* No more than the header, so that a look at the payload shows. */
	copy = copy_of(data, HEADER_BYTES);
	check_header(copy, false);
	check_header(copy, true);
	check_greeting(copy);
	free(copy);
	return 0;
}
