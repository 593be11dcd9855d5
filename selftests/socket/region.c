// SPDX-License-Identifier: GPL-2.0
/* Making, passing on and freeing regions. */
#include "message.h"

#define NO_DEVICE 255

CASE(argument_sizes)
{
	static const struct { int option, size; } options[] = {
		{ RDS_GET_MR, 32 }, { RDS_GET_MR_FOR_DEST, 160 }, { RDS_FREE_MR, 16 },
	};
	int fd = open_connected_pair().rx.fd;
	char *zero = new_memory(PAGE);

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		int option = options[i].option, size = options[i].size;

		note("option %d", option);
		EXPECT_ERRNO(setsockopt(fd, SOL_RDS, option, zero, size - 1), EINVAL);
		EXPECT_ERRNO(setsockopt(fd, SOL_RDS, option, zero, size + 1), EINVAL);
		EXPECT_ERRNO(setsockopt(fd, SOL_RDS, option, inaccessible_page(), size), EFAULT);
	}
}

static void expect_readable_through(struct pair *pair, __u64 cookie, const char *memory)
{
	char *copy = new_memory(PAGE);

	EXPECT_EQ(try_pass_cookie(pair, cookie), 1);
	EXPECT(expect_cookie(pair) == cookie);
	transfer(pair, transfer_args(cookie, 0, copy, PAGE, READ_FLAGS));
	EXPECT(!memcmp(copy, memory, PAGE));
}

RDSX_CASE(get_before_any_connection)
{
	char *memory = new_payload(1, PAGE);
	struct pair pair = open_pair();
	int tos = unused_tos();
	__u64 cookie;

	EXPECT_OK(try_set_tos(pair.tx.fd, tos));
	EXPECT_OK(try_set_tos(pair.rx.fd, tos));
	EXPECT_OK(try_get_region(pair.rx.fd, memory, PAGE, 0, &cookie));
	expect_readable_through(&pair, cookie, memory);
}

RDSX_CASE(get_for_destination)
{
	char *memory = new_payload(1, PAGE);
	struct pair pair = open_pair();
	__u64 cookie;
	struct rds_get_mr_for_dest_args args = {
		.vec = { USER_ADDRESS(memory), PAGE }, .cookie_addr = USER_ADDRESS(&cookie),
	};

	memcpy(&args.dest_addr, &pair.tx.name, sizeof(args.dest_addr));
	EXPECT_OK(setsockopt(pair.rx.fd, SOL_RDS, RDS_GET_MR_FOR_DEST, &args, sizeof(args)));
	expect_readable_through(&pair, cookie, memory);
}

RDSX_CASE(cookie_in_a_payload)
{
	char *memory = new_payload(1, PAGE), *copy = new_memory(PAGE);
	struct pair pair = open_pair();
	__u64 cookies[100];

	for (size_t i = 0; i < ARRAY_SIZE(cookies); i++)
		EXPECT_OK(try_get_region(pair.rx.fd, memory + i, 1, 0, &cookies[i]));
	expect_delivery(&(struct pair){ pair.rx, pair.tx }, sizeof(cookies));
	for (size_t i = ARRAY_SIZE(cookies); i--;)
		transfer(&pair, transfer_args(cookies[i], 0, copy + i, 1, READ_FLAGS));
	EXPECT(!memcmp(copy, memory, ARRAY_SIZE(cookies)));
}

CASE(get_invalid)
{
	int loopback = open_endpoint(address_of("127.0.0.1", 0)).fd;
	int fd = open_connected_pair().rx.fd;
	char *memory = new_memory(2 * MAX_DATAGRAM);
	__u64 cookie;

	EXPECT_ERRNO(try_get_region(new_socket(), memory, PAGE, 0, &cookie), ENOTCONN);
	if (testing_intree())
		EXPECT_ERRNO(try_get_region(loopback, memory, PAGE, 0, &cookie), EOPNOTSUPP);
	EXPECT_ERRNO(try_get_region(fd, memory, 0, 0, &cookie), EINVAL);
	EXPECT_ERRNO(try_get_region(fd, inaccessible_page(), PAGE, 0, &cookie), EFAULT);
	EXPECT_ERRNO(try_get_region(fd, memory, 2 * MAX_DATAGRAM, 0, &cookie), EMSGSIZE);
}

