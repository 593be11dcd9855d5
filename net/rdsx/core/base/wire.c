// SPDX-License-Identifier: GPL-2.0
/*
 * Frame parsers, and builders for a header's checksum and extensions. Nothing here trusts
 * the peer or touches kernel state.
 */
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <net/checksum.h>
#include <net/rdsx/wire.h>

/* The checksum covers every other field, so the caller fills those in first. */
void rdsx_header_checksum(struct rdsx_header *header)
{
	header->csum = 0;
	header->csum = ip_compute_csum(header, sizeof(*header));
}
EXPORT_SYMBOL_GPL(rdsx_header_checksum);

/* The whole bundle is validated first, so that no datagram of a malformed one is delivered. */
static bool rdsx_bundle_valid(const struct rdsx_frame *frame)
{
	u32 offset = 0, count = 0, last = 0;

	while (offset < frame->size) {
		const struct rdsx_bundle_entry *entry = (const void *)(frame->payload + offset);
		u32 left = frame->size - offset;

		if (left < sizeof(*entry) || left < rdsx_bundle_space(be16_to_cpu(entry->len)))
			return false;
		if (count && be32_to_cpu(entry->seq_offset) <= last)
			return false;
		last = be32_to_cpu(entry->seq_offset);
		offset += rdsx_bundle_space(be16_to_cpu(entry->len));
		count++;
	}
	return count && count <= RDSX_BUNDLE_ENTRIES && frame->hdr.seq + last >= frame->hdr.seq;
}

static bool rdsx_ports_valid(const struct rdsx_frame *frame)
{
	const __be16 *ports = (const void *)frame->payload;
	u32 i;

	for (i = 1; i < frame->size / sizeof(*ports); i++)
		if (be16_to_cpu(ports[i]) <= be16_to_cpu(ports[i - 1]))
			return false;
	return frame->size % sizeof(*ports) == 0;
}

static bool rdsx_control_valid(const struct rdsx_frame *frame)
{
	switch (frame->control) {
	case RDSX_CONTROL_PORTS:
		return rdsx_ports_valid(frame);
	case RDSX_CONTROL_RECLAIM:
		return frame->size >= sizeof(__be16);
	default:
		return true;
	}
}

static bool rdsx_frame_classify(struct rdsx_frame *frame, bool rdsx_peer)
{
	const struct rdsx_dgram_hdr *hdr = &frame->hdr;

	if (rdsx_peer && hdr->flags & RDSX_FLAG_CONTROL) {
		frame->kind = RDSX_FRAME_CONTROL;
		return hdr->len == frame->size && rdsx_control_valid(frame);
	}
	if (rdsx_peer && hdr->flags & RDSX_FLAG_BUNDLE) {
		frame->kind = RDSX_FRAME_BUNDLE;
		return hdr->len == frame->size && rdsx_bundle_valid(frame);
	}
	if (!hdr->sport && !hdr->dport && !frame->size) {
		frame->kind = RDSX_FRAME_ACK;
		return true;
	}
	frame->kind = RDSX_FRAME_FRAGMENT;
	if (hdr->flags & RDSX_FLAG_CONG_MAP)
		return hdr->len == RDSX_CONG_MAP_BYTES;
	return hdr->len <= RDSX_DGRAM_RECV_MAX;
}

/**
 * rdsx_frame_parse - validate and classify one received frame
 * @frame: the result, which points into @data
 * @data: the frame, aligned to 8 bytes
 * @size: the length of @data
 * @rdsx_peer: whether the handshake found an rdsx peer
 *
 * Return: 0, -EBADMSG for a wrong checksum, or -EPROTO.
 */
int rdsx_frame_parse(struct rdsx_frame *frame, const void *data, u32 size, bool rdsx_peer)
{
	const struct rdsx_header *header = data;

	if (size < sizeof(*header))
		return -EPROTO;
	if (header->csum && ip_compute_csum(header, sizeof(*header)))
		return -EBADMSG;

	frame->hdr.seq = be64_to_cpu(header->seq);
	frame->hdr.len = be32_to_cpu(header->len);
	frame->hdr.sport = be16_to_cpu(header->sport);
	frame->hdr.dport = be16_to_cpu(header->dport);
	frame->hdr.flags = header->flags;
	frame->ack = be64_to_cpu(header->ack);
	frame->credit = rdsx_peer ? header->credit : 0;
	frame->control = rdsx_peer ? header->control : 0;
	frame->hdr.segment = frame->control;
	frame->hints = rdsx_peer ? header->hints : 0;
	frame->tag_bytes = 0;
	frame->ext = header->ext;
	frame->payload = data + sizeof(*header);
	frame->size = size - sizeof(*header);

	return rdsx_frame_classify(frame, rdsx_peer) ? 0 : -EPROTO;
}
EXPORT_SYMBOL_GPL(rdsx_frame_parse);

