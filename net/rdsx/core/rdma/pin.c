// SPDX-License-Identifier: GPL-2.0
/* Pinning a user's memory, within RLIMIT_MEMLOCK, and copying to and from it. */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/uio.h>

#include "rdma.h"

static unsigned int rdsx_vec_pages(const struct rds_iovec *vec)
{
	return DIV_ROUND_UP(offset_in_page(vec->addr) + vec->bytes, PAGE_SIZE);
}

/* Pages are charged to pinned_vm, the counter that the process's own verbs MRs also use. */
static bool rdsx_pin_charge(unsigned int pages)
{
	if (atomic64_add_return(pages, &current->mm->pinned_vm) <=
	    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT || capable(CAP_IPC_LOCK))
		return true;
	atomic64_sub(pages, &current->mm->pinned_vm);
	return false;
}

/* Return: how many of the @left pages at @pages are consecutive pages of one folio. */
static unsigned int rdsx_pin_run(struct page **pages, unsigned int left)
{
	struct folio *folio = page_folio(pages[0]);
	unsigned long pfn = page_to_pfn(pages[0]);
	unsigned int n = 1;

	left = min_t(unsigned long, left, folio_pfn(folio) + folio_nr_pages(folio) - pfn);
	while (n < left && page_to_pfn(pages[n]) == pfn + n)
		n++;
	return n;
}

/* @pages is room for those of @vec. */
static int rdsx_pin_vec(struct rdsx_pinned *memory, const struct rds_iovec *vec,
			struct page **pages)
{
	unsigned int flags = FOLL_LONGTERM | (memory->writable ? FOLL_WRITE : 0);
	struct rds_iovec left = *vec;

	if (vec->addr != (unsigned long)vec->addr || vec->addr + vec->bytes < vec->addr)
		return -EFAULT;
	while (left.bytes) {
		int i, n, count;

		count = pin_user_pages_fast(left.addr & PAGE_MASK, rdsx_vec_pages(&left), flags,
					    pages);
		if (count <= 0)
			return count ?: -EFAULT;
		for (i = 0; i < count; i += n) {
			u32 len, offset = offset_in_page(left.addr);

			n = rdsx_pin_run(pages + i, count - i);
			len = min_t(u32, left.bytes, n * PAGE_SIZE - offset);
			sg_set_page(&memory->sg[memory->count++], pages[i], len, offset);
			memory->bytes += len;
			left.addr += len;
			left.bytes -= len;
		}
	}
	return 0;
}

/* The caller has bounded the number and sizes of @vecs, and checked that none is empty. */
int rdsx_pin(struct rdsx_sock_rdma *rdma, struct rdsx_pinned *memory, const struct rds_iovec *vecs,
	     unsigned int nr_vecs, bool writable)
{
	unsigned int i, pages = 0;
	int err = 0;

	if (!can_do_mlock())
		return -EPERM;
	for (i = 0; i < nr_vecs; i++)
		pages += rdsx_vec_pages(&vecs[i]);
	if (!rdsx_pin_charge(pages)) {
		/*
		 * An ACK reports an operation's status before the work item unpins its
		 * pages, so the user may rightly believe that there is room.
		 */
		flush_work(&rdma->work);
		if (!rdsx_pin_charge(pages))
			return -ENOMEM;
	}
	mmgrab(current->mm);
	*memory = (struct rdsx_pinned) {
		/* The array for pin_user_pages_fast() follows the scatterlist. */
		.sg = kvmalloc_array(pages, sizeof(*memory->sg) + sizeof(struct page *),
				     GFP_KERNEL_ACCOUNT),
		.writable = writable,
		.mm = current->mm,
		.charged = pages,
	};
	if (memory->sg)
		sg_init_table(memory->sg, pages);
	else
		err = -ENOMEM;
	for (i = 0; i < nr_vecs && !err; i++)
		err = rdsx_pin_vec(memory, &vecs[i], (struct page **)(memory->sg + pages));
	if (err)
		rdsx_unpin(memory);
	return err;
}

/*
 * Splits the entries of @memory, which is not mapped, so that the pages of each add up to at most
 * @max bytes, or are one page. This function does not sleep.
 */
void rdsx_pinned_split(struct rdsx_pinned *memory, size_t max)
{
	unsigned int from, to = 0;

	max = clamp_t(size_t, max & PAGE_MASK, PAGE_SIZE, RDSX_MR_MAX_BYTES);
	for (from = 0; from < memory->count; from++)
		to += DIV_ROUND_UP(memory->sg[from].offset + memory->sg[from].length, max);
	/* From the end, so that no entry is overwritten before its turn. */
	for (memory->count = to; to != from;) {
		struct scatterlist *sg = &memory->sg[--from];
		u32 first = sg->offset, end = first + sg->length;
		unsigned long pfn = page_to_pfn(sg_page(sg));

		while (end) {
			u32 start = rounddown(end - 1, max), offset = start ? 0 : first;

			sg_set_page(&memory->sg[--to], pfn_to_page(pfn + PHYS_PFN(start)),
				    end - start - offset, offset);
			end = start;
		}
	}
}
EXPORT_SYMBOL_GPL(rdsx_pinned_split);

/* This is a no-op if @memory is not pinned. */
void rdsx_unpin(struct rdsx_pinned *memory)
{
	struct scatterlist *sg;
	unsigned int i;

	might_sleep();
	if (!memory->mm)
		return;
	for_each_sg(memory->sg, sg, memory->count, i)
		unpin_user_page_range_dirty_lock(sg_page(sg), PFN_UP(sg->offset + sg->length),
						 memory->writable);
	kvfree(memory->sg);
	atomic64_sub(memory->charged, &memory->mm->pinned_vm);
	mmdrop(memory->mm);
	memset(memory, 0, sizeof(*memory));
}

/*
 * Copies a whole payload to or from @memory, which has that many bytes after @offset.
 *
 * Return: 0, or -ENOMEM with @memory unchanged.
 */
int rdsx_pinned_copy(const struct rdsx_pinned *memory, u32 offset, struct rdsx_dgram *dgram,
		     bool to_dgram)
{
	struct bio_vec *vecs = kvmalloc_array(memory->count, sizeof(*vecs), GFP_KERNEL);
	struct iov_iter iter;
	unsigned int i;
	int err;

	if (!vecs)
		return -ENOMEM;
	for (i = 0; i < memory->count; i++)
		vecs[i] = (struct bio_vec) {
			.bv_page = sg_page(&memory->sg[i]),
			.bv_offset = memory->sg[i].offset,
			.bv_len = memory->sg[i].length,
		};
	iov_iter_bvec(&iter, to_dgram ? ITER_SOURCE : ITER_DEST, vecs, i, memory->bytes);
	iov_iter_advance(&iter, offset);
	err = to_dgram ? rdsx_dgram_from_user(dgram, &iter) :
			 rdsx_dgram_to_user(dgram, &iter, dgram->hdr.len);
	kvfree(vecs);
	return err;
}
