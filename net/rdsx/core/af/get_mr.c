// SPDX-License-Identifier: GPL-2.0
/* The socket options that create and free MRs. */
#include <linux/module.h>

#include "af.h"

/* Creates an MR. The socket must be bound. */
int rdsx_get_mr(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie)
{
	const struct rdsx_mr_ops *mr_ops = rdsx_transport_get_mr_ops(rs->transport);
	struct rdsx_laddr *laddr = rs->laddr;
	struct rdsx_sock_rdma *rdma;
	int err = -ENOMEM;

	if (IS_ERR(mr_ops))
		return PTR_ERR(mr_ops);
	rdma = rdsx_sock_need_rdma(rs);
	if (rdma)
		err = rdsx_mr_create(rdma, mr_ops, &laddr->addr, laddr->scope, args, cookie);
	module_put(mr_ops->owner);
	return err;
}

static int rdsx_set_free_mr(struct rdsx_sock *rs, const struct rds_free_mr_args *args)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	if (args->cookie)
		return rdma ? rdsx_mr_free(rdma, args->cookie) : -EINVAL;

	/*
	 * A zero cookie asks for a flush. Programs also use it to test whether RDMA is
	 * available.
	 */
	if (!rdsx_sock_laddr(rs) || rdsx_transport_check_rdma(rs->transport))
		return -EINVAL;
	if (rdma)
		flush_work(&rdma->work);
	return 0;
}

/* Handles RDS_GET_MR, RDS_GET_MR_FOR_DEST and RDS_FREE_MR. */
int rdsx_mr_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen)
{
	union {
		struct rds_get_mr_args		get;
		struct rds_get_mr_for_dest_args	for_dest;
		struct rds_free_mr_args		free;
	} args;
	u64 cookie;

	if (optlen != (option == RDS_GET_MR  ? sizeof(args.get) :
		       option == RDS_FREE_MR ? sizeof(args.free) :
					       sizeof(args.for_dest)))
		return -EINVAL;
	if (copy_from_sockptr(&args, optval, optlen))
		return -EFAULT;
	if (option == RDS_FREE_MR)
		return rdsx_set_free_mr(rs, &args.free);
	if (!rdsx_sock_laddr(rs))
		return -ENOTCONN;
	if (option == RDS_GET_MR)
		return rdsx_get_mr(rs, &args.get, &cookie);

	/* The local address selects the device, so the destination is ignored. */
	return rdsx_get_mr(rs, &(struct rds_get_mr_args) {
		.vec = args.for_dest.vec,
		.cookie_addr = args.for_dest.cookie_addr,
		.flags = args.for_dest.flags,
	}, &cookie);
}
