/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Direct access to a peer's memory, between the core and a transport that has it.
 *
 * The core checks what the user asks for, pins the pages and reports the result.
 * The transport gives keys to regions, and carries transfers out.
 */
#ifndef _NET_RDSX_RDMA_H
#define _NET_RDSX_RDMA_H

#include <linux/rds.h>
#include <linux/scatterlist.h>
#include <linux/skbuff.h>
#include <net/rdsx/dgram.h>

struct rdsx_conn;
struct rdsx_mr_ops;
struct rdsx_notifier;
struct rdsx_sock_rdma;

/* An object that the socket's work item is to release; see rdsx_defer_free(). */
struct rdsx_deferred {
	struct list_head	node;
	void			(*release)(struct rdsx_deferred *deferred);
};

/* A user's memory, with an element for each page. */
struct rdsx_pinned {
	struct scatterlist	*sg;
	unsigned int		count;
	u32			bytes;
	bool			writable;
	struct mm_struct	*mm;	/* is charged for @charged pages */
	unsigned int		charged;
};

/**
 * struct rdsx_mr - memory that peers may use; the start of a transport's structure
 * @memory: its pages. A peer addresses the first byte by its offset in the first page.
 * @rkey: set by the transport, and never 0
 * @reg_seq: its place in the order in which the socket made its regions
 * @use_once: the message of its first transfer frees it
 * @ref: the socket's, and one for each link that is registering it
 * @ops: of the transport
 * @rdma: the socket's part
 * @reg_node: on the owner's list until rdsx_mr_reg_done()
 * @deferred: for revoking it after its one use
 */
struct rdsx_mr {
	struct rdsx_pinned		memory;
	u32				rkey;
	u64				reg_seq;
	bool				use_once;
	refcount_t			ref;
	const struct rdsx_mr_ops	*mr_ops;
	struct rdsx_sock_rdma		*rdma;
	struct list_head		reg_node;
	struct rdsx_deferred		deferred;
};

enum rdsx_rdma_opcode {
	RDSX_RDMA_READ,
	RDSX_RDMA_WRITE,
	RDSX_ATOMIC_FADD,
	RDSX_ATOMIC_CSWP,
	RDSX_MASKED_ATOMIC_FADD,
	RDSX_MASKED_ATOMIC_CSWP,
};

/**
 * struct rdsx_rdma_op - one access to a peer's region
 * @opcode: what to do
 * @rkey: of the region
 * @remote_addr: within the region's first page, and on from there
 * @memory: the local side. An atomic leaves the old value there.
 * @compare_add: what to add, or to compare with
 * @compare_add_mask: the bits that pass no carry on, or that are compared
 * @swap: the new value
 * @swap_mask: the bits of it that are stored
 * @error: 0, or the RDS_RDMA_* status that the transport has found
 * @notify: success is reported too
 * @notifier: for the status; NULL if none is wanted, or it has been given
 */
struct rdsx_rdma_op {
	enum rdsx_rdma_opcode	opcode;
	u32			rkey;
	u64			remote_addr;
	struct rdsx_pinned	memory;
	u64			compare_add;
	u64			compare_add_mask;
	u64			swap;
	u64			swap_mask;
	int			error;
	bool			notify;
	struct rdsx_notifier	*notifier;
};

/**
 * struct rdsx_tx_ctx - what an outgoing datagram has besides its payload
 * @ext: the header's extensions
 * @reg_seq: the socket's regions up to this one must be ready before it leaves
 * @ops: to be carried out in order before it leaves: at most a READ or
 *	WRITE, and an atomic
 * @nr_ops: how many there are
 * @started: the transport has begun a transfer, which must never be repeated
 * @finished: it has let the datagram follow the last one
 * @status: the status of transfers that end with no ACK and no error
 * @port: the destination's port, which a silent transfer does not use
 * @zc_notifier: for MSG_ZEROCOPY
 * @zc_mmp: the charge for pages that MSG_ZEROCOPY has lent
 * @zc_dgram: the datagram, if its payload is in such pages
 * @quiesce_done: set if cancel or close may wait for the user's memory; called on release
 * @quiesce_since: since when
 * @quiesce_conn: the connection to reset if that takes too long; under the owner's lock
 * @quiesce_node: on the owner's list, while it has @quiesce_conn
 * @rdma: the socket's part
 * @unshare_node: on close's list of datagrams to copy
 * @deferred: for releasing it after its datagram
 *
 * A datagram that has one is never bundled.
 */
struct rdsx_tx_ctx {
	struct rdsx_extensions	ext;
	u64			reg_seq;
	struct rdsx_rdma_op	ops[2];
	unsigned int		nr_ops;
	bool			started;
	bool			finished;
	int			status;
	u16			port;
	struct rdsx_notifier	*zc_notifier;
	struct mmpin		zc_mmp;
	struct rdsx_dgram	*zc_dgram;
	void			(*quiesce_done)(struct rdsx_tx_ctx *ctx);
	unsigned long		quiesce_since;
	struct rdsx_conn	*quiesce_conn;
	struct list_head	quiesce_node;
	struct rdsx_sock_rdma	*rdma;
	struct list_head	unshare_node;
	struct rdsx_deferred	deferred;
};

/**
 * struct rdsx_mr_ops - what a transport does for RDMA outside its links
 * @rdma: has this code. A region pins it, and may outlive the transport.
 * @mr_size: of its structure for a region, which the core allocates and frees
 * @check_atomic: 0 if the device of a local address can do an atomic operation
 * @mr_open: gives a region its key, on the device of a local address. A
 *	link makes it valid later, and calls rdsx_mr_reg_done().
 * @mr_sync: hands the memory of a device that is not coherent to the CPU, or back
 * @mr_revoke: makes the key invalid, once. Afterwards the pages may go.
 *
 * All may sleep.
 */
struct rdsx_mr_ops {
	struct module	*owner;
	size_t		mr_size;

	int (*check_atomic)(const struct in6_addr *addr, u32 scope, enum rdsx_rdma_opcode opcode);
	int (*mr_open)(struct rdsx_mr *mr, const struct in6_addr *addr, u32 scope);
	void (*mr_sync)(struct rdsx_mr *mr, bool for_cpu);
	void (*mr_revoke)(struct rdsx_mr *mr);
};

/* These may sleep. */
struct rdsx_mr *rdsx_mr_next_reg_pending(const struct rdsx_tx_ctx *ctx, u64 after);
void rdsx_mr_reg_done(struct rdsx_mr *mr);
void rdsx_mr_put(struct rdsx_mr *mr);

/* For an outgoing datagram. */
static inline bool rdsx_dgram_has_rdma_ops(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_ctx) && dgram->tx.ctx->nr_ops;
}

/* Whether an outgoing datagram's payload is in the user's own pages. */
static inline bool rdsx_dgram_is_zerocopy(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_ctx) && dgram->tx.ctx->zc_dgram;
}

static inline bool rdsx_opcode_is_atomic(enum rdsx_rdma_opcode opcode)
{
	return opcode > RDSX_RDMA_WRITE;
}

#endif
