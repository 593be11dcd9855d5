/* SPDX-License-Identifier: GPL-2.0 */
/* One TCP connection of the side channel. A frame is a header and little-endian words. */
#ifndef RDSX_TOOLS_CHANNEL_H
#define RDSX_TOOLS_CHANNEL_H

#include "lib/addr.h"

enum { HEAD_MAGIC, HEAD_TYPE, HEAD_DIGEST, HEAD_COUNT, HEAD_WORDS };

struct channel {
	int fd;			/* -1 once closed */
	union addr peer;
	u64 heard_at;
	u64 head[HEAD_WORDS];
	u64 *body;
	size_t have;		/* bytes of the incoming frame */
};

enum channel_event { CHANNEL_IDLE, CHANNEL_HEAD, CHANNEL_FRAME, CHANNEL_BROKEN };

int channel_listen(const union addr *addr);
bool channel_accept(struct channel *channel, int listener);
int channel_connect(struct channel *channel, const union addr *addr, u64 deadline, int signals);
void channel_close(struct channel *channel);
bool channel_send(struct channel *channel, u64 type, const u64 *words, size_t count);
enum channel_event channel_read(struct channel *channel);

#endif
