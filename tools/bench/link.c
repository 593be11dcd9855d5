// SPDX-License-Identifier: GPL-2.0
/* Opening the two sockets of a pair. */
#include "load.h"

u16 local_port(int fd)
{
	union addr name = addr_of_socket(fd);

	return addr_port(&name);
}

/* TCP gets its best setting for each load: Nagle's algorithm for streams only. */
static void tune(const struct link *link)
{
	set_blocking(link->fd);
	rds_need_buffers(link->fd, link->plan.buffer);
	if (link->plan.tcp)
		tcp_set_nodelay(link->fd, link->plan.depth > 0);
}

struct link link_connect(struct channel *control, const struct plan *plan,
			 const struct options *opts)
{
	struct link link = { .plan = *plan };

	if (!plan->tcp)
		link.fd = rds_open_bound(&opts->local);
	control_put_plan(control, plan);
	control_put(control, plan->tcp ? 0 : local_port(link.fd));
	link.peer = addr_with_port(&opts->peer, control_get(control));
	if (plan->tcp)
		link.fd = connect_to(opts, addr_port(&link.peer));
	tune(&link);
	return link;
}

struct link link_answer(struct channel *control, const union addr *local)
{
	struct link link = { .plan = control_get_plan(control) };

	link.peer = addr_with_port(&control->peer, control_get(control));
	link.fd = link.plan.tcp ? tcp_listen("LOCAL", local) : rds_open_bound(local);
	control_put(control, local_port(link.fd));
	if (link.plan.tcp)
		link.fd = accept_one(link.fd, &link.peer);
	tune(&link);
	return link;
}
