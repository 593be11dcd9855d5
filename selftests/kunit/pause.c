// SPDX-License-Identifier: GPL-2.0
/* Pausing a connection that goes on feeding a congested port. */
#include "mock.h"

/* The second datagram congests the port, and two more are tolerated. */
#define LEN		1500
#define LIMIT		2000
#define TOLERATED	4

static bool paused(struct kunit *test)
{
	return rdsx_rx_paused(mock_link(test));
}

static bool admit(struct kunit *test, unsigned int grace)
{
	struct rdsx_link *link = mock_link(test);
	bool admitted;

	local_bh_disable();
	admitted = rdsx_rx_admit(link, 1, grace);
	local_bh_enable();
	return admitted;
}

static void prepare(struct kunit *test)
{
	u32 truesize;

	mock_limit(test, mock_sock(test), SO_RCVBUFFORCE, LIMIT);
	mock_connect(test, MOCK_RDSX);
	truesize = mock_deliver(test, MOCK_PORT, 1, LEN, 0);
	KUNIT_ASSERT_EQ(test, mock_recv(test, mock_sock(test)), LEN);
	mock_set(test, "max_overrun_bytes", 2 * truesize);
}

/* Fills the empty socket until the connection is paused, and lets the link see that. */
static void overrun(struct kunit *test)
{
	int i;

	for (i = 0; i <= TOLERATED; i++) {
		KUNIT_ASSERT_FALSE_MSG(test, paused(test), "after %d datagrams", i);
		KUNIT_EXPECT_TRUE(test, admit(test, 0));
		mock_deliver(test, MOCK_PORT, 2 + i, LEN, 0);
	}
	KUNIT_ASSERT_TRUE(test, paused(test));
	rdsx_link_wake(mock_link(test));
	MOCK_AWAIT(test, READ_ONCE(mock_of(test)->saw_pause));
}

static void expect_resumed(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, paused(test));
	KUNIT_EXPECT_TRUE(test, admit(test, 0));
	MOCK_AWAIT(test, !READ_ONCE(mock_of(test)->saw_pause));
}

/* Only the last datagram takes the socket under half its limit. */
static void drain(struct kunit *test, int count)
{
	while (count--) {
		KUNIT_EXPECT_TRUE(test, paused(test));
		KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), LEN);
	}
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), -EAGAIN);
	expect_resumed(test);
}

static void pause_lasts_until_the_reader_catches_up(struct kunit *test)
{
	prepare(test);
	overrun(test);
	KUNIT_EXPECT_FALSE(test, admit(test, 0));
	drain(test, TOLERATED + 1);
}

static void pause_grants_its_grace_each_time(struct kunit *test)
{
	const unsigned int grace = 3;
	unsigned int round, i;

	prepare(test);
	for (round = 0; round < 2; round++) {
		overrun(test);
		for (i = 0; i < grace; i++) {
			KUNIT_EXPECT_TRUE(test, admit(test, grace));
			mock_deliver(test, MOCK_PORT, 100 + i, LEN, 0);
		}
		KUNIT_EXPECT_FALSE(test, admit(test, grace));
		drain(test, TOLERATED + 1 + grace);
	}
}

static void pause_outlives_a_link(struct kunit *test)
{
	prepare(test);
	overrun(test);
	KUNIT_EXPECT_TRUE(test, admit(test, 1));
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_FALSE(test, admit(test, 1));
	drain(test, TOLERATED + 1);
}

static void pause_ends_with_the_socket(struct kunit *test)
{
	prepare(test);
	overrun(test);
	mock_close(test, mock_sock(test));
	expect_resumed(test);
}

static struct kunit_case pause_cases[] = {
	KUNIT_CASE(pause_lasts_until_the_reader_catches_up),
	KUNIT_CASE(pause_grants_its_grace_each_time),
	KUNIT_CASE(pause_outlives_a_link),
	KUNIT_CASE(pause_ends_with_the_socket),
	{}
};

static struct kunit_suite pause_suite = {
	.name		= "rdsx_pause",
	.init		= mock_init,
	.test_cases	= pause_cases,
};

kunit_test_suite(pause_suite);
