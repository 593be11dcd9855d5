// SPDX-License-Identifier: GPL-2.0
/*
 * The input is CM private data, tried as a REQ of a key's handshake in both layouts, and as an
 * answer. No such REQ is also an ordinary one or a JOIN, so a host that knows no keys rejects it.
 */
#include "fuzz.h"
#include "handshake.h"

static void try_req(const u8 *data, size_t size, bool ipv6)
{
	unsigned int mark = ipv6 ? 32 : 8, i;
	u8 built[RDSX_PRIVATE_DATA_MAX];
	struct rdsx_conn_priv request;
	struct rdsx_key_req req;
	struct rdsx_join join;
	bool keyed = rdsx_verbs_key_req_parse(&req, data, size, ipv6);

	assert(keyed == (size >= 56 && (data[mark] == 0xfd || data[mark] == 0xfe)));
	if (!keyed)
		return;
	assert(rdsx_verbs_request_parse(&request, data, size, ipv6) == -EPROTONOSUPPORT);
	assert(rdsx_join_parse(&join, data, size) == -ENOMSG);

	assert(req.mark == data[mark] && req.id == get(data + 52, 3));
	for (i = 0; i < 52; i++)
		assert(req.message[i] == data[i == mark ? 55 : i]);
	assert(rdsx_verbs_key_req_build(built, &req, ipv6) == 56 && !memcmp(built, data, 56));
}

static void try_answer(const u8 *data, size_t size)
{
	u8 message[52], built[RDSX_PRIVATE_DATA_MAX];
	bool answer = rdsx_verbs_answer_parse(message, data, size);

	assert(answer == (size >= 64 && get(data + 4, 2) == 0xa73c && get(data + 8, 4) == 6));
	if (!answer)
		return;
	assert(!memcmp(message, data + 12, 52));
	assert(rdsx_verbs_answer_build(built, message) == 64 && !memcmp(built + 8, data + 8, 56));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	try_req(data, size, false);
	try_req(data, size, true);
	try_answer(data, size);
	return 0;
}
