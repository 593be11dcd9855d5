// SPDX-License-Identifier: GPL-2.0
/* The net.rds.tcp.* sysctls of each network namespace. */
#include <linux/sysctl.h>
#include <net/netns/generic.h>

#include "tcp.h"

enum {
	RDSX_SYSCTL_SNDBUF,
	RDSX_SYSCTL_RCVBUF,
	RDSX_SYSCTL_NEGOTIATE,
	RDSX_NR_SYSCTLS
};

struct rdsx_tcp_sysctls {
	struct rdsx_tcp_settings	settings;
	struct ctl_table		table[RDSX_NR_SYSCTLS + 1];
	struct ctl_table_header		*header;
};

static unsigned int rdsx_tcp_sysctls_id;
static void (*rdsx_tcp_buffers_changed)(struct net *net);

/* This may be called until @net is freed, even after its sysctls have been unregistered. */
void rdsx_tcp_get_settings(struct net *net, struct rdsx_tcp_settings *settings)
{
	const struct rdsx_tcp_sysctls *sysctls = net_generic(net, rdsx_tcp_sysctls_id);

	/* Any mix of old and new values is valid. */
	*settings = data_race(sysctls->settings);
}

/* As in the kernel's RDS, a write takes effect by resetting the connections. */
static int rdsx_tcp_buffer_sysctl(SYSCTL_CONST struct ctl_table *table, int write, void *buffer,
				  size_t *len, loff_t *pos)
{
	int value = READ_ONCE(*(int *)table->data);
	struct ctl_table copy = { .data = &value, .maxlen = sizeof(value) };
	int err = proc_dointvec(&copy, write, buffer, len, pos);

	if (err || !write)
		return err;
	if (value && value < *(int *)table->extra1)
		return -EINVAL;
	WRITE_ONCE(*(int *)table->data, value);
	rdsx_tcp_buffers_changed(table->extra2);
	return 0;
}

static int __net_init rdsx_tcp_sysctls_init(struct net *net)
{
	static int min_sndbuf = SOCK_MIN_SNDBUF, min_rcvbuf = SOCK_MIN_RCVBUF;
	struct rdsx_tcp_sysctls *sysctls = net_generic(net, rdsx_tcp_sysctls_id);
	struct ctl_table *table = sysctls->table;
	unsigned int i;

	sysctls->settings.negotiate = 1;
	table[RDSX_SYSCTL_SNDBUF] = (struct ctl_table) {
		.procname	= "rds_tcp_sndbuf",
		.data		= &sysctls->settings.sndbuf,
		.proc_handler	= rdsx_tcp_buffer_sysctl,
		.extra1		= &min_sndbuf,
		.extra2		= net,
	};
	table[RDSX_SYSCTL_RCVBUF] = (struct ctl_table) {
		.procname	= "rds_tcp_rcvbuf",
		.data		= &sysctls->settings.rcvbuf,
		.proc_handler	= rdsx_tcp_buffer_sysctl,
		.extra1		= &min_rcvbuf,
		.extra2		= net,
	};
	table[RDSX_SYSCTL_NEGOTIATE] = (struct ctl_table) {
		.procname	= "negotiate",
		.data		= &sysctls->settings.negotiate,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	};
	for (i = 0; i < RDSX_NR_SYSCTLS; i++) {
		table[i].maxlen = sizeof(int);
		/* The sizes limit memory use, so a user namespace's root may not raise them. */
		table[i].mode = net->user_ns == &init_user_ns ? 0644 : 0444;
	}
	sysctls->header = register_net_sysctl_sz(net, "net/rds/tcp", table, RDSX_NR_SYSCTLS);
	return sysctls->header ? 0 : -ENOMEM;
}

static void __net_exit rdsx_tcp_sysctls_exit(struct net *net)
{
	struct rdsx_tcp_sysctls *sysctls = net_generic(net, rdsx_tcp_sysctls_id);

	unregister_net_sysctl_table(sysctls->header);
}

static struct pernet_operations rdsx_tcp_sysctls_ops = {
	.init	= rdsx_tcp_sysctls_init,
	.exit	= rdsx_tcp_sysctls_exit,
	.id	= &rdsx_tcp_sysctls_id,
	.size	= sizeof(struct rdsx_tcp_sysctls),
};

/* @buffers_changed is called after each write of a buffer size, and may sleep. */
int rdsx_tcp_sysctl_init(void (*buffers_changed)(struct net *net))
{
	rdsx_tcp_buffers_changed = buffers_changed;
	return register_pernet_subsys(&rdsx_tcp_sysctls_ops);
}

void rdsx_tcp_sysctl_exit(void)
{
	unregister_pernet_subsys(&rdsx_tcp_sysctls_ops);
}
