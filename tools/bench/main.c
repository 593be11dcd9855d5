// SPDX-License-Identifier: GPL-2.0
/* Chooses the role: client, server, or both. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"

static void run_both(struct options *opts)
{
	int listener = tcp_listen("PEER", &opts->peer);
	int channel;

	if (!fork_worker(&channel)) {
		run_server(listener, &opts->peer, opts->timeout);
		exit(STATUS_OK);
	}
	opts->port = local_port(listener);
	close(listener);
	run_client(opts);
	wait(NULL);
}

int main(int argc, char **argv)
{
	struct options opts;

	parse_options(argc, argv, &opts);
	signal(SIGPIPE, SIG_IGN);
	if (opts.serve) {
		union addr addr = addr_with_port(&opts.local, opts.port);

		run_server(tcp_listen("LOCAL, --port", &addr), &opts.local, opts.timeout);
	} else if (opts.both) {
		run_both(&opts);
	} else {
		run_client(&opts);
	}

	return flush_output(STATUS_OK);
}
