/* SPDX-License-Identifier: GPL-2.0 */
/* Random calls on AF_RDS sockets that all threads share. */
#ifndef RANDOM_RANDOM_H
#define RANDOM_RANDOM_H

#include <kselftest.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

/* After <netinet/in.h>, so that libc's definitions win. */
#include <linux/rds.h>
#include <linux/rdsx_uek.h>

#define ONE_OF(...)		\
	(((long[]) { __VA_ARGS__ })[below(sizeof((long[]) { __VA_ARGS__ }) / sizeof(long))])

/* The sockets live at these descriptors, so a stale one is never anything else. */
#define FIRST_FD	100
#define FDS		12

#define BUFFER_BYTES	((1 << 20) + 4096)
#define ADDRESSES_MAX	32

union name {
	struct sockaddr		any;
	struct sockaddr_in	v4;
	struct sockaddr_in6	v6;
	struct sockaddr_storage	room;
};

struct addresses {
	union name	names[ADDRESSES_MAX];
	unsigned int	count;
};

/* No call ever names an address that is not in one of these. */
extern struct addresses own, others;

struct call {
	const char	*name;
	long		(*make)(int fd);	/* negative if it failed */
	unsigned int	weight;
};

struct tally {
	atomic_uint	succeeded;
	atomic_uint	failed;
};

/* A control message, and what it points to. */
struct request {
	char				header[CMSG_LEN(0)];
	union {
		struct rds_get_mr_args	map;
		struct rds_rdma_args	rdma;
		struct rds_atomic_args	atomic;
		struct rds_uek_async_args async;
		__u64			cookie;
	};
	struct rds_iovec		vecs[2];
};

/* round.c */
extern const struct call calls[];
extern const unsigned int call_kinds;
void run_round(uint64_t seed, unsigned int ms, struct tally *tallies);

/* pick.c: each thread has its own generator and buffer. */
void pick_init(uint64_t seed);
uint32_t below(uint32_t limit);
bool one_in(uint32_t count);
int pick_fd(void);
void *pick_buffer(void);
void *pick_pointer(void *good);
socklen_t pick_size(socklen_t good);
socklen_t pick_own_name(union name *name);
socklen_t pick_destination(int fd, union name *name);

/* lifetime.c */
long call_socket(int fd);
long call_bind(int fd);
long call_connect(int fd);
long call_getname(int fd);
long call_close(int fd);
long call_close_linger(int fd);

/* transfer.c */
long call_send(int fd);
long call_sendto(int fd);
long call_sendmsg(int fd);
long call_sendmmsg(int fd);
long call_recvfrom(int fd);
long call_recvmsg(int fd);
long call_recvmmsg(int fd);
long call_poll(int fd);

/* remote.c */
long set_region(int fd);
int pick_request(struct msghdr *msg, struct request *request);

/* control.c */
long call_ioctl(int fd);
long call_getsockopt(int fd);
long call_setsockopt(int fd);

#endif
