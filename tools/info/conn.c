// SPDX-License-Identifier: GPL-2.0
/* Reading and selecting connections, and the names of their values. */
#include <stdlib.h>

#include "conn.h"

const struct conn_field conn_fields[] = {
	{ RDSX_A_CONN_STATE_MS, "state_ms", FIELD_GAUGE, "state_seconds", 1000,
	  "How long it has been up, or not up." },
	{ RDSX_A_CONN_REVISION, "revision", FIELD_GAUGE, "revision", 0,
	  "The revision of the rdsx protocol; 0 for a plain RDS peer." },
	{ RDSX_A_CONN_FRAME_SIZE, "frame_size", FIELD_GAUGE, "frame_size_bytes", 0,
	  "The largest frame that it sends." },
	{ RDSX_A_CONN_SEND_CREDITS, "send_credits", FIELD_GAUGE, "send_credits", 0,
	  "Frames that it may send." },
	{ RDSX_A_CONN_POSTED_CREDITS, "posted_credits", FIELD_GAUGE, "posted_credits", 0,
	  "Receive buffers that the peer has yet to hear of." },
	{ RDSX_A_CONN_WINDOW, "window", FIELD_GAUGE, "window_buffers", 0,
	  "Its receive buffers." },
	{ RDSX_A_CONN_MAX_WINDOW, "max_window", FIELD_GAUGE, "max_window_buffers", 0,
	  "The most receive buffers that it can have." },
	{ RDSX_A_CONN_QUEUED_BYTES, "queued_bytes", FIELD_GAUGE, "queued_bytes", 0,
	  "Payload that has yet to be sent." },
	{ RDSX_A_CONN_UNACKED_BYTES, "unacked_bytes", FIELD_GAUGE, "unacked_bytes", 0,
	  "Payload that waits for its ACK." },
	{ RDSX_A_CONN_THROTTLED_US, "throttled_us", FIELD_COUNTER, "throttled_seconds_total",
	  1000000, "How long data has waited for the link." },
	{ RDSX_A_CONN_THROTTLED, "throttled", FIELD_FLAG, "throttled", 0,
	  "Whether data waits for the link now." },
	{ RDSX_A_CONN_PAUSED, "paused", FIELD_FLAG, "paused", 0,
	  "Whether a full socket of this host holds it up." },
	{ RDSX_A_CONN_PEER_CONGESTED, "peer_congested", FIELD_FLAG, "peer_congested", 0,
	  "Whether a port of the peer is congested." },
	{ RDSX_A_CONN_RESETS, "resets", FIELD_COUNTER, "resets_total", 0,
	  "Links that came up and ended." },
	{ RDSX_A_CONN_FAILED_ATTEMPTS, "failed_attempts", FIELD_COUNTER, "failed_attempts_total",
	  0, "Links that never came up." },
	{}
};

/* For programs, which cannot rely on the kernel's wording. */
static const char * const reason_names[] = {
	[RDSX_REASON_REQUESTED]		= "requested",
	[RDSX_REASON_UNLOAD]		= "unload",
	[RDSX_REASON_NO_DEVICE]		= "no_device",
	[RDSX_REASON_NO_ROUTE]		= "no_route",
	[RDSX_REASON_NO_MEMORY]		= "no_memory",
	[RDSX_REASON_REJECTED]		= "rejected",
	[RDSX_REASON_TIMEOUT]		= "timeout",
	[RDSX_REASON_SUPERSEDED]	= "superseded",
	[RDSX_REASON_DISCONNECTED]	= "disconnected",
	[RDSX_REASON_SILENT]		= "silent",
	[RDSX_REASON_IO_ERROR]		= "io_error",
	[RDSX_REASON_NO_LISTENER]	= "no_listener",
	[RDSX_REASON_OVERRUN]		= "overrun",
	[RDSX_REASON_BAD_HANDSHAKE]	= "bad_handshake",
	[RDSX_REASON_BAD_CHECKSUM]	= "bad_checksum",
	[RDSX_REASON_BAD_FRAME]		= "bad_frame",
	[RDSX_REASON_BAD_CREDIT]	= "bad_credit",
	[RDSX_REASON_BAD_ACK]		= "bad_ack",
	[RDSX_REASON_INTERNAL]		= "internal",
};

