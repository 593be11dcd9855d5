// SPDX-License-Identifier: GPL-2.0
/* The input is a header of a TCP stream. What is accepted is within limits, and was sent. */
#include "../../../net/rdsx/tcp/header.h"
#include "fuzz.h"

static void check_header(const u8 *data, bool rdsx_peer)
{
	struct rdsx_frame frame;

	if (rdsx_tcp_header_parse(&frame, (const void *)data, rdsx_peer))
		return;
	assert(frame.size == get(data + 16, 4) && frame.size <= 1048576 + 65536);
	assert(frame.kind != RDSX_FRAME_BUNDLE);
	assert(frame.kind == RDSX_FRAME_FRAGMENT || !frame.size);
	assert(frame.kind != RDSX_FRAME_FRAGMENT || !(data[24] & 0x01) || frame.size == 8192);
	if (frame.kind == RDSX_FRAME_FRAGMENT)
		assert(frame.hdr.segment == (rdsx_peer ? data[26] : 0));
}

/* Only the role of a key has a length, for whose payload the kernel's RDS waits. */
static void check_role(const struct rdsx_tcp_hello *greeting, const u8 *data)
{
	assert(greeting->role == data[25] && data[25] >= 1 && data[25] <= 6);
	assert(get(data + 26, 2) == 0xa73c);
	assert(get(data + 16, 4) == (data[25] == 3 ? 0xffffffff : 0));
	assert(!get(data + 20, 4));
	assert(greeting->extended && !greeting->incarnation && !greeting->paused);
	assert(!greeting->features);
}

static void check_greeting(const u8 *data)
{
	bool tagged = data[24] == 0x01 && get(data + 26, 2) == 0xa73c && data[28] && data[29] <= 1;
	struct rdsx_tcp_hello greeting;

	if (rdsx_tcp_hello_parse(&greeting, (const void *)data))
		return;
	if (greeting.role) {
		assert(data[24] == 0x80);
		check_role(&greeting, data);
		return;
	}
	assert(data[24] == 0x01 ? get(data + 16, 4) == 8192 : get(data, 8) != 0);
	assert(greeting.revision == tagged);
	assert(greeting.incarnation == (tagged ? get(data + 8, 8) : 0));
	assert(!tagged || greeting.incarnation);
	assert(greeting.features == (tagged ? get(data, 8) & 0x5f0 : 0));
	assert(greeting.paused == (tagged && data[25] & 0x01));
	assert(greeting.extended == (tagged && data[25] & 0x02));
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
