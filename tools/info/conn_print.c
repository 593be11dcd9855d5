// SPDX-License-Identifier: GPL-2.0
/* A connection as text or as JSON. */
#include <stdio.h>

#include "conn.h"
#include "lib/escape.h"
#include "lib/json.h"

static const struct feature {
	u32 bit;
	const char *name;
} features[] = {
	{ RDSX_CONN_F_CREDITS,	"credits" },
	{ RDSX_CONN_F_LARGE,	"large" },
	{ RDSX_CONN_F_BUNDLES,	"bundles" },
	{ RDSX_CONN_F_ELASTIC,	"elastic" },
	{}
};

static void print_duration(u64 ms)
{
	u64 s = ms / 1000;

	if (s < 60)
		printf("%llu.%03llus", s, ms % 1000);
	else if (s < 3600)
		printf("%llum%02llus", s / 60, s % 60);
	else if (s < 86400)
		printf("%lluh%02llum", s / 3600, s / 60 % 60);
	else
		printf("%llud%02lluh", s / 86400, s / 3600 % 24);
}

/* A link-local address ends with the name of its interface, so it too is escaped. */
void conn_print_name(const struct conn *conn)
{
	printf("%s -> %s tos %llu %s", for_terminal(addr_str(&conn->local)),
	       for_terminal(addr_str(&conn->remote)), conn_value(conn, TOS),
	       for_terminal(conn->transport));
	if (conn_has(conn, DEVICE))
		printf(" on %s", for_terminal(conn->device));
}

static void print_peer(const struct conn *conn)
{
	const struct feature *feature;

	if (!conn_has(conn, REVISION))
		return;
	if (conn_value(conn, REVISION))
		printf("    peer:      rdsx revision %llu", conn_value(conn, REVISION));
	else
		printf("    peer:      plain RDS");
	for (feature = features; feature->name; feature++)
		if (conn_value(conn, FEATURES) & feature->bit)
			printf(", %s", feature->name);
	if (conn_has(conn, FRAME_SIZE))
		printf("; frames of %llu bytes", conn_value(conn, FRAME_SIZE));
	putchar('\n');
}

void conn_print(const struct conn *conn)
{
	conn_print_name(conn);
	printf(": %s for ", conn_state(conn));
	print_duration(conn_value(conn, STATE_MS));
	putchar('\n');

	print_peer(conn);
	if (conn_has(conn, SEND_CREDITS))
		printf("    credits:   %llu to send, %llu posted\n",
		       conn_value(conn, SEND_CREDITS), conn_value(conn, POSTED_CREDITS));
	if (conn_has(conn, WINDOW))
		printf("    window:    %llu of %llu buffers\n",
		       conn_value(conn, WINDOW), conn_value(conn, MAX_WINDOW));
	printf("    bytes:     %llu queued, %llu unacknowledged%s%s\n",
	       conn_value(conn, QUEUED_BYTES), conn_value(conn, UNACKED_BYTES),
	       conn_value(conn, PEER_CONGESTED) ? "; a port of the peer is congested" : "",
	       conn_value(conn, PAUSED) ? "; paused by a full socket here" : "");

	printf("    throttled: ");
	print_duration(conn_value(conn, THROTTLED_US) / 1000);
	printf(" in all%s\n", conn_value(conn, THROTTLED) ? ", and now" : "");

	printf("    resets:    %llu; failed attempts: %llu",
	       conn_value(conn, RESETS), conn_value(conn, FAILED_ATTEMPTS));
	if (conn_reason(conn))
		printf("; last reason: %s", conn->reason);
	putchar('\n');
}

static void json_features(const struct conn *conn)
{
	const struct feature *feature;

	if (!conn_has(conn, FEATURES)) {
		json_null("features");
		return;
	}
	json_begin_array("features");
	for (feature = features; feature->name; feature++)
		if (conn_value(conn, FEATURES) & feature->bit)
			json_string(NULL, feature->name);
	json_end();
}

/* Only the members: the caller begins and ends the object. */
void conn_json(const struct conn *conn)
{
	const struct conn_field *field;

	json_string("local_addr", addr_str(&conn->local));
	json_string("remote_addr", addr_str(&conn->remote));
	json_uint("tos", conn_value(conn, TOS));
	json_string("transport", conn->transport);
	json_string("device", conn_has(conn, DEVICE) ? conn->device : NULL);
	json_string("state", conn_state(conn));
	json_string("peer", conn_peer_kind(conn));
	json_features(conn);
	for (field = conn_fields; field->key; field++) {
		if (field->kind == FIELD_FLAG)
			json_bool(field->key, conn->has[field->attr]);
		else if (conn->has[field->attr])
			json_uint(field->key, conn->value[field->attr]);
		else
			json_null(field->key);
	}
	json_string("last_reason", conn_reason(conn));
	json_string("last_reason_text", conn_reason(conn) ? conn->reason : NULL);
}
