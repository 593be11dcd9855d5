/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lowest layer of rdsx_verbs.ko, which runs InfiniBand, RoCE and iWARP: its
 * objects, devices and settings. Documentation/internals/architecture.md gives
 * the layers and the lock order.
 */
#ifndef _RDSX_VERBS_BASE_H
#define _RDSX_VERBS_BASE_H

#include <linux/bvec.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/netdevice.h>
#include <net/rdsx/credit.h>
#include <net/rdsx/fabric.h>
#include <net/rdsx/rdma.h>
#include <net/rdsx/transport.h>
#include <trace/events/rdsx.h>

#include "handshake.h"

#define RDSX_PLAIN_FRAME	(sizeof(struct rdsx_header) + RDSX_FRAGMENT_BYTES)
#define RDSX_SMALL_FRAME	((u32)sizeof(struct rdsx_header) + RDSX_SMALL_PAYLOAD)
/* The size of a send slot's own buffer, which holds the header and a small payload. */
#define RDSX_SLOT_BYTES		256U
#define RDSX_SLOT_PAYLOAD	((u32)(RDSX_SLOT_BYTES - sizeof(struct rdsx_header)))
/* A WR needs one SGE for the header, and two for a plain fragment that straddles two bio_vecs. */
#define RDSX_SGE_MIN		3
#define RDSX_SGE_MAX		8
/* SQ entries for the WRs that are not frames: 16 READs with their sinks, and siw's flush. */
#define RDSX_RDMA_WRS		(2 * 16U + 1)

enum rdsx_verbs_counter {
	RDSX_COUNT_CONNECT_RACED,
	RDSX_COUNT_CONNECT_REFUSED,
	RDSX_COUNT_CONNECT_WAITED,
	RDSX_COUNT_CQ_INTERRUPTS,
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
	RDSX_COUNT_RX_RECYCLED,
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
#define rdsx_verbs_count_add(vl, name, n)	rdsx_verbs_transport_count((vl)->vt, name, n)
#define rdsx_verbs_count(vl, name)		rdsx_verbs_count_add(vl, name, 1)

/* The macro reads the credit counts only while the tracepoint is enabled. */
#define rdsx_verbs_trace_credit(vl, event, count) do {				\
	const struct rdsx_verbs_link *__vl = (vl);				\
										\
	if (trace_rdsx_credit_##event##_enabled())				\
		trace_rdsx_credit_##event(&__vl->link.tuple, count,		\
					  rdsx_credit_send(&__vl->credit),	\
					  rdsx_credit_posted(&__vl->credit));	\
} while (0)

/* The sysctls of Documentation/settings.md. Each link copies them when it is created. */
struct rdsx_verbs_settings {
	unsigned int	max_send_wr;
	unsigned int	max_recv_wr;
	unsigned int	min_recv_wr;
	unsigned int	max_unsignaled_wr;
	unsigned int	max_inline_data;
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
	struct net_device		*napi_dev;	/* a dummy, for the links' NAPI */
	char				counter_prefix[8];
	struct ctl_table		*sysctl_table;
	struct ctl_table_header		*sysctl;
	struct list_head		node;	/* under rdsx_listen_lock */
};

struct rdsx_device {
	struct ib_device	*ib_dev;
	struct ib_pd		*pd;
	struct ib_pd		*empty_pd;	/* it has no MR, so its QPs can reach none */
	struct list_head	node;
	struct list_head	links;
	unsigned int		nr_links;	/* of those, how many have come up */
	struct ib_event_handler	event_handler;

	u32			mr_page_size;	/* 0 if the device has no fast registration */
	struct rdsx_device_mrs	*mrs;
	struct workqueue_struct	*close_wq;	/* a dead device fills only its own */
	u8			generation;	/* see RDSX_GENERATION_SHIFT */

	/* The iWARP connections that carry an answer: see cm/answer.c. */
	struct list_head	answer_conns;	/* those that are not closing, the oldest first */
	atomic_t		nr_answer_conns;

