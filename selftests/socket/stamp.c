// SPDX-License-Identifier: GPL-2.0
/* Timestamps and receive-path latency. */
#include <time.h>

#include <linux/net_tstamp.h>

#include "message.h"

#define WAIT_US 50000
#define NS_PER_S 1000000000LL

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* The stamp is that of the arrival, not of the call. */
static void expect_stamp(int level, int option, int unit_ns)
{
	bool wide = option == SO_TIMESTAMP_NEW || option == SO_TIMESTAMPNS_NEW;
	struct pair pair = open_pair();
	long long sent, queued, time[2];
	struct received got;
	long old[2];

	note("level %d, option %d", level, option);
	EXPECT_OK(try_set_int(pair.rx.fd, level, option, 1));
	sent = now_ns();
	queue_datagram(&pair, 1, 100);
	queued = now_ns();
	EXPECT_EQ(receive(pair.rx.fd, &got), 100);
	if (wide) {
		take_control(&got, 0, SOL_SOCKET, option, time, sizeof(time));
	} else {
		take_control(&got, 0, SOL_SOCKET, option, old, sizeof(old));
		time[0] = old[0];
		time[1] = old[1];
	}
	EXPECT(time[0] * NS_PER_S + time[1] * unit_ns > sent - unit_ns);
	EXPECT(time[0] * NS_PER_S + time[1] * unit_ns <= queued);
}

CASE(microseconds)
{
	expect_stamp(SOL_SOCKET, SO_TIMESTAMP_OLD, 1000);
	expect_stamp(SOL_SOCKET, SO_TIMESTAMP_NEW, 1000);
	expect_stamp(SOL_RDS, SO_TIMESTAMP_OLD, 1000);
	expect_stamp(SOL_RDS, SO_TIMESTAMP_NEW, 1000);
}

RDSX_CASE(nanoseconds)
{
	expect_stamp(SOL_SOCKET, SO_TIMESTAMPNS_OLD, 1);
	expect_stamp(SOL_SOCKET, SO_TIMESTAMPNS_NEW, 1);
}

/* The first of the three times is that of software, and the others stay zero. */
RDSX_CASE(timestamping)
{
	int flags = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
	long long sent = now_ns(), queued, new[6];
	struct pair pair = open_pair();
	struct received got;
	long old[6];

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, SO_TIMESTAMPING_OLD, flags));
	queue_datagram(&pair, 1, 100);
	queued = now_ns();
	EXPECT_EQ(try_receive(pair.rx.fd, &got, sizeof(got.control.bytes), MSG_PEEK), 100);
	take_control(&got, 0, SOL_SOCKET, SO_TIMESTAMPING_OLD, old, sizeof(old));
	EXPECT(old[0] * NS_PER_S + old[1] >= sent && old[0] * NS_PER_S + old[1] <= queued);
	EXPECT(is_zero((char *)&old[2], 4 * sizeof(*old)));

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, SO_TIMESTAMPING_NEW, flags));
	EXPECT_EQ(receive(pair.rx.fd, &got), 100);
	take_control(&got, 0, SOL_SOCKET, SO_TIMESTAMPING_NEW, new, sizeof(new));
	EXPECT(new[0] == old[0] && new[1] == old[1]);
	EXPECT(is_zero((char *)&new[2], 4 * sizeof(*new)));
}

CASE(no_room)
{
	struct pair pair = open_pair();
	struct received got;

	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, SO_TIMESTAMP_OLD, 1));
	queue_datagram(&pair, 1, 100);
	EXPECT_EQ(try_receive(pair.rx.fd, &got, 0, 0), 100);
	EXPECT(got.header.msg_flags & MSG_CTRUNC);
}

static int try_set_stages(int fd, struct rds_rx_trace_so stages, socklen_t length)
{
	return setsockopt(fd, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, &stages, length);
}

CASE(latency)
{
	struct rds_rx_trace_so stages = { 2, { RDS_MSG_RX_DGRAM_DELIVERED, 1 } };
	struct pair pair = open_pair();
	struct rds_cmsg_rx_trace trace;
	long long sent = now_ns();
	struct received got;
	long stamp[2];

	EXPECT_OK(try_set_stages(pair.rx.fd, stages, sizeof(stages)));
	EXPECT_OK(try_set_int(pair.rx.fd, SOL_SOCKET, SO_TIMESTAMP_OLD, 1));
	queue_datagram(&pair, 1, 100000);
	usleep(WAIT_US);
	EXPECT_EQ(receive(pair.rx.fd, &got), 100000);
	take_control(&got, 0, SOL_SOCKET, SO_TIMESTAMP_OLD, stamp, sizeof(stamp));
	take_control(&got, 1, SOL_RDS, RDS_CMSG_RXPATH_LATENCY, &trace, sizeof(trace));
	EXPECT_EQ(trace.rx_traces, 2);
	EXPECT(!memcmp(trace.rx_trace_pos, stages.rx_trace_pos, 2));
	EXPECT(trace.rx_trace[0] >= WAIT_US * 1000);
	EXPECT(trace.rx_trace[1] > 0);
	EXPECT(trace.rx_trace[0] + trace.rx_trace[1] <= (__u64)(now_ns() - sent));
}

CASE(latency_invalid)
{
	socklen_t length = sizeof(struct rds_rx_trace_so);
	int fd = new_socket(), value;

	EXPECT_ERRNO(try_set_stages(fd, (struct rds_rx_trace_so){ 1, { 0 } }, 3), EFAULT);
	EXPECT_ERRNO(try_set_stages(fd, (struct rds_rx_trace_so){ 4, { 0 } }, length), EFAULT);
	EXPECT_ERRNO(try_set_stages(fd, (struct rds_rx_trace_so){ 1, { 3 } }, length), EFAULT);
	EXPECT_ERRNO(getsockopt(fd, SOL_RDS, SO_RDS_MSG_RXPATH_LATENCY, &value, &length),
		     ENOPROTOOPT);
}
