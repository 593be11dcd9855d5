// SPDX-License-Identifier: GPL-2.0
/*
 * Helpers for the TCP sockets of links and of the listener. Each is a kernel socket, so it
 * does not keep its namespace alive. A stream is closed with a reset, so that no TCP state
 * outlives the link.
 */
#include "tcp.h"

/* Return: the reason for a link's failure with @err, which is a positive errno or 0. */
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
 * Parses the stream's first header, and leaves it in the socket.
 * Return: 0, -EAGAIN if the header has not arrived, or -EPROTO if it is not an RDS host's.
 */
int rdsx_tcp_sock_peek(struct socket *sock, struct rdsx_tcp_hello *hello)
{
	struct rdsx_header header;
	struct kvec vec = { &header, sizeof(header) };
	struct msghdr msg = {};

	/* Reading an empty socket would clear sk_err, which tells why the link failed. */
	if (skb_queue_empty_lockless(&sock->sk->sk_receive_queue) ||
	    kernel_recvmsg(sock, &msg, &vec, 1, vec.iov_len, MSG_PEEK | MSG_DONTWAIT) !=
	    sizeof(header))
		return -EAGAIN;
	return rdsx_tcp_hello_parse(hello, &header) ? -EPROTO : 0;
}

/*
 * Sends the role header on a stream that has sent nothing yet. A failure is ignored,
 * because the peer copes without the header.
 */
void rdsx_tcp_sock_send_role(struct socket *sock, enum rdsx_tcp_role role)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct rdsx_header header;
	struct kvec vec = { &header, sizeof(header) };

	rdsx_tcp_role_build(&header, role);
	kernel_sendmsg(sock, &msg, &vec, 1, vec.iov_len);
}
