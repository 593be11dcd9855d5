/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDS wire format and its parsers. The parsers keep no state, and also compile in user
 * space. Documentation/internals/wire.md is the specification.
 */
#ifndef _NET_RDSX_WIRE_H
#define _NET_RDSX_WIRE_H

#include <linux/align.h>
#include <linux/bits.h>
#include <linux/in6.h>
#include <linux/kernel.h>
#include <linux/types.h>

#define RDSX_DGRAM_MAX		1048576U
/* UEK sends up to a page more, and would retransmit that for ever. Its pages can have 64 KiB. */
#define RDSX_DGRAM_RECV_MAX	(RDSX_DGRAM_MAX + 65536U)
#define RDSX_CONG_MAP_BYTES	8192U
/* The payload of each fragment but the last: exactly this in plain mode, else at least this. */
#define RDSX_FRAGMENT_BYTES	4096U
/* In rdsx mode it may also be exactly this, which fills a small buffer. */
#define RDSX_SMALL_PAYLOAD	2000U

#define RDSX_PORT_PING		0
#define RDSX_PORT_RESERVED	1

/* An rdsx host identifies itself by these two bytes, where the kernel's RDS has padding. */
#define RDSX_TAG		0xa73c

/* A feature is in force if both sides announce it. Unknown features are ignored. */
#define RDSX_FEATURE_RNR	BIT(4)
#define RDSX_FEATURE_SEGMENTS	BIT(5)
/* The high half of the sender's incarnation changes only when the sender restarts. */
#define RDSX_FEATURE_GENERATION	BIT(6)
#define RDSX_FEATURE_JOIN	BIT(7)
#define RDSX_FEATURE_TRANSFER	BIT(8)
#define RDSX_FEATURE_CLOSE	BIT(10)
/* The core implements these for every transport. The other bits are those of RDMA. */
#define RDSX_CORE_FEATURES	(RDSX_FEATURE_RNR | RDSX_FEATURE_SEGMENTS | \
				 RDSX_FEATURE_GENERATION | RDSX_FEATURE_JOIN | \
				 RDSX_FEATURE_TRANSFER | RDSX_FEATURE_CLOSE)

#define RDSX_FLAG_CONG_MAP	0x01
#define RDSX_FLAG_ACK_REQUIRED	0x02
#define RDSX_FLAG_RETRANSMITTED	0x04
/* Only rdsx peers use these three flags, and the header's control and hints fields. */
#define RDSX_FLAG_TRANSFER	0x20
#define RDSX_FLAG_BUNDLE	0x40
#define RDSX_FLAG_CONTROL	0x80

/* The sender has run out of credits. */
#define RDSX_HINT_STARVED	0x01
/* The sender has no datagram that waits for an ACK. */
#define RDSX_HINT_ALL_ACKED	0x02
/* On a grant: some of the sender's receive buffers hold only RDSX_SMALL_PAYLOAD. */
#define RDSX_HINT_SMALL		0x04

/*
 * A long datagram can travel as segments, each of which the link treats as a datagram of its
 * own. A segment has these bits in the header's control field. Its slot tells it from the
 * segments of other datagrams.
 */
#define RDSX_SEGMENT		0x80
#define RDSX_SEGMENT_FIRST	0x40
#define RDSX_SEGMENT_LAST	0x20
#define RDSX_SEGMENT_SLOTS	8

#define RDSX_EXT_RDMA_KEY	2
#define RDSX_EXT_COOKIE		3
#define RDSX_EXT_PATHS		5

struct rdsx_header {
	__be64	seq;
	__be64	ack;
	__be32	len;
	__be16	sport;
	__be16	dport;
	u8	flags;
	u8	credit;
	u8	control;
	u8	hints;
	u8	reserved[2];
	__sum16	csum;
	u8	ext[16];
};

/* A control frame of any other type counts only for its ACK and its credits. */
enum rdsx_control {
	RDSX_CONTROL_HELLO	= 1,	/* the initiator's capabilities */
	RDSX_CONTROL_PROBE	= 2,	/* heartbeat, or a request for the last ACK */
	RDSX_CONTROL_PAUSE	= 3,	/* start no more datagrams; only older peers send it */
	RDSX_CONTROL_RESUME	= 4,
	RDSX_CONTROL_PORTS	= 5,	/* the congested ports, as ascending __be16 */
	RDSX_CONTROL_RECLAIM	= 6,	/* spend this many (__be16) credits */
	RDSX_CONTROL_TRANSPORT	= 7,	/* TCP: @credit is the sender's default transport */
	RDSX_CONTROL_RNR	= 8,	/* datagram @seq is refused, and so is all until RETRY */
	RDSX_CONTROL_RETRY	= 9,	/* the refused datagrams will come with new numbers */
	RDSX_CONTROL_TAKE	= 10,	/* the sender uses only this link; @seq ranks that choice */
	RDSX_CONTROL_DRAIN	= 11,	/* take this link once no RDMA operation is in flight */
	RDSX_CONTROL_FLUSH	= 12,	/* answer once the QPs of earlier links accept nothing */
	RDSX_CONTROL_FLUSHED	= 13,
	RDSX_CONTROL_CLOSE	= 14,	/* close this link once no RDMA operation is in flight */
	RDSX_CONTROL_OFFER	= 15,	/* @seq is the fingerprint of the sender's first key */
};

