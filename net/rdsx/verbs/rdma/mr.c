// SPDX-License-Identifier: GPL-2.0
/*
 * Creating, registering and revoking MRs.
 *
 * Each struct rdsx_mr has an ib_mr to itself, which is destroyed to revoke the rkey. That
 * needs no link, and the rkey does not recur after 256 uses as that of a pooled MR would.
 */
#include <linux/wait_bit.h>

#include "rdma.h"

/* A failed REG_MR resets its link, so an MR that cannot be registered is given up eventually. */
#define RDSX_MR_FAILURES_MAX	8

struct rdsx_reg_chain {
	struct rdsx_wr_chain	chain;
	struct rdsx_verbs_mr	*vmr;
};

/*
 * Creating or destroying an MR holds this for reading. Device removal unlinks the device and
 * then takes this for writing, so a device that a reader has found usable stays until the
 * reader unlocks, and no MR is added to it after rdsx_verbs_mrs_remove_device().
 */
static DECLARE_RWSEM(rdsx_mrs_lock);

static struct rdsx_verbs_mr *rdsx_verbs_mr(struct rdsx_mr *mr)
{
	return container_of(mr, struct rdsx_verbs_mr, mr);
}

static enum dma_data_direction rdsx_verbs_mr_direction(const struct rdsx_verbs_mr *vmr)
{
	return vmr->mr.memory.writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static int rdsx_verbs_mr_map(struct rdsx_verbs_mr *vmr, struct rdsx_device *dev)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	int mapped, err;

	mapped = ib_dma_map_sg(dev->ib_dev, memory->sg, memory->count,
			       rdsx_verbs_mr_direction(vmr));
	if (!mapped)
		return -ENOMEM;
	vmr->ib_mr = ib_alloc_mr(dev->pd, IB_MR_TYPE_MEM_REG, memory->count);
	if (IS_ERR(vmr->ib_mr)) {
		err = PTR_ERR(vmr->ib_mr);
		goto unmap;
	}
	if (ib_map_mr_sg(vmr->ib_mr, memory->sg, mapped, NULL, PAGE_SIZE) != mapped) {
		err = -EIO;
		goto deregister;
	}
	/*
	 * Remote addresses count from the first page's start, but the MR excludes the bytes
	 * before the user's memory.
	 */
	vmr->ib_mr->iova = memory->sg->offset;
	vmr->mr.rkey = vmr->ib_mr->rkey;
	return 0;

deregister:
	ib_dereg_mr(vmr->ib_mr);
unmap:
	ib_dma_unmap_sg(dev->ib_dev, memory->sg, memory->count, rdsx_verbs_mr_direction(vmr));
	return err;
}

static int rdsx_verbs_mr_init(struct rdsx_verbs_mr *vmr, struct rdsx_device *dev)
{
	int err;

	if (vmr->mr.memory.count > dev->ib_dev->attrs.max_fast_reg_page_list_len)
		return -EMSGSIZE;
	vmr->siw_pages = rdsx_verbs_siw_reserve(dev, &vmr->mr.memory);
	if (IS_ERR(vmr->siw_pages))
		return PTR_ERR(vmr->siw_pages);
	err = rdsx_verbs_mr_map(vmr, dev);
	if (err) {
		kfree(vmr->siw_pages);
		return err;
	}
	vmr->dev = dev;
	spin_lock(&dev->mrs_lock);
	list_add(&vmr->dev_node, &dev->mrs);
	spin_unlock(&dev->mrs_lock);
	return 0;
}

/* @ib_dev may be NULL, or a device that has gone since it was looked up. */
int rdsx_verbs_mr_open(struct rdsx_mr *mr, const struct ib_device *ib_dev)
{
	struct rdsx_device *dev;
	int err;

	mutex_init(&rdsx_verbs_mr(mr)->lock);
	down_read(&rdsx_mrs_lock);
	dev = rdsx_verbs_device_usable(ib_dev);
	err = dev ? rdsx_verbs_mr_init(rdsx_verbs_mr(mr), dev) : -ENODEV;
	up_read(&rdsx_mrs_lock);
	return err;
}

static void rdsx_verbs_mr_destroy(struct rdsx_verbs_mr *vmr)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	struct rdsx_device *dev = vmr->dev;

	lockdep_assert_held(&vmr->lock);
	ib_dereg_mr(vmr->ib_mr);
	ib_dma_unmap_sg(dev->ib_dev, memory->sg, memory->count, rdsx_verbs_mr_direction(vmr));
	if (vmr->valid || vmr->failures)
		rdsx_verbs_siw_defer_put(dev, vmr->siw_pages, memory);
	else
		kfree(vmr->siw_pages);
	spin_lock(&dev->mrs_lock);
	list_del(&vmr->dev_node);
	spin_unlock(&dev->mrs_lock);
	vmr->dev = NULL;
}

