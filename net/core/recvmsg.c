// SPDX-License-Identifier: GPL-2.0
/* recvmsg(): notifications first, then datagrams. */
#include "sock.h"

static bool rdsx_sock_notified(struct rdsx_sock *rs)
{
	return READ_ONCE(rs->ports_cleared) && READ_ONCE(rs->cong_monitor);
}

bool rdsx_sock_readable(struct rdsx_sock *rs)
{
	return READ_ONCE(rs->rx_count) || rdsx_sock_notified(rs);
}

/* Return: false if another reader took the notification first. */
static bool rdsx_recv_notification(struct rdsx_sock *rs, struct msghdr *msg, int flags)
{
	u64 ports = flags & MSG_PEEK ? READ_ONCE(rs->ports_cleared) : rdsx_cong_take_cleared(rs);

	if (!ports)
		return false;
	msg->msg_namelen = 0;
	put_cmsg(msg, SOL_RDS, RDS_CMSG_CONG_UPDATE, sizeof(ports), &ports);
	return true;
}

static int rdsx_recv_dgram(const struct rdsx_dgram *dgram, struct msghdr *msg, size_t size,
			   int flags)
{
	u32 len = min_t(size_t, dgram->label.len, size);
	int err;

	err = rdsx_dgram_to_user(dgram, &msg->msg_iter, len);
	if (err)
		return err;
	if (len < dgram->label.len)
		msg->msg_flags |= MSG_TRUNC;
	if (msg->msg_name)
		msg->msg_namelen = rdsx_addr_export(msg->msg_name, &dgram->rx.from,
						    dgram->label.sport, dgram->rx.scope);
	if (dgram->rx.has_cookie) {
		u64 cookie = dgram->rx.cookie;

		put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_DEST, sizeof(cookie), &cookie);
	}
	return flags & MSG_TRUNC ? dgram->label.len : len;
}

int rdsx_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	long timeout = sock_rcvtimeo(sock->sk, flags & MSG_DONTWAIT);
	bool peek = flags & MSG_PEEK;
	struct rdsx_dgram *dgram;
	int ret;

	if (flags & MSG_OOB)
		return 0;
	if (flags & MSG_ERRQUEUE)
		return -EAGAIN;

	for (;;) {
		if (unlikely(rdsx_sock_notified(rs)) && rdsx_recv_notification(rs, msg, flags))
			return 0;
		dgram = rdsx_rxq_take(rs, peek);
		if (dgram)
			break;
		if (!timeout)
			return -EAGAIN;
		timeout = wait_event_interruptible_timeout(*sk_sleep(sock->sk),
							   rdsx_sock_readable(rs), timeout);
		if (timeout <= 0)
			return timeout ?: -ETIMEDOUT;
	}

	ret = rdsx_recv_dgram(dgram, msg, size, flags);
	if (ret < 0 && !peek) {
		rdsx_rxq_return(rs, dgram);
		return ret;
	}
	if (!peek)
		rdsx_count(rs->rn, RECV_DELIVERED);
	rdsx_dgram_put(dgram);
	return ret;
}
