// SPDX-License-Identifier: GPL-2.0
/* Reading and searching the RDS_INFO lists. Records last until the next list is read. */
#include "support.h"

struct list read_list(int which)
{
	static socklen_t capacity;
	static void *records;
	socklen_t length = capacity;
	int fd = new_socket(), size;

	while ((size = getsockopt(fd, SOL_RDS, which, records, &length)) < 0) {
		EXPECT_ERRNO(size, ENOSPC);
		EXPECT(length > capacity);
		capacity = length;
		records = realloc(records, capacity);
		EXPECT(records);
	}
	close(fd);
	EXPECT(size > 0);
	EXPECT_EQ(length % size, 0);
	return (struct list){ records, size, length / size };
}

/* Returns -1 if there is no such counter. */
long read_counter(const char *name)
{
	struct list list = read_list(RDS_INFO_COUNTERS);
	struct rds_info_counter *counter = list.records;

	for (int i = 0; i < list.count; i++)
		if (!strncmp((char *)counter[i].name, name, sizeof(counter->name)))
			return counter[i].value;
	return -1;
}

/* Goes by ports alone: the kernel's RDS leaves the addresses of its send queue zero. */
static bool is_between(int which, const struct rds_info_message *message,
		       union address from, union address to)
{
	bool received = which == RDS_INFO_RECV_MESSAGES;

	return (received ? message->fport : message->lport) == from.v4.sin_port &&
	       (received ? message->lport : message->fport) == to.v4.sin_port;
}

int count_queued(int which, union address from, union address to)
{
	struct list list = read_list(which);
	struct rds_info_message *message = list.records;
	int count = 0;

	for (int i = 0; i < list.count; i++)
		count += is_between(which, &message[i], from, to);
	return count;
}

struct rds_info_message *find_queued(int which, union address from, union address to)
{
	struct list list = read_list(which);
	struct rds_info_message *message = list.records;

	for (int i = 0; i < list.count; i++)
		if (is_between(which, &message[i], from, to))
			return &message[i];
	return NULL;
}

/* A slow handshake on RDMA also opens a connection on TCP, which this tells apart. */
bool is_our_transport(const __u8 name[TRANSNAMSIZ])
{
	static const char * const names[] = { "infiniband", "iwarp", "tcp" };

	return !strncmp((const char *)name, names[config.transport], TRANSNAMSIZ);
}

/* The connection from the first IPv4 address to the second, or NULL. */
struct rds_info_connection *find_connection(int tos)
{
	struct list list = read_list(RDS_INFO_CONNECTIONS);
	struct rds_info_connection *conn = list.records;

	for (int i = 0; i < list.count; i++)
		if (conn[i].laddr == config.addr.v4.sin_addr.s_addr &&
		    conn[i].faddr == config.addr2.v4.sin_addr.s_addr && conn[i].tos == tos &&
		    is_our_transport(conn[i].transport))
			return &conn[i];
	return NULL;
}

/* A TOS on which the first send must make a new connection. Its ECN bits are clear. */
int unused_tos(void)
{
	int tos = 4;

	while (tos < 256 && find_connection(tos))
		tos += 4;
	EXPECT(tos < 256);
	return tos;
}
