/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What rdsx takes from the ABI of Oracle's kernel, UEK. A program that was built with UEK's own
 * <linux/rds.h> does not need this file. The names differ from UEK's, so that both can be included.
 */
#ifndef _UAPI_LINUX_RDSX_UEK_H
#define _UAPI_LINUX_RDSX_UEK_H

#include <linux/in6.h>
#include <linux/types.h>

/* Socket options. */
#define RDS_UEK_CONN_RESET	8	/* struct rds_uek_reset; its size tells it from an int */
#define RDS_UEK_TRANSPORT	9	/* another number for SO_RDS_TRANSPORT */
#define RDS6_UEK_CONN_RESET	11	/* struct rds6_uek_reset */
#define RDS_UEK_INQ		12	/* an int, on or off: asks for RDS_UEK_CMSG_INQ */

/* A @faddr of zero means every peer and TOS. */
struct rds_uek_reset {
	__u8	tos;
	__be32	laddr;
	__be32	faddr;
};

struct rds6_uek_reset {
	__u8		tos;
	struct in6_addr	laddr;
	struct in6_addr	faddr;
};

/* Control messages. */
#define RDS_UEK_CMSG_ASYNC_SEND	10	/* sendmsg(): struct rds_uek_async_args */
#define RDS_UEK_CMSG_INQ	12	/* recvmsg(): an int, the bytes that are still unread */

/* The datagram gives an RDS_CMSG_RDMA_STATUS when it is acknowledged or cancelled. */
#define RDS_UEK_SEND_NOTIFY_ME	0x100

struct rds_uek_async_args {
	__u64	user_token;
	__u64	flags;
};

/* RDS_CMSG_ATOMIC_FADD and RDS_CMSG_ATOMIC_CSWP take this too, and know it by its size. */
struct rds_uek_atomic_args {
	__u64	cookie;
	__u64	local_addr;
	__u64	remote_addr;
	__u64	swap_add;
	__u64	compare;
	__u64	flags;
	__u64	user_token;
};

/* Lists of struct rds_uek_info_paths: for the IPv4 connections, and for all. */
#define RDS_UEK_INFO_CONN_PATHS		10020
#define RDS6_UEK_INFO_CONN_PATHS	10021

#define RDS_UEK_PATHS_MAX	8

/**
 * struct rds_uek_info_path - a path of a connection. Times are seconds since 1970, or 0 for never.
 * @attempt_time: when the first of @attempts began
 * @connect_time: when a link last came up
 * @reset_time: when a link that was up last ended
 * @reason: why, as one of UEK's numbers; before that, why the last attempt failed
 * @attempts: the attempts to connect since @reset_time
 * @index: the path's place in the record
 * @flags: RDS_INFO_CONNECTION_FLAG_*
 */
struct rds_uek_info_path {
	__s64	attempt_time;
	__s64	connect_time;
	__s64	reset_time;
	__u32	reason;
	__u32	attempts;
	__u32	index;
	__u8	flags;
} __attribute__((packed));

/* @nr_paths is 0 for a connection without multipath, whose only path is the first. */
struct rds_uek_info_paths {
	struct in6_addr			laddr;
	struct in6_addr			faddr;
	__u8				transport[16];
	__u8				tos;
	__u8				nr_paths;
	struct rds_uek_info_path	paths[RDS_UEK_PATHS_MAX];
} __attribute__((packed));

/* With net.rds.uek_abi, this follows each struct rds_info_socket and rds6_info_socket. */
struct rds_uek_info_socket {
	__s32	pid;		/* of its creator; 0 if that is in another PID namespace */
	__s32	congested;	/* 1 or -1 */
	__u8	transport[16];
} __attribute__((packed));

/**
 * struct rds_uek_info_qp - what follows each record of an RDMA link, with net.rds.uek_abi
 * @frame_size: the size of the longest frame
 * @posted_credits: credits that have yet to be granted to the peer
 * @send_credits: credits that the peer has granted
 * @qp_num: the number of our QP
 * @recv_posted: receive WRs that were posted, modulo 2^32
 * @recv_handled: those of them that have completed and been handled
 * @dst_qp_num: the number of the peer's QP; 0 on iWARP, which has none on the wire
 * @send_posted: SENDs that were posted, modulo 2^32
 * @send_completed: those of them that are known to have completed
 * @reserved: zero
 * @send_bytes: bytes sent, without the frames' headers
 * @recv_bytes: bytes received, likewise
 * @read_bytes: bytes of the READs that we have posted
 * @write_bytes: bytes of the WRITEs that we have posted
 * @send_poll_ms: the time since the send CQ was polled
 * @recv_poll_ms: the same, since a link has one CQ
 * @send_polls: how often the send CQ was polled
 * @recv_polls: the same
 * @send_vector: the completion vector of the send CQ
 * @recv_vector: the same
 */
struct rds_uek_info_qp {
	__u32	frame_size;
	__u16	posted_credits;
	__u16	send_credits;
	__u32	qp_num;
	__u32	recv_posted;
	__u32	recv_handled;
	__u32	dst_qp_num;
	__u32	send_posted;
	__u32	send_completed;
	__u32	reserved;
	__u64	send_bytes;
	__u64	recv_bytes;
	__u64	read_bytes;
	__u64	write_bytes;
	__u64	send_poll_ms;
	__u64	recv_poll_ms;
	__u64	send_polls;
	__u64	recv_polls;
	__u32	send_vector;
	__u32	recv_vector;
} __attribute__((packed));

#endif
