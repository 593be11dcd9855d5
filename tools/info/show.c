// SPDX-License-Identifier: GPL-2.0
/* Showing the chosen lists, once or again and again. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conn_print.h"
#include "lib/json.h"
#include "sock.h"

#define CLEAR_SCREEN	"\033[H\033[2J"

static bool first_list;

static void print_title(const char *title)
{
	printf("%s%s:\n", first_list ? "" : "\n", title);
	first_list = false;
}

/* Return 0 or a negative errno. */
static int show_list(int fd, const struct list *list)
{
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
		if (!list->headless || strlen(opts.chosen) != 1)
			print_title(list->title);
		print_text(&table, opts.verbose);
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
	return !broken && (shown || !*opts.chosen);
}

static void show_conns(const struct conns *conns)
{
	size_t i;

	if (!json_output) {
		print_title("Connection details");
		for (i = 0; i < conns->count; i++)
			conn_print(&conns->all[i]);
		return;
	}
	json_begin_array("connection_details");
	for (i = 0; i < conns->count; i++) {
		json_begin_object(NULL);
		conn_json(&conns->all[i]);
		json_end();
	}
	json_end();
}

static void show_socks(const struct socks *socks, bool only_congested)
{
	if (json_output) {
		socks_json(only_congested ? "congested_sockets" : "socket_details", socks,
			   only_congested);
		return;
	}
	print_title(only_congested ? "Congested sockets" : "Socket details");
	socks_print(socks, only_congested);
}

static void begin_round(void)
{
	first_list = true;
	if (json_output) {
		json_begin_object(NULL);
		if (opts.interval)
			json_double("time", wall_seconds());
	} else if (opts.interval) {
		printf("%s--- %s\n", isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "", wall_clock());
	}
}

/* The socket is closed between rounds, as it keeps the module from being unloaded. */
static int show_round(void)
{
	struct conns conns = {};
	struct socks socks = {};
	int status = STATUS_OK;
	const char *flag;
	int fd;

	/* What can end the program comes before the first output. */
	if (strchr(opts.chosen, 'd'))
		conns = conns_read(conn_is_selected);
	if (strpbrk(opts.chosen, "pC")) {
		socks = socks_read();
		socks_find_processes(&socks);
	}
	fd = rds_open();

	begin_round();
	for (flag = *opts.chosen ? opts.chosen : LIST_FLAGS; *flag; flag++) {
		if (*flag == 'd')
			show_conns(&conns);
		else if (*flag == 'p' || *flag == 'C')
			show_socks(&socks, *flag == 'C');
		else if (!show_flag(fd, *flag))
			status = STATUS_FAILED;
	}
	if (json_output)
		json_end();

	close(fd);
	socks_free(&socks);
	free(conns.all);
	return status;
}

int run_show(void)
{
	struct pollfd stop = { .events = POLLIN };
	u64 left = opts.count;
	int status;

	if (!opts.interval)
		return show_round();
	stop.fd = stop_signals_open();
	do {
		status = show_round();
	} while (!status && !fflush(stdout) && --left &&
		 !poll_until(&stop, 1, now_ns() + opts.interval));
	return status;
}
