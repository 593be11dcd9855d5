// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the TCP transport. */
#include <linux/module.h>

#include "tcp.h"

static void rdsx_tcp_apply_buffers(struct net *net)
{
	rdsx_tcp_listen_retune(net);
	rdsx_transport_reset(&rdsx_tcp_transport, net);
}

/* Links read the sysctls and listeners create links, so the sysctls come first, listeners last. */
static int __init rdsx_tcp_init(void)
{
	int err;

	rdsx_tcp_counters = __alloc_percpu(RDSX_NR_TCP_COUNTERS * sizeof(u64), sizeof(u64));
	if (!rdsx_tcp_counters)
		return -ENOMEM;
	rdsx_tcp_transport.counters = rdsx_tcp_counters;
	err = rdsx_tcp_sysctl_init(rdsx_tcp_apply_buffers);
	if (err)
		goto free_counters;
	err = rdsx_transport_register(&rdsx_tcp_transport);
	if (err)
		goto remove_sysctls;
	err = rdsx_tcp_listen_init(&rdsx_tcp_transport);
	if (err)
		goto unregister;
	return 0;

unregister:
	rdsx_transport_unregister(&rdsx_tcp_transport);
remove_sysctls:
	rdsx_tcp_sysctl_exit();
free_counters:
	free_percpu(rdsx_tcp_counters);
	return err;
}

static void __exit rdsx_tcp_exit(void)
{
	rdsx_tcp_listen_exit();
	rdsx_transport_unregister(&rdsx_tcp_transport);
	rdsx_tcp_zerocopy_exit();
	rdsx_tcp_sysctl_exit();
	free_percpu(rdsx_tcp_counters);
}

module_init(rdsx_tcp_init);
module_exit(rdsx_tcp_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets over TCP");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDSX_TRANSPORT(RDS_TRANS_TCP);
