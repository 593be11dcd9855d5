// SPDX-License-Identifier: GPL-2.0
/* recvmsg(): notifications first, then datagrams. */
#include <net/busy_poll.h>

#include "af.h"

static bool rdsx_sock_ports_cleared(struct rdsx_sock *rs)
{
	return READ_ONCE(rs->ports_cleared) && READ_ONCE(rs->cong_monitor);
}

/* Return: whether a blocking recvmsg() has something to return, or to fetch. */
static bool rdsx_recv_ready(struct rdsx_sock *rs)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	return (READ_ONCE(rs->rx_count) && !rdsx_mr_holds_back(rdma, &rs->rx_queue)) ||
	       READ_ONCE(rs->rx_starved) ||
	       rdsx_sock_ports_cleared(rs) || !list_empty(&rs->peer_events) ||
	       (rdma && READ_ONCE(rdma->statuses_new));
}

bool rdsx_sock_readable(struct rdsx_sock *rs)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	return rdsx_recv_ready(rs) || (rdma && READ_ONCE(rdma->zc_cookies.count));
}

/* Return: false if another reader took the notification first. */
static bool rdsx_recv_ports_cleared(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	u64 ports = peek ? READ_ONCE(rs->ports_cleared) : rdsx_cong_take_cleared(rs);

	if (ports)
		put_cmsg(msg, SOL_RDS, RDS_CMSG_CONG_UPDATE, sizeof(ports), &ports);
	return ports;
}

static bool rdsx_recv_notification(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	return (unlikely(rdma) && rdsx_notifier_put_statuses(rdma, msg, peek)) ||
	       (unlikely(rdsx_sock_ports_cleared(rs)) && rdsx_recv_ports_cleared(rs, msg, peek)) ||
	       (unlikely(!list_empty(&rs->peer_events)) &&
		rdsx_monitor_put_event(rs, msg, peek));
}

static bool rdsx_recv_zc_cookies(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);

	return unlikely(rdma) && rdsx_notifier_put_zc_cookies(rdma, msg, peek);
}

static noinline void rdsx_recv_inq(struct rdsx_sock *rs, struct msghdr *msg)
{
	int bytes = min_t(size_t, rdsx_rcvq_bytes(rs), INT_MAX);

	put_cmsg(msg, SOL_RDS, RDS_UEK_CMSG_INQ, sizeof(bytes), &bytes);
}

static int rdsx_recv_dgram(struct rdsx_sock *rs, const struct rdsx_dgram *dgram,
			   struct msghdr *msg, size_t size, int flags)
{
	u32 len = min_t(size_t, dgram->hdr.len, size);
	int err;

	err = rdsx_dgram_to_user(dgram, &msg->msg_iter, len);
	if (err)
		return err;
	rdsx_count_add(rs->rn, COPY_TO_USER, len);
	if (len < dgram->hdr.len)
		msg->msg_flags |= MSG_TRUNC;
	if (msg->msg_name)
		msg->msg_namelen = rdsx_addr_export(msg->msg_name, &dgram->rx.from,
						    dgram->hdr.sport, dgram->rx.scope);
	if (dgram->rx.has_cookie) {
		u64 cookie = dgram->rx.cookie;

		put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_DEST, sizeof(cookie), &cookie);
	}
	if (unlikely(rdsx_sock_wants_tstamp(rs)))
		rdsx_tstamp_put(rs, dgram, msg);
	if (unlikely(READ_ONCE(rs->inq)))
		rdsx_recv_inq(rs, msg);
	rdsx_recv_zc_cookies(rs, msg, flags & MSG_PEEK);
	if (unlikely(dgram->rx.has_rkey) && rdsx_sock_rdma(rs))
		rdsx_mr_sync(rs->rdma, dgram->rx.rkey, true);
	return flags & MSG_TRUNC ? dgram->hdr.len : len;
}

/*
 * Return: an error, or 0 if there may be something to read. *@timeout is then the time
 * left, which is never 0.
 */
