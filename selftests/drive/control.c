// SPDX-License-Identifier: GPL-2.0
/* Datagrams with one control message. */
#include <stdint.h>
#include <string.h>

#include "drive.h"

/* Return: 0, or -1 with errno set. */
int send_control(int fd, const void *data, size_t len, const union addr *to, int type,
		 const void *value, size_t size, int flags)
{
	struct rds_cmsg control;
	struct msghdr msg = {
		.msg_name = (void *)to, .msg_namelen = addr_len(to),
		.msg_iov = &(struct iovec){ (void *)data, len }, .msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = rds_put_cmsg(&control, type, value, size),
	};

	return sendmsg(fd, &msg, flags) == (ssize_t)len ? 0 : -1;
}

/* Fails unless one of @type comes. Return: the length of the payload. */
size_t receive_control(int fd, void *data, size_t len, int type, void *value, size_t size)
{
	struct rds_cmsg control = {};
	const struct cmsghdr *header = (void *)&control;
	struct msghdr msg = {
		.msg_iov = &(struct iovec){ data, len }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = CMSG_SPACE(size),
	};
	ssize_t got = recvmsg(fd, &msg, MSG_TRUNC);

	if (got < 0)
		fail("waiting for control message %d: %m", type);
	if (header->cmsg_type != type || header->cmsg_len != CMSG_LEN(size))
		fail("got control message %d, expected %d", header->cmsg_type, type);
	memcpy(value, control.bytes + CMSG_LEN(0), size);
	return got;
}

/* The transfer moves opt.size bytes, and its status names @token. */
void send_transfer(int fd, const union addr *to, u64 cookie, void *memory, u64 flags, u64 token)
{
	struct rds_iovec local = { (uintptr_t)memory, opt.size };
	struct rds_rdma_args args = {
		.cookie = cookie,
		.remote_vec.bytes = opt.size,
		.local_vec_addr = (uintptr_t)&local,
		.nr_local = 1,
		.flags = flags | RDS_RDMA_NOTIFY_ME,
		.user_token = token,
	};

	if (send_control(fd, "t", 1, to, RDS_CMSG_RDMA_ARGS, &args, sizeof(args), 0))
		fail("transfer: %m");
}
