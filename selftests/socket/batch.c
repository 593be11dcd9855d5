// SPDX-License-Identifier: GPL-2.0
/* recvmmsg(), which keeps for the next call any error but EAGAIN that cuts it short. */
#include <sys/syscall.h>
#include <sys/uio.h>

#include <linux/net.h>

#include "message.h"

#define BATCH 8
#define BRIEF_MS 10

typedef long (*batch_call)(int fd, struct mmsghdr *batch);

static long by_library(int fd, struct mmsghdr *batch)
{
	return recvmmsg(fd, batch, BATCH, 0, NULL);
}

static long by_number(int fd, struct mmsghdr *batch)
{
	return syscall(SYS_recvmmsg, fd, batch, BATCH, 0, NULL);
}

#ifdef SYS_socketcall
static long by_socketcall(int fd, struct mmsghdr *batch)
{
	return syscall(SYS_socketcall, SYS_RECVMMSG, (long[]){ fd, (long)batch, BATCH, 0, 0 });
}
#endif

/* A 32-bit program has three ways into the kernel. */
static const batch_call calls[] = {
	by_library, by_number,
#ifdef SYS_socketcall
	by_socketcall,
#endif
};

RDSX_CASE(timeout_leaves_no_error)
{
	struct mmsghdr batch[BATCH] = {};
	struct pair pair = open_pair();

	set_timeout(pair.rx.fd, SO_RCVTIMEO, BRIEF_MS);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		note("call %zu", i);
		for (int round = 0; round < 2; round++) {
			queue_datagram(&pair, 1, 10);
			EXPECT_EQ(calls[i](pair.rx.fd, batch), 1);
			EXPECT_EQ(poll_for(pair.rx.fd, READABLE, 0), 0);
		}
		EXPECT_EQ(get_int(pair.rx.fd, SOL_SOCKET, SO_ERROR), 0);
		EXPECT_ERRNO(calls[i](pair.rx.fd, batch), EAGAIN);
	}
}

CASE(other_calls_time_out)
{
	int fd = open_endpoint(config.addr).fd;
	struct received got;
	char byte;

	set_timeout(fd, SO_RCVTIMEO, BRIEF_MS);
	EXPECT_ERRNO(recv(fd, &byte, 1, 0), ETIMEDOUT);
	EXPECT_ERRNO(recvfrom(fd, &byte, 1, 0, &got.name.any, &(socklen_t){ sizeof(got.name) }),
		     ETIMEDOUT);
	EXPECT_ERRNO(try_receive(fd, &got, 0, 0), ETIMEDOUT);
	EXPECT_ERRNO(read(fd, &byte, 1), ETIMEDOUT);
	EXPECT_ERRNO(readv(fd, &(struct iovec){ &byte, 1 }, 1), ETIMEDOUT);
}

RDSX_CASE(fault_is_left_for_next_call)
{
	struct pair pair = open_pair();

	queue_datagram(&pair, 1, 10);
	queue_datagram(&pair, 2, 20);
	EXPECT_EQ(try_receive_batch(pair.rx.fd, 2, 1, 0), 1);
	EXPECT_EQ(poll_for(pair.rx.fd, POLLIN, 0), POLLIN | POLLERR);
	EXPECT_ERRNO(recv(pair.rx.fd, NULL, 0, MSG_DONTWAIT), EFAULT);
	EXPECT_EQ(poll_for(pair.rx.fd, POLLIN, 0), POLLIN);
	expect_datagram(pair.rx.fd, pair.tx.name, 2, 20);
}
