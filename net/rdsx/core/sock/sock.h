/* SPDX-License-Identifier: GPL-2.0 */
/* A socket's state: its queues, limits and waiters. The system calls are in ../af. */
#ifndef _RDSX_SOCK_H
#define _RDSX_SOCK_H

#include <linux/net_tstamp.h>
#include <linux/rdsx.h>
#include <linux/rhashtable-types.h>
#include <linux/seqlock.h>

#include "../rdma/rdma.h"

#define RDSX_TRANS_UNSET	(-1)
#define RDSX_TRANS_LOOPBACK	RDS_TRANS_COUNT
/* Unread data is charged in steps of this size, however large a page is. */
#define RDSX_RCVBUF_UNIT	SZ_4K
#define RDSX_CONG_MAP_WORDS	(RDSX_CONG_MAP_BYTES / sizeof(__le64))

struct rdsx_conn;
struct rdsx_sock_peer;

/* A local address that has sockets or connections. */
struct rdsx_laddr {
	struct in6_addr		addr;
	u32			scope;
	struct rdsx_net		*rn;
	struct hlist_node	node;
	refcount_t		ref;

	struct xarray		ports;		/* sockets by port, read under RCU */
	u32			next_port;

	struct mutex		lock;		/* protects @conn_list, and changes to @conns */
	struct rhashtable	conns;
	struct list_head	conn_list;

	__le64			*cong_map;	/* the congested ports, for loopback senders */

	struct rcu_head		rcu;
};

/* SO_RDS_MSG_RXPATH_LATENCY, as one word that is 0 for off. */
union rdsx_rx_trace {
	struct rds_rx_trace_so	so;
	u32			word;
};

struct rdsx_sock {
	struct sock		sk;
	struct rdsx_net		*rn;
	struct rdsx_share	*share;		/* of the user who made it */
	struct rdsx_share	*memcg_share;	/* NULL in the root cgroup */
	struct pid		*pid;		/* of the process that made it */
	bool			sndbuf_per_peer;	/* that setting, when it was made */

	/* Changed under the socket lock. Setting @laddr publishes @port and @transport. */
	struct rdsx_laddr	*laddr;
	u16			port;
	int			transport;
	bool			chose_transport;
	u8			tos;
	u8			lane;
	bool			has_sent;
	bool			has_looped;	/* it has sent by loopback */
	bool			recverr;
	bool			inq;
	bool			cong_monitor;
	bool			peer_monitor;
	u32			peer_sndbuf;
	u32			capped_limit;	/* the send limit, if wmem_max capped it */
	union rdsx_rx_trace	rx_trace;
	const char		*ignored_option;	/* the last one logged as ignored */
	struct rdsx_sock_rdma	*rdma;		/* set once, when first needed */

	seqlock_t		peer_lock;
	struct rdsx_endpoint	peer;		/* the wildcard until connect() */

	/* The number of unacknowledged datagrams in the high half, and their bytes in the low. */
	atomic64_t		tx_charge ____cacheline_aligned_in_smp;
	/* The unacknowledged datagrams that have been parked, which @tx_charge leaves out. */
	atomic_t		nr_parked;
	atomic_long_t		parked_bytes;
	/* The destination of the last send, to save a lookup. It is read under RCU. */
	struct rdsx_sock_peer	*last_peer;
	/* A reference to the connection that sendmmsg() has yet to kick. Changed by xchg(). */
	struct rdsx_conn	*batched;
	struct rdsx_chunk_cache	chunks;
	/* The last IPv4 destination that was found local, beside the routes' generation. */
	atomic64_t		last_local;

	/* rn->blocked_lock protects these. */
	struct list_head	cong_waiters;	/* one for each congested port that it awaits */
	u64			ports_cleared;	/* refused ports that have since cleared */
	u64			ports_polled;	/* the subset that a poll has reported */

	/* Readers have their own wait queue, so that a datagram wakes one and an ACK none. */
	wait_queue_head_t	rx_wait;

	spinlock_t		rx_lock ____cacheline_aligned_in_smp;	/* protects all below */
	struct list_head	rx_queue;
	size_t			rx_bytes;
	size_t			rx_count;
	size_t			rx_truesize;
	size_t			rx_charged;	/* in steps of RDSX_RCVBUF_UNIT */
	size_t			rx_memcg_charged;	/* the whole pages of that */
	size_t			rx_cong_truesize;	/* when the port became congested */
	size_t			rx_low_truesize;	/* the port clears only under this */
	u32			rx_limit;	/* the receive limit at its last change */
	bool			rx_congested;
	bool			rx_starved;	/* it has refused with an empty queue */
	bool			rx_asked;	/* and the user has since looked for data */
	bool			rx_closed;
	unsigned long		rx_read_at;	/* in jiffies; 0 for never */
	struct list_head	cong_watchers;
	struct list_head	sock_peers;	/* one for each connection that it has sent on */
	unsigned int		nr_freed_peers;	/* freed as idle, less those made since */
	unsigned int		nr_moves;	/* of its datagrams between those */
	struct list_head	peer_events;	/* rdsx_sock_peers with unread events */
};

