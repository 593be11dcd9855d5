/* SPDX-License-Identifier: GPL-2.0 */
/* The CipherState of the Noise framework, with ChaChaPoly. */
#ifndef PEER_CIPHER_H
#define PEER_CIPHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

#define HASH_BYTES	32

struct cipher {
	uint8_t		key[KEY_BYTES];
	uint64_t	nonce;
};

/* The associated data is @hash, or nothing if that is NULL. @len never counts the tag. */
size_t cipher_seal(struct cipher *cipher, const uint8_t *hash, void *to, const void *from,
		   size_t len);
bool cipher_open(struct cipher *cipher, const uint8_t *hash, void *to, const void *from,
		 size_t len);

#endif
