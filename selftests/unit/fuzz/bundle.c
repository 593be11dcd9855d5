// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a bundle's sequence number and payload. If it is accepted, its datagrams
 * rise in sequence number and tile the payload, and no part of one can be cut off
 * unnoticed.
 */
#include <net/rdsx/wire.h>

#include "fuzz.h"

#define SEQ_BYTES	8
#define ENTRY_BYTES	12

static u8 *frame_of(const u8 *data, u32 len)
{
	u8 *bytes = buffer_of(HEADER_BYTES + len);

	memcpy(bytes, data, SEQ_BYTES);
	put(bytes + 16, 4, len);
	bytes[24] = RDSX_FLAG_BUNDLE;
	memcpy(bytes + HEADER_BYTES, data + SEQ_BYTES, len);
	return bytes;
}

static bool accepted(const u8 *data, u32 len)
{
	u8 *bytes = frame_of(data, len);
	struct rdsx_frame frame;
	int err = rdsx_frame_parse(&frame, bytes, HEADER_BYTES + len, true);

	free(bytes);
	return !err;
}

static void check_entry(const u8 *entry, const struct rdsx_dgram_hdr *hdr, u64 first)
{
	u8 rebuilt[10];

	put(rebuilt, 4, hdr->seq - first);
	put(rebuilt + 4, 2, hdr->sport);
	put(rebuilt + 6, 2, hdr->dport);
	put(rebuilt + 8, 2, hdr->len);
	assert(!memcmp(rebuilt, entry, sizeof(rebuilt)) && hdr->seq >= first);
	assert(hdr->flags == (entry[10] & RDSX_FLAG_RETRANSMITTED) && !hdr->segment);
}

static void check_bundle(const struct rdsx_frame *frame, const u8 *data)
{
	u32 offset = 0, start = 0, count = 0;
	struct rdsx_dgram_hdr hdr = { .segment = 0xff };
	const u8 *payload;
	u64 last = 0;

	while ((payload = rdsx_bundle_next(frame, &offset, &hdr))) {
		assert(payload == frame->payload + start + ENTRY_BYTES);
		assert(offset == start + ENTRY_BYTES + (hdr.len + 3) / 4 * 4);
		assert(offset <= frame->size && (!count || hdr.seq > last));
		check_entry(frame->payload + start, &hdr, frame->hdr.seq);
		assert(accepted(data, offset) && !accepted(data, offset - 1));
		last = hdr.seq;
		start = offset;
		count++;
	}
	assert(offset == frame->size && count >= 1 && count <= 256);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_frame frame;
	u8 *bytes;

	if (size < SEQ_BYTES)
		return 0;
	bytes = frame_of(data, size - SEQ_BYTES);
	if (!rdsx_frame_parse(&frame, bytes, HEADER_BYTES + size - SEQ_BYTES, true))
		check_bundle(&frame, data);
	free(bytes);
	return 0;
}
