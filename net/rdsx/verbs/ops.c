// SPDX-License-Identifier: GPL-2.0
/* The transport's operations, which are the same for every fabric. */
#include <linux/module.h>
#include <net/ipv6.h>

#include "verbs.h"

#define RDSX_HELLO_RETRY_DELAY		(HZ / 4)

static int rdsx_verbs_check_addr(struct rdsx_transport *trans, struct net *net,
				 const struct in6_addr *addr, u32 scope)
{
	if (!net_eq(net, &init_net))
		return -EADDRNOTAVAIL;
	return rdsx_verbs_fabric_check_addr(rdsx_verbs_transport(trans)->fabric, addr, scope);
}

static bool rdsx_verbs_listens(struct rdsx_transport *trans, struct net *net,
			       const struct in6_addr *addr, u32 scope, u16 *port)
{
	*port = rdsx_verbs_fabric_port(rdsx_verbs_transport(trans)->fabric,
				       !ipv6_addr_v4mapped(addr));
	return rdsx_verbs_listen_device(addr, scope);
}

static void rdsx_verbs_open(struct rdsx_link *link)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	if (!link->passive)
		rdsx_verbs_link_init(vl);
	vl->settings.negotiate |= rdsx_link_has_key(link);
	rdsx_verbs_connect_start(vl);
}

/*
 * The acceptor has not answered HELLO yet. On a fabric where it may overlook the first frame
 * until another follows, send probes at growing intervals until the handshake's deadline.
 */
static void rdsx_verbs_hello_retry(struct rdsx_verbs_link *vl)
{
	unsigned long last = vl->link.heartbeat.last_probe;
	unsigned long next = last + RDSX_HELLO_RETRY_DELAY + 3 * (last - vl->link.since);

	if (time_after_eq(jiffies, vl->deadline)) {
		rdsx_verbs_fail(vl, RDSX_REASON_TIMEOUT);
	} else if (!vl->vt->fabric->needs_hello_retry) {
		rdsx_link_wake_at(&vl->link, vl->deadline);
	} else if (time_after_eq(jiffies, next)) {
		set_bit(RDSX_LINK_DUE_PROBE, &vl->link.due);
		vl->link.heartbeat.last_probe = jiffies;
		rdsx_link_wake(&vl->link);
	} else {
		rdsx_link_wake_at(&vl->link, time_before(next, vl->deadline) ? next : vl->deadline);
	}
}

static void rdsx_verbs_service(struct rdsx_link *link)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	if (vl->phase != RDSX_PHASE_RUNNING)
		rdsx_verbs_connect_advance(vl);
	if (vl->phase != RDSX_PHASE_RUNNING) {
		rdsx_verbs_siw_skip_idle(vl);
		return;
	}

	rdsx_verbs_recv_resume(vl);
	rdsx_verbs_window_service(vl);
	if (link->rdsx_peer && !READ_ONCE(vl->rx.received_any)) {
		rdsx_verbs_hello_retry(vl);
	} else {
		/*
		 * The link counts against the connect limit until an rdsx peer has answered.
		 * Otherwise our connects could outrun a slow acceptor until they all time
		 * out.
		 */
		rdsx_link_limit_release(link);
		if (link->rdsx_peer && vl->settings.heartbeat_ms)
			rdsx_link_heartbeat(link, rdsx_verbs_heartbeat_interval(vl));
	}
	rdsx_verbs_sinks_service(vl);
	/*
	 * Wait for a transmit context that is handing over to this work item. When
	 * rdsx_verbs_send_kick() has used up its budget, it wakes the work item while it
	 * still holds tx.lock, and then leaves even if RDSX_DUE_RUN is set. If that context
	 * still held the lock, the kick below would fail its trylock and rely on the holder
	 * to run again, and nobody would send the remaining frames. Taking the lock once
	 * ensures that the holder has left. A later holder either sees RDSX_DUE_RUN or wakes
	 * the work item again.
	 */
	spin_lock_bh(&vl->tx.lock);
	rdsx_verbs_siw_service(vl);
	spin_unlock_bh(&vl->tx.lock);
	rdsx_verbs_send_kick(vl);
}

/*
 * A REQ normally means that the peer has given up the link that we have with it. The
 * exception is a connect race, in which both sides connect at once. A plain peer has no rule
 * for that, so its REQ wins; between rdsx peers the lower address wins. The loser's REQ may
 * arrive a moment after the winner's link has come up, so the rule also covers an active
 * link's first second.
 */
static bool rdsx_verbs_superseded_by(struct rdsx_link *link, struct rdsx_link *req)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	if (link->passive || (link->up && time_after(jiffies, link->since + HZ)))
		return true;
	rdsx_verbs_count(vl, CONNECT_RACED);
	return !req->rdsx_peer || vl->phase < RDSX_PHASE_REQUESTED ||
	       ipv6_addr_cmp(&link->tuple.laddr, &link->tuple.faddr) > 0;
}

static struct workqueue_struct *rdsx_verbs_stop(struct rdsx_link *link)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	/*
	 * Wait for the contexts that may still post a WR. The link has failed and the core
	 * has waited for ->transmit(), but a completion handler may have tested
	 * rdsx_link_failed() just before the failure, and still be posting SENDs under
	 * tx.lock or receives under rx.lock. Such a WR could land behind those of
	 * ib_drain_qp(), and the device would still own its memory after the drain. Taking
	 * each lock once waits for that handler. Whoever takes either lock later sees the
	 * failure, and posts nothing.
	 */
	spin_lock_bh(&vl->tx.lock);
	spin_unlock_bh(&vl->tx.lock);
	spin_lock_bh(&vl->rx.lock);
	vl->rx.open = false;
	spin_unlock_bh(&vl->rx.lock);

	rdsx_verbs_coalesce_stop(vl);
	rdsx_link_limit_release(link);
	return vl->dev ? vl->dev->close_wq : NULL;
}

