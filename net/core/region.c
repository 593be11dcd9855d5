// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: memory that a socket opens to its peers.
 *
 * A key is known at once, but it takes a link to make it valid. Until then the
 * region is unready, and each datagram of the socket has its link see to that
 * first. So no peer can learn of a key from the socket and find it invalid.
 */
#include <linux/module.h>

#include "owner.h"

/* The longest region is a datagram's length, at any alignment. */
#define RDSX_REGION_PAGES	(RDSX_DGRAM_MAX / PAGE_SIZE + 1)

static void rdsx_region_destroy(struct rdsx_region *region)
{
	rdsx_unpin(&region->memory);
	rdsx_owner_put(region->owner);
	module_put(region->ops->owner);
	kfree(region);
}

void rdsx_region_put(struct rdsx_region *region)
{
	if (refcount_dec_and_test(&region->ref))
		rdsx_region_destroy(region);
}
EXPORT_SYMBOL_GPL(rdsx_region_put);

/* The key is valid, or never can be. */
void rdsx_region_ready(struct rdsx_region *region)
{
	spin_lock_bh(&region->owner->lock);
	list_del_init(&region->unready_node);
	spin_unlock_bh(&region->owner->lock);
}
EXPORT_SYMBOL_GPL(rdsx_region_ready);

/* Return: a reference to the first that @extra waits for with a ticket past @after, or NULL. */
struct rdsx_region *rdsx_region_next_unready(const struct rdsx_extra *extra, u64 after)
{
	struct rdsx_owner *owner = extra->owner;
	struct rdsx_region *region, *found = NULL;

	spin_lock_bh(&owner->lock);
	list_for_each_entry(region, &owner->unready, unready_node) {
		if (region->ticket > extra->ticket)
			break;
		if (region->ticket > after) {
			refcount_inc(&region->ref);
			found = region;
			break;
		}
	}
	spin_unlock_bh(&owner->lock);
	return found;
}
EXPORT_SYMBOL_GPL(rdsx_region_next_unready);

/* For whoever has taken it out of the owner's table. */
void rdsx_region_end(struct rdsx_region *region)
{
	/* A loopback transfer or a sync may have found it just before. */
	mutex_lock(&region->owner->access_lock);
	mutex_unlock(&region->owner->access_lock);

	rdsx_region_ready(region);
	region->ops->region_revoke(region);
	rdsx_unpin(&region->memory);
	rdsx_region_put(region);
}

/*
 * Programs rely on a peer's writing even without RDS_RDMA_READWRITE. So that
 * flag only rules out memory that the user could not write either.
 */
static int rdsx_region_pin(struct rdsx_region *region, const struct rds_get_mr_args *args)
{
	int err = rdsx_pin(region->owner, &region->memory, &args->vec, 1, true);

	if (err == -EFAULT && !(args->flags & RDS_RDMA_READWRITE))
		err = rdsx_pin(region->owner, &region->memory, &args->vec, 1, false);
	return err;
}

static struct rdsx_region *rdsx_region_alloc(struct rdsx_sock *rs)
{
	const struct rdsx_rdma_ops *ops = rdsx_transport_get_rdma(rs->transport);
	struct rdsx_region *region;
	struct rdsx_owner *owner;

	if (IS_ERR(ops))
		return ERR_CAST(ops);
	owner = rdsx_owner_of(rs);
	region = owner ? kzalloc(ops->region_size, GFP_KERNEL_ACCOUNT) : NULL;
	if (!region) {
		module_put(ops->owner);
		return ERR_PTR(-ENOMEM);
	}
	refcount_set(&region->ref, 1);
	region->ops = ops;
	region->owner = rdsx_owner_get(owner);
	INIT_LIST_HEAD(&region->unready_node);
	return region;
}

/* Afterwards another thread may free it. */
static int rdsx_region_publish(struct rdsx_region *region)
{
	struct rdsx_owner *owner = region->owner;
	int err;

	spin_lock_bh(&owner->lock);
	region->ticket = ++owner->last_ticket;
	list_add_tail(&region->unready_node, &owner->unready);
	spin_unlock_bh(&owner->lock);

	/* The key can be taken only by a region of a device that has since gone. */
	err = xa_insert_bh(&owner->regions, region->key, region, GFP_KERNEL_ACCOUNT);
	return err == -EBUSY ? -EAGAIN : err;
}

