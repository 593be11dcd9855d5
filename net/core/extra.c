// SPDX-License-Identifier: GPL-2.0
/* What a datagram has besides its payload: from the control messages to its end. */
#include "owner.h"

struct rdsx_extra *rdsx_extra_alloc(struct rdsx_owner *owner)
{
	struct rdsx_extra *extra = kzalloc(sizeof(*extra), GFP_KERNEL_ACCOUNT);

	if (!extra)
		return NULL;
	extra->owner = rdsx_owner_get(owner);
	extra->fate = RDS_RDMA_CANCELED;
	return extra;
}

static int rdsx_request_cookie(struct rdsx_request *request, struct rdsx_sock *rs,
			       const struct cmsghdr *cmsg)
{
	struct rdsx_extensions *ext = &request->extra->ext;
	struct rds_get_mr_args args;
	int err;

	if (ext->has_cookie)
		return -EINVAL;
	ext->has_cookie = true;
	if (cmsg->cmsg_type == RDS_CMSG_RDMA_DEST)
		return rdsx_cmsg_read(cmsg, &ext->cookie, sizeof(ext->cookie)) ?
		       rdsx_region_sync(rs->owner, lower_32_bits(ext->cookie), false) : -EINVAL;

	if (!rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	err = rdsx_region_make(rs, &args, &ext->cookie);
	request->mapped = !err;
	return err;
}

static int rdsx_request_add(struct rdsx_request *request, struct rdsx_sock *rs,
			    const struct cmsghdr *cmsg)
{
	switch (cmsg->cmsg_type) {
	case RDS_CMSG_RDMA_DEST:
	case RDS_CMSG_RDMA_MAP:
		return rdsx_request_cookie(request, rs, cmsg);
	case RDS_CMSG_RDMA_ARGS:
	case RDS_CMSG_ATOMIC_FADD ... RDS_CMSG_MASKED_ATOMIC_CSWP:
		return rdsx_transfer_add(request, rs, cmsg);
	case RDS_CMSG_ZCOPY_COOKIE:
		return rdsx_zerocopy_add(request->extra, cmsg);
	default:
		return -EINVAL;
	}
}

/* Return: the set of types, or an error. */
static int rdsx_request_survey(struct rdsx_sock *rs, struct msghdr *msg)
{
	bool zerocopy = msg->msg_flags & MSG_ZEROCOPY;
	struct cmsghdr *cmsg;
	int types = 0;

	for_each_cmsghdr(cmsg, msg) {
		if (!CMSG_OK(msg, cmsg))
			return -EINVAL;
		if (cmsg->cmsg_level == SOL_SOCKET && rdsx_sol_socket_cmsg(cmsg))
			return -EOPNOTSUPP;
		if (cmsg->cmsg_level != SOL_RDS)
			continue;
		if (cmsg->cmsg_type < 0 || cmsg->cmsg_type > RDS_CMSG_ZCOPY_COOKIE)
			return -EINVAL;
		types |= BIT(cmsg->cmsg_type);
	}
	if (zerocopy != !!(types & BIT(RDS_CMSG_ZCOPY_COOKIE)) ||
	    (zerocopy && !sock_flag(&rs->sk, SOCK_ZEROCOPY)))
		return -EINVAL;
	/* The kernel's RDS has room for one extension, and refuses these together. */
	if (types & BIT(RDS_CMSG_RDMA_ARGS) &&
	    types & (BIT(RDS_CMSG_RDMA_MAP) | BIT(RDS_CMSG_RDMA_DEST)))
		return -EINVAL;
	return types;
}

/*
 * Acts on the control messages of a bound socket. @request, which starts zeroed,
 * gets no extra if the datagram needs none. On failure too it has to be undone.
 */
int rdsx_request_make(struct rdsx_request *request, struct rdsx_sock *rs, struct msghdr *msg)
{
	int err, types = rdsx_request_survey(rs, msg);
	struct rdsx_owner *owner;
	struct rdsx_extra *extra;
	struct cmsghdr *cmsg;

	if (types < 0 || (!types && !rdsx_sock_has_unready(rs)))
		return types;
	owner = rdsx_owner_of(rs);
	extra = owner ? rdsx_extra_alloc(owner) : NULL;
	if (!extra)
		return -ENOMEM;
	request->extra = extra;

	for_each_cmsghdr(cmsg, msg) {
		err = cmsg->cmsg_level == SOL_RDS ? rdsx_request_add(request, rs, cmsg) : 0;
		if (err)
			return err;
	}
	/* A payload or a cookie has to reach the peer's socket. */
	request->silent &= !msg_data_left(msg) && !extra->ext.has_cookie;

	spin_lock_bh(&owner->lock);
	extra->ticket = list_empty(&owner->unready) ? 0 : owner->last_ticket;
	spin_unlock_bh(&owner->lock);
	return 0;
}

/* A send that fails leaves no region and gives no notice. */
void rdsx_request_undo(struct rdsx_request *request)
{
	struct rdsx_extra *extra = request->extra;
	unsigned int i;

	if (!extra)
		return;
	if (request->mapped)
		rdsx_region_free(extra->owner, extra->ext.cookie);
	for (i = 0; i < extra->nr_transfers; i++) {
		kfree(extra->transfers[i].notice);
		extra->transfers[i].notice = NULL;
	}
	kfree(extra->completion);
	extra->completion = NULL;
	rdsx_extra_release(extra);
}

/*
 * Its datagram has been acknowledged. The statuses are given here, and not on
 * release, so that they come before any answer. Softirqs may be off.
 *
 * Return: false if the datagram cannot have arrived yet.
 */
bool rdsx_extra_acked(struct rdsx_extra *extra)
{
	unsigned int i;

	if (extra->nr_transfers && !READ_ONCE(extra->finished))
		return false;
	for (i = 0; i < extra->nr_transfers; i++)
		rdsx_transfer_end(extra->owner, &extra->transfers[i], RDS_RDMA_SUCCESS);
	return true;
}

/* Its datagram has lost its last reference. Softirqs may be off. */
void rdsx_extra_spend(struct rdsx_extra *extra)
{
	rdsx_owner_spend(extra->owner, &extra->node, &extra->owner->spent_extras);
}

/* May sleep. */
void rdsx_extra_release(struct rdsx_extra *extra)
{
	unsigned int i;

	for (i = 0; i < extra->nr_transfers; i++) {
		rdsx_unpin(&extra->transfers[i].memory);
		rdsx_transfer_end(extra->owner, &extra->transfers[i], extra->fate);
	}
	mm_unaccount_pinned_pages(&extra->lent);
	if (extra->completion)
		rdsx_notice_completion(extra->owner, extra->completion);
	rdsx_recall_done(extra);
	rdsx_owner_put(extra->owner);
	kfree(extra);
}
