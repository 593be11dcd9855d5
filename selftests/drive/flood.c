// SPDX-License-Identifier: GPL-2.0
/*
 * Many sockets that send to one port, each from its own thread. They first queue all that
 * the kernel takes without blocking, so a test can fill the send queues during an outage.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "drive.h"

#define CANCEL_WITHIN_US	200000
/* With ephemeral ports, one of so many sockets could take a port that a test binds later. */
#define FIRST_PORT		100

struct sender {
	pthread_t	thread;
	int		fd;
	u32		stream;
	u64		sent;
	void		*data;
};

static union addr target;

static void fill_queue(struct sender *sender)
{
	for (; sender->sent < opt.count; sender->sent++) {
		payload_fill(sender->data, opt.size, sender->stream, sender->sent);
		if (sendto(sender->fd, sender->data, opt.size, MSG_DONTWAIT, &target.sa,
			   addr_len(&target)) == (ssize_t)opt.size)
			continue;
		if (errno != EAGAIN && errno != ENOBUFS)
			fail("send: %m");
		return;
	}
}

static void send_number(struct sender *sender, u64 number, const union addr *to)
{
	payload_fill(sender->data, opt.size, sender->stream, number);
	send_to(sender->fd, sender->data, opt.size, to);
}

static void send_to_other_port(struct sender *sender)
{
	union addr to = addr_with_port(&target, opt.other_port);

	for (u64 number = 0; number < opt.count; number++)
		send_number(sender, number, &to);
}

/* The datagram that follows a cancel is acknowledged before the next cancel, so it must arrive. */
static void cancel_then_send(struct sender *sender)
{
	usleep(random() % CANCEL_WITHIN_US);
	if (setsockopt(sender->fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0))
		fail("cancel: %m");
	send_number(sender, sender->sent, &target);
	await_acks(sender->fd, opt.patience);
}

static void check_echoes(struct sender *sender)
{
	for (u64 number = 0; number < opt.count; number++) {
		ssize_t len = recv(sender->fd, sender->data, opt.size, MSG_TRUNC);

		if (len < 0)
			fail("stream %u, after %llu echoes: %m", sender->stream, number);
		payload_check(sender->data, len, opt.size, sender->stream, number);
	}
}

static void *send_rest(void *arg)
{
	struct sender *sender = arg;

	if (opt.other_port)
		send_to_other_port(sender);
	for (; sender->sent < opt.count; sender->sent++) {
		if (opt.cancel && !may_be_cancelled(sender->sent))
			cancel_then_send(sender);
		else
			send_number(sender, sender->sent, &target);
	}
	if (opt.echoes)
		check_echoes(sender);
	return NULL;
}

void run_flood(void)
{
	struct sender *senders = xcalloc(opt.threads, sizeof(*senders));
	union addr here = host_at(&opt.here, 0, 0);
	u64 queued = 0;

	target = host_at(&opt.there, 0, opt.port);
	for (u32 i = 0; i < opt.threads; i++) {
		union addr own = addr_with_port(&here, FIRST_PORT + i);

		senders[i].fd = open_bound(&own, 0);
		senders[i].stream = i;
		senders[i].data = xcalloc(1, opt.size + 4);
	}
	for (u32 i = 0; i < opt.threads && !opt.cancel; i++) {
		fill_queue(&senders[i]);
		queued += senders[i].sent;
	}
	if (opt.marker)
		send_to(open_bound(&here, 0), NULL, 0, &target);
	printf("ready, with %llu queued\n", queued);

	for (u32 i = 0; i < opt.threads; i++)
		senders[i].thread = start_thread(send_rest, &senders[i]);
	for (u32 i = 0; i < opt.threads; i++)
		pthread_join(senders[i].thread, NULL);
	for (u32 i = 0; i < opt.threads; i++)
		await_acks(senders[i].fd, opt.patience);
}
