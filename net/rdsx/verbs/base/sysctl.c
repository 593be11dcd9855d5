// SPDX-License-Identifier: GPL-2.0
/* The sysctls net.rds.ib.* and net.rds.iw.*, which are made from one table. */
#include <linux/sysctl.h>

#include "base.h"

/* max_recv_allocation: the pages by which the windows of all fabrics together may grow. */
unsigned long rdsx_recv_budget;

static const struct rdsx_verbs_settings rdsx_verbs_defaults = {
	/*
	 * Drivers round a queue up to a power of two, with one entry left free. With the other
	 * WRs of rdsx_verbs_qp_create(), the SQ and the RQ then have 64 entries, and the CQ 128.
	 */
	.max_send_wr		= 29,
	.max_recv_wr		= 62,
	.min_recv_wr		= 8,
	.max_unsignaled_wr	= 16,
	.max_inline_data	= RDSX_SLOT_BYTES,
	.frame_size		= SZ_32K,
	.heartbeat_ms		= 10000,
	.negotiate		= 1,
};

static unsigned int rdsx_ring_max = RDSX_WINDOW_MAX;
static unsigned int rdsx_inline_max = RDSX_SLOT_BYTES;
static unsigned int rdsx_frame_min = RDSX_PLAIN_FRAME, rdsx_frame_max = SZ_64K;
static unsigned int rdsx_hour_ms = 3600 * MSEC_PER_SEC;
static unsigned long rdsx_flush_timeout_max = 4UL * NSEC_PER_SEC;

/* .data holds an offset in the settings, which rdsx_verbs_sysctl_init() turns into a pointer. */
#define RDSX_SETTING(field, lowest, highest) {					\
	.procname	= #field,						\
	.data		= (void *)offsetof(struct rdsx_verbs_settings, field),	\
	.maxlen		= sizeof(unsigned int),					\
	.mode		= 0644,							\
	.proc_handler	= proc_douintvec_minmax,				\
	.extra1		= lowest,						\
	.extra2		= highest,						\
}

static const struct ctl_table rdsx_verbs_sysctls[] = {
	RDSX_SETTING(max_send_wr, SYSCTL_FOUR, &rdsx_ring_max),
	RDSX_SETTING(max_recv_wr, SYSCTL_FOUR, &rdsx_ring_max),
	RDSX_SETTING(min_recv_wr, SYSCTL_FOUR, &rdsx_ring_max),
	RDSX_SETTING(max_unsignaled_wr, SYSCTL_ONE, &rdsx_ring_max),
	RDSX_SETTING(max_inline_data, SYSCTL_ZERO, &rdsx_inline_max),
	RDSX_SETTING(frame_size, &rdsx_frame_min, &rdsx_frame_max),
	RDSX_SETTING(heartbeat_ms, SYSCTL_ZERO, &rdsx_hour_ms),
	/* This entry must be last: a fabric without plain mode leaves it out. */
	RDSX_SETTING(negotiate, SYSCTL_ZERO, SYSCTL_ONE),
};

int rdsx_verbs_sysctl_init(struct rdsx_verbs_transport *vt)
{
	unsigned int i, count = ARRAY_SIZE(rdsx_verbs_sysctls) - vt->fabric->needs_credits;
	struct ctl_table *table;
	char path[32];

	vt->settings = rdsx_verbs_defaults;
	vt->napi_dev->napi_defer_hard_irqs = 1;
	vt->napi_dev->gro_flush_timeout = 200 * NSEC_PER_USEC;
	table = kcalloc(count + 3, sizeof(*table), GFP_KERNEL);
	if (!table)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		table[i] = rdsx_verbs_sysctls[i];
		table[i].data = (void *)&vt->settings + (size_t)table[i].data;
	}
	table[count++] = (struct ctl_table) {
		.procname	= "max_recv_allocation",
		.data		= &rdsx_recv_budget,
		.maxlen		= sizeof(rdsx_recv_budget),
		.mode		= 0644,
		.proc_handler	= proc_doulongvec_minmax,
	};
	/* A dummy netdev has no directory in sysfs, where a NIC has this setting. */
	table[count++] = (struct ctl_table) {
		.procname	= "gro_flush_timeout",
		.data		= &vt->napi_dev->gro_flush_timeout,
		.maxlen		= sizeof(vt->napi_dev->gro_flush_timeout),
		.mode		= 0644,
		.proc_handler	= proc_doulongvec_minmax,
		.extra2		= &rdsx_flush_timeout_max,
	};

	snprintf(path, sizeof(path), "net/rds/%s", vt->fabric->short_name);
	vt->sysctl = register_net_sysctl_sz(&init_net, path, table, count);
	if (!vt->sysctl) {
		kfree(table);
		return -ENOMEM;
	}
	vt->sysctl_table = table;
	return 0;
}

void rdsx_verbs_sysctl_exit(struct rdsx_verbs_transport *vt)
{
	unregister_net_sysctl_table(vt->sysctl);
	kfree(vt->sysctl_table);
}
