// SPDX-License-Identifier: GPL-2.0
/* Listening for TCP connections, and making them. */
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "tcp.h"

#define RETRY_DELAY	(50 * NSEC_PER_MSEC)

void tcp_set_nodelay(int fd, int on)
{
	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		die_errno("TCP_NODELAY");
}

static int tcp_socket(const union addr *addr)
{
	int fd = socket(addr->sa.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int on = 1;

	if (fd < 0)
		die_errno("cannot open a TCP socket");
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	tcp_set_nodelay(fd, 1);
	return fd;
}

/* @flags names the arguments that chose @addr. */
int tcp_listen(const char *flags, const union addr *addr)
{
	int fd = tcp_socket(addr);

	if (bind(fd, &addr->sa, addr_len(addr)) || listen(fd, SOMAXCONN))
		die_setup(errno == EADDRINUSE ? "port_in_use" : "system",
			  "cannot listen on %s port %u (%s): %s", addr_str(addr), addr_port(addr),
			  flags, strerror(errno));
	return fd;
}

/* Return -1 if no connection waits. */
int tcp_accept(int listener, union addr *peer)
{
	socklen_t len = sizeof(*peer);
	int fd = accept4(listener, &peer->sa, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		die_errno("cannot accept a control connection");
	return fd;
}

static int await_connection(int fd, u64 deadline, int signals)
{
	struct pollfd fds[] = { { fd, POLLOUT, 0 }, { signals, POLLIN, 0 } };
	socklen_t len = sizeof(int);
	int err;

	if (!poll_until(fds, ARRAY_SIZE(fds), deadline))
		return -ETIMEDOUT;
	if (fds[1].revents)
		return -EINTR;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &len) ? -errno : -err;
}

/*
 * Try once. @from may be NULL, and @signals -1. Return the socket or a negative errno, which is
 * -EINTR if @signals became readable.
 */
int tcp_connect(const union addr *from, const union addr *to, u64 deadline, int signals)
{
	int fd = tcp_socket(to), err;

	if (from && bind(fd, &from->sa, addr_len(from)))
		die_setup("system", "cannot bind to %s: %s", addr_str(from), strerror(errno));
	err = connect(fd, &to->sa, addr_len(to)) ? -errno : 0;
	if (err == -EINPROGRESS)
		err = await_connection(fd, deadline, signals);
	if (err)
		close(fd);
	return err ?: fd;
}

/* Like tcp_connect(), but try until @deadline, so that the two ends may start in either order. */
int tcp_connect_retry(const union addr *from, const union addr *to, u64 deadline, int signals)
{
	struct pollfd stop = { .fd = signals, .events = POLLIN };
	int fd;

	do {
		fd = tcp_connect(from, to, deadline, signals);
		if (fd < 0 && poll_until(&stop, 1, now_ns() + RETRY_DELAY))
			return -EINTR;
	} while (fd < 0 && now_ns() < deadline);
	return fd;
}
