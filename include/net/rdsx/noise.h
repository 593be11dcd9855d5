/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The states of Noise_NNpsk0_25519_ChaChaPoly_SHA256, and its transport messages. This header
 * also compiles in user space.
 */
#ifndef _NET_RDSX_NOISE_H
#define _NET_RDSX_NOISE_H

#include <net/rdsx/wire.h>

/* The size of a hash, and of every kind of key. */
#define RDSX_NOISE_BYTES	32U

/* A CipherState. Its nonce has 64 bits, so no link lives to use them up. */
struct rdsx_cipher {
	u8	key[RDSX_NOISE_BYTES];
	u64	nonce;
};

/* A HandshakeState. */
struct rdsx_noise {
	u8			chaining_key[RDSX_NOISE_BYTES];
	u8			hash[RDSX_NOISE_BYTES];
	u8			ephemeral[RDSX_NOISE_BYTES];	/* our private key */
	u8			peer[RDSX_NOISE_BYTES];		/* the peer's public key */
	struct rdsx_cipher	cipher;
};

/* These work in place, on @len bytes and the tag that follows them. Neither sleeps. */
void rdsx_encrypt(struct rdsx_cipher *cipher, void *data, size_t len);
bool __must_check rdsx_decrypt(struct rdsx_cipher *cipher, void *data, size_t len);

#endif
