/* SPDX-License-Identifier: GPL-2.0 */
/* Connections, as netlink describes them. */
#ifndef RDSX_TOOLS_CONN_H
#define RDSX_TOOLS_CONN_H

#include "netlink.h"

struct conn {
	union addr local;
	union addr remote;
	char transport[NL_NAME_SIZE];
	char device[NL_NAME_SIZE];
	char reason[NL_NAME_SIZE];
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

/* A number or flag of a connection, for JSON and Prometheus. */
struct conn_field {
	u16 attr;
	const char *key;
	enum { FIELD_FLAG, FIELD_GAUGE, FIELD_COUNTER } kind;
	const char *metric;
	u64 per_second;		/* for a time, else 0 */
	const char *help;
};

extern const struct conn_field conn_fields[];	/* ends with a NULL key */

void conn_parse(struct conn *conn, const struct attrs *attrs);
bool conn_is_selected(const struct conn *conn);
struct conns conns_read(void);

const char *conn_state(const struct conn *conn);
const char *conn_peer_kind(const struct conn *conn);
const char *conn_reason(const struct conn *conn);

void conn_print_name(const struct conn *conn);
void conn_print(const struct conn *conn);
void conn_json(const struct conn *conn);

#endif
