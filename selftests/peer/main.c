// SPDX-License-Identifier: GPL-2.0
/*
 * usage: bad-peer roce|iwarp LOCAL HOST [BYSTANDER CONTROL-ADDRESS CONTROL-PORT]
 *        bad-peer -p roce|iwarp|tcp LOCAL HOST BYSTANDER CONTROL-ADDRESS CONTROL-PORT
 *
 * Speaks RDS from user space to the modules at HOST, rightly and wrongly, and
 * prints TAP. The long form needs a witness on that host. The short form runs
 * the case that sits out the handshake's timeout, and can run beside it.
 * With -p it runs the cases of paths, JOIN and transfers by the CPU. Then the
 * host's hosts file must list HOST and BYSTANDER, but not LOCAL.
 */
#include <err.h>
#include <stdlib.h>

#include "peer.h"

#define SILENT_TOS	255

#define USAGE \
	"usage: bad-peer roce|iwarp LOCAL HOST [BYSTANDER CONTROL-ADDRESS PORT]\n" \
	"       bad-peer -p roce|iwarp|tcp LOCAL HOST BYSTANDER CONTROL-ADDRESS PORT"

/* The TOS names a connection, so each case has a new one. 0 is the bystander's. */
static void begin_witnessed(struct link *link)
{
	link_init(link, case_number());
	witness_reset(link->request.tos);
}

static void begin_silent(struct link *link)
{
	link_init(link, SILENT_TOS);
}

int main(int argc, char **argv)
{
	const struct test *witnessed[] = {
		good_tests, malformed_tests, refused_tests, greedy_tests, NULL
	};
	const struct test *silent[] = { silent_tests, NULL };
	const struct test *rdma_paths[] = { join_tests, transfer_tests, NULL };
	const struct test *tcp_paths[] = { join_tests, stream_tests, transfer_tests, NULL };
	bool paths = argc == 8 && !strcmp(argv[1], "-p");

	argc -= paths;
	argv += paths;
	if (argc != 4 && argc != 7)
		errx(2, USAGE);
	setup.iwarp = !strcmp(argv[1], "iwarp");
	setup.tcp = paths && !strcmp(argv[1], "tcp");
	if (!setup.iwarp && !setup.tcp && strcmp(argv[1], "roce"))
		errx(2, USAGE);
	setup.local = parse_addr(argv[2], 0);
	setup.host = parse_addr(argv[3], setup.tcp ? JOIN_PORT : CM_PORT);

	if (argc == 4) {
		run_tests(silent, begin_silent);
	} else {
		struct sockaddr_in control = parse_addr(argv[5], atoi(argv[6]));

		setup.bystander = parse_addr(argv[4], 0).sin_addr;
		witness_connect(&control);
		run_tests(!paths ? witnessed : setup.tcp ? tcp_paths : rdma_paths, begin_witnessed);
	}
}
