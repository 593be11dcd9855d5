// SPDX-License-Identifier: GPL-2.0
/* One round: threads that make random calls until the time is up. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "random.h"

#define THREADS		4
#define INTERRUPT_US	10000

const struct call calls[] = {
	{ "socket",		call_socket,		12 },
	{ "bind",		call_bind,		8 },
	{ "connect",		call_connect,		6 },
	{ "get*name",		call_getname,		3 },
	{ "close",		call_close,		1 },
	{ "close with linger",	call_close_linger,	1 },
	{ "send",		call_send,		12 },
	{ "sendto",		call_sendto,		20 },
	{ "sendmsg",		call_sendmsg,		16 },
	{ "sendmmsg",		call_sendmmsg,		8 },
	{ "recvfrom",		call_recvfrom,		12 },
	{ "recvmsg",		call_recvmsg,		12 },
	{ "recvmmsg",		call_recvmmsg,		10 },
	{ "poll",		call_poll,		8 },
	{ "ioctl",		call_ioctl,		6 },
	{ "getsockopt",		call_getsockopt,	6 },
	{ "setsockopt",		call_setsockopt,	12 },
};

const unsigned int call_kinds = ARRAY_SIZE(calls);

struct worker {
	pthread_t	thread;
	uint64_t	seed;
	struct tally	*tallies;
};

static atomic_bool over;

static unsigned int pick_call(void)
{
	unsigned int total = 0, kind, point;

	for (kind = 0; kind < call_kinds; kind++)
		total += calls[kind].weight;
	point = below(total);
	for (kind = 0; point >= calls[kind].weight; kind++)
		point -= calls[kind].weight;
	return kind;
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	pick_init(worker->seed);
	while (!over) {
		unsigned int kind = pick_call();

		if (calls[kind].make(pick_fd()) < 0)
			worker->tallies[kind].failed++;
		else
			worker->tallies[kind].succeeded++;
	}
	return NULL;
}

static void interrupted(int number)
{
	(void)number;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void interrupt(const struct worker *workers, int count)
{
	usleep(INTERRUPT_US);
	while (count--)
		pthread_kill(workers[count].thread, SIGUSR1);
}

/*
 * Signals end the calls that block. One that they cannot end keeps this from
 * returning. The sockets stay open, for the process's exit to close.
 */
void run_round(uint64_t seed, unsigned int ms, struct tally *tallies)
{
	struct sigaction action = { .sa_handler = interrupted };
	int64_t end = now_ms() + ms;
	struct worker workers[THREADS];
	int running;

	sigaction(SIGUSR1, &action, NULL);
	for (running = 0; running < THREADS; running++) {
		struct worker *worker = &workers[running];

		*worker = (struct worker) { .seed = seed * THREADS + running, .tallies = tallies };
		if (pthread_create(&worker->thread, NULL, work, worker))
			errx(1, "cannot start a thread");
	}
	while (now_ms() < end)
		interrupt(workers, running);
	over = true;
	while (running) {
		if (pthread_tryjoin_np(workers[running - 1].thread, NULL))
			interrupt(workers, running);
		else
			running--;
	}
}