/**
 * rdsx_fragment_check - check that a fragment continues a datagram
 * @frame: a frame of the kind RDSX_FRAME_FRAGMENT
 * @first: the parsed header of the datagram's first fragment, which may be @frame
 * @received: bytes of the datagram that came before @frame
 * @rdsx_peer: whether the handshake found an rdsx peer
 *
 * Return: how many bytes of the payload belong to the datagram, or -EPROTO.
 */
int rdsx_fragment_check(const struct rdsx_frame *frame, const struct rdsx_dgram_hdr *first,
			u32 received, bool rdsx_peer)
{
	const struct rdsx_dgram_hdr *hdr = &frame->hdr;
	u32 left = first->len - received, with_tag = frame->size + frame->tag_bytes;

	if (hdr->seq != first->seq || hdr->len != first->len ||
	    hdr->sport != first->sport || hdr->dport != first->dport)
		return -EPROTO;
	if (frame->size < left && with_tag < RDSX_FRAGMENT_BYTES &&
	    !(rdsx_peer && with_tag == RDSX_SMALL_PAYLOAD))
		return -EPROTO;
	/* The kernel's RDS ignores excess bytes, so stacks derived from it may send some. */
	if (rdsx_peer && frame->size > left)
		return -EPROTO;
	return min(frame->size, left);
}
EXPORT_SYMBOL_GPL(rdsx_fragment_check);

/**
 * rdsx_bundle_next - read one datagram of a bundle
 * @frame: a bundle that rdsx_frame_parse() has accepted
 * @offset: the offset of the entry, initially 0; advanced to the next entry
 * @hdr: receives the datagram's parsed header
 *
 * Return: the datagram's payload, or NULL at the end.
 */
const void *rdsx_bundle_next(const struct rdsx_frame *frame, u32 *offset,
			     struct rdsx_dgram_hdr *hdr)
{
	const struct rdsx_bundle_entry *entry = (const void *)(frame->payload + *offset);

	if (*offset >= frame->size)
		return NULL;
	hdr->seq = frame->hdr.seq + be32_to_cpu(entry->seq_offset);
	hdr->len = be16_to_cpu(entry->len);
	hdr->sport = be16_to_cpu(entry->sport);
	hdr->dport = be16_to_cpu(entry->dport);
	hdr->flags = entry->flags & RDSX_FLAG_RETRANSMITTED;
	hdr->segment = 0;
	*offset += rdsx_bundle_space(hdr->len);
	return entry + 1;
}
EXPORT_SYMBOL_GPL(rdsx_bundle_next);

/*
 * An extension's type implies its length, so an unknown type ends the list
 * just as type 0 or an overrun does.
 */
void rdsx_extensions_parse(struct rdsx_extensions *ext, const u8 *area)
{
	static const u8 lengths[] = { 0, 4, 4, 8, 8, 2, 4, 4, 1, 8 };
	const u8 *end = area + sizeof_field(struct rdsx_header, ext);

	memset(ext, 0, sizeof(*ext));
	while (area < end) {
		u8 type = *area++;

		if (!type || type >= ARRAY_SIZE(lengths) || lengths[type] > end - area)
			return;
		if (type == RDSX_EXT_RDMA_KEY) {
			ext->has_rkey = true;
			ext->rkey = get_unaligned_be32(area);
		} else if (type == RDSX_EXT_COOKIE) {
			ext->has_cookie = true;
			ext->cookie = get_unaligned_be32(area) |
				      (u64)get_unaligned_be32(area + 4) << 32;
		}
		area += lengths[type];
	}
}
EXPORT_SYMBOL_GPL(rdsx_extensions_parse);

/* @area is the ext field of a header, which the caller has zeroed. */
void rdsx_extensions_build(u8 *area, const struct rdsx_extensions *ext)
{
	if (ext->has_rkey) {
		*area++ = RDSX_EXT_RDMA_KEY;
		put_unaligned_be32(ext->rkey, area);
		area += sizeof(ext->rkey);
	}
	if (ext->has_cookie) {
		*area++ = RDSX_EXT_COOKIE;
		put_unaligned_be32(ext->cookie, area);
		put_unaligned_be32(ext->cookie >> 32, area + 4);
	}
}
EXPORT_SYMBOL_GPL(rdsx_extensions_build);

