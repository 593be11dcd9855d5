// SPDX-License-Identifier: GPL-2.0
/* The server's end of an RDMA transaction: its READ and WRITE, and their statuses. */
#include <stdint.h>

#include "rdma.h"

/* A token is the link's place among those of its worker, and the request's number. */
#define TOKEN_SEQ_BITS	40
#define TOKEN_SEQ_MASK	((1ULL << TOKEN_SEQ_BITS) - 1)

/* @cookie is NULL if the request had none. After a gap or that, the link serves no more. */
void transfer_take_offer(struct worker *worker, struct link *link, u64 seq, const u64 *cookie)
{
	if (!cookie) {
		check_fault(worker, &link->peer, "request %llu came without its RDMA cookie", seq);
		worker->tally[CORRUPTED]++;
	} else if (seq == link->rdma.offered) {
		slot_of(link, seq)->cookie = *cookie;
		link->rdma.offered = seq + 1;
	}
}

/* A slot's next request may come before the status of its last transfer. */
static bool is_due(const struct link *link, u64 seq, enum slot_state state)
{
	return seq < link->rdma.offered && slot_of(link, seq)->state == (int)state;
}

bool transfer_may_fetch(const struct link *link)
{
	return opts.rdma == RDMA_MIXED && is_due(link, link->rdma.next_fetch, SLOT_IDLE);
}

bool transfer_may_reply(const struct link *link)
{
	return is_due(link, link->next_out, opts.rdma == RDMA_MIXED ? SLOT_FETCHED : SLOT_IDLE);
}

/* The pattern is shared, so a wrong last byte needs a vector of its own. Return the new count. */
static u64 spoil_vecs(struct slot *slot, struct rds_iovec *vecs, u64 count)
{
	struct rds_iovec *last = &vecs[count - 1];

	last->bytes--;
	slot->spoilt = *(const char *)(uintptr_t)(last->addr + last->bytes) ^ 1;
	if (!last->bytes)
		count--;
	vecs[count] = (struct rds_iovec){ (uintptr_t)&slot->spoilt, 1 };
	return count + 1;
}

/* Return the number of vectors, none of which may be empty. */
static u64 write_vecs(const struct link *link, u64 seq, struct rds_iovec vecs[3])
{
	struct iovec iov[2];
	u64 i;

	if (opts.offset != NEVER) {
		vecs[0].addr = (uintptr_t)slot_fill(link, seq, &link->rdma.write);
		vecs[0].bytes = payload_size(&link->rdma.write, seq);
		return 1;
	}
	payload_build(&link->rdma.write, seq, &slot_of(link, seq)->stamp, iov);
	for (i = 0; i < ARRAY_SIZE(iov) && iov[i].iov_len; i++)
		vecs[i] = (struct rds_iovec){ (uintptr_t)iov[i].iov_base, iov[i].iov_len };
	return seq == opts.spoil ? spoil_vecs(slot_of(link, seq), vecs, i) : i;
}

static u64 token_of(const struct worker *worker, const struct link *link, u64 seq)
{
	return (u64)(link - worker->links) << TOKEN_SEQ_BITS | seq;
}

