// SPDX-License-Identifier: GPL-2.0
/* The command line of rdsx-stress. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/args.h"
#include "lib/json.h"
#include "stress.h"

#define NODES_MAX	1024
#define WORKERS_MAX	256
#define FLOWS_MAX	(1U << 22)
#define DEPTH_MAX	65536
#define COUNT_MAX	(1ULL << 39)
#define BUFFER_MAX	(1U << 29)
#define DEFAULT_PORT	4021
#define DEFAULT_RDMA	(64U << 10)
#define DEFAULT_TIME	(10 * NSEC_PER_SEC)

struct options opts = {
	.jobs		= 1,
	.senders	= 1,
	.receivers	= 1,
	.depth		= 4,
	.request	= { 1024, 1024 },
	.reply		= { 256, 256 },
	.offset		= NEVER,
	.spoil		= NEVER,
	.count		= NEVER,
	.stall_timeout	= 30 * NSEC_PER_SEC,
	.join_timeout	= 60 * NSEC_PER_SEC,
	.seed		= 1,
};

const char * const rdma_mode_names[] = {
	[RDMA_READ] = "read", [RDMA_WRITE] = "write", [RDMA_MIXED] = "mixed",
	[RDMA_ATOMIC] = "atomic",
};

static const char * const region_names[] = { "once", "reuse" };

static const char help[] =
"Usage: rdsx-stress [OPTION]... NODE[/send|/recv][@NETWORK]...\n"
"       rdsx-stress --stop --control ADDR [--port N]\n"
"Run a load of RDS datagrams among the NODEs, and check every one.\n"
"Give the same command on each host: it plays the NODEs that are its addresses.\n"
"Each sender of a job has a flow to each receiver of that job on every other NODE.\n"
"A NODE/send has only senders, and a NODE/recv only receivers.\n"
"Flows join only NODEs with the same @NETWORK, which is any word, or with none.\n"
"\n"
"  -j, --jobs N              jobs on each node (1)\n"
"  -S, --senders N           senders in each job (1)\n"
"  -R, --receivers N         receivers in each job (1)\n"
"  -s, --size SIZE[-SIZE]    of a request, 0 to 1M (1024)\n"
"  -a, --reply SIZE[-SIZE]   of a reply (256)\n"
"      --sweep               take every size of a range in turn, not at random\n"
"  -d, --depth N             unanswered requests on each flow (4)\n"
"  -o, --one-way             no replies: receivers send nothing at all\n"
"  -m, --rdma MODE           each request offers a region, for the receiver to\n"
"                            'read', 'write', or read and then write: 'mixed';\n"
"                            or to change with an 'atomic'\n"
"  -D, --rdma-size SIZE[-SIZE]  of a READ or WRITE, 1 to 1M (64K)\n"
"      --regions once|reuse  map one with each request, or keep them (once)\n"
"      --offset BYTES        where in a page RDMA buffers start, 0 to 4095 (varies)\n"
"      --spoil N             try the check: damage the RDMA data of request N\n"
"  -c, --count N             stop after N requests on each flow\n"
"  -T, --duration TIME       stop after TIME; 0 for never (10, or 0 with -c)\n"
"  -W, --stall-timeout TIME  fail when a flow stands still for TIME (30)\n"
"  -Q, --tos N               type of service, 0 to 255 (0)\n"
"      --seed N              chooses sizes and contents (1)\n"
"      --sndbuf SIZE         send limit of each socket (default: to fit the load)\n"
"      --rcvbuf SIZE         receive limit, likewise\n"
"  -C, --control ADDR        the first NODE's host, for TCP (default: that NODE)\n"
"  -p, --port N              its TCP port (4021)\n"
"      --join-timeout TIME   time for all nodes to start (60)\n"
"  -I, --local NODE          play only this NODE; may be repeated\n"
"      --stop                make a run stop, as SIGINT or SIGTERM does\n"
"  -q, --quiet               print no line each second\n"
"      --json                print one JSON object a line\n"
"  -h, --help                print this help\n"
"\n"
"A run that stops still waits for all that was sent, and checks it.\n"
"TIME is in seconds, or ends in ms or us. SIZE is in bytes, or ends in K or M.\n"
"Exit status: 0 passed, 1 a check failed, 2 bad usage, 3 cannot use RDS here,\n"
"4 stalled, 5 another process did not join or is gone.\n";

enum {
	OPT_JSON = 256, OPT_SEED, OPT_SNDBUF, OPT_RCVBUF, OPT_JOIN_TIMEOUT, OPT_STOP, OPT_REGIONS,
	OPT_SPOIL, OPT_SWEEP, OPT_OFFSET,
};

static const struct option longs[] = {
	{ "jobs",		required_argument,	NULL, 'j' },
	{ "senders",		required_argument,	NULL, 'S' },
	{ "receivers",		required_argument,	NULL, 'R' },
	{ "size",		required_argument,	NULL, 's' },
	{ "reply",		required_argument,	NULL, 'a' },
	{ "sweep",		no_argument,		NULL, OPT_SWEEP },
	{ "depth",		required_argument,	NULL, 'd' },
	{ "one-way",		no_argument,		NULL, 'o' },
	{ "rdma",		required_argument,	NULL, 'm' },
	{ "rdma-size",		required_argument,	NULL, 'D' },
	{ "regions",		required_argument,	NULL, OPT_REGIONS },
	{ "offset",		required_argument,	NULL, OPT_OFFSET },
	{ "spoil",		required_argument,	NULL, OPT_SPOIL },
	{ "count",		required_argument,	NULL, 'c' },
	{ "duration",		required_argument,	NULL, 'T' },
	{ "stall-timeout",	required_argument,	NULL, 'W' },
	{ "tos",		required_argument,	NULL, 'Q' },
	{ "seed",		required_argument,	NULL, OPT_SEED },
	{ "sndbuf",		required_argument,	NULL, OPT_SNDBUF },
	{ "rcvbuf",		required_argument,	NULL, OPT_RCVBUF },
	{ "control",		required_argument,	NULL, 'C' },
	{ "port",		required_argument,	NULL, 'p' },
	{ "join-timeout",	required_argument,	NULL, OPT_JOIN_TIMEOUT },
	{ "local",		required_argument,	NULL, 'I' },
	{ "stop",		no_argument,		NULL, OPT_STOP },
	{ "quiet",		no_argument,		NULL, 'q' },
	{ "json",		no_argument,		NULL, OPT_JSON },
	{ "help",		no_argument,		NULL, 'h' },
	{}
};

static const char *control;
static const char *needs_rdma;	/* a flag that was given */
static u16 port = DEFAULT_PORT;
static const char *locals[NODES_MAX];
static size_t nr_locals;

