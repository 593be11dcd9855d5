// SPDX-License-Identifier: GPL-2.0
/* Socket options and ioctls. */
#include <asm/ioctls.h>
#include <linux/sockios.h>

#include "af.h"

static int rdsx_copy_int(int *value, sockptr_t optval, unsigned int optlen)
{
	int err = copy_safe_from_sockptr(value, sizeof(*value), optval, optlen);

	/* The first version of copy_safe_from_sockptr() returned the number of uncopied bytes. */
	return err > 0 ? -EFAULT : err;
}

static int rdsx_set_flag(bool *flag, sockptr_t optval, unsigned int optlen)
{
	int value, err;

	err = rdsx_copy_int(&value, optval, optlen);
	if (err)
		return err;
	WRITE_ONCE(*flag, value != 0);
	return 0;
}

static void rdsx_apply_per_peer(struct rdsx_sock_peer *sp)
{
	spin_lock_bh(&sp->conn->lock);
	if (sp->has_options) {
		rdsx_monitor_update(sp);
		rdsx_peer_sndbuf_wake(sp);
	}
	spin_unlock_bh(&sp->conn->lock);
}

static int rdsx_set_per_peer(struct rdsx_sock *rs, int option, sockptr_t optval,
			     unsigned int optlen)
{
	int value, err;

	err = rdsx_copy_int(&value, optval, optlen);
	if (err)
		return err;
	if (option == RDSX_PEER_MONITOR)
		WRITE_ONCE(rs->peer_monitor, value != 0);
	else if (value >= 0)
		WRITE_ONCE(rs->peer_sndbuf, value);
	else
		return -EINVAL;
	rdsx_sock_peers_visit(rs, rdsx_apply_per_peer);
	return 0;
}

static int rdsx_set_cancel(struct rdsx_sock *rs, sockptr_t optval, unsigned int optlen)
{
	struct sockaddr_in6 addr;
	struct rdsx_endpoint ep;

	if (!rdsx_sock_laddr(rs))
		return -ENOTCONN;
	if (!optlen) {
		rdsx_sock_cancel(rs, NULL);
		return 0;
	}
	optlen = min_t(unsigned int, optlen, sizeof(addr));
	if (copy_from_sockptr(&addr, optval, optlen))
		return -EFAULT;
	/* The kernel's RDS goes by the length alone, so programs may leave the family out. */
	if (optlen >= sizeof(struct sockaddr_in) && addr.sin6_family == AF_UNSPEC)
		addr.sin6_family = optlen < sizeof(addr) ? AF_INET : AF_INET6;
	if (rdsx_endpoint_import(&ep, &addr, optlen))
		return -EINVAL;
	rdsx_sock_cancel(rs, &ep);
	return 0;
}

static int rdsx_set_transport(struct rdsx_sock *rs, sockptr_t optval, unsigned int optlen)
{
	int type, err;

	if (rs->transport != RDSX_TRANS_UNSET)
		return -EOPNOTSUPP;
	if (optlen != sizeof(type))
		return -EINVAL;
	if (copy_from_sockptr(&type, optval, sizeof(type)))
		return -EFAULT;
	if (type < 0 || type >= RDS_TRANS_COUNT)
		return -EINVAL;
	err = rdsx_transport_load(type, true);
	if (err)
		return err;
	rs->chose_transport = true;
	WRITE_ONCE(rs->transport, type);
	return 0;
}

static void rdsx_reset_if_named(struct rdsx_conn *conn, void *arg)
{
	const struct rds6_uek_reset *reset = arg;

	if (ipv6_addr_equal(&conn->laddr->addr, &reset->laddr) &&
	    (ipv6_addr_any(&reset->faddr) ||
	     (ipv6_addr_equal(&conn->key.faddr, &reset->faddr) && conn->key.tos == reset->tos)))
		rdsx_conn_reset(conn);
}

static int rdsx_copy_reset(struct rds6_uek_reset *reset, sockptr_t optval, unsigned int optlen)
{
	struct rds_uek_reset v4;

	if (optlen == sizeof(*reset))
		return copy_from_sockptr(reset, optval, sizeof(*reset)) ? -EFAULT : 0;
	if (copy_from_sockptr(&v4, optval, sizeof(v4)))
		return -EFAULT;
	reset->tos = v4.tos;
	ipv6_addr_set_v4mapped(v4.laddr, &reset->laddr);
	if (v4.faddr)
		ipv6_addr_set_v4mapped(v4.faddr, &reset->faddr);
	return 0;
}

