// SPDX-License-Identifier: GPL-2.0
/*
 * The DMA mapping of an MR's memory.
 *
 * An MR is a list of whole pages, and swiotlb keeps only a whole page aligned when it bounces
 * it. So each entry is mapped with the whole of its first and last page. The syncs cover only the
 * MR's own bytes, because copying a bounced page back whole would undo the CPU's stores to the
 * rest of that page.
 */
#include <linux/dma-mapping.h>

#include "mr.h"

static enum dma_data_direction rdsx_verbs_dma_direction(const struct rdsx_pinned *memory)
{
	return memory->writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static dma_addr_t rdsx_verbs_dma_page(const struct scatterlist *sg)
{
	return sg_dma_address(sg) - sg->offset;
}

static size_t rdsx_verbs_dma_size(const struct scatterlist *sg)
{
	return PAGE_ALIGN(sg->offset + sg->length);
}

void rdsx_verbs_dma_sync(struct ib_device *ib_dev, const struct rdsx_pinned *memory, u32 offset,
			 u32 len, bool for_cpu)
{
	enum dma_data_direction direction = rdsx_verbs_dma_direction(memory);
	struct device *dma = ib_dev->dma_device;
	struct scatterlist *sg;
	unsigned int i;

	if (ib_uses_virt_dma(ib_dev))
		return;
	for_each_sg(memory->sg, sg, memory->count, i) {
		u32 skip = min(offset, sg->length), part = min(len, sg->length - skip);

		offset -= skip;
		len -= part;
		/*
		 * MRs that share a page which needs no sync share its DMA address too.
		 * DMA_API_DEBUG cannot tell those mappings apart, and warns of a partial sync.
		 */
		if (!part || !dma_need_sync(dma, rdsx_verbs_dma_page(sg)))
			continue;
		if (for_cpu)
			dma_sync_single_range_for_cpu(dma, rdsx_verbs_dma_page(sg),
						      sg->offset + skip, part, direction);
		else
			dma_sync_single_range_for_device(dma, rdsx_verbs_dma_page(sg),
							 sg->offset + skip, part, direction);
	}
}

/* Unmaps the first @count entries, without a sync. */
void rdsx_verbs_dma_unmap(struct ib_device *ib_dev, const struct rdsx_pinned *memory,
			  unsigned int count)
{
	struct scatterlist *sg;
	unsigned int i;

	if (ib_uses_virt_dma(ib_dev))
		return;
	for_each_sg(memory->sg, sg, count, i)
		dma_unmap_page_attrs(ib_dev->dma_device, rdsx_verbs_dma_page(sg),
				     rdsx_verbs_dma_size(sg), rdsx_verbs_dma_direction(memory),
				     DMA_ATTR_SKIP_CPU_SYNC);
}

/* Gives each scatterlist entry its DMA address and length, for ib_map_mr_sg(). */
int rdsx_verbs_dma_map(struct ib_device *ib_dev, struct rdsx_pinned *memory)
{
	enum dma_data_direction direction = rdsx_verbs_dma_direction(memory);
	struct scatterlist *sg;
	unsigned int i;

	if (ib_uses_virt_dma(ib_dev))
		return ib_dma_map_sg(ib_dev, memory->sg, memory->count, direction) ? 0 : -ENOMEM;

	rdsx_verbs_dma_split(ib_dev, memory);
	for_each_sg(memory->sg, sg, memory->count, i) {
		dma_addr_t page = dma_map_page_attrs(ib_dev->dma_device, sg_page(sg), 0,
						     rdsx_verbs_dma_size(sg), direction,
						     DMA_ATTR_SKIP_CPU_SYNC);

		if (dma_mapping_error(ib_dev->dma_device, page)) {
			rdsx_verbs_dma_unmap(ib_dev, memory, i);
			return -ENOMEM;
		}
		sg_dma_address(sg) = page + sg->offset;
		sg_dma_len(sg) = sg->length;
	}
	rdsx_verbs_dma_sync(ib_dev, memory, 0, memory->bytes, false);
	if (dma_need_sync(ib_dev->dma_device, rdsx_verbs_dma_page(memory->sg)))
		pr_info_once("%s: DMA is bounced or not coherent, so peers see a program's stores to a region only after it sends the cookie\n",
			     ib_dev->name);
	return 0;
}
