/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_CRYPTO_SHA2_H
#define _SHIM_CRYPTO_SHA2_H

#include <linux/types.h>
#include <sodium.h>

static inline void sha256(const u8 *data, size_t len, u8 *out)
{
	crypto_hash_sha256(out, data, len);
}

#endif