static void attach_transfer(const struct worker *worker, const struct link *link, u64 seq,
			    u64 flags, struct attachment *attachment)
{
	bool write = flags & RDS_RDMA_READWRITE;
	u32 size = payload_size(write ? &link->rdma.write : &link->rdma.read, seq);
	const struct slot *slot = slot_of(link, seq);
	u32 offset = slot_span(link, seq).offset;
	struct rds_rdma_args args = {
		.cookie		= slot->cookie,
		.remote_vec	= { slot_region_offset(link, seq), size },
		.local_vec_addr	= (uintptr_t)attachment->vecs,
		.nr_local	= 1,
		.flags		= flags | RDS_RDMA_NOTIFY_ME,
		.user_token	= token_of(worker, link, seq),
	};

	if (write)
		args.nr_local = write_vecs(link, seq, attachment->vecs);
	else
		attachment->vecs[0] = (struct rds_iovec){ (uintptr_t)slot->buffer + offset, size };
	attach(attachment, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

/* It is silent because its message would end a region for one use before the WRITE. */
void transfer_attach_fetch(const struct worker *worker, const struct link *link,
			   struct attachment *attachment)
{
	attach_transfer(worker, link, link->rdma.next_fetch, RDS_RDMA_SILENT, attachment);
}

/* Without the fence, the kernel's own RDS lets a reply overtake its READ. */
void transfer_attach_reply(const struct worker *worker, const struct link *link,
			   struct attachment *attachment)
{
	u64 seq = link->next_out;

	if (opts.rdma == RDMA_ATOMIC)
		atomic_attach(link, seq, token_of(worker, link, seq), attachment);
	else if (opts.rdma & RDMA_WRITE)
		attach_transfer(worker, link, seq, RDS_RDMA_READWRITE, attachment);
	else
		attach_transfer(worker, link, seq, RDS_RDMA_FENCE, attachment);
}

static void await_status(struct link *link, u64 seq, enum slot_state state)
{
	slot_of(link, seq)->seq = seq;
	slot_of(link, seq)->state = state;
}

void transfer_fetch_sent(struct link *link)
{
	await_status(link, link->rdma.next_fetch++, SLOT_FETCHING);
}

void transfer_reply_sent(struct link *link, u64 seq)
{
	await_status(link, seq, SLOT_REPLYING);
}

static const char *status_text(int status)
{
	switch (status) {
	case RDS_RDMA_REMOTE_ERROR:
		return "the peer refused the access";
	case RDS_RDMA_CANCELED:
		return "it was cancelled";
	case RDS_RDMA_DROPPED:
		return "the connection broke";
	case RDS_RDMA_OTHER_ERROR:
		return "another error";
	default:
		return "unknown";
	}
}

/* Return NULL unless a transfer with this token is under way. */
static struct link *token_link(const struct worker *worker, u64 token)
{
	u64 index = token >> TOKEN_SEQ_BITS, seq = token & TOKEN_SEQ_MASK;
	const struct slot *slot;

	if (!opts.rdma || index >= worker->nr_links)
		return NULL;
	slot = slot_of(&worker->links[index], seq);
	if (slot->seq != seq || (slot->state != SLOT_FETCHING && slot->state != SLOT_REPLYING))
		return NULL;
	return &worker->links[index];
}

void transfer_take_status(struct worker *worker, const struct rds_rdma_notify *notify)
{
	struct link *link = token_link(worker, notify->user_token);
	u64 seq = notify->user_token & TOKEN_SEQ_MASK;
	bool fetch, write;

	if (!link) {
		check_fault(worker, &worker->addr, "RDMA status %d has the unknown token %#llx",
			    notify->status, notify->user_token);
		worker->tally[UNEXPECTED]++;
		return;
	}
	fetch = slot_of(link, seq)->state == SLOT_FETCHING;
	write = !fetch && opts.rdma & RDMA_WRITE;
	if (notify->status) {
		check_fault(worker, &link->peer, "RDMA %s %llu failed with status %d: %s",
			    opts.rdma == RDMA_ATOMIC ? "atomic" : write ? "WRITE" : "READ", seq,
			    notify->status, status_text(notify->status));
		worker->tally[RDMA_FAILED]++;
		return;
	}
	if (write)
		worker->tally[RDMA_BYTES_SENT] += payload_size(&link->rdma.write, seq);
	else if (opts.rdma == RDMA_ATOMIC)
		atomic_check_old(worker, link, seq);
	else
		slot_check(worker, link, seq, RDMA_READ);
	slot_of(link, seq)->state = fetch ? SLOT_FETCHED : SLOT_IDLE;
	link->rdma.settled += !fetch;
}
