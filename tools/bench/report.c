// SPDX-License-Identifier: GPL-2.0
/* The figures that are printed. */
#include <stdio.h>

#include "load.h"

static void report_rates(const char *prefix, const struct tally *tallies, u32 count, u32 size,
			 u64 start)
{
	u64 datagrams = 0, ns = 0;

	for (u32 i = 0; i < count; i++) {
		datagrams += tallies[i].datagrams;
		ns = max_u64(ns, tallies[i].end - start);
	}
	printf("%sdatagrams %llu\n", prefix, datagrams);
	printf("%selapsed_ns %llu\n", prefix, ns);
	printf("%sns_per_datagram %.1f\n", prefix, (double)ns / datagrams);
	printf("%sdatagrams_per_s %.1f\n", prefix, 1e9 * datagrams / ns);
	printf("%smegabytes_per_s %.3f\n", prefix, 1e3 * datagrams * size / ns);
}

static void report_latency(const struct tally *tallies, u32 count)
{
	u64 sum[LATENCY_BUCKETS] = {};

	for (u32 i = 0; i < count; i++)
		for (u32 bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
			sum[bucket] += tallies[i].latency[bucket];
	printf("p50_us %.1f\np99_us %.1f\n", latency_usec(sum, 0.5), latency_usec(sum, 0.99));
}

void report(const struct options *opts, const struct board *board,
	    const struct snapshot *before, const struct snapshot *after)
{
	const struct tally *tally = board->tally;

	report_rates("", tally, opts->pairs, opts->plan.size, before->time);
	if (opts->bulk_size)
		report_rates("bulk_", tally + opts->pairs, 1, opts->bulk_size, before->time);
	if (opts->latency)
		report_latency(tally, opts->pairs);
	report_changes(before, after);
}
