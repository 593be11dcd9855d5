/* SPDX-License-Identifier: GPL-2.0 */
/* A socket's MRs, RDMA operations, zero-copy sends and their notifiers. */
#ifndef _RDSX_RDMA_H
#define _RDSX_RDMA_H

#include <linux/xarray.h>
#include <net/rdsx/rdma.h>
#include <net/sock.h>

#include "../key/key.h"

/* The status of an RDMA operation or a datagram, or the cookie of a zero-copy send. */
struct rdsx_notifier {
	struct list_head	node;
	u64			token;
	int			status;
	bool			on_success;	/* otherwise only a failure is reported */
};

struct rdsx_notifier_queue {
	struct list_head	list;
	unsigned int		count;
};

/* A socket's RDMA state. It outlives the socket for as long as an MR or a tx_ctx refers to it. */
struct rdsx_sock_rdma {
	refcount_t			ref;
	struct work_struct		work;		/* frees @deferred; holds a ref */
	struct mutex			access_lock;	/* the CPU's operations against syncs */
	atomic_t			nr_quiescing;	/* see ../conn/quiesce.c */
	atomic_t			nr_quiescing_ops;
	bool				on_tcp;		/* an skb may hold a tx_ctx */
	unsigned int			listed;		/* see rdsx_sock_listed() */
	wait_queue_head_t		close_wait;

	spinlock_t			lock;		/* protects all below */
	struct sock			*sk;		/* NULL after close() */
	struct xarray			mrs;		/* by rkey; has its own lock too */
	struct list_head		invalidating;	/* use-once MRs: see revoke.c */
	struct list_head		quiescing;	/* tx_ctxs, those with ops first */
	struct list_head		deferred;	/* objects for @work to release */
	struct rdsx_notifier_queue	statuses;
	struct rdsx_notifier_queue	zc_cookies;
	bool				statuses_new;	/* recvmsg() has some to report */
};

static inline struct rdsx_sock_rdma *rdsx_sock_rdma_get(struct rdsx_sock_rdma *rdma)
{
	refcount_inc(&rdma->ref);
	return rdma;
}

/* A cookie has the rkey in its low half, and the MR's iova in its high half. */
static inline u64 rdsx_cookie(u32 rkey, u32 iova)
{
	return (u64)iova << 32 | rkey;
}

/* notifier.c */
struct rdsx_notifier *rdsx_notifier_alloc(struct rdsx_sock_rdma *rdma, u64 token);
void rdsx_notify_status(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier, int status);
void rdsx_notify_zerocopy(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier);
void rdsx_notifiers_trim(struct rdsx_notifier_queue *queue, unsigned int keep);
bool rdsx_notifier_put_statuses(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek);
bool rdsx_notifier_put_zc_cookies(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek);

/* sock_rdma.c */
void rdsx_sock_rdma_put(struct rdsx_sock_rdma *rdma);
void rdsx_defer_free_locked(struct rdsx_sock_rdma *rdma, struct rdsx_deferred *deferred,
			    void (*release)(struct rdsx_deferred *deferred));
void rdsx_defer_free(struct rdsx_sock_rdma *rdma, struct rdsx_deferred *deferred,
		     void (*release)(struct rdsx_deferred *deferred));
struct rdsx_sock_rdma *rdsx_sock_rdma_alloc(struct sock *sk);

/* pin.c */
int rdsx_pin(struct rdsx_sock_rdma *rdma, struct rdsx_pinned *memory, const struct rds_iovec *vecs,
	     unsigned int nr_vecs, bool writable);
void rdsx_unpin(struct rdsx_pinned *memory);
int rdsx_pinned_copy(const struct rdsx_pinned *memory, u32 offset, struct rdsx_dgram *dgram,
		     bool to_dgram);

/* revoke.c */
struct rdsx_mr *rdsx_mr_enter(struct rdsx_sock_rdma *rdma, u32 rkey);
void rdsx_mr_leave(struct rdsx_mr *mr);
void rdsx_mr_revoke(struct rdsx_mr *mr);
int rdsx_mr_free(struct rdsx_sock_rdma *rdma, u64 cookie);
void rdsx_mr_unuse(struct rdsx_sock_rdma *rdma, const struct rdsx_dgram *dgram);
bool __rdsx_mr_holds_back(struct rdsx_sock_rdma *rdma, const struct list_head *rx_queue);
void rdsx_sock_rdma_close(struct rdsx_sock_rdma *rdma);

/* Return: whether the first datagram of @rx_queue waits for an rkey to become invalid. */
static inline bool rdsx_mr_holds_back(struct rdsx_sock_rdma *rdma, const struct list_head *rx_queue)
{
	return unlikely(rdma) && !list_empty_careful(&rdma->invalidating) &&
	       __rdsx_mr_holds_back(rdma, rx_queue);
}

/* mr_cpu.c */
extern const struct rdsx_mr_ops rdsx_cpu_mr_ops;

/* mr.c */
int rdsx_mr_create(struct rdsx_sock_rdma *rdma, const struct rdsx_mr_ops *mr_ops,
		   const struct in6_addr *addr, u32 scope, bool listed,
		   const struct rds_get_mr_args *args, u64 *cookie);
int rdsx_mr_sync(struct rdsx_sock_rdma *rdma, u32 rkey, bool for_cpu);

/* tx_ctx.c */
struct rdsx_tx_ctx *rdsx_tx_ctx_alloc(struct rdsx_sock_rdma *rdma);
void rdsx_tx_ctx_acked(struct rdsx_tx_ctx *ctx);
void rdsx_tx_ctx_release(struct rdsx_tx_ctx *ctx);
void rdsx_tx_ctx_attach(struct rdsx_tx_ctx *ctx, struct rdsx_dgram *dgram);

/* op_local.c */
bool rdsx_rdma_ops_local(struct rdsx_tx_ctx *ctx, struct rdsx_sock_rdma *rdma);
int rdsx_rdma_op_for_peer(const struct rdsx_rdma_op *op, struct rdsx_sock_rdma *rdma,
			  struct rdsx_dgram *data);

/* zerocopy.c */
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_tx_ctx *ctx, struct iov_iter *from);
struct rdsx_dgram *rdsx_zerocopy_copy(const struct rdsx_dgram *dgram);

#endif
