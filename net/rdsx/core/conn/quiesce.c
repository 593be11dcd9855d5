// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a user's memory back from the device. When cancel or close returns, the
 * user may reuse it, so they wait for the transfers that a link has begun, and
 * close also for the pages of MSG_ZEROCOPY that a link may still read. Only a
 * reset can stop a link, and it hurts other sockets, so it gets time to finish.
 */
#include <linux/wait_bit.h>

#include "conn.h"

#define RDSX_QUIESCE_TIMEOUT	(2 * HZ)
/* A reset does not take TCP's packets out of a qdisc, which may be stopped for good. */
#define RDSX_QUIESCE_SKB_TIMEOUT	(10 * HZ)

/* Return: the reference to the connection, unless somebody else has taken it. */
static struct rdsx_conn *rdsx_quiesce_unlink(struct rdsx_tx_ctx *ctx)
{
	struct rdsx_conn *conn = ctx->quiesce_conn;

	lockdep_assert_held(&ctx->rdma->lock);
	if (conn)
		list_del(&ctx->quiesce_node);
	ctx->quiesce_conn = NULL;
	return conn;
}

/* The device is done with a datagram's memory. */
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

/* For a datagram that its socket parts from. */
void rdsx_quiesce_add(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_tx_ctx *ctx = dgram->tx.ctx;
	struct rdsx_sock_rdma *rdma;

	lockdep_assert_held(&conn->lock);
	if (!rdsx_dgram_is_zerocopy(dgram) &&
	    (!rdsx_dgram_has_rdma_ops(dgram) || dgram->hdr.seq > conn->tx.last_sent))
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
		/* A cancel that finds the socket uncharged skips the lock, and must see this. */
		smp_mb__after_atomic();
		list_add(&ctx->quiesce_node, &rdma->quiescing);
	} else {
		list_add_tail(&ctx->quiesce_node, &rdma->quiescing);
	}
	spin_unlock(&rdma->lock);
}

/* Resets the link that has the next recalled datagram. Return: false if none is left. */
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
 * A cancel also waits for the transfers that another thread has just cancelled. It leaves
 * the pages of MSG_ZEROCOPY alone, since their completion can still be read.
 * Even a process that exits waits, since its memory may be shared.
 */
void rdsx_quiesce_wait(struct rdsx_sock *rs, bool closing)
{
	struct rdsx_sock_rdma *rdma = rdsx_sock_rdma(rs);
	atomic_t *count;

	if (!rdma)
		return;
	/* This pairs with the barrier in rdsx_quiesce_add(). */
	smp_rmb();
	count = closing ? &rdma->nr_quiescing : &rdma->nr_quiescing_ops;
	if (rdsx_quiesce_wait_for(count, RDSX_QUIESCE_TIMEOUT))
		return;
	while (rdsx_quiesce_reset_next(rdma, closing))
		cond_resched();

	/* An RDMA device has let go once its link has closed. */
	if (!rdsx_transport_check_rdma(rs->transport))
		rdsx_quiesce_wait_for(count, MAX_SCHEDULE_TIMEOUT);
	else if (!rdsx_quiesce_wait_for(count, RDSX_QUIESCE_SKB_TIMEOUT))
		pr_warn_ratelimited("a stopped queue still has packets with a closed socket's MSG_ZEROCOPY pages\n");
}
