// SPDX-License-Identifier: GPL-2.0
/* The host's statistics, and the figures that are printed. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "load.h"

/* Return nanoseconds, summed over the CPUs. */
static u64 idle_time(void)
{
	FILE *file = fopen("/proc/stat", "r");
	u64 idle, iowait;

	if (!file || fscanf(file, "cpu %*u %*u %*u %llu %llu", &idle, &iowait) != 2)
		die_errno("/proc/stat");
	fclose(file);
	return (idle + iowait) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

struct snapshot take_snapshot(bool counters)
{
	struct snapshot shot = { .idle = idle_time() };

	if (counters) {
		int fd = rds_open();

		errno = -rds_list_read(fd, RDS_INFO_COUNTERS, sizeof(struct rds_info_counter),
				       &shot.counters);
		if (errno)
			die_errno("cannot read the counters");
		close(fd);
	}
	shot.time = now_ns();
	return shot;
}

static const struct rds_info_counter *counter_at(const struct rds_list *list, size_t index)
{
	return (const void *)(list->records + index * list->record_size);
}

static void report_counters(const struct rds_list *before, const struct rds_list *after)
{
	if (before->count != after->count)
		die_load("a transport came or went during the run");
	for (size_t i = 0; i < after->count; i++)
		printf("counter.%.32s %lld\n", counter_at(after, i)->name,
		       (long long)(counter_at(after, i)->value - counter_at(before, i)->value));
}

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

void report(const struct options *opts, const struct board *board,
	    const struct snapshot *before, const struct snapshot *after)
{
	const struct tally *tally = board->tally;

	report_rates("", tally, opts->pairs, opts->plan.size, before->time);
	if (opts->bulk_size)
		report_rates("bulk_", tally + opts->pairs, 1, opts->bulk_size, before->time);
	if (opts->latency) {
		printf("p50_us %.1f\n", latency_percentile(tally, opts->pairs, 50) / 1e3);
		printf("p99_us %.1f\n", latency_percentile(tally, opts->pairs, 99) / 1e3);
	}
	printf("idle_ns %llu\n", after->idle - before->idle);
	report_counters(&before->counters, &after->counters);
}
