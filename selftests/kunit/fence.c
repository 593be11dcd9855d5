// SPDX-License-Identifier: GPL-2.0
/* Datagrams that wait for RDMA operations, and those that pass them. The case plays the device. */
#include <net/rdsx/rdma.h>
#include <net/sock.h>

#include "mock.h"

#define OTHER_PORT	(MOCK_PEER_PORT + 1)

static int init(struct kunit *test)
{
	/* The cases make no MR and no atomic, so the core calls none of these. */
	static const struct rdsx_mr_ops mr_ops;
	int err = mock_init(test);

	if (err)
		return err;
	mock_of(test)->trans.mr_ops = &mr_ops;
	return 0;
}

static void queue_read(struct kunit *test, u32 len)
{
	mock_queue_op(test, MOCK_PEER_PORT, len, 0);
}

static void queue_write(struct kunit *test, u32 len)
{
	mock_queue_op(test, MOCK_PEER_PORT, len, RDS_RDMA_READWRITE);
}

/* Return: a reference to the next datagram whose operations are due. It must have @len bytes. */
static struct rdsx_dgram *begin(struct kunit *test, u32 len)
{
	struct rdsx_dgram *dgram;

	KUNIT_ASSERT_TRUE(test, rdsx_tx_rdma_due(mock_link(test)));
	dgram = mock_try_begin_ops(test);
	KUNIT_ASSERT_NOT_NULL(test, dgram);
	KUNIT_EXPECT_EQ(test, dgram->hdr.len, len);
	return dgram;
}

static void expect_no_dgram(struct kunit *test)
{
	KUNIT_EXPECT_NULL(test, mock_try_take(test));
}

static void expect_idle(struct kunit *test)
{
	expect_no_dgram(test);
	KUNIT_EXPECT_FALSE(test, rdsx_tx_rdma_due(mock_link(test)));
}

/* Sends the next datagram, which must be the one of @len bytes. Return: its sequence number. */
static u64 take(struct kunit *test, u32 len)
{
	struct rdsx_dgram *dgram = mock_take(test, len);
	u64 seq = dgram->hdr.seq;

	/* The socket's close would wait for this reference. */
	mock_let_go(test, dgram);
	return seq;
}

static void expect_last(struct kunit *test, u32 len)
{
	mock_ack(test, take(test, len));
	expect_idle(test);
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), 0);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void reads_overlap_and_others_pass(struct kunit *test)
{
	struct socket *other = mock_bind(test, MOCK_PORT + 1);
	struct rdsx_dgram *first, *second;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	mock_queue(test, 2);
	queue_read(test, 3);
	KUNIT_ASSERT_EQ(test, mock_send(test, other, MOCK_PEER_PORT, 4), 4);
	take(test, 4);
	expect_no_dgram(test);
	first = begin(test, 1);
	second = begin(test, 3);
	mock_queue(test, 5);
	expect_idle(test);

	mock_end_ops(test, second);
	expect_idle(test);
	mock_end_ops(test, first);
	take(test, 1);
	take(test, 2);
	take(test, 3);
	expect_last(test, 5);
}

static void reads_overlap_with_fair_queueing(struct kunit *test)
{
	mock_set(test, "fair_queueing", 1);
	reads_overlap_and_others_pass(test);
}

static void a_write_overlaps_no_read(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	queue_write(test, 2);
	queue_read(test, 3);
	expect_no_dgram(test);
	dgram = begin(test, 1);
	expect_idle(test);
	mock_end_ops(test, dgram);
	take(test, 1);

	dgram = begin(test, 2);
	expect_idle(test);
	mock_end_ops(test, dgram);
	take(test, 2);
	mock_end_ops(test, begin(test, 3));
	expect_last(test, 3);
}

static void nothing_begins_for_a_congested_port(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	mock_queue(test, 2);
	KUNIT_ASSERT_EQ(test, mock_send(test, mock_sock(test), OTHER_PORT, 3), 3);
	mock_congest(test, MOCK_PEER_PORT);
	take(test, 3);
	expect_idle(test);

	mock_congest(test, 0);
	expect_no_dgram(test);
	mock_end_ops(test, begin(test, 1));
	take(test, 1);
	expect_last(test, 2);
}

static void a_port_that_congests_gets_only_what_has_begun(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	KUNIT_ASSERT_EQ(test, mock_send(test, mock_sock(test), OTHER_PORT, 2), 2);
	queue_write(test, 3);
	expect_no_dgram(test);
	dgram = begin(test, 1);
	mock_congest(test, MOCK_PEER_PORT);
	mock_end_ops(test, dgram);
	take(test, 1);
	take(test, 2);
	KUNIT_EXPECT_NULL(test, mock_try_begin_ops(test));
	expect_idle(test);

	mock_congest(test, 0);
	expect_no_dgram(test);
	mock_end_ops(test, begin(test, 3));
	expect_last(test, 3);
}

static void a_port_that_congests_gets_no_further_read(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	queue_read(test, 2);
	mock_queue(test, 3);
	expect_no_dgram(test);
	dgram = begin(test, 1);
	mock_congest(test, MOCK_PEER_PORT);
	KUNIT_EXPECT_NULL(test, mock_try_begin_ops(test));
	mock_end_ops(test, dgram);
	take(test, 1);
	KUNIT_EXPECT_NULL(test, mock_try_begin_ops(test));
	expect_idle(test);

	mock_congest(test, 0);
	expect_no_dgram(test);
	mock_end_ops(test, begin(test, 2));
	take(test, 2);
	expect_last(test, 3);
}

