// SPDX-License-Identifier: GPL-2.0
/* RDS_INFO_COUNTERS: the core's counters, then those of each transport. */
#include "core.h"

#define RDSX_COUNTER_NAME(name) #name,
static const char * const rdsx_counter_names[] = { RDSX_COUNTERS(RDSX_COUNTER_NAME) };

static void rdsx_counters_add(struct rdsx_sink *sink, const char *prefix,
			      const char * const *names, const u64 __percpu *values,
			      unsigned int count)
{
	unsigned int i, cpu;

	for (i = 0; i < count; i++) {
		struct rds_info_counter *record = rdsx_sink_next(sink);

		if (!record)
			continue;
		snprintf(record->name, sizeof(record->name), "%s%s", prefix, names[i]);
		for_each_possible_cpu(cpu)
			record->value += per_cpu_ptr(values, cpu)[i];
	}
}

void rdsx_counters_list(struct rdsx_net *rn, struct rdsx_sink *sink)
{
	unsigned int type;

	rdsx_counters_add(sink, "", rdsx_counter_names, (u64 __percpu *)rn->counters,
			  ARRAY_SIZE(rdsx_counter_names));

	/* Transports count for the whole host. */
	if (!net_eq(rn->net, &init_net))
		return;
	mutex_lock(&rdsx_transports_lock);
	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		const struct rdsx_transport *trans = rdsx_transport_find(type);

		if (trans)
			rdsx_counters_add(sink, trans->counter_prefix, trans->counter_names,
					  trans->counters, trans->nr_counters);
	}
	mutex_unlock(&rdsx_transports_lock);
}