/* A connection whose peer must hear when a congested port clears. */
struct rdsx_cong_watcher {
	struct list_head	node;	/* on the socket's cong_watchers */
	/* Runs under the socket's rx_lock: once with true, and lastly with false. */
	void			(*changed)(struct rdsx_cong_watcher *watcher, u16 port, bool on);
};

/* Consecutive datagrams for one port, which share one lookup, one lock and one wake-up. */
struct rdsx_rx_batch {
	struct list_head	dgrams;
	size_t			count;
	size_t			bytes;
	size_t			truesize;
	unsigned int		napi_id;
	bool			has_rkeys;
	bool			force;	/* the socket may not refuse them */
};

static inline void rdsx_rx_batch_count(struct rdsx_rx_batch *batch, const struct rdsx_dgram *dgram)
{
	batch->count++;
	batch->bytes += dgram->hdr.len;
	batch->truesize += dgram->truesize;
	batch->has_rkeys |= dgram->rx.has_rkey;
}

static inline struct rdsx_sock *rdsx_sk(const struct sock *sk)
{
	return container_of(sk, struct rdsx_sock, sk);
}

/* Return: the socket's local address, or NULL if the socket is not bound. */
static inline struct rdsx_laddr *rdsx_sock_laddr(const struct rdsx_sock *rs)
{
	/* Pairs with the release in rdsx_bind_port(), so that port and transport are valid. */
	return smp_load_acquire(&rs->laddr);
}

/* Return: the socket's RDMA state, or NULL if the socket has never needed any. */
static inline struct rdsx_sock_rdma *rdsx_sock_rdma(const struct rdsx_sock *rs)
{
	/* Pairs with the cmpxchg() in rdsx_sock_need_rdma(), which publishes the new state. */
	return smp_load_acquire(&rs->rdma);
}

/* The kernel doubles SO_SNDBUF and SO_RCVBUF to allow for overhead, but RDS counts only payload. */
static inline u32 rdsx_send_limit(const struct rdsx_sock *rs)
{
	return READ_ONCE(rs->sk.sk_sndbuf) / 2;
}

static inline u32 rdsx_recv_limit(const struct rdsx_sock *rs)
{
	return READ_ONCE(rs->sk.sk_rcvbuf) / 2;
}

/* Tiny datagrams cost far more than their payload, so a limit also caps their number. */
static inline u32 rdsx_dgram_limit(u32 byte_limit)
{
	return max(byte_limit / 16, 1024U);
}

static inline u64 rdsx_charge_of(u32 len)
{
	return BIT_ULL(32) | len;
}

/*
 * Whether @charge is under the send limit shifted right by @shift. If that limit is one for each
 * peer, then all together are limited only by what the low half of @charge can count.
 */
static inline bool rdsx_charge_under(const struct rdsx_sock *rs, u64 charge, unsigned int shift)
{
	u32 limit = unlikely(rs->sndbuf_per_peer) ? INT_MAX : rdsx_send_limit(rs);

	return lower_32_bits(charge) < limit >> shift &&
	       upper_32_bits(charge) < rdsx_dgram_limit(limit) >> shift;
}

/* A socket that is under its limit accepts any datagram, even one that takes it over. */
static inline bool rdsx_sock_charge(struct rdsx_sock *rs, u32 len)
{
	s64 charge = atomic64_read(&rs->tx_charge);

	do {
		if (!rdsx_charge_under(rs, charge, 0))
			return false;
	} while (!atomic64_try_cmpxchg(&rs->tx_charge, &charge, charge + rdsx_charge_of(len)));
	return true;
}

static inline bool rdsx_sock_timestamping(const struct rdsx_sock *rs)
{
	return READ_ONCE(rs->sk.sk_tsflags) & SOF_TIMESTAMPING_SOFTWARE;
}

static inline bool rdsx_sock_wants_tstamp(const struct rdsx_sock *rs)
{
	return sock_flag(&rs->sk, SOCK_RCVTSTAMP) || rdsx_sock_timestamping(rs) ||
	       READ_ONCE(rs->rx_trace.word);
}

static inline bool rdsx_cong_map_test(const __le64 *cong_map, u16 port)
{
	return cong_map && le64_to_cpu(READ_ONCE(cong_map[port / 64])) & BIT_ULL(port % 64);
}

