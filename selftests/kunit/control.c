// SPDX-License-Identifier: GPL-2.0
/* Control frames and heartbeats, as the core handles them for every transport. */
#include "mock.h"

#define INTERVAL	(100 * HZ)

static void control_pause_counts_only_in_a_control_frame(struct kunit *test)
{
	struct rdsx_link *link;

	mock_connect(test, MOCK_RDSX);
	link = mock_link(test);
	KUNIT_EXPECT_FALSE(test, mock_control(test, RDSX_FRAME_ACK, RDSX_CONTROL_PAUSE, 0));
	KUNIT_EXPECT_FALSE(test, mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_PROBE, 0));
	KUNIT_EXPECT_FALSE(test, link->peer_paused);

	KUNIT_EXPECT_TRUE(test, mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_PAUSE, 0));
	KUNIT_EXPECT_TRUE(test, link->peer_paused);
	KUNIT_EXPECT_FALSE(test, link->peer_resumed);

	KUNIT_EXPECT_TRUE(test, mock_control(test, RDSX_FRAME_CONTROL, RDSX_CONTROL_RESUME, 0));
	KUNIT_EXPECT_FALSE(test, link->peer_paused);
	KUNIT_EXPECT_TRUE(test, link->peer_resumed);
}

/* Moves the link's times into the past, as if @time had passed in silence. */
static bool probes_after(struct rdsx_link *link, unsigned long time)
{
	link->last_rx -= time;
	link->heartbeat.last_probe -= time;
	rdsx_link_heartbeat(link, INTERVAL);
	/* The work item gets time to close a failed link, which must outlast that. */
	msleep(20);
	return rdsx_tx_take_probe(link);
}

static void heartbeat_fails_the_link_after_two_unanswered_probes(struct kunit *test)
{
	struct rdsx_link *link;

	mock_connect(test, MOCK_RDSX);
	link = mock_link(test);
	KUNIT_EXPECT_FALSE(test, probes_after(link, INTERVAL / 2));
	KUNIT_EXPECT_TRUE(test, probes_after(link, INTERVAL / 2));
	KUNIT_EXPECT_FALSE(test, probes_after(link, 0));
	/* However late the work item is, one run counts as one interval. */
	KUNIT_ASSERT_TRUE(test, probes_after(link, 10 * INTERVAL));
	KUNIT_EXPECT_FALSE(test, probes_after(link, INTERVAL));
	KUNIT_EXPECT_EQ(test, mock_await_close(test), RDSX_REASON_SILENT);
}

static void heartbeat_starts_over_when_a_frame_comes(struct kunit *test)
{
	struct rdsx_link *link;
	int round;

	mock_connect(test, MOCK_RDSX);
	link = mock_link(test);
	for (round = 0; round < 3; round++) {
		KUNIT_ASSERT_TRUE(test, probes_after(link, INTERVAL));
		KUNIT_ASSERT_TRUE(test, probes_after(link, INTERVAL));
		link->last_rx = jiffies;
		KUNIT_ASSERT_FALSE(test, probes_after(link, 0));
	}
	KUNIT_EXPECT_FALSE(test, rdsx_link_failed(link));
}

static struct kunit_case control_cases[] = {
	KUNIT_CASE(control_pause_counts_only_in_a_control_frame),
	KUNIT_CASE(heartbeat_fails_the_link_after_two_unanswered_probes),
	KUNIT_CASE(heartbeat_starts_over_when_a_frame_comes),
	{}
};

static struct kunit_suite control_suite = {
	.name		= "rdsx_control",
	.init		= mock_init,
	.test_cases	= control_cases,
};

kunit_test_suite(control_suite);
