/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between the core and a transport.
 *
 * A connection belongs to the core. It holds the send queue and the sequence numbers, and
 * outlives links and even transports. A link is one attempt to carry a connection, over a
 * QP or a TCP socket. A link that has failed is never used again.
 *
 * A connection may also have spares: links on other paths, which began with a JOIN. A
 * transport runs a spare like any link, and the core gives it nothing to send.
 */
#ifndef _NET_RDSX_TRANSPORT_H
#define _NET_RDSX_TRANSPORT_H

#include <linux/rds.h>
#include <linux/rdsx_netlink.h>
#include <linux/rdsx_uek.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>
#include <net/rdsx/addr.h>
#include <net/rdsx/cause.h>
#include <net/rdsx/dgram.h>
#include <net/rdsx/key.h>

struct net;
struct rdsx_conn;
struct rdsx_connect_peer;
struct rdsx_mr_ops;
struct rdsx_path;

/* The control frames that the core wants a link to send, as bits of rdsx_link.due. */
enum {
	RDSX_LINK_DUE_PROBE,
	RDSX_LINK_DUE_RNR,
	RDSX_LINK_DUE_RETRY,
	RDSX_LINK_DUE_TAKE,
	RDSX_LINK_DUE_DRAIN,
	RDSX_LINK_DUE_FLUSH,
	RDSX_LINK_DUE_FLUSHED,
	RDSX_LINK_DUE_CLOSE,
	RDSX_LINK_DUE_OFFER,
	RDSX_LINK_DUE_TRANSFER,
};

/* Requests that are outstanding, and the bytes of their payloads. */
struct rdsx_requests {
	u32	count;
	u32	bytes;
};

/* A link's transfers by the CPU: see conn/transfer.c. The connection's lock protects this. */
struct rdsx_link_transfers {
	struct list_head	waiting;	/* our tx_ctxs, in the order of their requests */
	struct list_head	tx_requests;
	struct list_head	rx_results;
	struct rdsx_requests	asked;		/* those of @waiting */
	u8			unanswered;	/* requests that have left, and have no result */
	struct list_head	rx_requests;
	struct rdsx_dgram	*tx_result;
	struct rdsx_requests	owed;		/* the peer's, until their results leave */
};

/* A peer's silence, counted in intervals at whose end nothing had been heard. */
struct rdsx_silence {
	unsigned long	last_probe;
	unsigned int	intervals;
};

/* A transport's places for attempts to connect. The members from @ready on are the core's. */
struct rdsx_connect_pool {
	unsigned int		max_lookups;
	unsigned int		max_connects;
	bool			pace_retries;
	struct list_head	ready;		/* the transport initialises it */
	unsigned int		nr_lookups;
	unsigned int		nr_connects;
};

/* A link's state in the connect limit. */
struct rdsx_connect_limit {
	struct rdsx_connect_pool	*pool;
	struct rdsx_connect_peer	*peer;		/* only the work item writes this */
	struct list_head		node;		/* on @peer's list while the link waits */
	unsigned long			granted_at;
	bool				resolving;
	bool				connecting;
};

