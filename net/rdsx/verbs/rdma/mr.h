/* SPDX-License-Identifier: GPL-2.0 */
/* A device's MRs. A QP of the device's own registers and invalidates them, so none needs a link. */
#ifndef _RDSX_VERBS_MR_H
#define _RDSX_VERBS_MR_H

#include <linux/irq_poll.h>

#include "../base/base.h"

/* A device that completes no REG_MR or LOCAL_INV for so long has hung. */
#define RDSX_REG_TIMEOUT	(3 * HZ)
#define RDSX_REG_WRS		128U
#define RDSX_REG_ADDRS		8

/* A QP that never sends. It is connected to itself, or on iWARP to a second one. */
struct rdsx_loopback {
	struct ib_pd		*pd;
	struct delayed_work	*owner;		/* runs at once after a failure */
	struct ib_cq		*cq;
	struct irq_poll		iop;
	struct rdma_cm_id	*active;
	struct rdma_cm_id	*passive;
	struct ib_qp		*qps[2];	/* of @active and @passive */
	u8			token[16];	/* tells our own REQ from a stranger's */
	struct completion	event;
	bool			failed;
};

/*
 * A REG_MR or LOCAL_INV. @done runs in a softirq after success. After a failure it may sleep, and
 * the QP is gone by then, so the WR can no longer take effect.
 */
struct rdsx_reg_wr {
	struct ib_reg_wr	reg;
	struct ib_cqe		cqe;
	struct list_head	node;
	bool			posted;
	void			(*done)(struct rdsx_reg_wr *wr, int err);
};

/* A local address on which a region has asked for the QP. */
struct rdsx_reg_addr {
	struct in6_addr		addr;
	u32			scope;
	bool			used;
	bool			wanted;		/* another connect is to be tried */
	unsigned int		failures;
	unsigned long		due;		/* the time of its next connect */
};

struct rdsx_reg_queue {
	struct delayed_work	work;		/* connects, watches and destroys @loopback */
	struct rdsx_loopback	loopback;

	spinlock_t		lock;		/* protects all below */
	struct list_head	waiting;
	struct list_head	posted;
	unsigned int		nr_posted;
	unsigned long		moved;		/* when @posted last began or shrank */
	struct rdsx_reg_addr	addrs[RDSX_REG_ADDRS];	/* emptied by a successful connect */
	struct rdsx_reg_addr	local;		/* of the last connect */
	bool			up;
	bool			hung;		/* nobody waits until the device has answered */
	bool			stopped;
};

struct rdsx_pool_mr {
	struct list_head	node;
	struct ib_mr		*ib_mr;
	unsigned long		idle_since;
	bool			large;
};

struct rdsx_mr_pool {
	struct ib_pd		*pd;
	u32			large_pages;	/* the most that an MR holds */
	struct delayed_work	trim;

	spinlock_t		lock;		/* protects all below */
	struct list_head	idle[2];	/* small and large MRs, the oldest first */
	unsigned int		nr_idle[2];
	unsigned int		nr_unused;	/* idle, or on their way there */
	u8			key_bytes[SZ_2K];	/* the last low byte of an index's rkey */
};

/* RCU readers may use this after the device has gone, but for @dev and @pool. */
struct rdsx_device_mrs {
	struct rcu_head		rcu;
	struct rdsx_device	*dev;
	unsigned long		atomics;	/* a bit for each opcode that the device has */
	struct rdsx_reg_queue	queue;
	struct rdsx_mr_pool	pool;

	spinlock_t		lock;		/* protects the two members below */
	struct list_head	list;		/* the device stays while this has an MR */
	bool			removed;
};

struct rdsx_verbs_mr {
	struct rdsx_mr		mr;
	struct list_head	node;
	struct rdsx_reg_wr	wr;
	struct completion	registered;
	int			reg_err;
	bool			invalidated;	/* by a LOCAL_INV */

