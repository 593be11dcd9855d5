// SPDX-License-Identifier: GPL-2.0
/* The control messages of sendmsg(). */
#include "af.h"

static int rdsx_cmsg_cookie(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
			    const struct cmsghdr *cmsg)
{
	struct rdsx_extensions *ext = &cmsgs->ctx->ext;
	struct rds_get_mr_args args;
	int err;

	if (ext->has_cookie)
		return -EINVAL;
	ext->has_cookie = true;
	if (cmsg->cmsg_type == RDS_CMSG_RDMA_DEST)
		return rdsx_cmsg_read(cmsg, &ext->cookie, sizeof(ext->cookie)) ?
			       rdsx_mr_sync(rs->rdma, lower_32_bits(ext->cookie), false) :
			       -EINVAL;

	if (!rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	err = rdsx_get_mr(rs, &args, &ext->cookie);
	cmsgs->mapped = !err;
	return err;
}

static int rdsx_cmsg_zcopy_cookie(struct rdsx_tx_ctx *ctx, const struct cmsghdr *cmsg)
{
	struct rdsx_notifier *notifier;
	u32 cookie;

	if (ctx->zc_notifier || !rdsx_cmsg_read(cmsg, &cookie, sizeof(cookie)))
		return -EINVAL;
	notifier = rdsx_notifier_alloc(ctx->rdma, cookie);
	if (IS_ERR(notifier))
		return PTR_ERR(notifier);
	ctx->zc_notifier = notifier;
	return 0;
}

static int rdsx_cmsg_async_send(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
				const struct cmsghdr *cmsg)
{
	struct rds_uek_async_args args;

	if (cmsgs->has_status || !rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	cmsgs->has_status = true;
	return rdsx_cmsg_ask_status(rs, &cmsgs->ctx->notifier, args.user_token,
				    args.flags & RDS_UEK_SEND_NOTIFY_ME);
}

static int rdsx_cmsg_add(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
			 const struct cmsghdr *cmsg)
{
	switch (cmsg->cmsg_type) {
	case RDS_CMSG_RDMA_DEST:
	case RDS_CMSG_RDMA_MAP:
		return rdsx_cmsg_cookie(cmsgs, rs, cmsg);
	case RDS_CMSG_RDMA_ARGS:
	case RDS_CMSG_ATOMIC_FADD ... RDS_CMSG_MASKED_ATOMIC_CSWP:
		return rdsx_cmsg_rdma_op(cmsgs, rs, cmsg);
	case RDS_UEK_CMSG_ASYNC_SEND:
		return rdsx_cmsg_async_send(cmsgs, rs, cmsg);
	case RDS_CMSG_ZCOPY_COOKIE:
		return rdsx_cmsg_zcopy_cookie(cmsgs->ctx, cmsg);
	default:
		return -EINVAL;
	}
}

/* Return: a bit mask of the SOL_RDS control message types in @msg, or an error. */
static int rdsx_cmsgs_check(struct rdsx_sock *rs, struct msghdr *msg)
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
	/* The kernel's RDS has room for one header extension, and refuses this combination. */
	if (types & BIT(RDS_CMSG_RDMA_ARGS) &&
	    types & (BIT(RDS_CMSG_RDMA_MAP) | BIT(RDS_CMSG_RDMA_DEST)))
		return -EINVAL;
	return types;
}

/*
 * Parses a bound socket's control messages into @cmsgs, which starts zeroed. cmsgs->ctx
 * stays NULL if the datagram needs no tx_ctx. The caller must call rdsx_cmsgs_undo() if the
 * send fails, even if it fails here.
 */
int rdsx_cmsgs_parse(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs, struct msghdr *msg)
{
	int err, types = rdsx_cmsgs_check(rs, msg);
	struct rdsx_sock_rdma *rdma;
	struct rdsx_tx_ctx *ctx;
	struct cmsghdr *cmsg;

	if (types <= 0)
		return types;
	rdma = rdsx_sock_need_rdma(rs);
	ctx = rdma ? rdsx_tx_ctx_alloc(rdma) : NULL;
	if (!ctx)
		return -ENOMEM;
	cmsgs->ctx = ctx;

	for_each_cmsghdr(cmsg, msg) {
		err = cmsg->cmsg_level == SOL_RDS ? rdsx_cmsg_add(cmsgs, rs, cmsg) : 0;
		if (err)
			return err;
	}
	/* RDS_RDMA_SILENT is ignored if a payload or a cookie has to reach the peer's socket. */
	cmsgs->silent &= !msg_data_left(msg) && !ctx->ext.has_cookie;
	return 0;
}

/* Undoes rdsx_cmsgs_parse(). A failed send leaves no MR behind and queues no notifier. */
void rdsx_cmsgs_undo(struct rdsx_send_cmsgs *cmsgs)
{
	struct rdsx_tx_ctx *ctx = cmsgs->ctx;
	unsigned int i;

	if (!ctx)
		return;
	if (cmsgs->mapped)
		rdsx_mr_free(ctx->rdma, ctx->ext.cookie);
	for (i = 0; i < ctx->nr_ops; i++) {
		kfree(ctx->ops[i].notifier);
		ctx->ops[i].notifier = NULL;
	}
	kfree(ctx->notifier);
	ctx->notifier = NULL;
	kfree(ctx->zc_notifier);
	ctx->zc_notifier = NULL;
	rdsx_tx_ctx_release(ctx);
}
