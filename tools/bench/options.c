// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/args.h"
#include "load.h"

static const char usage[] =
"usage: rdsx-load --serve [-P PORT] LOCAL\n"
"       rdsx-load [OPTION...] LOCAL PEER\n"
"\n"
"Measures one load between two RDS addresses. Start the server on PEER's host;\n"
"it takes the load from one client, without authentication, and then exits.\n"
"\n"
"  -s, --size BYTES     of a datagram, 16 to 1m; default 64\n"
"  -d, --depth N        keep N requests outstanding, each answered in kind;\n"
"                       the default, 0, is a one-way stream\n"
"  -p, --pairs N        processes on each side; default 1\n"
"  -b, --batch N        stream with sendmmsg and recvmmsg, N at a time\n"
"  -k, --bulk BYTES     run a stream of such datagrams beside the load\n"
"  -B, --buffer BYTES   socket buffers; default 1m\n"
"  -T, --tcp            use TCP sockets instead of RDS\n"
"  -t, --time TIME      to send for; default 5s\n"
"  -w, --warm-up TIME   to send for before measuring; default 1s\n"
"  -W, --timeout TIME   to wait without progress; default 30s\n"
"  -l, --latency        time each request\n"
"  -c, --counters       print how far this host's RDS counters moved\n"
"  -2, --both           PEER is on this host: be the server too\n"
"  -P, --port PORT      the server's TCP port for set-up; default 18640\n"
"\n"
"Prints a name and a value on each line. Requests and replies both count as\n"
"datagrams, and the time runs until the last has arrived.\n"
"\n"
"Exit status: 0 done, 1 a datagram was lost or wrong, 2 bad usage, 3 cannot set\n"
"up, 4 stalled, 5 the other side failed.\n";

static const struct option longs[] = {
	{ "serve", no_argument, NULL, 'S' },
	{ "size", required_argument, NULL, 's' },
	{ "depth", required_argument, NULL, 'd' },
	{ "pairs", required_argument, NULL, 'p' },
	{ "batch", required_argument, NULL, 'b' },
	{ "bulk", required_argument, NULL, 'k' },
	{ "buffer", required_argument, NULL, 'B' },
	{ "tcp", no_argument, NULL, 'T' },
	{ "time", required_argument, NULL, 't' },
	{ "warm-up", required_argument, NULL, 'w' },
	{ "timeout", required_argument, NULL, 'W' },
	{ "latency", no_argument, NULL, 'l' },
	{ "counters", no_argument, NULL, 'c' },
	{ "both", no_argument, NULL, '2' },
	{ "port", required_argument, NULL, 'P' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const struct options defaults = {
	.plan = { .size = 64, .buffer = 1 << 20 },
	.pairs = 1,
	.port = 18640,
	.warm_up = NSEC_PER_SEC,
	.time = 5 * NSEC_PER_SEC,
	.timeout = 30 * NSEC_PER_SEC,
};

/* Return why the plan cannot be carried out, or NULL. */
const char *plan_fault(const struct plan *plan)
{
	if (plan->size < SIZE_MIN || plan->size > RDS_DATAGRAM_MAX || plan->depth > DEPTH_MAX ||
	    plan->batch > BATCH_MAX || plan->buffer > BUFFER_MAX)
		return "a value is out of range";
	if (plan->batch && (plan->depth || plan->tcp))
		return "--batch goes with neither --depth nor --tcp";
	/* Otherwise both ends could block in sending, with nobody reading. */
	if ((u64)plan->size * (plan->depth ?: 1) > plan->buffer)
		return "--buffer must hold one datagram, or --depth of them";
	return NULL;
}

static void set_load_option(struct options *opts, int opt)
{
	switch (opt) {
	case 's':
		opts->plan.size = arg_size("--size", optarg, SIZE_MIN, RDS_DATAGRAM_MAX);
		break;
	case 'd':
		opts->plan.depth = arg_uint("--depth", optarg, 0, DEPTH_MAX);
		break;
	case 'p':
		opts->pairs = arg_uint("--pairs", optarg, 1, PAIRS_MAX);
		break;
	case 'b':
		opts->plan.batch = arg_uint("--batch", optarg, 1, BATCH_MAX);
		break;
	case 'k':
		opts->bulk_size = arg_size("--bulk", optarg, SIZE_MIN, RDS_DATAGRAM_MAX);
		break;
	case 'B':
		opts->plan.buffer = arg_size("--buffer", optarg, SIZE_MIN, BUFFER_MAX);
		break;
	case 'T':
		opts->plan.tcp = true;
		break;
	}
}

static void set_option(struct options *opts, int opt)
{
	switch (opt) {
	case 't':
		opts->time = arg_time("--time", optarg, false);
		break;
	case 'w':
		opts->warm_up = arg_time("--warm-up", optarg, true);
		break;
	case 'W':
		opts->timeout = arg_time("--timeout", optarg, false);
		break;
	case 'P':
		opts->port = arg_uint("--port", optarg, 1, 65535);
		break;
	case 'l':
		opts->latency = true;
		break;
	case 'c':
		opts->counters = true;
		break;
	case '2':
		opts->both = true;
		break;
	case 'S':
		opts->serve = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(flush_output(STATUS_OK));
	default:
		set_load_option(opts, opt);
	}
}

static void check_options(const struct options *opts)
{
	const char *fault = plan_fault(&opts->plan);

	if (fault)
		die_usage("%s", fault);
	if (opts->bulk_size > opts->plan.buffer)
		die_usage("--buffer must hold one datagram of --bulk");
	if (opts->latency && !opts->plan.depth)
		die_usage("--latency needs --depth");
	if (opts->counters && opts->plan.tcp)
		die_usage("--counters does not go with --tcp");
}

void parse_options(int argc, char **argv, struct options *opts)
{
	int opt;

	*opts = defaults;
	while ((opt = arg_next(argc, argv, "s:d:p:b:k:B:Tt:w:W:lc2P:h", longs)) != -1)
		set_option(opts, opt);
	check_options(opts);

	if (argc - optind != (opts->serve ? 1 : 2))
		die_usage("give LOCAL and PEER, or --serve and LOCAL");
	opts->local = addr_resolve("LOCAL", argv[optind], AF_UNSPEC);
	if (!opts->serve)
		opts->peer = addr_resolve("PEER", argv[optind + 1], opts->local.sa.sa_family);
}
