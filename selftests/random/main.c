// SPDX-License-Identifier: GPL-2.0
/*
 * usage: random-calls SEED SECONDS OWN-ADDRESS... -- OTHER-ADDRESS...
 *
 * Makes random socket calls as the user nobody, and prints TAP. The seed fixes
 * each thread's random numbers, but not how the threads interleave. What is
 * tested is that the kernel keeps quiet; the results only show that the calls
 * got far enough for that to mean something.
 */
#include <arpa/inet.h>
#include <err.h>
#include <grp.h>
#include <inttypes.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "random.h"

#define NOBODY		65534
#define ENOUGH		3
/* A slow machine gets up to so many times the seconds, to have enough of each outcome. */
#define OVERTIME	4

struct place {
	const char	*name;
	void		(*enter)(void);
	unsigned int	ms;		/* of each second */
	struct tally	*tallies;
	unsigned int	bad_exits;
};

static void add_address(struct addresses *list, const char *text)
{
	union name *name = &list->names[list->count];

	if (list->count++ == ADDRESSES_MAX)
		errx(2, "too many addresses");
	memset(name, 0, sizeof(*name));
	if (inet_pton(AF_INET, text, &name->v4.sin_addr) == 1)
		name->any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, text, &name->v6.sin6_addr) == 1)
		name->any.sa_family = AF_INET6;
	else
		errx(2, "'%s' is no address", text);
}

/* Only loopback works in here. What were our addresses are now those of others. */
static void enter_namespaces(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		err(1, "unshare");
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &lo))
		err(1, "cannot bring lo up");
	close(fd);
	others = own;
	own.count = 0;
	add_address(&own, "127.0.0.1");
	add_address(&own, "::1");
}

/* A process for each round, so that exits and dying namespaces meet open sockets. */
static void visit(struct place *place, uint64_t seed)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		err(1, "fork");
	if (!child) {
		if (place->enter)
			place->enter();
		run_round(seed, place->ms, place->tallies);
		_exit(0);
	}
	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	if (status) {
		ksft_print_msg("%s: a round ended with wait status %#x\n", place->name, status);
		place->bad_exits++;
	}
}

static bool enough(const struct tally *tally)
{
	return tally->succeeded >= ENOUGH && tally->failed >= ENOUGH;
}

static bool covered(const struct place *place)
{
	for (unsigned int kind = 0; kind < call_kinds; kind++)
		if (!enough(&place->tallies[kind]))
			return false;
	return true;
}

static void report(const struct place *place)
{
	ksft_test_result(!place->bad_exits, "%s: every round ends well\n", place->name);
	ksft_test_result(covered(place), "%s: each kind of call both succeeds and fails\n",
			 place->name);
	ksft_print_msg("succeeded/failed:");
	for (unsigned int kind = 0; kind < call_kinds; kind++)
		printf("%s %s %u/%u", kind ? "," : "", calls[kind].name,
		       place->tallies[kind].succeeded, place->tallies[kind].failed);
	printf("\n");
}

static void parse_addresses(char **args)
{
	struct addresses *list = &own;

	for (; *args; args++) {
		if (strcmp(*args, "--"))
			add_address(list, *args);
		else
			list = &others;
	}
}

static struct tally *shared_tallies(void)
{
	void *tallies = mmap(NULL, call_kinds * sizeof(struct tally), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (tallies == MAP_FAILED)
		err(1, "mmap");
	return tallies;
}

static void drop_privileges(void)
{
	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		err(1, "cannot become nobody");
}

int main(int argc, char **argv)
{
	struct place places[] = {
		{ "the host's namespaces", NULL, 800, shared_tallies(), 0 },
		{ "new namespaces", enter_namespaces, 200, shared_tallies(), 0 },
	};
	unsigned int seconds;
	uint64_t seed;

	if (argc > 3)
		parse_addresses(argv + 3);
	if (!own.count || !others.count)
		errx(2, "usage: random-calls SEED SECONDS OWN-ADDRESS... -- OTHER-ADDRESS...");
	seed = strtoull(argv[1], NULL, 0);
	seconds = atoi(argv[2]);
	ksft_print_header();
	ksft_set_plan(2 * ARRAY_SIZE(places));
	ksft_print_msg("seed %" PRIu64 "\n", seed);
	drop_privileges();

	for (unsigned int second = 0; second < OVERTIME * seconds; second++)
		for (unsigned int i = 0; i < ARRAY_SIZE(places); i++)
			if (second < seconds || !covered(&places[i]))
				visit(&places[i], seed << 20 | (second * ARRAY_SIZE(places) + i));
	for (unsigned int i = 0; i < ARRAY_SIZE(places); i++)
		report(&places[i]);
	ksft_finished();
}
