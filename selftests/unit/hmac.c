// SPDX-License-Identifier: GPL-2.0
/* Stands in for net/rdsx/core/key/hmac.c. Each program that uses libsodium has this file. */
#include <sodium.h>
#include <stdlib.h>

#include "../../net/rdsx/core/key/noise.h"

static void __attribute__((constructor)) start_sodium(void)
{
	if (sodium_init() < 0)
		abort();
}

int rdsx_hmac(const u8 *key, const void *data, size_t len, u8 *out)
{
	return crypto_auth_hmacsha256(out, data, len, key);
}
