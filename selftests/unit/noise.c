// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/core/key/noise.c on libsodium's primitives, against the published vectors. */
#include <kselftest_harness.h>
#include <crypto/chacha20poly1305.h>
#include <crypto/curve25519.h>
#include <errno.h>

#include "../../net/rdsx/core/key/noise.h"
#include "vectors.h"

/* Each is also the number of the handshake message that it writes. */
enum side { INITIATOR, RESPONDER };

static struct vector vectors[VECTORS_MAX];
static unsigned int nr_vectors;

/* The first download may take longer than the harness gives a case. */
static void __attribute__((constructor)) load(void)
{
	nr_vectors = vectors_load(vectors);
}

FIXTURE(end) {
	struct rdsx_noise noise;
};

FIXTURE_VARIANT(end) {
	enum side role;
};

FIXTURE_VARIANT_ADD(end, initiator) { INITIATOR };
FIXTURE_VARIANT_ADD(end, responder) { RESPONDER };

FIXTURE_SETUP(end)
{
	ASSERT_NE(0, nr_vectors);
}

FIXTURE_TEARDOWN(end)
{
}

static bool equal(const void *data, size_t len, const struct bytes *bytes)
{
	return len == bytes->len && !memcmp(data, bytes->at, len);
}

static void flip(struct bytes *bytes, unsigned int bit)
{
	bytes->at[bit / 8] ^= 1 << bit % 8;
}

static int begin(struct rdsx_noise *noise, const struct vector *v, enum side role)
{
	memset(noise, 0xee, sizeof(*noise));
	return rdsx_noise_init(noise, v->prologue.at, v->prologue.len, v->psk.at,
			       v->ephemeral[role].at);
}

/* These two return -EILSEQ for a result that is not the vector's. */
static int write_own(struct rdsx_noise *noise, const struct vector *v, enum side role)
{
	size_t len = v->payload[role].len;
	u8 out[len + 48];

	return rdsx_noise_write(noise, role == INITIATOR, v->payload[role].at, len, out) ?:
	       equal(out, sizeof(out), &v->message[role]) ? 0 : -EILSEQ;
}

static int read_peers(struct rdsx_noise *noise, const struct vector *v, enum side role,
		      const struct bytes *message)
{
	size_t len = message->len - 48;
	struct bytes out;

	return rdsx_noise_read(noise, role == INITIATOR, exactly(message), out.at, len) ?:
	       equal(out.at, len, &v->payload[!role]) ? 0 : -EILSEQ;
}

/* Goes as far as the peer's handshake message, with whatever we write before it. */
static int await_peer(struct rdsx_noise *noise, const struct vector *v, enum side role)
{
	int err = begin(noise, v, role);
	struct bytes out;

	if (err || role == RESPONDER)
		return err;
	return rdsx_noise_write(noise, true, v->payload[role].at, v->payload[role].len, out.at);
}

/* @ciphers is indexed by the role that sends. */
static int shake(struct rdsx_noise *noise, const struct vector *v, enum side role,
		 struct rdsx_cipher *ciphers)
{
	int err = begin(noise, v, role);
	unsigned int n;

	for (n = 0; n < 2 && !err; n++)
		err = n == role ? write_own(noise, v, role) :
				  read_peers(noise, v, role, &v->message[n]);
	memset(ciphers, 0xee, 2 * sizeof(*ciphers));
	return err ?: rdsx_noise_split(noise, &ciphers[INITIATOR], &ciphers[RESPONDER]);
}

static bool encrypts(struct rdsx_cipher *cipher, struct bytes payload, const struct bytes *message)
{
	rdsx_encrypt(cipher, payload.at, payload.len);
	return equal(payload.at, payload.len + 16, message);
}

static bool decrypts(struct rdsx_cipher *cipher, struct bytes *message)
{
	message->len -= 16;
	return rdsx_decrypt(cipher, message->at, message->len);
}

static bool refuses(struct rdsx_cipher *cipher, struct bytes message)
{
	return !decrypts(cipher, &message);
}

TEST_F(end, published_vectors)
{
	enum side role = variant->role;
	struct rdsx_cipher ciphers[2];
	const struct vector *v;
	unsigned int n;

	for (v = vectors; v < vectors + nr_vectors; v++) {
		ASSERT_GE(v->nr_messages, 4);
		ASSERT_EQ(0, shake(&self->noise, v, role, ciphers));
		EXPECT_TRUE(!v->hash.len || equal(self->noise.hash, 32, &v->hash));
		for (n = 2; n < v->nr_messages; n++) {
			struct bytes in = v->message[n];

			if (n % 2 == role) {
				EXPECT_TRUE(encrypts(&ciphers[role], v->payload[n], &in));
				continue;
			}
			EXPECT_TRUE(decrypts(&ciphers[!role], &in));
			EXPECT_TRUE(equal(in.at, in.len, &v->payload[n]));
		}
	}
	TH_LOG("%u vectors", nr_vectors);
}

TEST_F(end, changed_handshake_messages)
{
	enum side role = variant->role;
	const struct vector *v;
	unsigned int bit;

	for (v = vectors; v < vectors + nr_vectors; v++) {
		ASSERT_EQ(0, await_peer(&self->noise, v, role));
		for (bit = 0; bit < 8 * v->message[!role].len; bit++) {
			struct bytes message = v->message[!role];
			struct rdsx_noise noise = self->noise;

			flip(&message, bit);
			ASSERT_EQ(-EBADMSG, read_peers(&noise, v, role, &message));
		}
		EXPECT_EQ(0, read_peers(&self->noise, v, role, &v->message[!role]));
	}
}

