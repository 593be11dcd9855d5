// SPDX-License-Identifier: GPL-2.0
/* Send slots: building one SEND WR, and releasing the memory that it held. */
#include "data.h"

int rdsx_verbs_slot_init(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	void *header = kmalloc_node(RDSX_SLOT_BYTES, GFP_KERNEL, ibdev_to_node(vl->dev->ib_dev));
	unsigned int i;

	if (!header)
		return -ENOMEM;
	slot->dma = ib_dma_map_single(vl->dev->ib_dev, header, RDSX_SLOT_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(vl->dev->ib_dev, slot->dma)) {
		kfree(header);
		return -ENOMEM;
	}
	slot->header = header;
	slot->wr.wr_cqe = &slot->cqe;
	slot->wr.sg_list = slot->sge;
	slot->wr.opcode = IB_WR_SEND;
	for (i = 0; i < ARRAY_SIZE(slot->sge); i++)
		slot->sge[i].lkey = rdsx_verbs_pd(vl)->local_dma_lkey;
	return 0;
}

void rdsx_verbs_slot_exit(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	rdsx_verbs_slot_release(vl, slot);
	ib_dma_unmap_single(vl->dev->ib_dev, slot->dma, RDSX_SLOT_BYTES, DMA_TO_DEVICE);
	kfree(slot->header);
}

/* Starts a frame with a zeroed header. Return: the RDSX_SLOT_PAYLOAD bytes after the header. */
void *rdsx_verbs_slot_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	ib_dma_sync_single_for_cpu(vl->dev->ib_dev, slot->dma, RDSX_SLOT_BYTES, DMA_TO_DEVICE);
	memset(slot->header, 0, sizeof(*slot->header));
	slot->wr.num_sge = 1;
	slot->sge[0].length = sizeof(*slot->header);
	slot->bytes = sizeof(*slot->header);
	return slot->header + 1;
}

void rdsx_verbs_slot_set_hdr(struct rdsx_slot *slot, const struct rdsx_dgram_hdr *hdr, u8 flags)
{
	rdsx_header_fill(slot->header, hdr);
	slot->header->flags = flags;
}

static void rdsx_verbs_slot_copy(struct rdsx_slot *slot, const void *data, u32 len)
{
	memcpy(slot->frame + slot->bytes, data, len);
	slot->bytes += len;
}

/* Adds the next bytes of the slot's own buffer. After an attached page, they need a new SGE. */
void rdsx_verbs_slot_extend(struct rdsx_slot *slot, const void *data, u32 len)
{
	if (unlikely(slot->frame)) {
		rdsx_verbs_slot_copy(slot, data, len);
		return;
	}
	slot->bytes += len;
	if (slot->wr.num_sge == 1) {
		slot->sge[0].length += len;
		return;
	}
	slot->sge[slot->wr.num_sge].addr = slot->dma + (data - (void *)slot->header);
	slot->sge[slot->wr.num_sge++].length = len;
}

/*
 * Adds an SGE for memory outside the slot. The frame's datagrams have already left the unsent
 * queue, so a failure to map it resets the link (C9).
 */
bool rdsx_verbs_slot_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, struct page *page,
			    u32 offset, u32 len)
{
	struct ib_sge *sge = &slot->sge[slot->wr.num_sge];

	if (unlikely(slot->frame)) {
		rdsx_verbs_slot_copy(slot, page_address(page) + offset, len);
		return true;
	}
	sge->addr = ib_dma_map_page(vl->dev->ib_dev, page, offset, len, DMA_TO_DEVICE);
	if (unlikely(ib_dma_mapping_error(vl->dev->ib_dev, sge->addr))) {
		rdsx_verbs_fail_call(vl, RDSX_REASON_NO_MEMORY, "ib_dma_map_page", -ENOMEM);
		return false;
	}
	sge->length = len;
	slot->mapped |= BIT(slot->wr.num_sge++);
	slot->bytes += len;
	return true;
}

/* Hands the buffer to the device. Afterwards only wr.send_flags and wr.next may change. */
void rdsx_verbs_slot_finish(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	/*
	 * The kernel's RDS wakes only for solicited completions, and its receive ring may be
	 * as small as ours, so every frame to a plain peer is solicited.
	 */
	slot->wr.send_flags = vl->link.rdsx_peer ? 0 : IB_SEND_SOLICITED;
	if (slot->wr.num_sge == 1 && slot->bytes <= vl->tx.max_inline) {
		slot->wr.send_flags |= IB_SEND_INLINE;
		slot->sge[0].addr = (uintptr_t)slot->header;
		rdsx_verbs_count(vl, TX_INLINE);
	} else {
		slot->sge[0].addr = slot->dma;
	}
	ib_dma_sync_single_for_device(vl->dev->ib_dev, slot->dma, RDSX_SLOT_BYTES, DMA_TO_DEVICE);
}

void rdsx_verbs_slot_release(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	for (; slot->mapped; slot->mapped &= slot->mapped - 1) {
		const struct ib_sge *sge = &slot->sge[__ffs(slot->mapped)];

		ib_dma_unmap_page(vl->dev->ib_dev, sge->addr, sge->length, DMA_TO_DEVICE);
	}
	while (slot->nr_dgrams)
		rdsx_dgram_put(slot->dgrams[--slot->nr_dgrams]);
	kfree(slot->bundle);
	slot->bundle = NULL;
	if (unlikely(slot->page))
		put_page(slot->page);
	slot->page = NULL;
}
