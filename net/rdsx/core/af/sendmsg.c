// SPDX-License-Identifier: GPL-2.0
/* sendmsg(). It does not take the socket lock, so threads can send on one socket at once. */
#include "af.h"

/* The accepted flags. RDS ignores most of them, but has no reason to refuse them. */
#define RDSX_SEND_FLAGS	(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR | MSG_MORE | MSG_CONFIRM | \
			 MSG_DONTROUTE | MSG_BATCH | MSG_ZEROCOPY | MSG_CMSG_COMPAT)

/* How much sendmmsg() may queue on a connection before the connection must transmit. */
#define RDSX_BATCH_BYTES	SZ_32K

/* The state of one sendmsg() call. */
struct rdsx_send {
	struct rdsx_sock	*rs;
	struct rdsx_endpoint	to;
	struct msghdr		*msg;
	struct rdsx_dgram	*dgram;
	struct rdsx_dgram_hdr	hdr;
	struct rdsx_send_cmsgs	cmsgs;
	bool			urgent;
	bool			loopback;
	long			timeout;
};

static void rdsx_sock_set_batched(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_conn *last;

	if (likely(READ_ONCE(rs->batched) == conn))
		return;
	if (conn)
		refcount_inc(&conn->ref);
	last = xchg(&rs->batched, conn);
	if (last) {
		rdsx_conn_transmit(last);
		rdsx_conn_put(last);
	}
}

/* Transmits what sendmmsg() has held back. */
void rdsx_sock_flush(struct rdsx_sock *rs)
{
	rdsx_sock_set_batched(rs, NULL);
}

/*
 * MSG_BATCH says that another datagram follows at once, and may share the frame.
 *
 * Return: false, with nothing queued, if the socket has just moved to another connection.
 */
static __always_inline bool rdsx_send_queue(struct rdsx_send *send, struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;

	if (likely(!(send->msg->msg_flags & MSG_BATCH)))
		return rdsx_txq_send(sp, send->dgram, 0);
	if (!rdsx_txq_send(sp, send->dgram, RDSX_BATCH_BYTES))
		return false;
	rdsx_sock_set_batched(send->rs, conn);
	/*
	 * If sendmmsg() cannot read the next msghdr, it does not call us again to flush.
	 * The work item then transmits what was held back.
	 */
	rdsx_conn_wake_at(conn, jiffies + 1);
	return true;
}

/* Converts the result of a timed wait to 0 or an error, and saves the time left. */
static int rdsx_send_waited(struct rdsx_send *send, long left)
{
	if (left <= 0)
		return left ? sock_intr_errno(send->timeout) : -ETIMEDOUT;
	send->timeout = left;
	return 0;
}

static int rdsx_send_sleep_on_port(struct rdsx_send *send, const __le64 *cong_map)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct rdsx_sock *rs = send->rs;
	long left = send->timeout;
	int err;

	rdsx_count(rs->rn, CONG_SEND_BLOCKED);
	rdsx_sock_flush(rs);
	add_wait_queue(sk_sleep(&rs->sk), &wait);
	while ((err = rdsx_cong_await(rs, cong_map, send->to.port, false)) == -ENOBUFS && left &&
	       !signal_pending(current))
		left = wait_woken(&wait, TASK_INTERRUPTIBLE, left);
	remove_wait_queue(sk_sleep(&rs->sk), &wait);
	if (err == -ENOBUFS)
		return left ? sock_intr_errno(send->timeout) : -ETIMEDOUT;
	send->timeout = max(left, 1L);
	return err;
}

static int rdsx_send_wait_port(struct rdsx_send *send, const __le64 *cong_map)
{
	int err;

	if (likely(!rdsx_cong_map_test(cong_map, send->to.port)))
		return 0;
	if (send->timeout)
		return rdsx_send_sleep_on_port(send, cong_map);
	err = rdsx_cong_await(send->rs, cong_map, send->to.port, true);
	if (err == -ENOBUFS)
		rdsx_count(send->rs->rn, CONG_SEND_ERROR);
	return err;
}

