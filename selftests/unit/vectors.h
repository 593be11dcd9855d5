/* SPDX-License-Identifier: GPL-2.0 */
/* The published test vectors of Noise, from tools/cluster/noise-vectors. */
#ifndef VECTORS_H
#define VECTORS_H

#include "bytes.h"

#define VECTORS_MAX	16
#define MESSAGES_MAX	8

/* The messages alternate, from the initiator's. Not each vector has a @hash. */
struct vector {
	struct bytes	prologue, psk, hash;
	struct bytes	ephemeral[2];	/* the initiator's first */
	struct bytes	payload[MESSAGES_MAX], message[MESSAGES_MAX];
	unsigned int	nr_messages;
};

unsigned int vectors_load(struct vector *vectors);

#endif
