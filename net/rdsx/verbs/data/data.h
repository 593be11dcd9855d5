/* SPDX-License-Identifier: GPL-2.0 */
/* Frames on a running QP: the send ring and the receive ring. */
#ifndef _RDSX_VERBS_DATA_H
#define _RDSX_VERBS_DATA_H

#include "../base/base.h"
#include "../base/fail.h"
#include "../base/hooks.h"

/* One SEND WR. @header is the slot's own buffer: the frame's header, and perhaps its payload. */
struct rdsx_slot {
	struct ib_cqe		cqe;
	struct ib_send_wr	wr;
	struct ib_sge		sge[RDSX_SGE_MAX];
	struct rdsx_header	*header;
	u64			dma;
	u32			bytes;	/* of the whole frame */
	/* The memory that the other SGEs point into, which is held until the WR completes. */
	u8			mapped;	/* a bit for each SGE to unmap */
	u8			nr_dgrams;
	struct rdsx_dgram	*dgrams[RDSX_SGE_MAX / 2];
	void			*bundle;
	struct page		*page;	/* of an encrypted frame that is too long for @header */
	/* While an encrypted frame is built, its payload is copied here and not attached. */
	u8			*frame;
};

struct rdsx_wr_chain;

/**
 * struct rdsx_wr_chain_ops - the callbacks of one kind of WR chain
 * @error: optional; one of the chain's WRs has failed. Runs in a softirq.
 * @finish: the device is done with the chain. If @success is false, the link has failed first,
 *	and its QP is gone. Only then may this sleep.
 */
struct rdsx_wr_chain_ops {
	void (*error)(struct rdsx_wr_chain *chain, enum ib_wc_status status);
	void (*finish)(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain, bool success);
};

/*
 * WRs that are posted together. This must be the first member of its container, which is
 * kfree()d through it after ->finish().
 */
struct rdsx_wr_chain {
	const struct rdsx_wr_chain_ops	*ops;
	struct list_head		node;
	struct ib_cqe			last_cqe;
	struct ib_cqe			other_cqe;
	unsigned int			nr_wrs;
	bool				done;
};

static inline void rdsx_verbs_slot_hold(struct rdsx_slot *slot, struct rdsx_dgram *dgram)
{
	slot->dgrams[slot->nr_dgrams++] = rdsx_dgram_get(dgram);
}

/* Return: the ACK flag for the datagrams just taken. The caller holds rdsx_tx_lock(). */
static inline u8 rdsx_verbs_ack_flag(struct rdsx_verbs_link *vl)
{
	return rdsx_tx_ack_required(&vl->link) ? RDSX_FLAG_ACK_REQUIRED : 0;
}

static inline bool rdsx_verbs_reads_need_sink(const struct rdsx_verbs_link *vl)
{
	return rdma_protocol_iwarp(vl->dev->ib_dev, vl->port);
}

static inline void rdsx_verbs_post_send(struct rdsx_verbs_link *vl, const struct ib_send_wr *first)
{
	int err = ib_post_send(vl->qp, first, NULL);

	if (unlikely(err))
		rdsx_verbs_fail_call(vl, RDSX_REASON_IO_ERROR, "ib_post_send", err);
}

static inline u32 rdsx_verbs_window(const struct rdsx_receiver *rx)
{
	return rx->added - rx->handled;
}

/* Return: the size of the buffers that replace those in the ring. */
static inline u32 rdsx_verbs_buffer_size(const struct rdsx_receiver *rx)
{
	return rx->idle ? RDSX_SMALL_FRAME : rx->buffer_size;
}

/* Return: the hint for a frame with a grant, which the caller has taken already. */
static inline u8 rdsx_verbs_grant_hint(const struct rdsx_verbs_link *vl)
{
	return READ_ONCE(vl->rx.nr_small) ? RDSX_HINT_SMALL : 0;
}

/* Return: the most payload for the frames whose credits the caller has just counted. */
static inline u32 rdsx_verbs_frame_room(const struct rdsx_verbs_link *vl)
{
	/* Pairs with the barrier in rdsx_verbs_recv_header(). */
	smp_rmb();
	return (READ_ONCE(vl->tx.small) ? RDSX_SMALL_FRAME : vl->tx.frame_size) -
	       sizeof(struct rdsx_header);
}

static inline struct rdsx_buffer *rdsx_verbs_oldest_buffer(struct rdsx_receiver *rx)
{
	return &rx->ring[rx->handled & rx->mask];
}

