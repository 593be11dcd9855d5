// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing and building the records of an encrypted stream. Nothing here trusts the peer or
 * touches kernel state.
 *
 * A record's length has a tag of its own. Otherwise a changed length would leave the receiver
 * waiting for bytes that never come.
 */
#include <linux/errno.h>
#include <linux/unaligned.h>

#include "record.h"

/*
 * Accounts for @len bytes that the caller has stored. If they complete a record, its plaintext
 * takes their place.
 *
 * Return: 0, -EBADMSG for a wrong tag, or -EPROTO.
 */
int rdsx_tcp_record_fill(struct rdsx_tcp_record *record, struct rdsx_cipher *cipher, u32 len)
{
	u32 body;

	record->filled += len;
	if (rdsx_tcp_record_room(record))
		return 0;
	if (!rdsx_decrypt(cipher, record->data, record->filled - RDSX_AUTH_TAG_BYTES))
		return -EBADMSG;

	body = record->body ? 0 : get_unaligned_be16(record->data);
	if (!record->body && (!body || body > RDSX_TCP_RECORD_MAX))
		return -EPROTO;
	record->len = record->body;
	record->body = body;
	record->filled = 0;
	record->done = 0;
	return 0;
}

/* Makes a record at @data of the @len bytes that are RDSX_TCP_RECORD_HEAD after it. */
void rdsx_tcp_record_build(struct rdsx_cipher *cipher, u8 *data, u32 len)
{
	put_unaligned_be16(len, data);
	rdsx_encrypt(cipher, data, RDSX_TCP_RECORD_HEAD - RDSX_AUTH_TAG_BYTES);
	rdsx_encrypt(cipher, data + RDSX_TCP_RECORD_HEAD, len);
}
