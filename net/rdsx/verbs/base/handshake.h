/* SPDX-License-Identifier: GPL-2.0 */
/* The CM private data of REQ, REP and REJ. The unit tests compile this header in user space. */
#ifndef _RDSX_HANDSHAKE_H
#define _RDSX_HANDSHAKE_H

#include <linux/bits.h>
#include <linux/in6.h>
#include <linux/types.h>
#include <net/rdsx/wire.h>

#define RDSX_REVISION_LOWEST	1
#define RDSX_REVISION_HIGHEST	1

/* These share a word with RDSX_CORE_FEATURES. */
#define RDSX_FEATURE_CREDITS	BIT(0)
#define RDSX_FEATURE_LARGE	BIT(1)
#define RDSX_FEATURE_BUNDLES	BIT(2)
#define RDSX_FEATURE_ELASTIC	BIT(3)
#define RDSX_FEATURE_SMALL	BIT(9)
#define RDSX_FEATURES		(RDSX_FEATURE_CREDITS | RDSX_FEATURE_LARGE | \
				 RDSX_FEATURE_BUNDLES | RDSX_FEATURE_ELASTIC | \
				 RDSX_FEATURE_SMALL | RDSX_CORE_FEATURES)

#define RDSX_CAPS_BYTES		32
#define RDSX_PRIVATE_DATA_MAX	(56 + RDSX_CAPS_BYTES + RDSX_AUTH_TAG_BYTES)

enum rdsx_reject_reason {
	RDSX_REJECT_BUSY	= 1,
	RDSX_REJECT_VERSION	= 2,
	RDSX_REJECT_ADDRESS	= 3,
	RDSX_REJECT_RESOURCES	= 4,
	RDSX_REJECT_CLAIM	= 5,
	RDSX_REJECT_ANSWER	= 6,	/* no refusal: the answer of a key's handshake follows */
	RDSX_REJECT_KEY_NEEDED	= 7,
	RDSX_REJECT_NO_KEY	= 8,
	RDSX_REJECT_WRONG_KEY	= 9,
};

/* What a REQ of a key's handshake has in the place of the major version. */
#define RDSX_MARK_REQUEST	0xfd
#define RDSX_MARK_CONFIRMATION	0xfe

/* The parsed private data of such a REQ. */
struct rdsx_key_req {
	u8	message[RDSX_KEY_MESSAGE_BYTES];
	u32	id;		/* 24 bits */
	u8	mark;
};

/* The parsed private data of a REQ or REP. An IPv4 address is v4-mapped. */
struct rdsx_conn_priv {
	struct in6_addr	from;
	struct in6_addr	to;
	u8		tos;
	u8		major;
	u8		minor;
	u8		revision;	/* of the rdsx protocol; 0 for plain mode */
};

/* Capabilities: what an rdsx peer can receive. */
struct rdsx_caps {
	u32	features;
	u32	frame_size;
	u16	credits;
	u16	max_window;
	u64	incarnation;
	bool	paused;		/* no data until a RESUME frame */
	u8	generation;	/* of the device, for cookies; 0 from an older rdsx */
};

/* The builders write at most RDSX_PRIVATE_DATA_MAX bytes, and return how many. */
size_t rdsx_verbs_request_build(void *data, const struct rdsx_conn_priv *request, bool ipv6);
size_t rdsx_verbs_reply_build(void *data, const struct rdsx_conn_priv *request,
			      const struct rdsx_caps *caps, bool ipv6);
size_t rdsx_verbs_reject_build(void *data, enum rdsx_reject_reason reason);
size_t rdsx_verbs_caps_build(void *data, const struct rdsx_caps *caps);
size_t rdsx_verbs_key_req_build(void *data, const struct rdsx_key_req *req, bool ipv6);
size_t rdsx_verbs_answer_build(void *data, const u8 *message);

size_t rdsx_verbs_reply_bytes(bool ipv6);
bool rdsx_verbs_key_req_parse(struct rdsx_key_req *req, const void *data, size_t len, bool ipv6);
bool rdsx_verbs_answer_parse(u8 *message, const void *data, size_t len);

int rdsx_verbs_request_parse(struct rdsx_conn_priv *request, const void *data, size_t len,
			     bool ipv6);
void rdsx_verbs_request_of_join(struct rdsx_conn_priv *request, const struct in6_addr *from,
				const struct in6_addr *to, u8 tos);
int rdsx_verbs_reply_parse(struct rdsx_conn_priv *reply, struct rdsx_caps *caps, const void *data,
			   size_t len, bool ipv6);
u32 rdsx_verbs_reject_parse(const void *data, size_t len);
int rdsx_verbs_caps_parse(struct rdsx_caps *caps, const void *data, size_t len);

#endif