static struct rdsx_verbs_link *rdsx_verbs_mr_reg_link(const struct rdsx_verbs_mr *vmr)
{
	/* Pairs with the release in rdsx_verbs_mr_clear_reg_link(). */
	return smp_load_acquire(&vmr->reg_link);
}

void rdsx_verbs_mr_revoke(struct rdsx_mr *mr)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	mutex_lock(&vmr->lock);
	vmr->revoked = true;
	mutex_unlock(&vmr->lock);
	/*
	 * A posted REG_MR WR points to the ib_mr, which must outlast the WR. Links test
	 * @revoked and post under vmr->lock, so none posts another from here on. A link that
	 * has posted one clears @reg_link when the WR succeeds, or else once its QP is
	 * destroyed.
	 */
	wait_var_event(vmr, !rdsx_verbs_mr_reg_link(vmr));

	down_read(&rdsx_mrs_lock);
	mutex_lock(&vmr->lock);
	if (vmr->dev)
		rdsx_verbs_mr_destroy(vmr);
	mutex_unlock(&vmr->lock);
	up_read(&rdsx_mrs_lock);
}

void rdsx_verbs_mr_sync(struct rdsx_mr *mr, bool for_cpu)
{
	struct rdsx_pinned *memory = &mr->memory;
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	mutex_lock(&vmr->lock);
	if (vmr->dev && !ib_uses_virt_dma(vmr->dev->ib_dev)) {
		enum dma_data_direction direction = rdsx_verbs_mr_direction(vmr);
		struct device *dma = vmr->dev->ib_dev->dma_device;

		if (for_cpu)
			dma_sync_sg_for_cpu(dma, memory->sg, memory->count, direction);
		else
			dma_sync_sg_for_device(dma, memory->sg, memory->count, direction);
	}
	mutex_unlock(&vmr->lock);
}

/* The device has no links left. The pages stay pinned until the core frees each MR. */
void rdsx_verbs_mrs_remove_device(struct rdsx_device *dev)
{
	struct rdsx_verbs_mr *vmr, *next;

	down_write(&rdsx_mrs_lock);
	list_for_each_entry_safe(vmr, next, &dev->mrs, dev_node) {
		mutex_lock(&vmr->lock);
		rdsx_verbs_mr_destroy(vmr);
		mutex_unlock(&vmr->lock);
	}
	up_write(&rdsx_mrs_lock);
}

static struct rdsx_verbs_mr *rdsx_verbs_reg_chain_mr(struct rdsx_wr_chain *chain)
{
	return container_of(chain, struct rdsx_reg_chain, chain)->vmr;
}

static void rdsx_verbs_mr_clear_reg_link(struct rdsx_verbs_mr *vmr)
{
	/*
	 * The caller has updated @valid or @failures without vmr->lock, while another link
	 * may be in rdsx_verbs_mr_register(). If that link saw no @reg_link but the old
	 * values, it would register a valid rkey again. This release pairs with the acquire
	 * in rdsx_verbs_mr_reg_link() to prevent that.
	 */
	smp_store_release(&vmr->reg_link, NULL);
	/* wake_up_var() needs a full barrier between the store and its test for waiters. */
	smp_mb();
	wake_up_var(vmr);
}

static void rdsx_verbs_reg_completed(struct rdsx_wr_chain *chain, enum ib_wc_status status)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_reg_chain_mr(chain);

	if (status != IB_WC_SUCCESS)
		return;
	WRITE_ONCE(vmr->valid, true);
	rdsx_verbs_mr_clear_reg_link(vmr);
}

static void rdsx_verbs_reg_finish(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
				  bool success)
{
	if (READ_ONCE(rdsx_verbs_reg_chain_mr(chain)->valid))
		rdsx_mr_reg_done(&rdsx_verbs_reg_chain_mr(chain)->mr);
}

static void rdsx_verbs_reg_release(struct rdsx_wr_chain *chain)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_reg_chain_mr(chain);

	if (!READ_ONCE(vmr->valid)) {
		vmr->failures++;
		rdsx_verbs_mr_clear_reg_link(vmr);
	}
	rdsx_mr_put(&vmr->mr);
}

