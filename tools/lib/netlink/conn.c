// SPDX-License-Identifier: GPL-2.0
/* Reading connections, and the names of their values. */
#include <stdlib.h>

#include "conn.h"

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
	[RDSX_REASON_NAT]		= "nat",
	[RDSX_REASON_RNR]		= "rnr",
	[RDSX_REASON_MOVED]		= "moved",
	[RDSX_REASON_NO_CARRIER]	= "no_carrier",
	[RDSX_REASON_KEY_NEEDED]	= "key_needed",
	[RDSX_REASON_NO_KEY]		= "no_key",
	[RDSX_REASON_WRONG_KEY]		= "wrong_key",
	[RDSX_REASON_KEY_CHANGED]	= "key_changed",
	[RDSX_REASON_OVERRUN]		= "overrun",
	[RDSX_REASON_BAD_HANDSHAKE]	= "bad_handshake",
	[RDSX_REASON_BAD_CHECKSUM]	= "bad_checksum",
	[RDSX_REASON_BAD_FRAME]		= "bad_frame",
	[RDSX_REASON_BAD_CREDIT]	= "bad_credit",
	[RDSX_REASON_BAD_ACK]		= "bad_ack",
	[RDSX_REASON_INTERNAL]		= "internal",
	[RDSX_REASON_BAD_TAG]		= "bad_tag",
};

const char *reason_name(u64 reason)
{
	if (reason == RDSX_REASON_NONE)
		return NULL;
	if (reason >= ARRAY_SIZE(reason_names) || !reason_names[reason])
		return "unknown";
	return reason_names[reason];
}

/* Return NULL if no link has ended. */
const char *conn_reason(const struct conn *conn)
{
	return reason_name(conn_value(conn, REASON));
}

