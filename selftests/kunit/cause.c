// SPDX-License-Identifier: GPL-2.0
/* Which of a link's failures is kept. */
#include "mock.h"

static const struct rdsx_cause flushed = {
	.reason = RDSX_REASON_DISCONNECTED, .source = RDSX_SOURCE_COMPLETION, .ordinary = true,
	.text = "flushed",
}, lost = {
	.reason = RDSX_REASON_SILENT, .source = RDSX_SOURCE_COMPLETION, .text = "lost",
}, fatal = {
	.reason = RDSX_REASON_IO_ERROR, .source = RDSX_SOURCE_ASYNC_EVENT, .text = "fatal",
}, refused = {
	.reason = RDSX_REASON_IO_ERROR, .source = RDSX_SOURCE_CALL, .text = "refused",
};

static void (*plain_close)(struct rdsx_link *link);
static const struct rdsx_cause * const *late_causes;
static struct rdsx_cause kept;

/* Like a drain, this turns up what the device has reported since the link failed. */
static void draining_close(struct rdsx_link *link)
{
	if (link->up) {
		while (*late_causes)
			rdsx_link_fail_cause(link, *late_causes++);
		kept = link->cause;
	}
	plain_close(link);
}

/*
 * Fails a link with @first, or without a cause if that is NULL, and with @late as it closes.
 * Return: whether the connection took the link's reason for silence, as its next link tells.
 */
static bool fail_with(struct kunit *test, const struct rdsx_cause *first,
		      const struct rdsx_cause * const *late)
{
	struct mock *mock = mock_of(test);

	plain_close = mock->trans.close;
	late_causes = late;
	WRITE_ONCE(mock->trans.close, draining_close);
	mock_connect(test, MOCK_RDSX);
	if (first)
		rdsx_link_fail_cause(mock_link(test), first);
	else
		rdsx_link_fail(mock_link(test), RDSX_REASON_REQUESTED);
	mock_await_close(test);
	WRITE_ONCE(mock->trans.close, plain_close);
	mock_connect(test, MOCK_RDSX);
	return mock_link(test)->retries;
}

static void cause_replaces_the_flush_that_overtook_it(struct kunit *test)
{
	static const struct rdsx_cause * const late[] = { &refused, &lost, &fatal, &flushed, NULL };

	KUNIT_EXPECT_TRUE(test, fail_with(test, &flushed, late));
	KUNIT_EXPECT_STREQ(test, kept.text, "lost");
}

static void cause_that_came_first_stays(struct kunit *test)
{
	static const struct rdsx_cause * const late[] = { &flushed, &lost, NULL };

	KUNIT_EXPECT_FALSE(test, fail_with(test, &fatal, late));
	KUNIT_EXPECT_STREQ(test, kept.text, "fatal");
}

static void cause_does_not_follow_a_reset(struct kunit *test)
{
	static const struct rdsx_cause * const late[] = { &flushed, &lost, NULL };

	KUNIT_EXPECT_FALSE(test, fail_with(test, NULL, late));
	KUNIT_EXPECT_EQ(test, kept.source, RDSX_SOURCE_NONE);
}

static struct kunit_case cause_cases[] = {
	KUNIT_CASE(cause_replaces_the_flush_that_overtook_it),
	KUNIT_CASE(cause_that_came_first_stays),
	KUNIT_CASE(cause_does_not_follow_a_reset),
	{}
};

static struct kunit_suite cause_suite = {
	.name		= "rdsx_cause",
	.init		= mock_init,
	.test_cases	= cause_cases,
};

kunit_test_suite(cause_suite);