/**
 * struct rdsx_link - the core's part of a link; the start of the transport's own structure
 * @conn: the connection that the link carries
 * @trans: the link's transport
 * @net: the connection's namespace
 * @tuple: the connection's addresses
 * @addrs: the addresses on the wire, which differ from @tuple only if @joined
 * @path: the path of a joined link
 * @joined: the link begins with a JOIN
 * @urgent: that JOIN says that its sender has no link that works
 * @connect_back: the peer's request only asks us to connect, and proves nothing
 * @spare: the connection has not taken this joined link, which therefore delivers nothing
 * @unconfirmed: the link is up, but the peer's end may not be. The transport clears this and
 *	wakes the link when the first frame comes.
 * @greeted: the work item has seen a spare up, and has probed it
 * @active: the link has carried the connection
 * @stopped: RDSX_STOP_* bits, which hold back what the core has to send
 * @flushed: see rdsx_link_flushed()
 * @closed: ->close() has returned in @close_work
 * @generation: that of the peer's device; the transport sets this before rdsx_link_up()
 * @uid: the user whose send created the connection; root if the peer's request did
 * @retries: the connection's failed attempts since it was last up; one more if silence ended that
 * @was_up: the connection has been up before
 * @passive: the peer requested the link
 * @rdsx_peer: the peer runs rdsx; the transport sets this before rdsx_link_up()
 * @features: the RDSX_FEATURE_* bits in force; the transport sets these too
 * @napi_id: the NAPI instance that delivers the link's datagrams, or 0; the transport sets it
 * @must_reconnect: the peer may have data but cannot connect to us. After this link ends, the
 *	connection therefore reconnects even with nothing to send, until it is idle.
 * @up: rdsx_link_up() was called
 * @pinged: the link has queued a ping of its own
 * @refusing: a socket has refused a datagram, and the link takes no data for now
 * @peer_paused: an older peer has paused us; the transport sets the handshake's value
 * @peer_resumed: the peer has ended a pause on this link
 * @default_type: the transport that a bind to the local address would pick. The core wakes
 *	the link when this changes.
 * @reason: the first failure, after which the link only waits to be closed
 * @due: RDSX_LINK_DUE_* bits
 * @received: the RDSX_LINK_DUE_* bits of the control frames that the work item has yet to see
 * @take: the number of our TAKE
 * @peer_take: the number of the peer's TAKE
 * @peer_incarnation: what the peer has announced
 * @probed: when the unanswered probe of a spare was due, in microseconds; or 0
 * @rtt_us: how long the last one took
 * @nr_rdma: datagrams between rdsx_tx_next_rdma() and rdsx_tx_rdma_done()
 * @rdma_seq: the ACK that shows the operations before those to have ended at the peer
 * @transfers: the RDMA operations that a CPU does
 * @close_work: calls ->close(), where that must not hold up the connection
 * @close_wq: where that runs
 * @hold: see rdsx_tx_hold()
 * @users: the calls of ->transmit() in progress, plus one until the link ends
 * @since: when the link was opened, came up or became active, in jiffies
 * @trans_node: on @trans->links
 * @req_node: on the connection's list of incoming connection requests, or of closing links
 * @limit: see rdsx_link_limit_acquire()
 * @heartbeat: the state of rdsx_link_heartbeat()
 * @cause_lock: protects @cause and @cause_replaced; hard IRQs take it
 * @cause_replaced: @cause has changed since the core reported it
 * @cause: see rdsx_link_fail_cause()
 * @session: the link's key. For a link that we open, ->open() finds only the fingerprint set.
 * @noise: our state between rdsx_link_key_request() and rdsx_link_key_confirm()
 * @next_key: the connection's choice after a refusal of this link; 0 if the peer has chosen
 * @has_next_key: that choice has yet to be tried
 * @choice_seq: the namespace's number of changes to the keys, when the link chose
 * @keys_seq: that number when the link was up and last compared with the keys
 * @offer: the fingerprint of our OFFER
 * @peer_offer: that of the peer's
 * @closing: the link is to end once no RDMA operation is in flight; see conn/rekey.c
 * @close_sent: we have told the peer that
 * @close_at: when the present step of that is given up
 * @last_rx: when the last frame arrived, in jiffies. The transport writes this for every
 *	frame, so it is on a cache line that senders do not read.
 * @last_ack: when the peer last acknowledged anything below the level of frames, in jiffies
 */
struct rdsx_link {
	struct rdsx_conn	*conn;
	struct rdsx_transport	*trans;
	struct net		*net;
	struct rdsx_tuple	tuple;
	struct rdsx_tuple	addrs;
	struct rdsx_path	*path;
	bool			joined;
	bool			urgent;
	bool			connect_back;
	bool			spare;
	bool			unconfirmed;
	bool			greeted;
	bool			active;
	bool			flushed;
	bool			closed;
	u8			generation;
	kuid_t			uid;
	u16			retries;
	bool			was_up;
	bool			passive;
	bool			rdsx_peer;
	u32			features;
	unsigned int		napi_id;
	bool			must_reconnect;
	bool			up;
	bool			pinged;
	bool			refusing;
	bool			peer_paused;
	bool			peer_resumed;
	u8			default_type;
	enum rdsx_reason	reason;
	unsigned long		stopped;
	unsigned long		due;
	unsigned long		received;
	u32			take;
	u32			peer_take;
	u64			peer_incarnation;
	u32			probed;
	u32			rtt_us;
	unsigned int		nr_rdma;
	u64			rdma_seq;
	struct rdsx_link_transfers transfers;
	struct delayed_work	close_work;
	struct workqueue_struct	*close_wq;
	size_t			hold;
	refcount_t		users;
	unsigned long		since;
	struct list_head	trans_node;
	struct list_head	req_node;
	struct rdsx_connect_limit limit;
	struct rdsx_silence	heartbeat;
	spinlock_t		cause_lock;	/* a leaf */
	bool			cause_replaced;
	struct rdsx_cause	cause;
	struct rdsx_session	session;
	struct rdsx_noise	noise;
	u8			next_key;
	bool			has_next_key;
	bool			closing;
	bool			close_sent;
	int			choice_seq;
	int			keys_seq;
	unsigned long		close_at;
	atomic64_t		offer;
	atomic64_t		peer_offer;
	unsigned long		last_rx ____cacheline_aligned_in_smp;
	unsigned long		last_ack;
};

