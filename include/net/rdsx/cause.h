/* SPDX-License-Identifier: GPL-2.0 */
/* The cause of a link's failure, which a transport records and the core reports. */
#ifndef _NET_RDSX_CAUSE_H
#define _NET_RDSX_CAUSE_H

#include <linux/rdsx_netlink.h>
#include <linux/types.h>

#define RDSX_DEVICE_NAME_MAX	64
#define RDSX_CAUSE_TEXT_MAX	96

/**
 * struct rdsx_cause - what a device or its connection manager has reported
 * @when: the time of the report in jiffies, which the core fills in
 * @reason: the reason for which the link fails
 * @source: the kind of report. The netlink spec explains the next four members for each kind.
 * @event: the number of an event
 * @status: a status or a negative errno
 * @vendor_err: a completion's vendor code
 * @reject: the reason that an rdsx peer gave for a rejection, or 0
 * @ordinary: a link without a fault can end in this way, so it is not logged
 * @device: the name of the device, or empty
 * @text: the report in words
 *
 * The strings are copies, since a connection outlives its device and its transport's module.
 */
struct rdsx_cause {
	u64			when;
	enum rdsx_reason	reason;
	enum rdsx_source	source;
	u32			event;
	s32			status;
	u32			vendor_err;
	u32			reject;
	bool			ordinary;
	char			device[RDSX_DEVICE_NAME_MAX];
	char			text[RDSX_CAUSE_TEXT_MAX];
};

#endif
