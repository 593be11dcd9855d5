// SPDX-License-Identifier: GPL-2.0
/*
 * Keys for regions. Each has a memory region of the device to itself, which is
 * destroyed to revoke the key. That needs no link, and the key does not come
 * back after 256 uses as that of a pooled one would.
 */
#include <linux/module.h>
#include <linux/wait_bit.h>

#include "errand.h"

/* A key that cannot be registered must not take links down for ever. */
#define RDSX_MR_FAILURES_MAX	8

struct rdsx_mr {
	struct rdsx_region	region;
	struct mutex		lock;		/* all below */
	struct rdsx_device	*dev;		/* NULL once the key is gone */
	struct ib_mr		*ib;
	struct list_head	dev_node;	/* also under the device's regions_lock */
	struct rdsx_limbo	*limbo;
	struct rdsx_qp		*registrar;	/* its completion clears this without the lock */
	bool			valid;		/* set just before that */
	u8			failures;	/* each may have left it valid, or not */
	bool			revoked;
};

struct rdsx_registration {
	struct rdsx_errand	errand;
	struct rdsx_mr		*mr;
};

/* Held for reading to make or destroy a key, and for writing to take a device's away. */
static DECLARE_RWSEM(rdsx_keys_lock);

static struct rdsx_mr *rdsx_mr(struct rdsx_region *region)
{
	return container_of(region, struct rdsx_mr, region);
}

