// SPDX-License-Identifier: GPL-2.0
/* The net.rds.* sysctls of each network namespace. */
#include <linux/mm.h>
#include <linux/sysctl.h>

#include "admin.h"

static const struct rdsx_settings rdsx_defaults = {
	.reconnect_min		= 1,
	.reconnect_max		= HZ,
	.ack_delay		= HZ / 5,
	.orphan_timeout		= 30 * HZ,
	.idle_timeout		= 60 * HZ,
	.unreachable_delay	= 3 * HZ,
	.failover		= HZ * 3 / 5,
	.failback		= 10 * HZ,
	.max_unacked_packets	= 8,
	.max_unacked_bytes	= SZ_16M,
	.max_orphan_bytes	= SZ_256M,
	.max_connections	= 65536,
	.ping_enable		= 1,
	.lanes			= 1,
	.tcp_fallback		= 1,
	.tcp_loopback		= 1,
	.encrypt		= 1,
	.pf_rds			= PF_RDS,
	.sol_rds		= SOL_RDS,
};

static unsigned long rdsx_hour = 3600 * HZ, rdsx_int_max = INT_MAX, rdsx_lanes_max = RDSX_LANES_MAX;

/* .data is an offset in struct rdsx_settings, which rdsx_sysctl_init() turns into a pointer. */
#define RDSX_SETTING(name, field, handler, lowest, highest) {			\
	.procname	= name,							\
	.data		= (void *)offsetof(struct rdsx_settings, field),	\
	.maxlen		= sizeof(unsigned long),				\
	.mode		= 0644,							\
	.proc_handler	= handler,						\
	.extra1		= lowest,						\
	.extra2		= highest,						\
}

#define RDSX_TIME(name, field, lowest) \
	RDSX_SETTING(name, field, proc_doulongvec_ms_jiffies_minmax, lowest, &rdsx_hour)
#define RDSX_NUMBER(field, highest) \
	RDSX_SETTING(#field, field, proc_doulongvec_minmax, SYSCTL_LONG_ZERO, highest)
#define RDSX_CONSTANT(field) {							\
	.procname	= #field,						\
	.data		= (void *)offsetof(struct rdsx_settings, field),	\
	.maxlen		= sizeof(unsigned long),				\
	.mode		= 0444,							\
	.proc_handler	= proc_doulongvec_minmax,				\
}

static const struct ctl_table rdsx_sysctls[] = {
	RDSX_TIME("reconnect_min_delay_ms", reconnect_min, SYSCTL_LONG_ONE),
	RDSX_TIME("reconnect_max_delay_ms", reconnect_max, SYSCTL_LONG_ONE),
	RDSX_TIME("ack_delay_ms", ack_delay, SYSCTL_LONG_ZERO),
	RDSX_TIME("orphan_timeout_ms", orphan_timeout, SYSCTL_LONG_ZERO),
	RDSX_TIME("idle_timeout_ms", idle_timeout, SYSCTL_LONG_ONE),
	RDSX_TIME("unreachable_delay_ms", unreachable_delay, SYSCTL_LONG_ZERO),
	RDSX_TIME("failover_ms", failover, SYSCTL_LONG_ONE),
	RDSX_TIME("failback_ms", failback, SYSCTL_LONG_ZERO),
	RDSX_NUMBER(max_unacked_packets, &rdsx_int_max),
	RDSX_NUMBER(max_unacked_bytes, &rdsx_int_max),
	RDSX_NUMBER(max_overrun_bytes, &rdsx_int_max),
	RDSX_NUMBER(max_recv_bytes, SYSCTL_LONG_MAX),
	RDSX_NUMBER(max_orphan_bytes, &rdsx_int_max),
	RDSX_NUMBER(max_connections, &rdsx_int_max),
	RDSX_NUMBER(ping_enable, SYSCTL_LONG_ONE),
	RDSX_NUMBER(fair_queueing, SYSCTL_LONG_ONE),
	RDSX_SETTING("lanes", lanes, proc_doulongvec_minmax, SYSCTL_LONG_ONE, &rdsx_lanes_max),
	RDSX_NUMBER(tcp_fallback, SYSCTL_LONG_ONE),
	RDSX_NUMBER(tcp_loopback, SYSCTL_LONG_ONE),
	RDSX_NUMBER(key_optional, SYSCTL_LONG_ONE),
	RDSX_NUMBER(encrypt, SYSCTL_LONG_ONE),
	RDSX_NUMBER(sndbuf_per_peer, SYSCTL_LONG_ONE),
	RDSX_NUMBER(uek_abi, SYSCTL_LONG_ONE),
	RDSX_CONSTANT(pf_rds),
	RDSX_CONSTANT(sol_rds),
};

