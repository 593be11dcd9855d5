// SPDX-License-Identifier: GPL-2.0
/* Histograms of times. */
#include <math.h>

#include "latency.h"

#define SUB_BUCKETS	(1U << LATENCY_SUB_BITS)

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

u64 latency_samples(const u64 *buckets)
{
	u64 samples = 0;
	unsigned int i;

	for (i = 0; i < LATENCY_BUCKETS; i++)
		samples += buckets[i];
	return samples;
}

/* The time within which @fraction of the samples fall. There must be samples. */
double latency_usec(const u64 *buckets, double fraction)
{
	u64 rank = max_u64(ceil(latency_samples(buckets) * fraction), 1);
	unsigned int i;

	for (i = 0; i < LATENCY_BUCKETS - 1 && rank > buckets[i]; i++)
		rank -= buckets[i];
	return bucket_middle(i) / NSEC_PER_USEC;
}
