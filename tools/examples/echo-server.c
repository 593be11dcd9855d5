// SPDX-License-Identifier: GPL-2.0
/* Sends each datagram back. One socket serves every client, and accepts nothing. */
#include <stdio.h>

#include "example.h"

int main(int argc, char **argv)
{
	static char data[1 << 20];
	struct address local;
	int fd;

	if (argc != 3)
		errx(2, "usage: echo-server ADDRESS PORT");
	local = resolve(argv[1], argv[2], AF_UNSPEC);
	fd = open_bound(&local);
	puts("ready");
	fflush(stdout);

	for (;;) {
		struct sockaddr_storage client;
		struct sockaddr *name = (struct sockaddr *)&client;
		socklen_t name_len = sizeof(client);
		ssize_t len = recvfrom(fd, data, sizeof(data), 0, name, &name_len);

		if (len < 0)
			err(1, "recvfrom");
		/* Without the flag, a client that does not read would hold up all others. */
		if (sendto(fd, data, len, MSG_DONTWAIT, name, name_len) < 0)
			warn("sendto");
	}
}
