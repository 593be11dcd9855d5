// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching a link to its socket, whose callbacks then drive it. TCP calls back
 * under the socket's lock, which is also held to change the callbacks.
 */
#include "tcp.h"

/* In seconds, and the same as in the kernel's RDS. */
#define RDSX_TCP_KEEPALIVE	5
#define RDSX_TCP_KEEPALIVES	5
#define RDSX_TCP_SILENCE	((RDSX_TCP_KEEPALIVES + 1) * RDSX_TCP_KEEPALIVE)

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
	/* Keepalives rest while data is unacknowledged. This gives up as soon as they would. */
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
	/* Only the callback that we replace would clear this, so we hear of every ACK. */
	set_bit(SOCK_NOSPACE, &tl->sock->flags);
	release_sock(sk);
}

/* Afterwards no callback runs, and TCP acknowledges nothing more. What it has can be read. */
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

/* Begins to connect. On failure too, the link may have a socket afterwards. */
int rdsx_tcp_sock_connect(struct rdsx_tcp_link *tl)
{
	const struct rdsx_tuple *tuple = &tl->link.tuple;
	struct sockaddr_storage addr;
	int len, err;

	len = rdsx_addr_export(&addr, &tuple->laddr, 0, tuple->scope);
	err = sock_create_kern(tl->link.net, addr.ss_family, SOCK_STREAM, IPPROTO_TCP, &tl->sock);
	if (err)
		return err;
	rdsx_tcp_sock_attach(tl);

	/* The addresses of the stream are what tells the peer whose connection it is. */
	err = kernel_bind(tl->sock, (struct sockaddr_unsized *)&addr, len);
	if (err)
		return err;
	len = rdsx_addr_export(&addr, &tuple->faddr, RDSX_TCP_PORT, tuple->scope);
	err = kernel_connect(tl->sock, (struct sockaddr_unsized *)&addr, len, O_NONBLOCK);
	return err == -EINPROGRESS ? 0 : err;
}
