// SPDX-License-Identifier: GPL-2.0
/* What several commands need. */
#include <errno.h>
#include <ifaddrs.h>
#include <string.h>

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

/* The kernel has answered the last request with the negative @err. */
void die_refused(const char *action, int err)
{
	const char *text = nl_last_refusal()->text;

	if (err == -EPERM)
		die_setup("not_permitted", "%s needs CAP_NET_ADMIN; run it as root", action);
	if (err == -EOPNOTSUPP)
		die_too_old();
	die_setup("system", "cannot %s: %s", action, *text ? text : strerror(-err));
}
