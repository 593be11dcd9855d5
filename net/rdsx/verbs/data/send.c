// SPDX-License-Identifier: GPL-2.0
/*
 * The transmit context, and the ring of send slots.
 *
 * Whoever has a reason to send calls rdsx_verbs_send_kick(). If tx.lock is free, the caller
 * becomes the transmit context; otherwise the lock's holder runs once more. So no caller
 * waits for the lock, and no reason to send is overlooked (C7).
 */
#include "data.h"

/* The most frames in one batch, which takes one doorbell. */
#define RDSX_BATCH_MAX		16
/* The batches that one kick posts before it leaves the rest to the work item. */
#define RDSX_BATCH_BUDGET	32
/* A batch can take a millisecond to encrypt, and softirqs are off meanwhile. */
#define RDSX_ENCRYPT_BUDGET	3

static struct rdsx_slot *rdsx_verbs_slot_at(struct rdsx_sender *tx, u32 index)
{
	return &tx->slots[index & tx->mask];
}

/* A send completion also completes the unsignalled WRs before it. */
static void rdsx_verbs_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_slot *slot, *last = container_of(wc->wr_cqe, struct rdsx_slot, cqe);
	struct rdsx_verbs_link *vl = cq->cq_context;
	u32 tail = vl->tx.tail;

	if (unlikely(wc->status != IB_WC_SUCCESS))
		rdsx_verbs_wc_error(vl, wc);
	/* Completions of a failing QP need not be in order. Teardown frees the rest. */
	if (unlikely(rdsx_link_failed(&vl->link)))
		return;

	rdsx_verbs_count(vl, TX_CQ_EVENT);
	do {
		slot = rdsx_verbs_slot_at(&vl->tx, tail++);
		rdsx_verbs_slot_release(vl, slot);
	} while (slot != last);
	/*
	 * The transmit context refills a slot as soon as it sees the tail pass it, and this
	 * handler does not hold tx.lock. The release pairs with the acquire in
	 * rdsx_verbs_send_next_batch(), so that a slot is not refilled while it is being
	 * released.
	 */
	smp_store_release(&vl->tx.tail, tail);
}

/* Takes the credits for a batch, and returns the ACK and the grant that it must carry. */
static bool rdsx_verbs_send_take_credits(struct rdsx_verbs_link *vl, u32 count, u64 *ack,
					 unsigned int *grant)
{
	unsigned int grabbed = 0;

	if (vl->link.rdsx_peer &&
	    WARN_ON_ONCE(rdsx_credit_grab(&vl->credit, count, &grabbed) < count))
		return false;
	rdsx_verbs_hook_after_grab(vl);

	*grant = grabbed;
	*ack = rdsx_credit_take_ack(&vl->credit, grant);
	if (vl->link.rdsx_peer)
		rdsx_verbs_trace_credit(vl, spend, count);
	if (*grant) {
		rdsx_verbs_count_add(vl, TX_CREDITS_GRANTED, *grant);
		rdsx_verbs_trace_credit(vl, grant, *grant);
	}
	if (*grant > grabbed)
		rdsx_verbs_count(vl, TX_REFETCH_FOUND);
	return true;
}

static u8 rdsx_verbs_send_hints(struct rdsx_verbs_link *vl)
{
	u8 hints;

	if (!vl->link.rdsx_peer)
		return 0;
	hints = vl->tx.dgram ? 0 : rdsx_tx_hints(&vl->link);
	if (hints)
		return hints;
	return rdsx_credit_send(&vl->credit) <= 1 ? RDSX_HINT_STARVED : 0;
}

/*
 * Posts a batch. A completion costs an interrupt, so a WR is signalled only to learn
 * something: that slots are free, or that memory can be released.
 */
