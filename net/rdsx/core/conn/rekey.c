// SPDX-License-Identifier: GPL-2.0
/*
 * Ending the links that a change of the keys, or of their settings, has outdated.
 *
 * A reset loses no datagram, but it fails the RDMA operations in flight. So unless the link is
 * forbidden, an end begins no more of them, waits for those in flight, and sends CLOSE. The peer
 * does the same, and then closes the link.
 */
#include "path.h"

/* How long each end waits for its operations. */
#define RDSX_CLOSE_TIMEOUT	(3 * HZ)

static void rdsx_link_begin_closing(struct rdsx_link *link)
{
	if (link->closing)
		return;
	link->closing = true;
	link->close_at = jiffies + RDSX_CLOSE_TIMEOUT;
	rdsx_link_set_stopped(link, RDSX_STOP_RDMA, true);
}

static void rdsx_link_advance_closing(struct rdsx_link *link)
{
	bool late = time_after_eq(jiffies, link->close_at);

	if (!late && !link->close_sent && link->active && rdsx_link_has_rdma_in_flight(link)) {
		rdsx_link_wake_at(link, jiffies + RDSX_DRAIN_POLL);
		return;
	}
	if (test_bit(RDSX_LINK_DUE_CLOSE, &link->received) || (late && link->close_sent)) {
		rdsx_link_fail(link, RDSX_REASON_KEY_CHANGED);
		return;
	}
	if (!link->close_sent) {
		link->close_sent = true;
		link->close_at = jiffies + 2 * RDSX_CLOSE_TIMEOUT;
		rdsx_link_send(link, RDSX_LINK_DUE_CLOSE);
	}
	rdsx_link_wake_at(link, link->close_at);
}

/*
 * A link that is only worse than the best is replaced once, since the peer may lack the best: after
 * each change, and on a new connection, whose peer may have been refused before the last change.
 * A peer that does not know CLOSE cannot have a key, and so is left alone.
 */
static void rdsx_link_check_key(struct rdsx_link *link, int seq)
{
	enum rdsx_session_rank rank = rdsx_session_rank(link->conn->rn, &link->session);

	if (rank == RDSX_SESSION_FORBIDDEN)
		rdsx_link_fail(link, RDSX_REASON_KEY_CHANGED);
	link->may_improve |= link->conn->keys_seq != seq;
	if (!link->up)
		return;
	link->keys_seq = seq;
	if (link->features & RDSX_FEATURE_CLOSE &&
	    (rank == RDSX_SESSION_OUTDATED || (rank == RDSX_SESSION_WORSE && link->may_improve)))
		rdsx_link_begin_closing(link);
}

static void rdsx_link_rekey(struct rdsx_link *link, int seq)
{
	if (unlikely(link->keys_seq != seq))
		rdsx_link_check_key(link, seq);
	if (unlikely(test_bit(RDSX_LINK_DUE_CLOSE, &link->received)))
		rdsx_link_begin_closing(link);
	if (unlikely(link->closing) && !rdsx_link_failed(link))
		rdsx_link_advance_closing(link);
}

/* The work item calls this last, so that it sees each link that has come up. */
void rdsx_rekey_service(struct rdsx_conn *conn)
{
	int seq = rdsx_keys_seq(conn->rn);
	struct rdsx_path *path;

	if (conn->paths)
		for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
			if (path->link && path->link != conn->link)
				rdsx_link_rekey(path->link, seq);
	if (!conn->link)
		return;
	rdsx_link_rekey(conn->link, seq);
	if (conn->link->up)
		conn->keys_seq = seq;
}
