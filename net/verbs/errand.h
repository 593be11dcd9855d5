/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Errands: the work requests that are not frames. They need no credit, and have
 * places of their own in the send queue. Only a link's work item posts them.
 */
#ifndef _RDSX_ERRAND_H
#define _RDSX_ERRAND_H

#include "verbs.h"

struct rdsx_wr_chain;

/**
 * struct rdsx_wr_chain_ops - what a kind of errand does when it is over
 * @completed: optional; a request has completed, the last or a failed one. Softirq.
 * @finish: optional; the device is done with it. No @success if the link has failed first.
 * @release: optional; follows @finish, but for a failed link only once its QP is gone
 */
struct rdsx_wr_chain_ops {
	void (*completed)(struct rdsx_wr_chain *chain, enum ib_wc_status status);
	void (*finish)(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain, bool success);
	void (*release)(struct rdsx_wr_chain *chain);
};

/* A chain of requests. It begins an allocation, which is freed when it is over. */
struct rdsx_wr_chain {
	const struct rdsx_wr_chain_ops	*ops;
	struct list_head		node;
	struct ib_cqe			last_cqe;
	struct ib_cqe			other_cqe;
	unsigned int			nr_wrs;
	bool				done;
};

/* errand.c */
void *rdsx_verbs_wr_chain_alloc(struct rdsx_verbs_link *vl, size_t size, unsigned int nr_wrs);
void rdsx_verbs_wr_chain_post(struct rdsx_verbs_link *vl, struct rdsx_wr_chain *chain,
			      const struct rdsx_wr_chain_ops *ops, struct ib_send_wr *first);
bool rdsx_verbs_post_empty_write(struct rdsx_verbs_link *vl, const struct rdsx_wr_chain_ops *ops);
bool rdsx_verbs_sq_drain(struct rdsx_verbs_link *vl);

/* limbo.c */
void rdsx_verbs_siw_service(struct rdsx_verbs_link *vl);

/* region.c */
bool rdsx_verbs_mrs_register(struct rdsx_verbs_link *vl, const struct rdsx_tx_ctx *ctx);

/* transfer.c */
bool rdsx_verbs_rw_advance(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram);

#endif
