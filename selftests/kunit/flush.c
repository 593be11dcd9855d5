// SPDX-License-Identifier: GPL-2.0
/* FLUSH and FLUSHED, which keep a late WRITE of an old link from landing after newer data. */
#include "mock.h"

/* Return: a link that has begun the RDMA operation of a datagram of 10 bytes. */
static struct mock_req *begin_operation(struct kunit *test)
{
	struct mock_req *req = mock_switch(test);

	mock_queue(test, 10);
	req->link->rdma_seq = mock_take(test, 10)->hdr.seq;
	return req;
}

static void flush_is_needless_after_the_ack(struct kunit *test)
{
	mock_ack(test, begin_operation(test)->link->rdma_seq);
	mock_queue(test, 11);
	mock_take(test, 11);
	KUNIT_EXPECT_FALSE(test, mock_has_sent(test, mock_switch(test), RDSX_CONTROL_FLUSH));
	mock_take(test, 11);
}

/* Our old QP is never flushed here, so no time limit runs. */
static void flush_holds_datagrams_until_flushed(struct kunit *test)
{
	struct mock_req *req;
	int i;

	begin_operation(test);
	/* The second switch breaks off no operation, but the answer is still owed. */
	for (i = 0; i < 2; i++) {
		req = mock_switch(test);
		KUNIT_EXPECT_TRUE(test, mock_has_sent(test, req, RDSX_CONTROL_FLUSH));
		KUNIT_ASSERT_NULL(test, mock_try_take(test));
		KUNIT_EXPECT_TRUE(test, rdsx_tx_cong_map_due(req->link));
	}
	mock_tell(test, RDSX_CONTROL_FLUSHED, 0);
	mock_settle(test, req);
	mock_take(test, 10);
	KUNIT_EXPECT_FALSE(test, mock_has_sent(test, mock_switch(test), RDSX_CONTROL_FLUSH));
}

static void flushed_waits_for(struct kunit *test, struct mock_req *old)
{
	struct mock_req *req = mock_switch(test);

	mock_tell(test, RDSX_CONTROL_FLUSH, 0);
	KUNIT_EXPECT_FALSE(test, mock_has_sent(test, req, RDSX_CONTROL_FLUSHED));
	rdsx_link_flushed(old->link);
	KUNIT_EXPECT_TRUE(test, mock_has_sent(test, req, RDSX_CONTROL_FLUSHED));
}

/* This end waits for FLUSHED too, which must not hold back its own answer. */
static void flushed_waits_for_a_link_that_was_active(struct kunit *test)
{
	flushed_waits_for(test, begin_operation(test));
}

/* The peer may have had our TAKE, and have posted a WRITE behind its own. */
static void flushed_waits_for_a_link_that_was_only_taken(struct kunit *test)
{
	struct mock_req *old = mock_accepted(test, MOCK_JOIN);

	KUNIT_ASSERT_TRUE(test, mock_has_sent(test, old, RDSX_CONTROL_TAKE));
	flushed_waits_for(test, old);
}

static void flushed_does_not_wait_for_a_spare(struct kunit *test)
{
	struct mock_req *active = mock_accepted(test, MOCK_ORDINARY);
	struct mock_req *spare = mock_accepted(test, MOCK_JOIN);

	rdsx_link_fail(spare->link, RDSX_REASON_DISCONNECTED);
	mock_await_stop(test, spare);
	mock_use(test, active);
	mock_tell(test, RDSX_CONTROL_FLUSH, 0);
	KUNIT_EXPECT_TRUE(test, mock_has_sent(test, active, RDSX_CONTROL_FLUSHED));
}

static struct kunit_case flush_cases[] = {
	KUNIT_CASE(flush_is_needless_after_the_ack),
	KUNIT_CASE(flush_holds_datagrams_until_flushed),
	KUNIT_CASE(flushed_waits_for_a_link_that_was_active),
	KUNIT_CASE(flushed_waits_for_a_link_that_was_only_taken),
	KUNIT_CASE(flushed_does_not_wait_for_a_spare),
	{}
};

static struct kunit_suite flush_suite = {
	.name		= "rdsx_flush",
	.init		= mock_init_requests,
	.test_cases	= flush_cases,
};

kunit_test_suite(flush_suite);
