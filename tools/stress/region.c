// SPDX-License-Identifier: GPL-2.0
/* The client's end of an RDMA transaction: it offers a region with each request. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "rdma.h"

static struct rds_get_mr_args region_args(const struct slot *slot, u64 *cookie)
{
	return (struct rds_get_mr_args){
		.vec		= { (uintptr_t)slot->buffer, slot_size() },
		.cookie_addr	= (uintptr_t)cookie,
		.flags		= opts.rdma == RDMA_READ ? 0 : RDS_RDMA_READWRITE,
	};
}

/* The kernel's own RDS may refuse the call. The first offer then makes the region. */
static void create_region(const struct worker *worker, struct slot *slot)
{
	struct rds_get_mr_args args = region_args(slot, &slot->cookie);
	static bool refused;

	if (refused || !setsockopt(worker->fd, SOL_RDS, RDS_GET_MR, &args, sizeof(args)))
		return;
	if (errno != EOPNOTSUPP && errno != ENODEV)
		die_setup(rds_rdma_reason(errno), "RDS_GET_MR: %s%s", strerror(errno),
			  rds_pin_hint(errno));
	complain("RDS_GET_MR: %s; making the regions with RDS_CMSG_RDMA_MAP", strerror(errno));
	refused = true;
}

/* Those that last for the run: one for the whole buffer of each slot. */
void regions_create(struct worker *worker)
{
	size_t i, n;

	for (i = 0; i < worker->nr_links; i++)
		for (n = 0; n < opts.depth; n++)
			create_region(worker, slot_of(&worker->links[i], n));
}

/* For the link's next request. A send that fails leaves no region, so this may be repeated. */
void region_offer(const struct link *link, struct attachment *attachment)
{
	u64 seq = link->next_out;
	const struct slot *slot = slot_of(link, seq);
	struct rds_get_mr_args args = region_args(slot, &attachment->cookie);
	struct span span = slot_span(link, seq);

	if (opts.rdma == RDMA_ATOMIC)
		atomic_fill(link, seq);
	else
		slot_fill(link, seq, &link->rdma.read);
	attachment->cookie = slot->cookie;
	if (slot->cookie) {
		attach(attachment, RDS_CMSG_RDMA_DEST, &slot->cookie, sizeof(slot->cookie));
		return;
	}
	if (!opts.reuse_regions) {
		args.vec = (struct rds_iovec){ args.vec.addr + span.offset, span.length };
		args.flags |= RDS_RDMA_USE_ONCE;
	}
	attach(attachment, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
}

void region_offered(const struct link *link, u64 seq, const struct attachment *attachment)
{
	if (opts.reuse_regions)
		slot_of(link, seq)->cookie = attachment->cookie;
}

/* The reply says that the server has finished with the region. */
void region_answered(struct worker *worker, const struct link *link, u64 seq)
{
	worker->tally[RDMA_BYTES_SENT] += payload_size(&link->rdma.read, seq);
	if (opts.rdma == RDMA_ATOMIC)
		atomic_check_new(worker, link, seq);
	else if (opts.rdma & RDMA_WRITE)
		slot_check(worker, link, seq, RDMA_WRITE);
}
