// SPDX-License-Identifier: GPL-2.0
/* RDMA operations that a CPU does. The case plays the owner, or in the last ones the requester. */
#include <net/rdsx/rdma.h>

#include "mock.h"

#define SETTLE_MS	50

static struct rdsx_dgram *try_message(struct kunit *test)
{
	struct rdsx_link *link = mock_link(test);
	struct rdsx_dgram *message;

	local_bh_disable();
	message = rdsx_tx_next_transfer(link);
	local_bh_enable();
	return message;
}

/* Sends @count messages, whose source port must be @sport. No other may follow. */
static void expect_messages(struct kunit *test, unsigned int count, u16 sport)
{
	struct rdsx_dgram *message;

	while (count--) {
		MOCK_AWAIT(test, (message = try_message(test)));
		KUNIT_EXPECT_EQ(test, message->hdr.sport, sport);
		rdsx_dgram_put(message);
	}
	mock_sleep(test, SETTLE_MS);
	KUNIT_EXPECT_NULL(test, try_message(test));
}

static void expect_reads(struct kunit *test, unsigned int count)
{
	KUNIT_EXPECT_NULL(test, mock_try_take(test));
	expect_messages(test, count, RDSX_RDMA_READ + 1);
}

static void arrives(struct kunit *test, u16 sport, u16 dport, u32 len)
{
	struct rdsx_dgram_hdr hdr = {
		.len = len, .sport = sport, .dport = dport, .flags = RDSX_FLAG_TRANSFER,
	};
	struct rdsx_link *link = mock_link(test);
	struct rdsx_dgram *message = rdsx_dgram_alloc(&hdr, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, message);
	while (message->filled < len) {
		u32 part = min_t(u32, len - message->filled, MOCK_LEN_MAX);

		KUNIT_ASSERT_EQ(test, rdsx_dgram_append(message, mock_of(test)->bytes, part), part);
	}
	local_bh_disable();
	rdsx_rx_transfer(link, message);
	local_bh_enable();
}

static void result_arrives(struct kunit *test)
{
	arrives(test, RDSX_TRANSFER_RESULT, 0, MOCK_OP_BYTES);
}

/* No MR has its key. */
static void write_arrives(struct kunit *test, u32 len)
{
	arrives(test, RDSX_RDMA_WRITE + 1, MOCK_PORT, len);
}

static void expect_dgram(struct kunit *test, u32 len)
{
	struct rdsx_dgram *dgram;

	MOCK_AWAIT(test, (dgram = mock_try_take(test)));
	KUNIT_EXPECT_EQ(test, dgram->hdr.len, len);
	mock_ack(test, dgram->hdr.seq);
	/* The socket's close would wait for this reference. */
	mock_let_go(test, dgram);
}

static void queue_reads(struct kunit *test, unsigned int count)
{
	u32 len;

	mock_connect(test, MOCK_RDSX);
	for (len = 1; len <= count; len++)
		mock_queue_op(test, MOCK_PEER_PORT, len, 0);
}

static void reads_overlap_up_to_the_depth(struct kunit *test)
{
	u32 len;

	queue_reads(test, RDSX_TRANSFER_DEPTH + 1);
	expect_reads(test, RDSX_TRANSFER_DEPTH);
	result_arrives(test);
	expect_dgram(test, 1);
	expect_reads(test, 1);
	for (len = 2; len <= RDSX_TRANSFER_DEPTH + 1; len++)
		result_arrives(test);
	for (len = 2; len <= RDSX_TRANSFER_DEPTH + 1; len++)
		expect_dgram(test, len);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void a_refusal_drops_only_its_datagram(struct kunit *test)
{
	queue_reads(test, 3);
	expect_reads(test, 3);
	result_arrives(test);
	arrives(test, RDSX_TRANSFER_RESULT, RDS_RDMA_REMOTE_ERROR, 0);
	result_arrives(test);
	expect_dgram(test, 1);
	expect_dgram(test, 3);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void a_reset_drops_only_what_was_asked(struct kunit *test)
{
	queue_reads(test, RDSX_TRANSFER_DEPTH + 1);
	expect_reads(test, RDSX_TRANSFER_DEPTH);
	mock_connect(test, MOCK_RDSX);
	expect_reads(test, 1);
	result_arrives(test);
	expect_dgram(test, RDSX_TRANSFER_DEPTH + 1);
	KUNIT_EXPECT_TRUE(test, mock_all_acked(test));
}

static void a_result_too_many_ends_the_link(struct kunit *test)
{
	queue_reads(test, 2);
	expect_reads(test, 2);
	result_arrives(test);
	result_arrives(test);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));
	result_arrives(test);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_FRAME);
}

static void the_owner_takes_requests_up_to_the_depth(struct kunit *test)
{
	int i;

	mock_connect(test, MOCK_RDSX);
	for (i = 0; i < RDSX_TRANSFER_DEPTH; i++)
		write_arrives(test, 1);
	expect_messages(test, RDSX_TRANSFER_DEPTH, RDSX_TRANSFER_RESULT);
	for (i = 0; i < RDSX_TRANSFER_DEPTH; i++)
		write_arrives(test, 1);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));
	write_arrives(test, 1);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_FRAME);
}

/* The first result never leaves, so the later requests stay queued. */
static void the_owner_holds_at_most_one_mib(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	write_arrives(test, 0);
	write_arrives(test, RDSX_DGRAM_MAX - 1);
	write_arrives(test, 1);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(mock_link(test)));
	write_arrives(test, 1);
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_BAD_FRAME);
}

static struct kunit_case transfer_cases[] = {
	KUNIT_CASE(reads_overlap_up_to_the_depth),
	KUNIT_CASE(a_refusal_drops_only_its_datagram),
	KUNIT_CASE(a_reset_drops_only_what_was_asked),
	KUNIT_CASE(a_result_too_many_ends_the_link),
	KUNIT_CASE(the_owner_takes_requests_up_to_the_depth),
	KUNIT_CASE(the_owner_holds_at_most_one_mib),
	{}
};

static struct kunit_suite transfer_suite = {
	.name		= "rdsx_transfer",
	.init		= mock_init,
	.test_cases	= transfer_cases,
};

kunit_test_suite(transfer_suite);
