// SPDX-License-Identifier: GPL-2.0
/* Whether a connection stands still, and why. */
#include "conn.h"

/* What is left of @ms after the time for which the kernel puts off asking for an ACK. */
static u64 beyond_ack_delay(const struct conn *conn, u64 ms)
{
	u64 delay = ms ? rds_setting("ack_delay_ms") : 0;

	/* With no delay set it never asks, so the peer may owe nothing. */
	if (!delay && !conn_has(conn, THROTTLED))
		return 0;
	return ms - min_u64(ms, delay);
}

/* For how long the oldest datagram should have had its ACK. */
u64 conn_overdue_ms(const struct conn *conn)
{
	return beyond_ack_delay(conn, conn_value(conn, OLDEST_MS));
}

static bool is_silent(const struct conn *conn, u64 silence_ms)
{
	u64 ms = min_u64(conn_value(conn, OLDEST_MS), conn_value(conn, LAST_RECV_MS));

	return ms > silence_ms && beyond_ack_delay(conn, ms) > silence_ms;
}

static bool peer_pauses(const struct conn *conn)
{
	/* Modules that give no ages do not report a pause either, so it is inferred. */
	return conn_has(conn, PEER_PAUSED) ||
	       (!conn_has(conn, LAST_RECV_MS) && conn_has(conn, PEER_CONGESTED) &&
		conn_value(conn, QUEUED_BYTES));
}

enum stall conn_stall(const struct conn *conn, u64 silence_ms)
{
	if (conn_value(conn, STATE) != RDSX_CONN_UP)
		return conn_has(conn, OLDEST_MS) || conn_value(conn, QUEUED_BYTES) ||
		       conn_value(conn, UNACKED_BYTES) ? STALL_NOT_UP : STALL_NONE;
	/* A pause explains silence, so it comes first. */
	if (conn_has(conn, PAUSED))
		return STALL_PAUSED;
	if (peer_pauses(conn))
		return STALL_PEER_PAUSED;
	return is_silent(conn, silence_ms) ? STALL_SILENT : STALL_NONE;
}

/* Return NULL if it does not stand still. */
const char *conn_stall_name(const struct conn *conn)
{
	static const char * const names[] = {
		[STALL_NOT_UP]		= "not_up",
		[STALL_PAUSED]		= "paused",
		[STALL_PEER_PAUSED]	= "peer_paused",
		[STALL_SILENT]		= "peer_silent",
	};

	return names[conn_stall(conn, SILENCE_MS)];
}
