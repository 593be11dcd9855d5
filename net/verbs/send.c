// SPDX-License-Identifier: GPL-2.0
/*
 * The poster and its ring.
 *
 * Whoever has a reason to send kicks. If nobody is posting, the kicker becomes
 * the poster; otherwise the poster runs once more. So nobody waits for a turn,
 * and no reason is overlooked (C7).
 */
#include "hooks.h"

/* Frames for one doorbell. */
#define RDSX_CHAIN_MAX		16
/* Chains that a kicker posts before it leaves the rest to the work item. */
#define RDSX_CHAIN_BUDGET	32

static struct rdsx_slot *rdsx_slot_at(struct rdsx_sender *tx, u32 index)
{
	return &tx->slots[index & tx->mask];
}

/* A completion stands for every request before it, too. */
static void rdsx_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdsx_slot *slot, *last = container_of(wc->wr_cqe, struct rdsx_slot, cqe);
	struct rdsx_qp *qp = cq->cq_context;
	u32 tail = qp->tx.tail;

	if (unlikely(wc->status != IB_WC_SUCCESS))
		rdsx_qp_completion_failed(qp, wc);
	/* Completions of a failing QP need not be in order. Teardown frees the rest. */
	if (unlikely(rdsx_link_failed(&qp->link)))
		return;

	rdsx_qp_count(qp, TX_CQ_EVENT);
	do {
		slot = rdsx_slot_at(&qp->tx, tail++);
		rdsx_slot_release(qp, slot);
	} while (slot != last);
	/* Pairs with the acquire in rdsx_send_chain(). */
	smp_store_release(&qp->tx.tail, tail);
	rdsx_send_kick(qp);
}

/* Takes the credits of a chain, and puts the grant and the ACK in its headers. */
static bool rdsx_send_pay(struct rdsx_qp *qp, u32 count, u64 *ack, unsigned int *grant)
{
	unsigned int grabbed = 0;

	if (qp->link.native && WARN_ON_ONCE(rdsx_credit_grab(&qp->credit, count, &grabbed) < count))
		return false;
	rdsx_hook_after_grab(qp);

	*grant = grabbed;
	*ack = rdsx_credit_take_ack(&qp->credit, grant);
	if (qp->link.native)
		rdsx_qp_trace_credit(qp, spend, count);
	if (*grant) {
		rdsx_qp_count_add(qp, TX_CREDITS_GRANTED, *grant);
		rdsx_qp_trace_credit(qp, grant, *grant);
	}
	if (*grant > grabbed)
		rdsx_qp_count(qp, TX_REFETCH_FOUND);
	return true;
}

static u8 rdsx_send_hints(struct rdsx_qp *qp)
{
	if (!qp->link.native)
		return 0;
	if (!qp->tx.dgram && rdsx_tx_settled(&qp->link))
		return RDSX_HINT_SETTLED;
	return rdsx_credit_send(&qp->credit) <= 1 ? RDSX_HINT_STARVED : 0;
}

/*
 * A completion costs an interrupt, so ask for one only to learn something: that
 * slots are free, that memory can be released, or that a bundle may leave.
 */
static void rdsx_send_post(struct rdsx_qp *qp, const struct rdsx_chain *chain)
{
	struct rdsx_sender *tx = &qp->tx;
	struct rdsx_slot *first = rdsx_slot_at(tx, tx->head), *slot;
	bool signal = chain->signal || tx->signal_chains;
	bool lends = qp->engine->fabric->lends_buffers;
	u32 index = tx->head, end = index + chain->count;
	unsigned int grant;
	u64 ack;

	tx->head = end;
	if (!rdsx_send_pay(qp, chain->count, &ack, &grant)) {
		rdsx_qp_fail(qp, RDSX_REASON_INTERNAL);
		return;
	}
	/* On the last frame, which is the one that may have had the last credit (C3). */
	slot = rdsx_slot_at(tx, end - 1);
	slot->header->credit = grant;
	slot->header->hints = rdsx_send_hints(qp);

	while (index != end) {
		slot = rdsx_slot_at(tx, index++);
		slot->wr.next = index == end ? NULL : &rdsx_slot_at(tx, index)->wr;
		rdsx_slot_seal(qp, slot, ack);
		signal |= slot->wr.num_sge > 1 || slot->nr_dgrams;
		if ((signal && index == end) || index - tx->signalled >= tx->max_unsignalled ||
		    (lends && slot->bytes >= PAGE_SIZE)) {
			slot->wr.send_flags |= IB_SEND_SIGNALED;
			tx->signalled = index;
		}
	}

	rdsx_qp_count(qp, TX_DOORBELLS);
	rdsx_qp_count_add(qp, TX_FRAMES, chain->count);
	if (unlikely(ib_post_send(qp->ib, &first->wr, NULL)))
		rdsx_qp_fail(qp, RDSX_REASON_IO_ERROR);
}