static void an_rnr_keeps_the_order_and_repeats_no_operation(struct kunit *test)
{
	struct rdsx_dgram *dgram;
	u64 seq;

	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	queue_read(test, 2);
	mock_queue(test, 3);
	seq = take(test, 1);
	expect_no_dgram(test);
	dgram = begin(test, 2);

	mock_congest(test, MOCK_PEER_PORT);
	mock_rnr(test, seq);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RETRY);
	expect_idle(test);
	mock_congest(test, 0);
	take(test, 1);
	expect_idle(test);
	mock_end_ops(test, dgram);
	take(test, 2);
	expect_last(test, 3);
}

static void a_port_that_congests_gets_what_lies_between_reads(struct kunit *test)
{
	struct rdsx_dgram *first, *second;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	mock_queue(test, 2);
	queue_read(test, 3);
	mock_queue(test, 4);
	expect_no_dgram(test);
	first = begin(test, 1);
	second = begin(test, 3);
	mock_congest(test, MOCK_PEER_PORT);
	mock_end_ops(test, first);
	mock_end_ops(test, second);
	take(test, 1);
	take(test, 2);
	take(test, 3);
	expect_idle(test);

	mock_congest(test, 0);
	expect_last(test, 4);
}

struct closer {
	struct work_struct	work;
	struct kunit		*test;
};

static void close_work(struct work_struct *work)
{
	struct kunit *test = container_of(work, struct closer, work)->test;

	mock_close(test, mock_sock(test));
}

KUNIT_DEFINE_ACTION_WRAPPER(flush_closer, flush_work, struct work_struct *);

/* Return: a work item that closes the socket, and leaves orphans. */
static struct work_struct *start_close(struct kunit *test)
{
	struct closer *closer = kunit_kzalloc(test, sizeof(*closer), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, closer);
	closer->test = test;
	INIT_WORK(&closer->work, close_work);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, flush_closer, &closer->work), 0);
	sock_reset_flag(mock_sock(test)->sk, SOCK_LINGER);
	queue_work(system_long_wq, &closer->work);
	return &closer->work;
}

static void an_rnr_during_close_resets_no_link(struct kunit *test)
{
	struct work_struct *closing;
	u64 seq;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	mock_queue(test, 2);
	expect_no_dgram(test);
	mock_end_ops(test, begin(test, 1));
	seq = take(test, 1);
	closing = start_close(test);
	mock_sleep(test, 200);
	KUNIT_EXPECT_TRUE(test, work_busy(closing));

	mock_congest(test, MOCK_PEER_PORT);
	mock_rnr(test, seq);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RETRY);
	expect_idle(test);
	MOCK_AWAIT(test, !work_busy(closing));
	KUNIT_EXPECT_EQ(test, mock_of(test)->reason, RDSX_REASON_NONE);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));
	mock_congest(test, 0);
	expect_idle(test);
}

static void a_reset_drops_only_what_has_begun(struct kunit *test)
{
	u64 seq;

	mock_connect(test, MOCK_RDSX);
	queue_read(test, 1);
	mock_queue(test, 2);
	queue_read(test, 3);
	expect_no_dgram(test);
	rdsx_dgram_put(begin(test, 1));

	mock_connect(test, MOCK_RDSX);
	/* The link has ended inside an operation, though it had sent no datagram. */
	expect_idle(test);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_FLUSH);
	mock_tell(test, RDSX_CONTROL_FLUSHED, 0);
	MOCK_AWAIT(test, !READ_ONCE(mock_link(test)->stopped));
	take(test, 2);
	expect_no_dgram(test);
	mock_end_ops(test, begin(test, 3));
	expect_last(test, 3);
}

static void a_cancel_lets_the_rest_go(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	mock_queue_op(test, OTHER_PORT, 1, 0);
	mock_queue(test, 2);
	queue_write(test, 3);
	expect_no_dgram(test);

	mock_cancel(test, mock_sock(test), OTHER_PORT);
	KUNIT_EXPECT_FALSE(test, rdsx_tx_rdma_due(mock_link(test)));
	take(test, 2);
	mock_end_ops(test, begin(test, 3));
	expect_last(test, 3);
}

static struct kunit_case fence_cases[] = {
	KUNIT_CASE(reads_overlap_and_others_pass),
	KUNIT_CASE(reads_overlap_with_fair_queueing),
	KUNIT_CASE(a_write_overlaps_no_read),
	KUNIT_CASE(nothing_begins_for_a_congested_port),
	KUNIT_CASE(a_port_that_congests_gets_only_what_has_begun),
	KUNIT_CASE(a_port_that_congests_gets_no_further_read),
	KUNIT_CASE(an_rnr_keeps_the_order_and_repeats_no_operation),
	KUNIT_CASE(a_port_that_congests_gets_what_lies_between_reads),
	KUNIT_CASE(an_rnr_during_close_resets_no_link),
	KUNIT_CASE(a_reset_drops_only_what_has_begun),
	KUNIT_CASE(a_cancel_lets_the_rest_go),
	{}
};

static struct kunit_suite fence_suite = {
	.name		= "rdsx_fence",
	.init		= init,
	.test_cases	= fence_cases,
};

kunit_test_suite(fence_suite);
