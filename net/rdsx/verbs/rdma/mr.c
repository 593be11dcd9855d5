// SPDX-License-Identifier: GPL-2.0
/*
 * Creating and revoking MRs.
 *
 * An ib_mr goes back to the pool only after a LOCAL_INV has succeeded. In every other case it is
 * destroyed, which revokes its rkey whatever state it is in.
 */
#include "mr.h"

/* A REG_MR also fails when its QP does, through no fault of its own. */
#define RDSX_REG_TRIES	3

/* The caller holds the RCU read lock. If this succeeds, rdsx_verbs_mr_open() must follow. */
bool rdsx_verbs_mr_attach(struct rdsx_mr *mr, struct rdsx_device_mrs *mrs)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);
	bool attached;

	mutex_init(&vmr->lock);
	spin_lock(&mrs->lock);
	attached = !mrs->removed;
	if (attached) {
		vmr->mrs = mrs;
		list_add(&vmr->node, &mrs->list);
	}
	spin_unlock(&mrs->lock);
	return attached;
}

/* The device has refused to destroy the MR, and may still write to its pages. */
static void rdsx_verbs_mr_abandon(struct rdsx_verbs_mr *vmr, int err)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	unsigned int i;

	pr_err_ratelimited("%s: ib_dereg_mr failed with %pe; %u pages are lost until a reboot\n",
			   vmr->mrs->dev->ib_dev->name, ERR_PTR(err), memory->charged);
	for (i = 0; i < memory->count; i++)
		get_page(sg_page(&memory->sg[i]));
	vmr->mapped = false;
}

static void rdsx_verbs_mr_dereg(struct rdsx_verbs_mr *vmr)
{
	int err = vmr->pool_mr ? rdsx_verbs_pool_destroy(vmr->pool_mr) : 0;

	vmr->pool_mr = NULL;
	if (err && vmr->exposed && !vmr->invalidated)
		rdsx_verbs_mr_abandon(vmr, err);
}

/* The MR has no WR outstanding. */
static void rdsx_verbs_mr_detach(struct rdsx_verbs_mr *vmr)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	struct rdsx_device_mrs *mrs = vmr->mrs;
	struct rdsx_device *dev;

	lockdep_assert_held(&vmr->lock);
	if (!mrs)
		return;
	dev = mrs->dev;
	if (!vmr->invalidated || !rdsx_verbs_pool_reserve(&mrs->pool))
		rdsx_verbs_mr_dereg(vmr);
	/* Only an MR that was opened can hold a peer's bytes. */
	if (vmr->mr.rkey && !vmr->invalidated)
		rdsx_verbs_dma_sync(dev->ib_dev, memory, 0, memory->bytes, true);
	if (vmr->mapped)
		rdsx_verbs_dma_unmap(dev->ib_dev, memory, memory->count);
	if (vmr->pool_mr && !rdsx_verbs_driver_lingers(dev->ib_dev)) {
		rdsx_verbs_pool_put(&mrs->pool, vmr->pool_mr);
		vmr->pool_mr = NULL;
	}
	if (vmr->exposed)
		rdsx_verbs_siw_defer_put(dev, vmr->siw_pages, memory, vmr->pool_mr);
	else
		kfree(vmr->siw_pages);

	WRITE_ONCE(vmr->mrs, NULL);
	/* The device may go as soon as its list is empty. */
	rcu_read_lock();
	spin_lock(&mrs->lock);
	list_del(&vmr->node);
	spin_unlock(&mrs->lock);
	rcu_read_unlock();
}

void rdsx_verbs_mr_revoke(struct rdsx_mr *mr)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	mutex_lock(&vmr->lock);
	rdsx_verbs_mr_detach(vmr);
	mutex_unlock(&vmr->lock);
}

