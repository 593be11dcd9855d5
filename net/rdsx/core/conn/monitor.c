// SPDX-License-Identifier: GPL-2.0
/*
 * RDSX_PEER_MONITOR: telling sockets that a peer has fallen silent, is back, or has
 * restarted. Silence resets no link, so a peer that was only slow loses nothing by it.
 */
#include "conn.h"

/* unreachable_delay_ms has this many intervals. The first passes before the probe. */
#define RDSX_MONITOR_INTERVALS	4U
/* A link that is up may be silent for this long, whatever unreachable_delay_ms says. */
#define RDSX_MONITOR_SILENCE_MIN	((unsigned long)HZ)

static unsigned long rdsx_monitor_interval(const struct rdsx_conn *conn)
{
	return max(READ_ONCE(conn->rn->settings.unreachable_delay), RDSX_MONITOR_SILENCE_MIN) /
	       RDSX_MONITOR_INTERVALS;
}

static struct list_head *rdsx_monitor_list(struct rdsx_sock_peer *sp)
{
	return sp->unreachable ? &sp->conn->monitor.unreachable : &sp->conn->monitor.reachable;
}

bool rdsx_monitor_any(const struct rdsx_monitor *monitor)
{
	return !list_empty(&monitor->reachable) || !list_empty(&monitor->unreachable);
}

/* Applies the socket's RDSX_PEER_MONITOR to @sp. The caller holds conn->lock. */
void rdsx_monitor_update(struct rdsx_sock_peer *sp)
{
	struct rdsx_conn *conn = sp->conn;

	lockdep_assert_held(&conn->lock);
	list_del_init(&sp->monitor_node);
	if (!sp->has_options || sp->where != RDSX_SOCK_HERE || !READ_ONCE(sp->rs->peer_monitor))
		return;
	sp->since = jiffies;
	list_add_tail(&sp->monitor_node, rdsx_monitor_list(sp));
	rdsx_conn_wake(conn);
}

/*
 * Queues a peer event, which is the opposite of the last. So of several unread events only
 * the last one or two are kept.
 */
static void rdsx_monitor_report(struct rdsx_sock_peer *sp, bool restarted)
{
	struct rdsx_sock *rs = sp->rs;

	sp->unreachable = !sp->unreachable;
	spin_lock(&rs->rx_lock);
	if (!sp->nr_events)
		list_add_tail(&sp->event_node, &rs->peer_events);
	sp->nr_events = sp->nr_events % 2 + 1;
	sp->restarted |= restarted;
	spin_unlock(&rs->rx_lock);
	rs->sk.sk_data_ready(&rs->sk);
}

/* Tells each socket that has monitored the lost peer for at least @delay. */
static void rdsx_monitor_report_lost(struct rdsx_conn *conn, unsigned long delay)
{
	struct rdsx_monitor *monitor = &conn->monitor;
	struct rdsx_sock_peer *sp, *next;

	list_for_each_entry_safe(sp, next, &monitor->reachable, monitor_node) {
		unsigned long since = time_after(sp->since, monitor->lost_at) ? sp->since :
										monitor->lost_at;

		if (delay && time_before(jiffies, since + delay)) {
			rdsx_conn_wake_at(conn, since + delay);
			break;
		}
		rdsx_monitor_report(sp, false);
		list_move_tail(&sp->monitor_node, &monitor->unreachable);
	}
}

static void rdsx_monitor_report_back(struct rdsx_monitor *monitor, bool restarted)
{
	struct rdsx_sock_peer *sp;

	list_for_each_entry(sp, &monitor->unreachable, monitor_node)
		rdsx_monitor_report(sp, restarted);
	list_splice_init(&monitor->unreachable, &monitor->reachable);
}

/* A program that knows only "unreachable" and "reachable" gets both, however quick the restart. */
static void rdsx_monitor_restarted(struct rdsx_conn *conn)
{
	rdsx_count(conn->rn, CONN_PEER_RESTARTED);
	pr_info_ratelimited("%pI6c has restarted, and lost what it had not read from %pI6c\n",
			    &conn->tuple.faddr, &conn->tuple.laddr);
	spin_lock_bh(&conn->lock);
	rdsx_monitor_report_lost(conn, 0);
	rdsx_monitor_report_back(&conn->monitor, true);
	spin_unlock_bh(&conn->lock);
}

/*
 * The work item calls this before @link is up. An older rdsx also changes its incarnation
 * when it frees an idle connection, which we cannot tell from a restart.
 */
