/* SPDX-License-Identifier: GPL-2.0 */
/* A TCP connection that controls a load. A frame is a header and little-endian words. */
#ifndef RDSX_TOOLS_CHANNEL_H
#define RDSX_TOOLS_CHANNEL_H

#include "tcp.h"

enum { HEAD_MAGIC, HEAD_TYPE, HEAD_DIGEST, HEAD_COUNT, HEAD_WORDS };

struct channel {
	int fd;			/* -1 once closed */
	union addr peer;
	u64 digest;		/* of what the two ends must agree on */
	u64 timeout;
	u64 heard_at;
	u64 head[HEAD_WORDS];
	u64 *body;
	size_t have;		/* bytes of the incoming frame */
};

enum channel_event { CHANNEL_IDLE, CHANNEL_HEAD, CHANNEL_FRAME, CHANNEL_BROKEN };

struct channel channel_open(int fd, const union addr *peer, u64 digest, u64 timeout);
void channel_close(struct channel *channel);
bool channel_send(struct channel *channel, u64 type, const u64 *words, size_t count);
enum channel_event channel_read(struct channel *channel);
enum channel_event channel_await(struct channel *channel, u64 deadline);

#endif
