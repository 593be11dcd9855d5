// SPDX-License-Identifier: GPL-2.0
/* One way: threads that share a socket, and the reader that checks them. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#include "drive.h"

static int source_fd;

static void *send_stream(void *arg)
{
	union addr to = host_at(&opt.there, 0, opt.port);
	void *data = xcalloc(1, opt.size + 4);
	u32 stream = (uintptr_t)arg;

	for (u64 number = opt.first; number < opt.first + opt.count; number++) {
		payload_fill(data, opt.size, stream, number);
		send_to(source_fd, data, opt.size, &to);
	}
	return NULL;
}

void run_source(void)
{
	pthread_t *threads = xcalloc(opt.threads, sizeof(*threads));
	union addr here = host_at(&opt.here, 0, 0);

	source_fd = open_bound(&here, 0);
	for (uintptr_t i = 0; i < opt.threads; i++)
		if (pthread_create(&threads[i], NULL, send_stream, (void *)i))
			fail("cannot start a thread");
	for (u32 i = 0; i < opt.threads; i++)
		pthread_join(threads[i], NULL);

	if (opt.abort)
		rds_withdraw_on_close(source_fd);
	else
		await_acks(source_fd, opt.patience);
}

void run_sink(void)
{
	union addr here = host_at(&opt.here, 0, opt.port);
	u64 *got = xcalloc(opt.threads, sizeof(*got));
	u64 total = opt.threads * opt.count;
	void *data = xcalloc(1, opt.size + 4);
	struct pollfd more = { .fd = open_bound(&here, 0), .events = POLLIN };

	puts("ready");
	await_gate();
	for (u64 i = 0; i < total; i++) {
		ssize_t len = recv(more.fd, data, opt.size, MSG_TRUNC);
		u32 stream = payload_stream(data, opt.size);

		if (len < 0)
			fail("after %llu of %llu datagrams: %m", i, total);
		if (stream >= opt.threads)
			fail("a datagram of stream %u, which does not exist", stream);
		payload_check(data, len, opt.size, stream, opt.first + got[stream]++);
	}
	if (poll(&more, 1, 200) && recv(more.fd, data, 0, MSG_DONTWAIT) >= 0)
		fail("more than %llu datagrams came", total);
	printf("received %llu\n", total);
}
