// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of revoked regions, on siw.
 *
 * siw goes on reading a region for a READ that it has begun to answer, even
 * once the region is destroyed, and holds no reference to the pages. It sends
 * one thing at a time, though. So we hold them until each link has completed a
 * request that was posted later.
 */
#include <linux/mm.h>
#include <linux/wait_bit.h>

#include "errand.h"

/* Between two rounds: so long, and as much again for each ten links. */
#define RDSX_LIMBO_DELAY_MS	100

struct rdsx_limbo {
	struct llist_node	node;
	unsigned int		count;
	struct page		*pages[];
};

/* These pages count against no user's limit, so new regions wait while there are many. */
static bool rdsx_limbo_has_room(struct rdsx_device *dev)
{
	return atomic_long_read(&dev->limbo_pages) < totalram_pages() / 8;
}

/* Return: memory for rdsx_limbo_enter(), NULL if the device needs none, or an ERR_PTR(). */
struct rdsx_limbo *rdsx_limbo_reserve(struct rdsx_device *dev, const struct rdsx_pinned *memory)
{
	struct rdsx_limbo *limbo;

	if (dev->ib->ops.driver_id != RDMA_DRIVER_SIW)
		return NULL;
	if (wait_var_event_killable(&dev->limbo_pages, rdsx_limbo_has_room(dev)))
		return ERR_PTR(-EINTR);
	limbo = kmalloc(struct_size(limbo, pages, memory->count), GFP_KERNEL_ACCOUNT);
	return limbo ?: ERR_PTR(-ENOMEM);
}

static void rdsx_limbo_schedule(struct rdsx_device *dev)
{
	unsigned int ms = RDSX_LIMBO_DELAY_MS * (1 + READ_ONCE(dev->nr_qps) / 10);

	queue_delayed_work(system_dfl_wq, &dev->limbo_work, msecs_to_jiffies(ms));
}

/* After the region's key has been destroyed. Consumes @limbo. */
void rdsx_limbo_enter(struct rdsx_device *dev, struct rdsx_limbo *limbo,
		      const struct rdsx_pinned *memory)
{
	if (!limbo)
		return;
	for (limbo->count = 0; limbo->count < memory->count; limbo->count++) {
		limbo->pages[limbo->count] = sg_page(&memory->sg[limbo->count]);
		get_page(limbo->pages[limbo->count]);
	}
	atomic_long_add(limbo->count, &dev->limbo_pages);
	llist_add(&limbo->node, &dev->limbo_waiting);
	rdsx_limbo_schedule(dev);
}

static void rdsx_limbo_free(struct rdsx_device *dev, struct llist_node *first)
{
	struct rdsx_limbo *limbo, *next;

	llist_for_each_entry_safe(limbo, next, first, node) {
		atomic_long_sub(limbo->count, &dev->limbo_pages);
		while (limbo->count)
			put_page(limbo->pages[--limbo->count]);
		kfree(limbo);
	}
	/* As wake_up_var() needs. */
	smp_mb();
	wake_up_var(&dev->limbo_pages);
}

static void rdsx_limbo_count_down(struct rdsx_device *dev)
{
	if (atomic_dec_and_test(&dev->limbo_links))
		rdsx_limbo_schedule(dev);
}

static void rdsx_limbo_ask(struct rdsx_qp *qp)
{
	if (!READ_ONCE(qp->ib))
		return;
	atomic_inc(&qp->dev->limbo_links);
	set_bit(RDSX_EVENT_LIMBO, &qp->events);
	rdsx_link_wake(&qp->link);
}

static void rdsx_limbo_work(struct work_struct *work)
{
	struct rdsx_device *dev = container_of(work, struct rdsx_device, limbo_work.work);

	if (atomic_read_acquire(&dev->limbo_links))
		return;
	rdsx_limbo_free(dev, dev->limbo_round);
	dev->limbo_round = llist_del_all(&dev->limbo_waiting);
	if (!dev->limbo_round)
		return;
	atomic_set(&dev->limbo_links, 1);
	rdsx_device_visit_qps(dev, rdsx_limbo_ask);
	rdsx_limbo_count_down(dev);
}

/* The link reads no region that was revoked before this round. */
void rdsx_limbo_pass(struct rdsx_qp *qp)
{
	qp->errands.passing = false;
	if (test_and_clear_bit(RDSX_EVENT_LIMBO, &qp->events))
		rdsx_limbo_count_down(qp->dev);
}

static void rdsx_limbo_finish(struct rdsx_qp *qp, struct rdsx_errand *errand, bool success)
{
	if (success)
		rdsx_limbo_pass(qp);
}

static const struct rdsx_errand_ops rdsx_limbo_ops = { .finish = rdsx_limbo_finish };

void rdsx_limbo_serve(struct rdsx_qp *qp)
{
	if (test_bit(RDSX_EVENT_LIMBO, &qp->events) && !qp->errands.passing &&
	    READ_ONCE(qp->rx.heard_any))
		qp->errands.passing = rdsx_errand_post_marker(qp, &rdsx_limbo_ops);
}

void rdsx_limbo_init(struct rdsx_device *dev)
{
	init_llist_head(&dev->limbo_waiting);
	INIT_DELAYED_WORK(&dev->limbo_work, rdsx_limbo_work);
}

/* For a device that has no links and no regions left. */
void rdsx_limbo_exit(struct rdsx_device *dev)
{
	cancel_delayed_work_sync(&dev->limbo_work);
	rdsx_limbo_free(dev, dev->limbo_round);
	rdsx_limbo_free(dev, llist_del_all(&dev->limbo_waiting));
}
