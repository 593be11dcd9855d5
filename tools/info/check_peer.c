// SPDX-License-Identifier: GPL-2.0
/* --check: the links that need the peer. One ping serves them all. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "check.h"

/* An attempt can fail by chance, as when two cross. So many, for so long, do not. */
#define FAILURES_ENOUGH	3
#define FAILING_ENOUGH	(3 * NSEC_PER_SEC)

/*
 * Send a ping from a new socket, on the default transport if @transport is NULL. It has a byte
 * of payload, so that SIOCOUTQ tells whether it has arrived. Return 0 or a negative errno.
 */
int ping_send(int *fd, const union addr *from, const union addr *to, u8 tos,
	      const struct transport *transport)
{
	*fd = rds_open();
	if (transport) {
		if (setsockopt(*fd, SOL_RDS, SO_RDS_TRANSPORT, &transport->type, sizeof(int)) ||
		    bind(*fd, &from->sa, addr_len(from)))
			return -errno;
	} else if (!rds_bind(*fd, from)) {
		die_setup("port_in_use", "no port is free on %s", addr_shown(from));
	}
	rds_set_tos(*fd, tos);
	rds_withdraw_on_close(*fd);
	return sendto(*fd, "", 1, 0, &to->sa, addr_len(to)) < 0 ? -errno : 0;
}

/* Return whether the answer comes by @deadline. */
bool ping_await(int fd, const union addr *peer, u64 deadline)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	while (poll_until(&ready, 1, deadline)) {
		union addr from = {};
		socklen_t len = sizeof(from);

		if (recvfrom(fd, NULL, 0, 0, &from.sa, &len) >= 0 && addr_same_host(&from, peer) &&
		    !addr_port(&from))
			return true;
		if (now_ns() >= deadline)
			break;
	}
	return false;
}

static u8 tos(void)
{
	return opts.tos < 0 ? 0 : opts.tos;
}

/* Wait for the answer until @deadline, and return the ping's connection as it is then. */
static struct conn await_answer(struct check *check, u64 deadline)
{
	struct conn conn;

	check->answered = check->answered || ping_await(check->fd, opts.peer, deadline);
	conn_of_socket(check->fd, opts.peer, tos(), &conn);
	return conn;
}

static u64 links_ended(const struct conn *conn)
{
	return conn_value(conn, RESETS) + conn_value(conn, FAILED_ATTEMPTS);
}

static bool keeps_failing(const struct conn *conn, u64 ended_before, u64 start)
{
	enum rdsx_reason reason = conn_value(conn, REASON);

	if (reason == RDSX_REASON_NAT)
		return conn_value(conn, STATE) == RDSX_CONN_DOWN;
	return links_ended(conn) >= ended_before + FAILURES_ENOUGH &&
	       (reason == RDSX_REASON_NO_LISTENER || now_ns() >= start + FAILING_ENOUGH);
}

bool check_handshake(struct check *check)
{
	const struct source *source = check->sources[0];
	int err = ping_send(&check->fd, &source->addr, opts.peer, tos(), NULL);
	u64 before, start = now_ns();
	struct conn conn;

	if (err) {
		broken("cannot send to %s: %s", addr_shown(opts.peer),
		       err == -ENOSPC ? "the limit of connections is reached" : strerror(-err));
		return err == -ENOSPC ? cure_limit() :
		       cure(HERE, "The kernel's log may say more.", "dmesg | tail");
	}
	check->deadline = start + opts.timeout;
	if (addr_same_host(&source->addr, opts.peer))
		return whole("none is needed within one address");

	conn = await_answer(check, 0);
	before = links_ended(&conn);
	do {
		conn = await_answer(check, min_u64(now_ns() + LOOK_INTERVAL, check->deadline));
		if (conn_value(&conn, STATE) == RDSX_CONN_UP || check->answered)
			return whole("connected to %s peer%s", !conn_has(&conn, REVISION) ? "the" :
				     conn_value(&conn, REVISION) ? "an rdsx" : "a plain RDS",
				     key_remark(&conn));
	} while (now_ns() < check->deadline && !keeps_failing(&conn, before, start));

	/* While one attempt goes on and on, the reason of an earlier one says nothing about now. */
	if (links_ended(&conn) == before && conn_value(&conn, STATE) == RDSX_CONN_CONNECTING)
		conn_value(&conn, REASON) = RDSX_REASON_NONE;
	return explain_stall(&check->host, &conn, STALL_NOT_UP);
}