/* No forgery uses up the nonce, so the true message is still accepted, but only once. */
TEST_F(end, changed_replayed_and_reflected_transport_messages)
{
	enum side role = variant->role;
	struct rdsx_cipher ciphers[2], *rx = &ciphers[!role];
	const struct vector *v;
	unsigned int bit;

	for (v = vectors; v < vectors + nr_vectors; v++) {
		struct bytes message = v->message[2 + !role];

		ASSERT_EQ(0, shake(&self->noise, v, role, ciphers));
		for (bit = 0; bit < 8 * message.len; bit++) {
			flip(&message, bit);
			ASSERT_TRUE(refuses(rx, message));
			flip(&message, bit);
		}
		EXPECT_TRUE(refuses(rx, v->message[2 + role]));
		EXPECT_FALSE(refuses(rx, message));
		EXPECT_TRUE(refuses(rx, message));
	}
}

static int read_with(const struct vector *v, enum side role)
{
	struct rdsx_noise noise;

	return await_peer(&noise, v, role) ?: read_peers(&noise, v, role, &v->message[!role]);
}

TEST_F(end, wrong_psk_or_prologue)
{
	struct vector *v = vectors;
	struct bytes *inputs[] = { &v->psk, &v->prologue };
	unsigned int i, bit;

	for (i = 0; i < ARRAY_SIZE(inputs); i++) {
		ASSERT_NE(0, inputs[i]->len);
		for (bit = 0; bit < 8 * inputs[i]->len; bit++) {
			flip(inputs[i], bit);
			ASSERT_EQ(-EBADMSG, read_with(v, variant->role));
			flip(inputs[i], bit);
		}
	}
	EXPECT_EQ(0, read_with(v, variant->role));
	v->prologue.len++;
	EXPECT_EQ(-EBADMSG, read_with(v, variant->role));
}

static void mix_key(struct rdsx_noise *noise, const u8 *input)
{
	u8 key[32], block[33] = { 1 };

	rdsx_hmac(noise->chaining_key, input, 32, key);
	rdsx_hmac(key, block, 1, noise->chaining_key);
	memcpy(block, noise->chaining_key, 32);
	block[32] = 2;
	rdsx_hmac(key, block, 33, noise->cipher.key);
}

/* Return: what a peer that has the PSK sends to @noise, if it says that its key is @public. */
static struct bytes authentic(struct rdsx_noise noise, const struct vector *v, enum side role,
			      const u8 *public)
{
	const struct bytes *payload = &v->payload[!role];
	struct bytes message = { .len = payload->len + 48 };
	u8 input[64];

	memcpy(message.at, public, 32);
	memcpy(input, noise.hash, 32);
	memcpy(input + 32, public, 32);
	crypto_hash_sha256(noise.hash, input, 64);
	mix_key(&noise, public);
	if (role == INITIATOR) {
		curve25519(input, noise.ephemeral, public);
		mix_key(&noise, input);
	}
	chacha20poly1305_encrypt(message.at + 32, payload->at, payload->len, noise.hash, 32, 0,
				 noise.cipher.key);
	return message;
}

#define ZEROES	"000000000000000000000000000000000000000000000000000000000000"
#define ONES	"ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"

/* The tags are right, so only the order of the point can be the reason. */
TEST_F(end, public_keys_of_low_order)
{
	/* 0, 1 and -1, and then the first two again with the prime added or the top bit set. */
	static const char * const points[] = {
		"00" ZEROES "00", "01" ZEROES "00", "ec" ONES "7f", "ed" ONES "7f", "ee" ONES "7f",
		"00" ZEROES "80", "01" ZEROES "80",
	};
	const struct vector *v = vectors;
	enum side role = variant->role;
	struct bytes message;
	unsigned int i;

	ASSERT_EQ(0, await_peer(&self->noise, v, role));
	message = authentic(self->noise, v, role, v->message[!role].at);
	ASSERT_TRUE(equal(message.at, message.len, &v->message[!role]));

	for (i = 0; i < ARRAY_SIZE(points); i++) {
		struct rdsx_noise noise = self->noise;
		struct bytes point = hex(points[i]);

		message = authentic(noise, v, role, point.at);
		/* The responder does its Diffie-Hellman only as it answers. */
		EXPECT_EQ(role == INITIATOR ? -EBADMSG : 0, read_peers(&noise, v, role, &message));
		if (role == RESPONDER)
			EXPECT_EQ(-EBADMSG, write_own(&noise, v, role));
	}
}

TEST(longest_inputs)
{
	u8 in[RDSX_NOISE_INPUT_MAX + 1] = { 1 }, message[sizeof(in) + 32];
	size_t len = RDSX_NOISE_INPUT_MAX - 16;
	struct rdsx_noise ours, theirs;

	EXPECT_NE(0, rdsx_noise_init(&ours, in, sizeof(in), in, in));
	ASSERT_EQ(0, rdsx_noise_init(&ours, in, sizeof(in) - 1, in, in));
	theirs = ours;
	EXPECT_EQ(-EINVAL, rdsx_noise_write(&ours, true, in, len + 1, message));
	ASSERT_EQ(0, rdsx_noise_write(&ours, true, in, len, message));
	EXPECT_EQ(-EINVAL, rdsx_noise_read(&theirs, false, message, in, len + 1));
	EXPECT_EQ(0, rdsx_noise_read(&theirs, false, message, in, len));
}

TEST_HARNESS_MAIN