static int rdsx_verbs_mr_access(const struct rdsx_verbs_mr *vmr)
{
	/* The CPU does the atomics on a listed MR, and the device's would not exclude those. */
	bool atomics = !vmr->mr.listed && test_bit(RDSX_ATOMIC_FADD, &vmr->mrs->atomics);

	if (!vmr->mr.memory.writable)
		return IB_ACCESS_REMOTE_READ;
	return IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
	       (atomics ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

static void rdsx_verbs_mr_reg_done(struct rdsx_reg_wr *wr, int err)
{
	struct rdsx_verbs_mr *vmr = container_of(wr, struct rdsx_verbs_mr, wr);

	vmr->reg_err = err;
	complete(&vmr->registered);
}

static void rdsx_verbs_mr_reg_orphan_done(struct rdsx_reg_wr *wr, int err)
{
	struct rdsx_verbs_mr *vmr = container_of(wr, struct rdsx_verbs_mr, wr);

	rdsx_verbs_mr_revoke(&vmr->mr);
	rdsx_mr_put(&vmr->mr);
}

/*
 * Return: 0; -EAGAIN if the REG_MR has failed; -EINPROGRESS if it is stuck in the device, and has
 * taken over the MR; or another error.
 */
static int rdsx_verbs_mr_register(struct rdsx_verbs_mr *vmr, const struct in6_addr *addr, u32 scope)
{
	const struct rdsx_pinned *memory = &vmr->mr.memory;
	struct rdsx_reg_queue *queue = &vmr->mrs->queue;
	struct ib_mr *ib_mr = vmr->pool_mr->ib_mr;
	int err = 0;

	if (ib_map_mr_sg(ib_mr, memory->sg, memory->count, NULL, vmr->mrs->dev->mr_page_size) !=
	    memory->count)
		return -EIO;
	/*
	 * Remote addresses count from the first page's start, but the MR excludes the bytes
	 * before the user's memory.
	 */
	ib_mr->iova = rdsx_mr_iova(&vmr->mr);
	vmr->wr.reg = (struct ib_reg_wr) {
		.wr.opcode = IB_WR_REG_MR,
		.mr = ib_mr,
		.key = ib_mr->rkey,
		.access = rdsx_verbs_mr_access(vmr),
	};
	vmr->wr.done = rdsx_verbs_mr_reg_done;
	init_completion(&vmr->registered);
	if (!rdsx_verbs_reg_post(queue, &vmr->wr, addr, scope))
		return -ENOLINK;

	if (!wait_for_completion_timeout(&vmr->registered, RDSX_REG_TIMEOUT)) {
		err = rdsx_verbs_reg_give_up(queue, &vmr->wr, rdsx_verbs_mr_reg_orphan_done);
		if (!err)
			wait_for_completion(&vmr->registered);
	}
	vmr->exposed |= vmr->wr.posted;
	if (err)
		return err == -EINPROGRESS ? err : -ENOLINK;
	return !vmr->reg_err || vmr->reg_err == -ENOMEM ? vmr->reg_err : -EAGAIN;
}

static int rdsx_verbs_mr_init(struct rdsx_verbs_mr *vmr, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	struct rdsx_mr_pool *pool = &vmr->mrs->pool;
	struct rdsx_device *dev = vmr->mrs->dev;
	u32 page_size = dev->mr_page_size, nr_pages;
	struct rdsx_siw_pages *siw_pages;
	struct rdsx_pool_mr *pool_mr;
	int tries, err;

	if (!page_size)
		return -EOPNOTSUPP;
	nr_pages = DIV_ROUND_UP(memory->sg->offset % page_size + memory->bytes, page_size);
	if (nr_pages > pool->large_pages)
		return -EMSGSIZE;
	if (!rdsx_verbs_reg_ready(&vmr->mrs->queue, addr, scope))
		return -ENOLINK;
	err = rdsx_verbs_dma_map(dev->ib_dev, memory);
	if (err)
		return err;
	vmr->mapped = true;
	siw_pages = rdsx_verbs_siw_reserve(dev, memory);
	if (IS_ERR(siw_pages))
		return PTR_ERR(siw_pages);
	vmr->siw_pages = siw_pages;
	vmr->reusable = rdsx_verbs_driver_has_local_inv(dev->ib_dev) &&
			(siw_pages || !rdsx_verbs_driver_lingers(dev->ib_dev));
	vmr->dereg_waits = rdsx_verbs_driver_dereg_waits(dev->ib_dev);
	vmr->mr.generation = vmr->mr.listed ? dev->generation : 0;

	for (tries = 0; tries < RDSX_REG_TRIES && vmr->mapped; tries++) {
		pool_mr = rdsx_verbs_pool_get(pool, nr_pages);
		if (IS_ERR(pool_mr))
			return PTR_ERR(pool_mr);
		vmr->pool_mr = pool_mr;
		err = rdsx_verbs_mr_register(vmr, addr, scope);
		if (!err)
			vmr->mr.rkey = pool_mr->ib_mr->rkey;
		if (err != -EAGAIN)
			return err;
		rdsx_verbs_mr_dereg(vmr);
	}
	pr_warn_ratelimited("%s: REG_MR failed %d times\n", dev->ib_dev->name, tries);
	return -ENOLINK;
}

int rdsx_verbs_mr_open(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);
	int err;

	mutex_lock(&vmr->lock);
	err = vmr->mrs ? rdsx_verbs_mr_init(vmr, addr, scope) : -ENODEV;
	if (err == -EINPROGRESS) {
		/* The reference keeps the pages pinned. The WR's callback waits for vmr->lock. */
		refcount_inc(&mr->ref);
		err = -ENOLINK;
	} else if (err) {
		rdsx_verbs_mr_detach(vmr);
	}
	mutex_unlock(&vmr->lock);
	return err;
}

/* The device's removal ends all WRs before it detaches any MR, so this needs no lock. */
static void rdsx_verbs_mr_inv_done(struct rdsx_reg_wr *wr, int err)
{
	struct rdsx_verbs_mr *vmr = container_of(wr, struct rdsx_verbs_mr, wr);
	struct rdsx_pinned *memory = &vmr->mr.memory;

	if (!err)
		rdsx_verbs_dma_sync(vmr->mrs->dev->ib_dev, memory, 0, memory->bytes, true);
	vmr->invalidated = !err;
	rdsx_mr_invalidated(&vmr->mr, !err);
}

bool rdsx_verbs_mr_invalidate(struct rdsx_mr *mr)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);
	struct rdsx_device_mrs *mrs;
	bool posted;

	/* RDS_FREE_MR and close() promise that no access follows them. */
	if (!vmr->reusable || (vmr->dereg_waits && !mr->dgram))
		return false;
	vmr->wr.reg = (struct ib_reg_wr) {
		.wr.opcode = IB_WR_LOCAL_INV,
		.wr.ex.invalidate_rkey = mr->rkey,
	};
	vmr->wr.done = rdsx_verbs_mr_inv_done;
	rcu_read_lock();
	mrs = READ_ONCE(vmr->mrs);
	posted = mrs && rdsx_verbs_reg_post(&mrs->queue, &vmr->wr, NULL, 0);
	rcu_read_unlock();
	return posted;
}

