// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a role, the length of a payload, and then damage to the true handshake message
 * that this role reads. Only the true message is accepted, and both ends then have the same keys.
 */
#include "../../../net/rdsx/core/key/noise.h"
#include "fuzz.h"

#define PAYLOAD_MAX	(RDSX_NOISE_INPUT_MAX - 16)

/* A true message, its writer's state after it, and its reader's before. */
struct exchange {
	struct rdsx_noise	writer, reader;
	u8			message[PAYLOAD_MAX + 48];
	bool			ready;
};

static const u8 payload[PAYLOAD_MAX] = "a payload", psk[32] = "a key";
static const u8 ephemerals[2][32] = { "the initiator's", "the responder's" };

/* The curve is slow, so each is made once. */
static const struct exchange *exchange_for(bool initiator, size_t len)
{
	static struct exchange exchanges[2][PAYLOAD_MAX + 1];
	struct exchange *ex = &exchanges[initiator][len];
	u8 out[PAYLOAD_MAX];

	if (ex->ready)
		return ex;
	assert(!rdsx_noise_init(&ex->reader, "rdsx", 4, psk, ephemerals[!initiator]));
	assert(!rdsx_noise_init(&ex->writer, "rdsx", 4, psk, ephemerals[initiator]));
	if (initiator) {
		assert(!rdsx_noise_write(&ex->reader, true, payload, len, ex->message));
		assert(!rdsx_noise_read(&ex->writer, false, ex->message, out, len));
	}
	assert(!rdsx_noise_write(&ex->writer, !initiator, payload, len, ex->message));
	ex->ready = true;
	return ex;
}

static void check_agreement(const struct rdsx_noise *a, const struct rdsx_noise *b)
{
	assert(!memcmp(a->chaining_key, b->chaining_key, 32) && !memcmp(a->hash, b->hash, 32));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct exchange *ex;
	struct rdsx_noise noise;
	u8 *message, *out, damage = 0;
	size_t len, bytes, i;
	bool initiator;
	int err;

	if (size < 2)
		return 0;
	initiator = data[0] & 1;
	len = data[1] % (PAYLOAD_MAX + 8);
	ex = exchange_for(initiator, min_t(size_t, len, PAYLOAD_MAX));
	bytes = min(len + 48, sizeof(ex->message));
	message = copy_of(ex->message, bytes);
	for (i = 0; i < min(size - 2, bytes); i++) {
		message[i] ^= data[2 + i];
		damage |= data[2 + i];
	}

	noise = ex->reader;
	out = buffer_of(len);
	err = rdsx_noise_read(&noise, initiator, message, out, len);
	assert(err == (len > PAYLOAD_MAX ? -EINVAL : damage ? -EBADMSG : 0));
	if (!err) {
		assert(!memcmp(out, payload, len));
		check_agreement(&noise, &ex->writer);
	}
	free(out);
	free(message);
	return 0;
}
