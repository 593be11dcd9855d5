// SPDX-License-Identifier: GPL-2.0
/* Adding up the workers' counts, and the histogram of round-trip times. */
#include <math.h>
#include <string.h>

#include "stress.h"

#define SUB_BUCKETS	(1U << LATENCY_SUB_BITS)

void tally_collect(u64 *tally)
{
	size_t w, i;

	memset(tally, 0, TALLY_SIZE * sizeof(*tally));
	for (w = 0; w < nr_workers; w++)
		for (i = 0; i < TALLY_SIZE; i++)
			tally[i] += workers[w].tally[i];
}

unsigned int latency_bucket(u64 nsec)
{
	unsigned int shift;

	nsec = min_u64(nsec, (1ULL << LATENCY_BITS) - 1);
	shift = 63 - __builtin_clzll(nsec | SUB_BUCKETS) - LATENCY_SUB_BITS;
	return shift * SUB_BUCKETS + (nsec >> shift);
}

static double bucket_middle(unsigned int bucket)
{
	unsigned int shift = bucket < SUB_BUCKETS ? 0 : bucket / SUB_BUCKETS - 1;

	return ldexp(bucket - shift * SUB_BUCKETS + 0.5, shift);
}

u64 latency_samples(const u64 *tally)
{
	u64 samples = 0;
	unsigned int i;

	for (i = 0; i < LATENCY_BUCKETS; i++)
		samples += tally[LATENCY + i];
	return samples;
}

/* The time within which @fraction of the round trips ended. There must be samples. */
double latency_usec(const u64 *tally, double fraction)
{
	u64 rank = max_u64(ceil(latency_samples(tally) * fraction), 1);
	unsigned int i;

	for (i = 0; i < LATENCY_BUCKETS - 1 && rank > tally[LATENCY + i]; i++)
		rank -= tally[LATENCY + i];
	return bucket_middle(i) / NSEC_PER_USEC;
}
