// SPDX-License-Identifier: GPL-2.0
/* The control messages that ask for a READ, a WRITE or an atomic. */
#include <linux/module.h>
#include <linux/uio.h>

#include "af.h"

static int rdsx_rdma_op_check_vecs(const struct rds_iovec *vecs, const struct rds_rdma_args *args)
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

static int rdsx_rdma_op_pin(struct rdsx_sock_rdma *rdma, struct rdsx_rdma_op *op,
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
	err = rdsx_rdma_op_check_vecs(vecs, args) ?:
	      rdsx_pin(rdma, &op->memory, vecs, args->nr_local, op->opcode == RDSX_RDMA_READ);
	kfree(vecs);
	return err;
}

/* The fields that struct rds_rdma_args and struct rds_atomic_args have in common. */
struct rdsx_rdma_target {
	u64	cookie;
	u64	offset;
	u64	flags;
	u64	token;
};

static int rdsx_cmsg_rdma_args(struct rdsx_sock *rs, struct rdsx_rdma_op *op,
			       struct rdsx_rdma_target *target, const struct cmsghdr *cmsg)
{
	struct rds_rdma_args args;

	if (!rdsx_cmsg_read(cmsg, &args, sizeof(args)))
		return -EINVAL;
	*target = (struct rdsx_rdma_target) {
		args.cookie, args.remote_vec.addr, args.flags, args.user_token,
	};
	op->opcode = args.flags & RDS_RDMA_READWRITE ? RDSX_RDMA_WRITE : RDSX_RDMA_READ;
	return rdsx_rdma_op_pin(rs->rdma, op, &args);
}

static u8 rdsx_cookie_generation(u64 cookie)
{
	return upper_32_bits(cookie) >> RDSX_GENERATION_SHIFT;
}

/* A device does an atomic only if its cookie has no generation. */
static int rdsx_rdma_op_check_device(struct rdsx_sock *rs, enum rdsx_rdma_opcode opcode, u64 cookie)
{
	const struct rdsx_mr_ops *mr_ops;
	int err;

	if (rdsx_cookie_generation(cookie) || !rdsx_transport_has_rdma(rs->transport))
		return 0;
	mr_ops = rdsx_transport_get_mr_ops(rs->transport);
	if (IS_ERR(mr_ops))
		return PTR_ERR(mr_ops);
	err = mr_ops->check_atomic(&rs->laddr->addr, rs->laddr->scope, opcode);
	module_put(mr_ops->owner);
	return err;
}

static void rdsx_rdma_op_operands(struct rdsx_rdma_op *op, int type,
				  const struct rds_atomic_args *args)
{
	switch (type) {
	case RDS_CMSG_ATOMIC_FADD:
		op->opcode = RDSX_ATOMIC_FADD;
		op->compare_add = args->fadd.add;
		break;
	case RDS_CMSG_MASKED_ATOMIC_FADD:
		op->opcode = RDSX_MASKED_ATOMIC_FADD;
		op->compare_add = args->m_fadd.add;
		op->compare_add_mask = args->m_fadd.nocarry_mask;
		break;
	case RDS_CMSG_ATOMIC_CSWP:
		op->opcode = RDSX_ATOMIC_CSWP;
		op->compare_add = args->cswp.compare;
		op->compare_add_mask = U64_MAX;
		op->swap = args->cswp.swap;
		op->swap_mask = U64_MAX;
		break;
	default:
		op->opcode = RDSX_MASKED_ATOMIC_CSWP;
		op->compare_add = args->m_cswp.compare;
		op->compare_add_mask = args->m_cswp.compare_mask;
		op->swap = args->m_cswp.swap;
		op->swap_mask = args->m_cswp.swap_mask;
	}
}

