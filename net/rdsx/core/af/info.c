// SPDX-License-Identifier: GPL-2.0
/*
 * The RDS_INFO_* lists. A list with addresses has two layouts: RDS_INFO_* has only the IPv4
 * entries, and RDS6_INFO_* has all entries, with IPv4 addresses mapped.
 *
 * UEK has more fields at the end of some records. They need net.rds.uek_abi, since a program for
 * the kernel's RDS may take a list for an array of its own structures.
 */
#include "af.h"

static void rdsx_info_add_counters(struct rdsx_info_buf *buf, const char *prefix,
				   const char *const *names, const u64 __percpu *values,
				   unsigned int count)
{
	unsigned int i, cpu;

	for (i = 0; i < count; i++) {
		struct rds_info_counter *record = rdsx_info_buf_next(buf);

		if (!record)
			continue;
		snprintf(record->name, sizeof(record->name), "%s%s", prefix, names[i]);
		for_each_possible_cpu(cpu)
			record->value += per_cpu_ptr(values, cpu)[i];
	}
}

static void rdsx_info_counters(struct rdsx_net *rn, struct rdsx_info_buf *buf)
{
	unsigned int type;

	rdsx_info_add_counters(buf, "", rdsx_counter_names, rn->counters, RDSX_NR_COUNTERS);

	/* The transports' counters are host-wide, so only the initial namespace sees them. */
	if (!net_eq(rn->net, &init_net))
		return;
	mutex_lock(&rdsx_transports_lock);
	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		const struct rdsx_transport *trans = rdsx_transport_find(type);

		if (trans)
			rdsx_info_add_counters(buf, trans->counter_prefix, trans->counter_names,
					       trans->counters, trans->nr_counters);
	}
	mutex_unlock(&rdsx_transports_lock);
}

/* In the kernel's RDS a datagram is numbered when it is queued, and programs may count on that. */
static void rdsx_info_count_unnumbered(struct rdsx_dgram *dgram, void *next_seq)
{
	*(u64 *)next_seq += !dgram->hdr.seq;
}