/* For a bound socket. It also stores the cookie for the user. */
int rdsx_region_make(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie)
{
	struct rdsx_region *region = rdsx_region_alloc(rs);
	u32 offset = offset_in_page(args->vec.addr);
	int err;

	if (IS_ERR(region))
		return PTR_ERR(region);
	region->use_once = args->flags & RDS_RDMA_USE_ONCE;

	if (!args->vec.bytes || args->vec.addr + args->vec.bytes < args->vec.addr)
		err = -EINVAL;
	else if (args->vec.bytes > RDSX_REGION_PAGES * PAGE_SIZE - offset)
		err = -EMSGSIZE;
	else
		err = rdsx_region_pin(region, args) ?:
		      region->ops->region_open(region, &rs->local->addr, rs->local->scope);
	if (err) {
		rdsx_region_put(region);
		return err;
	}

	*cookie = rdsx_cookie(region->key, offset);
	if (args->cookie_addr &&
	    copy_to_user(u64_to_user_ptr(args->cookie_addr), cookie, sizeof(*cookie)))
		err = -EFAULT;
	else
		err = rdsx_region_publish(region);
	if (err)
		rdsx_region_end(region);
	return err;
}

/* Shows the CPU what a peer has written, or else the device what the CPU has. */
int rdsx_region_sync(struct rdsx_owner *owner, u32 key, bool for_cpu)
{
	struct rdsx_region *region;

	mutex_lock(&owner->access_lock);
	region = xa_load(&owner->regions, key);
	if (region)
		region->ops->region_sync(region, for_cpu);
	mutex_unlock(&owner->access_lock);
	return region ? 0 : -EINVAL;
}

int rdsx_region_free(struct rdsx_owner *owner, u64 cookie)
{
	struct rdsx_region *region = xa_erase_bh(&owner->regions, lower_32_bits(cookie));

	if (!region)
		return -EINVAL;
	rdsx_region_end(region);
	return 0;
}

/* The message of a transfer has come. Under the socket's receive lock, which holds off close. */
void rdsx_region_used(struct rdsx_owner *owner, u32 key)
{
	struct rdsx_region *region;

	xa_lock(&owner->regions);
	region = xa_load(&owner->regions, key);
	region = region && region->use_once ? __xa_erase(&owner->regions, key) : NULL;
	xa_unlock(&owner->regions);
	if (region)
		rdsx_owner_spend(owner, &region->spent_node, &owner->spent_regions);
}

static int rdsx_set_free(struct rdsx_sock *rs, const struct rds_free_mr_args *args)
{
	struct rdsx_owner *owner = rdsx_sock_owner(rs);

	if (args->cookie)
		return owner ? rdsx_region_free(owner, args->cookie) : -EINVAL;

	/* This flushes. Programs also take its success to mean that the socket has RDMA. */
	if (!rdsx_sock_local(rs) || rdsx_transport_check_rdma(rs->transport))
		return -EINVAL;
	if (owner)
		flush_work(&owner->work);
	return 0;
}

/* RDS_GET_MR, RDS_GET_MR_FOR_DEST or RDS_FREE_MR. */
int rdsx_region_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen)
{
	union {
		struct rds_get_mr_args		get;
		struct rds_get_mr_for_dest_args	for_dest;
		struct rds_free_mr_args		free;
	} args;
	u64 cookie;

	if (optlen != (option == RDS_GET_MR ? sizeof(args.get) :
		       option == RDS_FREE_MR ? sizeof(args.free) : sizeof(args.for_dest)))
		return -EINVAL;
	if (copy_from_sockptr(&args, optval, optlen))
		return -EFAULT;
	if (option == RDS_FREE_MR)
		return rdsx_set_free(rs, &args.free);
	if (!rdsx_sock_local(rs))
		return -ENOTCONN;
	if (option == RDS_GET_MR)
		return rdsx_region_make(rs, &args.get, &cookie);

	/* The local address decides on the device, whatever the destination. */
	return rdsx_region_make(rs, &(struct rds_get_mr_args) {
		.vec = args.for_dest.vec,
		.cookie_addr = args.for_dest.cookie_addr,
		.flags = args.for_dest.flags,
	}, &cookie);
}