static int rdsx_send_wait_space(struct rdsx_send *send)
{
	struct rdsx_sock *rs = send->rs;
	long left;

	if (likely(rdsx_sock_charge(rs, send->hdr.len)))
		return 0;
	rdsx_count(rs->rn, SEND_QUEUE_FULL);
	if (!send->timeout) {
		while (rdsx_sock_await_space(rs))
			if (rdsx_sock_charge(rs, send->hdr.len))
				return 0;
		return -EAGAIN;
	}
	rdsx_sock_flush(rs);
	left = wait_event_interruptible_timeout(*sk_sleep(&rs->sk),
						rdsx_sock_charge(rs, send->hdr.len),
						send->timeout);
	return rdsx_send_waited(send, left);
}

static int rdsx_send_wait_peer_sndbuf(struct rdsx_send *send, struct rdsx_sock_peer *sp)
{
	struct rdsx_sock *rs = send->rs;
	int err = rdsx_peer_sndbuf_charge(sp, &send->hdr, !send->timeout, &send->urgent);
	long left;

	if (err == -EAGAIN)
		rdsx_count(rs->rn, SEND_QUEUE_FULL);
	if (!err || !send->timeout)
		return err;
	rdsx_sock_flush(rs);
	left = wait_event_interruptible_timeout(*sk_sleep(&rs->sk),
						!rdsx_peer_sndbuf_charge(sp, &send->hdr, false,
									 &send->urgent),
						send->timeout);
	return rdsx_send_waited(send, left);
}

static int rdsx_send_undo(struct rdsx_send *send, int err)
{
	if (send->dgram)
		rdsx_dgram_put(send->dgram);
	rdsx_sock_uncharge(send->rs, rdsx_charge_of(send->hdr.len));
	return err;
}

/* Waits until the datagram may be sent, charges the socket, and builds the datagram. */
static int rdsx_send_prepare(struct rdsx_send *send, const __le64 *cong_map)
{
	struct iov_iter *from = &send->msg->msg_iter;
	int err;

	err = rdsx_send_wait_port(send, cong_map) ?: rdsx_send_wait_space(send);
	if (err)
		return err;
	send->dgram = rdsx_dgram_alloc(&send->hdr, GFP_KERNEL_ACCOUNT);
	if (!send->dgram)
		err = -ENOMEM;
	else if (unlikely(send->msg->msg_flags & MSG_ZEROCOPY) && !send->loopback &&
		 send->dgram->vecs)
		err = rdsx_zerocopy_fill(send->dgram, send->cmsgs.ctx, from);
	else
		err = rdsx_dgram_fill(send->dgram, from, &send->rs->chunks);
	return err ? rdsx_send_undo(send, err) : 0;
}

/*
 * A silent RDMA operation still needs an ACK, so its datagram is sent all the same, to the
 * reserved port, where the peer discards it.
 */
static void rdsx_send_attach(struct rdsx_send *send)
{
	struct rdsx_tx_ctx *ctx = send->cmsgs.ctx;
	struct rdsx_dgram *dgram = send->dgram;

	rdsx_tx_ctx_attach(ctx, dgram);
	dgram->tx.urgent |= ctx->nr_ops || ctx->notifier || ctx->zc_notifier;
	if (send->cmsgs.silent)
		dgram->hdr.dport = RDSX_PORT_RESERVED;
}

/* @conn is NULL if it does not exist yet. */
static int rdsx_send_check_orphans(struct rdsx_sock *rs, const struct rdsx_conn *conn)
{
	if (likely(conn && READ_ONCE(conn->state) == RDSX_CONN_UP &&
		   !READ_ONCE(conn->tx.orphan_bytes)) || !rdsx_orphans_forbid_send(rs, conn))
		return 0;
	rdsx_count(rs->rn, SEND_REFUSED_LIMIT);
	net_warn_ratelimited("closed sockets hold too much; see net.rds.max_orphan_bytes\n");
	return -ENOSPC;
}

