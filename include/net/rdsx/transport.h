/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between the core and a transport.
 *
 * A connection belongs to the core. It holds the queue and the numbers, and
 * outlives links and even transports. A link is one attempt to carry it, such
 * as a QP or a stream socket, and is never used again once it has failed.
 */
#ifndef _NET_RDSX_TRANSPORT_H
#define _NET_RDSX_TRANSPORT_H

#include <linux/rds.h>
#include <linux/rdsx_netlink.h>
#include <net/rdsx/addr.h>
#include <net/rdsx/dgram.h>

struct net;
struct rdsx_conn;
struct rdsx_mr_ops;

/**
 * struct rdsx_link - the start of a transport's own structure for a link
 * @conn: what it carries
 * @trans: its transport
 * @net: the connection's namespace
 * @tuple: the connection's addresses
 * @passive: the peer asked for it
 * @rdsx_peer: the peer is rdsx; the transport sets it before rdsx_link_up()
 * @must_reconnect: the peer may have data and cannot dial, so when the link has ended
 *	the connection dials again, even with nothing to send, until it is idle
 * @up: rdsx_link_up() was called
 * @pause_sent: what the peer was last told of our pause
 * @peer_paused: the peer has paused us; the transport sets the handshake's value
 * @peer_resumed: the peer has ended a pause on this link
 * @default_type: the transport that a bind to the local address would pick. A
 *	change wakes the link.
 * @reason: the first failure, after which the link only waits to be closed
 * @hold: see rdsx_tx_hold()
 * @users: calls of ->transmit() in progress, and one until the link ends
 * @since: when it came up
 * @trans_node: on the transport's list
 * @req_node: on the connection's list of requests to consider
 * @last_probe: when the work item last called for a probe
 * @missed_heartbeats: intervals of silence in a row
 * @last_rx: when the last frame came. The transport writes it for each, so it
 *	has a cache line that senders do not read.
 */
struct rdsx_link {
	struct rdsx_conn	*conn;
	struct rdsx_transport	*trans;
	struct net		*net;
	struct rdsx_tuple	tuple;
	bool			passive;
	bool			rdsx_peer;
	bool			must_reconnect;
	bool			up;
	bool			pause_sent;
	bool			peer_paused;
	bool			peer_resumed;
	u8			default_type;
	enum rdsx_reason	reason;
	size_t			hold;
	refcount_t		users;
	unsigned long		since;
	struct list_head	trans_node;
	struct list_head	req_node;
	unsigned long		last_probe;
	unsigned int		missed_heartbeats;
	unsigned long		last_rx ____cacheline_aligned_in_smp;
};

/* A list of RDS_INFO_* that has a record for each link; @option 0 for none. */
struct rdsx_link_list {
	int	option;
	size_t	record_size;
};

/* For the administrator. <linux/rdsx_netlink.h> has the meanings; 0 is "no such thing". */
struct rdsx_link_status {
	char	device[64];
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
};

/**
 * struct rdsx_transport - a way to carry connections
 * @name: for RDS_INFO_CONNECTIONS
 * @type: its value of SO_RDS_TRANSPORT; bind tries the lowest first
 * @owner: its module
 * @has_tos: it can keep a connection for each type of service
 * @link_size: of its structure for a link, which the core allocates and frees
 * @lists: its list for IPv4 links, and that for all links
 * @counter_prefix: goes before each of @counter_names
 * @counter_names: for RDS_INFO_COUNTERS
 * @counters: their values
 * @nr_counters: how many there are
 * @mr_ops: NULL if it has no access to a peer's memory
 * @check_addr: 0 if it can send from this address, -EADDRNOTAVAIL if it cannot,
 *	or another error if it could not find out. May sleep.
 * @listens: for such an address, the port that peers dial, and whether they get
 *	through. May sleep.
 * @open: start to dial, or to answer the peer's request if the link is passive
 * @service: do what is due. Called after @open, on rdsx_link_wake(), and at
 *	other times; must renew any rdsx_link_wake_at() that it still needs.
 * @superseded_by: whether a link should make way for the peer's request, @req
 * @close: release everything. For a link that was never opened, this
 *	refuses the peer's request. No @transmit runs any more.
 * @transmit: there may be something to send, on a link that has been up. Many
 *	may call it at once. It may sleep, but must not wait for the peer.
 * @describe: fill in a record of @lists, for a link that is up
 * @status: likewise, under the connection's lock
 * @links: the core's list of its links
 *
 * @open, @service, @superseded_by and @close run in the connection's work item, so
 * one at a time, and may sleep.
 */
