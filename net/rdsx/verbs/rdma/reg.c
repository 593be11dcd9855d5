// SPDX-License-Identifier: GPL-2.0
/*
 * Making an MR's rkey valid, with a REG_MR WR on the link of a datagram that waits for it.
 *
 * A REG_MR that was flushed has almost certainly had no effect, so the next link posts it
 * again. No LOCAL_INV precedes it: hns has none, and an MR that was never valid does not have
 * our rkey yet. If the first did take effect, the device may refuse the second. rxe reports that as
 * a flush too, so only their number ends the attempts.
 *
 * A cookie may also leave on a link of another device. Its MR then waits on its own device for
 * any link that is up. If there is none, the next registers it before its first frame.
 */
#include <linux/wait_bit.h>

#include "rdma.h"

/* A failed REG_MR resets its link, so an MR that cannot be registered is given up eventually. */
#define RDSX_MR_FAILURES_MAX	3
/* A device that registers nothing for so long has hung, and serves no peer's operation either. */
#define RDSX_REG_HUNG		(HZ * 3 / 4)

struct rdsx_reg_chain {
	struct rdsx_wr_chain	chain;
	struct rdsx_verbs_mr	*vmr;
};

static struct rdsx_verbs_mr *rdsx_verbs_reg_chain_mr(struct rdsx_wr_chain *chain)
{
	return container_of(chain, struct rdsx_reg_chain, chain)->vmr;
}

static struct rdsx_verbs_link *rdsx_verbs_mr_reg_link(const struct rdsx_verbs_mr *vmr)
{
	/* Pairs with the release in rdsx_verbs_mr_clear_reg_link(). */
	return smp_load_acquire(&vmr->reg_link);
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
	/* The CPU does the atomics on a listed MR, and the device's would not exclude those. */
	bool atomics = !vmr->mr.listed &&
		       rdsx_verbs_driver_has_atomic(vmr->dev->ib_dev, RDSX_ATOMIC_FADD);

