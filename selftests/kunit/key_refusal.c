// SPDX-License-Identifier: GPL-2.0
/* The table of the callers that were refused for their key. */
#include "../../net/rdsx/core/conn/conn.h"
#include "mock.h"

#define TABLE_MAX	32

/* Only a link leads to the namespace's state. */
static struct rdsx_keys *connect(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	return &mock_link(test)->conn->rn->keys;
}

/* The caller is the host with that number on the case's subnet, where the peer is 2. */
static void refuse(struct kunit *test, u32 host, enum rdsx_reason reason)
{
	struct rdsx_tuple addrs = mock_of(test)->tuple;

	addrs.faddr.s6_addr32[3] = htonl(host);
	rdsx_key_refuse(&(struct rdsx_call) { &init_net, RDS_TRANS_TCP, &addrs }, reason);
}

/* Afterwards the table has the hosts from 1, whatever earlier cases have left. */
static struct rdsx_keys *fill(struct kunit *test)
{
	struct rdsx_keys *keys = connect(test);
	u32 host;

	for (host = 1; host <= TABLE_MAX; host++)
		refuse(test, host, RDSX_REASON_NO_KEY);
	KUNIT_ASSERT_EQ(test, keys->nr_refusals, TABLE_MAX);
	return keys;
}

static u32 host_at(const struct rdsx_keys *keys, unsigned int index)
{
	return ntohl(keys->refusals[index].faddr.s6_addr32[3]);
}

static void a_crowd_displaces_the_oldest(struct kunit *test)
{
	struct rdsx_keys *keys = fill(test);
	unsigned int i;

	for (i = 1; i <= 1000; i++)
		refuse(test, TABLE_MAX + i, RDSX_REASON_NO_KEY);
	KUNIT_ASSERT_EQ(test, keys->nr_refusals, TABLE_MAX);
	for (i = 0; i < TABLE_MAX; i++) {
		KUNIT_EXPECT_EQ(test, host_at(keys, i), 1001 + i);
		KUNIT_EXPECT_EQ(test, keys->refusals[i].count, 1);
	}
}

static void a_caller_that_returns_displaces_nobody(struct kunit *test)
{
	struct rdsx_keys *keys = fill(test);
	unsigned int i;

	for (i = 0; i < 100; i++)
		refuse(test, 2, RDSX_REASON_WRONG_KEY);
	KUNIT_ASSERT_EQ(test, keys->nr_refusals, TABLE_MAX);
	for (i = 0; i < TABLE_MAX - 1; i++)
		KUNIT_EXPECT_EQ(test, host_at(keys, i), i ? i + 2 : 1);
	KUNIT_EXPECT_EQ(test, host_at(keys, i), 2);
	KUNIT_EXPECT_EQ(test, keys->refusals[i].count, 101);
	KUNIT_EXPECT_EQ(test, keys->refusals[i].reason, RDSX_REASON_WRONG_KEY);
}

static void a_link_clears_only_its_peer(struct kunit *test)
{
	struct rdsx_keys *keys = fill(test);
	unsigned int i;

	connect(test);
	KUNIT_ASSERT_EQ(test, keys->nr_refusals, TABLE_MAX - 1);
	for (i = 0; i < TABLE_MAX - 1; i++)
		KUNIT_EXPECT_EQ(test, host_at(keys, i), i ? i + 2 : 1);
}

static struct kunit_case key_refusal_cases[] = {
	KUNIT_CASE(a_crowd_displaces_the_oldest),
	KUNIT_CASE(a_caller_that_returns_displaces_nobody),
	KUNIT_CASE(a_link_clears_only_its_peer),
	{}
};

static struct kunit_suite key_refusal_suite = {
	.name		= "rdsx_key_refusal",
	.init		= mock_init,
	.test_cases	= key_refusal_cases,
};

kunit_test_suite(key_refusal_suite);