void rdsx_monitor_link_up(struct rdsx_link *link, u64 incarnation)
{
	struct rdsx_conn *conn = link->conn;
	u64 changed = conn->peer_incarnation ^ incarnation;

	if (link->features & RDSX_FEATURE_GENERATION)
		changed = upper_32_bits(changed);
	if (changed && conn->was_up)
		rdsx_monitor_restarted(conn);
	conn->peer_incarnation = incarnation;
	conn->monitor.silence = (struct rdsx_silence) { .last_probe = jiffies };
}

static unsigned long rdsx_monitor_last_heard(struct rdsx_link *link)
{
	struct rdsx_link_status status = {};

	/* No probe gets through a plain peer's closed TCP window. */
	if (!link->rdsx_peer) {
		rdsx_link_get_status(link, &status);
		if (status.peer_paused)
			return jiffies;
	}
	return rdsx_link_last_heard(link);
}

/* @link was up, and is ending. The time for which it was silent counts towards the delay. */
void rdsx_monitor_link_down(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_monitor *monitor = &conn->monitor;
	unsigned int intervals = min(monitor->silence.intervals, RDSX_MONITOR_INTERVALS);

	spin_lock_bh(&conn->lock);
	if (time_after_eq(rdsx_monitor_last_heard(link), monitor->silence.last_probe))
		intervals = 0;
	monitor->lost_at = jiffies - intervals * rdsx_monitor_interval(conn);
	spin_unlock_bh(&conn->lock);
}

/*
 * Probes a silent peer. The link is reliable, so one probe is enough. A plain peer is also
 * pinged once, because only the sequence number of a datagram shows that it has restarted.
 *
 * Return: whether the link has something new to send.
 */
static bool rdsx_monitor_probe(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_silence *silence = &conn->monitor.silence;
	bool probe = rdsx_silence_grew(link, silence, rdsx_monitor_last_heard(link),
				       rdsx_monitor_interval(conn)) && silence->intervals == 1;

	if (link->rdsx_peer) {
		if (probe)
			set_bit(RDSX_LINK_DUE_PROBE, &link->due);
		return probe;
	}
	if (!probe && link->pinged)
		return false;
	if (rdsx_tx_add_empty(link, link->pinged ? RDSX_PORT_RESERVED : RDSX_PORT_PING))
		return true;
	silence->intervals = 0;
	return false;
}

/*
 * The work item calls this to report the connection's state.
 *
 * Return: whether a socket monitors the peer, which is a reason to keep the connection up.
 */
bool rdsx_monitor_service(struct rdsx_conn *conn)
{
	struct rdsx_monitor *monitor = &conn->monitor;
	bool transmit = false;

	if (unlikely(READ_ONCE(conn->rx.restarted))) {
		WRITE_ONCE(conn->rx.restarted, false);
		rdsx_monitor_restarted(conn);
	}
	/* Only the work item moves a socket between the lists, and a new one wakes it. */
	if (likely(!rdsx_monitor_any(monitor))) {
		monitor->silence.intervals = 0;
		return false;
	}

	spin_lock_bh(&conn->lock);
	if (conn->state != RDSX_CONN_UP) {
		rdsx_monitor_report_lost(conn, READ_ONCE(conn->rn->settings.unreachable_delay));
	} else {
		transmit = rdsx_monitor_probe(conn->link);
		if (monitor->silence.intervals >= RDSX_MONITOR_INTERVALS)
			rdsx_monitor_report_lost(conn, 0);
		else
			rdsx_monitor_report_back(monitor, false);
	}
	spin_unlock_bh(&conn->lock);
	if (transmit)
		rdsx_conn_transmit(conn);
	return true;
}

/* Puts the next peer event in a control message. Return: false if there is none. */
bool rdsx_monitor_put_event(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	struct rdsx_peer_state state = {};
	struct rdsx_sock_peer *sp;

	spin_lock_bh(&rs->rx_lock);
	sp = list_first_entry_or_null(&rs->peer_events, struct rdsx_sock_peer, event_node);
	if (sp) {
		state.addr = sp->key.conn.faddr;
		state.scope_id = sp->key.conn.scope;
		state.reachable = sp->read_unreachable;
		state.restarted = state.reachable && sp->restarted;
	}
	if (sp && !peek) {
		sp->read_unreachable = !state.reachable;
		sp->restarted &= !state.restarted;
		if (!--sp->nr_events)
			list_del_init(&sp->event_node);
	}
	spin_unlock_bh(&rs->rx_lock);

	if (sp)
		put_cmsg(msg, SOL_RDS, RDSX_CMSG_PEER_STATE, sizeof(state), &state);
	return sp;
}
