// SPDX-License-Identifier: GPL-2.0
/*
 * Has rdma-server turn up to 1 MiB of standard input into capitals. The text is
 * in no datagram: the server reads it from our memory, and writes it back there.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "example.h"

/* On some devices, a region of the full 1 MiB has to start on a page. */
static _Alignas(4096) char text[1 << 20];

/* The request is the length. The kernel adds a cookie, which opens the region to the server. */
static void send_request(int fd, size_t len)
{
	struct rds_get_mr_args region = {
		.vec	= { .addr = (uintptr_t)text, .bytes = len },
		/* With USE_ONCE the reply frees it; otherwise RDS_FREE_MR would. */
		.flags	= RDS_RDMA_READWRITE | RDS_RDMA_USE_ONCE,
	};
	char control[CMSG_SPACE(sizeof(region))] CMSG_ALIGNED = {};
	uint32_t request = htonl(len);
	struct iovec iov = { &request, sizeof(request) };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1, .msg_control = control };
	int tries = 3000;

	set_control(&msg, RDS_CMSG_RDMA_MAP, &region, sizeof(region));
	/* The kernel's own RDS gives EAGAIN until it has connected. rdsx needs no loop. */
	while (sendmsg(fd, &msg, 0) < 0) {
		if (errno != EAGAIN || !--tries)
			err(1, "sendmsg");
		usleep(10000);
	}
}

int main(int argc, char **argv)
{
	size_t len;
	int fd;

	if (argc != 4)
		errx(2, "usage: rdma-client LOCAL-ADDRESS SERVER PORT <TEXT");
	len = fread(text, 1, sizeof(text), stdin);
	if (!len || getchar() != EOF)
		errx(2, "standard input must have 1 to %zu bytes", sizeof(text));
	fd = open_client(argv[1], argv[2], argv[3]);

	send_request(fd, len);
	/* The reply is empty. When it comes, what the server wrote is in place. */
	if (recv(fd, NULL, 0, 0) < 0)
		err(1, "recv");
	fwrite(text, 1, len, stdout);
	return 0;
}
