// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's per-peer state, which exists only if the socket has set RDSX_PEER_SNDBUF or
 * RDSX_PEER_MONITOR. A connection keeps these in conn->sock_peers, indexed by the socket's
 * port and protected by conn->lock.
 */
#include "conn.h"

/* An empty datagram counts as much against RDSX_PEER_SNDBUF as against the send limit. */
#define RDSX_PEER_CHARGE_MIN	16U

struct rdsx_sock_peer {
	struct rdsx_sock	*rs;
	u32			bytes;		/* unacknowledged payload */
	u64			refused;	/* ports that got ENOBUFS, modulo 64 */
	unsigned long		since;
	bool			unreachable;	/* the state in the latest peer event */

	/* rs->rx_lock protects these. */
	struct list_head	event_node;
	unsigned int		nr_events;	/* peer events not yet read */
	struct rdsx_peer_state	reported;
};

static bool rdsx_sock_peer_monitored(const struct rdsx_sock_peer *sp)
{
	return READ_ONCE(sp->rs->peer_monitor);
}

static struct rdsx_sock_peer *rdsx_sock_peer_alloc(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp = kzalloc(sizeof(*sp), GFP_KERNEL_ACCOUNT);

	if (!sp)
		return NULL;
	sp->rs = rs;
	sp->since = jiffies;
	sp->reported.addr = conn->key.faddr;
	sp->reported.scope_id = conn->key.scope;
	sp->reported.reachable = 1;
	INIT_LIST_HEAD(&sp->event_node);
	return sp;
}

/* Creates the per-peer state if it is missing. It lasts while the caller holds @conn. */
int rdsx_sock_peer_create(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp;
	int err;

	if (xa_load(&conn->sock_peers, rs->port))
		return 0;
	sp = rdsx_sock_peer_alloc(rs, conn);
	if (!sp)
		return -ENOMEM;
	WRITE_ONCE(rs->has_sock_peers, true);
	err = xa_insert_bh(&conn->sock_peers, rs->port, sp, GFP_KERNEL_ACCOUNT);
	if (err)
		kfree(sp);
	rdsx_conn_wake(conn);
	return err == -EBUSY ? 0 : err;
}

static bool rdsx_sock_peer_under(const struct rdsx_sock_peer *sp, unsigned int shift)
{
	u32 sndbuf = READ_ONCE(sp->rs->peer_sndbuf);

	return !sndbuf || sp->bytes < sndbuf >> shift;
}

/**
 * rdsx_sock_peer_charge - charge a datagram against RDSX_PEER_SNDBUF
 * @conn: the connection, which has per-peer state for @hdr's source port
 * @hdr: the header of the datagram to be sent
 * @report: the user gets ENOBUFS on failure, and must be notified when there is room again
 * @urgent: set to whether at least half of the limit is in use
 *
 * Return: false if the limit is reached.
 */
bool rdsx_sock_peer_charge(struct rdsx_conn *conn, const struct rdsx_dgram_hdr *hdr, bool report,
			   bool *urgent)
{
	struct rdsx_sock_peer *sp;
	bool room;

	spin_lock_bh(&conn->lock);
	sp = xa_load(&conn->sock_peers, hdr->sport);
	room = rdsx_sock_peer_under(sp, 0);
	if (room)
		sp->bytes += max(hdr->len, RDSX_PEER_CHARGE_MIN);
	else if (report)
		sp->refused |= RDS_CONG_MONITOR_MASK(hdr->dport);
	*urgent = !rdsx_sock_peer_under(sp, 1);
	spin_unlock_bh(&conn->lock);
	return room;
}

static void rdsx_sock_peer_wake(struct rdsx_sock_peer *sp)
{
	if (!rdsx_sock_peer_under(sp, 0))
		return;
	rdsx_cong_report(sp->rs, sp->refused);
	sp->refused = 0;
}

void rdsx_sock_peer_uncharge(struct rdsx_conn *conn, const struct rdsx_dgram_hdr *hdr)
{
	struct rdsx_sock_peer *sp = xa_load(&conn->sock_peers, hdr->sport);
	bool was_full = !rdsx_sock_peer_under(sp, 0);

	lockdep_assert_held(&conn->lock);
	sp->bytes -= max(hdr->len, RDSX_PEER_CHARGE_MIN);
	if (was_full || sp->refused)
		rdsx_sock_peer_wake(sp);
}

