// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred release of revoked MRs and their pages, on siw and rxe.
 *
 * siw goes on reading an MR for a READ that it has begun to answer, even after the MR is
 * destroyed, and holds no reference to the pages. But a siw QP sends one message at a time.
 * So we hold the pages until each link of the device has completed a WR that was posted after
 * the MR was revoked. That happens in rounds: in each, every link whose QP has run posts a
 * zero-length WRITE.
 *
 * Both drivers also copy a packet whose rkey they have checked, whatever a LOCAL_INV does
 * meanwhile. Neither sleeps between the check and the copy, so a round also waits for a grace
 * period of RCU Tasks. The ib_mr stays out of the pool until then, or that access could reach
 * its next region.
 */
#include <linux/mm.h>
#include <linux/wait_bit.h>

#include "mr.h"
#include "rdma.h"

/* The delay between two rounds, which grows by as much again for each ten links. */
#define RDSX_SIW_DELAY_MS	100

struct rdsx_siw_pages {
	struct llist_node	node;
	struct rdsx_pool_mr	*pool_mr;
	unsigned int		nr_pages;
	unsigned int		count;
	struct page		*pages[];
};

static bool rdsx_verbs_is_siw(const struct rdsx_device *dev)
{
	return dev->ib_dev->ops.driver_id == RDMA_DRIVER_SIW;
}

/* Deferred pages count against no user's limit, so there must not be too many. */
static bool rdsx_verbs_siw_has_room(struct rdsx_device *dev)
{
	return atomic_long_read(&dev->siw_nr_pages) < totalram_pages() / 8;
}

/*
 * Return: memory for rdsx_verbs_siw_defer_put(), NULL, or an ERR_PTR(). rxe can do without, since
 * its ib_dereg_mr() waits for every access.
 */
struct rdsx_siw_pages *rdsx_verbs_siw_reserve(struct rdsx_device *dev,
					      const struct rdsx_pinned *memory)
{
	struct rdsx_siw_pages *siw_pages;

	if (rdsx_verbs_is_siw(dev)) {
		if (wait_var_event_killable(&dev->siw_nr_pages, rdsx_verbs_siw_has_room(dev)))
			return ERR_PTR(-EINTR);
	} else if (!rdsx_verbs_driver_lingers(dev->ib_dev) || !rdsx_verbs_siw_has_room(dev) ||
		   (IS_ENABLED(CONFIG_PREEMPTION) && !IS_ENABLED(CONFIG_TASKS_RCU))) {
		return NULL;
	}
	siw_pages = kmalloc(struct_size(siw_pages, pages, memory->count), GFP_KERNEL_ACCOUNT);
	return siw_pages ?: ERR_PTR(-ENOMEM);
}

static void rdsx_verbs_siw_schedule(struct rdsx_device *dev)
{
	unsigned int ms = RDSX_SIW_DELAY_MS * (1 + READ_ONCE(dev->nr_links) / 10);

	queue_delayed_work(system_dfl_wq, &dev->siw_work, msecs_to_jiffies(ms));
}

/* The caller has revoked the rkey. This takes over @siw_pages, and @pool_mr if there is one. */
void rdsx_verbs_siw_defer_put(struct rdsx_device *dev, struct rdsx_siw_pages *siw_pages,
			      const struct rdsx_pinned *memory, struct rdsx_pool_mr *pool_mr)
{
	if (!siw_pages)
		return;
	siw_pages->pool_mr = pool_mr;
	siw_pages->nr_pages = memory->charged;
	for (siw_pages->count = 0; siw_pages->count < memory->count; siw_pages->count++) {
		siw_pages->pages[siw_pages->count] = sg_page(&memory->sg[siw_pages->count]);
		get_page(siw_pages->pages[siw_pages->count]);
	}
	atomic_long_add(siw_pages->nr_pages, &dev->siw_nr_pages);
	llist_add(&siw_pages->node, &dev->siw_waiting);
	rdsx_verbs_siw_schedule(dev);
}

static void rdsx_verbs_siw_put_pages(struct rdsx_device *dev, struct llist_node *first)
{
	struct rdsx_siw_pages *siw_pages, *next;

	llist_for_each_entry_safe(siw_pages, next, first, node) {
		atomic_long_sub(siw_pages->nr_pages, &dev->siw_nr_pages);
		if (siw_pages->pool_mr)
			rdsx_verbs_pool_put(&dev->mrs->pool, siw_pages->pool_mr);
		while (siw_pages->count)
			put_page(siw_pages->pages[--siw_pages->count]);
		kfree(siw_pages);
	}
	/* wake_up_var() needs a full barrier between the update and its test for waiters. */
	smp_mb();
	wake_up_var(&dev->siw_nr_pages);
}

