// SPDX-License-Identifier: GPL-2.0
/*
 * The TCP connection between the two processes. In a swap each sends one frame
 * and waits for the other's, so neither gets ahead.
 */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/channel.h"
#include "test.h"

/* Both ends send before they read, so a frame must fit the sockets' buffers. */
#define TEXT_MAX	8192
#define FRAME_WORDS	(TEXT_MAX / sizeof(u64) + 1)
#define GREETING_TIME	(10 * NSEC_PER_SEC)

/* A frame's type counts up from this, far from those of rdsx-stress, which uses the same port. */
#define FIRST_TYPE	0x10000

static struct channel channel = { .fd = -1 };
static u64 next_type;

/* A step is at most a trial and a load, and the peer may wait out both. */
static u64 patience(void)
{
	return 2 * run_limit() + 60 * NSEC_PER_SEC;
}

static bool receive(u64 deadline)
{
	struct pollfd fds[] = { { channel.fd, POLLIN, 0 }, { stop_signals, POLLIN, 0 } };

	for (;;) {
		switch (channel_read(&channel)) {
		case CHANNEL_IDLE:
			if (!poll_until(fds, ARRAY_SIZE(fds), deadline) || fds[1].revents)
				return false;
			break;
		case CHANNEL_HEAD:
			if (channel.head[HEAD_TYPE] != next_type || !channel.head[HEAD_COUNT] ||
			    channel.head[HEAD_COUNT] > FRAME_WORDS)
				return false;
			break;
		case CHANNEL_FRAME:
			next_type++;
			return true;
		default:
			return false;
		}
	}
}

static bool swap(const u64 *words, size_t count, u64 deadline)
{
	if (peer_lost())
		return false;
	if (!interrupted() && channel_send(&channel, next_type, words, count) && receive(deadline))
		return true;
	channel_close(&channel);
	return false;
}

static void swap_text(struct text *own, struct text *theirs, u64 deadline)
{
	size_t i, count;
	u64 words[FRAME_WORDS] = {};

	text_cut(own, TEXT_MAX);
	memcpy(words, text_str(own), own->len);
	count = own->len / sizeof(u64) + 1;
	for (i = 0; i < count; i++)
		words[i] = le64toh(words[i]);
	if (!swap(words, count, deadline))
		return;
	count = channel.head[HEAD_COUNT];
	for (i = 0; i < count; i++)
		words[i] = htole64(channel.body[i]);
	text_add(theirs, (char *)words, strnlen((char *)words, count * sizeof(u64)));
}

/* Once this is true, swaps do nothing. A signal to this process also ends the connection. */
bool peer_lost(void)
{
	return channel.fd < 0;
}

/* Return the peer's value, which is less than @bound, or 0 if the peer is lost. */
u64 peer_swap(u64 value, u64 bound)
{
	if (!swap(&value, 1, now_ns() + patience()))
		return 0;
	if (channel.body[0] < bound)
		return channel.body[0];
	channel_close(&channel);
	return 0;
}

/* This may cut @own, and adds to @theirs. */
void peer_swap_text(struct text *own, struct text *theirs)
{
	swap_text(own, theirs, now_ns() + patience());
}

/* Return false unless an rdsx-test is at the other end of @fd. */
static bool greet(int fd, u64 deadline)
{
	struct text own = options_shared(), theirs = {};

	channel = channel_open(fd, &opts.control, steps_digest(), GREETING_TIME);
	next_type = FIRST_TYPE;
	swap_text(&own, &theirs, deadline);
	if (!peer_lost() && channel.head[HEAD_DIGEST] != channel.digest)
		die(STATUS_USAGE, "the other host has another version of rdsx-test");
	if (!peer_lost() && strcmp(own.chars, text_str(&theirs))) {
		complain("this host has: %s", own.chars);
		complain("the other has: %s", text_str(&theirs));
		die(STATUS_USAGE, "the arguments differ; give the same command on both hosts");
	}
	text_free(&own);
	text_free(&theirs);
	return !peer_lost();
}

/* The listener is closed afterwards, so that rdsx-stress can have its port. */
static void await_peer(u64 deadline)
{
	int listener = tcp_listen("--control, --port", &opts.control);
	struct pollfd fds[] = { { listener, POLLIN, 0 }, { stop_signals, POLLIN, 0 } };

	while (now_ns() < deadline && poll_until(fds, ARRAY_SIZE(fds), deadline) &&
	       !fds[1].revents) {
		union addr from;
		int fd = tcp_accept(listener, &from);

		if (fd >= 0 && greet(fd, now_ns() + GREETING_TIME))
			break;
	}
	close(listener);
}

static void call_peer(u64 deadline)
{
	int fd = tcp_connect_retry(NULL, &opts.control, deadline, stop_signals);

	if (fd < 0)
		complain("cannot connect: %s", strerror(-fd));
	else if (!greet(fd, max_u64(deadline, now_ns() + GREETING_TIME)))
		complain("what listens there does not answer as rdsx-test");
}

void peer_meet(void)
{
	u64 deadline = now_ns() + opts.join_timeout;

	if (opts.self)
		call_peer(deadline);
	else
		await_peer(deadline);
	if (peer_lost())
		die(STATUS_PEER,
		    "%s has not joined; run the same command there, with the addresses in the same order, and let TCP reach %s port %u",
		    addr_str(peer_addr), addr_str(&opts.control), addr_port(&opts.control));
}
