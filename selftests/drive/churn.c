// SPDX-License-Identifier: GPL-2.0
/*
 * The soak's streams, whose senders come and go. Each marks its last datagram, so
 * the collector can tell that all came. Nothing here has a time limit.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drive.h"

#define COLLECTOR_PORT	5100
#define BUFFER_SIZE	(512 << 10)
#define BIND_AGAIN_US	200000
#define GATE_MS		200
#define PAUSE_US	20000
#define STEADY_WORDS	16
#define BURST_DGRAMS	100
#define BURST_WORDS	1024
#define WORDS_MAX	16384
#define NR_BUFFERS	4

struct dgram {
	u32 size;			/* of the payload */
	u32 is_last;
	u32 payload[2 + WORDS_MAX];	/* begins with the stream and the number */
};

#define HEAD_SIZE	offsetof(struct dgram, payload)

static struct dgram buffers[NR_BUFFERS];
static bool lent[NR_BUFFERS];

/* The socket blocks. A fault may have taken the address, the device or the module for now. */
static int open_when_possible(u16 port)
{
	union addr here = host_at(&opt.here, 0, port);
	int fd = rds_open();

	while (setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &opt.transport, sizeof(opt.transport)) ||
	       bind(fd, &here.sa, addr_len(&here))) {
		if (errno != EADDRNOTAVAIL && errno != ENOPROTOOPT)
			fail("bind to %s: %m", addr_str(&here));
		close(fd);
		usleep(BIND_AGAIN_US);
		fd = rds_open();
	}
	rds_need_buffers(fd, BUFFER_SIZE);
	set_blocking(fd);
	return fd;
}

/* Return: the length of the stream's next datagram, which is then in @dgram. */
static size_t fill(struct dgram *dgram, u32 most_words, bool is_last)
{
	static u32 number;

	dgram->size = (2 + random() % (most_words + 1)) * sizeof(u32);
	dgram->is_last = is_last;
	payload_fill(dgram->payload, dgram->size, opt.stream, number++);
	return HEAD_SIZE + dgram->size;
}

static void take(const struct dgram *dgram, size_t len, u32 *next_numbers)
{
	u32 stream = dgram->payload[0];

	if (len < HEAD_SIZE + 2 * sizeof(u32) || len > sizeof(*dgram) || stream >= STREAMS_MAX)
		fail("a datagram of %zu bytes that was never sent, of stream %#x", len, stream);
	payload_check(dgram->payload, len - HEAD_SIZE, dgram->size, stream, next_numbers[stream]);
	if (!next_numbers[stream]++)
		printf("stream %u begins\n", stream);
	if (dgram->is_last)
		printf("stream %u ends after %u\n", stream, next_numbers[stream]);
}

/* The collector remembers the streams that have ended, to catch a late duplicate. */
void run_collect(void)
{
	struct pollfd readable = { .fd = open_when_possible(COLLECTOR_PORT), .events = POLLIN };
	u32 *next_numbers = xcalloc(STREAMS_MAX, sizeof(*next_numbers));

	puts("ready");
	for (;;) {
		ssize_t len = recv(readable.fd, buffers, sizeof(*buffers),
				   MSG_TRUNC | MSG_DONTWAIT);

		if (len >= 0)
			take(buffers, len, next_numbers);
		else if (errno != EAGAIN)
			fail("receive: %m");
		else if (!poll(&readable, 1, GATE_MS) && gate_exists())
			return;
	}
}

static void send_copy(int fd, u32 most_words, bool is_last)
{
	union addr to = host_at(&opt.there, 0, COLLECTOR_PORT);
	ssize_t len = fill(buffers, most_words, is_last);

	if (sendto(fd, buffers, len, 0, &to.sa, addr_len(&to)) != len)
		fail("send: %m");
}

void run_steady(void)
{
	int fd = open_when_possible(0);

	while (!gate_exists()) {
		send_copy(fd, STEADY_WORDS, false);
		usleep(PAUSE_US);
	}
	send_copy(fd, STEADY_WORDS, true);
	await_acks(fd, NEVER);
}

void run_burst(void)
{
	int fd = open_when_possible(0);

	for (u32 i = 1; i <= BURST_DGRAMS; i++)
		send_copy(fd, BURST_WORDS, i == BURST_DGRAMS);
}

/* The cookie is the buffer's index. */
static void lend(int fd, u32 index, bool is_last)
{
	union addr to = host_at(&opt.there, 0, COLLECTOR_PORT);
	size_t len = fill(&buffers[index], WORDS_MAX, is_last);

	if (send_control(fd, &buffers[index], len, &to, RDS_CMSG_ZCOPY_COOKIE, &index,
			 sizeof(index), MSG_ZEROCOPY))
		fail("send: %m");
	lent[index] = true;
}

static void overwrite(u32 index)
{
	memset(&buffers[index], 0xbb, sizeof(*buffers));
	lent[index] = false;
}

static void take_completions(int fd)
{
	struct rds_cmsg control = {};
	const struct cmsghdr *header = (void *)&control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct rds_zcopy_cookies done;

	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	if (recvmsg(fd, &msg, MSG_DONTWAIT) < 0) {
		if (errno != EAGAIN)
			fail("receive: %m");
		return;
	}
	if (header->cmsg_type != RDS_CMSG_ZCOPY_COMPLETION)
		fail("got control message %d, not a completion", header->cmsg_type);
	memcpy(&done, control.bytes + CMSG_LEN(0), sizeof(done));
	for (u32 i = 0; i < done.num; i++) {
		if (done.cookies[i] >= NR_BUFFERS || !lent[done.cookies[i]])
			fail("a completion for %u, which is not lent", done.cookies[i]);
		overwrite(done.cookies[i]);
	}
}

static void lend_when_free(int fd, u32 index, bool is_last)
{
	while (lent[index])
		take_completions(fd);
	lend(fd, index, is_last);
}

/* Each socket waits for some completions, so closed ones cannot pile up during an outage. */
void run_zerocopy(void)
{
	bool ending;

	do {
		u32 count = 2 * NR_BUFFERS + random() % NR_BUFFERS;
		int fd = open_when_possible(0), on = 1;

		if (setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)))
			die_errno("SO_ZEROCOPY");
		for (u32 i = 0; opt.keep_socket && !gate_exists(); i++)
			lend_when_free(fd, i % NR_BUFFERS, false);
		ending = gate_exists();
		while (count--)
			lend_when_free(fd, count % NR_BUFFERS, ending && !count);
		close(fd);
		for (u32 i = 0; i < NR_BUFFERS; i++)
			overwrite(i);
		usleep(PAUSE_US);
	} while (!ending);
}
