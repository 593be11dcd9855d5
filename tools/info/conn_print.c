// SPDX-License-Identifier: GPL-2.0
/* A connection as text or as JSON. */
#include <stdio.h>

#include "conn_print.h"
#include "lib/json.h"
#include "lib/netlink/keys.h"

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
	{ RDSX_A_CONN_PEER_PAUSED, "peer_paused", FIELD_FLAG, "peer_paused", 0,
	  "Whether a full socket of the peer holds it up." },
	{ RDSX_A_CONN_LAST_RECV_MS, "last_recv_ms", FIELD_GAUGE, "last_recv_seconds", 1000,
	  "How long ago the last frame came." },
	{ RDSX_A_CONN_OLDEST_MS, "oldest_ms", FIELD_GAUGE, "oldest_seconds", 1000,
	  "The age of the oldest datagram that is queued or waits for its ACK." },
	{ RDSX_A_CONN_RESETS, "resets", FIELD_COUNTER, "resets_total", 0,
	  "Links that came up and ended." },
	{ RDSX_A_CONN_FAILED_ATTEMPTS, "failed_attempts", FIELD_COUNTER, "failed_attempts_total",
	  0, "Links that never came up." },
	{ RDSX_A_CONN_PATH_TRANSPORT, "off_home", FIELD_FLAG, "off_home", 0,
	  "Whether it is up on another path than that of its own addresses and transport." },
	{ RDSX_A_CONN_FALLBACK_SOCKETS, "fallback_sockets", FIELD_GAUGE_OR_0, "fallback_sockets", 0,
	  "Sockets that it could not serve, and that use TCP, lane 0 or TOS 0." },
	{ RDSX_A_CONN_ENCRYPTED, "encrypted", FIELD_FLAG, "encrypted", 0,
	  "Whether it is up, and its frames are encrypted and authenticated." },
	{}
};

static const struct feature {
	u32 bit;
	const char *name;
} features[] = {
	{ RDSX_CONN_F_CREDITS,	"credits" },
	{ RDSX_CONN_F_LARGE,	"large" },
	{ RDSX_CONN_F_BUNDLES,	"bundles" },
	{ RDSX_CONN_F_ELASTIC,	"elastic" },
	{ RDSX_CONN_F_RNR,	"rnr" },
	{ RDSX_CONN_F_SEGMENTS,	"segments" },
	{ RDSX_CONN_F_GENERATION, "generation" },
	{ RDSX_CONN_F_JOIN,	"join" },
	{ RDSX_CONN_F_TRANSFER,	"transfer" },
	{ RDSX_CONN_F_SMALL,	"small" },
	{ RDSX_CONN_F_CLOSE,	"close" },
	{}
};

static const struct {
	const char *name;
	const char *words;
} fallbacks[] = {
	[FALLBACK_NONE]		= { NULL, "another connection" },
	[FALLBACK_LANE_0]	= { "lane_0", "lane 0" },
	[FALLBACK_TOS_0]	= { "tos_0", "tos 0" },
	[FALLBACK_TCP]		= { "tcp", "tcp, as net.rds.tcp_fallback allows" },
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
	if (conn_value(conn, LANE))
		printf(" lane %llu", conn_value(conn, LANE));
	if (conn_has(conn, DEVICE))
		printf(" on %s", for_terminal(conn->device));
}

struct conn_words conn_words(const struct conn *conn)
{
	const struct transport *transport = transport_of_type(conn_value(conn, TRANSPORT));
	struct conn_words words;
	int len;

	len = snprintf(words.text, sizeof(words.text), "%s, tos %llu, %s",
		       for_terminal(addr_str(&conn->remote)), conn_value(conn, TOS),
		       transport ? transport->name : for_terminal(conn->transport));
	if (conn_value(conn, LANE))
		snprintf(words.text + len, sizeof(words.text) - len, ", lane %llu",
			 conn_value(conn, LANE));
	return words;
}

struct conn_words fallback_words(const struct conn *conn)
{
	u64 count = conn_value(conn, FALLBACK_SOCKETS);
	struct conn_words words;

	snprintf(words.text, sizeof(words.text), "%llu socket%s fell back to %s", count,
		 count == 1 ? "" : "s", fallbacks[conn_fallback(conn)].words);
	return words;
}

static void print_detours(const struct conn *conn)
{
	if (conn_has(conn, PATH_TRANSPORT))
		printf("    path:      %s -> %s %s, off its home path\n",
		       addr_str(&conn->path_local), addr_str(&conn->path_remote),
		       transport_name(conn_value(conn, PATH_TRANSPORT)));
	if (conn_value(conn, FALLBACK_SOCKETS))
		printf("    fallback:  %s\n", fallback_shown(conn));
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
	if (conn_has(conn, PEER_TRANSPORT) && conn_peer_transport(conn))
		printf("; its sockets use %s", conn_peer_transport(conn)->name);
	putchar('\n');
}

static void print_ages(const struct conn *conn)
{
	if (conn_has(conn, LAST_RECV_MS)) {
		printf("    heard:     ");
		print_duration(conn_value(conn, LAST_RECV_MS));
		puts(" ago");
	}
	if (conn_has(conn, OLDEST_MS)) {
		printf("    waiting:   ");
		print_duration(conn_value(conn, OLDEST_MS));
		puts(" for the oldest datagram");
	}
}

struct cause_words cause_words(const struct cause *cause)
{
	struct cause_words words;