static int rdsx_recv_wait(struct rdsx_sock *rs, long *timeout)
{
	DEFINE_WAIT(wait);
	long left = *timeout;

	prepare_to_wait_exclusive(&rs->rx_wait, &wait, TASK_INTERRUPTIBLE);
	if (!rdsx_recv_ready(rs))
		left = schedule_timeout(left);
	finish_wait(&rs->rx_wait, &wait);
	*timeout = max(left, 1L);

	/* Check for data before signals: the wait is exclusive, so no other reader was woken. */
	if (rdsx_recv_ready(rs))
		return 0;
	if (signal_pending(current))
		return sock_intr_errno(*timeout);
	if (left)
		return 0;
	/*
	 * RDS programs expect ETIMEDOUT. But recvmmsg() saves any error other than EAGAIN
	 * that ends a batch, and would fail the next call with it.
	 */
	return rdsx_in_recvmmsg() ? -EAGAIN : -ETIMEDOUT;
}

static bool __maybe_unused rdsx_recv_busy_loop_end(void *sk, unsigned long start_time)
{
	return rdsx_recv_ready(rdsx_sk(sk)) || signal_pending(current) ||
	       sk_busy_loop_timeout(sk, start_time);
}

/* sk_busy_loop() would wait for an skb on sk_receive_queue. */
static void rdsx_recv_busy_loop(struct sock *sk, bool nonblock)
{
#ifdef CONFIG_NET_RX_BUSY_POLL
	unsigned int napi_id = READ_ONCE(sk->sk_napi_id);

	if (napi_id >= MIN_NAPI_ID)
		napi_busy_loop(napi_id, nonblock ? NULL : rdsx_recv_busy_loop_end, sk,
			       READ_ONCE(sk->sk_prefer_busy_poll),
			       READ_ONCE(sk->sk_busy_poll_budget) ?: BUSY_POLL_BUDGET);
#endif
}

/* Return: a datagram, NULL if a notification was put in @msg instead, or an ERR_PTR(). */
static struct rdsx_dgram *rdsx_recv_next(struct rdsx_sock *rs, struct msghdr *msg, int flags)
{
	long timeout = sock_rcvtimeo(&rs->sk, flags & MSG_DONTWAIT);
	bool peek = flags & MSG_PEEK, waited = false, polled = false;
	struct rdsx_dgram *dgram = NULL;

	for (;;) {
		/*
		 * Pairs with the release in rdsx_rcvq_add(). rx_count is read before the
		 * notifications, so any status that was queued before a counted datagram is
		 * seen below. In the other order, both could arrive between the two checks,
		 * and the datagram would overtake the status.
		 */
		bool has_data = smp_load_acquire(&rs->rx_count);
		int err;

		if (rdsx_recv_notification(rs, msg, peek))
			break;
		dgram = has_data ? rdsx_rcvq_take(rs, peek) : NULL;
		if (dgram)
			break;
		rdsx_rcvq_ask(rs);
		rdsx_cong_retried(rs, U64_MAX);
		if (!polled && sk_can_busy_loop(&rs->sk)) {
			rdsx_recv_busy_loop(&rs->sk, !timeout);
			polled = true;
			continue;
		}
		if (!timeout)
			return rdsx_recv_zc_cookies(rs, msg, peek) ? NULL : ERR_PTR(-EAGAIN);
		err = rdsx_recv_wait(rs, &timeout);
		if (err)
			return ERR_PTR(err);
		waited = true;
	}
	/* One wake-up may stand for several datagrams, so each reader wakes the next. */
	if (waited && rdsx_recv_ready(rs) && wq_has_sleeper(&rs->rx_wait))
		wake_up_interruptible(&rs->rx_wait);
	return dgram;
}

int rdsx_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	bool peek = flags & MSG_PEEK;
	struct rdsx_dgram *dgram;
	int ret;

	msg->msg_namelen = 0;
	if (flags & MSG_OOB)
		return 0;
	if (flags & MSG_ERRQUEUE)
		return -EAGAIN;
	/* Only recvmmsg() sets sk_err, for an error that it could not return. */
	ret = sock_error(&rs->sk);
	if (ret)
		return ret;

	dgram = rdsx_recv_next(rs, msg, flags);
	if (IS_ERR_OR_NULL(dgram))
		return PTR_ERR_OR_ZERO(dgram);

	ret = rdsx_recv_dgram(rs, dgram, msg, size, flags);
	if (ret < 0 && !peek) {
		rdsx_rcvq_return(rs, dgram);
		return ret;
	}
	if (!peek)
		rdsx_count(rs->rn, RECV_DELIVERED);
	rdsx_dgram_put(dgram);
	return ret;
}
