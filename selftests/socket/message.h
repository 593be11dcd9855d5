/* SPDX-License-Identifier: GPL-2.0 */
/* Control messages, and the RDMA that is asked for with them. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <stdint.h>

#include "support.h"

#define PAGE getpagesize()
#define USER_ADDRESS(pointer) ((__u64)(uintptr_t)(pointer))
#define READ_FLAGS RDS_RDMA_NOTIFY_ME
#define WRITE_FLAGS (RDS_RDMA_READWRITE | RDS_RDMA_NOTIFY_ME)
#define TOKEN 0x1122334455667788ULL

struct control {
	size_t length;
	union {
		size_t align;
		char bytes[512];
	};
};

struct received {
	struct msghdr header;
	union address name;
	struct control control;
};

/* message.c */
struct control *add_control(struct control *control, int type, const void *data, size_t size);
#define ONE_CONTROL(type, data, size) add_control(&(struct control){}, type, data, size)
void set_control_level(struct control *control, int level);
ssize_t try_send_control(int fd, union address to, const void *data, size_t length, int flags,
			 struct control *control);
struct pair allow_zerocopy(struct pair pair);
ssize_t try_lend(struct pair *pair, const void *data, size_t length, __u32 cookie);
ssize_t try_receive(int fd, struct received *got, size_t room, int flags);
ssize_t receive(int fd, struct received *got);
int try_receive_batch(int fd, int count, int good, int flags);
int count_controls(struct received *got);
void take_control(struct received *got, int index, int level, int type, void *data, size_t size);

/* remote.c: the pair's receiver owns the regions, and its sender makes the transfers */
char *new_memory(size_t length);
char *new_payload(unsigned int seed, size_t length);
bool is_zero(const char *memory, size_t length);
long pinned_kib(void);
void limit_locked_memory(size_t bytes);

struct pair open_connected_pair(void);
struct pair open_loopback_pair(void);
ssize_t try_map(struct pair *pair, void *memory, size_t length, __u64 flags, __u64 *cookie);
int try_get_region(int fd, void *memory, size_t length, __u64 flags, __u64 *cookie);
int try_free_region(int fd, __u64 cookie, __u64 flags);
__u64 expect_cookie(struct pair *pair);
__u64 share(struct pair *pair, void *memory, size_t length, __u64 flags);
ssize_t try_pass_cookie(struct pair *pair, __u64 cookie);

struct rds_rdma_args transfer_args(__u64 cookie, __u64 offset, void *local, size_t length,
				   __u64 flags);
ssize_t try_transfer(struct pair *pair, struct rds_rdma_args args);
int next_status(int fd, __u64 token);
void transfer(struct pair *pair, struct rds_rdma_args args);
int expect_refusal(struct pair *pair);
int expect_refused(struct pair *pair, struct rds_rdma_args args);

#endif
