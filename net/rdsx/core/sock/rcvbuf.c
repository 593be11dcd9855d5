// SPDX-License-Identifier: GPL-2.0
/*
 * Charging a socket's unread datagrams to its share and to its memory cgroup. The charge is
 * in whole pages, so that most small datagrams touch no shared counter. Callers hold rx_lock.
 */
#include "sock.h"

/*
 * What a congested socket gains may fill only half of each limit. A stopped reader thus
 * leaves room for its user's other sockets.
 *
 * Return: whether the socket may hold @truesize more.
 */
bool rdsx_rcvbuf_fits(const struct rdsx_sock *rs, size_t truesize)
{
	size_t total = rs->rx_truesize + truesize;

	if (rs->rx_congested &&
	    total > rs->rx_cong_truesize + READ_ONCE(rs->rn->settings.max_overrun_bytes))
		return false;
	return total <= rs->rx_charged ||
	       rdsx_share_fits(rs->share, RDSX_RES_RECV, total - rs->rx_charged, rs->rx_congested);
}

/* If the cgroup refuses a charge, the next change tries again. */
static void rdsx_rcvbuf_settle_memcg(struct rdsx_sock *rs)
{
	long change = rs->rx_charged - rs->rx_memcg_charged;

	change = clamp_t(long, change, -SZ_1G, SZ_1G);
	if (change < 0)
		__sk_mem_reclaim(&rs->sk, -change);
	else if (change && !__sk_mem_schedule(&rs->sk, change, SK_MEM_RECV))
		return;
	rs->rx_memcg_charged += change;
}

/* Makes the charge match rx_truesize. An open socket keeps a page for its next datagram. */
void rdsx_rcvbuf_settle(struct rdsx_sock *rs)
{
	size_t charge = rs->rx_closed ? 0 : PAGE_ALIGN(rs->rx_truesize + 1);

	lockdep_assert_held(&rs->rx_lock);
	rdsx_share_add(rs->share, RDSX_RES_RECV, charge - rs->rx_charged);
	rs->rx_charged = charge;
	if (!rdsx_sock_memcg(rs))
		return;
	do
		rdsx_rcvbuf_settle_memcg(rs);
	while (rs->rx_memcg_charged > charge);
}
