// SPDX-License-Identifier: GPL-2.0
/* Opening the two sockets of a pair. */
#include <linux/tipc.h>
#include <unistd.h>

#include "load.h"

u16 local_port(int fd)
{
	union addr name = addr_of_socket(fd);

	return addr_port(&name);
}

/* Unlike SOCK_RDM, this type has flow control, and so drops nothing. */
static int tipc_open(void)
{
	int fd = socket(AF_TIPC, SOCK_SEQPACKET, 0);

	if (fd < 0)
		die_errno("cannot open a TIPC socket");
	return fd;
}

/* @name has the node in its upper half, and the port in its lower. */
static int tipc_connect(u64 name)
{
	struct sockaddr_tipc addr = {
		.family = AF_TIPC, .addrtype = TIPC_SOCKET_ADDR,
		.addr.id = { .ref = name, .node = name >> 32 },
	};
	int fd = tipc_open();

	if (connect(fd, (struct sockaddr *)&addr, sizeof(addr)))
		die_errno("cannot connect over TIPC");
	return fd;
}

static int tipc_answer(struct channel *control)
{
	struct sockaddr_tipc addr;
	socklen_t len = sizeof(addr);
	int listener = tipc_open(), fd;

	if (listen(listener, 1) || getsockname(listener, (struct sockaddr *)&addr, &len))
		die_errno("cannot listen on TIPC");
	control_put(control, (u64)addr.addr.id.node << 32 | addr.addr.id.ref);
	fd = accept(listener, NULL, NULL);
	if (fd < 0)
		die_errno("cannot accept on TIPC");
	close(listener);
	return fd;
}

/* TCP gets its best setting for each load: Nagle's algorithm for streams only. */
static void tune(struct link *link)
{
	set_blocking(link->fd);
	rds_need_buffers(link->fd, link->plan.buffer);
	if (link->plan.protocol == PROTOCOL_TCP)
		tcp_set_nodelay(link->fd, link->plan.depth > 0);
	if (link->plan.protocol == PROTOCOL_RDS)
		link->peer_len = addr_len(&link->peer);
}

struct link link_connect(struct channel *control, const struct plan *plan,
			 const struct options *opts)
{
	struct link link = { .plan = *plan };
	bool rds = plan->protocol == PROTOCOL_RDS;
	u64 port;

	if (rds)
		link.fd = rds_open_bound(&opts->local);
	control_put_plan(control, plan);
	control_put(control, rds ? local_port(link.fd) : 0);
	port = control_get(control);
	if (rds)
		link.peer = addr_with_port(&opts->peer, port);
	else if (plan->protocol == PROTOCOL_TCP)
		link.fd = connect_to(opts, port);
	else
		link.fd = tipc_connect(port);
	tune(&link);
	return link;
}

struct link link_answer(struct channel *control, const union addr *local)
{
	struct link link = { .plan = control_get_plan(control) };
	bool tcp = link.plan.protocol == PROTOCOL_TCP;

	link.peer = addr_with_port(&control->peer, control_get(control));
	if (link.plan.protocol == PROTOCOL_TIPC) {
		link.fd = tipc_answer(control);
	} else {
		link.fd = tcp ? tcp_listen("LOCAL", local) : rds_open_bound(local);
		control_put(control, local_port(link.fd));
	}
	if (tcp)
		link.fd = accept_one(link.fd, &link.peer);
	tune(&link);
	return link;
}
