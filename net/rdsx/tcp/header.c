// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing and building the headers of a TCP stream. Nothing here trusts the peer or touches
 * kernel state.
 *
 * Each side begins with its congestion map. The kernel's RDS reads only the length and
 * flags of that header, so the other fields have room for our hello. The hello thus costs
 * neither a round trip nor a sequence number.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "header.h"

#define RDSX_HELLO_PAUSED	0x01
#define RDSX_HELLO_EXTENDED	0x02
/* The kernel's RDS waits for so much payload, and so never acts on the header of a key. */
#define RDSX_ROLE_KEY_LEN	0xffffffff

/*
 * On success, @frame->size bytes follow the header in the stream; @frame->payload is not
 * valid.
 * Return: 0, -EBADMSG for a wrong checksum, or -EPROTO.
 */
int rdsx_tcp_header_parse(struct rdsx_frame *frame, const struct rdsx_header *header,
			  bool rdsx_peer)
{
	u32 len = be32_to_cpu(header->len);

	/* TCP carries no bundles, and none of its control frames has a payload. */
	if (len > RDSX_DGRAM_RECV_MAX || (rdsx_peer && header->flags & RDSX_FLAG_BUNDLE) ||
	    (rdsx_peer && header->flags & RDSX_FLAG_CONTROL && len))
		return -EPROTO;
	return rdsx_frame_parse(frame, header, sizeof(*header) + len, rdsx_peer);
}

/* Makes a multipath probe, or the reply to one, tell a plain peer that there is one path. */
void rdsx_tcp_header_set_npaths(struct rdsx_header *header)
{
	static const u8 one_path[] = { RDSX_EXT_PATHS, 0, 1 };

	memcpy(header->ext, one_path, sizeof(one_path));
}

static bool rdsx_tcp_tagged(const struct rdsx_header *header)
{
	return (header->control << 8 | header->hints) == RDSX_TAG;
}

static int rdsx_tcp_role_parse(struct rdsx_tcp_hello *hello, const struct rdsx_header *header)
{
	if (!rdsx_tcp_tagged(header) || header->credit == RDSX_TCP_ROLE_DATA ||
	    header->credit > RDSX_TCP_ROLE_WRONG_KEY ||
	    (header->credit == RDSX_TCP_ROLE_KEY ? !header->len : !!header->len))
		return -EPROTO;
	hello->role = header->credit;
	hello->extended = true;
	return 0;
}

/* Parses a stream's first header. Return: 0, or an error if no RDS host would begin with it. */
int rdsx_tcp_hello_parse(struct rdsx_tcp_hello *hello, const struct rdsx_header *header)
{
	u8 revision = min_t(u8, header->reserved[0], RDSX_TCP_REVISION_HIGHEST);
	struct rdsx_frame frame;
	int err;

	memset(hello, 0, sizeof(*hello));
	if (header->len == cpu_to_be32(RDSX_ROLE_KEY_LEN))
		err = rdsx_frame_parse(&frame, header, sizeof(*header), false);
	else
		err = rdsx_tcp_header_parse(&frame, header, false);
	if (err)
		return err;
	if (frame.kind == RDSX_FRAME_ACK && frame.hdr.flags == RDSX_FLAG_CONTROL)
		return rdsx_tcp_role_parse(hello, header);
	/* A plain peer may send a datagram ahead of its congestion map. */
	if (frame.hdr.flags != RDSX_FLAG_CONG_MAP)
		return frame.kind == RDSX_FRAME_FRAGMENT && frame.hdr.seq ? 0 : -EPROTO;
	if (frame.kind != RDSX_FRAME_FRAGMENT)
		return -EPROTO;

	if (!rdsx_tcp_tagged(header) || revision < header->reserved[1] ||
	    revision < RDSX_TCP_REVISION_LOWEST)
		return 0;
	hello->revision = revision;
	hello->incarnation = frame.ack;
	hello->features = frame.hdr.seq & RDSX_CORE_FEATURES;
	hello->paused = header->credit & RDSX_HELLO_PAUSED;
	hello->extended = header->credit & RDSX_HELLO_EXTENDED;
	return hello->incarnation ? 0 : -EPROTO;
}

static void rdsx_tcp_tag_header(struct rdsx_header *header)
{
	header->control = RDSX_TAG >> 8;
	header->hints = RDSX_TAG & 0xff;
	header->reserved[0] = RDSX_TCP_REVISION_HIGHEST;
	header->reserved[1] = RDSX_TCP_REVISION_LOWEST;
	rdsx_header_checksum(header);
}

/* Adds the hello to @header, which must be that of a congestion map. */
void rdsx_tcp_hello_build(struct rdsx_header *header, u64 incarnation)
{
	header->seq = cpu_to_be64(RDSX_CORE_FEATURES);
	header->ack = cpu_to_be64(incarnation);
	header->credit = RDSX_HELLO_EXTENDED;
	rdsx_tcp_tag_header(header);
}

/* Builds the only header of a stream that carries no data, or the first of one that has a key. */
void rdsx_tcp_role_build(struct rdsx_header *header, enum rdsx_tcp_role role)
{
	*header = (struct rdsx_header) { .flags = RDSX_FLAG_CONTROL, .credit = role };
	if (role == RDSX_TCP_ROLE_KEY)
		header->len = cpu_to_be32(RDSX_ROLE_KEY_LEN);
	rdsx_tcp_tag_header(header);
}
