// SPDX-License-Identifier: GPL-2.0
/*
 * The atomic mode. The client puts a value in the word that it offers, and the
 * server changes it. The server checks the old value, and the client the new.
 */
#include <stdint.h>

#include "rdma.h"

/* Requests take these in turn. */
enum operation { ADD, SWAP, FAILING_SWAP, NR_OPERATIONS };

static u64 *word_of(const struct link *link, u64 seq)
{
	return (u64 *)(slot_of(link, seq)->buffer + slot_span(link, seq).offset);
}

static u64 old_value(const struct link *link, u64 seq)
{
	return mix(link->rdma.read.stamp_key, seq);
}

static u64 new_value(const struct link *link, u64 seq)
{
	return mix(link->rdma.write.stamp_key, seq);
}

static void check_word(struct worker *worker, const struct link *link, u64 seq, const char *verb,
		       u64 expected)
{
	u64 found = *word_of(link, seq);

	if (found == expected)
		return;
	check_fault(worker, &link->peer, "RDMA atomic %llu, a %s, %s %#llx instead of %#llx", seq,
		    seq % NR_OPERATIONS == ADD ? "fetch-and-add" : "compare-and-swap", verb, found,
		    expected);
	worker->tally[RDMA_CORRUPTED]++;
}

void atomic_fill(const struct link *link, u64 seq)
{
	*word_of(link, seq) = old_value(link, seq) ^ (seq == opts.spoil);
}

void atomic_check_new(struct worker *worker, const struct link *link, u64 seq)
{
	bool kept = seq % NR_OPERATIONS == FAILING_SWAP;

	check_word(worker, link, seq, "left", kept ? old_value(link, seq) : new_value(link, seq));
}

void atomic_attach(const struct link *link, u64 seq, u64 token, struct attachment *attachment)
{
	u64 old = old_value(link, seq), new = new_value(link, seq) ^ (seq == opts.spoil);
	struct rds_atomic_args args = {
		.cookie		= slot_of(link, seq)->cookie,
		.local_addr	= (uintptr_t)word_of(link, seq),
		.remote_addr	= slot_region_offset(link, seq),
		.flags		= RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE,
		.user_token	= token,
	};

	if (seq % NR_OPERATIONS == ADD) {
		args.fadd.add = new - old;
		attach(attachment, RDS_CMSG_ATOMIC_FADD, &args, sizeof(args));
		return;
	}
	args.cswp.compare = seq % NR_OPERATIONS == SWAP ? old : ~old;
	args.cswp.swap = new;
	attach(attachment, RDS_CMSG_ATOMIC_CSWP, &args, sizeof(args));
}

void atomic_check_old(struct worker *worker, const struct link *link, u64 seq)
{
	worker->tally[RDMA_BYTES_RECEIVED] += ATOMIC_SIZE;
	check_word(worker, link, seq, "fetched", old_value(link, seq));
}
