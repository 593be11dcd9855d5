// SPDX-License-Identifier: GPL-2.0
/* What becomes of a link when the keys or their settings change. */
#include <net/rdsx/rdma.h>

#include "mock.h"

#define CLEAR		false
#define ENCRYPTED	true
/* How long each end waits for its operations, and how late a busy guest may then be. */
#define PATIENCE	(3 * HZ)
#define SLACK		(2 * HZ)

static int init(struct kunit *test)
{
	/* The cases make no MR and no atomic, so the core calls none of these. */
	static const struct rdsx_mr_ops mr_ops;

	mock_init(test);
	mock_of(test)->trans.mr_ops = &mr_ops;
	mock_of(test)->incarnation = MOCK_RDSX;
	return 0;
}

/* Return: a request that a listener has admitted, and has yet to queue. */
static struct rdsx_link *request(struct kunit *test, enum mock_key key, bool encrypted)
{
	struct rdsx_session session = { mock_fingerprint(test, key), encrypted };
	struct rdsx_confirmation ordinary = {};
	struct mock *mock = mock_of(test);
	struct rdsx_link *link;

	if (key)
		link = rdsx_link_incoming_keyed(&mock->trans, &init_net, &mock->tuple, &session,
						&ordinary);
	else
		link = rdsx_link_incoming(&mock->trans, &init_net, &mock->tuple);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, link);
	return link;
}

/* Return: whether the core has accepted @link. If not, the keys must be the reason. */
static bool accepts(struct kunit *test, struct rdsx_link *link)
{
	struct mock *mock = mock_of(test);
	int ups = atomic_read(&mock->ups);

	mock->rejected = RDSX_REASON_NONE;
	rdsx_link_queue_req(link);
	MOCK_AWAIT(test, atomic_read_acquire(&mock->ups) != ups || READ_ONCE(mock->rejected));
	if (mock->rejected)
		KUNIT_EXPECT_EQ(test, mock->rejected, RDSX_REASON_KEY_CHANGED);
	return !mock->rejected;
}

static void connect(struct kunit *test, enum mock_key key, bool encrypted)
{
	KUNIT_ASSERT_TRUE(test, accepts(test, request(test, key, encrypted)));
}

/* Waits for a whole run of the work item that begins after this call. The link must last. */
static void settle(struct kunit *test)
{
	struct mock *mock = mock_of(test);
	int run, services;

	for (run = 0; run < 3; run++) {
		services = atomic_read(&mock->services);
		rdsx_link_wake(mock_link(test));
		MOCK_AWAIT(test, atomic_read_acquire(&mock->services) != services || !mock->link);
	}
	KUNIT_ASSERT_FALSE(test, rdsx_link_failed(mock_link(test)));
}

/* Return: CLOSE, OFFER with its @fingerprint, or 0 if neither is due. */
static enum rdsx_control next_frame(struct kunit *test, u64 *fingerprint)
{
	enum rdsx_control type;

	do
		type = mock_next_control(test, fingerprint);
	while (type && type != RDSX_CONTROL_CLOSE && type != RDSX_CONTROL_OFFER);
	return type;
}

static bool close_is_due(struct kunit *test)
{
	u64 fingerprint;

	return next_frame(test, &fingerprint) == RDSX_CONTROL_CLOSE;
}

static void offer(struct kunit *test, enum mock_key key)
{
	mock_tell(test, RDSX_CONTROL_OFFER, mock_fingerprint(test, key));
}

static bool sends_close(struct kunit *test)
{
	settle(test);
	return close_is_due(test);
}

static void expect_end(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_KEY_CHANGED);
}

enum rank { BEST, WORSE, OUTDATED, FORBIDDEN };

static const struct ranking {
	enum mock_key	first, second;
	bool		optional, encrypt;
	enum mock_key	key;
	bool		encrypted;
	enum rank	rank;
} rankings[] = {
	{ MOCK_NO_KEY, MOCK_NO_KEY, false, true, MOCK_NO_KEY, CLEAR, BEST },
	{ MOCK_NO_KEY, MOCK_NO_KEY, false, true, MOCK_KEY_A, ENCRYPTED, OUTDATED },

	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_KEY_A, ENCRYPTED, BEST },
	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_KEY_B, ENCRYPTED, WORSE },
	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_KEY_A, CLEAR, OUTDATED },
	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_KEY_B, CLEAR, OUTDATED },
	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_KEY_C, ENCRYPTED, FORBIDDEN },
	{ MOCK_KEY_A, MOCK_KEY_B, false, true, MOCK_NO_KEY, CLEAR, FORBIDDEN },

	{ MOCK_KEY_A, MOCK_NO_KEY, true, true, MOCK_KEY_A, ENCRYPTED, BEST },
	{ MOCK_KEY_A, MOCK_NO_KEY, true, true, MOCK_NO_KEY, CLEAR, WORSE },
	{ MOCK_KEY_A, MOCK_NO_KEY, true, true, MOCK_KEY_C, ENCRYPTED, OUTDATED },

	{ MOCK_KEY_A, MOCK_NO_KEY, false, false, MOCK_KEY_A, CLEAR, BEST },
	{ MOCK_KEY_A, MOCK_NO_KEY, false, false, MOCK_KEY_A, ENCRYPTED, WORSE },
	{ MOCK_KEY_A, MOCK_NO_KEY, false, false, MOCK_NO_KEY, CLEAR, FORBIDDEN },
};