/* sock.c */
void rdsx_sock_for_each(struct rdsx_net *rn, void (*visit)(struct rdsx_sock *, void *), void *arg);
bool rdsx_sock_getpeer(struct rdsx_sock *rs, struct rdsx_endpoint *peer);
struct rdsx_sock_rdma *rdsx_sock_need_rdma(struct rdsx_sock *rs);

/* sndbuf.c */
bool rdsx_sock_writable(const struct rdsx_sock *rs);
bool rdsx_sock_await_space(struct rdsx_sock *rs);
void rdsx_sock_uncharge(struct rdsx_sock *rs, u64 charge);
void rdsx_sock_charge_parked(struct rdsx_sock *rs, u32 len);
void rdsx_sock_uncharge_parked(struct rdsx_sock *rs, u32 len);
bool rdsx_sock_all_acked(const struct rdsx_sock *rs);
size_t rdsx_sock_unacked_bytes(const struct rdsx_sock *rs);
size_t rdsx_sock_unacked_dgrams(const struct rdsx_sock *rs);

/* rcvbuf.c */
int rdsx_rcvbuf_init(struct rdsx_sock *rs);
void rdsx_rcvbuf_exit(struct rdsx_sock *rs);
void rdsx_rcvbuf_unreserve(struct rdsx_sock *rs);
bool rdsx_rcvbuf_fits(const struct rdsx_sock *rs, size_t truesize);
void rdsx_rcvbuf_settle(struct rdsx_sock *rs);

/* cong.c */
void rdsx_cong_wake(struct rdsx_net *rn, const __le64 *cong_map, u64 ports);
int rdsx_cong_await(struct rdsx_sock *rs, const __le64 *cong_map, u16 port, bool report);
void rdsx_cong_report(struct rdsx_sock *rs, u64 ports);
u64 rdsx_cong_take_cleared(struct rdsx_sock *rs);
bool rdsx_cong_poll(struct rdsx_sock *rs);
void rdsx_cong_forget_polled(struct rdsx_sock *rs, u64 ports);
void rdsx_cong_remove_socket(struct rdsx_sock *rs);
void rdsx_cong_set_port(struct rdsx_sock *rs, bool congested);
bool rdsx_cong_watch(struct rdsx_laddr *laddr, u16 port, struct rdsx_cong_watcher *watcher);

/* tstamp.c */
int rdsx_tstamp_set_rx_trace(struct rdsx_sock *rs, sockptr_t optval, unsigned int optlen);
void rdsx_tstamp_arrivals(struct list_head *dgrams);
void rdsx_tstamp_put(const struct rdsx_sock *rs, const struct rdsx_dgram *dgram,
		     struct msghdr *msg);

/* rcvq.c */
void rdsx_rcvq_limits_changed(struct rdsx_sock *rs);
bool rdsx_deliver(struct rdsx_laddr *laddr, u16 port, struct rdsx_rx_batch *batch);
struct rdsx_dgram *rdsx_rcvq_take(struct rdsx_sock *rs, bool peek);
void rdsx_rcvq_return(struct rdsx_sock *rs, struct rdsx_dgram *dgram);
void rdsx_rcvq_ask(struct rdsx_sock *rs);
u32 rdsx_rcvq_next_len(struct rdsx_sock *rs);
size_t rdsx_rcvq_bytes(struct rdsx_sock *rs);
void rdsx_rcvq_close(struct rdsx_sock *rs);

/* loopback.c */
bool rdsx_loop_reaches(const struct rdsx_laddr *laddr, const struct rdsx_endpoint *to);
bool rdsx_loop_preferred(struct rdsx_sock *rs, const struct rdsx_endpoint *to);
void rdsx_loop_drop(struct rdsx_laddr *from, const struct rdsx_endpoint *ep,
		    struct rdsx_dgram *dgram, enum rdsx_counter counter);
void rdsx_loop_send(struct rdsx_laddr *from, struct rdsx_laddr *to,
		    const struct rdsx_endpoint *ep, struct rdsx_dgram *dgram,
		    const struct rdsx_extensions *ext);
struct rdsx_sock_rdma *rdsx_sock_rdma_find(struct rdsx_laddr *laddr, u16 port);
bool rdsx_loop_rdma(struct rdsx_tx_ctx *ctx, struct rdsx_laddr *to);

/* Ends poll's report of @ports, because the user has sent to them again or looked for data. */
static inline void rdsx_cong_retried(struct rdsx_sock *rs, u64 ports)
{
	if (unlikely(READ_ONCE(rs->ports_polled)))
		rdsx_cong_forget_polled(rs, ports);
}

#endif
