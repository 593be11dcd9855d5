// SPDX-License-Identifier: GPL-2.0
/*
 * The lists of RDS_INFO_*. Each comes in two layouts. The old one has only
 * IPv4 entries; the one for IPv6 has all, with IPv4 addresses mapped.
 */
#include "sock.h"

/* Returns a zeroed record to fill in, or NULL if it is only to be counted. */
void *rdsx_sink_next(struct rdsx_sink *sink)
{
	sink->used += sink->record_size;
	return sink->used <= sink->size ? sink->buffer + sink->used - sink->record_size : NULL;
}

/*
 * Has @collect put @list in a zeroed sink, whose buffer the caller frees if this
 * succeeds. The buffer follows the list's size and not @room, which a user may name.
 */
int rdsx_sink_fill(struct rdsx_sink *sink, size_t room,
		   int (*collect)(struct rdsx_net *, int, struct rdsx_sink *),
		   struct rdsx_net *rn, int list)
{
	for (;;) {
		int err;

		sink->used = 0;
		err = collect(rn, list, sink);
		if (!err && sink->used <= sink->size)
			return 0;
		kvfree(sink->buffer);
		sink->buffer = NULL;
		if (err || sink->used > room)
			return err ?: -ENOSPC;
		sink->size = min(room, sink->used + sink->used / 2);
		sink->buffer = kvzalloc(sink->size, GFP_KERNEL_ACCOUNT);
		if (!sink->buffer)
			return -ENOMEM;
	}
}

static void *rdsx_sink_next_for(struct rdsx_sink *sink, const struct in6_addr *laddr)
{
	return sink->ipv6 || ipv6_addr_v4mapped(laddr) ? rdsx_sink_next(sink) : NULL;
}

static void rdsx_info_conn(struct rdsx_conn *conn, void *arg)
{
	struct rdsx_sink *sink = arg;
	void *record = rdsx_sink_next_for(sink, &conn->local->addr);
	struct rds6_info_connection info = {
		.next_rx_seq = READ_ONCE(conn->rx.ranges[0].next),
		.laddr = conn->local->addr,
		.faddr = conn->key.faddr,
	};
	struct rds_info_connection *old = record;

	if (!record)
		return;
	strscpy(info.transport, rdsx_transport_name(conn->key.type), sizeof(info.transport));
	spin_lock_bh(&conn->lock);
	info.next_tx_seq = conn->tx.next_seq;
	if (conn->state == RDSX_CONN_CONNECTING)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTING;
	else if (conn->state == RDSX_CONN_UP)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTED;
	spin_unlock_bh(&conn->lock);

	if (sink->ipv6) {
		memcpy(record, &info, sizeof(info));
		return;
	}
	old->next_tx_seq = info.next_tx_seq;
	old->next_rx_seq = info.next_rx_seq;
	old->laddr = info.laddr.s6_addr32[3];
	old->faddr = info.faddr.s6_addr32[3];
	memcpy(old->transport, info.transport, sizeof(old->transport));
	old->flags = info.flags;
	old->tos = conn->key.tos;
}

static void rdsx_info_dgram(struct rdsx_sink *sink, const struct rdsx_label *label,
			    const struct rdsx_path *path, u16 lport, u16 fport)
{
	void *record = rdsx_sink_next_for(sink, &path->laddr);

	if (record && sink->ipv6)
		*(struct rds6_info_message *)record = (struct rds6_info_message) {
			.seq = label->seq, .len = label->len, .tos = path->tos,
			.laddr = path->laddr, .lport = htons(lport),
			.faddr = path->faddr, .fport = htons(fport),
		};
	else if (record)
		*(struct rds_info_message *)record = (struct rds_info_message) {
			.seq = label->seq, .len = label->len, .tos = path->tos,
			.laddr = path->laddr.s6_addr32[3], .lport = htons(lport),
			.faddr = path->faddr.s6_addr32[3], .fport = htons(fport),
		};
}

static void rdsx_info_txq(struct rdsx_conn *conn, struct list_head *queue, struct rdsx_sink *sink)
{
	struct rdsx_dgram *dgram;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(dgram, queue, node)
		rdsx_info_dgram(sink, &dgram->label, &conn->path, dgram->label.sport,
				dgram->label.dport);
	spin_unlock_bh(&conn->lock);
}

static void rdsx_info_unsent(struct rdsx_conn *conn, void *sink)
{
	rdsx_info_txq(conn, &conn->tx.unsent, sink);
}

static void rdsx_info_sent(struct rdsx_conn *conn, void *sink)
{
	rdsx_info_txq(conn, &conn->tx.sent, sink);
}

static void rdsx_info_unread(struct rdsx_sock *rs, void *sink)
{
	struct rdsx_path path = { .laddr = rs->local->addr };
	struct rdsx_dgram *dgram;

	spin_lock_bh(&rs->rx_lock);
	list_for_each_entry(dgram, &rs->rx_queue, node) {
		path.faddr = dgram->rx.from;
		path.tos = dgram->rx.tos;
		rdsx_info_dgram(sink, &dgram->label, &path, rs->port, dgram->label.sport);
	}
	spin_unlock_bh(&rs->rx_lock);
}

