// SPDX-License-Identifier: GPL-2.0
/* --check: the links that need the peer. One ping serves both. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "check.h"

#define LOOK_INTERVAL	(200 * NSEC_PER_MSEC)
/* An attempt can fail by chance, as when two cross. So many, for so long, do not. */
#define FAILURES_ENOUGH	3
#define FAILING_ENOUGH	(3 * NSEC_PER_SEC)

/* Return the connection that the ping uses; zeroes if there is none. */
static struct conn find_conn(const struct source *source)
{
	struct conns conns = conns_read();
	struct conn found = {}, *conn;

	for (conn = conns.all; conn < conns.all + conns.count; conn++)
		if (addr_same_host(&conn->local, &source->addr) &&
		    conn_value(conn, TOS) == (opts.tos < 0 ? 0U : (u8)opts.tos) &&
		    conn_value(conn, TRANSPORT) == source->carrier->type)
			found = *conn;
	free(conns.all);
	return found;
}

static u64 links_ended(const struct conn *conn)
{
	return conn_value(conn, RESETS) + conn_value(conn, FAILED_ATTEMPTS);
}

/* It has a byte of payload, so that SIOCOUTQ tells whether it has arrived. */
static int send_ping(struct check *check, const struct source *source)
{
	/* Closing then withdraws it, or the kernel would go on dialling. */
	struct linger linger = { .l_onoff = 1 };

	check->fd = rds_open();
	if (!rds_bind(check->fd, &source->addr))
		die_setup("port_in_use", "no port is free on %s", addr_shown(&source->addr));
	if (opts.tos > 0)
		rds_set_tos(check->fd, opts.tos);
	if (setsockopt(check->fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)))
		die_errno("SO_LINGER");
	check->deadline = now_ns() + opts.timeout;
	return sendto(check->fd, "", 1, 0, &opts.peer->sa, addr_len(opts.peer)) < 0 ? -errno : 0;
}

/* Return whether the answer has come, by @deadline at the latest. */
static bool await_answer(struct check *check, u64 deadline)
{
	struct pollfd ready = { .fd = check->fd, .events = POLLIN };

	while (!check->answered && poll_until(&ready, 1, deadline)) {
		union addr from = {};
		socklen_t len = sizeof(from);

		if (recvfrom(check->fd, NULL, 0, 0, &from.sa, &len) >= 0)
			check->answered = addr_same_host(&from, opts.peer) && !addr_port(&from);
		if (now_ns() >= deadline)
			break;
	}
	return check->answered;
}

static bool cure_silence(const struct source *source)
{
	char *advice;

	if (asprintf(&advice,
		     "If IP gets through, run --check on the peer, and let %s pass any firewall.",
		     source->carrier->traffic) < 0)
		die_errno("asprintf");
	cure(HERE, advice, "ping -c 3 -I %s %s", addr_word(&source->addr), addr_word(opts.peer));
	free(advice);
	return false;
}

static bool cure_handshake(const struct source *source, enum rdsx_reason reason)
{
	switch (reason) {
	case RDSX_REASON_NO_LISTENER:
		return cure(ON_PEER, source->carrier->rdma ?
			    "Load the transport. If it is loaded, run --check there." :
			    "If the peer uses RDMA, this host needs it too. If not, load TCP.",
			    "modprobe %s", source->carrier->module);
	case RDSX_REASON_REJECTED:
		return cure(ON_PEER,
			    "Its log says why, unless it has reached its limit of connections.",
			    "dmesg | grep -i rds; sysctl net.rds.max_connections");
	case RDSX_REASON_NONE:
	case RDSX_REASON_NO_ROUTE:
	case RDSX_REASON_TIMEOUT:
	case RDSX_REASON_SILENT:
		return cure_silence(source);
	case RDSX_REASON_DISCONNECTED:
	case RDSX_REASON_SUPERSEDED:
		return cure(ON_PEER, "It may not run rdsx. If it does, --follow there says why.",
			    "rdsx-info --check");
	default:
		return cure(HERE, "The kernel's log may say more.", "dmesg | tail");
	}
}

bool check_handshake(struct check *check)
{
	const struct source *source = check->sources[0];
	struct conn conn = find_conn(source);
	u64 before = links_ended(&conn), start = now_ns();
	int err = send_ping(check, source);

	if (err) {
		broken("cannot send to %s: %s", addr_shown(opts.peer), strerror(-err));
		return cure(HERE, "This host may have reached its limit of connections.",
			    "sysctl net.rds.max_connections");
	}
	if (addr_same_host(&source->addr, opts.peer))
		return whole("none is needed within one address");

	do {
		await_answer(check, min_u64(now_ns() + LOOK_INTERVAL, check->deadline));
		conn = find_conn(source);
		if (conn_value(&conn, STATE) == RDSX_CONN_UP || check->answered)
			return whole("connected to %s peer", !conn_has(&conn, REVISION) ? "the" :
				     conn_value(&conn, REVISION) ? "an rdsx" : "a plain RDS");
	} while (now_ns() < check->deadline && (links_ended(&conn) < before + FAILURES_ENOUGH ||
						now_ns() < start + FAILING_ENOUGH));

	/* A reason from before our ping says nothing about now. */
	if (links_ended(&conn) == before || !conn_reason(&conn)) {
		broken("%s does not respond", addr_shown(opts.peer));
		return cure_silence(source);
	}
	broken("cannot connect to %s: %s", addr_shown(opts.peer), conn.reason);
	return cure_handshake(source, conn_value(&conn, REASON));
}

bool check_ping(struct check *check)
{
	int unacked;

	if (await_answer(check, check->deadline))
		return whole("%s answers", addr_shown(opts.peer));
	if (ioctl(check->fd, SIOCOUTQ, &unacked))
		die_errno("SIOCOUTQ");
	if (!unacked) {
		broken("%s got the ping, but does not answer", addr_shown(opts.peer));
		return cure(ON_PEER, "Datagrams do arrive. Let it answer pings.",
			    "sysctl net.rds.ping_enable=1");
	}
	broken("%s does not acknowledge the ping", addr_shown(opts.peer));
	return cure(HERE, "The peer may be gone, or held up by a reader: see -C there. Dial anew.",
		    "rdsx-info --reset %s && rdsx-info --check %s", addr_word(opts.peer),
		    addr_word(opts.peer));
}
