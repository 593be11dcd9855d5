// SPDX-License-Identifier: GPL-2.0
/*
 * Building and parsing the CM private data and the capabilities. Nothing here trusts the peer
 * or touches kernel state.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <net/rdsx/credit.h>
#include <net/rdsx/wire.h>

#include "handshake.h"

#define RDSX_CAPS_MAGIC		0x72647378	/* "rdsx" */
#define RDSX_CAPS_PAUSED	0x01

#define RDS_MAJOR		4
#define RDS_MINOR		1
#define RDS_MINORS		(BIT(0) | BIT(1))

/* The tag identifies an rdsx peer. It lies in bytes that the kernel's RDS leaves as padding. */
struct rdsx_wire_tag {
	__be16	magic;
	u8	highest;
	u8	lowest;
};

/* The private data of a REQ or REP, after the sender's and the recipient's address. */
struct rdsx_wire_conn_priv {
	u8			major;
	u8			minor;
	__be16			minors;
	u8			tos;
	u8			reserved[3];
	/* @ack and @credit are always 0: the kernel's RDS would act on them, to our harm. */
	__be64			ack;
	__be32			credit;
	struct rdsx_wire_tag	tag;
};

struct rdsx_wire_reject {
	/* The kernel's RDS never connects again if this word is above 1. */
	__be32			zero;
	struct rdsx_wire_tag	tag;
	__be32			reason;
};

struct rdsx_wire_caps {
	__be32	magic;
	__be32	features;
	__be32	frame_size;
	__be16	credits;
	__be16	max_window;
	__be64	incarnation;
	u8	flags;
	u8	generation;
	u8	reserved[6];
};

static size_t rdsx_verbs_addr_bytes(bool ipv6)
{
	return ipv6 ? sizeof(struct in6_addr) : sizeof(__be32);
}

static size_t rdsx_verbs_conn_priv_bytes(bool ipv6)
{
	return 2 * rdsx_verbs_addr_bytes(ipv6) + sizeof(struct rdsx_wire_conn_priv);
}

static struct rdsx_wire_tag rdsx_verbs_make_tag(u8 highest, u8 lowest)
{
	return (struct rdsx_wire_tag) { cpu_to_be16(RDSX_TAG), highest, lowest };
}

static size_t rdsx_verbs_conn_priv_put(void *data, const struct in6_addr *from,
				       const struct in6_addr *to,
				       const struct rdsx_wire_conn_priv *wire, bool ipv6)
{
	size_t bytes = rdsx_verbs_addr_bytes(ipv6), skip = sizeof(*from) - bytes;

	memcpy(data, from->s6_addr + skip, bytes);
	memcpy(data + bytes, to->s6_addr + skip, bytes);
	memcpy(data + 2 * bytes, wire, sizeof(*wire));
	return rdsx_verbs_conn_priv_bytes(ipv6);
}

