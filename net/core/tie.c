// SPDX-License-Identifier: GPL-2.0
/*
 * What a socket keeps for one destination, if it has asked for RDSX_PEER_SNDBUF
 * or RDSX_PEER_MONITOR. A connection holds its ties by port, under its lock.
 */
#include "sock.h"

/* An empty datagram takes as much of a share as it does of the send limit. */
#define RDSX_TIE_CHARGE_MIN	16U

struct rdsx_tie {
	struct rdsx_sock	*rs;
	u32			bytes;		/* unacknowledged */
	u64			refused;	/* ports that got ENOBUFS, modulo 64 */
	unsigned long		since;
	bool			lost;		/* the socket has been or will be told so */

	/* Under the socket's receive lock. */
	struct list_head	news_node;
	unsigned int		news;		/* changes that the user has yet to read */
	struct rdsx_peer_state	told;
};

static bool rdsx_tie_watched(const struct rdsx_tie *tie)
{
	return READ_ONCE(tie->rs->peer_monitor);
}

static struct rdsx_tie *rdsx_tie_alloc(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_tie *tie = kzalloc(sizeof(*tie), GFP_KERNEL_ACCOUNT);

	if (!tie)
		return NULL;
	tie->rs = rs;
	tie->since = jiffies;
	tie->told.addr = conn->key.faddr;
	tie->told.scope_id = conn->key.scope;
	tie->told.reachable = 1;
	INIT_LIST_HEAD(&tie->news_node);
	return tie;
}

/* The tie then stays for as long as the caller holds the connection. */
int rdsx_tie_make(struct rdsx_sock *rs, struct rdsx_conn *conn)
{
	struct rdsx_tie *tie;
	int err;

	if (xa_load(&conn->ties, rs->port))
		return 0;
	tie = rdsx_tie_alloc(rs, conn);
	if (!tie)
		return -ENOMEM;
	WRITE_ONCE(rs->has_ties, true);
	err = xa_insert_bh(&conn->ties, rs->port, tie, GFP_KERNEL_ACCOUNT);
	if (err)
		kfree(tie);
	rdsx_conn_wake(conn);
	return err == -EBUSY ? 0 : err;
}

static bool rdsx_tie_under(const struct rdsx_tie *tie, unsigned int shift)
{
	u32 share = READ_ONCE(tie->rs->peer_sndbuf);

	return !share || tie->bytes < share >> shift;
}

/**
 * rdsx_tie_charge - take room in a destination's share
 * @conn: has a tie for the label's source port
 * @label: the datagram to be
 * @report: a refusal ends in ENOBUFS, and the user is to hear when to try again
 * @urgent: set if the share is now half full
 *
 * Return: false if the share is full.
 */
bool rdsx_tie_charge(struct rdsx_conn *conn, const struct rdsx_label *label, bool report,
		     bool *urgent)
{
	struct rdsx_tie *tie;
	bool room;

	spin_lock_bh(&conn->lock);
	tie = xa_load(&conn->ties, label->sport);
	room = rdsx_tie_under(tie, 0);
	if (room)
		tie->bytes += max(label->len, RDSX_TIE_CHARGE_MIN);
	else if (report)
		tie->refused |= RDS_CONG_MONITOR_MASK(label->dport);
	*urgent = !rdsx_tie_under(tie, 1);
	spin_unlock_bh(&conn->lock);
	return room;
}

static void rdsx_tie_wake(struct rdsx_tie *tie)
{
	if (!rdsx_tie_under(tie, 0))
		return;
	rdsx_cong_report(tie->rs, tie->refused);
	tie->refused = 0;
}

void rdsx_tie_uncharge(struct rdsx_conn *conn, const struct rdsx_label *label)
{
	struct rdsx_tie *tie = xa_load(&conn->ties, label->sport);
	bool was_full = !rdsx_tie_under(tie, 0);

	lockdep_assert_held(&conn->lock);
	tie->bytes -= max(label->len, RDSX_TIE_CHARGE_MIN);
	if (was_full || tie->refused)
		rdsx_tie_wake(tie);
}

