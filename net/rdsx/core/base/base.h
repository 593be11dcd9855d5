/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lowest layer of rdsx.ko: namespaces, counters, addresses and datagrams.
 * Documentation/internals/architecture.md gives the layers and the lock order.
 */
#ifndef _RDSX_BASE_H
#define _RDSX_BASE_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/rds.h>
#include <linux/rdsx_netlink.h>
#include <linux/rdsx_uek.h>
#include <linux/workqueue.h>
#include <net/rdsx/addr.h>
#include <net/rdsx/dgram.h>
#include <trace/events/rdsx.h>

#include "chunk.h"
#include "cmsg.h"

enum rdsx_counter {
	RDSX_COUNT_CONN_RESET,
	RDSX_COUNT_CONN_ESTABLISHED,
	RDSX_COUNT_CONN_ATTEMPT_FAILED,
	RDSX_COUNT_CONN_PROTOCOL_ERROR,
	RDSX_COUNT_CONN_REFUSED_LIMIT,
	RDSX_COUNT_CONN_FREED,
	RDSX_COUNT_CONN_PEER_RESTARTED,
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
	RDSX_COUNT_SEND_REFUSED_LIMIT,
	RDSX_COUNT_SEND_PARKED,
	RDSX_COUNT_SEND_SEGMENTS,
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
	RDSX_COUNT_CONN_FAILOVER,
	RDSX_COUNT_CONN_MOVED,
	RDSX_COUNT_CONN_FALLBACK,
	RDSX_COUNT_CONN_REFUSED_CLAIM,
	RDSX_COUNT_SEND_CPU_TRANSFER,
	RDSX_COUNT_RECV_CPU_TRANSFER,
	RDSX_COUNT_CONN_REFUSED_KEY,
	RDSX_COUNT_RECV_DROP_BAD_TAG,
	RDSX_COUNT_SEND_PING,
	RDSX_COUNT_SEND_RDMA_BYTES,
	RDSX_COUNT_RECV_RDMA_BYTES,
	RDSX_COUNT_COPY_TO_USER,
	RDSX_NR_COUNTERS
};

#define rdsx_count_add(rn, name, n)	this_cpu_add((rn)->counters[RDSX_COUNT_##name], n)
#define rdsx_count(rn, name)		rdsx_count_add(rn, name, 1)

/* The sysctls, which Documentation/settings.md explains. Times are in jiffies. */
struct rdsx_settings {
	unsigned long	reconnect_min;
	unsigned long	reconnect_max;
	unsigned long	ack_delay;
	unsigned long	orphan_timeout;
	unsigned long	idle_timeout;
	unsigned long	unreachable_delay;
	unsigned long	failover;
	unsigned long	failback;
	unsigned long	max_unacked_packets;
	unsigned long	max_unacked_bytes;
	unsigned long	max_overrun_bytes;
	unsigned long	max_recv_bytes;
	unsigned long	max_orphan_bytes;
	unsigned long	max_connections;
	unsigned long	ping_enable;
	unsigned long	fair_queueing;
	unsigned long	lanes;
	unsigned long	tcp_fallback;
	unsigned long	tcp_loopback;
	unsigned long	key_optional;
	unsigned long	encrypt;
	unsigned long	sndbuf_per_peer;
	unsigned long	uek_abi;
	unsigned long	pf_rds;
	unsigned long	sol_rds;
};

enum rdsx_resource {
	RDSX_RES_CONNS,
	RDSX_RES_RECV,
	RDSX_RES_ORPHANS,
	RDSX_NR_RESOURCES
};

/* What a namespace, a user or a memory cgroup holds: see share.c. */
struct rdsx_share {
	atomic_long_t			used[RDSX_NR_RESOURCES];	/* its children's too */
	struct rdsx_share		*parent;
	const struct rdsx_settings	*settings;	/* only a namespace has these */
	struct mem_cgroup		*memcg;
	kuid_t				uid;
	refcount_t			ref;
	struct hlist_node		node;
};

/* A line of the hosts file. */
struct rdsx_host {
	struct in6_addr	addrs[RDSX_HOST_ADDRS_MAX];
	u8		count;
	u8		drained;	/* a bit for each address */
};

/* The table of hosts. @index has all their addresses, sorted. */
struct rdsx_hosts {
	struct rdsx_host_addr	*index;
	unsigned int		nr_addrs;
	unsigned int		nr_hosts;
	struct rdsx_host	hosts[];
};

struct rdsx_key {
	u8	secret[RDSX_KEY_BYTES];
	u64	fingerprint;	/* never 0 */
};

/* The calls from one address that were refused for their key. The rest describes the last. */
struct rdsx_refusal {
	struct in6_addr		faddr;
	u64			count;
	struct in6_addr		laddr;
	u64			when;	/* in jiffies */
	unsigned int		type;
	enum rdsx_reason	reason;
};

/* A namespace's keys: see the folder key. */
struct rdsx_keys {
	struct mutex		lock;		/* protects changes to all but @seq; a leaf */
	struct rdsx_key		key[RDSX_KEYS_MAX];
	unsigned int		count;
	bool			required;	/* there is a key, or the module waits for one */
	atomic_t		seq;		/* counts changes to the keys and settings */
	unsigned int		nr_refusals;
	struct rdsx_refusal	refusals[32];	/* the oldest first */
};

