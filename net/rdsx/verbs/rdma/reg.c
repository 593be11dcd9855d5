// SPDX-License-Identifier: GPL-2.0
/*
 * A device's queue of REG_MR and LOCAL_INV WRs. Its loopback QP is connected when the first MR is
 * made, and again after a failure. Only the work item calls verbs that can hang.
 */
#include "mr.h"

static void rdsx_verbs_reg_post_waiting(struct rdsx_reg_queue *queue)
{
	struct rdsx_loopback *loopback = &queue->loopback;
	struct rdsx_reg_wr *wr;

	lockdep_assert_held(&queue->lock);
	while (queue->up && !READ_ONCE(loopback->failed) && queue->nr_posted < RDSX_REG_WRS &&
	       !list_empty(&queue->waiting)) {
		if (!queue->nr_posted++) {
			queue->moved = jiffies;
			queue_delayed_work(system_dfl_wq, &queue->work, RDSX_REG_TIMEOUT);
		}
		wr = list_first_entry(&queue->waiting, struct rdsx_reg_wr, node);
		list_move_tail(&wr->node, &queue->posted);
		wr->posted = true;
		if (ib_post_send(loopback->qps[0], &wr->reg.wr, NULL))
			rdsx_verbs_loopback_fail(loopback);
	}
}

static void rdsx_verbs_reg_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_reg_queue *queue = container_of(cq->cq_context, typeof(*queue), loopback);
	struct rdsx_reg_wr *wr = container_of(wc->wr_cqe, struct rdsx_reg_wr, cqe);
	bool done;

	spin_lock(&queue->lock);
	if (wc->status != IB_WC_SUCCESS)
		rdsx_verbs_loopback_fail(&queue->loopback);
	/* The work item ends all WRs of a failed QP. */
	done = !READ_ONCE(queue->loopback.failed);
	if (done) {
		list_del_init(&wr->node);
		queue->nr_posted--;
		queue->moved = jiffies;
		rdsx_verbs_reg_post_waiting(queue);
	}
	spin_unlock(&queue->lock);
	if (done)
		wr->done(wr, 0);
}

/**
 * rdsx_verbs_reg_post - post a WR, as soon as the QP can take it
 * @queue: the device's queue
 * @wr: has its WR and @done filled in
 * @addr: an address of the device on which to connect the QP; or NULL to wait for no connect
 * @scope: that of @addr
 *
 * Return: whether the WR was taken. This function does not sleep.
 */
bool rdsx_verbs_reg_post(struct rdsx_reg_queue *queue, struct rdsx_reg_wr *wr,
			 const struct in6_addr *addr, u32 scope)
{
	bool usable, taken;

	wr->cqe.done = rdsx_verbs_reg_completed;
	wr->reg.wr.wr_cqe = &wr->cqe;
	wr->reg.wr.send_flags = IB_SEND_SIGNALED;
	wr->posted = false;

	spin_lock_bh(&queue->lock);
	usable = queue->up && !READ_ONCE(queue->loopback.failed);
	if (unlikely(!usable) && addr && !queue->stopped) {
		rdsx_addr_export(&queue->addr, addr, 0, scope);
		queue->wanted = true;
		mod_delayed_work(system_dfl_wq, &queue->work, 0);
	}
	taken = usable || (addr && !queue->hung && !queue->stopped);
	if (taken) {
		list_add_tail(&wr->node, &queue->waiting);
		rdsx_verbs_reg_post_waiting(queue);
	}
	spin_unlock_bh(&queue->lock);
	return taken;
}

static void rdsx_verbs_reg_hung(struct rdsx_reg_queue *queue)
{
	lockdep_assert_held(&queue->lock);
	if (!queue->hung)
		pr_warn_ratelimited("%s: the device registers no MR; new regions fail until it does\n",
				    queue->loopback.pd->device->name);
	queue->hung = true;
	if (queue->up) {
		queue->wanted = true;
		rdsx_verbs_loopback_fail(&queue->loopback);
	}
}

/*
 * The caller has waited RDSX_REG_TIMEOUT for @wr.
 *
 * Return: 0 if the WR has just ended after all; -ETIMEDOUT if it was never posted and is now
 * withdrawn; or -EINPROGRESS if it will fail, with @done as its callback.
 */
