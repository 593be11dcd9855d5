// SPDX-License-Identifier: GPL-2.0
/* A TCP stream to the host, which takes the place of a queue pair. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "peer.h"

/* An earlier case's port can still be in TIME-WAIT. */
static void bind_port(struct link *link, bool low_port)
{
	struct sockaddr_in local = link->local;

	for (int port = JOIN_SPORT_MAX; port >= JOIN_SPORT_MIN; port--) {
		local.sin_port = htons(low_port ? port : 0);
		if (!bind(link->fd, (struct sockaddr *)&local, sizeof(local)))
			return;
	}
	fail("bind: %s", strerror(errno));
}

void stream_adopt(struct link *link, int fd)
{
	struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };

	link->fd = fd;
	EXPECT(link->fd >= 0);
	EXPECT(!setsockopt(link->fd, SOL_TCP, TCP_NODELAY, &(int) { 1 }, sizeof(int)));
	EXPECT(!setsockopt(link->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	link->state = UP;
}

/* From a privileged port if @low_port. */
void stream_dial(struct link *link, bool low_port)
{
	stream_adopt(link, socket(AF_INET, SOCK_STREAM, 0));
	bind_port(link, low_port);
	if (connect(link->fd, (struct sockaddr *)&link->host, sizeof(link->host)))
		fail("connect: %s", strerror(errno));
}

/* Sends the link's JOIN. */
void stream_connect(struct link *link, bool low_port)
{
	stream_dial(link, low_port);
	stream_write(link, &link->join, sizeof(link->join));
}

void stream_close(struct link *link)
{
	if (link->fd >= 0)
		close(link->fd);
	link->fd = -1;
}

/* The host may have hung up, which the next poll finds. */
void stream_write(struct link *link, const void *data, size_t len)
{
	if (send(link->fd, data, len, MSG_NOSIGNAL) < 0)
		EXPECT(errno == EPIPE || errno == ECONNRESET);
}

/* Takes the bytes as they come. Returns false if the stream ends first. */
bool stream_read(struct link *link, void *data, size_t len)
{
	ssize_t got = len ? recv(link->fd, data, len, MSG_WAITALL) : 0;

	EXPECT(got >= 0 || errno == ECONNRESET);
	if (got != (ssize_t)len)
		link->state = CLOSED;
	return link->state == UP;
}

static bool read_all(struct link *link, void *data, size_t len)
{
	return link->encrypted ? read_records(link, data, len) : stream_read(link, data, len);
}

static void take_frame(struct link *link, const struct header *header, const uint8_t *payload)
{
	struct seen *seen = &link->seen;

	/* The first header has the hello in place of its numbers. */
	if (seen->frames++)
		seen->ack = be64toh(header->ack);
	if (header->flags & FLAG_MAP) {
		seen->maps++;
	} else if (header->flags & FLAG_TRANSFER) {
		take_result(link, header);
	} else if (header->flags & FLAG_CONTROL) {
		seen->takes += header->control == TAKE;
	} else if (be16toh(header->dport) == PING_PORT) {
		seen->seq = be64toh(header->seq);
		seen->pongs++;
	} else if (be16toh(header->sport) == READER_PORT) {
		expect_equal("a datagram's port", be16toh(header->dport),
			     NUMBERED_PORT + seen->numbered);
		EXPECT(!memcmp(payload, pattern(seen->numbered++), be32toh(header->len)));
		seen->seq = be64toh(header->seq);
		seen->numbered_bytes += be32toh(header->len);
	}
}

/* Waits for a frame or the end of the stream. Returns false at the deadline. */
bool stream_poll(struct link *link, int64_t deadline)
{
	int64_t left = deadline - now_ms();
	uint8_t payload[MAP_BYTES];
	struct header header;

	if (link->clear_taken == link->clear_len &&
	    (left <= 0 || poll(&(struct pollfd) { link->fd, POLLIN, 0 }, 1, left) <= 0))
		return false;
	if (!read_all(link, &header, sizeof(header)))
		return true;
	expect_range("a frame's length", be32toh(header.len), 0, sizeof(payload));
	if (read_all(link, payload, be32toh(header.len)))
		take_frame(link, &header, payload);
	return true;
}

/* The hello: an empty congestion map, whose header has the features and the incarnation. */
void stream_greet(struct link *link)
{
	static const uint8_t map[MAP_BYTES];
	struct header hello = {
		.seq = htobe64(JOINS | TRANSFERS | (be32toh(link->terms.features) & CLOSES)),
		.ack = link->terms.incarnation,
		.len = htobe32(MAP_BYTES), .flags = FLAG_MAP,
		.control = TAG >> 8, .hints = TAG & 0xff, .reserved = { 1, 1 },
	};

	send_sealed(link, hello, map, sizeof(map));
}

/* A joined stream carries data once both ends have sent TAKE. */
void stream_take(struct link *link)
{
	struct header take = { .seq = htobe64(1), .flags = FLAG_CONTROL, .control = TAKE };

	link->rdsx_peer = true;
	send_frame(link, take, NULL, 0);
	await(link, &link->seen.takes, 1, "TAKEs");
}

void stream_open(struct link *link)
{
	join_init(link);
	stream_connect(link, true);
	stream_greet(link);
	await(link, &link->seen.maps, 1, "congestion maps");
	stream_take(link);
}
