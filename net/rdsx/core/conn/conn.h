/* SPDX-License-Identifier: GPL-2.0 */
/* Connections, their links, and the transports that carry those. */
#ifndef _RDSX_CONN_H
#define _RDSX_CONN_H

#include <linux/notifier.h>
#include <linux/timer.h>
#include <net/rdsx/transport.h>

#include "../sock/sock.h"

/*
 * Identifies a connection within its local address. It is hashed as bytes, so it must have
 * no padding.
 */
struct rdsx_conn_key {
	struct in6_addr	faddr;
	u32		scope;
	u16		tos;
	u16		type;
};

/* A connection's send state, protected by conn->lock. */
struct rdsx_txq {
	struct list_head	unsent;		/* not yet sent on this link */
	struct list_head	sent;		/* sent, at least in part; awaiting an ACK */
	size_t			backlog;	/* see rdsx_tx_backlog() */
	u64			next_seq;
	unsigned int		pongs;

	/* The u64 members are sequence numbers. They are reset to 0 when a link ends. */
	u64			last_sent;
	u64			last_acked;
	u64			ack_needed;	/* a sender is waiting for this ACK */
	u64			ack_requested;	/* the highest ACK asked of the peer */
	u64			ack_timer_seq;	/* ACK due by @ack_timer_expires, or 0 */
	unsigned long		ack_timer_expires;
	unsigned long		unacked_packets;
	unsigned long		unacked_bytes;

	unsigned int		orphans;
	unsigned long		first_closed;	/* no orphan's socket closed earlier */
	struct net		*held_net;	/* a reference, held while there are orphans */
};

#define RDSX_SEQ_RANGES	8

/* The sequence numbers that have come from one incarnation of the peer. */
struct rdsx_seq_range {
	u64	incarnation;	/* 0 if only plain links have carried them */
	u64	first;
	u64	next;
	bool	may_repeat;	/* the peer may yet resend some */
};

/* A connection's receive state, owned by the link's receive context or else the work item. */
struct rdsx_conn_rx {
	u64			incarnation;	/* the current peer's; 0 for a plain peer */
	struct rdsx_sock	*paused_by;	/* changed under that socket's rx_lock */
	struct rdsx_pause	pause;
	unsigned int		paused_cost;	/* cost admitted during this pause */
	struct rdsx_seq_range	ranges[RDSX_SEQ_RANGES];	/* most recently used first */
};

/* Statistics for the administrator, protected by conn->lock. */
struct rdsx_conn_stats {
	u64			resets;
	u64			failed_attempts;
	u64			throttled_ns;
	u64			throttled_since;	/* 0 if not throttled */
	enum rdsx_reason	reason;	/* why the last link ended */
};

struct rdsx_conn {
	struct rhash_head	hash_node;
	struct rdsx_conn_key	key;
	struct rdsx_laddr	*laddr;
	struct rdsx_net		*rn;
	struct rdsx_tuple	tuple;
	u64			incarnation;
	kuid_t			uid;		/* see struct rdsx_link */

	/* The peer's congestion map; NULL until it first has a bit set. */
	__le64			*peer_cong_map;
	bool			peer_congested;

	spinlock_t		lock ____cacheline_aligned_in_smp;	/* protects @tx to @reqs */
	refcount_t		ref;		/* the table holds one */
	struct rdsx_txq		tx;
	enum rdsx_conn_state	state;
	struct rdsx_link	*link;		/* only the work item changes it */
	struct xarray		sock_peers;	/* by port; senders insert without @lock */
	struct rdsx_conn_stats	stats;
	unsigned long		reachable_at;	/* orphans expire counting from this time */
	unsigned int		nr_reqs;
	struct list_head	reqs;		/* incoming connection requests */

	/* The link's transmit context owns these, or the work item while there is no link. */
	int			cong_version;	/* version of the last congestion map sent */
	bool			cong_map_due;	/* no map has been sent on this link yet */
	bool			cong_sent;	/* the last map sent had a bit set */

	struct rdsx_conn_rx	rx ____cacheline_aligned_in_smp;

	/* The work item owns these. */
	unsigned long		changed;	/* when @state last entered or left UP */
	bool			was_up;
	u16			retries;	/* see struct rdsx_link */
	bool			must_reconnect;	/* see struct rdsx_link */
	unsigned long		backoff;
	unsigned long		reconnect_at;

	struct work_struct	work;
	struct timer_list	timer;
	struct list_head	laddr_node;
	struct rcu_head		rcu;
};

extern struct mutex rdsx_transports_lock;
/* The work item calls this chain with the new state and the connection. */
extern struct blocking_notifier_head rdsx_conn_state_chain;

/* This never drops the last reference: only the work item frees a connection. */
static inline void rdsx_conn_put(struct rdsx_conn *conn)
{
	refcount_dec(&conn->ref);
}

/* The caller of these two holds a reference to @conn, or conn->laddr->lock. */
static inline void rdsx_conn_wake(struct rdsx_conn *conn)
{
	queue_work(rdsx_wq, &conn->work);
}

static inline void rdsx_conn_wake_at(struct rdsx_conn *conn, unsigned long when)
{
	timer_reduce(&conn->timer, when);
}

static inline const __le64 *rdsx_conn_peer_cong_map(const struct rdsx_conn *conn)
{
	return READ_ONCE(conn->peer_cong_map);
}

