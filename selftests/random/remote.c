// SPDX-License-Identifier: GPL-2.0
/* Regions, and the control messages that use them. They cover only the threads' buffers. */
#include <string.h>

#include "random.h"

#define COOKIES	4

/* The kernel stores them here, for any thread to use. */
static volatile __u64 cookies[COOKIES];

static __u64 pick_cookie(void)
{
	return one_in(16) ? below(UINT32_MAX) : cookies[below(COOKIES)];
}

static struct rds_iovec pick_vec(void)
{
	return (struct rds_iovec) {
		(uintptr_t)pick_buffer(),
		one_in(16) ? ONE_OF(0, 1 << 20, BUFFER_BYTES + 1, -1) : ONE_OF(8, 5000, 70000),
	};
}

static __u64 pick_flags(void)
{
	return below(2 * RDS_RDMA_SILENT) & (one_in(4) ? ~0 : ~RDS_RDMA_USE_ONCE);
}

static struct rds_get_mr_args pick_region(void)
{
	return (struct rds_get_mr_args) {
		pick_vec(), (uintptr_t)pick_pointer((void *)&cookies[below(COOKIES)]), pick_flags(),
	};
}

long set_region(int fd)
{
	struct rds_free_mr_args free = { one_in(8) ? 0 : pick_cookie(), pick_flags() };
	struct rds_get_mr_args get = pick_region();

	if (one_in(3))
		return setsockopt(fd, SOL_RDS, RDS_FREE_MR, pick_pointer(&free), sizeof(free));
	return setsockopt(fd, SOL_RDS, RDS_GET_MR, pick_pointer(&get), sizeof(get));
}

static void pick_transfer(struct request *request)
{
	request->vecs[0] = pick_vec();
	request->vecs[1] = pick_vec();
	request->rdma = (struct rds_rdma_args) {
		.cookie = pick_cookie(),
		.remote_vec = { one_in(8) ? below(10000) : 0, 1 << 20 },
		.local_vec_addr = (uintptr_t)pick_pointer(request->vecs),
		.nr_local = ONE_OF(1, 1, 1, 2, 0, -1),
		.flags = pick_flags(),
	};
}

static void pick_atomic(struct request *request)
{
	request->atomic = (struct rds_atomic_args) {
		.cookie = pick_cookie(),
		.local_addr = (uintptr_t)pick_buffer(),
		.remote_addr = ONE_OF(0, 0, 8, 3, -8),
		.flags = pick_flags(),
	};
}

/* Return: the flags that the send call needs for it. */
int pick_request(struct msghdr *msg, struct request *request)
{
	int type = ONE_OF(RDS_CMSG_RDMA_ARGS, RDS_CMSG_RDMA_ARGS, RDS_CMSG_RDMA_MAP,
			  RDS_CMSG_RDMA_DEST, RDS_CMSG_ZCOPY_COOKIE, RDS_UEK_CMSG_ASYNC_SEND,
			  RDS_CMSG_ATOMIC_FADD + below(4));

	memset(request, 0, sizeof(*request));
	if (type == RDS_CMSG_RDMA_ARGS)
		pick_transfer(request);
	else if (type == RDS_CMSG_RDMA_MAP)
		request->map = pick_region();
	else if (type == RDS_CMSG_RDMA_DEST || type == RDS_CMSG_ZCOPY_COOKIE)
		request->cookie = pick_cookie();
	else if (type == RDS_UEK_CMSG_ASYNC_SEND)
		request->async.flags = ONE_OF(0, RDS_UEK_SEND_NOTIFY_ME);
	else
		pick_atomic(request);

	msg->msg_control = request;
	msg->msg_controllen = CMSG_LEN(one_in(8) ? sizeof(struct rds_uek_atomic_args) :
						   sizeof(request->atomic));
	memcpy(request->header, &(struct cmsghdr) { msg->msg_controllen, SOL_RDS, type },
	       sizeof(request->header));
	return type == RDS_CMSG_ZCOPY_COOKIE ? MSG_ZEROCOPY : 0;
}
