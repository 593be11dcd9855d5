// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/verbs/base/credit.c as a release build has it, one call at a time. */
#include <kselftest_harness.h>
#include <net/rdsx/credit.h>

static struct rdsx_credit credit;
static unsigned int grant;

static void start(unsigned int send, unsigned int posted, unsigned int window)
{
	rdsx_credit_init(&credit, send);
	rdsx_credit_add_posted(&credit, posted, window);
	grant = 999;
}

static bool holds(unsigned int send, unsigned int posted, bool due)
{
	return rdsx_credit_send(&credit) == send && rdsx_credit_posted(&credit) == posted &&
	       rdsx_credit_ack_due(&credit) == due;
}

TEST(c1_each_frame_costs_a_credit)
{
	start(8, 0, 8);
	EXPECT_TRUE(rdsx_credit_grab(&credit, 3, &grant) == 3 && !grant && holds(5, 0, false));
}

TEST(c2_grants_go_only_with_a_frame)
{
	start(0, 3, 8);
	EXPECT_TRUE(!rdsx_credit_grab(&credit, 1, &grant) && !grant && holds(0, 3, false));
	start(4, 3, 8);
	EXPECT_TRUE(!rdsx_credit_grab(&credit, 0, &grant) && !grant && holds(4, 3, false));
	EXPECT_TRUE(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 3 && holds(3, 0, false));
}

TEST(c3_the_last_credit_needs_a_grant)
{
	start(4, 0, 8);
	EXPECT_TRUE(rdsx_credit_usable(&credit) == 3);
	EXPECT_TRUE(rdsx_credit_grab(&credit, 9, &grant) == 3 &&
		    !rdsx_credit_grab(&credit, 1, &grant));
	rdsx_credit_add_posted(&credit, 1, 8);
	EXPECT_TRUE(rdsx_credit_usable(&credit) == 1);
	EXPECT_TRUE(rdsx_credit_grab(&credit, 9, &grant) == 1 && grant == 1 && holds(0, 0, false));
	EXPECT_TRUE(!rdsx_credit_usable(&credit));
}

TEST(c4_the_four_step_schedule)
{
	start(4, 0, 4);
	EXPECT_TRUE(rdsx_credit_grab(&credit, 1, &grant) == 1 && !grant);
	rdsx_credit_add_posted(&credit, 3, 4);
	EXPECT_TRUE(holds(3, 3, true));
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT_TRUE(grant == 3 && holds(3, 0, false));
}

TEST(c5_a_grant_fits_a_byte)
{
	start(4, 256, 1024);
	EXPECT_TRUE(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 255);
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT_TRUE(grant == 255 && holds(3, 1, true));

	EXPECT_TRUE(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 1);
	rdsx_credit_add_posted(&credit, 254, 1024);
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT_TRUE(grant == 255 && holds(2, 0, false));
}

TEST(c6_the_threshold_is_inside_every_window)
{
	unsigned int window;

	for (window = RDSX_WINDOW_MIN; window <= RDSX_WINDOW_MAX; window++) {
		start(1, 1, window);
		EXPECT_TRUE(holds(1, 1, false));
		start(1, window - 1, window);
		EXPECT_TRUE(holds(1, window - 1, true));
	}
	start(1, 63, 128);
	EXPECT_TRUE(holds(1, 63, false));
	rdsx_credit_add_posted(&credit, 1, 128);
	EXPECT_TRUE(holds(1, 64, true));
}

TEST(c10_shrinking_lowers_the_threshold)
{
	start(1, 3, 8);
	EXPECT_TRUE(holds(1, 3, false));
	rdsx_credit_add_posted(&credit, 0, 7);
	EXPECT_TRUE(holds(1, 3, true));
}

TEST(c11_the_ack_is_the_latest)
{
	start(4, 0, 4);
	grant = 0;
	rdsx_credit_set_ack(&credit, 5, false);
	EXPECT_TRUE(holds(4, 0, false));
	rdsx_credit_set_ack(&credit, 6, true);
	rdsx_credit_set_ack(&credit, ~0ULL, false);
	EXPECT_TRUE(holds(4, 0, true));
	EXPECT_TRUE(rdsx_credit_take_ack(&credit, &grant) == ~0ULL && holds(4, 0, false));
}

TEST(c12_a_new_link_owes_nothing)
{
	start(1, 7, 8);
	rdsx_credit_set_ack(&credit, 5, true);
	rdsx_credit_init(&credit, 8);
	EXPECT_TRUE(holds(8, 0, false));
	grant = 0;
	EXPECT_TRUE(!rdsx_credit_take_ack(&credit, &grant) && !grant);
}

TEST(grants_stop_at_the_largest_window)
{
	start(RDSX_WINDOW_MAX - 255, RDSX_WINDOW_MAX, RDSX_WINDOW_MAX);
	EXPECT_TRUE(rdsx_credit_add_send(&credit, 255, RDSX_WINDOW_MAX));
	EXPECT_TRUE(!rdsx_credit_add_send(&credit, 1, RDSX_WINDOW_MAX));
	EXPECT_TRUE(holds(RDSX_WINDOW_MAX, RDSX_WINDOW_MAX, true));
}

TEST_HARNESS_MAIN
