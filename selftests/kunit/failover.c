// SPDX-License-Identifier: GPL-2.0
/* Spares, the switch from one link to the next, and the requests that must be refused. */
#include <net/rdsx/rdma.h>

#include "mock.h"

#define OLD_SEQ		100
/* A path may have so many links that have not closed before it takes no request. */
#define CLOSING_MAX	8

static void failover_sends_nothing_before_the_peers_take(struct kunit *test)
{
	struct mock_req *req = mock_accepted(test, MOCK_JOIN);

	KUNIT_ASSERT_TRUE(test, mock_has_sent(test, req, RDSX_CONTROL_TAKE));
	KUNIT_EXPECT_FALSE(test, mock_all_acked(test));
	mock_queue(test, 10);
	mock_settle(test, req);
	KUNIT_ASSERT_NULL(test, mock_try_take(test));
	KUNIT_EXPECT_FALSE(test, rdsx_tx_cong_map_due(req->link));

	mock_tell(test, RDSX_CONTROL_TAKE, req->take);
	mock_settle(test, req);
	KUNIT_EXPECT_TRUE(test, rdsx_tx_cong_map_due(req->link));
	mock_take(test, 10);
}

/* A request arrives to WRITE with a key that no MR has. */
static void transfer_arrives(struct kunit *test)
{
	struct rdsx_dgram_hdr hdr = {
		.seq = 1ULL << 32, .sport = RDSX_RDMA_WRITE + 1, .dport = MOCK_PORT,
		.flags = RDSX_FLAG_TRANSFER,
	};
	struct rdsx_link *link = mock_link(test);
	struct rdsx_dgram *request = mock_keep(test, rdsx_dgram_alloc(&hdr, GFP_KERNEL));

	local_bh_disable();
	rdsx_rx_transfer(link, rdsx_dgram_get(request));
	local_bh_enable();
}

/* Return: the transfer that @req sends next, or NULL. */
static struct rdsx_dgram *next_transfer(struct kunit *test, struct mock_req *req)
{
	struct rdsx_dgram *message;

	mock_settle(test, req);
	local_bh_disable();
	message = rdsx_tx_next_transfer(req->link);
	local_bh_enable();
	return message ? mock_keep(test, message) : NULL;
}

static void spare_that_breaks_a_rule_ends_alone(struct kunit *test)
{
	struct mock_req *active = mock_accepted(test, MOCK_ORDINARY), *spare;
	struct rdsx_dgram *sent;

	mock_queue(test, 10);
	sent = mock_take(test, 10);

	spare = mock_accepted(test, MOCK_JOIN);
	KUNIT_EXPECT_EQ(test, mock_deliver(test, MOCK_PORT, OLD_SEQ, 20, 0), 0);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, spare), RDSX_REASON_BAD_FRAME);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), -EAGAIN);

	spare = mock_accepted(test, MOCK_JOIN);
	mock_ack(test, sent->hdr.seq);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, spare), RDSX_REASON_BAD_ACK);
	KUNIT_EXPECT_TRUE(test, queued(sent));

	spare = mock_accepted(test, MOCK_JOIN);
	transfer_arrives(test);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, spare), RDSX_REASON_BAD_FRAME);

	KUNIT_EXPECT_NULL(test, next_transfer(test, active));
	mock_ack(test, sent->hdr.seq);
	KUNIT_EXPECT_FALSE(test, queued(sent));
	mock_deliver(test, MOCK_PORT, OLD_SEQ, 30, 0);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), 30);
}

static void spare_neither_sends_data_nor_takes_a_map(struct kunit *test)
{
	struct mock_req *active = mock_accepted(test, MOCK_ORDINARY);
	struct mock_req *spare = mock_accepted(test, MOCK_JOIN);

	mock_congest(test, MOCK_PEER_PORT);
	mock_queue(test, 10);
	KUNIT_EXPECT_FALSE(test, mock_has_sent(test, spare, RDSX_CONTROL_TAKE));
	KUNIT_ASSERT_NULL(test, mock_try_take(test));
	mock_use(test, active);
	mock_take(test, 10);
}

static void spare_is_taken_when_the_peer_takes_it(struct kunit *test)
{
	struct mock_req *old = mock_accepted(test, MOCK_ORDINARY);
	struct mock_req *spare = mock_accepted(test, MOCK_JOIN);

	mock_queue(test, 10);
	mock_tell(test, RDSX_CONTROL_TAKE, 7);
	mock_await_stop(test, old);
	KUNIT_EXPECT_TRUE(test, mock_has_sent(test, spare, RDSX_CONTROL_TAKE));
	KUNIT_EXPECT_EQ(test, spare->take, 7);
	mock_take(test, 10);
	KUNIT_EXPECT_EQ(test, mock_switch(test)->take, 8);
}

