// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and making a transport out of a fabric's description. */
#include <linux/module.h>

#include "verbs.h"

#define RDSX_VERBS_COUNTER_NAME(name) #name,
static const char * const rdsx_verbs_counter_names[] = {
	RDSX_VERBS_COUNTERS(RDSX_VERBS_COUNTER_NAME)
};

static void rdsx_engine_describe(struct rdsx_engine *engine)
{
	const struct rdsx_fabric *fabric = engine->fabric;

	snprintf(engine->counter_prefix, sizeof(engine->counter_prefix), "%s_", fabric->short_name);
	engine->trans = (struct rdsx_transport) {
		.name = fabric->name,
		.type = fabric->type,
		.owner = fabric->owner,
		.lists = {
			{ fabric->info_list, sizeof(struct rds_info_rdma_connection) },
			{ fabric->info6_list, sizeof(struct rds6_info_rdma_connection) },
		},
		.counter_prefix = engine->counter_prefix,
		.counter_names = rdsx_verbs_counter_names,
		.counters = (u64 __percpu *)engine->counters,
		.nr_counters = ARRAY_SIZE(rdsx_verbs_counter_names),
	};
	rdsx_verbs_fill_transport(&engine->trans);
}

/* Returns once it listens on the fabric's addresses; or returns an ERR_PTR(). */
struct rdsx_engine *rdsx_fabric_register(const struct rdsx_fabric *fabric)
{
	struct rdsx_engine *engine = kzalloc(sizeof(*engine), GFP_KERNEL);
	int err = -ENOMEM;

	if (!engine)
		return ERR_PTR(err);
	engine->fabric = fabric;
	engine->counters = alloc_percpu(struct rdsx_verbs_counters);
	if (!engine->counters)
		goto free_engine;
	err = rdsx_verbs_sysctl_init(engine);
	if (err)
		goto free_counters;

	rdsx_engine_describe(engine);
	err = rdsx_transport_register(&engine->trans);
	if (err)
		goto remove_sysctls;
	rdsx_listen_add_engine(engine);
	return engine;

remove_sysctls:
	rdsx_verbs_sysctl_exit(engine);
free_counters:
	free_percpu(engine->counters);
free_engine:
	kfree(engine);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(rdsx_fabric_register);

void rdsx_fabric_unregister(struct rdsx_engine *engine)
{
	rdsx_listen_remove_engine(engine);
	rdsx_transport_unregister(&engine->trans);
	rdsx_verbs_sysctl_exit(engine);
	free_percpu(engine->counters);
	kfree(engine);
}
EXPORT_SYMBOL_GPL(rdsx_fabric_unregister);

static int __init rdsx_verbs_init(void)
{
	int err;

	rdsx_recv_budget = totalram_pages() / 8;
	err = rdsx_listen_init();
	if (err)
		return err;
	err = rdsx_devices_init();
	if (err)
		rdsx_listen_exit();
	return err;
}

static void __exit rdsx_verbs_exit(void)
{
	rdsx_devices_exit();
	rdsx_listen_exit();
}

module_init(rdsx_verbs_init);
module_exit(rdsx_verbs_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets: the engine for RDMA fabrics");
MODULE_LICENSE("GPL");