void rdsx_verbs_mr_sync(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	mutex_lock(&vmr->lock);
	if (vmr->mrs)
		rdsx_verbs_dma_sync(vmr->mrs->dev->ib_dev, &mr->memory, offset, len, for_cpu);
	mutex_unlock(&vmr->lock);
}

/* The caller has allocated dev->mrs. */
void rdsx_verbs_mrs_add_device(struct rdsx_device *dev)
{
	const struct ib_device_attr *attrs = &dev->ib_dev->attrs;
	unsigned long page_sizes = attrs->page_size_cap & GENMASK(PAGE_SHIFT, 0);
	struct rdsx_device_mrs *mrs = dev->mrs;
	static atomic_t generations;
	unsigned int opcode;

	/* An MR pins this module, so no live cookie is older than the count. */
	dev->generation = 1 + (unsigned int)atomic_inc_return(&generations) %
			      (RDSX_GENERATION_NONE - 1);
	/* irdma has no pages of 64 KiB, and would take each for one of 4 KiB. */
	if (page_sizes && attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS)
		dev->mr_page_size = rounddown_pow_of_two(page_sizes);
	for (opcode = RDSX_ATOMIC_FADD; opcode <= RDSX_MASKED_ATOMIC_CSWP; opcode++)
		if (rdsx_verbs_driver_has_atomic(dev->ib_dev, opcode))
			mrs->atomics |= BIT(opcode);
	mrs->dev = dev;
	rdsx_verbs_reg_init(&mrs->queue, dev->pd);
	rdsx_verbs_pool_init(&mrs->pool, dev->pd, dev->mr_page_size);
	spin_lock_init(&mrs->lock);
	INIT_LIST_HEAD(&mrs->list);
}

/* The pages stay pinned until the core frees each MR. */
void rdsx_verbs_mrs_remove_device(struct rdsx_device *dev)
{
	struct rdsx_device_mrs *mrs = dev->mrs;
	struct rdsx_verbs_mr *vmr;

	rdsx_verbs_reg_exit(&mrs->queue);
	spin_lock(&mrs->lock);
	mrs->removed = true;
	while ((vmr = list_first_entry_or_null(&mrs->list, struct rdsx_verbs_mr, node))) {
		refcount_inc(&vmr->mr.ref);
		spin_unlock(&mrs->lock);
		rdsx_verbs_mr_revoke(&vmr->mr);
		rdsx_mr_put(&vmr->mr);
		spin_lock(&mrs->lock);
	}
	spin_unlock(&mrs->lock);
}
