/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Errands: the work requests that are not frames. They need no credit, and have
 * places of their own in the send queue. Only a link's work item posts them.
 */
#ifndef _RDSX_ERRAND_H
#define _RDSX_ERRAND_H

#include "verbs.h"

struct rdsx_errand;

/**
 * struct rdsx_errand_ops - what a kind of errand does when it is over
 * @completed: optional; a request has completed, the last or a failed one. Softirq.
 * @finish: optional; the device is done with it. No @success if the link has failed first.
 * @release: optional; follows @finish, but for a failed link only once its QP is gone
 */
struct rdsx_errand_ops {
	void (*completed)(struct rdsx_errand *errand, enum ib_wc_status status);
	void (*finish)(struct rdsx_qp *qp, struct rdsx_errand *errand, bool success);
	void (*release)(struct rdsx_errand *errand);
};

/* A chain of requests. It begins an allocation, which is freed when it is over. */
struct rdsx_errand {
	const struct rdsx_errand_ops	*ops;
	struct list_head		node;
	struct ib_cqe			last_cqe;
	struct ib_cqe			other_cqe;
	unsigned int			requests;
	bool				done;
};

/* errand.c */
void *rdsx_errand_alloc(struct rdsx_qp *qp, size_t size, unsigned int requests);
void rdsx_errand_post(struct rdsx_qp *qp, struct rdsx_errand *errand,
		      const struct rdsx_errand_ops *ops, struct ib_send_wr *first);
bool rdsx_errand_post_marker(struct rdsx_qp *qp, const struct rdsx_errand_ops *ops);
bool rdsx_errands_hush(struct rdsx_qp *qp);

/* limbo.c */
void rdsx_limbo_serve(struct rdsx_qp *qp);

/* region.c */
bool rdsx_regions_register(struct rdsx_qp *qp, const struct rdsx_extra *extra);

/* transfer.c */
bool rdsx_transfers_advance(struct rdsx_qp *qp, struct rdsx_dgram *dgram);

#endif
