// SPDX-License-Identifier: GPL-2.0
/* The driving side: starts a worker for each pair, and times their rounds. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "load.h"

struct client {
	const struct options *opts;
	struct board *board;
	struct channel control;
	u32 count;
	pid_t pids[PAIRS_MAX + 1];
	struct pollfd fds[PAIRS_MAX + 2];	/* the workers' channels, then control */
};

/* A byte on the channel starts a round, and one comes back when it is over. */
static void start_driver(struct client *client, const struct plan *plan)
{
	struct link link = link_connect(&client->control, plan, client->opts);
	struct board *board = client->board;
	u32 index = client->count++;
	int channel;
	char byte;

	client->pids[index] = fork_worker(&channel);
	if (client->pids[index]) {
		client->fds[index] = (struct pollfd){ .fd = channel, .events = POLLIN };
		close(link.fd);
		return;
	}
	datagram_setup(&link);
	link_wait_setup(&link);
	if (plan->transfer)
		transfer_setup_client(&link);
	while (read(channel, &byte, 1) == 1) {
		drive(&link, &board->stop, &board->tally[index], client->opts->latency);
		if (write(channel, &byte, 1) != 1)
			break;
	}
	exit(STATUS_FAILED);
}

static void start_drivers(struct client *client)
{
	const struct options *opts = client->opts;
	struct plan bulk = {
		.size = opts->bulk_size, .buffer = opts->plan.buffer,
		.protocol = opts->plan.protocol,
	};

	control_put(&client->control, opts->pairs + !!bulk.size);
	for (u32 i = 0; i < opts->pairs; i++)
		start_driver(client, &opts->plan);
	if (bulk.size)
		start_driver(client, &bulk);
	client->fds[client->count] = (struct pollfd){ .fd = client->control.fd, .events = POLLIN };
}

static u64 progress(const struct client *client)
{
	u64 datagrams = 0;

	for (u32 i = 0; i < client->count; i++)
		datagrams += client->board->tally[i].datagrams;
	return datagrams;
}

/* Return how many workers have finished their round; 0 at @deadline. */
static u32 collect(struct client *client, u64 deadline)
{
	u32 ready = poll_until(client->fds, client->count + 1, deadline);
	char byte;

	if (client->fds[client->count].revents)
		die(STATUS_PEER, "the server failed");
	for (u32 i = 0; i < client->count; i++)
		if (client->fds[i].revents && read(client->fds[i].fd, &byte, 1) != 1)
			fail("a sending process failed");
	return ready;
}

/* The workers' sockets have no timeouts, because arming them would be measured. */
static void await_workers(struct client *client)
{
	u32 left = client->count;

	while (left) {
		u64 before = progress(client);
		u32 finished = collect(client, now_ns() + client->opts->timeout);

		if (!finished && progress(client) == before)
			die(STATUS_STALL,
			    "stalled after %llu datagrams, with %u of %u pairs unfinished",
			    before, left, client->count);
		left -= finished;
	}
}

static void run_round(struct client *client, u64 time)
{
	u64 end = now_ns() + time;

	client->board->stop = !time;
	for (u32 i = 0; i < client->count; i++)
		if (write(client->fds[i].fd, "", 1) != 1)
			fail("a sending process failed");
	if (time)
		collect(client, end);
	client->board->stop = true;
	await_workers(client);
}

static int open_fifo(const char *dir, const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, O_RDWR);
	if (fd < 0)
		die_errno(path);
	return fd;
}

/* This is the protocol of perf's option --control. */
static void tell_perf(const struct options *opts, const char *command)
{
	struct pollfd ack = { .events = POLLIN };
	char answer[8];
	int control;

	if (!opts->perf_control)
		return;
	control = open_fifo(opts->perf_control, "control");
	ack.fd = open_fifo(opts->perf_control, "ack");
	if (write(control, command, strlen(command)) < 0 ||
	    !poll_until(&ack, 1, now_ns() + opts->timeout) ||
	    read(ack.fd, answer, sizeof(answer)) <= 0)
		die_setup("system", "perf does not answer in %s", opts->perf_control);
	close(control);
	close(ack.fd);
}

static void measure(struct client *client)
{
	const struct options *opts = client->opts;
	struct snapshot before, after;

	/* Connecting comes first, so that it does not use up the warm-up. */
	run_round(client, 0);
	run_round(client, opts->warm_up);
	memset(client->board->tally, 0, client->count * sizeof(struct tally));

	tell_perf(opts, "enable\n");
	before = take_snapshot(opts->counters);
	run_round(client, opts->time);
	after = take_snapshot(opts->counters);
	tell_perf(opts, "disable\n");
	report(opts, client->board, &before, &after);
}

void run_client(const struct options *opts)
{
	struct client client = { .opts = opts };

	client.board = mmap(NULL, sizeof(*client.board), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (client.board == MAP_FAILED)
		die_errno("mmap");
	client.control = control_connect(opts);
	start_drivers(&client);
	measure(&client);

	/* The server's workers go first: over TCP they would take our end for a fault. */
	control_put(&client.control, 0);
	control_get(&client.control);
	end_workers(client.pids, client.count);
}
