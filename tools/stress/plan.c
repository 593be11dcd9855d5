// SPDX-License-Identifier: GPL-2.0
/* The workers of this process: their sockets, and whom each talks to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "stress.h"

#define FITTED_BUFFER_MAX	(4U << 20)

struct worker *workers;
size_t nr_workers;

struct worker_name worker_format(const struct worker *worker)
{
	struct worker_name name;

	snprintf(name.text, sizeof(name.text), "job %u %s %u at %s port %u", worker->job,
		 worker->is_sender ? "sender" : "receiver", worker->index,
		 addr_str(&worker->addr), addr_port(&worker->addr));
	return name;
}

size_t plan_nr_ports(void)
{
	return (size_t)opts.nr_nodes * opts.jobs * (opts.senders + opts.receivers);
}

size_t plan_nr_flows(void)
{
	return (size_t)opts.nr_nodes * opts.nr_nodes * opts.jobs * opts.senders * opts.receivers;
}

/* A place in the table of ports, which has one for each worker of each node. */
struct seat {
	u32 node;
	u32 job;
	u32 index;
	bool is_sender;
};

static size_t seat_number(struct seat seat)
{
	return ((size_t)seat.node * opts.jobs + seat.job) * (opts.senders + opts.receivers) +
	       (seat.is_sender ? 0 : opts.senders) + seat.index;
}

static struct seat seat_at(size_t number)
{
	u32 per_job = opts.senders + opts.receivers;
	struct seat seat = {
		.node		= number / per_job / opts.jobs,
		.job		= number / per_job % opts.jobs,
		.index		= number % per_job,
		.is_sender	= number % per_job < opts.senders,
	};

	if (!seat.is_sender)
		seat.index -= opts.senders;
	return seat;
}

static bool has_role(u32 node, bool is_sender)
{
	return is_sender ? opts.nodes[node].sends : opts.nodes[node].receives;
}

static bool is_ours(struct seat seat)
{
	return opts.nodes[seat.node].local && has_role(seat.node, seat.is_sender);
}

static bool talks_to(const struct worker *worker, u32 node)
{
	return has_role(node, !worker->is_sender) && nodes_talk(worker->node, node);
}

static u32 peers_on_a_node(const struct worker *worker)
{
	return worker->is_sender ? opts.receivers : opts.senders;
}

static size_t count_links(const struct worker *worker)
{
	size_t count = 0;
	u32 node;

	for (node = 0; node < opts.nr_nodes; node++)
		if (talks_to(worker, node))
			count += peers_on_a_node(worker);
	return count;
}

static struct range size_from(bool sender)
{
	return sender ? opts.request : opts.reply;
}

/* Unless @given, make room for the depth on every link, as far as is allowed. */
static void size_buffer(const struct worker *worker, int option, u32 given, u32 largest)
{
	u32 fit = min_u64((u64)largest * opts.depth * worker->nr_links, FITTED_BUFFER_MAX);

	if (given)
		rds_need_buffer(worker->fd, option, given);
	else if (fit > rds_get_buffer(worker->fd, option) &&
		 rds_try_buffer(worker->fd, option, fit) < largest && option == SO_SNDBUF)
		rds_need_buffer(worker->fd, option, largest);
}

static void open_socket(struct worker *worker)
{
	int on = 1;

	worker->fd = rds_open_bound(&opts.nodes[worker->node].addr);
	worker->addr = addr_of_socket(worker->fd);
	if (setsockopt(worker->fd, SOL_RDS, RDS_CONG_MONITOR, &on, sizeof(on)))
		die_errno("cannot set RDS_CONG_MONITOR");
	rds_set_tos(worker->fd, opts.tos);
	if (opts.rdma)
		rds_need_rdma(worker->fd, &worker->addr);
	size_buffer(worker, SO_SNDBUF, opts.sndbuf, size_from(worker->is_sender).max);
	size_buffer(worker, SO_RCVBUF, opts.rcvbuf, size_from(!worker->is_sender).max);
}

/* If this fails, the call that runs into the limit says so. */
static void raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
}

/* Create the workers, and enter their ports in the table @ports. */
void plan_open_sockets(u64 *ports)
{
	size_t number, count = 0;

	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	for (number = 0; number < plan_nr_ports(); number++)
		count += is_ours(seat_at(number));
	workers = xcalloc(count, sizeof(*workers));

	for (number = 0; number < plan_nr_ports(); number++) {
		struct seat seat = seat_at(number);
		struct worker *worker = &workers[nr_workers];

		if (!is_ours(seat))
			continue;
		nr_workers++;
		worker->node = seat.node;
		worker->job = seat.job;
		worker->index = seat.index;
		worker->is_sender = seat.is_sender;
		worker->nr_links = count_links(worker);
		open_socket(worker);
		ports[number] = addr_port(&worker->addr);
	}
}

static size_t flow_number(struct seat sender, struct seat receiver)
{
	size_t pair = (size_t)sender.node * opts.nr_nodes + receiver.node;

	return ((pair * opts.jobs + sender.job) * opts.senders + sender.index) * opts.receivers +
	       receiver.index;
}

/* Sizes and slices repeat with the seed. Stamps do not, so no other run's datagram passes. */
static struct stream make_stream(size_t flow, bool from_sender, u64 run_id)
{
	u64 key = mix(~opts.seed, flow * 2 + from_sender);

	return (struct stream){ key, mix(key, run_id), size_from(from_sender) };
}

static void init_link(const struct worker *worker, struct link *link, struct seat peer,
		      const u64 *ports, u64 run_id)
{
	struct seat own = { worker->node, worker->job, worker->index, worker->is_sender };

	link->peer = addr_with_port(&opts.nodes[peer.node].addr, ports[seat_number(peer)]);
	link->flow = own.is_sender ? flow_number(own, peer) : flow_number(peer, own);
	link->out = make_stream(link->flow, own.is_sender, run_id);
	link->in = make_stream(link->flow, peer.is_sender, run_id);
	link->total_in = NEVER;
	if (own.is_sender && !opts.one_way)
		link->sent_at = xcalloc(opts.depth, sizeof(*link->sent_at));
}

static int peer_compare(const void *peer, const void *link)
{
	const union addr *a = peer, *b = &((const struct link *)link)->peer;

	if (addr_port(a) != addr_port(b))
		return addr_port(a) - addr_port(b);
	return addr_compare_hosts(a, b);
}

static int link_compare(const void *a, const void *b)
{
	return peer_compare(&((const struct link *)a)->peer, b);
}

struct link *plan_find_link(const struct worker *worker, const union addr *peer)
{
	return bsearch(peer, worker->links, worker->nr_links, sizeof(struct link), peer_compare);
}

static void link_worker(struct worker *worker, const u64 *ports, u64 run_id)
{
	struct seat peer = { .job = worker->job, .is_sender = !worker->is_sender };
	struct link *link = xcalloc(worker->nr_links, sizeof(*link));

	worker->links = link;
	for (peer.node = 0; peer.node < opts.nr_nodes; peer.node++) {
		if (!talks_to(worker, peer.node))
			continue;
		for (peer.index = 0; peer.index < peers_on_a_node(worker); peer.index++)
			init_link(worker, link++, peer, ports, run_id);
	}
	qsort(worker->links, worker->nr_links, sizeof(*link), link_compare);
}

/* @ports is now complete. */
void plan_link(const u64 *ports, u64 run_id)
{
	size_t i;

	for (i = 0; i < nr_workers; i++)
		link_worker(&workers[i], ports, run_id);
}