static void rdsx_verbs_send_post(struct rdsx_verbs_link *vl, u32 count)
{
	struct rdsx_sender *tx = &vl->tx;
	struct rdsx_slot *first = rdsx_verbs_slot_at(tx, tx->head), *slot;
	bool signal = false;
	bool signal_large = vl->vt->fabric->reads_after_completion;
	u32 index = tx->head, end = index + count;
	unsigned int grant;
	u64 ack;

	tx->head = end;
	if (!rdsx_verbs_send_take_credits(vl, count, &ack, &grant)) {
		rdsx_verbs_fail(vl, RDSX_REASON_INTERNAL);
		return;
	}
	/* The grant goes on the last frame, which may have taken the last credit (C3). */
	slot = rdsx_verbs_slot_at(tx, end - 1);
	slot->header->credit = grant;
	slot->header->hints = rdsx_verbs_send_hints(vl) | rdsx_verbs_grant_hint(vl);

	while (index != end) {
		slot = rdsx_verbs_slot_at(tx, index++);
		slot->wr.next = index == end ? NULL : &rdsx_verbs_slot_at(tx, index)->wr;
		slot->header->ack = cpu_to_be64(ack);
		if (rdsx_link_encrypted(&vl->link))
			rdsx_verbs_encrypt(vl, slot);
		else
			rdsx_header_checksum(slot->header);
		rdsx_verbs_slot_finish(vl, slot);
		tx->bytes += slot->bytes - sizeof(*slot->header);
		signal |= slot->wr.num_sge > 1 || slot->nr_dgrams;
		if ((signal && index == end) || index - tx->signalled >= tx->max_unsignalled ||
		    (signal_large && slot->bytes >= PAGE_SIZE)) {
			slot->wr.send_flags |= IB_SEND_SIGNALED;
			tx->signalled = index;
		}
	}

	/* An encrypted frame is mapped only now, and may be incomplete. */
	if (rdsx_link_encrypted(&vl->link) && rdsx_link_failed(&vl->link))
		return;
	rdsx_verbs_count(vl, TX_DOORBELLS);
	rdsx_verbs_count_add(vl, TX_FRAMES, count);
	rdsx_verbs_post_send(vl, &first->wr);
}

/* The completion or grant that unblocks the link will kick it, so new datagrams need not. */
static void rdsx_verbs_send_blocked(struct rdsx_verbs_link *vl, bool ring_full)
{
	if (vl->tx.throttled || !(vl->tx.dgram || rdsx_tx_backlog(&vl->link)))
		return;
	vl->tx.throttled = true;
	rdsx_tx_throttle(&vl->link, true);
	rdsx_tx_hold(&vl->link, SIZE_MAX);
	if (ring_full)
		rdsx_verbs_count(vl, TX_RING_FULL);
	else
		rdsx_verbs_count(vl, TX_THROTTLE);
}

static bool rdsx_verbs_send_build(struct rdsx_verbs_link *vl, struct rdsx_slot *slot, bool first)
{
	if (!rdsx_link_encrypted(&vl->link))
		return rdsx_verbs_frame_build(vl, slot, first);
	if (!rdsx_verbs_encrypt_begin(vl, slot) || !rdsx_verbs_frame_build(vl, slot, first))
		return false;
	rdsx_verbs_encrypt_commit(vl, slot);
	return true;
}

/* Return: whether there may be more to post. */
static bool rdsx_verbs_send_next_batch(struct rdsx_verbs_link *vl)
{
	struct rdsx_sender *tx = &vl->tx;
	/* Pairs with the release in rdsx_verbs_send_done(). */
	u32 tail = smp_load_acquire(&tx->tail);
	u32 slots = tx->size - (tx->head - tail), room = min_t(u32, slots, RDSX_BATCH_MAX);
	u32 count = 0;

	lockdep_assert_held(&tx->lock);
	rdsx_verbs_rw_run(vl);
	if (vl->link.rdsx_peer)
		room = min(room, rdsx_credit_usable(&vl->credit));
	if (!room) {
		rdsx_verbs_send_blocked(vl, !slots);
		return false;
	}
	if (rdsx_link_encrypted(&vl->link) && !rdsx_verbs_encrypt_reserve(vl))
		return false;
	WRITE_ONCE(tx->max_payload, rdsx_verbs_frame_room(vl));
	if (unlikely(tx->throttled)) {
		tx->throttled = false;
		rdsx_tx_throttle(&vl->link, false);
	}

	while (count < room &&
	       rdsx_verbs_send_build(vl, rdsx_verbs_slot_at(tx, tx->head + count), !count))
		count++;
	if (count)
		rdsx_verbs_send_post(vl, count);
	return count == room || rdsx_credit_ack_due(&vl->credit) ||
	       (!vl->rw.dgram && rdsx_tx_rdma_due(&vl->link));
}

