// SPDX-License-Identifier: GPL-2.0
/* When the datagrams of a closed socket are given up. */
#include <net/sock.h>

#include "mock.h"

#define TIMEOUT_MS	100

/* Return: a datagram that a link has sent, and whose socket has closed. */
static struct rdsx_dgram *orphan(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_set(test, "orphan_timeout_ms", TIMEOUT_MS);
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 10);
	dgram = mock_take(test, 10);
	sock_reset_flag(mock_sock(test)->sk, SOCK_LINGER);
	mock_close(test, mock_sock(test));
	return dgram;
}

static void orphan_waits_while_the_link_is_up(struct kunit *test)
{
	struct rdsx_dgram *dgram = orphan(test);

	mock_sleep(test, 3 * TIMEOUT_MS);
	KUNIT_EXPECT_TRUE(test, queued(dgram));
	rdsx_link_fail(mock_link(test), RDSX_REASON_SILENT);
	MOCK_AWAIT(test, !queued(dgram));
}

static void orphan_outlasts_a_link_that_worked(struct kunit *test)
{
	struct rdsx_dgram *dgram = orphan(test);

	mock_set(test, "orphan_timeout_ms", 1000);
	mock_ack(test, dgram->hdr.seq - 1);
	mock_sleep(test, 1100);
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_TRUE(test, queued(dgram));
	mock_ack(test, mock_take(test, 10)->hdr.seq);
}

static void orphan_outlasts_a_pause(struct kunit *test)
{
	struct rdsx_dgram *dgram = orphan(test);

	mock_set(test, "orphan_timeout_ms", 1000);
	mock_sleep(test, 1100);
	WRITE_ONCE(mock_link(test)->peer_resumed, true);
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_TRUE(test, queued(dgram));
	mock_ack(test, mock_take(test, 10)->hdr.seq);
}

static bool gone_after_a_new_link(struct kunit *test, const struct rdsx_dgram *dgram)
{
	mock_connect(test, MOCK_RDSX);
	return !queued(dgram);
}

static void orphan_expires_among_links_that_carry_nothing(struct kunit *test)
{
	struct rdsx_dgram *dgram = orphan(test);

	MOCK_AWAIT(test, gone_after_a_new_link(test, dgram));
}

/* An orphan that has waited for longer than its timeout goes with the link. */
static void orphan_expires_after_a_long_link_that_carried_nothing(struct kunit *test)
{
	struct rdsx_dgram *dgram = orphan(test);

	mock_set(test, "orphan_timeout_ms", 5000);
	mock_sleep(test, 5500);
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_FALSE(test, queued(dgram));
}

static struct kunit_case orphan_cases[] = {
	KUNIT_CASE(orphan_waits_while_the_link_is_up),
	KUNIT_CASE_SLOW(orphan_outlasts_a_link_that_worked),
	KUNIT_CASE_SLOW(orphan_outlasts_a_pause),
	KUNIT_CASE(orphan_expires_among_links_that_carry_nothing),
	KUNIT_CASE_SLOW(orphan_expires_after_a_long_link_that_carried_nothing),
	{}
};

static struct kunit_suite orphan_suite = {
	.name		= "rdsx_orphan",
	.init		= mock_init,
	.test_cases	= orphan_cases,
};

kunit_test_suite(orphan_suite);
