// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "info.h"
#include "lib/args.h"
#include "lib/json.h"

/* A little more than the kernel gives a handshake. */
#define CHECK_TIMEOUT	(12 * NSEC_PER_SEC)

struct options opts = { .count = NEVER, .timeout = CHECK_TIMEOUT, .tos = -1 };

static const char help[] =
"Usage: rdsx-info [OPTION]...\n"
"       rdsx-info -d | --follow | --check [OPTION]... [PEER]\n"
"       rdsx-info --reset [OPTION]... PEER | all\n"
"Show the state of RDS on this host. With no list chosen, show the first eight.\n"
"\n"
"  -c, --counters          event counters\n"
"  -k, --sockets           bound sockets\n"
"  -n, --connections       connections\n"
"  -r, --recv-queue        datagrams received but not read\n"
"  -s, --send-queue        datagrams not yet sent\n"
"  -t, --retransmit-queue  datagrams sent but not acknowledged\n"
"  -T, --tcp               TCP connections\n"
"  -I, --rdma              InfiniBand, RoCE and iWARP connections\n"
"  -d, --details           each connection's peer, credits, queues and resets\n"
"  -p, --processes         bound sockets, with their queues and processes\n"
"  -C, --congested         those of them that are congested\n"
"  -v, --verbose           more columns with -n and -I\n"
"  -w, --watch TIME        show the lists every TIME; -d and -C if none is chosen\n"
"\n"
"Instead of lists:\n"
"      --check             name the first broken step on the way to PEER, and its cure\n"
"  -f, --follow            print each change of a connection's state\n"
"      --reset             reset connections, which then retransmit; needs CAP_NET_ADMIN\n"
"      --prometheus        print counters, connections and sockets as metrics\n"
"\n"
"      --local ADDRESS     only connections from this address; --check: start there\n"
"      --tos TOS           only those with this TOS; --check: use it\n"
"      --transport NAME    only those of this transport\n"
"      --count COUNT       end --watch or --follow after so many rounds or changes\n"
"  -W, --timeout TIME      how long --check waits for PEER (12)\n"
"      --json              print JSON, one object to a line\n"
"  -h, --help              print this help\n"
"\n"
"Exit status: 0 success; 1 a list cannot be read, a step is broken, or nothing was reset;\n"
"2 bad usage; 3 RDS is not available, or this is not permitted.\n";

enum {
	OPT_JSON = 256,
	OPT_CHECK,
	OPT_RESET,
	OPT_PROMETHEUS,
	OPT_LOCAL,
	OPT_TOS,
	OPT_TRANSPORT,
	OPT_COUNT,
};

static const struct option longs[] = {
	{ "counters",		no_argument,		NULL, 'c' },
	{ "sockets",		no_argument,		NULL, 'k' },
	{ "connections",	no_argument,		NULL, 'n' },
	{ "recv-queue",		no_argument,		NULL, 'r' },
	{ "send-queue",		no_argument,		NULL, 's' },
	{ "retransmit-queue",	no_argument,		NULL, 't' },
	{ "tcp",		no_argument,		NULL, 'T' },
	{ "rdma",		no_argument,		NULL, 'I' },
	{ "details",		no_argument,		NULL, 'd' },
	{ "processes",		no_argument,		NULL, 'p' },
	{ "congested",		no_argument,		NULL, 'C' },
	{ "verbose",		no_argument,		NULL, 'v' },
	{ "watch",		required_argument,	NULL, 'w' },
	{ "check",		no_argument,		NULL, OPT_CHECK },
	{ "follow",		no_argument,		NULL, 'f' },
	{ "reset",		no_argument,		NULL, OPT_RESET },
	{ "prometheus",		no_argument,		NULL, OPT_PROMETHEUS },
	{ "local",		required_argument,	NULL, OPT_LOCAL },
	{ "tos",		required_argument,	NULL, OPT_TOS },
	{ "transport",		required_argument,	NULL, OPT_TRANSPORT },
	{ "count",		required_argument,	NULL, OPT_COUNT },
	{ "timeout",		required_argument,	NULL, 'W' },
	{ "json",		no_argument,		NULL, OPT_JSON },
	{ "help",		no_argument,		NULL, 'h' },
	{}
};

