// SPDX-License-Identifier: GPL-2.0
/* The owner's part in a transfer: the work item does the peer's operation, and answers. */
#include "path.h"

/* Return: the length of the result's payload, or -EPROTO. */
static int rdsx_request_parse(struct rdsx_rdma_op *op, const struct rdsx_dgram *request)
{
	const struct rdsx_dgram_hdr *hdr = &request->hdr;
	struct rdsx_transfer_atomic atomic;
	__be32 len;

	if (!hdr->sport || hdr->sport > RDSX_MASKED_ATOMIC_CSWP + 1)
		return -EPROTO;
	op->opcode = hdr->sport - 1;
	op->rkey = upper_32_bits(hdr->seq);
	op->remote_addr = lower_32_bits(hdr->seq);
	op->generation = op->remote_addr >> RDSX_GENERATION_SHIFT;
	if (op->opcode == RDSX_RDMA_WRITE)
		return 0;

	if (op->opcode == RDSX_RDMA_READ) {
		if (hdr->len != sizeof(len))
			return -EPROTO;
		rdsx_dgram_read(request, 0, &len, sizeof(len));
		return be32_to_cpu(len) > RDSX_DGRAM_MAX ? -EPROTO : be32_to_cpu(len);
	}
	if (hdr->len != sizeof(atomic))
		return -EPROTO;
	rdsx_dgram_read(request, 0, &atomic, sizeof(atomic));
	op->compare_add = be64_to_cpu(atomic.compare_add);
	op->compare_add_mask = be64_to_cpu(atomic.compare_add_mask);
	op->swap = be64_to_cpu(atomic.swap);
	op->swap_mask = be64_to_cpu(atomic.swap_mask);
	return sizeof(u64);
}

/*
 * A device's rkeys are easy to guess, and anybody can reach the TCP port. So over TCP such an MR
 * is open only to a listed peer, or to one that its socket has sent to.
 */
static bool rdsx_responder_allows(const struct rdsx_link *link, const struct rdsx_rdma_op *op,
				  u16 port)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_sock *rs;
	bool known;

	if (op->generation == RDSX_GENERATION_NONE || link->trans->mr_ops ||
	    (conn->paths && conn->paths->listed))
		return true;
	rcu_read_lock();
	rs = xa_load(&conn->laddr->ports, port);
	known = rs && rdsx_sock_has_sent_to(rs, &conn->key);
	rcu_read_unlock();
	return known;
}

static int rdsx_responder_try(const struct rdsx_link *link, const struct rdsx_rdma_op *op, u16 port,
			      struct rdsx_dgram *data)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma_find(link->conn->laddr, port);
	int err = -EACCES;

	if (!rdma)
		return err;
	if (rdsx_responder_allows(link, op, port))
		err = rdsx_rdma_op_for_peer(op, rdma, data);
	rdsx_sock_rdma_put(rdma);
	return err;
}

/* A device serves the MRs of all sockets, though the one that is addressed nearly always has it. */
static int rdsx_responder_execute(const struct rdsx_link *link, const struct rdsx_rdma_op *op,
				  u16 addressed, struct rdsx_dgram *data)
{
	unsigned long port;
	void *entry;
	int err;

	if (rdsx_opcode_is_atomic(op->opcode) && !IS_ALIGNED(op->remote_addr, sizeof(u64)))
		return -EACCES;
	err = rdsx_responder_try(link, op, addressed, data);
	xa_for_each(&link->conn->laddr->ports, port, entry) {
		if (err != -EACCES)
			break;
		err = rdsx_responder_try(link, op, port, data);
		cond_resched();
	}
	return err;
}

/* Return: the result; or an ERR_PTR(), with nothing done. */
static struct rdsx_dgram *rdsx_responder_answer(const struct rdsx_link *link,
						struct rdsx_dgram *request)
{
	struct rdsx_dgram_hdr hdr = { .sport = RDSX_TRANSFER_RESULT, .flags = RDSX_FLAG_TRANSFER };
	struct rdsx_rdma_op op = {};
	struct rdsx_dgram *result;
	int ret = rdsx_request_parse(&op, request);

	if (ret < 0)
		return ERR_PTR(ret);
	hdr.len = ret;
	result = rdsx_dgram_alloc(&hdr, GFP_KERNEL);
	if (!result)
		return ERR_PTR(-ENOMEM);

	ret = rdsx_responder_execute(link, &op, request->hdr.dport,
				     op.opcode == RDSX_RDMA_WRITE ? request : result);
	if (!ret)
		return result;
	rdsx_dgram_put(result);
	if (ret != -EACCES)
		return ERR_PTR(-ENOMEM);
	hdr.len = 0;
	hdr.dport = RDS_RDMA_REMOTE_ERROR;
	return rdsx_dgram_alloc(&hdr, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

/*
 * The work item calls this for the active link, and then lets the transport send. There is one
 * result at a time, so that it alone takes memory, and datagrams can go between two.
 */
void rdsx_responder_service(struct rdsx_link *link)
{
	struct rdsx_link_transfers *transfers = &link->transfers;
	struct rdsx_dgram *request, *result;
	struct rdsx_conn *conn = link->conn;

	if (likely(list_empty(&transfers->rx_requests)))
		return;
	spin_lock_bh(&conn->lock);
	request = transfers->tx_result ? NULL : rdsx_dgram_first(&transfers->rx_requests);
	spin_unlock_bh(&conn->lock);
	if (!request)
		return;

	result = rdsx_responder_answer(link, request);
	if (result == ERR_PTR(-ENOMEM)) {
		rdsx_link_wake_at(link, jiffies + RDSX_MEMORY_RETRY);
		return;
	}
	if (IS_ERR(result)) {
		rdsx_link_fail(link, RDSX_REASON_BAD_FRAME);
		return;
	}
	rdsx_count(conn->rn, RECV_CPU_TRANSFER);
	spin_lock_bh(&conn->lock);
	list_del(&request->node);
	transfers->owed.bytes -= request->hdr.len;
	transfers->tx_result = result;
	set_bit(RDSX_LINK_DUE_TRANSFER, &link->due);
	spin_unlock_bh(&conn->lock);
	rdsx_dgram_put(request);
}
