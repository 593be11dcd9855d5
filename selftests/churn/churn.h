/* SPDX-License-Identifier: GPL-2.0 */
/* rdsx-churn: checked streams whose senders come and go, for the soak. */
#ifndef RDSX_CHURN_H
#define RDSX_CHURN_H

#include "lib/rds.h"

#define SINK_PORT	5100
#define STREAMS_MAX	(1U << 24)
#define WORDS_MAX	16384

/* What follows the number depends on it and on the stream. */
struct dgram {
	u32 stream;
	u32 number;
	u32 nr_words;
	u32 is_last;
	u32 words[WORDS_MAX];
};

struct options {
	union addr here;
	union addr sink;
	int transport;
	u32 stream;
	const char *gate;
};

extern struct options opt;

int open_bound(u16 port);
bool gate_exists(void);

static inline size_t dgram_size(u32 nr_words)
{
	return offsetof(struct dgram, words) + nr_words * sizeof(u32);
}

static inline u32 dgram_word(const struct dgram *dgram, u32 index)
{
	return (dgram->stream * 0x9e3779b1 + dgram->number) * 0x85ebca6b + index * 0xc2b2ae35;
}

void run_sink(void);
void run_steady(void);
void run_burst(void);
void run_zerocopy(void);

#endif
