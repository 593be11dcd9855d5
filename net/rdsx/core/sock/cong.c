// SPDX-License-Identifier: GPL-2.0
/* Port congestion: announcing that of a local port, and waking senders when a port clears. */
#include "sock.h"

/* A socket that waits for one port of one map. rn->blocked_lock protects it. */
struct rdsx_cong_waiter {
	struct hlist_node	node;		/* in rn->blocked */
	struct list_head	sock_node;
	struct rdsx_sock	*rs;
	const __le64		*cong_map;
	u16			port;
	bool			refused;	/* a send has failed with ENOBUFS */
};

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

/* The ports of one map have 64 buckets, one for each bit of a mask. */
static struct hlist_head *rdsx_cong_bucket(struct rdsx_net *rn, const __le64 *cong_map, u16 port)
{
	u32 index = hash_ptr(cong_map, HASH_BITS(rn->blocked)) + port % 64;

	return &rn->blocked[index % HASH_SIZE(rn->blocked)];
}

static void rdsx_cong_waiter_free(struct rdsx_cong_waiter *waiter)
{
	hlist_del(&waiter->node);
	list_del(&waiter->sock_node);
	kfree(waiter);
}

/* Wakes the sockets that wait for the ports that have cleared, which are @ports modulo 64. */
void rdsx_cong_wake(struct rdsx_net *rn, const __le64 *cong_map, u64 ports)
{
	struct rdsx_cong_waiter *waiter;
	struct hlist_node *next;

	spin_lock_bh(&rn->blocked_lock);
	for (; ports; ports &= ports - 1) {
		struct hlist_head *bucket = rdsx_cong_bucket(rn, cong_map, __ffs64(ports));

		hlist_for_each_entry_safe(waiter, next, bucket, node) {
			u16 port = waiter->port;

			if (waiter->cong_map != cong_map || rdsx_cong_map_test(cong_map, port))
				continue;
			rdsx_cong_wake_sock(waiter->rs, waiter->refused ? BIT_ULL(port % 64) : 0);
			rdsx_cong_waiter_free(waiter);
		}
	}
	spin_unlock_bh(&rn->blocked_lock);
}

/*
 * A socket can wait for many ports, and a port have many sockets. A waiter is on both lists,
 * so walking them in step ends with the shorter.
 */
static struct rdsx_cong_waiter *rdsx_cong_waiter_find(struct rdsx_sock *rs,
						      const __le64 *cong_map, u16 port)
{
	struct hlist_node *node = rdsx_cong_bucket(rs->rn, cong_map, port)->first;
	struct rdsx_cong_waiter *own, *other;

	list_for_each_entry(own, &rs->cong_waiters, sock_node) {
		if (!node)
			break;
		if (own->cong_map == cong_map && own->port == port)
			return own;
		other = hlist_entry(node, struct rdsx_cong_waiter, node);
		if (other->rs == rs && other->cong_map == cong_map && other->port == port)
			return other;
		node = node->next;
	}
	return NULL;
}

/**
 * rdsx_cong_await - test a port, and have the socket woken when the port clears
 * @rs: the sending socket
 * @cong_map: the destination's congestion map
 * @port: the destination port
 * @report: the send is about to fail with ENOBUFS, so the user must be told when to retry
 *
 * Context: May sleep.
 * Return: 0 if the port is clear, -ENOBUFS if it is congested, or -ENOMEM.
 */
int rdsx_cong_await(struct rdsx_sock *rs, const __le64 *cong_map, u16 port, bool report)
{
	struct rdsx_cong_waiter *spare = kmalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	struct rdsx_cong_waiter *waiter = NULL;
	bool congested;

	/*
	 * The port may clear at any time. Whoever clears the bit then calls
	 * rdsx_cong_wake(), which takes blocked_lock. Testing the bit and joining the list
	 * under that lock means that either we see the bit clear or the waker finds us, so
	 * no wake-up is lost.
	 */
	spin_lock_bh(&rs->rn->blocked_lock);
	congested = rdsx_cong_map_test(cong_map, port);
	if (congested)
		waiter = rdsx_cong_waiter_find(rs, cong_map, port);
	if (congested && !waiter && spare) {
		swap(waiter, spare);
		*waiter = (struct rdsx_cong_waiter) {
			.rs = rs, .cong_map = cong_map, .port = port,
		};
		hlist_add_head(&waiter->node, rdsx_cong_bucket(rs->rn, cong_map, port));
		list_add(&waiter->sock_node, &rs->cong_waiters);
	}
	if (waiter)
		waiter->refused |= report;
	spin_unlock_bh(&rs->rn->blocked_lock);
	kfree(spare);
	if (!congested)
		return 0;
	return waiter ? -ENOBUFS : -ENOMEM;
}

/* Wakes the senders that a peer's limit has blocked. Sends to @ports failed with ENOBUFS. */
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
	struct rdsx_cong_waiter *waiter, *next;

	spin_lock_bh(&rs->rn->blocked_lock);
	list_for_each_entry_safe(waiter, next, &rs->cong_waiters, sock_node)
		rdsx_cong_waiter_free(waiter);
	spin_unlock_bh(&rs->rn->blocked_lock);
}

/* The caller calls this only if the state of the socket's port changes. */
void rdsx_cong_set_port(struct rdsx_sock *rs, bool congested)
{
	struct rdsx_cong_watcher *watcher, *next;
	struct rdsx_laddr *laddr = rs->laddr;

	lockdep_assert_held(&rs->rx_lock);
	rs->rx_congested = congested;
	trace_rdsx_congestion(&laddr->addr, rs->port, congested);
	if (congested) {
		set_bit_le(rs->port, laddr->cong_map);
		return;
	}
	WRITE_ONCE(rs->rx_starved, false);
	clear_bit_le(rs->port, laddr->cong_map);
	rdsx_cong_wake(rs->rn, laddr->cong_map, RDS_CONG_MONITOR_MASK(rs->port));
	list_for_each_entry_safe(watcher, next, &rs->cong_watchers, node) {
		list_del(&watcher->node);
		watcher->changed(watcher, rs->port, false);
	}
}

/* Return: false, with @watcher unused, if @port is not congested. */
bool rdsx_cong_watch(struct rdsx_laddr *laddr, u16 port, struct rdsx_cong_watcher *watcher)
{
	bool congested = false;
	struct rdsx_sock *rs;

	lockdep_assert_in_softirq();
	rcu_read_lock();
	rs = xa_load(&laddr->ports, port);
	if (rs) {
		spin_lock(&rs->rx_lock);
		congested = rs->rx_congested;
		if (congested) {
			list_add_tail(&watcher->node, &rs->cong_watchers);
			watcher->changed(watcher, port, true);
		}
		spin_unlock(&rs->rx_lock);
	}
	rcu_read_unlock();
	return congested;
}
