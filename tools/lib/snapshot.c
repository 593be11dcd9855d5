// SPDX-License-Identifier: GPL-2.0
/* The host's statistics, and how they changed. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "snapshot.h"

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

void report_changes(const struct snapshot *before, const struct snapshot *after)
{
	const struct rds_list *old = &before->counters, *new = &after->counters;

	if (old->count != new->count)
		fail("a transport came or went during the run");
	printf("idle_ns %llu\n", after->idle - before->idle);
	for (size_t i = 0; i < new->count; i++)
		printf("counter.%.32s %lld\n", counter_at(new, i)->name,
		       (long long)(counter_at(new, i)->value - counter_at(old, i)->value));
}