/* @optlen is the size of one of the two structures. */
static int rdsx_set_reset(struct rdsx_sock *rs, sockptr_t optval, unsigned int optlen)
{
	struct rds6_uek_reset reset = {};
	int err;

	if (!ns_capable(sock_net(&rs->sk)->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	err = rdsx_copy_reset(&reset, optval, optlen);
	if (!err)
		rdsx_conn_for_each(rs->rn, rdsx_reset_if_named, &reset);
	return err;
}

int rdsx_setsockopt(struct socket *sock, int level, int option, sockptr_t optval,
		    unsigned int optlen)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	int err;

	if (level == SOL_SOCKET)
		return rdsx_sol_socket_set(sock, option, optval, optlen);
	if (level != SOL_RDS)
		return -ENOPROTOOPT;

	switch (option) {
	case RDS_CANCEL_SENT_TO:
		return rdsx_set_cancel(rs, optval, optlen);
	case RDS_RECVERR:
		return rdsx_set_flag(&rs->recverr, optval, optlen);
	case RDS_CONG_MONITOR:
		err = rdsx_set_flag(&rs->cong_monitor, optval, optlen);
		/*
		 * A blocked reader may have a congestion update to return once the monitor
		 * is on. This barrier pairs with that of the wake-up in
		 * rdsx_cong_wake_sock(), which sets ports_cleared. Either the reader woken
		 * there sees cong_monitor, or we see ports_cleared and wake the reader
		 * again.
		 */
		smp_mb();
		if (READ_ONCE(rs->ports_cleared))
			rs->sk.sk_data_ready(&rs->sk);
		return err;
	case RDS_GET_MR:
	case RDS_GET_MR_FOR_DEST:
	case RDS_FREE_MR:
		return rdsx_mr_setsockopt(rs, option, optval, optlen);
	case SO_TIMESTAMP_OLD:
	case SO_TIMESTAMP_NEW:
		return sock_setsockopt(sock, SOL_SOCKET, option, optval, optlen);
	case SO_RDS_MSG_RXPATH_LATENCY:
		return rdsx_tstamp_set_rx_trace(rs, optval, optlen);
	case RDSX_PEER_SNDBUF:
	case RDSX_PEER_MONITOR:
		return rdsx_set_per_peer(rs, option, optval, optlen);
	case RDS_UEK_INQ:
		return rdsx_set_flag(&rs->inq, optval, optlen);
	case RDS6_UEK_CONN_RESET:
		if (optlen != sizeof(struct rds6_uek_reset))
			return -EINVAL;
		return rdsx_set_reset(rs, optval, optlen);
	case SO_RDS_TRANSPORT:
		/* RDS_UEK_CONN_RESET has the same number. */
		if (optlen == sizeof(struct rds_uek_reset))
			return rdsx_set_reset(rs, optval, optlen);
		fallthrough;
	case RDS_UEK_TRANSPORT:
		lock_sock(&rs->sk);
		err = rdsx_set_transport(rs, optval, optlen);
		release_sock(&rs->sk);
		return err;
	default:
		return -ENOPROTOOPT;
	}
}

static int rdsx_get_int(int value, char __user *optval, int __user *optlen)
{
	int len;

	if (get_user(len, optlen))
		return -EFAULT;
	if (len < (int)sizeof(value))
		return -EINVAL;
	if (copy_to_user(optval, &value, sizeof(value)) || put_user(sizeof(value), optlen))
		return -EFAULT;
	return 0;
}

int rdsx_getsockopt(struct socket *sock, int level, int option, char __user *optval,
		    int __user *optlen)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);

	if (level != SOL_RDS)
		return -ENOPROTOOPT;

	switch (option) {
	case RDS_RECVERR:
		return rdsx_get_int(READ_ONCE(rs->recverr), optval, optlen);
	case RDS_UEK_INQ:
		return rdsx_get_int(READ_ONCE(rs->inq), optval, optlen);
	case SO_RDS_TRANSPORT:
	case RDS_UEK_TRANSPORT:
		return rdsx_get_int(READ_ONCE(rs->transport), optval, optlen);
	case RDSX_PEER_SNDBUF:
		return rdsx_get_int(READ_ONCE(rs->peer_sndbuf), optval, optlen);
	case RDSX_PEER_MONITOR:
		return rdsx_get_int(READ_ONCE(rs->peer_monitor), optval, optlen);
	case RDS_INFO_FIRST ... RDS6_UEK_INFO_CONN_PATHS:
		return rdsx_info_get(rs->rn, option, optval, optlen);
	default:
		return -ENOPROTOOPT;
	}
}

/*
 * The TOS can be set only once, and only before the first send: a change would reorder the
 * socket's datagrams. For a socket that has no transport yet, bind() checks the TOS.
 */
static int rdsx_set_tos(struct rdsx_sock *rs, u8 __user *arg)
{
	int err = 0;
	u8 tos;

	if (get_user(tos, arg))
		return -EFAULT;

	lock_sock(&rs->sk);
	if (rs->transport == RDSX_TRANS_LOOPBACK)
		err = -ENOTTY;
	else if (rs->tos || READ_ONCE(rs->has_sent))
		err = -EINVAL;
	else if (rs->transport == RDSX_TRANS_UNSET || rdsx_sock_may_have_tos(rs))
		WRITE_ONCE(rs->tos, tos);
	release_sock(&rs->sk);
	return err;
}

/* UEK counts datagrams where other sockets count bytes. */
static int rdsx_get_outq(struct rdsx_sock *rs, int __user *arg)
{
	size_t count = READ_ONCE(rs->rn->settings.uek_abi) ? rdsx_sock_unacked_dgrams(rs) :
							     rdsx_sock_unacked_bytes(rs);

	return put_user(min_t(size_t, count, INT_MAX), arg);
}

int rdsx_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	void __user *user = (void __user *)arg;

	switch (cmd) {
	case SIOCRDSSETTOS:
		return rdsx_set_tos(rs, user);
	case SIOCRDSGETTOS:
		return put_user(READ_ONCE(rs->tos), (u8 __user *)user);
	case SIOCINQ:
		return put_user(rdsx_rcvq_next_len(rs), (int __user *)user);
	case SIOCOUTQ:
		return rdsx_get_outq(rs, user);
	default:
		return -ENOIOCTLCMD;
	}
}
