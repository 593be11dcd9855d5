/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The WRs that are not frames: REG_MR, READ, WRITE and atomics. They need no credit, and have
 * RDSX_RDMA_WRS entries of the SQ to themselves. Only a link's work item posts them.
 */
#ifndef _RDSX_VERBS_RDMA_H
#define _RDSX_VERBS_RDMA_H

#include "../data/data.h"

struct rdsx_wr_chain;

/**
 * struct rdsx_wr_chain_ops - the callbacks of one kind of WR chain
 * @completed: optional; the chain's last WR has completed, or any WR has failed. Runs in a softirq.
 * @finish: optional; the device is done with the chain. @success is false if the link failed first.
 * @release: optional; follows @finish, but for a failed link only once its QP is gone
 */
struct rdsx_wr_chain_ops {
	void (*completed)(struct rdsx_wr_chain *chain, enum ib_wc_status status);
	void (*finish)(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain, bool success);
	void (*release)(struct rdsx_wr_chain *chain);
};

/*
 * WRs that are posted together. This must be the first member of its container, which is
 * kfree()d through it after ->release().
 */
struct rdsx_wr_chain {
	const struct rdsx_wr_chain_ops	*ops;
	struct list_head		node;
	struct ib_cqe			last_cqe;
	struct ib_cqe			other_cqe;
	unsigned int			nr_wrs;
	bool				done;
};

struct rdsx_verbs_mr {
	struct rdsx_mr		mr;
	struct mutex		lock;		/* protects the members below */
	struct rdsx_device	*dev;		/* NULL once @ib_mr is destroyed */
	struct ib_mr		*ib_mr;
	struct list_head	dev_node;	/* also under the device's mrs_lock */
	struct list_head	waiting_node;	/* on dev->reg_waiting, under that lock alone */
	struct rdsx_siw_pages	*siw_pages;
	/* The link with a REG_MR posted. It writes these three without @lock when the WR ends. */
	struct rdsx_verbs_link	*reg_link;
	bool			valid;		/* a REG_MR has succeeded */
	u8			failures;	/* of REG_MR; each may have left the rkey valid */
	bool			revoked;	/* no more REG_MR may be posted */
};

static inline struct rdsx_verbs_mr *rdsx_verbs_mr(struct rdsx_mr *mr)
{
	return container_of(mr, struct rdsx_verbs_mr, mr);
}

/* wr.c */
void *rdsx_verbs_wr_chain_alloc(struct rdsx_verbs_link *vl, size_t size, unsigned int nr_wrs);
void rdsx_verbs_wr_chain_post(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
			      const struct rdsx_wr_chain_ops *ops, struct ib_send_wr *first);
bool rdsx_verbs_sq_drain(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_reap(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_flush(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_exit(struct rdsx_verbs_link *vl);

/* siw.c */
struct rdsx_siw_pages *rdsx_verbs_siw_reserve(struct rdsx_device *dev,
					      const struct rdsx_pinned *memory);
void rdsx_verbs_siw_defer_put(struct rdsx_device *dev, struct rdsx_siw_pages *siw_pages,
			      const struct rdsx_pinned *memory);
void rdsx_verbs_siw_flushed(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_service(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_skip_idle(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_init(struct rdsx_device *dev);
void rdsx_verbs_siw_exit(struct rdsx_device *dev);

/* dma.c */
int rdsx_verbs_dma_map(struct ib_device *ib_dev, struct rdsx_pinned *memory);
void rdsx_verbs_dma_sync(struct ib_device *ib_dev, const struct rdsx_pinned *memory, u32 offset,
			 u32 len, bool for_cpu);
void rdsx_verbs_dma_unmap(struct ib_device *ib_dev, const struct rdsx_pinned *memory,
			  unsigned int count);

/* reg.c */
bool rdsx_verbs_mr_set_pages(struct rdsx_verbs_mr *vmr, u32 page_size);
bool rdsx_verbs_mrs_register(struct rdsx_verbs_link *vl, const struct rdsx_tx_ctx *ctx);
bool rdsx_verbs_mr_hand_over(struct rdsx_mr *mr);
bool rdsx_verbs_mrs_waiting(struct rdsx_device *dev);
bool rdsx_verbs_mrs_register_waiting(struct rdsx_verbs_link *vl);
void rdsx_verbs_mr_reg_cancel(struct rdsx_verbs_mr *vmr);

/* mr.c */
int rdsx_verbs_mr_open(struct rdsx_mr *mr, const struct ib_device *ib_dev);
void rdsx_verbs_mr_revoke(struct rdsx_mr *mr);
void rdsx_verbs_mr_sync(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu);
void rdsx_verbs_mrs_add_device(struct rdsx_device *dev);
void rdsx_verbs_mrs_remove_device(struct rdsx_device *dev);
int rdsx_verbs_check_atomic(const struct ib_device *ib_dev, enum rdsx_rdma_opcode opcode);

/* rw.c */
bool rdsx_verbs_rw_advance(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram);

/* service.c */
void rdsx_verbs_rdma_service(struct rdsx_verbs_link *vl);

#endif