/* The completion or the grant that ends this will kick, so new datagrams need not. */
static void rdsx_send_blocked(struct rdsx_qp *qp, bool ring_full)
{
	if (qp->tx.throttled || !(qp->tx.dgram || rdsx_tx_backlog(&qp->link)))
		return;
	qp->tx.throttled = true;
	rdsx_tx_throttle(&qp->link, true);
	rdsx_tx_hold(&qp->link, SIZE_MAX);
	if (ring_full)
		rdsx_qp_count(qp, TX_RING_FULL);
	else
		rdsx_qp_count(qp, TX_THROTTLE);
}

/* Return: whether there may be more to post. */
static bool rdsx_send_chain(struct rdsx_qp *qp)
{
	struct rdsx_sender *tx = &qp->tx;
	/* Pairs with the release in rdsx_send_done(). */
	u32 tail = smp_load_acquire(&tx->tail);
	struct rdsx_chain chain = { .may_gather = tx->signalled != tail };
	u32 slots = tx->size - (tx->head - tail), room = min_t(u32, slots, RDSX_CHAIN_MAX);

	lockdep_assert_held(&tx->lock);
	if (unlikely(tx->hushed))
		return false;
	if (qp->link.native)
		room = min(room, rdsx_credit_usable(&qp->credit));
	if (!room) {
		rdsx_send_blocked(qp, !slots);
		return false;
	}
	if (unlikely(tx->throttled)) {
		tx->throttled = false;
		rdsx_tx_throttle(&qp->link, false);
	}

	while (chain.count < room &&
	       rdsx_frame_build(qp, rdsx_slot_at(tx, tx->head + chain.count), &chain))
		chain.count++;
	if (chain.count)
		rdsx_send_post(qp, &chain);
	return chain.count == room || rdsx_credit_ack_due(&qp->credit);
}

/* For a link that has been up. Process context or a softirq, with none of its locks held. */
void rdsx_send_kick(struct rdsx_qp *qp)
{
	struct rdsx_sender *tx = &qp->tx;
	int budget = RDSX_CHAIN_BUDGET;
	bool more;

	set_bit(RDSX_DUE_RUN, &tx->due);
	/* Either we get the lock, or its holder sees the bit after unlocking. */
	smp_mb__after_atomic();
	while (spin_trylock_bh(&tx->lock)) {
		test_and_clear_bit(RDSX_DUE_RUN, &tx->due);
		do {
			more = !rdsx_link_failed(&qp->link) && rdsx_send_chain(qp);
		} while (--budget > 0 && more);
		/* Under the lock, a link that has not failed still has its connection. */
		if (budget <= 0 && !rdsx_link_failed(&qp->link))
			rdsx_link_wake(&qp->link);
		spin_unlock_bh(&tx->lock);

		/* Pairs with the barrier above. */
		smp_mb();
		if (!test_bit(RDSX_DUE_RUN, &tx->due) || (budget <= 0 && more))
			break;
	}
}

int rdsx_send_init(struct rdsx_qp *qp)
{
	struct rdsx_sender *tx = &qp->tx;
	u32 i, count = roundup_pow_of_two(tx->size);
	int err = 0;

	/* So that a full ring always has a completion coming. */
	tx->max_unsignalled = min(qp->settings.max_unsignaled_wr, tx->size / 2);
	tx->mask = count - 1;
	tx->slots = kvcalloc(count, sizeof(*tx->slots), GFP_KERNEL);
	if (!tx->slots)
		return -ENOMEM;
	for (i = 0; i < count && !err; i++) {
		tx->slots[i].cqe.done = rdsx_send_done;
		err = rdsx_slot_init(qp, &tx->slots[i]);
	}
	return err;
}

void rdsx_send_exit(struct rdsx_qp *qp)
{
	struct rdsx_sender *tx = &qp->tx;
	u32 i;

	if (!tx->slots)
		return;
	for (i = 0; i <= tx->mask && tx->slots[i].header; i++)
		rdsx_slot_exit(qp, &tx->slots[i]);
	kvfree(tx->slots);
	if (tx->dgram)
		rdsx_dgram_put(tx->dgram);
}
