// SPDX-License-Identifier: GPL-2.0
/* Taking connections or orphan memory, until a send fails with ENOSPC. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tenant.h"

void run_connect(void)
{
	int fd = open_at(&opt.here, 0, 0);
	u32 count;

	rds_withdraw_on_close(fd);
	for (count = 0; count < opt.count; count++) {
		union addr to = host_at(&opt.there, count, opt.port);

		if (!try_send(fd, "", 1, &to, ENOSPC))
			break;
	}
	printf("ready %u\n", count);
	await_gate();
}

void run_orphans(void)
{
	union addr to = host_at(&opt.there, 0, opt.port);
	void *data = xcalloc(1, opt.size + 4);
	u32 count;

	for (count = 0; count < opt.count; count++) {
		int fd = open_at(&opt.here, 0, 0);

		payload_fill(data, opt.size, 0, count);
		if (!try_send(fd, data, opt.size, &to, ENOSPC))
			break;
		close(fd);
	}
	printf("%u\n", count);
}
