// SPDX-License-Identifier: GPL-2.0
/* The memory of RDMA transactions, at both ends, and the check of what lands in it. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rdma.h"

/* Some devices take no region over 256 pages, so by default 1 MiB starts on one. */
size_t slot_size(void)
{
	if (opts.offset != NEVER)
		return opts.rdma_size.max + opts.offset;
	return min_u64(opts.rdma_size.max + OFFSETS, RDS_DATAGRAM_MAX);
}

static size_t slot_stride(void)
{
	size_t page = sysconf(_SC_PAGESIZE);

	return (slot_size() + page - 1) / page * page;
}

/* Without --offset, the span starts anywhere in the first page that leaves it room. */
struct span slot_span(const struct link *link, u64 seq)
{
	struct span span;

	span.length = max_u64(payload_size(&link->rdma.read, seq),
			      payload_size(&link->rdma.write, seq));
	if (opts.offset != NEVER)
		span.offset = opts.offset;
	else
		span.offset = mix(~link->rdma.read.key, seq) %
			      min_u64(OFFSETS, slot_size() - span.length + 1);
	if (opts.rdma == RDMA_ATOMIC)
		span.offset -= span.offset % ATOMIC_SIZE;
	return span;
}

/* Where the span starts in its region. A region for one use is the span itself. */
u32 slot_region_offset(const struct link *link, u64 seq)
{
	return opts.reuse_regions ? slot_span(link, seq).offset : 0;
}

/* Put what @stream has for request @seq in its span, and return where that starts. */
char *slot_fill(const struct link *link, u64 seq, const struct stream *stream)
{
	char *to = slot_of(link, seq)->buffer + slot_span(link, seq).offset;
	struct iovec iov[2];
	u64 stamp;
	u32 size = payload_build(stream, seq, &stamp, iov);

	memcpy(mempcpy(to, iov[0].iov_base, iov[0].iov_len), iov[1].iov_base, iov[1].iov_len);
	if (seq == opts.spoil && size)
		to[size - 1] ^= 1;
	return to;
}

/* @kind is RDMA_READ or RDMA_WRITE. */
void slot_check(struct worker *worker, const struct link *link, u64 seq, enum rdma_mode kind)
{
	const struct stream *stream = kind == RDMA_READ ? &link->rdma.read : &link->rdma.write;
	const char *data = slot_of(link, seq)->buffer + slot_span(link, seq).offset;
	u32 size = payload_size(stream, seq);

	worker->tally[kind == RDMA_READ ? RDMA_READS : RDMA_WRITES]++;
	worker->tally[RDMA_BYTES_RECEIVED] += size;
	if (payload_matches(stream, seq, data, size))
		return;
	check_fault(worker, &link->peer, "RDMA %s %llu is corrupt from byte %zu of %u",
		    kind == RDMA_READ ? "READ" : "WRITE", seq,
		    payload_difference(stream, seq, data, size), size);
	worker->tally[RDMA_CORRUPTED]++;
}

void attach(struct attachment *attachment, int type, const void *data, size_t size)
{
	attachment->size = rds_put_cmsg(&attachment->control, type, data, size);
}

/* An atomic counts as a READ of its old value. */
static bool mode_has(enum rdma_mode kind)
{
	return opts.rdma == RDMA_ATOMIC ? kind == RDMA_READ : opts.rdma & kind;
}

/* Unrelated to the datagrams of @base. A kind that the mode lacks is always empty. */
static struct stream derive_stream(const struct stream *base, enum rdma_mode kind)
{
	return (struct stream){
		.key		= mix(base->key, ~(u64)kind),
		.stamp_key	= mix(base->stamp_key, ~(u64)kind),
		.size		= mode_has(kind) ? opts.rdma_size : (struct range){},
	};
}

/* A server writes straight from the pattern, unless --offset places its buffers. */
static bool needs_buffers(const struct worker *worker)
{
	return worker->is_sender || mode_has(RDMA_READ) || opts.offset != NEVER;
}

static char *map_buffers(void)
{
	u64 size = 0, memory = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	char *buffers;
	size_t i;

	for (i = 0; i < nr_workers; i++)
		if (needs_buffers(&workers[i]))
			size += (u64)workers[i].nr_links * opts.depth * slot_stride();
	/* Pinned pages cannot be swapped, so the alternative is the OOM killer. */
	if (size > memory / 2)
		die_setup("buffer_limit",
			  "RDMA buffers of %llu MiB are over half of memory; lower --depth or --rdma-size",
			  size >> 20);
	buffers = mmap(NULL, size ?: 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffers == MAP_FAILED)
		die_errno("cannot map the RDMA buffers");
	return buffers;
}

static void create_on_link(const struct worker *worker, struct link *link, char **buffers)
{
	const struct stream *requests = worker->is_sender ? &link->out : &link->in;
	u32 i;

	link->rdma.read = derive_stream(requests, RDMA_READ);
	link->rdma.write = derive_stream(requests, RDMA_WRITE);
	link->rdma.slots = xcalloc(opts.depth, sizeof(struct slot));
	for (i = 0; needs_buffers(worker) && i < opts.depth; i++) {
		link->rdma.slots[i].buffer = *buffers;
		*buffers += slot_stride();
	}
}

/* For every link of this process. */
void slots_create(void)
{
	char *buffers = map_buffers();
	size_t w, i;

	for (w = 0; w < nr_workers; w++) {
		for (i = 0; i < workers[w].nr_links; i++)
			create_on_link(&workers[w], &workers[w].links[i], &buffers);
		if (workers[w].is_sender && opts.reuse_regions)
			regions_create(&workers[w]);
	}
}
