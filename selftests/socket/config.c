// SPDX-License-Identifier: GPL-2.0
/* Reads the addresses under test from the environment, and checks that they are usable. */
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>

#include "support.h"

#define CLUSTER_ROCE 0xc0000200		/* 192.0.2.0/24 */
#define CLUSTER_IWARP 0xc6336400	/* 198.51.100.0/24 */
#define CLUSTER_TCP 0xc6120000		/* 198.18.0.0/24 */
#define DEAD_HOST 250
#define TRANSPORTS "0 (IB or RoCE), 1 (iWARP) or 2 (TCP)"

struct config config;

void bail_out(const char *format, ...)
{
	va_list args;

	fputs("Bail out! ", stdout);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	exit(2);
}

static const char *setting(const char *variable, const char *meaning)
{
	const char *text = getenv(variable);

	if (!text || !*text)
		bail_out("Set %s to %s; see --help", variable, meaning);
	return text;
}

static union address address_setting(const char *variable, int family)
{
	const char *meaning = family == AF_INET ? "an IPv4 address" : "an IPv6 address";
	const char *text = setting(variable, meaning);
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_family = family }, *found;
	union address address = {};

	if (getaddrinfo(text, NULL, &hints, &found))
		bail_out("%s is \"%s\", which is not %s", variable, text, meaning);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

/* Elsewhere any guess could be a real host, which the cases would then dial. */
static union address dead_address(void)
{
	in_addr_t subnet = ntohl(config.addr.v4.sin_addr.s_addr) & 0xffffff00;
	union address dead = config.addr;

	if (getenv("RDSX_DEAD_ADDR") ||
	    (subnet != CLUSTER_ROCE && subnet != CLUSTER_IWARP && subnet != CLUSTER_TCP))
		return address_setting("RDSX_DEAD_ADDR", AF_INET);
	dead.v4.sin_addr.s_addr = htonl(subnet | DEAD_HOST);
	return dead;
}

static int transport_setting(void)
{
	const char *text = setting("RDSX_TRANSPORT", TRANSPORTS);

	if (*text < '0' || *text > '2' || text[1])
		bail_out("RDSX_TRANSPORT is \"%s\", not " TRANSPORTS, text);
	return *text - '0';
}

/* It can be asked before the rest is read. */
bool testing_tcp(void)
{
	const char *text = getenv("RDSX_TRANSPORT");

	return text && atoi(text) == RDS_TRANS_TCP;
}

static void check_usable(const char *variable, union address address)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0);

	if (fd < 0)
		bail_out("Cannot open an RDS socket (%m): are the modules loaded?");
	if (try_bind(fd, address))
		bail_out("Cannot bind to %s=%s (%m): is it this host's, and its transport loaded?",
			 variable, getenv(variable));
	close(fd);
}

void load_config(void)
{
	config.addr = address_setting("RDSX_ADDR", AF_INET);
	config.addr2 = address_setting("RDSX_ADDR2", AF_INET);
	config.addr6 = address_setting("RDSX_ADDR6", AF_INET6);
	config.addr6_2 = address_setting("RDSX_ADDR6_2", AF_INET6);
	config.transport = transport_setting();
	config.dead = dead_address();

	if (same_address(config.addr, config.addr2) || same_address(config.addr6, config.addr6_2))
		bail_out("The two addresses of each family must differ");
	if (same_address(config.dead, config.addr) || same_address(config.dead, config.addr2))
		bail_out("Set RDSX_DEAD_ADDR to an address on the subnet which no host uses");
	if (geteuid())
		bail_out("Run as root: some cases need large buffers or a network namespace");

	check_usable("RDSX_ADDR", config.addr);
	check_usable("RDSX_ADDR2", config.addr2);
	check_usable("RDSX_ADDR6", config.addr6);
	check_usable("RDSX_ADDR6_2", config.addr6_2);
}

int read_sysctl(const char *path)
{
	FILE *file = fopen(path, "r");
	int value;

	EXPECT(file);
	EXPECT_EQ(fscanf(file, "%d", &value), 1);
	fclose(file);
	return value;
}
