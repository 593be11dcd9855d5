// SPDX-License-Identifier: GPL-2.0
/* The receive limit: congested ports and the congestion monitor. */
#include "support.h"

CASE(starts_above_limit)
{
	struct pair pair = open_pair();

	set_receive_limit(pair.rx.fd, LIMIT);
	send_chunks(&pair, LIMIT / CHUNK);
	settle(&pair);
	EXPECT_EQ(try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT), 1);
	wait_until_congested(&pair);
}

/* Each alone congests the port. A new connection lets several queue up before it can. */
CASE(datagrams_under_way_are_kept)
{
	struct pair pair = open_pair();
	int accepted = 0;
	ssize_t sent;

	set_receive_limit(pair.rx.fd, LIMIT);
	set_send_limit(pair.tx.fd, MAX_DATAGRAM);
	use_new_connection(pair.tx.fd);
	do {
		sent = try_send(pair.tx.fd, pair.rx.name, 2 * LIMIT, MSG_DONTWAIT);
	} while (sent > 0 && ++accepted < 16);
	EXPECT(accepted == 16 || (accepted && errno == ENOBUFS));

	/* The ping passes those that the map has caught at the sender. */
	settle(&pair);
	while (accepted--)
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 2 * LIMIT);
	expect_empty(pair.rx.fd);
}

CASE(ends_under_half)
{
	struct pair pair = open_pair();

	congest(&pair);
	read_chunks(&pair, LIMIT / CHUNK / 2 + 1);
	settle(&pair);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 0, MSG_DONTWAIT), ENOBUFS);
	read_chunks(&pair, 1);
	wait_until_clear(&pair);
}

CASE(ends_on_close)
{
	struct pair pair = open_pair();

	congest(&pair);
	close(pair.rx.fd);
	wait_until_clear(&pair);
}

static void expect_port_refuses_all(struct pair pair)
{
	struct pair other = open_pair_on(with_port(pair.tx.name, 0), with_port(pair.rx.name, 0));

	congest(&pair);
	for (size_t length = 0; length <= 2 * CHUNK; length += CHUNK) {
		EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, length, MSG_DONTWAIT), ENOBUFS);
		EXPECT_ERRNO(try_send(other.tx.fd, pair.rx.name, length, MSG_DONTWAIT), ENOBUFS);
	}
	expect_delivery(&(struct pair){ pair.tx, other.rx }, 100);
	expect_delivery(&(struct pair){ pair.rx, pair.tx }, 100);
}

CASE(refuses_every_sender)
{
	expect_port_refuses_all(open_pair());
}

CASE(refuses_every_sender_ipv6)
{
	expect_port_refuses_all(open_pair6());
}

CASE(blocking_send_waits)
{
	struct pair pair = open_pair();
	pid_t sender;

	congest(&pair);
	set_timeout(pair.tx.fd, SO_SNDTIMEO, 0);
	sender = fork_child();
	if (!sender) {
		make_up_for_lost_wakeups();
		send_datagram(pair.tx.fd, pair.rx.name, 1, 100);
		exit(0);
	}
	wait_until_asleep(sender);
	relieve(&pair);
	expect_child_passed(sender);
	while (!EXPECT_OK(recv(pair.rx.fd, NULL, 0, MSG_PEEK | MSG_TRUNC)))
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 0);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
}

CASE(blocking_send_interrupted)
{
	struct pair pair = open_pair();

	congest(&pair);
	set_timeout(pair.tx.fd, SO_SNDTIMEO, 0);
	start_interrupting();
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, 0), EINTR);
}

RDSX_CASE(blocking_send_timeout)
{
	struct pair pair = open_pair();
	long start;

	congest(&pair);
	set_timeout(pair.tx.fd, SO_SNDTIMEO, SHORT_TIMEOUT_MS);
	start = now_ms();
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, 0), ETIMEDOUT);
	expect_timeout(start, SHORT_TIMEOUT_MS);
}

RDSX_CASE(loopback_pushes_back)
{
	static const char * const hosts[] = { "127.0.0.1", "::1" };

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct pair pair = open_pair_on(address_of(hosts[i], 0), address_of(hosts[i], 0));

		note("%s", hosts[i]);
		congest(&pair);
		relieve(&pair);
		wait_until_clear(&pair);
	}
}

/* Returns how many were accepted before ENOBUFS. */
static long flood_with_empty_datagrams(struct pair *pair)
{
	long start = now_ms(), accepted = 0;

	for (;;) {
		ssize_t sent = try_send(pair->tx.fd, pair->rx.name, 0, MSG_DONTWAIT);

		if (!sent) {
			accepted++;
		} else if (errno == EAGAIN) {
			EXPECT_EQ(poll_for(pair->tx.fd, WRITABLE, PATIENCE_MS), WRITABLE);
		} else {
			EXPECT_ERRNO(sent, ENOBUFS);
			return accepted;
		}
		if (!(accepted % 256))
			EXPECT(now_ms() - start < 2 * PATIENCE_MS);
	}
}

RDSX_CASE(flood_of_empty_datagrams)
{
	struct pair pair = open_pair();
	long accepted;

	set_receive_limit(pair.rx.fd, LIMIT);
	accepted = flood_with_empty_datagrams(&pair);
	note("%ld accepted", accepted);
	EXPECT(accepted > 0);
	while (accepted--)
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 0);
	settle(&pair);
	expect_empty(pair.rx.fd);
	wait_until_clear(&pair);
}

CASE(monitor_option)
{
	socklen_t length = sizeof(int);
	int fd = new_socket();
	__u64 wide = ~0ULL;

	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_CONG_MONITOR, 0));
	EXPECT_OK(setsockopt(fd, SOL_RDS, RDS_CONG_MONITOR, &wide, sizeof(wide)));
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, RDS_CONG_MONITOR, &wide, 3), EINVAL);
	EXPECT_ERRNO(getsockopt(fd, SOL_RDS, RDS_CONG_MONITOR, &wide, &length), ENOPROTOOPT);
}

static __u64 read_congestion_update(int fd)
{
	struct cmsghdr control[4];
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };
	__u64 ports;

	EXPECT_EQ(recvmsg(fd, &msg, MSG_DONTWAIT), 0);
	EXPECT_EQ(msg.msg_controllen, CMSG_SPACE(sizeof(ports)));
	EXPECT_EQ(control->cmsg_level, SOL_RDS);
	EXPECT_EQ(control->cmsg_type, RDS_CMSG_CONG_UPDATE);
	EXPECT_EQ(control->cmsg_len, CMSG_LEN(sizeof(ports)));
	memcpy(&ports, CMSG_DATA(control), sizeof(ports));
	return ports;
}

CASE(monitor_reports_cleared_port)
{
	struct pair pair = open_pair();
	ssize_t sent;

	congest(&pair);
	settle(&pair);
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT), ENOBUFS);
	EXPECT_EQ(poll_for(pair.tx.fd, READABLE, 0), 0);

	relieve(&pair);
	/* Another connection to that address may hear first. Each ENOBUFS earns an update. */
	do {
		EXPECT_EQ(poll_for(pair.tx.fd, READABLE | POLLWRBAND, PATIENCE_MS), READABLE);
		EXPECT_EQ(read_congestion_update(pair.tx.fd),
			  RDS_CONG_MONITOR_MASK(port_of(pair.rx.name)));
		expect_empty(pair.tx.fd);
		sent = try_send(pair.tx.fd, pair.rx.name, 1, MSG_DONTWAIT);
	} while (sent < 0 && errno == ENOBUFS);
	EXPECT_EQ(sent, 1);
}