	snprintf(words.text, sizeof(words.text), "%s%s%s", for_terminal(cause->device),
		 *cause->device ? ": " : "", cause->text);
	return words;
}

static void print_cause(const char *label, const struct cause *cause)
{
	if (!cause->source)
		return;
	printf("    %-11s", label);
	print_duration(cause->age_ms);
	printf(" ago: %s\n", cause_shown(cause));
}

void conn_print(const struct conn *conn)
{
	conn_print_name(conn);
	printf(": %s for ", conn_state(conn));
	print_duration(conn_value(conn, STATE_MS));
	puts(conn_stall(conn, SILENCE_MS) == STALL_SILENT ? ", but the peer is silent" : "");

	print_detours(conn);
	print_peer(conn);
	if (conn_has(conn, FINGERPRINT))
		printf("    key:       %s, %s\n", conn_fingerprint(conn),
		       conn_has(conn, ENCRYPTED) ? "encrypted" : "not encrypted");
	if (conn_has(conn, SEND_CREDITS))
		printf("    credits:   %llu to send, %llu posted\n",
		       conn_value(conn, SEND_CREDITS), conn_value(conn, POSTED_CREDITS));
	if (conn_has(conn, WINDOW))
		printf("    window:    %llu of %llu buffers\n",
		       conn_value(conn, WINDOW), conn_value(conn, MAX_WINDOW));
	printf("    bytes:     %llu queued, %llu unacknowledged%s%s%s\n",
	       conn_value(conn, QUEUED_BYTES), conn_value(conn, UNACKED_BYTES),
	       conn_value(conn, PEER_CONGESTED) ? "; a port of the peer is congested" : "",
	       conn_value(conn, PEER_PAUSED) ? "; paused by a full socket of the peer" : "",
	       conn_value(conn, PAUSED) ? "; paused by a full socket here" : "");
	print_ages(conn);

	printf("    throttled: ");
	print_duration(conn_value(conn, THROTTLED_US) / 1000);
	printf(" in all%s\n", conn_value(conn, THROTTLED) ? ", and now" : "");

	printf("    resets:    %llu; failed attempts: %llu",
	       conn_value(conn, RESETS), conn_value(conn, FAILED_ATTEMPTS));
	if (conn_reason(conn))
		printf("; last reason: %s", conn->reason);
	putchar('\n');
	print_cause("reset:", &conn->reset_cause);
	print_cause("attempt:", &conn->attempt_cause);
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

static void json_int_if(bool present, const char *key, long long value)
{
	if (present)
		json_int(key, value);
	else
		json_null(key);
}

static void json_cause(const char *key, const struct cause *cause)
{
	enum rdsx_source source = cause->source;

	if (!source) {
		json_null(key);
		return;
	}
	json_begin_object(key);
	json_uint("age_ms", cause->age_ms);
	json_string("reason", reason_name(cause->reason));
	json_string("device", *cause->device ? cause->device : NULL);
	json_string("source", cause_source(cause));
	json_string("text", cause->text);
	json_bool("ordinary", cause->ordinary);
	json_int_if(source == RDSX_SOURCE_CM_EVENT || source == RDSX_SOURCE_ASYNC_EVENT, "event",
		    cause->event);
	json_int_if(source != RDSX_SOURCE_ASYNC_EVENT, "status", cause->status);
	json_int_if(source == RDSX_SOURCE_COMPLETION, "vendor_err", cause->vendor_err);
	json_int_if(cause->reject, "reject", cause->reject);
	json_end();
}

static void json_path(const struct conn *conn)
{
	bool up = conn_value(conn, STATE) == RDSX_CONN_UP;

	json_string("path_local_addr", up ? addr_str(&conn->path_local) : NULL);
	json_string("path_remote_addr", up ? addr_str(&conn->path_remote) : NULL);
	json_string("path_transport", up ? conn_path_transport(conn) : NULL);
}

/* Only the members: the caller begins and ends the object. */
void conn_json(const struct conn *conn)
{
	const struct transport *theirs = conn_peer_transport(conn);
	const struct conn_field *field;

	json_string("local_addr", addr_str(&conn->local));
	json_string("remote_addr", addr_str(&conn->remote));
	json_uint("tos", conn_value(conn, TOS));
	json_string("transport", conn->transport);
	json_uint("lane", conn_value(conn, LANE));
	json_path(conn);
	json_string("fallback", fallbacks[conn_fallback(conn)].name);
	json_string("device", conn_has(conn, DEVICE) ? conn->device : NULL);
	json_string("state", conn_state(conn));
	json_string("stall", conn_stall_name(conn));
	json_string("peer", conn_peer_kind(conn));
	json_string("peer_transport", theirs ? theirs->name : NULL);
	json_features(conn);
	json_string("fingerprint", conn_fingerprint(conn));
	for (field = conn_fields; field->key; field++) {
		if (field->kind == FIELD_FLAG)
			json_bool(field->key, conn->has[field->attr]);
		else if (conn->has[field->attr] || field->kind == FIELD_GAUGE_OR_0)
			json_uint(field->key, conn->value[field->attr]);
		else
			json_null(field->key);
	}
	json_string("last_reason", conn_reason(conn));
	json_string("last_reason_text", conn_reason(conn) ? conn->reason : NULL);
	json_cause("reset_cause", &conn->reset_cause);
	json_cause("attempt_cause", &conn->attempt_cause);
}
