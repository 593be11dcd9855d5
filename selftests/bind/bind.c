// SPDX-License-Identifier: GPL-2.0
/*
 * usage: rdsx-bind [-a LABEL] [-d NETDEV] [-t TRANSPORT] ADDRESS...
 *
 * Binds a socket to each address, and prints its transport or the name of the error.
 *
 *   -a  give the interface alias LABEL each IPv4 address, just before the bind
 *   -d  set SO_BINDTODEVICE
 *   -t  set SO_RDS_TRANSPORT
 */
#include <err.h>
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/rds.h>

static const char *label, *netdev;
static int transport = RDS_TRANS_NONE;

static void set_alias(int fd, const struct sockaddr *addr)
{
	struct ifreq request = { .ifr_addr = *addr };

	strncpy(request.ifr_name, label, IFNAMSIZ - 1);
	if (ioctl(fd, SIOCSIFADDR, &request))
		err(2, "%s", label);
}

static void try_bind(const struct addrinfo *addr)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0), inet = socket(AF_INET, SOCK_DGRAM, 0), chosen;
	socklen_t len = sizeof(chosen);

	if (fd < 0 || inet < 0)
		err(2, "socket");
	if (netdev && setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, netdev, strlen(netdev)))
		err(2, "%s", netdev);
	if (transport != RDS_TRANS_NONE &&
	    setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)))
		err(2, "transport %d", transport);
	if (label)
		set_alias(inet, addr->ai_addr);

	if (bind(fd, addr->ai_addr, addr->ai_addrlen) ||
	    getsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &chosen, &len))
		puts(strerrorname_np(errno));
	else
		printf("%d\n", chosen);
	close(inet);
	close(fd);
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *addr;
	int option;

	while ((option = getopt(argc, argv, "a:d:t:")) != -1) {
		if (option == 'a')
			label = optarg;
		else if (option == 'd')
			netdev = optarg;
		else if (option == 't')
			transport = atoi(optarg);
		else
			return 2;
	}
	for (argv += optind; *argv; argv++) {
		if (getaddrinfo(*argv, NULL, &hints, &addr))
			errx(2, "%s is not an address", *argv);
		try_bind(addr);
		freeaddrinfo(addr);
	}
	return 0;
}
