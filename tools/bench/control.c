// SPDX-License-Identifier: GPL-2.0
/*
 * The set-up connection, which carries big-endian 32-bit words:
 *
 *   both     GREETING
 *   client   the number of pairs
 *   for each pair:
 *     client   its plan and its port
 *     server   its port
 *   client   0, when it has measured
 */
#include <stdlib.h>
#include <sys/time.h>

#include "load.h"

#define GREETING	0x524c4431	/* "RLD1" */

static _Noreturn void die_peer(const char *what)
{
	complain("the other side %s", what);
	exit(STATUS_PEER);
}

void control_put(int fd, u32 value)
{
	value = htonl(value);
	if (send(fd, &value, sizeof(value), 0) != sizeof(value))
		die_peer("has gone");
}

u32 control_get(int fd)
{
	u32 value;

	if (recv(fd, &value, sizeof(value), MSG_WAITALL) != sizeof(value))
		die_peer("has gone or does not answer");
	return ntohl(value);
}

void control_put_plan(int fd, const struct plan *plan)
{
	control_put(fd, plan->size);
	control_put(fd, plan->depth);
	control_put(fd, plan->batch);
	control_put(fd, plan->buffer);
	control_put(fd, plan->tcp);
}

struct plan control_get_plan(int fd)
{
	struct plan plan;

	plan.size = control_get(fd);
	plan.depth = control_get(fd);
	plan.batch = control_get(fd);
	plan.buffer = control_get(fd);
	plan.tcp = control_get(fd);
	if (plan_fault(&plan))
		die_peer("asks for an impossible load");
	return plan;
}

void control_greet(int fd, u64 timeout)
{
	struct timeval limit = { .tv_sec = timeout / NSEC_PER_SEC + 1 };

	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)))
		die_errno("SO_RCVTIMEO");
	tcp_set_nodelay(fd, 1);
	control_put(fd, GREETING);
	if (control_get(fd) != GREETING)
		die_peer("is not this version of rdsx-load");
}
