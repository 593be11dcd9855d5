/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The side channel: a star of TCP connections around the leader, which is the
 * process that plays the first node.
 *
 * In a round, each process gives a table with its own entries filled in, and
 * all get back the sum. A notice, once raised anywhere, reaches all.
 */
#ifndef RDSX_TOOLS_CONTROL_H
#define RDSX_TOOLS_CONTROL_H

#include "lib/util.h"

enum round {
	ROUND_JOIN,	/* the run's ID; 1 for each node played; the table of ports */
	ROUND_SENT,	/* the requests sent on each flow */
	ROUND_DRAINED,	/* nothing */
	ROUND_TALLY,	/* a tally */
	NR_ROUNDS,
};

#define JOIN_RUN_ID	0
#define JOIN_NODES	1

enum notice {
	NOTICE_STOP,	/* send no new requests */
	NOTICE_STALL,	/* go straight to ROUND_TALLY */
	NR_NOTICES,
};

void control_open(int signals, u64 deadline);
void control_close(void);
bool control_wait(u64 deadline);
bool control_broken(void);

u64 *control_table(enum round round);
void control_give(enum round round, u64 *table);
const u64 *control_sum(enum round round);
bool control_has_joined(u32 node);

void control_raise(enum notice notice);
bool control_raised(enum notice notice);

int control_request_stop(void);

#endif
