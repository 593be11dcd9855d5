/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wire format over IPv4, written out a second time. It shares nothing with
 * the modules' headers, so that a change to those shows as a failure here.
 */
#ifndef PEER_PROTOCOL_H
#define PEER_PROTOCOL_H

#include <linux/types.h>

#define CM_PORT		18634
#define STREAM_PORT	16385
#define JOIN_PORT	16386	/* on TCP */
#define JOIN_SPORT_MIN	665
#define JOIN_SPORT_MAX	1023
#define TAG		0xa73c
#define TERMS_MAGIC	0x72647378

#define HEADER_BYTES	48
#define FRAGMENT_BYTES	4096
#define PLAIN_FRAME	(HEADER_BYTES + FRAGMENT_BYTES)
#define DATAGRAM_MAX	(1 << 20)
/* UEK sends up to a page more. */
#define RECEIVED_MAX	(DATAGRAM_MAX + 65536)
#define MAP_BYTES	8192
#define BUNDLE_ENTRIES	256
#define LANES		8
#define ATOMIC_BYTES	32

#define KEY_BYTES	32
#define SEAL_BYTES	16	/* the tag of an encrypted message */
#define MESSAGE_BYTES	52	/* each message of the handshake that proves a key */
#define RECORD_MAX	16368
#define RECORD_HEAD	(2 + SEAL_BYTES)

enum {
	FLAG_MAP = 0x01, FLAG_ACK_REQUIRED = 0x02, FLAG_RETRANSMITTED = 0x04, FLAG_TRANSFER = 0x20,
	FLAG_BUNDLE = 0x40, FLAG_CONTROL = 0x80,
};

enum { HINT_STARVED = 0x01 };
enum { HELLO = 1, PROBE, PAUSE, RESUME, PORTS, RECLAIM, TAKE = 10 };
/* This peer has the features of the first release. The host also offers later ones. */
enum { CREDITS = 1, LARGE = 2, BUNDLES = 4, ELASTIC = 8, ALL_FEATURES = 15, HOST_FEATURES = 2047 };
enum { JOINS = 0x80, TRANSFERS = 0x100, CLOSES = 0x400 };
enum { JOIN_NO_LINK = 0x01 };
/* The source port of a transfer, and the status that is the destination port of a result. */
enum { READ = 1, WRITE, FADD, CSWP, MASKED_FADD, MASKED_CSWP, RESULT = 255 };
enum { REMOTE_ERROR = 1 };
enum { TRANSPORT_IB, TRANSPORT_IWARP, TRANSPORT_TCP };
enum { REFUSE_VERSION = 2, REFUSE_ADDRESS = 3 };
enum { REFUSE_ANSWER = 6, REFUSE_KEY_NEEDED, REFUSE_NO_KEY, REFUSE_WRONG_KEY };
enum { ROLE_CONNECT_BACK = 1, ROLE_NAT, ROLE_KEY, ROLE_KEY_NEEDED, ROLE_NO_KEY, ROLE_WRONG_KEY };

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
	__u8	flags;
	__u8	generation;
	__u8	reserved[6];
};

/* It takes a greeting's place in a request, and begins a stream to JOIN_PORT. */
struct join {
	__be16		tag;
	__u8		revision;
	__u8		flags;
	__u8		tos;
	__u8		transport;
	__u8		lane;
	__u8		zero;
	/* Each address is v4-mapped, and follows a byte 0xff and seven zeroes. */
	struct {
		__u8	no_version;
		__u8	zero[17];
		__be16	mapped;
		__be32	addr;
	} from, to;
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
		__u8		message[MESSAGE_BYTES];	/* with REFUSE_ANSWER */
	} reject;
	__u8 sealed_reply[sizeof(struct greeting) + sizeof(struct terms) + SEAL_BYTES];
};

_Static_assert(sizeof(struct header) == HEADER_BYTES && sizeof(struct entry) == 12 &&
	       sizeof(struct greeting) == 32 && sizeof(struct terms) == 32 &&
	       sizeof(struct join) == 56, "padding");

#endif
