// SPDX-License-Identifier: GPL-2.0
/* Iterating over sockets, and lockless access to a socket's default peer and RDMA state. */
#include "sock.h"

/* Calls @visit on each bound socket, under the RCU read lock and rn->lock. */
void rdsx_sock_for_each(struct rdsx_net *rn, void (*visit)(struct rdsx_sock *, void *), void *arg)
{
	struct rdsx_laddr *laddr;
	struct rdsx_sock *rs;
	unsigned int bucket;
	unsigned long port;

	mutex_lock(&rn->lock);
	hash_for_each(rn->laddrs, bucket, laddr, node) {
		rcu_read_lock();
		xa_for_each(&laddr->ports, port, rs)
			visit(rs, arg);
		rcu_read_unlock();
		cond_resched();
	}
	mutex_unlock(&rn->lock);
}

/* Return: whether the socket is connected. If not, @peer is all zero. */
bool rdsx_sock_getpeer(struct rdsx_sock *rs, struct rdsx_endpoint *peer)
{
	unsigned int seq;

	do {
		seq = read_seqbegin(&rs->peer_lock);
		*peer = rs->peer;
	} while (read_seqretry(&rs->peer_lock, seq));
	return !ipv6_addr_any(&peer->addr);
}

/* Return: the socket's RDMA state, which is allocated on first use; or NULL if memory ran out. */
struct rdsx_sock_rdma *rdsx_sock_need_rdma(struct rdsx_sock *rs)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	if (rdma)
		return rdma;
	rdma = rdsx_sock_rdma_alloc(&rs->sk);
	if (!rdma)
		return NULL;
	if (cmpxchg(&rs->rdma, NULL, rdma))
		rdsx_sock_rdma_put(rdma);
	return rdsx_sock_rdma(rs);
}
