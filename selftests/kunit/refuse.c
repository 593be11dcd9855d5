// SPDX-License-Identifier: GPL-2.0
/* What a link does when a socket may hold no more, and how segments are joined. */
#include <linux/poll.h>

#include "mock.h"

/* The second datagram congests the port, and two more are taken. */
#define LEN		1500
#define TRUESIZE	SZ_2K
#define LIMIT		2000
#define TAKEN		4
#define OTHER_PORT	(MOCK_PORT + 1)

static void prepare(struct kunit *test, u64 incarnation)
{
	mock_limit(test, mock_sock(test), SO_RCVBUFFORCE, LIMIT);
	mock_set(test, "max_overrun_bytes", 2 * TRUESIZE);
	mock_connect(test, incarnation);
}

/* One list brings a datagram too many, and then one for another port. */
static u64 overrun(struct kunit *test, struct list_head *dgrams)
{
	struct rdsx_dgram_hdr hdr = { .len = LEN, .sport = MOCK_PEER_PORT };

	while (++hdr.seq <= TAKEN + 2) {
		hdr.dport = hdr.seq <= TAKEN + 1 ? MOCK_PORT : OTHER_PORT;
		mock_arrival(test, &hdr, 0, dgrams);
	}
	return mock_rx(test, dgrams);
}

static void expect_refusal(struct kunit *test)
{
	LIST_HEAD(dgrams);

	KUNIT_EXPECT_EQ(test, overrun(test, &dgrams), TAKEN);
	KUNIT_EXPECT_TRUE(test, list_empty(&dgrams));
	KUNIT_EXPECT_EQ(test, mock_deliver(test, OTHER_PORT, TAKEN + 3, 1, 0), 0);
}

static void drain(struct kunit *test, struct socket *sock, int count)
{
	while (count--)
		KUNIT_EXPECT_EQ(test, mock_recv(test, sock), LEN);
	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), -EAGAIN);
}

static void refusal_lasts_from_rnr_to_retry(struct kunit *test)
{
	struct socket *other = mock_bind(test, OTHER_PORT);
	u64 seq;

	prepare(test, MOCK_RDSX);
	expect_refusal(test);
	/* A RETRY that precedes the RNR cannot be its answer. */
	mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_RETRY, 0);
	KUNIT_EXPECT_EQ(test, mock_deliver(test, OTHER_PORT, TAKEN + 4, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RNR);
	KUNIT_EXPECT_EQ(test, seq, TAKEN + 1);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), 0);
	drain(test, other, 0);

	mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_RETRY, 0);
	KUNIT_EXPECT_EQ(test, mock_deliver(test, OTHER_PORT, 100, LEN, 0), 100);
	drain(test, other, 1);
	drain(test, mock_sock(test), TAKEN);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));
}

static void expect_retransmission_taken(struct kunit *test, u64 incarnation)
{
	u64 seq;

	mock_connect(test, incarnation);
	for (seq = TAKEN; seq <= TAKEN + 1; seq++)
		KUNIT_EXPECT_EQ(test, mock_deliver(test, MOCK_PORT, seq, LEN,
						   RDSX_FLAG_RETRANSMITTED), seq);
	drain(test, mock_sock(test), 1);
}

static void refused_datagram_is_no_duplicate(struct kunit *test)
{
	prepare(test, MOCK_RDSX);
	expect_refusal(test);
	drain(test, mock_sock(test), TAKEN);
	expect_retransmission_taken(test, MOCK_RDSX);
}

static void expect_reset_when_clear(struct kunit *test, u64 incarnation)
{
	u64 seq;

	mock_of(test)->features = 0;
	prepare(test, incarnation);
	expect_refusal(test);
	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), 0);
	/* ACKs are still read. */
	mock_queue(test, 1);
	mock_ack(test, mock_take(test, 1)->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
	mock_sleep(test, 50);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));

	drain(test, mock_sock(test), TAKEN);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_RNR);
	expect_retransmission_taken(test, incarnation);
}

static void older_peer_is_reset_when_the_port_clears(struct kunit *test)
{
	expect_reset_when_clear(test, MOCK_RDSX);
}

static void plain_peer_is_reset_when_the_port_clears(struct kunit *test)
{
	expect_reset_when_clear(test, MOCK_PLAIN);
}

static void older_peer_is_reset_when_the_limit_rises(struct kunit *test)
{
	prepare(test, MOCK_PLAIN);
	expect_refusal(test);
	mock_set(test, "max_overrun_bytes", SZ_1M);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_RNR);
}

static void peer_without_acks_loses_nothing(struct kunit *test)
{
	struct socket *other = mock_bind(test, OTHER_PORT);
	LIST_HEAD(dgrams);

	mock_of(test)->trans.plain_has_no_acks = true;
	prepare(test, MOCK_PLAIN);
	mock_congest(test, MOCK_PEER_PORT);
	KUNIT_EXPECT_EQ(test, overrun(test, &dgrams), TAKEN);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&dgrams), 2);
	/* The map that clears the peer's port would not be read. */
	mock_queue(test, 1);

	KUNIT_EXPECT_EQ(test, mock_rx(test, &dgrams), 0);
	drain(test, mock_sock(test), TAKEN);
	KUNIT_EXPECT_EQ(test, mock_rx(test, &dgrams), TAKEN + 2);
	KUNIT_EXPECT_FALSE(test, mock_link(test)->refusing);
	drain(test, mock_sock(test), 1);
	drain(test, other, 1);
}

static void retry(struct kunit *test)
{
	u64 seq;

	KUNIT_EXPECT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RNR);
	mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_RETRY, 0);
}

static int congested_ports(struct kunit *test)
{
	__be16 port;

	return rdsx_tx_cong_ports(mock_link(test), &port, 1);
}