static void rdsx_verbs_siw_count_down(struct rdsx_device *dev)
{
	if (atomic_dec_and_test(&dev->siw_links))
		rdsx_verbs_siw_schedule(dev);
}

static void rdsx_verbs_siw_request_flush(struct rdsx_verbs_link *vl)
{
	if (!READ_ONCE(vl->qp))
		return;
	atomic_inc(&vl->dev->siw_links);
	/*
	 * The link's work item may be running, and counts down as soon as it sees the bit. If that
	 * came before the round's atomic_set(), it would be lost and the round would never end.
	 */
	smp_mb__before_atomic();
	set_bit(RDSX_EVENT_SIW_FLUSH, &vl->events);
	rdsx_link_wake(&vl->link);
}

/*
 * Ends a round once no link is left to wait for, and starts the next. Links may finish while
 * others are still being asked, so @siw_links starts at 1 and cannot reach 0 before all have
 * been asked. Whoever brings it to 0 queues this work again.
 */
static void rdsx_verbs_siw_work(struct work_struct *work)
{
	struct rdsx_device *dev = container_of(work, struct rdsx_device, siw_work.work);

	if (atomic_read_acquire(&dev->siw_links))
		return;
	rdsx_verbs_siw_put_pages(dev, dev->siw_flushing);
	dev->siw_flushing = llist_del_all(&dev->siw_waiting);
	if (!dev->siw_flushing)
		return;
	atomic_set(&dev->siw_links, 1);
	if (rdsx_verbs_is_siw(dev))
		rdsx_verbs_device_visit_links(dev, rdsx_verbs_siw_request_flush);
	synchronize_rcu_tasks();
	rdsx_verbs_siw_count_down(dev);
}

/* The link's WRITE has completed, or its QP is gone: it reads no page of this round any more. */
void rdsx_verbs_siw_flushed(struct rdsx_verbs_link *vl)
{
	vl->chains.siw_flush_posted = false;
	if (test_and_clear_bit(RDSX_EVENT_SIW_FLUSH, &vl->events))
		rdsx_verbs_siw_count_down(vl->dev);
}

static void rdsx_verbs_siw_flush_finish(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
					bool success)
{
	if (success)
		rdsx_verbs_siw_flushed(vl);
}

static const struct rdsx_wr_chain_ops rdsx_siw_flush_ops = {
	.finish	= rdsx_verbs_siw_flush_finish
};

/* The peer does not notice a zero-length WRITE, but some adapters treat an rkey of 0 specially. */
void rdsx_verbs_siw_service(struct rdsx_verbs_link *vl)
{
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE, .rkey = 1 };
	struct rdsx_wr_chain *chain;

	if (!test_bit(RDSX_EVENT_SIW_FLUSH, &vl->events) || vl->chains.siw_flush_posted ||
	    !READ_ONCE(vl->rx.received_any))
		return;
	chain = rdsx_verbs_wr_chain_alloc(vl, sizeof(*chain), 1);
	if (!chain)
		return;
	vl->chains.siw_flush_posted = true;
	rdsx_verbs_wr_chain_post(vl, chain, &rdsx_siw_flush_ops, &write.wr);
}

/*
 * The work item calls this for a link that is still connecting, which a round must not wait
 * for. siw answers no READ until the QP has responder resources, and a READ that comes later
 * finds the MRs of this round gone. The ESTABLISHED event cannot tell that, as it comes later.
 */
void rdsx_verbs_siw_skip_idle(struct rdsx_verbs_link *vl)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};

	if (test_bit_acquire(RDSX_EVENT_SIW_FLUSH, &vl->events) &&
	    !ib_query_qp(vl->qp, &attr, IB_QP_MAX_QP_RD_ATOMIC, &init) && !attr.max_rd_atomic)
		rdsx_verbs_siw_flushed(vl);
}

void rdsx_verbs_siw_init(struct rdsx_device *dev)
{
	init_llist_head(&dev->siw_waiting);
	INIT_DELAYED_WORK(&dev->siw_work, rdsx_verbs_siw_work);
}

/* The device has no links and no MRs left. */
void rdsx_verbs_siw_exit(struct rdsx_device *dev)
{
	cancel_delayed_work_sync(&dev->siw_work);
	rdsx_verbs_siw_put_pages(dev, dev->siw_flushing);
	rdsx_verbs_siw_put_pages(dev, llist_del_all(&dev->siw_waiting));
}
