// SPDX-License-Identifier: GPL-2.0
/*
 * The work item's part in sending a datagram that needs MRs registered or RDMA operations
 * carried out. The transmit context stops at such a datagram and wakes the work item,
 * which may sleep. Control frames and ACKs still pass meanwhile.
 */
#include "rdma.h"

/* A link whose peer is silent cannot drain its SQ, and others wait for its REG_MRs. */
#define RDSX_REG_WAITING_TIMEOUT	(HZ / 2)

/* Helps with the MRs that wait for any link of the device. Return: whether none is left. */
static bool rdsx_verbs_serve_device(struct rdsx_verbs_link *vl)
{
	unsigned long heard = READ_ONCE(vl->link.last_rx), *since = &vl->chains.serving_since;

	if (likely(rdsx_verbs_mrs_register_waiting(vl))) {
		*since = 0;
		return true;
	}
	/* The time counts only while our own SQ drains, whose end wakes the work item. */
	if (!*since || !data_race(vl->tx.sq_stopped && vl->tx.sq_draining) ||
	    time_after(heard, *since))
		*since = jiffies | 1;
	if (time_after_eq(jiffies, *since + RDSX_REG_WAITING_TIMEOUT))
		rdsx_verbs_fail(vl, RDSX_REASON_SILENT);
	else
		rdsx_link_wake_at(&vl->link, *since + RDSX_REG_WAITING_TIMEOUT);
	return false;
}

/* The work item calls this for a running link, and kicks the link afterwards. */
void rdsx_verbs_rdma_service(struct rdsx_verbs_link *vl)
{
	struct rdsx_rdma_cursor *cursor = &vl->chains.cursor;
	struct rdsx_dgram *dgram;
	bool done;

	rdsx_verbs_wr_chains_reap(vl);
	/* A drain may wait for a credit, and the other links of the device must not. */
	if (!vl->tx.sq_stopped || !cursor->drained)
		rdsx_verbs_siw_service(vl);

	/*
	 * The transmit context sets rdma_pending and wakes the work item while it is still
	 * building a batch, and posts that batch before it drops tx.lock. Reading the flag
	 * under the lock thus ensures that the datagram's WRs cannot overtake the frames
	 * before it.
	 */
	spin_lock_bh(&vl->tx.lock);
	dgram = vl->tx.rdma_pending ? vl->tx.dgram : NULL;
	spin_unlock_bh(&vl->tx.lock);
	if (!cursor->ops_done && !cursor->nents && !rdsx_verbs_serve_device(vl))
		return;
	if (!dgram) {
		if (unlikely(vl->tx.sq_stopped)) {
			cursor->drained = false;
			spin_lock_bh(&vl->tx.lock);
			vl->tx.sq_stopped = false;
			spin_unlock_bh(&vl->tx.lock);
		}
		return;
	}
	if (!rdsx_verbs_mrs_register(vl, dgram->tx.ctx))
		return;
	if (vl->tx.sq_stopped)
		rdsx_verbs_siw_service(vl);
	/* After an RNR the datagram is sent again, but its operations are not repeated. */
	done = dgram->tx.ctx->finished || rdsx_verbs_rw_advance(vl, dgram);
	if (done) {
		memset(cursor, 0, sizeof(*cursor));
		WRITE_ONCE(dgram->tx.ctx->finished, true);
	}

	spin_lock_bh(&vl->tx.lock);
	vl->tx.sq_stopped = false;
	vl->tx.rdma_pending = !done;
	cursor->drained = false;
	spin_unlock_bh(&vl->tx.lock);
}