/* Return: the socket's state for @key, with a reference to the connection; or an ERR_PTR(). */
static struct rdsx_sock_peer *rdsx_send_get_peer(struct rdsx_sock *rs,
						 const struct rdsx_conn_key *key)
{
	struct rdsx_conn *conn = rdsx_conn_get(rs->laddr, key, rs->share);
	struct rdsx_sock_peer *sp;

	if (IS_ERR(conn))
		return ERR_CAST(conn);
	sp = rdsx_sock_peer_create(rs, conn);
	if (sp)
		return sp;
	rdsx_conn_put(conn);
	return ERR_PTR(-ENOMEM);
}

/* The socket has moved to another connection while the datagram was being prepared. */
static noinline int rdsx_send_queue_moved(struct rdsx_send *send)
{
	struct rdsx_conn_key key;
	bool queued = false;

	rdsx_sock_key(send->rs, &send->to, &key);
	while (!queued) {
		struct rdsx_sock_peer *sp = rdsx_send_get_peer(send->rs, &key);

		if (IS_ERR(sp)) {
			/* The caller releases the tx_ctx. */
			send->dgram->has_ctx = false;
			return rdsx_send_undo(send, PTR_ERR(sp));
		}
		sp = rdsx_fallback_follow(sp, &key);
		if (!sp)
			continue;
		queued = rdsx_send_queue(send, sp);
		rdsx_conn_put(sp->conn);
	}
	return 0;
}

static int rdsx_send_commit(struct rdsx_send *send, struct rdsx_sock_peer *sp)
{
	struct rdsx_sock *rs = send->rs;

	/* Ask for an ACK from half the send limit on, so that it comes before the sender blocks. */
	send->dgram->tx.urgent = send->urgent ||
				 !rdsx_charge_under(rs, atomic64_read(&rs->tx_charge), 1);
	if (unlikely(send->cmsgs.ctx))
		rdsx_send_attach(send);
	return likely(rdsx_send_queue(send, sp)) ? 0 : rdsx_send_queue_moved(send);
}

/* The socket's first send to a peer. A connection is created last, so a failed send makes none. */
static int rdsx_send_first(struct rdsx_send *send, const struct rdsx_conn_key *key)
{
	struct rdsx_conn *conn = rdsx_conn_find(send->rs->laddr, key);
	struct rdsx_sock_peer *sp;
	int err;

	err = rdsx_send_check_orphans(send->rs, conn) ?:
	      rdsx_send_prepare(send, conn ? rdsx_conn_peer_cong_map(conn) : NULL);
	if (conn)
		rdsx_conn_put(conn);
	if (err)
		return err;
	sp = rdsx_send_get_peer(send->rs, key);
	if (IS_ERR(sp))
		return rdsx_send_undo(send, PTR_ERR(sp));
	err = rdsx_send_commit(send, sp);
	rdsx_conn_put(sp->conn);
	return err;
}

/*
 * The waits go from the port to the peer to the socket, so that a sender that waits holds no
 * room that senders to other ports or peers need.
 */
static int rdsx_send_prepare_with_options(struct rdsx_send *send, struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;
	int err;

	if (!READ_ONCE(sp->has_options)) {
		spin_lock_bh(&conn->lock);
		WRITE_ONCE(sp->has_options, true);
		rdsx_monitor_update(sp);
		spin_unlock_bh(&conn->lock);
	}
	err = rdsx_send_wait_port(send, rdsx_conn_peer_cong_map(conn)) ?:
	      rdsx_send_wait_peer_sndbuf(send, sp);
	if (err)
		return err;
	err = rdsx_send_prepare(send, NULL);
	if (!err) {
		send->dgram->tx.peer_charged = true;
		return 0;
	}
	spin_lock_bh(&conn->lock);
	rdsx_peer_sndbuf_uncharge(sp, send->hdr.len);
	spin_unlock_bh(&conn->lock);
	return err;
}

static bool rdsx_sock_has_peer_options(const struct rdsx_sock *rs)
{
	return READ_ONCE(rs->peer_sndbuf) || READ_ONCE(rs->peer_monitor) || rs->sndbuf_per_peer;
}

