// SPDX-License-Identifier: GPL-2.0
/* Histograms with 64 buckets for each power of two, so within 1% of the truth. */
#include "load.h"

#define STEP_BITS	6
#define STEPS		(1U << STEP_BITS)

void latency_add(struct tally *tally, u64 ns)
{
	u32 shift = 63 - __builtin_clzll(ns | STEPS) - STEP_BITS;

	tally->latency[shift * STEPS + (ns >> shift)]++;
}

static u64 bucket_middle(u32 bucket)
{
	u32 shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((u64)(bucket - shift * STEPS) << shift) + (1ULL << shift) / 2;
}

static u64 bucket_total(const struct tally *tallies, u32 count, u32 bucket)
{
	u64 total = 0;

	for (u32 i = 0; i < count; i++)
		total += tallies[i].latency[bucket];
	return total;
}

/* Return nanoseconds, over all of @tallies. */
u64 latency_percentile(const struct tally *tallies, u32 count, u32 percent)
{
	u64 samples = 0, seen = 0;
	u32 bucket;

	for (bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		samples += bucket_total(tallies, count, bucket);
	for (bucket = 0; ; bucket++) {
		seen += bucket_total(tallies, count, bucket);
		if (seen * 100 >= samples * percent)
			return bucket_middle(bucket);
	}
}
