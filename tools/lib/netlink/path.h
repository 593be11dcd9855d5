/* SPDX-License-Identifier: GPL-2.0 */
/* The paths of connections, as netlink describes them. */
#ifndef RDSX_TOOLS_NETLINK_PATH_H
#define RDSX_TOOLS_NETLINK_PATH_H

#include "conn.h"

/* The two addresses and the transport of a path or of a connection. */
struct ends {
	union addr local;
	union addr remote;
	u32 transport;
};

/* One path of one connection. The netlink spec explains the members. */
struct path {
	struct ends ends;
	struct ends conn;
	u8 tos;
	u8 lane;
	enum rdsx_path_state state;
	u64 state_ms;
	bool drained;
	bool has_rtt;
	u32 rtt_us;
	u32 failures;
	u32 failback_ms;
	enum rdsx_reason reason;
	char reason_text[NL_NAME_SIZE];
};

struct paths {
	struct path *all;
	size_t count;
};

void path_parse(struct path *path, const struct attrs *attrs);
struct paths paths_read(void);
int ends_compare(const struct ends *a, const struct ends *b);
bool paths_have_spare(const struct paths *paths, const struct conn *conn);
const char *path_state_name(enum rdsx_path_state state);

#endif
