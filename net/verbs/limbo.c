// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of revoked regions, on siw.
 *
 * siw goes on reading a region for a READ that it has begun to answer, even
 * once the region is destroyed, and holds no reference to the pages. It sends
 * one thing at a time, though. So we hold them until each link has completed a
 * request that was posted later: an empty WRITE, which the peer does not notice.
 */
#include <linux/mm.h>

#include "errand.h"

/* Between two rounds: so long, and as much again for each ten links. */
#define RDSX_LIMBO_DELAY_MS	100

struct rdsx_limbo {
	struct llist_node	node;
	unsigned int		count;
	struct page		*pages[];
};

/* Return: memory for rdsx_limbo_enter(), NULL if the device needs none, or an ERR_PTR(). */
struct rdsx_limbo *rdsx_limbo_reserve(struct rdsx_device *dev, const struct rdsx_pinned *memory)
{
	struct rdsx_limbo *limbo;

	if (dev->ib->ops.driver_id != RDMA_DRIVER_SIW)
		return NULL;
	limbo = kmalloc(struct_size(limbo, pages, memory->count), GFP_KERNEL_ACCOUNT);
	return limbo ?: ERR_PTR(-ENOMEM);
}

static void rdsx_limbo_schedule(struct rdsx_device *dev)
{
	unsigned int ms = RDSX_LIMBO_DELAY_MS * (1 + READ_ONCE(dev->nr_qps) / 10);

	queue_delayed_work(system_unbound_wq, &dev->limbo_work, msecs_to_jiffies(ms));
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
	llist_add(&limbo->node, &dev->limbo_waiting);
	rdsx_limbo_schedule(dev);
}

static void rdsx_limbo_free(struct llist_node *first)
{
	struct rdsx_limbo *limbo, *next;

	llist_for_each_entry_safe(limbo, next, first, node) {
		while (limbo->count)
			put_page(limbo->pages[--limbo->count]);
		kfree(limbo);
	}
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
	rdsx_limbo_free(dev->limbo_round);
	dev->limbo_round = llist_del_all(&dev->limbo_waiting);
	if (!dev->limbo_round)
		return;
	atomic_set(&dev->limbo_links, 1);
	rdsx_device_for_each_qp(dev, rdsx_limbo_ask);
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
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct rdsx_errand *errand;

	if (!test_bit(RDSX_EVENT_LIMBO, &qp->events) || qp->errands.passing ||
	    !READ_ONCE(qp->rx.heard_any))
		return;
	errand = rdsx_errand_alloc(qp, sizeof(*errand), 1);
	if (!errand)
		return;
	qp->errands.passing = true;
	rdsx_errand_post(qp, errand, &rdsx_limbo_ops, &write.wr);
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
	rdsx_limbo_free(dev->limbo_round);
	rdsx_limbo_free(llist_del_all(&dev->limbo_waiting));
}
