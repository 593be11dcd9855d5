// SPDX-License-Identifier: GPL-2.0
/* The list of paths, in the layout and the terms of UEK. */
#include "../conn/path.h"
#include "af.h"

/* The reasons that UEK's tools know, as far as a link of ours can end for them. */
enum rdsx_uek_reason {
	RDSX_UEK_NONE			= 0,
	RDSX_UEK_USER_RESET		= 1,
	RDSX_UEK_INVALID_STATE		= 2,
	RDSX_UEK_CONNECT_FAILED		= 5,
	RDSX_UEK_HEARTBEAT_TIMEOUT	= 6,
	RDSX_UEK_RECONNECT_TIMEOUT	= 7,
	RDSX_UEK_QP_EVENT		= 11,
	RDSX_UEK_REQ_WHILE_UP		= 12,
	RDSX_UEK_ROUTE_ERROR		= 20,
	RDSX_UEK_ADDR_ERROR		= 21,
	RDSX_UEK_CONSUMER_REJECT	= 23,
	RDSX_UEK_REJECTED		= 24,
	RDSX_UEK_DISCONNECTED		= 26,
	RDSX_UEK_BAD_HEADER		= 31,
	RDSX_UEK_MODULE_UNLOAD		= 36,
	RDSX_UEK_FAILOVER		= 37,
	RDSX_UEK_FAILBACK		= 39,
};

static enum rdsx_uek_reason rdsx_uek_reason(enum rdsx_reason reason)
{
	switch (reason) {
	case RDSX_REASON_NONE:
		return RDSX_UEK_NONE;
	case RDSX_REASON_REQUESTED:
	case RDSX_REASON_KEY_CHANGED:
		return RDSX_UEK_USER_RESET;
	case RDSX_REASON_UNLOAD:
		return RDSX_UEK_MODULE_UNLOAD;
	case RDSX_REASON_NO_DEVICE:
		return RDSX_UEK_ADDR_ERROR;
	case RDSX_REASON_NO_ROUTE:
		return RDSX_UEK_ROUTE_ERROR;
	case RDSX_REASON_NO_MEMORY:
	case RDSX_REASON_NAT:
	case RDSX_REASON_BAD_HANDSHAKE:
		return RDSX_UEK_CONNECT_FAILED;
	case RDSX_REASON_REJECTED:
	case RDSX_REASON_KEY_NEEDED:
	case RDSX_REASON_NO_KEY:
	case RDSX_REASON_WRONG_KEY:
		return RDSX_UEK_CONSUMER_REJECT;
	case RDSX_REASON_NO_LISTENER:
		return RDSX_UEK_REJECTED;
	case RDSX_REASON_TIMEOUT:
		return RDSX_UEK_RECONNECT_TIMEOUT;
	case RDSX_REASON_SUPERSEDED:
		return RDSX_UEK_REQ_WHILE_UP;
	case RDSX_REASON_DISCONNECTED:
		return RDSX_UEK_DISCONNECTED;
	case RDSX_REASON_SILENT:
		return RDSX_UEK_HEARTBEAT_TIMEOUT;
	case RDSX_REASON_IO_ERROR:
	case RDSX_REASON_OVERRUN:
		return RDSX_UEK_QP_EVENT;
	case RDSX_REASON_NO_CARRIER:
		return RDSX_UEK_FAILOVER;
	case RDSX_REASON_MOVED:
		return RDSX_UEK_FAILBACK;
	case RDSX_REASON_BAD_CHECKSUM:
	case RDSX_REASON_BAD_FRAME:
	case RDSX_REASON_BAD_CREDIT:
	case RDSX_REASON_BAD_ACK:
	case RDSX_REASON_BAD_TAG:
		return RDSX_UEK_BAD_HEADER;
	default:
		return RDSX_UEK_INVALID_STATE;
	}
}

/* @path is NULL if the connection has no paths. */
static void rdsx_info_add_path(struct rds_uek_info_paths *record, struct rdsx_conn *conn,
			       struct rdsx_path *path, enum rdsx_path_state state)
{
	const struct rdsx_path_history *history = rdsx_path_history(conn, path);
	struct rds_uek_info_path info = {
		.attempt_time = history->attempt_time,
		.connect_time = history->connect_time,
		.reset_time = history->reset_time,
		.reason = rdsx_uek_reason(history->reason),
		.attempts = history->attempts,
		.index = record->nr_paths,
	};

	if (state == RDSX_PATH_CONNECTING)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTING;
	else if (state != RDSX_PATH_DOWN)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTED;
	if (state == RDSX_PATH_ACTIVE && !rdsx_txq_empty(&conn->tx))
		info.flags |= RDS_INFO_CONNECTION_FLAG_SENDING;
	record->paths[record->nr_paths++] = info;
}

static enum rdsx_path_state rdsx_info_only_path_state(const struct rdsx_conn *conn)
{
	if (conn->state == RDSX_CONN_UP)
		return RDSX_PATH_ACTIVE;
	return conn->state == RDSX_CONN_CONNECTING ? RDSX_PATH_CONNECTING : RDSX_PATH_DOWN;
}

/* The connection's own path comes first, and then the others that netlink shows. */
void rdsx_info_paths(struct rdsx_conn *conn, void *buf)
{
	struct rds_uek_info_paths *record = rdsx_info_buf_next_for(buf, &conn->laddr->addr);
	unsigned int i;

	if (!record)
		return;
	record->laddr = conn->laddr->addr;
	record->faddr = conn->key.faddr;
	record->tos = conn->key.tos;
	strscpy(record->transport, rdsx_transport_name(conn->key.type), sizeof(record->transport));

	spin_lock_bh(&conn->lock);
	for (i = 0; conn->paths && i < conn->paths->count; i++) {
		struct rdsx_path *path = &conn->paths->path[i];
		/* The work item changes a path without the lock, and either state will do. */
		bool shown = !i || data_race(rdsx_path_shown(conn->paths, path));

		if (shown && record->nr_paths < RDS_UEK_PATHS_MAX)
			rdsx_info_add_path(record, conn, path, READ_ONCE(path->state));
	}
	if (!record->nr_paths)
		rdsx_info_add_path(record, conn, NULL, rdsx_info_only_path_state(conn));
	spin_unlock_bh(&conn->lock);
	if (record->nr_paths == 1)
		record->nr_paths = 0;
}
