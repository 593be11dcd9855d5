// SPDX-License-Identifier: GPL-2.0
/* Kernel sockets on the mock transport. No call waits. */
#include <linux/mman.h>
#include <net/ipv6.h>
#include <net/sock.h>

#include "mock.h"

KUNIT_DEFINE_ACTION_WRAPPER(mock_sock_release, sock_release, struct socket *);

static struct sockaddr_in6 mock_name(const struct in6_addr *addr, u16 port)
{
	return (struct sockaddr_in6) {
		.sin6_family = AF_INET6, .sin6_addr = *addr, .sin6_port = htons(port),
	};
}

static void mock_option(struct kunit *test, struct socket *sock, int option, void *value, int len)
{
	int err = sock->ops->setsockopt(sock, SOL_RDS, option, KERNEL_SOCKPTR(value), len);

	KUNIT_ASSERT_EQ(test, err, 0);
}

/* @option is SO_SNDBUFFORCE or SO_RCVBUFFORCE. */
void mock_limit(struct kunit *test, struct socket *sock, int option, int bytes)
{
	int err = sock_setsockopt(sock, SOL_SOCKET, option, KERNEL_SOCKPTR(&bytes), sizeof(bytes));

	KUNIT_ASSERT_EQ(test, err, 0);
}

/* The socket has ample limits, and leaves no orphans. */
struct socket *mock_bind(struct kunit *test, u16 port)
{
	struct sockaddr_in6 name = mock_name(&mock_of(test)->tuple.laddr, port);
	int type = RDS_TRANS_TCP;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, sock_create_kern(&init_net, AF_RDS, SOCK_SEQPACKET, 0, &sock), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mock_sock_release, sock), 0);
	sock_no_linger(sock->sk);
	mock_limit(test, sock, SO_SNDBUFFORCE, SZ_1M);
	mock_limit(test, sock, SO_RCVBUFFORCE, SZ_1M);
	mock_option(test, sock, SO_RDS_TRANSPORT, &type, sizeof(type));
	KUNIT_ASSERT_EQ(test,
			kernel_bind(sock, (struct sockaddr_unsized *)&name, sizeof(name)), 0);
	return sock;
}

void mock_close(struct kunit *test, struct socket *sock)
{
	kunit_release_action(test, mock_sock_release, sock);
}

/* Sends to @port of the peer. Return: @len, or an error. */
int mock_sendmsg(struct kunit *test, struct socket *sock, u16 port, u32 len, void *control,
		 size_t control_len)
{
	struct sockaddr_in6 name = mock_name(&mock_of(test)->tuple.faddr, port);
	struct kvec vec = { .iov_base = mock_of(test)->bytes, .iov_len = len };
	struct msghdr msg = {
		.msg_name = &name, .msg_namelen = sizeof(name), .msg_flags = MSG_DONTWAIT,
		.msg_control = control, .msg_controllen = control_len,
	};

	return kernel_sendmsg(sock, &msg, &vec, 1, len);
}

int mock_send(struct kunit *test, struct socket *sock, u16 port, u32 len)
{
	return mock_sendmsg(test, sock, port, len, NULL, 0);
}

/* A send from MOCK_PORT to MOCK_PEER_PORT that must succeed. */
void mock_queue(struct kunit *test, u32 len)
{
	KUNIT_ASSERT_EQ(test, mock_send(test, mock_sock(test), MOCK_PEER_PORT, len), (int)len);
}

void mock_cancel(struct kunit *test, struct socket *sock, u16 port)
{
	struct sockaddr_in6 name = mock_name(&mock_of(test)->tuple.faddr, port);

	mock_option(test, sock, RDS_CANCEL_SENT_TO, &name, sizeof(name));
}

/* Checks the sender and the payload. Return: the length, or an error. */
int mock_recv(struct kunit *test, struct socket *sock)
{
	struct mock *mock = mock_of(test);
	struct kvec vec = { .iov_base = mock->scratch, .iov_len = MOCK_LEN_MAX };
	struct sockaddr_storage from = {};
	struct sockaddr_in6 peer = mock_name(&mock->tuple.faddr, MOCK_PEER_PORT);
	struct msghdr msg = { .msg_name = &from };
	int len;

	memset(mock->scratch, 0, MOCK_LEN_MAX);
	len = kernel_recvmsg(sock, &msg, &vec, 1, MOCK_LEN_MAX, MSG_DONTWAIT);
	if (len < 0)
		return len;
	KUNIT_EXPECT_MEMEQ(test, &from, &peer, sizeof(peer));
	KUNIT_EXPECT_EQ(test, memcmp(mock->scratch, mock->bytes, len), 0);
	return len;
}

/* Queues a datagram of @len bytes with a READ, or with RDS_RDMA_READWRITE a WRITE. */
void mock_queue_op(struct kunit *test, u16 port, u32 len, u64 flags)
{
	unsigned long user = kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE,
					   MAP_ANONYMOUS | MAP_PRIVATE, 0);
	struct rds_iovec vec = { .addr = user, .bytes = MOCK_OP_BYTES };
	struct {
		struct cmsghdr		header;
		struct rds_rdma_args	args;
	} control = {
		.header = { CMSG_LEN(sizeof(control.args)), SOL_RDS, RDS_CMSG_RDMA_ARGS },
		.args = {
			.cookie = 1, .remote_vec.bytes = MOCK_OP_BYTES, .local_vec_addr = user,
			.nr_local = 1, .flags = flags,
		},
	};

	KUNIT_ASSERT_EQ(test, copy_to_user((void __user *)user, &vec, sizeof(vec)), 0);
	KUNIT_ASSERT_EQ(test, mock_sendmsg(test, mock_sock(test), port, len, &control,
					   sizeof(control)), (int)len);
}
