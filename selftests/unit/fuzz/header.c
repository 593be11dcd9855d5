// SPDX-License-Identifier: GPL-2.0
/* The input is a frame. What is accepted is within limits, and has the fields that were sent. */
#include <net/rdsx/wire.h>

#include "fuzz.h"

static void check_fields(const struct rdsx_frame *frame, const u8 *data, size_t size,
			 bool rdsx_peer)
{
	const struct rdsx_dgram_hdr *hdr = &frame->hdr;

	assert(hdr->seq == get(data, 8) && frame->ack == get(data + 8, 8));
	assert(hdr->len == get(data + 16, 4) && hdr->flags == data[24]);
	assert(hdr->sport == get(data + 20, 2) && hdr->dport == get(data + 22, 2));
	assert((frame->credit << 16 | frame->control << 8 | frame->hints) ==
	       (rdsx_peer ? get(data + 25, 3) : 0));
	assert(frame->kind != RDSX_FRAME_FRAGMENT || hdr->segment == (rdsx_peer ? data[26] : 0));
	assert(frame->ext == data + 32 && frame->payload == data + HEADER_BYTES);
	assert(frame->size == size - HEADER_BYTES);
}

static void check_control(const struct rdsx_frame *frame)
{
	u32 i;

	assert(frame->control != RDSX_CONTROL_RECLAIM || frame->size >= 2);
	if (frame->control != RDSX_CONTROL_PORTS)
		return;
	assert(frame->size % 2 == 0);
	for (i = 2; i < frame->size; i += 2)
		assert(get(frame->payload + i - 2, 2) < get(frame->payload + i, 2));
}

static void check_kind(const struct rdsx_frame *frame, bool rdsx_peer)
{
	const struct rdsx_dgram_hdr *hdr = &frame->hdr;

	if (rdsx_peer && hdr->flags & 0xc0) {
		assert(frame->kind == (hdr->flags & 0x80 ? RDSX_FRAME_CONTROL : RDSX_FRAME_BUNDLE));
		assert(hdr->len == frame->size);
	} else if (hdr->sport || hdr->dport || frame->size) {
		assert(frame->kind == RDSX_FRAME_FRAGMENT);
		assert(hdr->flags & 0x01 ? hdr->len == 8192 : hdr->len <= 1048576 + 65536);
	} else {
		assert(frame->kind == RDSX_FRAME_ACK);
	}
	if (frame->kind == RDSX_FRAME_CONTROL)
		check_control(frame);
}

static int parse(const u8 *data, size_t size, bool rdsx_peer)
{
	struct rdsx_frame frame;
	int err = rdsx_frame_parse(&frame, data, size, rdsx_peer);

	assert(!err || err == -EPROTO || err == -EBADMSG);
	if (!err) {
		check_fields(&frame, data, size, rdsx_peer);
		check_kind(&frame, rdsx_peer);
	}
	return err;
}

/* A checksum changes no verdict, and any one bit changed under it shows. */
static void check_seal(u8 *data, size_t size, bool rdsx_peer)
{
	unsigned int bit = get(data + 30, 2) % (8 * HEADER_BYTES);
	int unsealed;

	put(data + 30, 2, 0);
	unsealed = parse(data, size, rdsx_peer);
	rdsx_header_checksum((struct rdsx_header *)data);
	assert(unsealed != -EBADMSG && parse(data, size, rdsx_peer) == unsealed);
	data[bit / 8] ^= 1 << bit % 8;
	assert(!get(data + 30, 2) || parse(data, size, rdsx_peer) == -EBADMSG);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int rdsx_peer;

	for (rdsx_peer = 0; rdsx_peer < 2; rdsx_peer++) {
		u8 *copy = copy_of(data, size);
		int err = parse(copy, size, rdsx_peer);

		if (size < HEADER_BYTES)
			assert(err == -EPROTO);
		else
			check_seal(copy, size, rdsx_peer);
		free(copy);
	}
	return 0;
}
