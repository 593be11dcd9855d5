// SPDX-License-Identifier: GPL-2.0
/*
 * The set-up connection. Its frames come in a fixed order, so all have type 0:
 *
 *   client   the number of pairs
 *   for each pair:
 *     client   its plan
 *     client   its port
 *     server   its port
 *   client   0, when it has measured
 *   server   0, when its workers have ended
 */
#include <string.h>
#include <unistd.h>

#include "load.h"

#define DIGEST	0x524c4433	/* "RLD3", the name and revision of this protocol */

int connect_to(const struct options *opts, u16 port)
{
	union addr server = addr_with_port(&opts->peer, port);
	int fd = tcp_connect_retry(&opts->local, &server, now_ns() + opts->timeout, -1);

	if (fd < 0)
		die_setup("system", "no 'rdsx-load --serve' answers at %s, port %u: %s",
			  addr_str(&server), port, strerror(-fd));
	return fd;
}

/* Takes one connection and closes @listener. */
int accept_one(int listener, union addr *peer)
{
	int fd;

	while ((fd = tcp_accept(listener, peer)) < 0)
		poll_until(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, NEVER);
	close(listener);
	return fd;
}

struct channel control_connect(const struct options *opts)
{
	return channel_open(connect_to(opts, opts->port), &opts->peer, DIGEST, opts->timeout);
}

struct channel control_answer(int listener, u64 timeout)
{
	union addr peer;
	int fd = accept_one(listener, &peer);

	return channel_open(fd, &peer, DIGEST, timeout);
}

static void put_words(struct channel *control, const u64 *words, size_t count)
{
	if (!channel_send(control, 0, words, count))
		die(STATUS_PEER, "the other side has gone");
}

static const u64 *get_words(struct channel *control, size_t count)
{
	u64 deadline = now_ns() + control->timeout;
	enum channel_event event;

	while ((event = channel_await(control, deadline)) == CHANNEL_HEAD)
		if (control->head[HEAD_DIGEST] != DIGEST || control->head[HEAD_COUNT] != count)
			die(STATUS_PEER, "the other side is not this version of rdsx-load");
	if (event != CHANNEL_FRAME)
		die(STATUS_PEER, "the other side has gone, does not answer or is no rdsx-load");
	return control->body;
}

void control_put(struct channel *control, u64 value)
{
	put_words(control, &value, 1);
}

u64 control_get(struct channel *control)
{
	return *get_words(control, 1);
}

void control_put_plan(struct channel *control, const struct plan *plan)
{
	u64 words[] = {
		plan->size, plan->depth, plan->batch, plan->buffer, plan->protocol,
		plan->transfer, plan->huge, plan->busy_poll, plan->epoll,
	};

	put_words(control, words, ARRAY_SIZE(words));
}

struct plan control_get_plan(struct channel *control)
{
	const u64 *words = get_words(control, sizeof(struct plan) / sizeof(u32));
	struct plan plan = {
		words[0], words[1], words[2], words[3], words[4],
		words[5], words[6], words[7], words[8],
	};

	if (plan_fault(&plan))
		die(STATUS_PEER, "the other side asks for an impossible load");
	return plan;
}
