// SPDX-License-Identifier: GPL-2.0
/* Port congestion: updating the local congestion map, and waking senders when a port clears. */
#include "sock.h"

/* Wakes the socket's blocked senders. @refused has the cleared ports that had caused ENOBUFS. */
static void rdsx_cong_wake_sock(struct rdsx_sock *rs, u64 refused)
{
	lockdep_assert_held(&rs->rn->blocked_lock);
	WRITE_ONCE(rs->ports_cleared, rs->ports_cleared | refused);
	WRITE_ONCE(rs->ports_polled, rs->ports_polled & ~refused);
	rs->sk.sk_state_change(&rs->sk);
	if (refused)
		rs->sk.sk_data_ready(&rs->sk);
}

/* Wakes the sockets that wait for @ports. The mask is modulo 64, so some wake-ups are spurious. */
void rdsx_cong_wake(struct rdsx_net *rn, bool loopback, u64 ports)
{
	struct rdsx_sock *rs, *next;

	spin_lock_bh(&rn->blocked_lock);
	list_for_each_entry_safe(rs, next, &rn->blocked, blocked_node) {
		struct rdsx_port_wait *wait = &rs->port_waits[loopback];

		if (!(wait->waiting & ports))
			continue;
		rdsx_cong_wake_sock(rs, wait->refused & ports);
		wait->refused &= ~ports;
		wait->waiting &= ~ports;
		if (!wait->waiting && !rs->port_waits[!loopback].waiting)
			list_del_init(&rs->blocked_node);
	}
	spin_unlock_bh(&rn->blocked_lock);
}

/**
 * rdsx_cong_await - test a port, and have the socket woken when the port clears
 * @rs: the sending socket
 * @cong_map: the destination's congestion map
 * @loopback: @cong_map belongs to a local address, and is not a copy from a peer
 * @port: the destination port
 * @report: the send is about to fail with ENOBUFS, so the user must be told when to retry
 *
 * Return: whether the port is congested.
 */
bool rdsx_cong_await(struct rdsx_sock *rs, const __le64 *cong_map, bool loopback, u16 port,
		     bool report)
{
	struct rdsx_port_wait *wait = &rs->port_waits[loopback];
	struct rdsx_net *rn = rs->rn;
	bool congested;

	/*
	 * The port may clear at any time. Whoever clears the bit then calls
	 * rdsx_cong_wake(), which takes blocked_lock. Testing the bit and joining the list
	 * under that lock means that either we see the bit clear or the waker finds us, so
	 * no wake-up is lost.
	 */
	spin_lock_bh(&rn->blocked_lock);
	congested = rdsx_cong_map_test(cong_map, port);
	if (congested) {
		if (list_empty(&rs->blocked_node))
			list_add_tail(&rs->blocked_node, &rn->blocked);
		wait->waiting |= RDS_CONG_MONITOR_MASK(port);
		if (report)
			wait->refused |= RDS_CONG_MONITOR_MASK(port);
	}
	spin_unlock_bh(&rn->blocked_lock);
	return congested;
}

/* Wakes the senders that RDSX_PEER_SNDBUF has blocked. Sends to @ports failed with ENOBUFS. */
void rdsx_cong_report(struct rdsx_sock *rs, u64 ports)
{
	spin_lock_bh(&rs->rn->blocked_lock);
	rdsx_cong_wake_sock(rs, ports);
	spin_unlock_bh(&rs->rn->blocked_lock);
}

u64 rdsx_cong_take_cleared(struct rdsx_sock *rs)
{
	u64 ports;

	spin_lock_bh(&rs->rn->blocked_lock);
	ports = rs->ports_cleared;
	WRITE_ONCE(rs->ports_cleared, 0);
	WRITE_ONCE(rs->ports_polled, 0);
	spin_unlock_bh(&rs->rn->blocked_lock);
	return ports;
}

/*
 * Not every poll result reaches the user: epoll polls when a socket is added, and again
 * before it reports an event. The result therefore stays the same until the user acts on
 * it, which calls rdsx_cong_retried(). That forgets only the ports that a poll has seen
 * (ports_polled); otherwise a port that cleared just before the call would never be
 * reported.
 *
 * Return: whether a port that caused ENOBUFS has cleared; always false with
 * RDS_CONG_MONITOR.
 */
bool rdsx_cong_poll(struct rdsx_sock *rs)
{
	u64 ports;

	if (likely(!READ_ONCE(rs->ports_cleared)) || READ_ONCE(rs->cong_monitor))
		return false;
	spin_lock_bh(&rs->rn->blocked_lock);
	ports = rs->ports_cleared;
	WRITE_ONCE(rs->ports_polled, ports);
	spin_unlock_bh(&rs->rn->blocked_lock);
	return ports;
}

void rdsx_cong_forget_polled(struct rdsx_sock *rs, u64 ports)
{
	spin_lock_bh(&rs->rn->blocked_lock);
	WRITE_ONCE(rs->ports_cleared, rs->ports_cleared & ~(rs->ports_polled & ports));
	WRITE_ONCE(rs->ports_polled, rs->ports_polled & ~ports);
	spin_unlock_bh(&rs->rn->blocked_lock);
}

void rdsx_cong_remove_socket(struct rdsx_sock *rs)
{
	spin_lock_bh(&rs->rn->blocked_lock);
	list_del_init(&rs->blocked_node);
	spin_unlock_bh(&rs->rn->blocked_lock);
}

/* The caller holds the rx_lock of the port's socket, and calls this only if the state changes. */
void rdsx_cong_set_port(struct rdsx_laddr *laddr, u16 port, bool congested)
{
	trace_rdsx_congestion(&laddr->addr, port, congested);
	if (congested) {
		atomic_inc(&laddr->cong_ports);
		set_bit_le(port, laddr->cong_map);
	} else {
		clear_bit_le(port, laddr->cong_map);
		atomic_dec(&laddr->cong_ports);
		/* Loopback senders read this map directly, so they get no update from a link. */
		rdsx_cong_wake(laddr->rn, true, RDS_CONG_MONITOR_MASK(port));
	}
	/*
	 * Pairs with the acquire of cong_version in rdsx_tx_cong_ports() and
	 * rdsx_tx_cong_map(). A link that saw the new version but the old map would send
	 * the old map, record the new version as sent, and leave the peer out of date.
	 */
	smp_mb__before_atomic();
	atomic_inc(&laddr->cong_version);
	queue_work(rdsx_wq, &laddr->cong_work);
}
