// SPDX-License-Identifier: GPL-2.0
/*
 * The sender has the key. For each record the input has the length that it announces, the size of
 * the pieces in which it arrives, and damage on the way. Only what is sound comes out.
 */
#include "../records.h"
#include "fuzz.h"

#define STEP_BYTES	7
#define STEPS_MAX	8

static u8 plain[BODY_MAX + 256], stream[RECORD_MAX];

static int feed_in_pieces(struct reader *reader, size_t len, size_t piece)
{
	size_t done;
	int err = 0;

	reader->len = 0;
	for (done = 0; done < len && !err; done += piece) {
		assert(!reader->len);
		err = feed(reader, stream + done, min(piece, len - done));
	}
	return err;
}

/* Return: whether the stream goes on. */
static bool send_record(struct rdsx_cipher *cipher, struct reader *reader, const u8 *step)
{
	size_t announced = get(step, 2), len;
	bool sound = announced && announced <= BODY_MAX;
	const u8 *body = plain + step[3];
	u8 damage = step[6];
	int err;

	len = sound ? write_record(cipher, stream, body, announced) :
		      write_head(cipher, stream, announced);
	stream[get(step + 4, 2) % len] ^= damage;
	err = feed_in_pieces(reader, len, get(step + 2, 2) + 1);
	assert(err == (damage ? -EBADMSG : sound ? 0 : -EPROTO));
	assert(reader->len == (err ? 0 : announced) && !memcmp(reader->plain, body, reader->len));
	return !err;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_cipher cipher = first_cipher;
	struct reader *reader;
	size_t i;

	if (!plain[1])
		for (i = 0; i < sizeof(plain); i++)
			plain[i] = i % 251;

	/* The input is also the stream of a sender that has no key. */
	reader = new_reader();
	assert(feed(reader, data, size) == (size < HEAD_BYTES ? 0 : -EBADMSG) && !reader->len);

	reader = new_reader();
	for (i = 0; i < min_t(size_t, size / STEP_BYTES, STEPS_MAX); i++)
		if (!send_record(&cipher, reader, data + i * STEP_BYTES))
			break;
	return 0;
}
