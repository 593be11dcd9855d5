// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a JOIN. What is accepted has the fields that were sent, and can be sent on. No
 * input is both a JOIN and an ordinary request, so a host that knows no JOIN rejects each one.
 */
#include "fuzz.h"
#include "handshake.h"

static void check_fields(const struct rdsx_join *join, const u8 *data)
{
	assert(join->urgent == (data[3] & 0x01) && join->tos == data[4]);
	assert(join->type == data[5] && join->lane == data[6]);
	assert(!memcmp(&join->from, data + 16, 16) && !memcmp(&join->to, data + 40, 16));
}

static void check_built(const struct rdsx_join *join, const u8 *data)
{
	u8 *built = buffer_of(56);
	struct rdsx_join again;

	rdsx_join_build(built, join);
	assert(!rdsx_join_parse(&again, built, 56));
	check_fields(&again, data);
	assert(built[3] <= 1 && !built[7] && !get(built + 9, 7) && !get(built + 33, 7));
	free(built);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_conn_priv request;
	struct rdsx_join join;
	int err = rdsx_join_parse(&join, data, size);

	if (size < 56 || get(data, 2) != 0xa73c || data[8] != 0xff || data[32] != 0xff) {
		assert(err == -ENOMSG);
		return 0;
	}
	assert(rdsx_verbs_request_parse(&request, data, size, false));
	assert(rdsx_verbs_request_parse(&request, data, size, true));
	assert(err == (data[2] == 1 && data[6] < 8 ? 0 : -EPROTO));
	if (!err) {
		check_fields(&join, data);
		check_built(&join, data);
	}
	return 0;
}