/* slot.c */
int rdsx_verbs_slot_init(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_slot_exit(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void *rdsx_verbs_slot_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_slot_set_hdr(struct rdsx_slot *slot, const struct rdsx_dgram_hdr *hdr, u8 flags);
void rdsx_verbs_slot_extend(struct rdsx_slot *slot, const void *data, u32 len);
bool rdsx_verbs_slot_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, struct page *page,
			    u32 offset, u32 len);
void rdsx_verbs_slot_finish(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_slot_release(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);

/* encrypt.c */
bool rdsx_verbs_encrypt_reserve(struct rdsx_verbs_link *vl);
bool rdsx_verbs_encrypt_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_encrypt_commit(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_encrypt(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
int rdsx_verbs_decrypt(struct rdsx_verbs_link *vl);

/* bundle.c */
bool rdsx_verbs_bundle_plan(struct rdsx_verbs_link *vl, const struct rdsx_dgram *first,
			    struct rdsx_tx_run *run);
bool rdsx_verbs_bundle_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			     struct rdsx_dgram *first, struct rdsx_tx_run *run);

/* frame.c */
void rdsx_verbs_local_caps(struct rdsx_verbs_link *vl, struct rdsx_caps *caps);
bool rdsx_verbs_frame_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, bool first);

/* wr.c */
void *rdsx_verbs_wr_chain_alloc(struct rdsx_verbs_link *vl, size_t size, unsigned int nr_wrs);
void rdsx_verbs_wr_chain_post(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
			      const struct rdsx_wr_chain_ops *ops, struct ib_send_wr *first);
void rdsx_verbs_wr_chains_reap(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_exit(struct rdsx_verbs_link *vl);

/* sink.c */
struct ib_mr *rdsx_verbs_sink_peek(struct rdsx_verbs_link *vl);
int rdsx_verbs_sink_map(const struct rdsx_device *dev, struct ib_mr *sink, struct scatterlist *sg,
			unsigned int nents, u32 offset);
void rdsx_verbs_sinks_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_sinks_service(struct rdsx_verbs_link *vl);
void rdsx_verbs_sinks_exit(struct rdsx_verbs_link *vl);

/* rw.c */
void rdsx_verbs_rw_run(struct rdsx_verbs_link *vl);
void rdsx_verbs_rw_exit(struct rdsx_verbs_link *vl);

/* send.c */
void rdsx_verbs_send_kick(struct rdsx_verbs_link *vl);
int rdsx_verbs_send_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_send_exit(struct rdsx_verbs_link *vl);

/* coalesce.c */
bool rdsx_verbs_coalesce(struct rdsx_verbs_link *vl);
void rdsx_verbs_coalesce_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_coalesce_stop(struct rdsx_verbs_link *vl);

/* buffer.c */
#define RDSX_REVIEW_INTERVAL	HZ

unsigned long rdsx_verbs_recv_pages(void);
bool rdsx_verbs_memory_short(void);
void rdsx_verbs_buffers_charge(struct rdsx_receiver *rx, long count);
bool rdsx_verbs_buffer_alloc(struct rdsx_verbs_link *vl, struct rdsx_buffer *buffer, u32 size,
			     struct page_frag *frag, gfp_t gfp);
void rdsx_verbs_frag_put(struct page_frag *frag);
void rdsx_verbs_buffer_free(struct rdsx_verbs_link *vl, const struct rdsx_buffer *buffer);
bool rdsx_verbs_spare_get(struct rdsx_verbs_link *vl);
void rdsx_verbs_buffer_recycle(struct rdsx_verbs_link *vl, const struct rdsx_buffer *buffer);
void rdsx_verbs_cache_review(struct rdsx_verbs_link *vl);
void rdsx_verbs_buffers_exit(struct rdsx_verbs_link *vl);

/* window.c */
void rdsx_verbs_window_post(struct rdsx_verbs_link *vl);
void rdsx_verbs_window_advance(struct rdsx_verbs_link *vl);
bool rdsx_verbs_window_page_flip(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram,
				 const void *data, u32 len);
void rdsx_verbs_window_data_frame(struct rdsx_verbs_link *vl, const struct rdsx_frame *frame);
void rdsx_verbs_window_service(struct rdsx_verbs_link *vl);
int rdsx_verbs_window_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_window_exit(struct rdsx_verbs_link *vl);

/* recv.c */
void rdsx_verbs_recv_done(struct ib_cq *cq, struct ib_wc *wc);
bool rdsx_verbs_recv_polled(struct rdsx_verbs_link *vl);
void rdsx_verbs_recv_resume(struct rdsx_verbs_link *vl);
int rdsx_verbs_recv_hello(struct rdsx_verbs_link *vl, struct rdsx_caps *caps);

/* cq.c */
int rdsx_verbs_cq_create(struct rdsx_verbs_link *vl, unsigned int entries);
void rdsx_verbs_cq_stop(struct rdsx_verbs_link *vl);
void rdsx_verbs_cq_destroy(struct rdsx_verbs_link *vl);

#endif
