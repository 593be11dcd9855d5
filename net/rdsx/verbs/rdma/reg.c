// SPDX-License-Identifier: GPL-2.0
/*
 * A device's queue of REG_MR and LOCAL_INV WRs. Its loopback QP is connected when the first MR is
 * made, and again after a failure. Only the work item calls verbs that can hang.
 *
 * A connect may fail on one port and work on another, or never work on a device. So each address
 * is retried at doubling intervals until any of them has the QP; at the longest, only if asked.
 */
#include <net/ipv6.h>

#include "mr.h"

/* Regions wait for so many connects on their address, which follow each other at once. */
#define RDSX_REG_CONNECTS	2
/* The later ones are from 1 s to 32 s apart. */
#define RDSX_REG_MAX_SHIFT	5U

static bool rdsx_verbs_reg_addr_is(const struct rdsx_reg_addr *entry, const struct in6_addr *addr,
				   u32 scope)
{
	return entry->used && ipv6_addr_equal(&entry->addr, addr) && entry->scope == scope;
}

static struct rdsx_reg_addr *rdsx_verbs_reg_entry(struct rdsx_reg_queue *queue,
						  const struct in6_addr *addr, u32 scope)
{
	struct rdsx_reg_addr *entry, *spare = queue->addrs;

	lockdep_assert_held(&queue->lock);
	for (entry = queue->addrs; entry < queue->addrs + RDSX_REG_ADDRS; entry++) {
		if (rdsx_verbs_reg_addr_is(entry, addr, scope))
			return entry;
		if (spare->used && (!entry->used || time_after(entry->due, spare->due)))
			spare = entry;
	}
	/* An address that displaces another takes over its backoff. */
	if (!spare->used)
		*spare = (struct rdsx_reg_addr) { .used = true, .due = jiffies };
	spare->addr = *addr;
	spare->scope = scope;
	return spare;
}

/* Asks for a connect on an address. Return: whether that is worth waiting for. */
static bool rdsx_verbs_reg_want(struct rdsx_reg_queue *queue, const struct in6_addr *addr,
				u32 scope)
{
	struct rdsx_reg_addr *entry = rdsx_verbs_reg_entry(queue, addr, scope);

	if (!entry->wanted) {
		/* The entry may have rested for so long that its time would seem to lie ahead. */
		if (time_after(entry->due, jiffies + (HZ << RDSX_REG_MAX_SHIFT)))
			entry->due = jiffies;
		mod_delayed_work(system_dfl_wq, &queue->work, 0);
	}
	entry->wanted = true;
	return entry->failures < RDSX_REG_CONNECTS;
}

static bool rdsx_verbs_reg_accepts(struct rdsx_reg_queue *queue, const struct in6_addr *addr,
				   u32 scope)
{
	lockdep_assert_held(&queue->lock);
	if (likely(queue->up && !READ_ONCE(queue->loopback.failed)))
		return true;
	return addr && !queue->stopped && rdsx_verbs_reg_want(queue, addr, scope) && !queue->hung;
}

