// SPDX-License-Identifier: GPL-2.0
/*
 * The same calls on a UDP socket and on an RDS socket. They must differ just
 * where the table in Documentation/udp.md says so, and in the way that it says.
 */
#include "udp/udp.h"

RDSX_CASE(waiting_to_read)
{
	run_comparison(compare_reading);
}

RDSX_CASE(waiting_to_write)
{
	run_comparison(compare_writing);
}

RDSX_CASE(io_uring)
{
	if (!has_io_uring())
		skip_case("the kernel does not offer io_uring");
	run_comparison(compare_io_uring);
}

/* No transport has a part in these. */
DEFINE_CASE(options, true, TCP_ONLY)
{
	run_comparison(compare_options);
}

DEFINE_CASE(ioctls, true, TCP_ONLY)
{
	run_comparison(compare_ioctls);
}

RDSX_CASE(effects_of_options)
{
	run_comparison(compare_effects);
}

RDSX_CASE(calls)
{
	run_comparison(compare_calls);
}

DEFINE_CASE(every_row_is_tested, true, TCP_ONLY)
{
	collect_subjects(compare_reading);
	collect_subjects(compare_writing);
	collect_subjects(compare_io_uring);
	collect_subjects(compare_options);
	collect_subjects(compare_ioctls);
	collect_subjects(compare_effects);
	collect_subjects(compare_calls);
	expect_all_rows_found();
}
