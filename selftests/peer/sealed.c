// SPDX-License-Identifier: GPL-2.0
/* The frames and records of an encrypted link. */
#include <sys/param.h>

#include "peer.h"

/* Makes one frame of the bytes, or on TCP one record, whatever their number. Returns its size. */
size_t seal(struct link *link, uint8_t *to, const void *data, size_t len)
{
	size_t head = 0;

	if (setup.tcp)
		head = cipher_seal(&link->tx, NULL, to, &(__be16) { htobe16(len) }, sizeof(__be16));
	return head + cipher_seal(&link->tx, NULL, to + head, data, len);
}

void send_raw(struct link *link, const void *data, size_t len)
{
	if (setup.tcp)
		stream_write(link, data, len);
	else
		qp_post(link, data, len, NULL, 0);
}

void send_encrypted(struct link *link, const struct header *header, const void *payload,
		    size_t len)
{
	static uint8_t clear[HEADER_BYTES + PATTERN_MAX], sealed[SLOT_BYTES];
	size_t most = setup.tcp ? RECORD_MAX : sizeof(sealed) - SEAL_BYTES;

	EXPECT(len <= PATTERN_MAX);
	memcpy(clear, header, HEADER_BYTES);
	if (len)
		memcpy(clear + HEADER_BYTES, payload, len);
	len += HEADER_BYTES;
	for (size_t done = 0; done < len; done += most)
		send_raw(link, sealed, seal(link, sealed, clear + done, MIN(len - done, most)));
}

void open_frame(struct link *link, const void *frame, size_t size)
{
	EXPECT(size >= SEAL_BYTES);
	memcpy(link->sealed, frame, size);
	link->sealed_len = size;
	EXPECT(cipher_open(&link->rx, NULL, link->clear, frame, size - SEAL_BYTES));
	receive_frame(link, link->clear, size - SEAL_BYTES);
}

static bool open_record(struct link *link)
{
	uint8_t *body = link->sealed + RECORD_HEAD;
	__be16 field;
	size_t len;

	if (!stream_read(link, link->sealed, RECORD_HEAD))
		return false;
	EXPECT(cipher_open(&link->rx, NULL, &field, link->sealed, sizeof(field)));
	len = be16toh(field);
	expect_range("a record's length", len, link->clear_len ? 1 : HEADER_BYTES, RECORD_MAX);
	if (!stream_read(link, body, len + SEAL_BYTES))
		return false;
	EXPECT(cipher_open(&link->rx, NULL, link->clear, body, len));
	link->sealed_len = RECORD_HEAD + len + SEAL_BYTES;
	link->clear_len = len;
	link->clear_taken = 0;
	return true;
}

/* Returns false if the stream ends first. */
bool read_records(struct link *link, void *data, size_t len)
{
	while (len) {
		size_t part;

		if (link->clear_taken == link->clear_len && !open_record(link))
			return false;
		part = MIN(len, link->clear_len - link->clear_taken);
		data = mempcpy(data, link->clear + link->clear_taken, part);
		link->clear_taken += part;
		len -= part;
	}
	return true;
}
