/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Assertions with names, which spin prints. -DONLY=name switches the others off,
 * so that a broken variant can fail for no reason but the expected one.
 */
hidden byte overrun = 1, overflow = 2, stall = 3, leak = 4, idle_credits = 5, stale_ack = 6,
	    oversize = 7, lost_wakeup = 8, refused = 9, lost = 10, duplicate = 11, reorder = 12,
	    unbounded = 13, blocked = 14, deadlock = 15, unread_frame = 16, runaway = 17,
	    torn = 18, stale_map = 19, wasted = 20, late_write = 21, early_status = 22,
	    wrong_device = 23, invalid_key = 24, delayed = 25;

#ifdef ONLY
#define never_has(fault, condition)	assert(fault != ONLY || !(condition))
#else
#define never_has(fault, condition)	assert(!fault || !(condition))
#endif
