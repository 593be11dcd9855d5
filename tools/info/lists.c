// SPDX-License-Identifier: GPL-2.0
/* The lists that rdsx-info shows, and where their values are in the kernel's records. */
#include "info.h"

/* The last argument names a member. */
#define SIZE_OF(type, member)	sizeof((*(struct type *)NULL).member)
#define PLACE(type, ...)	{ offsetof(struct type, __VA_ARGS__), SIZE_OF(type, __VA_ARGS__) }
#define IN_V4(record, member)	{ PLACE(rds_info_##record, member) }
#define IN_BOTH(record, ...)	\
	{ PLACE(rds_info_##record, __VA_ARGS__), PLACE(rds6_info_##record, __VA_ARGS__) }

static const struct column counter_columns[] = {
	{ "name",		KIND_NAME,	IN_V4(counter, name), false },
	{ "value",		KIND_UINT,	IN_V4(counter, value), false },
	{}
};

static const struct column socket_columns[] = {
	{ "local_addr",		KIND_ADDR,	IN_BOTH(socket, bound_addr), false },
	{ "local_port",		KIND_PORT,	IN_BOTH(socket, bound_port), false },
	{ "remote_addr",	KIND_ADDR,	IN_BOTH(socket, connected_addr), false },
	{ "remote_port",	KIND_PORT,	IN_BOTH(socket, connected_port), false },
	{ "sndbuf",		KIND_UINT,	IN_BOTH(socket, sndbuf), false },
	{ "rcvbuf",		KIND_UINT,	IN_BOTH(socket, rcvbuf), false },
	{ "inode",		KIND_UINT,	IN_BOTH(socket, inum), false },
	{}
};

static const struct column connection_columns[] = {
	{ "local_addr",		KIND_ADDR,	IN_BOTH(connection, laddr), false },
	{ "remote_addr",	KIND_ADDR,	IN_BOTH(connection, faddr), false },
	{ "tos",		KIND_UINT,	IN_V4(connection, tos), false },
	{ "transport",		KIND_NAME,	IN_BOTH(connection, transport), false },
	{ "state",		KIND_STATE,	IN_BOTH(connection, flags), false },
	{ "next_tx_seq",	KIND_UINT,	IN_BOTH(connection, next_tx_seq), false },
	{ "next_rx_seq",	KIND_UINT,	IN_BOTH(connection, next_rx_seq), false },
	{ "sending",		KIND_SENDING,	IN_BOTH(connection, flags), true },
	{ "last_recv_ms",	KIND_LAST_RECV,	{}, false },
	{ "oldest_ms",		KIND_OLDEST,	{}, false },
	{ "stall",		KIND_STALL,	{}, false },
	{ "lane",		KIND_LANE,	{}, true },
	{ "fallback_sockets",	KIND_FALLBACK,	{}, true },
	{ "path_local_addr",	KIND_PATH_LOCAL, {}, true },
	{ "path_remote_addr",	KIND_PATH_REMOTE, {}, true },
	{ "path_transport",	KIND_PATH_TRANSPORT, {}, true },
	{}
};

static const struct column message_columns[] = {
	{ "local_addr",		KIND_ADDR,	IN_BOTH(message, laddr), false },
	{ "local_port",		KIND_PORT,	IN_BOTH(message, lport), false },
	{ "remote_addr",	KIND_ADDR,	IN_BOTH(message, faddr), false },
	{ "remote_port",	KIND_PORT,	IN_BOTH(message, fport), false },
	{ "tos",		KIND_UINT,	IN_BOTH(message, tos), false },
	{ "seq",		KIND_UINT,	IN_BOTH(message, seq), false },
	{ "bytes",		KIND_UINT,	IN_BOTH(message, len), false },
	{}
};

static const struct column tcp_columns[] = {
	{ "local_addr",		KIND_ADDR,	IN_BOTH(tcp_socket, local_addr), false },
	{ "local_port",		KIND_PORT,	IN_BOTH(tcp_socket, local_port), false },
	{ "remote_addr",	KIND_ADDR,	IN_BOTH(tcp_socket, peer_addr), false },
	{ "remote_port",	KIND_PORT,	IN_BOTH(tcp_socket, peer_port), false },
	{ "tos",		KIND_UINT,	IN_V4(tcp_socket, tos), false },
	{ "header_left",	KIND_UINT,	IN_BOTH(tcp_socket, hdr_rem), false },
	{ "data_left",		KIND_UINT,	IN_BOTH(tcp_socket, data_rem), false },
	{ "sent_nxt",		KIND_UINT,	IN_BOTH(tcp_socket, last_sent_nxt), false },
	{ "expected_una",	KIND_UINT,	IN_BOTH(tcp_socket, last_expected_una), false },
	{ "seen_una",		KIND_UINT,	IN_BOTH(tcp_socket, last_seen_una), false },
	{}
};

static const struct column rdma_columns[] = {
	{ "local_addr",		KIND_ADDR,	IN_BOTH(rdma_connection, src_addr), false },
	{ "remote_addr",	KIND_ADDR,	IN_BOTH(rdma_connection, dst_addr), false },
	{ "tos",		KIND_UINT,	IN_BOTH(rdma_connection, tos), false },
	{ "sl",			KIND_UINT,	IN_BOTH(rdma_connection, sl), false },
	{ "local_gid",		KIND_GID,	IN_BOTH(rdma_connection, src_gid), false },
	{ "remote_gid",		KIND_GID,	IN_BOTH(rdma_connection, dst_gid), false },
	{ "max_send_wr",	KIND_UINT,	IN_BOTH(rdma_connection, max_send_wr), true },
	{ "max_recv_wr",	KIND_UINT,	IN_BOTH(rdma_connection, max_recv_wr), true },
	{ "max_send_sge",	KIND_UINT,	IN_BOTH(rdma_connection, max_send_sge), true },
	{ "rdma_mr_max",	KIND_UINT,	IN_BOTH(rdma_connection, rdma_mr_max), true },
	{ "rdma_mr_size",	KIND_UINT,	IN_BOTH(rdma_connection, rdma_mr_size), true },
	{ "cache_allocs",	KIND_UINT,	IN_BOTH(rdma_connection, cache_allocs), true },
	{}
};

/*
 * IPv4 entries come from the IPv4 list, which may have a TOS that the other
 * lacks. Messages are the exception: the kernel's own RDS leaves the addresses
 * out of its IPv4 send queue.
 */
const struct list lists[] = {
	{ 'c', "counters", "Counters",
	  { RDS_INFO_COUNTERS }, V4, counter_columns, true },
	{ 'k', "sockets", "Sockets",
	  { RDS_INFO_SOCKETS, RDS6_INFO_SOCKETS }, V4, socket_columns, false },
	{ 'n', "connections", "Connections",
	  { RDS_INFO_CONNECTIONS, RDS6_INFO_CONNECTIONS }, V4, connection_columns, false },
	{ 'r', "recv_queue", "Receive queue",
	  { RDS_INFO_RECV_MESSAGES, RDS6_INFO_RECV_MESSAGES }, V6, message_columns, false },
	{ 's', "send_queue", "Send queue",
	  { RDS_INFO_SEND_MESSAGES, RDS6_INFO_SEND_MESSAGES }, V6, message_columns, false },
	{ 't', "retransmit_queue", "Retransmit queue",
	  { RDS_INFO_RETRANS_MESSAGES, RDS6_INFO_RETRANS_MESSAGES }, V6, message_columns, false },
	{ 'T', "tcp_connections", "TCP connections",
	  { RDS_INFO_TCP_SOCKETS, RDS6_INFO_TCP_SOCKETS }, V4, tcp_columns, false },
	{ 'I', "ib_connections", "InfiniBand and RoCE connections",
	  { RDS_INFO_IB_CONNECTIONS, RDS6_INFO_IB_CONNECTIONS }, V4, rdma_columns, false },
	{ 'I', "iwarp_connections", "iWARP connections",
	  { RDS_INFO_IWARP_CONNECTIONS }, V4, rdma_columns, false },
	{}
};
