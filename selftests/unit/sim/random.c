// SPDX-License-Identifier: GPL-2.0
/*
 * usage: credit-random [SEED [ROUNDS]]
 *
 * Random interleavings, for windows too large to search. Now and then the moves
 * get new and very uneven weights, so that contexts lag by whole windows. A round
 * ends with the outside ceasing, and the link must come to rest.
 */
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define ASKS		60000
#define ROUNDS_PER_LINK	16

static const struct config configs[] = {
	{ "window 8 to 128", { { 8, 128, ASKS }, { 8, 128, ASKS } }, 16, 255 },
	{ "window 256", { { 256, 0, ASKS }, { 256, 0, ASKS } }, 16, 255 },
	{ "window 1024", { { 1024 }, { 1024 } }, 16, 255 },
	{ "windows 600 and 3", { { 600, 0, ASKS }, { 3, 0, ASKS } }, 16, 255 },
	{ "window 4 to 1024", { { 4, 1024, ASKS }, { 300, 1024 } }, 16, 255 },
	{ "window 300, no refetch", { { 300 }, { 300 } }, 16, 255, true, FAULT_IDLE_CREDITS },
	{ "window 8, no refetch", { { 8 }, { 8 } }, 16, 255, true, FAULT_STALL },
	{}
};

/* By end and move, and for the poster also by where it is: it may be held up anywhere. */
static unsigned int weights[2 * MOVES][POSTER_MORE + 1];
static unsigned long steps;
static struct world world;

static void draw_weights(void)
{
	int i, at;

	for (i = 0; i < 2 * MOVES; i++)
		for (at = 0; at <= POSTER_MORE; at++)
			weights[i][at] = 1 << (8 * (random() % 4) + random() % 3);
}

static unsigned int weight_of(int i)
{
	return weights[i][i / 2 == MOVE_POST ? world.ends[i % 2].poster.at : 0];
}

/* Makes one of the first @moves. Return: false if none is possible. */
static bool step(int moves)
{
	unsigned int sums[2 * MOVES], total = 0, choice;
	int i;

	for (i = 0; i < 2 * moves; i++) {
		if (world_can(&world, i % 2, i / 2))
			total += weight_of(i);
		sums[i] = total;
	}
	if (!sums[2 * OWN_MOVES - 1])
		check_rest(&world);
	if (!total || sim_fault)
		return false;
	choice = random() % total;
	for (i = 0; sums[i] <= choice;)
		i++;
	world_move(&world, i % 2, i / 2);
	if (++steps % 16 == 0)
		check_conservation(&world);
	return true;
}

static void play_round(unsigned int window)
{
	long left = random() % (32 * window);

	draw_weights();
	while (left-- && !sim_fault) {
		if (random() % (8 * window) == 0)
			draw_weights();
		step(MOVES);
	}
	/* A frame takes some 20 steps, and each bare grant halves what is owed at least. */
	for (left = 1000L * window; left && !sim_fault && step(OWN_MOVES);)
		left--;
	never_has(FAULT_ENDLESS, !left);
	check_conservation(&world);
}

static void play(const struct config *config, unsigned int seed, unsigned long rounds)
{
	unsigned long round;
	char effort[48];

	srandom(seed);
	steps = 0;
	sim_fault = FAULT_NONE;
	/* A fault that is expected gets the time that it needs to show, whatever the seed. */
	for (round = 0; round < (config->expected ? 100000 : rounds) && !sim_fault; round++) {
		if (round % ROUNDS_PER_LINK == 0)
			world_init(&world, config);
		play_round(config->ends[0].grown ?: config->ends[0].window);
	}
	snprintf(effort, sizeof(effort), "%lu rounds, %lu steps", round, steps);
	report(&world, effort);
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 0) : 48;
	unsigned int seed = argc > 1 ? strtoul(argv[1], NULL, 0) : 1;
	const struct config *config;

	if (!rounds) {
		fputs("usage: credit-random [SEED [ROUNDS]]\n", stderr);
		return 2;
	}
	plan(configs);
	printf("# seed %u\n", seed);
	for (config = configs; config->name; config++)
		play(config, seed, rounds);
	finish();
}
