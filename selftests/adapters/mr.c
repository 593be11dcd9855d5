// SPDX-License-Identifier: GPL-2.0
/* MRs for fast registration. */
#include <linux/delay.h>

#include "strict.h"

#define STRICT_SMALL_MR	16

/* cxgb4 puts a list of up to this many pages into the WQE. */
#define CXGB4_PAGES_IN_WQE	32

/* The user of an MR serialises its calls, so this needs no lock. */
struct strict_mr {
	struct ib_mr	*ib_mr;
	u32		page_offset;	/* of the first DMA address */
	bool		mapped;		/* since the last REG_MR */
};

/* This marks an MR whose destruction has failed. */
#define STRICT_MR_BUSY		XA_MARK_1

static DEFINE_XARRAY(strict_mrs);

static struct strict_mr *strict_mr(const struct ib_mr *ib_mr)
{
	return xa_load(&strict_mrs, strict_index(ib_mr));
}

/*
 * hns's alloc_mr_key() and __qedr_alloc_mr(), through qed_rdma_bmap_alloc_id(), take the
 * lowest free index and a key byte of 0.
 */
bool strict_lowest_key(const struct ib_device *dev)
{
	return strict_has(strict_fabric(dev), STRICT_LOWEST_KEY);
}
EXPORT_SYMBOL_GPL(strict_lowest_key);

/* An adapter's driver waits for its firmware. The count of this fault is in microseconds. */
static void strict_mr_command(struct strict_fabric *fabric)
{
	unsigned int us = atomic_read(&fabric->faults[STRICT_FAULT_SLOW_MR]);

	if (us)
		usleep_range(us, us);
}

struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	struct strict_fabric *fabric = strict_fabric(pd->device);
	struct strict_mr *mr __free(kfree) = kzalloc(sizeof(*mr), GFP_KERNEL);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	if (max_num_sg > pd->device->attrs.max_fast_reg_page_list_len)
		return ERR_PTR(-EINVAL);
	strict_mr_command(fabric);
	if (max_num_sg > STRICT_SMALL_MR && strict_fault_due(fabric, STRICT_FAULT_REFUSE_LARGE_MR))
		return ERR_PTR(-ENOMEM);
	mr->ib_mr = fabric->stock->alloc_mr(pd, type, max_num_sg);
	if (IS_ERR(mr->ib_mr))
		return mr->ib_mr;
	mr->ib_mr->device = pd->device;
	err = xa_insert(&strict_mrs, strict_index(mr->ib_mr), mr, GFP_KERNEL);
	if (err) {
		fabric->stock->dereg_mr(mr->ib_mr, NULL);
		return ERR_PTR(err);
	}
	strict_count(fabric, STRICT_ALLOC_MRS);
	return no_free_ptr(mr)->ib_mr;
}

int strict_map_mr_sg(struct ib_mr *ib_mr, struct scatterlist *sg, int sg_nents,
		     unsigned int *sg_offset)
{
	struct strict_fabric *fabric = strict_fabric(ib_mr->device);
	struct strict_mr *mr = strict_mr(ib_mr);
	int mapped;

	if (!is_power_of_2(ib_mr->page_size) ||
	    !(ib_mr->page_size & ib_mr->device->attrs.page_size_cap)) {
		strict_violation(fabric, STRICT_BAD_PAGE_SIZES);
		return -EINVAL;
	}
	mapped = fabric->stock->map_mr_sg(ib_mr, sg, sg_nents, sg_offset);
	atomic_long_add(sg_nents, &fabric->counters[STRICT_MR_ENTRIES]);
	mr->mapped = mapped > 0;
	mr->page_offset = ib_mr->iova & (ib_mr->page_size - 1);
	return mapped;
}

/* A REG_MR for @ib_mr is being posted. */
void strict_mr_check_reg(struct ib_mr *ib_mr)
{
	struct strict_fabric *fabric = strict_fabric(ib_mr->device);
	struct strict_mr *mr = strict_mr(ib_mr);

	if (!mr->mapped) {
		/*
		 * cxgb4's build_memreg() swaps the bytes of a long page list in place. The
		 * device would then use wild addresses, for which the warning stands.
		 */
		if (strict_has(fabric, STRICT_SWAPS_PAGES) &&
		    mr->page_offset + ib_mr->length > CXGB4_PAGES_IN_WQE * ib_mr->page_size)
			strict_count(fabric, STRICT_SWAPPED_PAGE_LISTS);
		strict_violation(fabric, STRICT_REG_WITHOUT_MAP);
	} else if ((ib_mr->iova & (ib_mr->page_size - 1)) != mr->page_offset) {
		/* An adapter has a list of whole pages, and takes the offset from the iova. */
		strict_violation(fabric, STRICT_BAD_IOVAS);
	}
	mr->mapped = false;
}

static int strict_mr_destroy(struct ib_mr *ib_mr, struct ib_udata *udata)
{
	kfree(xa_erase(&strict_mrs, strict_index(ib_mr)));
	return strict_fabric(ib_mr->device)->stock->dereg_mr(ib_mr, udata);
}

int strict_dereg_mr(struct ib_mr *ib_mr, struct ib_udata *udata)
{
	struct strict_fabric *fabric = strict_fabric(ib_mr->device);
	struct strict_mr *mr = strict_mr(ib_mr);

	if (mr)
		strict_mr_command(fabric);
	/* rvt_dereg_mr(), __mlx5_ib_dereg_mr() and irdma_dereg_mr() can fail, and keep the MR. */
	if (mr && strict_fault_due(fabric, STRICT_FAULT_DEREG_BUSY)) {
		strict_count(fabric, STRICT_DEREG_FAILURES);
		xa_set_mark(&strict_mrs, strict_index(ib_mr), STRICT_MR_BUSY);
		return -EBUSY;
	}
	if (mr)
		strict_count(fabric, STRICT_DEREG_MRS);
	return strict_mr_destroy(ib_mr, udata);
}

static struct ib_mr *strict_busy_mr(const struct ib_pd *pd)
{
	struct ib_mr *found = NULL;
	struct strict_mr *mr;
	unsigned long index;

	xa_lock(&strict_mrs);
	xa_for_each_marked(&strict_mrs, index, mr, STRICT_MR_BUSY)
		if (mr->ib_mr->pd == pd)
			found = mr->ib_mr;
	xa_unlock(&strict_mrs);
	return found;
}

/* A user may give up an MR that it could not destroy. rxe would wait for that MR here. */
int strict_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct ib_mr *ib_mr;

	while ((ib_mr = strict_busy_mr(pd)))
		strict_mr_destroy(ib_mr, NULL);
	return strict_fabric(pd->device)->stock->dealloc_pd(pd, udata);
}
