/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The WRs that are not frames: READ, WRITE and atomics. They need no credit, and have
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

/* wr.c */
void *rdsx_verbs_wr_chain_alloc(struct rdsx_verbs_link *vl, size_t size, unsigned int nr_wrs);
void rdsx_verbs_wr_chain_post(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
			      const struct rdsx_wr_chain_ops *ops, struct ib_send_wr *first);
void rdsx_verbs_wr_chains_reap(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_flush(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_exit(struct rdsx_verbs_link *vl);

/* siw.c */
void rdsx_verbs_siw_flushed(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_service(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_skip_idle(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_init(struct rdsx_device *dev);
void rdsx_verbs_siw_exit(struct rdsx_device *dev);

/* rw.c */
bool rdsx_verbs_rw_advance(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram);

/* service.c */
void rdsx_verbs_rdma_service(struct rdsx_verbs_link *vl);

#endif