static bool rdsx_sysctl_is_for_keys(const struct ctl_table *template)
{
	return (size_t)template->data == offsetof(struct rdsx_settings, key_optional) ||
	       (size_t)template->data == offsetof(struct rdsx_settings, encrypt);
}

/* Some settings limit memory, so a user namespace gets only those for keys and for the ABI. */
static bool rdsx_sysctl_is_unprivileged(const struct ctl_table *template)
{
	return rdsx_sysctl_is_for_keys(template) ||
	       (size_t)template->data == offsetof(struct rdsx_settings, sndbuf_per_peer) ||
	       (size_t)template->data == offsetof(struct rdsx_settings, uek_abi);
}

static void rdsx_sysctl_apply_sock(struct rdsx_sock *rs, void *unused)
{
	rdsx_rcvq_limits_changed(rs);
}

/* A new value also applies to the sockets and connections that are waiting under the old one. */
static int rdsx_sysctl_handle(SYSCTL_CONST struct ctl_table *table, int write, void *buffer,
			      size_t *len, loff_t *pos)
{
	const struct ctl_table *template = rdsx_sysctls;
	struct rdsx_net *rn;
	int err;

	while (template->procname != table->procname)
		template++;
	err = template->proc_handler(table, write, buffer, len, pos);
	if (err || !write)
		return err;

	rn = container_of(table->data - (size_t)template->data, struct rdsx_net, settings);
	if (READ_ONCE(rn->settings.lanes) > 1)
		rdsx_joins_enable(rn);
	if (rdsx_sysctl_is_for_keys(template))
		rdsx_keys_changed(rn);
	rdsx_sock_for_each(rn, rdsx_sysctl_apply_sock, NULL);
	rdsx_conn_wake_all(rn);
	return 0;
}

int rdsx_sysctl_init(struct rdsx_net *rn)
{
	u64 memory = (u64)totalram_pages() * PAGE_SIZE;
	struct ctl_table *table;
	unsigned int i;

	rn->settings = rdsx_defaults;
	rn->settings.max_overrun_bytes = min_t(u64, memory / 8, INT_MAX);
	rn->settings.max_recv_bytes = min_t(u64, memory / 2, LONG_MAX);
	table = kcalloc(ARRAY_SIZE(rdsx_sysctls) + 1, sizeof(*table), GFP_KERNEL);
	if (!table)
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(rdsx_sysctls); i++) {
		table[i] = rdsx_sysctls[i];
		table[i].data = (void *)&rn->settings + (size_t)table[i].data;
		table[i].proc_handler = rdsx_sysctl_handle;
		if (rn->net->user_ns != &init_user_ns &&
		    !rdsx_sysctl_is_unprivileged(&rdsx_sysctls[i]))
			table[i].mode = 0444;
	}
	rn->sysctl = register_net_sysctl_sz(rn->net, "net/rds", table, ARRAY_SIZE(rdsx_sysctls));
	if (!rn->sysctl) {
		kfree(table);
		return -ENOMEM;
	}
	rn->sysctl_table = table;
	return 0;
}

void rdsx_sysctl_exit(struct rdsx_net *rn)
{
	unregister_net_sysctl_table(rn->sysctl);
	kfree(rn->sysctl_table);
}
