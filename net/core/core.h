/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every part of the core shares: namespaces, addresses, datagrams.
 * Documentation/architecture.md gives the lock order.
 */
#ifndef _RDSX_CORE_H
#define _RDSX_CORE_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/rhashtable-types.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <net/ipv6.h>
#include <net/rdsx/rdma.h>
#include <trace/events/rdsx.h>

#define RDSX_TRANS_LOOPBACK	RDS_TRANS_COUNT
#define RDSX_CONG_MAP_WORDS		(RDSX_CONG_MAP_BYTES / sizeof(__le64))

enum rdsx_counter {
	RDSX_COUNT_CONN_RESET,
	RDSX_COUNT_CONN_ESTABLISHED,
	RDSX_COUNT_CONN_ATTEMPT_FAILED,
	RDSX_COUNT_CONN_PROTOCOL_ERROR,
	RDSX_COUNT_CONN_REFUSED_LIMIT,
	RDSX_COUNT_CONN_FREED,
	RDSX_COUNT_RECV_DROP_BAD_CHECKSUM,
	RDSX_COUNT_RECV_DROP_OLD_SEQ,
	RDSX_COUNT_RECV_DROP_NO_SOCK,
	RDSX_COUNT_RECV_DROP_PING,
	RDSX_COUNT_RECV_DROP_UNREAD,
	RDSX_COUNT_RECV_DROP_ABANDONED,
	RDSX_COUNT_RECV_QUEUED,
	RDSX_COUNT_RECV_DELIVERED,
	RDSX_COUNT_RECV_PING,
	RDSX_COUNT_RECV_PAUSED,
	RDSX_COUNT_SEND_QUEUED,
	RDSX_COUNT_SEND_QUEUE_FULL,
	RDSX_COUNT_SEND_ACK_REQUIRED,
	RDSX_COUNT_SEND_RETRANSMITTED,
	RDSX_COUNT_SEND_DROP_CANCELLED,
	RDSX_COUNT_SEND_DROP_CLOSED,
	RDSX_COUNT_SEND_DROP_TRANSFER,
	RDSX_COUNT_SEND_DROP_IDLE,
	RDSX_COUNT_SEND_PONG,
	RDSX_COUNT_CONG_UPDATE_QUEUED,
	RDSX_COUNT_CONG_UPDATE_RECEIVED,
	RDSX_COUNT_CONG_SEND_ERROR,
	RDSX_COUNT_CONG_SEND_BLOCKED,
	RDSX_NR_COUNTERS
};

#define rdsx_count_add(rn, ep, n)	this_cpu_add((rn)->counters[RDSX_COUNT_##ep], n)
#define rdsx_count(rn, ep)		rdsx_count_add(rn, ep, 1)

/* Documentation/settings.md says what each means. Times are in jiffies. */
struct rdsx_settings {
	unsigned long	reconnect_min;
	unsigned long	reconnect_max;
	unsigned long	ack_delay;
	unsigned long	orphan_timeout;
	unsigned long	idle_timeout;
	unsigned long	unreachable_delay;
	unsigned long	max_unacked_packets;
	unsigned long	max_unacked_bytes;
	unsigned long	max_overrun_bytes;
	unsigned long	max_orphan_bytes;
	unsigned long	max_connections;
	unsigned long	ping_enable;
};

/* The state of a network namespace. */
struct rdsx_net {
	struct net		*net;
	struct rdsx_settings	settings;
	u64 __percpu		*counters;
	bool			dying;

	struct mutex		lock;		/* changes to @laddrs */
	DECLARE_HASHTABLE(laddrs, 6);
	atomic_t		nr_laddrs;
	atomic_t		nr_conns;
	atomic_long_t		orphan_bytes;

	spinlock_t		blocked_lock;	/* @blocked, and its members' masks */
	struct list_head	blocked;	/* sockets that met a congested port */

	struct ctl_table	*sysctl_table;
	struct ctl_table_header	*sysctl;
};

/* A local address that has sockets or connections. */
struct rdsx_laddr {
	struct in6_addr		addr;
	u32			scope;
	struct rdsx_net		*rn;
	struct hlist_node	node;
	refcount_t		ref;

