// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <crypto/chacha20poly1305.h>
#include <string.h>

#include "records.h"

/* The nonce passes 32 bits within the first record. */
const struct rdsx_cipher first_cipher = { .key = { 1, 2, [31] = 3 }, .nonce = 0xffffffff };

static size_t write_message(struct rdsx_cipher *cipher, u8 *to, const void *plain, size_t len)
{
	chacha20poly1305_encrypt(to, plain, len, NULL, 0, cipher->nonce++, cipher->key);
	return len + 16;
}

/* Like write_record(), this returns how many bytes it has written. */
size_t write_head(struct rdsx_cipher *cipher, u8 *to, u16 len)
{
	u8 word[] = { len >> 8, len };

	return write_message(cipher, to, word, sizeof(word));
}

size_t write_record(struct rdsx_cipher *cipher, u8 *to, const void *plain, u16 len)
{
	size_t head = write_head(cipher, to, len);

	return head + write_message(cipher, to + head, plain, len);
}

/* It lasts until the next call. */
struct reader *new_reader(void)
{
	static u8 buffer[RDSX_TCP_RECORD_BUFFER];
	static struct reader reader;

	reader.cipher = first_cipher;
	reader.record = (struct rdsx_tcp_record) { .data = buffer };
	reader.len = 0;
	return &reader;
}

/* Does what the receiver does when @len bytes arrive. Return: 0, or the first error. */
int feed(struct reader *reader, const u8 *stream, size_t len)
{
	struct rdsx_tcp_record *record = &reader->record;

	while (len) {
		u32 step = min_t(size_t, len, rdsx_tcp_record_room(record)), fresh;
		int err;

		assert(step);
		memcpy(record->data + record->filled, stream, step);
		err = rdsx_tcp_record_fill(record, &reader->cipher, step);
		if (err)
			return err;
		fresh = record->len - record->done;
		memcpy(reader->plain + reader->len, record->data + record->done, fresh);
		reader->len += fresh;
		record->done += fresh;
		stream += step;
		len -= step;
	}
	return 0;
}
