/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a function one atomic operation at a time, with no stack kept in between. */
#ifndef REPLAY_H
#define REPLAY_H

#include <linux/types.h>

/* A cmpxchg can fail for each grant and each buffer of a window. */
#define REPLAY_MAX	(2 * SIM_WINDOW_MAX + 6)

/* What the operations of an unfinished call have returned. All zero between calls. */
struct replay {
	int	count;
	int	results[REPLAY_MAX];
};

void replay_step(struct replay *replay, void (*call)(void *), void *arg);

#endif
