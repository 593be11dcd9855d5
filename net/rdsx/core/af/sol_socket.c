// SPDX-License-Identifier: GPL-2.0
/*
 * The options of SOL_SOCKET. Sockets share their connections, and a datagram is not an skb,
 * so the options that act on a socket's packets cannot work. They are refused, because a
 * user could mistake an ignored mark or filter for protection.
 */
#include <linux/net_tstamp.h>

#include "af.h"

static int rdsx_option_refuse(const char *name)
{
	pr_info_ratelimited("%s has no effect on RDS, whose sockets share their connections\n",
			    name);
	return -EOPNOTSUPP;
}

/*
 * @value is the first 32 bits of the option's value.
 *
 * Return: the option's name if RDS cannot honour that value, or else NULL.
 */
static const char *rdsx_option_impossible(int option, u32 value)
{
	switch (option) {
	case SO_MARK:
		return value ? "SO_MARK" : NULL;
	case SO_RCVMARK:
		return value ? "SO_RCVMARK" : NULL;
#ifdef SO_RCVPRIORITY
	case SO_RCVPRIORITY:
		return value ? "SO_RCVPRIORITY" : NULL;
#endif
	case SO_PRIORITY:
		return value ? "SO_PRIORITY" : NULL;
	case SO_MAX_PACING_RATE:
		return value != U32_MAX ? "SO_MAX_PACING_RATE" : NULL;
	case SO_TIMESTAMPING_OLD:
	case SO_TIMESTAMPING_NEW:
		return value & SOF_TIMESTAMPING_TX_RECORD_MASK ? "SO_TIMESTAMPING of sends" : NULL;
	case SO_TXTIME:
		return "SO_TXTIME";
	case SO_ATTACH_FILTER:
	case SO_ATTACH_BPF:
		return "a socket filter";
	default:
		return NULL;
	}
}

/* Refuses a SOL_SOCKET control message of sendmsg() that RDS cannot honour. */
int rdsx_sol_socket_cmsg(const struct cmsghdr *cmsg)
{
	const char *name = NULL;
	u32 value;

	/* These control messages have the same numbers as their socket options. */
	if (rdsx_cmsg_read(cmsg, &value, sizeof(value)))
		name = rdsx_option_impossible(cmsg->cmsg_type, value);
	return name ? rdsx_option_refuse(name) : 0;
}

/* A bound socket accepts only an interface that has its address. */
static int rdsx_set_device(struct socket *sock, int option, sockptr_t optval, unsigned int optlen)
{
	struct sock *sk = sock->sk;
	int before = READ_ONCE(sk->sk_bound_dev_if);
	int err = sock_setsockopt(sock, SOL_SOCKET, option, optval, optlen);
	struct rdsx_laddr *laddr = rdsx_sock_laddr(rdsx_sk(sk));
	int ifindex = READ_ONCE(sk->sk_bound_dev_if);

	if (err || !laddr || !ifindex ||
	    (laddr->scope ? laddr->scope == ifindex :
			    rdsx_addr_on_ifindex(sock_net(sk), &laddr->addr, ifindex)))
		return err;
	WRITE_ONCE(sk->sk_bound_dev_if, before);
	pr_info_ratelimited("SO_BINDTODEVICE names an interface that lacks the socket's address\n");
	return -EOPNOTSUPP;
}

int rdsx_sol_socket_set(struct socket *sock, int option, sockptr_t optval, unsigned int optlen)
{
	const char *name = NULL;
	u32 value;

	if (option == SO_BINDTODEVICE || option == SO_BINDTOIFINDEX)
		return rdsx_set_device(sock, option, optval, optlen);
	if (optlen >= sizeof(value) && !copy_from_sockptr(&value, optval, sizeof(value)))
		name = rdsx_option_impossible(option, value);
	if (name)
		return rdsx_option_refuse(name);
	return sock_setsockopt(sock, SOL_SOCKET, option, optval, optlen);
}

/*
 * Return: the name of an unsupported option that is set all the same, or NULL. BPF can
 * bypass rdsx_sol_socket_set(), and so does setsockopt() on Linux 6.1.
 */
static const char *rdsx_option_ignored(const struct sock *sk)
{
	return rdsx_option_impossible(SO_MARK, READ_ONCE(sk->sk_mark)) ?:
	       rdsx_option_impossible(SO_RCVMARK, sock_flag(sk, SOCK_RCVMARK)) ?:
	       rdsx_option_impossible(SO_PRIORITY, READ_ONCE(sk->sk_priority)) ?:
	       rdsx_option_impossible(SO_MAX_PACING_RATE, READ_ONCE(sk->sk_max_pacing_rate)) ?:
	       rdsx_option_impossible(SO_TIMESTAMPING_NEW, READ_ONCE(sk->sk_tsflags)) ?:
	       rdsx_option_impossible(sock_flag(sk, SOCK_TXTIME) ? SO_TXTIME : 0, 0) ?:
	       rdsx_option_impossible(rcu_access_pointer(sk->sk_filter) ? SO_ATTACH_FILTER : 0, 0);
}

/* This is the protocol's ->release_cb(), so it runs after an option changes, whoever set it. */
void rdsx_sol_socket_changed(struct sock *sk)
{
	const char *ignored = rdsx_option_ignored(sk);
	struct rdsx_sock *rs = rdsx_sk(sk);

	if (ignored && ignored != rs->ignored_option)
		rdsx_option_refuse(ignored);
	rs->ignored_option = ignored;

	rdsx_rcvbuf_unreserve(rs);
	if (rdsx_send_limit(rs) == READ_ONCE(sysctl_wmem_max))
		WRITE_ONCE(rs->capped_limit, rdsx_send_limit(rs));
	if (rs->laddr)
		rdsx_rcvq_limits_changed(rs);
}
