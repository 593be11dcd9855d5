/* SPDX-License-Identifier: GPL-2.0 */
/* A tally is an array of counts, so that those of workers and of hosts add up. */
#ifndef RDSX_TOOLS_TALLY_H
#define RDSX_TOOLS_TALLY_H

#include "lib/latency.h"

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

#endif
