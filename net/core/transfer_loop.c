// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers between two sockets of one address. They have no link, so the CPU
 * stands in for the device, with the regions of the destination's socket.
 */
#include <linux/highmem.h>

#include "owner.h"

/* Return: a reference to the owner of the socket on @port, or NULL. */
static struct rdsx_owner *rdsx_owner_find(struct rdsx_local *local, u16 port)
{
	struct rdsx_owner *owner = NULL;
	struct rdsx_sock *rs;

	rcu_read_lock();
	rs = xa_load(&local->ports, port);
	if (rs) {
		spin_lock_bh(&rs->rx_lock);
		owner = rs->rx_closed ? NULL : rdsx_sock_owner(rs);
		if (owner)
			rdsx_owner_get(owner);
		spin_unlock_bh(&rs->rx_lock);
	}
	rcu_read_unlock();
	return owner;
}

static struct page *rdsx_region_page(const struct rdsx_region *region, u64 address)
{
	return sg_page(&region->memory.sg[address >> PAGE_SHIFT]);
}

static void rdsx_loop_copy(const struct rdsx_transfer *transfer, const struct rdsx_region *region)
{
	u64 address = transfer->address;
	struct scatterlist *sg;
	unsigned int i;
	u32 done, len;

	for_each_sg(transfer->memory.sg, sg, transfer->memory.count, i) {
		for (done = 0; done < sg->length; done += len, address += len) {
			void *near = kmap_local_page(sg_page(sg)) + sg->offset + done;
			void *far = kmap_local_page(rdsx_region_page(region, address)) +
				    offset_in_page(address);

			len = min_t(u32, sg->length - done, PAGE_SIZE - offset_in_page(address));
			if (transfer->operation == RDSX_WRITE)
				memmove(far, near, len);
			else
				memmove(near, far, len);
			kunmap_local(far);
			kunmap_local(near);
		}
	}
}

static u64 rdsx_atomic_result(const struct rdsx_transfer *transfer, u64 old)
{
	u64 operand = transfer->operand, mask = transfer->operand_mask;

	/* The bits of the mask are added apart, so that no carry leaves them. */
	if (transfer->operation == RDSX_FETCH_ADD || transfer->operation == RDSX_MASKED_FETCH_ADD)
		return ((old & ~mask) + (operand & ~mask)) ^ ((old ^ operand) & mask);
	if ((old ^ operand) & mask)
		return old;
	return (old & ~transfer->swap_mask) | (transfer->swap & transfer->swap_mask);
}

static void rdsx_loop_atomic(const struct rdsx_transfer *transfer, const struct rdsx_region *region)
{
	atomic64_t *word = kmap_local_page(rdsx_region_page(region, transfer->address)) +
			   offset_in_page(transfer->address);
	s64 old = atomic64_read(word);

	while (!atomic64_try_cmpxchg(word, &old, rdsx_atomic_result(transfer, old)))
		;
	kunmap_local(word);
	sg_copy_from_buffer(transfer->memory.sg, 1, &old, sizeof(old));
}

static bool rdsx_loop_transfer(const struct rdsx_transfer *transfer, struct rdsx_owner *owner)
{
	struct rdsx_region *region = xa_load(&owner->regions, transfer->key);
	u64 offset;

	lockdep_assert_held(&owner->access_lock);
	if (!region || (transfer->operation != RDSX_READ && !region->memory.writable))
		return false;
	offset = transfer->address - region->memory.sg->offset;
	if (offset > region->memory.bytes || transfer->memory.bytes > region->memory.bytes - offset)
		return false;

	if (rdsx_operation_atomic(transfer->operation))
		rdsx_loop_atomic(transfer, region);
	else
		rdsx_loop_copy(transfer, region);
	/* The message has the region synced for the CPU, which must not undo this. */
	if (transfer->operation != RDSX_READ)
		region->ops->region_sync(region, false);
	return true;
}

/* @to may be NULL. Return: false if a transfer has failed, and the datagram is not to go. */
bool rdsx_transfers_loop(struct rdsx_extra *extra, struct rdsx_local *to)
{
	struct rdsx_owner *owner = to ? rdsx_owner_find(to, extra->port) : NULL;
	unsigned int done = 0;

	if (owner) {
		mutex_lock(&owner->access_lock);
		while (done < extra->nr_transfers &&
		       rdsx_loop_transfer(&extra->transfers[done], owner))
			done++;
		mutex_unlock(&owner->access_lock);
		rdsx_owner_put(owner);
	}
	if (done == extra->nr_transfers)
		return true;
	extra->transfers[done].error = RDS_RDMA_REMOTE_ERROR;
	return false;
}
