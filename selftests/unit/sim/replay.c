// SPDX-License-Identifier: GPL-2.0
/*
 * Each step starts the call afresh. Operations that have happened return what
 * they did then, the next one happens, and the one after that abandons the call.
 * So a thread is plain data, which can be copied and hashed.
 */
#include <assert.h>
#include <linux/atomic.h>
#include <setjmp.h>
#include <string.h>

#include "replay.h"

static struct replay *running;
static jmp_buf abandon;
static bool stepped;
static int position;

s64 atomic_step(enum atomic_op op, s64 *counter, s64 value, s64 expected)
{
	s64 result;

	if (!running)
		return atomic_perform(op, counter, value, expected);
	if (stepped)
		_longjmp(abandon, 1);
	if (position < running->count)
		return running->results[position++];

	result = atomic_perform(op, counter, value, expected);
	assert(running->count < REPLAY_MAX && result == (int)result);
	running->results[running->count++] = result;
	stepped = true;
	return result;
}

/* @call must change nothing else before its last atomic operation. */
void replay_step(struct replay *replay, void (*call)(void *), void *arg)
{
	running = replay;
	position = 0;
	stepped = false;
	if (!_setjmp(abandon)) {
		call(arg);
		memset(replay->results, 0, replay->count * sizeof(*replay->results));
		replay->count = 0;
	}
	running = NULL;
}
