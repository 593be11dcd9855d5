// SPDX-License-Identifier: GPL-2.0
/* Finding the command that the operands name. */
#include <string.h>

#include "drive.h"

/* This exits unless @argv has a known command and as many addresses as that takes. */
const struct command *find_command(const struct command *commands, size_t count, int argc,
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
