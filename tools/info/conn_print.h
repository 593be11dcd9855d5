/* SPDX-License-Identifier: GPL-2.0 */
/* A connection as text or as JSON. */
#ifndef RDSX_TOOLS_CONN_PRINT_H
#define RDSX_TOOLS_CONN_PRINT_H

#include "info.h"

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

void conn_print_name(const struct conn *conn);
void conn_print(const struct conn *conn);
void conn_json(const struct conn *conn);

#endif
