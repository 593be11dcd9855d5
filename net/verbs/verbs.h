/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs engine: all that InfiniBand, RoCE and iWARP share.
 * Documentation/architecture.md gives the lock order.
 */
#ifndef _RDSX_VERBS_H
#define _RDSX_VERBS_H

#include <linux/bvec.h>
#include <net/rdsx/credit.h>
#include <net/rdsx/fabric.h>
#include <net/rdsx/rdma.h>
#include <trace/events/rdsx.h>

#include "handshake.h"

#define RDSX_PLAIN_FRAME	(sizeof(struct rdsx_header) + RDSX_FRAGMENT_BYTES)
/* A send slot's own buffer: the header, and a payload that is small enough. */
#define RDSX_SLOT_BYTES		256U
#define RDSX_SLOT_PAYLOAD	((u32)(RDSX_SLOT_BYTES - sizeof(struct rdsx_header)))
/* The header, and the two chunks that a plain fragment can lie in, at least. */
#define RDSX_SGE_MIN		3
#define RDSX_SGE_MAX		8
/* Places in the send queue for requests that are not frames. */
#define RDSX_RDMA_WRS	32U

enum rdsx_verbs_counter {
	RDSX_COUNT_CONNECT_RACED,
	RDSX_COUNT_CONNECT_REFUSED,
	RDSX_COUNT_CONNECT_WAITED,
	RDSX_COUNT_TX_DOORBELLS,
	RDSX_COUNT_TX_FRAMES,
	RDSX_COUNT_TX_INLINE,
	RDSX_COUNT_TX_BUNDLES,
	RDSX_COUNT_TX_BUNDLED,
	RDSX_COUNT_TX_CQ_EVENT,
	RDSX_COUNT_TX_RING_FULL,
	RDSX_COUNT_TX_THROTTLE,
	RDSX_COUNT_TX_PROBES,
	RDSX_COUNT_TX_CREDITS_GRANTED,
	RDSX_COUNT_TX_REFETCH_FOUND,
	RDSX_COUNT_ACK_SENT,
	RDSX_COUNT_ACK_RECEIVED,
	RDSX_COUNT_RX_CQ_EVENT,
	RDSX_COUNT_RX_CREDITS_RECEIVED,
	RDSX_COUNT_RX_COPIED,
	RDSX_COUNT_RX_HANDED_ON,
	RDSX_COUNT_RX_NO_MEMORY,
	RDSX_COUNT_RX_WITHHELD,
	RDSX_COUNT_RX_ALLOC_LIMIT,
	RDSX_COUNT_RX_WINDOW_GROWN,
	RDSX_COUNT_RX_WINDOW_SHRUNK,
	RDSX_COUNT_REGIONS_REGISTERED,
	RDSX_COUNT_RDMA_READS,
	RDSX_COUNT_RDMA_WRITES,
	RDSX_COUNT_ATOMICS,
	RDSX_NR_VERBS_COUNTERS
};

