// SPDX-License-Identifier: GPL-2.0
/*
 * Creating and revoking MRs.
 *
 * Each struct rdsx_mr has an ib_mr to itself, which is destroyed to revoke the rkey. That
 * needs no link.
 */
#include <linux/random.h>

#include "rdma.h"

/*
 * Creating or destroying an MR holds this for reading. Device removal unlinks the device and
 * then takes this for writing, so a device that a reader has found usable stays until the
 * reader unlocks, and no MR is added to it after rdsx_verbs_mrs_remove_device().
 */
static DECLARE_RWSEM(rdsx_mrs_lock);

/*
 * hns and qedr give a new MR the lowest free index and a key byte of 0, so a stale cookie would
 * open the next MR. The device therefore counts the key byte for each index, and an rkey recurs
 * only after its counter has served 255 others. Indexes share a counter only on a device that
 * has thousands in use.
 */
static u32 rdsx_verbs_mr_new_rkey(struct rdsx_device *dev, struct ib_mr *ib_mr)
{
	u8 *key_byte = &dev->key_bytes[(ib_mr->rkey >> 8) % ARRAY_SIZE(dev->key_bytes)];

	lockdep_assert_held(&dev->mrs_lock);
	do {
		ib_update_fast_reg_key(ib_mr, ++*key_byte);
	} while (!ib_mr->rkey);
	return ib_mr->rkey;
}

static int rdsx_verbs_mr_init(struct rdsx_verbs_mr *vmr, struct rdsx_device *dev)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	u32 page_size = dev->mr_page_size, nr_pages;
	int err;

	if (!page_size)
		return -EOPNOTSUPP;
	nr_pages = DIV_ROUND_UP(memory->sg->offset % page_size + memory->bytes, page_size);
	if (nr_pages > dev->ib_dev->attrs.max_fast_reg_page_list_len)
		return -EMSGSIZE;
	vmr->siw_pages = rdsx_verbs_siw_reserve(dev, memory);
	if (IS_ERR(vmr->siw_pages))
		return PTR_ERR(vmr->siw_pages);
	err = rdsx_verbs_dma_map(dev->ib_dev, memory);
	if (err)
		goto free_siw_pages;
	vmr->ib_mr = ib_alloc_mr(dev->pd, IB_MR_TYPE_MEM_REG, nr_pages);
	if (IS_ERR(vmr->ib_mr)) {
		err = PTR_ERR(vmr->ib_mr);
		goto unmap;
	}
	vmr->mr.generation = vmr->mr.listed ? dev->generation : 0;
	if (!rdsx_verbs_mr_set_pages(vmr, page_size)) {
		err = -EIO;
		goto deregister;
	}

	vmr->dev = dev;
	spin_lock(&dev->mrs_lock);
	vmr->mr.rkey = rdsx_verbs_mr_new_rkey(dev, vmr->ib_mr);
	list_add(&vmr->dev_node, &dev->mrs);
	spin_unlock(&dev->mrs_lock);
	return 0;

deregister:
	ib_dereg_mr(vmr->ib_mr);
unmap:
	rdsx_verbs_dma_unmap(dev->ib_dev, memory, memory->count);
free_siw_pages:
	kfree(vmr->siw_pages);
	return err;
}

/* @ib_dev may be NULL, or a device that has gone since it was looked up. */
int rdsx_verbs_mr_open(struct rdsx_mr *mr, const struct ib_device *ib_dev)
{
	struct rdsx_device *dev;
	int err;

	mutex_init(&rdsx_verbs_mr(mr)->lock);
	INIT_LIST_HEAD(&rdsx_verbs_mr(mr)->waiting_node);
	down_read(&rdsx_mrs_lock);
	dev = rdsx_verbs_device_usable(ib_dev);
	err = dev ? rdsx_verbs_mr_init(rdsx_verbs_mr(mr), dev) : -ENODEV;
	up_read(&rdsx_mrs_lock);
	return err;
}

/*
 * The device has refused to destroy the MR, and may still write to its pages. A second
 * ib_dereg_mr() is not safe, so the pages stay mapped and are never freed.
 */
static void rdsx_verbs_mr_abandon(struct rdsx_verbs_mr *vmr, int err)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	unsigned int i;

	pr_err_ratelimited("%s: ib_dereg_mr failed with %pe; %u pages are lost until a reboot\n",
			   vmr->dev->ib_dev->name, ERR_PTR(err), memory->count);
	for (i = 0; i < memory->count; i++)
		get_page(sg_page(&memory->sg[i]));
}

static void rdsx_verbs_mr_destroy(struct rdsx_verbs_mr *vmr)
{
	struct rdsx_pinned *memory = &vmr->mr.memory;
	bool posted = vmr->valid || vmr->failures;
	struct rdsx_device *dev = vmr->dev;
	int err;

	lockdep_assert_held(&vmr->lock);
	err = ib_dereg_mr(vmr->ib_mr);
	/* No peer can have written to an MR whose REG_MR was never posted. */
	if (posted)
		rdsx_verbs_dma_sync(dev->ib_dev, memory, 0, memory->bytes, true);
	if (err && posted)
		rdsx_verbs_mr_abandon(vmr, err);
	else
		rdsx_verbs_dma_unmap(dev->ib_dev, memory, memory->count);
	if (posted)
		rdsx_verbs_siw_defer_put(dev, vmr->siw_pages, memory);
	else
		kfree(vmr->siw_pages);
	spin_lock(&dev->mrs_lock);
	list_del(&vmr->dev_node);
	list_del_init(&vmr->waiting_node);
	spin_unlock(&dev->mrs_lock);
	vmr->dev = NULL;
}

void rdsx_verbs_mr_revoke(struct rdsx_mr *mr)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	rdsx_verbs_mr_reg_cancel(vmr);
	down_read(&rdsx_mrs_lock);
	mutex_lock(&vmr->lock);
	if (vmr->dev)
		rdsx_verbs_mr_destroy(vmr);
	mutex_unlock(&vmr->lock);
	up_read(&rdsx_mrs_lock);
}

void rdsx_verbs_mr_sync(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);

	mutex_lock(&vmr->lock);
	if (vmr->dev)
		rdsx_verbs_dma_sync(vmr->dev->ib_dev, &mr->memory, offset, len, for_cpu);
	mutex_unlock(&vmr->lock);
}

void rdsx_verbs_mrs_add_device(struct rdsx_device *dev)
{
	const struct ib_device_attr *attrs = &dev->ib_dev->attrs;
	unsigned long page_sizes = attrs->page_size_cap & GENMASK(PAGE_SHIFT, 0);
	static atomic_t generations;

	/* An MR pins this module, so no live cookie is older than the count. */
	dev->generation = 1 + (unsigned int)atomic_inc_return(&generations) %
			      (RDSX_GENERATION_NONE - 1);
	INIT_LIST_HEAD(&dev->reg_waiting);
	spin_lock_init(&dev->mrs_lock);
	INIT_LIST_HEAD(&dev->mrs);
	/* A cookie from before the module was loaded is then unlikely to fit. */
	get_random_bytes(dev->key_bytes, sizeof(dev->key_bytes));
	/* irdma has no pages of 64 KiB, and would take each for one of 4 KiB. */
	if (page_sizes && attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS)
		dev->mr_page_size = rounddown_pow_of_two(page_sizes);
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
