// SPDX-License-Identifier: GPL-2.0
/* An adapter's READs and WRITEs of a region whose rkey the peer knows. */
#include <unistd.h>

#include "key.h"

/* The numbers of patterns. */
enum { HOSTS = 1, OURS };

/* siw misses a frame that comes just after its reply, and the attempt would then prove nothing. */
#define SIW_REST_US	100000

static bool region_holds(unsigned int region, unsigned int number)
{
	return ask((struct question) { .verb = ASK_HOLDS, .first = region, .count = number });
}

/* Returns whether the bytes moved. A refusal must end the QP. */
static bool moves(struct link *link, unsigned int region, enum ibv_wr_opcode opcode)
{
	struct question fill = { .verb = ASK_REGION, .first = region, .count = HOSTS };
	int64_t deadline = now_ms() + PATIENCE_MS;
	uint32_t rkey = ask(fill);
	bool moved;

	link_close(link);
	settle();
	link_init(link, 0);
	current->act(link);
	memcpy(qp_scratch(link), pattern(OURS), REGION_BYTES);
	qp_transfer(link, opcode, rkey);
	for (;;) {
		bool ended = link->state != UP || link->sends_failed;

		if (opcode == IBV_WR_RDMA_READ)
			moved = memcmp(qp_scratch(link), pattern(OURS), REGION_BYTES);
		else
			moved = !region_holds(region, HOSTS);
		if (moved || ended)
			break;
		EXPECT(now_ms() < deadline);
		qp_poll(link, now_ms() + 20);
	}
	if (!moved || link->bare)
		return moved;
	synchronize(link);
	if (opcode == IBV_WR_RDMA_READ)
		EXPECT(!memcmp(qp_scratch(link), pattern(HOSTS), REGION_BYTES));
	else
		EXPECT(region_holds(region, OURS));
	return true;
}

static void expect_access(struct link *link, bool wanted)
{
	expect_equal("READs of the region from before the key",
		     moves(link, EARLY_REGION, IBV_WR_RDMA_READ), wanted);
	expect_equal("WRITEs to the region from before the key",
		     moves(link, EARLY_REGION, IBV_WR_RDMA_WRITE), wanted);
	expect_equal("READs of a later region", moves(link, LATE_REGION, IBV_WR_RDMA_READ), wanted);
	expect_equal("WRITEs to a later region", moves(link, LATE_REGION, IBV_WR_RDMA_WRITE),
		     wanted);
}

static void denied(struct link *link)
{
	expect_access(link, false);
}

static void granted(struct link *link)
{
	expect_access(link, true);
}

/* The request asks for no encryption, so that it would be the worst one to replay. */
static void first_qp(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.flags = 0;
	get_answer(link, &proof);
	usleep(SIW_REST_US);
}

static void encrypted(struct link *link)
{
	keyed_open(link, ENCRYPT);
	synchronize(link);
}

static void authenticated(struct link *link)
{
	keyed_open(link, 0);
	synchronize(link);
}

const struct test closed_region_tests[] = {
	{ "an adapter reaches no region from an encrypted link", denied, encrypted },
	{}
};

const struct test first_qp_tests[] = {
	{ "an adapter reaches no region from the handshake's first QP", denied, first_qp },
	{}
};

const struct test open_region_tests[] = {
	{ "it reaches those regions from a link that is only authenticated", granted,
	  authenticated },
	{}
};
