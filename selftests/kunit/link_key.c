// SPDX-License-Identifier: GPL-2.0
/* The key with which each of our attempts begins. The case plays the peer that refuses. */
#include <net/ipv6.h>

#include "mock.h"

/* The attempt that awaits an answer. Like mock.link, it lasts until the case waits. */
static struct rdsx_link *attempt;
static void (*usual_open)(struct rdsx_link *link);
static void (*usual_close)(struct rdsx_link *link);

static void attempt_open(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	usual_open(link);
	if (link->up || !ipv6_addr_equal(&link->tuple.laddr, &mock->tuple.laddr))
		return;
	down(&mock->running);
	attempt = link;
	up(&mock->running);
}

static void attempt_close(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	down(&mock->running);
	if (attempt == link)
		attempt = NULL;
	up(&mock->running);
	usual_close(link);
}

static int init(struct kunit *test)
{
	struct mock *mock;

	mock_init(test);
	mock = mock_of(test);
	mock_unregister(test);
	usual_open = mock->trans.open;
	usual_close = mock->trans.close;
	mock->trans.open = attempt_open;
	mock->trans.close = attempt_close;
	mock_register(test);
	mock_set(test, "reconnect_max_delay_ms", 20);
	return 0;
}

static void start(struct kunit *test, enum mock_key first, enum mock_key second, bool optional)
{
	mock_set(test, "key_optional", optional);
	mock_set_keys(test, first, second);
	mock_queue(test, 1);
}

/* Return: the next attempt, which must begin with @key. */
static struct rdsx_link *expect(struct kunit *test, enum mock_key key)
{
	MOCK_AWAIT(test, attempt && !rdsx_link_failed(attempt));
	KUNIT_ASSERT_EQ_MSG(test, attempt->session.fingerprint, mock_fingerprint(test, key),
			    "expected key %d", key);
	return attempt;
}

static void refuse(struct kunit *test, enum mock_key key, enum rdsx_reason reason)
{
	rdsx_link_fail(expect(test, key), reason);
}

static void each_key_is_tried_and_then_none(struct kunit *test)
{
	start(test, MOCK_KEY_A, MOCK_KEY_B, true);
	KUNIT_EXPECT_TRUE(test, expect(test, MOCK_KEY_A)->has_next_key);
	refuse(test, MOCK_KEY_A, RDSX_REASON_WRONG_KEY);
	KUNIT_EXPECT_TRUE(test, expect(test, MOCK_KEY_B)->has_next_key);
	refuse(test, MOCK_KEY_B, RDSX_REASON_NO_KEY);
	KUNIT_EXPECT_FALSE(test, expect(test, MOCK_NO_KEY)->has_next_key);
	refuse(test, MOCK_NO_KEY, RDSX_REASON_KEY_NEEDED);
	expect(test, MOCK_KEY_A);
}

static void no_refusal_leads_past_a_required_key(struct kunit *test)
{
	static const enum rdsx_reason reasons[] = {
		RDSX_REASON_NO_KEY, RDSX_REASON_WRONG_KEY, RDSX_REASON_KEY_NEEDED,
		RDSX_REASON_REJECTED,
	};
	unsigned int i;

	start(test, MOCK_KEY_A, MOCK_KEY_B, false);
	for (i = 0; i < ARRAY_SIZE(reasons); i++) {
		refuse(test, MOCK_KEY_A, reasons[i]);
		KUNIT_EXPECT_FALSE(test, expect(test, MOCK_KEY_B)->has_next_key);
		refuse(test, MOCK_KEY_B, reasons[i]);
	}
	expect(test, MOCK_KEY_A);
}

static void other_failures_keep_the_choice(struct kunit *test)
{
	start(test, MOCK_KEY_A, MOCK_KEY_B, true);
	refuse(test, MOCK_KEY_A, RDSX_REASON_NO_MEMORY);
	/* The reason of this rejection has arrived, and is not one for keys. */
	expect(test, MOCK_KEY_A)->cause.reject = 1;
	refuse(test, MOCK_KEY_A, RDSX_REASON_REJECTED);
	/* This peer has answered, and so has the key. */
	expect(test, MOCK_KEY_A)->rdsx_peer = true;
	refuse(test, MOCK_KEY_A, RDSX_REASON_REJECTED);
	refuse(test, MOCK_KEY_A, RDSX_REASON_WRONG_KEY);
	refuse(test, MOCK_KEY_B, RDSX_REASON_NO_MEMORY);
	expect(test, MOCK_KEY_B);
}

static void a_change_begins_again_with_the_best(struct kunit *test)
{
	start(test, MOCK_KEY_A, MOCK_KEY_B, true);
	refuse(test, MOCK_KEY_A, RDSX_REASON_WRONG_KEY);
	expect(test, MOCK_KEY_B);
	mock_set_keys(test, MOCK_KEY_C, MOCK_KEY_B);
	refuse(test, MOCK_KEY_B, RDSX_REASON_WRONG_KEY);
	expect(test, MOCK_KEY_C);
}

static void a_link_that_was_up_is_followed_by_the_best(struct kunit *test)
{
	struct mock *mock = mock_of(test);
	struct rdsx_link *link;

	start(test, MOCK_KEY_A, MOCK_KEY_B, false);
	link = expect(test, MOCK_KEY_A);
	mock->incarnation = MOCK_RDSX;
	WRITE_ONCE(mock->answers, true);
	rdsx_link_fail(link, RDSX_REASON_WRONG_KEY);
	mock_await_link(test, 1);
	link = mock_link(test);
	KUNIT_EXPECT_EQ(test, link->session.fingerprint, mock_fingerprint(test, MOCK_KEY_B));

	WRITE_ONCE(mock->answers, false);
	rdsx_link_fail(link, RDSX_REASON_NO_MEMORY);
	expect(test, MOCK_KEY_A);
}

static void an_attempt_ends_when_it_is_forbidden(struct kunit *test)
{
	start(test, MOCK_NO_KEY, MOCK_NO_KEY, false);
	expect(test, MOCK_NO_KEY);
	mock_set_keys(test, MOCK_KEY_A, MOCK_NO_KEY);
	MOCK_AWAIT(test, attempt && rdsx_link_has_key(attempt));
	expect(test, MOCK_KEY_A);
}

static struct kunit_case link_key_cases[] = {
	KUNIT_CASE(each_key_is_tried_and_then_none),
	KUNIT_CASE(no_refusal_leads_past_a_required_key),
	KUNIT_CASE(other_failures_keep_the_choice),
	KUNIT_CASE(a_change_begins_again_with_the_best),
	KUNIT_CASE(a_link_that_was_up_is_followed_by_the_best),
	KUNIT_CASE(an_attempt_ends_when_it_is_forbidden),
	{}
};

static struct kunit_suite link_key_suite = {
	.name		= "rdsx_link_key",
	.init		= init,
	.test_cases	= link_key_cases,
};

kunit_test_suite(link_key_suite);