	struct mutex		lock;		/* protects the members below */
	struct rdsx_device_mrs	*mrs;		/* NULL once the MR has left the device */
	struct rdsx_pool_mr	*pool_mr;
	struct rdsx_siw_pages	*siw_pages;
	bool			reusable;	/* LOCAL_INV may replace ib_dereg_mr() */
	bool			dereg_waits;	/* for a packet that LOCAL_INV would miss */
	bool			mapped;
	bool			exposed;	/* a REG_MR may have taken effect */
};

static inline struct rdsx_verbs_mr *rdsx_verbs_mr(struct rdsx_mr *mr)
{
	return container_of(mr, struct rdsx_verbs_mr, mr);
}

/* loopback.c */
void rdsx_verbs_loopback_fail(struct rdsx_loopback *loopback);
int rdsx_verbs_loopback_connect(struct rdsx_loopback *loopback, struct sockaddr_storage *addr);
void rdsx_verbs_loopback_destroy(struct rdsx_loopback *loopback);

/* reg.c */
bool rdsx_verbs_reg_ready(struct rdsx_reg_queue *queue, const struct in6_addr *addr, u32 scope);
bool rdsx_verbs_reg_post(struct rdsx_reg_queue *queue, struct rdsx_reg_wr *wr,
			 const struct in6_addr *addr, u32 scope);
int rdsx_verbs_reg_give_up(struct rdsx_reg_queue *queue, struct rdsx_reg_wr *wr,
			   void (*done)(struct rdsx_reg_wr *wr, int err));
void rdsx_verbs_reg_remove_addr(struct rdsx_reg_queue *queue, const struct in6_addr *addr,
				u32 scope);
void rdsx_verbs_reg_init(struct rdsx_reg_queue *queue, struct ib_pd *pd);
void rdsx_verbs_reg_exit(struct rdsx_reg_queue *queue);

/* pool.c */
struct rdsx_pool_mr *rdsx_verbs_pool_get(struct rdsx_mr_pool *pool, u32 nr_pages);
int rdsx_verbs_pool_destroy(struct rdsx_pool_mr *pool_mr);
bool rdsx_verbs_pool_reserve(struct rdsx_mr_pool *pool);
void rdsx_verbs_pool_put(struct rdsx_mr_pool *pool, struct rdsx_pool_mr *pool_mr);
void rdsx_verbs_pool_init(struct rdsx_mr_pool *pool, struct ib_pd *pd, u32 page_size);
void rdsx_verbs_pool_exit(struct rdsx_mr_pool *pool);

/* siw.c */
struct rdsx_siw_pages *rdsx_verbs_siw_reserve(struct rdsx_device *dev,
					      const struct rdsx_pinned *memory);
void rdsx_verbs_siw_defer_put(struct rdsx_device *dev, struct rdsx_siw_pages *siw_pages,
			      const struct rdsx_pinned *memory, struct rdsx_pool_mr *pool_mr);

/* dma.c */
int rdsx_verbs_dma_map(struct ib_device *ib_dev, struct rdsx_pinned *memory);
void rdsx_verbs_dma_sync(struct ib_device *ib_dev, const struct rdsx_pinned *memory, u32 offset,
			 u32 len, bool for_cpu);
void rdsx_verbs_dma_unmap(struct ib_device *ib_dev, const struct rdsx_pinned *memory,
			  unsigned int count);

/* mr.c */
bool rdsx_verbs_mr_attach(struct rdsx_mr *mr, struct rdsx_device_mrs *mrs);
int rdsx_verbs_mr_open(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope);
bool rdsx_verbs_mr_invalidate(struct rdsx_mr *mr);
void rdsx_verbs_mr_revoke(struct rdsx_mr *mr);
void rdsx_verbs_mr_sync(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu);
void rdsx_verbs_mrs_add_device(struct rdsx_device *dev);
void rdsx_verbs_mrs_remove_device(struct rdsx_device *dev);

#endif
