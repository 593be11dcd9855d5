// SPDX-License-Identifier: GPL-2.0
/* The status of a plain datagram, which UEK's programs ask for. */
#include <linux/rdsx_uek.h>

#include "message.h"

static ssize_t try_async(int fd, union address to, size_t length, __u64 token, __u64 flags)
{
	struct rds_uek_async_args args = { token, flags };

	return try_send_control(fd, to, payload(0, length), length, MSG_DONTWAIT,
				ONE_CONTROL(RDS_UEK_CMSG_ASYNC_SEND, &args, sizeof(args)));
}

static void expect_status_after_delivery(struct pair pair, size_t length)
{
	set_send_limit(pair.tx.fd, MAX_DATAGRAM);
	EXPECT_EQ(try_async(pair.tx.fd, pair.rx.name, length, TOKEN, RDS_UEK_SEND_NOTIFY_ME),
		  length);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT(poll_for(pair.rx.fd, POLLIN, 0) & POLLIN);
	expect_datagram(pair.rx.fd, pair.tx.name, 0, length);
	expect_empty(pair.tx.fd);
}

RDSX_CASE(success)
{
	/* The timer must not be what asks for the ACK. */
	set_sysctl("/proc/sys/net/rds/ack_delay_ms", 0);
	expect_status_after_delivery(open_pair(), 0);
	expect_status_after_delivery(open_pair(), 100 * KIB);
	expect_status_after_delivery(open_loopback_pair(), 100);
}

RDSX_CASE(in_order_and_before_the_reply)
{
	struct pair pair = open_pair();
	struct rds_rdma_notify notify;
	struct received got;

	for (int i = 0; i < 5; i++)
		EXPECT_EQ(try_async(pair.tx.fd, pair.rx.name, 10, i, RDS_UEK_SEND_NOTIFY_ME), 10);
	for (int i = 0; i < 5; i++)
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 10);
	queue_datagram(&(struct pair){ pair.rx, pair.tx }, 1, 20);
	WAIT_UNTIL(all_acked(pair.tx.fd));
	EXPECT_EQ(receive(pair.tx.fd, &got), 0);
	EXPECT_EQ(count_controls(&got), 5);
	for (int i = 0; i < 5; i++) {
		take_control(&got, i, SOL_RDS, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
		EXPECT_EQ(notify.user_token, i);
	}
	expect_datagram(pair.tx.fd, pair.rx.name, 1, 20);
}

RDSX_CASE(survives_a_reset)
{
	__be32 reset[] = { 0, config.addr.v4.sin_addr.s_addr, 0 };
	struct pair pair = open_connected_pair();

	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(try_async(pair.tx.fd, pair.rx.name, 50 * KIB, i, RDS_UEK_SEND_NOTIFY_ME),
			  50 * KIB);
		EXPECT_OK(setsockopt(pair.tx.fd, SOL_RDS, RDS_UEK_CONN_RESET, reset, 12));
		EXPECT_EQ(next_status(pair.tx.fd, i), RDS_RDMA_SUCCESS);
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 50 * KIB);
	}
	settle(&pair);
	expect_empty(pair.rx.fd);
	expect_empty(pair.tx.fd);
}

RDSX_CASE(cancelled)
{
	union address dead = with_port(config.dead, 7000);
	int fd = open_endpoint(config.addr).fd;

	EXPECT_EQ(try_async(fd, dead, 10, 1, 0), 10);
	EXPECT_EQ(try_async(fd, dead, 10, TOKEN, RDS_UEK_SEND_NOTIFY_ME), 10);
	expect_empty(fd);
	cancel_stuck(fd);
	EXPECT_EQ(next_status(fd, TOKEN), RDS_RDMA_CANCELED);
	expect_empty(fd);
}

RDSX_CASE(recverr_reports_only_failure)
{
	struct pair pair = open_pair();

	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_RECVERR, 1));
	EXPECT_EQ(try_async(pair.tx.fd, pair.rx.name, 10, 1, 0), 10);
	WAIT_UNTIL(all_acked(pair.tx.fd));
	EXPECT_EQ(try_async(pair.tx.fd, with_port(config.dead, 7000), 10, TOKEN, 0), 10);
	cancel_stuck(pair.tx.fd);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_CANCELED);
}

RDSX_CASE(with_a_cookie)
{
	struct rds_uek_async_args args = { TOKEN, RDS_UEK_SEND_NOTIFY_ME };
	struct pair pair = open_connected_pair();
	__u64 cookie;
	struct rds_get_mr_args map = {
		{ USER_ADDRESS(new_memory(PAGE)), PAGE }, USER_ADDRESS(&cookie), 0,
	};
	struct control *control = ONE_CONTROL(RDS_UEK_CMSG_ASYNC_SEND, &args, sizeof(args));
	struct received got;

	add_control(control, RDS_CMSG_RDMA_MAP, &map, sizeof(map));
	EXPECT_EQ(try_send_control(pair.tx.fd, pair.rx.name, "x", 1, 0, control), 1);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT_EQ(receive(pair.rx.fd, &got), 1);
	take_control(&got, 0, SOL_RDS, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie));
}

RDSX_CASE(none_after_a_failed_send)
{
	struct rds_uek_async_args args = { TOKEN, RDS_UEK_SEND_NOTIFY_ME };
	struct control *twice = ONE_CONTROL(RDS_UEK_CMSG_ASYNC_SEND, &args, sizeof(args));
	union address dead = with_port(config.dead, 7000);
	int fd = open_stuck_sender().fd;

	EXPECT_ERRNO(try_async(fd, dead, 10, TOKEN, RDS_UEK_SEND_NOTIFY_ME), EAGAIN);
	cancel_stuck(fd);
	add_control(twice, RDS_UEK_CMSG_ASYNC_SEND, &args, sizeof(args));
	EXPECT_ERRNO(try_send_control(fd, dead, "x", 1, 0, twice), EINVAL);
	EXPECT_ERRNO(try_send_control(fd, dead, "x", 1, 0,
				      ONE_CONTROL(RDS_UEK_CMSG_ASYNC_SEND, &args, 15)), EINVAL);
	expect_empty(fd);
}
