// SPDX-License-Identifier: GPL-2.0
/* What several commands need. */
#include <ifaddrs.h>

#include "lib/json.h"
#include "path.h"

/* A trial bind would succeed for every address under ip_nonlocal_bind, so this reads the list. */
bool host_is_own(const struct listed_host *host)
{
	static struct ifaddrs *all;

	if (!all && getifaddrs(&all))
		die_errno("cannot list this host's addresses");
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
		for (unsigned int i = 0; entry->ifa_addr && i < host->count; i++)
			if (addr_same_host(&host->addrs[i], (const union addr *)entry->ifa_addr))
				return true;
	return false;
}

void ends_json(const struct ends *ends)
{
	json_string("local", addr_str(&ends->local));
	json_string("remote", addr_str(&ends->remote));
	json_string("transport", transport_name(ends->transport));
}