static inline bool rdsx_txq_empty(const struct rdsx_txq *tx)
{
	return list_empty(&tx->unsent) && list_empty(&tx->sent);
}

static inline void rdsx_sock_key(const struct rdsx_sock *rs, const struct rdsx_endpoint *to,
				 struct rdsx_conn_key *key)
{
	key->faddr = to->addr;
	key->scope = rs->laddr->scope ?: to->scope;
	key->tos = READ_ONCE(rs->tos);
	key->type = rs->transport;
}

/* event.c */
void rdsx_conn_reset(struct rdsx_conn *conn);
void rdsx_conn_unlock_and_transmit(struct rdsx_conn *conn) __releases(&conn->lock);
void rdsx_conn_transmit(struct rdsx_conn *conn);
void rdsx_link_await_senders(struct rdsx_link *link);

/* transport.c */
struct rdsx_transport *rdsx_transport_find(unsigned int type);
int rdsx_transport_load(unsigned int type, bool force);
struct rdsx_transport *rdsx_transport_get_for(unsigned int type, struct net *net,
					      const struct rdsx_endpoint *ep);
bool rdsx_transport_has_tos(unsigned int type);
int rdsx_transport_check_rdma(unsigned int type);
const struct rdsx_mr_ops *rdsx_transport_get_mr_ops(unsigned int type);
const char *rdsx_transport_name(unsigned int type);
void rdsx_transport_del_link(struct rdsx_link *link);

/* rdma_addr.c */
void rdsx_link_set_default_type(struct rdsx_link *link);

/* link.c */
struct rdsx_link *rdsx_link_alloc(struct rdsx_conn *conn);
void rdsx_link_free(struct rdsx_link *link);
void rdsx_link_get_status(struct rdsx_link *link, struct rdsx_link_status *status);

/* sock_peer.c */
int rdsx_sock_peer_create(struct rdsx_sock *rs, struct rdsx_conn *conn);
bool rdsx_sock_peer_charge(struct rdsx_conn *conn, const struct rdsx_dgram_hdr *hdr, bool report,
			   bool *urgent);
void rdsx_sock_peer_uncharge(struct rdsx_conn *conn, const struct rdsx_dgram_hdr *hdr);
bool rdsx_sock_peers_monitor(struct rdsx_conn *conn);
bool rdsx_sock_peers_put_event(struct rdsx_sock *rs, struct msghdr *msg, bool peek);
void rdsx_sock_peers_free(struct rdsx_conn *conn);
void rdsx_sock_peers_update(struct rdsx_sock *rs, bool closing);

/* txq.c */
void rdsx_txq_init(struct rdsx_txq *tx);
void rdsx_txq_send(struct rdsx_conn *conn, struct rdsx_dgram *dgram, size_t hold);
bool rdsx_txq_pong(struct rdsx_conn *conn, struct rdsx_dgram *ping);
void rdsx_orphan_charge(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_txq_drop(struct rdsx_conn *conn, enum rdsx_counter counter,
		   bool (*match)(struct rdsx_dgram *, void *), void *arg);
void rdsx_txq_rewind(struct rdsx_conn *conn);
void rdsx_txq_start_ack_timer(struct rdsx_conn *conn);
void rdsx_txq_throttle(struct rdsx_conn *conn, bool on);

/* ack.c */
bool rdsx_txq_request_ack(struct rdsx_conn *conn);
void rdsx_txq_ack_timer(struct rdsx_conn *conn);

/* orphan.c */
void rdsx_orphans_expire(struct rdsx_conn *conn);

/* quiesce.c */
void rdsx_quiesce_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_quiesce_wait(struct rdsx_sock *rs, bool closing);

/* cong_map.c */
void rdsx_cong_queue_updates(struct work_struct *work);
void rdsx_cong_map_reset(struct rdsx_conn *conn);

/* duplicate.c */
bool rdsx_seq_accept(struct rdsx_conn_rx *rx, const struct rdsx_dgram_hdr *hdr);
void rdsx_seq_all_acked(struct rdsx_conn_rx *rx);
bool rdsx_seq_may_repeat(const struct rdsx_conn_rx *rx);

/* pause.c */
void rdsx_pause_init(struct rdsx_pause *pause);

/* table.c */
int rdsx_conn_table_init(struct rdsx_laddr *laddr);
struct rdsx_conn *rdsx_conn_find(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key);
int rdsx_conn_insert(struct rdsx_conn *conn);
bool rdsx_conn_unlink(struct rdsx_conn *conn);
void rdsx_conn_for_each(struct rdsx_net *rn, void (*visit)(struct rdsx_conn *, void *), void *arg);

/* laddr.c */
struct rdsx_laddr *rdsx_laddr_find(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
struct rdsx_laddr *rdsx_laddr_get(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
void rdsx_laddr_put(struct rdsx_laddr *laddr);

/* state.c */
const char *rdsx_reason_text(enum rdsx_reason reason);
void rdsx_conn_work(struct work_struct *work);

/* create.c */
struct rdsx_conn *rdsx_conn_get(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key);

/* purge.c */
void rdsx_sock_cancel(struct rdsx_sock *rs, const struct rdsx_endpoint *to);
void rdsx_sock_orphan_txq(struct rdsx_sock *rs);

#endif
