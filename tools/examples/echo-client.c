// SPDX-License-Identifier: GPL-2.0
/* Sends each TEXT to echo-server as a datagram, and prints what comes back. */
#include <stdio.h>

#include "example.h"

int main(int argc, char **argv)
{
	static char answer[1 << 20];
	int fd, i;

	if (argc < 5)
		errx(2, "usage: echo-client LOCAL-ADDRESS SERVER PORT TEXT...");
	fd = open_client(argv[1], argv[2], argv[3]);

	for (i = 4; i < argc; i++) {
		ssize_t len;

		if (send(fd, argv[i], strlen(argv[i]), 0) < 0)
			err(1, "send");
		/* 0 is an empty datagram, not an end of file. */
		len = recv(fd, answer, sizeof(answer), 0);
		if (len < 0)
			err(1, "recv");
		printf("%.*s\n", (int)len, answer);
	}
	return 0;
}
