/* SPDX-License-Identifier: GPL-2.0 */
/* What the peer can ask of the witness on the host under test, over TCP. */
#ifndef PEER_WITNESS_H
#define PEER_WITNESS_H

#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>

#define READER_PORT	4000
#define READER_LIMIT	16384
/* A numbered datagram has this plus its number for a port, so an empty one has a number too. */
#define NUMBERED_PORT	5000
#define PATTERN_MAX	(1088 * 1024)
#define REGION_BYTES	4096

/* The early region is as old as the witness. The late one is made when it is first asked for. */
enum { EARLY_REGION, LATE_REGION, REGIONS };

enum verb {
	ASK_COUNTER,	/* the value of the counter @name */
	ASK_LOGGED,	/* how many lines of the kernel's log have the text @name */
	ASK_REOPEN,	/* replace the socket on READER_PORT by one with the TOS @first */
	ASK_UNREAD,	/* how many datagrams wait in that socket */
	ASK_UNACKED,	/* how many the host holds for the peer, at the TOS @first */
	ASK_SEND,	/* send @count datagrams of @len bytes, numbered from @first */
	ASK_READ,	/* read such datagrams; how many came right before one did not */
	ASK_CONNS,	/* how many connections the host has, to anybody and in any state */
	ASK_LINKS,	/* how many of those between the witness and the peer are up */
	ASK_REASON,	/* why the last link to the peer ended, at the TOS @first */
	ASK_REGION,	/* fill the region @first with the pattern @count; its rkey */
	ASK_HOLDS,	/* whether the region @first holds the pattern @count */
	ASK_SLAB,	/* the KiB of the kernel's slabs that it cannot reclaim */
};

/* The answer is an int64_t, negative for an errno. */
struct question {
	uint32_t	verb;
	uint32_t	first;
	uint32_t	count;
	uint32_t	len;
	char		name[32];
};

const uint8_t *pattern(uint32_t number);

/* witness-conns.c */
int64_t answer_conns(const struct question *q, struct in_addr here, struct in_addr peer);

/* witness-regions.c */
int64_t answer_regions(const struct question *q, struct sockaddr_in here);

static inline struct sockaddr_in parse_addr(const char *text, int port)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (inet_pton(AF_INET, text, &addr.sin_addr) != 1)
		errx(2, "'%s' is no IPv4 address", text);
	return addr;
}

#endif
