// SPDX-License-Identifier: GPL-2.0
/* Local addresses. Each has its own ports, connections and congestion map. */
#include <linux/rhashtable.h>
#include <linux/wait_bit.h>

#include "conn.h"

/* Returns a reference, or NULL if the address is not in use. */
struct rdsx_local *rdsx_local_find(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_local *local;

	rcu_read_lock();
	hash_for_each_possible_rcu(rn->locals, local, node, ipv6_addr_hash(addr))
		if (ipv6_addr_equal(&local->addr, addr) && local->scope == scope &&
		    refcount_inc_not_zero(&local->ref))
			break;
	rcu_read_unlock();
	return local;
}

static struct rdsx_local *rdsx_local_create(struct rdsx_net *rn, const struct in6_addr *addr,
					    u32 scope)
{
	struct rdsx_local *local = kzalloc(sizeof(*local), GFP_KERNEL_ACCOUNT);

	if (!local)
		return NULL;
	local->map = kzalloc(RDSX_MAP_BYTES, GFP_KERNEL_ACCOUNT);
	if (!local->map || rdsx_conn_table_init(local)) {
		kfree(local->map);
		kfree(local);
		return NULL;
	}
	local->addr = *addr;
	local->scope = scope;
	local->rn = rn;
	refcount_set(&local->ref, 1);
	xa_init_flags(&local->ports, XA_FLAGS_ALLOC);
	local->next_port = get_random_u16();
	mutex_init(&local->lock);
	INIT_LIST_HEAD(&local->conn_list);
	INIT_WORK(&local->map_work, rdsx_cong_announce);

	atomic_inc(&rn->nr_locals);
	hash_add_rcu(rn->locals, &local->node, ipv6_addr_hash(addr));
	return local;
}

/* Returns a reference, or NULL if memory ran out. May sleep. */
struct rdsx_local *rdsx_local_get(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_local *local;

	mutex_lock(&rn->lock);
	local = rdsx_local_find(rn, addr, scope) ?: rdsx_local_create(rn, addr, scope);
	mutex_unlock(&rn->lock);
	return local;
}

/* May sleep. The caller holds neither the namespace's lock nor that of @local. */
void rdsx_local_put(struct rdsx_local *local)
{
	struct rdsx_net *rn = local->rn;

	if (!refcount_dec_and_mutex_lock(&local->ref, &rn->lock))
		return;
	hash_del_rcu(&local->node);
	mutex_unlock(&rn->lock);

	cancel_work_sync(&local->map_work);
	rhashtable_destroy(&local->conns);
	xa_destroy(&local->ports);
	kfree(local->map);
	kfree_rcu(local, rcu);

	/* The namespace may go as soon as this reaches zero. */
	if (atomic_dec_and_test(&rn->nr_locals))
		wake_up_var(&rn->nr_locals);
}
