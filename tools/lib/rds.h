/* SPDX-License-Identifier: GPL-2.0 */
/* AF_RDS sockets and the RDS_INFO lists. */
#ifndef RDSX_TOOLS_RDS_H
#define RDSX_TOOLS_RDS_H

#include "addr.h"

/* After <netinet/in.h>, so that libc's definitions win. */
#include <linux/rds.h>

#define RDS_DATAGRAM_MAX	(1U << 20)

/* The records may be longer than the structure that <linux/rds.h> declares. */
struct rds_list {
	char *records;
	size_t record_size;
	size_t count;
};

/* For a buffer of control messages. */
#define CMSG_ALIGNED __attribute__((aligned(sizeof(size_t))))

/* Room for one control message. That of an atomic is the longest. */
struct rds_cmsg {
	char bytes[CMSG_SPACE(sizeof(struct rds_atomic_args))] CMSG_ALIGNED;
};

enum conn_state {
	CONN_UNKNOWN,
	CONN_ABSENT,
	CONN_DOWN,
	CONN_CONNECTING,
	CONN_UP,
};

int rds_open(void);
bool rds_bind(int fd, const union addr *addr);
int rds_open_bound(const union addr *addr);
int rds_transport(int fd);
void rds_set_tos(int fd, u8 tos);
void rds_withdraw_on_close(int fd);
u32 rds_get_buffer(int fd, int option);
u32 rds_try_buffer(int fd, int option, u32 bytes);
void rds_need_buffer(int fd, int option, u32 bytes);
void rds_need_buffers(int fd, u32 bytes);
size_t rds_put_cmsg(struct rds_cmsg *cmsg, int type, const void *data, size_t size);
void rds_need_rdma(int fd, const union addr *addr);
const char *rds_pin_hint(int err);
const char *rds_rdma_reason(int err);
u64 rds_setting(const char *name);

int rds_list_read(int fd, int option, size_t min_record_size, struct rds_list *list);
enum conn_state rds_conn_flags_state(u8 flags);
enum conn_state rds_conn_state(const union addr *local, const union addr *remote, u8 tos,
			       const char *transport);
const char *rds_conn_state_name(enum conn_state state);

#endif