/* The rank shows in what the core does with a new link. */
static enum rank rank_of(struct kunit *test, const struct ranking *row)
{
	enum rdsx_control type;
	u64 fingerprint;

	mock_set(test, "key_optional", row->optional);
	mock_set(test, "encrypt", row->encrypt);
	mock_set_keys(test, row->first, row->second);
	be32_add_cpu(&mock_of(test)->tuple.faddr.s6_addr32[3], 1);
	if (!accepts(test, request(test, row->key, row->encrypted)))
		return FORBIDDEN;
	settle(test);
	type = next_frame(test, &fingerprint);
	if (type != RDSX_CONTROL_OFFER)
		return type ? OUTDATED : BEST;
	KUNIT_EXPECT_EQ(test, fingerprint, mock_fingerprint(test, row->first));
	return WORSE;
}

static void each_session_has_its_rank(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rankings); i++) {
		KUNIT_EXPECT_EQ_MSG(test, rank_of(test, &rankings[i]), rankings[i].rank, "row %u",
				    i);
		if (mock_of(test)->link)
			rdsx_link_fail(mock_link(test), RDSX_REASON_SUPERSEDED);
		mock_await_close(test);
	}
}

/* Return: the READ's datagram. The socket's close would wait for a reference, so it has none. */
static struct rdsx_dgram *begin_read(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_queue_op(test, MOCK_PEER_PORT, 1, 0);
	KUNIT_ASSERT_NULL(test, mock_try_take(test));
	dgram = mock_try_begin_ops(test);
	KUNIT_ASSERT_NOT_NULL(test, dgram);
	rdsx_dgram_put(dgram);
	return dgram;
}

/* Return: the sequence number of the READ's datagram, which has been sent. */
static u64 end_read(struct kunit *test, struct rdsx_dgram *dgram)
{
	u64 seq;

	mock_end_ops(test, rdsx_dgram_get(dgram));
	settle(test);
	KUNIT_EXPECT_FALSE(test, close_is_due(test));
	seq = mock_take(test, 1)->hdr.seq;
	mock_let_go(test, dgram);
	return seq;
}

static void expect_no_new_read(struct kunit *test)
{
	struct rdsx_dgram *dgram;

	mock_queue_op(test, MOCK_PEER_PORT, 2, 0);
	KUNIT_EXPECT_NULL(test, mock_try_take(test));
	dgram = mock_try_begin_ops(test);
	KUNIT_EXPECT_NULL(test, dgram);
	if (dgram)
		rdsx_dgram_put(dgram);
}

/* The link must end sooner than any CLOSE could be given up. */
static void forbid(struct kunit *test)
{
	unsigned long since = jiffies;

	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	expect_end(test);
	KUNIT_EXPECT_LT(test, jiffies - since, PATIENCE);
}

static void a_forbidden_link_waits_for_no_operation(struct kunit *test)
{
	connect(test, MOCK_NO_KEY, CLEAR);
	begin_read(test);
	forbid(test);
}

static void a_link_ends_with_its_key(struct kunit *test)
{
	mock_set_keys(test, MOCK_KEY_A, MOCK_KEY_B);
	connect(test, MOCK_KEY_B, ENCRYPTED);
	settle(test);
	forbid(test);
}

static void a_request_is_judged_again_in_the_queue(struct kunit *test)
{
	struct rdsx_link *stale, *link;

	mock_set_keys(test, MOCK_KEY_A, MOCK_KEY_B);
	connect(test, MOCK_KEY_A, ENCRYPTED);
	link = mock_link(test);
	stale = request(test, MOCK_KEY_B, ENCRYPTED);
	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	KUNIT_EXPECT_FALSE(test, accepts(test, stale));
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	KUNIT_EXPECT_PTR_EQ(test, mock_link(test), link);
}

/* Both ends get a key, which makes the link that has none worse than the best. */
static void allow_a_key(struct kunit *test)
{
	mock_set(test, "key_optional", 1);
	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	offer(test, MOCK_KEY_A);
}

static void only_a_better_offer_closes_a_link(struct kunit *test)
{
	mock_set(test, "key_optional", 1);
	mock_set_keys(test, MOCK_KEY_A, MOCK_KEY_B);
	connect(test, MOCK_KEY_B, ENCRYPTED);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	offer(test, MOCK_KEY_C);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	offer(test, MOCK_NO_KEY);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	offer(test, MOCK_KEY_B);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	offer(test, MOCK_KEY_A);
	KUNIT_EXPECT_TRUE(test, sends_close(test));
}

