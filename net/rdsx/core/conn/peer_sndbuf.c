// SPDX-License-Identifier: GPL-2.0
/*
 * The limit on what one socket has queued for one peer. That is RDSX_PEER_SNDBUF; and with
 * net.rds.sndbuf_per_peer, the send limit too.
 */
#include "conn.h"

/* An empty datagram counts as much for one peer as against the limit for all. */
#define RDSX_PEER_CHARGE_MIN	16U

/* Return: 0 if @sp is under its limits shifted right by @shift, else the error of one. */
static int rdsx_peer_sndbuf_check(const struct rdsx_sock_peer *sp, unsigned int shift)
{
	const struct rdsx_sock *rs = sp->rs;
	u32 sndbuf = READ_ONCE(rs->peer_sndbuf);

	if (sndbuf && sp->bytes >= sndbuf >> shift)
		return -ENOBUFS;
	return rs->sndbuf_per_peer && sp->bytes >= rdsx_send_limit(rs) >> shift ? -EAGAIN : 0;
}

/* rdsx_peer_sndbuf_any_room() reads the sum without the lock. */
static void rdsx_peer_sndbuf_add(struct rdsx_sock_peer *sp, u32 len, int sign)
{
	lockdep_assert_held(&sp->conn->lock);
	WRITE_ONCE(sp->bytes, sp->bytes + sign * max(len, RDSX_PEER_CHARGE_MIN));
}

/**
 * rdsx_peer_sndbuf_charge - charge a datagram against the limit for its peer
 * @sp: the socket and the peer
 * @hdr: the header of the datagram to be sent
 * @report: the user gets the error, and must be notified when there is room again
 * @urgent: set to whether at least half of the limit is in use
 *
 * Return: 0, -ENOBUFS at RDSX_PEER_SNDBUF, or -EAGAIN at the send limit.
 */
int rdsx_peer_sndbuf_charge(struct rdsx_sock_peer *sp, const struct rdsx_dgram_hdr *hdr,
			    bool report, bool *urgent)
{
	int err;

	spin_lock_bh(&sp->conn->lock);
	err = rdsx_peer_sndbuf_check(sp, 0);
	if (!err)
		rdsx_peer_sndbuf_add(sp, hdr->len, 1);
	else if (report && err == -EAGAIN)
		sk_set_bit(SOCKWQ_ASYNC_NOSPACE, &sp->rs->sk);
	else if (report)
		sp->refused |= RDS_CONG_MONITOR_MASK(hdr->dport);
	*urgent = rdsx_peer_sndbuf_check(sp, 1);
	spin_unlock_bh(&sp->conn->lock);
	return err;
}

/*
 * POLLOUT with net.rds.sndbuf_per_peer. A destination has nothing queued if it is reached by
 * loopback, or if its connection has been freed as idle.
 *
 * Return: false if every destination that the socket has sent to is at the send limit.
 */
bool rdsx_peer_sndbuf_any_room(struct rdsx_sock *rs)
{
	struct rdsx_sock_peer *sp;
	bool room;

	spin_lock_bh(&rs->rx_lock);
	room = list_empty(&rs->sock_peers) || rs->nr_freed_peers || READ_ONCE(rs->has_looped);
	list_for_each_entry(sp, &rs->sock_peers, sock_node) {
		if (room)
			break;
		room = sp->where == RDSX_SOCK_HERE && READ_ONCE(sp->bytes) < rdsx_send_limit(rs);
	}
	spin_unlock_bh(&rs->rx_lock);
	return room;
}

/* Wakes the socket's senders if there is room. */
void rdsx_peer_sndbuf_wake(struct rdsx_sock_peer *sp)
{
	struct sock *sk = &sp->rs->sk;

	lockdep_assert_held(&sp->conn->lock);
	if (rdsx_peer_sndbuf_check(sp, 0))
		return;
	rdsx_cong_report(sp->rs, sp->refused);
	sp->refused = 0;
	if (sp->rs->sndbuf_per_peer)
		sk->sk_write_space(sk);
}

void rdsx_peer_sndbuf_uncharge(struct rdsx_sock_peer *sp, u32 len)
{
	bool was_full = rdsx_peer_sndbuf_check(sp, 0);

	rdsx_peer_sndbuf_add(sp, len, -1);
	if (was_full || sp->refused)
		rdsx_peer_sndbuf_wake(sp);
}

/* Moves a datagram's charge. The caller holds the locks of both connections. */
void rdsx_peer_sndbuf_move(struct rdsx_sock_peer *from, struct rdsx_sock_peer *to, u32 len)
{
	rdsx_peer_sndbuf_uncharge(from, len);
	rdsx_peer_sndbuf_add(to, len, 1);
}