	/* The software drivers' deferred page release: see rdma/siw.c. */
	struct llist_head	siw_waiting;	/* pages for the next round */
	struct llist_node	*siw_flushing;	/* pages of this round; @siw_work owns them */
	atomic_t		siw_links;	/* links that this round still waits for */
	atomic_long_t		siw_nr_pages;
	struct delayed_work	siw_work;
};

/* Bits of struct rdsx_sender's @due. */
enum {
	RDSX_DUE_RUN,		/* the transmit context must run again */
	RDSX_DUE_HELLO,
};

/*
 * The send side of a link. The transmit context is whoever holds @lock, and it owns every
 * member that is not marked otherwise.
 */
struct rdsx_sender {
	spinlock_t		lock;		/* only the work item waits for it */
	unsigned long		due;		/* RDSX_DUE_* bits, set without @lock */
	atomic_t		reclaim;	/* credits to ask the peer to spend */
	atomic_t		reclaim_owed;	/* credits that the peer asked us to spend */

	struct rdsx_slot	*slots;
	u32			mask;
	u32			size;
	u32			head;		/* the next slot to fill */
	u32			signalled;	/* one past the last signalled slot */
	u32			tail;		/* oldest slot in use; send completions move it */

	u32			frame_size;
	bool			small;		/* from the last grant; set without @lock */
	u32			max_payload;	/* of the frames of this batch */
	u32			max_inline;
	u32			max_sge;
	u32			max_unsignalled;
	bool			throttled;
	u64			bytes;		/* posted, without the headers */
	struct page_frag	frag;		/* for encrypted frames */

	/* The datagram or congestion map that is partly sent. */
	struct rdsx_dgram	*dgram;
	u8			dgram_flags;
	const struct bio_vec	*vecs;
	struct bio_vec		only_vec;
	struct bvec_iter	iter;
};

/* See data/coalesce.c. */
struct rdsx_coalesce {
	struct hrtimer	timer;
	size_t		backlog;	/* when @timer was started */
	unsigned long	sent_at;
	u32		sends;
	u32		received;	/* rx.data_frames at the last of them */
};

/* Buffers that are smaller than a page share one, and each holds a reference to it. */
struct rdsx_buffer {
	struct page	*page;
	void		*data;
	u64		dma;
	u32		size;
	u32		received;
};

/* A FIFO of mapped buffers whose pages went to datagrams. It has as many entries as the ring. */
struct rdsx_buffer_cache {
	struct rdsx_buffer	*buffers;	/* NULL on an idle link */
	u32			head;
	u32			tail;
	u32			reviewed_tail;
	unsigned long		review_at;
};

/*
 * The receive side of a link. Each buffer of @ring is added, posted, polled, completed and then
 * handled, in ring order, and a counter tracks each step. The window is @added - @handled.
 */
struct rdsx_receiver {
	spinlock_t		lock;		/* protects all members but NAPI's */
	struct ib_cqe		cqe;
	struct rdsx_buffer	*ring;
	u32			mask;
	u32			added;
	u32			posted;
	u32			polled;		/* NAPI owns these two */
	u64			bytes;		/* polled, without the headers */
	u32			completed;
	u32			handled;
	bool			open;		/* frames may be handled */
	bool			received_any;

	/* How far the handling of the oldest frame got before it had to wait. */
	bool			decrypted;
	bool			header_done;
	u32			offset;		/* of the next bundle entry */
	struct rdsx_buffer	spare;		/* replaces the buffer after a page flip */
	struct page_frag	spare_frag;	/* what is left of the page of @spare */
	struct rdsx_buffer_cache cache;

	/* The datagram or congestion map that is partly received. */
	struct rdsx_dgram	*dgram;
	u32			dgram_received;	/* bytes in its earlier fragments */

