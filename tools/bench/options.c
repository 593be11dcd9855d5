// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <linux/tipc.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/args.h"
#include "load.h"

#define BUSY_POLL_MAX	1000000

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
"  -x, --transfer KIND  keep --depth RDMA transfers of --size outstanding: read\n"
"                       or write, on one region of the server; or region, where\n"
"                       each request brings a region for the server to write\n"
"  -H, --huge           ask for transparent huge pages for the transfers\n"
"  -T, --tcp            use TCP sockets instead of RDS\n"
"  -I, --tipc           use TIPC's SOCK_SEQPACKET, up to 66000 bytes\n"
"  -u, --busy-poll US   busy poll for so many microseconds before sleeping,\n"
"                       with SO_PREFER_BUSY_POLL; needs CAP_NET_ADMIN\n"
"  -e, --epoll          wait in epoll_wait before each receiving call\n"
"  -t, --time TIME      to send for; default 5s\n"
"  -w, --warm-up TIME   to send for before measuring; default 1s\n"
"  -W, --timeout TIME   to wait without progress; default 30s\n"
"  -l, --latency        time each request\n"
"  -c, --counters       print how far this host's RDS counters moved\n"
"  -C, --perf-control DIR  enable perf only while measuring; give perf\n"
"                       -D -1 --control fifo:DIR/control,DIR/ack\n"
"  -2, --both           PEER is on this host: be the server too\n"
"  -P, --port PORT      the server's TCP port for set-up; default 18640\n"
"\n"
"Prints a name and a value on each line. Requests and replies both count as\n"
"datagrams, but a transfer with its datagrams counts as one. The time runs until\n"
"the last has arrived.\n"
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
	{ "tipc", no_argument, NULL, 'I' },
	{ "transfer", required_argument, NULL, 'x' },
	{ "huge", no_argument, NULL, 'H' },
	{ "busy-poll", required_argument, NULL, 'u' },
	{ "epoll", no_argument, NULL, 'e' },
	{ "perf-control", required_argument, NULL, 'C' },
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

static const char * const transfers[] = { "read", "write", "region" };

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
	    plan->batch > BATCH_MAX || plan->buffer > BUFFER_MAX ||
	    plan->protocol > PROTOCOL_TIPC || plan->transfer > TRANSFER_REGION ||
	    plan->busy_poll > BUSY_POLL_MAX)
		return "a value is out of range";
	if (plan->batch && (plan->depth || plan->protocol != PROTOCOL_RDS))
		return "--batch goes with none of --depth, --tcp and --tipc";
	if (plan->protocol == PROTOCOL_TIPC && plan->size > TIPC_MAX_USER_MSG_SIZE)
		return "--size is too large for --tipc";
	if (plan->transfer && (!plan->depth || plan->protocol != PROTOCOL_RDS || plan->size % 8))
		return "--transfer needs RDS, --depth, and a --size that is a multiple of 8";
	if (plan->huge && !plan->transfer)
		return "--huge needs --transfer";
	/* Otherwise both ends could block in sending, with nobody reading. */
	if ((u64)(plan->transfer ? SIZE_MIN : plan->size) * (plan->depth ?: 1) > plan->buffer)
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
		opts->plan.protocol = PROTOCOL_TCP;
		break;
	case 'I':
		opts->plan.protocol = PROTOCOL_TIPC;
		break;
	case 'x':
		opts->plan.transfer = TRANSFER_READ + arg_choice("--transfer", optarg, transfers,
								 ARRAY_SIZE(transfers));
		break;
	case 'H':
		opts->plan.huge = true;
		break;
	case 'u':
		opts->plan.busy_poll = arg_uint("--busy-poll", optarg, 0, BUSY_POLL_MAX);
		break;
	case 'e':
		opts->plan.epoll = true;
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
	case 'C':
		opts->perf_control = optarg;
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
	if (opts->counters && opts->plan.protocol != PROTOCOL_RDS)
		die_usage("--counters goes with neither --tcp nor --tipc");
}

void parse_options(int argc, char **argv, struct options *opts)
{
	int opt;

	*opts = defaults;
	while ((opt = arg_next(argc, argv, "s:d:p:b:k:B:TIx:Hu:et:w:W:lcC:2P:h", longs)) != -1)
		set_option(opts, opt);
	check_options(opts);

	if (argc - optind != (opts->serve ? 1 : 2))
		die_usage("give LOCAL and PEER, or --serve and LOCAL");
	opts->local = addr_resolve("LOCAL", argv[optind], AF_UNSPEC);
	if (!opts->serve)
		opts->peer = addr_resolve("PEER", argv[optind + 1], opts->local.sa.sa_family);
}
