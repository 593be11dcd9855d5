/* SPDX-License-Identifier: GPL-2.0 */
/* What a socket needs only once it uses RDMA or MSG_ZEROCOPY. */
#ifndef _RDSX_OWNER_H
#define _RDSX_OWNER_H

#include <net/rdsx/rdma.h>

#include "sock.h"

/* The status of a transfer, or the cookie of a zero-copy send. */
struct rdsx_notice {
	struct list_head	node;
	u64			token;
	int			status;
};

struct rdsx_notices {
	struct list_head	list;
	unsigned int		count;
};

/* It outlives the socket for as long as a region or a datagram refers to it. */
struct rdsx_owner {
	refcount_t		ref;
	struct work_struct	work;		/* releases what is spent; holds a reference */
	struct mutex		access_lock;	/* using a region, against revoking it */
	atomic_t		nr_recalled;	/* see recall.c */
	atomic_t		nr_recalled_transfers;

	spinlock_t		lock;		/* all below */
	struct rdsx_sock	*rs;		/* NULL once it has closed */
	struct xarray		regions;	/* by key; has its own lock too */
	struct list_head	unready;	/* regions, by ticket */
	u64			last_ticket;
	struct list_head	recalled;	/* extras, those with transfers first */
	struct list_head	spent_regions;
	struct list_head	spent_extras;
	struct rdsx_notices	statuses;
	struct rdsx_notices	completions;
	bool			statuses_new;	/* recvmsg() has yet to tell of the last */
};

/* NULL if the socket has never needed one. */
static inline struct rdsx_owner *rdsx_sock_owner(const struct rdsx_sock *rs)
{
	/* Pairs with the cmpxchg() in rdsx_owner_of(). */
	return smp_load_acquire(&rs->owner);
}

static inline struct rdsx_owner *rdsx_owner_get(struct rdsx_owner *owner)
{
	refcount_inc(&owner->ref);
	return owner;
}

static inline bool rdsx_sock_has_unready(const struct rdsx_sock *rs)
{
	const struct rdsx_owner *owner = rdsx_sock_owner(rs);

	return owner && !list_empty(&owner->unready);
}

/* What the control messages of one sendmsg() have asked for. */
struct rdsx_request {
	struct rdsx_extra	*extra;
	bool			silent;
	bool			mapped;		/* the cookie is that of a region made for it */
};

/* extra.c */
struct rdsx_extra *rdsx_extra_alloc(struct rdsx_owner *owner);
int rdsx_request_make(struct rdsx_request *request, struct rdsx_sock *rs, struct msghdr *msg);
void rdsx_request_undo(struct rdsx_request *request);
void rdsx_extra_release(struct rdsx_extra *extra);

/* notice.c */
struct rdsx_notice *rdsx_notice_alloc(struct rdsx_owner *owner, u64 token);
void rdsx_notice_status(struct rdsx_owner *owner, struct rdsx_notice *notice, int status);
void rdsx_notice_completion(struct rdsx_owner *owner, struct rdsx_notice *notice);
bool rdsx_notices_give_statuses(struct rdsx_owner *owner, struct msghdr *msg, bool peek);
bool rdsx_notices_give_completions(struct rdsx_owner *owner, struct msghdr *msg, bool peek);
void rdsx_notices_trim(struct rdsx_notices *notices, unsigned int keep);

/* owner.c */
struct rdsx_owner *rdsx_owner_of(struct rdsx_sock *rs);
void rdsx_owner_put(struct rdsx_owner *owner);
void rdsx_owner_spend(struct rdsx_owner *owner, struct list_head *node, struct list_head *spent);
void rdsx_owner_close(struct rdsx_sock *rs);

/* pin.c */
int rdsx_pin(struct rdsx_owner *owner, struct rdsx_pinned *memory, const struct rds_iovec *vecs,
	     unsigned int nr_vecs, bool writable);
void rdsx_unpin(struct rdsx_pinned *memory);

/* recall.c */
void rdsx_recall_mark(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_recall_done(struct rdsx_extra *extra);
void rdsx_recall_wait(struct rdsx_sock *rs, bool closing);

/* region.c */
int rdsx_region_make(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie);
int rdsx_region_sync(struct rdsx_owner *owner, u32 key, bool for_cpu);
int rdsx_region_free(struct rdsx_owner *owner, u64 cookie);
void rdsx_region_end(struct rdsx_region *region);
void rdsx_region_used(struct rdsx_owner *owner, u32 key);
int rdsx_region_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen);

/* transfer.c */
int rdsx_transfer_add(struct rdsx_request *request, struct rdsx_sock *rs,
		      const struct cmsghdr *cmsg);
void rdsx_transfer_end(struct rdsx_owner *owner, struct rdsx_transfer *transfer, int fate);

/* transfer_loop.c */
bool rdsx_transfers_loop(struct rdsx_extra *extra, struct rdsx_local *to);

/* zerocopy.c */
int rdsx_zerocopy_add(struct rdsx_extra *extra, const struct cmsghdr *cmsg);
void rdsx_zerocopy_unshare(struct rdsx_conn *conn, struct rdsx_sock *rs);
int rdsx_zerocopy_fill(struct rdsx_dgram *dgram, struct rdsx_extra *extra, struct iov_iter *from);

/* A cookie has the key in its low half, and the offset in the first page in its high half. */
static inline u64 rdsx_cookie(u32 key, u32 offset)
{
	return (u64)offset << 32 | key;
}

#endif
