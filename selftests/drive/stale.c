// SPDX-License-Identifier: GPL-2.0
/* An owner that hands out cookies and exits, and the peer that then uses them. */
#include <stdint.h>
#include <stdio.h>

#include "drive.h"

#define TRANSFERS	32

void run_offer(void)
{
	union addr here = host_at(&opt.here, 0, 0), to = host_at(&opt.there, 0, opt.port);
	int fd = open_bound(&here, 0);

	for (u64 i = 0; i < opt.count; i++) {
		struct rds_get_mr_args map = { .vec = { (uintptr_t)alloc_pages(), opt.size } };

		if (send_control(fd, "c", 1, &to, RDS_CMSG_RDMA_MAP, &map, sizeof(map), 0))
			fail("map: %m");
	}
	await_acks(fd, opt.patience);
}

static void expect_failures(int fd)
{
	bool ended[TRANSFERS] = {};

	for (u32 i = 0; i < TRANSFERS; i++) {
		struct rds_rdma_notify notify;

		receive_control(fd, NULL, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
		if (notify.user_token >= TRANSFERS || ended[notify.user_token])
			fail("a status for %llu, which is not under way", notify.user_token);
		if (notify.status != RDS_RDMA_REMOTE_ERROR && notify.status != RDS_RDMA_DROPPED)
			fail("transfer %llu ended with status %d", notify.user_token,
			     notify.status);
		ended[notify.user_token] = true;
	}
}

void run_stale(void)
{
	union addr here = host_at(&opt.here, 0, opt.port), owner;
	u64 *cookies = xcalloc(opt.count, sizeof(*cookies));
	socklen_t len = sizeof(owner);
	int fd = open_bound(&here, 0);
	void *memory = alloc_pages();

	puts("ready");
	if (recvfrom(fd, NULL, 0, MSG_PEEK, &owner.sa, &len) < 0)
		fail("no cookie came: %m");
	for (u64 i = 0; i < opt.count; i++)
		receive_control(fd, NULL, 0, RDS_CMSG_RDMA_DEST, &cookies[i], sizeof(*cookies));
	await_gate();
	for (u32 i = 0; i < TRANSFERS; i++)
		send_transfer(fd, &owner, cookies[i % opt.count], memory,
			      opt.write ? RDS_RDMA_READWRITE : 0, i);
	puts("queued");
	expect_failures(fd);
}