/*
 * Sends whatever is due. The link must have been up. The caller runs in process context or a
 * softirq, and holds none of the link's locks.
 */
void rdsx_verbs_send_kick(struct rdsx_verbs_link *vl)
{
	int budget = rdsx_link_encrypted(&vl->link) ? RDSX_ENCRYPT_BUDGET : RDSX_BATCH_BUDGET;
	struct rdsx_sender *tx = &vl->tx;
	bool more;

	/*
	 * The caller has stored its reason to send, and set_bit() orders nothing. Without this
	 * barrier the holder of the lock could clear the bit and still miss the reason. It pairs
	 * with the one that test_and_clear_bit() implies.
	 */
	smp_mb__before_atomic();
	set_bit(RDSX_DUE_RUN, &tx->due);
	/*
	 * A caller sets RDSX_DUE_RUN and then tries the lock, while the holder unlocks and
	 * then tests the bit. If either pair were reordered, the trylock could fail and the
	 * holder miss the bit, and nobody would send. This barrier and the smp_mb() below
	 * ensure that either the caller gets the lock, or the holder sees the bit.
	 */
	smp_mb__after_atomic();
	while (spin_trylock_bh(&tx->lock)) {
		test_and_clear_bit(RDSX_DUE_RUN, &tx->due);
		do {
			more = !rdsx_link_failed(&vl->link) && rdsx_verbs_send_next_batch(vl);
		} while (--budget > 0 && more);
		/* rdsx_verbs_stop() waits for tx.lock, so an unfailed link has its connection. */
		if (budget <= 0 && !rdsx_link_failed(&vl->link))
			rdsx_link_wake(&vl->link);
		spin_unlock_bh(&tx->lock);

		/* Orders the unlock before the test. Pairs with smp_mb__after_atomic() above. */
		smp_mb();
		if (!test_bit(RDSX_DUE_RUN, &tx->due) || (budget <= 0 && more))
			break;
	}
}

int rdsx_verbs_send_init(struct rdsx_verbs_link *vl)
{
	struct rdsx_sender *tx = &vl->tx;
	u32 i, count = roundup_pow_of_two(tx->size);
	int err = 0;

	/* This bound ensures that a full ring always has a signalled WR in it. */
	tx->max_unsignalled = min(vl->settings.max_unsignaled_wr, tx->size / 2);
	tx->mask = count - 1;
	tx->slots = kvzalloc_node(count * sizeof(*tx->slots), GFP_KERNEL,
				  ibdev_to_node(vl->dev->ib_dev));
	if (!tx->slots)
		return -ENOMEM;
	for (i = 0; i < count && !err; i++) {
		tx->slots[i].cqe.done = rdsx_verbs_send_done;
		err = rdsx_verbs_slot_init(vl, &tx->slots[i]);
	}
	return err;
}

void rdsx_verbs_send_exit(struct rdsx_verbs_link *vl)
{
	struct rdsx_sender *tx = &vl->tx;
	u32 i;

	if (!tx->slots)
		return;
	for (i = 0; i <= tx->mask && tx->slots[i].header; i++)
		rdsx_verbs_slot_exit(vl, &tx->slots[i]);
	kvfree(tx->slots);
	if (tx->frag.page)
		put_page(tx->frag.page);
	if (tx->dgram)
		rdsx_dgram_put(tx->dgram);
}
