// SPDX-License-Identifier: GPL-2.0
/* Module init and exit, the counters' names, and the registration of a fabric as a transport. */
#include <linux/module.h>

#include "verbs.h"

static const char * const rdsx_verbs_counter_names[RDSX_NR_VERBS_COUNTERS] = {
	[RDSX_COUNT_CONNECT_RACED]		= "connect_raced",
	[RDSX_COUNT_CONNECT_REFUSED]		= "connect_refused",
	[RDSX_COUNT_CONNECT_WAITED]		= "connect_waited",
	[RDSX_COUNT_CQ_INTERRUPTS]		= "cq_interrupts",
	[RDSX_COUNT_TX_DOORBELLS]		= "tx_doorbells",
	[RDSX_COUNT_TX_FRAMES]			= "tx_frames",
	[RDSX_COUNT_TX_INLINE]			= "tx_inline",
	[RDSX_COUNT_TX_BUNDLES]			= "tx_bundles",
	[RDSX_COUNT_TX_BUNDLED]			= "tx_bundled",
	[RDSX_COUNT_TX_CQ_EVENT]		= "tx_cq_event",
	[RDSX_COUNT_TX_RING_FULL]		= "tx_ring_full",
	[RDSX_COUNT_TX_THROTTLE]		= "tx_throttle",
	[RDSX_COUNT_TX_PROBES]			= "tx_probes",
	[RDSX_COUNT_TX_CREDITS_GRANTED]		= "tx_credits_granted",
	[RDSX_COUNT_TX_REFETCH_FOUND]		= "tx_refetch_found",
	[RDSX_COUNT_ACK_SENT]			= "ack_sent",
	[RDSX_COUNT_ACK_RECEIVED]		= "ack_received",
	[RDSX_COUNT_RX_CQ_EVENT]		= "rx_cq_event",
	[RDSX_COUNT_RX_CREDITS_RECEIVED]	= "rx_credits_received",
	[RDSX_COUNT_RX_COPIED]			= "rx_copied",
	[RDSX_COUNT_RX_HANDED_ON]		= "rx_handed_on",
	[RDSX_COUNT_RX_RECYCLED]		= "rx_recycled",
	[RDSX_COUNT_RX_NO_MEMORY]		= "rx_no_memory",
	[RDSX_COUNT_RX_WITHHELD]		= "rx_withheld",
	[RDSX_COUNT_RX_ALLOC_LIMIT]		= "rx_alloc_limit",
	[RDSX_COUNT_RX_WINDOW_GROWN]		= "rx_window_grown",
	[RDSX_COUNT_RX_WINDOW_SHRUNK]		= "rx_window_shrunk",
	[RDSX_COUNT_REGIONS_REGISTERED]		= "regions_registered",
	[RDSX_COUNT_RDMA_READS]			= "rdma_reads",
	[RDSX_COUNT_RDMA_WRITES]		= "rdma_writes",
	[RDSX_COUNT_ATOMICS]			= "atomics",
};

static void rdsx_verbs_transport_init(struct rdsx_verbs_transport *vt)
{
	const struct rdsx_fabric *fabric = vt->fabric;

	snprintf(vt->counter_prefix, sizeof(vt->counter_prefix), "%s_", fabric->short_name);
	vt->trans = (struct rdsx_transport) {
		.name = fabric->name,
		.type = fabric->type,
		.owner = fabric->owner,
		.has_tos = true,
		.lists = {
			{ fabric->info_list, sizeof(struct rds_info_rdma_connection) },
			{ fabric->info6_list, sizeof(struct rds6_info_rdma_connection) },
		},
		.counter_prefix = vt->counter_prefix,
		.counter_names = rdsx_verbs_counter_names,
		.counters = vt->counters,
		.nr_counters = ARRAY_SIZE(rdsx_verbs_counter_names),
	};
	rdsx_verbs_fill_transport(&vt->trans);
}

/* Return: the transport, already listening on the fabric's addresses; or an ERR_PTR(). */
struct rdsx_verbs_transport *rdsx_fabric_register(const struct rdsx_fabric *fabric)
{
	struct rdsx_verbs_transport *vt = kzalloc(sizeof(*vt), GFP_KERNEL);
	int err = -ENOMEM;

	if (!vt)
		return ERR_PTR(err);
	vt->fabric = fabric;
	vt->counters = __alloc_percpu(RDSX_NR_VERBS_COUNTERS * sizeof(u64), sizeof(u64));
	if (!vt->counters)
		goto free_transport;
	vt->napi_dev = alloc_netdev_dummy(0);
	if (!vt->napi_dev)
		goto free_counters;
	err = rdsx_verbs_sysctl_init(vt);
	if (err)
		goto free_napi_dev;

	rdsx_verbs_transport_init(vt);
	err = rdsx_transport_register(&vt->trans);
	if (err)
		goto remove_sysctls;
	rdsx_verbs_listen_add_transport(vt);
	return vt;

remove_sysctls:
	rdsx_verbs_sysctl_exit(vt);
free_napi_dev:
	free_netdev(vt->napi_dev);
free_counters:
	free_percpu(vt->counters);
free_transport:
	kfree(vt);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(rdsx_fabric_register);

void rdsx_fabric_unregister(struct rdsx_verbs_transport *vt)
{
	rdsx_verbs_listen_remove_transport(vt);
	rdsx_transport_unregister(&vt->trans);
	rdsx_verbs_sysctl_exit(vt);
	free_netdev(vt->napi_dev);
	free_percpu(vt->counters);
	kfree(vt);
}
EXPORT_SYMBOL_GPL(rdsx_fabric_unregister);

static int __init rdsx_verbs_init(void)
{
	int err;

	rdsx_verbs_hooks_init(rdsx_verbs_recv_resume);
	rdsx_recv_budget = totalram_pages() / 8;
	err = rdsx_verbs_listen_init();
	if (err)
		return err;
	err = rdsx_verbs_client_init();
	if (err)
		rdsx_verbs_listen_exit();
	return err;
}

static void __exit rdsx_verbs_exit(void)
{
	rdsx_verbs_client_exit();
	rdsx_verbs_listen_exit();
}

module_init(rdsx_verbs_init);
module_exit(rdsx_verbs_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets: what the RDMA transports share");
MODULE_LICENSE("GPL");
