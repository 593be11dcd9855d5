// SPDX-License-Identifier: GPL-2.0
/*
 * usage: bad-peer roce|iwarp LOCAL HOST [BYSTANDER CONTROL-ADDRESS CONTROL-PORT]
 *        bad-peer -p roce|iwarp|tcp LOCAL HOST BYSTANDER CONTROL-ADDRESS CONTROL-PORT
 *
 * Speaks RDS from user space to the modules at HOST, rightly and wrongly, and
 * prints TAP. The long form needs a witness on that host. The short form runs
 * the case that sits out the handshake's timeout, and can run beside it.
 * With -p it runs the cases of paths, JOIN and transfers by the CPU. Then the
 * host's hosts file must list HOST and BYSTANDER, but not LOCAL.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "peer.h"

/* The TOS names a connection, so each case has a new one. 0 is the bystander's. */
#define SILENT_TOS	255

#define USAGE \
	"usage: bad-peer roce|iwarp LOCAL HOST [BYSTANDER CONTROL-ADDRESS PORT]\n" \
	"       bad-peer -p roce|iwarp|tcp LOCAL HOST BYSTANDER CONTROL-ADDRESS PORT"

struct setup setup;
const struct test *current;

static jmp_buf abandon;
static char complaint[256];

/* Ends the current case. */
void fail(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(complaint, sizeof(complaint), fmt, args);
	va_end(args);
	longjmp(abandon, 1);
}

void expect_range(const char *what, int64_t value, int64_t least, int64_t most)
{
	if (value < least || value > most)
		fail("%s: %" PRId64 ", not %" PRId64 " to %" PRId64, what, value, least, most);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void run_current(bool witnessed)
{
	static struct link link;

	link_init(&link, witnessed ? ksft_test_num() + 1 : SILENT_TOS);
	if (setjmp(abandon)) {
		ksft_print_msg("%s\n", complaint);
		ksft_test_result_fail("%s\n", current->name);
	} else {
		if (witnessed)
			witness_reset(link.request.tos);
		current->run(&link);
		ksft_test_result_pass("%s\n", current->name);
	}
	qp_close(&link);
	stream_close(&link);
}

/* @groups ends with NULL, and each group with a test that has no name. */
static void run_tests(const struct test *const *groups, bool witnessed)
{
	unsigned int count = 0;

	for (int i = 0; groups[i]; i++)
		for (current = groups[i]; current->name; current++)
			count++;
	ksft_set_plan(count);
	for (int i = 0; groups[i]; i++)
		for (current = groups[i]; current->name; current++)
			run_current(witnessed);
}

int main(int argc, char **argv)
{
	const struct test *witnessed[] = {
		good_tests, malformed_tests, refused_tests, greedy_tests, NULL
	};
	const struct test *silent[] = { silent_tests, NULL };
	const struct test *rdma_paths[] = { join_tests, transfer_tests, NULL };
	const struct test *tcp_paths[] = { join_tests, stream_tests, transfer_tests, NULL };
	bool paths = argc == 8 && !strcmp(argv[1], "-p");

	argc -= paths;
	argv += paths;
	if (argc != 4 && argc != 7)
		errx(2, USAGE);
	setup.iwarp = !strcmp(argv[1], "iwarp");
	setup.tcp = paths && !strcmp(argv[1], "tcp");
	if (!setup.iwarp && !setup.tcp && strcmp(argv[1], "roce"))
		errx(2, USAGE);
	ksft_print_header();
	setup.local = parse_addr(argv[2], 0);
	setup.host = parse_addr(argv[3], setup.tcp ? JOIN_PORT : CM_PORT);

	if (argc == 4) {
		run_tests(silent, false);
	} else {
		struct sockaddr_in control = parse_addr(argv[5], atoi(argv[6]));

		setup.bystander = parse_addr(argv[4], 0).sin_addr;
		witness_connect(&control);
		run_tests(!paths ? witnessed : setup.tcp ? tcp_paths : rdma_paths, true);
	}
	ksft_finished();
}
