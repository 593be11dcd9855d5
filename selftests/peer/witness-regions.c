// SPDX-License-Identifier: GPL-2.0
/* The witness's regions. They have a socket of their own, since each case replaces the reader. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include <linux/rds.h>

#include "witness.h"

static _Alignas(65536) uint8_t memory[REGIONS][65536];
static rds_rdma_cookie_t cookies[REGIONS];
static bool made[REGIONS];

static bool make(unsigned int index, struct sockaddr_in here)
{
	struct rds_get_mr_args args = {
		.vec = { (uintptr_t)memory[index], REGION_BYTES },
		.cookie_addr = (uintptr_t)&cookies[index],
		.flags = RDS_RDMA_READWRITE,
	};
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0);

	here.sin_port = 0;
	made[index] = fd >= 0 && !bind(fd, (struct sockaddr *)&here, sizeof(here)) &&
		      !setsockopt(fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args));
	return made[index];
}

int64_t answer_regions(const struct question *q, struct sockaddr_in here)
{
	if (q->first >= REGIONS)
		return -EINVAL;
	if (q->verb == ASK_HOLDS)
		return !memcmp(memory[q->first], pattern(q->count), REGION_BYTES);
	memcpy(memory[q->first], pattern(q->count), REGION_BYTES);
	if (!made[q->first] && !make(q->first, here))
		return -errno;
	return (uint32_t)cookies[q->first];
}
