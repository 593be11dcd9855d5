// SPDX-License-Identifier: GPL-2.0
/* What a key opens, and for how long. A refusal can hang the kernel's RDS. */
#include <sys/mman.h>

#include "message.h"

static void expect_shut(struct pair *pair, __u64 cookie, char *memory)
{
	char *local = new_memory(PAGE);

	memset(memory, 'm', PAGE);
	expect_refused(pair, transfer_args(cookie, 0, local, PAGE, READ_FLAGS));
	EXPECT(is_zero(local, PAGE));
	expect_refused(pair, transfer_args(cookie, 0, local, PAGE, WRITE_FLAGS));
	EXPECT(!memchr(memory, 0, PAGE));
}

RDSX_CASE(unknown_key)
{
	struct pair pair = open_pair();
	char *memory = new_memory(PAGE);

	expect_shut(&pair, share(&pair, memory, PAGE, 0) ^ 0x550000, memory);
}

/* An iWARP device need never say why its connection has ended. */
RDSX_CASE(refusal_is_named)
{
	struct rds_rdma_args args = transfer_args(0x550000, 0, new_memory(1), 1, READ_FLAGS);
	struct pair pair = open_pair();

	WAIT_UNTIL(expect_refused(&pair, args) == RDS_RDMA_REMOTE_ERROR ||
		   config.transport == RDS_TRANS_IWARP);
}

RDSX_CASE(freed_key)
{
	struct pair pair = open_pair();
	char *memory = new_memory(PAGE);
	__u64 cookie = share(&pair, memory, PAGE, 0);

	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, WRITE_FLAGS));
	EXPECT_OK(try_free_region(pair.rx.fd, cookie, 0));
	expect_shut(&pair, cookie, memory);
}

/* Some devices give each of these regions the same index. */
RDSX_CASE(freed_key_opens_no_later_region)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	struct pair pair = open_pair();
	__u64 stale = share(&pair, memory, PAGE, 0), cookie;

	EXPECT_OK(try_free_region(pair.rx.fd, stale, 0));
	cookie = share(&pair, memory, PAGE, 0);
	expect_refused(&pair, transfer_args(stale, 0, local, PAGE, WRITE_FLAGS));
	for (int i = 0; i < 250; i++) {
		EXPECT_OK(try_free_region(pair.rx.fd, cookie, 0));
		EXPECT_OK(try_get_region(pair.rx.fd, memory, PAGE, 0, &cookie));
		EXPECT(cookie != stale);
	}
	EXPECT(is_zero(memory, PAGE));
}

RDSX_CASE(used_once_key)
{
	struct pair pair = open_pair();
	char *memory = new_memory(PAGE);
	__u64 cookie = share(&pair, memory, PAGE, RDS_RDMA_USE_ONCE);

	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, WRITE_FLAGS));
	expect_shut(&pair, cookie, memory);
}

RDSX_CASE(key_of_closed_socket)
{
	struct pair pair = open_pair();
	char *memory = new_memory(PAGE);
	__u64 cookie = share(&pair, memory, PAGE, 0);

	close(pair.rx.fd);
	WAIT_UNTIL(!pinned_kib());
	pair.rx = open_endpoint(pair.rx.name);
	expect_shut(&pair, cookie, memory);
}

static void expect_bounded(struct pair pair)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	__u64 cookie = share(&pair, memory + 100, 100, 0);

	expect_refused(&pair, transfer_args(cookie, 100, local, 1, WRITE_FLAGS));
	expect_refused(&pair, transfer_args(cookie, 0, local, 101, READ_FLAGS));
	expect_refused(&pair, transfer_args(cookie, -1, local, 1, WRITE_FLAGS));
	EXPECT(is_zero(memory, PAGE));
	transfer(&pair, transfer_args(cookie, 0, local, 100, WRITE_FLAGS));
	EXPECT(!memcmp(memory + 100, local, 100));
}

RDSX_CASE(nothing_outside_the_region)
{
	expect_bounded(open_pair());
}

RDSX_CASE(nothing_outside_the_region_on_one_address)
{
	expect_bounded(open_pair_on(config.addr, config.addr));
}

RDSX_CASE(nothing_outside_the_region_on_loopback)
{
	expect_bounded(open_loopback_pair());
}

CASE(writable_without_the_flag)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	struct pair pair = open_connected_pair();

	transfer(&pair, transfer_args(share(&pair, memory, PAGE, 0), 0, local, PAGE, WRITE_FLAGS));
	EXPECT(!memcmp(memory, local, PAGE));
}

RDSX_CASE(read_only_memory)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	struct pair pair = open_pair();
	__u64 cookie;

	EXPECT_OK(mprotect(memory, PAGE, PROT_READ));
	EXPECT_ERRNO(try_map(&pair, memory, PAGE, RDS_RDMA_READWRITE, &cookie), EFAULT);
	cookie = share(&pair, memory, PAGE, 0);
	expect_refused(&pair, transfer_args(cookie, 0, local, PAGE, WRITE_FLAGS));
	transfer(&pair, transfer_args(cookie, 0, local, PAGE, READ_FLAGS));
	EXPECT(is_zero(local, PAGE));
}

RDSX_CASE(refusal_spares_other_connections)
{
	struct pair pair = open_pair(), other = open_pair6();
	long resets;

	expect_delivery(&pair, 1);
	expect_delivery(&other, 1);
	resets = read_counter("conn_reset");
	EXPECT_OK(try_transfer(&pair, transfer_args(0x550000, 0, new_memory(1), 1, WRITE_FLAGS)));
	expect_delivery(&other, 100);
	expect_refusal(&pair);
	/* Both ends of the one connection are on this host. A CPU's refusal resets nothing. */
	EXPECT_EQ(read_counter("conn_reset"), resets + (testing_tcp() ? 0 : 2));
	WAIT_UNTIL(!pinned_kib());
}
