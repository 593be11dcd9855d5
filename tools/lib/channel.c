// SPDX-License-Identifier: GPL-2.0
/* Frames over TCP. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"

#define MAGIC		0x3174737873647200ULL	/* ends with the revision */
#define HEAD_SIZE	(HEAD_WORDS * sizeof(u64))

/* Every frame that is sent carries @digest. A send gives up after @timeout without progress. */
struct channel channel_open(int fd, const union addr *peer, u64 digest, u64 timeout)
{
	return (struct channel){
		.fd = fd, .peer = *peer, .digest = digest, .timeout = timeout, .heard_at = now_ns(),
	};
}

void channel_close(struct channel *channel)
{
	close(channel->fd);
	channel->fd = -1;
	free(channel->body);
	channel->body = NULL;
}

static bool send_all(int fd, const char *data, size_t len, u64 timeout)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	while (len) {
		ssize_t sent = send(fd, data, len, MSG_NOSIGNAL);

		if (sent >= 0) {
			data += sent;
			len -= sent;
		} else if (errno != EAGAIN || !poll_until(&room, 1, now_ns() + timeout)) {
			return false;
		}
	}
	return true;
}

bool channel_send(struct channel *channel, u64 type, const u64 *words, size_t count)
{
	u64 *frame = xcalloc(HEAD_WORDS + count, sizeof(*frame));
	bool sent;
	size_t i;

	frame[HEAD_MAGIC] = htole64(MAGIC);
	frame[HEAD_TYPE] = htole64(type);
	frame[HEAD_DIGEST] = htole64(channel->digest);
	frame[HEAD_COUNT] = htole64(count);
	for (i = 0; i < count; i++)
		frame[HEAD_WORDS + i] = htole64(words[i]);
	sent = send_all(channel->fd, (char *)frame, (HEAD_WORDS + count) * sizeof(*frame),
			channel->timeout);
	free(frame);
	return sent;
}

/* Read the part of the frame that starts at byte @start. Return CHANNEL_FRAME once whole. */
static enum channel_event read_words(struct channel *channel, size_t start, u64 *words,
				     size_t count)
{
	size_t i, end = start + count * sizeof(*words);

	while (channel->have < end) {
		ssize_t got = recv(channel->fd, (char *)words + (channel->have - start),
				   end - channel->have, 0);

		if (got <= 0)
			return got && errno == EAGAIN ? CHANNEL_IDLE : CHANNEL_BROKEN;
		channel->have += got;
		channel->heard_at = now_ns();
	}
	for (i = 0; i < count; i++)
		words[i] = le64toh(words[i]);
	return CHANNEL_FRAME;
}

/*
 * Never blocks. A frame gives CHANNEL_HEAD, on which the caller must check
 * HEAD_COUNT before reading on, and then CHANNEL_FRAME.
 */
enum channel_event channel_read(struct channel *channel)
{
	enum channel_event event;

	if (channel->have < HEAD_SIZE) {
		event = read_words(channel, 0, channel->head, HEAD_WORDS);
		if (event != CHANNEL_FRAME)
			return event;
		return channel->head[HEAD_MAGIC] == MAGIC ? CHANNEL_HEAD : CHANNEL_BROKEN;
	}
	if (channel->have == HEAD_SIZE)
		channel->body = xrealloc(channel->body, channel->head[HEAD_COUNT] * sizeof(u64));
	event = read_words(channel, HEAD_SIZE, channel->body, channel->head[HEAD_COUNT]);
	if (event == CHANNEL_FRAME)
		channel->have = 0;
	return event;
}

/* Like channel_read(), but return CHANNEL_IDLE only at @deadline. */
enum channel_event channel_await(struct channel *channel, u64 deadline)
{
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };
	enum channel_event event;

	do {
		event = channel_read(channel);
	} while (event == CHANNEL_IDLE && poll_until(&readable, 1, deadline));
	return event;
}