/* Of several changes that are unread, the last one or two are kept. */
static void rdsx_tie_tell(struct rdsx_tie *tie, bool lost)
{
	struct rdsx_sock *rs = tie->rs;

	if (tie->lost == lost)
		return;
	tie->lost = lost;
	spin_lock(&rs->rx_lock);
	if (!tie->news)
		list_add_tail(&tie->news_node, &rs->peer_news);
	tie->news = tie->news % 2 + 1;
	spin_unlock(&rs->rx_lock);
	rs->sk.sk_data_ready(&rs->sk);
}

/*
 * Tells the sockets that monitor the connection of its state. From its work item.
 * Return: whether there are any, which is a reason to keep it up.
 */
bool rdsx_ties_watch(struct rdsx_conn *conn)
{
	unsigned long port, delay = READ_ONCE(conn->rn->settings.unreachable_delay);
	struct rdsx_tie *tie;
	bool any = false;

	if (xa_empty(&conn->ties))
		return false;
	spin_lock_bh(&conn->lock);
	xa_for_each(&conn->ties, port, tie) {
		unsigned long due = delay + (time_after(tie->since, conn->changed) ? tie->since :
										     conn->changed);

		if (!rdsx_tie_watched(tie))
			continue;
		any = true;
		if (conn->state == RDSX_CONN_UP || time_after_eq(jiffies, due))
			rdsx_tie_tell(tie, conn->state != RDSX_CONN_UP);
		else
			rdsx_conn_wake_at(conn, due);
	}
	spin_unlock_bh(&conn->lock);
	return any;
}

/* Return: false if there is nothing to tell. */
bool rdsx_ties_give_news(struct rdsx_sock *rs, struct msghdr *msg, bool peek)
{
	struct rdsx_peer_state state;
	struct rdsx_tie *tie;

	spin_lock_bh(&rs->rx_lock);
	tie = list_first_entry_or_null(&rs->peer_news, struct rdsx_tie, news_node);
	if (tie) {
		state = tie->told;
		state.reachable = !state.reachable;
	}
	if (tie && !peek) {
		tie->told = state;
		if (!--tie->news)
			list_del_init(&tie->news_node);
	}
	spin_unlock_bh(&rs->rx_lock);

	if (tie)
		put_cmsg(msg, SOL_RDS, RDSX_CMSG_PEER_STATE, sizeof(state), &state);
	return tie;
}

static void rdsx_tie_cut(struct rdsx_conn *conn, u16 port)
{
	struct rdsx_tie *tie = xa_erase(&conn->ties, port);

	lockdep_assert_held(&conn->lock);
	if (!tie)
		return;
	spin_lock(&tie->rs->rx_lock);
	list_del(&tie->news_node);
	spin_unlock(&tie->rs->rx_lock);
	kfree(tie);
}

/* Under the lock of a connection that nobody holds, and that is about to be freed. */
void rdsx_ties_cut_all(struct rdsx_conn *conn)
{
	struct rdsx_tie *tie;
	unsigned long port;

	xa_for_each(&conn->ties, port, tie)
		rdsx_tie_cut(conn, port);
}

/* Cuts the ties of a socket that closes; or else has them take up its changed options. */
void rdsx_ties_update(struct rdsx_sock *rs, bool closing)
{
	struct rdsx_local *local = rdsx_sock_local(rs);
	struct rdsx_conn *conn;
	struct rdsx_tie *tie;

	if (!local || !READ_ONCE(rs->has_ties))
		return;
	mutex_lock(&local->lock);
	list_for_each_entry(conn, &local->conn_list, local_node) {
		spin_lock_bh(&conn->lock);
		tie = xa_load(&conn->ties, rs->port);
		if (tie && closing) {
			rdsx_tie_cut(conn, rs->port);
		} else if (tie) {
			tie->since = jiffies;
			rdsx_tie_wake(tie);
			rdsx_conn_wake(conn);
		}
		spin_unlock_bh(&conn->lock);
		cond_resched();
	}
	mutex_unlock(&local->lock);
}
