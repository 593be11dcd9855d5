// SPDX-License-Identifier: GPL-2.0
/*
 * Noise_NNpsk0_25519_ChaChaPoly_SHA256, from revision 34 of the Noise Protocol Framework, whose
 * names the functions have. Nothing here knows of rdsx.
 *
 *	-> psk, e
 *	<- e, ee
 *
 * After any error the caller must wipe the state, and not use it again.
 */
#include <crypto/chacha20poly1305.h>
#include <crypto/curve25519.h>
#include <crypto/sha2.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/string.h>

#include "noise.h"

static const char rdsx_noise_name[] = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

static void rdsx_encrypt_with_ad(struct rdsx_cipher *cipher, const u8 *ad, size_t ad_len, u8 *to,
				 const u8 *from, size_t len)
{
	if (RDSX_HAS_CRYPTO)
		chacha20poly1305_encrypt(to, from, len, ad, ad_len, cipher->nonce++, cipher->key);
}

/* A forgery writes nothing to @to, and uses up no nonce. */
static bool rdsx_decrypt_with_ad(struct rdsx_cipher *cipher, const u8 *ad, size_t ad_len, u8 *to,
				 const u8 *from, size_t len)
{
	if (!RDSX_HAS_CRYPTO || !chacha20poly1305_decrypt(to, from, len + RDSX_AUTH_TAG_BYTES, ad,
							  ad_len, cipher->nonce, cipher->key))
		return false;
	cipher->nonce++;
	return true;
}

void rdsx_encrypt(struct rdsx_cipher *cipher, void *data, size_t len)
{
	rdsx_encrypt_with_ad(cipher, NULL, 0, data, data, len);
}
EXPORT_SYMBOL_GPL(rdsx_encrypt);

bool rdsx_decrypt(struct rdsx_cipher *cipher, void *data, size_t len)
{
	return rdsx_decrypt_with_ad(cipher, NULL, 0, data, data, len);
}
EXPORT_SYMBOL_GPL(rdsx_decrypt);

/* HKDF of RFC 5869, with no "info". It fills @count outputs, and one may be @chaining_key. */
static int rdsx_hkdf(const u8 *chaining_key, const u8 *input, size_t len, u8 * const *outputs,
		     unsigned int count)
{
	u8 key[RDSX_NOISE_BYTES], block[RDSX_NOISE_BYTES + 1];
	int err = rdsx_hmac(chaining_key, input, len, key);
	unsigned int i;

	for (i = 0; i < count && !err; i++) {
		size_t used = i ? RDSX_NOISE_BYTES : 0;

		if (i)
			memcpy(block, outputs[i - 1], used);
		block[used] = i + 1;
		err = rdsx_hmac(key, block, used + 1, outputs[i]);
	}
	memzero_explicit(key, sizeof(key));
	memzero_explicit(block, sizeof(block));
	return err;
}

static void rdsx_mix_hash(struct rdsx_noise *noise, const void *data, size_t len)
{
	u8 input[RDSX_NOISE_BYTES + RDSX_NOISE_INPUT_MAX];

	memcpy(input, noise->hash, RDSX_NOISE_BYTES);
	memcpy(input + RDSX_NOISE_BYTES, data, len);
	if (RDSX_HAS_CRYPTO)
		sha256(input, RDSX_NOISE_BYTES + len, noise->hash);
	memzero_explicit(input, sizeof(input));
}

static int rdsx_mix_key(struct rdsx_noise *noise, const u8 *input)
{
	u8 *outputs[] = { noise->chaining_key, noise->cipher.key };

	noise->cipher.nonce = 0;
	return rdsx_hkdf(noise->chaining_key, input, RDSX_NOISE_BYTES, outputs, 2);
}

static int rdsx_mix_key_and_hash(struct rdsx_noise *noise, const u8 *input)
{
	u8 hash[RDSX_NOISE_BYTES] = {};
	u8 *outputs[] = { noise->chaining_key, hash, noise->cipher.key };
	int err = rdsx_hkdf(noise->chaining_key, input, RDSX_NOISE_BYTES, outputs, 3);

	noise->cipher.nonce = 0;
	rdsx_mix_hash(noise, hash, sizeof(hash));
	memzero_explicit(hash, sizeof(hash));
	return err;
}

