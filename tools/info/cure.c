// SPDX-License-Identifier: GPL-2.0
/* --check: why a connection stands still, and what helps. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "conn_print.h"
#include "lib/netlink/keys.h"

bool cure_congestion(enum place_of_cure place)
{
	return cure(place, "A program does not read. Find it, and make it read or end it.",
		    "rdsx-info -C");
}

bool cure_limit(void)
{
	return cure(HERE, "Raise the limit, or see with -d what uses it up.",
		    "sysctl net.rds.max_connections=%llu", 2 * rds_setting("max_connections"));
}

/* Have @transport carry an address of this host that it lacks. */
bool cure_lacking(const struct host *host, const struct source *source,
		  const struct transport *transport)
{
	const char *netdev = source->netdev;
	bool loaded = module_loaded(transport->module);

	if (!*netdev)
		return cure(HERE, "The address has gone. Add it, or end the programs that use it.",
			    "ip address add %s/PREFIX dev INTERFACE", addr_word(&source->addr));
	if (transport->rdma && !host->first_namespace)
		return cure(ON_PEER, "This namespace has only TCP. Use a TCP address of the peer.",
			    "rdsx-info --check");
	if (transport->rdma && !source->port)
		return cure(HERE, "The interface has no RDMA device. Load its driver, or add one.",
			    "rdma link add %s_%s type %s netdev %s%s%s", transport->software,
			    for_shell(netdev), transport->software, for_shell(netdev),
			    loaded ? "" : " && modprobe ", loaded ? "" : transport->module);
	if (transport->rdma && source->port->transport != transport)
		return cure(HERE, "RoCE and iWARP do not meet. Both ends need one kind of device.",
			    "rdma link show %s/%u", for_shell(source->port->device),
			    source->port->number);
	if (!loaded)
		return cure(HERE, "Load the transport.", "modprobe %s", transport->module);
	return cure(HERE, "The transport refuses the address. The kernel's log says why.",
		    "dmesg | grep rdsx");
}

/* The end that lacks RDMA is the one to mend, and only a check there can tell how. */
bool cure_transports(const struct host *host, const struct source *source,
		     const union addr *peer, const struct transport *theirs)
{
	static const char advice[] = "It lacks an RDMA device or module. A check says which.";

	if (theirs->rdma)
		return cure_lacking(host, source, theirs);
	/* The peer has other names for its interfaces. */
	if (addr_scope(peer))
		return cure(ON_PEER, advice, "rdsx-info --check");
	return cure(ON_PEER, advice, "rdsx-info --check --local %s %s", addr_word(peer),
		    addr_word(&source->addr));
}

/* Return whether the peer answers over TCP, and in @theirs what it says that its sockets use. */
static bool ask_over_tcp(const struct conn *conn, const struct transport **theirs)
{
	const struct transport *tcp = transport_of_type(RDS_TRANS_TCP);
	struct conn other;
	bool answered;
	int fd;

	/* The socket would load the module, which opens a port. */
	if (!module_loaded(tcp->module))
		return false;
	answered = !ping_send(&fd, &conn->local, &conn->remote, 0, tcp) &&
		   ping_await(fd, &conn->remote, now_ns() + patience_ms() * NSEC_PER_MSEC);
	conn_of_socket(fd, &conn->remote, 0, &other);
	*theirs = conn_peer_transport(&other);
	close(fd);
	return answered;
}

static bool cure_silence(const struct conn *conn, const struct transport *transport, bool reachable)
{
	char advice[256];

	if (reachable) {
		snprintf(advice, sizeof(advice),
			 "It answers over tcp. Check its RDMA device; if that is whole, let %s pass.",
			 transport->traffic);
		return cure(ON_PEER, advice, "rdsx-info --check");
	}
	snprintf(advice, sizeof(advice),
		 "If IP gets through, run --check on the peer%s. If it is whole, let %s pass%s.",
		 transport->rdma ? ", whose RDMA device may be gone" : "", transport->traffic,
		 conn_value(conn, STATE) == RDSX_CONN_UP ? ", and compare the MTUs" : "");
	return cure(HERE, advice, "ping -c 3 -I %s %s", addr_word(&conn->local),
		    addr_word(&conn->remote));
}