#define rdsx_verbs_transport_count(vt, name, n) \
	this_cpu_add((vt)->counters[RDSX_COUNT_##name], n)
#define rdsx_verbs_count_add(vl, name, n)		rdsx_verbs_transport_count((vl)->vt, name, n)
#define rdsx_verbs_count(vl, name)			rdsx_verbs_count_add(vl, name, 1)

/* The counts are read only if somebody traces. */
#define rdsx_verbs_trace_credit(vl, event, count) do {				\
	const struct rdsx_verbs_link *__vl = (vl);					\
										\
	if (trace_rdsx_credit_##event##_enabled())				\
		trace_rdsx_credit_##event(&__vl->link, count,			\
					  rdsx_credit_send(&__vl->credit),	\
					  rdsx_credit_posted(&__vl->credit));	\
} while (0)

/* Documentation/settings.md says what each means. A link takes a copy. */
struct rdsx_verbs_settings {
	unsigned int	max_send_wr;
	unsigned int	max_recv_wr;
	unsigned int	min_recv_wr;
	unsigned int	max_unsignaled_wr;
	unsigned int	frame_size;
	unsigned int	heartbeat_ms;
	unsigned int	negotiate;
};

/* A registered fabric. */
struct rdsx_verbs_transport {
	struct rdsx_transport		trans;
	const struct rdsx_fabric	*fabric;
	struct rdsx_verbs_settings	settings;
	u64 __percpu			*counters;
	char				counter_prefix[8];
	struct ctl_table		*sysctl_table;
	struct ctl_table_header		*sysctl;
	struct list_head		node;	/* under the listeners' lock */
};

struct rdsx_device {
	struct ib_device	*ib_dev;
	struct ib_pd		*pd;
	unsigned int		max_inline;	/* the most that it has not refused */
	struct list_head	node;
	struct list_head	links;
	unsigned int		nr_links;

	spinlock_t		mrs_lock;	/* @mrs */
	struct list_head	mrs;

	/* See limbo.c. */
	struct llist_head	siw_waiting;
	struct llist_node	*siw_flushing;	/* the work item's */
	atomic_t		siw_links;	/* that the round still waits for */
	atomic_long_t		siw_nr_pages;
	struct delayed_work	siw_work;
};

/* One work request. Its frame's header, and perhaps payload, are in @header. */
struct rdsx_slot {
	struct ib_cqe		cqe;
	struct ib_send_wr	wr;
	struct ib_sge		sge[RDSX_SGE_MAX];
	struct rdsx_header	*header;
	u64			dma;
	u32			bytes;	/* of the whole frame */
	/* What the other elements point into, held until the completion. */
	u8			mapped;	/* a bit for each element to unmap */
	u8			nr_dgrams;
	struct rdsx_dgram	*dgrams[RDSX_SGE_MAX / 2];
	void			*bundle;
};

/* Bits of struct rdsx_sender's @due. */
enum {
	RDSX_DUE_RUN,		/* the poster has to look again */
	RDSX_DUE_HELLO,
	RDSX_DUE_PROBE,
};

/* The poster is whoever holds @lock, and owns all that is not marked otherwise. */
struct rdsx_sender {
	spinlock_t		lock;		/* only the work item waits for it */
	unsigned long		due;		/* atomic, for anybody */
	atomic_t		reclaim;	/* credits to ask the peer to spend */
	atomic_t		reclaim_owed;	/* credits that it has asked us to spend */
	bool			peer_paused;	/* the receiver's */

	struct rdsx_slot	*slots;
	u32			mask;
	u32			size;
	u32			head;		/* the next to fill */
	u32			signalled;	/* one past the last that is signalled */
	u32			tail;		/* the oldest in use; the completion's */

	u32			max_payload;
	u32			max_inline;
	u32			max_sge;
	u32			max_unsignalled;
	bool			pause_sent;
	bool			throttled;
	bool			sq_stopped;	/* see rdsx_verbs_sq_drain() */
	bool			signal_batches;

	/* The datagram or map that is partly sent. */
	struct rdsx_dgram	*dgram;
	u8			dgram_flags;
	bool			rdma_pending;	/* for errands, before its first fragment */
	const struct bio_vec	*vecs;
	struct bio_vec		only_vec;
	struct bvec_iter	iter;
};

struct rdsx_buffer {
	struct page	*page;
	u64		dma;
	u32		size;
	u32		received;
};

/*
 * Buffers pass three counters in the order in which they were posted. The
 * window is @posted - @handled.
 */
struct rdsx_receiver {
	spinlock_t		lock;		/* all of this */
	struct ib_cqe		cqe;
	struct rdsx_buffer	*ring;
	u32			mask;
	u32			posted;
	u32			completed;
	u32			handled;
	bool			open;		/* frames may be handled */
	bool			received_any;
	unsigned long		heard;		/* when the last one came */

	/* How far the oldest frame got before it had to wait. */
	bool			header_done;
	bool			admitted;
	u32			offset;
	struct rdsx_buffer	spare;		/* to replace it, if datagrams keep its page */

	/* The datagram or map that is partly received. */
	struct rdsx_dgram	*dgram;
	u32			dgram_received;	/* in the frames before this one */

	u32			buffer_size;
	u32			min_window;
	u32			max_window;
	u32			target;
	u32			data_frames;	/* since the last review */
	unsigned long		review_at;
	long			charged;	/* to the host's budget, in pages */
};

/* How far the errands of the held datagram have got. */
struct rdsx_rdma_cursor {
	u64		reg_seq;	/* of the last region dealt with */
	bool		drain_posted;	/* the send queue holds no unsignalled frame */
	bool		drained;	/* and has run empty since */
	unsigned int	ops_done;	/* that are over */
	unsigned int	nents;		/* of the next one, posted */
	u32		bytes;		/* in those */
	unsigned int	pending_reads;	/* errands that have to complete first */
};

struct rdsx_wr_chains {
	struct list_head	posted;
	unsigned int		nr_wrs;		/* in all of those */
	struct rdsx_rdma_cursor	cursor;
	bool			siw_flushing;	/* one is for rdsx_verbs_siw_flushed() */
	bool			may_read;	/* the peer is known to answer READs */
};

enum rdsx_phase {
	RDSX_PHASE_NEW,
	RDSX_PHASE_QUEUED,	/* for its turn */
	RDSX_PHASE_ADDRESS,
	RDSX_PHASE_ROUTE,
	RDSX_PHASE_REQUESTED,
	RDSX_PHASE_ACCEPTED,
	RDSX_PHASE_RUNNING,
};

/* Bits of struct rdsx_verbs_link's @events. */
enum {
	RDSX_EVENT_MAY_CONNECT,
	RDSX_EVENT_ADDRESS,
	RDSX_EVENT_ROUTE,
	RDSX_EVENT_ESTABLISHED,
	RDSX_EVENT_SIW_FLUSH,
};

/* A place in the queue for dialling, under the lock in turn.c. */
struct rdsx_connect_limit {
	struct list_head	node;
	struct list_head	same_peer;	/* links that wait for the same peer */
	bool			resolving;
	bool			connecting;
};

/* A link. Outside @tx, @rx and @credit, the connection's work item owns it. */
struct rdsx_verbs_link {
	struct rdsx_link		link;
	struct rdsx_verbs_transport	*vt;
	struct rdsx_device		*dev;
	struct ib_qp			*qp;
	struct rdsx_verbs_settings	settings;
	struct rdsx_caps		peer;		/* its features ANDed with ours */

	struct rdsx_credit		credit ____cacheline_aligned_in_smp;
	struct rdsx_sender		tx ____cacheline_aligned_in_smp;
	struct rdsx_receiver		rx ____cacheline_aligned_in_smp;

	struct ib_cq			*cq ____cacheline_aligned_in_smp;
	struct rdma_cm_id		*id;
	enum rdsx_phase			phase;
	unsigned long			events;		/* atomic, from the handlers */
	unsigned long			deadline;	/* of the handshake */
	unsigned long			probed;		/* when a heartbeat last left */
	unsigned int			missed;		/* intervals of silence in a row */
	struct rdsx_connect_limit	limit;
	struct rdsx_wr_chains		chains;
	struct task_struct		*connect_thread;
	struct completion		connect_done;
	struct rdma_conn_param		param;
	struct rdsx_conn_priv		priv;		/* the request, ours or theirs */
	u8				request[RDSX_PRIVATE_DATA_MAX];
	u8				reply[RDSX_PRIVATE_DATA_MAX];
	u8				reply_len;
	union ib_gid			gids[2];
	u8				sl;
	u32				port;
	struct list_head		dev_node;
};

static inline struct rdsx_verbs_link *rdsx_verbs_link(struct rdsx_link *link)
{
	return container_of(link, struct rdsx_verbs_link, link);
}

static inline struct rdsx_verbs_transport *rdsx_verbs_transport(struct rdsx_transport *trans)
{
	return container_of(trans, struct rdsx_verbs_transport, trans);
}

static inline void rdsx_verbs_fail(struct rdsx_verbs_link *vl, enum rdsx_reason reason)
{
	rdsx_link_fail(&vl->link, reason);
}

static inline bool rdsx_verbs_has_feature(const struct rdsx_verbs_link *vl, u32 feature)
{
	return vl->peer.features & feature;
}

/* For the frame that begins the datagrams just taken. Under rdsx_tx_lock(). */
static inline u8 rdsx_verbs_ack_flag(struct rdsx_verbs_link *vl)
{
	return rdsx_tx_ack_required(&vl->link) ? RDSX_FLAG_ACK_REQUIRED : 0;
}

static inline u16 rdsx_verbs_fabric_port(const struct rdsx_fabric *fabric, bool ipv6)
{
	return ipv6 ? fabric->ipv6_port : RDSX_CM_PORT;
}

static inline u32 rdsx_verbs_window(const struct rdsx_receiver *rx)
{
	return rx->posted - rx->handled;
}

static inline struct rdsx_buffer *rdsx_verbs_oldest_buffer(struct rdsx_receiver *rx)
{
	return &rx->ring[rx->handled & rx->mask];
}

/* What a chain of frames asks of the poster, beyond what is in its slots. */
struct rdsx_send_batch {
	u32	count;
	bool	may_coalesce;	/* a completion is on its way */
	bool	signal;		/* more datagrams are likely: let them gather */
};

/* addr.c */
struct rdma_cm_id *rdsx_verbs_id_bind(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				      u32 scope, u16 port, rdma_cm_event_handler handler,
				      void *context);
int rdsx_verbs_fabric_probe_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				 u32 scope);
int rdsx_verbs_fabric_check_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				 u32 scope);

