/* SPDX-License-Identifier: GPL-2.0 */
/* Bound sockets, as netlink describes them, and their processes. */
#ifndef RDSX_TOOLS_SOCK_H
#define RDSX_TOOLS_SOCK_H

#include "info.h"

struct process {
	unsigned int pid;
	char name[NL_NAME_SIZE];
};

struct sock {
	union addr addr;
	u16 port;
	const struct transport *transport;	/* NULL for loopback, or if not known */
	u64 inode;
	u64 unread;
	u64 unacked;
	bool congested;
	struct process *processes;
	size_t nr_processes;
};

struct socks {
	struct sock *all;
	size_t count;
};

struct socks socks_read(void);
const struct sock *socks_find(const struct socks *socks, const struct sock *like);
void socks_free(struct socks *socks);
void socks_find_processes(struct socks *socks);
void socks_print(const struct socks *socks, bool only_congested);
void socks_json(const char *key, const struct socks *socks, bool only_congested);

#endif
