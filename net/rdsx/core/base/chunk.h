/* SPDX-License-Identifier: GPL-2.0 */
/* Pages for the payloads that programs send. */
#ifndef _RDSX_CHUNK_H
#define _RDSX_CHUNK_H

#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define RDSX_CHUNK_MAX		SZ_32K
/* The orders up to RDSX_CHUNK_MAX, if pages have 4 KiB. */
#define RDSX_CHUNK_ORDERS	4

/**
 * struct rdsx_chunk_cache - the pages that a socket has lately sent from
 * @lock: a leaf, taken only in process context
 * @bytes: the size of @pages
 * @limit: points to the most that @bytes may be
 * @pages: for each order, the least recently used first. The cache holds a reference to each.
 * @work: empties the cache
 */
struct rdsx_chunk_cache {
	spinlock_t		lock;	/* protects @bytes and @pages */
	size_t			bytes;
	const int		*limit;
	struct list_head	pages[RDSX_CHUNK_ORDERS];
	struct delayed_work	work;
};

void rdsx_chunk_cache_init(struct rdsx_chunk_cache *cache, const int *limit);
void rdsx_chunk_cache_exit(struct rdsx_chunk_cache *cache);
struct page *rdsx_chunk_get(struct rdsx_chunk_cache *cache, u32 len);

#endif
