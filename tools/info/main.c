// SPDX-License-Identifier: GPL-2.0
/* rdsx-info: see inside RDS, and find out why two hosts do not talk. */
#include "info.h"

int main(int argc, char **argv)
{
	static int (* const run[])(void) = {
		[MODE_SHOW]		= run_show,
		[MODE_PROMETHEUS]	= run_prometheus,
		[MODE_FOLLOW]		= run_follow,
		[MODE_RESET]		= run_reset,
		[MODE_CHECK]		= run_check,
	};

	options_parse(argc, argv);
	return flush_output(run[opts.mode]());
}
