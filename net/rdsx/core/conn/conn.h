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
	u8		type;
	u8		lane;
};

/* A queue of datagrams that takes turns with others: see fair.c. */
struct rdsx_flow {
	struct list_head	dgrams;
	struct list_head	node;		/* empty while it does not ask for a turn */
	int			deficit;	/* the bytes that are left of its turn */
	u32			stopped_at;	/* in rdsx_fair.clock */
};

/* A socket's datagrams that wait for RDMA operations: see fence.c. */
struct rdsx_fence {
	struct rdsx_flow	flow;		/* those whose operations may begin */
	struct list_head	blocked;	/* the later ones */
	struct list_head	node;		/* on tx.fences, unless both are empty */
	const struct rdsx_dgram	*in_flight;	/* one of @flow that is known to be so, or NULL */
	bool			by_cpu;		/* who does the last operation of @flow */
};

/* Which connection has a socket's datagrams for a peer: see fallback.c. */
enum rdsx_sock_where {
	RDSX_SOCK_HERE,
	RDSX_SOCK_FALLEN_BACK,	/* the one that this connection falls back to */
	RDSX_SOCK_RETURNED,	/* the one that had fallen back to this */
};

/* A socket's state on one connection. conn->lock protects it, unless a comment says otherwise. */
struct rdsx_sock_peer {
	struct rhash_head	hash_node;
	struct rdsx_sock_peer_key {
		struct rdsx_conn_key	conn;
		struct rdsx_sock	*rs;
	} key;
	struct rdsx_conn	*conn;
	struct rdsx_sock	*rs;		/* NULL once the socket has closed */
	struct list_head	conn_node;	/* on conn->sock_peers, or then on tx.orphans */
	struct list_head	dgrams;		/* all that it has queued, oldest first */
	struct rdsx_flow	flow;
	struct rdsx_fence	fence;
	u8			where;		/* an enum rdsx_sock_where */
	bool			chose_transport;
	refcount_t		users;		/* one more than the calls that are using it */

	u32			bytes;		/* charged: see peer_sndbuf.c */
	bool			has_options;	/* it has sent with a limit or a monitor */
	bool			unreachable;	/* the state in the latest peer event */
	u64			refused;	/* ports that got ENOBUFS, modulo 64 */
	struct list_head	monitor_node;
	unsigned long		since;		/* when monitoring began, or the socket closed */
	struct rdsx_share	*share;		/* charged for its orphans */

	/* rs->rx_lock protects these. */
	struct list_head	sock_node;
	struct list_head	event_node;
	u8			nr_events;	/* peer events not yet read */
	bool			read_unreachable;	/* the state in the last that was read */
	bool			restarted;	/* for the next event of "reachable" */

	struct rcu_head		rcu;
};

/* The state of fair queueing. */
struct rdsx_fair {
	u32			window;		/* see fair.c */
	u32			quantum;	/* the bytes of a turn, and of a segment */
	u32			clock;		/* the bytes that a flow has had, on average */
	u32			min_rtt;	/* in microseconds */
	u64			rtt_seq;	/* the datagram that is being timed, or 0 */
	ktime_t			rtt_start;
	bool			window_full;	/* it has held data back since @rtt_start */

	struct list_head	waiting;	/* flows that need a slot for their segments */
	u8			slots;		/* a bit for each that is taken */
	u32			offsets[RDSX_SEGMENT_SLOTS];	/* of each slot's next segment */
};

/* A connection's send state, protected by conn->lock. See enum rdsx_tx_state for the lists. */
struct rdsx_txq {
	struct list_head	unsent;		/* those that have a sequence number come first */
	struct list_head	sent;		/* sent, at least in part; awaiting an ACK */
	struct list_head	flows;		/* those that ask for a turn */
	struct list_head	fences;
	struct list_head	device_ops;	/* rdsx_tx_ctxs whose operations are due */
	struct list_head	cpu_ops;	/* the same, for transfer.c */
	struct xarray		parked;		/* see park.c */
	struct rdsx_fair	*fair;		/* NULL without fair queueing */
	size_t			count;		/* of all datagrams */
	size_t			backlog;	/* see rdsx_tx_backlog() */
	size_t			in_flight;	/* the bytes of @sent, counted likewise */
	u64			next_seq;
	unsigned int		nr_flows;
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

	struct list_head	orphans;	/* rdsx_sock_peers, in the order of their close */
	size_t			orphan_bytes;
	struct net		*held_net;	/* a reference, held while there are orphans */
	bool			orphan_op_parked; /* see rdsx_purge_parked_ops() */
};

