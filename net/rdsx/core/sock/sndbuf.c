// SPDX-License-Identifier: GPL-2.0
/* The send limit: a socket is charged for each datagram until that is acknowledged or parked. */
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

void rdsx_sock_uncharge(struct rdsx_sock *rs, u64 charge)
{
	atomic64_sub(charge, &rs->tx_charge);
	rs->sk.sk_write_space(&rs->sk);
}

/* Takes a datagram out of the send limit, which the socket needs for its other destinations. */
void rdsx_sock_charge_parked(struct rdsx_sock *rs, u32 len)
{
	atomic_inc(&rs->nr_parked);
	atomic_long_add(len, &rs->parked_bytes);
	/*
	 * Pairs with the acquires of tx_charge below. A reader may count the datagram twice,
	 * but must not miss it, or a program would take it for acknowledged.
	 */
	smp_mb__after_atomic();
	rdsx_sock_uncharge(rs, rdsx_charge_of(len));
}

void rdsx_sock_uncharge_parked(struct rdsx_sock *rs, u32 len)
{
	atomic_long_sub(len, &rs->parked_bytes);
	/* A close() that lingers waits for this. */
	if (atomic_dec_and_test(&rs->nr_parked))
		rs->sk.sk_write_space(&rs->sk);
}

bool rdsx_sock_all_acked(const struct rdsx_sock *rs)
{
	return !atomic64_read_acquire(&rs->tx_charge) && !atomic_read(&rs->nr_parked);
}

size_t rdsx_sock_unacked_bytes(const struct rdsx_sock *rs)
{
	size_t bytes = lower_32_bits(atomic64_read_acquire(&rs->tx_charge));

	return bytes + atomic_long_read(&rs->parked_bytes);
}

size_t rdsx_sock_unacked_dgrams(const struct rdsx_sock *rs)
{
	size_t count = upper_32_bits(atomic64_read_acquire(&rs->tx_charge));

	return count + atomic_read(&rs->nr_parked);
}