/* bundle.c */
bool rdsx_verbs_bundle_admits(const struct rdsx_verbs_link *vl, const struct rdsx_dgram *dgram);
bool rdsx_verbs_bundle_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			     struct list_head *unsent);

/* connect.c */
int rdsx_verbs_handle_req(struct rdsx_verbs_transport *vt, u32 scope, struct rdma_cm_id *id,
			  const struct rdma_cm_event *event);
void rdsx_verbs_connect_start(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_advance(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_end(struct rdsx_verbs_link *vl);
void rdsx_verbs_local_caps(struct rdsx_verbs_link *vl, struct rdsx_caps *caps);

/* device.c */
int rdsx_verbs_devices_init(void);
void rdsx_verbs_devices_exit(void);
struct rdsx_device *rdsx_verbs_device_usable(const struct ib_device *ib_dev);
bool rdsx_verbs_device_attach(struct rdsx_verbs_link *vl, const struct ib_device *ib_dev);
void rdsx_verbs_device_detach(struct rdsx_verbs_link *vl);
void rdsx_verbs_device_for_each_link(struct rdsx_device *dev,
				     void (*visit)(struct rdsx_verbs_link *vl));
void rdsx_verbs_devices_remove_addr(const struct in6_addr *addr, u32 scope);
bool rdsx_verbs_devices_any(bool (*match)(struct ib_device *ib_dev, void *arg), void *arg);

/* errand.c */
void rdsx_verbs_rdma_service(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_flush(struct rdsx_verbs_link *vl);
void rdsx_verbs_wr_chains_exit(struct rdsx_verbs_link *vl);

/* frame.c */
bool rdsx_verbs_frame_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot,
			    struct rdsx_send_batch *batch);

/* limbo.c */
struct rdsx_siw_pages *rdsx_verbs_siw_reserve(struct rdsx_device *dev,
					      const struct rdsx_pinned *memory);
void rdsx_verbs_siw_defer_put(struct rdsx_device *dev, struct rdsx_siw_pages *siw_pages,
			      const struct rdsx_pinned *memory);
void rdsx_verbs_siw_flushed(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_init(struct rdsx_device *dev);
void rdsx_verbs_siw_exit(struct rdsx_device *dev);

/* link.c */
void rdsx_verbs_link_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_fill_transport(struct rdsx_transport *trans);

/* listen.c */
int rdsx_verbs_listen_init(void);
void rdsx_verbs_listen_exit(void);
void rdsx_verbs_listen_add_transport(struct rdsx_verbs_transport *vt);
void rdsx_verbs_listen_remove_transport(struct rdsx_verbs_transport *vt);
const struct ib_device *rdsx_verbs_listen_device(const struct in6_addr *addr, u32 scope);
void rdsx_verbs_listen_add_device(void);
void rdsx_verbs_listen_remove_device(const struct ib_device *ib_dev);

/* qp.c */
int rdsx_verbs_qp_create(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_drain(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_destroy(struct rdsx_verbs_link *vl);
void rdsx_verbs_wc_error(struct rdsx_verbs_link *vl, const struct ib_wc *wc);

/* recv.c */
void rdsx_verbs_recv_done(struct ib_cq *cq, struct ib_wc *wc);
int rdsx_verbs_recv_hello(struct rdsx_verbs_link *vl, struct rdsx_caps *caps);
void rdsx_verbs_recv_resume(struct rdsx_verbs_link *vl);

/* region.c */
extern const struct rdsx_mr_ops rdsx_verbs_mr_ops;
void rdsx_verbs_mrs_remove_device(struct rdsx_device *dev);

/* send.c */
int rdsx_verbs_send_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_send_exit(struct rdsx_verbs_link *vl);
void rdsx_verbs_send_kick(struct rdsx_verbs_link *vl);

/* slot.c */
int rdsx_verbs_slot_init(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_slot_exit(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void *rdsx_verbs_slot_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);
void rdsx_verbs_slot_set_hdr(struct rdsx_slot *slot, const struct rdsx_dgram_hdr *hdr, u8 flags);
void rdsx_verbs_slot_extend(struct rdsx_slot *slot, const void *data, u32 len);
bool rdsx_verbs_slot_attach(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, struct page *page,
			    u32 offset, u32 len);
void rdsx_verbs_slot_finish(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, u64 ack);
void rdsx_verbs_slot_release(struct rdsx_verbs_link *vl, struct rdsx_slot *slot);

static inline void rdsx_verbs_slot_hold(struct rdsx_slot *slot, struct rdsx_dgram *dgram)
{
	slot->dgrams[slot->nr_dgrams++] = rdsx_dgram_get(dgram);
}

/* sysctl.c */
extern unsigned long rdsx_recv_budget;
int rdsx_verbs_sysctl_init(struct rdsx_verbs_transport *vt);
void rdsx_verbs_sysctl_exit(struct rdsx_verbs_transport *vt);

/* transfer.c */
bool rdsx_verbs_device_has_atomic(const struct ib_device *ib_dev, enum rdsx_rdma_opcode opcode);

/* turn.c */
void rdsx_verbs_limit_acquire(struct rdsx_verbs_link *vl);
void rdsx_verbs_limit_resolved(struct rdsx_verbs_link *vl);
void rdsx_verbs_limit_release(struct rdsx_verbs_link *vl);

/* window.c */
int rdsx_verbs_window_init(struct rdsx_verbs_link *vl);
void rdsx_verbs_window_exit(struct rdsx_verbs_link *vl);
void rdsx_verbs_window_advance(struct rdsx_verbs_link *vl);
bool rdsx_verbs_window_page_flip(struct rdsx_verbs_link *vl, struct rdsx_dgram *dgram,
				 const void *data, u32 len);
void rdsx_verbs_window_starved(struct rdsx_verbs_link *vl);
void rdsx_verbs_window_service(struct rdsx_verbs_link *vl);

#endif
