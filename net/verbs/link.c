// SPDX-License-Identifier: GPL-2.0
/* The transport's operations, which are the same for every fabric. */
#include <net/ipv6.h>

#include "verbs.h"

/* A peer that lets so many heartbeat intervals pass in silence is taken for dead. */
#define RDSX_HEARTBEATS_MISSED	3
/* Each link of a device adds so much to the least interval, which bounds the probes' rate. */
#define RDSX_HEARTBEAT_SHARE_MS	10
#define RDSX_NUDGE_DELAY	(HZ / 4)

/* Whoever allocates the link calls this, before any other function here. */
void rdsx_qp_init(struct rdsx_qp *qp)
{
	qp->engine = rdsx_engine(qp->link.trans);
	/* Any mix of old and new values is valid. */
	qp->settings = data_race(qp->engine->settings);
	spin_lock_init(&qp->tx.lock);
	spin_lock_init(&qp->rx.lock);
	INIT_LIST_HEAD(&qp->errands.posted);
	INIT_LIST_HEAD(&qp->turn.node);
	INIT_LIST_HEAD(&qp->turn.followers);
}

static int rdsx_verbs_check_addr(struct rdsx_transport *trans, struct net *net,
				 const struct in6_addr *addr, u32 scope)
{
	if (!net_eq(net, &init_net))
		return -EADDRNOTAVAIL;
	return rdsx_fabric_check_addr(rdsx_engine(trans)->fabric, addr, scope);
}

static bool rdsx_verbs_listens(struct rdsx_transport *trans, struct net *net,
			       const struct in6_addr *addr, u32 scope, u16 *port)
{
	*port = rdsx_fabric_port(rdsx_engine(trans)->fabric, !ipv6_addr_v4mapped(addr));
	return rdsx_listen_device(addr, scope);
}

static void rdsx_verbs_open(struct rdsx_link *link)
{
	if (!link->passive)
		rdsx_qp_init(rdsx_qp(link));
	rdsx_connect_start(rdsx_qp(link));
}

/* HELLO has no answer yet. If it may have been overlooked, probe, ever more slowly. */
static void rdsx_nudge(struct rdsx_qp *qp)
{
	unsigned long next = qp->probed + RDSX_NUDGE_DELAY + 3 * (qp->probed - qp->link.since);

	if (time_after_eq(jiffies, qp->deadline)) {
		rdsx_qp_fail(qp, RDSX_REASON_TIMEOUT);
	} else if (!qp->engine->fabric->overlooks_hello) {
		rdsx_link_wake_at(&qp->link, qp->deadline);
	} else if (time_after_eq(jiffies, next)) {
		set_bit(RDSX_DUE_PROBE, &qp->tx.due);
		qp->probed = jiffies;
		rdsx_link_wake(&qp->link);
	} else {
		rdsx_link_wake_at(&qp->link, time_before(next, qp->deadline) ? next : qp->deadline);
	}
}

/* It counts intervals and not time, so that a host that is late does not blame its peers. */
static void rdsx_heartbeat(struct rdsx_qp *qp)
{
	unsigned int least = READ_ONCE(qp->dev->nr_qps) * RDSX_HEARTBEAT_SHARE_MS;
	unsigned long interval = msecs_to_jiffies(max(qp->settings.heartbeat_ms, least));
	unsigned long since = READ_ONCE(qp->rx.heard);

	if (!qp->settings.heartbeat_ms)
		return;
	if (time_after_eq(since, qp->probed))
		qp->missed = 0;
	else
		since = qp->probed;

	if (time_after_eq(jiffies, since + interval)) {
		if (++qp->missed == RDSX_HEARTBEATS_MISSED) {
			rdsx_qp_fail(qp, RDSX_REASON_SILENT);
			return;
		}
		set_bit(RDSX_DUE_PROBE, &qp->tx.due);
		qp->probed = jiffies;
		since = qp->probed;
	}
	rdsx_link_wake_at(&qp->link, since + interval);
}

static void rdsx_verbs_service(struct rdsx_link *link)
{
	struct rdsx_qp *qp = rdsx_qp(link);

	if (qp->phase != RDSX_PHASE_RUNNING)
		rdsx_connect_advance(qp);
	if (qp->phase != RDSX_PHASE_RUNNING)
		return;

	rdsx_recv_resume(qp);
	rdsx_window_service(qp);
	if (link->native && !READ_ONCE(qp->rx.heard_any)) {
		rdsx_nudge(qp);
	} else {
		/* No sooner, or our dials could outrun a slow acceptor until they all time out. */
		if (qp->turn.dialling)
			rdsx_turn_end(qp);
		if (link->native)
			rdsx_heartbeat(qp);
	}
	rdsx_errands_run(qp);
	/* A poster that woke us to take over may still hold the lock, and will not run again. */
	spin_lock_bh(&qp->tx.lock);
	spin_unlock_bh(&qp->tx.lock);
	rdsx_send_kick(qp);
}

