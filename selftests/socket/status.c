// SPDX-License-Identifier: GPL-2.0
/* How a program learns that a transfer has ended. */
#include "message.h"

static struct rds_rdma_args small_write(struct pair *pair, __u64 flags)
{
	return transfer_args(share(pair, new_memory(PAGE), PAGE, 0), 0, new_memory(PAGE), 100,
			     RDS_RDMA_READWRITE | flags);
}

/* A status is queued before its datagram leaves the send queue. */
static void settle_transfers(struct pair *pair)
{
	WAIT_UNTIL(testing_intree() || all_acked(pair->tx.fd));
	settle(pair);
}

static struct pair open_with_status(void)
{
	struct pair pair = open_connected_pair();
	struct rds_rdma_args args = small_write(&pair, RDS_RDMA_NOTIFY_ME);

	/* The kernel's RDS reports a new socket readable once. */
	poll_for(pair.tx.fd, POLLIN, 0);
	EXPECT_EQ(try_transfer(&pair, args), 10);
	EXPECT(poll_for(pair.tx.fd, POLLIN, PATIENCE_MS) & POLLIN);
	settle(&pair);
	return pair;
}

static void cancel_transfer_to_dead_peer(struct endpoint tx, __u64 flags)
{
	struct pair pair = { tx, { .name = with_port(config.dead, 7000) } };

	EXPECT_EQ(try_transfer(&pair, transfer_args(1, 0, new_memory(PAGE), PAGE, flags)), 10);
	EXPECT_OK(setsockopt(tx.fd, SOL_RDS, RDS_CANCEL_SENT_TO, &pair.rx.name,
			     length_of(pair.rx.name)));
}

CASE(several_in_one_call)
{
	struct pair pair = open_connected_pair();
	struct rds_rdma_args args = small_write(&pair, RDS_RDMA_NOTIFY_ME);
	struct rds_rdma_notify notify;
	struct received got;
	int tokens = 0;

	for (args.user_token = 0; args.user_token < 5; args.user_token++)
		EXPECT_EQ(try_transfer(&pair, args), 10);
	settle_transfers(&pair);
	EXPECT_EQ(receive(pair.tx.fd, &got), 0);
	EXPECT_EQ(count_controls(&got), 5);
	for (int i = 0; i < 5; i++) {
		take_control(&got, i, SOL_RDS, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
		EXPECT_EQ(notify.status, RDS_RDMA_SUCCESS);
		/* The kernel's RDS gives them in no fixed order. */
		EXPECT(testing_intree() || notify.user_token == (__u64)i);
		tokens |= 1 << notify.user_token;
	}
	EXPECT_EQ(tokens, 0x1f);
	expect_empty(pair.tx.fd);
}

CASE(before_congestion_update_and_data)
{
	struct pair pair = open_connected_pair(), back = { pair.rx, pair.tx };
	struct pair jam = { pair.tx, open_endpoint(config.addr2) };
	struct rds_rdma_args args = small_write(&pair, RDS_RDMA_NOTIFY_ME);
	struct received got;
	__u64 ports;

	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	queue_datagram(&back, 1, 100);
	congest(&jam);
	relieve(&jam);
	wait_until_clear(&jam);
	EXPECT_EQ(try_transfer(&pair, args), 10);
	settle_transfers(&pair);

	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT_EQ(receive(pair.tx.fd, &got), 0);
	take_control(&got, 0, SOL_RDS, RDS_CMSG_CONG_UPDATE, &ports, sizeof(ports));
	expect_datagram(pair.tx.fd, pair.rx.name, 1, 100);
}

RDSX_CASE(peek_keeps_it)
{
	int fd = open_with_status().tx.fd;
	struct received got;

	EXPECT_EQ(try_receive(fd, &got, sizeof(got.control.bytes), MSG_PEEK), 0);
	EXPECT_EQ(count_controls(&got), 1);
	EXPECT_EQ(next_status(fd, TOKEN), RDS_RDMA_SUCCESS);
	expect_empty(fd);
}

CASE(no_room_is_told_once)
{
	int fd = open_with_status().tx.fd;
	struct received got;

	EXPECT_EQ(try_receive(fd, &got, 0, 0), 0);
	EXPECT(got.header.msg_flags & MSG_CTRUNC);
	expect_empty(fd);
}

RDSX_CASE(no_room_keeps_it)
{
	int fd = open_with_status().tx.fd;

	EXPECT_EQ(recv(fd, NULL, 0, 0), 0);
	EXPECT_EQ(next_status(fd, TOKEN), RDS_RDMA_SUCCESS);
}

CASE(cancelled)
{
	struct endpoint tx = open_endpoint(config.addr);

	cancel_transfer_to_dead_peer(tx, WRITE_FLAGS);
	EXPECT_EQ(next_status(tx.fd, TOKEN), RDS_RDMA_CANCELED);
	EXPECT_EQ(pinned_kib(), 0);
}

CASE(recverr_is_silent_on_success)
{
	struct pair pair = open_connected_pair();

	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_RECVERR, 1));
	transfer(&pair, small_write(&pair, 0));
	settle_transfers(&pair);
	expect_empty(pair.tx.fd);
}

RDSX_CASE(recverr_reports_failures)
{
	struct pair pair = open_pair();

	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_RECVERR, 1));
	cancel_transfer_to_dead_peer(pair.tx, RDS_RDMA_READWRITE);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_CANCELED);
	expect_refused(&pair, transfer_args(0x550000, 0, new_memory(PAGE), PAGE, 0));
}

RDSX_CASE(close_unpins_what_has_not_begun)
{
	struct pair pair = { open_endpoint(config.addr), { .name = with_port(config.dead, 7000) } };

	EXPECT_EQ(try_transfer(&pair, transfer_args(1, 0, new_memory(PAGE), PAGE, 0)), 10);
	EXPECT_EQ(pinned_kib(), PAGE / KIB);
	close(pair.tx.fd);
	EXPECT_EQ(pinned_kib(), 0);
}