/* An RDS_INFO_* option that returns one record for each link. @option is 0 if there is none. */
struct rdsx_link_list {
	int	option;
	size_t	record_size;
};

/* A link's state for netlink. The family's spec explains the fields; 0 is "not applicable". */
struct rdsx_link_status {
	char	device[RDSX_DEVICE_NAME_MAX];
	u8	revision;
	bool	has_credits;
	bool	peer_paused;
	bool	has_peer_transport;
	u8	peer_transport;
	u32	last_recv_ms;
	u32	features;
	u32	frame_size;
	u32	send_credits;
	u32	posted_credits;
	u32	window;
	u32	max_window;
	u64	fingerprint;
	bool	encrypted;
};

/**
 * struct rdsx_transport - a way to carry connections
 * @name: the name in RDS_INFO_CONNECTIONS
 * @type: the value of SO_RDS_TRANSPORT; bind() tries the lowest first
 * @owner: the transport's module
 * @has_tos: the transport supports a separate connection for each TOS
 * @plain_has_no_acks: a plain peer frees a datagram on its arrival, so none may be dropped
 * @link_size: the size of the transport's link structure, which the core allocates and frees
 * @lists: the RDS_INFO_* options that list the IPv4 links, and all links
 * @counter_prefix: the prefix of each of @counter_names
 * @counter_names: the names in RDS_INFO_COUNTERS
 * @counters: the counters' values
 * @nr_counters: the number of counters
 * @mr_ops: NULL if the transport has no RDMA
 * @check_addr: returns 0 if the transport can send from a local address, -EADDRNOTAVAIL if it
 *	cannot, or another error if it could not find out. May sleep.
 * @listens: for such an address, stores the port to which peers connect, and returns whether
 *	they get through. May sleep.
 * @listen_for_joins: optional; rdsx_joins_wanted() has become true in a namespace. May sleep.
 * @open: starts to connect, or to accept the peer's request if the link is passive
 * @service: does whatever is due. The core calls it after @open, on rdsx_link_wake(), and at
 *	other times. It must renew any rdsx_link_wake_at() that it still needs.
 * @superseded_by: returns whether the peer's connection request, @req, should replace a link
 * @stop: optional; returns once a failed link can no longer send or deliver, and waits for no
 *	device. The result is a workqueue on which the core may call @close, or NULL.
 * @close: releases all of a link's resources. For a link that was never opened, it rejects
 *	the peer's request. No call of @transmit is in progress or follows.
 * @transmit: sends whatever is waiting, on a link that has been up. Calls may be concurrent.
 *	It may sleep, but must not wait for the peer.
 * @describe: fills in a record of @lists, for a link that is up
 * @describe_qp: optional; fills in what UEK adds to that record
 * @status: fills in the status of a link that is up. The caller holds the connection's lock.
 * @links: the core's list of this transport's links
 *
 * @open, @service, @superseded_by, @stop and otherwise @close run in the connection's work item,
 * so they are serialised for each connection, and may sleep.
 */
struct rdsx_transport {
	const char		*name;
	unsigned int		type;
	struct module		*owner;
	bool			has_tos;
	bool			plain_has_no_acks;
	size_t			link_size;
	struct rdsx_link_list	lists[2];
	const char		*counter_prefix;
	const char * const	*counter_names;
	u64 __percpu		*counters;
	unsigned int		nr_counters;
	const struct rdsx_mr_ops *mr_ops;

	int (*check_addr)(struct rdsx_transport *trans, struct net *net,
			  const struct in6_addr *addr, u32 scope);
	bool (*listens)(struct rdsx_transport *trans, struct net *net,
			const struct in6_addr *addr, u32 scope, u16 *port);
	void (*listen_for_joins)(struct net *net);
	void (*open)(struct rdsx_link *link);
	void (*service)(struct rdsx_link *link);
	bool (*superseded_by)(struct rdsx_link *link, struct rdsx_link *req);
	struct workqueue_struct *(*stop)(struct rdsx_link *link);
	void (*close)(struct rdsx_link *link);
	void (*transmit)(struct rdsx_link *link);
	void (*describe)(struct rdsx_link *link, bool ipv6, void *record);
	void (*describe_qp)(struct rdsx_link *link, struct rds_uek_info_qp *info);
	void (*status)(struct rdsx_link *link, struct rdsx_link_status *status);