static void spare_is_taken_when_the_peer_drains(struct kunit *test)
{
	struct mock_req *old = mock_accepted(test, MOCK_ORDINARY);
	struct mock_req *spare = mock_accepted(test, MOCK_JOIN);

	mock_tell(test, RDSX_CONTROL_DRAIN, 0);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, old), RDSX_REASON_MOVED);
	KUNIT_EXPECT_TRUE(test, mock_has_sent(test, spare, RDSX_CONTROL_TAKE));
}

static void spare_of_a_restarted_peer_ends_the_old_link(struct kunit *test)
{
	struct mock_req *old = mock_accepted(test, MOCK_ORDINARY);
	struct mock_req *spare = mock_request(test, MOCK_JOIN, MOCK_RESTARTED);

	KUNIT_EXPECT_EQ(test, mock_await_stop(test, old), RDSX_REASON_SUPERSEDED);
	KUNIT_EXPECT_TRUE(test, mock_has_sent(test, spare, RDSX_CONTROL_TAKE));
}

/* The old link's ->close() hangs throughout. */
static void failover_loses_and_repeats_nothing(struct kunit *test)
{
	struct mock_req *old = mock_switch(test);
	struct rdsx_dgram *again;
	u64 seq;

	mock_queue(test, 10);
	mock_queue(test, 11);
	mock_queue(test, 12);
	mock_ack(test, mock_take(test, 10)->hdr.seq);
	seq = mock_take(test, 11)->hdr.seq;
	mock_deliver(test, MOCK_PORT, OLD_SEQ, 20, 0);

	mock_switch(test);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, old), RDSX_REASON_SUPERSEDED);
	again = mock_take(test, 11);
	KUNIT_EXPECT_EQ(test, again->hdr.seq, seq);
	KUNIT_EXPECT_TRUE(test, again->hdr.flags & RDSX_FLAG_RETRANSMITTED);
	KUNIT_EXPECT_EQ(test, mock_take(test, 12)->hdr.seq, seq + 1);
	KUNIT_EXPECT_NULL(test, mock_try_take(test));

	mock_deliver(test, MOCK_PORT, OLD_SEQ, 20, RDSX_FLAG_RETRANSMITTED);
	mock_deliver(test, MOCK_PORT, OLD_SEQ + 1, 21, RDSX_FLAG_RETRANSMITTED);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), 20);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), 21);
	KUNIT_EXPECT_EQ(test, mock_recv(test, mock_sock(test)), -EAGAIN);
}

static void transfer_waits_for_the_take_and_ends_with_its_link(struct kunit *test)
{
	struct mock_req *req = mock_accepted(test, MOCK_JOIN);
	struct rdsx_dgram *result;

	transfer_arrives(test);
	KUNIT_EXPECT_NULL(test, next_transfer(test, req));
	mock_tell(test, RDSX_CONTROL_TAKE, 1);
	result = next_transfer(test, req);
	KUNIT_ASSERT_NOT_NULL(test, result);
	KUNIT_EXPECT_EQ(test, result->hdr.sport, RDSX_TRANSFER_RESULT);
	KUNIT_EXPECT_EQ(test, result->hdr.dport, RDS_RDMA_REMOTE_ERROR);

	transfer_arrives(test);
	transfer_arrives(test);
	mock_settle(test, req);
	rdsx_link_fail(req->link, RDSX_REASON_IO_ERROR);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, req), RDSX_REASON_IO_ERROR);
	KUNIT_EXPECT_NULL(test, next_transfer(test, mock_switch(test)));
}

static void closing_links_bound_joins(struct kunit *test)
{
	struct mock_req *first = mock_switch(test), *last;
	int i;

	for (i = 0; i < CLOSING_MAX; i++)
		last = mock_switch(test);
	KUNIT_EXPECT_FALSE(test, mock_request(test, MOCK_JOIN, MOCK_RDSX)->accepted);
	mock_settle(test, last);
	mock_queue(test, 10);
	mock_take(test, 10);

	/* Nothing tells when the core has freed the link, so the peer asks ever more slowly. */
	mock_let_close(first);
	for (i = 10; !mock_request(test, MOCK_JOIN, MOCK_RDSX)->accepted; i *= 4)
		mock_sleep(test, i);
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, last), RDSX_REASON_SUPERSEDED);
}