static const struct rdsx_wr_chain_ops rdsx_reg_ops = {
	.completed	= rdsx_verbs_reg_completed,
	.finish		= rdsx_verbs_reg_finish,
	.release	= rdsx_verbs_reg_release,
};

static int rdsx_verbs_mr_access(const struct rdsx_verbs_mr *vmr)
{
	if (!vmr->mr.memory.writable)
		return IB_ACCESS_REMOTE_READ;
	return IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
	       (rdsx_verbs_driver_has_atomic(vmr->dev->ib_dev, RDSX_ATOMIC_FADD) ?
		IB_ACCESS_REMOTE_ATOMIC : 0);
}

static bool rdsx_verbs_mr_post(struct rdsx_verbs_link *vl, struct rdsx_verbs_mr *vmr)
{
	struct rdsx_reg_chain *rc = rdsx_verbs_wr_chain_alloc(vl, sizeof(*rc), 2);
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = vmr->ib_mr,
		.key = vmr->mr.rkey,
		.access = rdsx_verbs_mr_access(vmr),
	};
	/*
	 * A failed REG_MR may have left the rkey valid, so a retry invalidates it first.
	 * Registering a valid rkey is fatal to the QP; invalidating an invalid one is
	 * harmless.
	 */
	struct ib_send_wr invalidate = {
		.next = &reg.wr, .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = vmr->mr.rkey,
	};

	if (!rc)
		return false;
	refcount_inc(&vmr->mr.ref);
	rc->vmr = vmr;
	WRITE_ONCE(vmr->reg_link, vl);
	rdsx_verbs_count(vl, REGIONS_REGISTERED);
	rdsx_verbs_wr_chain_post(vl, &rc->chain, &rdsx_reg_ops,
				 vmr->failures ? &invalidate : &reg.wr);
	return true;
}

/*
 * Return: true if this link need not wait for the MR: the rkey is valid, or its REG_MR is on
 * this SQ ahead of any later frame, or this link can never make it valid.
 */
static bool rdsx_verbs_mr_register(struct rdsx_verbs_link *vl, struct rdsx_verbs_mr *vmr)
{
	struct rdsx_verbs_link *reg_link = rdsx_verbs_mr_reg_link(vmr);

	lockdep_assert_held(&vmr->lock);
	if (!vmr->dev || vmr->revoked || READ_ONCE(vmr->valid) ||
	    (!reg_link && vmr->failures == RDSX_MR_FAILURES_MAX)) {
		rdsx_mr_reg_done(&vmr->mr);
		return true;
	}
	if (vmr->dev != vl->dev || reg_link == vl)
		return true;
	/*
	 * Drain the SQ before REG_MR. Behind other WRs, the REG_MR would depend on this
	 * link's peer, and hold up other links that wait for the same MR. rxe would also
	 * repeat the REG_MR when it retransmits those WRs, and then fail.
	 */
	if (!reg_link)
		return rdsx_verbs_sq_drain(vl) && rdsx_verbs_mr_post(vl, vmr);
	/* Another link is registering the MR. That is rare and soon over, so poll. */
	rdsx_link_wake_at(&vl->link, jiffies + 1);
	return false;
}

/* Registers the MRs that the datagram of @ctx waits for. Return: false if it must wait longer. */
bool rdsx_verbs_mrs_register(struct rdsx_verbs_link *vl, const struct rdsx_tx_ctx *ctx)
{
	u64 *reg_seq = &vl->chains.cursor.reg_seq;
	struct rdsx_mr *mr;
	bool done = true;

	while (done && (mr = rdsx_mr_next_reg_pending(ctx, *reg_seq))) {
		mutex_lock(&rdsx_verbs_mr(mr)->lock);
		done = !rdsx_link_failed(&vl->link) &&
		       rdsx_verbs_mr_register(vl, rdsx_verbs_mr(mr));
		mutex_unlock(&rdsx_verbs_mr(mr)->lock);
		if (done)
			*reg_seq = mr->reg_seq;
		rdsx_mr_put(mr);
	}
	return done;
}

/* @ib_dev may be NULL, or a device that has gone since it was looked up. */
int rdsx_verbs_check_atomic(const struct ib_device *ib_dev, enum rdsx_rdma_opcode opcode)
{
	int err = -ENODEV;

	down_read(&rdsx_mrs_lock);
	if (rdsx_verbs_device_usable(ib_dev))
		err = rdsx_verbs_driver_has_atomic(ib_dev, opcode) ? 0 : -EOPNOTSUPP;
	up_read(&rdsx_mrs_lock);
	return err;
}
