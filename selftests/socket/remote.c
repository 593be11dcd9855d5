// SPDX-License-Identifier: GPL-2.0
/* Memory for RDMA, sharing it, and transfers with their statuses. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "message.h"

/* Zero, and aligned to a page. */
char *new_memory(size_t length)
{
	char *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	EXPECT(memory != MAP_FAILED);
	return memory;
}

char *new_payload(unsigned int seed, size_t length)
{
	return memcpy(new_memory(length), payload(seed, length), length);
}

bool is_zero(const char *memory, size_t length)
{
	return !length || (!*memory && !memcmp(memory, memory + 1, length - 1));
}

long pinned_kib(void)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];
	long kib = -1;

	EXPECT(file);
	while (fgets(line, sizeof(line), file) && sscanf(line, "VmPin: %ld", &kib) != 1)
		;
	fclose(file);
	return EXPECT_OK(kib);
}

/* Also gives up root, to whom the limit would not apply. */
void limit_locked_memory(size_t bytes)
{
	EXPECT_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	EXPECT_OK(setuid(NOBODY));
}

/* The kernel's RDS maps a region only while the connection is up. */
struct pair open_connected_pair(void)
{
	struct pair pair = open_pair();

	expect_delivery(&pair, 1);
	expect_delivery(&(struct pair){ pair.rx, pair.tx }, 1);
	return pair;
}

struct pair open_loopback_pair(void)
{
	return open_pair_on(address_of("127.0.0.1", 0), address_of("127.0.0.1", 0));
}

static struct rds_get_mr_args region_args(void *memory, size_t length, __u64 flags, __u64 *cookie)
{
	return (struct rds_get_mr_args){
		.vec = { USER_ADDRESS(memory), length },
		.cookie_addr = USER_ADDRESS(cookie),
		.flags = flags,
	};
}

ssize_t try_map(struct pair *pair, void *memory, size_t length, __u64 flags, __u64 *cookie)
{
	struct rds_get_mr_args args = region_args(memory, length, flags, cookie);

	return try_send_control(pair->rx.fd, pair->tx.name, "c", 1, 0,
				ONE_CONTROL(RDS_CMSG_RDMA_MAP, &args, sizeof(args)));
}

int try_get_region(int fd, void *memory, size_t length, __u64 flags, __u64 *cookie)
{
	struct rds_get_mr_args args = region_args(memory, length, flags, cookie);

	return setsockopt(fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args));
}

int try_free_region(int fd, __u64 cookie, __u64 flags)
{
	struct rds_free_mr_args args = { cookie, flags };

	return setsockopt(fd, SOL_RDS, RDS_FREE_MR, &args, sizeof(args));
}

__u64 expect_cookie(struct pair *pair)
{
	struct received got;
	__u64 cookie;

	EXPECT_EQ(receive(pair->tx.fd, &got), 1);
	take_control(&got, 0, SOL_RDS, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie));
	return cookie;
}

/* Return: the cookie, which the owner and its peer must agree on. */
__u64 share(struct pair *pair, void *memory, size_t length, __u64 flags)
{
	__u64 cookie = 0;

	EXPECT_EQ(try_map(pair, memory, length, flags, &cookie), 1);
	EXPECT(expect_cookie(pair) == cookie);
	return cookie;
}

ssize_t try_pass_cookie(struct pair *pair, __u64 cookie)
{
	return try_send_control(pair->rx.fd, pair->tx.name, "c", 1, 0,
				ONE_CONTROL(RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie)));
}

/* Its one vector lasts until the next call. */
struct rds_rdma_args transfer_args(__u64 cookie, __u64 offset, void *local, size_t length,
				   __u64 flags)
{
	static struct rds_iovec vec;

	/* The kernel's RDS can give the status on the message's ACK, which may overtake a READ. */
	if (testing_intree())
		flags |= RDS_RDMA_FENCE;
	vec = (struct rds_iovec){ USER_ADDRESS(local), length };
	return (struct rds_rdma_args){
		.cookie = cookie,
		.remote_vec = { offset, length },
		.local_vec_addr = USER_ADDRESS(&vec),
		.nr_local = 1,
		.flags = flags,
		.user_token = TOKEN,
	};
}

/* Its message is the payload of seed 0 and 10 bytes. */
ssize_t try_transfer(struct pair *pair, struct rds_rdma_args args)
{
	return try_send_control(pair->tx.fd, pair->rx.name, payload(0, 10), 10, 0,
				ONE_CONTROL(RDS_CMSG_RDMA_ARGS, &args, sizeof(args)));
}

int next_status(int fd, __u64 token)
{
	struct rds_rdma_notify notify;
	struct received got;

	EXPECT_EQ(try_receive(fd, &got, CMSG_SPACE(sizeof(notify)), 0), 0);
	EXPECT_EQ(got.header.msg_namelen, 0);
	take_control(&got, 0, SOL_RDS, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
	EXPECT(notify.user_token == token);
	return notify.status;
}

/* Returns once the owner has the message, and the sender its status if it asked for one. */
void transfer(struct pair *pair, struct rds_rdma_args args)
{
	EXPECT_EQ(try_transfer(pair, args), 10);
	expect_datagram(pair->rx.fd, pair->tx.name, 0, 10);
	if (args.flags & RDS_RDMA_NOTIFY_ME)
		EXPECT_EQ(next_status(pair->tx.fd, args.user_token), RDS_RDMA_SUCCESS);
}

/*
 * The transfer fails, its message is not delivered, and the next one is. A device's
 * refusal also ends the connection, which the sender may learn first. Return: the status.
 */
int expect_refusal(struct pair *pair)
{
	int status = next_status(pair->tx.fd, TOKEN);

	if (status != RDS_RDMA_DROPPED || testing_tcp())
		EXPECT_EQ(status, RDS_RDMA_REMOTE_ERROR);
	expect_delivery(pair, 100);
	return status;
}

int expect_refused(struct pair *pair, struct rds_rdma_args args)
{
	EXPECT_EQ(try_transfer(pair, args), 10);
	return expect_refusal(pair);
}
