// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "vectors.h"

static struct bytes *field(struct vector *vector, const char *name)
{
	unsigned int n;
	char part[16];

	if (!strcmp(name, "prologue"))
		return &vector->prologue;
	if (!strcmp(name, "preshared_key"))
		return &vector->psk;
	if (!strcmp(name, "handshake_hash"))
		return &vector->hash;
	if (!strcmp(name, "gen_init_ephemeral"))
		return &vector->ephemeral[0];
	if (!strcmp(name, "gen_resp_ephemeral"))
		return &vector->ephemeral[1];
	assert(sscanf(name, "msg_%u_%15s", &n, part) == 2 && n < MESSAGES_MAX);
	vector->nr_messages = n + 1;
	return strcmp(part, "payload") ? &vector->message[n] : &vector->payload[n];
}

/* Fills up to VECTORS_MAX zeroed @vectors. Return: how many, which is 0 on failure. */
unsigned int vectors_load(struct vector *vectors)
{
	FILE *lines = popen("'" NOISE_VECTORS "'", "r");
	unsigned int count = 0;
	char line[1024];

	assert(lines);
	while (fgets(line, sizeof(line), lines)) {
		char *rest = line, *name = strsep(&rest, "="), *value = strsep(&rest, "\n");

		count += !strcmp(name, "handshake");
		assert(value && count && count <= VECTORS_MAX);
		if (strcmp(name, "handshake"))
			*field(&vectors[count - 1], name) = hex(value);
	}
	return pclose(lines) ? 0 : count;
}