	u32			buffer_size;
	bool			idle;		/* new buffers are small */
	u32			nr_small;	/* in @ring; also read without @lock */
	unsigned long		last_busy;
	u32			min_window;
	u32			max_window;
	u32			target;		/* the size that the window moves towards */
	u32			data_frames;	/* received since the last review */
	unsigned long		review_at;
	long			charged;	/* bytes charged to rdsx_recv_budget */
};

/* The WRs that are not frames: see data/wr.c. tx.lock protects this. */
struct rdsx_wr_chains {
	struct list_head	posted;
	unsigned int		nr_wrs;			/* in the chains on @posted */
	bool			siw_flush_posted;	/* see rdsx_verbs_siw_service() */
};

/* A link's RDMA operations: see data/rw.c. tx.lock protects this. */
struct rdsx_rw {
	/* The operation that is partly posted. It is mapped while @nents is not 0. */
	struct rdsx_dgram	*dgram;
	struct rdsx_rdma_op	*op;
	struct scatterlist	*sg;		/* the next entry to post */
	unsigned int		nents;		/* entries that are left */
	u32			offset;		/* in @sg */
	u64			remote_addr;

	unsigned int		nr_reads;	/* READ and atomic WRs that are outstanding */
	struct list_head	sinks;		/* the free ones */
	bool			sink_wanted;	/* the work item must allocate one */
	unsigned long		sink_deadline;

	u64			read_bytes;
	u64			write_bytes;
};

enum rdsx_phase {
	RDSX_PHASE_NEW,
	RDSX_PHASE_QUEUED,	/* waiting for the connect limit */
	RDSX_PHASE_ADDRESS,
	RDSX_PHASE_ROUTE,
	RDSX_PHASE_KEY,		/* waiting for the answer to the key's request */
	RDSX_PHASE_REQUESTED,
	RDSX_PHASE_ACCEPTED,
	RDSX_PHASE_RUNNING,
};

/* Bits of struct rdsx_verbs_link's @events. */
enum {
	RDSX_EVENT_ADDRESS,
	RDSX_EVENT_ROUTE,
	RDSX_EVENT_ANSWER,
	RDSX_EVENT_ESTABLISHED,
	RDSX_EVENT_SIW_FLUSH,
};

/* A link. Outside @tx, @rx and @credit, the connection's work item owns it. */
struct rdsx_verbs_link {
	struct rdsx_link		link;
	struct rdsx_verbs_transport	*vt;
	struct rdsx_device		*dev;
	struct ib_qp			*qp;
	struct rdsx_verbs_settings	settings;
	struct rdsx_caps		peer;		/* .features is ANDed with ours */

	struct rdsx_credit		credit ____cacheline_aligned_in_smp;
	struct rdsx_sender		tx ____cacheline_aligned_in_smp;
	struct rdsx_coalesce		coalesce;
	struct rdsx_wr_chains		chains;
	struct rdsx_rw			rw;
	struct rdsx_receiver		rx ____cacheline_aligned_in_smp;

	struct ib_cq			*cq ____cacheline_aligned_in_smp;
	struct napi_struct		napi;
	u64				nr_polls;	/* NAPI owns these two */
	unsigned long			polled_at;
	struct irq_work			irq_work;	/* schedules @napi */
	struct rdma_cm_id		*id;
	enum rdsx_phase			phase;
	unsigned long			events;		/* RDSX_EVENT_* bits, atomic */
	unsigned long			deadline;	/* of the handshake */
	struct task_struct		*connect_thread;
	struct completion		connect_done;
	unsigned long			connect_started;
	struct rdma_conn_param		param;
	struct rdsx_conn_priv		priv;		/* the parsed REQ, ours or the peer's */
	u8				request[RDSX_PRIVATE_DATA_MAX];
	u8				reply[RDSX_PRIVATE_DATA_MAX];
	u8				reply_len;
	struct rdsx_key_req		key_req;	/* the answer passes through it too */
	struct ib_qp			*key_qp;	/* in RDSX_PHASE_KEY */
	union ib_gid			gids[2];
	u8				sl;
	u32				qp_num;
	u32				dst_qp_num;
	u32				cq_vector;
	u32				port;
	struct list_head		dev_node;
	bool				counted;	/* in dev->nr_links, under its lock */
};