CASE(largest)
{
	char *memory = new_memory(2 * MAX_DATAGRAM);
	struct pair pair = open_connected_pair();
	__u64 cookie;

	share(&pair, memory, config.max_region, 0);
	EXPECT_ERRNO(try_map(&pair, memory + 1, config.max_region + PAGE, 0, &cookie), EMSGSIZE);
	/* siw stops at 256 pages. */
	if (try_map(&pair, memory + 1, MAX_DATAGRAM, 0, &cookie) < 0) {
		EXPECT_EQ(errno, EMSGSIZE);
		EXPECT_EQ(config.transport, RDS_TRANS_IWARP);
	}
}

/* The top byte is the generation of the region's device. */
CASE(cookie_has_offset_in_page)
{
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(3 * PAGE) + PAGE + 123, PAGE, 0);

	EXPECT_EQ(cookie >> 32 & 0xffffff, 123);
	EXPECT_EQ(cookie >> 56, testing_tcp() ? NO_DEVICE : 0);
}

RDSX_CASE(map_before_any_connection)
{
	char *memory = new_payload(1, PAGE);
	struct pair pair = open_pair();

	EXPECT_OK(try_set_tos(pair.rx.fd, unused_tos()));
	expect_readable_through(&pair, share(&pair, memory, PAGE, 0), memory);
}

RDSX_CASE(failed_send_leaves_no_region)
{
	struct pair pair = { .tx.name = with_port(config.dead, 7000), .rx = open_stuck_sender() };
	__u64 cookie;

	set_nonblocking(pair.rx.fd);
	EXPECT_ERRNO(try_map(&pair, new_memory(PAGE), PAGE, 0, &cookie), EAGAIN);
	EXPECT_EQ(pinned_kib(), 0);
	EXPECT_ERRNO(try_map(&pair, new_memory(PAGE), PAGE, 0, inaccessible_page()), EFAULT);
	EXPECT_EQ(pinned_kib(), 0);
}

CASE(no_locked_memory_allowed)
{
	struct pair pair = open_connected_pair();
	__u64 cookie;

	limit_locked_memory(0);
	EXPECT_ERRNO(try_map(&pair, new_memory(PAGE), PAGE, 0, &cookie), EPERM);
}

RDSX_CASE(counts_against_memlock)
{
	struct pair pair = open_connected_pair();
	char *memory = new_memory(8 * PAGE);
	__u64 first, second;

	limit_locked_memory(8 * PAGE);
	first = share(&pair, memory, 5 * PAGE, 0);
	EXPECT_EQ(pinned_kib(), 5 * PAGE / KIB);
	EXPECT_ERRNO(try_map(&pair, memory, 4 * PAGE, 0, &second), ENOMEM);
	EXPECT_ERRNO(try_transfer(&pair, transfer_args(first, 0, memory, 4 * PAGE, 0)), ENOMEM);
	EXPECT_OK(try_free_region(pair.rx.fd, first, 0));
	share(&pair, memory, 8 * PAGE, 0);
	close(pair.rx.fd);
	WAIT_UNTIL(!pinned_kib());
}

CASE(cookie_passed_again)
{
	struct pair pair = open_connected_pair();
	char *memory = new_payload(1, PAGE);
	__u64 cookie = share(&pair, memory, PAGE, 0);

	expect_readable_through(&pair, cookie, memory);
	EXPECT_ERRNO(try_pass_cookie(&pair, cookie + 0x1000), EINVAL);
}

CASE(free)
{
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, 0);

	EXPECT_ERRNO(try_free_region(pair.rx.fd, cookie + 0x1000, 0), EINVAL);
	EXPECT_ERRNO(try_free_region(pair.tx.fd, cookie, 0), EINVAL);
	EXPECT_OK(try_free_region(pair.rx.fd, cookie, 0));
	EXPECT_ERRNO(try_free_region(pair.rx.fd, cookie, 0), EINVAL);
	cookie = share(&pair, new_memory(PAGE), PAGE, 0);
	EXPECT_OK(try_free_region(pair.rx.fd, cookie, RDS_RDMA_INVALIDATE));
}

/* Programs take the success of a flush to mean that there is RDMA. */
RDSX_CASE(flush_on_loopback)
{
	EXPECT_OK(try_free_region(open_loopback_pair().rx.fd, 0, 0));
}

CASE(flush)
{
	EXPECT_OK(try_free_region(open_endpoint(config.addr).fd, 0, 0));
	EXPECT_ERRNO(try_free_region(new_socket(), 0, 0), EINVAL);
}
