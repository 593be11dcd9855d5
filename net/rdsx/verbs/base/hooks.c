// SPDX-License-Identifier: GPL-2.0
/* Fault injection, through module parameters that only the test build has. */
#include <linux/module.h>
#include <linux/random.h>

#include "hooks.h"

bool rdsx_credit_skip_refetch;
module_param_named(skip_refetch, rdsx_credit_skip_refetch, bool, 0600);
MODULE_PARM_DESC(skip_refetch, "Break rule C4: clear the ACK flag and refetch nothing");

static bool hold_frames;
module_param(hold_frames, bool, 0600);
MODULE_PARM_DESC(hold_frames, "Leave received frames unhandled, so that peers run out of credits");

static bool force_race;
module_param(force_race, bool, 0600);
MODULE_PARM_DESC(force_race, "Hold received frames, and handle a full window of them in mid-send");

static unsigned int reset_one_in;
module_param(reset_one_in, uint, 0600);
MODULE_PARM_DESC(reset_one_in, "Reset at random after one in so many frames or bundle entries");

static unsigned int fail_handshake_one_in;
module_param(fail_handshake_one_in, uint, 0600);
MODULE_PARM_DESC(fail_handshake_one_in, "Fail at random one in so many steps of a handshake");

static unsigned int corrupt_one_in;
module_param(corrupt_one_in, uint, 0600);
MODULE_PARM_DESC(corrupt_one_in, "Flip a bit at random in one in so many encrypted frames");

static unsigned int resets_within_dgram, resets_within_bundle, peak_lookups;
module_param(resets_within_dgram, uint, 0600);
MODULE_PARM_DESC(resets_within_dgram, "How many resets fell between two fragments");
module_param(resets_within_bundle, uint, 0600);
MODULE_PARM_DESC(resets_within_bundle, "How many resets fell between two entries of a bundle");
module_param(peak_lookups, uint, 0600);
MODULE_PARM_DESC(peak_lookups, "The most route look-ups that have run at once");

static void (*rdsx_hook_recv_resume)(struct rdsx_verbs_link *vl);

void rdsx_verbs_hooks_init(void (*recv_resume)(struct rdsx_verbs_link *vl))
{
	rdsx_hook_recv_resume = recv_resume;
}

static bool rdsx_verbs_one_in(unsigned int n)
{
	return n && get_random_u32() % n == 0;
}

bool rdsx_verbs_hook_hold_frames(struct rdsx_verbs_link *vl)
{
	return READ_ONCE(hold_frames) || READ_ONCE(force_race);
}

/*
 * Forces step 2 of the stall in Documentation/internals/flow-control.md. Once the peer has
 * spent every credit, all its frames are handled between the transmit context's grab and its
 * clearing of ack_due.
 */
void rdsx_verbs_hook_after_grab(struct rdsx_verbs_link *vl)
{
	if (!READ_ONCE(force_race) || READ_ONCE(vl->rx.completed) != READ_ONCE(vl->rx.posted))
		return;
	WRITE_ONCE(force_race, false);
	rdsx_hook_recv_resume(vl);
}

bool rdsx_verbs_hook_reset(struct rdsx_verbs_link *vl)
{
	lockdep_assert_held(&vl->rx.lock);
	if (!rdsx_verbs_one_in(READ_ONCE(reset_one_in)))
		return false;
	if (vl->rx.dgram)
		resets_within_dgram++;
	else if (vl->rx.offset)
		resets_within_bundle++;
	rdsx_verbs_fail(vl, RDSX_REASON_REQUESTED);
	return true;
}

void rdsx_verbs_hook_corrupt(u8 *data, u32 len)
{
	if (rdsx_verbs_one_in(READ_ONCE(corrupt_one_in)))
		data[get_random_u32() % len] ^= BIT(get_random_u32() % BITS_PER_BYTE);
}

bool rdsx_verbs_hook_fail_handshake(struct rdsx_verbs_link *vl)
{
	if (!rdsx_verbs_one_in(READ_ONCE(fail_handshake_one_in)))
		return false;
	rdsx_verbs_fail(vl, RDSX_REASON_REQUESTED);
	return true;
}

void rdsx_verbs_hook_lookups(unsigned int running)
{
	peak_lookups = max(peak_lookups, running);
}

/* A device of selftests/adapters names the driver that it imitates in its part number. */
u32 rdsx_verbs_hook_driver_id(const struct ib_device *ib_dev)
{
	return ib_dev->attrs.vendor_id == 0xffffff ? ib_dev->attrs.vendor_part_id : 0;
}
