// SPDX-License-Identifier: GPL-2.0
/* TCP connections, for set-up and for --tcp. */
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "load.h"

#define REDIAL_USEC	50000

static int tcp_bound(const union addr *local, u16 port)
{
	union addr name = addr_with_port(local, port);
	int fd = socket(name.sa.sa_family, SOCK_STREAM, 0);
	int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)))
		die_errno("cannot open a TCP socket");
	if (bind(fd, &name.sa, addr_len(&name)))
		die_setup("system", "cannot bind to %s, TCP port %u: %s", addr_str(&name), port,
			  strerror(errno));
	return fd;
}

int tcp_listen(const union addr *local, u16 port)
{
	int fd = tcp_bound(local, port);

	if (listen(fd, 1))
		die_errno("listen");
	return fd;
}

/* Takes one connection and closes @listener. */
int tcp_accept(int listener, union addr *peer)
{
	socklen_t len = sizeof(*peer);
	int fd = accept(listener, &peer->sa, &len);

	if (fd < 0)
		die_errno("accept");
	close(listener);
	return fd;
}

/* A refusal is tried again, so that the two sides may start in either order. */
int tcp_connect(const union addr *local, const union addr *peer, u64 timeout)
{
	u64 deadline = now_ns() + timeout;

	for (;;) {
		int fd = tcp_bound(local, 0);
		int err = connect(fd, &peer->sa, addr_len(peer)) ? errno : 0;

		if (!err)
			return fd;
		if (err != ECONNREFUSED || now_ns() > deadline)
			die_setup("system", "no 'rdsx-load --serve' answers at %s, port %u: %s",
				  addr_str(peer), addr_port(peer), strerror(err));
		close(fd);
		usleep(REDIAL_USEC);
	}
}

void tcp_set_nodelay(int fd, int on)
{
	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		die_errno("TCP_NODELAY");
}
