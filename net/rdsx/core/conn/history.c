// SPDX-License-Identifier: GPL-2.0
/* When the links of a path began, came up and ended. The work item records that. */
#include "path.h"

void rdsx_history_attempt(struct rdsx_link *link)
{
	struct rdsx_path_history *history = rdsx_path_history(link->conn, link->path);

	spin_lock_bh(&link->conn->lock);
	if (!history->attempts++)
		history->attempt_time = ktime_get_real_seconds();
	spin_unlock_bh(&link->conn->lock);
}

void rdsx_history_up(struct rdsx_link *link)
{
	struct rdsx_path_history *history = rdsx_path_history(link->conn, link->path);

	spin_lock_bh(&link->conn->lock);
	history->connect_time = ktime_get_real_seconds();
	spin_unlock_bh(&link->conn->lock);
}

/* The attempts that follow a reset must not hide its reason. */
void rdsx_history_end(struct rdsx_link *link, enum rdsx_reason reason)
{
	struct rdsx_path_history *history = rdsx_path_history(link->conn, link->path);

	spin_lock_bh(&link->conn->lock);
	if (link->up) {
		history->reset_time = ktime_get_real_seconds();
		history->attempts = 0;
	}
	if (link->up || (!history->reset_time && reason != RDSX_REASON_SUPERSEDED))
		history->reason = reason;
	spin_unlock_bh(&link->conn->lock);
}
