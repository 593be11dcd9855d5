// SPDX-License-Identifier: GPL-2.0
/* rdsx-info: show the counters, sockets, connections and queues of RDS. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "info.h"
#include "lib/args.h"
#include "lib/json.h"

#define LIST_FLAGS	"cknrstTI"

static const char help[] =
"Usage: rdsx-info [OPTION]...\n"
"Show the state of RDS on this host. With no list chosen, show all.\n"
"\n"
"  -c, --counters          event counters\n"
"  -k, --sockets           bound sockets\n"
"  -n, --connections       connections\n"
"  -r, --recv-queue        datagrams received but not read\n"
"  -s, --send-queue        datagrams not yet sent\n"
"  -t, --retransmit-queue  datagrams sent but not acknowledged\n"
"  -T, --tcp               TCP connections\n"
"  -I, --rdma              InfiniBand, RoCE and iWARP connections\n"
"  -v, --verbose           more columns with -n and -I\n"
"      --json              print one JSON object\n"
"  -h, --help              print this help\n"
"\n"
"Exit status: 0 shown, 1 a list cannot be read, 2 bad usage, 3 RDS is not available.\n";

enum { OPT_JSON = 256 };

static const struct option longs[] = {
	{ "counters",		no_argument, NULL, 'c' },
	{ "sockets",		no_argument, NULL, 'k' },
	{ "connections",	no_argument, NULL, 'n' },
	{ "recv-queue",		no_argument, NULL, 'r' },
	{ "send-queue",		no_argument, NULL, 's' },
	{ "retransmit-queue",	no_argument, NULL, 't' },
	{ "tcp",		no_argument, NULL, 'T' },
	{ "rdma",		no_argument, NULL, 'I' },
	{ "verbose",		no_argument, NULL, 'v' },
	{ "json",		no_argument, NULL, OPT_JSON },
	{ "help",		no_argument, NULL, 'h' },
	{}
};

static char chosen[sizeof(LIST_FLAGS)];
static bool verbose;

static void parse_options(int argc, char **argv)
{
	int opt;

	while ((opt = arg_next(argc, argv, LIST_FLAGS "vh", longs)) != -1) {
		if (opt == 'h') {
			fputs(help, stdout);
			exit(flush_output(STATUS_OK));
		}
		if (opt == OPT_JSON)
			json_output = true;
		else if (opt == 'v')
			verbose = true;
		else if (!strchr(chosen, opt))
			chosen[strlen(chosen)] = opt;
	}
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
}

/* Return 0 or a negative errno. */
static int show_list(int fd, const struct list *list)
{
	static bool first = true;
	struct table table;
	int err = table_read(fd, list, &table);

	if (err) {
		complain("%s: %s", list->title, err == -ENOPROTOOPT ?
			 "not offered by the loaded modules" : strerror(-err));
		if (json_output)
			json_null(list->key);
	} else if (json_output) {
		print_json(&table);
	} else {
		if (!first)
			putchar('\n');
		first = false;
		if (!list->headless || strlen(chosen) != 1)
			printf("%s:\n", list->title);
		print_text(&table, verbose);
	}
	table_free(&table);
	return err;
}

/* A flag that the user gave succeeds if the kernel has at least one of its lists. */
static bool show_flag(int fd, char flag)
{
	bool shown = false, broken = false;
	const struct list *list;

	for (list = lists; list->key; list++) {
		int err;

		if (list->flag != flag)
			continue;
		err = show_list(fd, list);
		shown |= !err;
		broken |= err && err != -ENOPROTOOPT;
	}
	return !broken && (shown || !*chosen);
}

int main(int argc, char **argv)
{
	int status = STATUS_OK;
	const char *flag;
	int fd;

	parse_options(argc, argv);
	fd = rds_open();
	if (json_output)
		json_begin_object(NULL);
	for (flag = *chosen ? chosen : LIST_FLAGS; *flag; flag++)
		if (!show_flag(fd, *flag))
			status = STATUS_FAILED;
	if (json_output)
		json_end();
	return flush_output(status);
}
