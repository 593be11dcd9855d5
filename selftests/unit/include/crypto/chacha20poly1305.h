/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_CRYPTO_CHACHA20POLY1305_H
#define _SHIM_CRYPTO_CHACHA20POLY1305_H

#include <linux/kconfig.h>
#include <linux/kernel.h>
#include <sodium.h>

/* The kernel's nonce is 32 zero bits, and then the counter in little-endian order. */
static inline void chacha20poly1305_encrypt(u8 *dst, const u8 *src, size_t len, const u8 *ad,
					    size_t ad_len, u64 nonce, const u8 *key)
{
	u32 iv[] = { 0, htole32(nonce), htole32(nonce >> 32) };

	crypto_aead_chacha20poly1305_ietf_encrypt(dst, NULL, src, len, ad, ad_len, NULL, (u8 *)iv,
						  key);
}

/* Here @len includes the tag. */
static inline bool chacha20poly1305_decrypt(u8 *dst, const u8 *src, size_t len, const u8 *ad,
					    size_t ad_len, u64 nonce, const u8 *key)
{
	u32 iv[] = { 0, htole32(nonce), htole32(nonce >> 32) };

	return !crypto_aead_chacha20poly1305_ietf_decrypt(dst, NULL, NULL, src, len, ad, ad_len,
							  (u8 *)iv, key);
}

#endif
