// SPDX-License-Identifier: GPL-2.0
/* UEK's options, constants and counters. The numbers are spelt out, as its programs have them. */
#include <fcntl.h>

#include "message.h"

#define UEK_TRANSPORT	9
#define UEK_RESET6	11
#define UEK_INQ		12

struct reset6 {
	__u8 tos;
	struct in6_addr from, to;
};

RDSX_CASE(transport_alias)
{
	int fd = new_socket();

	EXPECT_EQ(get_int(fd, SOL_RDS, UEK_TRANSPORT), -1);
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, UEK_TRANSPORT, (int[3]) {}, 12), EINVAL);
	EXPECT_OK(try_set_int(fd, SOL_RDS, UEK_TRANSPORT, config.transport));
	EXPECT_EQ(get_int(fd, SOL_RDS, UEK_TRANSPORT), config.transport);
	EXPECT_EQ(get_int(fd, SOL_RDS, SO_RDS_TRANSPORT), config.transport);
}

static int unread_after(int fd, int flags)
{
	struct received got;
	int bytes;

	EXPECT_OK(try_receive(fd, &got, sizeof(got.control.bytes), flags));
	take_control(&got, 0, SOL_RDS, UEK_INQ, &bytes, sizeof(bytes));
	return bytes;
}

RDSX_CASE(unread_bytes)
{
	struct pair pair = open_pair();
	struct received got;

	for (int i = 1; i <= 4; i++)
		queue_datagram(&pair, i, i * 100);
	EXPECT_EQ(get_int(pair.rx.fd, SOL_RDS, UEK_INQ), 0);
	EXPECT_EQ(receive(pair.rx.fd, &got), 100);
	EXPECT_EQ(count_controls(&got), 0);

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_RDS, UEK_INQ, 7));
	EXPECT_EQ(get_int(pair.rx.fd, SOL_RDS, UEK_INQ), 1);
	EXPECT_EQ(unread_after(pair.rx.fd, MSG_PEEK), 900);
	EXPECT_EQ(unread_after(pair.rx.fd, 0), 700);
	EXPECT_EQ(try_receive(pair.rx.fd, &got, 0, 0), 300);
	EXPECT(got.header.msg_flags & MSG_CTRUNC);
	EXPECT_EQ(unread_after(pair.rx.fd, 0), 0);
}

static int try_reset6(int fd, struct reset6 reset)
{
	return setsockopt(fd, SOL_RDS, UEK_RESET6, &reset, sizeof(reset));
}

RDSX_CASE(reset_ipv6)
{
	struct reset6 reset = { 0, config.addr6.v6.sin6_addr, config.addr6_2.v6.sin6_addr };
	struct pair pair = open_pair6();

	for (int round = 0; round < 2; round++) {
		long before;

		expect_delivery(&pair, 100);
		before = read_counter("conn_reset");
		EXPECT_OK(try_reset6(pair.tx.fd, reset));
		WAIT_UNTIL(read_counter("conn_reset") > before);
		reset.to = in6addr_any;
	}
	expect_delivery(&pair, 100);
}

RDSX_CASE(reset_is_refused)
{
	int fd = new_socket();

	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, UEK_RESET6, (int[3]) {}, 12), EINVAL);
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, UEK_RESET6, inaccessible_page(), 36), EFAULT);
	EXPECT_OK(setuid(NOBODY));
	EXPECT_ERRNO(try_reset6(fd, (struct reset6){}), EPERM);
}

RDSX_CASE(constants)
{
	EXPECT_EQ(read_sysctl("/proc/sys/net/rds/pf_rds"), 21);
	EXPECT_EQ(read_sysctl("/proc/sys/net/rds/sol_rds"), 276);
	EXPECT_ERRNO(open("/proc/sys/net/rds/pf_rds", O_WRONLY), EACCES);
}

RDSX_CASE(outq_counts_datagrams)
{
	int fd = open_endpoint(config.addr).fd, queued;

	for (int i = 0; i < 3; i++)
		EXPECT_EQ(try_send(fd, with_port(config.dead, 7000), 100, 0), 100);
	EXPECT_OK(ioctl(fd, SIOCOUTQ, &queued));
	EXPECT_EQ(queued, 300);
	set_sysctl(UEK_ABI, 1);
	EXPECT_OK(ioctl(fd, SIOCOUTQ, &queued));
	EXPECT_EQ(queued, 3);
}

RDSX_CASE(counters)
{
	static const char * const names[] = {
		"send_ping", "copy_to_user", "send_rdma_bytes", "recv_rdma_bytes",
	};
	static const long growth[] = { 1, 123, 300, 500 };
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, 0);
	long before[ARRAY_SIZE(names)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		before[i] = read_counter(names[i]);
	settle(&pair);
	expect_delivery(&pair, 123);
	EXPECT_EQ(try_transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), 300, WRITE_FLAGS)),
		  10);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT_EQ(try_transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), 500, READ_FLAGS)),
		  10);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		note("%s", names[i]);
		EXPECT(before[i] >= 0);
		EXPECT_EQ(read_counter(names[i]) - before[i], growth[i]);
	}
}
