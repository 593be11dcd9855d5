// SPDX-License-Identifier: GPL-2.0
/* rdsx-key: make the cluster's key, give it to the kernel, and show who uses it. */
#include "key.h"

int main(int argc, char **argv)
{
	static int (* const run[])(void) = {
		[CMD_SHOW]	= run_show,
		[CMD_GENERATE]	= run_generate,
		[CMD_LOAD]	= run_load,
		[CMD_UNLOAD]	= run_unload,
	};

	secrets_guard();
	options_parse(argc, argv);
	return flush_output(run[opts.command]());
}