/*
 * Queues a peer event. Reachable and unreachable alternate, so of several unread events
 * only the last one or two are kept.
 */
static void rdsx_sock_peer_report(struct rdsx_sock_peer *sp, bool unreachable)
{
	struct rdsx_sock *rs = sp->rs;

	if (sp->unreachable == unreachable)
		return;
	sp->unreachable = unreachable;
	spin_lock(&rs->rx_lock);
	if (!sp->nr_events)
		list_add_tail(&sp->event_node, &rs->peer_events);
	sp->nr_events = sp->nr_events % 2 + 1;
	spin_unlock(&rs->rx_lock);
	rs->sk.sk_data_ready(&rs->sk);
}

/*
 * The work item calls this to report the connection's state to the sockets that have set
 * RDSX_PEER_MONITOR.
 *
 * Return: whether there is such a socket, which is a reason to keep the connection up.
 */
bool rdsx_sock_peers_monitor(struct rdsx_conn *conn)
{
	unsigned long port, delay = READ_ONCE(conn->rn->settings.unreachable_delay);
	struct rdsx_sock_peer *sp;
	bool any = false;

	if (xa_empty(&conn->sock_peers))
		return false;
	spin_lock_bh(&conn->lock);
	xa_for_each(&conn->sock_peers, port, sp) {
		unsigned long due = delay + (time_after(sp->since, conn->changed) ?
					     sp->since : conn->changed);

		if (!rdsx_sock_peer_monitored(sp))
			continue;
		any = true;
		if (conn->state == RDSX_CONN_UP || time_after_eq(jiffies, due))
			rdsx_sock_peer_report(sp, conn->state != RDSX_CONN_UP);
		else
			rdsx_conn_wake_at(conn, due);
	}
	spin_unlock_bh(&conn->lock);
	return any;
}

/* Puts the next peer event in a control message. Return: false if there is none. */
bool rdsx_sock_peers_put_event(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	struct rdsx_peer_state state;
	struct rdsx_sock_peer *sp;

	spin_lock_bh(&rs->rx_lock);
	sp = list_first_entry_or_null(&rs->peer_events, struct rdsx_sock_peer, event_node);
	if (sp) {
		state = sp->reported;
		state.reachable = !state.reachable;
	}
	if (sp && !peek) {
		sp->reported = state;
		if (!--sp->nr_events)
			list_del_init(&sp->event_node);
	}
	spin_unlock_bh(&rs->rx_lock);

	if (sp)
		put_cmsg(msg, SOL_RDS, RDSX_CMSG_PEER_STATE, sizeof(state), &state);
	return sp;
}

static void rdsx_sock_peer_free(struct rdsx_conn *conn, u16 port)
{
	struct rdsx_sock_peer *sp = xa_erase(&conn->sock_peers, port);

	lockdep_assert_held(&conn->lock);
	if (!sp)
		return;
	spin_lock(&sp->rs->rx_lock);
	list_del(&sp->event_node);
	spin_unlock(&sp->rs->rx_lock);
	kfree(sp);
}

/* The connection has no references, and is about to be freed. */
void rdsx_sock_peers_free(struct rdsx_conn *conn)
{
	struct rdsx_sock_peer *sp;
	unsigned long port;

	lockdep_assert_held(&conn->lock);
	xa_for_each(&conn->sock_peers, port, sp)
		rdsx_sock_peer_free(conn, port);
}

/* Frees the socket's per-peer state if @closing, or else applies its changed options. */
void rdsx_sock_peers_update(struct rdsx_sock *rs, bool closing)
{
	struct rdsx_laddr *laddr = rdsx_sock_laddr(rs);
	struct rdsx_conn *conn;
	struct rdsx_sock_peer *sp;

	if (!laddr || !READ_ONCE(rs->has_sock_peers))
		return;
	mutex_lock(&laddr->lock);
	list_for_each_entry(conn, &laddr->conn_list, laddr_node) {
		spin_lock_bh(&conn->lock);
		sp = xa_load(&conn->sock_peers, rs->port);
		if (sp && closing) {
			rdsx_sock_peer_free(conn, rs->port);
		} else if (sp) {
			sp->since = jiffies;
			rdsx_sock_peer_wake(sp);
			rdsx_conn_wake(conn);
		}
		spin_unlock_bh(&conn->lock);
		cond_resched();
	}
	mutex_unlock(&laddr->lock);
}
