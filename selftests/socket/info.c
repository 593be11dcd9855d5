// SPDX-License-Identifier: GPL-2.0
/* The RDS_INFO lists: how they are called, and what they hold. */
#include <sys/stat.h>

#include "support.h"

static int try_list(int which, void *buffer, socklen_t *length)
{
	return getsockopt(new_socket(), SOL_RDS, which, buffer, length);
}

CASE(returns_record_size)
{
	static const struct { int which, size; } lists[] = {
		{ RDS_INFO_COUNTERS, 40 },		{ RDS_INFO_CONNECTIONS, 42 },
		{ RDS_INFO_SEND_MESSAGES, 26 },		{ RDS_INFO_RETRANS_MESSAGES, 26 },
		{ RDS_INFO_RECV_MESSAGES, 26 },		{ RDS_INFO_SOCKETS, 28 },
		{ RDS_INFO_IB_CONNECTIONS, 68 },	{ RDS6_INFO_CONNECTIONS, 65 },
		{ RDS6_INFO_SEND_MESSAGES, 50 },	{ RDS6_INFO_RETRANS_MESSAGES, 50 },
		{ RDS6_INFO_RECV_MESSAGES, 50 },	{ RDS6_INFO_SOCKETS, 52 },
		{ RDS6_INFO_IB_CONNECTIONS, 92 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		note("list %d", lists[i].which);
		EXPECT_EQ(read_list(lists[i].which).record_size, lists[i].size);
	}
}

CASE(reports_length)
{
	socklen_t needed = 0, length;
	char *buffer;

	EXPECT_ERRNO(try_list(RDS_INFO_COUNTERS, NULL, &needed), ENOSPC);
	EXPECT(needed > 0);
	buffer = calloc(2, needed);
	length = needed - 1;
	EXPECT_ERRNO(try_list(RDS_INFO_COUNTERS, buffer, &length), ENOSPC);
	EXPECT_EQ(length, needed);
	length = 2 * needed;
	EXPECT_EQ(try_list(RDS_INFO_COUNTERS, buffer, &length), sizeof(struct rds_info_counter));
	EXPECT_EQ(length, needed);
}

CASE(empty_list)
{
	struct rds_info_message record;
	socklen_t length = sizeof(record);

	EXPECT_EQ(try_list(RDS_INFO_RECV_MESSAGES, &record, &length), sizeof(record));
	EXPECT_EQ(length, 0);
	EXPECT_EQ(try_list(RDS_INFO_RECV_MESSAGES, NULL, &length), sizeof(record));
}

CASE(bad_pointer_or_length)
{
	struct rds_info_socket record;
	socklen_t length = getpagesize();

	open_endpoint(config.addr);
	EXPECT_ERRNO(try_list(RDS_INFO_SOCKETS, inaccessible_page(), &length), EAGAIN);
	length = -1;
	EXPECT_ERRNO(try_list(RDS_INFO_SOCKETS, &record, &length), EINVAL);
}

CASE(absent_lists)
{
	static const int absent[] = { 10002, 10009, 10018 };

	for (size_t i = 0; i < ARRAY_SIZE(absent); i++) {
		socklen_t length = 0;

		note("list %d", absent[i]);
		EXPECT_ERRNO(try_list(absent[i], NULL, &length), ENOPROTOOPT);
	}
}

RDSX_CASE(iwarp_list)
{
	EXPECT_EQ(read_list(RDS_INFO_IWARP_CONNECTIONS).record_size, 68);
}

CASE(counter_names_are_distinct)
{
	struct list list = read_list(RDS_INFO_COUNTERS);
	struct rds_info_counter *counter = list.records;

	EXPECT(list.count > 0);
	for (int i = 0; i < list.count; i++) {
		note("%.32s", counter[i].name);
		EXPECT(counter[i].name[0] && memchr(counter[i].name, 0, sizeof(counter->name)));
		for (int j = 0; j < i; j++)
			EXPECT(strcmp((char *)counter[i].name, (char *)counter[j].name));
	}
}

CASE(counters_follow_traffic)
{
	static const char * const names[] = {
		"send_queued", "recv_queued", "recv_delivered", "recv_ping", "send_pong",
	};
	struct pair pair = open_pair();
	long before[ARRAY_SIZE(names)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		before[i] = read_counter(names[i]);
	for (int i = 0; i < 5; i++) {
		expect_delivery(&pair, 100);
		settle(&pair);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		note("%s", names[i]);
		EXPECT(before[i] >= 0);
		WAIT_UNTIL(read_counter(names[i]) >= before[i] + 5);
	}
}

static __u64 inode_of(int fd)
{
	struct stat status;

	EXPECT_OK(fstat(fd, &status));
	return status.st_ino;
}

static struct rds_info_socket *find_socket(__u64 inode)
{
	struct list list = read_list(RDS_INFO_SOCKETS);
	struct rds_info_socket *socket = list.records;

	for (int i = 0; i < list.count; i++)
		if (socket[i].inum == inode)
			return &socket[i];
	return NULL;
}

CASE(sockets)
{
	struct endpoint end = open_endpoint(config.addr);
	__u64 inode = inode_of(end.fd);
	struct rds_info_socket *socket;

	set_send_limit(end.fd, 10000);
	set_receive_limit(end.fd, 30000);
	EXPECT_OK(try_connect(end.fd, with_port(config.addr2, 7000)));
	socket = find_socket(inode);
	EXPECT(socket);
	EXPECT_EQ(socket->sndbuf, 10000);
	EXPECT_EQ(socket->rcvbuf, 30000);
	EXPECT_EQ(socket->bound_addr, config.addr.v4.sin_addr.s_addr);
	EXPECT_EQ(ntohs(socket->bound_port), port_of(end.name));
	EXPECT_EQ(socket->connected_addr, config.addr2.v4.sin_addr.s_addr);
	EXPECT_EQ(ntohs(socket->connected_port), 7000);

	EXPECT(!find_socket(inode_of(new_socket())));
	EXPECT(!find_socket(inode_of(open_endpoint(config.addr6).fd)));
	close(end.fd);
	EXPECT(!find_socket(inode));
}

CASE(sockets_ipv6)
{
	struct endpoint end = open_endpoint(config.addr6);
	struct list list = read_list(RDS6_INFO_SOCKETS);
	struct rds6_info_socket *socket = list.records;

	while (list.count && socket->inum != inode_of(end.fd)) {
		list.count--;
		socket++;
	}
	EXPECT(list.count);
	EXPECT(!memcmp(&socket->bound_addr, &config.addr6.v6.sin6_addr, sizeof(struct in6_addr)));
	EXPECT_EQ(ntohs(socket->bound_port), port_of(end.name));
}

CASE(connections)
{
	struct rds_info_connection *conn;
	struct pair pair = open_pair();
	__u64 first;

	expect_delivery(&pair, 100);
	conn = find_connection(0);
	EXPECT(conn);
	first = conn->next_tx_seq;
	for (int i = 0; i < 3; i++)
		expect_delivery(&pair, 100);
	close(pair.tx.fd);
	close(pair.rx.fd);

	WAIT_UNTIL((conn = find_connection(0)) &&
		   conn->flags == RDS_INFO_CONNECTION_FLAG_CONNECTED);
	EXPECT_EQ(conn->next_tx_seq, first + 3);
	EXPECT_EQ(conn->transport[TRANSNAMSIZ - 1], 0);
}

CASE(connections_ipv6)
{
	struct rds6_info_connection *conn;
	struct pair pair = open_pair6();
	struct list list;
	int found = 0;

	expect_delivery(&pair, 100);
	list = read_list(RDS6_INFO_CONNECTIONS);
	for (conn = list.records; list.count--; conn++)
		found += !memcmp(&conn->laddr, &config.addr6.v6.sin6_addr, sizeof(conn->laddr)) &&
			 !memcmp(&conn->faddr, &config.addr6_2.v6.sin6_addr, sizeof(conn->faddr)) &&
			 is_our_transport(conn->transport) &&
			 conn->flags & RDS_INFO_CONNECTION_FLAG_CONNECTED;
	EXPECT_EQ(found, 1);
}

static struct rds_info_message *stuck_datagram(void)
{
	struct rds_info_message *message;

	message = find_queued(RDS_INFO_SEND_MESSAGES, open_stuck_sender().name,
			      with_port(config.dead, 7000));
	EXPECT(message);
	return message;
}

CASE(send_queue)
{
	EXPECT_EQ(stuck_datagram()->len, LIMIT);
}

RDSX_CASE(send_queue_addresses)
{
	struct rds_info_message *message = stuck_datagram();

	EXPECT_EQ(message->laddr, config.addr.v4.sin_addr.s_addr);
	EXPECT_EQ(message->faddr, config.dead.v4.sin_addr.s_addr);
}

CASE(receive_queue)
{
	struct rds_info_message *message;
	struct pair pair = open_pair();

	queue_datagram(&pair, 1, 123);
	message = find_queued(RDS_INFO_RECV_MESSAGES, pair.tx.name, pair.rx.name);
	EXPECT(message);
	EXPECT_EQ(message->len, 123);
	EXPECT_EQ(message->laddr, config.addr2.v4.sin_addr.s_addr);
	EXPECT_EQ(message->faddr, config.addr.v4.sin_addr.s_addr);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 123);
	EXPECT(!find_queued(RDS_INFO_RECV_MESSAGES, pair.tx.name, pair.rx.name));
}
