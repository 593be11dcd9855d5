// SPDX-License-Identifier: GPL-2.0
/*
 * Loopback. The datagram itself moves to the receiver within the send call, so
 * there is no connection, number or ACK. The receiver's own congestion map
 * holds senders back.
 */
#include "sock.h"

/* Two different addresses of real interfaces talk through their transport instead. */
bool rdsx_loop_reaches(const struct rdsx_local *local, const struct rdsx_name *to)
{
	return rdsx_addr_loopback(&local->addr) || rdsx_addr_loopback(&to->addr) ||
	       (ipv6_addr_equal(&local->addr, &to->addr) && local->scope == to->scope);
}

static void rdsx_loop_deliver(struct rdsx_local *to, struct rdsx_dgram *dgram,
			      const struct in6_addr *from, u32 scope)
{
	LIST_HEAD(dgrams);

	dgram->rx.from = *from;
	dgram->rx.scope = scope;
	list_add(&dgram->node, &dgrams);

	local_bh_disable();
	rdsx_deliver(to, NULL, &dgrams);
	local_bh_enable();
}

/* Consumes @dgram. */
void rdsx_loop_drop(struct rdsx_local *from, const struct rdsx_name *name,
		    struct rdsx_dgram *dgram, enum rdsx_counter counter)
{
	struct rdsx_path path = { .laddr = from->addr, .faddr = name->addr };

	rdsx_count_drop(from->rn, counter, &path, &dgram->label);
	rdsx_dgram_put(dgram);
}

static void rdsx_loop_ping(struct rdsx_local *from, const struct rdsx_name *name,
			   struct rdsx_dgram *ping)
{
	struct rdsx_net *rn = from->rn;

	rdsx_count(rn, RECV_PING);
	if (!READ_ONCE(rn->settings.ping_enable) || rdsx_map_test(from->map, ping->label.sport) ||
	    !rdsx_addr_is_local(rn->net, &name->addr, name->scope)) {
		rdsx_loop_drop(from, name, ping, RDSX_COUNT_RECV_DROP_PING);
		return;
	}
	rdsx_count(rn, SEND_PONG);
	rdsx_dgram_make_pong(ping);
	rdsx_loop_deliver(from, ping, &name->addr, name->scope);
}

/* Consumes @dgram. @to is the address of @name, or NULL if unused. @ext may be NULL too. */
void rdsx_loop_send(struct rdsx_local *from, struct rdsx_local *to,
		    const struct rdsx_name *name, struct rdsx_dgram *dgram,
		    const struct rdsx_extensions *ext)
{
	if (ext)
		rdsx_dgram_set_extensions(dgram, ext);
	if (name->port == RDSX_PORT_PING)
		rdsx_loop_ping(from, name, dgram);
	else if (to)
		rdsx_loop_deliver(to, dgram, &from->addr, from->scope);
	else
		rdsx_loop_drop(from, name, dgram, RDSX_COUNT_RECV_DROP_NO_SOCK);
}
