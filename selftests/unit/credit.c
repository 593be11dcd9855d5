// SPDX-License-Identifier: GPL-2.0
/* net/verbs/credit.c as a release build has it, one call at a time. */
#include <net/rdsx/credit.h>

#include "tap.h"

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

static void c1_each_frame_costs_a_credit(void)
{
	start(8, 0, 8);
	EXPECT(rdsx_credit_grab(&credit, 3, &grant) == 3 && !grant && holds(5, 0, false));
}

static void c2_grants_go_only_with_a_frame(void)
{
	start(0, 3, 8);
	EXPECT(!rdsx_credit_grab(&credit, 1, &grant) && !grant && holds(0, 3, false));
	start(4, 3, 8);
	EXPECT(!rdsx_credit_grab(&credit, 0, &grant) && !grant && holds(4, 3, false));
	EXPECT(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 3 && holds(3, 0, false));
}

static void c3_the_last_credit_needs_a_grant(void)
{
	start(4, 0, 8);
	EXPECT(rdsx_credit_usable(&credit) == 3);
	EXPECT(rdsx_credit_grab(&credit, 9, &grant) == 3 && !rdsx_credit_grab(&credit, 1, &grant));
	rdsx_credit_add_posted(&credit, 1, 8);
	EXPECT(rdsx_credit_usable(&credit) == 1);
	EXPECT(rdsx_credit_grab(&credit, 9, &grant) == 1 && grant == 1 && holds(0, 0, false));
	EXPECT(!rdsx_credit_usable(&credit));
}

static void c4_the_four_step_schedule(void)
{
	start(4, 0, 4);
	EXPECT(rdsx_credit_grab(&credit, 1, &grant) == 1 && !grant);
	rdsx_credit_add_posted(&credit, 3, 4);
	EXPECT(holds(3, 3, true));
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT(grant == 3 && holds(3, 0, false));
}

static void c5_a_grant_fits_a_byte(void)
{
	start(4, 256, 1024);
	EXPECT(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 255);
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT(grant == 255 && holds(3, 1, true));

	EXPECT(rdsx_credit_grab(&credit, 1, &grant) == 1 && grant == 1);
	rdsx_credit_add_posted(&credit, 254, 1024);
	rdsx_credit_take_ack(&credit, &grant);
	EXPECT(grant == 255 && holds(2, 0, false));
}

static void c6_the_threshold_is_inside_every_window(void)
{
	unsigned int window;

	for (window = RDSX_WINDOW_MIN; window <= RDSX_WINDOW_MAX; window++) {
		start(1, 1, window);
		EXPECT(holds(1, 1, false));
		start(1, window - 1, window);
		EXPECT(holds(1, window - 1, true));
	}
	start(1, 63, 128);
	EXPECT(holds(1, 63, false));
	rdsx_credit_add_posted(&credit, 1, 128);
	EXPECT(holds(1, 64, true));
}

static void c10_shrinking_lowers_the_threshold(void)
{
	start(1, 3, 8);
	EXPECT(holds(1, 3, false));
	rdsx_credit_add_posted(&credit, 0, 7);
	EXPECT(holds(1, 3, true));
}

static void c11_the_ack_is_the_latest(void)
{
	start(4, 0, 4);
	grant = 0;
	rdsx_credit_set_ack(&credit, 5, false);
	EXPECT(holds(4, 0, false));
	rdsx_credit_set_ack(&credit, 6, true);
	rdsx_credit_set_ack(&credit, ~0ULL, false);
	EXPECT(holds(4, 0, true));
	EXPECT(rdsx_credit_take_ack(&credit, &grant) == ~0ULL && holds(4, 0, false));
}

static void c12_a_new_link_owes_nothing(void)
{
	start(1, 7, 8);
	rdsx_credit_set_ack(&credit, 5, true);
	rdsx_credit_init(&credit, 8);
	EXPECT(holds(8, 0, false));
	grant = 0;
	EXPECT(!rdsx_credit_take_ack(&credit, &grant) && !grant);
}

static void grants_stop_at_the_largest_window(void)
{
	start(RDSX_WINDOW_MAX - 255, RDSX_WINDOW_MAX, RDSX_WINDOW_MAX);
	EXPECT(rdsx_credit_add_send(&credit, 255, RDSX_WINDOW_MAX));
	EXPECT(!rdsx_credit_add_send(&credit, 1, RDSX_WINDOW_MAX));
	EXPECT(holds(RDSX_WINDOW_MAX, RDSX_WINDOW_MAX, true));
}

int main(void)
{
	RUN(c1_each_frame_costs_a_credit);
	RUN(c2_grants_go_only_with_a_frame);
	RUN(c3_the_last_credit_needs_a_grant);
	RUN(c4_the_four_step_schedule);
	RUN(c5_a_grant_fits_a_byte);
	RUN(c6_the_threshold_is_inside_every_window);
	RUN(c10_shrinking_lowers_the_threshold);
	RUN(c11_the_ack_is_the_latest);
	RUN(c12_a_new_link_owes_nothing);
	RUN(grants_stop_at_the_largest_window);
	return tap_finish();
}
