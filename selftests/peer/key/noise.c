// SPDX-License-Identifier: GPL-2.0
/* Noise_NNpsk0_25519_ChaChaPoly_SHA256, from the text of the Noise framework. */
#include <sodium.h>

#include "key.h"

#define PROTOCOL	"Noise_NNpsk0_25519_ChaChaPoly_SHA256"
#define SEALED_PAYLOAD	(PAYLOAD_BYTES + SEAL_BYTES)

static void hmac(uint8_t *to, const uint8_t *key, const uint8_t *data, size_t len)
{
	crypto_auth_hmacsha256(to, data, len, key);
}

static void hkdf(const uint8_t *chain, const uint8_t *input, size_t len, uint8_t to[3][HASH_BYTES])
{
	uint8_t key[HASH_BYTES], block[HASH_BYTES + 1];

	hmac(key, chain, input, len);
	hmac(to[0], key, (uint8_t[]) { 1 }, 1);
	for (int i = 1; i < 3; i++) {
		memcpy(block, to[i - 1], HASH_BYTES);
		block[HASH_BYTES] = i + 1;
		hmac(to[i], key, block, sizeof(block));
	}
}

static void set_key(struct cipher *cipher, const uint8_t *key)
{
	memcpy(cipher->key, key, KEY_BYTES);
	cipher->nonce = 0;
}

static void mix_hash(struct noise *noise, const void *data, size_t len)
{
	crypto_hash_sha256_state state;

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, noise->hash, HASH_BYTES);
	crypto_hash_sha256_update(&state, data, len);
	crypto_hash_sha256_final(&state, noise->hash);
}

static void mix_key(struct noise *noise, const uint8_t *input)
{
	uint8_t output[3][HASH_BYTES];

	hkdf(noise->chain, input, DH_BYTES, output);
	memcpy(noise->chain, output[0], HASH_BYTES);
	set_key(&noise->cipher, output[1]);
}

/* Up to and with the token "psk". */
static void begin(struct proof *proof)
{
	struct noise *noise = &proof->noise;
	uint8_t output[3][HASH_BYTES];

	crypto_hash_sha256(noise->hash, (const uint8_t *)PROTOCOL, strlen(PROTOCOL));
	memcpy(noise->chain, noise->hash, HASH_BYTES);
	mix_hash(noise, &proof->prologue, sizeof(proof->prologue));
	hkdf(noise->chain, proof->key, KEY_BYTES, output);
	memcpy(noise->chain, output[0], HASH_BYTES);
	mix_hash(noise, output[1], HASH_BYTES);
	set_key(&noise->cipher, output[2]);
}

/* With a PSK, the token "e" also goes into the key. */
static void write_e(struct noise *noise, uint8_t *message)
{
	randombytes_buf(noise->secret, DH_BYTES);
	crypto_scalarmult_base(message, noise->secret);
	mix_hash(noise, message, DH_BYTES);
	mix_key(noise, message);
}

static void read_e(struct noise *noise, const uint8_t *message)
{
	memcpy(noise->remote, message, DH_BYTES);
	mix_hash(noise, message, DH_BYTES);
	mix_key(noise, message);
}

static void mix_ee(struct noise *noise)
{
	uint8_t shared[DH_BYTES];

	EXPECT(!crypto_scalarmult(shared, noise->secret, noise->remote));
	mix_key(noise, shared);
}

static void write_payload(struct proof *proof, uint8_t *message)
{
	uint8_t payload[] = { proof->flags, proof->id >> 16, proof->id >> 8, proof->id };
	struct noise *noise = &proof->noise;

	cipher_seal(&noise->cipher, noise->hash, message + DH_BYTES, payload, PAYLOAD_BYTES);
	mix_hash(noise, message + DH_BYTES, SEALED_PAYLOAD);
}

static bool read_payload(struct proof *proof, const uint8_t *message)
{
	struct noise *noise = &proof->noise;
	uint8_t payload[PAYLOAD_BYTES];
	bool good;

	good = cipher_open(&noise->cipher, noise->hash, payload, message + DH_BYTES, PAYLOAD_BYTES);
	mix_hash(noise, message + DH_BYTES, SEALED_PAYLOAD);
	if (good) {
		proof->flags = payload[0];
		proof->id = payload[1] << 16 | payload[2] << 8 | payload[3];
	}
	return good;
}

void noise_write_request(struct proof *proof)
{
	begin(proof);
	write_e(&proof->noise, proof->request);
	write_payload(proof, proof->request);
	proof->after_request = proof->noise;
}

/* An answer can be written even if this fails. */
bool noise_read_request(struct proof *proof)
{
	begin(proof);
	read_e(&proof->noise, proof->request);
	return read_payload(proof, proof->request);
}

void noise_write_answer(struct proof *proof)
{
	write_e(&proof->noise, proof->answer);
	mix_ee(&proof->noise);
	write_payload(proof, proof->answer);
}

bool noise_read_answer(struct proof *proof)
{
	read_e(&proof->noise, proof->answer);
	mix_ee(&proof->noise);
	return read_payload(proof, proof->answer);
}

/* Gives the ciphers with which each end sends. */
void noise_split(const struct proof *proof, struct cipher *initiator, struct cipher *responder)
{
	uint8_t output[3][HASH_BYTES];

	hkdf(proof->noise.chain, NULL, 0, output);
	set_key(initiator, output[0]);
	set_key(responder, output[1]);
}
