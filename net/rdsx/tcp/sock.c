// SPDX-License-Identifier: GPL-2.0
/*
 * A link's socket. It is a kernel socket, so it does not keep its namespace
 * alive; and it is closed with a reset, so nothing of it outlives the link.
 */
#include "tcp.h"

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

void rdsx_tcp_sock_abort(struct socket *sock)
{
	sock_no_linger(sock->sk);
	sock_release(sock);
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
