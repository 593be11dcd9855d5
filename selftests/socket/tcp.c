// SPDX-License-Identifier: GPL-2.0
/* What is particular to TCP: it has no RDMA and no types of service, and has lists of its own. */
#include "message.h"

#define TCP_PORT 16385
#define HEADER_BYTES 48

RDSX_CASE(no_regions)
{
	struct pair pair = open_pair();
	__u64 cookie;

	EXPECT_ERRNO(try_get_region(pair.rx.fd, new_memory(PAGE), PAGE, 0, &cookie), EOPNOTSUPP);
	EXPECT_ERRNO(try_map(&pair, new_memory(PAGE), PAGE, 0, &cookie), EOPNOTSUPP);
	/* Programs take the success of a flush to mean that there is RDMA. */
	EXPECT_ERRNO(try_free_region(pair.rx.fd, 0, 0), EINVAL);
	EXPECT_EQ(pinned_kib(), 0);
	expect_delivery(&pair, 100);
	expect_empty(pair.tx.fd);
}

RDSX_CASE(no_transfers)
{
	struct rds_atomic_args add = { .cookie = 1, .local_addr = USER_ADDRESS(new_memory(PAGE)) };
	struct pair pair = open_pair();

	EXPECT_ERRNO(try_transfer(&pair, transfer_args(1, 0, new_memory(PAGE), PAGE, READ_FLAGS)),
		     EOPNOTSUPP);
	EXPECT_ERRNO(try_transfer(&pair, transfer_args(1, 0, new_memory(PAGE), PAGE, WRITE_FLAGS)),
		     EOPNOTSUPP);
	EXPECT_ERRNO(try_send_control(pair.tx.fd, pair.rx.name, "x", 1, 0,
				      ONE_CONTROL(RDS_CMSG_ATOMIC_FADD, &add, sizeof(add))),
		     EOPNOTSUPP);
	EXPECT_EQ(pinned_kib(), 0);
	expect_delivery(&pair, 100);
	expect_empty(pair.rx.fd);
}

CASE(tos_stays_zero)
{
	struct pair pair = open_pair();
	rds_tos_t tos = 1;

	EXPECT_OK(try_set_tos(pair.tx.fd, 4));
	EXPECT_OK(ioctl(pair.tx.fd, SIOCRDSGETTOS, &tos));
	EXPECT_EQ(tos, 0);
	expect_delivery(&pair, 100);
	EXPECT(find_connection(0) && !find_connection(4));
}

static struct rds_info_tcp_socket find_stream(union address here, union address there)
{
	struct list list = read_list(RDS_INFO_TCP_SOCKETS);
	struct rds_info_tcp_socket *stream = list.records;

	EXPECT_EQ(list.record_size, sizeof(*stream));
	while (list.count && (stream->local_addr != here.v4.sin_addr.s_addr ||
			      stream->peer_addr != there.v4.sin_addr.s_addr)) {
		list.count--;
		stream++;
	}
	EXPECT(list.count);
	return *stream;
}

CASE(list)
{
	struct rds_info_tcp_socket out, in;
	struct pair pair = open_pair();

	expect_delivery(&pair, 100);
	out = find_stream(config.addr, config.addr2);
	in = find_stream(config.addr2, config.addr);
	EXPECT_EQ(out.local_port, in.peer_port);
	EXPECT_EQ(out.peer_port, in.local_port);
	EXPECT(ntohs(out.peer_port) == TCP_PORT || ntohs(in.peer_port) == TCP_PORT);
	EXPECT_EQ(in.hdr_rem, HEADER_BYTES);
	EXPECT_EQ(in.data_rem, 0);

	expect_delivery(&pair, 5000);
	WAIT_UNTIL((int)(find_stream(config.addr, config.addr2).last_seen_una -
			 out.last_sent_nxt) >= 5000 + HEADER_BYTES);
}

CASE(list_ipv6)
{
	struct rds6_info_tcp_socket *stream;
	struct pair pair = open_pair6();
	struct list list;
	int found = 0;

	expect_delivery(&pair, 100);
	list = read_list(RDS6_INFO_TCP_SOCKETS);
	EXPECT_EQ(list.record_size, sizeof(*stream));
	for (stream = list.records; list.count--; stream++)
		found += !memcmp(&stream->local_addr, &config.addr6.v6.sin6_addr, 16) &&
			 !memcmp(&stream->peer_addr, &config.addr6_2.v6.sin6_addr, 16);
	EXPECT_EQ(found, 1);
}
