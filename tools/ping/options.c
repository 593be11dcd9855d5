// SPDX-License-Identifier: GPL-2.0
/* The command line of rdsx-ping. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/args.h"
#include "lib/json.h"
#include "ping.h"

struct options opts = {
	.count		= NEVER,
	.interval	= NSEC_PER_SEC,
	.timeout	= 5 * NSEC_PER_SEC,
};

static const char help[] =
"Usage: rdsx-ping [OPTION]... HOST\n"
"Ask the kernel of HOST for an answer over RDS.\n"
"\n"
"  -c, --count N        stop after N pings (default: when interrupted)\n"
"  -i, --interval TIME  time between pings (1)\n"
"  -W, --timeout TIME   time to wait for each answer (5)\n"
"  -s, --size SIZE      payload, 0 to 1M (0)\n"
"  -I, --source ADDR    local address (default: from the route to HOST)\n"
"  -Q, --tos N          type of service, 0 to 255 (0)\n"
"  -4, --ipv4           resolve names to IPv4 only\n"
"  -6, --ipv6           resolve names to IPv6 only\n"
"  -q, --quiet          print the summary only\n"
"      --json           print one JSON object a line\n"
"  -h, --help           print this help\n"
"\n"
"TIME is in seconds, or ends in ms or us. SIZE is in bytes, or ends in K or M.\n"
"Exit status: 0 all answered, 1 an answer is missing, 2 bad usage, 3 cannot send.\n";

enum { OPT_JSON = 256 };

static const struct option longs[] = {
	{ "count",	required_argument,	NULL, 'c' },
	{ "interval",	required_argument,	NULL, 'i' },
	{ "timeout",	required_argument,	NULL, 'W' },
	{ "size",	required_argument,	NULL, 's' },
	{ "source",	required_argument,	NULL, 'I' },
	{ "tos",	required_argument,	NULL, 'Q' },
	{ "ipv4",	no_argument,		NULL, '4' },
	{ "ipv6",	no_argument,		NULL, '6' },
	{ "quiet",	no_argument,		NULL, 'q' },
	{ "json",	no_argument,		NULL, OPT_JSON },
	{ "help",	no_argument,		NULL, 'h' },
	{}
};

static int family = AF_UNSPEC;
static const char *source;

static void take_option(int opt)
{
	switch (opt) {
	case 'c':
		opts.count = arg_uint("-c/--count", optarg, 1, ~0U);
		break;
	case 'i':
		opts.interval = arg_time("-i/--interval", optarg, true);
		break;
	case 'W':
		opts.timeout = arg_time("-W/--timeout", optarg, false);
		break;
	case 's':
		opts.size = arg_size("-s/--size", optarg, 0, RDS_DATAGRAM_MAX);
		break;
	case 'I':
		source = optarg;
		break;
	case 'Q':
		opts.tos = arg_uint("-Q/--tos", optarg, 0, 255);
		break;
	case '4':
		family = AF_INET;
		break;
	case '6':
		family = AF_INET6;
		break;
	case 'q':
		opts.quiet = true;
		break;
	case OPT_JSON:
		json_output = true;
		break;
	case 'h':
		fputs(help, stdout);
		exit(flush_output(STATUS_OK));
	}
}

static void find_addresses(void)
{
	int err;

	if (source) {
		opts.source = addr_resolve("-I/--source", source, family);
		opts.dest = addr_resolve("HOST", opts.host, opts.source.sa.sa_family);
		return;
	}
	opts.dest = addr_resolve("HOST", opts.host, family);
	err = addr_route_source(&opts.dest, &opts.source);
	if (err)
		die_setup("no_route", "no route to %s: %s", addr_str(&opts.dest), strerror(-err));
}

void options_parse(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, "c:i:W:s:I:Q:46qh", longs)) != -1)
		take_option(opt);
	if (optind == argc)
		die_usage("HOST is missing");
	if (optind + 1 < argc)
		die_usage("unexpected argument '%s'", argv[optind + 1]);
	opts.host = argv[optind];
	find_addresses();
}
