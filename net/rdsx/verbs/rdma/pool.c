// SPDX-License-Identifier: GPL-2.0
/*
 * A device's pool of invalidated ib_mrs. On an adapter, ib_alloc_mr() and ib_dereg_mr() each wait
 * for a firmware command.
 */
#include <linux/random.h>

#include "mr.h"

#define RDSX_POOL_SMALL_PAGES	16U
/*
 * An ib_mr has only 256 rkeys. It is reused only after so many others, so that a stale cookie
 * fits no region among the next 16,000.
 */
#define RDSX_POOL_MIN		64
#define RDSX_POOL_MAX		8192
#define RDSX_POOL_IDLE		(10 * HZ)

/*
 * hns and qedr give a new MR the lowest free index and a key byte of 0, so a stale cookie would
 * open the next MR. A new MR therefore goes on from the last key byte of its index. Indexes share
 * that record only on a device that has thousands in use.
 */
static void rdsx_verbs_pool_next_rkey(struct rdsx_mr_pool *pool, struct ib_mr *ib_mr, bool new)
{
	u8 *last = &pool->key_bytes[(ib_mr->rkey >> 8) % ARRAY_SIZE(pool->key_bytes)];

	lockdep_assert_held(&pool->lock);
	if (!new)
		*last = ib_mr->rkey;
	do {
		ib_update_fast_reg_key(ib_mr, ++*last);
	} while (!ib_mr->rkey);
}

static struct rdsx_pool_mr *rdsx_verbs_pool_take(struct rdsx_mr_pool *pool, bool large)
{
	struct rdsx_pool_mr *pool_mr = list_first_entry(&pool->idle[large], typeof(*pool_mr), node);

	lockdep_assert_held(&pool->lock);
	list_del(&pool_mr->node);
	pool->nr_idle[large]--;
	pool->nr_unused--;
	return pool_mr;
}

/* Return: an invalid MR with a new rkey, or an ERR_PTR(). */
struct rdsx_pool_mr *rdsx_verbs_pool_get(struct rdsx_mr_pool *pool, u32 nr_pages)
{
	u32 small_pages = min(RDSX_POOL_SMALL_PAGES, pool->large_pages);
	struct rdsx_pool_mr *pool_mr = NULL;
	bool large = nr_pages > small_pages;
	struct ib_mr *ib_mr;

	spin_lock(&pool->lock);
	if (pool->nr_idle[large] >= RDSX_POOL_MIN) {
		pool_mr = rdsx_verbs_pool_take(pool, large);
		rdsx_verbs_pool_next_rkey(pool, pool_mr->ib_mr, false);
	}
	spin_unlock(&pool->lock);
	if (pool_mr)
		return pool_mr;

	pool_mr = kmalloc(sizeof(*pool_mr), GFP_KERNEL);
	if (!pool_mr)
		return ERR_PTR(-ENOMEM);
	ib_mr = ib_alloc_mr(pool->pd, IB_MR_TYPE_MEM_REG, large ? pool->large_pages : small_pages);
	if (IS_ERR(ib_mr)) {
		kfree(pool_mr);
		return ERR_CAST(ib_mr);
	}
	pool_mr->ib_mr = ib_mr;
	pool_mr->large = large;
	spin_lock(&pool->lock);
	rdsx_verbs_pool_next_rkey(pool, ib_mr, true);
	spin_unlock(&pool->lock);
	return pool_mr;
}

/* Return: the result of ib_dereg_mr(), which it is not safe to call again. */
int rdsx_verbs_pool_destroy(struct rdsx_pool_mr *pool_mr)
{
	int err = ib_dereg_mr(pool_mr->ib_mr);

	kfree(pool_mr);
	return err;
}

/* Return: whether the pool has room for an MR, which must then go to rdsx_verbs_pool_put(). */
bool rdsx_verbs_pool_reserve(struct rdsx_mr_pool *pool)
{
	bool room;

	spin_lock(&pool->lock);
	room = pool->nr_unused < RDSX_POOL_MAX;
	pool->nr_unused += room;
	spin_unlock(&pool->lock);
	return room;
}

void rdsx_verbs_pool_put(struct rdsx_mr_pool *pool, struct rdsx_pool_mr *pool_mr)
{
	pool_mr->idle_since = jiffies;
	spin_lock(&pool->lock);
	list_add_tail(&pool_mr->node, &pool->idle[pool_mr->large]);
	pool->nr_idle[pool_mr->large]++;
	spin_unlock(&pool->lock);
	queue_delayed_work(system_dfl_wq, &pool->trim, RDSX_POOL_IDLE);
}

/* A list that is in use keeps RDSX_POOL_MIN, however slowly it turns over. */
static bool rdsx_verbs_pool_has_excess(struct rdsx_mr_pool *pool, bool large)
{
	struct list_head *idle = &pool->idle[large];
	struct list_head *node = pool->nr_idle[large] > RDSX_POOL_MIN ? idle->next : idle->prev;

	return node != idle &&
	       time_after_eq(jiffies, list_entry(node, struct rdsx_pool_mr, node)->idle_since +
				      RDSX_POOL_IDLE);
}

/* Return: whether any MR of that size is left. */
static bool rdsx_verbs_pool_shrink(struct rdsx_mr_pool *pool, bool large, bool all)
{
	struct rdsx_pool_mr *pool_mr;
	bool left;

	spin_lock(&pool->lock);
	while (all ? pool->nr_idle[large] : rdsx_verbs_pool_has_excess(pool, large)) {
		pool_mr = rdsx_verbs_pool_take(pool, large);
		spin_unlock(&pool->lock);
		rdsx_verbs_pool_destroy(pool_mr);
		cond_resched();
		spin_lock(&pool->lock);
	}
	left = pool->nr_idle[large];
	spin_unlock(&pool->lock);
	return left;
}

static void rdsx_verbs_pool_trim(struct work_struct *work)
{
	struct rdsx_mr_pool *pool = container_of(work, struct rdsx_mr_pool, trim.work);
	bool left = rdsx_verbs_pool_shrink(pool, false, false);

	if (rdsx_verbs_pool_shrink(pool, true, false) || left)
		queue_delayed_work(system_dfl_wq, &pool->trim, RDSX_POOL_IDLE);
}

void rdsx_verbs_pool_init(struct rdsx_mr_pool *pool, struct ib_pd *pd, u32 page_size)
{
	pool->pd = pd;
	if (page_size)
		pool->large_pages = min_t(u32, RDSX_MR_MAX_BYTES / page_size,
					  pd->device->attrs.max_fast_reg_page_list_len);
	INIT_DELAYED_WORK(&pool->trim, rdsx_verbs_pool_trim);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->idle[false]);
	INIT_LIST_HEAD(&pool->idle[true]);
	/* A cookie from before the module was loaded is then unlikely to fit. */
	get_random_bytes(pool->key_bytes, sizeof(pool->key_bytes));
}

void rdsx_verbs_pool_exit(struct rdsx_mr_pool *pool)
{
	cancel_delayed_work_sync(&pool->trim);
	rdsx_verbs_pool_shrink(pool, false, true);
	rdsx_verbs_pool_shrink(pool, true, true);
}
