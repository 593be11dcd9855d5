// SPDX-License-Identifier: GPL-2.0
/* READs and WRITEs. */
#include "message.h"

#define MAX_VECTORS 1024

static void expect_both_ways(struct pair pair)
{
	const struct { size_t start, offset, length; } shapes[] = {
		{ 0, 0, 1 }, { 100, 7, 5000 }, { PAGE - 1, 1, 70000 }, { 0, 0, config.max_region },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		size_t offset = shapes[i].offset, length = shapes[i].length;
		char *memory = new_memory(length + 3 * PAGE) + shapes[i].start;
		char *sent = new_payload(i, length), *back = new_memory(length + PAGE) + 33;
		__u64 cookie = share(&pair, memory, offset + length, 0);

		note("%zu bytes", length);
		transfer(&pair, transfer_args(cookie, offset, sent, length, WRITE_FLAGS));
		EXPECT(!memcmp(memory + offset, sent, length));
		EXPECT(is_zero(memory, offset) && is_zero(memory + offset + length, 100));
		transfer(&pair, transfer_args(cookie, offset, back, length, READ_FLAGS));
		EXPECT(!memcmp(back, sent, length));
		EXPECT(is_zero(back - 33, 33) && is_zero(back + length, 100));
	}
}

CASE(write_and_read)
{
	expect_both_ways(open_connected_pair());
}

CASE(write_and_read_ipv6)
{
	struct pair pair = open_pair6();

	expect_delivery(&pair, 1);
	expect_delivery(&(struct pair){ pair.rx, pair.tx }, 1);
	expect_both_ways(pair);
}

RDSX_CASE(write_and_read_on_one_address)
{
	expect_both_ways(open_pair_on(config.addr, config.addr));
}

RDSX_CASE(write_and_read_on_loopback)
{
	expect_both_ways(open_loopback_pair());
}

CASE(in_place_when_the_message_arrives)
{
	struct pair pair = open_connected_pair();
	char *memory = new_memory(256 * KIB);
	__u64 cookie = share(&pair, memory, 256 * KIB, 0);

	for (int i = 0; i < 5; i++) {
		char *sent = new_payload(i, 256 * KIB);

		transfer(&pair, transfer_args(cookie, 0, sent, 256 * KIB, RDS_RDMA_READWRITE));
		EXPECT(!memcmp(memory, sent, 256 * KIB));
	}
}

RDSX_CASE(spares_the_rest_of_the_page)
{
	char *memory = new_memory(2 * PAGE), *sent = new_payload(1, PAGE);
	struct pair pair = open_pair();
	__u64 cookie = share(&pair, memory + 100, PAGE, 0);

	memory[99] = 'a';
	transfer(&pair, transfer_args(cookie, 0, sent, PAGE, WRITE_FLAGS));
	memory[100 + PAGE] = 'z';
	EXPECT_OK(try_free_region(pair.rx.fd, cookie, 0));
	EXPECT(!memcmp(memory + 100, sent, PAGE));
	EXPECT_EQ(memory[99], 'a');
	EXPECT_EQ(memory[100 + PAGE], 'z');
}

/* The owner receives no datagram for a silent WRITE, so bounce buffers keep its bytes till now. */
static void free_to_sync(struct pair *pair, __u64 cookie)
{
	EXPECT_OK(try_free_region(pair->rx.fd, cookie, 0));
}

/* The port congests while the WRITEs are queued. Every second one is silent. */
RDSX_CASE(silent_keeps_order_with_parked)
{
	struct pair pair = open_connected_pair();
	char *memory = new_memory(PAGE), *values = new_memory(PAGE);
	__u64 cookie = share(&pair, memory, PAGE, 0);
	union address silent = with_port(pair.rx.name, 1);
	long parked = read_counter("send_parked");
	int count;

	set_receive_limit(pair.rx.fd, LIMIT);
	pair.tx = open_endpoint(config.addr);
	set_send_limit(pair.tx.fd, MAX_DATAGRAM);
	use_new_connection(pair.tx.fd);
	for (count = 0; count < 16; count++) {
		__u64 flags = RDS_RDMA_READWRITE | (count % 2 ? RDS_RDMA_SILENT : 0);
		struct rds_rdma_args args = transfer_args(cookie, 0, values + count, 1, flags);
		size_t length = count % 2 ? 0 : 2 * LIMIT;

		values[count] = count + 1;
		if (try_send_control(pair.tx.fd, pair.rx.name, payload(0, length), length,
				     MSG_DONTWAIT,
				     ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, sizeof(args))) < 0)
			break;
	}
	settle(&pair);
	for (int i = 0; i < count; i += 2)
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 2 * LIMIT);
	WAIT_UNTIL(!count_queued(RDS_INFO_SEND_MESSAGES, pair.tx.name, silent) &&
		   !count_queued(RDS_INFO_RETRANS_MESSAGES, pair.tx.name, silent));
	note("%d WRITEs, %ld parked", count, read_counter("send_parked") - parked);
	free_to_sync(&pair, cookie);
	EXPECT_EQ(memory[0], count);
}

