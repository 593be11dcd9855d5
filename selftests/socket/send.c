// SPDX-License-Identifier: GPL-2.0
/* Sending: what is accepted, what is refused, and where it goes. */
#include <limits.h>

#include "support.h"

static struct msghdr message_to(union address *to, struct iovec *iov, size_t count)
{
	return (struct msghdr){
		.msg_name = to, .msg_namelen = length_of(*to), .msg_iov = iov, .msg_iovlen = count,
	};
}

CASE(keeps_boundaries_and_order)
{
	struct pair pair = open_pair();

	for (int i = 1; i <= 20; i++)
		send_datagram(pair.tx.fd, pair.rx.name, i, i * 7);
	for (int i = 1; i <= 20; i++)
		expect_datagram(pair.rx.fd, pair.tx.name, i, i * 7);
	settle(&pair);
	expect_empty(pair.rx.fd);
}

CASE(gathers_iovecs)
{
	struct pair pair = open_pair();
	char *data = payload(1, 9000), head[3];
	struct iovec iov[] = {
		{ NULL, 0 }, { head, 3 }, { data, 0 }, { data + 3, 4997 },
		{ data + 5000, 4000 }, { NULL, 0 },
	};
	struct msghdr msg = message_to(&pair.rx.name, iov, ARRAY_SIZE(iov));

	memcpy(head, data, sizeof(head));
	memset(data, 0, sizeof(head));
	EXPECT_EQ(sendmsg(pair.tx.fd, &msg, 0), 9000);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 9000);
}

CASE(unbound_or_no_destination)
{
	struct pair pair = open_pair();

	EXPECT_ERRNO(try_send(new_socket(), pair.rx.name, 1, 0), ENOTCONN);
	EXPECT_ERRNO(send(pair.tx.fd, "x", 1, 0), ENOTCONN);
}

CASE(invalid_destination)
{
	int fd = open_endpoint(config.addr).fd, fd6 = open_endpoint(config.addr6).fd;
	union address other = config.addr2;

	other.any.sa_family = AF_UNIX;
	EXPECT_ERRNO(try_send(fd, address_of("0.0.0.0", 7000), 1, 0), EINVAL);
	EXPECT_ERRNO(try_send(fd, address_of("255.255.255.255", 7000), 1, 0), EINVAL);
	EXPECT_ERRNO(try_send(fd, address_of("224.0.0.1", 7000), 1, 0), EINVAL);
	EXPECT_ERRNO(try_send(fd6, address_of("::", 7000), 1, 0), EINVAL);
	EXPECT_ERRNO(try_send(fd6, address_of("ff02::1", 7000), 1, 0), EINVAL);
	EXPECT_ERRNO(try_send(fd, other, 1, 0), EINVAL);
	EXPECT_ERRNO(sendto(fd, "x", 1, 0, &config.addr2.any, 15), EINVAL);
	EXPECT_ERRNO(sendto(fd6, "x", 1, 0, &config.addr6_2.any, 27), EINVAL);
}

CASE(across_families)
{
	struct pair pair = open_pair_on(config.addr, config.addr6_2);

	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, 0), EOPNOTSUPP);
	EXPECT_ERRNO(try_send(pair.rx.fd, pair.tx.name, 1, 0), EOPNOTSUPP);
}

CASE(too_long)
{
	struct pair pair = open_pair();

	set_send_limit(pair.tx.fd, LIMIT);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, LIMIT + 1, 0), EMSGSIZE);
	expect_delivery(&pair, LIMIT);
	set_send_limit(pair.tx.fd, 2 * MAX_DATAGRAM);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, MAX_DATAGRAM + 1, 0), EMSGSIZE);
	expect_delivery(&pair, MAX_DATAGRAM);
}

/* On a stock host net.core.wmem_max is far less than the longest datagram. */
RDSX_CASE(longest_without_privilege)
{
	struct pair pair = open_pair();
	int most;

	EXPECT_OK(setuid(NOBODY));
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_SOCKET, SO_SNDBUF, INT_MAX));
	most = get_int(pair.tx.fd, SOL_SOCKET, SO_SNDBUF) / 2;
	expect_delivery(&pair, MAX_DATAGRAM);
	expect_delivery(&pair, MAX_DATAGRAM - 1);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, MAX_DATAGRAM + 1, 0), EMSGSIZE);

	most = most < MAX_DATAGRAM ? most : MAX_DATAGRAM;
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_SOCKET, SO_SNDBUF, most - 1));
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, most, 0), EMSGSIZE);
}

CASE(empty_datagram)
{
	struct pair pair = open_pair();

	expect_delivery(&pair, 0);
	expect_empty(pair.rx.fd);
}

CASE(out_of_band_refused)
{
	struct pair pair = open_pair();

	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, MSG_OOB), EOPNOTSUPP);
	expect_delivery(&pair, 2);
}

RDSX_CASE(harmless_flags_ignored)
{
	static const int flags[] = { MSG_NOSIGNAL, MSG_EOR, MSG_MORE, MSG_CONFIRM, MSG_DONTROUTE };
	struct pair pair = open_pair();

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		note("flag %#x", flags[i]);
		EXPECT_EQ(try_send(pair.tx.fd, pair.rx.name, 10 + i, flags[i]), 10 + i);
		expect_datagram(pair.rx.fd, pair.tx.name, 0, 10 + i);
	}
}

RDSX_CASE(write_when_connected)
{
	struct pair pair = open_pair();

	EXPECT_ERRNO(write(pair.tx.fd, "x", 1), ENOTCONN);
	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	EXPECT_EQ(write(pair.tx.fd, payload(1, 100), 100), 100);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
}