/* The datagrams for a port that is or was congested: see park.c. */
struct rdsx_port_queue {
	struct rdsx_flow	flow;
	size_t			bytes;		/* counted as for the backlog */
	bool			congested;	/* according to the peer's last map */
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
	struct rdsx_reassembly	*slots;		/* NULL until a segment comes */
	u64			refused_seq;
	unsigned long		refused_limits;	/* see rdsx_rx_limits() */
	size_t			forced;		/* see rdsx_rx_force() */
	u16			refused_port;
	bool			restarted;	/* for the work item to report */
	struct rdsx_seq_range	ranges[RDSX_SEQ_RANGES];	/* most recently used first */
};

/* The sockets that have set RDSX_PEER_MONITOR. conn->lock protects the lists. */
struct rdsx_monitor {
	struct list_head	reachable;	/* by their last event; ordered by @since */
	struct list_head	unreachable;
	struct rdsx_silence	silence;	/* of the link that is up */
	unsigned long		lost_at;	/* when the last link fell silent or ended */
};

/* A path's past, for RDS_UEK_INFO_CONN_PATHS, which explains it. conn->lock protects it. */
struct rdsx_path_history {
	time64_t		attempt_time;
	time64_t		connect_time;
	time64_t		reset_time;
	u32			attempts;
	enum rdsx_reason	reason;
};

/* Statistics for the administrator, protected by conn->lock. */
struct rdsx_conn_stats {
	u64			resets;
	u64			failed_attempts;
	u64			throttled_ns;
	u64			throttled_since;	/* 0 if not throttled */
	enum rdsx_reason	reason;	/* why the last link ended */
	/* These are NULL if the link ended without a cause. */
	struct rdsx_cause	*reset_cause;	/* of the last link that was up */
	struct rdsx_cause	*attempt_cause;	/* of the last that never was */
	struct rdsx_path_history own_path;	/* it may be older than conn->paths */
};

/* A connection's tie to the one that it falls back to. The work item owns it. */
struct rdsx_fallback {
	struct rdsx_conn	*from;
	struct rdsx_conn	*to;		/* a reference */
	struct hlist_node	node;		/* on to->fallbacks, under to->lock */
	u32			peer;		/* what @to last knew of the peer; under that too */
	unsigned int		nr_socks;	/* that have fallen back; under from->lock */
	bool			waiting;	/* @from needs @to to connect */
	bool			peer_lacks;	/* the peer cannot have @from */
	bool			used;
	u16			retries;	/* those of @from when @retry_at was set */
	unsigned long		retry_at;
	unsigned long		return_at;
};

/* Bits of rdsx_link.stopped. */
#define RDSX_STOP_ALL		BIT(0)	/* until both ends have taken a joined link */
#define RDSX_STOP_DGRAMS	BIT(1)	/* until FLUSHED */
#define RDSX_STOP_RDMA		BIT(2)	/* no RDMA operation begins: the link is to end */
#define RDSX_STOP_RETURN	BIT(3)	/* sockets are about to leave: see sock_move.c */

struct rdsx_conn {
	struct rhash_head	hash_node;
	struct rdsx_conn_key	key;
	struct rdsx_laddr	*laddr;
	struct rdsx_net		*rn;
	struct rdsx_tuple	tuple;
	u64			incarnation;
	struct rdsx_share	*share;		/* charged for the connection */

	/* The peer's congestion map, changed under @lock; NULL until it first has a bit set. */
	__le64			*peer_cong_map;
	unsigned int		peer_congested;	/* the number of bits set in it */

	spinlock_t		lock ____cacheline_aligned_in_smp;	/* protects @tx to @reqs */
	refcount_t		ref;		/* the table holds one */
	struct rdsx_txq		tx;
	enum rdsx_conn_state	state;
	bool			rewinding;	/* it is down, but @tx is still the last link's */
	struct rdsx_link	*link;		/* only the work item changes it */
	struct list_head	sock_peers;	/* those of open sockets */
	struct rdsx_monitor	monitor;
	struct rdsx_conn_stats	stats;
	unsigned long		reachable_at;	/* orphans expire counting from this time */
	struct rdsx_paths	*paths;		/* NULL while the connection has no use for them */
	struct rdsx_fallback	*fallback;	/* only the work item changes these two */
	struct hlist_head	fallbacks;	/* those that lead to this connection */
	unsigned int		nr_reqs;
	struct list_head	reqs;		/* incoming connection requests */

