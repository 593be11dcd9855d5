// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a socket's owner. Datagrams and use-once regions end in a softirq,
 * where pages cannot be unpinned nor keys revoked, so its work item does that.
 */
#include "owner.h"

void rdsx_owner_put(struct rdsx_owner *owner)
{
	if (!refcount_dec_and_test(&owner->ref))
		return;
	rdsx_notices_trim(&owner->statuses, 0);
	rdsx_notices_trim(&owner->completions, 0);
	xa_destroy(&owner->regions);
	mutex_destroy(&owner->access_lock);
	kfree(owner);
}

static void rdsx_owner_work(struct work_struct *work)
{
	struct rdsx_owner *owner = container_of(work, struct rdsx_owner, work);
	struct rdsx_region *region, *next_region;
	struct rdsx_extra *extra, *next_extra;
	LIST_HEAD(regions);
	LIST_HEAD(extras);

	spin_lock_bh(&owner->lock);
	list_splice_init(&owner->spent_regions, &regions);
	list_splice_init(&owner->spent_extras, &extras);
	spin_unlock_bh(&owner->lock);

	list_for_each_entry_safe(region, next_region, &regions, spent_node)
		rdsx_region_end(region);
	list_for_each_entry_safe(extra, next_extra, &extras, node)
		rdsx_extra_release(extra);
	rdsx_owner_put(owner);
}

/* Leaves a region or an extra to the work item. Softirqs may be off. */
void rdsx_owner_spend(struct rdsx_owner *owner, struct list_head *node, struct list_head *spent)
{
	spin_lock_bh(&owner->lock);
	list_add_tail(node, spent);
	/* The work item begins by taking the lock, so it cannot drop this too soon. */
	if (queue_work(rdsx_release_wq, &owner->work))
		rdsx_owner_get(owner);
	spin_unlock_bh(&owner->lock);
}

/* Return: the socket's owner, made if need be; or NULL if memory ran out. */
struct rdsx_owner *rdsx_owner_of(struct rdsx_sock *rs)
{
	struct rdsx_owner *owner = rdsx_sock_owner(rs);

	if (owner)
		return owner;
	owner = kzalloc(sizeof(*owner), GFP_KERNEL_ACCOUNT);
	if (!owner)
		return NULL;
	refcount_set(&owner->ref, 1);
	INIT_WORK(&owner->work, rdsx_owner_work);
	mutex_init(&owner->access_lock);
	spin_lock_init(&owner->lock);
	owner->rs = rs;
	xa_init_flags(&owner->regions, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&owner->unready);
	INIT_LIST_HEAD(&owner->recalled);
	INIT_LIST_HEAD(&owner->spent_regions);
	INIT_LIST_HEAD(&owner->spent_extras);
	INIT_LIST_HEAD(&owner->statuses.list);
	INIT_LIST_HEAD(&owner->completions.list);

	if (cmpxchg(&rs->owner, NULL, owner))
		rdsx_owner_put(owner);
	return rdsx_sock_owner(rs);
}

/* Once the socket can be found no more, by port or from a queued datagram. */
void rdsx_owner_close(struct rdsx_sock *rs)
{
	struct rdsx_owner *owner = rs->owner;
	struct rdsx_region *region;
	unsigned long key;

	if (!owner)
		return;
	spin_lock_bh(&owner->lock);
	owner->rs = NULL;
	spin_unlock_bh(&owner->lock);

	xa_for_each(&owner->regions, key, region) {
		xa_erase_bh(&owner->regions, key);
		rdsx_region_end(region);
	}
	flush_work(&owner->work);
	rdsx_owner_put(owner);
}