static void reader_gets_one_datagram_at_a_time_past_the_host_limit(struct kunit *test)
{
	struct socket *sock = mock_sock(test);

	mock_set(test, "max_recv_bytes", 0);
	mock_connect(test, MOCK_RDSX);
	/* Nothing shows yet that the socket is read. */
	KUNIT_EXPECT_EQ(test, mock_deliver(test, MOCK_PORT, 1, SZ_16K, 0), 0);
	KUNIT_EXPECT_EQ(test, congested_ports(test), 1);
	retry(test);
	KUNIT_EXPECT_TRUE(test, sock->ops->poll(NULL, sock, NULL) & EPOLLIN);
	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), -EAGAIN);
	KUNIT_EXPECT_FALSE(test, sock->ops->poll(NULL, sock, NULL) & EPOLLIN);
	KUNIT_EXPECT_EQ(test, congested_ports(test), 0);

	KUNIT_EXPECT_EQ(test, mock_deliver(test, MOCK_PORT, 2, SZ_16K, 0), 2);
	KUNIT_EXPECT_EQ(test, mock_deliver(test, MOCK_PORT, 3, SZ_16K, 0), 0);
	KUNIT_EXPECT_EQ(test, congested_ports(test), 1);
	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), SZ_16K);
	KUNIT_EXPECT_EQ(test, congested_ports(test), 0);
}

static u64 segment(struct kunit *test, u64 seq, u8 bits, u32 offset, u32 len)
{
	struct rdsx_dgram_hdr hdr = {
		.seq = seq, .len = len, .sport = MOCK_PEER_PORT, .dport = MOCK_PORT,
		.segment = RDSX_SEGMENT | bits,
	};
	LIST_HEAD(dgrams);

	mock_arrival(test, &hdr, offset, &dgrams);
	return mock_rx(test, &dgrams);
}

static void segments_are_joined_by_slot(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	/* The sender gives this one up. */
	segment(test, 1, RDSX_SEGMENT_FIRST | 3, 9, SZ_4K);
	segment(test, 2, RDSX_SEGMENT_FIRST | 3, 0, SZ_8K);
	segment(test, 3, RDSX_SEGMENT_FIRST | 7, 0, SZ_4K);
	mock_deliver(test, MOCK_PORT, 4, 5, 0);
	segment(test, 5, 3, SZ_8K, SZ_4K);
	segment(test, 6, RDSX_SEGMENT_LAST | 7, SZ_4K, 1);
	KUNIT_EXPECT_EQ(test, segment(test, 7, RDSX_SEGMENT_LAST | 3, 3 * SZ_4K, SZ_4K), 7);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), 5);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), SZ_4K + 1);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), SZ_16K);
	drain(test, mock_sock(test), 0);
}

static void segments_outlast_a_refusal_of_the_last(struct kunit *test)
{
	prepare(test, MOCK_RDSX);
	mock_deliver(test, MOCK_PORT, 1, LIMIT + 1, 0);
	segment(test, 2, RDSX_SEGMENT_FIRST, 0, SZ_8K);
	KUNIT_EXPECT_EQ(test, segment(test, 3, RDSX_SEGMENT_LAST, SZ_8K, 1), 0);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), LIMIT + 1);
	retry(test);
	KUNIT_EXPECT_EQ(test, segment(test, 4, RDSX_SEGMENT_LAST, SZ_8K, 1), 4);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), SZ_8K + 1);
}

static void expect_bad_segment(struct kunit *test, u64 seq, u8 bits, u32 len)
{
	KUNIT_EXPECT_EQ(test, segment(test, seq, bits, 0, len), 0);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_FRAME);
	mock_connect(test, MOCK_RDSX);
}

static void bad_segments_fail_the_link(struct kunit *test)
{
	u64 seq = 1;

	mock_connect(test, MOCK_RDSX);
	expect_bad_segment(test, seq++, RDSX_SEGMENT_LAST, 1);
	expect_bad_segment(test, seq++, RDSX_SEGMENT_FIRST, SZ_4K - 1);

	segment(test, seq++, RDSX_SEGMENT_FIRST, 0, SZ_4K);
	mock_connect(test, MOCK_RDSX);
	expect_bad_segment(test, seq++, RDSX_SEGMENT_LAST, 1);

	for (seq = 100; seq < 100 + RDSX_DGRAM_MAX / MOCK_LEN_MAX; seq++)
		segment(test, seq, seq == 100 ? RDSX_SEGMENT_FIRST : 0, 0, MOCK_LEN_MAX);
	expect_bad_segment(test, seq, RDSX_SEGMENT_LAST, 1);
	drain(test, mock_sock(test), 0);
}

static struct kunit_case refuse_cases[] = {
	KUNIT_CASE(refusal_lasts_from_rnr_to_retry),
	KUNIT_CASE(refused_datagram_is_no_duplicate),
	KUNIT_CASE(older_peer_is_reset_when_the_port_clears),
	KUNIT_CASE(plain_peer_is_reset_when_the_port_clears),
	KUNIT_CASE(older_peer_is_reset_when_the_limit_rises),
	KUNIT_CASE(peer_without_acks_loses_nothing),
	KUNIT_CASE(reader_gets_one_datagram_at_a_time_past_the_host_limit),
	KUNIT_CASE(segments_are_joined_by_slot),
	KUNIT_CASE(segments_outlast_a_refusal_of_the_last),
	KUNIT_CASE(bad_segments_fail_the_link),
	{}
};

static struct kunit_suite refuse_suite = {
	.name		= "rdsx_refuse",
	.init		= mock_init,
	.test_cases	= refuse_cases,
};

kunit_test_suite(refuse_suite);