	/* The map for the peer: see cong_map.c. It is NULL until it first has a bit set. */
	__le64			*cong_map;
	atomic_t		cong_ports;	/* the number of bits set in it */
	atomic_t		cong_map_due;
	/* The link's transmit context owns these, or the work item while there is no link. */
	unsigned long		cong_sent_at;
	bool			cong_sent;	/* the last map sent had a bit set */

	struct rdsx_conn_rx	rx ____cacheline_aligned_in_smp;

	/* The work item owns these. */
	unsigned long		changed;	/* when @state last entered or left UP */
	u64			peer_incarnation;	/* on the last link that was up */
	bool			was_up;
	u16			retries;	/* see struct rdsx_link */
	bool			must_reconnect;	/* see struct rdsx_link */
	bool			must_flush;	/* see flush.c */
	int			hosts_seq;	/* the namespace's, when last looked up */
	int			keys_seq;	/* the namespace's, for the next two */
	u8			key_choice;	/* see link_key.c */
	u8			offers_taken;	/* see rekey.c */
	unsigned long		flush_until;
	unsigned long		backoff;
	unsigned long		reconnect_at;
	u64			logged_reasons;	/* a bit for each since it was last up */

	struct work_struct	work;
	struct timer_list	timer;
	struct list_head	laddr_node;
	struct rcu_head		rcu;
};

extern struct mutex rdsx_transports_lock;
/* The work item calls this chain with the new state and the connection. */
extern struct blocking_notifier_head rdsx_conn_state_chain;
/* And this one with the index of a path whose state has changed. */
extern struct blocking_notifier_head rdsx_path_state_chain;

/* This never drops the last reference: only the work item frees a connection. */
static inline void rdsx_conn_put(struct rdsx_conn *conn)
{
	refcount_dec(&conn->ref);
}

static inline void rdsx_sock_peer_unuse(struct rdsx_sock_peer *sp)
{
	refcount_dec(&sp->users);
}

/* The caller of these two holds a reference to @conn or conn->laddr->lock, or is a sender. */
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
	return !READ_ONCE(tx->count);
}

static inline void rdsx_txq_add_backlog(struct rdsx_txq *tx, long bytes)
{
	WRITE_ONCE(tx->backlog, tx->backlog + bytes);
}

/* Return: what @dgram counts for in the backlog, and in flight. */
static inline u32 rdsx_dgram_space(const struct rdsx_dgram *dgram)
{
	return rdsx_bundle_space(dgram->hdr.len);
}

static inline struct rdsx_dgram *rdsx_dgram_first(struct list_head *dgrams)
{
	return list_first_entry_or_null(dgrams, struct rdsx_dgram, node);
}

/* Return: the port that the user addressed, which a silent RDMA operation's header lacks. */
static inline u16 rdsx_dgram_port(const struct rdsx_dgram *dgram)
{
	return dgram->has_ctx ? dgram->tx.ctx->port : dgram->hdr.dport;
}

static inline bool rdsx_dgram_awaits_rdma(const struct rdsx_dgram *dgram)
{
	return rdsx_dgram_has_rdma_ops(dgram) && !dgram->tx.ctx->finished;
}

/* Return: whether a link has begun the RDMA operations of @dgram, or sent it after them. */
static inline bool rdsx_dgram_rdma_in_flight(const struct rdsx_dgram *dgram)
{
	return rdsx_dgram_has_rdma_ops(dgram) && dgram->tx.ctx->started &&
	       (dgram->tx.state == RDSX_TX_SENT || dgram->tx.state == RDSX_TX_FENCED);
}

static inline bool rdsx_dgram_is_orphan(const struct rdsx_dgram *dgram)
{
	return dgram->tx.sp && !dgram->tx.sp->rs;
}

static inline void rdsx_sock_key(const struct rdsx_sock *rs, const struct rdsx_endpoint *to,
				 struct rdsx_conn_key *key)
{
	key->faddr = to->addr;
	key->scope = rs->laddr->scope ?: to->scope;
	key->tos = READ_ONCE(rs->tos);
	key->type = rs->transport;
	key->lane = rs->lane;
}

static inline void rdsx_link_set_stopped(struct rdsx_link *link, unsigned long bit, bool on)
{
	set_mask_bits(&link->stopped, bit, on ? bit : 0);
}

/* A receive context calls this before it touches the connection's receive state. */
static inline bool rdsx_link_is_spare(const struct rdsx_link *link)
{
	/* Pairs with the release in rdsx_conn_take(). */
	return unlikely(smp_load_acquire(&link->spare));
}

