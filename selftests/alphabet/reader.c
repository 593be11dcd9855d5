// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what the kernel's msg_zerocopy sends: datagrams that repeat the alphabet. It prints
 * "ready", and then "intact" or "damaged" and the length of each, until it is killed.
 */
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	const struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	static char expected[1 << 17], got[sizeof(expected)];
	/* The sender dies of ENOBUFS, so this port must never be congested. */
	const int limit = 256 << 20;
	struct addrinfo *here;
	int fd;

	if (argc != 3 || getaddrinfo(argv[1], argv[2], &numeric, &here))
		errx(2, "usage: reader ADDRESS PORT");
	for (size_t i = 0; i < sizeof(expected); i++)
		expected[i] = 'a' + i % 26;

	fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
	if (fd < 0)
		err(1, "socket");
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &limit, sizeof(limit)))
		err(1, "SO_RCVBUFFORCE");
	if (bind(fd, here->ai_addr, here->ai_addrlen))
		err(1, "bind");

	setlinebuf(stdout);
	puts("ready");
	for (;;) {
		ssize_t len = recv(fd, got, sizeof(got), 0);

		if (len < 0)
			err(1, "recv");
		printf("%s %zd\n", memcmp(got, expected, len) ? "damaged" : "intact", len);
	}
}
