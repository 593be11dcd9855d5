// SPDX-License-Identifier: GPL-2.0
/*
 * The input is CM private data, tried as a REQ, a REP, a REJ and capabilities, in both
 * layouts. What is accepted is usable, and can be sent on and accepted again.
 */
#include "fuzz.h"
#include "handshake.h"

static const struct rdsx_caps our_caps = { RDSX_FEATURES, 32768, 8, 128, 1 };

/* @data is where @caps came from. */
static void check_caps(const struct rdsx_caps *caps, const u8 *data)
{
	u8 built[RDSX_CAPS_BYTES];

	assert(caps->features & RDSX_FEATURE_CREDITS && caps->incarnation);
	assert(caps->frame_size >= 4144 && caps->credits >= 3);
	assert(caps->credits <= caps->max_window && caps->max_window <= 16384);
	assert(rdsx_verbs_caps_build(built, caps) == sizeof(built) && !memcmp(built, data, 24));
	assert(caps->generation == data[25] && built[25] == data[25]);
}

static bool same(const struct in6_addr *a, const struct in6_addr *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static void check_answer(const struct rdsx_conn_priv *request, bool ipv6)
{
	u8 built[RDSX_PRIVATE_DATA_MAX];
	size_t len = rdsx_verbs_reply_build(built, request, &our_caps, ipv6);
	struct rdsx_conn_priv reply;
	struct rdsx_caps caps;

	assert(!rdsx_verbs_reply_parse(&reply, &caps, built, len, ipv6));
	assert(same(&reply.from, &request->to) && same(&reply.to, &request->from));
	assert(reply.major == request->major && reply.minor == request->minor);
	assert(reply.revision == request->revision);
	/* The ACK and the credit, on which the kernel's RDS would act. */
	assert(!get(built + (ipv6 ? 40 : 16), 8) && !get(built + (ipv6 ? 48 : 24), 4));
}

static void try_request(const u8 *data, size_t size, bool ipv6)
{
	struct rdsx_conn_priv request, again;
	u8 built[RDSX_PRIVATE_DATA_MAX];
	size_t len;

	if (rdsx_verbs_request_parse(&request, data, size, ipv6))
		return;
	assert(request.major == 4 ? request.minor <= 1 : request.major == 3 && request.minor == 1);
	assert(!request.revision || get(data + (ipv6 ? 52 : 28), 2) == 0xa73c);
	check_answer(&request, ipv6);

	len = rdsx_verbs_request_build(built, &request, ipv6);
	assert(len <= 56 && !memcmp(built, data, ipv6 ? 32 : 8));
	assert(!rdsx_verbs_request_parse(&again, built, len, ipv6));
	assert(again.tos == request.tos && again.revision == request.revision);
}

static void try_reply(const u8 *data, size_t size, bool ipv6)
{
	struct rdsx_conn_priv reply;
	struct rdsx_caps caps;

	if (rdsx_verbs_reply_parse(&reply, &caps, data, size, ipv6) || !reply.revision)
		return;
	assert(reply.revision >= RDSX_REVISION_LOWEST && reply.revision <= RDSX_REVISION_HIGHEST);
	check_caps(&caps, data + (ipv6 ? 56 : 32));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_caps caps;
	int ipv6;

	for (ipv6 = 0; ipv6 < 2; ipv6++) {
		try_request(data, size, ipv6);
		try_reply(data, size, ipv6);
	}
	assert(rdsx_verbs_reject_parse(data, size) ==
	       (size >= 12 && get(data + 4, 2) == 0xa73c ? get(data + 8, 4) : 0));
	if (!rdsx_verbs_caps_parse(&caps, data, size))
		check_caps(&caps, data);
	return 0;
}
