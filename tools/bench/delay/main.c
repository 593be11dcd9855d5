// SPDX-License-Identifier: GPL-2.0
/*
 * usage: rdsx-delay NEAR FAR [fenced]
 *
 * For tools/bench/overlap. Both addresses are this host's, with a long link between them. One
 * process has all sockets, so one clock times both ends. Prints a line for each trial: the case,
 * two numbers that describe it, and two times in nanoseconds. With "fenced", all READs have
 * RDS_RDMA_FENCE.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/rds.h"

#define TRIALS		9	/* after one to warm up */
#define PAUSE		(100 * NSEC_PER_MSEC)
#define PATIENCE	(30 * NSEC_PER_SEC)
#define BUFFER		(1 << 20)
#define PING_SIZE	64
#define BLOCK		8192
#define READS		16
#define BURST_MAX	8

struct end {
	int fd;
	union addr name;
};

static struct end pinger, echoer, owner, readers[READS];
static char region[READS][BLOCK], copies[READS][BLOCK];
static u64 cookie, read_flags;

static struct end open_end(const union addr *addr)
{
	struct end end = { .fd = rds_open_bound(addr) };

	end.name = addr_of_socket(end.fd);
	rds_need_buffers(end.fd, BUFFER);
	return end;
}

/* The payload is @size times the byte @mark. Without a @type, there is no control message. */
static void send_to(const struct end *from, struct end *to, size_t size, char mark, int type,
		    const void *args, size_t args_size)
{
	char data[BLOCK];
	struct iovec iov = { memset(data, mark, size), size };
	struct rds_cmsg cmsg;
	struct msghdr msg = {
		.msg_name = &to->name, .msg_namelen = addr_len(&to->name),
		.msg_iov = &iov, .msg_iovlen = 1,
	};

	if (type) {
		msg.msg_control = &cmsg;
		msg.msg_controllen = rds_put_cmsg(&cmsg, type, args, args_size);
	}
	if (sendmsg(from->fd, &msg, 0) < 0)
		fail("sendmsg: %m");
}

static void send_plain(const struct end *from, struct end *to, size_t size, char mark)
{
	send_to(from, to, size, mark, 0, NULL, 0);
}

/* Return false if nothing has come. A control message of @type is stored in @args. */
static bool try_receive(const struct end *end, size_t size, char mark, int type, void *args,
			size_t args_size)
{
	char data[BLOCK];
	struct iovec iov = { data, sizeof(data) };
	struct rds_cmsg control;
	struct msghdr msg = {
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = CMSG_SPACE(args_size),
	};
	ssize_t got = recvmsg(end->fd, &msg, 0);
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg);

	if (got < 0 && errno == EAGAIN)
		return false;
	if (got != (ssize_t)size || (size && (data[0] != mark || data[size - 1] != mark)))
		fail("a datagram is wrong or out of order");
	if (type && (!cmsg || cmsg->cmsg_type != type))
		fail("a control message of type %d is missing", type);
	if (type)
		memcpy(args, CMSG_DATA(cmsg), args_size);
	return true;
}

static void await(struct pollfd *fds, u32 count)
{
	if (!poll_until(fds, count, now_ns() + PATIENCE))
		die(STATUS_STALL, "nothing came");
}

static struct pollfd input(const struct end *end)
{
	return (struct pollfd){ .fd = end->fd, .events = POLLIN };
}

static void receive(const struct end *end, size_t size, char mark, int type, void *args,
		    size_t args_size)
{
	struct pollfd fd = input(end);

	while (!try_receive(end, size, mark, type, args, args_size))
		await(&fd, 1);
}

static void receive_plain(const struct end *end, size_t size, char mark)
{
	receive(end, size, mark, 0, NULL, 0);
}

/* Both times are those of a round trip on the idle link. */
static void try_ping(u32 count __always_unused, u32 size, u64 *times)
{
	u64 start = now_ns();

	send_plain(&pinger, &echoer, size, 0);
	receive_plain(&echoer, size, 0);
	send_plain(&echoer, &pinger, size, 0);
	receive_plain(&pinger, size, 0);
	times[0] = now_ns() - start;
	times[1] = times[0];
}

/* The times are one way: the first datagram's, and the longest of the others. */
static void try_burst(u32 count, u32 size, u64 *times)
{
	u64 sent_at[BURST_MAX];

	for (u32 i = 0; i < count; i++) {
		sent_at[i] = now_ns();
		send_plain(&pinger, &echoer, size, i);
	}
	for (u32 i = 0; i < count; i++) {
		receive_plain(&echoer, size, i);
		times[i > 0] = max_u64(times[i > 0], now_ns() - sent_at[i]);
	}
}

