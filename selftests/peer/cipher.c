// SPDX-License-Identifier: GPL-2.0
/* The CipherState of the Noise framework, on libsodium. */
#include <endian.h>
#include <sodium.h>

#include "cipher.h"

/* Noise's nonce is the last twelve bytes of these two little-endian numbers. */
#define NONCE(count)	((const uint8_t *)(uint64_t[]) { 0, htole64(count) } + 4)

/* Returns the size with the tag. */
size_t cipher_seal(struct cipher *cipher, const uint8_t *hash, void *to, const void *from,
		   size_t len)
{
	crypto_aead_chacha20poly1305_ietf_encrypt(to, NULL, from, len, hash, hash ? HASH_BYTES : 0,
						  NULL, NONCE(cipher->nonce++), cipher->key);
	return len + SEAL_BYTES;
}

bool cipher_open(struct cipher *cipher, const uint8_t *hash, void *to, const void *from,
		 size_t len)
{
	return !crypto_aead_chacha20poly1305_ietf_decrypt(to, NULL, NULL, from, len + SEAL_BYTES,
							  hash, hash ? HASH_BYTES : 0,
							  NONCE(cipher->nonce++), cipher->key);
}