/* Return the cause behind the last reason of a connection that is not up, or NULL. */
const struct cause *conn_cause(const struct conn *conn)
{
	const struct cause *cause = &conn->attempt_cause;

	if (!cause->source || cause->age_ms > conn_value(conn, STATE_MS))
		cause = &conn->reset_cause;
	return cause->source && cause->reason == conn_value(conn, REASON) ? cause : NULL;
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

/* The name of the link's transport. */
const char *conn_path_transport(const struct conn *conn)
{
	return conn_has(conn, PATH_TRANSPORT) ? transport_name(conn_value(conn, PATH_TRANSPORT)) :
						conn->transport;
}

/* What a default bind picks at the peer. Return NULL if that is not known. */
const struct transport *conn_peer_transport(const struct conn *conn)
{
	const struct transport *own = transport_of_type(conn_value(conn, TRANSPORT));

	/* A link on another path tells of other addresses. */
	if (conn_has(conn, PATH_TRANSPORT))
		return NULL;
	if (conn_has(conn, PEER_TRANSPORT))
		return transport_of_type(conn_value(conn, PEER_TRANSPORT));
	/* A bind prefers RDMA, and an address has only one device. */
	return own && own->rdma && conn_value(conn, STATE) == RDSX_CONN_UP ? own : NULL;
}

static enum fallback substitute_for(const struct conn *conn)
{
	if (conn_value(conn, LANE))
		return FALLBACK_LANE_0;
	if (conn_value(conn, TRANSPORT) != RDS_TRANS_TCP)
		return FALLBACK_TCP;
	return conn_value(conn, TOS) ? FALLBACK_TOS_0 : FALLBACK_NONE;
}

enum fallback conn_fallback(const struct conn *conn)
{
	return conn_value(conn, FALLBACK_SOCKETS) ? substitute_for(conn) : FALLBACK_NONE;
}

/* Fallback came with these features. The peer does not say whether its setting allows it. */
bool conn_peer_falls_back(const struct conn *conn)
{
	return conn_value(conn, FEATURES) & (RDSX_CONN_F_JOIN | RDSX_CONN_F_TRANSFER);
}

void conn_parse(struct conn *conn, const struct attrs *attrs)
{
	const struct nlattr *scope = attrs->of[RDSX_A_CONN_SCOPE];
	unsigned int type;

	conn->local = attr_addr(attrs->of[RDSX_A_CONN_LADDR], scope);
	conn->remote = attr_addr(attrs->of[RDSX_A_CONN_FADDR], scope);
	conn->path_local = conn->local;
	conn->path_remote = conn->remote;
	if (attrs->of[RDSX_A_CONN_PATH_LADDR]) {
		conn->path_local = attr_addr(attrs->of[RDSX_A_CONN_PATH_LADDR], scope);
		conn->path_remote = attr_addr(attrs->of[RDSX_A_CONN_PATH_FADDR], scope);
	}
	attr_name(conn->transport, attrs->of[RDSX_A_CONN_TRANSPORT_NAME]);
	attr_name(conn->device, attrs->of[RDSX_A_CONN_DEVICE]);
	attr_name(conn->reason, attrs->of[RDSX_A_CONN_REASON_TEXT]);
	cause_parse(&conn->reset_cause, attrs->of[RDSX_A_CONN_RESET_CAUSE]);
	cause_parse(&conn->attempt_cause, attrs->of[RDSX_A_CONN_ATTEMPT_CAUSE]);
	for (type = 0; type <= RDSX_A_CONN_MAX; type++) {
		conn->has[type] = attrs->of[type];
		conn->value[type] = attr_uint(attrs->of[type]);
	}
}

int conn_compare(const void *left, const void *right)
{
	const struct conn *a = left, *b = right;

	return addr_compare_hosts(&a->local, &b->local) ?:
	       addr_compare_hosts(&a->remote, &b->remote) ?:
	       compare_u64(conn_value(a, SCOPE), conn_value(b, SCOPE)) ?:
	       compare_u64(conn_value(a, TOS), conn_value(b, TOS)) ?:
	       compare_u64(conn_value(a, TRANSPORT), conn_value(b, TRANSPORT)) ?:
	       compare_u64(conn_value(a, LANE), conn_value(b, LANE));
}

struct reading {
	struct conns conns;
	bool (*wanted)(const struct conn *conn);
};

static void add_conn(const struct attrs *attrs, void *context)
{
	struct reading *reading = context;
	struct conns *conns = &reading->conns;
	struct conn conn;

	conn_parse(&conn, attrs);
	if (reading->wanted && !reading->wanted(&conn))
		return;
	conn.position = conns->count;
	conns->all = xgrow(conns->all, conns->count, sizeof(conn));
	conns->all[conns->count++] = conn;
}

/* Those that are @wanted, or all if that is NULL, in order. The caller frees the array. */
struct conns conns_read(bool (*wanted)(const struct conn *conn))
{
	struct reading reading = { .wanted = wanted };
	struct conns *conns = &reading.conns;

	nl_dump(RDSX_CMD_CONN_GET, add_conn, &reading);
	/* A dump can repeat an entry of a table that changes under it. */
	conns->count = sort_unique(conns->all, conns->count, sizeof(*conns->all), conn_compare);
	return *conns;
}

static void take_if_same(const struct attrs *attrs, void *wanted)
{
	struct conn conn;

	conn_parse(&conn, attrs);
	if (!conn_compare(&conn, wanted))
		*(struct conn *)wanted = conn;
}

/* Make @key name what stands in for it. Return false if nothing does. */
static bool step_to_substitute(struct conn *key)
{
	enum fallback fallback = substitute_for(key);

	conn_value(key, LANE) = 0;
	if (fallback == FALLBACK_TCP)
		conn_value(key, TRANSPORT) = RDS_TRANS_TCP;
	if (conn_value(key, TRANSPORT) == RDS_TRANS_TCP)
		conn_value(key, TOS) = 0;
	return fallback != FALLBACK_NONE;
}

/* A socket that has fallen back has taken its queue along. */
static bool is_left_behind(const struct conn *conn)
{
	return conn_value(conn, STATE) != RDSX_CONN_UP && conn_fallback(conn) &&
	       !conn_stall(conn, SILENCE_MS);
}

/* Fill in @conn from the connection that it names, or from the one that stands in for that. */
static int look_up(struct conn *conn)
{
	struct conn key = *conn, found;
	int err;

	do {
		found = key;
		err = nl_exchange(nl_request(RDSX_CMD_CONN_GET, true), take_if_same, &found);
		if (err)
			return err;
		if (conn_has(&found, STATE))
			*conn = found;
		/* A socket that was bound before the lanes were set has lane 0. */
	} while ((is_left_behind(conn) || (!conn_has(conn, STATE) && conn_value(&key, LANE))) &&
		 step_to_substitute(&key));
	return 0;
}

/*
 * Find the connection on which the bound socket @fd sends to @peer. If there is none, or the
 * kernel's own RDS is loaded, @conn has only its addresses, TOS, transport and lane.
 */
enum conn_state conn_of_socket(int fd, const union addr *peer, u8 tos, struct conn *conn)
{
	socklen_t len = sizeof(conn->local);
	const struct transport *transport;
	int type = rds_transport(fd);

	*conn = (struct conn){ .remote = *peer };
	if (type < 0 || getsockname(fd, &conn->local.sa, &len))
		return CONN_UNKNOWN;
	conn_value(conn, LANE) = addr_port(&conn->local) % (rds_setting("lanes") ?: 1);
	conn->local = addr_with_port(&conn->local, 0);
	conn_value(conn, SCOPE) = addr_scope(peer) ?: addr_scope(&conn->local);
	conn_value(conn, TOS) = tos;
	conn_value(conn, TRANSPORT) = type;

	if (!nl_available()) {
		transport = transport_of_type(type);
		return rds_conn_state(&conn->local, peer, tos, transport ? transport->name : NULL);
	}
	if (look_up(conn))
		return CONN_UNKNOWN;
	if (!conn_has(conn, STATE))
		return CONN_ABSENT;
	if (conn_value(conn, STATE) == RDSX_CONN_UP)
		return CONN_UP;
	return conn_value(conn, STATE) == RDSX_CONN_CONNECTING ? CONN_CONNECTING : CONN_DOWN;
}
