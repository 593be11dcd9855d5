// SPDX-License-Identifier: GPL-2.0
/*
 * The input is private data, tried as a request, a reply, a reject and terms, in
 * both layouts. What is accepted is usable, and can be sent on and accepted again.
 */
#include "fuzz.h"
#include "handshake.h"

static const struct rdsx_terms our_terms = { RDSX_FEATURES, 32768, 8, 128, 1 };

/* @data is where @terms came from. */
static void check_terms(const struct rdsx_terms *terms, const u8 *data)
{
	u8 built[RDSX_TERMS_BYTES];

	assert(terms->features & RDSX_FEATURE_CREDITS && terms->incarnation);
	assert(terms->frame_size >= 4144 && terms->credits >= 3);
	assert(terms->credits <= terms->max_window && terms->max_window <= 16384);
	assert(rdsx_terms_build(built, terms) == sizeof(built) && !memcmp(built, data, 24));
}

static bool same(const struct in6_addr *a, const struct in6_addr *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static void check_answer(const struct rdsx_greeting *request, bool ipv6)
{
	u8 built[RDSX_PRIVATE_DATA_MAX];
	size_t len = rdsx_reply_build(built, request, &our_terms, ipv6);
	struct rdsx_greeting reply;
	struct rdsx_terms terms;

	assert(!rdsx_reply_parse(&reply, &terms, built, len, ipv6));
	assert(same(&reply.from, &request->to) && same(&reply.to, &request->from));
	assert(reply.major == request->major && reply.minor == request->minor);
	assert(reply.revision == request->revision);
	/* The ACK and the credit, on which the kernel's RDS would act. */
	assert(!get(built + (ipv6 ? 40 : 16), 8) && !get(built + (ipv6 ? 48 : 24), 4));
}

static void try_request(const u8 *data, size_t size, bool ipv6)
{
	struct rdsx_greeting request, again;
	u8 built[RDSX_PRIVATE_DATA_MAX];
	size_t len;

	if (rdsx_request_parse(&request, data, size, ipv6))
		return;
	assert(request.major == 4 ? request.minor <= 1 : request.major == 3 && request.minor == 1);
	assert(!request.revision || get(data + (ipv6 ? 52 : 28), 2) == 0xa73c);
	check_answer(&request, ipv6);

	len = rdsx_request_build(built, &request, ipv6);
	assert(len <= 56 && !memcmp(built, data, ipv6 ? 32 : 8));
	assert(!rdsx_request_parse(&again, built, len, ipv6));
	assert(again.tos == request.tos && again.revision == request.revision);
}

static void try_reply(const u8 *data, size_t size, bool ipv6)
{
	struct rdsx_greeting reply;
	struct rdsx_terms terms;

	if (rdsx_reply_parse(&reply, &terms, data, size, ipv6) || !reply.revision)
		return;
	assert(reply.revision >= RDSX_REVISION_LOWEST && reply.revision <= RDSX_REVISION_HIGHEST);
	check_terms(&terms, data + (ipv6 ? 56 : 32));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct rdsx_terms terms;
	int ipv6;

	for (ipv6 = 0; ipv6 < 2; ipv6++) {
		try_request(data, size, ipv6);
		try_reply(data, size, ipv6);
	}
	assert(rdsx_reject_parse(data, size) ==
	       (size >= 12 && get(data + 4, 2) == 0xa73c ? get(data + 8, 4) : 0));
	if (!rdsx_terms_parse(&terms, data, size))
		check_terms(&terms, data);
	return 0;
}
