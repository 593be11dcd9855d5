// SPDX-License-Identifier: GPL-2.0
/* When the peer is asked for an ACK. */
#include "mock.h"

/* Sends one datagram, whose frame asks for an ACK only if @asks. Return: its sequence number. */
static u64 frame(struct kunit *test, u32 len, bool asks)
{
	u64 seq;

	mock_queue(test, len);
	seq = mock_take(test, len)->hdr.seq;
	KUNIT_EXPECT_EQ_MSG(test, mock_ack_required(test), asks, "with %u bytes", len);
	return seq;
}

static void ack_by_count(struct kunit *test)
{
	u32 i;

	mock_set(test, "max_unacked_packets", 3);
	mock_connect(test, MOCK_PLAIN);
	for (i = 1; i <= 8; i++)
		frame(test, i, i % 4 == 0);
}

static void ack_by_bytes(struct kunit *test)
{
	mock_set(test, "max_unacked_bytes", 3000);
	mock_connect(test, MOCK_PLAIN);
	frame(test, 1000, false);
	frame(test, 2000, false);
	frame(test, 1, true);
	frame(test, 3000, false);
	frame(test, 2, true);
}

static void ack_unasked_restarts_the_counts(struct kunit *test)
{
	u32 i;

	mock_set(test, "max_unacked_packets", 1);
	mock_set(test, "max_unacked_bytes", 3000);
	mock_connect(test, MOCK_RDSX);
	for (i = 0; i < 3; i++)
		mock_ack(test, frame(test, 2000 + i, false));
}

static void ack_from_a_half_full_buffer(struct kunit *test)
{
	mock_limit(test, mock_sock(test), SO_SNDBUFFORCE, 8000);
	mock_connect(test, MOCK_RDSX);
	frame(test, 3999, false);
	mock_ack(test, frame(test, 1, true));
	frame(test, 2, false);
}

static void ack_once_in_a_round_trip(struct kunit *test)
{
	u64 before, asked;

	mock_set(test, "max_unacked_packets", 1);
	mock_connect(test, MOCK_RDSX);
	before = frame(test, 1, false);
	asked = frame(test, 2, true);
	frame(test, 3, false);
	frame(test, 4, false);
	/* This is not yet the answer. */
	mock_ack(test, before);
	frame(test, 5, false);
	frame(test, 6, false);
	mock_ack(test, asked);
	frame(test, 7, false);
	frame(test, 8, true);
}

static void ack_for_a_resend(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	frame(test, 1, false);
	mock_connect(test, MOCK_RDSX);
	mock_take(test, 1);
	KUNIT_EXPECT_TRUE(test, mock_ack_required(test));
}

static void ack_probe_fetches_the_rest(struct kunit *test)
{
	u64 asked, last;

	mock_limit(test, mock_sock(test), SO_SNDBUFFORCE, 8000);
	mock_connect(test, MOCK_RDSX);
	frame(test, 1, false);
	KUNIT_EXPECT_FALSE(test, mock_probe_due(test));
	asked = frame(test, 4000, true);
	last = frame(test, 2, false);
	KUNIT_EXPECT_FALSE(test, mock_probe_due(test));

	mock_ack(test, asked);
	KUNIT_EXPECT_TRUE(test, mock_probe_due(test));
	KUNIT_EXPECT_FALSE(test, mock_probe_due(test));
	mock_ack(test, last);
	KUNIT_EXPECT_FALSE(test, mock_probe_due(test));
}

static void ack_probe_after_a_lull(struct kunit *test)
{
	unsigned long start;

	mock_set(test, "ack_delay_ms", 200);
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	start = jiffies;
	mock_take(test, 1);
	MOCK_AWAIT(test, mock_probe_due(test));
	KUNIT_EXPECT_GE(test, jiffies - start, msecs_to_jiffies(200));
}

static void ack_plain_peer_gets_no_probe(struct kunit *test)
{
	struct rdsx_dgram *request;

	mock_set(test, "ack_delay_ms", 20);
	mock_connect(test, MOCK_PLAIN);
	mock_queue(test, 1);
	mock_take(test, 1);
	MOCK_AWAIT(test, rdsx_tx_backlog(mock_link(test)));
	KUNIT_EXPECT_FALSE(test, mock_probe_due(test));

	request = mock_take(test, 0);
	KUNIT_EXPECT_EQ(test, request->hdr.dport, RDSX_PORT_RESERVED);
	KUNIT_EXPECT_TRUE(test, mock_ack_required(test));
	mock_ack(test, request->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void ack_request_ends_with_its_link(struct kunit *test)
{
	mock_set(test, "ack_delay_ms", 20);
	mock_connect(test, MOCK_PLAIN);
	mock_queue(test, 1);
	mock_take(test, 1);
	MOCK_AWAIT(test, rdsx_tx_backlog(mock_link(test)));
	mock_take(test, 0);

	mock_connect(test, MOCK_PLAIN);
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), (size_t)rdsx_bundle_space(1));
}

static struct kunit_case ack_cases[] = {
	KUNIT_CASE(ack_by_count),
	KUNIT_CASE(ack_by_bytes),
	KUNIT_CASE(ack_unasked_restarts_the_counts),
	KUNIT_CASE(ack_from_a_half_full_buffer),
	KUNIT_CASE(ack_once_in_a_round_trip),
	KUNIT_CASE(ack_for_a_resend),
	KUNIT_CASE(ack_probe_fetches_the_rest),
	KUNIT_CASE(ack_probe_after_a_lull),
	KUNIT_CASE(ack_plain_peer_gets_no_probe),
	KUNIT_CASE(ack_request_ends_with_its_link),
	{}
};

static struct kunit_suite ack_suite = {
	.name		= "rdsx_ack",
	.init		= mock_init,
	.test_cases	= ack_cases,
};

kunit_test_suite(ack_suite);
