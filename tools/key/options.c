// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "key.h"
#include "lib/args.h"
#include "lib/json.h"

/* A key that was cut short or has a typing error is still a secret. */
#define SUSPECT_DIGITS	16

struct options opts = { .file = KEY_FILE };

static const char help[] =
"Usage: rdsx-key generate\n"
"       rdsx-key load [FILE]\n"
"       rdsx-key unload\n"
"       rdsx-key [show] [--json]\n"
"Let only the hosts that have the cluster's key connect, and encrypt their traffic.\n"
"\n"
"  generate  print a new key\n"
"  load      use the keys of FILE (" KEY_FILE "; - is standard input), all or nothing.\n"
"            A line has one key. The first is tried first, and a second is accepted too.\n"
"  unload    use no key\n"
"  show      print the keys' fingerprints and settings, the connections that are not\n"
"            encrypted under the first key, and the callers that were refused\n"
"\n"
"      --json  print JSON\n"
"  -h, --help  print this help\n"
"\n"
"Exit status: 0 success; 1 FILE was refused, or the key could not be written;\n"
"2 bad usage; 3 rdsx is not available, or this is not permitted.\n";

enum { OPT_JSON = 256 };

static const struct option longs[] = {
	{ "json",	no_argument,	NULL, OPT_JSON },
	{ "help",	no_argument,	NULL, 'h' },
	{}
};

static const char * const commands[] = {
	[CMD_SHOW]	= "show",
	[CMD_GENERATE]	= "generate",
	[CMD_LOAD]	= "load",
	[CMD_UNLOAD]	= "unload",
};

static bool looks_like_key(const char *text)
{
	unsigned int digits = 0;

	for (; *text && digits < SUSPECT_DIGITS; text++)
		if (!strchr(" :", *text))
			digits = isxdigit((unsigned char)*text) ? digits + 1 : 0;
	return digits == SUSPECT_DIGITS;
}

/* Other errors quote their argument. A real path may have a container's long ID in it. */
static void refuse_keys(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (looks_like_key(argv[i]) && access(argv[i], F_OK))
			die_usage("argument %d names no file and looks like a key; %s", i,
				  "other users can see arguments, so give a key in a file");
}

void options_parse(int argc, char **argv)
{
	int opt;

	refuse_keys(argc, argv);
	while ((opt = arg_next(argc, argv, "h", longs)) != -1) {
		if (opt == 'h') {
			fputs(help, stdout);
			exit(flush_output(STATUS_OK));
		}
		json_output = true;
	}
	if (optind < argc)
		opts.command = arg_choice("command", argv[optind++], commands,
					  ARRAY_SIZE(commands));
	if (json_output && opts.command != CMD_SHOW)
		die_usage("--json needs show");
	if (opts.command == CMD_LOAD && optind < argc)
		opts.file = argv[optind++];
	if (optind < argc)
		die_usage("too many arguments for %s", commands[opts.command]);
}
