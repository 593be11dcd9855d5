// SPDX-License-Identifier: GPL-2.0
/* RDSX_PEER_SNDBUF: the limit on what one socket has queued for one peer. */
#include "conn.h"

/* An empty datagram counts as much against RDSX_PEER_SNDBUF as against the send limit. */
#define RDSX_PEER_CHARGE_MIN	16U

static bool rdsx_peer_sndbuf_under(const struct rdsx_sock_peer *sp, unsigned int shift)
{
	u32 sndbuf = READ_ONCE(sp->rs->peer_sndbuf);

	return !sndbuf || sp->bytes < sndbuf >> shift;
}

/**
 * rdsx_peer_sndbuf_charge - charge a datagram against RDSX_PEER_SNDBUF
 * @sp: the socket and the peer
 * @hdr: the header of the datagram to be sent
 * @report: the user gets ENOBUFS on failure, and must be notified when there is room again
 * @urgent: set to whether at least half of the limit is in use
 *
 * Return: false if the limit is reached.
 */
bool rdsx_peer_sndbuf_charge(struct rdsx_sock_peer *sp, const struct rdsx_dgram_hdr *hdr,
			     bool report, bool *urgent)
{
	bool room;

	spin_lock_bh(&sp->conn->lock);
	room = rdsx_peer_sndbuf_under(sp, 0);
	if (room)
		sp->bytes += max(hdr->len, RDSX_PEER_CHARGE_MIN);
	else if (report)
		sp->refused |= RDS_CONG_MONITOR_MASK(hdr->dport);
	*urgent = !rdsx_peer_sndbuf_under(sp, 1);
	spin_unlock_bh(&sp->conn->lock);
	return room;
}

/* Wakes the socket's senders if there is room. */
void rdsx_peer_sndbuf_wake(struct rdsx_sock_peer *sp)
{
	lockdep_assert_held(&sp->conn->lock);
	if (!rdsx_peer_sndbuf_under(sp, 0))
		return;
	rdsx_cong_report(sp->rs, sp->refused);
	sp->refused = 0;
}

void rdsx_peer_sndbuf_uncharge(struct rdsx_sock_peer *sp, u32 len)
{
	bool was_full = !rdsx_peer_sndbuf_under(sp, 0);

	lockdep_assert_held(&sp->conn->lock);
	sp->bytes -= max(len, RDSX_PEER_CHARGE_MIN);
	if (was_full || sp->refused)
		rdsx_peer_sndbuf_wake(sp);
}

/* Moves a datagram's charge. The caller holds the locks of both connections. */
void rdsx_peer_sndbuf_move(struct rdsx_sock_peer *from, struct rdsx_sock_peer *to, u32 len)
{
	rdsx_peer_sndbuf_uncharge(from, len);
	to->bytes += max(len, RDSX_PEER_CHARGE_MIN);
}
