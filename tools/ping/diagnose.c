// SPDX-License-Identifier: GPL-2.0
/* What the ping's own connection says about an answer that does not come. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/netlink/keys.h"
#include "ping.h"

static __printf(3, 4) struct diagnosis found(enum conn_state state, const char *reason,
					     const char *fmt, ...)
{
	struct diagnosis diagnosis = { .state = state, .reason = reason };
	va_list args;

	va_start(args, fmt);
	vsnprintf(diagnosis.message, sizeof(diagnosis.message), fmt, args);
	va_end(args);
	return diagnosis;
}

static struct diagnosis diagnose_up(const struct conn *conn)
{
	switch (conn_stall(conn, min_u64(SILENCE_MS, opts.timeout / NSEC_PER_MSEC / 2))) {
	case STALL_PAUSED:
		return found(CONN_UP, "paused",
			     "a full socket here holds up the answer; 'rdsx-info -C' names it");
	case STALL_PEER_PAUSED:
		return found(CONN_UP, "peer_paused",
			     "a full socket of the peer holds it up; see 'rdsx-info -C' there");
	case STALL_SILENT:
		return found(CONN_UP, "peer_silent",
			     "the connection is up, but nothing has come from the peer for %.1f s",
			     conn_value(conn, LAST_RECV_MS) / 1000.0);
	default:
		return found(CONN_UP, "no_answer", "the connection is up but no answer came: %s",
			     conn_has(conn, OLDEST_MS) ? "the ping is not yet acknowledged" :
			     "is net.rds.ping_enable 0 on the peer?");
	}
}

/* Call while a ping is still queued on @fd: an idle connection may be given up. */
struct diagnosis diagnose(int fd)
{
	struct conn conn;
	enum conn_state state = conn_of_socket(fd, &opts.dest, opts.tos, &conn);
	enum rdsx_reason trouble = conn_key_trouble(&conn);

	if (state == CONN_UNKNOWN)
		return found(state, "unknown",
			     "no answer came, and the list of connections cannot be read");
	if (state == CONN_UP)
		return diagnose_up(&conn);
	if (conn_value(&conn, REASON) == RDSX_REASON_NAT)
		return found(state, "nat",
			     "addresses are translated on the way, and RDS cannot work through NAT");
	if (trouble)
		return found(state, reason_name(trouble), "%s; 'rdsx-info --check' says more",
			     key_trouble_text(trouble));
	return found(state, "connection_not_up",
		     "the connection is not up: %s; 'rdsx-info --check' says more",
		     conn_reason(&conn) ? conn.reason :
		     "the peer is unreachable, or has no RDS on that address");
}

bool is_behind_nat(int fd)
{
	struct conn conn;

	return conn_of_socket(fd, &opts.dest, opts.tos, &conn) == CONN_DOWN &&
	       conn_value(&conn, REASON) == RDSX_REASON_NAT;
}

/* The kernel answers on the ping's connection, but a program on that of its own socket. */
void warn_of_transports(int fd)
{
	const struct transport *theirs;
	struct conn conn;

	conn_of_socket(fd, &opts.dest, opts.tos, &conn);
	if (conn_value(&conn, TRANSPORT) != RDS_TRANS_TCP)
		return;
	theirs = conn_peer_transport(&conn);
	if (rds_transport(fd) != RDS_TRANS_TCP)
		complain("%s does not reach the peer, so the ping fell back to tcp; %s",
			 transport_name(rds_transport(fd)), "net.rds.tcp_fallback=0 forbids that");
	else if (theirs && theirs->rdma)
		complain("sockets use tcp here but %s at the peer, so its programs %s",
			 theirs->name, conn_peer_falls_back(&conn) ?
			 "fall back to tcp, unless net.rds.tcp_fallback is 0 there" :
			 "cannot reply; a newer rdsx there would fall back to tcp");
}