static void share_region(void)
{
	struct rds_get_mr_args args = { .vec = { (unsigned long)region, sizeof(region) } };

	for (size_t i = 0; i < sizeof(region); i++)
		region[i / BLOCK][i % BLOCK] = i % 251;
	send_to(&owner, readers, 1, 0, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
	receive(readers, 1, 0, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie));
}

static void start_read(const struct end *reader, u32 block)
{
	struct rds_iovec local = { (unsigned long)copies[block], BLOCK };
	struct rds_rdma_args args = {
		.cookie = cookie,
		.remote_vec = { block * BLOCK, BLOCK },
		.local_vec_addr = (unsigned long)&local,
		.nr_local = 1,
		.flags = RDS_RDMA_NOTIFY_ME | read_flags,
		.user_token = block,
	};

	send_to(reader, &owner, 1, 0, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

/* Return how many of the socket's READs have ended since the last call. */
static u32 take_statuses(const struct end *reader)
{
	struct rds_rdma_notify notify;
	u32 count = 0;

	for (; try_receive(reader, 0, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify)); count++) {
		if (notify.status != RDS_RDMA_SUCCESS)
			fail("a READ ended with status %d", notify.status);
		if (notify.user_token >= READS ||
		    memcmp(copies[notify.user_token], region[notify.user_token], BLOCK))
			fail("a READ did not bring its bytes");
	}
	return count;
}

/* The times are that until the last status, and the longest round trip that began meanwhile. */
static void try_reads(u32 sockets, u32 size __always_unused, u64 *times)
{
	struct pollfd fds[2 + READS] = { input(&pinger), input(&echoer) };
	u64 start, pinged_at = 0;
	u32 left = READS;

	memset(copies, 0, sizeof(copies));
	for (u32 i = 0; i < sockets; i++)
		fds[2 + i] = input(&readers[i]);
	start = now_ns();
	for (u32 i = 0; i < READS; i++)
		start_read(&readers[i % sockets], i);
	while (left || pinged_at) {
		if (!pinged_at) {
			pinged_at = now_ns();
			send_plain(&pinger, &echoer, PING_SIZE, 0);
		}
		await(fds, 2 + sockets);
		if (try_receive(&echoer, PING_SIZE, 0, 0, NULL, 0))
			send_plain(&echoer, &pinger, PING_SIZE, 0);
		if (try_receive(&pinger, PING_SIZE, 0, 0, NULL, 0)) {
			times[1] = max_u64(times[1], now_ns() - pinged_at);
			pinged_at = 0;
		}
		for (u32 i = 0; i < sockets && left; i++) {
			if (fds[2 + i].revents)
				left -= take_statuses(&readers[i]);
			times[0] = now_ns() - start;
		}
	}
	for (u32 i = 0; i < READS; i++)
		receive_plain(&owner, 1, 0);
}

static void measure(const char *name, void (*try)(u32, u32, u64 *), u32 count, u32 size)
{
	for (u32 trial = 0; trial <= TRIALS; trial++) {
		u64 times[2] = {};

		poll_until(NULL, 0, now_ns() + PAUSE);
		try(count, size, times);
		if (trial)
			printf("%s\t%u\t%u\t%llu\t%llu\n", name, count, size, times[0], times[1]);
	}
}

static void measure_reads(const char *name, u64 flags)
{
	read_flags = flags;
	measure(name, try_reads, 1, BLOCK);
	measure(name, try_reads, READS, BLOCK);
}

int main(int argc, char **argv)
{
	static const u32 sizes[] = { PING_SIZE, 1024, BLOCK };
	union addr near, far;

	if (argc != 3 && (argc != 4 || strcmp(argv[3], "fenced")))
		die(STATUS_USAGE, "usage: rdsx-delay NEAR FAR [fenced]");
	near = addr_resolve("NEAR", argv[1], AF_UNSPEC);
	far = addr_resolve("FAR", argv[2], near.sa.sa_family);
	pinger = open_end(&near);
	echoer = open_end(&far);
	owner = open_end(&far);
	for (u32 i = 0; i < READS; i++)
		readers[i] = open_end(&near);

	measure("ping", try_ping, 1, PING_SIZE);
	for (u32 i = 0; i < ARRAY_SIZE(sizes); i++)
		for (u32 count = 2; count <= BURST_MAX; count *= 2)
			measure("burst", try_burst, count, sizes[i]);
	share_region();
	measure_reads("fenced", RDS_RDMA_FENCE);
	if (argc == 3)
		measure_reads("reads", 0);
	return flush_output(STATUS_OK);
}