/* Return: when the peer last sent a frame on @link, or acknowledged one of ours. */
static inline unsigned long rdsx_link_last_heard(const struct rdsx_link *link)
{
	unsigned long rx = READ_ONCE(link->last_rx), ack = READ_ONCE(link->last_ack);

	return time_after(ack, rx) ? ack : rx;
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
bool rdsx_transport_has_rdma(unsigned int type);
bool rdsx_transport_loaded(unsigned int type);
bool rdsx_key_needs_join(const struct rdsx_conn_key *key);
void rdsx_joins_enable(struct rdsx_net *rn);
const struct rdsx_mr_ops *rdsx_transport_get_mr_ops(unsigned int type);
const char *rdsx_transport_name(unsigned int type);
void rdsx_transport_del_link(struct rdsx_link *link);

/* rdma_addr.c */
int rdsx_rdma_addr_type(const struct net *net, const struct in6_addr *addr);
void rdsx_link_set_default_type(struct rdsx_link *link);

/* link_key.c */
void rdsx_link_get_join(const struct rdsx_link *link, struct rdsx_join *join);
int rdsx_conn_keys_seq(struct rdsx_conn *conn);
void rdsx_link_choose_key(struct rdsx_link *link);
void rdsx_link_key_ended(struct rdsx_link *link);

/* history.c */
void rdsx_history_attempt(struct rdsx_link *link);
void rdsx_history_up(struct rdsx_link *link);
void rdsx_history_end(struct rdsx_link *link, enum rdsx_reason reason);

/* link.c */
struct rdsx_link *rdsx_link_alloc(struct rdsx_conn *conn, unsigned int type);
void rdsx_link_open(struct rdsx_link *link, u16 retries);
void rdsx_link_send(struct rdsx_link *link, unsigned int due);
bool rdsx_link_received(struct rdsx_link *link, unsigned int due);
void rdsx_link_free(struct rdsx_link *link);
void rdsx_link_get_status(struct rdsx_link *link, struct rdsx_link_status *status);

/* limit.c */
bool rdsx_link_overdue(struct rdsx_link *link, unsigned long timeout);

/* segment.c */
bool rdsx_segment_prepare(struct rdsx_link *link, struct rdsx_dgram *dgram);
struct rdsx_dgram *rdsx_segment_next(struct rdsx_fair *fair, const struct rdsx_dgram *dgram);
void rdsx_segment_undo(struct rdsx_txq *tx, const struct rdsx_dgram *segment);
void rdsx_segment_release(struct rdsx_txq *tx, struct rdsx_dgram *dgram);

/* fair.c */
void rdsx_flow_init(struct rdsx_flow *flow);
void rdsx_flow_start(struct rdsx_txq *tx, struct rdsx_flow *flow);
void rdsx_flow_stop(struct rdsx_txq *tx, struct rdsx_flow *flow);
struct rdsx_flow *rdsx_flow_next(struct rdsx_txq *tx);
void rdsx_fair_reset_window(struct rdsx_fair *fair);
bool rdsx_fair_may_send(struct rdsx_txq *tx, const struct rdsx_dgram *dgram);
bool rdsx_fair_wants_ack(const struct rdsx_txq *tx);
void rdsx_fair_sent(struct rdsx_txq *tx);
void rdsx_fair_acked(struct rdsx_txq *tx);

/* sock_peer.c */
int rdsx_sock_peers_init(void);
void rdsx_sock_peers_exit(void);
struct rdsx_sock_peer *rdsx_sock_peer_use(struct rdsx_sock *rs, const struct rdsx_conn_key *key);
struct rdsx_sock_peer *rdsx_sock_peer_find(struct rdsx_sock *rs, const struct rdsx_conn_key *key);
struct rdsx_sock_peer *rdsx_sock_peer_get(struct rdsx_sock *rs, struct rdsx_conn *conn);
struct rdsx_sock_peer *rdsx_sock_peer_lookup(struct rdsx_sock *rs, const struct rdsx_conn_key *key);
struct rdsx_sock_peer *rdsx_sock_peer_create(struct rdsx_sock *rs, struct rdsx_conn *conn);
bool rdsx_sock_has_sent_to(struct rdsx_sock *rs, const struct rdsx_conn_key *key);
void rdsx_sock_peers_visit(struct rdsx_sock *rs, void (*visit)(struct rdsx_sock_peer *sp));
void rdsx_sock_peers_close(struct rdsx_sock *rs, void (*visit)(struct rdsx_sock_peer *sp));
void rdsx_sock_peer_detach(struct rdsx_sock_peer *sp);
void rdsx_sock_peer_free(struct rdsx_sock_peer *sp);
bool rdsx_sock_peers_try_free(struct rdsx_conn *conn);

/* peer_sndbuf.c */
int rdsx_peer_sndbuf_charge(struct rdsx_sock_peer *sp, const struct rdsx_dgram_hdr *hdr,
			    bool report, bool *urgent);
bool rdsx_peer_sndbuf_any_room(struct rdsx_sock *rs);
void rdsx_peer_sndbuf_uncharge(struct rdsx_sock_peer *sp, u32 len);
void rdsx_peer_sndbuf_move(struct rdsx_sock_peer *from, struct rdsx_sock_peer *to, u32 len);
void rdsx_peer_sndbuf_wake(struct rdsx_sock_peer *sp);

/* park.c */
bool rdsx_park_congested(struct rdsx_conn *conn, u16 port);
bool rdsx_park(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_park_return(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_park_remove(struct rdsx_conn *conn, const struct rdsx_dgram *dgram);
u64 rdsx_park_store_word(struct rdsx_conn *conn, unsigned int index, u64 word);

/* fence.c */
void rdsx_fence_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_fence_remove(struct rdsx_conn *conn, const struct rdsx_dgram *dgram);
void rdsx_fence_undo(struct rdsx_conn *conn, struct rdsx_fence *fence);
bool rdsx_fence_undo_congested(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
struct rdsx_dgram *rdsx_fence_next_ops(struct rdsx_link *link, struct list_head *queue);
void rdsx_fence_ops_done(struct rdsx_conn *conn, struct rdsx_dgram *dgram);

/* txq.c */
void rdsx_txq_init(struct rdsx_txq *tx);
void rdsx_txq_add_to_flow(struct rdsx_txq *tx, struct rdsx_dgram *dgram);
bool rdsx_txq_send(struct rdsx_sock_peer *sp, struct rdsx_dgram *dgram, size_t hold);
void rdsx_txq_move(struct rdsx_conn *from, struct rdsx_conn *to, struct rdsx_dgram *dgram);
bool rdsx_txq_pong(struct rdsx_conn *conn, struct rdsx_dgram *ping);
void rdsx_txq_leave(struct rdsx_conn *conn, const struct rdsx_dgram *dgram);
void rdsx_txq_remove(struct rdsx_conn *conn, struct list_head *gone);
void rdsx_txq_for_each(struct rdsx_conn *conn, void (*visit)(struct rdsx_dgram *, void *),
		       void *arg);
void rdsx_txq_free_dropped(struct rdsx_conn *conn, enum rdsx_counter counter,
			   struct list_head *gone);
void rdsx_txq_drop(struct rdsx_conn *conn, enum rdsx_counter counter,
		   bool (*match)(const struct rdsx_dgram *dgram));

/* ack.c */
bool rdsx_txq_request_ack(struct rdsx_conn *conn);
void rdsx_txq_start_ack_timer(struct rdsx_conn *conn);
void rdsx_txq_ack_timer(struct rdsx_conn *conn);

/* transfer.c */
void rdsx_transfer_service(struct rdsx_link *link);
void rdsx_transfers_exit(struct rdsx_link *link);

/* responder.c */
void rdsx_responder_service(struct rdsx_link *link);

/* tx.c */
void rdsx_txq_set_fair(struct rdsx_conn *conn);
void rdsx_txq_throttle(struct rdsx_conn *conn, bool on);

/* retransmit.c */
void rdsx_txq_retry(struct rdsx_conn *conn);
bool rdsx_txq_rewind(struct rdsx_conn *conn, enum rdsx_reason reason);

/* orphan.c */
void rdsx_orphans_adopt(struct rdsx_sock_peer *sp);
bool rdsx_orphans_forbid_send(struct rdsx_sock *rs, const struct rdsx_conn *conn);
void rdsx_orphans_move(struct rdsx_sock_peer *sp, struct rdsx_conn *to);
void rdsx_orphans_expire(struct rdsx_conn *conn);

/* quiesce.c */
void rdsx_quiesce_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram);
void rdsx_quiesce_wait(struct rdsx_sock *rs, bool closing);

/* cong_map.c */
void rdsx_cong_map_add(struct rdsx_link *link, u16 port);
void rdsx_cong_map_forget(struct rdsx_conn *conn);

/* duplicate.c */
bool rdsx_seq_accept(struct rdsx_conn_rx *rx, const struct rdsx_dgram_hdr *hdr);
void rdsx_seq_set_next(struct rdsx_conn_rx *rx, u64 seq);
void rdsx_seq_all_acked(struct rdsx_conn_rx *rx);
bool rdsx_seq_may_repeat(const struct rdsx_conn_rx *rx);

/* reassembly.c */
int rdsx_reassembly_add(struct rdsx_conn_rx *rx, struct rdsx_dgram *segment);
struct rdsx_dgram *rdsx_reassembly_join(struct rdsx_conn_rx *rx, const struct rdsx_dgram *last);
void rdsx_reassembly_clear(struct rdsx_conn_rx *rx, u8 segment);
void rdsx_reassembly_free(struct rdsx_conn_rx *rx);

/* rx.c */
void rdsx_rx_set_refusing(struct rdsx_link *link, bool on);
void rdsx_rx_service(struct rdsx_link *link);

/* control.c */
bool rdsx_silence_grew(struct rdsx_link *link, struct rdsx_silence *silence, unsigned long heard,
		       unsigned long interval);

/* monitor.c */
bool rdsx_monitor_any(const struct rdsx_monitor *monitor);
void rdsx_monitor_update(struct rdsx_sock_peer *sp);
void rdsx_monitor_link_up(struct rdsx_link *link, u64 incarnation);
void rdsx_monitor_link_down(struct rdsx_link *link);
bool rdsx_monitor_service(struct rdsx_conn *conn);
bool rdsx_monitor_put_event(struct rdsx_sock *rs, struct msghdr *msg, bool peek);

/* table.c */
int rdsx_conn_table_init(struct rdsx_laddr *laddr);
struct rdsx_conn *rdsx_conn_find(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key);
int rdsx_conn_insert(struct rdsx_conn *conn);
bool rdsx_conn_unlink(struct rdsx_conn *conn);
void rdsx_conn_for_each(struct rdsx_net *rn, void (*visit)(struct rdsx_conn *, void *), void *arg);
void rdsx_conn_wake_all(struct rdsx_net *rn);

/* laddr.c */
struct rdsx_laddr *rdsx_laddr_find(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
struct rdsx_laddr *rdsx_laddr_get(struct rdsx_net *rn, const struct in6_addr *addr, u32 scope);
void rdsx_laddr_put(struct rdsx_laddr *laddr);

/* report.c */
void rdsx_link_report(struct rdsx_link *link);

/* flush.c */
void rdsx_flush_link_up(struct rdsx_link *link);
void rdsx_flush_service(struct rdsx_link *link);

/* updown.c */
void rdsx_conn_set_link(struct rdsx_link *link);
void rdsx_conn_adopt(struct rdsx_link *link);
void rdsx_conn_up(struct rdsx_link *link);
void rdsx_conn_back_off(struct rdsx_conn *conn, bool worked);
void rdsx_conn_close(struct rdsx_conn *conn);
void rdsx_spare_close(struct rdsx_link *link);
void rdsx_spares_fail(struct rdsx_conn *conn, enum rdsx_reason reason);
void rdsx_links_reap(struct rdsx_conn *conn);

/* sock_move.c */
bool rdsx_sock_peer_may_move(const struct rdsx_sock_peer *sp);
unsigned int rdsx_socks_fall_back(struct rdsx_conn *conn);
void rdsx_socks_return(struct rdsx_conn *conn);
bool rdsx_fallback_key(struct rdsx_conn_key *key);
struct rdsx_sock_peer *rdsx_fallback_follow(struct rdsx_sock_peer *sp,
					    const struct rdsx_conn_key *key);

/* fallback.c */
bool rdsx_fallback_service(struct rdsx_conn *conn);
void rdsx_fallback_announce(struct rdsx_conn *conn);
void rdsx_fallback_end(struct rdsx_conn *conn);

/* state.c */
void rdsx_conn_work(struct work_struct *work);

/* create.c */
extern work_func_t rdsx_conn_work_func;
struct rdsx_conn *rdsx_conn_get(struct rdsx_laddr *laddr, const struct rdsx_conn_key *key,
				struct rdsx_share *share);

/* purge.c */
void rdsx_sock_cancel(struct rdsx_sock *rs, const struct rdsx_endpoint *to);
void rdsx_purge_parked_ops(struct rdsx_conn *conn);
void rdsx_sock_orphan_txq(struct rdsx_sock *rs);

#endif
