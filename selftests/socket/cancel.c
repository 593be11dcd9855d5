// SPDX-License-Identifier: GPL-2.0
/* RDS_CANCEL_SENT_TO. */
#include "support.h"

static int cancel(int fd, union address to, socklen_t length)
{
	return setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &to, length);
}

static int queued_for(struct endpoint *tx, int port)
{
	return count_queued(RDS_INFO_SEND_MESSAGES, tx->name, with_port(config.dead, port));
}

/* Fills the send limit with two datagrams each for ports 7000 and 7001 of the dead peer. */
static struct endpoint open_sender_to_two_ports(void)
{
	struct endpoint tx = open_endpoint(config.addr);

	set_send_limit(tx.fd, LIMIT);
	for (int i = 0; i < 4; i++)
		send_datagram(tx.fd, with_port(config.dead, 7000 + i % 2), i, LIMIT / 4);
	EXPECT_EQ(poll_for(tx.fd, WRITABLE, 0), 0);
	return tx;
}

static void expect_room(int fd, size_t bytes)
{
	union address dead = with_port(config.dead, 7002);

	EXPECT_EQ(try_send(fd, dead, bytes - 1, MSG_DONTWAIT), bytes - 1);
	EXPECT_EQ(try_send(fd, dead, 1, MSG_DONTWAIT), 1);
	EXPECT_ERRNO(try_send(fd, dead, 1, MSG_DONTWAIT), EAGAIN);
}

static void expect_cancels_port_7000(union address host, socklen_t length)
{
	struct endpoint tx = open_sender_to_two_ports(), other = open_stuck_sender();

	EXPECT_OK(cancel(tx.fd, with_port(host, 7000), length));
	EXPECT_EQ(queued_for(&tx, 7000), 0);
	EXPECT_EQ(queued_for(&tx, 7001), 2);
	EXPECT_EQ(queued_for(&other, 7000), 1);
	expect_room(tx.fd, LIMIT / 2);
}

CASE(by_ipv4_address)
{
	expect_cancels_port_7000(config.dead, sizeof(struct sockaddr_in));
}

CASE(by_ipv6_address)
{
	expect_cancels_port_7000(v4_mapped(config.dead), sizeof(struct sockaddr_in6));
}

RDSX_CASE(by_ipv4_address_in_storage)
{
	expect_cancels_port_7000(config.dead, sizeof(struct sockaddr_storage));
}

CASE(nothing_matches)
{
	struct endpoint tx = open_stuck_sender();
	int fd6 = open_endpoint(config.addr6).fd;

	EXPECT_OK(cancel(tx.fd, with_port(config.dead, 7001), sizeof(struct sockaddr_in)));
	EXPECT_OK(cancel(tx.fd, with_port(config.addr2, 7000), sizeof(struct sockaddr_in)));
	EXPECT_OK(cancel(fd6, with_port(config.addr6_2, 7000), sizeof(struct sockaddr_in6)));
	EXPECT_EQ(queued_for(&tx, 7000), 1);
}

CASE(unbound_or_short_address)
{
	union address dead = with_port(config.dead, 7000);
	struct endpoint tx = open_stuck_sender();

	EXPECT_ERRNO(cancel(new_socket(), dead, sizeof(struct sockaddr_in)), ENOTCONN);
	EXPECT_ERRNO(cancel(tx.fd, dead, sizeof(struct sockaddr_in) - 1), EINVAL);
	EXPECT_EQ(queued_for(&tx, 7000), 1);
}

RDSX_CASE(no_address_means_all)
{
	struct endpoint tx = open_sender_to_two_ports(), other = open_stuck_sender();

	EXPECT_OK(setsockopt(tx.fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0));
	EXPECT_EQ(queued_for(&tx, 7000) + queued_for(&tx, 7001), 0);
	EXPECT_EQ(queued_for(&other, 7000), 1);
	expect_room(tx.fd, LIMIT);
}

CASE(wakes_blocked_sender)
{
	struct pair pair = { open_stuck_sender(), open_endpoint(config.addr2) };
	pid_t sender;

	set_timeout(pair.tx.fd, SO_SNDTIMEO, 0);
	sender = fork_child();
	if (!sender) {
		expect_delivery(&pair, 100);
		exit(0);
	}
	wait_until_asleep(sender);
	EXPECT_OK(cancel(pair.tx.fd, with_port(config.dead, 7000), sizeof(struct sockaddr_in)));
	expect_child_passed(sender);
}
