// SPDX-License-Identifier: GPL-2.0
/* The steps, and which of them are wanted. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

/*
 * A frame holds 4096 bytes of payload in plain mode, 32720 by default and 65488 at most. Some
 * adapters take no region over 128 KiB, so only one step needs a larger one.
 */
const struct step steps[] = {
	{ "check", "From the modules to the peer's answer", STEP_CHECK, NULL, NULL, NULL },

	{ "sizes-single", "Each size from 1 to 260 bytes, one at a time", STEP_LOAD,
	  "-s 1-260 -a 1-260 --sweep -d 1 -c 260", NULL, NULL },
	{ "sizes-streamed", "Each size from 1 to 260 bytes, streamed", STEP_LOAD,
	  "-o -s 1-260 --sweep -c 2600", NULL, NULL },
	{ "sizes-4k", "Each size around 4 KiB, a page and a plain frame", STEP_LOAD,
	  "-s 4032-4160 -a 0 --sweep -c 129", NULL, NULL },
	{ "sizes-32k", "Each size around 32 KiB, the default frame", STEP_LOAD,
	  "-s 32712-32776 -a 0 --sweep -c 65", NULL, NULL },
	{ "sizes-64k", "Each size around 64 KiB, a large page and frame", STEP_LOAD,
	  "-s 65484-65540 -a 0 --sweep -c 57", NULL, NULL },
	{ "sizes-1m", "The largest datagrams, up to 1 MiB", STEP_LOAD,
	  "-s 1048573-1M -a 0 --sweep -d 2 -c 4", NULL, NULL },

	{ "read-aligned-once", "READ, aligned, from regions used once", STEP_LOAD,
	  "--offset 0 --regions once", "read", "64K" },
	{ "read-aligned-reused", "READ, aligned, from regions used many times", STEP_LOAD,
	  "--offset 0 --regions reuse", "read", "64K" },
	{ "read-unaligned-once", "READ, unaligned, from regions used once", STEP_LOAD,
	  "--regions once", "read", "1-120K" },
	{ "read-unaligned-reused", "READ, unaligned, from regions used many times", STEP_LOAD,
	  "--regions reuse", "read", "1-120K" },
	{ "write-aligned-once", "WRITE, aligned, to regions used once", STEP_LOAD,
	  "--offset 0 --regions once", "write", "64K" },
	{ "write-aligned-reused", "WRITE, aligned, to regions used many times", STEP_LOAD,
	  "--offset 0 --regions reuse", "write", "64K" },
	{ "write-unaligned-once", "WRITE, unaligned, to regions used once", STEP_LOAD,
	  "--regions once", "write", "1-120K" },
	{ "write-unaligned-reused", "WRITE, unaligned, to regions used many times", STEP_LOAD,
	  "--regions reuse", "write", "1-120K" },
	{ "mixed-small", "READ and WRITE of 1 to 260 bytes, at the end of a page", STEP_LOAD,
	  "--offset 3967 --sweep -c 260", "mixed", "1-260" },
	{ "mixed-1m", "READ and WRITE of 1 MiB", STEP_LOAD,
	  "--offset 0 -d 1 -c 2", "mixed", "1M" },
	{ "atomics", "Fetch-and-add and compare-and-swap", STEP_LOAD,
	  "-c 60", "atomic", NULL },

	{ "resets", "Datagrams while each host in turn resets the connection", STEP_RESETS,
	  "-S 2 -R 2 -s 0-40K -T 0", NULL, NULL },

	{ "bench-round-trip", "Round trips of 64 bytes", STEP_BENCHMARK,
	  "-s 64 -a 64 -d 1", NULL, NULL },
	{ "bench-small", "A stream of 64 bytes", STEP_BENCHMARK,
	  "-o -s 64 -d 256", NULL, NULL },
	{ "bench-large", "A stream of 128 KiB", STEP_BENCHMARK,
	  "-o -s 128K -d 16", NULL, NULL },
	{ "bench-read", "READs of 128 KiB, 8 at a time", STEP_BENCHMARK,
	  "-s 64 -a 64 -d 8 --offset 0 --regions reuse", "read", "128K" },
	{ "bench-write", "WRITEs of 128 KiB, 8 at a time", STEP_BENCHMARK,
	  "-s 64 -a 64 -d 8 --offset 0 --regions reuse", "write", "128K" },
};

const size_t nr_steps = ARRAY_SIZE(steps);

struct result results[ARRAY_SIZE(steps)];

/* @names has patterns with commas between them. */
void steps_choose(const char *names)
{
	char *copy = strdup(names), *rest = copy, *pattern;
	size_t i;

	if (!copy)
		die_errno("strdup");
	for (i = 0; i < nr_steps; i++)
		results[i].outcome = LEFT_OUT;
	while ((pattern = strsep(&rest, ","))) {
		bool found = false;

		for (i = 0; i < nr_steps; i++) {
			if (fnmatch(pattern, steps[i].name, 0))
				continue;
			results[i].outcome = NOT_REACHED;
			found = true;
		}
		if (!found)
			die_usage("--steps: '%s' matches no step; --list names them", pattern);
	}
	free(copy);
}

void steps_leave_out(enum step_kind kind)
{
	size_t i;

	for (i = 0; i < nr_steps; i++)
		if (steps[i].kind == kind)
			results[i].outcome = LEFT_OUT;
}

/* FNV-1a, with the final NUL. */
static u64 hash(u64 digest, const char *string)
{
	do {
		digest = (digest ^ (u8)*string) * 0x100000001b3ULL;
	} while (*string++);
	return digest;
}

/* A hash of the table, by which two versions find that they differ. */
u64 steps_digest(void)
{
	u64 digest = 0xcbf29ce484222325ULL;
	const struct step *step;

	for (step = steps; step < steps + nr_steps; step++) {
		digest = hash(hash(digest, step->name), step->load ?: "");
		digest = hash(hash(digest, step->rdma ?: ""), step->rdma_size ?: "");
	}
	return digest;
}
