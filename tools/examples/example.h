/* SPDX-License-Identifier: GPL-2.0 */
/* What the examples share. Copy it along with them; they need nothing else. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

/* After <netinet/in.h>, so that libc's definitions win. */
#include <linux/rds.h>

/* For a buffer of control messages. */
#define CMSG_ALIGNED __attribute__((aligned(sizeof(size_t))))

/* RDS has the addresses of IPv4 and IPv6, and ports of its own. */
struct address {
	struct sockaddr_storage name;
	socklen_t len;
};

/* getaddrinfo() knows nothing of RDS, but any datagram socket's address will do. */
static inline struct address resolve(const char *host, const char *port, int family)
{
	struct addrinfo *found, hints = { .ai_family = family, .ai_socktype = SOCK_DGRAM };
	int error = getaddrinfo(host, port, &hints, &found);
	struct address address;

	if (error)
		errx(2, "%s port %s: %s", host, port, gai_strerror(error));
	address.len = found->ai_addrlen;
	memcpy(&address.name, found->ai_addr, address.len);
	freeaddrinfo(found);
	return address;
}

/* A client binds too. The address picks the transport, so it cannot be a wildcard. */
static inline int open_bound(const struct address *local)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0);

	if (fd < 0)
		err(1, "socket");
	if (bind(fd, (const struct sockaddr *)&local->name, local->len))
		err(1, "bind");
	return fd;
}

/* Return a socket on a free port of @local_host, whose datagrams go to the server. */
static inline int open_client(const char *local_host, const char *host, const char *port)
{
	struct address local = resolve(local_host, "0", AF_UNSPEC);
	struct address server = resolve(host, port, local.name.ss_family);
	struct timeval patience = { .tv_sec = 30 };
	int fd = open_bound(&local);

	/* This only sets the default destination. */
	if (connect(fd, (struct sockaddr *)&server.name, server.len))
		err(1, "connect");
	/* A datagram for a port that nobody has bound vanishes without an error. */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		err(1, "SO_RCVTIMEO");
	return fd;
}

/* Give @msg one control message. Its msg_control must have room for that. */
static inline void set_control(struct msghdr *msg, int type, const void *data, size_t size)
{
	struct cmsghdr *cmsg = msg->msg_control;

	msg->msg_controllen = CMSG_SPACE(size);
	cmsg->cmsg_level = SOL_RDS;
	cmsg->cmsg_type = type;
	cmsg->cmsg_len = CMSG_LEN(size);
	memcpy(CMSG_DATA(cmsg), data, size);
}

#endif