static int rdsx_send_to_peer(struct rdsx_send *send, struct rdsx_sock_peer *sp)
{
	int err = rdsx_send_check_orphans(send->rs, sp->conn);

	if (!err && unlikely(rdsx_sock_has_peer_options(send->rs)))
		err = rdsx_send_prepare_with_options(send, sp);
	else if (!err)
		err = rdsx_send_prepare(send, rdsx_conn_peer_cong_map(sp->conn));
	return err ?: rdsx_send_commit(send, sp);
}

/* The socket is new to the connection of @key, or has left it for another. */
static noinline int rdsx_send_find_peer(struct rdsx_send *send, const struct rdsx_conn_key *key)
{
	struct rdsx_sock *rs = send->rs;
	struct rdsx_sock_peer *sp = rdsx_sock_peer_find(rs, key);
	int err;

	if (sp && READ_ONCE(sp->where) != RDSX_SOCK_HERE)
		sp = rdsx_fallback_follow(sp, key);
	if (!sp) {
		if (!rdsx_sock_has_peer_options(rs))
			return rdsx_send_first(send, key);
		sp = rdsx_send_get_peer(rs, key);
		if (IS_ERR(sp))
			return PTR_ERR(sp);
	}
	err = rdsx_send_to_peer(send, sp);
	rdsx_conn_put(sp->conn);
	return err;
}

static void rdsx_send_loopback_ctx(struct rdsx_send *send, struct rdsx_laddr *to)
{
	struct rdsx_tx_ctx *ctx = send->cmsgs.ctx;
	struct rdsx_extensions ext = ctx->ext;
	bool done = rdsx_loop_rdma(ctx, to);

	ctx->status = done ? RDS_RDMA_SUCCESS : RDS_RDMA_DROPPED;
	rdsx_tx_ctx_release(ctx);
	if (!done)
		rdsx_loop_drop(send->rs->laddr, &send->to, send->dgram,
			       RDSX_COUNT_SEND_DROP_TRANSFER);
	else if (!send->cmsgs.silent)
		rdsx_loop_send(send->rs->laddr, to, &send->to, send->dgram, &ext);
	else
		rdsx_dgram_put(send->dgram);
}

static int rdsx_send_loopback(struct rdsx_send *send)
{
	struct rdsx_sock *rs = send->rs;
	struct rdsx_laddr *to = rdsx_laddr_find(rs->rn, &send->to.addr, send->to.scope);
	int err;

	send->loopback = true;
	if (unlikely(!READ_ONCE(rs->has_looped)))
		WRITE_ONCE(rs->has_looped, true);
	err = rdsx_send_prepare(send, to ? to->cong_map : NULL);
	if (!err) {
		if (unlikely(send->cmsgs.ctx))
			rdsx_send_loopback_ctx(send, to);
		else
			rdsx_loop_send(rs->laddr, to, &send->to, send->dgram, NULL);
		rdsx_sock_uncharge(rs, rdsx_charge_of(send->hdr.len));
	}
	if (to)
		rdsx_laddr_put(to);
	return err;
}

static bool rdsx_send_loops_back(const struct rdsx_send *send, const struct rdsx_conn_key *key)
{
	const struct rdsx_tx_ctx *ctx = send->cmsgs.ctx;
	struct rdsx_conn *conn;
	bool empty;

	if (rdsx_loop_reaches(send->rs->laddr, &send->to))
		return true;
	/* Over a connection, an RDMA operation reaches more MRs than the addressed socket's. */
	if ((ctx && ctx->nr_ops) || !rdsx_loop_preferred(send->rs, &send->to))
		return false;
	/* Loopback must not overtake the datagrams of other sockets either, open or closed. */
	conn = rdsx_conn_find(send->rs->laddr, key);
	if (!conn)
		return true;
	empty = rdsx_txq_empty(&conn->tx);
	rdsx_conn_put(conn);
	return empty;
}

