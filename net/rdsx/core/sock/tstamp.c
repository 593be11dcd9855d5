// SPDX-License-Identifier: GPL-2.0
/* Receive timestamps, and the latency trace of SO_RDS_MSG_RXPATH_LATENCY. */
#include "sock.h"

/* Sets SO_RDS_MSG_RXPATH_LATENCY. Every error is EFAULT, as in the kernel's RDS. */
int rdsx_tstamp_set_rx_trace(struct rdsx_sock *rs, sockptr_t optval, unsigned int optlen)
{
	union rdsx_rx_trace rx_trace;
	unsigned int i;

	if (optlen != sizeof(rx_trace.so) || copy_from_sockptr(&rx_trace.so, optval, optlen) ||
	    rx_trace.so.rx_traces > RDS_MSG_RX_DGRAM_TRACE_MAX)
		return -EFAULT;
	for (i = 0; i < rx_trace.so.rx_traces; i++)
		if (rx_trace.so.rx_trace_pos[i] >= RDS_MSG_RX_DGRAM_TRACE_MAX)
			return -EFAULT;
	WRITE_ONCE(rs->rx_trace.word, rx_trace.so.rx_traces ? rx_trace.word : 0);
	return 0;
}

/* Stamps datagrams that are about to be queued on a socket that wants timestamps. */
void rdsx_tstamp_arrivals(struct list_head *dgrams)
{
	ktime_t now = ktime_get_real();
	struct rdsx_dgram *dgram;

	list_for_each_entry(dgram, dgrams, node) {
		if (dgram->rx.stamp)
			dgram->rx.assembly = clamp_t(s64, now - dgram->rx.stamp, 0, U32_MAX);
		dgram->rx.stamp = now;
	}
}

/*
 * SO_TIMESTAMPING has two more timestamps, for hardware, which stay 0. The timeval of
 * SO_TIMESTAMP has the layout of a timespec.
 */
static void rdsx_tstamp_put_time(const struct sock *sk, struct msghdr *msg, ktime_t stamp,
				 int old_type, int new_type)
{
	struct timespec64 time = ktime_to_timespec64(stamp);
	long fraction = time.tv_nsec / (old_type == SO_TIMESTAMP_OLD ? NSEC_PER_USEC : 1);
	unsigned int count = old_type == SO_TIMESTAMPING_OLD ? 3 : 1;

	if (sock_flag(sk, SOCK_TSTAMP_NEW)) {
		struct __kernel_timespec new[3] = { { time.tv_sec, fraction } };

		put_cmsg(msg, SOL_SOCKET, new_type, count * sizeof(*new), new);
	} else {
		struct __kernel_old_timespec old[3] = { { time.tv_sec, fraction } };

		put_cmsg(msg, SOL_SOCKET, old_type, count * sizeof(*old), old);
	}
}

static void rdsx_tstamp_put_rx_trace(const struct rds_rx_trace_so *so, struct msghdr *msg,
				     const u64 *times)
{
	size_t gap = offsetof(struct rds_cmsg_rx_trace, rx_trace) - sizeof(*so);
	struct rds_cmsg_rx_trace trace;
	unsigned int i;

	memset(&trace, 0, sizeof(trace));
	trace.rx_traces = so->rx_traces;
	for (i = 0; i < so->rx_traces; i++) {
		trace.rx_trace_pos[i] = so->rx_trace_pos[i];
		trace.rx_trace[i] = times[so->rx_trace_pos[i]];
	}
	if (rdsx_cmsg_compat(msg))
		memmove((void *)&trace + sizeof(*so), trace.rx_trace, sizeof(trace.rx_trace));
	else
		gap = 0;
	put_cmsg(msg, SOL_RDS, RDS_CMSG_RXPATH_LATENCY, sizeof(trace) - gap, &trace);
}

/*
 * A datagram that was queued before timestamps were enabled may have none, and gets the
 * current time.
 */
void rdsx_tstamp_put(const struct rdsx_sock *rs, const struct rdsx_dgram *dgram, struct msghdr *msg)
{
	union rdsx_rx_trace rx_trace = { .word = READ_ONCE(rs->rx_trace.word) };
	ktime_t now = ktime_get_real(), stamp = dgram->rx.stamp ?: now;
	const struct sock *sk = &rs->sk;
	/* RDS_MSG_RX_HDR_TO_DGRAM_START is 0: a datagram starts when its first header is read. */
	const u64 times[RDS_MSG_RX_DGRAM_TRACE_MAX] = {
		[RDS_MSG_RX_DGRAM_REASSEMBLE] = dgram->rx.assembly,
		[RDS_MSG_RX_DGRAM_DELIVERED] = max_t(s64, now - stamp, 0),
	};

	if (sock_flag(sk, SOCK_RCVTSTAMPNS))
		rdsx_tstamp_put_time(sk, msg, stamp, SO_TIMESTAMPNS_OLD, SO_TIMESTAMPNS_NEW);
	else if (sock_flag(sk, SOCK_RCVTSTAMP))
		rdsx_tstamp_put_time(sk, msg, stamp, SO_TIMESTAMP_OLD, SO_TIMESTAMP_NEW);
	if (rdsx_sock_timestamping(rs))
		rdsx_tstamp_put_time(sk, msg, stamp, SO_TIMESTAMPING_OLD, SO_TIMESTAMPING_NEW);
	if (rx_trace.word)
		rdsx_tstamp_put_rx_trace(&rx_trace.so, msg, times);
}