static void rdsx_info_conn(struct rdsx_conn *conn, void *arg)
{
	struct rdsx_info_buf *buf = arg;
	void *record = rdsx_info_buf_next_for(buf, &conn->laddr->addr);
	struct rds6_info_connection info = {
		.next_rx_seq = READ_ONCE(conn->rx.ranges[0].next),
		.laddr = conn->laddr->addr,
		.faddr = conn->key.faddr,
	};
	struct rds_info_connection *old = record;
	u64 next_seq;

	if (!record)
		return;
	strscpy(info.transport, rdsx_transport_name(conn->key.type), sizeof(info.transport));
	spin_lock_bh(&conn->lock);
	next_seq = conn->tx.next_seq;
	rdsx_txq_for_each(conn, rdsx_info_count_unnumbered, &next_seq);
	info.next_tx_seq = next_seq;
	if (conn->state == RDSX_CONN_CONNECTING)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTING;
	else if (conn->state == RDSX_CONN_UP)
		info.flags = RDS_INFO_CONNECTION_FLAG_CONNECTED;
	spin_unlock_bh(&conn->lock);

	if (buf->ipv6) {
		memcpy(record, &info, sizeof(info));
		if (buf->uek)
			*(u8 *)(record + sizeof(info)) = conn->key.tos;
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

static void rdsx_info_dgram(struct rdsx_info_buf *buf, const struct rdsx_dgram_hdr *hdr,
			    const struct rdsx_tuple *tuple, u16 lport, u16 fport)
{
	void *record = rdsx_info_buf_next_for(buf, &tuple->laddr);

	if (record && buf->ipv6)
		*(struct rds6_info_message *)record = (struct rds6_info_message) {
			.seq = hdr->seq, .len = hdr->len, .tos = tuple->tos,
			.laddr = tuple->laddr, .lport = htons(lport),
			.faddr = tuple->faddr, .fport = htons(fport),
		};
	else if (record)
		*(struct rds_info_message *)record = (struct rds_info_message) {
			.seq = hdr->seq, .len = hdr->len, .tos = tuple->tos,
			.laddr = tuple->laddr.s6_addr32[3], .lport = htons(lport),
			.faddr = tuple->faddr.s6_addr32[3], .fport = htons(fport),
		};
}

struct rdsx_info_txq {
	struct rdsx_info_buf	*buf;
	struct rdsx_conn	*conn;
	bool			sent;
	u64			next_seq;
};

/* A datagram that has no sequence number yet is listed with the one that it is likely to get. */
static void rdsx_info_queued(struct rdsx_dgram *dgram, void *arg)
{
	bool sent = dgram->tx.state == RDSX_TX_SENT;
	struct rdsx_dgram_hdr hdr = dgram->hdr;
	struct rdsx_info_txq *list = arg;

	if (hdr.segment || sent != list->sent)
		return;
	hdr.seq = hdr.seq ?: list->next_seq++;
	rdsx_info_dgram(list->buf, &hdr, &list->conn->tuple, hdr.sport, hdr.dport);
}

static void rdsx_info_txq(struct rdsx_conn *conn, struct rdsx_info_buf *buf, bool sent)
{
	struct rdsx_info_txq list = { .buf = buf, .conn = conn, .sent = sent };

	spin_lock_bh(&conn->lock);
	list.next_seq = conn->tx.next_seq;
	rdsx_txq_for_each(conn, rdsx_info_queued, &list);
	spin_unlock_bh(&conn->lock);
}

static void rdsx_info_unsent(struct rdsx_conn *conn, void *buf)
{
	rdsx_info_txq(conn, buf, false);
}

static void rdsx_info_sent(struct rdsx_conn *conn, void *buf)
{
	rdsx_info_txq(conn, buf, true);
}

static void rdsx_info_unread(struct rdsx_sock *rs, void *buf)
{
	struct rdsx_tuple tuple = { .laddr = rs->laddr->addr };
	struct rdsx_dgram *dgram;

	spin_lock_bh(&rs->rx_lock);
	list_for_each_entry(dgram, &rs->rx_queue, node) {
		tuple.faddr = dgram->rx.from;
		tuple.tos = dgram->rx.tos;
		rdsx_info_dgram(buf, &dgram->hdr, &tuple, rs->port, dgram->hdr.sport);
	}
	spin_unlock_bh(&rs->rx_lock);
}

static void rdsx_info_sock_uek(struct rdsx_sock *rs, struct rds_uek_info_socket *info)
{
	info->pid = pid_vnr(rs->pid);
	spin_lock_bh(&rs->rx_lock);
	info->congested = rs->rx_congested ? 1 : -1;
	spin_unlock_bh(&rs->rx_lock);
	strscpy(info->transport, rdsx_transport_name(rs->transport), sizeof(info->transport));
}

static void rdsx_info_sock(struct rdsx_sock *rs, void *arg)
{
	struct rdsx_info_buf *buf = arg;
	const struct in6_addr *addr = &rs->laddr->addr;
	void *record = rdsx_info_buf_next_for(buf, addr);
	struct rdsx_endpoint peer;

	if (!record)
		return;
	if (buf->uek)
		rdsx_info_sock_uek(rs, record + buf->record_size -
					       sizeof(struct rds_uek_info_socket));
	rdsx_sock_getpeer(rs, &peer);
	if (buf->ipv6)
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
			    struct rdsx_info_buf *buf)
{
	struct rdsx_link *link;

	list_for_each_entry(link, &trans->links, trans_node) {
		void *record;

		/* Pairs with the release in rdsx_link_up(). */
		if (!net_eq(link->net, rn->net) || !smp_load_acquire(&link->up) ||
		    rdsx_link_failed(link) || READ_ONCE(link->spare))
			continue;
		record = rdsx_info_buf_next_for(buf, &link->tuple.laddr);
		if (!record)
			continue;
		trans->describe(link, buf->ipv6, record);
		if (buf->uek && trans->describe_qp)
			trans->describe_qp(link, record + trans->lists[buf->ipv6].record_size);
	}
}

static int rdsx_info_transport(struct rdsx_net *rn, int option, struct rdsx_info_buf *buf)
{
	unsigned int type, layout;
	int err = -ENOPROTOOPT;

	mutex_lock(&rdsx_transports_lock);
	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		struct rdsx_transport *trans = rdsx_transport_find(type);

		for (layout = 0; trans && layout < ARRAY_SIZE(trans->lists); layout++) {
			if (trans->lists[layout].option != option)
				continue;
			buf->ipv6 = layout;
			buf->record_size = trans->lists[layout].record_size;
			if (buf->uek && trans->describe_qp)
				buf->record_size += sizeof(struct rds_uek_info_qp);
			rdsx_info_links(rn, trans, buf);
			err = 0;
		}
	}
	mutex_unlock(&rdsx_transports_lock);
	return err;
}

static int rdsx_info_collect(struct rdsx_net *rn, int option, struct rdsx_info_buf *buf)
{
	bool ipv6 = option >= RDS6_INFO_CONNECTIONS && option != RDS_UEK_INFO_CONN_PATHS;

	buf->ipv6 = ipv6;
	buf->record_size = ipv6 ? sizeof(struct rds6_info_message) :
				  sizeof(struct rds_info_message);
	switch (option) {
	case RDS_INFO_COUNTERS:
		buf->record_size = sizeof(struct rds_info_counter);
		rdsx_info_counters(rn, buf);
		return 0;
	case RDS_INFO_CONNECTIONS:
	case RDS6_INFO_CONNECTIONS:
		buf->record_size = ipv6 ? sizeof(struct rds6_info_connection) + buf->uek :
					  sizeof(struct rds_info_connection);
		rdsx_conn_for_each(rn, rdsx_info_conn, buf);
		return 0;
	case RDS_INFO_SEND_MESSAGES:
	case RDS6_INFO_SEND_MESSAGES:
		rdsx_conn_for_each(rn, rdsx_info_unsent, buf);
		return 0;
	case RDS_INFO_RETRANS_MESSAGES:
	case RDS6_INFO_RETRANS_MESSAGES:
		rdsx_conn_for_each(rn, rdsx_info_sent, buf);
		return 0;
	case RDS_INFO_RECV_MESSAGES:
	case RDS6_INFO_RECV_MESSAGES:
		rdsx_sock_for_each(rn, rdsx_info_unread, buf);
		return 0;
	case RDS_INFO_SOCKETS:
	case RDS6_INFO_SOCKETS:
		buf->record_size = ipv6 ? sizeof(struct rds6_info_socket) :
					  sizeof(struct rds_info_socket);
		if (buf->uek)
			buf->record_size += sizeof(struct rds_uek_info_socket);
		rdsx_sock_for_each(rn, rdsx_info_sock, buf);
		return 0;
	case RDS_UEK_INFO_CONN_PATHS:
	case RDS6_UEK_INFO_CONN_PATHS:
		buf->record_size = sizeof(struct rds_uek_info_paths);
		rdsx_conn_for_each(rn, rdsx_info_paths, buf);
		return 0;
	default:
		return rdsx_info_transport(rn, option, buf);
	}
}

/*
 * Return: the size of a record, or an error. On success and on -ENOSPC, *@optlen is set to
 * the size of the whole list.
 */
int rdsx_info_get(struct rdsx_net *rn, int option, char __user *optval, int __user *optlen)
{
	struct rdsx_info_buf buf = { .uek = READ_ONCE(rn->settings.uek_abi) };
	int room, err;

	if (get_user(room, optlen))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;

	err = rdsx_info_buf_fill(&buf, room, rdsx_info_collect, rn, option);
	/* The kernel's RDS returns EAGAIN for a bad pointer, and not EFAULT. */
	if (!err && buf.used && copy_to_user(optval, buf.buffer, buf.used))
		err = -EAGAIN;
	kvfree(buf.buffer);

	if ((!err || err == -ENOSPC) && put_user(min_t(size_t, buf.used, INT_MAX), optlen))
		return -EFAULT;
	return err ?: buf.record_size;
}
