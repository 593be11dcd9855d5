// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting until the device has stopped using a user's memory.
 *
 * The user may reuse the memory once RDS_CANCEL_SENT_TO or close() returns. So both wait
 * for the RDMA operations that a link has started, and close() also waits for the
 * MSG_ZEROCOPY pages that a link may still read. Only a reset can stop a link, and a reset
 * hurts other sockets, so the link first gets RDSX_QUIESCE_TIMEOUT to finish.
 */
#include <linux/wait_bit.h>

#include "conn.h"

#define RDSX_QUIESCE_TIMEOUT		(2 * HZ)
/* A reset does not remove TCP's skbs from a qdisc, which may be stopped for good. */
#define RDSX_QUIESCE_SKB_TIMEOUT	(10 * HZ)

/* Return: @ctx's reference to its connection, or NULL if @ctx was already unlinked. */
static struct rdsx_conn *rdsx_quiesce_unlink(struct rdsx_tx_ctx *ctx)
{
	struct rdsx_conn *conn = ctx->quiesce_conn;

	lockdep_assert_held(&ctx->rdma->lock);
	if (conn)
		list_del(&ctx->quiesce_node);
	ctx->quiesce_conn = NULL;
	return conn;
}

/* rdsx_tx_ctx_release() calls this once the device is done with a datagram's memory. */
static void rdsx_quiesce_done(struct rdsx_tx_ctx *ctx)
{
	struct rdsx_sock_rdma *rdma = ctx->rdma;
	struct rdsx_conn *conn;

	spin_lock_bh(&rdma->lock);
	conn = rdsx_quiesce_unlink(ctx);
	spin_unlock_bh(&rdma->lock);
	if (conn)
		rdsx_conn_put(conn);
	if (ctx->nr_ops && atomic_dec_and_test(&rdma->nr_quiescing_ops))
		wake_up_var(&rdma->nr_quiescing_ops);
	if (atomic_dec_and_test(&rdma->nr_quiescing))
		wake_up_var(&rdma->nr_quiescing);
}

/* Makes rdsx_quiesce_wait() wait for a purged datagram, if a link may use its user memory. */
void rdsx_quiesce_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;
	struct rdsx_sock_rdma *rdma;

	lockdep_assert_held(&conn->lock);
	if (!rdsx_dgram_is_zerocopy(dgram) && !(rdsx_dgram_has_rdma_ops(dgram) && ctx->started))
		return;
	rdma = ctx->rdma;
	refcount_inc(&conn->ref);
	ctx->quiesce_done = rdsx_quiesce_done;
	ctx->quiesce_since = jiffies;
	atomic_inc(&rdma->nr_quiescing);

	spin_lock(&rdma->lock);
	ctx->quiesce_conn = conn;
	if (ctx->nr_ops) {
		atomic_inc(&rdma->nr_quiescing_ops);
		list_add(&ctx->quiesce_node, &rdma->quiescing);
	} else {
		list_add_tail(&ctx->quiesce_node, &rdma->quiescing);
	}
	spin_unlock(&rdma->lock);
}

/*
 * Resets the link that holds the next datagram being waited for. A link that came up after
 * the purge does not hold the datagram, and is spared.
 *
 * Return: false if no datagram is left.
 */
static bool rdsx_quiesce_reset_next(struct rdsx_sock_rdma *rdma, bool closing)
{
	struct rdsx_tx_ctx *ctx;
	struct rdsx_conn *conn;
	unsigned long when;

	spin_lock_bh(&rdma->lock);
	ctx = list_first_entry_or_null(&rdma->quiescing, struct rdsx_tx_ctx, quiesce_node);
	if (!ctx || (!closing && !ctx->nr_ops)) {
		spin_unlock_bh(&rdma->lock);
		return false;
	}
	when = ctx->quiesce_since;
	conn = rdsx_quiesce_unlink(ctx);
	spin_unlock_bh(&rdma->lock);

	spin_lock_bh(&conn->lock);
	if (conn->state == RDSX_CONN_UP && !time_after(conn->link->since, when))
		rdsx_link_fail(conn->link, RDSX_REASON_SILENT);
	spin_unlock_bh(&conn->lock);
	rdsx_conn_put(conn);
	return true;
}

static bool rdsx_quiesce_wait_for(atomic_t *count, long timeout)
{
	return wait_var_event_timeout(count, !atomic_read(count), timeout);
}

/*
 * Waits until the device is done with the memory of the socket's purged datagrams.
 *
 * A cancel also waits for the RDMA operations that another thread has just cancelled. It
 * does not wait for MSG_ZEROCOPY pages, since the user can still read their completion.
 * Even an exiting process waits, since its memory may be shared.
 */
void rdsx_quiesce_wait(struct rdsx_sock *rs, bool closing)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);
	atomic_t *count;

	if (!rdma)
		return;
	count = closing ? &rdma->nr_quiescing : &rdma->nr_quiescing_ops;
	if (rdsx_quiesce_wait_for(count, RDSX_QUIESCE_TIMEOUT))
		return;
	while (rdsx_quiesce_reset_next(rdma, closing))
		cond_resched();

	/* An RDMA device is done with the memory once the link has closed, so that wait ends. */
	if (!READ_ONCE(rdma->on_tcp))
		rdsx_quiesce_wait_for(count, MAX_SCHEDULE_TIMEOUT);
	else if (!rdsx_quiesce_wait_for(count, RDSX_QUIESCE_SKB_TIMEOUT))
		pr_warn_ratelimited("a stopped queue still has packets with a closed socket's MSG_ZEROCOPY pages\n");
}
