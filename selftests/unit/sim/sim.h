/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two ends of a link around the shipped credit.c, as plain data that moves one
 * atomic operation at a time. This header is also put in front of credit.c.
 *
 * An end's "poster" is its transmit context: whoever holds tx.lock.
 */
#ifndef SIM_H
#define SIM_H

#define SCHEDULED_ATOMICS
#define RDSX_TEST
#define RDSX_GRANT_MAX	(sim.grant_max)

#include <net/rdsx/credit.h>

#include "replay.h"

enum fault {
	FAULT_NONE, FAULT_OVERRUN, FAULT_OVERFLOW, FAULT_REFUSED, FAULT_LEAK, FAULT_STALL,
	FAULT_STALE_ACK, FAULT_IDLE_CREDITS, FAULT_OVERSIZE, FAULT_ENDLESS,
};

struct end_config {
	unsigned int	window;
	unsigned int	grown;		/* the largest window, if elastic */
	unsigned int	asks;		/* datagrams that may ask for an ACK */
	bool		coarse;		/* a whole frame or batch is one step */
};

struct config {
	const char		*name;
	struct end_config	ends[2];
	unsigned int		chain;
	unsigned int		grant_max;
	bool			no_refetch;
	enum fault		expected;	/* if any, the only one that is looked for */
};

/* Only datagrams that ask for an ACK have a sequence number. */
struct frame {
	u16	seq, ack, grant, reclaim;
};

enum poster_at { POSTER_IDLE, POSTER_BARE, POSTER_GRAB, POSTER_POST, POSTER_MORE };
enum receiver_at { RECEIVER_IDLE, RECEIVER_ACK, RECEIVER_COUNT, RECEIVER_KICK };

struct poster {
	struct replay	replay;
	u16		at, count, grant, seq, reclaim;
	bool		full;
};

struct receiver {
	struct replay	replay;
	u16		at, seq;
	bool		reposted;
};

struct end {
	struct rdsx_credit	credit;
	struct poster		poster;
	struct receiver		receiver;
	struct frame		arrived[SIM_WINDOW_MAX];
	u16			arrivals, empty_buffers, window, target;
	u16			backlog, reclaim, owed, asked, acked;
	bool			kicked, asking;
};

struct world {
	struct end	ends[2];
};

/* The link makes the first three by itself. The others come from outside, and may cease. */
enum move {
	MOVE_POST, MOVE_RECEIVE, MOVE_GROW,
	MOVE_SEND, MOVE_ASK, MOVE_STARVE, MOVE_REVIEW,
	MOVES, OWN_MOVES = MOVE_SEND
};

/* What the steps work on. */
struct side {
	struct end		*end, *peer;
	const struct end_config	*config, *peer_config;
};

extern struct config sim;
extern enum fault sim_fault;

/* world.c */
void world_init(struct world *world, const struct config *config);
bool world_can(const struct world *world, int end, enum move move);
void world_move(struct world *world, int end, enum move move);

/* poster.c, receiver.c */
void poster_step(void *side);
void receiver_repost(struct end *end);
void receiver_step(void *side);

/* check.c */
void never_has(enum fault fault, bool condition);
void check_conservation(const struct world *world);
void check_rest(const struct world *world);
void plan(const struct config *configs);
void report(const struct world *world, const char *effort);
_Noreturn void finish(void);

#endif
