// SPDX-License-Identifier: GPL-2.0
/* Reading the cause of a link's end. */
#include <stdio.h>

#include "cause.h"

/* @nest may be NULL. */
void cause_parse(struct cause *cause, const struct nlattr *nest)
{
	const struct nlattr *text;
	struct attrs attrs;

	*cause = (struct cause){};
	if (!nest)
		return;
	attrs = attrs_of_nest(nest);
	cause->source = attr_uint(attrs.of[RDSX_A_CAUSE_SOURCE]);
	cause->reason = attr_uint(attrs.of[RDSX_A_CAUSE_REASON]);
	cause->age_ms = attr_uint(attrs.of[RDSX_A_CAUSE_AGE_MS]);
	cause->event = attr_uint(attrs.of[RDSX_A_CAUSE_EVENT]);
	cause->status = attr_uint(attrs.of[RDSX_A_CAUSE_STATUS]);
	cause->vendor_err = attr_uint(attrs.of[RDSX_A_CAUSE_VENDOR_ERR]);
	cause->reject = attr_uint(attrs.of[RDSX_A_CAUSE_REJECT]);
	cause->ordinary = attrs.of[RDSX_A_CAUSE_ORDINARY];
	attr_name(cause->device, attrs.of[RDSX_A_CAUSE_DEVICE]);
	text = attrs.of[RDSX_A_CAUSE_TEXT];
	if (text)
		snprintf(cause->text, sizeof(cause->text), "%.*s", mnl_attr_get_payload_len(text),
			 mnl_attr_get_str(text));
}

const char *cause_source(const struct cause *cause)
{
	switch (cause->source) {
	case RDSX_SOURCE_COMPLETION:
		return "completion";
	case RDSX_SOURCE_CM_EVENT:
		return "cm_event";
	case RDSX_SOURCE_ASYNC_EVENT:
		return "async_event";
	case RDSX_SOURCE_CALL:
		return "call";
	default:
		return "unknown";
	}
}