static struct range arg_range(const char *flag, const char *text, u32 least)
{
	const char *dash = strchr(text, '-');
	struct range range;
	char low[32];

	if (!dash || dash == text || !dash[1]) {
		range.min = arg_size(flag, text, least, RDS_DATAGRAM_MAX);
		range.max = range.min;
		return range;
	}
	snprintf(low, sizeof(low), "%.*s", (int)(dash - text), text);
	range.min = arg_size(flag, low, least, RDS_DATAGRAM_MAX);
	range.max = arg_size(flag, dash + 1, least, RDS_DATAGRAM_MAX);
	if (range.min > range.max)
		die_usage("%s: '%s' ends below its start", flag, text);
	return range;
}

static void take_load_option(int opt)
{
	switch (opt) {
	case 'j':
		opts.jobs = arg_uint("-j/--jobs", optarg, 1, WORKERS_MAX);
		break;
	case 'S':
		opts.senders = arg_uint("-S/--senders", optarg, 1, WORKERS_MAX);
		break;
	case 'R':
		opts.receivers = arg_uint("-R/--receivers", optarg, 1, WORKERS_MAX);
		break;
	case 's':
		opts.request = arg_range("-s/--size", optarg, 0);
		break;
	case 'a':
		opts.reply = arg_range("-a/--reply", optarg, 0);
		break;
	case OPT_SWEEP:
		opts.sweep = true;
		break;
	case 'd':
		opts.depth = arg_uint("-d/--depth", optarg, 1, DEPTH_MAX);
		break;
	case 'o':
		opts.one_way = true;
		break;
	case 'm':
		opts.rdma = arg_choice("-m/--rdma", optarg, rdma_mode_names,
				       ARRAY_SIZE(rdma_mode_names));
		break;
	case 'D':
		needs_rdma = "-D/--rdma-size";
		opts.rdma_size = arg_range(needs_rdma, optarg, 1);
		break;
	case OPT_REGIONS:
		needs_rdma = "--regions";
		opts.reuse_regions = arg_choice(needs_rdma, optarg, region_names,
						ARRAY_SIZE(region_names));
		break;
	case OPT_OFFSET:
		needs_rdma = "--offset";
		opts.offset = arg_uint(needs_rdma, optarg, 0, OFFSETS - 1);
		break;
	case 'c':
		opts.count = arg_uint("-c/--count", optarg, 1, COUNT_MAX);
		break;
	case 'T':
		opts.duration = arg_time("-T/--duration", optarg, true) ?: NEVER;
		break;
	case 'W':
		opts.stall_timeout = arg_time("-W/--stall-timeout", optarg, false);
		break;
	case OPT_SEED:
		opts.seed = arg_uint("--seed", optarg, 0, ~0ULL);
		break;
	}
}