static void rdsx_info_sock(struct rdsx_sock *rs, void *arg)
{
	struct rdsx_sink *sink = arg;
	const struct in6_addr *addr = &rs->local->addr;
	void *record = rdsx_sink_next_for(sink, addr);
	struct rdsx_name peer;

	if (!record)
		return;
	rdsx_sock_peer(rs, &peer);
	if (sink->ipv6)
		*(struct rds6_info_socket *)record = (struct rds6_info_socket) {
			.sndbuf = rdsx_send_limit(rs), .rcvbuf = rdsx_recv_limit(rs),
			.bound_addr = *addr, .bound_port = htons(rs->port),
			.connected_addr = peer.addr, .connected_port = htons(peer.port),
			.inum = sock_i_ino(&rs->sk),
		};
	else
		*(struct rds_info_socket *)record = (struct rds_info_socket) {
			.sndbuf = rdsx_send_limit(rs), .rcvbuf = rdsx_recv_limit(rs),
			.bound_addr = addr->s6_addr32[3], .bound_port = htons(rs->port),
			.connected_addr = peer.addr.s6_addr32[3],
			.connected_port = htons(peer.port),
			.inum = sock_i_ino(&rs->sk),
		};
}

static void rdsx_info_links(struct rdsx_net *rn, struct rdsx_transport *trans,
			    struct rdsx_sink *sink)
{
	struct rdsx_link *link;

	list_for_each_entry(link, &trans->links, trans_node) {
		void *record;

		/* Pairs with the release in rdsx_link_up(). */
		if (!net_eq(link->net, rn->net) || !smp_load_acquire(&link->up) ||
		    rdsx_link_failed(link))
			continue;
		record = rdsx_sink_next_for(sink, &link->path.laddr);
		if (record)
			trans->describe(link, sink->ipv6, record);
	}
}

static int rdsx_info_transport(struct rdsx_net *rn, int option, struct rdsx_sink *sink)
{
	unsigned int type, layout;
	int err = -ENOPROTOOPT;

	mutex_lock(&rdsx_transports_lock);
	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		struct rdsx_transport *trans = rdsx_transport_find(type);

		for (layout = 0; trans && layout < ARRAY_SIZE(trans->lists); layout++) {
			if (trans->lists[layout].option != option)
				continue;
			sink->ipv6 = layout;
			sink->record_size = trans->lists[layout].record_size;
			rdsx_info_links(rn, trans, sink);
			err = 0;
		}
	}
	mutex_unlock(&rdsx_transports_lock);
	return err;
}

static int rdsx_info_collect(struct rdsx_net *rn, int option, struct rdsx_sink *sink)
{
	bool ipv6 = option >= RDS6_INFO_CONNECTIONS;

	sink->ipv6 = ipv6;
	sink->record_size = ipv6 ? sizeof(struct rds6_info_message) :
				   sizeof(struct rds_info_message);
	switch (option) {
	case RDS_INFO_COUNTERS:
		sink->record_size = sizeof(struct rds_info_counter);
		rdsx_counters_list(rn, sink);
		return 0;
	case RDS_INFO_CONNECTIONS:
	case RDS6_INFO_CONNECTIONS:
		sink->record_size = ipv6 ? sizeof(struct rds6_info_connection) :
					   sizeof(struct rds_info_connection);
		rdsx_conn_for_each(rn, rdsx_info_conn, sink);
		return 0;
	case RDS_INFO_SEND_MESSAGES:
	case RDS6_INFO_SEND_MESSAGES:
		rdsx_conn_for_each(rn, rdsx_info_unsent, sink);
		return 0;
	case RDS_INFO_RETRANS_MESSAGES:
	case RDS6_INFO_RETRANS_MESSAGES:
		rdsx_conn_for_each(rn, rdsx_info_sent, sink);
		return 0;
	case RDS_INFO_RECV_MESSAGES:
	case RDS6_INFO_RECV_MESSAGES:
		rdsx_sock_for_each(rn, rdsx_info_unread, sink);
		return 0;
	case RDS_INFO_SOCKETS:
	case RDS6_INFO_SOCKETS:
		sink->record_size = ipv6 ? sizeof(struct rds6_info_socket) :
					   sizeof(struct rds_info_socket);
		rdsx_sock_for_each(rn, rdsx_info_sock, sink);
		return 0;
	default:
		return rdsx_info_transport(rn, option, sink);
	}
}

/* Return: the size of a record. With that or -ENOSPC, *@optlen is the size of the list. */
int rdsx_info_get(struct rdsx_net *rn, int option, char __user *optval, int __user *optlen)
{
	struct rdsx_sink sink = {};
	int room, err;

	if (get_user(room, optlen))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;

	err = rdsx_sink_fill(&sink, room, rdsx_info_collect, rn, option);
	/* Not EFAULT: this is what the kernel's RDS says of a bad pointer. */
	if (!err && sink.used && copy_to_user(optval, sink.buffer, sink.used))
		err = -EAGAIN;
	kvfree(sink.buffer);

	if ((!err || err == -ENOSPC) && put_user(min_t(size_t, sink.used, INT_MAX), optlen))
		return -EFAULT;
	return err ?: sink.record_size;
}