CASE(fence_lets_the_owner_reuse_its_memory)
{
	char *memory = new_payload(1, 256 * KIB), *local = new_memory(256 * KIB);
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, memory, 256 * KIB, 0);

	EXPECT_EQ(try_transfer(&pair, transfer_args(cookie, 0, local, 256 * KIB,
						    READ_FLAGS | RDS_RDMA_FENCE)), 10);
	expect_datagram(pair.rx.fd, pair.tx.name, 0, 10);
	memset(memory, 0, 256 * KIB);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT(!memcmp(local, payload(1, 256 * KIB), 256 * KIB));
}

/* Vectors of 7 bytes, in falling order and with gaps. */
static void expect_vectors(int count)
{
	static struct rds_iovec vecs[MAX_VECTORS];
	char *memory = new_payload(1, 7 * count), *local = new_memory(10 * count);
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, memory, 7 * count, 0);
	struct rds_rdma_args args = transfer_args(cookie, 0, NULL, 7 * count, READ_FLAGS);

	for (int i = 0; i < count; i++)
		vecs[i] = (struct rds_iovec){ USER_ADDRESS(local + 10 * (count - 1 - i)), 7 };
	args.local_vec_addr = USER_ADDRESS(vecs);
	args.nr_local = count;
	/* On iWARP each vector of a READ takes a round trip. */
	set_timeout(pair.rx.fd, SO_RCVTIMEO, 3 * PATIENCE_MS);
	transfer(&pair, args);
	for (int i = 0; i < count; i++)
		EXPECT(!memcmp(local + 10 * (count - 1 - i), memory + 7 * i, 7));

	memset(memory, 0, 7 * count);
	args.flags = WRITE_FLAGS;
	transfer(&pair, args);
	EXPECT(!memcmp(memory, payload(1, 7 * count), 7 * count));
}

CASE(vectors)
{
	expect_vectors(5);
}

CASE(most_vectors)
{
	expect_vectors(MAX_VECTORS);
}

/* On mlx5 the first vector takes the one sink MR, and the second must do without. */
RDSX_CASE(short_vector_before_long)
{
	size_t length = config.max_region, first = 5 * PAGE;
	char *memory = new_payload(1, length), *local = new_memory(length + 2 * PAGE);
	struct rds_iovec vecs[] = {
		{ USER_ADDRESS(local), first - 1 },
		{ USER_ADDRESS(local + first), length - first + 1 },
	};
	struct pair pair = open_pair();
	struct rds_rdma_args args = transfer_args(share(&pair, memory, length, 0), 0, NULL, length,
						  READ_FLAGS);

	args.local_vec_addr = USER_ADDRESS(vecs);
	args.nr_local = ARRAY_SIZE(vecs);
	transfer(&pair, args);
	EXPECT(!memcmp(local, memory, vecs[0].bytes));
	EXPECT(!memcmp(local + first, memory + vecs[0].bytes, vecs[1].bytes));
}

