// SPDX-License-Identifier: GPL-2.0
/* Runs a script on both sides, and holds what it saw against the manual. */
#include "udp.h"

#define WORDS_MAX 32

struct sight {
	char words[WORDS_MAX][48];
	int count;
};

static struct sight *sight;
static bool collecting;
static int mismatches;

void see(const char *format, ...)
{
	va_list args;

	EXPECT(sight->count < WORDS_MAX - 1);
	va_start(args, format);
	vsnprintf(sight->words[sight->count++], sizeof(*sight->words), format, args);
	va_end(args);
}

void see_result(long result)
{
	if (result < 0)
		see("%s", strerrorname_np(errno));
	else
		see("%ld", result);
}

void see_status(long result)
{
	see("%s", result < 0 ? strerrorname_np(errno) : "accepted");
}

void see_waiter(struct waiter *waiter)
{
	if (has_returned(waiter))
		see_result(await_result(waiter));
	else
		see("waits");
}

static void watch(struct sight *into, bool udp, void (*script)(const void *arg), const void *arg)
{
	sight = into;
	enter_side(udp);
	script(arg);
	leave_side();
	EXPECT(sight->count);
}

static void print_sight(const char *side, const struct sight *seen)
{
	ksft_print_msg("  %s:", side);
	for (int i = 0; i < seen->count; i++)
		printf(" [%s]", seen->words[i]);
	putchar('\n');
}

static bool any_word_in(const struct sight *seen, const char *cell)
{
	for (int i = 0; i < seen->count; i++)
		if (cell_says(cell, seen->words[i]))
			return true;
	return false;
}

/* Return: what is wrong, or NULL. */
static const char *judge(const struct row *row, const struct sight *udp, const struct sight *rds)
{
	int i = 0;

	while (i < WORDS_MAX && !strcmp(udp->words[i], rds->words[i]))
		i++;
	if (i == WORDS_MAX && (!row || (row->excepted && any_word_in(rds, row->rds))))
		return NULL;
	if (i == WORDS_MAX)
		return "the manual lists a difference, but there is none";
	if (!row)
		return "the manual does not list this difference";
	if (!cell_says(row->udp, udp->words[i]) || !cell_says(row->rds, rds->words[i]))
		return "the manual lists another difference";
	return NULL;
}

void compare(const char *subject, void (*script)(const void *arg), const void *arg)
{
	const struct row *row = find_row(subject);
	struct sight udp = {}, rds = {};
	const char *complaint;

	if (collecting)
		return;
	note("%s, on UDP", subject);
	watch(&udp, true, script, arg);
	note("%s, on RDS", subject);
	watch(&rds, false, script, arg);

	complaint = judge(row, &udp, &rds);
	if (!complaint && !getenv("RDSX_VERBOSE"))
		return;
	ksft_print_msg("%s: %s\n", subject, complaint ?: "as the manual says");
	print_sight("UDP", &udp);
	print_sight("RDS", &rds);
	mismatches += !!complaint;
}

void run_comparison(void (*suite)(void))
{
	prepare_sides();
	suite();
	note("Documentation/udp.md");
	EXPECT_EQ(mismatches, 0);
}

/* Looks the suite's subjects up in the manual, and runs no script. */
void collect_subjects(void (*suite)(void))
{
	collecting = true;
	suite();
}