/* Return: false if the message has neither layout. UEK's has no room for masks. */
static bool rdsx_cmsg_read_atomic(const struct cmsghdr *cmsg, struct rds_atomic_args *args)
{
	struct rds_uek_atomic_args uek;

	if (cmsg->cmsg_len != CMSG_LEN(sizeof(uek)) || cmsg->cmsg_type > RDS_CMSG_ATOMIC_CSWP)
		return rdsx_cmsg_read(cmsg, args, sizeof(*args));
	memcpy(&uek, CMSG_DATA(cmsg), sizeof(uek));
	*args = (struct rds_atomic_args) {
		.cookie = uek.cookie,
		.local_addr = uek.local_addr,
		.remote_addr = uek.remote_addr,
		.cswp = { .compare = uek.compare, .swap = uek.swap_add },
		.flags = uek.flags,
		.user_token = uek.user_token,
	};
	if (cmsg->cmsg_type == RDS_CMSG_ATOMIC_FADD)
		args->fadd.add = uek.swap_add;
	return true;
}

static int rdsx_cmsg_atomic(struct rdsx_sock *rs, struct rdsx_rdma_op *op,
			    struct rdsx_rdma_target *target, const struct cmsghdr *cmsg)
{
	struct rds_iovec result = { .bytes = sizeof(u64) };
	struct rds_atomic_args args;

	if (!rdsx_cmsg_read_atomic(cmsg, &args))
		return -EINVAL;
	if (!IS_ALIGNED(args.local_addr, sizeof(u64)))
		return -EFAULT;
	if (!IS_ALIGNED(upper_32_bits(args.cookie) + args.remote_addr, sizeof(u64)))
		return -EINVAL;
	*target = (struct rdsx_rdma_target) {
		args.cookie, args.remote_addr, args.flags, args.user_token,
	};
	rdsx_rdma_op_operands(op, cmsg->cmsg_type, &args);
	result.addr = args.local_addr;
	return rdsx_rdma_op_check_device(rs, op->opcode, args.cookie) ?:
	       rdsx_pin(rs->rdma, &op->memory, &result, 1, true);
}

/* Sets *@notifier if the user wants a status: always, or with RDS_RECVERR for a failure. */
int rdsx_cmsg_ask_status(struct rdsx_sock *rs, struct rdsx_notifier **notifier, u64 token,
			 bool on_success)
{
	struct rdsx_notifier *new;

	if (!on_success && !READ_ONCE(rs->recverr))
		return 0;
	new = rdsx_notifier_alloc(rs->rdma, token);
	if (IS_ERR(new))
		return PTR_ERR(new);
	new->on_success = on_success;
	*notifier = new;
	return 0;
}

/* Parses RDS_CMSG_RDMA_ARGS or an atomic. On failure rdsx_cmsgs_undo() cleans up. */
int rdsx_cmsg_rdma_op(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
		      const struct cmsghdr *cmsg)
{
	bool atomic = cmsg->cmsg_type != RDS_CMSG_RDMA_ARGS;
	struct rdsx_tx_ctx *ctx = cmsgs->ctx;
	struct rdsx_rdma_op *op = ctx->ops;
	struct rdsx_rdma_target target;
	int err;

	if (ctx->nr_ops == ARRAY_SIZE(ctx->ops) ||
	    (ctx->nr_ops && rdsx_opcode_is_atomic(op->opcode) == atomic))
		return -EINVAL;
	/* The atomic runs last, so that the peer can take it as a sign that the WRITE is done. */
	if (ctx->nr_ops++ && atomic)
		op++;
	else
		swap(op[0], op[1]);

	err = atomic ? rdsx_cmsg_atomic(rs, op, &target, cmsg) :
		       rdsx_cmsg_rdma_args(rs, op, &target, cmsg);
	if (err)
		return err;
	op->rkey = lower_32_bits(target.cookie);
	op->generation = rdsx_cookie_generation(target.cookie);
	op->remote_addr = upper_32_bits(target.cookie) + target.offset;
	cmsgs->silent = (ctx->nr_ops == 1 || cmsgs->silent) && target.flags & RDS_RDMA_SILENT;
	ctx->ext.has_rkey = true;
	ctx->ext.rkey = ctx->ops[0].rkey;
	if (op->opcode == RDSX_RDMA_READ)
		cmsgs->read_bytes = op->memory.bytes;
	else if (op->opcode == RDSX_RDMA_WRITE)
		cmsgs->write_bytes = op->memory.bytes;
	return rdsx_cmsg_ask_status(rs, &op->notifier, target.token,
				    target.flags & RDS_RDMA_NOTIFY_ME);
}
