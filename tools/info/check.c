// SPDX-License-Identifier: GPL-2.0
/* --check: walking the chain, and reporting on its links. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "lib/json.h"

/* A fault of the fabric affects many connections alike. */
#define WARNINGS_SHOWN	5

static const struct link {
	const char *name;
	bool (*is_whole)(struct check *check);
	bool needs_peer;
} chain[] = {
	/* First, as it is the reason why our modules cannot be loaded. */
	{ "conflict",	check_conflict,		false },
	{ "modules",	check_modules,		false },
	{ "devices",	check_devices,		false },
	{ "addresses",	check_addresses,	false },
	{ "route",	check_route,		true },
	{ "listener",	check_listener,		false },
	{ "keys",	check_keys,		false },
	{ "handshake",	check_handshake,	true },
	{ "ping",	check_ping,		true },
	/* The kernel answers a ping. These find what keeps a program from doing so. */
	{ "transport",	check_transport,	false },
	{ "queues",	check_queues,		false },
	{ "sockets",	check_sockets,		false },
	{ "paths",	check_paths,		false },
	{ "resets",	check_resets,		false },
};

static const struct link *current;

static char *format(const char *fmt, va_list args)
{
	char *text;

	if (vasprintf(&text, fmt, args) < 0)
		die_errno("vasprintf");
	return text;
}

static void report(const char *status, const char *advice, const char *fmt, va_list args)
{
	char *message = format(fmt, args);

	if (json_output) {
		json_begin_record("link");
		json_string("link", current->name);
		json_string("status", status);
		json_string("message", message);
		if (advice)
			json_string("advice", advice);
		json_end();
	} else {
		printf("%-8s%-11s%s\n", status, current->name, message);
		if (advice)
			printf("%19s%s\n", "", advice);
	}
	fflush(stdout);
	free(message);
}

bool whole(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("ok", NULL, fmt, args);
	va_end(args);
	return true;
}

/* Something that works, but hardly as was meant. */
void warning(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("warning", NULL, fmt, args);
	va_end(args);
}

/* @advice may be NULL. */
void warning_with(const char *advice, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("warning", advice, fmt, args);
	va_end(args);
}

/* Warn of the first few of @conns, and free them. Return whether there was any. */
bool warn_of_some(struct conns conns, void (*warn)(const struct conn *conn))
{
	size_t i;

	for (i = 0; i < conns.count && i < WARNINGS_SHOWN; i++)
		warn(&conns.all[i]);
	if (i < conns.count)
		warning("and %zu more such connections", conns.count - i);
	free(conns.all);
	return conns.count;
}

/* The chain ends at a broken link, but the user must still learn that traffic goes around it. */
static void report_detours(void)
{
	const struct link *ended = current;

	if (!module_loaded("rdsx") || !nl_available())
		return;
	for (current = chain; current->is_whole != check_paths; current++)
		;
	warn_of_detours();
	current = ended;
}

void broken(const char *fmt, ...)
{
	va_list args;

	report_detours();
	va_start(args, fmt);
	report("broken", NULL, fmt, args);
	va_end(args);
}

bool cure(enum place_of_cure place, const char *advice, const char *fmt, ...)
{
	char *command;
	va_list args;

	va_start(args, fmt);
	command = format(fmt, args);
	va_end(args);
	if (json_output) {
		json_begin_record("result");
		json_string("broken", current->name);
		json_string("where", place == HERE ? "here" : "peer");
		json_string("advice", advice);
		json_string("command", command);
		json_end();
	} else {
		printf("\n%s\nRun %s:\n    %s\n", advice, place == HERE ? "here" : "on the peer",
		       command);
	}
	free(command);
	return false;
}

static void refuse_loopback(const union addr *addr)
{
	if (!addr)
		return;
	if (addr->sa.sa_family == AF_INET ?
	    ntohl(addr->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET :
	    IN6_IS_ADDR_LOOPBACK(&addr->v6.sin6_addr))
		die_usage("--check: %s is a loopback address, which uses no transport",
			  addr_str(addr));
}

int run_check(void)
{
	static struct check check;

	refuse_loopback(opts.local);
	refuse_loopback(opts.peer);
	for (current = chain; current < chain + ARRAY_SIZE(chain); current++)
		if ((opts.peer || !current->needs_peer) && !current->is_whole(&check))
			return STATUS_FAILED;

	if (json_output) {
		json_begin_record("result");
		json_null("broken");
		json_string("unknown", check.transport_unknown ? "transport" : NULL);
		json_end();
	} else if (check.transport_unknown) {
		puts("\nPings pass, but this check cannot tell whether programs can reply.\n"
		     "They can if the peer's address is carried by tcp too: see --check there.");
	} else {
		printf("\nNothing is broken%s.\n",
		       opts.peer ? "" : " on this host. Name a peer to check the way to it");
	}
	return STATUS_OK;
}
