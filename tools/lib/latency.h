/* SPDX-License-Identifier: GPL-2.0 */
/* A histogram of times is an array of LATENCY_BUCKETS counts. */
#ifndef RDSX_TOOLS_LATENCY_H
#define RDSX_TOOLS_LATENCY_H

#include "util.h"

/*
 * Each power of two of nanoseconds has 32 buckets, up to 2^48. The processes of rdsx-stress
 * exchange histograms, so these numbers are part of its protocol.
 */
#define LATENCY_SUB_BITS	5
#define LATENCY_BITS		48
#define LATENCY_BUCKETS		((LATENCY_BITS - LATENCY_SUB_BITS + 1) << LATENCY_SUB_BITS)

unsigned int latency_bucket(u64 nsec);
u64 latency_samples(const u64 *buckets);
double latency_usec(const u64 *buckets, double fraction);

#endif
