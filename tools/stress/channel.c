// SPDX-License-Identifier: GPL-2.0
/* Frames over TCP. */
#include <endian.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "stress.h"

#define MAGIC		0x3174737873647200ULL	/* ends with the revision */
#define HEAD_SIZE	(HEAD_WORDS * sizeof(u64))

static int tcp_socket(const union addr *addr)
{
	int fd = socket(addr->sa.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int on = 1;

	if (fd < 0)
		die_errno("cannot open a TCP socket");
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

int channel_listen(const union addr *addr)
{
	int fd = tcp_socket(addr);

	if (bind(fd, &addr->sa, addr_len(addr)) || listen(fd, SOMAXCONN))
		die_setup(errno == EADDRINUSE ? "port_in_use" : "system",
			  "cannot listen on %s port %u (--control, --port): %s", addr_str(addr),
			  addr_port(addr), strerror(errno));
	return fd;
}

bool channel_accept(struct channel *channel, int listener)
{
	socklen_t len = sizeof(channel->peer);

	*channel = (struct channel){ .heard_at = now_ns() };
	channel->fd = accept4(listener, &channel->peer.sa, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (channel->fd < 0 && (errno == EMFILE || errno == ENFILE))
		die_errno("cannot accept a control connection");
	return channel->fd >= 0;
}

static int await_connection(int fd, u64 deadline, int signals)
{
	struct pollfd fds[] = { { fd, POLLOUT, 0 }, { signals, POLLIN, 0 } };
	socklen_t len = sizeof(int);
	int err;

	if (!poll_until(fds, ARRAY_SIZE(fds), deadline))
		return -ETIMEDOUT;
	if (fds[1].revents)
		return -EINTR;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &len) ? -errno : -err;
}

/* Try once. Return 0 or a negative errno: -EINTR if @signals became readable. */
int channel_connect(struct channel *channel, const union addr *addr, u64 deadline, int signals)
{
	int err = 0;

	*channel = (struct channel){ .fd = tcp_socket(addr), .peer = *addr };
	if (connect(channel->fd, &addr->sa, addr_len(addr)))
		err = -errno;
	if (err == -EINPROGRESS)
		err = await_connection(channel->fd, deadline, signals);
	if (err)
		channel_close(channel);
	return err;
}

void channel_close(struct channel *channel)
{
	close(channel->fd);
	channel->fd = -1;
	free(channel->body);
	channel->body = NULL;
}

static bool send_all(int fd, const char *data, size_t len)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	while (len) {
		ssize_t sent = send(fd, data, len, MSG_NOSIGNAL);

		if (sent >= 0) {
			data += sent;
			len -= sent;
		} else if (errno != EAGAIN ||
			   !poll_until(&room, 1, now_ns() + 2 * opts.stall_timeout)) {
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
	frame[HEAD_DIGEST] = htole64(options_digest());
	frame[HEAD_COUNT] = htole64(count);
	for (i = 0; i < count; i++)
		frame[HEAD_WORDS + i] = htole64(words[i]);
	sent = send_all(channel->fd, (char *)frame, (HEAD_WORDS + count) * sizeof(*frame));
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
