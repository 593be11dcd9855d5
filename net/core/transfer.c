// SPDX-License-Identifier: GPL-2.0
/* A transfer, from the user's control message to its status. */
#include <linux/module.h>
#include <linux/uio.h>

#include "owner.h"

static int rdsx_transfer_check_vecs(const struct rds_iovec *vecs, const struct rds_rdma_args *args)
{
	u64 i, total = 0;

	for (i = 0; i < args->nr_local; i++) {
		if (!vecs[i].bytes)
			return -EINVAL;
		if (vecs[i].bytes > RDSX_DGRAM_MAX - total)
			return -EMSGSIZE;
		total += vecs[i].bytes;
	}
	return total > args->remote_vec.bytes ? -EINVAL : 0;
}

static int rdsx_transfer_pin(struct rdsx_owner *owner, struct rdsx_transfer *transfer,
			     const struct rds_rdma_args *args)
{
	struct rds_iovec *vecs;
	int err;

	if (!args->nr_local)
		return -EINVAL;
	if (args->nr_local > UIO_MAXIOV)
		return -EMSGSIZE;
	vecs = memdup_user(u64_to_user_ptr(args->local_vec_addr), args->nr_local * sizeof(*vecs));
	if (IS_ERR(vecs))
		return PTR_ERR(vecs);
	err = rdsx_transfer_check_vecs(vecs, args) ?:
	      rdsx_pin(owner, &transfer->memory, vecs, args->nr_local,
		       transfer->operation == RDSX_READ);
	kfree(vecs);
	return err;
}

/* What both kinds of arguments have. */
struct rdsx_target {
	u64	cookie;
	u64	offset;
	u64	flags;
	u64	token;
};

static int rdsx_transfer_rdma(struct rdsx_sock *rs, struct rdsx_transfer *transfer,
			      struct rdsx_target *target, const struct cmsghdr *cmsg)
{
	struct rds_rdma_args args;

	if (!rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	*target = (struct rdsx_target) {
		args.cookie, args.remote_vec.addr, args.flags, args.user_token,
	};
	transfer->operation = args.flags & RDS_RDMA_READWRITE ? RDSX_WRITE : RDSX_READ;
	return rdsx_transport_check_rdma(rs->transport) ?:
	       rdsx_transfer_pin(rs->owner, transfer, &args);
}

static int rdsx_transfer_check_device(struct rdsx_sock *rs, enum rdsx_operation operation)
{
	const struct rdsx_rdma_ops *ops = rdsx_transport_get_rdma(rs->transport);
	int err;

	if (IS_ERR(ops))
		return PTR_ERR(ops);
	err = ops->can_do(&rs->local->addr, rs->local->scope, operation);
	module_put(ops->owner);
	return err;
}

static void rdsx_transfer_operands(struct rdsx_transfer *transfer, int type,
				   const struct rds_atomic_args *args)
{
	switch (type) {
	case RDS_CMSG_ATOMIC_FADD:
		transfer->operation = RDSX_FETCH_ADD;
		transfer->operand = args->fadd.add;
		break;
	case RDS_CMSG_MASKED_ATOMIC_FADD:
		transfer->operation = RDSX_MASKED_FETCH_ADD;
		transfer->operand = args->m_fadd.add;
		transfer->operand_mask = args->m_fadd.nocarry_mask;
		break;
	case RDS_CMSG_ATOMIC_CSWP:
		transfer->operation = RDSX_COMPARE_SWAP;
		transfer->operand = args->cswp.compare;
		transfer->operand_mask = U64_MAX;
		transfer->swap = args->cswp.swap;
		transfer->swap_mask = U64_MAX;
		break;
	default:
		transfer->operation = RDSX_MASKED_COMPARE_SWAP;
		transfer->operand = args->m_cswp.compare;
		transfer->operand_mask = args->m_cswp.compare_mask;
		transfer->swap = args->m_cswp.swap;
		transfer->swap_mask = args->m_cswp.swap_mask;
	}
}

static int rdsx_transfer_atomic(struct rdsx_sock *rs, struct rdsx_transfer *transfer,
				struct rdsx_target *target, const struct cmsghdr *cmsg)
{
	struct rds_iovec result = { .bytes = sizeof(u64) };
	struct rds_atomic_args args;

	if (!rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	if (!IS_ALIGNED(args.local_addr, sizeof(u64)))
		return -EFAULT;
	if (!IS_ALIGNED(upper_32_bits(args.cookie) + args.remote_addr, sizeof(u64)))
		return -EINVAL;
	*target = (struct rdsx_target) {
		args.cookie, args.remote_addr, args.flags, args.user_token,
	};
	rdsx_transfer_operands(transfer, cmsg->cmsg_type, &args);
	result.addr = args.local_addr;
	return rdsx_transfer_check_device(rs, transfer->operation) ?:
	       rdsx_pin(rs->owner, &transfer->memory, &result, 1, true);
}

/* RDS_CMSG_RDMA_ARGS, or an atomic. On failure rdsx_request_undo() cleans up. */
int rdsx_transfer_add(struct rdsx_request *request, struct rdsx_sock *rs,
		      const struct cmsghdr *cmsg)
{
	bool atomic = cmsg->cmsg_type != RDS_CMSG_RDMA_ARGS;
	struct rdsx_extra *extra = request->extra;
	struct rdsx_transfer *transfer = extra->transfers;
	struct rdsx_notice *notice;
	struct rdsx_target target;
	int err;

	if (extra->nr_transfers == ARRAY_SIZE(extra->transfers) ||
	    (extra->nr_transfers && rdsx_operation_atomic(transfer->operation) == atomic))
		return -EINVAL;
	/* The atomic comes last, so that it can announce what was written. */
	if (extra->nr_transfers++ && atomic)
		transfer++;
	else
		swap(transfer[0], transfer[1]);

	err = atomic ? rdsx_transfer_atomic(rs, transfer, &target, cmsg) :
		       rdsx_transfer_rdma(rs, transfer, &target, cmsg);
	if (err)
		return err;
	transfer->key = lower_32_bits(target.cookie);
	transfer->address = upper_32_bits(target.cookie) + target.offset;
	transfer->notify = target.flags & RDS_RDMA_NOTIFY_ME;
	request->silent = (extra->nr_transfers == 1 || request->silent) &&
			  target.flags & RDS_RDMA_SILENT;
	extra->ext.has_rdma_key = true;
	extra->ext.rdma_key = extra->transfers[0].key;

	if (!transfer->notify && !READ_ONCE(rs->recverr))
		return 0;
	notice = rdsx_notice_alloc(extra->owner, target.token);
	if (IS_ERR(notice))
		return PTR_ERR(notice);
	transfer->notice = notice;
	return 0;
}

/* Gives its status, once. The device must have finished with its memory. */
void rdsx_transfer_end(struct rdsx_owner *owner, struct rdsx_transfer *transfer, int fate)
{
	int status = transfer->error ?: fate;

	if (transfer->notice && (status || transfer->notify))
		rdsx_notice_status(owner, transfer->notice, status);
	else
		kfree(transfer->notice);
	transfer->notice = NULL;
}
