// SPDX-License-Identifier: GPL-2.0
/* SIOCRDSSETTOS and SIOCRDSGETTOS. */
#include "support.h"

static int tos_of(int fd)
{
	rds_tos_t bytes[2] = { 0x55, 0x55 };

	EXPECT_OK(ioctl(fd, SIOCRDSGETTOS, bytes));
	EXPECT_EQ(bytes[1], 0x55);
	return bytes[0];
}

CASE(zero_by_default)
{
	EXPECT_EQ(tos_of(new_socket()), 0);
	EXPECT_EQ(tos_of(open_endpoint(config.addr).fd), 0);
}

RDMA_CASE(reads_back)
{
	for (int tos = 0; tos <= 255; tos += 51) {
		int fd = open_endpoint(config.addr).fd;

		EXPECT_OK(try_set_tos(fd, tos));
		EXPECT_EQ(tos_of(fd), tos);
	}
}

RDMA_CASE(each_has_a_connection)
{
	struct pair plain = open_pair();

	expect_delivery(&plain, 100);
	for (int round = 0; round < 2; round++) {
		struct pair pair = { open_endpoint(config.addr), plain.rx };
		struct rds_info_connection *conn;
		int tos = unused_tos();

		note("TOS %d", tos);
		EXPECT_OK(try_set_tos(pair.tx.fd, tos));
		expect_delivery(&pair, 100);
		conn = find_connection(tos);
		EXPECT(conn && conn->flags & RDS_INFO_CONNECTION_FLAG_CONNECTED);
		expect_delivery(&(struct pair){ pair.rx, pair.tx }, 100);
	}
	EXPECT(find_connection(0));
}

CASE(needs_a_fabric)
{
	EXPECT_ERRNO(try_set_tos(open_endpoint(address_of("127.0.0.1", 0)).fd, 4), ENOTTY);
}

RDSX_CASE(before_bind)
{
	int fd = new_socket(), tos = testing_tcp() ? 4 : unused_tos();
	struct pair pair = { .rx = open_endpoint(config.addr2) };

	EXPECT_OK(try_set_tos(fd, tos));
	EXPECT_EQ(tos_of(fd), tos);
	EXPECT_ERRNO(try_set_tos(fd, 8), EINVAL);
	pair.tx = bind_socket(fd, config.addr);
	expect_delivery(&pair, 100);
	EXPECT_EQ(tos_of(fd), testing_tcp() ? 0 : tos);
	EXPECT(find_connection(tos_of(fd)));
}

RDSX_CASE(before_bind_to_loopback)
{
	struct pair pair = { .rx = open_endpoint(address_of("127.0.0.1", 0)) };
	int fd = new_socket();

	EXPECT_OK(try_set_tos(fd, 4));
	pair.tx = bind_socket(fd, address_of("127.0.0.1", 0));
	EXPECT_EQ(tos_of(fd), 0);
	expect_delivery(&pair, 100);
}

RDMA_CASE(fixed_once_set_or_used)
{
	int fd = open_endpoint(config.addr).fd;
	struct pair pair = open_pair();

	EXPECT_OK(try_set_tos(fd, 4));
	EXPECT_ERRNO(try_set_tos(fd, 8), EINVAL);
	EXPECT_EQ(tos_of(fd), 4);
	expect_delivery(&pair, 100);
	EXPECT_ERRNO(try_set_tos(pair.tx.fd, 4), EINVAL);
}
