/* SPDX-License-Identifier: GPL-2.0 */
/* Connections, as netlink describes them. */
#ifndef RDSX_TOOLS_CONN_H
#define RDSX_TOOLS_CONN_H

#include "cause.h"

struct conn {
	union addr local;
	union addr remote;
	/* These are the link's addresses, which on the home path are the two above. */
	union addr path_local;
	union addr path_remote;
	char transport[NL_NAME_SIZE];
	char device[NL_NAME_SIZE];
	char reason[NL_NAME_SIZE];
	struct cause reset_cause;
	struct cause attempt_cause;
	size_t position;	/* in the dump of conns_read() */
	/* By RDSX_A_CONN_*. */
	bool has[RDSX_A_CONN_MAX + 1];
	u64 value[RDSX_A_CONN_MAX + 1];
};

struct conns {
	struct conn *all;
	size_t count;
};

#define conn_has(conn, name)	((conn)->has[RDSX_A_CONN_##name])
#define conn_value(conn, name)	((conn)->value[RDSX_A_CONN_##name])

void conn_parse(struct conn *conn, const struct attrs *attrs);
int conn_compare(const void *left, const void *right);
struct conns conns_read(bool (*wanted)(const struct conn *conn));
enum conn_state conn_of_socket(int fd, const union addr *peer, u8 tos, struct conn *conn);

const char *conn_state(const struct conn *conn);
const char *conn_peer_kind(const struct conn *conn);
const char *conn_path_transport(const struct conn *conn);
const char *reason_name(u64 reason);
const char *conn_reason(const struct conn *conn);
const struct cause *conn_cause(const struct conn *conn);
const struct transport *conn_peer_transport(const struct conn *conn);

/* What the sockets use that a connection could not serve. */
enum fallback {
	FALLBACK_NONE,
	FALLBACK_LANE_0,
	FALLBACK_TOS_0,
	FALLBACK_TCP,
};

enum fallback conn_fallback(const struct conn *conn);
bool conn_peer_falls_back(const struct conn *conn);

/* Why a connection does not move its datagrams. */
enum stall {
	STALL_NONE,
	STALL_NOT_UP,
	STALL_PAUSED,
	STALL_PEER_PAUSED,
	STALL_SILENT,
};

/* A peer that owes an ACK and sends nothing for so long is called silent. */
#define SILENCE_MS	3000

u64 conn_overdue_ms(const struct conn *conn);
enum stall conn_stall(const struct conn *conn, u64 silence_ms);
const char *conn_stall_name(const struct conn *conn);

#endif
