// SPDX-License-Identifier: GPL-2.0
/* The reader of all streams. It remembers those that have ended, to catch a late duplicate. */
#include <errno.h>
#include <stdio.h>

#include "churn.h"

#define GATE_MS	200

static u32 next_numbers[STREAMS_MAX];

static void check(const struct dgram *dgram, size_t len)
{
	if (len < dgram_size(0) || len > sizeof(*dgram) || len != dgram_size(dgram->nr_words) ||
	    dgram->stream >= STREAMS_MAX)
		fail("a datagram of %zu bytes that was never sent, which begins with %#x",
		     len, dgram->stream);
	if (dgram->number != next_numbers[dgram->stream])
		fail("stream %u: got number %u, expected %u", dgram->stream, dgram->number,
		     next_numbers[dgram->stream]);
	next_numbers[dgram->stream]++;
	for (u32 i = 0; i < dgram->nr_words; i++)
		if (dgram->words[i] != dgram_word(dgram, i))
			fail("stream %u, number %u: wrong bytes at offset %zu", dgram->stream,
			     dgram->number, dgram_size(i));
}

void run_sink(void)
{
	struct pollfd readable = { .fd = open_bound(SINK_PORT), .events = POLLIN };
	static struct dgram dgram;

	puts("ready");
	for (;;) {
		ssize_t len = recv(readable.fd, &dgram, sizeof(dgram), MSG_TRUNC | MSG_DONTWAIT);

		if (len < 0) {
			if (errno != EAGAIN)
				fail("receive: %m");
			if (!poll(&readable, 1, GATE_MS) && gate_exists())
				return;
			continue;
		}
		check(&dgram, len);
		if (!dgram.number)
			printf("stream %u begins\n", dgram.stream);
		if (dgram.is_last)
			printf("stream %u ends after %u\n", dgram.stream, dgram.number + 1);
	}
}