static void closing_links_bound_ordinary_links(struct kunit *test)
{
	struct mock *mock = mock_of(test);
	struct mock_req *last;
	int i;

	mock_set(test, "reconnect_max_delay_ms", 10);
	mock_accepted(test, MOCK_ORDINARY);
	/* The next request ends this spare too. */
	mock_accepted(test, MOCK_JOIN);
	for (i = 1; i < CLOSING_MAX; i++)
		last = mock_accepted(test, MOCK_ORDINARY);
	KUNIT_EXPECT_FALSE(test, mock_request(test, MOCK_ORDINARY, MOCK_RDSX)->accepted);
	mock_settle(test, last);
	mock_queue(test, 10);
	mock_take(test, 10);

	rdsx_link_fail(last->link, RDSX_REASON_DISCONNECTED);
	mock_await_stop(test, last);
	mock_sleep(test, 50);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->connects), 0);
	for (i = 0; i < mock->nr_reqs; i++)
		mock_let_close(&mock->reqs[i]);
	MOCK_AWAIT(test, atomic_read(&mock->connects));
}

/* The link's age is set, so that a host that stalls cannot change it. */
static bool replaces_at_age(struct kunit *test, struct mock_req *req, long age, u64 incarnation)
{
	mock_settle(test, req);
	req->link->since = jiffies - age;
	return mock_request(test, MOCK_ORDINARY, incarnation)->accepted;
}

static void stale_request_does_not_replace_a_link_just_taken(struct kunit *test)
{
	struct mock_req *req = mock_switch(test);

	KUNIT_ASSERT_FALSE(test, replaces_at_age(test, req, -60 * HZ, MOCK_RDSX));
	KUNIT_EXPECT_TRUE(test, replaces_at_age(test, req, 4 * HZ, MOCK_RDSX));
	KUNIT_EXPECT_EQ(test, mock_await_stop(test, req), RDSX_REASON_SUPERSEDED);
}

static void late_request_does_not_replace_a_link_that_is_heard(struct kunit *test)
{
	struct mock_req *req = mock_switch(test);

	mock_of(test)->heard = true;
	KUNIT_ASSERT_FALSE(test, mock_request(test, MOCK_JOIN, MOCK_RDSX)->accepted);
	KUNIT_EXPECT_FALSE(test, replaces_at_age(test, req, 4 * HZ, MOCK_RDSX));
}

/* A plain peer has made no JOIN, so its request cannot be older than one. */
static void plain_request_replaces_a_link_just_taken(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, replaces_at_age(test, mock_switch(test), -60 * HZ, MOCK_PLAIN));
}

static int claim(struct kunit *test, const struct rdsx_join *join)
{
	struct mock *mock = mock_of(test);
	struct rdsx_link *link;

	link = rdsx_link_incoming_join(&mock->trans, &init_net, &mock->tuple, join);
	if (IS_ERR(link))
		return PTR_ERR(link);
	/* Only the work item can free a link. */
	rdsx_link_fail(link, RDSX_REASON_REJECTED);
	rdsx_link_queue_req(link);
	return 0;
}

static void false_claim_is_refused(struct kunit *test)
{
	struct rdsx_join own = mock_own_join(test), from = own, to = own, type = own;
	struct mock_req *req = mock_switch(test);

	from.from.s6_addr[15] = 3;
	to.to.s6_addr[15] = 3;
	type.type = RDS_TRANS_COUNT;
	KUNIT_EXPECT_EQ(test, claim(test, &from), -EACCES);
	KUNIT_EXPECT_EQ(test, claim(test, &to), -EACCES);
	KUNIT_EXPECT_EQ(test, claim(test, &type), -EACCES);
	KUNIT_EXPECT_EQ(test, claim(test, &own), 0);
	mock_settle(test, req);
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(req->link));
}

static struct kunit_case failover_cases[] = {
	KUNIT_CASE(failover_sends_nothing_before_the_peers_take),
	KUNIT_CASE(spare_that_breaks_a_rule_ends_alone),
	KUNIT_CASE(spare_neither_sends_data_nor_takes_a_map),
	KUNIT_CASE(spare_is_taken_when_the_peer_takes_it),
	KUNIT_CASE(spare_is_taken_when_the_peer_drains),
	KUNIT_CASE(spare_of_a_restarted_peer_ends_the_old_link),
	KUNIT_CASE(failover_loses_and_repeats_nothing),
	KUNIT_CASE(transfer_waits_for_the_take_and_ends_with_its_link),
	KUNIT_CASE(closing_links_bound_joins),
	KUNIT_CASE(closing_links_bound_ordinary_links),
	KUNIT_CASE(stale_request_does_not_replace_a_link_just_taken),
	KUNIT_CASE(late_request_does_not_replace_a_link_that_is_heard),
	KUNIT_CASE(plain_request_replaces_a_link_just_taken),
	KUNIT_CASE(false_claim_is_refused),
	{}
};

static struct kunit_suite failover_suite = {
	.name		= "rdsx_failover",
	.init		= mock_init_requests,
	.test_cases	= failover_cases,
};

kunit_test_suite(failover_suite);
