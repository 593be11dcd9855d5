// SPDX-License-Identifier: GPL-2.0
/*
 * Loopback. sendmsg() puts the datagram directly on the receiver's queue, so there is no
 * connection, sequence number or ACK. Senders test the receiver's own congestion map.
 */
#include "sock.h"

/* Return: whether loopback is the only way from @laddr to @to. */
bool rdsx_loop_reaches(const struct rdsx_laddr *laddr, const struct rdsx_endpoint *to)
{
	return rdsx_addr_loopback(&laddr->addr) || rdsx_addr_loopback(&to->addr) ||
	       (ipv6_addr_equal(&laddr->addr, &to->addr) && laddr->scope == to->scope);
}

/* IPv4 needs two route lookups, so their answer is kept until a route changes, as a dst is. */
static bool rdsx_loop_both_local(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	struct net *net = rs->rn->net;
	u64 key = (u64)rt_genid_ipv4(net) << 32 | ntohl(to->addr.s6_addr32[3]);
	bool ipv4 = ipv6_addr_v4mapped(&to->addr);

	if (ipv4 && atomic64_read(&rs->last_local) == key)
		return true;
	if (!rdsx_addr_is_local(net, &to->addr, to->scope) ||
	    !rdsx_addr_is_local(net, &rs->laddr->addr, rs->laddr->scope))
		return false;
	if (ipv4)
		atomic64_set(&rs->last_local, key);
	return true;
}

/*
 * As in the kernel's RDS, loopback replaces TCP between two addresses of one namespace, but
 * not RDMA. A socket that monitors its peers needs a connection, to report when the address
 * has left.
 *
 * Return: whether @rs should use loopback rather than make a connection to @to.
 */
bool rdsx_loop_preferred(struct rdsx_sock *rs, const struct rdsx_endpoint *to)
{
	return rs->transport == RDS_TRANS_TCP && READ_ONCE(rs->rn->settings.tcp_loopback) &&
	       !READ_ONCE(rs->peer_monitor) && rdsx_loop_both_local(rs, to);
}

static void rdsx_loop_deliver(struct rdsx_laddr *to, struct rdsx_dgram *dgram,
			      const struct in6_addr *from, u32 scope)
{
	struct rdsx_rx_batch batch = { .dgrams = LIST_HEAD_INIT(batch.dgrams), .force = true };

	dgram->rx.from = *from;
	dgram->rx.scope = scope;
	list_add(&dgram->node, &batch.dgrams);
	rdsx_rx_batch_count(&batch, dgram);

	local_bh_disable();
	rdsx_deliver(to, dgram->hdr.dport, &batch);
	local_bh_enable();
}

/* Consumes @dgram. */
void rdsx_loop_drop(struct rdsx_laddr *from, const struct rdsx_endpoint *ep,
		    struct rdsx_dgram *dgram, enum rdsx_counter counter)
{
	struct rdsx_tuple tuple = { .laddr = from->addr, .faddr = ep->addr };

	rdsx_count_drop(from->rn, counter, &tuple, &dgram->hdr);
	rdsx_dgram_put(dgram);
}

static void rdsx_loop_ping(struct rdsx_laddr *from, const struct rdsx_endpoint *ep,
			   struct rdsx_dgram *ping)
{
	struct rdsx_net *rn = from->rn;

	rdsx_count(rn, RECV_PING);
	if (!READ_ONCE(rn->settings.ping_enable) ||
	    rdsx_cong_map_test(from->cong_map, ping->hdr.sport) ||
	    !rdsx_addr_is_local(rn->net, &ep->addr, ep->scope)) {
		rdsx_loop_drop(from, ep, ping, RDSX_COUNT_RECV_DROP_PING);
		return;
	}
	rdsx_count(rn, SEND_PONG);
	rdsx_dgram_make_pong(ping);
	rdsx_loop_deliver(from, ping, &ep->addr, ep->scope);
}

/*
 * Consumes @dgram. @to is the local address of @ep, or NULL if that address is not in use.
 * @ext may be NULL.
 */
void rdsx_loop_send(struct rdsx_laddr *from, struct rdsx_laddr *to,
		    const struct rdsx_endpoint *ep, struct rdsx_dgram *dgram,
		    const struct rdsx_extensions *ext)
{
	if (ext)
		rdsx_dgram_set_extensions(dgram, ext);
	if (ep->port == RDSX_PORT_PING)
		rdsx_loop_ping(from, ep, dgram);
	else if (to)
		rdsx_loop_deliver(to, dgram, &from->addr, from->scope);
	else
		rdsx_loop_drop(from, ep, dgram, RDSX_COUNT_RECV_DROP_NO_SOCK);
}

/* Return: a reference to the RDMA state of the socket on @port, or NULL. */
struct rdsx_sock_rdma *rdsx_sock_rdma_find(struct rdsx_laddr *laddr, u16 port)
{
	struct rdsx_sock_rdma *rdma = NULL;
	struct rdsx_sock *rs;

	rcu_read_lock();
	rs = xa_load(&laddr->ports, port);
	if (rs) {
		spin_lock_bh(&rs->rx_lock);
		rdma = rs->rx_closed ? NULL : rdsx_sock_rdma(rs);
		if (rdma)
			rdsx_sock_rdma_get(rdma);
		spin_unlock_bh(&rs->rx_lock);
	}
	rcu_read_unlock();
	return rdma;
}

/* Executes the RDMA operations of @ctx. @to may be NULL. Return: false if one has failed. */
bool rdsx_loop_rdma(struct rdsx_tx_ctx *ctx, struct rdsx_laddr *to)
{
	struct rdsx_sock_rdma *rdma = to ? rdsx_sock_rdma_find(to, ctx->port) : NULL;
	bool done = rdsx_rdma_ops_local(ctx, rdma);

	if (rdma)
		rdsx_sock_rdma_put(rdma);
	return done;
}
