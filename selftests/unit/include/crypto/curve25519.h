/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_CRYPTO_CURVE25519_H
#define _SHIM_CRYPTO_CURVE25519_H

#include <linux/string.h>
#include <linux/types.h>
#include <sodium.h>

/* For a point of low order the kernel writes zeroes, but libsodium may write nothing. */
static inline bool curve25519(u8 *shared, const u8 *secret, const u8 *point)
{
	memset(shared, 0, crypto_scalarmult_curve25519_BYTES);
	return !crypto_scalarmult_curve25519(shared, secret, point);
}

static inline bool curve25519_generate_public(u8 *public, const u8 *secret)
{
	return !crypto_scalarmult_curve25519_base(public, secret);
}

#endif
