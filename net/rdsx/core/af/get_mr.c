// SPDX-License-Identifier: GPL-2.0
/* The socket options that create and free MRs. */
#include <linux/module.h>

#include "af.h"

static int rdsx_get_device_mr(struct rdsx_sock *rs, bool listed, const struct rds_get_mr_args *args,
			      u64 *cookie)
{
	const struct rdsx_mr_ops *mr_ops = rdsx_transport_get_mr_ops(rs->transport);
	int err;

	if (IS_ERR(mr_ops))
		return PTR_ERR(mr_ops);
	err = rdsx_mr_create(rs->rdma, mr_ops, &rs->laddr->addr, rs->laddr->scope, listed, args,
			     cookie);
	module_put(mr_ops->owner);
	return err;
}

/*
 * Return: whether the hosts file has the socket's address. The lookup takes a lock of the
 * namespace, so the answer is kept, in the lowest bit beside the number of the file's changes.
 */
static bool rdsx_sock_listed(struct rdsx_sock *rs)
{
	unsigned int seq = (unsigned int)atomic_read_acquire(&rs->rn->hosts_seq) << 1;
	unsigned int listed = READ_ONCE(rs->rdma->listed);

	if ((listed & ~1) != seq) {
		listed = seq | rdsx_host_find(rs->rn, &rs->laddr->addr, NULL);
		WRITE_ONCE(rs->rdma->listed, listed);
	}
	return listed & 1;
}

/*
 * Creates an MR. The socket must be bound. The MR has no device if the transport has none, if the
 * device cannot register it, or if the device is gone and the address has other paths.
 */
int rdsx_get_mr(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie)
{
	bool listed;
	int err;

	if (!rdsx_sock_need_rdma(rs))
		return -ENOMEM;
	listed = rdsx_sock_listed(rs);
	if (rdsx_transport_has_rdma(rs->transport)) {
		err = rdsx_get_device_mr(rs, listed, args, cookie);
		if (err != -ENOLINK && (err != -ENODEV || !listed))
			return err;
	}
	return rdsx_mr_create(rs->rdma, &rdsx_cpu_mr_ops, NULL, 0, listed, args, cookie);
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
	if (!rdsx_sock_laddr(rs))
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
