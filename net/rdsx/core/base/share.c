// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing the host's connections and memory among tenants. The shares form a tree:
 *
 *	the initial namespace > [the owner of a user namespace >] [another namespace >] a user
 *
 * A namespace's settings limit all that is below it, and each of its children may take only
 * half of what the others leave. So nothing is reserved for a tenant that is idle, and yet a
 * newcomer always finds room. Memory cgroups have a second tree, like their own hierarchy.
 */
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/user_namespace.h>

#include "base.h"

/* The lock protects the table, which has the shares of users and cgroups. */
static DEFINE_SPINLOCK(rdsx_shares_lock);
static DEFINE_HASHTABLE(rdsx_shares, 8);

/* Context: process or softirq. */
void rdsx_share_put(struct rdsx_share *share)
{
	while (share && !refcount_dec_not_one(&share->ref)) {
		struct rdsx_share *parent = share->parent;
		bool last;

		spin_lock_bh(&rdsx_shares_lock);
		last = refcount_dec_and_test(&share->ref);
		if (last)
			hash_del(&share->node);
		spin_unlock_bh(&rdsx_shares_lock);
		if (!last)
			return;
		kfree(share);
		share = parent;
	}
}

static struct rdsx_share *rdsx_share_alloc(void)
{
	struct rdsx_share *share = kzalloc(sizeof(*share), GFP_KERNEL);

	if (share)
		refcount_set(&share->ref, 1);
	return share;
}

/* Finds or creates a child of @parent. Return: a reference, or NULL if memory ran out. */
static struct rdsx_share *rdsx_share_child(struct rdsx_share *parent, kuid_t uid,
					   struct mem_cgroup *memcg)
{
	unsigned long key = (unsigned long)parent + (unsigned long)memcg + __kuid_val(uid);
	struct rdsx_share *share, *spare = rdsx_share_alloc();

	spin_lock_bh(&rdsx_shares_lock);
	hash_for_each_possible(rdsx_shares, share, node, key)
		if (share->parent == parent && uid_eq(share->uid, uid) && share->memcg == memcg)
			break;
	if (share) {
		rdsx_share_get(share);
	} else if (spare) {
		swap(share, spare);
		share->parent = parent ? rdsx_share_get(parent) : NULL;
		share->uid = uid;
		share->memcg = memcg;
		hash_add(rdsx_shares, &share->node, key);
	}
	spin_unlock_bh(&rdsx_shares_lock);
	kfree(spare);
	return share;
}

/*
 * Any user can make user namespaces, and network namespaces in those. They all count for
 * that user, who could otherwise have any number of shares.
 */
static struct rdsx_share *rdsx_share_net_parent(const struct net *net)
{
	struct rdsx_share *host = rdsx_net(&init_net)->share;
	const struct user_namespace *user_ns = net->user_ns;

	if (user_ns == &init_user_ns)
		return rdsx_share_get(host);
	while (user_ns->parent != &init_user_ns)
		user_ns = user_ns->parent;
	return rdsx_share_child(host, user_ns->owner, NULL);
}

/* The initial namespace is set up before all others. */
int rdsx_share_net_init(struct rdsx_net *rn)
{
	rn->share = rdsx_share_alloc();
	if (!rn->share)
		return -ENOMEM;
	rn->share->settings = &rn->settings;
	if (net_eq(rn->net, &init_net))
		return 0;
	rn->share->parent = rdsx_share_net_parent(rn->net);
	if (rn->share->parent)
		return 0;
	kfree(rn->share);
	return -ENOMEM;
}

/* Return: a reference to the share of the calling user, or NULL if memory ran out. */
struct rdsx_share *rdsx_share_of_current(struct rdsx_net *rn)
{
	return rdsx_share_child(rn->share, current_euid(), NULL);
}

/*
 * @memcg must outlive the reference.
 *
 * Return: a reference to the cgroup's share, or NULL if memory ran out.
 */
struct rdsx_share *rdsx_share_of_memcg(struct mem_cgroup *memcg)
{
	struct rdsx_share *share = NULL;

	while (!share || share->memcg != memcg) {
		struct rdsx_share *parent = share;
		struct mem_cgroup *next = memcg;

		while (parent_mem_cgroup(next) != (parent ? parent->memcg : NULL))
			next = parent_mem_cgroup(next);
		share = rdsx_share_child(parent, INVALID_UID, next);
		rdsx_share_put(parent);
		if (!share)
			break;
	}
	return share;
}

/*
 * A charge from a softirq cannot reclaim, so the kernel lets it pass memory.max. Unread data
 * is therefore held to half of that limit, which leaves the reader memory to run in.
 */
static long rdsx_memcg_limit(const struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	return min_t(u64, (u64)READ_ONCE(memcg->memory.max) * (PAGE_SIZE / 2), LONG_MAX);
#else
	return LONG_MAX;
#endif
}

static long rdsx_share_limit(const struct rdsx_share *share, enum rdsx_resource res)
{
	const struct rdsx_settings *settings = share->settings;

	if (!settings)
		return share->memcg ? rdsx_memcg_limit(share->memcg) : LONG_MAX;
	if (res == RDSX_RES_RECV)
		return READ_ONCE(settings->max_recv_bytes);
	return res == RDSX_RES_CONNS ? READ_ONCE(settings->max_connections) :
				       READ_ONCE(settings->max_orphan_bytes);
}

/*
 * Callers that race can each be told yes, and so pass a limit by what they take.
 *
 * Return: whether @share may take @amount more, if all limits are shifted right by @shift.
 */
bool rdsx_share_fits(const struct rdsx_share *share, enum rdsx_resource res, long amount,
		     unsigned int shift)
{
	long child = 0;

	for (; share; share = share->parent) {
		long used = atomic_long_read(&share->used[res]);
		long left = (rdsx_share_limit(share, res) >> shift) - used;

		if (amount + (share->settings ? child : 0) > left)
			return false;
		child = used;
	}
	return true;
}

/* @amount is negative to give back. */
void rdsx_share_add(struct rdsx_share *share, enum rdsx_resource res, long amount)
{
	for (; share; share = share->parent)
		atomic_long_add(amount, &share->used[res]);
}
