// SPDX-License-Identifier: GPL-2.0
/* Telling the administrator why a link has ended: in the log, and in the connection's record. */
#include <linux/ratelimit.h>

#include "conn.h"

/* Absent peers may be many, and a user can cause resets. Neither may hide the other kinds. */
static DEFINE_RATELIMIT_STATE(rdsx_absent_limit, 60 * HZ, DEFAULT_RATELIMIT_BURST);
static DEFINE_RATELIMIT_STATE(rdsx_attempt_limit, DEFAULT_RATELIMIT_INTERVAL,
			      DEFAULT_RATELIMIT_BURST);
static DEFINE_RATELIMIT_STATE(rdsx_reset_limit, DEFAULT_RATELIMIT_INTERVAL,
			      DEFAULT_RATELIMIT_BURST);
static DEFINE_RATELIMIT_STATE(rdsx_protocol_limit, DEFAULT_RATELIMIT_INTERVAL,
			      DEFAULT_RATELIMIT_BURST);

/* Return: the rate limit under which to log the end of @link, or NULL if it is not logged. */
static struct ratelimit_state *rdsx_link_log_limit(const struct rdsx_link *link,
						   const struct rdsx_cause *cause)
{
	struct rdsx_conn *conn = link->conn;
	enum rdsx_reason reason = cause->reason;

	if (link->active)
		conn->logged_reasons = 0;
	if (reason >= RDSX_REASON_OVERRUN)
		return &rdsx_protocol_limit;
	if (rdsx_reason_is_key(reason) ? link->has_next_key :
	    cause->ordinary || (cause->source == RDSX_SOURCE_NONE && reason != RDSX_REASON_NAT))
		return NULL;
	if (link->up)
		return &rdsx_reset_limit;

	/* Attempts go on for as long as data waits, so each reason is logged once in an outage. */
	if (conn->logged_reasons & BIT_ULL(reason))
		return NULL;
	conn->logged_reasons |= BIT_ULL(reason);
	if (reason == RDSX_REASON_NO_ROUTE || reason == RDSX_REASON_NO_LISTENER ||
	    reason == RDSX_REASON_TIMEOUT)
		return &rdsx_absent_limit;
	return &rdsx_attempt_limit;
}

static void rdsx_link_log(const struct rdsx_link *link, const struct rdsx_cause *cause)
{
	struct ratelimit_state *limit = rdsx_link_log_limit(link, cause);

	if (!limit || !__ratelimit(limit))
		return;
	pr_warn("%s %pI6c to %pI6c, TOS %u: %s%s%s%s%s%s\n",
		link->up || cause->reason >= RDSX_REASON_OVERRUN ? "resetting" : "cannot connect",
		&link->addrs.laddr, &link->addrs.faddr, link->tuple.tos,
		rdsx_reason_text(cause->reason),
		cause->reason == RDSX_REASON_NAT ? ", where RDS does not work" : "",
		*cause->device ? ": " : "", cause->device, *cause->text ? ": " : "", cause->text);
}

/**
 * rdsx_link_report - log why a link has failed, and keep that in its connection
 * @link: the link, whose reason becomes that of its cause
 *
 * The work item calls this before the connection goes down, and again after ->close() if
 * the cause has been replaced meanwhile.
 */
void rdsx_link_report(struct rdsx_link *link)
{
	struct rdsx_conn_stats *stats = &link->conn->stats;
	struct rdsx_cause cause, *kept = NULL;

	spin_lock_irq(&link->cause_lock);
	cause = link->cause;
	link->cause_replaced = false;
	spin_unlock_irq(&link->cause_lock);

	if (cause.source == RDSX_SOURCE_NONE)
		cause.reason = link->reason;
	/* The peer has done what our CLOSE asked for. */
	if (link->close_sent && (cause.ordinary || cause.reason == RDSX_REASON_DISCONNECTED))
		cause = (struct rdsx_cause) { .reason = RDSX_REASON_KEY_CHANGED };
	WRITE_ONCE(link->reason, cause.reason);
	if (cause.source != RDSX_SOURCE_NONE)
		kept = kmemdup(&cause, sizeof(cause), GFP_KERNEL | __GFP_NOWARN);
	if (cause.reason >= RDSX_REASON_OVERRUN)
		rdsx_count(link->conn->rn, CONN_PROTOCOL_ERROR);
	rdsx_link_log(link, &cause);

	/* The connection's record is of its own links, and the path keeps a spare's reason. */
	if (link->spare) {
		kfree(kept);
		return;
	}
	spin_lock_bh(&link->conn->lock);
	stats->reason = cause.reason;
	if (link->active)
		swap(stats->reset_cause, kept);
	else
		swap(stats->attempt_cause, kept);
	spin_unlock_bh(&link->conn->lock);
	kfree(kept);
}
