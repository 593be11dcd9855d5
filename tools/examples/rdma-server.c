// SPDX-License-Identifier: GPL-2.0
/*
 * Serves rdma-client: READs its text, turns that into capitals, and WRITEs it
 * back. A transfer runs on after sendmsg() returns, so each step starts from
 * the status of the one before, and any number of clients can be under way.
 */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "example.h"

struct job {
	struct address client;
	rds_rdma_cookie_t cookie;
	bool writing;
	size_t len;
	unsigned char text[];
};

/* The kernel uses the job's text until the status, which brings the token back. */
static void transfer(int fd, struct job *job, uint64_t flags)
{
	struct rds_iovec local = { .addr = (uintptr_t)job->text, .bytes = job->len };
	struct rds_rdma_args args = {
		.cookie		= job->cookie,
		.remote_vec	= { .addr = 0, .bytes = job->len },	/* within the region */
		.local_vec_addr	= (uintptr_t)&local,
		.nr_local	= 1,
		.flags		= flags | RDS_RDMA_NOTIFY_ME,
		.user_token	= (uintptr_t)job,
	};
	char control[CMSG_SPACE(sizeof(args))] CMSG_ALIGNED = {};
	struct msghdr msg = {
		.msg_name = &job->client.name, .msg_namelen = job->client.len,
		.msg_control = control,
	};

	set_control(&msg, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	if (sendmsg(fd, &msg, MSG_DONTWAIT) < 0) {
		warn("sendmsg");
		free(job);
	}
}

static void take_request(int fd, const struct address *client, size_t len, const void *cookie)
{
	struct job *job = len <= 1 << 20 ? calloc(1, sizeof(*job) + len) : NULL;

	if (!job) {
		warnx("no room for a text of %zu bytes", len);
		return;
	}
	job->client = *client;
	job->len = len;
	memcpy(&job->cookie, cookie, sizeof(job->cookie));
	/* A READ. It is silent, since a datagram would tell the client that we are done. */
	transfer(fd, job, RDS_RDMA_SILENT);
}

static void take_status(int fd, const void *data)
{
	struct rds_rdma_notify notify;
	struct job *job;
	size_t i;

	memcpy(&notify, data, sizeof(notify));
	job = (struct job *)(uintptr_t)notify.user_token;
	if (notify.status != RDS_RDMA_SUCCESS)
		warnx("a transfer failed with status %d", notify.status);
	if (notify.status != RDS_RDMA_SUCCESS || job->writing) {
		free(job);
		return;
	}
	for (i = 0; i < job->len; i++)
		job->text[i] = toupper(job->text[i]);
	/* A WRITE, and after it an empty datagram: the reply. */
	job->writing = true;
	transfer(fd, job, RDS_RDMA_READWRITE);
}

/* Each call gets one request, or else statuses and no datagram. */
static void receive(int fd)
{
	char control[8 * CMSG_SPACE(sizeof(struct rds_rdma_notify))] CMSG_ALIGNED;
	struct address client;
	uint32_t request;
	struct iovec iov = { &request, sizeof(request) };
	struct msghdr msg = {
		.msg_name = &client.name, .msg_namelen = sizeof(client.name),
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	ssize_t len = recvmsg(fd, &msg, 0);
	struct cmsghdr *cmsg;

	if (len < 0)
		err(1, "recvmsg");
	client.len = msg.msg_namelen;
	for (cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		if (cmsg->cmsg_level != SOL_RDS)
			continue;
		if (cmsg->cmsg_type == RDS_CMSG_RDMA_STATUS)
			take_status(fd, CMSG_DATA(cmsg));
		else if (cmsg->cmsg_type == RDS_CMSG_RDMA_DEST && len == sizeof(request))
			take_request(fd, &client, ntohl(request), CMSG_DATA(cmsg));
	}
}

int main(int argc, char **argv)
{
	struct address local;
	int fd;

	if (argc != 3)
		errx(2, "usage: rdma-server ADDRESS PORT");
	local = resolve(argv[1], argv[2], AF_UNSPEC);
	fd = open_bound(&local);
	puts("ready");
	fflush(stdout);
	for (;;)
		receive(fd);
}
