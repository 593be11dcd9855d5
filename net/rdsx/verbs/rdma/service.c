// SPDX-License-Identifier: GPL-2.0
/*
 * The work item's part in sending a datagram that needs RDMA operations
 * carried out. The transmit context stops at such a datagram and wakes the work item,
 * which may sleep. Control frames and ACKs still pass meanwhile.
 */
#include "rdma.h"

/* The work item calls this for a running link, and kicks the link afterwards. */
void rdsx_verbs_rdma_service(struct rdsx_verbs_link *vl)
{
	struct rdsx_rdma_cursor *cursor = &vl->chains.cursor;
	struct rdsx_dgram *dgram;
	bool done;

	rdsx_verbs_wr_chains_reap(vl);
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
	if (!dgram)
		return;
	/* After an RNR the datagram is sent again, but its operations are not repeated. */
	done = dgram->tx.ctx->finished || rdsx_verbs_rw_advance(vl, dgram);
	if (done) {
		memset(cursor, 0, sizeof(*cursor));
		WRITE_ONCE(dgram->tx.ctx->finished, true);
	}

	spin_lock_bh(&vl->tx.lock);
	vl->tx.rdma_pending = !done;
	spin_unlock_bh(&vl->tx.lock);
}
