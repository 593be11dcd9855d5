// SPDX-License-Identifier: GPL-2.0
/*
 * Pages for the payloads that programs send. Allocating, charging and zeroing a page costs
 * more than filling it, so a socket keeps a reference to its pages and uses them again.
 *
 * Datagrams, skbs and local receivers all hold references of their own. A page is thus free
 * when only the cache's is left, and they need not know of the cache. The page stays charged to
 * its memory cgroup, and holds only what the same socket has sent.
 */
#include "base.h"

/* A cache is emptied this long after it got its first page, so an idle socket holds none. */
#define RDSX_CHUNK_CACHE_TIME	HZ

static void rdsx_chunk_cache_empty(struct rdsx_chunk_cache *cache)
{
	struct page *page, *next;
	unsigned int order;
	LIST_HEAD(pages);

	spin_lock(&cache->lock);
	for (order = 0; order < RDSX_CHUNK_ORDERS; order++)
		list_splice_init(&cache->pages[order], &pages);
	cache->bytes = 0;
	spin_unlock(&cache->lock);

	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del_init(&page->lru);
		put_page(page);
		cond_resched();
	}
}

static void rdsx_chunk_cache_work(struct work_struct *work)
{
	rdsx_chunk_cache_empty(container_of(to_delayed_work(work), struct rdsx_chunk_cache, work));
}

void rdsx_chunk_cache_init(struct rdsx_chunk_cache *cache, const int *limit)
{
	unsigned int order;

	spin_lock_init(&cache->lock);
	cache->bytes = 0;
	cache->limit = limit;
	for (order = 0; order < RDSX_CHUNK_ORDERS; order++)
		INIT_LIST_HEAD(&cache->pages[order]);
	INIT_DELAYED_WORK(&cache->work, rdsx_chunk_cache_work);
}

void rdsx_chunk_cache_exit(struct rdsx_chunk_cache *cache)
{
	cancel_delayed_work_sync(&cache->work);
	if (cache->bytes)
		rdsx_chunk_cache_empty(cache);
}

/* Pages mostly become free in the order of their use, so only the oldest is tried. */
static struct page *rdsx_chunk_reuse(struct rdsx_chunk_cache *cache, unsigned int order)
{
	struct page *page;

	spin_lock(&cache->lock);
	page = list_first_entry_or_null(&cache->pages[order], struct page, lru);
	/*
	 * The last reader's put_page() is fully ordered after its reads, and our writes depend
	 * on this test.
	 */
	if (page && page_ref_count(page) == 1) {
		get_page(page);
		list_move_tail(&page->lru, &cache->pages[order]);
	} else {
		page = NULL;
	}
	spin_unlock(&cache->lock);
	return page;
}

/* A full cache keeps its older pages, since those will be free first. */
static void rdsx_chunk_keep(struct rdsx_chunk_cache *cache, struct page *page)
{
	/* The reserves must get their page back. Linking it would also erase that mark. */
	if (page_is_pfmemalloc(page))
		return;
	spin_lock(&cache->lock);
	if (cache->bytes + page_size(page) <= READ_ONCE(*cache->limit)) {
		if (!cache->bytes)
			queue_delayed_work(system_dfl_wq, &cache->work, RDSX_CHUNK_CACHE_TIME);
		cache->bytes += page_size(page);
		get_page(page);
		list_add_tail(&page->lru, &cache->pages[compound_order(page)]);
	}
	spin_unlock(&cache->lock);
}

/* A compound page is allocated only if that needs no reclaim. */
static struct page *rdsx_chunk_alloc(unsigned int order)
{
	const gfp_t quick = (GFP_KERNEL_ACCOUNT & ~__GFP_DIRECT_RECLAIM) | __GFP_NOWARN;

	return order ? alloc_pages(quick | __GFP_COMP, order) : alloc_page(GFP_KERNEL_ACCOUNT);
}

static struct page *rdsx_chunk_get_order(struct rdsx_chunk_cache *cache, unsigned int order)
{
	struct page *page = cache ? rdsx_chunk_reuse(cache, order) : NULL;

	if (page)
		return page;
	page = rdsx_chunk_alloc(order);
	if (page && cache)
		rdsx_chunk_keep(cache, page);
	return page;
}

/*
 * @cache may be NULL. Context: process.
 *
 * Return: a reference to a compound page for up to @len bytes, or to a single page; or NULL.
 */
struct page *rdsx_chunk_get(struct rdsx_chunk_cache *cache, u32 len)
{
	unsigned int order = get_order(min_t(u32, len, RDSX_CHUNK_MAX));
	struct page *page = order ? rdsx_chunk_get_order(cache, order) : NULL;

	return page ?: rdsx_chunk_get_order(cache, 0);
}
