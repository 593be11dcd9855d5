// SPDX-License-Identifier: GPL-2.0
/* The filter for what a peer sends again. */
#include "mock.h"

#define FRESH	0
#define RESENT	RDSX_FLAG_RETRANSMITTED

/* Whether a datagram gets through to the socket. */
static bool passes(struct kunit *test, u64 seq, u8 flags)
{
	int len;

	mock_deliver(test, MOCK_PORT, seq, 16, flags);
	len = mock_recv(test, mock_sock(test));
	KUNIT_EXPECT_TRUE_MSG(test, len == 16 || len == -EAGAIN, "recvmsg gave %d", len);
	return len == 16;
}

static void start_at(struct kunit *test, u64 incarnation, u64 seq)
{
	mock_connect(test, incarnation);
	KUNIT_ASSERT_TRUE(test, passes(test, seq, FRESH));
}

static void duplicate_is_flagged_and_old(struct kunit *test)
{
	start_at(test, MOCK_RDSX, 100);
	KUNIT_EXPECT_FALSE(test, passes(test, 99, RESENT));
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 101, RESENT));
	KUNIT_EXPECT_FALSE(test, passes(test, 101, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 200, RESENT));
	KUNIT_EXPECT_FALSE(test, passes(test, 150, RESENT));
}

static void duplicate_needs_the_flag(struct kunit *test)
{
	start_at(test, MOCK_PLAIN, 100);
	KUNIT_EXPECT_TRUE(test, passes(test, 100, FRESH));
	KUNIT_EXPECT_TRUE(test, passes(test, 1, FRESH));
	/* The expected sequence number went back with it. */
	KUNIT_EXPECT_FALSE(test, passes(test, 1, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 2, RESENT));
}

static void duplicate_filter_outlives_a_link(struct kunit *test)
{
	start_at(test, MOCK_RDSX, 100);
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 101, RESENT));
}

static void duplicate_filter_clears_for_a_new_incarnation(struct kunit *test)
{
	start_at(test, MOCK_RDSX, 100);
	mock_connect(test, MOCK_RESTARTED);
	KUNIT_EXPECT_TRUE(test, passes(test, 50, RESENT));
	mock_connect(test, MOCK_RESTARTED);
	KUNIT_EXPECT_FALSE(test, passes(test, 50, RESENT));
}

static void duplicate_filter_stays_in_plain_mode(struct kunit *test)
{
	start_at(test, MOCK_PLAIN, 100);
	mock_connect(test, MOCK_PLAIN);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	mock_connect(test, MOCK_PLAIN);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	/* So does the incarnation that was last announced. */
	mock_connect(test, MOCK_RESTARTED);
	KUNIT_EXPECT_TRUE(test, passes(test, 100, RESENT));
}

/* Sequence numbers that rdsx would take from its clock. */
#define CLOCK(ms)	(BIT_ULL(60) + (ms) * NSEC_PER_MSEC)

static void duplicate_has_arrived_before(struct kunit *test)
{
	start_at(test, MOCK_PLAIN, CLOCK(1));
	KUNIT_EXPECT_FALSE(test, passes(test, CLOCK(1), RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, CLOCK(0), RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 1, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 2, RESENT));
}

/* On each visit a host may be a plain or an rdsx peer, and either may have the earlier clock. */
static void duplicate_is_known_when_an_address_returns(struct kunit *test)
{
	unsigned int way;

	for (way = 0; way < 16; way++) {
		u64 first = CLOCK(10 * way + 5), other = CLOCK(10 * way + (way & 8 ? 2 : 8));

		start_at(test, way & 1 ? MOCK_PLAIN : MOCK_RDSX + way, first);
		start_at(test, way & 2 ? MOCK_PLAIN : MOCK_RESTARTED + way, other);
		mock_connect(test, way & 4 ? MOCK_PLAIN : MOCK_RDSX + way);
		KUNIT_EXPECT_FALSE_MSG(test, passes(test, first, RESENT), "way %u", way);
		KUNIT_EXPECT_TRUE_MSG(test, passes(test, first + 1, RESENT), "way %u", way);
	}
}

static void duplicate_is_known_after_a_plain_restart(struct kunit *test)
{
	start_at(test, MOCK_RDSX, CLOCK(1));
	start_at(test, MOCK_PLAIN, CLOCK(2));
	mock_connect(test, MOCK_RESTARTED);
	KUNIT_EXPECT_FALSE(test, passes(test, CLOCK(2), RESENT));
}

static void duplicate_is_known_past_settled_incarnations(struct kunit *test)
{
	unsigned int i;

	start_at(test, MOCK_RDSX, CLOCK(0));
	for (i = 1; i <= 20; i++) {
		start_at(test, MOCK_RESTARTED + i, CLOCK(i));
		if (i > 6)
			mock_control(test, RDSX_FRAME_ACK, 0, RDSX_HINT_ALL_ACKED);
	}
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_FALSE(test, passes(test, CLOCK(0), RESENT));
}

static void duplicate_is_not_a_number_used_again_from_one(struct kunit *test)
{
	start_at(test, MOCK_PLAIN, 3);
	start_at(test, MOCK_PLAIN, 1);
	KUNIT_EXPECT_TRUE(test, passes(test, 3, RESENT));
}

static void duplicate_is_known_across_a_plain_gap(struct kunit *test)
{
	start_at(test, MOCK_PLAIN, 1);
	KUNIT_EXPECT_TRUE(test, passes(test, 1000000, FRESH));
	mock_connect(test, MOCK_PLAIN);
	KUNIT_EXPECT_FALSE(test, passes(test, 1, RESENT));
	KUNIT_EXPECT_FALSE(test, passes(test, 1000000, RESENT));
}

static struct kunit_case duplicate_cases[] = {
	KUNIT_CASE(duplicate_is_flagged_and_old),
	KUNIT_CASE(duplicate_needs_the_flag),
	KUNIT_CASE(duplicate_filter_outlives_a_link),
	KUNIT_CASE(duplicate_filter_clears_for_a_new_incarnation),
	KUNIT_CASE(duplicate_filter_stays_in_plain_mode),
	KUNIT_CASE(duplicate_has_arrived_before),
	KUNIT_CASE(duplicate_is_known_when_an_address_returns),
	KUNIT_CASE(duplicate_is_known_after_a_plain_restart),
	KUNIT_CASE(duplicate_is_known_past_settled_incarnations),
	KUNIT_CASE(duplicate_is_not_a_number_used_again_from_one),
	KUNIT_CASE(duplicate_is_known_across_a_plain_gap),
	{}
};

static struct kunit_suite duplicate_suite = {
	.name		= "rdsx_duplicate",
	.init		= mock_init,
	.test_cases	= duplicate_cases,
};

kunit_test_suite(duplicate_suite);
