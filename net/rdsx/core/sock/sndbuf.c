// SPDX-License-Identifier: GPL-2.0
/* The send limit: a socket is charged for each datagram until that is acknowledged. */
#include "sock.h"

bool rdsx_sock_writable(const struct rdsx_sock *rs)
{
	return rdsx_charge_under(rs, atomic64_read(&rs->tx_charge), 0);
}

/* Asks for SIGIO when a full socket gets room. Return: whether it has got some meanwhile. */
bool rdsx_sock_await_space(struct rdsx_sock *rs)
{
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, &rs->sk);
	/* Pairs with the barrier of skwq_has_sleeper() in rdsx_write_space(). */
	smp_mb();
	return rdsx_sock_writable(rs);
}

/* The socket may close once nothing is charged to it; RCU keeps its memory. */
void rdsx_sock_uncharge(struct rdsx_sock *rs, u64 charge)
{
	rcu_read_lock();
	atomic64_sub(charge, &rs->tx_charge);
	rs->sk.sk_write_space(&rs->sk);
	rcu_read_unlock();
}
