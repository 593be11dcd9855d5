// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/args.h"
#include "lib/json.h"
#include "path.h"

#define HOSTS_FILE	"/etc/rdsx/hosts"
#define DRAIN_TIMEOUT	(10 * NSEC_PER_SEC)

struct options opts = { .file = HOSTS_FILE, .count = NEVER, .timeout = DRAIN_TIMEOUT };

static const char help[] =
"Usage: rdsx-path load [-n] [FILE]\n"
"       rdsx-path [show] [--json]\n"
"       rdsx-path monitor [--json] [--count COUNT]\n"
"       rdsx-path drain [-W TIME] ADDRESS\n"
"       rdsx-path undrain ADDRESS\n"
"Let connections use every network between two hosts.\n"
"\n"
"  load     apply FILE (" HOSTS_FILE "; - is standard input), all or nothing.\n"
"           A line has the addresses of one host. An empty file turns paths off.\n"
"  show     list the loaded hosts, and the paths to them\n"
"  monitor  print each change of a path's state\n"
"  drain    move connections off a local address, and wait until they have left\n"
"  undrain  let them return\n"
"\n"
"  -n, --dry-run       only look for mistakes in FILE\n"
"  -W, --timeout TIME  how long drain waits (10)\n"
"      --count COUNT   end monitor after so many changes\n"
"      --json          print JSON, one object to a line\n"
"  -h, --help          print this help\n"
"\n"
"Exit status: 0 success; 1 FILE or ADDRESS was refused, or a connection could not move;\n"
"2 bad usage; 3 rdsx is not available, or this is not permitted.\n";

enum { OPT_JSON = 256, OPT_COUNT };

static const struct option longs[] = {
	{ "dry-run",	no_argument,		NULL, 'n' },
	{ "timeout",	required_argument,	NULL, 'W' },
	{ "count",	required_argument,	NULL, OPT_COUNT },
	{ "json",	no_argument,		NULL, OPT_JSON },
	{ "help",	no_argument,		NULL, 'h' },
	{}
};

static const char * const commands[] = {
	[CMD_SHOW]	= "show",
	[CMD_LOAD]	= "load",
	[CMD_MONITOR]	= "monitor",
	[CMD_DRAIN]	= "drain",
	[CMD_UNDRAIN]	= "undrain",
};

static bool timeout_given;

static void take_option(int opt)
{
	switch (opt) {
	case 'h':
		fputs(help, stdout);
		exit(flush_output(STATUS_OK));
	case 'n':
		opts.dry_run = true;
		break;
	case 'W':
		opts.timeout = arg_time("--timeout", optarg, true);
		timeout_given = true;
		break;
	case OPT_COUNT:
		opts.count = arg_uint("--count", optarg, 1, ~0U);
		break;
	case OPT_JSON:
		json_output = true;
		break;
	}
}

/* An option that would do nothing is more likely a mistake than a wish. */
static void check_combination(void)
{
	if (opts.dry_run && opts.command != CMD_LOAD)
		die_usage("--dry-run needs load");
	if (timeout_given && opts.command != CMD_DRAIN)
		die_usage("--timeout needs drain");
	if (opts.count != NEVER && opts.command != CMD_MONITOR)
		die_usage("--count needs monitor");
	if (json_output && opts.command != CMD_SHOW && opts.command != CMD_MONITOR)
		die_usage("--json needs show or monitor");
}

void options_parse(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, "nW:h", longs)) != -1)
		take_option(opt);
	if (optind < argc)
		opts.command = arg_choice("command", argv[optind++], commands,
					  ARRAY_SIZE(commands));
	check_combination();

	if (opts.command == CMD_LOAD && optind < argc)
		opts.file = argv[optind++];
	if (opts.command == CMD_DRAIN || opts.command == CMD_UNDRAIN) {
		if (optind == argc)
			die_usage("%s needs an ADDRESS of this host", commands[opts.command]);
		opts.addr = addr_resolve("ADDRESS", argv[optind++], AF_UNSPEC);
	}
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
}
