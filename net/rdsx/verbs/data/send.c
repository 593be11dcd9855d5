// SPDX-License-Identifier: GPL-2.0
/*
 * The poster and its ring.
 *
 * Whoever has a reason to send kicks. If nobody is posting, the kicker becomes
 * the poster; otherwise the poster runs once more. So nobody waits for a turn,
 * and no reason is overlooked (C7).
 */
#include "data.h"

/* Frames for one doorbell. */
#define RDSX_BATCH_MAX		16
/* Chains that a kicker posts before it leaves the rest to the work item. */
#define RDSX_BATCH_BUDGET	32

static struct rdsx_slot *rdsx_verbs_slot_at(struct rdsx_sender *tx, u32 index)
{
	return &tx->slots[index & tx->mask];
}

/* A completion stands for every request before it, too. */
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
	/* Pairs with the acquire in rdsx_verbs_send_next_batch(). */
	smp_store_release(&vl->tx.tail, tail);
	rdsx_verbs_send_kick(vl);
}

/* Takes the credits of a chain, and puts the grant and the ACK in its headers. */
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
 * A completion costs an interrupt, so ask for one only to learn something: that
 * slots are free, that memory can be released, or that a bundle may leave.
 */
static void rdsx_verbs_send_post(struct rdsx_verbs_link *vl, const struct rdsx_send_batch *batch)
{
	struct rdsx_sender *tx = &vl->tx;
	struct rdsx_slot *first = rdsx_verbs_slot_at(tx, tx->head), *slot;
	bool signal = batch->signal || tx->signal_batches;
	bool signal_large = vl->vt->fabric->reads_after_completion;
	u32 index = tx->head, end = index + batch->count;
	unsigned int grant;
	u64 ack;

	tx->head = end;
	if (!rdsx_verbs_send_take_credits(vl, batch->count, &ack, &grant)) {
		rdsx_verbs_fail(vl, RDSX_REASON_INTERNAL);
		return;
	}
	/* On the last frame, which is the one that may have had the last credit (C3). */
	slot = rdsx_verbs_slot_at(tx, end - 1);
	slot->header->credit = grant;
	slot->header->hints = rdsx_verbs_send_hints(vl);

	while (index != end) {
		slot = rdsx_verbs_slot_at(tx, index++);
		slot->wr.next = index == end ? NULL : &rdsx_verbs_slot_at(tx, index)->wr;
		rdsx_verbs_slot_finish(vl, slot, ack);
		signal |= slot->wr.num_sge > 1 || slot->nr_dgrams;
		if ((signal && index == end) || index - tx->signalled >= tx->max_unsignalled ||
		    (signal_large && slot->bytes >= PAGE_SIZE)) {
			slot->wr.send_flags |= IB_SEND_SIGNALED;
			tx->signalled = index;
		}
	}

	rdsx_verbs_count(vl, TX_DOORBELLS);
	rdsx_verbs_count_add(vl, TX_FRAMES, batch->count);
	if (unlikely(ib_post_send(vl->qp, &first->wr, NULL)))
		rdsx_verbs_fail(vl, RDSX_REASON_IO_ERROR);
}

/* The completion or the grant that ends this will kick, so new datagrams need not. */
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

/* Return: whether there may be more to post. */
static bool rdsx_verbs_send_next_batch(struct rdsx_verbs_link *vl)
{
	struct rdsx_sender *tx = &vl->tx;
	/* Pairs with the release in rdsx_verbs_send_done(). */
	u32 tail = smp_load_acquire(&tx->tail);
	struct rdsx_send_batch batch = { .may_coalesce = tx->signalled != tail };
	u32 slots = tx->size - (tx->head - tail), room = min_t(u32, slots, RDSX_BATCH_MAX);

	lockdep_assert_held(&tx->lock);
	if (unlikely(tx->sq_stopped))
		return false;
	if (vl->link.rdsx_peer)
		room = min(room, rdsx_credit_usable(&vl->credit));
	if (!room) {
		rdsx_verbs_send_blocked(vl, !slots);
		return false;
	}
	if (unlikely(tx->throttled)) {
		tx->throttled = false;
		rdsx_tx_throttle(&vl->link, false);
	}

	while (batch.count < room &&
	       rdsx_verbs_frame_build(vl, rdsx_verbs_slot_at(tx, tx->head + batch.count), &batch))
		batch.count++;
	if (batch.count)
		rdsx_verbs_send_post(vl, &batch);
	return batch.count == room || rdsx_credit_ack_due(&vl->credit);
}

/* For a link that has been up. Process context or a softirq, with none of its locks held. */
void rdsx_verbs_send_kick(struct rdsx_verbs_link *vl)
{
	struct rdsx_sender *tx = &vl->tx;
	int budget = RDSX_BATCH_BUDGET;
	bool more;

	set_bit(RDSX_DUE_RUN, &tx->due);
	/* Either we get the lock, or its holder sees the bit after unlocking. */
	smp_mb__after_atomic();
	while (spin_trylock_bh(&tx->lock)) {
		test_and_clear_bit(RDSX_DUE_RUN, &tx->due);
		do {
			more = !rdsx_link_failed(&vl->link) && rdsx_verbs_send_next_batch(vl);
		} while (--budget > 0 && more);
		/* Under the lock, a link that has not failed still has its connection. */
		if (budget <= 0 && !rdsx_link_failed(&vl->link))
			rdsx_link_wake(&vl->link);
		spin_unlock_bh(&tx->lock);

		/* Pairs with the barrier above. */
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

	/* So that a full ring always has a completion coming. */
	tx->max_unsignalled = min(vl->settings.max_unsignaled_wr, tx->size / 2);
	tx->mask = count - 1;
	tx->slots = kvcalloc(count, sizeof(*tx->slots), GFP_KERNEL);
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
	if (tx->dgram)
		rdsx_dgram_put(tx->dgram);
}
