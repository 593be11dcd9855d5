// SPDX-License-Identifier: GPL-2.0
/* The senders of a stream. Each marks its last datagram, so the sink can tell that all came. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "churn.h"

#define PAUSE_US	20000
#define STEADY_WORDS	16
#define BURST_DGRAMS	100
#define BURST_WORDS	1024
#define NR_BUFFERS	4

static struct dgram buffers[NR_BUFFERS];
static bool lent[NR_BUFFERS];

/* Return: the size of the stream's next datagram, which is then in @dgram. */
static size_t fill(struct dgram *dgram, u32 most_words, bool is_last)
{
	static u32 number;

	dgram->stream = opt.stream;
	dgram->number = number++;
	dgram->nr_words = random() % (most_words + 1);
	dgram->is_last = is_last;
	for (u32 i = 0; i < dgram->nr_words; i++)
		dgram->words[i] = dgram_word(dgram, i);
	return dgram_size(dgram->nr_words);
}

static void send_copy(int fd, u32 most_words, bool is_last)
{
	ssize_t len = fill(buffers, most_words, is_last);

	if (sendto(fd, buffers, len, 0, &opt.sink.sa, addr_len(&opt.sink)) != len)
		fail("send: %m");
}

static void await_acks(int fd)
{
	int bytes;

	do {
		usleep(PAUSE_US);
		if (ioctl(fd, SIOCOUTQ, &bytes))
			die_errno("SIOCOUTQ");
	} while (bytes);
}

void run_steady(void)
{
	int fd = open_bound(0);

	while (!gate_exists()) {
		send_copy(fd, STEADY_WORDS, false);
		usleep(PAUSE_US);
	}
	send_copy(fd, STEADY_WORDS, true);
	await_acks(fd);
}

void run_burst(void)
{
	int fd = open_bound(0);

	for (u32 i = 1; i <= BURST_DGRAMS; i++)
		send_copy(fd, BURST_WORDS, i == BURST_DGRAMS);
}

union control {
	struct cmsghdr	header;
	char		bytes[CMSG_SPACE(sizeof(struct rds_zcopy_cookies))];
};

/* The cookie is the buffer's index. */
static void lend(int fd, u32 index, bool is_last)
{
	struct iovec payload = { &buffers[index], fill(&buffers[index], WORDS_MAX, is_last) };
	union control control = {
		.header = {
			.cmsg_len = CMSG_LEN(sizeof(index)),
			.cmsg_level = SOL_RDS,
			.cmsg_type = RDS_CMSG_ZCOPY_COOKIE,
		},
	};
	struct msghdr msg = {
		.msg_name = &opt.sink, .msg_namelen = addr_len(&opt.sink),
		.msg_iov = &payload, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = CMSG_SPACE(sizeof(index)),
	};

	memcpy(control.bytes + CMSG_LEN(0), &index, sizeof(index));
	if (sendmsg(fd, &msg, MSG_ZEROCOPY) != (ssize_t)payload.iov_len)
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
	union control control = {};
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct rds_zcopy_cookies done;

	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	if (recvmsg(fd, &msg, MSG_DONTWAIT) < 0) {
		if (errno != EAGAIN)
			fail("receive: %m");
		return;
	}
	if (control.header.cmsg_type != RDS_CMSG_ZCOPY_COMPLETION)
		fail("got control message %d, not a completion", control.header.cmsg_type);
	memcpy(&done, control.bytes + CMSG_LEN(0), sizeof(done));
	for (u32 i = 0; i < done.num; i++) {
		if (done.cookies[i] >= NR_BUFFERS || !lent[done.cookies[i]])
			fail("a completion for %u, which is not lent", done.cookies[i]);
		overwrite(done.cookies[i]);
	}
}

/* Each socket waits for some completions, so closed ones cannot pile up during an outage. */
void run_zerocopy(void)
{
	bool ending;

	do {
		u32 count = 2 * NR_BUFFERS + random() % NR_BUFFERS;
		int fd = open_bound(0), on = 1;

		if (setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)))
			die_errno("SO_ZEROCOPY");
		ending = gate_exists();
		while (count--) {
			while (lent[count % NR_BUFFERS])
				take_completions(fd);
			lend(fd, count % NR_BUFFERS, ending && !count);
		}
		close(fd);
		for (u32 i = 0; i < NR_BUFFERS; i++)
			overwrite(i);
		usleep(PAUSE_US);
	} while (!ending);
}
