/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDSX_TOOLS_PING_H
#define RDSX_TOOLS_PING_H

#include "lib/rds.h"

/* Times are in nanoseconds. */
struct options {
	const char *host;
	union addr dest;
	union addr source;
	u64 count;
	u64 interval;
	u64 timeout;
	u32 size;
	u8 tos;
	bool quiet;
};

extern struct options opts;

void options_parse(int argc, char **argv);

/* Why a ping has had no answer. */
struct diagnosis {
	enum conn_state state;
	const char *reason;	/* its name in JSON */
	char message[256];
};

struct diagnosis diagnose(int fd);
bool is_behind_nat(int fd);
void warn_of_transports(int fd);

void report_start(void);
void report_sent(void);
void report_reply(u64 seq, int fd, u64 rtt);
void report_timeout(u64 seq, int fd);
int report_summary(u64 elapsed, int pending_fd);

#endif
