// SPDX-License-Identifier: GPL-2.0
/* The command line of rdsx-test. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/args.h"
#include "test.h"

#define DEFAULT_PORT	4021

struct options opts = {
	.duration	= 2 * NSEC_PER_SEC,
	.stall_timeout	= 12 * NSEC_PER_SEC,
	.join_timeout	= 120 * NSEC_PER_SEC,
};

static const char help[] =
"Usage: rdsx-test [OPTION]... ADDR1 ADDR2\n"
"Test RDS between two hosts, and write a report in Markdown for a bug tracker.\n"
"Give the same command on both hosts, as root. It takes under a minute.\n"
"One step resets the connection between the two addresses, which disturbs other\n"
"programs that use it.\n"
"\n"
"      --no-resets           leave that step out\n"
"      --steps NAME,...      run only these steps; a NAME may have a *\n"
"      --list                print the steps\n"
"  -T, --duration TIME       of each step that has no count (2)\n"
"  -W, --stall-timeout TIME  fail a step that stands still for TIME (12)\n"
"  -Q, --tos N               type of service, 0 to 255 (0)\n"
"  -C, --control ADDR        the first host, for TCP (default: ADDR1)\n"
"  -p, --port N              its TCP port (4021)\n"
"      --join-timeout TIME   time for the other host to start (120)\n"
"  -o, --output FILE         the report (default: rdsx-test-ADDR-DATE-TIME.md)\n"
"  -f, --force               write over FILE if it exists\n"
"  -h, --help                print this help\n"
"\n"
"TIME is in seconds, or ends in ms or us.\n"
"Exit status: 0 all that is supported passed, 1 a step failed, 2 bad usage,\n"
"3 a step or the report is not possible here, 5 the run did not start or end.\n";

enum { OPT_NO_RESETS = 256, OPT_STEPS, OPT_LIST, OPT_JOIN_TIMEOUT };

static const struct option longs[] = {
	{ "no-resets",		no_argument,		NULL, OPT_NO_RESETS },
	{ "steps",		required_argument,	NULL, OPT_STEPS },
	{ "list",		no_argument,		NULL, OPT_LIST },
	{ "duration",		required_argument,	NULL, 'T' },
	{ "stall-timeout",	required_argument,	NULL, 'W' },
	{ "tos",		required_argument,	NULL, 'Q' },
	{ "control",		required_argument,	NULL, 'C' },
	{ "port",		required_argument,	NULL, 'p' },
	{ "join-timeout",	required_argument,	NULL, OPT_JOIN_TIMEOUT },
	{ "output",		required_argument,	NULL, 'o' },
	{ "force",		no_argument,		NULL, 'f' },
	{ "help",		no_argument,		NULL, 'h' },
	{}
};

static const char *control, *wanted = "*";
static u16 port = DEFAULT_PORT;
static bool no_resets;

static _Noreturn void list_steps(void)
{
	size_t i;

	for (i = 0; i < nr_steps; i++)
		printf("%-23s %s\n", steps[i].name, steps[i].title);
	exit(flush_output(STATUS_OK));
}

static void take_option(int opt)
{
	switch (opt) {
	case OPT_NO_RESETS:
		no_resets = true;
		break;
	case OPT_STEPS:
		wanted = optarg;
		break;
	case 'T':
		opts.duration = arg_time("-T/--duration", optarg, false);
		break;
	case 'W':
		opts.stall_timeout = arg_time("-W/--stall-timeout", optarg, false);
		break;
	case 'Q':
		opts.tos = arg_uint("-Q/--tos", optarg, 0, 255);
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
	case 'o':
		opts.output = optarg;
		break;
	case 'f':
		opts.force = true;
		break;
	case OPT_LIST:
		list_steps();
	case 'h':
		fputs(help, stdout);
		exit(flush_output(STATUS_OK));
	}
}

static void choose_steps(void)
{
	size_t i;

	steps_choose(wanted);
	if (no_resets)
		steps_leave_out(STEP_RESETS);
	for (i = 0; i < nr_steps; i++)
		if (results[i].outcome != LEFT_OUT)
			return;
	die_usage("--steps and --no-resets leave no step");
}

static void choose_self(void)
{
	bool first = addr_is_local(&opts.hosts[0]), second = addr_is_local(&opts.hosts[1]);

	if (first && second)
		die_usage("ADDR1 and ADDR2 are both addresses of this host");
	if (!first && !second)
		die_setup("address_not_local", "neither ADDR1 nor ADDR2 is on this host");
	opts.self = second;
}

void options_parse(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, "T:W:Q:C:p:o:fh", longs)) != -1)
		take_option(opt);
	choose_steps();
	if (argc - optind != NR_HOSTS)
		die_usage("it takes two addresses, one of each host");
	opts.hosts[0] = addr_resolve("ADDR1", argv[optind], AF_UNSPEC);
	opts.hosts[1] = addr_resolve("ADDR2", argv[optind + 1], opts.hosts[0].sa.sa_family);
	if (addr_same_host(&opts.hosts[0], &opts.hosts[1]))
		die_usage("ADDR1 and ADDR2 are the same");
	opts.control = control ? addr_resolve("-C/--control", control, AF_UNSPEC) : opts.hosts[0];
	opts.control = addr_with_port(&opts.control, port);
	choose_self();
}

/* The arguments that both hosts must agree on, in one spelling. */
struct text options_shared(void)
{
	const char *before = " --steps ";
	size_t i, left_out = 0;
	struct text text = {};

	text_printf(&text, "-T %.9g -W %.9g -Q %u", seconds(opts.duration),
		    seconds(opts.stall_timeout), opts.tos);
	for (i = 0; i < nr_steps; i++)
		left_out += results[i].outcome == LEFT_OUT && steps[i].kind != STEP_RESETS;
	for (i = 0; i < nr_steps; i++) {
		if (left_out && results[i].outcome != LEFT_OUT) {
			text_printf(&text, "%s%s", before, steps[i].name);
			before = ",";
		} else if (!left_out && results[i].outcome == LEFT_OUT) {
			text_printf(&text, " --no-resets");
		}
	}
	/* The interface of a link-local address differs from host to host. */
	for (i = 0; i < NR_HOSTS; i++) {
		struct addr_text addr = addr_format(&opts.hosts[i]);

		text_printf(&text, " %.*s", (int)strcspn(addr.text, "%"), addr.text);
	}
	return text;
}
