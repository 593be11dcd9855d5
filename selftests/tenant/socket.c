// SPDX-License-Identifier: GPL-2.0
/* The socket calls that several commands make. */
#include <errno.h>

#include "tenant.h"

/* More than the smallest receive limit. */
#define CONGESTING_BYTES	4096

int open_at(const struct hosts *hosts, u32 index, u16 port)
{
	union addr addr = host_at(hosts, index, port);

	return open_bound(&addr, 0);
}

void set_option(int fd, int option, int value)
{
	if (setsockopt(fd, SOL_RDS, option, &value, sizeof(value)))
		fail("socket option %#x: %m", option);
}

void set_peer_options(int fd)
{
	set_option(fd, RDSX_PEER_SNDBUF, 65536);
	set_option(fd, RDSX_PEER_MONITOR, 1);
}

/* Return: false if the send fails with @refusal, or with EAGAIN if that is ENOBUFS. */
bool try_send(int fd, const void *data, size_t len, const union addr *to, int refusal)
{
	if (sendto(fd, data, len, MSG_DONTWAIT, &to->sa, addr_len(to)) == (ssize_t)len)
		return true;
	if (errno != refusal && (errno != EAGAIN || refusal != ENOBUFS))
		fail("send to %s: %m", addr_str(to));
	return false;
}

void ping(int fd, const union addr *host)
{
	union addr to = addr_with_port(host, 0);

	send_to(fd, "", 0, &to);
	if (recv(fd, NULL, 0, 0))
		fail("no pong from %s: %m", addr_str(host));
}

union addr dead_peer(u32 index)
{
	static struct hosts dead;

	if (!dead.first.sa.sa_family)
		dead.first = addr_resolve("address", DEAD_RANGE, AF_INET);
	return host_at(&dead, index, opt.port);
}

void queue_for_dead_peer(int fd)
{
	union addr to = dead_peer(0);

	for (int i = 0; i < QUEUED_EACH; i++)
		send_to(fd, "sixteen letters.", 16, &to);
}

/*
 * Sends to @reader, whose receive limit is the smallest, until that fails with ENOBUFS. A pong
 * follows the congestion map that the ping's predecessor caused, so one datagram is usual.
 *
 * Return: the datagrams that were accepted.
 */
u32 congest(int sender, int reader)
{
	static const char data[CONGESTING_BYTES];
	union addr to = addr_of_socket(reader);
	u32 count = 0;

	for (; try_send(sender, data, sizeof(data), &to, ENOBUFS); count++)
		ping(sender, &to);
	if (errno != ENOBUFS)
		fail("after %u datagrams, a send gave '%m'", count);
	return count;
}
