/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDSX_TOOLS_PATH_H
#define RDSX_TOOLS_PATH_H

#include "lib/netlink/hosts.h"
#include "lib/netlink/path.h"

enum command { CMD_SHOW, CMD_LOAD, CMD_MONITOR, CMD_DRAIN, CMD_UNDRAIN };

struct options {
	enum command command;
	const char *file;
	union addr addr;
	bool dry_run;
	u64 count;		/* of events */
	u64 timeout;
};

extern struct options opts;

void options_parse(int argc, char **argv);

/* The commands. Each returns the exit status. */
int run_show(void);
int run_load(void);
int run_monitor(void);
int run_drain(void);
int run_undrain(void);

bool host_is_own(const struct listed_host *host);
void ends_json(const struct ends *ends);

#endif
