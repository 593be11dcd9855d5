// SPDX-License-Identifier: GPL-2.0
/*
 * Charging a socket's unread datagrams to its user and to its memory cgroup. The charge is in
 * steps of 4 KiB, so that most small datagrams touch no shared counter. rx_lock protects it.
 */
#include "sock.h"

static struct mem_cgroup *rdsx_sock_memcg(const struct rdsx_sock *rs)
{
#ifdef CONFIG_MEMCG
	return rs->sk.sk_memcg;
#else
	return NULL;
#endif
}

/* Finds the shares of a new socket. */
int rdsx_rcvbuf_init(struct rdsx_sock *rs)
{
	rs->share = rdsx_share_of_current(rs->rn);
	if (!rs->share)
		return -ENOMEM;
	if (!rdsx_sock_memcg(rs))
		return 0;
	rs->memcg_share = rdsx_share_of_memcg(rdsx_sock_memcg(rs));
	if (rs->memcg_share)
		return 0;
	rdsx_share_put(rs->share);
	return -ENOMEM;
}

void rdsx_rcvbuf_exit(struct rdsx_sock *rs)
{
	rdsx_share_put(rs->memcg_share);
	rdsx_share_put(rs->share);
}

/*
 * Some kernels grant SO_RESERVE_MEM to any protocol that has memory accounting. Lowering the
 * option would then uncharge all of sk_forward_alloc, our charge included. So a reservation
 * is undone before the socket's lock is released.
 */
void rdsx_rcvbuf_unreserve(struct rdsx_sock *rs)
{
	if (likely(!rs->sk.sk_reserved_mem))
		return;
	spin_lock_bh(&rs->rx_lock);
	__sk_mem_reclaim(&rs->sk, rs->sk.sk_reserved_mem);
	WRITE_ONCE(rs->sk.sk_reserved_mem, 0);
	spin_unlock_bh(&rs->rx_lock);
}

/*
 * What a congested socket gains may fill only half of each limit. A stopped reader thus
 * leaves room for its user's other sockets.
 *
 * Return: whether the socket may hold @truesize more.
 */
bool rdsx_rcvbuf_fits(const struct rdsx_sock *rs, size_t truesize)
{
	size_t total = rs->rx_truesize + truesize;
	long more = total - rs->rx_charged;

	if (rs->rx_congested &&
	    total > rs->rx_cong_truesize + READ_ONCE(rs->rn->settings.max_overrun_bytes))
		return false;
	return more <= 0 ||
	       (rdsx_share_fits(rs->share, RDSX_RES_RECV, more, rs->rx_congested) &&
		rdsx_share_fits(rs->memcg_share, RDSX_RES_RECV, more, rs->rx_congested));
}

/* If the cgroup refuses a charge, the next change tries again. */
static void rdsx_rcvbuf_settle_memcg(struct rdsx_sock *rs, size_t charge)
{
	long change = charge - rs->rx_memcg_charged;

	change = clamp_t(long, change, -SZ_1G, SZ_1G);
	if (change < 0)
		__sk_mem_reclaim(&rs->sk, -change);
	else if (change && !__sk_mem_schedule(&rs->sk, change, SK_MEM_RECV))
		return;
	rs->rx_memcg_charged += change;
}

/* Makes the charge match rx_truesize. An open socket keeps a step for its next datagram. */
void rdsx_rcvbuf_settle(struct rdsx_sock *rs)
{
	size_t charge = rs->rx_closed ? 0 : ALIGN(rs->rx_truesize + 1, RDSX_RCVBUF_UNIT);
	long more = charge - rs->rx_charged;

	lockdep_assert_held(&rs->rx_lock);
	rdsx_share_add(rs->share, RDSX_RES_RECV, more);
	rs->rx_charged = charge;
	if (!rs->memcg_share)
		return;
	rdsx_share_add(rs->memcg_share, RDSX_RES_RECV, more);
	/*
	 * A cgroup counts whole pages. Rounding up to large ones would let idle sockets fill it,
	 * and its share bounds what rounding down leaves out.
	 */
	charge = ALIGN_DOWN(charge, PAGE_SIZE);
	do
		rdsx_rcvbuf_settle_memcg(rs, charge);
	while (rs->rx_memcg_charged > charge);
}
