// SPDX-License-Identifier: GPL-2.0
/* The input is a confirmation's payload. What is accepted was sent, and can be sent on. */
#include <net/rdsx/wire.h>

#include "fuzz.h"

#define BYTES	36

static void check_fields(const struct rdsx_confirmation *confirmation, const u8 *data)
{
	const struct rdsx_join *join = &confirmation->join;
	u8 *built = buffer_of(BYTES);

	assert(confirmation->joined == (data[0] & 0x01) && join->urgent == !!(data[0] & 0x02));
	assert(join->tos == data[1] && join->type == data[2] && join->lane == data[3]);
	assert(!memcmp(&join->from, data + 4, 16) && !memcmp(&join->to, data + 20, 16));
	rdsx_confirmation_build(built, confirmation);
	assert(built[0] == (data[0] & 0x03) && !memcmp(built + 1, data + 1, BYTES - 1));
	free(built);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_confirmation confirmation;
	u8 *copy;
	int err;

	if (size < BYTES)
		return 0;
	copy = copy_of(data, BYTES);
	err = rdsx_confirmation_parse(&confirmation, copy);
	assert(err == (data[0] & 0x01 && data[3] > 7 ? -EPROTO : 0));
	if (!err)
		check_fields(&confirmation, data);
	free(copy);
	return 0;
}