static enum dma_data_direction rdsx_mr_direction(const struct rdsx_mr *mr)
{
	return mr->region.memory.writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static int rdsx_mr_map(struct rdsx_mr *mr, struct rdsx_device *dev)
{
	struct rdsx_pinned *memory = &mr->region.memory;
	int mapped, err;

	mapped = ib_dma_map_sg(dev->ib, memory->sg, memory->count, rdsx_mr_direction(mr));
	if (!mapped)
		return -ENOMEM;
	mr->ib = ib_alloc_mr(dev->pd, IB_MR_TYPE_MEM_REG, memory->count);
	if (IS_ERR(mr->ib)) {
		err = PTR_ERR(mr->ib);
		goto unmap;
	}
	if (ib_map_mr_sg(mr->ib, memory->sg, mapped, NULL, PAGE_SIZE) != mapped) {
		err = -EIO;
		goto deregister;
	}
	/* Peers count from the first page, but what precedes the region there stays shut. */
	mr->ib->iova = memory->sg->offset;
	mr->region.key = mr->ib->rkey;
	return 0;

deregister:
	ib_dereg_mr(mr->ib);
unmap:
	ib_dma_unmap_sg(dev->ib, memory->sg, memory->count, rdsx_mr_direction(mr));
	return err;
}

static int rdsx_mr_open(struct rdsx_mr *mr, struct rdsx_device *dev)
{
	int err;

	if (mr->region.memory.count > dev->ib->attrs.max_fast_reg_page_list_len)
		return -EMSGSIZE;
	mr->limbo = rdsx_limbo_reserve(dev, &mr->region.memory);
	if (IS_ERR(mr->limbo))
		return PTR_ERR(mr->limbo);
	err = rdsx_mr_map(mr, dev);
	if (err) {
		kfree(mr->limbo);
		return err;
	}
	mr->dev = dev;
	spin_lock(&dev->regions_lock);
	list_add(&mr->dev_node, &dev->regions);
	spin_unlock(&dev->regions_lock);
	return 0;
}

static int rdsx_region_open(struct rdsx_region *region, const struct in6_addr *addr, u32 scope)
{
	const struct ib_device *ib = rdsx_listen_device(addr, scope);
	struct rdsx_device *dev;
	int err;

	mutex_init(&rdsx_mr(region)->lock);
	down_read(&rdsx_keys_lock);
	dev = rdsx_device_usable(ib);
	err = dev ? rdsx_mr_open(rdsx_mr(region), dev) : -ENODEV;
	up_read(&rdsx_keys_lock);
	return err;
}

static void rdsx_mr_destroy(struct rdsx_mr *mr)
{
	struct rdsx_pinned *memory = &mr->region.memory;
	struct rdsx_device *dev = mr->dev;

	lockdep_assert_held(&mr->lock);
	ib_dereg_mr(mr->ib);
	ib_dma_unmap_sg(dev->ib, memory->sg, memory->count, rdsx_mr_direction(mr));
	if (mr->valid || mr->failures)
		rdsx_limbo_enter(dev, mr->limbo, memory);
	else
		kfree(mr->limbo);
	spin_lock(&dev->regions_lock);
	list_del(&mr->dev_node);
	spin_unlock(&dev->regions_lock);
	mr->dev = NULL;
}

static struct rdsx_qp *rdsx_mr_registrar(const struct rdsx_mr *mr)
{
	/* Pairs with the release in rdsx_mr_posted_no_more(). */
	return smp_load_acquire(&mr->registrar);
}

static void rdsx_region_revoke(struct rdsx_region *region)
{
	struct rdsx_mr *mr = rdsx_mr(region);

	mutex_lock(&mr->lock);
	mr->revoked = true;
	mutex_unlock(&mr->lock);
	/* A request in a send queue points to the device's region, which must outlast it. */
	wait_var_event(mr, !rdsx_mr_registrar(mr));

	down_read(&rdsx_keys_lock);
	mutex_lock(&mr->lock);
	if (mr->dev)
		rdsx_mr_destroy(mr);
	mutex_unlock(&mr->lock);
	up_read(&rdsx_keys_lock);
}

static void rdsx_region_sync(struct rdsx_region *region, bool for_cpu)
{
	struct rdsx_pinned *memory = &region->memory;
	struct rdsx_mr *mr = rdsx_mr(region);

	mutex_lock(&mr->lock);
	if (mr->dev && !ib_uses_virt_dma(mr->dev->ib)) {
		enum dma_data_direction direction = rdsx_mr_direction(mr);
		struct device *dma = mr->dev->ib->dma_device;

		if (for_cpu)
			dma_sync_sg_for_cpu(dma, memory->sg, memory->count, direction);
		else
			dma_sync_sg_for_device(dma, memory->sg, memory->count, direction);
	}
	mutex_unlock(&mr->lock);
}

/* For a device that has no links left. The pages stay pinned until their regions are freed. */
void rdsx_regions_lose_device(struct rdsx_device *dev)
{
	struct rdsx_mr *mr, *next;

	down_write(&rdsx_keys_lock);
	list_for_each_entry_safe(mr, next, &dev->regions, dev_node) {
		mutex_lock(&mr->lock);
		rdsx_mr_destroy(mr);
		mutex_unlock(&mr->lock);
	}
	up_write(&rdsx_keys_lock);
}

static struct rdsx_mr *rdsx_errand_mr(struct rdsx_errand *errand)
{
	return container_of(errand, struct rdsx_registration, errand)->mr;
}

static void rdsx_mr_posted_no_more(struct rdsx_mr *mr)
{
	/* Pairs with the acquire in rdsx_mr_registrar(). */
	smp_store_release(&mr->registrar, NULL);
	/* As wake_up_var() needs. */
	smp_mb();
	wake_up_var(mr);
}

static void rdsx_registration_completed(struct rdsx_errand *errand, enum ib_wc_status status)
{
	struct rdsx_mr *mr = rdsx_errand_mr(errand);

	if (status != IB_WC_SUCCESS)
		return;
	WRITE_ONCE(mr->valid, true);
	rdsx_mr_posted_no_more(mr);
}

static void rdsx_registration_finish(struct rdsx_qp *qp, struct rdsx_errand *errand, bool success)
{
	if (READ_ONCE(rdsx_errand_mr(errand)->valid))
		rdsx_region_ready(&rdsx_errand_mr(errand)->region);
}

static void rdsx_registration_release(struct rdsx_errand *errand)
{
	struct rdsx_mr *mr = rdsx_errand_mr(errand);

	if (!READ_ONCE(mr->valid)) {
		mr->failures++;
		rdsx_mr_posted_no_more(mr);
	}
	rdsx_region_put(&mr->region);
}

static const struct rdsx_errand_ops rdsx_registration_ops = {
	.completed	= rdsx_registration_completed,
	.finish		= rdsx_registration_finish,
	.release	= rdsx_registration_release,
};

static int rdsx_mr_access(const struct rdsx_mr *mr)
{
	if (!mr->region.memory.writable)
		return IB_ACCESS_REMOTE_READ;
	return IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
	       (rdsx_device_can_do(mr->dev->ib, RDSX_FETCH_ADD) ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

static bool rdsx_mr_post(struct rdsx_qp *qp, struct rdsx_mr *mr)
{
	struct rdsx_registration *registration = rdsx_errand_alloc(qp, sizeof(*registration), 2);
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr->ib,
		.key = mr->region.key,
		.access = rdsx_mr_access(mr),
	};
	/* To register a key that is valid would be fatal; to invalidate one that is not, is not. */
	struct ib_send_wr invalidate = {
		.next = &reg.wr, .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = mr->region.key,
	};

	if (!registration)
		return false;
	refcount_inc(&mr->region.ref);
	registration->mr = mr;
	WRITE_ONCE(mr->registrar, qp);
	rdsx_qp_count(qp, REGIONS_REGISTERED);
	rdsx_errand_post(qp, &registration->errand, &rdsx_registration_ops,
			 mr->failures ? &invalidate : &reg.wr);
	return true;
}

/* Return: whether what this link sends from now on finds the key as valid as it can be. */
static bool rdsx_mr_register(struct rdsx_qp *qp, struct rdsx_mr *mr)
{
	struct rdsx_qp *registrar = rdsx_mr_registrar(mr);

	if (!mr->dev || mr->revoked || READ_ONCE(mr->valid) ||
	    (!registrar && mr->failures == RDSX_MR_FAILURES_MAX)) {
		rdsx_region_ready(&mr->region);
		return true;
	}
	if (mr->dev != qp->dev || registrar == qp)
		return true;
	/*
	 * Behind other requests it would depend on this peer, and hold up the links
	 * that wait for it. rxe would also repeat it with them, and then fail.
	 */
	if (!registrar)
		return rdsx_errands_hush(qp) && rdsx_mr_post(qp, mr);
	/* Another link is at it. That is rare, and soon over one way or the other. */
	rdsx_link_wake_at(&qp->link, jiffies + 1);
	return false;
}

/* Registers the regions that a held datagram waits for. Return: false if it has to wait. */
bool rdsx_regions_register(struct rdsx_qp *qp, const struct rdsx_extra *extra)
{
	u64 *ticket = &qp->errands.progress.ticket;
	struct rdsx_region *region;
	bool done = true;

	while (done && (region = rdsx_region_next_unready(extra, *ticket))) {
		mutex_lock(&rdsx_mr(region)->lock);
		done = !rdsx_link_failed(&qp->link) && rdsx_mr_register(qp, rdsx_mr(region));
		mutex_unlock(&rdsx_mr(region)->lock);
		if (done)
			*ticket = region->ticket;
		rdsx_region_put(region);
	}
	return done;
}

static int rdsx_can_do(const struct in6_addr *addr, u32 scope, enum rdsx_operation operation)
{
	const struct ib_device *ib = rdsx_listen_device(addr, scope);
	int err = -ENODEV;

	down_read(&rdsx_keys_lock);
	if (rdsx_device_usable(ib))
		err = rdsx_device_can_do(ib, operation) ? 0 : -EOPNOTSUPP;
	up_read(&rdsx_keys_lock);
	return err;
}

const struct rdsx_rdma_ops rdsx_verbs_rdma_ops = {
	.owner		= THIS_MODULE,
	.region_size	= sizeof(struct rdsx_mr),
	.can_do		= rdsx_can_do,
	.region_open	= rdsx_region_open,
	.region_sync	= rdsx_region_sync,
	.region_revoke	= rdsx_region_revoke,
};
