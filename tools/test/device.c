// SPDX-License-Identifier: GPL-2.0
/* The transport, interface and RDMA device of this host's address. It needs no connection. */
#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

struct device device;

static void find_transport(void)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (!bind(fd, &own_addr->sa, addr_len(own_addr)))
		device.transport = transport_of_type(rds_transport(fd));
	close(fd);
}

static void find_netdev(void)
{
	struct ifaddrs *all, *entry;

	if (getifaddrs(&all))
		return;
	for (entry = all; entry; entry = entry->ifa_next) {
		const union addr *addr = (const union addr *)entry->ifa_addr;

		/* An IPv4 address may have a label, as in eth0:1. */
		if (addr && addr_same_host(own_addr, addr) &&
		    addr_scope(own_addr) == addr_scope(addr))
			snprintf(device.netdev, sizeof(device.netdev), "%.*s",
				 (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
	}
	freeifaddrs(all);
}

/* RoCE and iWARP name their interfaces in the GID table. */
static void find_by_gid(void)
{
	char netdev[IF_NAMESIZE + 1];
	glob_t found;
	size_t i;

	if (glob("/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/*", 0, NULL, &found))
		return;
	for (i = 0; i < found.gl_pathc && !*device.name; i++)
		if (read_text(found.gl_pathv[i], netdev, sizeof(netdev)) &&
		    !strcmp(netdev, device.netdev))
			sscanf(found.gl_pathv[i], "/sys/class/infiniband/%63[^/]/ports/%u",
			       device.name, &device.port);
	globfree(&found);
}

/* An IPoIB interface belongs to the same adapter as its RDMA device. */
static void find_by_adapter(void)
{
	char path[PATH_MAX], port[16];
	glob_t found;

	snprintf(path, sizeof(path), "/sys/class/net/%s/device/infiniband/*", device.netdev);
	if (glob(path, 0, NULL, &found))
		return;
	snprintf(device.name, sizeof(device.name), "%s", basename(found.gl_pathv[0]));
	snprintf(path, sizeof(path), "/sys/class/net/%s/dev_port", device.netdev);
	device.port = read_text(path, port, sizeof(port)) ? atoi(port) + 1 : 1;
	globfree(&found);
}

/* Put the last part of the target of the RDMA device's @link in @name. */
static void read_link(const char *link, char *name, size_t size)
{
	char path[PATH_MAX], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/%s", device.name, link);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(name, size, "%.*s", (int)size - 1, basename(target));
}

/* Only rxe has the file "parent", and siw cannot be given another description. */
static const char *software_driver(void)
{
	char path[PATH_MAX], text[128];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/parent", device.name);
	if (!access(path, F_OK))
		return "rxe";
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/node_desc", device.name);
	return read_text(path, text, sizeof(text)) && strstr(text, "Software iWARP") ? "siw" : NULL;
}

void device_find(void)
{
	const char *software;

	find_transport();
	find_netdev();
	find_by_gid();
	if (!*device.name)
		find_by_adapter();
	if (!*device.name)
		return;
	read_link("device", device.bus_address, sizeof(device.bus_address));
	read_link("device/driver", device.driver, sizeof(device.driver));
	software = software_driver();
	device.software = software;
	if (software)
		snprintf(device.driver, sizeof(device.driver), "%s", software);
}
