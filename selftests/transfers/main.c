// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>

#include "transfers.h"

struct options opt = { .port = 6100, .size = 40000, .patience = 60 * NSEC_PER_SEC };

u64 cookies[REGIONS_MAX];
u32 nr_cookies;

static const char help[] =
	"Usage: rdsx-transfers COMMAND [OPTION]... HERE [THERE]\n"
	"A round is a fetch-and-add, a WRITE and a READ on one region, all checked.\n"
	"\n"
	"  own       make a region for each request; when the gate exists, check the bytes\n"
	"            around them all\n"
	"  borrow    ask the owner for a new region, and print its cookie\n"
	"  use       a round on each region, print \"ready\", and go on until the gate exists\n"
	"  queue     a round, print \"ready\", and when the gate exists queue five at once\n"
	"  trespass  print the statuses of operations past the region's end and with a wrong key\n"
	"\n"
	"use and queue end with \"done N dropped N\", and fail on any status but 0 and 3.\n"
	"\n"
	"  -c COOKIE  of a region; use takes several\n"
	"  -s SIZE    of a READ or WRITE, a multiple of 8 (40000)\n"
	"  -W TIME    fail after so long without progress (60)\n"
	"  -g FILE    the gate\n";

static const struct command commands[] = {
	{ "own", 1, run_own }, { "borrow", 2, run_borrow_cookie }, { "use", 2, run_use },
	{ "queue", 2, run_queue }, { "trespass", 2, run_trespass },
};

static void take_option(int option)
{
	switch (option) {
	case 'c':
		if (nr_cookies == REGIONS_MAX)
			die_usage("-c: at most %d cookies", REGIONS_MAX);
		cookies[nr_cookies++] = arg_uint("-c", optarg, 1, ~0ULL);
		break;
	case 's':
		opt.size = arg_size("-s", optarg, sizeof(u64), RDS_DATAGRAM_MAX / 2);
		if (opt.size % sizeof(u64))
			die_usage("-s: %u is no multiple of 8", opt.size);
		break;
	case 'W':
		opt.patience = arg_time("-W", optarg, false);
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
	return run_command_line(argc, argv, "c:s:W:g:h", take_option, commands,
				ARRAY_SIZE(commands));
}
