/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface for MRs and RDMA operations, between the core and an RDMA transport.
 *
 * The core validates the user's request, pins the pages and reports the status. The
 * transport gives each MR its rkey, and executes the RDMA operations.
 */
#ifndef _NET_RDSX_RDMA_H
#define _NET_RDSX_RDMA_H

#include <linux/completion.h>
#include <linux/rds.h>
#include <linux/scatterlist.h>
#include <linux/skbuff.h>
#include <net/rdsx/dgram.h>

struct rdsx_conn;
struct rdsx_mr_ops;
struct rdsx_notifier;
struct rdsx_sock_rdma;

/* An MR can hold the longest datagram, at any alignment. */
#define RDSX_MR_MAX_BYTES	(RDSX_DGRAM_MAX + PAGE_SIZE)

/* An object that rdsx_defer_free() has queued for release in process context. */
struct rdsx_deferred {
	struct list_head	node;
	void			(*release)(struct rdsx_deferred *deferred);
};

/* Pinned user memory. Each scatterlist entry is a contiguous piece of one folio. */
struct rdsx_pinned {
	struct scatterlist	*sg;
	unsigned int		count;
	u32			bytes;
	bool			writable;
	struct mm_struct	*mm;	/* is charged for @charged pages, the size of @sg */
	unsigned int		charged;
};

/*
 * An rkey means something on one device only. So the top byte of a cookie's offset has the
 * generation of the MR's device, and a link tells that of its own. The generation is 0 for an
 * address that is not in the hosts file, whose links have no other device.
 */
#define RDSX_GENERATION_SHIFT	24
#define RDSX_GENERATION_NONE	0xff	/* the MR has no device */

/**
 * struct rdsx_mr - memory that peers may access; the start of the transport's own structure
 * @memory: the pinned pages
 * @rkey: set by the transport, and never 0
 * @listed: the address is in the hosts file, so the transport sets @generation
 * @generation: that of the device
 * @use_once: the MR is freed when the datagram of its first RDMA operation arrives
 * @ref: keeps this structure, and the pages of an MR that failed to open
 * @users: one for the socket, and one for each access by the CPU. The last invalidates the rkey.
 * @mr_ops: the transport's MR operations
 * @rdma: the socket's RDMA state
 * @invalidated: for the task that frees the MR
 * @dgram: the node of the datagram that has freed a @use_once MR; only ever compared
 * @node: on @rdma->invalidating while that datagram may not be read
 * @deferred: for revoking a @use_once MR in process context
 */
struct rdsx_mr {
	struct rdsx_pinned		memory;
	u32				rkey;
	bool				listed;
	u8				generation;
	bool				use_once;
	refcount_t			ref;
	refcount_t			users;
	const struct rdsx_mr_ops	*mr_ops;
	struct rdsx_sock_rdma		*rdma;
	struct completion		invalidated;
	const struct list_head		*dgram;
	struct list_head		node;
	struct rdsx_deferred		deferred;
};

/* Return: the remote address of the MR's first byte. */
static inline u32 rdsx_mr_iova(const struct rdsx_mr *mr)
{
	return (u32)mr->generation << RDSX_GENERATION_SHIFT | mr->memory.sg->offset;
}

/* Transfers have these numbers on the wire. */
enum rdsx_rdma_opcode {
	RDSX_RDMA_READ,
	RDSX_RDMA_WRITE,
	RDSX_ATOMIC_FADD,
	RDSX_ATOMIC_CSWP,
	RDSX_MASKED_ATOMIC_FADD,
	RDSX_MASKED_ATOMIC_CSWP,
};

/**
 * struct rdsx_rdma_op - one READ, WRITE or atomic on a peer's MR
 * @opcode: the kind of operation
 * @rkey: the rkey of the peer's MR
 * @generation: that of the MR's cookie
 * @remote_addr: the address of the first byte; see rdsx_mr_iova()
 * @memory: the local buffer. An atomic stores the old value there.
 * @compare_add: the value to add (FADD), or to compare with (CSWP)
 * @compare_add_mask: the bits that produce no carry (FADD), or that are compared (CSWP)
 * @swap: the new value (CSWP)
 * @swap_mask: the bits of @swap that are stored
 * @error: 0, or the RDS_RDMA_* status with which the operation has failed
 * @notifier: carries the status; NULL if none is wanted, or once the operation has completed
 */
struct rdsx_rdma_op {
	enum rdsx_rdma_opcode	opcode;
	u32			rkey;
	u8			generation;
	u64			remote_addr;
	struct rdsx_pinned	memory;
	u64			compare_add;
	u64			compare_add_mask;
	u64			swap;
	u64			swap_mask;
	int			error;
	struct rdsx_notifier	*notifier;
};

