// SPDX-License-Identifier: GPL-2.0
/* rdsx-path: give connections several paths, and watch and steer them. */
#include "path.h"

int main(int argc, char **argv)
{
	static int (* const run[])(void) = {
		[CMD_SHOW]	= run_show,
		[CMD_LOAD]	= run_load,
		[CMD_MONITOR]	= run_monitor,
		[CMD_DRAIN]	= run_drain,
		[CMD_UNDRAIN]	= run_undrain,
	};

	options_parse(argc, argv);
	return flush_output(run[opts.command]());
}
