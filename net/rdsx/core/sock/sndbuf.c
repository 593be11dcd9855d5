// SPDX-License-Identifier: GPL-2.0
/* The send limit: a socket is charged for each datagram until that is acknowledged. */
#include "sock.h"

bool rdsx_sock_writable(const struct rdsx_sock *rs)
{
	return rdsx_charge_under(rs, atomic64_read(&rs->tx_charge), 0);
}

/* Requests SIGIO for when a full socket gets room. Return: whether it has room already. */
bool rdsx_sock_await_space(struct rdsx_sock *rs)
{
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, &rs->sk);
	/*
	 * Pairs with the barrier of skwq_has_sleeper() in rdsx_write_space(). We set the
	 * flag and then read tx_charge; an ACK lowers tx_charge and then tests the flag.
	 * Without both barriers each side could miss the other's write, and SIGIO would
	 * never come.
	 */
	smp_mb();
	return rdsx_sock_writable(rs);
}

/*
 * close() takes no connection's lock if it finds tx_charge zero, so it may release the
 * socket right after the subtraction. Sockets are freed by RCU, and the read lock keeps
 * this one valid for the wake-up.
 */
void rdsx_sock_uncharge(struct rdsx_sock *rs, u64 charge)
{
	rcu_read_lock();
	atomic64_sub(charge, &rs->tx_charge);
	rs->sk.sk_write_space(&rs->sk);
	rcu_read_unlock();
}
