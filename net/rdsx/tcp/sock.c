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

/* Return: how many of @len bytes have arrived, and are now in @data. */
int rdsx_tcp_sock_recv(struct socket *sock, void *data, size_t len, int flags)
{
	struct kvec vec = { data, len };
	struct msghdr msg = {};

	/* Reading an empty socket would clear sk_err, which tells why the link failed. */
	if (skb_queue_empty_lockless(&sock->sk->sk_receive_queue))
		return 0;
	return max(kernel_recvmsg(sock, &msg, &vec, 1, len, flags | MSG_DONTWAIT), 0);
}

/* Takes @len bytes off a stream. Return: 0, -EAGAIN if they have not all arrived, or -EIO. */
int rdsx_tcp_sock_read(struct socket *sock, void *data, size_t len)
{
	if (rdsx_tcp_sock_recv(sock, data, len, MSG_PEEK) < len)
		return -EAGAIN;
	return rdsx_tcp_sock_recv(sock, data, len, 0) < len ? -EIO : 0;
}

/*
 * Parses the stream's first header, and leaves it in the socket.
 * Return: 0, -EAGAIN if the header has not arrived, or -EPROTO if it is not an RDS host's.
 */
int rdsx_tcp_sock_peek(struct socket *sock, struct rdsx_tcp_hello *hello)
{
	struct rdsx_header header;

	if (rdsx_tcp_sock_recv(sock, &header, sizeof(header), MSG_PEEK) < sizeof(header))
		return -EAGAIN;
	return rdsx_tcp_hello_parse(hello, &header) ? -EPROTO : 0;
}

/* Takes the JOIN off a stream. Return: as rdsx_tcp_sock_read() or rdsx_join_parse(). */
int rdsx_tcp_sock_read_join(struct socket *sock, struct rdsx_join *join)
{
	u8 data[RDSX_JOIN_BYTES];

	return rdsx_tcp_sock_read(sock, data, sizeof(data)) ?:
	       rdsx_join_parse(join, data, sizeof(data));
}

/* Sends a few bytes on a stream that has sent no frame yet. Return: 0 if TCP has taken them all. */
int rdsx_tcp_sock_send(struct socket *sock, void *data, size_t len)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec = { data, len };
	int sent = kernel_sendmsg(sock, &msg, &vec, 1, len);

	if (sent == len)
		return 0;
	return sent >= 0 || sent == -EAGAIN ? -ENOMEM : sent;
}

/* A failure is ignored, because the peer copes without the role header. */
void rdsx_tcp_sock_send_role(struct socket *sock, enum rdsx_tcp_role role)
{
	struct rdsx_header header;

	rdsx_tcp_role_build(&header, role);
	rdsx_tcp_sock_send(sock, &header, sizeof(header));
}
