/* SPDX-License-Identifier: GPL-2.0 */
/* The records of an encrypted stream. The unit tests compile this and record.c in user space. */
#ifndef _RDSX_TCP_RECORD_H
#define _RDSX_TCP_RECORD_H

#include <net/rdsx/noise.h>

#define RDSX_TCP_RECORD_HEAD		(2 + RDSX_AUTH_TAG_BYTES)
#define RDSX_TCP_RECORD_OVERHEAD	(RDSX_TCP_RECORD_HEAD + RDSX_AUTH_TAG_BYTES)
#define RDSX_TCP_RECORD_BUFFER		16384U
#define RDSX_TCP_RECORD_MAX		(RDSX_TCP_RECORD_BUFFER - RDSX_AUTH_TAG_BYTES)

/* A record that is being received. All but @data begins as 0. */
struct rdsx_tcp_record {
	u8	*data;		/* RDSX_TCP_RECORD_BUFFER bytes */
	u32	filled;		/* bytes of the message that is arriving */
	u32	body;		/* what the head has announced, or 0 while that is arriving */
	u32	len;		/* bytes of plaintext in @data */
	u32	done;		/* how many of those have been parsed */
};

/* Return: how many bytes may be stored at @data + @filled, once all plaintext has been parsed. */
static inline u32 rdsx_tcp_record_room(const struct rdsx_tcp_record *record)
{
	return (record->body ? record->body + RDSX_AUTH_TAG_BYTES : RDSX_TCP_RECORD_HEAD) -
	       record->filled;
}

int rdsx_tcp_record_fill(struct rdsx_tcp_record *record, struct rdsx_cipher *cipher, u32 len);
void rdsx_tcp_record_build(struct rdsx_cipher *cipher, u8 *data, u32 len);

#endif
