/* SPDX-License-Identifier: GPL-2.0 */
/* The Noise handshake. The unit tests compile this and noise.c in user space. */
#ifndef _RDSX_NOISE_H
#define _RDSX_NOISE_H

#include <net/rdsx/noise.h>

/* Without these the modules are built all the same, and take no key. */
#define RDSX_HAS_CRYPTO		(IS_ENABLED(CONFIG_CRYPTO_LIB_CHACHA20POLY1305) && \
				 IS_ENABLED(CONFIG_CRYPTO_LIB_CURVE25519) && \
				 IS_ENABLED(CONFIG_CRYPTO_SHA256) && IS_ENABLED(CONFIG_CRYPTO_HMAC))

/* What a handshake message has besides its payload. */
#define RDSX_NOISE_OVERHEAD	(RDSX_NOISE_BYTES + RDSX_AUTH_TAG_BYTES)
/* The longest prologue, and the longest payload together with its tag. */
#define RDSX_NOISE_INPUT_MAX	96U

/* hmac.c */
int rdsx_hmac(const u8 *key, const void *data, size_t len, u8 *out);

/* noise.c */
int rdsx_noise_init(struct rdsx_noise *noise, const void *prologue, size_t len, const u8 *psk,
		    const u8 *ephemeral);
int rdsx_noise_write(struct rdsx_noise *noise, bool initiator, const void *payload, size_t len,
		     u8 *message);
int rdsx_noise_read(struct rdsx_noise *noise, bool initiator, const u8 *message, void *payload,
		    size_t len);
int rdsx_noise_split(struct rdsx_noise *noise, struct rdsx_cipher *initiator,
		     struct rdsx_cipher *responder);

#endif
