/* SPDX-License-Identifier: GPL-2.0 */
/* A tally is an array of counts, so that those of workers and of hosts add up. */
#ifndef RDSX_TOOLS_TALLY_H
#define RDSX_TOOLS_TALLY_H

#include "lib/util.h"

/* Each power of two of nanoseconds has 32 buckets, up to 2^48. */
#define LATENCY_SUB_BITS	5
#define LATENCY_BITS		48
#define LATENCY_BUCKETS		((LATENCY_BITS - LATENCY_SUB_BITS + 1) << LATENCY_SUB_BITS)

enum tally_index {
	REQUESTS_SENT,
	REQUESTS_RECEIVED,
	REPLIES_SENT,
	REPLIES_RECEIVED,
	BYTES_SENT,
	BYTES_RECEIVED,
	SEND_FULL,
	SEND_CONGESTED,
	LOST,
	DUPLICATED,
	REORDERED,
	CORRUPTED,
	UNEXPECTED,
	RDMA_CORRUPTED,
	RDMA_FAILED,
	RDMA_READS,
	RDMA_WRITES,
	RDMA_BYTES_SENT,	/* out of this process's memory, whichever end moved them */
	RDMA_BYTES_RECEIVED,
	STALLS,
	LATENCY,
	TALLY_SIZE = LATENCY + LATENCY_BUCKETS,
};

void tally_collect(u64 *tally);
unsigned int latency_bucket(u64 nsec);
u64 latency_samples(const u64 *tally);
double latency_usec(const u64 *tally, double fraction);

#endif