/* Return NULL if no link has ended. */
const char *conn_reason(const struct conn *conn)
{
	u64 reason = conn_value(conn, REASON);

	if (reason == RDSX_REASON_NONE)
		return NULL;
	if (reason >= ARRAY_SIZE(reason_names) || !reason_names[reason])
		return "unknown";
	return reason_names[reason];
}

const char *conn_state(const struct conn *conn)
{
	static const char * const names[] = {
		[RDSX_CONN_DOWN]	= "down",
		[RDSX_CONN_CONNECTING]	= "connecting",
		[RDSX_CONN_UP]		= "up",
	};
	u64 state = conn_value(conn, STATE);

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

/* Return NULL if that is not known. */
const char *conn_peer_kind(const struct conn *conn)
{
	if (!conn_has(conn, REVISION))
		return NULL;
	return conn_value(conn, REVISION) ? "rdsx" : "plain";
}

void conn_parse(struct conn *conn, const struct attrs *attrs)
{
	const struct nlattr *scope = attrs->of[RDSX_A_CONN_SCOPE];
	unsigned int type;

	conn->local = attr_addr(attrs->of[RDSX_A_CONN_LADDR], scope);
	conn->remote = attr_addr(attrs->of[RDSX_A_CONN_FADDR], scope);
	attr_name(conn->transport, attrs->of[RDSX_A_CONN_TRANSPORT_NAME]);
	attr_name(conn->device, attrs->of[RDSX_A_CONN_DEVICE]);
	attr_name(conn->reason, attrs->of[RDSX_A_CONN_REASON_TEXT]);
	for (type = 0; type <= RDSX_A_CONN_MAX; type++) {
		conn->has[type] = attrs->of[type];
		conn->value[type] = attr_uint(attrs->of[type]);
	}
}

static bool addr_matches(const union addr *addr, const union addr *wanted)
{
	return !wanted || (addr_same_host(addr, wanted) && addr_scope(addr) == addr_scope(wanted));
}

bool conn_is_selected(const struct conn *conn)
{
	return addr_matches(&conn->local, opts.local) && addr_matches(&conn->remote, opts.peer) &&
	       (opts.tos < 0 || conn_value(conn, TOS) == (u64)opts.tos) &&
	       (!opts.transport || conn_value(conn, TRANSPORT) == opts.transport->type);
}

static void add_conn(const struct attrs *attrs, void *context)
{
	struct conns *conns = context;
	struct conn conn;

	conn_parse(&conn, attrs);
	if (!conn_is_selected(&conn))
		return;
	conns->all = xgrow(conns->all, conns->count, sizeof(conn));
	conns->all[conns->count++] = conn;
}

static int compare_conns(const void *left, const void *right)
{
	const struct conn *a = left, *b = right;

	return addr_compare_hosts(&a->local, &b->local) ?:
	       addr_compare_hosts(&a->remote, &b->remote) ?:
	       compare_u64(conn_value(a, SCOPE), conn_value(b, SCOPE)) ?:
	       compare_u64(conn_value(a, TOS), conn_value(b, TOS)) ?:
	       compare_u64(conn_value(a, TRANSPORT), conn_value(b, TRANSPORT));
}

/* Those that the options select, in order. The caller frees the array. */
struct conns conns_read(void)
{
	struct conns conns = {};

	nl_dump(RDSX_CMD_CONN_GET, add_conn, &conns);
	/* A dump can repeat an entry of a table that changes under it. */
	conns.count = sort_unique(conns.all, conns.count, sizeof(*conns.all), compare_conns);
	return conns;
}
