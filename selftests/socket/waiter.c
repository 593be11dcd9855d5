// SPDX-License-Identifier: GPL-2.0
/* Threads that make one blocking call, and what has become of it. */
#include <signal.h>

#include "waiter.h"

#define STACK_BYTES (128 * KIB)

/* The thread stays until the case ends, so that its state can always be read. */
static void *make_call(void *arg)
{
	struct waiter *waiter = arg;

	waiter->tid = gettid();
	waiter->result = waiter->call(waiter->fd, waiter->arg);
	waiter->error = errno;
	waiter->returned = true;
	for (;;)
		pause();
	return NULL;
}

/* Returns once the call sleeps, or is over. */
struct waiter *start_waiter(long (*call)(int fd, void *arg), int fd, void *arg)
{
	struct waiter *waiter = calloc(1, sizeof(*waiter));
	pthread_attr_t attributes;

	EXPECT(waiter);
	waiter->call = call;
	waiter->fd = fd;
	waiter->arg = arg;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	EXPECT_EQ(pthread_create(&waiter->thread, &attributes, make_call, waiter), 0);
	sched_yield();
	WAIT_UNTIL(waiter->tid);
	has_returned(waiter);
	return waiter;
}

/* A thread that has been woken first gets the time to return, or to sleep again. */
bool has_returned(struct waiter *waiter)
{
	sched_yield();
	if (!waiter->returned)
		wait_until_asleep(waiter->tid);
	return waiter->returned;
}

/* Returns the call's result, and sets errno to its own. */
long await_result(struct waiter *waiter)
{
	WAIT_UNTIL(has_returned(waiter));
	errno = waiter->error;
	return waiter->result;
}

int count_returned(struct waiter **waiters, int count)
{
	int returned = 0;

	while (count--)
		returned += has_returned(waiters[count]);
	return returned;
}

static long count_sleeps(struct waiter *waiter)
{
	char line[256];
	long sleeps = -1;
	FILE *file;

	wait_until_asleep(waiter->tid);
	file = open_proc_file(waiter->tid, "status");
	while (fgets(line, sizeof(line), file) &&
	       sscanf(line, "voluntary_ctxt_switches: %ld", &sleeps) != 1)
		;
	fclose(file);
	return EXPECT_OK(sleeps);
}

/* How many have run since the last count, whether or not their calls returned. */
int count_woken(struct waiter **waiters, int count)
{
	int woken = 0;

	while (count--) {
		long sleeps = count_sleeps(waiters[count]);

		woken += sleeps != waiters[count]->sleeps;
		waiters[count]->sleeps = sleeps;
	}
	return woken;
}

static void ignore_signal(int number)
{
	(void)number;
}

/* Sends the thread a signal, whose handler has the sigaction flags @flags. */
void interrupt(struct waiter *waiter, int flags)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = flags };

	EXPECT_OK(sigaction(SIGUSR1, &action, NULL));
	EXPECT_EQ(pthread_kill(waiter->thread, SIGUSR1), 0);
}

/* @flags points to an int, or is NULL. */
long call_recv(int fd, void *flags)
{
	char data[100];

	return recv(fd, data, sizeof(data), flags ? *(int *)flags : 0);
}

/* @to points to an address, or is NULL for a connected socket. */
long call_send(int fd, void *to)
{
	return sendto(fd, "x", 1, 0, to, to ? length_of(*(union address *)to) : 0);
}

long call_close(int fd, void *unused)
{
	(void)unused;
	return close(fd);
}
