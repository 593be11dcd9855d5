// SPDX-License-Identifier: GPL-2.0
/*
 * Ending the links that a change of the keys, or of their settings, has outdated.
 *
 * A reset loses no datagram, but it fails the RDMA operations in flight. So unless the link is
 * forbidden, an end begins no more of them, waits for those in flight, and sends CLOSE. The peer
 * does the same, and then closes the link.
 *
 * An end whose link is only worse than its best names its first key in an OFFER, and the peer ends
 * the link if it finds that better too. The end that changes last sends the last OFFER, so no
 * order of changes and handshakes leaves both with a link that neither wants.
 */
#include "path.h"

/* How long each end waits for its operations. */
#define RDSX_CLOSE_TIMEOUT	(3 * HZ)
/* The most OFFERs that are taken in vain, for each path. Behind NAT no key ever works. */
#define RDSX_OFFERS_MAX		4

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

/* A peer that does not know CLOSE cannot have a key, and so is left alone. */
static void rdsx_link_check_key(struct rdsx_link *link, int seq)
{
	u64 best;
	enum rdsx_session_rank rank = rdsx_session_rank(link->conn->rn, &link->session, &best);

	if (rank == RDSX_SESSION_FORBIDDEN)
		rdsx_link_fail(link, RDSX_REASON_KEY_CHANGED);
	if (!link->up)
		return;
	link->keys_seq = seq;
	if (!(link->features & RDSX_FEATURE_CLOSE))
		return;
	if (rank == RDSX_SESSION_BEST && link == link->conn->link) {
		link->conn->offers_taken = 0;
	} else if (rank == RDSX_SESSION_WORSE) {
		atomic64_set(&link->offer, best);
		rdsx_link_send(link, RDSX_LINK_DUE_OFFER);
	} else if (rank == RDSX_SESSION_OUTDATED) {
		rdsx_link_begin_closing(link);
	}
}

static void rdsx_link_weigh_offer(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;

	if (link->closing ||
	    conn->offers_taken >= RDSX_OFFERS_MAX * (conn->paths ? conn->paths->count : 1) ||
	    !rdsx_session_improves(conn->rn, &link->session, atomic64_read(&link->peer_offer)))
		return;
	conn->offers_taken++;
	rdsx_link_begin_closing(link);
}

static void rdsx_link_rekey(struct rdsx_link *link, int seq)
{
	if (unlikely(link->keys_seq != seq))
		rdsx_link_check_key(link, seq);
	if (likely(!READ_ONCE(link->received) && !link->closing))
		return;
	if (rdsx_link_received(link, RDSX_LINK_DUE_OFFER))
		rdsx_link_weigh_offer(link);
	if (test_bit(RDSX_LINK_DUE_CLOSE, &link->received))
		rdsx_link_begin_closing(link);
	if (link->closing && !rdsx_link_failed(link))
		rdsx_link_advance_closing(link);
}

/* The work item calls this last, so that it sees each link that has come up. */
void rdsx_rekey_service(struct rdsx_conn *conn)
{
	int seq = rdsx_conn_keys_seq(conn);
	struct rdsx_path *path;

	if (conn->paths)
		for (path = conn->paths->path; path < rdsx_paths_end(conn->paths); path++)
			if (path->link && path->link != conn->link)
				rdsx_link_rekey(path->link, seq);
	if (conn->link)
		rdsx_link_rekey(conn->link, seq);
}
