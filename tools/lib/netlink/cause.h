/* SPDX-License-Identifier: GPL-2.0 */
/* What a device or its connection manager reported when a link ended. */
#ifndef RDSX_TOOLS_CAUSE_H
#define RDSX_TOOLS_CAUSE_H

#include "netlink.h"

#define CAUSE_TEXT_SIZE	128

/* The netlink spec explains the members. @source is RDSX_SOURCE_NONE if there is no cause. */
struct cause {
	enum rdsx_source source;
	enum rdsx_reason reason;
	u64 age_ms;
	u32 event;
	int status;
	u32 vendor_err;
	u32 reject;
	bool ordinary;
	char device[NL_NAME_SIZE];
	char text[CAUSE_TEXT_SIZE];
};

void cause_parse(struct cause *cause, const struct nlattr *nest);
const char *cause_source(const struct cause *cause);

static inline bool cause_is_fault(const struct cause *cause)
{
	return cause->source != RDSX_SOURCE_NONE && !cause->ordinary;
}

#endif