CASE(invalid)
{
	struct pair pair = open_connected_pair();
	char *local = new_memory(PAGE);
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, 0);
	struct rds_get_mr_args map = { .vec = { USER_ADDRESS(local), PAGE } };
	struct rds_rdma_args args;
	struct control *control;

	EXPECT_ERRNO(try_transfer(&pair, transfer_args(cookie, 0, local, 0, 0)), EINVAL);
	args = transfer_args(cookie, 0, local, 100, 0);
	args.nr_local = 0;
	EXPECT_ERRNO(try_transfer(&pair, args), EINVAL);
	args.nr_local = 1;
	args.remote_vec.bytes = 99;
	EXPECT_ERRNO(try_transfer(&pair, args), EINVAL);
	args.remote_vec.bytes = 100;

	control = ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, 55);
	EXPECT_ERRNO(try_send_control(pair.tx.fd, pair.rx.name, "", 1, 0, control), EINVAL);
	control = ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, 56);
	add_control(control, RDS_CMSG_RDMA_ARGS, &args, 56);
	EXPECT_ERRNO(try_send_control(pair.tx.fd, pair.rx.name, "", 1, 0, control), EINVAL);
	control = ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, 56);
	add_control(control, RDS_CMSG_RDMA_MAP, &map, sizeof(map));
	EXPECT_ERRNO(try_send_control(pair.tx.fd, pair.rx.name, "", 1, 0, control), EINVAL);
	transfer(&pair, args);
}

CASE(too_large_or_unusable)
{
	struct pair pair = open_connected_pair(), loopback = open_loopback_pair();
	static struct rds_iovec vecs[MAX_VECTORS + 1];
	char *local = new_memory(2 * MAX_DATAGRAM);
	struct rds_rdma_args args;

	args = transfer_args(1, 0, local, MAX_DATAGRAM + 1, 0);
	EXPECT_ERRNO(try_transfer(&pair, args), EMSGSIZE);
	for (size_t i = 0; i < ARRAY_SIZE(vecs); i++)
		vecs[i] = (struct rds_iovec){ USER_ADDRESS(local), 1 };
	args.local_vec_addr = USER_ADDRESS(vecs);
	args.nr_local = ARRAY_SIZE(vecs);
	EXPECT_ERRNO(try_transfer(&pair, args), EMSGSIZE);
	EXPECT_ERRNO(try_transfer(&pair, transfer_args(1, 0, inaccessible_page(), 1, 0)), EFAULT);
	if (testing_intree())
		EXPECT_ERRNO(try_transfer(&loopback, transfer_args(1, 0, local, 1, 0)), EOPNOTSUPP);
}

CASE(use_once)
{
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, RDS_RDMA_USE_ONCE);

	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, WRITE_FLAGS));
	EXPECT_ERRNO(try_free_region(pair.rx.fd, cookie, 0), EINVAL);
}

/* The kernel's RDS gives the status only once another datagram has followed. */
static void expect_silent(bool alone)
{
	char *memory = new_memory(PAGE), *local = new_payload(1, PAGE);
	struct pair pair = open_connected_pair();
	struct rds_rdma_args args = transfer_args(share(&pair, memory, PAGE, 0), 0, local, PAGE,
						  WRITE_FLAGS | RDS_RDMA_SILENT);

	EXPECT_EQ(try_send_control(pair.tx.fd, pair.rx.name, NULL, 0, 0,
				   ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, sizeof(args))), 0);
	if (!alone)
		expect_delivery(&pair, 100);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	expect_delivery(&pair, 200);
	free_to_sync(&pair, args.cookie);
	EXPECT(!memcmp(memory, local, PAGE));
}

CASE(silent)
{
	expect_silent(false);
}

RDSX_CASE(silent_and_alone)
{
	expect_silent(true);
}

RDSX_CASE(reads_in_both_directions_at_once)
{
	struct pair pair = open_pair(), back = { pair.rx, pair.tx };
	char *memory = new_payload(1, 64 * KIB), *local = new_memory(2 * 64 * KIB);
	__u64 cookie = share(&pair, memory, 64 * KIB, 0), other = share(&back, memory, 64 * KIB, 0);

	for (int i = 0; i < 20; i++) {
		EXPECT_OK(try_transfer(&pair, transfer_args(cookie, 0, local, 64 * KIB, 0)));
		EXPECT_OK(try_transfer(&back,
				       transfer_args(other, 0, local + 64 * KIB, 64 * KIB, 0)));
	}
	for (int i = 0; i < 20; i++) {
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 10);
		expect_datagram(back.rx.fd, back.tx.name, 0, 10);
	}
	EXPECT(!memcmp(local, memory, 64 * KIB) && !memcmp(local + 64 * KIB, memory, 64 * KIB));
}