/*
 * A request normally means that the peer has given up whatever we share. The
 * exception is that both sides dialled at once. A plain peer then has no
 * rule, so it gets its way; between rdsx hosts the lower address wins. The
 * loser's request may come a moment after the winner's has succeeded.
 */
static bool rdsx_verbs_yields(struct rdsx_link *link, struct rdsx_link *offer)
{
	struct rdsx_qp *qp = rdsx_qp(link);

	if (link->passive || (link->up && time_after(jiffies, link->since + HZ)))
		return true;
	rdsx_qp_count(qp, CONNECT_RACED);
	return !offer->native || qp->phase < RDSX_PHASE_REQUESTED ||
	       ipv6_addr_cmp(&link->path.laddr, &link->path.faddr) > 0;
}

static void rdsx_verbs_close(struct rdsx_link *link)
{
	struct rdsx_qp *qp = rdsx_qp(link);

	/* The link has failed, so whoever takes either lock after this posts nothing. */
	spin_lock_bh(&qp->tx.lock);
	spin_unlock_bh(&qp->tx.lock);
	spin_lock_bh(&qp->rx.lock);
	qp->rx.open = false;
	spin_unlock_bh(&qp->rx.lock);

	rdsx_connect_end(qp);
	rdsx_qp_destroy(qp);
	rdsx_device_detach(qp);
}

static void rdsx_verbs_transmit(struct rdsx_link *link)
{
	rdsx_send_kick(rdsx_qp(link));
}

static void rdsx_verbs_describe(struct rdsx_link *link, bool ipv6, void *record)
{
	const struct rdsx_path *path = &link->path;
	const struct rdsx_qp *qp = rdsx_qp(link);
	struct rds6_info_rdma_connection info;
	struct rds_info_rdma_connection *old = record;
	size_t shared = sizeof(info) - offsetof(typeof(info), src_gid);

	/* It has padding, and goes to user space. */
	memset(&info, 0, sizeof(info));
	info.src_addr = path->laddr;
	info.dst_addr = path->faddr;
	memcpy(info.src_gid, &qp->gids[0], sizeof(info.src_gid));
	memcpy(info.dst_gid, &qp->gids[1], sizeof(info.dst_gid));
	info.max_send_wr = qp->tx.size;
	info.max_recv_wr = qp->rx.max_window;
	info.max_send_sge = qp->tx.max_sge;
	info.tos = path->tos;
	info.sl = qp->sl;
	/* A snapshot, which may be off by one. */
	info.cache_allocs = data_race(rdsx_window(&qp->rx));

	if (ipv6) {
		memcpy(record, &info, sizeof(info));
		return;
	}
	/* The two layouts differ only in their addresses. */
	old->src_addr = path->laddr.s6_addr32[3];
	old->dst_addr = path->faddr.s6_addr32[3];
	memcpy(record + sizeof(*old) - shared, (void *)&info + sizeof(info) - shared, shared);
}

static void rdsx_verbs_status(struct rdsx_link *link, struct rdsx_link_status *status)
{
	const struct rdsx_qp *qp = rdsx_qp(link);

	strscpy(status->device, qp->dev->ib->name, sizeof(status->device));
	status->revision = qp->greeting.revision;
	status->features = qp->peer.features;
	status->frame_size = qp->tx.max_payload + sizeof(struct rdsx_header);
	status->peer_paused = READ_ONCE(qp->tx.peer_paused);
	status->last_recv_ms = jiffies_to_msecs(jiffies - READ_ONCE(qp->rx.heard));
	status->has_credits = link->native;
	status->send_credits = rdsx_credit_send(&qp->credit);
	status->posted_credits = rdsx_credit_posted(&qp->credit);
	/* It is only shown, so it may be torn between two sizes. */
	status->window = data_race(rdsx_window(&qp->rx));
	status->max_window = qp->rx.max_window;
}

void rdsx_verbs_fill_transport(struct rdsx_transport *trans)
{
	trans->link_size = sizeof(struct rdsx_qp);
	trans->check_addr = rdsx_verbs_check_addr;
	trans->listens = rdsx_verbs_listens;
	trans->open = rdsx_verbs_open;
	trans->service = rdsx_verbs_service;
	trans->yields = rdsx_verbs_yields;
	trans->close = rdsx_verbs_close;
	trans->transmit = rdsx_verbs_transmit;
	trans->describe = rdsx_verbs_describe;
	trans->status = rdsx_verbs_status;
}
