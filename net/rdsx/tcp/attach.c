// SPDX-License-Identifier: GPL-2.0
/*
 * Creating a link's socket, tuning it, and installing the callbacks that drive the link.
 *
 * TCP holds the socket's lock when it runs a callback, and this file holds the same lock to
 * change the callbacks. So a callback always finds its link in sk_user_data.
 */
#include "tcp.h"

/* The keepalive interval in seconds and the probe count, both as in the kernel's RDS. */
#define RDSX_TCP_KEEPALIVE	5
#define RDSX_TCP_KEEPALIVES	5
#define RDSX_TCP_SILENCE	((RDSX_TCP_KEEPALIVES + 1) * RDSX_TCP_KEEPALIVE)

/* A JOIN comes from a port that only root can bind. This range is also that of sunrpc. */
#define RDSX_TCP_RESERVED_MIN	665
#define RDSX_TCP_NR_RESERVED	(PROT_SOCK - RDSX_TCP_RESERVED_MIN)

static void rdsx_tcp_data_ready(struct sock *sk)
{
	struct rdsx_tcp_link *tl = sk->sk_user_data;

	if (likely(tl->rx.open))
		rdsx_tcp_recv(tl);
	else
		rdsx_link_wake(&tl->link);
}

static void rdsx_tcp_write_space(struct sock *sk)
{
	rdsx_tcp_send_space(sk->sk_user_data);
}

static void rdsx_tcp_state_change(struct sock *sk)
{
	struct rdsx_tcp_link *tl = sk->sk_user_data;

	rdsx_link_wake(&tl->link);
}

static void rdsx_tcp_sock_tune(struct sock *sk, const struct rdsx_tcp_settings *settings)
{
	tcp_sock_set_nodelay(sk);
	sock_set_keepalive(sk);
	tcp_sock_set_keepidle(sk, RDSX_TCP_KEEPALIVE);
	tcp_sock_set_keepintvl(sk, RDSX_TCP_KEEPALIVE);
	tcp_sock_set_keepcnt(sk, RDSX_TCP_KEEPALIVES);
	/*
	 * TCP sends no keepalives while data is unacknowledged. The user timeout covers
	 * that case, and expires after the same time.
	 */
	tcp_sock_set_user_timeout(sk, RDSX_TCP_SILENCE * MSEC_PER_SEC);

	lock_sock(sk);
	if (settings->sndbuf) {
		WRITE_ONCE(sk->sk_sndbuf, settings->sndbuf);
		sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
	}
	if (settings->rcvbuf) {
		WRITE_ONCE(sk->sk_rcvbuf, settings->rcvbuf);
		sk->sk_userlocks |= SOCK_RCVBUF_LOCK;
	}
	release_sock(sk);
}

void rdsx_tcp_sock_attach(struct rdsx_tcp_link *tl)
{
	struct sock *sk = tl->sock->sk;

	rdsx_tcp_sock_tune(sk, &tl->settings);
	lock_sock(sk);
	tl->saved_data_ready = sk->sk_data_ready;
	tl->saved_write_space = sk->sk_write_space;
	tl->saved_state_change = sk->sk_state_change;
	sk->sk_user_data = tl;
	WRITE_ONCE(sk->sk_data_ready, rdsx_tcp_data_ready);
	WRITE_ONCE(sk->sk_write_space, rdsx_tcp_write_space);
	WRITE_ONCE(sk->sk_state_change, rdsx_tcp_state_change);
	/*
	 * TCP calls sk_write_space() for an ACK only while this bit is set. Only the
	 * callback that we have replaced would clear it, so ours runs for every ACK.
	 */
	set_bit(SOCK_NOSPACE, &tl->sock->flags);
	release_sock(sk);
}

/*
 * On return no callback runs, and TCP acknowledges no more data. What TCP has already
 * received can still be read.
 */
void rdsx_tcp_sock_detach(struct rdsx_tcp_link *tl)
{
	struct sock *sk = tl->sock->sk;

	lock_sock(sk);
	WRITE_ONCE(sk->sk_data_ready, tl->saved_data_ready);
	WRITE_ONCE(sk->sk_write_space, tl->saved_write_space);
	WRITE_ONCE(sk->sk_state_change, tl->saved_state_change);
	sk->sk_user_data = NULL;
	release_sock(sk);
	kernel_sock_shutdown(tl->sock, SHUT_RDWR);
}

static int rdsx_tcp_sock_open(struct rdsx_tcp_link *tl, u16 lport, u16 fport)
{
	const struct rdsx_tuple *addrs = &tl->link.addrs;
	struct sockaddr_storage addr;
	int len, err;

	len = rdsx_addr_export(&addr, &addrs->laddr, lport, addrs->scope);
	err = sock_create_kern(tl->link.net, addr.ss_family, SOCK_STREAM, IPPROTO_TCP, &tl->sock);
	if (err)
		return err;
	rdsx_tcp_sock_attach(tl);
	/* Streams to different peers share a reserved port. */
	if (lport)
		sock_set_reuseaddr(tl->sock->sk);

	/* Bind first, because the peer finds the RDS connection by the stream's addresses. */
	err = kernel_bind(tl->sock, (struct sockaddr_unsized *)&addr, len);
	if (err)
		return err;
	len = rdsx_addr_export(&addr, &addrs->faddr, fport, addrs->scope);
	err = kernel_connect(tl->sock, (struct sockaddr_unsized *)&addr, len, O_NONBLOCK);
	/* The bind has found the address, so this error says that the port is taken. */
	if (err == -EADDRNOTAVAIL && lport)
		return -EADDRINUSE;
	return err == -EINPROGRESS ? 0 : err;
}

/* Starts a non-blocking connect. Even on failure, @tl may have a socket that needs closing. */
int rdsx_tcp_sock_connect(struct rdsx_tcp_link *tl)
{
	int err, tries = RDSX_TCP_NR_RESERVED;
	static atomic_t turn;

	if (!tl->link.joined)
		return rdsx_tcp_sock_open(tl, 0, RDSX_TCP_PORT);
	for (;;) {
		u16 port = (unsigned int)atomic_inc_return(&turn) % RDSX_TCP_NR_RESERVED;

		err = rdsx_tcp_sock_open(tl, RDSX_TCP_RESERVED_MIN + port, RDSX_TCP_JOIN_PORT);
		if (err != -EADDRINUSE || !--tries)
			return err;
		rdsx_tcp_sock_detach(tl);
		sock_release(tl->sock);
		tl->sock = NULL;
	}
}