static int rdsx_send_dispatch(struct rdsx_send *send)
{
	struct rdsx_sock *rs = send->rs;
	struct rdsx_sock_peer *sp;
	struct rdsx_conn_key key;
	int err;

	if (unlikely(!READ_ONCE(rs->has_sent)))
		WRITE_ONCE(rs->has_sent, true);
	rdsx_cong_retried(rs, RDS_CONG_MONITOR_MASK(send->to.port));
	rdsx_sock_key(rs, &send->to, &key);
	sp = rdsx_sock_peer_use(rs, &key);
	/*
	 * A socket stays on a connection that it has used, even if the peer's address has come
	 * here. Loopback would overtake what is queued there.
	 */
	if (unlikely(!sp))
		return rdsx_send_loops_back(send, &key) ? rdsx_send_loopback(send) :
							  rdsx_send_find_peer(send, &key);
	if (likely(READ_ONCE(sp->where) == RDSX_SOCK_HERE))
		err = rdsx_send_to_peer(send, sp);
	else
		err = rdsx_send_find_peer(send, &key);
	rdsx_sock_peer_unuse(sp);
	return err;
}

static int rdsx_send_destination(struct rdsx_send *send)
{
	struct msghdr *msg = send->msg;
	struct rdsx_endpoint *to = &send->to;
	struct rdsx_laddr *laddr;

	if (!msg->msg_namelen) {
		if (!rdsx_sock_getpeer(send->rs, to))
			return -ENOTCONN;
	} else if (rdsx_endpoint_import(to, msg->msg_name, msg->msg_namelen) ||
		   !rdsx_endpoint_unicast(to)) {
		return -EINVAL;
	}

	laddr = rdsx_sock_laddr(send->rs);
	if (!laddr)
		return -ENOTCONN;
	if (ipv6_addr_v4mapped(&laddr->addr) != ipv6_addr_v4mapped(&to->addr))
		return -EOPNOTSUPP;
	if (laddr->scope && to->scope && laddr->scope != to->scope)
		return -EINVAL;
	return 0;
}

/*
 * The default net.core.wmem_max is far below RDSX_DGRAM_MAX. So a datagram may exceed the
 * send limit if the user has raised that limit as far as wmem_max allows.
 */
static bool rdsx_send_too_long(const struct rdsx_sock *rs, size_t len)
{
	u32 limit = rdsx_send_limit(rs);

	return len > RDSX_DGRAM_MAX || (len > limit && limit != READ_ONCE(rs->capped_limit));
}

static int rdsx_send_check(struct rdsx_send *send, size_t len)
{
	int err;

	if (send->msg->msg_flags & ~RDSX_SEND_FLAGS)
		return -EOPNOTSUPP;
	err = rdsx_send_destination(send);
	if (err)
		return err;
	if (rdsx_send_too_long(send->rs, len))
		return -EMSGSIZE;
	send->hdr.len = len;
	send->hdr.sport = send->rs->port;
	send->hdr.dport = send->to.port;

	if (likely(!send->msg->msg_controllen && !(send->msg->msg_flags & MSG_ZEROCOPY)))
		return 0;
	err = rdsx_cmsgs_parse(&send->cmsgs, send->rs, send->msg);
	if (send->cmsgs.ctx)
		send->cmsgs.ctx->port = send->to.port;
	return err;
}

static void rdsx_send_count(const struct rdsx_send *send)
{
	struct rdsx_net *rn = send->rs->rn;

	rdsx_count(rn, SEND_QUEUED);
	if (unlikely(send->to.port == RDSX_PORT_PING))
		rdsx_count(rn, SEND_PING);
	if (unlikely(send->cmsgs.ctx)) {
		rdsx_count_add(rn, SEND_RDMA_BYTES, send->cmsgs.write_bytes);
		rdsx_count_add(rn, RECV_RDMA_BYTES, send->cmsgs.read_bytes);
	}
}

int rdsx_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	struct rdsx_send send = {
		.rs = rs,
		.msg = msg,
		.timeout = sock_sndtimeo(sock->sk, msg->msg_flags & MSG_DONTWAIT),
	};
	int err = rdsx_send_check(&send, len) ?: rdsx_send_dispatch(&send);

	if (err || !(msg->msg_flags & MSG_BATCH))
		rdsx_sock_flush(rs);
	if (err) {
		rdsx_cmsgs_undo(&send.cmsgs);
		return err;
	}
	rdsx_send_count(&send);
	return len;
}