static void encryption_ends_only_if_both_ends_want_that(struct kunit *test)
{
	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	connect(test, MOCK_KEY_A, ENCRYPTED);
	offer(test, MOCK_KEY_A);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	mock_set(test, "encrypt", 0);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	offer(test, MOCK_KEY_A);
	KUNIT_EXPECT_TRUE(test, sends_close(test));
}

static void offers_in_vain_are_not_taken_for_ever(struct kunit *test)
{
	int i;

	mock_set(test, "key_optional", 1);
	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	for (i = 0; i < 6; i++) {
		connect(test, MOCK_NO_KEY, CLEAR);
		offer(test, MOCK_KEY_A);
		KUNIT_EXPECT_EQ(test, sends_close(test), i < 4);
	}
	allow_a_key(test);
	KUNIT_EXPECT_TRUE(test, sends_close(test));
}

static void a_peer_without_close_is_left_alone(struct kunit *test)
{
	mock_of(test)->features &= ~RDSX_FEATURE_CLOSE;
	connect(test, MOCK_NO_KEY, CLEAR);
	allow_a_key(test);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	mock_tell(test, RDSX_CONTROL_CLOSE, 0);
	settle(test);

	mock_set(test, "key_optional", 0);
	expect_end(test);
}

static void our_close_waits_for_our_operations(struct kunit *test)
{
	struct rdsx_dgram *read;
	u64 seq;

	connect(test, MOCK_NO_KEY, CLEAR);
	read = begin_read(test);
	allow_a_key(test);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	expect_no_new_read(test);
	seq = end_read(test, read);
	KUNIT_EXPECT_FALSE(test, sends_close(test));
	mock_ack(test, seq);
	KUNIT_EXPECT_TRUE(test, sends_close(test));
}

static void the_peers_close_waits_for_our_operations(struct kunit *test)
{
	struct rdsx_dgram *read;
	unsigned long since;
	u64 seq;

	connect(test, MOCK_NO_KEY, CLEAR);
	read = begin_read(test);
	since = jiffies;
	mock_tell(test, RDSX_CONTROL_CLOSE, 0);
	settle(test);
	expect_no_new_read(test);
	seq = end_read(test, read);
	settle(test);
	mock_ack(test, seq);
	expect_end(test);
	KUNIT_EXPECT_LT(test, jiffies - since, PATIENCE);
}

static void expect_elapsed(struct kunit *test, unsigned long since, unsigned long time)
{
	KUNIT_EXPECT_GE(test, jiffies - since, time);
	KUNIT_EXPECT_LT(test, jiffies - since, time + SLACK);
}

/* Nothing wakes the connection meanwhile, so the core's own timer must. */
static void our_close_gives_up_on_an_operation_and_on_the_peer(struct kunit *test)
{
	unsigned long since;

	connect(test, MOCK_NO_KEY, CLEAR);
	begin_read(test);
	since = jiffies;
	allow_a_key(test);
	MOCK_AWAIT(test, close_is_due(test));
	expect_elapsed(test, since, PATIENCE);
	expect_end(test);
	expect_elapsed(test, since, 3 * PATIENCE);
}

static void the_peers_close_gives_up_on_an_operation(struct kunit *test)
{
	unsigned long since;

	connect(test, MOCK_NO_KEY, CLEAR);
	begin_read(test);
	since = jiffies;
	mock_tell(test, RDSX_CONTROL_CLOSE, 0);
	expect_end(test);
	expect_elapsed(test, since, PATIENCE);
}

static struct kunit_case rekey_cases[] = {
	KUNIT_CASE_SLOW(each_session_has_its_rank),
	KUNIT_CASE(a_forbidden_link_waits_for_no_operation),
	KUNIT_CASE(a_link_ends_with_its_key),
	KUNIT_CASE(a_request_is_judged_again_in_the_queue),
	KUNIT_CASE(only_a_better_offer_closes_a_link),
	KUNIT_CASE(encryption_ends_only_if_both_ends_want_that),
	KUNIT_CASE(offers_in_vain_are_not_taken_for_ever),
	KUNIT_CASE(a_peer_without_close_is_left_alone),
	KUNIT_CASE(our_close_waits_for_our_operations),
	KUNIT_CASE(the_peers_close_waits_for_our_operations),
	KUNIT_CASE_SLOW(our_close_gives_up_on_an_operation_and_on_the_peer),
	KUNIT_CASE_SLOW(the_peers_close_gives_up_on_an_operation),
	{}
};

static struct kunit_suite rekey_suite = {
	.name		= "rdsx_rekey",
	.init		= init,
	.test_cases	= rekey_cases,
};

kunit_test_suite(rekey_suite);
