/* SPDX-License-Identifier: GPL-2.0 */
/* The host's statistics at one moment. */
#ifndef RDSX_TOOLS_SNAPSHOT_H
#define RDSX_TOOLS_SNAPSHOT_H

#include "rds.h"

struct snapshot {
	u64 time;
	u64 idle;
	struct rds_list counters;
};

struct snapshot take_snapshot(bool counters);
void report_changes(const struct snapshot *before, const struct snapshot *after);

#endif
