/* SPDX-License-Identifier: GPL-2.0 */
/* Both ends of an encrypted stream. The sender follows the specification, not record.c. */
#ifndef RECORDS_H
#define RECORDS_H

#include "../../net/rdsx/tcp/record.h"

#define HEAD_BYTES	18
#define BODY_MAX	16368
#define RECORD_MAX	(HEAD_BYTES + BODY_MAX + 16)

/* @plain has the @len bytes that have come out since the case last set that to 0. */
struct reader {
	struct rdsx_cipher	cipher;
	struct rdsx_tcp_record	record;
	size_t			len;
	u8			plain[4 * BODY_MAX];
};

extern const struct rdsx_cipher first_cipher;

size_t write_head(struct rdsx_cipher *cipher, u8 *to, u16 len);
size_t write_record(struct rdsx_cipher *cipher, u8 *to, const void *plain, u16 len);
struct reader *new_reader(void);
int feed(struct reader *reader, const u8 *stream, size_t len);

#endif