extern unsigned long rdsx_recv_budget;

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

/* An adapter's READ or WRITE would pass an encrypted link in the clear, and unauthenticated. */
static inline struct ib_pd *rdsx_verbs_pd(const struct rdsx_verbs_link *vl)
{
	return rdsx_link_encrypted(&vl->link) ? vl->dev->empty_pd : vl->dev->pd;
}

static inline bool rdsx_verbs_has_feature(const struct rdsx_verbs_link *vl, u32 feature)
{
	return vl->peer.features & feature;
}

/* Each link of a device adds this to the shortest heartbeat interval, to bound the probe rate. */
#define RDSX_HEARTBEAT_PER_LINK_MS	10

/* Return: jiffies, or 0 if the link has no heartbeat. */
static inline unsigned long rdsx_verbs_heartbeat_interval(const struct rdsx_verbs_link *vl)
{
	unsigned int least = READ_ONCE(vl->dev->nr_links) * RDSX_HEARTBEAT_PER_LINK_MS;
	unsigned int ms = vl->settings.heartbeat_ms;

	return ms ? msecs_to_jiffies(max(ms, least)) : 0;
}

/*
 * Splits the entries that are too long for the device. Only swiotlb limits the size of a mapping,
 * and its pool can be too fragmented for anything but single pages.
 */
static inline void rdsx_verbs_dma_split(struct ib_device *ib_dev, struct rdsx_pinned *memory)
{
	if (!ib_uses_virt_dma(ib_dev))
		rdsx_pinned_split(memory, dma_max_mapping_size(ib_dev->dma_device) == SIZE_MAX ?
					  ib_dma_max_seg_size(ib_dev) : PAGE_SIZE);
}

/* sysctl.c */
int rdsx_verbs_sysctl_init(struct rdsx_verbs_transport *vt);
void rdsx_verbs_sysctl_exit(struct rdsx_verbs_transport *vt);

/* driver.c */
unsigned int rdsx_verbs_driver_max_inline(const struct ib_device *ib_dev);
bool rdsx_verbs_driver_keeps_reject_data(const struct ib_device *ib_dev);
bool rdsx_verbs_driver_has_local_inv(const struct ib_device *ib_dev);
bool rdsx_verbs_driver_lingers(const struct ib_device *ib_dev);
bool rdsx_verbs_driver_dereg_waits(const struct ib_device *ib_dev);
bool rdsx_verbs_driver_has_atomic(const struct ib_device *ib_dev, enum rdsx_rdma_opcode opcode);

/* device.c */
struct rdsx_device *rdsx_verbs_device_usable(const struct ib_device *ib_dev);
bool rdsx_verbs_device_attach(struct rdsx_verbs_link *vl, const struct ib_device *ib_dev);
void rdsx_verbs_device_link_up(struct rdsx_verbs_link *vl);
void rdsx_verbs_device_detach(struct rdsx_verbs_link *vl,
			      void (*last_visit)(struct rdsx_verbs_link *vl));
void rdsx_verbs_device_visit_links(struct rdsx_device *dev,
				   void (*visit)(struct rdsx_verbs_link *vl));
void rdsx_verbs_devices_remove_addr(const struct in6_addr *addr, u32 scope);
bool rdsx_verbs_devices_any(bool (*match)(struct ib_device *ib_dev, void *arg), void *arg);
void rdsx_verbs_device_insert(struct rdsx_device *dev);
void rdsx_verbs_device_unlink(struct rdsx_device *dev);
void rdsx_verbs_device_wait_links(struct rdsx_device *dev);

#endif
