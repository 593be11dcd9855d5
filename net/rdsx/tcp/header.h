/* SPDX-License-Identifier: GPL-2.0 */
/* The headers of a TCP stream. The unit tests compile this and header.c in user space. */
#ifndef _RDSX_TCP_HEADER_H
#define _RDSX_TCP_HEADER_H

#include <net/rdsx/wire.h>

#define RDSX_TCP_REVISION_LOWEST	1
#define RDSX_TCP_REVISION_HIGHEST	1

/* The purpose of a stream. Each host infers it from the addresses, which NAT can falsify. */
enum rdsx_tcp_role {
	RDSX_TCP_ROLE_DATA,
	RDSX_TCP_ROLE_CONNECT_BACK,
	RDSX_TCP_ROLE_NAT,	/* refused: the acceptor expected the other of the two roles */
	RDSX_TCP_ROLE_KEY,	/* a request or an answer of a key's handshake follows */
	RDSX_TCP_ROLE_KEY_NEEDED,	/* these three are refusals too */
	RDSX_TCP_ROLE_NO_KEY,
	RDSX_TCP_ROLE_WRONG_KEY,
};

/* The parsed first header of a stream. Every member is 0 for a plain peer. */
struct rdsx_tcp_hello {
	u64			incarnation;
	u32			features;
	enum rdsx_tcp_role	role;
	u8			revision;
	bool			paused;		/* no data until a RESUME frame */
	bool			extended;	/* the peer knows roles and TRANSPORT frames */
};

int rdsx_tcp_header_parse(struct rdsx_frame *frame, const struct rdsx_header *header,
			  bool rdsx_peer);
void rdsx_tcp_header_set_npaths(struct rdsx_header *header);
int rdsx_tcp_hello_parse(struct rdsx_tcp_hello *hello, const struct rdsx_header *header);
void rdsx_tcp_hello_build(struct rdsx_header *header, u64 incarnation);
void rdsx_tcp_role_build(struct rdsx_header *header, enum rdsx_tcp_role role);

#endif
