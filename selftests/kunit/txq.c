// SPDX-License-Identifier: GPL-2.0
/* The send queue: what leaves it, in which order, and what it keeps. */
#include "mock.h"

static bool flagged(const struct rdsx_dgram *dgram)
{
	return dgram->hdr.flags & RDSX_FLAG_RETRANSMITTED;
}

static struct rdsx_dgram *begin(struct kunit *test, u32 len)
{
	mock_queue(test, len);
	return mock_take(test, len);
}

static void txq_keeps_order(struct kunit *test)
{
	static const u32 lens[] = { 5, 0, MOCK_LEN_MAX, 1, 5000 };
	size_t i, backlog = 0;
	u64 last = 0;

	for (i = 0; i < ARRAY_SIZE(lens); i++) {
		mock_queue(test, lens[i]);
		backlog += rdsx_bundle_space(lens[i]);
	}
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), backlog);
	for (i = 0; i < ARRAY_SIZE(lens); i++) {
		const struct rdsx_dgram *dgram = mock_take(test, lens[i]);

		KUNIT_EXPECT_GT(test, dgram->hdr.seq, last);
		KUNIT_EXPECT_EQ(test, dgram->hdr.sport, MOCK_PORT);
		KUNIT_EXPECT_EQ(test, dgram->hdr.dport, MOCK_PEER_PORT);
		KUNIT_EXPECT_FALSE(test, flagged(dgram));
		last = dgram->hdr.seq;
	}
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), 0);
}

static void txq_kicks_unless_held(struct kunit *test)
{
	atomic_t *kicks = &mock_of(test)->kicks;

	mock_connect(test, MOCK_RDSX);
	begin(test, 100);
	KUNIT_EXPECT_EQ(test, atomic_read(kicks), 1);
	rdsx_tx_hold(mock_link(test), 2 * rdsx_bundle_space(100));
	mock_queue(test, 100);
	KUNIT_EXPECT_EQ(test, atomic_read(kicks), 1);
	mock_queue(test, 100);
	KUNIT_EXPECT_EQ(test, atomic_read(kicks), 2);

	/* Looking at the queue ends the hold. */
	mock_take(test, 100);
	mock_queue(test, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(kicks), 3);
}

static void txq_ack_frees_the_prefix(struct kunit *test)
{
	struct rdsx_dgram *sent[5];
	int i;

	mock_connect(test, MOCK_RDSX);
	for (i = 0; i < ARRAY_SIZE(sent); i++)
		sent[i] = begin(test, 10 + i);
	mock_ack(test, sent[2]->hdr.seq);
	/* One that was overtaken, and one that says nothing. */
	mock_ack(test, sent[0]->hdr.seq);
	mock_ack(test, 0);
	for (i = 0; i < ARRAY_SIZE(sent); i++)
		KUNIT_EXPECT_EQ_MSG(test, queued(sent[i]), i > 2, "datagram %d", i);
	KUNIT_EXPECT_TRUE(test, rdsx_tx_in_flight(mock_link(test)));
	KUNIT_EXPECT_FALSE(test, mock_all_acked(test));

	mock_ack(test, sent[4]->hdr.seq);
	KUNIT_EXPECT_FALSE(test, queued(sent[3]) || queued(sent[4]));
	KUNIT_EXPECT_FALSE(test, rdsx_tx_in_flight(mock_link(test)));
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void txq_ack_frees_send_space(struct kunit *test)
{
	struct socket *sock = mock_sock(test);
	struct rdsx_dgram *first;

	mock_limit(test, sock, SO_SNDBUFFORCE, 8000);
	mock_connect(test, MOCK_RDSX);
	first = begin(test, 3000);
	begin(test, 5000);
	KUNIT_EXPECT_EQ(test, mock_send(test, sock, MOCK_PEER_PORT, 1), -EAGAIN);
	mock_ack(test, first->hdr.seq);
	mock_queue(test, 2999);
	mock_queue(test, 1);
	KUNIT_EXPECT_EQ(test, mock_send(test, sock, MOCK_PEER_PORT, 1), -EAGAIN);
}

static void txq_ack_beyond_begun_fails_the_link(struct kunit *test)
{
	struct rdsx_dgram *first;

	mock_connect(test, MOCK_RDSX);
	first = begin(test, 1);
	mock_queue(test, 2);
	mock_ack(test, first->hdr.seq + 1);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_ACK);

	mock_connect(test, MOCK_RDSX);
	mock_take(test, 1);
	mock_take(test, 2);
}

static void txq_ack_for_an_earlier_link_fails_the_link(struct kunit *test)
{
	struct rdsx_dgram *first;

	mock_connect(test, MOCK_RDSX);
	first = begin(test, 1);
	mock_connect(test, MOCK_RDSX);
	mock_ack(test, first->hdr.seq);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_ACK);
	KUNIT_EXPECT_TRUE(test, queued(first));
}

