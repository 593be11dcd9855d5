// SPDX-License-Identifier: GPL-2.0
/* Opening the two sockets of a pair. */
#include <fcntl.h>

#include "load.h"

static int open_rds(const union addr *local)
{
	union addr name = addr_with_port(local, 0);
	int fd = rds_open();

	if (!rds_bind(fd, &name))
		die_setup("system", "no RDS port is free on %s", addr_str(local));
	if (fcntl(fd, F_SETFL, 0))
		die_errno("cannot make a socket blocking");
	return fd;
}

/* TCP gets its best setting for each load: Nagle's algorithm for streams only. */
static void tune(const struct link *link)
{
	rds_need_buffer(link->fd, SO_SNDBUF, link->plan.buffer);
	rds_need_buffer(link->fd, SO_RCVBUF, link->plan.buffer);
	if (link->plan.tcp)
		tcp_set_nodelay(link->fd, link->plan.depth > 0);
}

struct link link_dial(int control, const struct plan *plan, const struct options *opts)
{
	struct link link = { .plan = *plan };

	if (!plan->tcp)
		link.fd = open_rds(&opts->local);
	control_put_plan(control, plan);
	control_put(control, plan->tcp ? 0 : local_port(link.fd));
	link.peer = addr_with_port(&opts->peer, control_get(control));
	if (plan->tcp)
		link.fd = tcp_connect(&opts->local, &link.peer, 0);
	tune(&link);
	return link;
}

struct link link_answer(int control, const union addr *local, const union addr *peer)
{
	struct link link = { .plan = control_get_plan(control) };

	link.peer = addr_with_port(peer, control_get(control));
	link.fd = link.plan.tcp ? tcp_listen(local, 0) : open_rds(local);
	control_put(control, local_port(link.fd));
	if (link.plan.tcp)
		link.fd = tcp_accept(link.fd, &link.peer);
	tune(&link);
	return link;
}