static bool cure_reason(const struct conn *conn, const struct transport *transport, bool reachable)
{
	switch (conn_value(conn, REASON)) {
	case RDSX_REASON_NAT:
		return cure(HERE, "RDS cannot work through NAT. Exempt the hosts, or use a tunnel.",
			    "ip route get %s; nft list ruleset", addr_word(&conn->remote));
	case RDSX_REASON_NO_LISTENER:
		return cure(ON_PEER, transport->rdma ?
			    "Load the transport. If it is loaded, run --check there." :
			    "Load TCP. If the peer uses RDMA, its sockets then need tcp_fallback.",
			    "modprobe %s", transport->module);
	case RDSX_REASON_REJECTED:
		/* siw can lose the data of a reject, and with it a reason about keys. */
		return cure(ON_PEER,
			    "Its log says why, unless it is at its limit of connections. For keys, see --check there.",
			    "dmesg | grep -i rds; sysctl net.rds.max_connections");
	case RDSX_REASON_NONE:
	case RDSX_REASON_NO_ROUTE:
	case RDSX_REASON_TIMEOUT:
	case RDSX_REASON_SILENT:
		return cure_silence(conn, transport, reachable);
	case RDSX_REASON_DISCONNECTED:
	case RDSX_REASON_SUPERSEDED:
		return cure(ON_PEER, "It may not run rdsx. If it does, --follow there says why.",
			    "rdsx-info --check");
	default:
		return cure(HERE, "The kernel's log may say more.", "dmesg | tail");
	}
}

static bool check_admission(const struct conn *conn, const char *name)
{
	enum rdsx_reason reason = conn_key_trouble(conn);
	const struct advice *advice = key_advice(reason);

	if (!advice)
		return true;
	broken("%s: cannot connect: %s", name, key_trouble_text(reason));
	return cure(advice->place, advice->text, "%s", advice->command);
}

/* Nothing comes from the peer. Causes on this host go first, since they look the same. */
static bool explain_unheard(const struct host *host, const struct conn *conn, const char *name)
{
	const struct transport *transport = transport_of_type(conn_value(conn, TRANSPORT));
	struct source source = source_describe(host, &conn->local);
	const struct cause *cause = conn_cause(conn);
	const struct transport *theirs = NULL;
	const struct advice *advice;
	bool reachable;

	if (!transport) {
		broken("%s: %s", name, conn->reason);
		return cure(HERE, "The kernel's log may say more.", "dmesg | tail");
	}
	if (source_lacks(&source, transport)) {
		broken("%s: %s no longer carries %s", name, transport->name,
		       addr_shown(&conn->local));
		return cure_lacking(host, &source, transport);
	}
	if (transport->rdma && source.port && !check_gsi(source.port))
		return false;
	if (conn_value(conn, STATE) != RDSX_CONN_UP && !check_admission(conn, name))
		return false;

	reachable = transport->rdma && ask_over_tcp(conn, &theirs);
	if (theirs && theirs != transport) {
		broken("%s: sockets use %s there, so requests cannot arrive: %s", name,
		       theirs->name, rds_setting("tcp_fallback") ?
		       "a socket has chosen its transport, or has sent on it before" :
		       "net.rds.tcp_fallback is 0");
		return cure_transports(host, &source, &conn->remote, theirs);
	}
	if (conn_value(conn, STATE) == RDSX_CONN_UP) {
		broken("%s: data waits, and the peer has been silent for %.1f s", name,
		       conn_value(conn, LAST_RECV_MS) / 1000.0);
		return cure_silence(conn, transport, reachable);
	}
	if (cause)
		broken("%s: cannot connect: %s: %s", name, conn->reason, cause_shown(cause));
	else if (conn_reason(conn))
		broken("%s: cannot connect: %s", name, conn->reason);
	else
		broken("%s: the peer does not respond", name);
	advice = cause ? cause_advice(cause) : NULL;
	if (advice)
		return cure(advice->place, advice->text, "%s", advice->command);
	return cure_reason(conn, transport, reachable);
}

/* For a connection that is known to stand still, even if @stall gives no cause. */
bool explain_stall(const struct host *host, const struct conn *conn, enum stall stall)
{
	struct conn_words words = conn_words(conn);
	const char *name = words.text;

	/* The error that began an outage says more than the attempts since. */
	if (conn_cause(conn) != &conn->reset_cause || conn_value(conn, STATE) == RDSX_CONN_UP)
		warn_of_reset(conn);
	switch (stall) {
	case STALL_NOT_UP:
	case STALL_SILENT:
		return explain_unheard(host, conn, name);
	case STALL_PAUSED:
		broken("%s: paused by a full socket here", name);
		return cure_congestion(HERE);
	case STALL_PEER_PAUSED:
		broken("%s: paused by a full socket of the peer", name);
		return cure_congestion(ON_PEER);
	default:
		broken("%s: the peer does not acknowledge data", name);
		return cure(HERE, "Dial anew. If it recurs, compare the MTUs, and check the peer.",
			    "rdsx-info --reset %s && rdsx-info --check %s",
			    addr_word(&conn->remote), addr_word(&conn->remote));
	}
}
