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

static int rdsx_pin_vec(struct rdsx_pinned *memory, const struct rds_iovec *vec)
{
	unsigned int flags = FOLL_LONGTERM | (memory->writable ? FOLL_WRITE : 0);
	struct rds_iovec left = *vec;
	struct page *pages[32];

	if (vec->addr != (unsigned long)vec->addr || vec->addr + vec->bytes < vec->addr)
		return -EFAULT;
	while (left.bytes) {
		int i, count = min_t(unsigned int, rdsx_vec_pages(&left), ARRAY_SIZE(pages));

		count = pin_user_pages_fast(left.addr & PAGE_MASK, count, flags, pages);
		if (count <= 0)
			return count ?: -EFAULT;
		for (i = 0; i < count; i++) {
			u32 offset = offset_in_page(left.addr);
			u32 len = min_t(u32, left.bytes, PAGE_SIZE - offset);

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
		.sg = kvmalloc_array(pages, sizeof(*memory->sg), GFP_KERNEL_ACCOUNT),
		.writable = writable,
		.mm = current->mm,
		.charged = pages,
	};
	if (memory->sg)
		sg_init_table(memory->sg, pages);
	else
		err = -ENOMEM;
	for (i = 0; i < nr_vecs && !err; i++)
		err = rdsx_pin_vec(memory, &vecs[i]);
	if (err)
		rdsx_unpin(memory);
	return err;
}

/* Return: how many of the @left entries at @sg are consecutive pages of one folio. */
static unsigned int rdsx_pin_range(struct scatterlist *sg, unsigned int left)
{
	struct page *first = sg_page(sg);
	unsigned int n = 1;

	while (n < left && sg_page(&sg[n]) == first + n &&
	       page_folio(first + n) == page_folio(first))
		n++;
	return n;
}

/* This is a no-op if @memory is not pinned. */
void rdsx_unpin(struct rdsx_pinned *memory)
{
	unsigned int i, n;

	might_sleep();
	if (!memory->mm)
		return;
	for (i = 0; i < memory->count; i += n) {
		n = rdsx_pin_range(&memory->sg[i], memory->count - i);
		unpin_user_page_range_dirty_lock(sg_page(&memory->sg[i]), n, memory->writable);
	}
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