	struct xarray		ports;		/* the sockets, read under RCU */
	u32			next_port;

	struct mutex		lock;		/* @conn_list, and changes to @conns */
	struct rhashtable	conns;
	struct list_head	conn_list;

	__le64			*cong_map;	/* which ports are congested */
	atomic_t		cong_ports;	/* how many are */
	atomic_t		cong_version;
	struct work_struct	cong_work;

	struct rcu_head		rcu;
};

/* An address as a user names it. */
struct rdsx_endpoint {
	struct in6_addr	addr;
	u32		scope;
	u16		port;
};

/* Where a list for user space goes. @used goes on counting when @buffer is full. */
struct rdsx_info_buf {
	void	*buffer;
	size_t	size;
	size_t	used;
	size_t	record_size;
	bool	ipv6;
};

/* main.c */
extern struct workqueue_struct *rdsx_wq;
extern struct workqueue_struct *rdsx_release_wq;
struct rdsx_net *rdsx_net(const struct net *net);

/* addr.c */
int rdsx_endpoint_import(struct rdsx_endpoint *ep, const void *sockaddr, int len);
bool rdsx_endpoint_unicast(const struct rdsx_endpoint *ep);
bool rdsx_addr_on_ifindex(struct net *net, const struct in6_addr *addr, int ifindex);
bool rdsx_addr_in_vrf(struct net *net, const struct in6_addr *addr, int ifindex);

/* counters.c */
void rdsx_count_drop(struct rdsx_net *rn, enum rdsx_counter counter, const struct rdsx_tuple *tuple,
		     const struct rdsx_dgram_hdr *hdr);
void rdsx_counters_list(struct rdsx_net *rn, struct rdsx_info_buf *buf);

/* dgram.c */
int rdsx_dgram_add_chunk(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len,
			 gfp_t gfp);
int rdsx_dgram_from_user(struct rdsx_dgram *dgram, struct iov_iter *from);
int rdsx_dgram_to_user(const struct rdsx_dgram *dgram, struct iov_iter *to, u32 len);
void rdsx_dgram_make_pong(struct rdsx_dgram *dgram);
void rdsx_dgram_put_list(struct list_head *dgrams);

/* extra.c */
bool rdsx_tx_ctx_acked(struct rdsx_tx_ctx *ctx);
void rdsx_tx_ctx_destructor(struct rdsx_tx_ctx *ctx);

/* info.c */
void *rdsx_info_buf_next(struct rdsx_info_buf *buf);
int rdsx_info_buf_fill(struct rdsx_info_buf *buf, size_t room,
		       int (*collect)(struct rdsx_net *, int, struct rdsx_info_buf *),
		       struct rdsx_net *rn, int list);
int rdsx_info_get(struct rdsx_net *rn, int option, char __user *optval, int __user *optlen);

/* local.c */
struct rdsx_laddr *rdsx_laddr_find(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
struct rdsx_laddr *rdsx_laddr_get(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
void rdsx_laddr_put(struct rdsx_laddr *laddr);

/* netlink.c */
int rdsx_netlink_init(void);
void rdsx_netlink_exit(void);
void rdsx_netlink_notify(struct rdsx_conn *conn);

/* rdma_addr.c */
void rdsx_link_find_default(struct rdsx_link *link);

/* sysctl.c */
int rdsx_sysctl_init(struct rdsx_net *rn);
void rdsx_sysctl_exit(struct rdsx_net *rn);

/* transport.c */
extern struct mutex rdsx_transports_lock;
struct rdsx_transport *rdsx_transport_find(unsigned int type);
int rdsx_transport_load(unsigned int type, bool insist);
struct rdsx_transport *rdsx_transport_get_for(unsigned int type, struct net *net,
					      const struct rdsx_endpoint *ep);
bool rdsx_transport_has_tos(unsigned int type);
int rdsx_transport_check_rdma(unsigned int type);
const struct rdsx_mr_ops *rdsx_transport_get_mr_ops(unsigned int type);
const char *rdsx_transport_name(unsigned int type);
struct rdsx_link *rdsx_link_alloc(struct rdsx_conn *conn);
void rdsx_link_free(struct rdsx_link *link);

#endif