/* The state of a network namespace. */
struct rdsx_net {
	struct net		*net;
	struct rdsx_settings	settings;
	u64 __percpu		*counters;
	struct rdsx_share	*share;
	u32			generation;	/* see RDSX_FEATURE_GENERATION */
	bool			dying;
	bool			joins;		/* see rdsx_joins_wanted() */

	struct mutex		hosts_lock;	/* protects @hosts; a leaf */
	struct rdsx_hosts	*hosts;		/* NULL while it is empty */
	atomic_t		hosts_seq;	/* counts the changes to @hosts */
	atomic_t		netdev_seq;	/* and those to interfaces while there are hosts */
	struct work_struct	netdev_work;

	struct rdsx_keys	keys;

	struct mutex		lock;		/* protects changes to @laddrs */
	DECLARE_HASHTABLE(laddrs, 6);
	atomic_t		nr_laddrs;

	/* The sockets that wait for a congested port. The lock also protects their masks. */
	spinlock_t		blocked_lock;
	DECLARE_HASHTABLE(blocked, 7);		/* by map and port */

	struct ctl_table	*sysctl_table;
	struct ctl_table_header	*sysctl;
};

/* An address and port, parsed from a sockaddr. */
struct rdsx_endpoint {
	struct in6_addr	addr;
	u32		scope;
	u16		port;
};

/* A buffer of records for user space. @used keeps counting after @buffer is full. */
struct rdsx_info_buf {
	void	*buffer;
	size_t	size;
	size_t	used;
	size_t	record_size;
	bool	ipv6;
	bool	uek;	/* records have UEK's fields at their end */
};

extern const char * const rdsx_counter_names[RDSX_NR_COUNTERS];
extern struct workqueue_struct *rdsx_wq;
extern struct workqueue_struct *rdsx_release_wq;
extern unsigned int rdsx_net_id;

/* addr.c */
int rdsx_endpoint_import(struct rdsx_endpoint *ep, const void *sockaddr, int len);
bool rdsx_endpoint_unicast(const struct rdsx_endpoint *ep);
bool rdsx_addr_on_ifindex(struct net *net, const struct in6_addr *addr, int ifindex);
bool rdsx_addr_in_vrf(struct net *net, const struct in6_addr *addr, int ifindex);
int rdsx_addr_check_route(struct net *net, const struct in6_addr *from, const struct in6_addr *to,
			  bool direct);

/* hosts.c */
struct rdsx_hosts *rdsx_hosts_alloc(unsigned int nr_hosts);
void rdsx_hosts_free(struct rdsx_hosts *hosts);
int rdsx_hosts_check(struct rdsx_hosts *hosts, unsigned int *bad, const char **why);
void rdsx_hosts_replace(struct rdsx_net *rn, struct rdsx_hosts *hosts);
int rdsx_host_index(const struct rdsx_host *host, const struct in6_addr *addr);
bool rdsx_host_find(struct rdsx_net *rn, const struct in6_addr *addr, struct rdsx_host *host);
bool rdsx_host_is_ours(struct rdsx_net *rn, const struct in6_addr *addr);
bool rdsx_host_may_claim(struct rdsx_net *rn, const struct in6_addr *addr,
			 const struct in6_addr *claimed);
int rdsx_host_drain(struct rdsx_net *rn, const struct in6_addr *addr, bool on);

/* dgram.c */
bool rdsx_dgram_add_range(struct rdsx_dgram *to, const struct rdsx_dgram *from, u32 offset,
			  u32 len, bool copy);
int rdsx_dgram_add_chunk(struct rdsx_dgram *dgram, struct page *page, u32 offset, u32 len,
			 gfp_t gfp);
int rdsx_dgram_fill(struct rdsx_dgram *dgram, struct iov_iter *from,
		    struct rdsx_chunk_cache *cache);
int rdsx_dgram_to_user(const struct rdsx_dgram *dgram, struct iov_iter *to, u32 len);
void rdsx_dgram_make_pong(struct rdsx_dgram *dgram);

static inline int rdsx_dgram_from_user(struct rdsx_dgram *dgram, struct iov_iter *from)
{
	return rdsx_dgram_fill(dgram, from, NULL);
}

/* netns.c */
struct rdsx_net *rdsx_net(const struct net *net);

/* share.c */
int rdsx_share_net_init(struct rdsx_net *rn);
struct rdsx_share *rdsx_share_of_current(struct rdsx_net *rn);
struct rdsx_share *rdsx_share_of_memcg(struct mem_cgroup *memcg);
void rdsx_share_put(struct rdsx_share *share);
bool rdsx_share_fits(const struct rdsx_share *share, enum rdsx_resource res, long amount,
		     unsigned int shift);
void rdsx_share_add(struct rdsx_share *share, enum rdsx_resource res, long amount);

static inline struct rdsx_share *rdsx_share_get(struct rdsx_share *share)
{
	refcount_inc(&share->ref);
	return share;
}

/* reason.c */
const char *rdsx_reason_text(enum rdsx_reason reason);

/* stats.c */
void rdsx_count_drop(struct rdsx_net *rn, enum rdsx_counter counter, const struct rdsx_tuple *tuple,
		     const struct rdsx_dgram_hdr *hdr);

/* info_buf.c */
void *rdsx_info_buf_next(struct rdsx_info_buf *buf);
void *rdsx_info_buf_next_for(struct rdsx_info_buf *buf, const struct in6_addr *laddr);
int rdsx_info_buf_fill(struct rdsx_info_buf *buf, size_t room,
		       int (*collect)(struct rdsx_net *, int, struct rdsx_info_buf *),
		       struct rdsx_net *rn, int list);

#endif