/* The token "e", which in a pattern with a PSK also goes into the key. */
static int rdsx_token_e(struct rdsx_noise *noise, const u8 *public)
{
	rdsx_mix_hash(noise, public, RDSX_NOISE_BYTES);
	return rdsx_mix_key(noise, public);
}

static int rdsx_token_ee(struct rdsx_noise *noise)
{
	u8 shared[RDSX_NOISE_BYTES];
	int err = -EBADMSG;

	/* A public key of low order gives zeroes, which curve25519() reports. */
	if (RDSX_HAS_CRYPTO && curve25519(shared, noise->ephemeral, noise->peer))
		err = rdsx_mix_key(noise, shared);
	memzero_explicit(shared, sizeof(shared));
	return err;
}

/* Begins a handshake at either end, up to the token "psk". @ephemeral is a new private key. */
int rdsx_noise_init(struct rdsx_noise *noise, const void *prologue, size_t len, const u8 *psk,
		    const u8 *ephemeral)
{
	if (!RDSX_HAS_CRYPTO || len > RDSX_NOISE_INPUT_MAX)
		return -EOPNOTSUPP;
	memcpy(noise->ephemeral, ephemeral, RDSX_NOISE_BYTES);
	sha256((const u8 *)rdsx_noise_name, sizeof(rdsx_noise_name) - 1, noise->hash);
	memcpy(noise->chaining_key, noise->hash, RDSX_NOISE_BYTES);
	rdsx_mix_hash(noise, prologue, len);
	return rdsx_mix_key_and_hash(noise, psk);
}

/* Writes our handshake message, which has RDSX_NOISE_OVERHEAD more bytes than its payload. */
int rdsx_noise_write(struct rdsx_noise *noise, bool initiator, const void *payload, size_t len,
		     u8 *message)
{
	u8 *ciphertext = message + RDSX_NOISE_BYTES;
	int err;

	if (!RDSX_HAS_CRYPTO || len > RDSX_NOISE_INPUT_MAX - RDSX_AUTH_TAG_BYTES ||
	    !curve25519_generate_public(message, noise->ephemeral))
		return -EINVAL;
	err = rdsx_token_e(noise, message) ?: initiator ? 0 : rdsx_token_ee(noise);
	if (err)
		return err;
	rdsx_encrypt_with_ad(&noise->cipher, noise->hash, RDSX_NOISE_BYTES, ciphertext, payload,
			     len);
	rdsx_mix_hash(noise, ciphertext, len + RDSX_AUTH_TAG_BYTES);
	return 0;
}

/*
 * Reads the peer's handshake message, whose payload has @len bytes. The responder does no
 * Diffie-Hellman here, so a caller without the key costs it only a few hashes.
 *
 * Return: 0, -EBADMSG if the message is not authentic, or another error.
 */
int rdsx_noise_read(struct rdsx_noise *noise, bool initiator, const u8 *message, void *payload,
		    size_t len)
{
	const u8 *ciphertext = message + RDSX_NOISE_BYTES;
	int err;

	if (len > RDSX_NOISE_INPUT_MAX - RDSX_AUTH_TAG_BYTES)
		return -EINVAL;
	memcpy(noise->peer, message, RDSX_NOISE_BYTES);
	err = rdsx_token_e(noise, noise->peer) ?: initiator ? rdsx_token_ee(noise) : 0;
	if (err)
		return err;
	if (!rdsx_decrypt_with_ad(&noise->cipher, noise->hash, RDSX_NOISE_BYTES, payload,
				  ciphertext, len))
		return -EBADMSG;
	rdsx_mix_hash(noise, ciphertext, len + RDSX_AUTH_TAG_BYTES);
	return 0;
}

/* Gives each end the cipher for what it sends. */
int rdsx_noise_split(struct rdsx_noise *noise, struct rdsx_cipher *initiator,
		     struct rdsx_cipher *responder)
{
	u8 *outputs[] = { initiator->key, responder->key };

	initiator->nonce = 0;
	responder->nonce = 0;
	return rdsx_hkdf(noise->chaining_key, noise->hash, 0, outputs, 2);
}
