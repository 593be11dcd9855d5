// SPDX-License-Identifier: GPL-2.0
/*
 * Headers in a stream. Nothing here trusts the peer or touches kernel state.
 *
 * Each side begins with its congestion map. The kernel's RDS looks only at the
 * length and flags of that header, so the rest has room for our greeting, which
 * thus costs no round trip and no datagram's number.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "header.h"

#define RDSX_GREETING_PAUSED	0x01

/*
 * @frame->size bytes follow the header; @frame->payload is not valid.
 * Return: 0, -EBADMSG for a wrong checksum, or -EPROTO.
 */
int rdsx_tcp_header_parse(struct rdsx_frame *frame, const struct rdsx_header *header, bool native)
{
	u32 len = be32_to_cpu(header->len);

	/* A stream has no bundles, and no control frame with a payload to check. */
	if (len > RDSX_DGRAM_MAX || (native && header->flags & RDSX_FLAG_BUNDLE) ||
	    (native && header->flags & RDSX_FLAG_CONTROL && len))
		return -EPROTO;
	return rdsx_frame_parse(frame, header, sizeof(*header) + len, native);
}

/* For a plain peer's probe, or the answer to one: a connection has one path. */
void rdsx_tcp_header_name_paths(struct rdsx_header *header)
{
	static const u8 one_path[] = { RDSX_EXT_PATHS, 0, 1 };

	memcpy(header->ext, one_path, sizeof(one_path));
}

/* Return: 0, or an error if no RDS host would begin like that. */
int rdsx_tcp_greeting_parse(struct rdsx_tcp_greeting *greeting, const struct rdsx_header *header)
{
	u8 revision = min_t(u8, header->reserved[0], RDSX_TCP_REVISION_HIGHEST);
	struct rdsx_frame frame;
	int err;

	memset(greeting, 0, sizeof(*greeting));
	err = rdsx_tcp_header_parse(&frame, header, false);
	if (err)
		return err;
	/* A datagram can overtake a plain peer's map. */
	if (frame.label.flags != RDSX_FLAG_MAP)
		return frame.kind == RDSX_FRAME_FRAGMENT && frame.label.seq ? 0 : -EPROTO;
	if (frame.kind != RDSX_FRAME_FRAGMENT)
		return -EPROTO;

	if ((header->control << 8 | header->hints) != RDSX_TAG ||
	    revision < header->reserved[1] || revision < RDSX_TCP_REVISION_LOWEST)
		return 0;
	greeting->revision = revision;
	greeting->incarnation = frame.ack;
	greeting->paused = header->credit & RDSX_GREETING_PAUSED;
	return greeting->incarnation ? 0 : -EPROTO;
}

/* @header is that of a map. */
void rdsx_tcp_greeting_build(struct rdsx_header *header, u64 incarnation, bool paused)
{
	header->ack = cpu_to_be64(incarnation);
	header->credit = paused ? RDSX_GREETING_PAUSED : 0;
	header->control = RDSX_TAG >> 8;
	header->hints = RDSX_TAG & 0xff;
	header->reserved[0] = RDSX_TCP_REVISION_HIGHEST;
	header->reserved[1] = RDSX_TCP_REVISION_LOWEST;
	rdsx_header_seal(header);
}
