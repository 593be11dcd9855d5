// SPDX-License-Identifier: GPL-2.0
/*
 * This host's RDMA ports and addresses. Which interface is on which port only
 * explains a fault: whether an address works is for the kernel to say.
 */
#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define NODE_TYPE_RNIC	4
#define PORT_ACTIVE	4
/* A GID table is long and fills from the start, so this many empty entries end the search. */
#define GID_GAP		32

/* Return -1 if there is no such file. */
static int read_number(const char *dir, const char *file)
{
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	return read_text(path, text, sizeof(text)) ? atoi(text) : -1;
}

static const struct port *port_of(const struct host *host, const char *netdev)
{
	size_t i;

	for (i = 0; i < host->nr_ports; i++)
		if (!strcmp(host->ports[i].netdev, netdev))
			return &host->ports[i];
	return NULL;
}

static void add_port(struct host *host, struct port port, const char *netdev)
{
	if (*netdev && port_of(host, netdev))
		return;
	snprintf(port.netdev, sizeof(port.netdev), "%s", netdev);
	host->ports = xgrow(host->ports, host->nr_ports, sizeof(port));
	host->ports[host->nr_ports++] = port;
}

/* RoCE and iWARP name their interfaces, VLANs and bonds among them, in the GID table. */
static void add_by_gids(struct host *host, const struct port *port, const char *dir)
{
	char path[PATH_MAX], netdev[IF_NAMESIZE];
	unsigned int index, end = GID_GAP;

	for (index = 0; index < end; index++) {
		snprintf(path, sizeof(path), "%s/gid_attrs/ndevs/%u", dir, index);
		if (!read_text(path, netdev, sizeof(netdev)))
			continue;
		add_port(host, *port, netdev);
		end = index + 1 + GID_GAP;
	}
}

/* IPoIB does not, but its interfaces belong to the same adapter. */
static void add_by_adapter(struct host *host, const struct port *port, const char *dir)
{
	char pattern[PATH_MAX];
	glob_t found;
	size_t i;

	snprintf(pattern, sizeof(pattern), "%s/../../device/net/*", dir);
	if (glob(pattern, 0, NULL, &found))
		return;
	for (i = 0; i < found.gl_pathc; i++)
		if (read_number(found.gl_pathv[i], "dev_port") + 1U == port->number)
			add_port(host, *port, basename(found.gl_pathv[i]));
	globfree(&found);
}

static void survey_port(struct host *host, const char *dir)
{
	bool iwarp = read_number(dir, "../../node_type") == NODE_TYPE_RNIC;
	struct port port = {
		.active = read_number(dir, "state") == PORT_ACTIVE,
		.transport = transport_of_type(iwarp ? RDS_TRANS_IWARP : RDS_TRANS_IB),
	};
	size_t before = host->nr_ports;
	char path[PATH_MAX];

	if (sscanf(dir, "/sys/class/infiniband/%64[^/]/ports/%u", port.device, &port.number) != 2)
		return;
	snprintf(path, sizeof(path), "%s/../../parent", dir);
	read_text(path, port.parent, sizeof(port.parent));
	add_by_gids(host, &port, dir);
	if (host->nr_ports == before)
		add_by_adapter(host, &port, dir);
	if (host->nr_ports == before)
		add_port(host, port, "");
}

static void survey_ports(struct host *host)
{
	glob_t found;
	size_t i;

	if (glob("/sys/class/infiniband/*/ports/*", 0, NULL, &found))
		return;
	for (i = 0; i < found.gl_pathc; i++)
		survey_port(host, found.gl_pathv[i]);
	globfree(&found);
}

static void add_source(struct host *host, const struct ifaddrs *entry)
{
	struct source source = { .addr.sa.sa_family = entry->ifa_addr->sa_family };

	memcpy(&source.addr, entry->ifa_addr, addr_len(&source.addr));
	memcpy(&source.mask, entry->ifa_netmask, addr_len(&source.addr));
	/* An IPv4 address may have a label, as in eth0:1. */
	snprintf(source.netdev, sizeof(source.netdev), "%.*s", (int)strcspn(entry->ifa_name, ":"),
		 entry->ifa_name);
	source.flags = entry->ifa_flags;
	source.port = port_of(host, source.netdev);
	host->sources = xgrow(host->sources, host->nr_sources, sizeof(source));
	host->sources[host->nr_sources++] = source;
}

void host_survey(struct host *host)
{
	struct ifaddrs *all, *entry;

	/* Only the first network namespace has this setting, and only it has RDMA transports. */
	host->first_namespace = !access("/proc/sys/net/core/netdev_max_backlog", F_OK);
	if (host->first_namespace)
		survey_ports(host);

	if (getifaddrs(&all))
		die_errno("cannot list the addresses");
	for (entry = all; entry; entry = entry->ifa_next) {
		int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

		if ((family == AF_INET || family == AF_INET6) && entry->ifa_netmask)
			add_source(host, entry);
	}
	freeifaddrs(all);
}

struct source *source_at(const struct host *host, const union addr *addr)
{
	size_t i;

	for (i = 0; i < host->nr_sources; i++)
		if (addr_same_host(&host->sources[i].addr, addr) &&
		    addr_scope(&host->sources[i].addr) == addr_scope(addr))
			return &host->sources[i];
	return NULL;
}

/* Whether @peer is in the subnet of @source. */
bool source_is_neighbour(const struct source *source, const union addr *peer)
{
	struct in6_addr ours = addr_mapped(&source->addr), theirs = addr_mapped(peer);
	struct in6_addr mask = addr_mapped(&source->mask);
	size_t i;

	if (source->addr.sa.sa_family != peer->sa.sa_family ||
	    addr_scope(&source->addr) != addr_scope(peer))
		return false;
	for (i = 0; i < sizeof(mask); i++)
		if ((ours.s6_addr[i] ^ theirs.s6_addr[i]) & mask.s6_addr[i])
			return false;
	return true;
}

static void read_carrier(const struct attrs *attrs, void *context)
{
	struct source *source = context;

	source->carrier = transport_of_type(attr_uint(attrs->of[RDSX_A_ADDR_TRANSPORT]));
	source->listen_port = attr_uint(attrs->of[RDSX_A_ADDR_PORT]);
	source->listening = attrs->of[RDSX_A_ADDR_LISTENING];
}

/* Ask the kernel which transport has the address. */
void source_ask(struct source *source)
{
	struct nlmsghdr *request = nl_request(RDSX_CMD_ADDR_GET, false);
	int err;

	attr_put_addr(request, RDSX_A_ADDR_ADDR, &source->addr);
	if (addr_scope(&source->addr))
		mnl_attr_put_u32(request, RDSX_A_ADDR_SCOPE, addr_scope(&source->addr));
	source->carrier = NULL;
	err = nl_exchange(request, read_carrier, source);
	if (err && err != -EADDRNOTAVAIL)
		die_setup("system", "cannot ask about %s: %s", addr_shown(&source->addr),
			  strerror(-err));
}

/* What the kernel says of @addr now. Its interface has no name if the address has gone. */
struct source source_describe(const struct host *host, const union addr *addr)
{
	const struct source *known = source_at(host, addr);
	struct source source = known ? *known : (struct source){ .addr = *addr };

	source_ask(&source);
	return source;
}

/* Whether @transport, which a socket or connection has, cannot carry the address any more. */
bool source_lacks(const struct source *source, const struct transport *transport)
{
	/* A bind prefers RDMA, so another carrier means that this one has no device. */
	return !source->carrier || !module_loaded(transport->module) ||
	       (transport->rdma && source->carrier != transport);
}
