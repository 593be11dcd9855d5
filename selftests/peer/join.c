// SPDX-License-Identifier: GPL-2.0
/* Requests to join a connection. A false one must be refused before it touches any link. */
#include "peer.h"

#define REFUSAL_TEXT	"refused a join"

/* Prepares a faultless JOIN, for a connection between the very addresses that it travels on. */
void join_init(struct link *link)
{
	link->joins = true;
	link->join = (struct join) {
		.tag = htobe16(TAG), .revision = 1, .tos = link->request.tos,
		.transport = setup.tcp ? TRANSPORT_TCP :
			     setup.iwarp ? TRANSPORT_IWARP : TRANSPORT_IB,
		.from = { .no_version = 0xff, .mapped = 0xffff, .addr = link->request.from },
		.to = { .no_version = 0xff, .mapped = 0xffff, .addr = link->request.to },
	};
}

static void dial(struct link *link, bool low_port)
{
	if (!setup.tcp)
		return qp_connect(link);
	stream_connect(link, low_port);
	stream_greet(link);
	EXPECT(stream_poll(link, now_ms() + PATIENCE_MS));
}

/* The other cases differ from this one by their fault alone. */
static void own_address(struct link *link)
{
	int64_t refused = counter("conn_refused_claim");

	join_init(link);
	dial(link, true);
	EXPECT(link->state == UP);
	expect_equal("conn_refused_claim", counter("conn_refused_claim"), refused);
}

static void expect_refusal(struct link *link, bool low_port)
{
	int64_t refused = counter("conn_refused_claim"), lines = logged(REFUSAL_TEXT);
	int64_t resets = counter("conn_reset");

	dial(link, low_port);
	EXPECT(link->state == (setup.tcp ? CLOSED : REJECTED));
	expect_counter("conn_refused_claim", refused + 1);
	expect_equal("lines in the log", logged(REFUSAL_TEXT), lines + 1);
	expect_equal("conn_reset", counter("conn_reset"), resets);
}

static void refused(struct link *link)
{
	join_init(link);
	current->act(link);
	expect_refusal(link, true);
}

/* It names the very connection that the bystander is using, and says that its link is dead. */
static void false_sender(struct link *link)
{
	link->join.from.addr = setup.bystander.s_addr;
	link->join.tos = 0;
	link->join.flags = JOIN_NO_LINK;
}

static void false_recipient(struct link *link)
{
	link->join.to.addr = setup.bystander.s_addr;
}

static void unknown_lane(struct link *link)
{
	link->join.lane = LANES;
}

static void high_port(struct link *link)
{
	join_init(link);
	expect_refusal(link, false);
}

const struct test join_tests[] = {
	{ "accepts a JOIN for the caller's own address", own_address, NULL },
	{ "refuses a JOIN that claims another host's address", refused, false_sender },
	{ "refuses a JOIN that is meant for another host", refused, false_recipient },
	{ "refuses a JOIN for a lane that cannot exist", refused, unknown_lane },
	{}
};

const struct test stream_tests[] = {
	{ "refuses a JOIN from a port that any user can bind", high_port, NULL },
	{}
};
