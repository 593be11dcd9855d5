/* SPDX-License-Identifier: GPL-2.0 */
/* A connection as text or as JSON. */
#ifndef RDSX_TOOLS_CONN_PRINT_H
#define RDSX_TOOLS_CONN_PRINT_H

#include "info.h"
#include "lib/escape.h"

/* A number or flag of a connection, for JSON and Prometheus. */
struct conn_field {
	u16 attr;
	const char *key;
	enum { FIELD_FLAG, FIELD_GAUGE, FIELD_COUNTER, FIELD_GAUGE_OR_0 } kind;
	const char *metric;
	u64 per_second;		/* for a time, else 0 */
	const char *help;
};

extern const struct conn_field conn_fields[];	/* ends with a NULL key */

struct cause_words {
	char text[sizeof(struct escaped) + sizeof(": ") + CAUSE_TEXT_SIZE];
};

/* A cause with its device, as part of a message. Valid until the end of the calling statement. */
#define cause_shown(cause)	(cause_words(cause).text)

struct conn_words {
	char text[2 * sizeof(struct escaped) + 64];
};

/* A connection's name, and what became of its sockets, as parts of a message. Likewise valid. */
#define conn_shown(conn)	(conn_words(conn).text)
#define fallback_shown(conn)	(fallback_words(conn).text)

struct conn_words conn_words(const struct conn *conn);
struct conn_words fallback_words(const struct conn *conn);
struct cause_words cause_words(const struct cause *cause);
void conn_print_name(const struct conn *conn);
void conn_print(const struct conn *conn);
void conn_json(const struct conn *conn);

#endif