static void expect_sendmmsg(int count)
{
	struct pair pair = open_pair();
	struct mmsghdr batch[count];
	struct iovec iov[count];
	char data[count][100];

	for (int i = 0; i < count; i++) {
		iov[i] = (struct iovec){ memcpy(data[i], payload(i, 50 + i), 50 + i), 50 + i };
		batch[i].msg_hdr = message_to(&pair.rx.name, &iov[i], 1);
	}
	EXPECT_EQ(sendmmsg(pair.tx.fd, batch, count, 0), count);
	for (int i = 0; i < count; i++) {
		EXPECT_EQ(batch[i].msg_len, 50 + i);
		expect_datagram(pair.rx.fd, pair.tx.name, i, 50 + i);
	}
}

CASE(sendmmsg_of_one)
{
	expect_sendmmsg(1);
}

RDSX_CASE(sendmmsg_of_several)
{
	expect_sendmmsg(16);
}

RDSX_CASE(sendmmsg_to_several_peers)
{
	struct pair pair = open_pair();
	struct endpoint to[] = { pair.rx, open_endpoint(config.addr), pair.rx };
	struct iovec iov = { payload(1, 50), 50 };
	struct mmsghdr batch[ARRAY_SIZE(to)];

	for (size_t i = 0; i < ARRAY_SIZE(to); i++)
		batch[i].msg_hdr = message_to(&to[i].name, &iov, 1);
	EXPECT_EQ(sendmmsg(pair.tx.fd, batch, ARRAY_SIZE(to), 0), ARRAY_SIZE(to));
	for (size_t i = 0; i < ARRAY_SIZE(to); i++)
		expect_datagram(to[i].fd, pair.tx.name, 1, 50);
}

/* The socket layer rejects the second message, so RDS sees a batch that never ends. */
RDSX_CASE(sendmmsg_cut_short)
{
	struct pair pair = open_pair();
	struct iovec iov = { payload(1, 50), 50 };
	struct mmsghdr batch[] = {
		{ .msg_hdr = message_to(&pair.rx.name, &iov, 1) },
		{ .msg_hdr = message_to(&pair.rx.name, inaccessible_page(), 1) },
	};

	settle(&pair);
	for (int round = 0; round < 3; round++) {
		long start = now_ms();

		EXPECT_EQ(sendmmsg(pair.tx.fd, batch, 2, 0), 1);
		expect_datagram(pair.rx.fd, pair.tx.name, 1, 50);
		/* Sooner than a heartbeat would have come to the rescue. */
		EXPECT(now_ms() - start < 1000);
	}
}

CASE(unreadable_buffer)
{
	struct pair pair = open_pair();
	struct iovec iov[] = { { payload(1, 20000), 20000 }, { inaccessible_page(), 10 } };
	struct msghdr all = message_to(&pair.rx.name, iov + 1, 1);
	struct msghdr tail = message_to(&pair.rx.name, iov, 2);

	EXPECT_ERRNO(sendmsg(pair.tx.fd, &all, 0), EFAULT);
	EXPECT_ERRNO(sendmsg(pair.tx.fd, &tail, 0), EFAULT);
	expect_delivery(&pair, 5);
}

static ssize_t send_with_control(struct pair *pair, size_t length, int level, int type)
{
	struct cmsghdr control[2] = {
		{ .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = level, .cmsg_type = type },
	};
	struct iovec iov = { payload(1, length), length };
	struct msghdr msg = message_to(&pair->rx.name, &iov, 1);

	msg.msg_control = control;
	msg.msg_controllen = CMSG_SPACE(sizeof(int));
	return sendmsg(pair->tx.fd, &msg, 0);
}

CASE(unknown_control_message)
{
	struct pair pair = open_pair();

	EXPECT_ERRNO(send_with_control(&pair, 10, SOL_RDS, 99), EINVAL);
	EXPECT_EQ(send_with_control(&pair, 20, SOL_IP, 99), 20);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 20);
}

CASE(nobody_at_port)
{
	struct pair pair = open_pair();

	close(pair.rx.fd);
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_RECVERR, 1));
	queue_datagram(&pair, 1, 100);
	expect_empty(pair.tx.fd);
	EXPECT_EQ(get_int(pair.tx.fd, SOL_SOCKET, SO_ERROR), 0);

	pair.rx = open_endpoint(pair.rx.name);
	expect_delivery(&pair, 50);
}

CASE(unreachable_peer_stays_queued)
{
	union address dead = with_port(config.dead, 7000);
	struct pair pair = open_pair();

	send_datagram(pair.tx.fd, dead, 1, 100);
	expect_delivery(&pair, 100);
	EXPECT_EQ(count_queued(RDS_INFO_SEND_MESSAGES, pair.tx.name, dead), 1);
	EXPECT_EQ(get_int(pair.tx.fd, SOL_SOCKET, SO_ERROR), 0);
	expect_empty(pair.tx.fd);
}

static void expect_pong(union address from, union address host)
{
	int fd = open_endpoint(from).fd;

	for (size_t length = 0; length <= 5000; length += 2500) {
		send_datagram(fd, host, 1, length);
		expect_datagram(fd, host, 0, 0);
	}
	expect_empty(fd);
}

CASE(ping)
{
	expect_pong(config.addr, config.addr2);
}

CASE(ping_ipv6)
{
	expect_pong(config.addr6, config.addr6_2);
}
