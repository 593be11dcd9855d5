// SPDX-License-Identifier: GPL-2.0
/* Reading the table of hosts. */
#include "hosts.h"
#include "netlink.h"

static void add_host(const struct attrs *attrs, void *context)
{
	const struct nlattr *addrs = attrs->of[RDSX_A_HOST_ADDRS];
	struct listed_host host = { .drained = attr_uint(attrs->of[RDSX_A_HOST_DRAINED]) };
	struct hosts *hosts = context;
	const struct in6_addr *mapped;
	unsigned int i;

	if (!addrs)
		return;
	mapped = mnl_attr_get_payload(addrs);
	host.count = min_u64(mnl_attr_get_payload_len(addrs) / sizeof(*mapped),
			     RDSX_HOST_ADDRS_MAX);
	for (i = 0; i < host.count; i++)
		host.addrs[i] = addr_from_bytes(AF_INET6, &mapped[i]);
	hosts->all = xgrow(hosts->all, hosts->count, sizeof(host));
	hosts->all[hosts->count++] = host;
}

/* The caller frees the array. */
struct hosts hosts_read(void)
{
	struct hosts hosts = {};

	nl_dump(RDSX_CMD_HOSTS_GET, add_host, &hosts);
	return hosts;
}

/* Return NULL if no host has @addr. */
const struct listed_host *hosts_find(const struct hosts *hosts, const union addr *addr)
{
	for (size_t i = 0; i < hosts->count; i++)
		for (unsigned int j = 0; j < hosts->all[i].count; j++)
			if (addr_same_host(&hosts->all[i].addrs[j], addr))
				return &hosts->all[i];
	return NULL;
}
