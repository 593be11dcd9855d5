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
	start_at(test, MOCK_NATIVE, 100);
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
	/* The expected number went back with it. */
	KUNIT_EXPECT_FALSE(test, passes(test, 1, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 2, RESENT));
}

static void duplicate_filter_outlives_a_link(struct kunit *test)
{
	start_at(test, MOCK_NATIVE, 100);
	mock_connect(test, MOCK_NATIVE);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, 101, RESENT));
}

static void duplicate_filter_clears_for_a_new_incarnation(struct kunit *test)
{
	start_at(test, MOCK_NATIVE, 100);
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
	mock_connect(test, MOCK_NATIVE);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	mock_connect(test, MOCK_PLAIN);
	KUNIT_EXPECT_FALSE(test, passes(test, 100, RESENT));
	/* So does the incarnation that was last announced. */
	mock_connect(test, MOCK_RESTARTED);
	KUNIT_EXPECT_TRUE(test, passes(test, 100, RESENT));
}

static void duplicate_is_not_far_back(struct kunit *test)
{
	u64 next = BIT_ULL(60);

	start_at(test, MOCK_PLAIN, next - 1);
	KUNIT_EXPECT_FALSE(test, passes(test, next - BIT_ULL(48) + 1, RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, next - BIT_ULL(48), RESENT));
	KUNIT_EXPECT_TRUE(test, passes(test, next - BIT_ULL(48) + 1, RESENT));
}

static struct kunit_case duplicate_cases[] = {
	KUNIT_CASE(duplicate_is_flagged_and_old),
	KUNIT_CASE(duplicate_needs_the_flag),
	KUNIT_CASE(duplicate_filter_outlives_a_link),
	KUNIT_CASE(duplicate_filter_clears_for_a_new_incarnation),
	KUNIT_CASE(duplicate_filter_stays_in_plain_mode),
	KUNIT_CASE(duplicate_is_not_far_back),
	{}
};

static struct kunit_suite duplicate_suite = {
	.name		= "rdsx_duplicate",
	.init		= mock_init,
	.test_cases	= duplicate_cases,
};

kunit_test_suite(duplicate_suite);
