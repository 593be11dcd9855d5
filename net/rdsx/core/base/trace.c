// SPDX-License-Identifier: GPL-2.0
/* The core defines all tracepoints, so that they can be enabled before a transport loads. */
#include <linux/module.h>

#define CREATE_TRACE_POINTS
#include <trace/events/rdsx.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(rdsx_credit_post);
EXPORT_TRACEPOINT_SYMBOL_GPL(rdsx_credit_grant);
EXPORT_TRACEPOINT_SYMBOL_GPL(rdsx_credit_receive);
EXPORT_TRACEPOINT_SYMBOL_GPL(rdsx_credit_spend);
