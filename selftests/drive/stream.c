// SPDX-License-Identifier: GPL-2.0
/* One way: threads that share a socket, and the reader that checks them. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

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
		threads[i] = start_thread(send_stream, (void *)i);
	for (u32 i = 0; i < opt.threads; i++)
		pthread_join(threads[i], NULL);

	if (opt.abort)
		rds_withdraw_on_close(source_fd);
	else
		await_acks(source_fd, opt.patience);
}

/* @next has each stream's next number. Return: how many datagrams this one accounts for. */
static u64 check_next(const void *data, size_t len, u64 *next)
{
	u32 stream = payload_stream(data, opt.size);
	u64 from;

	if (stream >= opt.threads)
		fail("a datagram of stream %u, which does not exist", stream);
	from = next[stream];
	while (may_be_cancelled(next[stream]) && next[stream] < payload_number(data))
		next[stream]++;
	payload_check(data, len, opt.size, stream, opt.first + next[stream]++);
	return next[stream] - from;
}

void read_streams(int fd)
{
	u64 *next = xcalloc(opt.threads, sizeof(*next));
	u64 got = 0, total = opt.threads * opt.count;
	void *data = xcalloc(1, opt.size + 8);
	bool marker_due = opt.marker;

	while (got < total || marker_due) {
		ssize_t len = recv(fd, data, opt.size, MSG_TRUNC);

		if (len < 0)
			fail("after %llu of %llu datagrams: %m", got, total);
		if (marker_due && !len) {
			printf("the empty datagram came after %llu\n", got);
			marker_due = false;
		} else {
			got += check_next(data, len, next);
		}
		if (opt.delay)
			usleep(opt.delay / NSEC_PER_USEC);
	}
}

void run_sink(void)
{
	union addr here = host_at(&opt.here, 0, opt.port);
	struct pollfd more = { .fd = open_bound(&here, 0), .events = POLLIN };
	u64 total = opt.threads * opt.count;

	puts("ready");
	await_gate();
	read_streams(more.fd);
	if (poll(&more, 1, 200) && recv(more.fd, NULL, 0, MSG_DONTWAIT) >= 0)
		fail("more than %llu datagrams came", total);
	printf("received %llu\n", total);
}