	if (!vmr->mr.memory.writable)
		return IB_ACCESS_REMOTE_READ;
	return IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
	       (atomics ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* Gives the ib_mr the page list for its next REG_MR. */
bool rdsx_verbs_mr_set_pages(struct rdsx_verbs_mr *vmr, u32 page_size)
{
	const struct rdsx_pinned *memory = &vmr->mr.memory;

	if (ib_map_mr_sg(vmr->ib_mr, memory->sg, memory->count, NULL, page_size) != memory->count)
		return false;
	/*
	 * Remote addresses count from the first page's start, but the MR excludes the bytes
	 * before the user's memory.
	 */
	vmr->ib_mr->iova = rdsx_mr_iova(&vmr->mr);
	return true;
}

static bool rdsx_verbs_mr_post(struct rdsx_verbs_link *vl, struct rdsx_verbs_mr *vmr)
{
	struct rdsx_reg_chain *rc = rdsx_verbs_wr_chain_alloc(vl, sizeof(*rc), 1);
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = vmr->ib_mr,
		.key = vmr->mr.rkey,
		.access = rdsx_verbs_mr_access(vmr),
	};

	if (!rc)
		return false;
	/* A page list serves only once: cxgb4 swaps its bytes in place as it posts the WR. */
	if (vmr->failures && !rdsx_verbs_mr_set_pages(vmr, vmr->dev->mr_page_size)) {
		kfree(rc);
		vmr->failures++;
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
		return false;
	}
	refcount_inc(&vmr->mr.ref);
	rc->vmr = vmr;
	WRITE_ONCE(vmr->reg_link, vl);
	rdsx_verbs_count(vl, REGIONS_REGISTERED);
	rdsx_verbs_wr_chain_post(vl, &rc->chain, &rdsx_reg_ops, &reg.wr);
	return true;
}

static bool rdsx_verbs_mr_give_up(const struct rdsx_verbs_mr *vmr)
{
	if (vmr->failures < RDSX_MR_FAILURES_MAX)
		return false;
	pr_warn_ratelimited("%s: REG_MR failed %d times; peers may be refused access to the region\n",
			    vmr->dev->ib_dev->name, RDSX_MR_FAILURES_MAX);
	return true;
}

/* Return: whether the rkey is valid, or never will be. */
static bool rdsx_verbs_mr_settled(const struct rdsx_verbs_mr *vmr,
				  const struct rdsx_verbs_link *reg_link)
{
	lockdep_assert_held(&vmr->lock);
	return !vmr->dev || vmr->revoked || READ_ONCE(vmr->valid) ||
	       (!reg_link && rdsx_verbs_mr_give_up(vmr));
}

/*
 * Return: true if this link need not wait for the MR: the rkey is valid, or its REG_MR is on
 * this SQ ahead of any later frame, or this link can never make it valid.
 */
static bool rdsx_verbs_mr_register(struct rdsx_verbs_link *vl, struct rdsx_verbs_mr *vmr)
{
	struct rdsx_verbs_link *reg_link = rdsx_verbs_mr_reg_link(vmr);

	if (rdsx_verbs_mr_settled(vmr, reg_link)) {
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

/* This implements ->mr_register(). While the MR has its device, the device stays. */
bool rdsx_verbs_mr_hand_over(struct rdsx_mr *mr)
{
	struct rdsx_verbs_mr *vmr = rdsx_verbs_mr(mr);
	bool done;

	mutex_lock(&vmr->lock);
	done = rdsx_verbs_mr_settled(vmr, rdsx_verbs_mr_reg_link(vmr));
	if (!done) {
		spin_lock(&vmr->dev->mrs_lock);
		if (list_empty(&vmr->dev->reg_waiting))
			vmr->dev->reg_moved = jiffies;
		if (list_empty(&vmr->waiting_node))
			list_add_tail(&vmr->waiting_node, &vmr->dev->reg_waiting);
		done = time_after(jiffies, vmr->dev->reg_moved + RDSX_REG_HUNG);
		spin_unlock(&vmr->dev->mrs_lock);
		/* A link that is not found here has yet to call rdsx_verbs_mrs_waiting(). */
		done |= !rdsx_verbs_device_wake_link(vmr->dev);
	}
	mutex_unlock(&vmr->lock);
	return done;
}

bool rdsx_verbs_mrs_waiting(struct rdsx_device *dev)
{
	return !list_empty(&dev->reg_waiting);
}

/* Return: a reference to the first waiting MR that has no REG_MR posted, or NULL. */
static struct rdsx_verbs_mr *rdsx_verbs_mr_next_waiting(struct rdsx_device *dev)
{
	struct rdsx_verbs_mr *vmr, *found = NULL;

	spin_lock(&dev->mrs_lock);
	list_for_each_entry(vmr, &dev->reg_waiting, waiting_node) {
		if (!rdsx_verbs_mr_reg_link(vmr)) {
			refcount_inc(&vmr->mr.ref);
			found = vmr;
			break;
		}
	}
	spin_unlock(&dev->mrs_lock);
	return found;
}

/* An MR leaves the list only once it is valid. Return: whether the list is empty. */
bool rdsx_verbs_mrs_register_waiting(struct rdsx_verbs_link *vl)
{
	struct rdsx_device *dev = vl->dev;
	struct rdsx_verbs_mr *vmr;
	bool more = true;

	if (likely(!rdsx_verbs_mrs_waiting(dev)))
		return true;
	while (more && (vmr = rdsx_verbs_mr_next_waiting(dev))) {
		mutex_lock(&vmr->lock);
		if (rdsx_verbs_mr_settled(vmr, rdsx_verbs_mr_reg_link(vmr))) {
			spin_lock(&dev->mrs_lock);
			list_del_init(&vmr->waiting_node);
			dev->reg_moved = jiffies;
			spin_unlock(&dev->mrs_lock);
		} else {
			more = !rdsx_link_failed(&vl->link) && rdsx_verbs_mr_register(vl, vmr);
		}
		mutex_unlock(&vmr->lock);
		rdsx_mr_put(&vmr->mr);
	}
	if (!rdsx_verbs_mrs_waiting(dev))
		return true;
	/* The REG_MRs that are left may be on other links. */
	if (more)
		rdsx_link_wake_at(&vl->link, jiffies + 1);
	return false;
}

/* On return no REG_MR WR points to the ib_mr, and no link will post another. */
void rdsx_verbs_mr_reg_cancel(struct rdsx_verbs_mr *vmr)
{
	/* Links test @revoked and post under vmr->lock. */
	mutex_lock(&vmr->lock);
	vmr->revoked = true;
	mutex_unlock(&vmr->lock);
	/* A link clears @reg_link when its WR succeeds, or else once its QP is destroyed. */
	wait_var_event(vmr, !rdsx_verbs_mr_reg_link(vmr));
}
