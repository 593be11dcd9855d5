// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a mode and a datagram's length, then for each fragment a size and
 * damage to its header. Reassembly takes all that is sound, and nothing else.
 */
#include <net/rdsx/wire.h>

#include "fuzz.h"

#define RECORD_BYTES	4

struct assembly {
	struct rdsx_dgram_hdr	first;
	u32			received;
	bool			rdsx_peer;
	bool			encrypted;
};

/* Offsets of the sequence number, the length and the ports. */
static bool identifies(unsigned int offset)
{
	return offset < 8 || (offset >= 16 && offset < 24);
}

static bool is_sound(const struct assembly *so_far, u32 size)
{
	u32 left = so_far->first.len - so_far->received;

	if (size > left)
		return !so_far->rdsx_peer;
	if (so_far->encrypted)
		return size == left || size >= 4080 || size == 1984;
	return size == left || size >= 4096 || (so_far->rdsx_peer && size == 2000);
}

static void req(struct assembly *so_far, u32 size, unsigned int offset, u8 damage)
{
	u32 left = so_far->first.len - so_far->received;
	u8 *bytes = buffer_of(HEADER_BYTES + size);
	struct rdsx_frame frame;
	int taken = -EPROTO;

	put(bytes, 8, so_far->first.seq);
	put(bytes + 16, 4, so_far->first.len);
	put(bytes + 20, 2, so_far->first.sport);
	put(bytes + 22, 2, so_far->first.dport);
	bytes[offset] ^= damage;
	if (!rdsx_frame_parse(&frame, bytes, HEADER_BYTES + size, so_far->rdsx_peer)) {
		if (so_far->encrypted)
			frame.tag_bytes = 16;
		taken = rdsx_fragment_check(&frame, &so_far->first, so_far->received,
					    so_far->rdsx_peer);
	}
	free(bytes);

	if ((damage && identifies(offset)) || !is_sound(so_far, size)) {
		assert(taken == -EPROTO);
		return;
	}
	assert(taken <= size && taken <= left && (taken == size || taken == left));
	so_far->received += taken;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct assembly so_far = { .first = { .seq = 7, .sport = 0x0102, .dport = 0x0304 } };
	size_t i;

	if (size < RECORD_BYTES)
		return 0;
	so_far.rdsx_peer = data[0] & 1;
	so_far.encrypted = so_far.rdsx_peer && data[0] & 2;
	so_far.first.len = get(data + 1, 3) % (RDSX_DGRAM_MAX + 1);
	for (i = RECORD_BYTES; i + RECORD_BYTES <= size; i += RECORD_BYTES)
		req(&so_far, get(data + i, 2) % 16384, data[i + 2] % 24, data[i + 3]);
	return 0;
}
