// SPDX-License-Identifier: GPL-2.0
/*
 * Sinks. On iWARP the peer writes the response to a READ into an MR, which is registered for
 * that READ and invalidated by it. A link keeps as many as it has had READs outstanding.
 */
#include "data.h"

/* All operations of a link wait behind a READ, which therefore fails if it gets no sink by then. */
#define RDSX_SINK_TIMEOUT	(3 * HZ)

static u32 rdsx_verbs_sink_pages(const struct rdsx_device *dev)
{
	return min_t(u32, RDSX_DGRAM_MAX / dev->mr_page_size + 1,
		     dev->ib_dev->attrs.max_fast_reg_page_list_len);
}

/* Return: a sink that stays free until the caller unlinks it, -EAGAIN or -ENOMEM. */
struct ib_mr *rdsx_verbs_sink_peek(struct rdsx_verbs_link *vl)
{
	struct rdsx_rw *rw = &vl->rw;

	lockdep_assert_held(&vl->tx.lock);
	if (!list_empty(&rw->sinks))
		return list_first_entry(&rw->sinks, struct ib_mr, qp_entry);
	if (!rw->sink_wanted) {
		rw->sink_deadline = jiffies + RDSX_SINK_TIMEOUT;
		WRITE_ONCE(rw->sink_wanted, true);
		rdsx_link_wake(&vl->link);
	} else if (!rw->nr_reads) {
		/* No READ is left to give a sink back. */
		if (time_after(jiffies, rw->sink_deadline))
			return ERR_PTR(-ENOMEM);
		rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
	}
	return ERR_PTR(-EAGAIN);
}

/* Return: how many whole entries fit one sink, whose pages must have no gap between them. */
static unsigned int rdsx_verbs_sink_nents(const struct rdsx_device *dev, struct scatterlist *sg,
					  unsigned int nents)
{
	u32 mask = dev->mr_page_size - 1, pages = 0;
	dma_addr_t end = 0;
	unsigned int i;

	for (i = 0; i < nents; i++) {
		dma_addr_t start = sg_dma_address(&sg[i]);

		pages += DIV_ROUND_UP((u32)(start & mask) + sg_dma_len(&sg[i]), dev->mr_page_size);
		if (pages > rdsx_verbs_sink_pages(dev) || (i && (start | end) & mask))
			break;
		end = start + sg_dma_len(&sg[i]);
	}
	return i;
}

/*
 * Points @sink at as much as it can hold of a mapped scatterlist, from @offset in its first entry.
 * siw ignores the offset that ib_map_mr_sg() takes, so a part of an entry gets one of its own.
 */
int rdsx_verbs_sink_map(const struct rdsx_device *dev, struct ib_mr *sink, struct scatterlist *sg,
			unsigned int nents, u32 offset)
{
	struct scatterlist part;

	nents = offset ? 0 : rdsx_verbs_sink_nents(dev, sg, nents);
	if (!nents) {
		dma_addr_t start = sg_dma_address(sg) + offset;
		u32 room = rdsx_verbs_sink_pages(dev) * dev->mr_page_size -
			   (start & (dev->mr_page_size - 1));

		sg_init_table(&part, 1);
		sg_dma_address(&part) = start;
		sg_dma_len(&part) = min(sg_dma_len(sg) - offset, room);
		sg = &part;
		nents = 1;
	}
	ib_update_fast_reg_key(sink, ib_inc_rkey(sink->rkey));
	return ib_map_mr_sg(sink, sg, nents, NULL, dev->mr_page_size) == nents ? 0 : -EIO;
}

static void rdsx_verbs_sink_add(struct rdsx_verbs_link *vl)
{
	struct ib_mr *sink;

	sink = ib_alloc_mr(vl->dev->pd, IB_MR_TYPE_MEM_REG, rdsx_verbs_sink_pages(vl->dev));
	if (IS_ERR(sink))
		return;
	spin_lock_bh(&vl->tx.lock);
	list_add(&sink->qp_entry, &vl->rw.sinks);
	WRITE_ONCE(vl->rw.sink_wanted, false);
	spin_unlock_bh(&vl->tx.lock);
}

/*
 * A link begins with one sink, so a device that runs out of MRs later only ends the overlap.
 * Datagrams need none, so the link also comes up without.
 */
void rdsx_verbs_sinks_init(struct rdsx_verbs_link *vl)
{
	if (rdsx_verbs_reads_need_sink(vl) && vl->dev->mr_page_size)
		rdsx_verbs_sink_add(vl);
}

/* The work item calls this, and then kicks the link. After a failure, its next run tries again. */
void rdsx_verbs_sinks_service(struct rdsx_verbs_link *vl)
{
	if (unlikely(READ_ONCE(vl->rw.sink_wanted)))
		rdsx_verbs_sink_add(vl);
}

/* The QP is gone, and so are its chains. */
void rdsx_verbs_sinks_exit(struct rdsx_verbs_link *vl)
{
	struct ib_mr *sink, *next;

	list_for_each_entry_safe(sink, next, &vl->rw.sinks, qp_entry)
		ib_dereg_mr(sink);
}