	struct list_head	links;
};

/* This alias lets bind() load the module. @type is rdsx_transport.type, as a literal number. */
#define MODULE_ALIAS_RDSX_TRANSPORT(type)	MODULE_ALIAS("rdsx-transport-" __stringify(type))

int rdsx_transport_register(struct rdsx_transport *trans);
void rdsx_transport_unregister(struct rdsx_transport *trans);
void rdsx_transport_reset(struct rdsx_transport *trans, const struct net *net);

/**
 * struct rdsx_rdma_addr - an address of the initial namespace that an RDMA device has
 * @addr: the address
 * @scope: its interface if it is link-local, else 0
 * @type: the transport of the device
 * @node: in the core's table, from rdsx_rdma_addr_add() to rdsx_rdma_addr_del()
 */
struct rdsx_rdma_addr {
	struct in6_addr		addr;
	u32			scope;
	unsigned int		type;
	struct hlist_node	node;
};

/* These may sleep, and are idempotent. */
void rdsx_rdma_addr_add(struct rdsx_rdma_addr *entry, unsigned int type);
void rdsx_rdma_addr_del(struct rdsx_rdma_addr *entry);

bool rdsx_joins_wanted(const struct net *net);

/* A link's life cycle. The first six functions need process context. */
struct rdsx_link *rdsx_link_incoming_keyed(struct rdsx_transport *trans, struct net *net,
					   const struct rdsx_tuple *addrs,
					   const struct rdsx_session *session,
					   const struct rdsx_confirmation *confirmation);
struct rdsx_link *rdsx_link_incoming_join(struct rdsx_transport *trans, struct net *net,
					  const struct rdsx_tuple *addrs,
					  const struct rdsx_join *join);
void rdsx_join_refuse(struct net *net, const struct rdsx_tuple *addrs, const char *why);
struct rdsx_link *rdsx_link_incoming(struct rdsx_transport *trans, struct net *net,
				     const struct rdsx_tuple *tuple);
void rdsx_link_queue_req(struct rdsx_link *link);
void rdsx_link_up(struct rdsx_link *link, u64 peer_incarnation);
void rdsx_link_fail(struct rdsx_link *link, enum rdsx_reason reason);
void rdsx_link_fail_cause(struct rdsx_link *link, const struct rdsx_cause *cause);
void rdsx_link_wake(struct rdsx_link *link);
void rdsx_link_wake_at(struct rdsx_link *link, unsigned long when);
void rdsx_link_heartbeat(struct rdsx_link *link, unsigned long interval);
void rdsx_link_flushed(struct rdsx_link *link);
u64 rdsx_link_incarnation(const struct rdsx_link *link);
void rdsx_link_build_join(const struct rdsx_link *link, void *data);

/* The initiator's part in a key's handshake. These may sleep, and fail the link if they fail. */
bool rdsx_link_key_request(struct rdsx_link *link, u8 *message);
bool rdsx_link_key_confirm(struct rdsx_link *link, u8 *message, u32 *id);

/* The connect limit. A link that has called the first must call the last by its ->close(). */
int rdsx_link_limit_acquire(struct rdsx_link *link, struct rdsx_connect_pool *pool);
bool rdsx_link_limit_granted(struct rdsx_link *link);
void rdsx_link_limit_resolved(struct rdsx_link *link);
void rdsx_link_limit_release(struct rdsx_link *link);

/* The delay, in jiffies, before a failed allocation is retried. */
#define RDSX_MEMORY_RETRY	DIV_ROUND_UP(HZ, 100)

static inline bool rdsx_link_failed(const struct rdsx_link *link)
{
	return READ_ONCE(link->reason) != RDSX_REASON_NONE;
}

static inline bool rdsx_link_has_key(const struct rdsx_link *link)
{
	return link->session.fingerprint;
}

static inline bool rdsx_link_encrypted(const struct rdsx_link *link)
{
	return unlikely(link->session.encrypted);
}

/* Return: the reason with which to fail a link after rdsx_frame_parse() has returned @err. */
static inline enum rdsx_reason rdsx_frame_reason(int err)
{
	return err == -EBADMSG ? RDSX_REASON_BAD_CHECKSUM : RDSX_REASON_BAD_FRAME;
}

/**
 * struct rdsx_tx_run - which datagrams may join a bundle
 * @min_len: the shortest payload
 * @max_len: the longest payload
 * @max_vecs: the most chunks of a payload
 * @left: how many more datagrams the bundle takes
 * @room: how many more bytes it takes
 */