#define RDSX_JOIN_REVISION	1
#define RDSX_JOIN_URGENT	0x01
#define RDSX_JOIN_VERSION	0xff

/*
 * On RDMA a JOIN goes to the usual port. @version and @version6 lie where a host that knows
 * no JOIN reads the major version of RDS, so that host rejects it and disturbs no link.
 */
struct rdsx_wire_join {
	__be16		tag;
	u8		revision;
	u8		flags;
	u8		tos;
	u8		type;
	u8		lane;
	u8		reserved;
	u8		version;
	u8		reserved2[7];
	struct in6_addr	from;
	u8		version6;
	u8		reserved3[7];
	struct in6_addr	to;
};

/* Writes RDSX_JOIN_BYTES. */
void rdsx_join_build(void *data, const struct rdsx_join *join)
{
	struct rdsx_wire_join wire = {
		.tag = cpu_to_be16(RDSX_TAG),
		.revision = RDSX_JOIN_REVISION,
		.flags = join->urgent ? RDSX_JOIN_URGENT : 0,
		.tos = join->tos,
		.type = join->type,
		.lane = join->lane,
		.version = RDSX_JOIN_VERSION,
		.from = join->from,
		.version6 = RDSX_JOIN_VERSION,
		.to = join->to,
	};

	BUILD_BUG_ON(sizeof(wire) != RDSX_JOIN_BYTES);
	memcpy(data, &wire, sizeof(wire));
}

/* Return: 0, -ENOMSG if @data is no JOIN, or -EPROTO if it is one that we cannot use. */
int rdsx_join_parse(struct rdsx_join *join, const void *data, size_t len)
{
	struct rdsx_wire_join wire;

	if (len < sizeof(wire))
		return -ENOMSG;
	memcpy(&wire, data, sizeof(wire));
	if (be16_to_cpu(wire.tag) != RDSX_TAG || wire.version != RDSX_JOIN_VERSION ||
	    wire.version6 != RDSX_JOIN_VERSION)
		return -ENOMSG;

	join->from = wire.from;
	join->to = wire.to;
	join->tos = wire.tos;
	join->type = wire.type;
	join->lane = wire.lane;
	join->urgent = wire.flags & RDSX_JOIN_URGENT;
	return wire.revision == RDSX_JOIN_REVISION && wire.lane < RDSX_LANES_MAX ? 0 : -EPROTO;
}
EXPORT_SYMBOL_GPL(rdsx_join_parse);

#define RDSX_CONFIRMATION_JOINED	0x01
#define RDSX_CONFIRMATION_URGENT	0x02

struct rdsx_wire_confirmation {
	u8		flags;
	u8		tos;
	u8		type;
	u8		lane;
	struct in6_addr	from;
	struct in6_addr	to;
};

/* Writes RDSX_CONFIRMATION_BYTES. */
void rdsx_confirmation_build(void *data, const struct rdsx_confirmation *confirmation)
{
	const struct rdsx_join *join = &confirmation->join;
	struct rdsx_wire_confirmation wire = {
		.flags = (confirmation->joined ? RDSX_CONFIRMATION_JOINED : 0) |
			 (join->urgent ? RDSX_CONFIRMATION_URGENT : 0),
		.tos = join->tos,
		.type = join->type,
		.lane = join->lane,
		.from = join->from,
		.to = join->to,
	};

	BUILD_BUG_ON(sizeof(wire) != RDSX_CONFIRMATION_BYTES);
	memcpy(data, &wire, sizeof(wire));
}

/* Reads RDSX_CONFIRMATION_BYTES. Return: 0 or -EPROTO. */
int rdsx_confirmation_parse(struct rdsx_confirmation *confirmation, const void *data)
{
	struct rdsx_wire_confirmation wire;

	memcpy(&wire, data, sizeof(wire));
	confirmation->joined = wire.flags & RDSX_CONFIRMATION_JOINED;
	confirmation->join = (struct rdsx_join) {
		.from = wire.from,
		.to = wire.to,
		.tos = wire.tos,
		.type = wire.type,
		.lane = wire.lane,
		.urgent = wire.flags & RDSX_CONFIRMATION_URGENT,
	};
	return confirmation->joined && wire.lane >= RDSX_LANES_MAX ? -EPROTO : 0;
}
