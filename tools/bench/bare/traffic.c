// SPDX-License-Identifier: GPL-2.0
/*
 * The loop that is measured. Completions drive it, so no task is woken. The
 * sender reads the receiver's count from memory, so flow control costs no frame.
 */
#include "bare.h"

static void bare_finish(struct bare_pair *pair, int err)
{
	pair->err = pair->err ?: err;
	pair->running = false;
	wake_up(&pair->wait);
}

/* Sends whole chains, while the end's count stays within @limit. */
static void bare_send_up_to(struct bare_end *end, u64 limit)
{
	struct bare_pair *pair = end->pair;
	struct ib_send_wr *last = &end->chain[pair->chain - 1].wr;

	limit = min(limit, end->completed + bare_uncompleted_max(pair));
	while (end->sent + pair->chain <= limit) {
		int err;

		end->sent += pair->chain;
		last->send_flags &= ~IB_SEND_SIGNALED;
		if (!(end->sent & (pair->signal_every - 1)))
			last->send_flags |= IB_SEND_SIGNALED;
		if (pair->load == BARE_REGION)
			err = bare_post_region(end);
		else
			err = ib_post_send(end->id->qp, &end->chain->wr, NULL);
		if (err) {
			bare_finish(pair, err);
			return;
		}
	}
}

static void bare_pump(struct bare_pair *pair)
{
	u64 done = pair->replies ? pair->near.received : pair->far.received;

	lockdep_assert_held(&pair->lock);
	if (bare_one_sided(pair))
		done = pair->near.completed;
	if (!pair->running)
		return;
	if (pair->replies)
		bare_send_up_to(&pair->far, pair->far.received);
	if (time_before(jiffies, pair->deadline))
		bare_send_up_to(&pair->near, done + pair->window);
	else if (done == pair->near.sent)
		bare_finish(pair, 0);
}

static int bare_post_recv(struct bare_end *end)
{
	struct ib_recv_wr wr = { .wr_cqe = &end->recv_cqe, .sg_list = &end->in.sge, .num_sge = 1 };

	return ib_post_recv(end->id->qp, &wr, NULL);
}

static void bare_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct bare_end *end = container_of(wc->wr_cqe, struct bare_end, send_cqe);
	struct bare_pair *pair = end->pair;

	spin_lock(&pair->lock);
	if (wc->status != IB_WC_SUCCESS)
		bare_finish(pair, -EIO);
	end->completed += pair->signal_every;
	bare_pump(pair);
	spin_unlock(&pair->lock);
}

static void bare_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct bare_end *end = container_of(wc->wr_cqe, struct bare_end, recv_cqe);
	struct bare_pair *pair = end->pair;

	spin_lock(&pair->lock);
	if (pair->err || wc->status != IB_WC_SUCCESS || wc->byte_len != pair->send_size ||
	    bare_post_recv(end))
		bare_finish(pair, -EIO);
	end->received++;
	bare_pump(pair);
	spin_unlock(&pair->lock);
}

/* Makes the end's chain, and fills its receive queue. */
int bare_traffic_init(struct bare_end *end)
{
	struct bare_pair *pair = end->pair;
	bool send_inline = pair->send_size <= BARE_INLINE_MAX && ib_uses_virt_dma(pair->pd->device);
	int err = 0;
	u32 i;

	end->send_cqe.done = bare_send_done;
	end->recv_cqe.done = bare_recv_done;
	end->send_sge = end->out.sge;
	end->send_sge.length = pair->send_size;
	for (i = 0; i < pair->chain; i++)
		end->chain[i].wr = (struct ib_send_wr) {
			.next = i + 1 < pair->chain ? &end->chain[i + 1].wr : NULL,
			.wr_cqe = &end->send_cqe,
			.sg_list = &end->send_sge,
			.num_sge = 1,
			.opcode = IB_WR_SEND,
			.send_flags = send_inline ? IB_SEND_INLINE : 0,
		};
	for (i = 0; i < pair->window && !err; i++)
		err = bare_post_recv(end);
	return err;
}

/* Sends for so long, and returns when all has arrived. */
int bare_run(struct bare_pair *pair, unsigned int ms)
{
	unsigned long time = msecs_to_jiffies(ms) + 1;

	spin_lock_bh(&pair->lock);
	pair->deadline = jiffies + time;
	pair->running = !pair->err;
	bare_pump(pair);
	spin_unlock_bh(&pair->lock);

	if (!wait_event_timeout(pair->wait, !READ_ONCE(pair->running), time + BARE_PATIENCE))
		return -ETIMEDOUT;
	return READ_ONCE(pair->err);
}

/* Nothing is posted after this. */
void bare_stop(struct bare_pair *pair)
{
	spin_lock_bh(&pair->lock);
	bare_finish(pair, -ECANCELED);
	spin_unlock_bh(&pair->lock);
}
