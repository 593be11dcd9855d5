// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>

#include "tenant.h"

struct options opt = {
	.port = 6000, .size = 64, .count = 1, .ports = 1, .patience = 60 * NSEC_PER_SEC,
};

const char *bystander_kind = "none";

static const char help[] =
	"Usage: rdsx-tenant COMMAND [OPTION]... HERE [THERE]\n"
	"\n"
	"  monitor  print each change of THERE's state, after the time in microseconds\n"
	"  busy     the same, while it pings THERE every 20 ms\n"
	"  unread   sockets that read nothing until the gate exists, and then check what fill sent\n"
	"  fill     send to those sockets; print the bytes acknowledged when that stops rising\n"
	"  connect  queue a datagram for each address from THERE on, until ENOSPC; print how many\n"
	"           were accepted, and cancel them when the gate exists\n"
	"  orphans  send and close, for rdsx-drive's sink, until ENOSPC; print how many\n"
	"  cost     print the instructions of each operation beside the sockets of -k. THERE is\n"
	"           local too, like all from " LOCAL_RANGE " on; " DEAD_RANGE " on has no route\n"
	"\n"
	"  -n COUNT  fill, unread: datagrams for each socket; cost: bystanders;\n"
	"            connect, orphans: stop after so many (1)\n"
	"  -s SIZE   of a datagram (64)\n"
	"  -P COUNT  unread sockets (1)\n"
	"  -p PORT   of the first of those, or of the sink (6000)\n"
	"  -W TIME   fail after so long without progress (60)\n"
	"  -g FILE   the gate; monitor and busy end when it exists\n"
	"  -k KIND   the bystanders: none, queued, options, blocked, blocked-twice, dead-peers,\n"
	"            idle-peers or addresses\n";

static const struct command commands[] = {
	{ "monitor", 2, run_monitor }, { "busy", 2, run_busy }, { "unread", 1, run_unread },
	{ "fill", 2, run_fill }, { "connect", 2, run_connect }, { "orphans", 2, run_orphans },
	{ "cost", 2, run_cost },
};

static void take_option(int option)
{
	switch (option) {
	case 'n':
		opt.count = arg_uint("-n", optarg, 1, 60000);
		break;
	case 's':
		opt.size = arg_size("-s", optarg, 8, RDS_DATAGRAM_MAX);
		break;
	case 'P':
		opt.ports = arg_uint("-P", optarg, 1, 20000);
		break;
	case 'p':
		opt.port = arg_uint("-p", optarg, 2, 40000);
		break;
	case 'W':
		opt.patience = arg_time("-W", optarg, false);
		break;
	case 'g':
		opt.gate = optarg;
		break;
	case 'k':
		bystander_kind = optarg;
		break;
	default:
		fputs(help, stdout);
		exit(STATUS_OK);
	}
}

int main(int argc, char **argv)
{
	return run_command_line(argc, argv, "n:s:P:p:W:g:k:h", take_option, commands,
				ARRAY_SIZE(commands));
}
