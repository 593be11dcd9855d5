/* SPDX-License-Identifier: GPL-2.0 */
/* The table of hosts. */
#ifndef RDSX_TOOLS_HOSTS_H
#define RDSX_TOOLS_HOSTS_H

#include <linux/rdsx_netlink.h>

#include "lib/addr.h"

struct listed_host {
	union addr addrs[RDSX_HOST_ADDRS_MAX];
	unsigned int count;
	u32 drained;		/* a bit for each address */
	unsigned int line;	/* in the file, or 0 if the kernel has described the host */
};

struct hosts {
	struct listed_host *all;
	size_t count;
};

struct hosts hosts_read(void);
const struct listed_host *hosts_find(const struct hosts *hosts, const union addr *addr);

#endif