bool check_ping(struct check *check)
{
	struct conn conn = await_answer(check, check->deadline);
	enum stall stall = conn_stall(&conn, patience_ms() / 2);
	int unacked;

	if (check->answered)
		return whole("%s answers", addr_shown(opts.peer));
	if (ioctl(check->fd, SIOCOUTQ, &unacked))
		die_errno("SIOCOUTQ");
	if (stall || unacked)
		return explain_stall(&check->host, &conn, stall);
	broken("%s got the ping, but does not answer", addr_shown(opts.peer));
	return cure(ON_PEER, "Datagrams do arrive. Let it answer pings.",
		    "sysctl net.rds.ping_enable=1");
}

/* Return why sockets on the two transports cannot meet over TCP, or NULL if they can. */
static const char *why_no_fallback(const struct conn *conn, const struct transport *ours,
				   const struct transport *theirs)
{
	if (ours->rdma && !rds_setting("tcp_fallback"))
		return "requests cannot arrive: net.rds.tcp_fallback is 0";
	if (theirs->rdma && !conn_peer_falls_back(conn))
		return "replies cannot arrive: the peer's rdsx is too old to fall back to tcp";
	return NULL;
}

static const char if_peer_falls_back[] =
	"Replies cannot arrive if net.rds.tcp_fallback is 0 there, or its program chose RDMA.";
static const char if_host_falls_back[] =
	"A program that chose RDMA cannot reach it. net.rds.tcp_fallback=0 forbids TCP.";

enum agreement { AGREED, BY_FALLBACK, NOT_AGREED };

/* A program replies on the transport of its own socket, whichever brought the request. */
static enum agreement transports_agree(const struct host *host, const struct conn *conn)
{
	const struct transport *theirs = conn_peer_transport(conn);
	struct source source = source_describe(host, &conn->local);
	const struct transport *ours = source.carrier;
	const char *why;

	if (!theirs || !ours || ours == theirs)
		return AGREED;
	why = why_no_fallback(conn, ours, theirs);
	if (why) {
		broken("sockets use %s on %s, but %s on %s, so %s", ours->name,
		       addr_shown(&conn->local), theirs->name, addr_shown(&conn->remote), why);
		cure_transports(host, &source, &conn->remote, theirs);
		return NOT_AGREED;
	}
	warning_with(theirs->rdma ? if_peer_falls_back : if_host_falls_back,
		     "sockets use %s on %s, but %s on %s, so they fall back to tcp", ours->name,
		     addr_shown(&conn->local), theirs->name, addr_shown(&conn->remote));
	return BY_FALLBACK;
}

static bool tells_transport(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_has(conn, PEER_TRANSPORT);
}

static bool check_known_peers(const struct host *host)
{
	struct conns conns = conns_read(tells_transport);
	enum agreement worst = AGREED;
	size_t i;

	for (i = 0; i < conns.count && worst != NOT_AGREED; i++)
		worst = max_u64(worst, transports_agree(host, &conns.all[i]));
	free(conns.all);
	if (worst != AGREED)
		return worst == BY_FALLBACK;
	return whole("no connected peer is known to use another");
}

bool check_transport(struct check *check)
{
	const struct source *source;
	enum agreement agreement;
	struct conn conn;

	if (!opts.peer)
		return check_known_peers(&check->host);
	source = check->sources[0];
	if (addr_same_host(&source->addr, opts.peer))
		return whole("none is needed within one address");

	conn = await_answer(check, 0);
	if (conn_has(&conn, PATH_TRANSPORT))
		return whole("the connection has other paths, and is up on one of them");
	if (!source->carrier->rdma && !conn_peer_transport(&conn)) {
		if (addr_is_local(opts.peer))
			return whole("none is needed within one network namespace");
		check->transport_unknown = true;
		warning("%s does not say which transport its sockets use", addr_shown(opts.peer));
		return true;
	}
	agreement = transports_agree(&check->host, &conn);
	if (agreement != AGREED)
		return agreement == BY_FALLBACK;
	if (conn_value(&conn, TRANSPORT) == source->carrier->type)
		return whole("sockets use %s at both ends", source->carrier->name);
	warning("%s does not reach %s, so the ping fell back to tcp", source->carrier->name,
		addr_shown(opts.peer));
	return true;
}