static const char * const mode_flags[] = {
	[MODE_PROMETHEUS]	= "--prometheus",
	[MODE_FOLLOW]		= "--follow",
	[MODE_RESET]		= "--reset",
	[MODE_CHECK]		= "--check",
};

static union addr local, peer;
static bool timeout_given;

static void set_mode(enum mode mode)
{
	if (opts.mode && opts.mode != mode)
		die_usage("%s does not go with %s", mode_flags[mode], mode_flags[opts.mode]);
	opts.mode = mode;
}

static void take_option(int opt)
{
	switch (opt) {
	case 'h':
		fputs(help, stdout);
		exit(flush_output(STATUS_OK));
	case 'v':
		opts.verbose = true;
		break;
	case 'w':
		opts.interval = arg_time("--watch", optarg, false);
		break;
	case 'W':
		opts.timeout = arg_time("--timeout", optarg, false);
		timeout_given = true;
		break;
	case 'f':
		set_mode(MODE_FOLLOW);
		break;
	case OPT_CHECK:
		set_mode(MODE_CHECK);
		break;
	case OPT_RESET:
		set_mode(MODE_RESET);
		break;
	case OPT_PROMETHEUS:
		set_mode(MODE_PROMETHEUS);
		break;
	case OPT_LOCAL:
		local = addr_resolve("--local", optarg, AF_UNSPEC);
		opts.local = &local;
		break;
	case OPT_TOS:
		opts.tos = arg_uint("--tos", optarg, 0, 255);
		break;
	case OPT_TRANSPORT:
		opts.transport = transport_parse("--transport", optarg);
		break;
	case OPT_COUNT:
		opts.count = arg_uint("--count", optarg, 1, ~0U);
		break;
	case OPT_JSON:
		json_output = true;
		break;
	default:
		if (!strchr(opts.chosen, opt))
			opts.chosen[strlen(opts.chosen)] = opt;
	}
}

static bool selects_connections(void)
{
	return opts.mode ? opts.mode != MODE_PROMETHEUS : !!strchr(opts.chosen, 'd');
}

/* An option that would do nothing is more likely a mistake than a wish. */
static void check_combination(void)
{
	if (opts.mode && *opts.chosen)
		die_usage("-%c does not go with %s", *opts.chosen, mode_flags[opts.mode]);
	if (opts.mode && opts.interval)
		die_usage("--watch does not go with %s", mode_flags[opts.mode]);
	if (opts.mode == MODE_PROMETHEUS && json_output)
		die_usage("--json does not go with --prometheus");
	if (opts.mode == MODE_CHECK && opts.transport)
		die_usage("--transport does not go with --check");
	if (opts.count != NEVER && !opts.interval && opts.mode != MODE_FOLLOW)
		die_usage("--count needs --watch or --follow");
	if (timeout_given && opts.mode != MODE_CHECK)
		die_usage("--timeout needs --check");
	if ((opts.local || opts.transport || opts.tos >= 0) && !selects_connections())
		die_usage("--local, --tos and --transport need -d, --follow, --reset or --check");
}

static void take_peer(const char *name)
{
	if (opts.mode == MODE_RESET && !strcmp(name, "all"))
		return;
	peer = addr_resolve("PEER", name, opts.local ? local.sa.sa_family : AF_UNSPEC);
	opts.peer = &peer;
}

void options_parse(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, LIST_FLAGS DETAIL_FLAGS "vw:W:fh", longs)) != -1)
		take_option(opt);
	if (!opts.mode && opts.interval && !*opts.chosen)
		strcpy(opts.chosen, "dC");
	check_combination();

	if (optind < argc && selects_connections())
		take_peer(argv[optind++]);
	else if (opts.mode == MODE_RESET)
		die_usage("--reset needs a PEER, or 'all'");
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
}

static bool addr_matches(const union addr *addr, const union addr *wanted)
{
	return !wanted || (addr_same_host(addr, wanted) && addr_scope(addr) == addr_scope(wanted));
}

bool conn_is_selected(const struct conn *conn)
{
	return addr_matches(&conn->local, opts.local) && addr_matches(&conn->remote, opts.peer) &&
	       (opts.tos < 0 || conn_value(conn, TOS) == (u64)opts.tos) &&
	       (!opts.transport || conn_value(conn, TRANSPORT) == opts.transport->type);
}
