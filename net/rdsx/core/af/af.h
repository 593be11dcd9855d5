/* SPDX-License-Identifier: GPL-2.0 */
/* The address family: the system calls, and the parsing of their arguments. */
#ifndef _RDSX_AF_H
#define _RDSX_AF_H

#include "../conn/conn.h"

/* What the control messages of one sendmsg() have asked for. */
struct rdsx_send_cmsgs {
	struct rdsx_tx_ctx	*ctx;
	bool			silent;	/* RDS_RDMA_SILENT: deliver no datagram */
	bool			mapped;	/* RDS_CMSG_RDMA_MAP has created an MR */
	bool			has_status;	/* RDS_UEK_CMSG_ASYNC_SEND has been seen */
	u32			read_bytes;
	u32			write_bytes;
};

/* bind.c */
bool rdsx_sock_may_have_tos(const struct rdsx_sock *rs);
int rdsx_bind(struct socket *sock, struct sockaddr_unsized *addr, int len);
void rdsx_unbind(struct rdsx_sock *rs);
int rdsx_connect(struct socket *sock, struct sockaddr_unsized *addr, int len, int flags);
int rdsx_getname(struct socket *sock, struct sockaddr *addr, int want_peer);

/* sol_socket.c */
int rdsx_sol_socket_cmsg(const struct cmsghdr *cmsg);
int rdsx_sol_socket_set(struct socket *sock, int option, sockptr_t optval, unsigned int optlen);
void rdsx_sol_socket_changed(struct sock *sk);

/* syscall.c */
bool rdsx_in_recvmmsg(void);

/* get_mr.c */
int rdsx_get_mr(struct rdsx_sock *rs, const struct rds_get_mr_args *args, u64 *cookie);
int rdsx_mr_setsockopt(struct rdsx_sock *rs, int option, sockptr_t optval, unsigned int optlen);

/* cmsg_rdma.c */
int rdsx_cmsg_ask_status(struct rdsx_sock *rs, struct rdsx_notifier **notifier, u64 token,
			 bool on_success);
int rdsx_cmsg_rdma_op(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs,
		      const struct cmsghdr *cmsg);

/* cmsg.c */
int rdsx_cmsgs_parse(struct rdsx_send_cmsgs *cmsgs, struct rdsx_sock *rs, struct msghdr *msg);
void rdsx_cmsgs_undo(struct rdsx_send_cmsgs *cmsgs);

/* sendmsg.c */
void rdsx_sock_flush(struct rdsx_sock *rs);
int rdsx_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);

/* recvmsg.c */
bool rdsx_sock_readable(struct rdsx_sock *rs);
int rdsx_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags);

/* info_paths.c */
void rdsx_info_paths(struct rdsx_conn *conn, void *buf);

/* info.c */
int rdsx_info_get(struct rdsx_net *rn, int option, char __user *optval, int __user *optlen);

/* sockopt.c */
int rdsx_setsockopt(struct socket *sock, int level, int option, sockptr_t optval,
		    unsigned int optlen);
int rdsx_getsockopt(struct socket *sock, int level, int option, char __user *optval,
		    int __user *optlen);
int rdsx_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

/* af_rdsx.c */
int rdsx_family_claim(void);
void rdsx_family_release(void);
int rdsx_family_open(void);
void rdsx_family_close(void);

#endif
