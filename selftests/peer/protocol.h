/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wire format over IPv4, written out a second time. It shares nothing with
 * the modules' headers, so that a change to those shows as a failure here.
 */
#ifndef PEER_PROTOCOL_H
#define PEER_PROTOCOL_H

#include <linux/types.h>

#define CM_PORT		18634
#define TAG		0xa73c
#define TERMS_MAGIC	0x72647378

#define HEADER_BYTES	48
#define FRAGMENT_BYTES	4096
#define PLAIN_FRAME	(HEADER_BYTES + FRAGMENT_BYTES)
#define DATAGRAM_MAX	(1 << 20)
#define MAP_BYTES	8192
#define BUNDLE_ENTRIES	256

enum { FLAG_MAP = 0x01, FLAG_ACK_REQUIRED = 0x02, FLAG_BUNDLE = 0x40, FLAG_CONTROL = 0x80 };
enum { HINT_STARVED = 0x01 };
enum { HELLO = 1, PROBE, PAUSE, RESUME, PORTS, RECLAIM };
/* This peer has the features of the first release. The host also offers RNR and two more. */
enum { CREDITS = 1, LARGE = 2, BUNDLES = 4, ELASTIC = 8, ALL_FEATURES = 15, HOST_FEATURES = 127 };
enum { REFUSE_VERSION = 2, REFUSE_ADDRESS = 3 };

struct header {
	__be64	seq;
	__be64	ack;
	__be32	len;
	__be16	sport;
	__be16	dport;
	__u8	flags;
	__u8	credit;
	__u8	control;
	__u8	hints;
	__u8	reserved[2];
	__be16	checksum;
	__u8	extensions[16];
};

struct entry {
	__be32	seq_offset;
	__be16	sport;
	__be16	dport;
	__be16	len;
	__u8	flags;
	__u8	reserved;
};

struct tag {
	__be16	magic;
	__u8	highest;
	__u8	lowest;
};

/* The private data of a request, and the start of a reply's. */
struct greeting {
	__be32		from;
	__be32		to;
	__u8		major;
	__u8		minor;
	__be16		minors;
	__u8		tos;
	__u8		reserved[3];
	__be64		ack;
	__be32		credit;
	struct tag	tag;
};

struct terms {
	__be32	magic;
	__be32	features;
	__be32	frame_size;
	__be16	credits;
	__be16	max_window;
	__be64	incarnation;
	__be64	reserved;
};

union answer {
	struct {
		struct greeting	greeting;
		struct terms	terms;
	} reply;
	struct {
		__be32		zero;
		struct tag	tag;
		__be32		refusal;
	} reject;
};

_Static_assert(sizeof(struct header) == HEADER_BYTES && sizeof(struct entry) == 12 &&
	       sizeof(struct greeting) == 32 && sizeof(struct terms) == 32, "padding");

#endif