static void rdsx_verbs_addr_get(struct in6_addr *addr, const void *data, bool ipv6)
{
	size_t bytes = rdsx_verbs_addr_bytes(ipv6);

	*addr = (struct in6_addr) { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	memcpy(addr->s6_addr + sizeof(*addr) - bytes, data, bytes);
}

static int rdsx_verbs_conn_priv_get(struct rdsx_conn_priv *priv, struct rdsx_wire_conn_priv *wire,
				    const void *data, size_t len, bool ipv6)
{
	size_t bytes = rdsx_verbs_addr_bytes(ipv6);

	/* The private data of a 32-bit kernel's RDS ends before the tag: it has no padding. */
	if (len < rdsx_verbs_conn_priv_bytes(ipv6) - sizeof(wire->tag))
		return -EPROTO;
	memset(wire, 0, sizeof(*wire));
	memcpy(wire, data + 2 * bytes, min(len - 2 * bytes, sizeof(*wire)));

	rdsx_verbs_addr_get(&priv->from, data, ipv6);
	rdsx_verbs_addr_get(&priv->to, data + bytes, ipv6);
	priv->tos = wire->tos;
	priv->major = wire->major;
	priv->minor = wire->minor;
	priv->revision = 0;
	return 0;
}

/* Return: the highest revision that we share with the tag's sender, or 0. */
static u8 rdsx_verbs_tag_revision(const struct rdsx_wire_tag *tag)
{
	u8 revision = min_t(u8, tag->highest, RDSX_REVISION_HIGHEST);

	if (be16_to_cpu(tag->magic) != RDSX_TAG || revision < tag->lowest ||
	    revision < RDSX_REVISION_LOWEST)
		return 0;
	return revision;
}

/* Only the addresses and TOS of @request are sent. A revision other than 0 offers all of ours. */
size_t rdsx_verbs_request_build(void *data, const struct rdsx_conn_priv *request, bool ipv6)
{
	struct rdsx_wire_conn_priv wire = {
		.major = RDS_MAJOR,
		.minor = RDS_MINOR,
		.minors = cpu_to_be16(RDS_MINORS),
		.tos = request->tos,
	};

	if (request->revision)
		wire.tag = rdsx_verbs_make_tag(RDSX_REVISION_HIGHEST, RDSX_REVISION_LOWEST);
	return rdsx_verbs_conn_priv_put(data, &request->from, &request->to, &wire, ipv6);
}

/*
 * The version and the revision in @request are set to those that the REP must carry.
 * Return: 0, -EPROTO, or -EPROTONOSUPPORT if we share no version of RDS.
 */
int rdsx_verbs_request_parse(struct rdsx_conn_priv *request, const void *data, size_t len,
			     bool ipv6)
{
	struct rdsx_wire_conn_priv wire;
	u16 minors;

	if (rdsx_verbs_conn_priv_get(request, &wire, data, len, ipv6))
		return -EPROTO;
	request->revision = rdsx_verbs_tag_revision(&wire.tag);
	if (wire.major == 3 && wire.minor == 1)
		return 0;

	minors = wire.major ? be16_to_cpu(wire.minors) & RDS_MINORS : BIT(0);
	if ((wire.major && wire.major != RDS_MAJOR) || !minors)
		return -EPROTONOSUPPORT;
	request->major = RDS_MAJOR;
	request->minor = minors & BIT(1) ? 1 : 0;
	return 0;
}

/* A JOIN is answered like a tagged REQ on the same addresses. */
void rdsx_verbs_request_of_join(struct rdsx_conn_priv *request, const struct in6_addr *from,
				const struct in6_addr *to, u8 tos)
{
	*request = (struct rdsx_conn_priv) {
		.from = *from,
		.to = *to,
		.tos = tos,
		.major = RDS_MAJOR,
		.minor = RDS_MINOR,
		.revision = RDSX_REVISION_LOWEST,
	};
}

/* Builds the REP to a parsed REQ. The REP includes @caps if @request has a revision. */
size_t rdsx_verbs_reply_build(void *data, const struct rdsx_conn_priv *request,
			      const struct rdsx_caps *caps, bool ipv6)
{
	struct rdsx_wire_conn_priv wire = {
		.major = request->major,
		.minor = request->minor,
		.minors = cpu_to_be16(RDS_MINORS),
		.tos = request->tos,
	};
	size_t len;

	if (request->revision)
		wire.tag = rdsx_verbs_make_tag(request->revision, request->revision);
	len = rdsx_verbs_conn_priv_put(data, &request->to, &request->from, &wire, ipv6);
	return request->revision ? len + rdsx_verbs_caps_build(data + len, caps) : len;
}

/*
 * @caps are valid if the reply has a revision.
 * Return: 0, -EPROTO, or -EPROTONOSUPPORT if we share no version.
 */
int rdsx_verbs_reply_parse(struct rdsx_conn_priv *reply, struct rdsx_caps *caps, const void *data,
			   size_t len, bool ipv6)
{
	size_t bytes = rdsx_verbs_conn_priv_bytes(ipv6);
	struct rdsx_wire_conn_priv wire;
	int err;

	if (rdsx_verbs_conn_priv_get(reply, &wire, data, len, ipv6))
		return -EPROTO;
	if (wire.major && (wire.major < 3 || (wire.major == 3 && wire.minor < 1)))
		return -EPROTONOSUPPORT;
	if (be16_to_cpu(wire.tag.magic) != RDSX_TAG)
		return 0;

	err = rdsx_verbs_caps_parse(caps, data + bytes, len - min(len, bytes));
	/* Without the capabilities' magic number, the padding matched the tag by accident. */
	if (err)
		return err == -ENOMSG ? 0 : err;
	reply->revision = rdsx_verbs_tag_revision(&wire.tag);
	return reply->revision == wire.tag.highest && reply->revision ? 0 : -EPROTONOSUPPORT;
}

size_t rdsx_verbs_reject_build(void *data, enum rdsx_reject_reason reason)
{
	struct rdsx_wire_reject wire = {
		.tag = rdsx_verbs_make_tag(RDSX_REVISION_HIGHEST, RDSX_REVISION_LOWEST),
		.reason = cpu_to_be32(reason),
	};

	memcpy(data, &wire, sizeof(wire));
	return sizeof(wire);
}

/* Return: an enum rdsx_reject_reason, or 0 if the REJ does not come from an rdsx peer. */
u32 rdsx_verbs_reject_parse(const void *data, size_t len)
{
	struct rdsx_wire_reject wire;

	if (!data || len < sizeof(wire))
		return 0;
	memcpy(&wire, data, sizeof(wire));
	return be16_to_cpu(wire.tag.magic) == RDSX_TAG ? be32_to_cpu(wire.reason) : 0;
}

size_t rdsx_verbs_caps_build(void *data, const struct rdsx_caps *caps)
{
	struct rdsx_wire_caps wire = {
		.magic = cpu_to_be32(RDSX_CAPS_MAGIC),
		.features = cpu_to_be32(caps->features),
		.frame_size = cpu_to_be32(caps->frame_size),
		.credits = cpu_to_be16(caps->credits),
		.max_window = cpu_to_be16(caps->max_window),
		.incarnation = cpu_to_be64(caps->incarnation),
		.flags = caps->paused ? RDSX_CAPS_PAUSED : 0,
		.generation = caps->generation,
	};

	BUILD_BUG_ON(sizeof(wire) != RDSX_CAPS_BYTES);
	memcpy(data, &wire, sizeof(wire));
	return sizeof(wire);
}

/* Return: 0, -ENOMSG if @data holds no capabilities, or -EPROTO if they are unusable. */
int rdsx_verbs_caps_parse(struct rdsx_caps *caps, const void *data, size_t len)
{
	struct rdsx_wire_caps wire;

	if (len < sizeof(wire))
		return -ENOMSG;
	memcpy(&wire, data, sizeof(wire));
	if (be32_to_cpu(wire.magic) != RDSX_CAPS_MAGIC)
		return -ENOMSG;

	caps->features = be32_to_cpu(wire.features);
	caps->frame_size = be32_to_cpu(wire.frame_size);
	caps->credits = be16_to_cpu(wire.credits);
	caps->max_window = be16_to_cpu(wire.max_window);
	caps->incarnation = be64_to_cpu(wire.incarnation);
	caps->paused = wire.flags & RDSX_CAPS_PAUSED;
	caps->generation = wire.generation;

	if (!(caps->features & RDSX_FEATURE_CREDITS) || !caps->incarnation ||
	    caps->frame_size < sizeof(struct rdsx_header) + RDSX_FRAGMENT_BYTES ||
	    caps->credits < RDSX_WINDOW_MIN || caps->credits > caps->max_window ||
	    caps->max_window > RDSX_WINDOW_MAX)
		return -EPROTO;
	return 0;
}

/* Return: the size of a REP that has capabilities. A CM may pad the private data. */
size_t rdsx_verbs_reply_bytes(bool ipv6)
{
	return rdsx_verbs_conn_priv_bytes(ipv6) + RDSX_CAPS_BYTES;
}

/* This fills the 56 bytes that a REQ has on InfiniBand. */
struct rdsx_wire_key_req {
	u8	message[RDSX_KEY_MESSAGE_BYTES];
	u8	id[3];
	u8	displaced;	/* the byte of @message whose place the mark has */
};

static size_t rdsx_verbs_major_offset(bool ipv6)
{
	return 2 * rdsx_verbs_addr_bytes(ipv6) + offsetof(struct rdsx_wire_conn_priv, major);
}

size_t rdsx_verbs_key_req_build(void *data, const struct rdsx_key_req *req, bool ipv6)
{
	struct rdsx_wire_key_req wire;

	memcpy(wire.message, req->message, sizeof(wire.message));
	put_unaligned_be24(req->id, wire.id);
	wire.displaced = wire.message[rdsx_verbs_major_offset(ipv6)];
	wire.message[rdsx_verbs_major_offset(ipv6)] = req->mark;
	memcpy(data, &wire, sizeof(wire));
	return sizeof(wire);
}

/* Return: whether @data is a REQ of a key's handshake. */
bool rdsx_verbs_key_req_parse(struct rdsx_key_req *req, const void *data, size_t len, bool ipv6)
{
	struct rdsx_wire_key_req wire;

	if (len < sizeof(wire))
		return false;
	memcpy(&wire, data, sizeof(wire));
	req->mark = wire.message[rdsx_verbs_major_offset(ipv6)];
	wire.message[rdsx_verbs_major_offset(ipv6)] = wire.displaced;
	memcpy(req->message, wire.message, sizeof(req->message));
	req->id = get_unaligned_be24(wire.id);
	return req->mark == RDSX_MARK_REQUEST || req->mark == RDSX_MARK_CONFIRMATION;
}

size_t rdsx_verbs_answer_build(void *data, const u8 *message)
{
	size_t len = rdsx_verbs_reject_build(data, RDSX_REJECT_ANSWER);

	memcpy(data + len, message, RDSX_KEY_MESSAGE_BYTES);
	return len + RDSX_KEY_MESSAGE_BYTES;
}

/* Return: whether the private data of a REJ or REP is an answer, which is then in @message. */
bool rdsx_verbs_answer_parse(u8 *message, const void *data, size_t len)
{
	if (len < sizeof(struct rdsx_wire_reject) + RDSX_KEY_MESSAGE_BYTES ||
	    rdsx_verbs_reject_parse(data, len) != RDSX_REJECT_ANSWER)
		return false;
	memcpy(message, data + sizeof(struct rdsx_wire_reject), RDSX_KEY_MESSAGE_BYTES);
	return true;
}
