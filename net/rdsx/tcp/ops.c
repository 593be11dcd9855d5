// SPDX-License-Identifier: GPL-2.0
/* The operations through which the core drives the TCP transport. */
#include <linux/module.h>

#include "tcp.h"

static int rdsx_tcp_check_addr(struct rdsx_transport *trans, struct net *net,
			       const struct in6_addr *addr, u32 scope)
{
	return rdsx_addr_is_local(net, addr, scope) ? 0 : -EADDRNOTAVAIL;
}

static bool rdsx_tcp_listens(struct rdsx_transport *trans, struct net *net,
			     const struct in6_addr *addr, u32 scope, u16 *port)
{
	*port = RDSX_TCP_PORT;
	return rdsx_tcp_listening(net);
}

static void rdsx_tcp_open(struct rdsx_link *link)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);

	rdsx_tcp_get_settings(link->net, &tl->settings);
	tl->settings.negotiate |= rdsx_link_has_key(link);
	mutex_init(&tl->tx.lock);
	tl->tx.transport_sent = RDS_TRANS_NONE;
	INIT_LIST_HEAD(&tl->rx.complete);
	tl->rx.peer_transport = RDS_TRANS_NONE;
	rdsx_tcp_connect_start(tl);
}

static void rdsx_tcp_service(struct rdsx_link *link)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);

	rdsx_tcp_connect_advance(tl);
	if (link->up)
		rdsx_tcp_recv_resume(tl);
	if (tl->sock)
		rdsx_tcp_send_service(tl);
}

static void rdsx_tcp_close(struct rdsx_link *link)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);

	rdsx_link_limit_release(link);
	if (!tl->sock)
		return;
	if (tl->phase == RDSX_TCP_NEW) {
		rdsx_tcp_sock_abort(tl->sock);
		return;
	}
	rdsx_tcp_sock_detach(tl);
	rdsx_tcp_recv_drain(tl);
	rdsx_tcp_sock_abort(tl->sock);
	rdsx_tcp_recv_exit(tl);
	rdsx_tcp_send_exit(tl);
}

/* This takes no lock, so the record's fields may be from different moments. */
static void rdsx_tcp_describe(struct rdsx_link *link, bool ipv6, void *record)
{
	const struct rdsx_tcp_link *tl = rdsx_tcp_link(link);
	struct rds6_info_tcp_socket info = {
		.local_addr = link->addrs.laddr,
		.local_port = tl->lport,
		.peer_addr = link->addrs.faddr,
		.peer_port = tl->fport,
		.hdr_rem = sizeof(struct rdsx_header) - READ_ONCE(tl->rx.header_len),
		.data_rem = READ_ONCE(tl->rx.missing),
		.last_sent_nxt = READ_ONCE(tl->tx.written),
		.last_expected_una = READ_ONCE(tl->tx.written),
		.last_seen_una = READ_ONCE(tl->tx.tcp_acked),
	};

	if (ipv6) {
		memcpy(record, &info, sizeof(info));
		return;
	}
	*(struct rds_info_tcp_socket *)record = (struct rds_info_tcp_socket) {
		.local_addr = link->addrs.laddr.s6_addr32[3],
		.local_port = info.local_port,
		.peer_addr = link->addrs.faddr.s6_addr32[3],
		.peer_port = info.peer_port,
		.hdr_rem = info.hdr_rem,
		.data_rem = info.data_rem,
		.last_sent_nxt = info.last_sent_nxt,
		.last_expected_una = info.last_expected_una,
		.last_seen_una = info.last_seen_una,
	};
}

static void rdsx_tcp_status(struct rdsx_link *link, struct rdsx_link_status *status)
{
	const struct rdsx_tcp_link *tl = rdsx_tcp_link(link);
	const struct tcp_sock *tp = tcp_sk(tl->sock->sk);
	int peer_transport = READ_ONCE(tl->rx.peer_transport);

	strscpy(status->device, tl->device, sizeof(status->device));
	status->revision = tl->revision;
	status->has_peer_transport = peer_transport != RDS_TRANS_NONE;
	status->peer_transport = peer_transport;
	if (link->rdsx_peer)
		return;
	/* A plain peer pauses by closing its TCP window, and TCP's ACKs stand for its own. */
	status->peer_paused = !READ_ONCE(tp->snd_wnd);
	status->last_recv_ms = min(status->last_recv_ms,
				   jiffies_to_msecs(tcp_jiffies32 - READ_ONCE(tp->rcv_tstamp)));
}

struct rdsx_transport rdsx_tcp_transport = {
	.name		= "tcp",
	.type		= RDS_TRANS_TCP,
	.owner		= THIS_MODULE,
	.plain_has_no_acks = true,
	.link_size	= sizeof(struct rdsx_tcp_link),
	.lists		= {
		{ RDS_INFO_TCP_SOCKETS, sizeof(struct rds_info_tcp_socket) },
		{ RDS6_INFO_TCP_SOCKETS, sizeof(struct rds6_info_tcp_socket) },
	},
	.counter_prefix	= "tcp_",
	.counter_names	= rdsx_tcp_counter_names,
	.nr_counters	= ARRAY_SIZE(rdsx_tcp_counter_names),
	.check_addr	= rdsx_tcp_check_addr,
	.listens	= rdsx_tcp_listens,
	.listen_for_joins = rdsx_tcp_listen_for_joins,
	.open		= rdsx_tcp_open,
	.service	= rdsx_tcp_service,
	.superseded_by	= rdsx_tcp_superseded_by,
	.close		= rdsx_tcp_close,
	.transmit	= rdsx_tcp_transmit,
	.describe	= rdsx_tcp_describe,
	.status		= rdsx_tcp_status,
};
