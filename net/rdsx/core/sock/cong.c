// SPDX-License-Identifier: GPL-2.0
/* Congested ports: marking our own, and waking the senders that wait for one to clear. */
#include "sock.h"

/* Wakes the socket's blocked senders. Of the ports that have cleared, @refused gave ENOBUFS. */
static void rdsx_cong_wake_sock(struct rdsx_sock *rs, u64 refused)
{
	lockdep_assert_held(&rs->rn->blocked_lock);
	WRITE_ONCE(rs->ports_cleared, rs->ports_cleared | refused);
	WRITE_ONCE(rs->ports_polled, rs->ports_polled & ~refused);
	rs->sk.sk_state_change(&rs->sk);
	if (refused)
		rs->sk.sk_data_ready(&rs->sk);
}

/* @ports is a set of ports modulo 64, so some sockets wake for nothing. */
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
 * rdsx_cong_await - test a port, and have the socket woken when it clears
 * @rs: the sender
 * @cong_map: the destination's map
 * @loopback: it is the map of a local address, and not a copy from a peer
 * @port: the destination's port
 * @report: the user is about to get ENOBUFS, and is to hear when to try again
 *
 * Return: whether the port is congested.
 */
bool rdsx_cong_await(struct rdsx_sock *rs, const __le64 *cong_map, bool loopback, u16 port,
		     bool report)
{
	struct rdsx_port_wait *wait = &rs->port_waits[loopback];
	struct rdsx_net *rn = rs->rn;
	bool congested;

	/* Whoever clears the bit after this test takes the lock later, and finds us. */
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

/* Wakes senders that something other than a map has held back. @ports got ENOBUFS. */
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
 * Return: whether a refused port has cleared, for a socket without the monitor.
 *
 * Not every poll reaches the user: epoll polls when a socket is added, and again
 * before it reports. So the answer stays the same until the user acts on it.
 * That call forgets only the ports that a poll has seen, or a port that cleared
 * just before it would never be reported.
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

/* Only for a change, and under the receive lock of the port's socket. */
void rdsx_cong_set_port(struct rdsx_laddr *laddr, u16 port, bool congested)
{
	trace_rdsx_congestion(&laddr->addr, port, congested);
	if (congested) {
		atomic_inc(&laddr->cong_ports);
		set_bit_le(port, laddr->cong_map);
	} else {
		clear_bit_le(port, laddr->cong_map);
		atomic_dec(&laddr->cong_ports);
		/* Senders on this host read the map itself. */
		rdsx_cong_wake(laddr->rn, true, RDS_CONG_MONITOR_MASK(port));
	}
	/* Whoever reads the new version then sees the change. */
	smp_mb__before_atomic();
	atomic_inc(&laddr->cong_version);
	queue_work(rdsx_wq, &laddr->cong_work);
}
