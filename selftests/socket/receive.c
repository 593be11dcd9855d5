// SPDX-License-Identifier: GPL-2.0
/* Receiving: the calls, their flags and their errors. */
#include "support.h"

/* Returns the call's result, and checks that it stored a prefix of the payload and no more. */
static ssize_t receive_into(int fd, size_t room, int flags, size_t length, int wanted_flags)
{
	size_t stored = room < length ? room : length;
	char *data = calloc(room + 1, 1);
	struct iovec iov[] = { { data, room / 3 }, { data + room / 3, room - room / 3 } };
	struct msghdr msg = { .msg_iov = iov, .msg_iovlen = ARRAY_SIZE(iov) };
	ssize_t result = EXPECT_OK(recvmsg(fd, &msg, flags));

	EXPECT_EQ(msg.msg_flags, wanted_flags);
	EXPECT(!memcmp(data, payload(1, length), stored));
	EXPECT_EQ(data[stored], 0);
	free(data);
	return result;
}

CASE(one_datagram_each_call)
{
	struct pair pair = open_pair();
	char data[100];

	for (int length = 10; length <= 40; length += 10)
		queue_datagram(&pair, 1, length);
	EXPECT_EQ(read(pair.rx.fd, data, sizeof(data)), 10);
	EXPECT(!memcmp(data, payload(1, 10), 10));
	EXPECT_EQ(receive_into(pair.rx.fd, 100, 0, 20, 0), 20);
	EXPECT_EQ(receive_into(pair.rx.fd, 100, MSG_WAITALL, 30, 0), 30);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 40);
}

CASE(recvmmsg_of_several)
{
	struct pair pair = open_pair6();
	struct mmsghdr batch[4];
	union address names[4];
	struct iovec iov[4];
	char data[4][100];

	for (int i = 0; i < 4; i++) {
		iov[i] = (struct iovec){ data[i], sizeof(data[i]) };
		batch[i].msg_hdr = (struct msghdr){
			.msg_name = &names[i], .msg_namelen = sizeof(names[i]),
			.msg_iov = &iov[i], .msg_iovlen = 1,
		};
	}
	for (int i = 0; i < 3; i++)
		queue_datagram(&pair, i, 10 + i);
	EXPECT_EQ(recvmmsg(pair.rx.fd, batch, 4, MSG_DONTWAIT, NULL), 3);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(batch[i].msg_len, 10 + i);
		EXPECT_EQ(batch[i].msg_hdr.msg_namelen, sizeof(struct sockaddr_in6));
		EXPECT(same_address(names[i], pair.tx.name));
		EXPECT(!memcmp(data[i], payload(i, 10 + i), 10 + i));
	}
}

CASE(empty_nonblocking)
{
	int fds[] = { new_socket(), open_endpoint(config.addr).fd };
	char byte;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_ERRNO(recv(fds[i], &byte, 1, MSG_DONTWAIT), EAGAIN);
		set_nonblocking(fds[i]);
		EXPECT_ERRNO(recv(fds[i], &byte, 1, 0), EAGAIN);
	}
}

CASE(timeout)
{
	int fd = open_endpoint(config.addr).fd;
	long start = now_ms();

	set_timeout(fd, SO_RCVTIMEO, SHORT_TIMEOUT_MS);
	EXPECT_ERRNO(recv(fd, NULL, 0, 0), ETIMEDOUT);
	expect_timeout(start, SHORT_TIMEOUT_MS);
}

CASE(interrupted)
{
	int fd = open_endpoint(config.addr).fd;

	start_interrupting();
	EXPECT_ERRNO(recv(fd, NULL, 0, 0), EINTR);
	set_timeout(fd, SO_RCVTIMEO, 0);
	EXPECT_ERRNO(recv(fd, NULL, 0, 0), EINTR);
}

CASE(truncation)
{
	static const size_t lengths[] = { 100, 20000 };
	struct pair pair = open_pair();

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t length = lengths[i], half = length / 2;

		note("%zu bytes", length);
		for (int copies = 0; copies < 4; copies++)
			send_datagram(pair.tx.fd, pair.rx.name, 1, length);
		EXPECT_EQ(receive_into(pair.rx.fd, length - 1, 0, length, MSG_TRUNC), length - 1);
		EXPECT_EQ(receive_into(pair.rx.fd, 0, 0, length, MSG_TRUNC), 0);
		EXPECT_EQ(receive_into(pair.rx.fd, half, MSG_TRUNC, length, MSG_TRUNC), length);
		EXPECT_EQ(receive_into(pair.rx.fd, length, 0, length, 0), length);
		expect_empty(pair.rx.fd);
	}
}

CASE(peek)
{
	struct pair pair = open_pair();

	send_datagram(pair.tx.fd, pair.rx.name, 1, 9000);
	EXPECT_EQ(receive_into(pair.rx.fd, 9000, MSG_PEEK, 9000, 0), 9000);
	EXPECT_EQ(receive_into(pair.rx.fd, 10, MSG_PEEK, 9000, MSG_TRUNC), 10);
	EXPECT_EQ(recv(pair.rx.fd, NULL, 0, MSG_PEEK | MSG_TRUNC), 9000);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 9000);
	expect_empty(pair.rx.fd);
}

CASE(unwritable_buffer)
{
	struct pair pair = open_pair();

	send_datagram(pair.tx.fd, pair.rx.name, 1, 100);
	queue_datagram(&pair, 2, 200);
	EXPECT_ERRNO(recv(pair.rx.fd, inaccessible_page(), 100, 0), EFAULT);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
	expect_datagram(pair.rx.fd, pair.tx.name, 2, 200);
}

CASE(out_of_band_and_error_queue)
{
	struct pair pair = open_pair();
	char data[100];

	queue_datagram(&pair, 1, 100);
	EXPECT_EQ(recv(pair.rx.fd, data, sizeof(data), MSG_OOB), 0);
	EXPECT_ERRNO(recv(pair.rx.fd, data, sizeof(data), MSG_ERRQUEUE), EAGAIN);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, 100);
}

/* Tells a notification from a datagram by its lack of a name; it consumes the former. */
static bool took_notification(int fd)
{
	struct cmsghdr control[4];
	union address name;
	char data[100];
	struct iovec iov = { data, sizeof(data) };
	struct msghdr msg = {
		.msg_name = &name, .msg_namelen = sizeof(name), .msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	ssize_t length = EXPECT_OK(recvmsg(fd, &msg, 0));

	if (msg.msg_namelen)
		return false;
	EXPECT_EQ(length, 0);
	EXPECT_EQ(msg.msg_controllen, CMSG_SPACE(sizeof(__u64)));
	EXPECT_EQ(control->cmsg_type, RDS_CMSG_CONG_UPDATE);
	return true;
}

/* The datagram is the older of the two, and must still come second. */
CASE(notification_before_data)
{
	struct pair pair = open_pair();
	struct pair witness = { open_endpoint(config.addr), pair.rx };

	queue_datagram(&(struct pair){ pair.rx, pair.tx }, 1, 100);
	congest(&pair);
	settle(&pair);
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	EXPECT_OK(try_set_int(witness.tx.fd, SOL_RDS, RDS_CONG_MONITOR, 1));
	wait_until_congested(&pair);
	wait_until_congested(&witness);
	relieve(&pair);
	EXPECT(took_notification(witness.tx.fd));
	settle(&pair);

	EXPECT(took_notification(pair.tx.fd));
	expect_datagram(pair.tx.fd, pair.rx.name, 1, 100);
}