/* Return: whether rdsx_verbs_reg_post() would take a WR now, so that an ib_mr is worth getting. */
bool rdsx_verbs_reg_ready(struct rdsx_reg_queue *queue, const struct in6_addr *addr, u32 scope)
{
	/* A stale answer costs only that ib_mr. */
	bool ready = data_race(queue->up && !queue->hung);

	if (unlikely(!ready)) {
		spin_lock_bh(&queue->lock);
		ready = rdsx_verbs_reg_accepts(queue, addr, scope);
		spin_unlock_bh(&queue->lock);
	}
	return ready;
}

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
	bool taken;

	wr->cqe.done = rdsx_verbs_reg_completed;
	wr->reg.wr.wr_cqe = &wr->cqe;
	wr->reg.wr.send_flags = IB_SEND_SIGNALED;
	wr->posted = false;

	spin_lock_bh(&queue->lock);
	taken = rdsx_verbs_reg_accepts(queue, addr, scope);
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
		pr_warn_ratelimited("%s: the device registers no MR; the CPU serves new regions until it does\n",
				    queue->loopback.pd->device->name);
	queue->hung = true;
	if (queue->up) {
		if (queue->local.used)
			rdsx_verbs_reg_want(queue, &queue->local.addr, queue->local.scope);
		rdsx_verbs_loopback_fail(&queue->loopback);
	} else {
		mod_delayed_work(system_dfl_wq, &queue->work, 0);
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

static void rdsx_verbs_reg_disconnect(struct rdsx_reg_queue *queue, int err)
{
	LIST_HEAD(waiting);

	spin_lock_bh(&queue->lock);
	queue->up = false;
	queue->nr_posted = 0;
	list_splice_init(&queue->waiting, &waiting);
	spin_unlock_bh(&queue->lock);

	rdsx_verbs_reg_fail_all(queue, &waiting, err);
	rdsx_verbs_loopback_destroy(&queue->loopback);
	WRITE_ONCE(queue->loopback.failed, false);
	rdsx_verbs_reg_fail_all(queue, &queue->posted, err);
}

/* Return: the address whose connect is due; or NULL, with the work item set for the next. */
static struct rdsx_reg_addr *rdsx_verbs_reg_next_addr(struct rdsx_reg_queue *queue)
{
	struct rdsx_reg_addr *entry, *next = NULL;
	unsigned long now = jiffies;

	lockdep_assert_held(&queue->lock);
	if (queue->up || queue->stopped)
		return NULL;
	for (entry = queue->addrs; entry < queue->addrs + RDSX_REG_ADDRS; entry++)
		if (entry->used && entry->wanted && (!next || time_before(entry->due, next->due)))
			next = entry;
	if (next && time_after_eq(now, next->due))
		return next;
	if (next)
		queue_delayed_work(system_dfl_wq, &queue->work, next->due - now);
	/* The device has answered every call. */
	queue->hung = false;
	return NULL;
}

/* Return: whether regions have just ceased to wait for the address. */
static bool rdsx_verbs_reg_back_off(struct rdsx_reg_addr *entry, int err)
{
	/* The regions that wait get this error, and the next one asks again. */
	if (err == -ENOMEM && entry->failures < RDSX_REG_CONNECTS) {
		entry->used = false;
		return false;
	}
	entry->due = jiffies;
	if (++entry->failures < RDSX_REG_CONNECTS)
		return false;
	entry->due += HZ << min(entry->failures - RDSX_REG_CONNECTS, RDSX_REG_MAX_SHIFT);
	entry->wanted = entry->failures < RDSX_REG_CONNECTS + RDSX_REG_MAX_SHIFT;
	return entry->failures == RDSX_REG_CONNECTS;
}

/* Return: whether a connect has failed, so that another may be due. */
static bool rdsx_verbs_reg_connect(struct rdsx_reg_queue *queue)
{
	struct sockaddr_storage addr;
	struct rdsx_reg_addr *entry;
	int err;

	spin_lock_bh(&queue->lock);
	entry = rdsx_verbs_reg_next_addr(queue);
	if (entry) {
		queue->local = *entry;
		rdsx_addr_export(&addr, &entry->addr, 0, entry->scope);
	}
	spin_unlock_bh(&queue->lock);
	if (!entry)
		return false;

	err = rdsx_verbs_loopback_connect(&queue->loopback, &addr);
	spin_lock_bh(&queue->lock);
	if (!err) {
		memset(queue->addrs, 0, sizeof(queue->addrs));
		queue->up = true;
		queue->hung = false;
		rdsx_verbs_reg_post_waiting(queue);
	} else if (rdsx_verbs_reg_back_off(entry, err)) {
		pr_warn_ratelimited("%s: connecting the QP for regions to %pISc failed with %pe; the CPU serves new regions until that works\n",
				    queue->loopback.pd->device->name, &addr, ERR_PTR(err));
	}
	spin_unlock_bh(&queue->lock);
	if (err)
		rdsx_verbs_reg_disconnect(queue, err);
	return err;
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
		rdsx_verbs_reg_disconnect(queue, -EIO);
	while (rdsx_verbs_reg_connect(queue))
		cond_resched();
}

/* A QP would keep the address's entry in the GID table. The next region connects another. */
void rdsx_verbs_reg_remove_addr(struct rdsx_reg_queue *queue, const struct in6_addr *addr,
				u32 scope)
{
	struct rdsx_reg_addr *entry;

	spin_lock_bh(&queue->lock);
	for (entry = queue->addrs; entry < queue->addrs + RDSX_REG_ADDRS; entry++)
		if (rdsx_verbs_reg_addr_is(entry, addr, scope))
			entry->used = false;
	if (rdsx_verbs_reg_addr_is(&queue->local, addr, scope)) {
		queue->local.used = false;
		rdsx_verbs_loopback_fail(&queue->loopback);
	}
	spin_unlock_bh(&queue->lock);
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
