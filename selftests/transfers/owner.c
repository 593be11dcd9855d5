// SPDX-License-Identifier: GPL-2.0
/* The owner of the regions, and the request for one. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "transfers.h"

/* The guards share pages with their region, so they are pinned and mapped with it. */
#define GUARD_BYTES	5000
#define GUARD		0xa5
#define GATE_INTERVAL	(50 * NSEC_PER_MSEC)

static u8 *lend(int fd, const union addr *to)
{
	u8 *memory = xcalloc(1, REGION_BYTES + 2 * GUARD_BYTES), *region = memory + GUARD_BYTES;
	struct rds_get_mr_args map = {
		.vec = { (uintptr_t)region, REGION_BYTES }, .flags = RDS_RDMA_READWRITE,
	};

	memset(memory, GUARD, GUARD_BYTES);
	memset(region + REGION_BYTES, GUARD, GUARD_BYTES);
	if (send_control(fd, "c", 1, to, RDS_CMSG_RDMA_MAP, &map, sizeof(map), 0))
		fail("map: %m");
	return region;
}

static void check_guards(const u8 *region, u32 index)
{
	for (int i = 0; i < GUARD_BYTES; i++)
		if (region[-1 - i] != GUARD || region[REGION_BYTES + i] != GUARD)
			fail("region %u: a byte has changed, %d from its edge", index, i);
}

void run_own(void)
{
	union addr here = host_at(&opt.here, 0, opt.port), from;
	struct pollfd readable = { .fd = open_bound(&here, 0), .events = POLLIN };
	u8 *regions[REGIONS_MAX];
	u32 count = 0;

	puts("ready");
	while (!gate_exists()) {
		socklen_t len = sizeof(from);
		ssize_t got = recvfrom(readable.fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC, &from.sa,
				       &len);

		if (got < 0 && errno != EAGAIN)
			die_errno("receive");
		if (got < 0)
			poll_until(&readable, 1, now_ns() + GATE_INTERVAL);
		if (got != REQUEST_BYTES)
			continue;
		if (count == REGIONS_MAX)
			fail("more than %d regions are wanted", REGIONS_MAX);
		regions[count++] = lend(readable.fd, &from);
	}
	for (u32 i = 0; i < count; i++)
		check_guards(regions[i], i);
	printf("guarded %u\n", count);
}

void run_borrow_cookie(void)
{
	union addr here = host_at(&opt.here, 0, 0), owner = host_at(&opt.there, 0, opt.port);
	int fd = open_bound(&here, 0);
	u64 cookie;

	send_to(fd, (u8[REQUEST_BYTES]) {}, REQUEST_BYTES, &owner);
	receive_control(fd, NULL, 0, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie));
	printf("%llu\n", cookie);
}
