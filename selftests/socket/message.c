// SPDX-License-Identifier: GPL-2.0
/* Sending and receiving with control messages. */
#include "message.h"

struct control *add_control(struct control *control, int type, const void *data, size_t size)
{
	struct cmsghdr header = {
		.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_RDS, .cmsg_type = type,
	};
	char *at = control->bytes + control->length;

	control->length += CMSG_SPACE(size);
	EXPECT(control->length <= sizeof(control->bytes));
	memcpy(at, &header, sizeof(header));
	memcpy(at + CMSG_LEN(0), data, size);
	return control;
}

/* Changes the level of the first control message. */
void set_control_level(struct control *control, int level)
{
	memcpy(control->bytes + offsetof(struct cmsghdr, cmsg_level), &level, sizeof(level));
}

ssize_t try_send_control(int fd, union address to, const void *data, size_t length, int flags,
			 struct control *control)
{
	struct msghdr header = {
		.msg_name = &to, .msg_namelen = length_of(to),
		.msg_iov = &(struct iovec){ (void *)data, length }, .msg_iovlen = 1,
		.msg_control = control->bytes, .msg_controllen = control->length,
	};

	return sendmsg(fd, &header, flags);
}

struct pair allow_zerocopy(struct pair pair)
{
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_SOCKET, SO_ZEROCOPY, 1));
	set_send_limit(pair.tx.fd, 4 * MAX_DATAGRAM);
	set_receive_limit(pair.rx.fd, 4 * MAX_DATAGRAM);
	return pair;
}

ssize_t try_lend(struct pair *pair, const void *data, size_t length, __u32 cookie)
{
	return try_send_control(pair->tx.fd, pair->rx.name, data, length, MSG_ZEROCOPY,
				ONE_CONTROL(RDS_CMSG_ZCOPY_COOKIE, &cookie, sizeof(cookie)));
}

/* Discards the payload. @room is that for control messages. */
ssize_t try_receive(int fd, struct received *got, size_t room, int flags)
{
	static char data[MAX_DATAGRAM];
	static struct iovec vec = { data, sizeof(data) };

	got->header = (struct msghdr){
		.msg_name = &got->name, .msg_namelen = sizeof(got->name),
		.msg_iov = &vec, .msg_iovlen = 1,
		.msg_control = room ? got->control.bytes : NULL, .msg_controllen = room,
	};
	return recvmsg(fd, &got->header, flags);
}

ssize_t receive(int fd, struct received *got)
{
	return EXPECT_OK(try_receive(fd, got, sizeof(got->control.bytes), 0));
}

int count_controls(struct received *got)
{
	struct cmsghdr *at;
	int count = 0;

	for (at = CMSG_FIRSTHDR(&got->header); at; at = CMSG_NXTHDR(&got->header, at))
		count++;
	return count;
}

/* The control message in place @index must be of just this kind and size. */
void take_control(struct received *got, int index, int level, int type, void *data, size_t size)
{
	struct cmsghdr *at = CMSG_FIRSTHDR(&got->header);

	while (at && index--)
		at = CMSG_NXTHDR(&got->header, at);
	EXPECT(at);
	EXPECT_EQ(at->cmsg_level, level);
	EXPECT_EQ(at->cmsg_type, type);
	EXPECT_EQ(at->cmsg_len, CMSG_LEN(size));
	memcpy(data, CMSG_DATA(at), size);
}

/* recvmmsg() of @count datagrams, of which only the first @good have a buffer that is writable. */
int try_receive_batch(int fd, int count, int good, int flags)
{
	struct mmsghdr batch[count];
	char data[100];
	struct iovec vecs[] = { { data, sizeof(data) }, { inaccessible_page(), sizeof(data) } };

	for (int i = 0; i < count; i++)
		batch[i].msg_hdr = (struct msghdr){ .msg_iov = &vecs[i >= good], .msg_iovlen = 1 };
	return recvmmsg(fd, batch, count, flags, NULL);
}