struct rdsx_tx_run {
	u32	min_len;
	u32	max_len;
	u32	max_vecs;
	u32	left;
	u32	room;
};

static inline bool rdsx_tx_run_fits(const struct rdsx_tx_run *run, const struct rdsx_dgram *dgram)
{
	return dgram->hdr.len >= run->min_len && dgram->hdr.len <= run->max_len &&
	       rdsx_bundle_space(dgram->hdr.len) <= run->room && dgram->nr_vecs <= run->max_vecs &&
	       !dgram->has_ctx && !dgram->tx.slot;
}

/* Sending. A transport calls these from one context at a time, with softirqs off. */
void rdsx_tx_lock(struct rdsx_link *link);
void rdsx_tx_unlock(struct rdsx_link *link);
/* The caller of these holds rdsx_tx_lock(). */
struct rdsx_dgram *rdsx_tx_peek(struct rdsx_link *link);
struct rdsx_dgram *rdsx_tx_take(struct rdsx_link *link, struct rdsx_dgram *dgram);
unsigned int rdsx_tx_take_run(struct rdsx_link *link, struct rdsx_tx_run *run,
			      struct rdsx_dgram **dgrams, unsigned int max);
bool rdsx_tx_ack_required(struct rdsx_link *link);
bool rdsx_tx_probe_due(struct rdsx_link *link);
bool rdsx_tx_add_empty(struct rdsx_link *link, u16 dport);
/* These do not need rdsx_tx_lock(). */
void rdsx_tx_throttle(struct rdsx_link *link, bool on);
size_t rdsx_tx_backlog(const struct rdsx_link *link);
bool rdsx_tx_idle(const struct rdsx_link *link);
bool rdsx_tx_in_flight(const struct rdsx_link *link);
u8 rdsx_tx_hints(const struct rdsx_link *link);
enum rdsx_control rdsx_tx_next_control(struct rdsx_link *link, u64 *seq);
struct rdsx_dgram *rdsx_tx_next_transfer(struct rdsx_link *link);
bool rdsx_tx_rdma_due(const struct rdsx_link *link);
struct rdsx_dgram *rdsx_tx_next_rdma(struct rdsx_link *link);
void rdsx_tx_rdma_done(struct rdsx_link *link, struct rdsx_dgram *dgram);
bool rdsx_tx_cong_map_due(const struct rdsx_link *link);
int rdsx_tx_cong_ports(struct rdsx_link *link, __be16 *ports, unsigned int max);
struct rdsx_dgram *rdsx_tx_cong_map(struct rdsx_link *link);

/* Return: whether rdsx_tx_next_control() or rdsx_tx_next_transfer() has something. */
static inline bool rdsx_tx_control_due(const struct rdsx_link *link)
{
	return unlikely(READ_ONCE(link->due));
}

/* Return: whether to send a probe. Unlike the other control frames, it can go between fragments. */
static inline bool rdsx_tx_take_probe(struct rdsx_link *link)
{
	return rdsx_tx_control_due(link) && test_and_clear_bit(RDSX_LINK_DUE_PROBE, &link->due);
}

/*
 * Stops the core from calling ->transmit() for new datagrams while the backlog is under
 * @bytes. The transport must be certain to look at the queue again by itself, or those
 * datagrams would stall. rdsx_tx_lock() ends the hold.
 */
static inline void rdsx_tx_hold(struct rdsx_link *link, size_t bytes)
{
	WRITE_ONCE(link->hold, bytes);
}

/*
 * Receiving. A transport calls these from one context at a time, with softirqs off. Each
 * may leave something to send, and none calls ->transmit().
 */
void rdsx_rx_ack(struct rdsx_link *link, u64 ack);
u64 rdsx_rx_dgrams(struct rdsx_link *link, struct list_head *dgrams);
bool rdsx_rx_force(struct rdsx_link *link, struct list_head *dgrams, size_t limit);
int rdsx_rx_cong_map(struct rdsx_link *link, const struct rdsx_dgram *cong_map);
int rdsx_rx_cong_ports(struct rdsx_link *link, const __be16 *ports, unsigned int count);
bool rdsx_rx_control(struct rdsx_link *link, const struct rdsx_frame *frame);
void rdsx_rx_transfer(struct rdsx_link *link, struct rdsx_dgram *message);
void rdsx_rx_abandon(struct rdsx_link *link);

/* Return: whether a complete @dgram is for rdsx_rx_transfer(). */
static inline bool rdsx_rx_is_transfer(const struct rdsx_link *link, const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->hdr.flags & RDSX_FLAG_TRANSFER) &&
	       link->features & RDSX_FEATURE_TRANSFER;
}

#endif
