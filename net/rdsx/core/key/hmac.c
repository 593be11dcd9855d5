// SPDX-License-Identifier: GPL-2.0
/* The kernel's HMAC-SHA256. */
#include <crypto/hash.h>

#include "noise.h"

/*
 * @key and @out have RDSX_NOISE_BYTES. Each call has a transform of its own, which needs no lock,
 * and whose freeing wipes the key.
 */
int rdsx_hmac(const u8 *key, const void *data, size_t len, u8 *out)
{
	struct crypto_shash *tfm;
	int err;

	if (!RDSX_HAS_CRYPTO)
		return -EOPNOTSUPP;
	tfm = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(tfm))
		return PTR_ERR(tfm);
	err = crypto_shash_setkey(tfm, key, RDSX_NOISE_BYTES) ?:
	      crypto_shash_tfm_digest(tfm, data, len, out);
	crypto_free_shash(tfm);
	return err;
}
