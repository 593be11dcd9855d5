// SPDX-License-Identifier: GPL-2.0
/* Fair queueing: turns, the window, and cutting datagrams into segments. */
#include "mock.h"

#define BULK	MOCK_LEN_MAX
#define SMALL	64

static struct socket *send_from(struct kunit *test, u16 port, u32 len)
{
	struct socket *sock = mock_bind(test, port);

	KUNIT_ASSERT_EQ(test, mock_send(test, sock, MOCK_PEER_PORT, len), (int)len);
	return sock;
}

static int fair_init(struct kunit *test)
{
	mock_init(test);
	mock_set(test, "fair_queueing", 1);
	/* The setting must hold as soon as a link is up, before the work item has ended. */
	mock_of(test)->open_ms = 50;
	mock_connect(test, MOCK_RDSX);
	return 0;
}

/* Takes what the window allows. Return: the last. */
static struct rdsx_dgram *fill_window(struct kunit *test)
{
	struct rdsx_dgram *dgram, *last = NULL;

	while ((dgram = mock_try_take(test)))
		last = dgram;
	KUNIT_ASSERT_NOT_NULL(test, last);
	return last;
}

/* Takes a segment, which must have the payload from @offset on. */
static struct rdsx_dgram *take_segment(struct kunit *test, u32 offset)
{
	struct rdsx_dgram *segment = mock_try_take(test);
	struct mock *mock = mock_of(test);

	KUNIT_ASSERT_NOT_NULL(test, segment);
	KUNIT_ASSERT_LE(test, offset + segment->hdr.len, BULK);
	KUNIT_EXPECT_EQ(test, segment->hdr.segment & -RDSX_SEGMENT_SLOTS,
			RDSX_SEGMENT | (offset ? 0 : RDSX_SEGMENT_FIRST) |
			(offset + segment->hdr.len == BULK ? RDSX_SEGMENT_LAST : 0));
	rdsx_dgram_read(segment, 0, mock->scratch, segment->hdr.len);
	KUNIT_EXPECT_EQ(test, memcmp(mock->scratch, mock->bytes + offset, segment->hdr.len), 0);
	return segment;
}

/* Sends the rest of a datagram, and acknowledges all but the last segment. Return: that. */
static struct rdsx_dgram *take_rest(struct kunit *test, u32 offset)
{
	for (;;) {
		struct rdsx_dgram *segment = take_segment(test, offset);

		offset += segment->hdr.len;
		if (offset == BULK)
			return segment;
		mock_ack(test, segment->hdr.seq);
	}
}

static void small_passes_bulk_and_a_full_window(struct kunit *test)
{
	int i;

	for (i = 1; i <= 2 * RDSX_SEGMENT_SLOTS; i++)
		send_from(test, MOCK_PORT + i, BULK);
	KUNIT_EXPECT_LT(test, fill_window(test)->hdr.len, BULK);
	KUNIT_EXPECT_TRUE(test, mock_ack_required(test));
	for (i = 0; i < 10; i++) {
		mock_queue(test, SMALL);
		mock_take(test, SMALL);
		KUNIT_EXPECT_NULL(test, mock_try_take(test));
	}
}

static void sockets_share_by_bytes(struct kunit *test)
{
	struct socket *large = mock_bind(test, MOCK_PORT + 1);
	long bytes[2] = {};
	int i;

	for (i = 0; i < 8; i++)
		KUNIT_ASSERT_EQ(test, mock_send(test, large, MOCK_PEER_PORT, BULK), BULK);
	for (i = 0; i < 500; i++)
		mock_queue(test, 1000);
	while (bytes[0] + bytes[1] < SZ_512K) {
		struct rdsx_dgram *dgram = mock_try_take(test);

		KUNIT_ASSERT_NOT_NULL(test, dgram);
		bytes[dgram->hdr.sport - MOCK_PORT] += dgram->hdr.len;
		mock_ack(test, dgram->hdr.seq);
	}
	KUNIT_EXPECT_LT(test, abs(bytes[0] - bytes[1]), SZ_32K);
}