#define RDSX_JOIN_BYTES		56
#define RDSX_LANES_MAX		8

/* A parsed JOIN, which names the connection that a link on any path is for. */
struct rdsx_join {
	struct in6_addr	from;
	struct in6_addr	to;
	u8		tos;
	u8		type;
	u8		lane;
	bool		urgent;		/* the sender has no link that works */
};

/* What follows each ciphertext. */
#define RDSX_AUTH_TAG_BYTES	16U
/* The size of each message of a key's handshake: the request, the answer and the confirmation. */
#define RDSX_KEY_MESSAGE_BYTES	52U
#define RDSX_CONFIRMATION_BYTES	(RDSX_KEY_MESSAGE_BYTES - RDSX_AUTH_TAG_BYTES)

/* The parsed payload of a confirmation. Unless the link is @joined, only the TOS counts. */
struct rdsx_confirmation {
	struct rdsx_join	join;
	bool			joined;
};

/* The source port of a transfer's result. That of its request is one more than the opcode. */
#define RDSX_TRANSFER_RESULT	255
/* The most requests that await their results. Together they have at most RDSX_DGRAM_MAX bytes. */
#define RDSX_TRANSFER_DEPTH	16

/* The payload of a request for an atomic. */
struct rdsx_transfer_atomic {
	__be64	compare_add;
	__be64	compare_add_mask;
	__be64	swap;
	__be64	swap_mask;
};

#define RDSX_BUNDLE_ENTRIES	256U

/* The header of a datagram in a bundle. @len bytes follow, zero-padded to a multiple of four. */
struct rdsx_bundle_entry {
	__be32	seq_offset;	/* from the frame's sequence number */
	__be16	sport;
	__be16	dport;
	__be16	len;
	u8	flags;
	u8	reserved;
};

static inline u32 rdsx_bundle_space(u32 len)
{
	return sizeof(struct rdsx_bundle_entry) + ALIGN(len, 4);
}

enum rdsx_frame_kind {
	RDSX_FRAME_ACK,
	RDSX_FRAME_CONTROL,
	RDSX_FRAME_BUNDLE,
	RDSX_FRAME_FRAGMENT,	/* all or part of a datagram or congestion map */
};

/* The parsed header of a datagram, whether it travels alone or in a bundle. */
struct rdsx_dgram_hdr {
	u64	seq;
	u32	len;
	u16	sport;
	u16	dport;
	u8	flags;
	u8	segment;
};

static inline void rdsx_header_fill(struct rdsx_header *header, const struct rdsx_dgram_hdr *hdr)
{
	header->seq = cpu_to_be64(hdr->seq);
	header->len = cpu_to_be32(hdr->len);
	header->sport = cpu_to_be16(hdr->sport);
	header->dport = cpu_to_be16(hdr->dport);
	header->flags = hdr->flags;
	header->control = hdr->segment;
}

/* Fills in @header for a control frame with @len bytes of payload. A probe asks for an ACK. */
static inline void rdsx_header_control(struct rdsx_header *header, enum rdsx_control type, u32 len)
{
	header->len = cpu_to_be32(len);
	header->flags = RDSX_FLAG_CONTROL;
	if (type == RDSX_CONTROL_PROBE)
		header->flags |= RDSX_FLAG_ACK_REQUIRED;
	header->control = type;
}

struct rdsx_frame {
	enum rdsx_frame_kind	kind;
	struct rdsx_dgram_hdr	hdr;
	u64			ack;
	u8			credit;
	u8			control;
	u8			hints;
	u8			tag_bytes;	/* 0, until a transport has set it */
	const u8		*ext;
	const u8		*payload;
	u32			size;
};

struct rdsx_extensions {
	u64	cookie;
	u32	rkey;
	bool	has_cookie;
	bool	has_rkey;
};

void rdsx_header_checksum(struct rdsx_header *header);
int rdsx_frame_parse(struct rdsx_frame *frame, const void *data, u32 size, bool rdsx_peer);
int rdsx_fragment_check(const struct rdsx_frame *frame, const struct rdsx_dgram_hdr *first,
			u32 received, bool rdsx_peer);
const void *rdsx_bundle_next(const struct rdsx_frame *frame, u32 *offset,
			     struct rdsx_dgram_hdr *hdr);
void rdsx_extensions_parse(struct rdsx_extensions *ext, const u8 *area);
void rdsx_extensions_build(u8 *area, const struct rdsx_extensions *ext);
void rdsx_join_build(void *data, const struct rdsx_join *join);
int rdsx_join_parse(struct rdsx_join *join, const void *data, size_t len);
void rdsx_confirmation_build(void *data, const struct rdsx_confirmation *confirmation);
int rdsx_confirmation_parse(struct rdsx_confirmation *confirmation, const void *data);

#endif
