// SPDX-License-Identifier: GPL-2.0
/* --check: the links on this host. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define DISCARD_PORT	9

bool check_conflict(struct check *check __always_unused)
{
	if (!module_loaded("rds"))
		return whole("the kernel's own RDS is not loaded");
	broken("the kernel's own RDS is loaded, and only one module can own AF_RDS");
	return cure(HERE, "Stop the programs that use RDS, and change the modules.",
		    "rmmod %s%srds && modprobe rdsx", module_loaded("rds_rdma") ? "rds_rdma " : "",
		    module_loaded("rds_tcp") ? "rds_tcp " : "");
}

/* Ask the routing table, sending nothing. @from may be NULL. Return 0 or a negative errno. */
static int find_route(const union addr *from, union addr *source)
{
	union addr peer = addr_with_port(opts.peer, DISCARD_PORT);
	int fd, err = 0;

	if (!from)
		return addr_route_source(opts.peer, source);
	*source = *from;
	fd = socket(peer.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (bind(fd, &from->sa, addr_len(from)) || connect(fd, &peer.sa, addr_len(&peer)))
		err = -errno;
	close(fd);
	return err;
}

/*
 * The address that the route gives. But an interface that is down has no routes,
 * and a default route would then put the blame on another one.
 */
static struct source *source_for_peer(struct check *check)
{
	struct source *routed = NULL, *source;
	const struct host *host = &check->host;
	union addr from;

	check->route_err = find_route(opts.local, &from);
	if (opts.local)
		return source_at(host, opts.local);
	if (!check->route_err)
		routed = source_at(host, &from);
	if (routed && source_is_neighbour(routed, opts.peer))
		return routed;
	for (source = host->sources; source < host->sources + host->nr_sources; source++)
		if (source_is_neighbour(source, opts.peer) &&
		    (!routed || !(source->flags & IFF_UP)))
			return source;
	return routed;
}

/* A transport that is not loaded is no fault if a bind loads it, so that is tried first. */
static void take_source(struct check *check, struct source *source, bool named)
{
	if (!module_loaded(source->port ? source->port->transport->module : "rdsx_tcp") &&
	    (source->port || named || !check->host.nr_ports)) {
		int fd = rds_open();

		/* Whether it works does not matter: source_ask() tells more. */
		(void)!bind(fd, &source->addr.sa, addr_len(&source->addr));
		close(fd);
	}
	source_ask(source);
	/* A transport that needs no device takes any address, even one of an idle bridge. */
	if (named || source->port || (source->carrier && source->flags & IFF_RUNNING))
		check->sources[check->nr_sources++] = source;
}

/* With nothing named, every address that seems meant for RDS. */
static void choose_sources(struct check *check)
{
	struct host *host = &check->host;
	struct source *source;

	host_survey(host);
	check->sources = xcalloc(host->nr_sources, sizeof(*check->sources));
	if (opts.peer || opts.local) {
		source = opts.peer ? source_for_peer(check) : source_at(host, opts.local);
		if (source)
			take_source(check, source, true);
		return;
	}
	for (source = host->sources; source < host->sources + host->nr_sources; source++)
		if (!(source->flags & IFF_LOOPBACK) && !addr_is_link_local(&source->addr))
			take_source(check, source, false);
}

bool check_modules(struct check *check)
{
	size_t i;

	if (nl_find_family()) {
		if (!module_loaded("rdsx")) {
			broken("rdsx is not loaded");
			return cure(HERE, "Load it. If it is not found, see 'dkms status'.",
				    "modprobe rdsx");
		}
		broken("the loaded rdsx does not answer through netlink, so it may be an old one");
		return cure(HERE, "Stop the programs that use RDS, and load it anew.",
			    "modprobe -r $(ls /sys/module/rdsx/holders) rdsx && modprobe rdsx");
	}

	choose_sources(check);
	for (i = 0; i < check->nr_sources; i++) {
		const struct port *port = check->sources[i]->port;

		if (!port || module_loaded(port->transport->module))
			continue;
		/* Then TCP has it, and check_address() warns of that. */
		if (check->sources[i]->carrier)
			continue;
		broken("%s needs %s, which is not loaded", for_terminal(port->device),
		       port->transport->module);
		return cure(HERE, "Load the transport.", "modprobe %s", port->transport->module);
	}
	return whole("rdsx is loaded");
}

/* @netdev is NULL if it is not known which interface is meant. */
static bool lacks_device(const struct host *host, const char *netdev)
{
	if (!host->first_namespace) {
		broken("only TCP serves this network namespace, and rdsx_tcp is not loaded");
		return cure(HERE, "Load it, from outside any container.", "modprobe rdsx_tcp");
	}
	broken("%s has no RDMA device, and rdsx_tcp is not loaded",
	       netdev ? for_terminal(netdev) : "this host");
	if (!module_loaded("rdsx_verbs"))
		return cure(HERE, "Load it. For RDMA, load the adapter's driver instead.",
			    "modprobe rdsx_tcp");
	return cure(HERE, "Load the adapter's driver, or rdsx_tcp, or add software RoCE.",
		    "rdma link add rxe_%s type rxe netdev %s", for_shell(netdev ?: "INTERFACE"),
		    for_shell(netdev ?: "INTERFACE"));
}

/* The connection manager sends through this QP, so without it no link can be made. */
bool check_gsi(const struct port *port)
{
	if (!port_gsi_failed(port))
		return true;
	broken("the management QP of %s is in error, so it can make no connection",
	       for_terminal(port->device));
	if (!*port->parent)
		return cure(HERE, "Reset the adapter, or load its driver anew.",
			    "rdma resource show qp link %s/%u type GSI", for_shell(port->device),
			    port->number);
	return cure(HERE, "rxe does not recover. Add the device anew; no datagram is lost.",
		    "rdma link delete %s && rdma link add %s type rxe netdev %s",
		    for_shell(port->device), for_shell(port->device), for_shell(port->parent));
}

static bool check_device_of(const struct host *host, const struct source *source)
{
	const struct port *port = source->port;
	const char *netdev = source->netdev;

	if (!(source->flags & IFF_UP)) {
		broken("%s is down", for_terminal(netdev));
		return cure(HERE, "Bring it up. A software RDMA device may then need adding anew.",
			    "ip link set dev %s up", for_shell(netdev));
	}
	if (!(source->flags & IFF_RUNNING)) {
		broken("%s has no carrier", for_terminal(netdev));
		return cure(HERE, "Look at the cable, the switch and any subnet manager.",
			    "ethtool %s", for_shell(netdev));
	}
	if (port && !port->active) {
		broken("port %u of %s is not active", port->number, for_terminal(port->device));
		return cure(HERE, "Look at its state. InfiniBand needs a subnet manager.",
			    "rdma link show %s/%u", for_shell(port->device), port->number);
	}
	if (port && !check_gsi(port))
		return false;
	if (port)
		return whole("%s is on %s, which is active", for_terminal(netdev),
			     for_terminal(port->device));
	if (module_loaded("rdsx_tcp"))
		return whole("%s is up, and has no RDMA device", for_terminal(netdev));
	return lacks_device(host, netdev);
}

bool check_devices(struct check *check)
{
	const struct host *host = &check->host;
	size_t i, j;

	if (!check->nr_sources) {
		if (host->nr_ports)
			return whole("this host has an RDMA device");
		return module_loaded("rdsx_tcp") ? whole("TCP needs none") :
						   lacks_device(host, NULL);
	}
	for (i = 0; i < check->nr_sources; i++) {
		/* Once for each interface. */
		for (j = 0; strcmp(check->sources[j]->netdev, check->sources[i]->netdev); j++)
			;
		if (j == i && !check_device_of(host, check->sources[i]))
			return false;
	}
	return true;
}

/* Return a port with no address that could reach the peer, or NULL. */
static const struct port *bare_port(const struct host *host)
{
	const struct source *source, *end = host->sources + host->nr_sources;
	size_t i;

	for (i = 0; i < host->nr_ports; i++) {
		for (source = host->sources; source < end; source++)
			if (source->port == &host->ports[i] && !addr_is_link_local(&source->addr) &&
			    (!opts.peer || source->addr.sa.sa_family == opts.peer->sa.sa_family))
				break;
		/* A spare port without a cable is not why one peer is out of reach. */
		if (source == end && (host->ports[i].active || !opts.peer))
			return &host->ports[i];
	}
	return NULL;
}

static bool lacks_address(const struct host *host)
{
	const struct port *port = bare_port(host);
	const char *netdev = port && *port->netdev ? port->netdev : "INTERFACE";

	if (opts.local) {
		broken("%s is not an address of this host", addr_shown(opts.local));
		return cure(HERE, "Choose another, or add it.", "ip address add %s/PREFIX dev %s",
			    addr_word(opts.local), for_shell(netdev));
	}
	if (!port && (opts.peer || host->nr_ports))
		return whole("this host has addresses");
	if (!port) {
		broken("no interface that is up has an address");
		return cure(HERE, "Give one an address in the subnet of its peers.",
			    "ip address add ADDRESS/PREFIX dev INTERFACE");
	}
	broken("%s has no %saddress", for_terminal(port->device),
	       !opts.peer ? "" : opts.peer->sa.sa_family == AF_INET ? "IPv4 " : "IPv6 ");
	return cure(HERE, "Give its interface an address in the subnet of its peers.",
		    "ip address add ADDRESS/PREFIX dev %s", for_shell(netdev));
}

static bool check_vrf(const struct source *source)
{
	char vrf[IF_NAMESIZE];

	if (!addr_vrf(&source->addr, vrf))
		return true;
	broken("%s is in the VRF %s, and RDS cannot work in a VRF", addr_shown(&source->addr),
	       for_terminal(vrf));
	if (!strcmp(vrf, source->netdev))
		return cure(HERE, "Use an address outside it.", "ip address show nomaster");
	return cure(HERE, "Use another address or a network namespace, or take the interface out.",
		    "ip link set dev %s nomaster", for_shell(source->netdev));
}

static bool check_address(const struct source *source)
{
	if (!source->carrier) {
		if (!check_vrf(source))
			return false;
		broken("no transport takes %s", addr_shown(&source->addr));
		return cure(HERE, "It may be tentative or a duplicate, or the device is unfit.",
			    "ip address show dev %s; dmesg | grep rdsx", for_shell(source->netdev));
	}
	if (!source->port || source->carrier->rdma)
		return whole("%s is carried by %s", addr_shown(&source->addr),
			     source->carrier->name);
	warning("%s is carried by %s, although it is on %s: %s %s", addr_shown(&source->addr),
		source->carrier->name, for_terminal(source->port->device),
		source->port->transport->module,
		module_loaded(source->port->transport->module) ? "refuses it" : "is not loaded");
	return true;
}

bool check_addresses(struct check *check)
{
	size_t i;

	if (!check->nr_sources)
		return lacks_address(&check->host);
	for (i = 0; i < check->nr_sources; i++)
		if (!check_address(check->sources[i]))
			return false;
	return true;
}

bool check_route(struct check *check)
{
	const struct source *source = check->nr_sources ? check->sources[0] : NULL;
	union addr peer = *opts.peer;

	if (source && !check->route_err)
		return whole("to %s from %s", addr_shown(&peer), addr_shown(&source->addr));
	if (source && !check_vrf(source))
		return false;
	broken("no route to %s: %s", addr_shown(&peer),
	       check->route_err ? strerror(-check->route_err) : "its source is on no interface");
	if (!source || !source_is_neighbour(source, &peer))
		return cure(HERE, "See that the address is right, and add a route.",
			    "ip route replace %s via GATEWAY", addr_word(&peer));
	/* ip takes no scope after an address. */
	if (addr_scope(&peer))
		peer.v6.sin6_scope_id = 0;
	return cure(HERE, "It is in a subnet of this host, so add a direct route.",
		    "ip route replace %s dev %s", addr_word(&peer), for_shell(source->netdev));
}

bool check_listener(struct check *check)
{
	static const char advice[] =
		"Find the program that has the port, and stop it. rdsx tries again within 30 s.";
	size_t i;

	for (i = 0; i < check->nr_sources; i++) {
		const struct source *source = check->sources[i];

		if (source->listening) {
			whole("on %s, port %u", addr_shown(&source->addr), source->listen_port);
			continue;
		}
		broken("rdsx cannot listen on %s, port %u", addr_shown(&source->addr),
		       source->listen_port);
		if (source->carrier->tcp_port)
			return cure(HERE, advice, "ss -ltnp sport = :%u", source->listen_port);
		return cure(HERE, advice, "rdma resource show cm_id src-port %u",
			    source->listen_port);
	}
	return true;
}