static void rdsx_verbs_close(struct rdsx_link *link)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	rdsx_verbs_stop(link);
	rdsx_verbs_connect_end(vl);
	rdsx_verbs_qp_destroy(vl);
	rdsx_verbs_device_detach(vl, rdsx_verbs_siw_flushed);
}

static void rdsx_verbs_transmit(struct rdsx_link *link)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	if (!rdsx_verbs_coalesce(vl))
		rdsx_verbs_send_kick(vl);
}

static void rdsx_verbs_describe(struct rdsx_link *link, bool ipv6, void *record)
{
	const struct rdsx_tuple *tuple = &link->tuple;
	const struct rdsx_verbs_link *vl = rdsx_verbs_link(link);
	struct rds6_info_rdma_connection info;
	struct rds_info_rdma_connection *old = record;
	size_t shared = sizeof(info) - offsetof(typeof(info), src_gid);

	/* The structure has padding, and is copied to user space. */
	memset(&info, 0, sizeof(info));
	info.src_addr = tuple->laddr;
	info.dst_addr = tuple->faddr;
	memcpy(info.src_gid, &vl->gids[0], sizeof(info.src_gid));
	memcpy(info.dst_gid, &vl->gids[1], sizeof(info.dst_gid));
	info.max_send_wr = vl->tx.size;
	info.max_recv_wr = vl->rx.max_window;
	info.max_send_sge = vl->tx.max_sge;
	info.tos = tuple->tos;
	info.sl = vl->sl;
	/* Without rx.lock, the window may be off by one. */
	info.cache_allocs = data_race(rdsx_verbs_window(&vl->rx));

	if (ipv6) {
		memcpy(record, &info, sizeof(info));
		return;
	}
	/* The two layouts differ only in their addresses. */
	old->src_addr = tuple->laddr.s6_addr32[3];
	old->dst_addr = tuple->faddr.s6_addr32[3];
	memcpy(record + sizeof(*old) - shared, (void *)&info + sizeof(info) - shared, shared);
}

/* The values are only displayed, so they are read without locks, and at different moments. */
static void rdsx_verbs_describe_qp(struct rdsx_link *link, struct rds_uek_info_qp *info)
{
	const struct rdsx_verbs_link *vl = rdsx_verbs_link(link);
	unsigned long polled_at = READ_ONCE(vl->polled_at);

	info->frame_size = vl->tx.frame_size;
	if (link->rdsx_peer) {
		info->posted_credits = rdsx_credit_posted(&vl->credit);
		info->send_credits = rdsx_credit_send(&vl->credit);
	}
	info->qp_num = vl->qp_num;
	info->dst_qp_num = vl->dst_qp_num;
	info->recv_handled = READ_ONCE(vl->rx.handled);
	info->recv_posted = READ_ONCE(vl->rx.posted);
	info->send_completed = READ_ONCE(vl->tx.tail);
	info->send_posted = READ_ONCE(vl->tx.head);
	info->send_bytes = READ_ONCE(vl->tx.bytes);
	info->recv_bytes = READ_ONCE(vl->rx.bytes);
	info->read_bytes = READ_ONCE(vl->rw.read_bytes);
	info->write_bytes = READ_ONCE(vl->rw.write_bytes);
	info->send_poll_ms = jiffies64_to_msecs(jiffies - polled_at);
	info->recv_poll_ms = info->send_poll_ms;
	info->send_polls = READ_ONCE(vl->nr_polls);
	info->recv_polls = info->send_polls;
	info->send_vector = vl->cq_vector;
	info->recv_vector = vl->cq_vector;
}

static void rdsx_verbs_status(struct rdsx_link *link, struct rdsx_link_status *status)
{
	const struct rdsx_verbs_link *vl = rdsx_verbs_link(link);

	strscpy(status->device, vl->dev->ib_dev->name, sizeof(status->device));
	status->revision = vl->priv.revision;
	status->frame_size = vl->tx.frame_size;
	status->has_credits = link->rdsx_peer;
	status->send_credits = rdsx_credit_send(&vl->credit);
	status->posted_credits = rdsx_credit_posted(&vl->credit);
	/* The window is only displayed, so a torn read of its two counters does no harm. */
	status->window = data_race(rdsx_verbs_window(&vl->rx));
	status->max_window = vl->rx.max_window;
}

void rdsx_verbs_fill_transport(struct rdsx_transport *trans)
{
	trans->mr_ops = &rdsx_verbs_mr_ops;
	trans->link_size = sizeof(struct rdsx_verbs_link);
	trans->check_addr = rdsx_verbs_check_addr;
	trans->listens = rdsx_verbs_listens;
	trans->open = rdsx_verbs_open;
	trans->service = rdsx_verbs_service;
	trans->superseded_by = rdsx_verbs_superseded_by;
	trans->stop = rdsx_verbs_stop;
	trans->close = rdsx_verbs_close;
	trans->transmit = rdsx_verbs_transmit;
	trans->describe = rdsx_verbs_describe;
	trans->describe_qp = rdsx_verbs_describe_qp;
	trans->status = rdsx_verbs_status;
}
