// SPDX-License-Identifier: GPL-2.0
/*
 * usage: credit-exhaustive [deep]
 *
 * Every interleaving, for small windows. The link's own moves are followed depth
 * first, so that a cycle among them shows: an exchange that never ends. What the
 * outside can do in each state is kept, to start from later.
 */
#include <assert.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

/* A slot holds 62 bits of a state's hash, and one of these. */
enum mark { UNSEEN, KEPT, ON_PATH, DONE, MARK_MASK = 3 };

static const struct config brief[] = {
	{ "window 3", { { 3 }, { 3 } }, 1, 255 },
	{ "window 4, chains of 2, grants of 2", { { 4 }, { 3, .coarse = true } }, 2, 2 },
	{ "ACKs", { { 3 }, { 3, .asks = 2, .coarse = true } }, 1, 255 },
	{ "window 3 to 4", { { 3, 4 }, { 3, .coarse = true } }, 1, 255 },
	{ "no refetch", { { 3 }, { 3 } }, 1, 255, true, FAULT_STALL },
	{ "grants of 1", { { 4 }, { 4, .coarse = true } }, 1, 1, false, FAULT_ENDLESS },
	{ "window 2", { { 2 }, { 2 } }, 1, 255, false, FAULT_STALL },
	{}
};

static const struct config deep[] = {
	{ "window 3, chains of 2, grants of 2", { { 3 }, { 3 } }, 2, 2 },
	{ "window 4", { { 4 }, { 4 } }, 1, 255 },
	{ "ACKs", { { 3 }, { 3, .asks = 1 } }, 1, 255 },
	{ "windows 3 and 6, chains of 3", { { 3 }, { 6, .coarse = true } }, 3, 255 },
	{}
};

static u64 *table, slots, states;
static struct world *kept, culprit;
static bool blamed;
static size_t kept_count, kept_room;

static u64 hash_of(const struct world *world)
{
	u64 hash = 0, word;
	size_t i;

	for (i = 0; i < sizeof(*world); i += sizeof(word)) {
		__uint128_t product;

		memcpy(&word, (const char *)world + i, sizeof(word));
		product = (__uint128_t)(hash ^ word ^ 0x243f6a8885a308d3) * 0x9e3779b97f4a7c15;
		hash = product ^ product >> 64;
	}
	return hash & ~(u64)MARK_MASK;
}

static u64 *slot_of(const struct world *world)
{
	u64 hash = hash_of(world), i = hash >> 2;

	while (table[i &= slots - 1] && (table[i] & ~(u64)MARK_MASK) != hash)
		i++;
	if (!table[i]) {
		table[i] = hash;
		states++;
		assert(states < slots - slots / 8);
	}
	return &table[i];
}

static void keep(const struct world *world)
{
	u64 *slot = slot_of(world);

	if ((*slot & MARK_MASK) != UNSEEN)
		return;
	*slot |= KEPT;
	if (kept_count == kept_room) {
		kept_room += 65536;
		kept = realloc(kept, kept_room * sizeof(*kept));
		assert(kept);
	}
	kept[kept_count++] = *world;
}

/* Remembers the state in which the fault showed. */
static void blame(const struct world *world)
{
	if (!sim_fault || blamed)
		return;
	culprit = *world;
	blamed = true;
}

static bool try_moves(const struct world *world, int from, int to, void (*go)(const struct world *))
{
	bool moved = false;
	int move, end;

	for (move = from; move < to; move++) {
		for (end = 0; end < 2 && !sim_fault; end++) {
			struct world next;

			if (!world_can(world, end, move))
				continue;
			next = *world;
			world_move(&next, end, move);
			go(&next);
			moved = true;
		}
	}
	return moved;
}

static void visit(const struct world *world)
{
	u64 *slot = slot_of(world);

	never_has(FAULT_ENDLESS, (*slot & MARK_MASK) == ON_PATH);
	if ((*slot & MARK_MASK) == DONE && !sim_fault)
		return;
	check_conservation(world);
	*slot = (*slot & ~(u64)MARK_MASK) | ON_PATH;
	if (!try_moves(world, 0, OWN_MOVES, visit))
		check_rest(world);
	blame(world);
	*slot |= DONE;
	try_moves(world, OWN_MOVES, MOVES, keep);
}

static void search(const struct config *config)
{
	struct world world;
	char effort[32];

	table = calloc(slots, sizeof(*table));
	assert(table);
	states = 0;
	kept_count = 0;
	blamed = false;
	world_init(&world, config);
	keep(&world);
	while (kept_count && !sim_fault) {
		world = kept[--kept_count];
		visit(&world);
	}
	snprintf(effort, sizeof(effort), "%llu states", states);
	report(&culprit, effort);
	free(table);
}

int main(int argc, char **argv)
{
	bool is_deep = argc > 1 && !strcmp(argv[1], "deep");
	const struct config *config;

	slots = 1 << (is_deep ? 26 : 23);
	plan(is_deep ? deep : brief);
	for (config = is_deep ? deep : brief; config->name; config++)
		search(config);
	finish();
}
