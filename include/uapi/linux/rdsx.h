/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What rdsx adds to <linux/rds.h>. All of it is at level SOL_RDS, and off until set. */
#ifndef _UAPI_LINUX_RDSX_H
#define _UAPI_LINUX_RDSX_H

#include <linux/in6.h>
#include <linux/types.h>

/*
 * An int: the unacknowledged bytes that the socket may have for any one address,
 * or 0 for no such limit. At the limit that address counts as congested, so a
 * dead peer leaves the rest of the send buffer to the others.
 */
#define RDSX_PEER_SNDBUF	0x7800

/*
 * An int, on or off: recvmsg() reports when an address that the socket has sent
 * to since becomes unreachable, and when it comes back. A restart gives both.
 */
#define RDSX_PEER_MONITOR	0x7801

/* The control message of RDSX_PEER_MONITOR, with a struct rdsx_peer_state. */
#define RDSX_CMSG_PEER_STATE	0x7800

/**
 * struct rdsx_peer_state - a change in a destination's state
 * @addr: the destination; an IPv4 address is v4-mapped
 * @scope_id: its interface if it is link-local, else 0
 * @reachable: 0 if it has become unreachable, 1 if it is back
 * @restarted: 1 if it is back after a restart, and has lost what it had not read
 * @reserved: zero
 */
struct rdsx_peer_state {
	struct in6_addr	addr;
	__u32		scope_id;
	__u8		reachable;
	__u8		restarted;
	__u8		reserved[2];
};

#endif