int rdsx_verbs_reg_give_up(struct rdsx_reg_queue *queue, struct rdsx_reg_wr *wr,
			   void (*done)(struct rdsx_reg_wr *wr, int err))
{
	int err = 0;

	spin_lock_bh(&queue->lock);
	if (!list_empty(&wr->node)) {
		rdsx_verbs_reg_hung(queue);
		err = wr->posted ? -EINPROGRESS : -ETIMEDOUT;
		if (wr->posted)
			wr->done = done;
		else
			list_del_init(&wr->node);
	}
	spin_unlock_bh(&queue->lock);
	return err;
}

static void rdsx_verbs_reg_fail_all(struct rdsx_reg_queue *queue, struct list_head *list, int err)
{
	struct rdsx_reg_wr *wr;

	spin_lock_bh(&queue->lock);
	while ((wr = list_first_entry_or_null(list, struct rdsx_reg_wr, node))) {
		list_del_init(&wr->node);
		spin_unlock_bh(&queue->lock);
		wr->done(wr, err);
		spin_lock_bh(&queue->lock);
	}
	spin_unlock_bh(&queue->lock);
}

/* WRs that wait for a new connect stay queued, unless @all. */
static void rdsx_verbs_reg_disconnect(struct rdsx_reg_queue *queue, int err, bool all)
{
	LIST_HEAD(waiting);

	spin_lock_bh(&queue->lock);
	queue->up = false;
	queue->nr_posted = 0;
	if (all || !queue->wanted || queue->stopped)
		list_splice_init(&queue->waiting, &waiting);
	spin_unlock_bh(&queue->lock);

	rdsx_verbs_reg_fail_all(queue, &waiting, err);
	rdsx_verbs_loopback_destroy(&queue->loopback);
	WRITE_ONCE(queue->loopback.failed, false);
	rdsx_verbs_reg_fail_all(queue, &queue->posted, err);
}

static void rdsx_verbs_reg_connect(struct rdsx_reg_queue *queue)
{
	struct sockaddr_storage addr;
	bool wanted;
	int err;

	spin_lock_bh(&queue->lock);
	wanted = queue->wanted && !queue->up && !queue->stopped;
	if (wanted) {
		addr = queue->addr;
		queue->wanted = false;
	}
	spin_unlock_bh(&queue->lock);
	if (!wanted)
		return;

	err = rdsx_verbs_loopback_connect(&queue->loopback, &addr);
	if (err) {
		pr_warn_ratelimited("%s: connecting the QP for regions to %pISc failed with %pe\n",
				    queue->loopback.pd->device->name, &addr, ERR_PTR(err));
		rdsx_verbs_reg_disconnect(queue, err, true);
		return;
	}
	spin_lock_bh(&queue->lock);
	queue->up = true;
	queue->hung = false;
	rdsx_verbs_reg_post_waiting(queue);
	spin_unlock_bh(&queue->lock);
}

static void rdsx_verbs_reg_work(struct work_struct *work)
{
	struct rdsx_reg_queue *queue = container_of(work, struct rdsx_reg_queue, work.work);
	unsigned long age;

	spin_lock_bh(&queue->lock);
	age = jiffies - queue->moved;
	if (queue->nr_posted && age >= RDSX_REG_TIMEOUT)
		rdsx_verbs_reg_hung(queue);
	else if (queue->nr_posted)
		queue_delayed_work(system_dfl_wq, &queue->work, RDSX_REG_TIMEOUT - age);
	spin_unlock_bh(&queue->lock);

	if (READ_ONCE(queue->loopback.failed))
		rdsx_verbs_reg_disconnect(queue, -EIO, false);
	rdsx_verbs_reg_connect(queue);
}

void rdsx_verbs_reg_init(struct rdsx_reg_queue *queue, struct ib_pd *pd)
{
	INIT_DELAYED_WORK(&queue->work, rdsx_verbs_reg_work);
	queue->loopback.pd = pd;
	queue->loopback.owner = &queue->work;
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->waiting);
	INIT_LIST_HEAD(&queue->posted);
}

/* On return every WR has ended, and no other is taken. */
void rdsx_verbs_reg_exit(struct rdsx_reg_queue *queue)
{
	spin_lock_bh(&queue->lock);
	queue->stopped = true;
	spin_unlock_bh(&queue->lock);
	/* A connect may be under way. After it, the work item destroys whatever QP there is. */
	flush_delayed_work(&queue->work);
	rdsx_verbs_loopback_fail(&queue->loopback);
	flush_delayed_work(&queue->work);
	cancel_delayed_work_sync(&queue->work);
}
