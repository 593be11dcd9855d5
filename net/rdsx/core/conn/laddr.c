// SPDX-License-Identifier: GPL-2.0
/* Local addresses. Each has its own ports, connections and congestion map. */
#include <linux/rhashtable.h>
#include <linux/wait_bit.h>

#include "conn.h"

/* Returns a reference, or NULL if the address is not in use. */
struct rdsx_laddr *rdsx_laddr_find(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_laddr *laddr;

	rcu_read_lock();
	hash_for_each_possible_rcu(rn->laddrs, laddr, node, ipv6_addr_hash(addr))
		if (ipv6_addr_equal(&laddr->addr, addr) && laddr->scope == scope &&
		    refcount_inc_not_zero(&laddr->ref))
			break;
	rcu_read_unlock();
	return laddr;
}

static struct rdsx_laddr *rdsx_laddr_create(struct rdsx_net *rn, const struct in6_addr *addr,
					    u32 scope)
{
	struct rdsx_laddr *laddr = kzalloc(sizeof(*laddr), GFP_KERNEL_ACCOUNT);

	if (!laddr)
		return NULL;
	laddr->cong_map = kzalloc(RDSX_CONG_MAP_BYTES, GFP_KERNEL_ACCOUNT);
	if (!laddr->cong_map || rdsx_conn_table_init(laddr)) {
		kfree(laddr->cong_map);
		kfree(laddr);
		return NULL;
	}
	laddr->addr = *addr;
	laddr->scope = scope;
	laddr->rn = rn;
	refcount_set(&laddr->ref, 1);
	xa_init_flags(&laddr->ports, XA_FLAGS_ALLOC);
	laddr->next_port = get_random_u16();
	mutex_init(&laddr->lock);
	INIT_LIST_HEAD(&laddr->conn_list);

	atomic_inc(&rn->nr_laddrs);
	hash_add_rcu(rn->laddrs, &laddr->node, ipv6_addr_hash(addr));
	return laddr;
}

/* Returns a reference, or NULL if memory ran out. */
struct rdsx_laddr *rdsx_laddr_get(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_laddr *laddr;

	mutex_lock(&rn->lock);
	laddr = rdsx_laddr_find(rn, addr, scope) ?: rdsx_laddr_create(rn, addr, scope);
	mutex_unlock(&rn->lock);
	return laddr;
}

/* The caller must hold neither rn->lock nor laddr->lock. */
void rdsx_laddr_put(struct rdsx_laddr *laddr)
{
	struct rdsx_net *rn = laddr->rn;

	lockdep_assert_not_held(&rn->lock);
	might_sleep();
	if (!refcount_dec_and_mutex_lock(&laddr->ref, &rn->lock))
		return;
	hash_del_rcu(&laddr->node);
	mutex_unlock(&rn->lock);

	rhashtable_destroy(&laddr->conns);
	xa_destroy(&laddr->ports);
	kfree(laddr->cong_map);
	kfree_rcu(laddr, rcu);

	/*
	 * rdsx_net_exit() waits for this count, so @rn may be freed as soon as it reaches
	 * zero. wake_up_var() only hashes the address.
	 */
	if (atomic_dec_and_test(&rn->nr_laddrs))
		wake_up_var(&rn->nr_laddrs);
}
