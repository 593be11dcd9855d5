// SPDX-License-Identifier: GPL-2.0
/*
 * A link's socket. It is a kernel socket, so it does not keep its namespace
 * alive; and it is closed with a reset, so nothing of it outlives the link.
 *
 * TCP calls back under the socket's lock, which is also held to change the callbacks.
 */
#include "tcp.h"

/* In seconds, and the same as in the kernel's RDS. */
#define RDSX_TCP_KEEPALIVE	5
#define RDSX_TCP_KEEPALIVES	5
#define RDSX_TCP_SILENCE	((RDSX_TCP_KEEPALIVES + 1) * RDSX_TCP_KEEPALIVE)

/* @err is positive. */
enum rdsx_reason rdsx_tcp_sock_reason(int err)
{
	switch (err) {
	case 0:
	case EPIPE:
	case ECONNRESET:
		return RDSX_REASON_DISCONNECTED;
	case ECONNREFUSED:
		return RDSX_REASON_NO_LISTENER;
	case ENETDOWN:
	case ENETUNREACH:
	case EHOSTDOWN:
	case EHOSTUNREACH:
	case EACCES:
	case EINVAL:
		return RDSX_REASON_NO_ROUTE;
	case EADDRNOTAVAIL:
	case ENODEV:
		return RDSX_REASON_NO_DEVICE;
	case ETIMEDOUT:
		return RDSX_REASON_SILENT;
	case ENOMEM:
	case ENOBUFS:
		return RDSX_REASON_NO_MEMORY;
	default:
		return RDSX_REASON_IO_ERROR;
	}
}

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

void rdsx_tcp_sock_abort(struct socket *sock)
{
	sock_no_linger(sock->sk);
	sock_release(sock);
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

/*
 * Reads the stream's first header, and leaves it there.
 * Return: 0, -EAGAIN if it has not come, or -EPROTO if it is not that of an RDS host.
 */
int rdsx_tcp_sock_peek(struct socket *sock, struct rdsx_tcp_hello *hello)
{
	struct rdsx_header header;
	struct kvec vec = { &header, sizeof(header) };
	struct msghdr msg = {};

	/* A read of an empty socket would take its error away. */
	if (skb_queue_empty_lockless(&sock->sk->sk_receive_queue) ||
	    kernel_recvmsg(sock, &msg, &vec, 1, vec.iov_len, MSG_PEEK | MSG_DONTWAIT) !=
	    sizeof(header))
		return -EAGAIN;
	return rdsx_tcp_hello_parse(hello, &header) ? -EPROTO : 0;
}

/* For a stream that has sent nothing. The peer copes without the header, so this may fail. */
void rdsx_tcp_sock_send_role(struct socket *sock, enum rdsx_tcp_role role)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct rdsx_header header;
	struct kvec vec = { &header, sizeof(header) };

	rdsx_tcp_role_build(&header, role);
	kernel_sendmsg(sock, &msg, &vec, 1, vec.iov_len);
}
