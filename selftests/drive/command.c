// SPDX-License-Identifier: GPL-2.0
/* Parsing a test program's command line, and running the command that it names. */
#include <stdio.h>
#include <string.h>

#include "drive.h"

/* This exits unless @argv has a known command and as many addresses as that takes. */
static const struct command *find_command(const struct command *commands, size_t count, int argc,
					  char **argv)
{
	for (size_t i = 0; argc && i < count; i++) {
		if (strcmp(argv[0], commands[i].name))
			continue;
		if (argc != 1 + commands[i].addresses)
			die_usage("%s takes %d address(es)", argv[0], commands[i].addresses);
		return &commands[i];
	}
	die_usage("'%s' is not a command", argc ? argv[0] : "");
}

static struct hosts parse_hosts(char *text)
{
	char *plus = strchr(text, '+');
	struct hosts hosts = { .count = plus ? arg_uint("range", plus + 1, 1, 65536) : 1 };

	if (plus)
		*plus = '\0';
	hosts.first = addr_resolve("address", text, AF_INET);
	return hosts;
}

/* @take_option gets each option, and 'h' for --help. Return: the exit status. */
int run_command_line(int argc, char **argv, const char *shorts, void (*take_option)(int option),
		     const struct command *commands, size_t count)
{
	static const struct option longs[] = { { "help", no_argument, NULL, 'h' }, {} };
	const struct command *command;
	int option;

	while ((option = arg_next(argc, argv, shorts, longs)) != -1)
		take_option(option);
	argv += optind;
	argc -= optind;
	setlinebuf(stdout);

	command = find_command(commands, count, argc, argv);
	if (argc > 1)
		opt.here = parse_hosts(argv[1]);
	if (argc > 2)
		opt.there = parse_hosts(argv[2]);
	command->run();
	return flush_output(STATUS_OK);
}
