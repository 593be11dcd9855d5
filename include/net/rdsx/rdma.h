/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Direct access to a peer's memory, between the core and a transport that has it.
 *
 * The core checks what the user asks for, pins the pages and reports the result.
 * The transport gives keys to regions, and carries transfers out.
 */
#ifndef _NET_RDSX_RDMA_H
#define _NET_RDSX_RDMA_H

#include <linux/scatterlist.h>
#include <linux/skbuff.h>
#include <net/rdsx/transport.h>

struct rdsx_owner;
struct rdsx_notice;

/* A user's memory, with an element for each page. */
struct rdsx_pinned {
	struct scatterlist	*sg;
	unsigned int		count;
	u32			bytes;
	bool			writable;
	struct mm_struct	*mm;		/* is charged for @charged pages */
	unsigned int		charged;
};

/**
 * struct rdsx_region - memory that peers may use; the start of a transport's structure
 * @memory: its pages. A peer addresses the first byte by its offset in the first page.
 * @key: set by the transport, and never 0
 * @ticket: its place in the order in which the socket made its regions
 * @use_once: the message of its first transfer frees it
 * @ref: the socket's, and one for each link that is registering it
 * @ops: of the transport
 * @owner: the socket's part
 * @unready_node: on the owner's list until rdsx_region_ready()
 * @spent_node: on the owner's list of regions to revoke
 */
struct rdsx_region {
	struct rdsx_pinned		memory;
	u32				key;
	u64				ticket;
	bool				use_once;
	refcount_t			ref;
	const struct rdsx_rdma_ops	*ops;
	struct rdsx_owner		*owner;
	struct list_head		unready_node;
	struct list_head		spent_node;
};

enum rdsx_operation {
	RDSX_READ,
	RDSX_WRITE,
	RDSX_FETCH_ADD,
	RDSX_COMPARE_SWAP,
	RDSX_MASKED_FETCH_ADD,
	RDSX_MASKED_COMPARE_SWAP,
};

/**
 * struct rdsx_transfer - one access to a peer's region
 * @operation: what to do
 * @key: of the region
 * @address: within the region's first page, and on from there
 * @memory: the local side. An atomic leaves the old value there.
 * @operand: what to add, or to compare with
 * @operand_mask: the bits that pass no carry on, or that are compared
 * @swap: the new value
 * @swap_mask: the bits of it that are stored
 * @error: 0, or the RDS_RDMA_* status that the transport has found
 * @notify: success is reported too
 * @notice: for the status; NULL if none is wanted, or it has been given
 */
struct rdsx_transfer {
	enum rdsx_operation	operation;
	u32			key;
	u64			address;
	struct rdsx_pinned	memory;
	u64			operand;
	u64			operand_mask;
	u64			swap;
	u64			swap_mask;
	int			error;
	bool			notify;
	struct rdsx_notice	*notice;
};

/**
 * struct rdsx_extra - what an outgoing datagram has besides its payload
 * @ext: the header's extensions
 * @ticket: the socket's regions up to this one must be ready before it leaves
 * @transfers: to be carried out in order before it leaves: at most a READ or
 *	WRITE, and an atomic
 * @nr_transfers: how many there are
 * @started: the transport has begun a transfer, which must never be repeated
 * @finished: it has let the datagram follow the last one
 * @fate: the status of transfers that end with no ACK and no error
 * @port: the destination's port, which a silent transfer does not use
 * @completion: for MSG_ZEROCOPY
 * @lent: the charge for pages that MSG_ZEROCOPY has lent
 * @borrower: the datagram, if its payload is in such pages
 * @recalled: cancel or close may wait for the user's memory
 * @recalled_at: since when
 * @recalled_from: the connection to reset if that takes too long; under the owner's lock
 * @recall_node: on the owner's list, while it has @recalled_from
 * @owner: the socket's part
 * @node: on the owner's list of those to release; before that, on close's list to copy
 *
 * A datagram that has one is never bundled.
 */
struct rdsx_extra {
	struct rdsx_extensions	ext;
	u64			ticket;
	struct rdsx_transfer	transfers[2];
	unsigned int		nr_transfers;
	bool			started;
	bool			finished;
	int			fate;
	u16			port;
	struct rdsx_notice	*completion;
	struct mmpin		lent;
	struct rdsx_dgram	*borrower;
	bool			recalled;
	unsigned long		recalled_at;
	struct rdsx_conn	*recalled_from;
	struct list_head	recall_node;
	struct rdsx_owner	*owner;
	struct list_head	node;
};

/**
 * struct rdsx_rdma_ops - what a transport does for RDMA outside its links
 * @owner: has this code. A region pins it, and may outlive the transport.
 * @region_size: of its structure for a region, which the core allocates and frees
 * @can_do: 0 if the device of a local address can do an atomic operation
 * @region_open: gives a region its key, on the device of a local address. A
 *	link makes it valid later, and calls rdsx_region_ready().
 * @region_sync: hands the memory of a device that is not coherent to the CPU, or back
 * @region_revoke: makes the key invalid, once. Afterwards the pages may go.
 *
 * All may sleep.
 */
struct rdsx_rdma_ops {
	struct module	*owner;
	size_t		region_size;

	int (*can_do)(const struct in6_addr *addr, u32 scope, enum rdsx_operation operation);
	int (*region_open)(struct rdsx_region *region, const struct in6_addr *addr, u32 scope);
	void (*region_sync)(struct rdsx_region *region, bool for_cpu);
	void (*region_revoke)(struct rdsx_region *region);
};

/* These may sleep. */
struct rdsx_region *rdsx_region_next_unready(const struct rdsx_extra *extra, u64 after);
void rdsx_region_ready(struct rdsx_region *region);
void rdsx_region_put(struct rdsx_region *region);

/* For an outgoing datagram. */
static inline bool rdsx_dgram_transfers(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_extra) && dgram->tx.extra->nr_transfers;
}

/* Whether an outgoing datagram's payload is in the user's own pages. */
static inline bool rdsx_dgram_borrows(const struct rdsx_dgram *dgram)
{
	return unlikely(dgram->has_extra) && dgram->tx.extra->borrower;
}

static inline bool rdsx_operation_atomic(enum rdsx_operation operation)
{
	return operation > RDSX_WRITE;
}

#endif
