// SPDX-License-Identifier: GPL-2.0
/* The payload of numbered datagrams. */
#include <stdbool.h>

#include "witness.h"

#define STARTS	4093

/* Returns PATTERN_MAX bytes, the same in every process. */
const uint8_t *pattern(uint32_t number)
{
	static uint8_t bytes[PATTERN_MAX + STARTS];
	static bool ready;
	uint32_t state = 1;

	for (unsigned int i = 0; !ready && i < sizeof(bytes); i++) {
		state = state * 1664525 + 1013904223;
		bytes[i] = state >> 24;
	}
	ready = true;
	return bytes + number % STARTS;
}
