// SPDX-License-Identifier: GPL-2.0
/* Reads the addresses under test from the environment, and checks that they are usable. */
#include <net/if.h>

#include "support.h"

#define CLUSTER_ROCE 0xc0000200		/* 192.0.2.0/24 */
#define CLUSTER_IWARP 0xc6336400	/* 198.51.100.0/24 */
#define CLUSTER_TCP 0xc6120000		/* 198.18.0.0/24 */
#define DEAD_HOST 250
#define TRANSPORTS "0 (IB or RoCE), 1 (iWARP) or 2 (TCP)"

struct config config;

#define bail_out(format, ...) ksft_exit_fail_msg(format "\n", ##__VA_ARGS__)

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
	union address address = { .storage.ss_family = family };
	void *bytes = family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr;
	const char *scope = family == AF_INET6 ? strchr(text, '%') : NULL;

	if (inet_pton(family, scope ? strndupa(text, scope - text) : text, bytes) != 1)
		bail_out("%s is \"%s\", which is not %s", variable, text, meaning);
	if (scope) {
		address.v6.sin6_scope_id = if_nametoindex(scope + 1);
		if (!address.v6.sin6_scope_id)
			bail_out("%s is \"%s\", but there is no such interface", variable, text);
	}
	return address;
}

/* Elsewhere any guess could be a real host, which the cases would then connect to. */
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

static unsigned long number_setting(const char *variable, unsigned long otherwise)
{
	const char *text = getenv(variable);
	unsigned long number;
	char *end;

	if (!text || !*text)
		return otherwise;
	number = strtoul(text, &end, 10);
	if (*end)
		bail_out("%s is \"%s\", which is not a number", variable, text);
	return number;
}

static bool names_a_fabric(void)
{
	return getenv("RDSX_TRANSPORT") || getenv("RDSX_ADDR") || getenv("RDSX_ADDR2") ||
	       getenv("RDSX_ADDR6") || getenv("RDSX_ADDR6_2") || getenv("RDSX_DEAD_ADDR");
}

/* It can be asked before the rest is read. */
bool testing_tcp(void)
{
	return !names_a_fabric() || transport_setting() == RDS_TRANS_TCP;
}

bool testing_intree(void)
{
	const char *value = getenv("RDSX_INTREE");

	return value && !strcmp(value, "1");
}

/* Linux 6.1 does not let a protocol see the options at SOL_SOCKET. */
bool can_refuse_generic_options(void)
{
	return ksft_min_kernel_version(6, 2);
}

static void check_usable(const char *variable, union address address)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0);

	if (fd < 0)
		bail_out("Cannot open an RDS socket (%m): are the modules loaded?");
	if (try_bind(fd, address))
		bail_out("Cannot bind to %s=%s (%m): is it this host's, and its transport loaded?",
			 variable, getenv(variable) ?: "a dummy interface's address");
	close(fd);
}

static void read_fabric(void)
{
	config.addr = address_setting("RDSX_ADDR", AF_INET);
	config.addr2 = address_setting("RDSX_ADDR2", AF_INET);
	config.addr6 = address_setting("RDSX_ADDR6", AF_INET6);
	config.addr6_2 = address_setting("RDSX_ADDR6_2", AF_INET6);
	config.transport = transport_setting();
	config.dead = dead_address();
	config.max_region = number_setting("RDSX_MAX_REGION", MAX_DATAGRAM);
	config.has_atomics = number_setting("RDSX_ATOMICS", config.transport == RDS_TRANS_IB);

	if (same_address(config.addr, config.addr2) || same_address(config.addr6, config.addr6_2))
		bail_out("The two addresses of each family must differ");
	if (same_address(config.dead, config.addr) || same_address(config.dead, config.addr2))
		bail_out("Set RDSX_DEAD_ADDR to an address on the subnet which no host uses");
}

void load_config(void)
{
	if (geteuid())
		bail_out("Run as root: some cases need large buffers or a network namespace");
	if (names_a_fabric())
		read_fabric();
	else
		enter_private_network();

	check_usable("RDSX_ADDR", config.addr);
	check_usable("RDSX_ADDR2", config.addr2);
	check_usable("RDSX_ADDR6", config.addr6);
	check_usable("RDSX_ADDR6_2", config.addr6_2);
	if (testing_tcp() && !access(TCP_LOOPBACK, F_OK) && read_sysctl(TCP_LOOPBACK))
		bail_out("Set net.rds.tcp_loopback to 0, or the cases would not use TCP");
}
