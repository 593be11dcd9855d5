// SPDX-License-Identifier: GPL-2.0
/* Calls that make, name and close sockets. */
#include <fcntl.h>
#include <unistd.h>

#include "random.h"

/* Mostly fills a free descriptor; else it closes the socket that was at @fd. */
long call_socket(int fd)
{
	int type = one_in(12) ? ONE_OF(SOCK_DGRAM, SOCK_STREAM, -1) : SOCK_SEQPACKET;
	int flags = ONE_OF(0, SOCK_NONBLOCK, SOCK_NONBLOCK, SOCK_NONBLOCK | SOCK_CLOEXEC);
	int made = socket(AF_RDS, type | flags, one_in(16));

	if (made < 0)
		return -1;
	if (!one_in(4))
		call_bind(made);
	if (one_in(16) || fcntl(fd, F_GETFD) < 0)
		dup2(made, fd);
	return close(made);
}

long call_bind(int fd)
{
	union name name;
	socklen_t len = pick_own_name(&name);

	return bind(fd, pick_pointer(&name), len);
}

long call_connect(int fd)
{
	union name name;
	socklen_t len = pick_destination(fd, &name);

	return connect(fd, pick_pointer(&name), len);
}

long call_getname(int fd)
{
	socklen_t len = pick_size(sizeof(struct sockaddr_in6));
	union name name;

	if (one_in(2))
		return getpeername(fd, pick_pointer(&name), pick_pointer(&len));
	return getsockname(fd, pick_pointer(&name), pick_pointer(&len));
}

long call_close(int fd)
{
	return close(fd);
}

/* With a datagram just sent, so that there is something to linger for. */
long call_close_linger(int fd)
{
	struct linger linger = { .l_onoff = 1, .l_linger = ONE_OF(0, 1, -1) };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger));
	call_sendto(fd);
	return close(fd);
}