static void more_sockets_than_slots_all_finish(struct kunit *test)
{
	unsigned int i, finished = 0, open = 0;
	struct rdsx_dgram *dgram;

	for (i = 1; i <= 3 * RDSX_SEGMENT_SLOTS; i++)
		send_from(test, MOCK_PORT + i, SZ_32K);
	while ((dgram = mock_try_take(test))) {
		unsigned int slot = BIT(dgram->hdr.segment % RDSX_SEGMENT_SLOTS);

		KUNIT_EXPECT_EQ(test, !(open & slot), !!(dgram->hdr.segment & RDSX_SEGMENT_FIRST));
		open |= slot;
		if (dgram->hdr.segment & RDSX_SEGMENT_LAST) {
			open &= ~slot;
			finished++;
		}
		mock_ack(test, dgram->hdr.seq);
	}
	KUNIT_EXPECT_EQ(test, finished, 3 * RDSX_SEGMENT_SLOTS);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void rnr_goes_back_to_the_refused_segment(struct kunit *test)
{
	struct rdsx_dgram *first, *last;
	u64 seq;

	mock_queue(test, BULK);
	first = take_segment(test, 0);
	mock_rnr(test, take_segment(test, first->hdr.len)->hdr.seq);
	KUNIT_ASSERT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RETRY);
	last = take_rest(test, first->hdr.len);

	mock_rnr(test, last->hdr.seq);
	KUNIT_ASSERT_EQ(test, mock_next_control(test, &seq), RDSX_CONTROL_RETRY);
	mock_ack(test, take_rest(test, BULK - last->hdr.len)->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void reset_begins_afresh_or_retransmits_whole(struct kunit *test)
{
	struct rdsx_dgram *whole;
	u64 seq;

	mock_queue(test, BULK);
	take_segment(test, 0);
	mock_connect(test, MOCK_RDSX);
	seq = take_rest(test, 0)->hdr.seq;

	mock_connect(test, MOCK_RDSX);
	whole = mock_take(test, BULK);
	KUNIT_EXPECT_EQ(test, whole->hdr.seq, seq);
	KUNIT_EXPECT_EQ(test, whole->hdr.flags, RDSX_FLAG_RETRANSMITTED);
	mock_ack(test, seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void older_peer_gets_whole_datagrams_in_turn(struct kunit *test)
{
	mock_of(test)->features = 0;
	mock_connect(test, MOCK_RDSX);
	mock_queue(test, BULK);
	mock_queue(test, BULK);
	mock_ack(test, mock_take(test, BULK)->hdr.seq);
	send_from(test, MOCK_PORT + 1, SMALL);
	mock_take(test, SMALL);
	mock_take(test, BULK);
}

static void turning_it_off_sends_the_rest_whole(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_queue(test, BULK);
	mock_queue(test, SMALL);
	fill_window(test);
	mock_set(test, "fair_queueing", 0);
	MOCK_AWAIT(test, (dgram = mock_try_take(test)));
	KUNIT_EXPECT_EQ(test, dgram->hdr.len, BULK);
	mock_ack(test, mock_take(test, SMALL)->hdr.seq);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static struct kunit_case fair_cases[] = {
	KUNIT_CASE(small_passes_bulk_and_a_full_window),
	KUNIT_CASE(sockets_share_by_bytes),
	KUNIT_CASE(more_sockets_than_slots_all_finish),
	KUNIT_CASE(rnr_goes_back_to_the_refused_segment),
	KUNIT_CASE(reset_begins_afresh_or_retransmits_whole),
	KUNIT_CASE(older_peer_gets_whole_datagrams_in_turn),
	KUNIT_CASE(turning_it_off_sends_the_rest_whole),
	{}
};

static struct kunit_suite fair_suite = {
	.name		= "rdsx_fair",
	.init		= fair_init,
	.test_cases	= fair_cases,
};

kunit_test_suite(fair_suite);