static void take_option(int opt)
{
	switch (opt) {
	case 'Q':
		opts.tos = arg_uint("-Q/--tos", optarg, 0, 255);
		break;
	case OPT_SNDBUF:
		opts.sndbuf = arg_size("--sndbuf", optarg, 1, BUFFER_MAX);
		break;
	case OPT_RCVBUF:
		opts.rcvbuf = arg_size("--rcvbuf", optarg, 1, BUFFER_MAX);
		break;
	case 'C':
		control = optarg;
		break;
	case 'p':
		port = arg_uint("-p/--port", optarg, 1, 65535);
		break;
	case OPT_JOIN_TIMEOUT:
		opts.join_timeout = arg_time("--join-timeout", optarg, false);
		break;
	case 'I':
		if (nr_locals == NODES_MAX)
			die_usage("-I/--local: given more than %u times", NODES_MAX);
		locals[nr_locals++] = optarg;
		break;
	case OPT_SPOIL:
		needs_rdma = "--spoil";
		opts.spoil = arg_uint(needs_rdma, optarg, 0, COUNT_MAX);
		break;
	case OPT_STOP:
		opts.stop = true;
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
	default:
		take_load_option(opt);
	}
}

static void check_load(void)
{
	u32 largest = max_u64(opts.request.max, opts.reply.max);

	nodes_survey();
	if (plan_nr_flows() > FLOWS_MAX)
		die_usage("nodes x nodes x jobs x senders x receivers is over %u", FLOWS_MAX);
	if (opts.sndbuf && opts.sndbuf < largest)
		die_usage("--sndbuf: %u bytes cannot hold a datagram of %u", opts.sndbuf, largest);
	if (needs_rdma && !opts.rdma)
		die_usage("%s needs -m/--rdma", needs_rdma);
	if (opts.rdma && opts.one_way)
		die_usage("-m/--rdma needs replies, and -o/--one-way has none");
	if (opts.rdma == RDMA_ATOMIC && opts.offset != NEVER && opts.offset % ATOMIC_SIZE)
		die_usage("--offset: an atomic needs a multiple of %u", ATOMIC_SIZE);
}

void options_parse(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, "j:S:R:s:a:d:om:D:c:T:W:Q:C:p:I:qh", longs)) != -1)
		take_option(opt);
	if (optind == argc && !(opts.stop && control))
		die_usage(opts.stop ? "--stop needs --control" : "NODE is missing");
	if (argc - optind > NODES_MAX)
		die_usage("NODE: there are more than %u", NODES_MAX);
	opts.nodes = xcalloc(argc - optind, sizeof(*opts.nodes));
	while (optind < argc)
		nodes_add(argv[optind++]);

	opts.control = control ? addr_resolve("-C/--control", control, AF_UNSPEC) :
				 opts.nodes[0].addr;
	opts.control = addr_with_port(&opts.control, port);
	if (!opts.duration)
		opts.duration = opts.count == NEVER ? DEFAULT_TIME : NEVER;
	if (opts.one_way)
		opts.reply = (struct range){};
	if (opts.rdma == RDMA_ATOMIC && opts.rdma_size.max)
		die_usage("-D/--rdma-size: an atomic always has %u bytes", ATOMIC_SIZE);
	if (opts.rdma == RDMA_ATOMIC)
		opts.rdma_size = (struct range){ ATOMIC_SIZE, ATOMIC_SIZE };
	if (opts.rdma && !opts.rdma_size.max)
		opts.rdma_size = (struct range){ DEFAULT_RDMA, DEFAULT_RDMA };
	if (opts.stop)
		return;
	check_load();
	nodes_choose_local(locals, nr_locals);
}

/* A hash of what all processes of a run must agree on. */
u64 options_digest(void)
{
	const u64 values[] = {
		opts.jobs, opts.senders, opts.receivers, opts.depth, opts.request.min,
		opts.request.max, opts.reply.min, opts.reply.max, opts.count, opts.duration,
		opts.stall_timeout, opts.seed, opts.one_way, opts.rdma, opts.rdma_size.min,
		opts.rdma_size.max, opts.reuse_regions,
	};
	static u64 digest;
	size_t i;

	if (digest)
		return digest;
	for (i = 0; i < ARRAY_SIZE(values); i++)
		digest = mix(digest, values[i]);
	/* A run without these options can include an older rdsx-stress, which lacks them. */
	if (opts.sweep || opts.offset != NEVER)
		digest = mix(mix(digest, opts.sweep), opts.offset);
	digest = nodes_digest(digest);
	return digest;
}
