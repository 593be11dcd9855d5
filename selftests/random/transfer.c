// SPDX-License-Identifier: GPL-2.0
/* Calls that send, receive and wait. */
#include <poll.h>
#include <string.h>

#include "random.h"

#define PARTS	3
#define BATCH	4

/* What a struct msghdr points to. */
struct message {
	union name	name;
	struct iovec	parts[PARTS];
	union {
		struct cmsghdr	header;
		char		bytes[96];
	} control;
};

static size_t pick_length(void)
{
	if (one_in(24))
		return ONE_OF(65536, 200000, 1 << 20, (1 << 20) + 1);
	return ONE_OF(0, below(64), below(512), below(9000), 4095 + below(3));
}

static int pick_send_flags(void)
{
	int flags = one_in(4) ? 0 : MSG_DONTWAIT;

	return one_in(12) ? flags | 1U << below(32) : (unsigned int)flags;
}

/* Not MSG_OOB, with which a receive succeeds without receiving. */
static int pick_receive_flags(void)
{
	return (pick_send_flags() | ONE_OF(0, 0, 0, MSG_PEEK, MSG_TRUNC)) & ~MSG_OOB;
}

static void pick_parts(struct msghdr *msg, struct message *message)
{
	memset(message, 0, sizeof(*message));
	for (int i = 0; i < PARTS; i++)
		message->parts[i] = (struct iovec) { pick_buffer(), pick_length() };
	*msg = (struct msghdr) {
		.msg_name = pick_pointer(&message->name),
		.msg_iov = pick_pointer(message->parts),
		.msg_iovlen = one_in(32) ? 1025 : below(PARTS + 1),
	};
}

static void pick_outgoing(int fd, struct msghdr *msg, struct message *message)
{
	pick_parts(msg, message);
	msg->msg_namelen = one_in(8) ? 0 : pick_destination(fd, &message->name);
	if (!one_in(8))
		return;
	message->control.header = (struct cmsghdr) {
		.cmsg_len = pick_size(CMSG_LEN(8)),
		.cmsg_level = ONE_OF(SOL_RDS, SOL_RDS, SOL_IP),
		.cmsg_type = below(16),
	};
	msg->msg_control = pick_pointer(&message->control);
	msg->msg_controllen = ONE_OF(CMSG_SPACE(8), below(sizeof(message->control)));
}

static void pick_incoming(struct msghdr *msg, struct message *message)
{
	pick_parts(msg, message);
	msg->msg_namelen = pick_size(sizeof(struct sockaddr_in6));
	msg->msg_control = pick_pointer(&message->control);
	msg->msg_controllen = below(sizeof(message->control));
}

long call_send(int fd)
{
	return send(fd, pick_buffer(), pick_length(), pick_send_flags());
}

long call_sendto(int fd)
{
	union name name;
	socklen_t len = pick_destination(fd, &name);

	return sendto(fd, pick_buffer(), pick_length(), pick_send_flags(), pick_pointer(&name),
		      len);
}

long call_sendmsg(int fd)
{
	struct message message;
	struct request request;
	struct msghdr msg;
	int flags = 0;

	pick_outgoing(fd, &msg, &message);
	if (one_in(3))
		flags = pick_request(&msg, &request);
	return sendmsg(fd, pick_pointer(&msg), flags | pick_send_flags());
}

long call_sendmmsg(int fd)
{
	struct message messages[BATCH];
	struct mmsghdr batch[BATCH];

	for (int i = 0; i < BATCH; i++)
		pick_outgoing(fd, &batch[i].msg_hdr, &messages[i]);
	return sendmmsg(fd, pick_pointer(batch), 1 + below(BATCH), pick_send_flags());
}

long call_recvfrom(int fd)
{
	socklen_t len = pick_size(sizeof(struct sockaddr_in6));
	union name name;

	return recvfrom(fd, pick_buffer(), pick_length(), pick_receive_flags(),
			pick_pointer(&name), pick_pointer(&len));
}

long call_recvmsg(int fd)
{
	struct message message;
	struct msghdr msg;

	pick_incoming(&msg, &message);
	return recvmsg(fd, pick_pointer(&msg), pick_receive_flags());
}

long call_recvmmsg(int fd)
{
	struct message messages[BATCH];
	struct mmsghdr batch[BATCH];

	for (int i = 0; i < BATCH; i++)
		pick_incoming(&batch[i].msg_hdr, &messages[i]);
	return recvmmsg(fd, pick_pointer(batch), 1 + below(BATCH), pick_receive_flags(), NULL);
}

/* It succeeds only if the socket was ready. */
long call_poll(int fd)
{
	struct pollfd fds[] = {
		{ fd, ONE_OF(POLLIN, POLLOUT, POLLIN | POLLOUT, POLLWRBAND, below(1 << 15)), 0 },
		{ pick_fd(), POLLIN, 0 },
	};

	poll(pick_pointer(fds), 1 + below(ARRAY_SIZE(fds)), ONE_OF(0, 0, 0, 1, -1));
	return fds[0].revents & ~POLLNVAL ? 0 : -1;
}