struct rdsx_transport {
	const char		*name;
	unsigned int		type;
	struct module		*owner;
	bool			has_tos;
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
	void (*open)(struct rdsx_link *link);
	void (*service)(struct rdsx_link *link);
	bool (*superseded_by)(struct rdsx_link *link, struct rdsx_link *req);
	void (*close)(struct rdsx_link *link);
	void (*transmit)(struct rdsx_link *link);
	void (*describe)(struct rdsx_link *link, bool ipv6, void *record);
	void (*status)(struct rdsx_link *link, struct rdsx_link_status *status);

	struct list_head	links;
};

/* Lets a bind load the module. @type is that of struct rdsx_transport, as a number. */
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

/* These may sleep. Each does nothing the second time. */
void rdsx_rdma_addr_add(struct rdsx_rdma_addr *entry, unsigned int type);
void rdsx_rdma_addr_del(struct rdsx_rdma_addr *entry);

/* A link's life. The first three need process context. */
struct rdsx_link *rdsx_link_incoming(struct rdsx_transport *trans, struct net *net,
				     const struct rdsx_tuple *tuple);
void rdsx_link_queue_req(struct rdsx_link *link);
void rdsx_link_up(struct rdsx_link *link, u64 peer_incarnation);
void rdsx_link_fail(struct rdsx_link *link, enum rdsx_reason reason);
void rdsx_link_wake(struct rdsx_link *link);
void rdsx_link_wake_at(struct rdsx_link *link, unsigned long when);
bool rdsx_link_heartbeat(struct rdsx_link *link, unsigned long interval);
u64 rdsx_link_incarnation(const struct rdsx_link *link);

/* How long after an allocation has failed it is tried again. */
#define RDSX_MEMORY_RETRY	DIV_ROUND_UP(HZ, 100)

static inline bool rdsx_link_failed(const struct rdsx_link *link)
{
	return READ_ONCE(link->reason) != RDSX_REASON_NONE;
}

/* Why a link ends when rdsx_frame_parse() has returned @err. */
static inline enum rdsx_reason rdsx_frame_reason(int err)
{
	return err == -EBADMSG ? RDSX_REASON_BAD_CHECKSUM : RDSX_REASON_BAD_FRAME;
}

/* Sending: from one context at a time, with softirqs off. */
void rdsx_tx_lock(struct rdsx_link *link);
void rdsx_tx_unlock(struct rdsx_link *link);
/* These need rdsx_tx_lock(). */
struct list_head *rdsx_tx_unsent(struct rdsx_link *link);
void rdsx_tx_take(struct rdsx_link *link, struct rdsx_dgram *dgram);
bool rdsx_tx_ack_required(struct rdsx_link *link);
bool rdsx_tx_probe_due(struct rdsx_link *link);
bool rdsx_tx_add_empty(struct rdsx_link *link, u16 dport);
/* These do not. */
void rdsx_tx_throttle(struct rdsx_link *link, bool on);
size_t rdsx_tx_backlog(const struct rdsx_link *link);
bool rdsx_tx_in_flight(const struct rdsx_link *link);
u8 rdsx_tx_hints(const struct rdsx_link *link);
bool rdsx_tx_pause_due(const struct rdsx_link *link);
enum rdsx_control rdsx_tx_pause_frame(struct rdsx_link *link);
bool rdsx_tx_pause_bit(struct rdsx_link *link);
bool rdsx_tx_cong_map_due(const struct rdsx_link *link);
int rdsx_tx_cong_ports(struct rdsx_link *link, __be16 *ports, unsigned int max);
struct rdsx_dgram *rdsx_tx_cong_map(struct rdsx_link *link);

/*
 * Spares the transport calls of ->transmit() for new datagrams while the
 * backlog is under @bytes. It must be sure to look at the queue again by
 * itself; rdsx_tx_lock() ends the hold.
 */
static inline void rdsx_tx_hold(struct rdsx_link *link, size_t bytes)
{
	WRITE_ONCE(link->hold, bytes);
}

/*
 * Receiving: from one context at a time, with softirqs off. Each of these may
 * leave something to send, and none calls ->transmit().
 */
void rdsx_rx_ack(struct rdsx_link *link, u64 ack);
void rdsx_rx_dgrams(struct rdsx_link *link, struct list_head *dgrams);
int rdsx_rx_cong_map(struct rdsx_link *link, const struct rdsx_dgram *cong_map);
int rdsx_rx_cong_ports(struct rdsx_link *link, const __be16 *ports, unsigned int count);
bool rdsx_rx_control(struct rdsx_link *link, const struct rdsx_frame *frame);
void rdsx_rx_abandon(struct rdsx_link *link);
bool rdsx_rx_paused(const struct rdsx_link *link);
bool rdsx_rx_admit(struct rdsx_link *link, u32 cost, u32 grace);

#endif