/* Leaves 1 acknowledged, 2 and 3 sent, and 4 unsent. Return: the sequence number of 2. */
static u64 leave_a_mixed_queue(struct kunit *test)
{
	u64 last_acked, seq;

	mock_connect(test, MOCK_RDSX);
	last_acked = begin(test, 1)->hdr.seq;
	seq = begin(test, 2)->hdr.seq;
	begin(test, 3);
	mock_queue(test, 4);
	mock_ack(test, last_acked);
	WRITE_ONCE(mock_of(test)->answers, true);
	return seq;
}

/* The core must reconnect by itself, and go on where the last link stopped. */
static void expect_resend(struct kunit *test, u64 seq)
{
	struct rdsx_dgram *dgram;
	u32 len;

	mock_await_link(test, 2);
	KUNIT_EXPECT_FALSE(test, mock_link(test)->passive);
	KUNIT_EXPECT_FALSE(test, rdsx_tx_in_flight(mock_link(test)));
	for (len = 2; len <= 4; len++) {
		dgram = mock_take(test, len);
		KUNIT_EXPECT_EQ(test, dgram->hdr.seq, seq + len - 2);
		KUNIT_EXPECT_EQ_MSG(test, flagged(dgram), len < 4, "datagram %u", len);
	}
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), 0);
}

static void txq_resends_flagged_after_a_failure(struct kunit *test)
{
	u64 seq = leave_a_mixed_queue(test);

	rdsx_link_fail(mock_link(test), RDSX_REASON_IO_ERROR);
	expect_resend(test, seq);
	KUNIT_EXPECT_EQ(test, mock_of(test)->reason, RDSX_REASON_IO_ERROR);
}

static void txq_survives_the_transport(struct kunit *test)
{
	u64 seq = leave_a_mixed_queue(test);
	u64 incarnation = rdsx_link_incarnation(mock_link(test));

	mock_unregister(test);
	KUNIT_EXPECT_NULL(test, mock_of(test)->link);
	KUNIT_EXPECT_EQ(test, mock_of(test)->reason, RDSX_REASON_UNLOAD);
	/* Long enough for connect attempts that find no transport. */
	mock_sleep(test, 100);
	mock_register(test);
	expect_resend(test, seq);
	KUNIT_EXPECT_EQ(test, rdsx_link_incarnation(mock_link(test)), incarnation);
}

static void txq_fills_without_a_transport(struct kunit *test)
{
	mock_unregister(test);
	mock_queue(test, 7);
	mock_sleep(test, 100);
	WRITE_ONCE(mock_of(test)->answers, true);
	mock_register(test);
	mock_await_link(test, 1);
	KUNIT_EXPECT_FALSE(test, flagged(mock_take(test, 7)));
}

static void txq_cancel_picks_socket_and_port(struct kunit *test)
{
	struct socket *other = mock_bind(test, MOCK_PORT + 1);
	struct rdsx_dgram *last_sent;

	mock_connect(test, MOCK_RDSX);
	last_sent = begin(test, 1);
	KUNIT_ASSERT_EQ(test, mock_send(test, other, MOCK_PEER_PORT, 2), 2);
	mock_queue(test, 3);
	KUNIT_ASSERT_EQ(test, mock_send(test, mock_sock(test), MOCK_PEER_PORT + 1, 4), 4);
	mock_cancel(test, mock_sock(test), MOCK_PEER_PORT);
	KUNIT_EXPECT_FALSE(test, queued(last_sent));

	/* What was sent may still arrive, so its ACK is no fault. */
	mock_ack(test, last_sent->hdr.seq);
	KUNIT_ASSERT_FALSE(test, rdsx_link_failed(mock_link(test)));
	mock_take(test, 2);
	mock_take(test, 4);
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), 0);
}

static void txq_cancel_frees_send_space(struct kunit *test)
{
	struct socket *sock = mock_sock(test);

	mock_limit(test, sock, SO_SNDBUFFORCE, 8000);
	mock_connect(test, MOCK_RDSX);
	begin(test, 4000);
	mock_queue(test, 4000);
	mock_cancel(test, sock, MOCK_PEER_PORT);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
	mock_queue(test, 7999);
	mock_queue(test, 1);
	KUNIT_EXPECT_EQ(test, mock_send(test, sock, MOCK_PEER_PORT, 1), -EAGAIN);
}

static struct kunit_case txq_cases[] = {
	KUNIT_CASE(txq_keeps_order),
	KUNIT_CASE(txq_kicks_unless_held),
	KUNIT_CASE(txq_ack_frees_the_prefix),
	KUNIT_CASE(txq_ack_frees_send_space),
	KUNIT_CASE(txq_ack_beyond_begun_fails_the_link),
	KUNIT_CASE(txq_ack_for_an_earlier_link_fails_the_link),
	KUNIT_CASE(txq_resends_flagged_after_a_failure),
	KUNIT_CASE(txq_survives_the_transport),
	KUNIT_CASE(txq_fills_without_a_transport),
	KUNIT_CASE(txq_cancel_picks_socket_and_port),
	KUNIT_CASE(txq_cancel_frees_send_space),
	{}
};

static struct kunit_suite txq_suite = {
	.name		= "rdsx_txq",
	.init		= mock_init,
	.test_cases	= txq_cases,
};

kunit_test_suite(txq_suite);