/**
 * struct rdsx_tx_ctx - the RDMA and zero-copy state of an outgoing datagram
 * @ext: the header's extensions
 * @ops: the RDMA operations, executed in order before the datagram is sent: at most one READ
 *	or WRITE, and one atomic
 * @nr_ops: entries of @ops in use
 * @dgram: the datagram, once it is queued
 * @ops_node: on a queue of the connection while the operations are due to begin
 * @transfer_node: on the link's list while the peer's CPU does the operations
 * @ops_asked: the operations for which the peer's CPU has been asked
 * @ops_done: those of them that have their result
 * @started: a link has started an operation, which must never be repeated
 * @finished: the datagram may follow the last operation
 * @by_cpu: the operations were started as transfers, which the peer's CPU does
 * @zerocopy: the payload is in zero-copy pages
 * @status: the default status, for what ends with no ACK and no error
 * @port: the port that the user addressed; RDS_RDMA_SILENT replaces the one in the header
 * @notifier: carries the status of the datagram itself, as that of an operation does
 * @zc_notifier: carries the MSG_ZEROCOPY completion
 * @zc_mmp: the locked-memory charge for the zero-copy pages
 * @quiesce_done: called on release; set if cancel or close() may wait for the user's memory
 * @quiesce_since: when @quiesce_done was set, in jiffies
 * @quiesce_conn: the connection to reset if that wait takes too long; under @rdma->lock
 * @quiesce_node: on @rdma->quiescing while @quiesce_conn is set
 * @rdma: the socket's RDMA state
 * @unshare_node: on the list of zero-copy datagrams that close() copies
 * @deferred: for releasing this structure in process context, after its datagram
 *
 * A datagram that has a tx_ctx is never bundled.
 */
struct rdsx_tx_ctx {
	struct rdsx_extensions	ext;
	struct rdsx_rdma_op	ops[2];
	unsigned int		nr_ops;
	struct rdsx_dgram	*dgram;
	struct list_head	ops_node;
	struct list_head	transfer_node;
	u8			ops_asked;
	u8			ops_done;
	bool			started;
	bool			finished;
	bool			by_cpu;
	bool			zerocopy;
	int			status;
	u16			port;
	struct rdsx_notifier	*notifier;
	struct rdsx_notifier	*zc_notifier;
	struct mmpin		zc_mmp;
	void			(*quiesce_done)(struct rdsx_tx_ctx *ctx);
	unsigned long		quiesce_since;
	struct rdsx_conn	*quiesce_conn;
	struct list_head	quiesce_node;
	struct rdsx_sock_rdma	*rdma;
	struct list_head	unshare_node;
	struct rdsx_deferred	deferred;
};

/**
 * struct rdsx_mr_ops - the RDMA methods of a transport that need no link
 * @owner: the module with this code. Each MR pins it, because an MR may outlive the transport.
 * @mr_size: the size of the transport's MR structure, which the core allocates and frees
 * @check_atomic: returns 0 if the device of a local address supports an atomic opcode
 * @mr_open: gives an MR a valid rkey, on the device of a local address. Returns -ENODEV if there
 *	is none, or -ENOLINK if it registers no MR just now.
 * @mr_sync: does the DMA sync of a range of an MR, for the CPU or for the device
 * @mr_invalidate: begins to invalidate the rkey and to sync the MR for the CPU, and calls
 *	rdsx_mr_invalidated() at the end. Returns false if it leaves all that to @mr_revoke.
 * @mr_revoke: follows that, and does what it has left undone. The pages may then be unpinned.
 *
 * All of these but @mr_invalidate may sleep.
 */
struct rdsx_mr_ops {
	struct module	*owner;
	size_t		mr_size;

	int (*check_atomic)(const struct in6_addr *addr, u32 scope, enum rdsx_rdma_opcode opcode);
	int (*mr_open)(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope);
	void (*mr_sync)(struct rdsx_mr *mr, u32 offset, u32 len, bool for_cpu);
	bool (*mr_invalidate)(struct rdsx_mr *mr);
	void (*mr_revoke)(struct rdsx_mr *mr);
};

void rdsx_pinned_split(struct rdsx_pinned *memory, size_t max);
void rdsx_mr_invalidated(struct rdsx_mr *mr, bool success);
/* This may sleep. */
void rdsx_mr_put(struct rdsx_mr *mr);

/* @dgram must be outgoing. */
static inline bool rdsx_dgram_has_rdma_ops(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_ctx) && dgram->tx.ctx->nr_ops;
}

/* Return: whether the operations have started, and only an ACK or a result can tell their end. */
static inline bool rdsx_tx_ctx_in_doubt(const struct rdsx_tx_ctx *ctx)
{
	return ctx->started && !(ctx->by_cpu && ctx->finished);
}

/* Whether an outgoing datagram's payload is in the user's own pages. */
static inline bool rdsx_dgram_is_zerocopy(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_ctx) && dgram->tx.ctx->zerocopy;
}

static inline bool rdsx_opcode_is_atomic(enum rdsx_rdma_opcode opcode)
{
	return opcode > RDSX_RDMA_WRITE;
}

#endif
