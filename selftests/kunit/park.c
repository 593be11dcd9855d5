// SPDX-License-Identifier: GPL-2.0
/* Parking the datagrams for a congested port, and sending again after an RNR. */
#include <net/sock.h>

#include "mock.h"

#define OTHER_PORT	(MOCK_PEER_PORT + 1)

static void queue_other(struct kunit *test, u32 len)
{
	KUNIT_ASSERT_EQ(test, mock_send(test, mock_sock(test), OTHER_PORT, len), (int)len);
}

/* Takes the datagrams of these lengths, up to a 0, and finds no more. Return: the last one. */
static struct rdsx_dgram *expect_only(struct kunit *test, const u32 *lens)
{
	struct rdsx_dgram *last = NULL;

	for (; *lens; lens++) {
		u64 before = last ? last->hdr.seq : 0;

		last = mock_take(test, *lens);
		KUNIT_EXPECT_GT(test, last->hdr.seq, before);
	}
	KUNIT_EXPECT_NULL(test, mock_try_take(test));
	KUNIT_EXPECT_EQ(test, rdsx_tx_backlog(mock_link(test)), 0);
	return last;
}

#define EXPECT_ONLY(test, ...)	expect_only(test, (const u32[]){ __VA_ARGS__, 0 })

static void expect_congested(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mock_send(test, mock_sock(test), MOCK_PEER_PORT, 1), -ENOBUFS);
}

static void others_pass_a_congested_port(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	queue_other(test, 2);
	mock_queue(test, 3);
	mock_congest(test, MOCK_PEER_PORT);
	mock_ack(test, EXPECT_ONLY(test, 2)->hdr.seq);
	KUNIT_EXPECT_FALSE(test, mock_all_acked(test));

	queue_other(test, 4);
	mock_congest(test, 0);
	mock_take(test, 1);
	/* A new datagram would otherwise make the port's queue grow without end. */
	expect_congested(test);
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 4);
	mock_congest(test, 0);
	mock_take(test, 3);
	mock_queue(test, 5);
	mock_ack(test, EXPECT_ONLY(test, 5)->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void parked_bytes_leave_the_send_limit(struct kunit *test)
{
	mock_limit(test, mock_sock(test), SO_SNDBUFFORCE, 8000);
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 8000);
	KUNIT_EXPECT_EQ(test, mock_send(test, mock_sock(test), OTHER_PORT, 1), -EAGAIN);
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 0);
	queue_other(test, 8000);

	/* Its ACK must not free the room a second time. */
	mock_congest(test, 0);
	mock_ack(test, mock_take(test, 8000)->hdr.seq);
	KUNIT_EXPECT_EQ(test, mock_send(test, mock_sock(test), OTHER_PORT, 1), -EAGAIN);
}

static void cancel_empties_a_port_queue(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 0);
	mock_cancel(test, mock_sock(test), MOCK_PEER_PORT);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
	expect_congested(test);

	mock_congest(test, 0);
	mock_queue(test, 2);
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 0);
	mock_congest(test, 0);
	mock_cancel(test, mock_sock(test), MOCK_PEER_PORT);
	mock_queue(test, 3);
	EXPECT_ONLY(test, 3);
}

static void parked_orphans_outlast_a_reset(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	mock_take(test, 1);
	mock_queue(test, 2);
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 0);
	sock_reset_flag(mock_sock(test)->sk, SOCK_LINGER);
	mock_close(test, mock_sock(test));

	/* The peer may have the first, so that keeps its number and cannot be parked. */
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_TRUE(test, EXPECT_ONLY(test, 1)->hdr.flags & RDSX_FLAG_RETRANSMITTED);
	mock_congest(test, 0);
	mock_ack(test, EXPECT_ONLY(test, 2)->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void retry(struct kunit *test, u64 seq)
{
	mock_rnr(test, seq);
	KUNIT_ASSERT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RETRY);
}

static void rnr_puts_all_in_flight_back(struct kunit *test)
{
	struct rdsx_dgram *taken;
	u64 refused, last;

	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	mock_queue(test, 2);
	queue_other(test, 3);
	mock_queue(test, 4);
	taken = mock_take(test, 1);
	refused = mock_take(test, 2)->hdr.seq;
	last = mock_take(test, 3)->hdr.seq;
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 0);

	retry(test, refused);
	KUNIT_EXPECT_FALSE(test, queued(taken));
	KUNIT_EXPECT_GT(test, EXPECT_ONLY(test, 3)->hdr.seq, last);
	mock_congest(test, 0);
	EXPECT_ONLY(test, 2, 4);
}

static void cleared_port_does_not_pass_what_an_rnr_put_back(struct kunit *test)
{
	u64 refused;

	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	queue_other(test, 2);
	mock_queue(test, 3);
	refused = mock_take(test, 1)->hdr.seq;
	mock_congest(test, MOCK_PEER_PORT);
	EXPECT_ONLY(test, 2);
	retry(test, refused);
	mock_congest(test, 0);
	EXPECT_ONLY(test, 2, 1, 3);
}

static void rnr_takes_the_numbers_off_retransmissions(struct kunit *test)
{
	u64 first;

	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	mock_queue(test, 2);
	queue_other(test, 3);
	EXPECT_ONLY(test, 1, 2, 3);
	mock_connect(test, MOCK_RDSX);
	mock_congest(test, MOCK_PEER_PORT);
	first = mock_take(test, 1)->hdr.seq;

	retry(test, first);
	KUNIT_EXPECT_EQ(test, EXPECT_ONLY(test, 3)->hdr.flags, 0);
	mock_congest(test, 0);
	KUNIT_EXPECT_GT(test, mock_take(test, 1)->hdr.seq, first + 2);
	EXPECT_ONLY(test, 2);
}

static void bad_rnr_fails_the_link(struct kunit *test)
{
	u64 seq;

	mock_connect(test, MOCK_RDSX);
	mock_queue(test, 1);
	seq = mock_take(test, 1)->hdr.seq;
	mock_rnr(test, seq + 1);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_ACK);

	mock_connect(test, MOCK_RDSX);
	mock_ack(test, mock_take(test, 1)->hdr.seq);
	mock_rnr(test, seq);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_ACK);
}

static struct kunit_case park_cases[] = {
	KUNIT_CASE(others_pass_a_congested_port),
	KUNIT_CASE(parked_bytes_leave_the_send_limit),
	KUNIT_CASE(cancel_empties_a_port_queue),
	KUNIT_CASE(parked_orphans_outlast_a_reset),
	KUNIT_CASE(rnr_puts_all_in_flight_back),
	KUNIT_CASE(cleared_port_does_not_pass_what_an_rnr_put_back),
	KUNIT_CASE(rnr_takes_the_numbers_off_retransmissions),
	KUNIT_CASE(bad_rnr_fails_the_link),
	{}
};

static struct kunit_suite park_suite = {
	.name		= "rdsx_park",
	.init		= mock_init,
	.test_cases	= park_cases,
};

kunit_test_suite(park_suite);
