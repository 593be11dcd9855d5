/* SPDX-License-Identifier: GPL-2.0 */
/* What a socket needs only once it uses RDMA or MSG_ZEROCOPY. */
#ifndef _RDSX_OWNER_H
#define _RDSX_OWNER_H

#include <net/rdsx/rdma.h>

#include "sock.h"

/* The status of a transfer, or the cookie of a zero-copy send. */
struct rdsx_notifier {
	struct list_head	node;
	u64			token;
	int			status;
};

struct rdsx_notifier_queue {
	struct list_head	list;
	unsigned int		count;
};

/* It outlives the socket for as long as a region or a datagram refers to it. */
struct rdsx_sock_rdma {
	refcount_t			ref;
	struct work_struct		work;	/* releases what is spent; holds a reference */
	struct mutex			access_lock;	/* using a region, against revoking it */
	atomic_t			nr_quiescing;	/* see recall.c */
	atomic_t			nr_quiescing_ops;

	spinlock_t			lock;		/* all below */
	struct rdsx_sock		*rs;		/* NULL once it has closed */
	struct xarray			mrs;		/* by key; has its own lock too */
	struct list_head		reg_pending;	/* regions, by ticket */
	u64				last_reg_seq;
	struct list_head		quiescing;	/* extras, those with transfers first */
	struct list_head		spent_regions;
	struct list_head		spent_extras;
	struct rdsx_notifier_queue	statuses;
	struct rdsx_notifier_queue	zc_cookies;
	bool				statuses_new;	/* recvmsg() has yet to tell of the last */
};

/* NULL if the socket has never needed one. */
static inline struct rdsx_sock_rdma *rdsx_sock_rdma(const struct rdsx_sock *rs)
{
	/* Pairs with the cmpxchg() in rdsx_sock_need_rdma(). */
	return smp_load_acquire(&rs->rdma);
}

static inline struct rdsx_sock_rdma *rdsx_sock_rdma_get(struct rdsx_sock_rdma *rdma)
{
	refcount_inc(&rdma->ref);
	return rdma;
}

static inline bool rdsx_sock_has_reg_pending(const struct rdsx_sock *rs)
{
	const struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	return rdma && !list_empty(&rdma->reg_pending);
}

/* What the control messages of one sendmsg() have asked for. */
struct rdsx_send_cmsgs {
	struct rdsx_tx_ctx	*ctx;
	bool			silent;
	bool			mapped;	/* the cookie is that of a region made for it */
};

/* extra.c */
struct rdsx_tx_ctx *rdsx_tx_ctx_alloc(struct rdsx_sock_rdma *rdma);
int rdsx_cmsgs_parse(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs, struct msghdr *msg);
void rdsx_cmsgs_undo(struct rdsx_send_cmsgs *cmsgs);
void rdsx_tx_ctx_release(struct rdsx_tx_ctx *ctx);

/* notice.c */
struct rdsx_notifier *rdsx_notifier_alloc(struct rdsx_sock_rdma *rdma, u64 token);
void rdsx_notify_status(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier, int status);
void rdsx_notify_zerocopy(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier);
bool rdsx_notifier_put_statuses(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek);
bool rdsx_notifier_put_zc_cookies(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek);
void rdsx_notifiers_trim(struct rdsx_notifier_queue *queue, unsigned int keep);

/* owner.c */
struct rdsx_sock_rdma *rdsx_sock_need_rdma(struct rdsx_sock *rs);
void rdsx_sock_rdma_put(struct rdsx_sock_rdma *rdma);
void rdsx_defer_free(struct rdsx_sock_rdma *rdma, struct list_head *node, struct list_head *spent);
void rdsx_sock_rdma_close(struct rdsx_sock *rs);

/* pin.c */
int rdsx_pin(struct rdsx_sock_rdma *rdma, struct rdsx_pinned *memory, const struct rds_iovec *vecs,
	     unsigned int nr_vecs, bool writable);
void rdsx_unpin(struct rdsx_pinned *memory);

/* recall.c */
void rdsx_quiesce_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_quiesce_done(struct rdsx_tx_ctx *ctx);
void rdsx_quiesce_wait(struct rdsx_sock *rs, bool closing);

/* region.c */
int rdsx_mr_create(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie);
int rdsx_mr_sync(struct rdsx_sock_rdma *rdma, u32 rkey, bool for_cpu);
int rdsx_mr_free(struct rdsx_sock_rdma *rdma, u64 cookie);
void rdsx_mr_revoke(struct rdsx_mr *mr);
void rdsx_mr_unuse(struct rdsx_sock_rdma *rdma, u32 rkey);
int rdsx_mr_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen);

/* transfer.c */
int rdsx_cmsg_rdma_op(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
		      const struct cmsghdr *cmsg);
void rdsx_rdma_op_complete(struct rdsx_sock_rdma *rdma, struct rdsx_rdma_op *op,
			   int default_status);

/* transfer_loop.c */
bool rdsx_rdma_ops_local(struct rdsx_tx_ctx *ctx, struct rdsx_laddr *to);

/* zerocopy.c */
int rdsx_cmsg_zcopy_cookie(struct rdsx_tx_ctx *ctx, const struct cmsghdr *cmsg);
void rdsx_zerocopy_unshare(struct rdsx_conn *conn, struct rdsx_sock *rs);
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_tx_ctx *ctx, struct iov_iter *from);

/* A cookie has the key in its low half, and the offset in the first page in its high half. */
static inline u64 rdsx_cookie(u32 rkey, u32 offset)
{
	return (u64)offset << 32 | rkey;
}

#endif
