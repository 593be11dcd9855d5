/* SPDX-License-Identifier: GPL-2.0 */
/* A line for each event of a multicast group. */
#ifndef RDSX_TOOLS_FOLLOW_H
#define RDSX_TOOLS_FOLLOW_H

#include "netlink.h"

struct follower {
	const char *group;
	const char *greeting;
	/* This returns whether it has printed the event. */
	bool (*print_change)(const struct attrs *attrs);
	/* This is called after events were lost. */
	void (*print_current)(void);
};

void follow(const struct follower *follower, u64 count);
void follow_begin_line(const char *type);

#endif
