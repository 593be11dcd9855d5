// SPDX-License-Identifier: GPL-2.0
/* The command line, and what all commands need. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "churn.h"
#include "lib/args.h"

#define BUFFER_SIZE	(512 << 10)
#define BIND_AGAIN_US	200000

struct options opt;

static const char help[] =
	"Usage: rdsx-churn sink [OPTION]... HERE\n"
	"       rdsx-churn steady|burst|zerocopy [OPTION]... HERE SINK\n"
	"Numbered and checked streams. No command has a time limit.\n"
	"\n"
	"  sink      expect each stream once, intact and in order; print when it begins and ends\n"
	"  steady    send a small datagram every 20 ms; at the end, wait for the ACKs\n"
	"  burst     send 100 datagrams, and exit at once\n"
	"  zerocopy  lend buffers to one socket after another, and overwrite each after its\n"
	"            completion or after close\n"
	"\n"
	"  -t NUMBER  the value of SO_RDS_TRANSPORT (0)\n"
	"  -i NUMBER  of the stream (0)\n"
	"  -g FILE    go on until FILE exists\n";

static const struct command {
	const char *name;
	int addresses;
	void (*run)(void);
} commands[] = {
	{ "sink", 1, run_sink }, { "steady", 2, run_steady }, { "burst", 2, run_burst },
	{ "zerocopy", 2, run_zerocopy },
};

/* The socket blocks. A fault may have taken the address, the device or the module for now. */
int open_bound(u16 port)
{
	union addr here = addr_with_port(&opt.here, port);
	int fd = rds_open();

	while (setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &opt.transport, sizeof(opt.transport)) ||
	       bind(fd, &here.sa, addr_len(&here))) {
		if (errno != EADDRNOTAVAIL && errno != ENOPROTOOPT)
			fail("bind to %s: %m", addr_str(&here));
		close(fd);
		usleep(BIND_AGAIN_US);
		fd = rds_open();
	}
	rds_need_buffer(fd, SO_SNDBUF, BUFFER_SIZE);
	rds_need_buffer(fd, SO_RCVBUF, BUFFER_SIZE);
	if (fcntl(fd, F_SETFL, 0))
		die_errno("fcntl");
	return fd;
}

bool gate_exists(void)
{
	return opt.gate && !access(opt.gate, F_OK);
}

static void take_option(int option)
{
	switch (option) {
	case 't':
		opt.transport = arg_uint("-t", optarg, RDS_TRANS_IB, RDS_TRANS_TCP);
		break;
	case 'i':
		opt.stream = arg_uint("-i", optarg, 0, STREAMS_MAX - 1);
		break;
	case 'g':
		opt.gate = optarg;
		break;
	default:
		fputs(help, stdout);
		exit(STATUS_OK);
	}
}

int main(int argc, char **argv)
{
	static const struct option longs[] = { { "help", no_argument, NULL, 'h' }, {} };
	int option;

	while ((option = arg_next(argc, argv, "t:i:g:h", longs)) != -1)
		take_option(option);
	argv += optind;
	argc -= optind;
	setlinebuf(stdout);

	for (size_t i = 0; argc && i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name))
			continue;
		if (argc != 1 + commands[i].addresses)
			die_usage("%s takes %d address(es)", argv[0], commands[i].addresses);
		opt.here = addr_resolve("HERE", argv[1], AF_UNSPEC);
		if (argc > 2) {
			opt.sink = addr_resolve("SINK", argv[2], opt.here.sa.sa_family);
			opt.sink = addr_with_port(&opt.sink, SINK_PORT);
		}
		commands[i].run();
		return flush_output(STATUS_OK);
	}
	die_usage("'%s' is not a command", argc ? argv[0] : "");
}
