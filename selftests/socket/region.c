// SPDX-License-Identifier: GPL-2.0
/* Making, passing on and freeing regions. */
#include <sys/mman.h>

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

RDSX_CASE(one_for_each_request)
{
	char *memory = new_memory(PAGE), *local = new_memory(PAGE);
	struct pair pair = open_pair();

	for (int i = 1; i <= 70; i++) {
		bool once = i % 2;
		__u64 cookie = share(&pair, memory, PAGE, once ? RDS_RDMA_USE_ONCE : 0);

		memset(local, i, PAGE);
		transfer(&pair, transfer_args(cookie, 0, local, PAGE, WRITE_FLAGS));
		EXPECT(!memcmp(memory, local, PAGE));
		EXPECT_OK(try_free_region(pair.rx.fd, once ? 0 : cookie, 0));
	}
	WAIT_UNTIL(!pinned_kib());
}

/* Return: an earlier cookie whose key differs from that of the last only in its low byte, or 0. */
static __u64 same_index(const __u64 *cookies, size_t last)
{
	for (size_t i = 0; i < last; i++)
		if (cookies[i] >> 8 == cookies[last] >> 8)
			return cookies[i];
	return 0;
}

/* Regions are freed until one has the MR of an earlier one, if the device reuses them so soon. */
RDSX_CASE(stale_key_of_a_reused_mr)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	struct pair pair = open_pair();
	__u64 cookies[100], stale;
	size_t last = 0;

	for (;; last++) {
		EXPECT_OK(try_get_region(pair.rx.fd, memory, PAGE, 0, &cookies[last]));
		stale = same_index(cookies, last);
		if (stale || last == ARRAY_SIZE(cookies) - 1)
			break;
		EXPECT_OK(try_free_region(pair.rx.fd, cookies[last], 0));
	}
	expect_refused(&pair, transfer_args(stale ?: cookies[0], 0, local, PAGE, WRITE_FLAGS));
	EXPECT(is_zero(memory, PAGE));
	transfer(&pair, transfer_args(cookies[last], 0, local, PAGE, WRITE_FLAGS));
	EXPECT(!memcmp(memory, local, PAGE));
}

#define HUGE_PAGE (2 * KIB * KIB)

/* The memory is in a huge page if the kernel has one to give. */
static char *new_huge_page(unsigned int seed)
{
	char *memory = new_memory(2 * HUGE_PAGE);

	memory += -(uintptr_t)memory % HUGE_PAGE;
	madvise(memory, HUGE_PAGE, MADV_DONTNEED);
	madvise(memory, HUGE_PAGE, MADV_HUGEPAGE);
	memcpy(memory, new_payload(seed, MAX_DATAGRAM), MAX_DATAGRAM);
	return memory;
}

/* The length is above what swiotlb maps in one piece. */
static void expect_huge_page_works(struct pair pair)
{
	char *memory = new_huge_page(1), *local = new_huge_page(2), *expected = new_huge_page(1);
	size_t start = PAGE + 123, length = 300 * KIB, offset = 70001;
	__u64 cookie = share(&pair, memory + start, offset + length, 0);

	EXPECT_EQ(pinned_kib(), ((123 + offset + length - 1) / PAGE + 1) * PAGE / KIB);
	transfer(&pair, transfer_args(cookie, offset, local + 5, length, WRITE_FLAGS));
	memcpy(expected + start + offset, local + 5, length);
	EXPECT(!memcmp(memory, expected, MAX_DATAGRAM));
	transfer(&pair, transfer_args(cookie, 1, local + 77, length, READ_FLAGS));
	EXPECT(!memcmp(local + 77, expected + start + 1, length));
	EXPECT_OK(try_free_region(pair.rx.fd, cookie, 0));
	WAIT_UNTIL(!pinned_kib());
}

RDSX_CASE(in_a_huge_page)
{
	expect_huge_page_works(open_pair());
}

RDSX_CASE(in_a_huge_page_on_loopback)
{
	expect_huge_page_works(open_loopback_pair());
}
