// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake: from an address to a running QP, through rdma_cm.
 *
 *	active:  QUEUED -> ADDRESS -> ROUTE -> REQUESTED -> RUNNING
 *	passive: NEW -> ACCEPTED -> RUNNING
 *
 * With a key, the active end first goes from ROUTE to KEY, and then back to ADDRESS with a new ID.
 *
 * The CM handlers share their threads with every user of rdma_cm, so they only
 * record an event. The connection's work item takes each step.
 */
#include <linux/kthread.h>
#include <net/ipv6.h>

#include "cm.h"

/* This timeout is short, since rdma_cm waits all of it if the neighbour answers too quickly. */
#define RDSX_ADDRESS_MS			200
#define RDSX_ROUTE_MS			3000
#define RDSX_CONNECT_THREAD_GRACE	(2UL * HZ)
/* Up to this age, TCP may repeat a SYN at each whole second. */
#define RDSX_SYN_LINEAR			(8 * HZ)
/* More READs in flight gain nothing, and iWARP devices may refuse them. */
#define RDSX_READ_DEPTH			16

/*
 * Few look-ups run at once, so that a cluster whose hosts all reconnect together floods
 * neither its subnet manager nor the neighbour table. Each attempt holds a QP.
 */
static struct rdsx_connect_pool rdsx_verbs_pool = {
	.max_lookups	= 64,
	.max_connects	= 512,
	.pace_retries	= true,
	.ready		= LIST_HEAD_INIT(rdsx_verbs_pool.ready),
};

static bool rdsx_verbs_is_ipv6(const struct rdsx_verbs_link *vl)
{
	return !ipv6_addr_v4mapped(&vl->link.addrs.laddr);
}

static void rdsx_verbs_set_event(struct rdsx_verbs_link *vl, unsigned int event)
{
	/*
	 * The CM handler stores the event's data (vl->reply) before it sets the bit, and the
	 * work item may be running already. This barrier pairs with the acquire in
	 * rdsx_verbs_test_event(), so that the work item never parses a partly copied REP.
	 */
	smp_mb__before_atomic();
	set_bit(event, &vl->events);
	rdsx_link_wake(&vl->link);
}

static bool rdsx_verbs_test_event(struct rdsx_verbs_link *vl, unsigned int event)
{
	return test_bit_acquire(event, &vl->events);
}

int rdsx_verbs_connect_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rdsx_verbs_link *vl = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		rdsx_verbs_set_event(vl, RDSX_EVENT_ADDRESS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		rdsx_verbs_set_event(vl, RDSX_EVENT_ROUTE);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (!vl->link.passive && param->private_data) {
			vl->reply_len = min_t(size_t, param->private_data_len, sizeof(vl->reply));
			memcpy(vl->reply, param->private_data, vl->reply_len);
		}
		/* iWARP drivers disagree on whose depths this event holds. */
		if (!vl->link.passive && rdma_cap_ib_cm(id->device, id->port_num)) {
			vl->param.initiator_depth = param->initiator_depth;
			vl->dst_qp_num = param->qp_num;
		}
		rdsx_verbs_set_event(vl, RDSX_EVENT_ESTABLISHED);
		break;
	default:
		rdsx_verbs_fail_cm(vl, id, event);
	}
	return 0;
}

/* The handler of an ID that has sent a key's request. After the answer, the ID is of no use. */
static int rdsx_verbs_key_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	bool accepted = event->event == RDMA_CM_EVENT_ESTABLISHED;
	struct rdsx_verbs_link *vl = id->context;

	if (rdsx_verbs_test_event(vl, RDSX_EVENT_ANSWER))
		return 0;
	if ((accepted || event->event == RDMA_CM_EVENT_REJECTED) &&
	    rdsx_verbs_answer_parse(vl->key_req.message, param->private_data,
				    param->private_data_len))
		rdsx_verbs_set_event(vl, RDSX_EVENT_ANSWER);
	else if (accepted)
		rdsx_verbs_fail(vl, RDSX_REASON_BAD_HANDSHAKE);
	else
		rdsx_verbs_fail_cm(vl, id, event);
	return 0;
}

/* Fails the link if @err, the result of @verb, is an error. Return: @err. */
static int rdsx_verbs_connect_check(struct rdsx_verbs_link *vl, const char *verb, int err,
				    enum rdsx_reason reason)
{
	if (err)
		rdsx_verbs_fail_call(vl, err == -ENOMEM ? RDSX_REASON_NO_MEMORY : reason, verb,
				     err);
	return err;
}

/* Creates the QP, posts its first receives, and fills in vl->param except for private data. */
static int rdsx_verbs_connect_prepare(struct rdsx_verbs_link *vl)
{
	const struct rdsx_fabric *fabric = vl->vt->fabric;
	const struct ib_device_attr *attrs = &vl->dev->ib_dev->attrs;
	struct rdma_conn_param *param = &vl->param;
	int err = rdsx_verbs_qp_create(vl);

	if (rdsx_verbs_connect_check(vl, "creating the QP", err, RDSX_REASON_IO_ERROR))
		return err;
	param->responder_resources = min3((int)param->responder_resources, RDSX_READ_DEPTH,
					  attrs->max_qp_rd_atom);
	param->initiator_depth = min3((int)param->initiator_depth, RDSX_READ_DEPTH,
				      attrs->max_qp_init_rd_atom);
	if (!fabric->tune)
		return 0;
	err = fabric->tune(vl->id, param, vl->link.addrs.tos, vl->link.passive, vl->link.rdsx_peer);
	return rdsx_verbs_connect_check(vl, "tuning the CM ID", err, RDSX_REASON_IO_ERROR);
}

static void rdsx_verbs_accept(struct rdsx_verbs_link *vl)
{
	struct rdsx_caps caps;
	int err;

	vl->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	if (rdsx_verbs_connect_prepare(vl) || rdsx_verbs_hook_fail_handshake(vl))
		return;
	rdsx_verbs_local_caps(vl, &caps);
	vl->param.private_data = vl->reply;
	vl->param.private_data_len =
		rdsx_verbs_reply_build(vl->reply, &vl->priv, &caps, rdsx_verbs_is_ipv6(vl));
	if (rdsx_link_has_key(&vl->link)) {
		rdsx_encrypt(&vl->link.session.tx, vl->reply, vl->param.private_data_len);
		vl->param.private_data_len += RDSX_AUTH_TAG_BYTES;
	}
	/* From here on, closing sends no REJ: a failed rdma_accept() sends its own. */
	vl->phase = RDSX_PHASE_ACCEPTED;
	rdma_lock_handler(vl->id);
	err = rdsx_link_failed(&vl->link) ? -ECANCELED : rdma_accept(vl->id, &vl->param);
	rdma_unlock_handler(vl->id);
	rdsx_verbs_connect_check(vl, "rdma_accept", err, RDSX_REASON_DISCONNECTED);
}

void rdsx_verbs_connect_start(struct rdsx_verbs_link *vl)
{
	int ret;

	if (vl->link.passive) {
		rdsx_verbs_accept(vl);
		return;
	}
	/* The link takes no port and no buffer until the connect limit lets it start. */
	vl->phase = RDSX_PHASE_QUEUED;
	ret = rdsx_link_limit_acquire(&vl->link, &rdsx_verbs_pool);
	if (ret < 0)
		rdsx_verbs_fail(vl, RDSX_REASON_NO_MEMORY);
	else if (ret)
		rdsx_verbs_count(vl, CONNECT_WAITED);
}

static void rdsx_verbs_resolve_address(struct rdsx_verbs_link *vl)
{
	const struct rdsx_fabric *fabric = vl->vt->fabric;
	const struct rdsx_tuple *tuple = &vl->link.addrs;
	struct sockaddr_storage peer = {};
	struct rdma_cm_id *id;
	int err;

	rdsx_verbs_hook_lookups(READ_ONCE(rdsx_verbs_pool.nr_lookups));
	vl->phase = RDSX_PHASE_ADDRESS;
	vl->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	id = rdsx_verbs_id_bind(fabric, &tuple->laddr, tuple->scope, 0, rdsx_verbs_connect_event,
				vl);
	if (rdsx_verbs_connect_check(vl, "rdma_bind_addr", PTR_ERR_OR_ZERO(id),
				     RDSX_REASON_NO_DEVICE))
		return;
	vl->id = id;
	if (vl->dev ? vl->dev->ib_dev != id->device : !rdsx_verbs_device_attach(vl, id->device)) {
		rdsx_verbs_fail(vl, RDSX_REASON_NO_DEVICE);
		return;
	}

	rdsx_addr_export(&peer, &tuple->faddr,
			 rdsx_verbs_fabric_port(fabric, rdsx_verbs_is_ipv6(vl)), tuple->scope);
	err = rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, RDSX_ADDRESS_MS);
	rdsx_verbs_connect_check(vl, "rdma_resolve_addr", err, RDSX_REASON_NO_ROUTE);
}

static void rdsx_verbs_resolve_route(struct rdsx_verbs_link *vl)
{
	const struct rdsx_fabric *fabric = vl->vt->fabric;
	int err = fabric->prepare ? fabric->prepare(vl->id) : 0;

	vl->phase = RDSX_PHASE_ROUTE;
	if (vl->link.addrs.tos)
		rdma_set_service_type(vl->id, vl->link.addrs.tos);
	err = err ?: rdma_resolve_route(vl->id, RDSX_ROUTE_MS);
	rdsx_verbs_connect_check(vl, "rdma_resolve_route", err, RDSX_REASON_NO_ROUTE);
}

static int rdsx_verbs_connect_thread(void *arg)
{
	struct rdsx_verbs_link *vl = arg;
	int err = rdma_connect(vl->id, &vl->param);

	rdsx_verbs_connect_check(vl, "rdma_connect", err,
				 err == -ECONNREFUSED ? RDSX_REASON_NO_LISTENER :
							RDSX_REASON_NO_ROUTE);
	complete(&vl->connect_done);
	return 0;
}

/*
 * A blocking rdma_connect() gets a thread of its own, because kthread_stop() can interrupt a
 * thread's wait, and nothing can interrupt a work item's.
 */
static void rdsx_verbs_connect_thread_start(struct rdsx_verbs_link *vl)
{
	struct task_struct *task = kthread_create(rdsx_verbs_connect_thread, vl, "rdsx_connect");

	if (rdsx_verbs_connect_check(vl, "kthread_create", PTR_ERR_OR_ZERO(task),
				     RDSX_REASON_IO_ERROR))
		return;
	vl->connect_thread = get_task_struct(task);
	vl->connect_started = jiffies;
	wake_up_process(task);
}

/*
 * The connect thread gets time to finish, so that only a wait for a silent peer is
 * interrupted. With a live peer, kthread_stop() could close a TCP connection that the peer's
 * siw has yet to accept, and siw then destroys its listener. The time counts from the thread's
 * start, so that attempts that have timed out hold no worker of the core's work queue. It ends
 * halfway between two SYNs, since a path that has healed answers the next one.
 */
static void rdsx_verbs_connect_thread_stop(struct rdsx_verbs_link *vl)
{
	unsigned long age = jiffies - vl->connect_started;
	unsigned long end = roundup(max(age, RDSX_CONNECT_THREAD_GRACE) + HZ / 2, HZ) - HZ / 2;

	if (!vl->connect_thread)
		return;
	if (age < RDSX_SYN_LINEAR)
		wait_for_completion_timeout(&vl->connect_done, end - age);
	kthread_stop(vl->connect_thread);
	put_task_struct(vl->connect_thread);
	vl->connect_thread = NULL;
}

/* Sends the REQ that vl->param describes. */
static void rdsx_verbs_connect(struct rdsx_verbs_link *vl, enum rdsx_phase phase)
{
	init_completion(&vl->connect_done);
	WRITE_ONCE(vl->phase, phase);
	vl->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	if (vl->vt->fabric->connect_blocks)
		rdsx_verbs_connect_thread_start(vl);
	else
		rdsx_verbs_connect_thread(vl);
}

static void rdsx_verbs_send_key_request(struct rdsx_verbs_link *vl)
{
	struct ib_qp *qp;
	size_t len;

	vl->key_req.mark = RDSX_MARK_REQUEST;
	if (!rdsx_link_key_request(&vl->link, vl->key_req.message))
		return;
	qp = rdsx_verbs_key_qp_create(vl->dev, vl->id);
	if (rdsx_verbs_connect_check(vl, "creating the QP", PTR_ERR_OR_ZERO(qp),
				     RDSX_REASON_IO_ERROR))
		return;
	vl->key_qp = qp;
	len = rdsx_verbs_key_req_build(vl->request, &vl->key_req, rdsx_verbs_is_ipv6(vl));
	vl->param = RDSX_KEY_CONN_PARAM(vl->request, len);
	rdma_lock_handler(vl->id);
	vl->id->event_handler = rdsx_verbs_key_event;
	rdma_unlock_handler(vl->id);
	rdsx_verbs_connect(vl, RDSX_PHASE_KEY);
}

/* No CM event follows. The CM ID must go before its QP: on iWARP it holds a reference to that. */
static void rdsx_verbs_destroy_id(struct rdsx_verbs_link *vl)
{
	rdma_destroy_id(vl->id);
	vl->id = NULL;
	if (vl->key_qp)
		rdsx_verbs_key_qp_destroy(vl->key_qp);
	vl->key_qp = NULL;
}

static void rdsx_verbs_handle_answer(struct rdsx_verbs_link *vl)
{
	rdsx_verbs_connect_thread_stop(vl);
	rdsx_verbs_destroy_id(vl);
	if (!rdsx_link_key_confirm(&vl->link, vl->key_req.message, &vl->key_req.id))
		return;
	vl->key_req.mark = RDSX_MARK_CONFIRMATION;
	clear_bit(RDSX_EVENT_ADDRESS, &vl->events);
	clear_bit(RDSX_EVENT_ROUTE, &vl->events);
	rdsx_verbs_resolve_address(vl);
}

static void rdsx_verbs_send_req(struct rdsx_verbs_link *vl)
{
	rdsx_link_limit_resolved(&vl->link);
	if (rdsx_link_has_key(&vl->link) && vl->key_req.mark != RDSX_MARK_CONFIRMATION) {
		rdsx_verbs_send_key_request(vl);
		return;
	}
	vl->param.responder_resources = U8_MAX;
	vl->param.initiator_depth = U8_MAX;
	if (rdsx_verbs_connect_prepare(vl))
		return;

	vl->priv = (struct rdsx_conn_priv) {
		.from = vl->link.addrs.laddr,
		.to = vl->link.addrs.faddr,
		.tos = vl->link.addrs.tos,
		.revision = vl->settings.negotiate ? RDSX_REVISION_HIGHEST : 0,
	};
	vl->param.private_data = vl->request;
	if (rdsx_link_has_key(&vl->link)) {
		vl->param.private_data_len =
			rdsx_verbs_key_req_build(vl->request, &vl->key_req, rdsx_verbs_is_ipv6(vl));
	} else if (vl->link.joined) {
		rdsx_link_build_join(&vl->link, vl->request);
		vl->param.private_data_len = RDSX_JOIN_BYTES;
	} else {
		vl->param.private_data_len =
			rdsx_verbs_request_build(vl->request, &vl->priv, rdsx_verbs_is_ipv6(vl));
	}
	rdsx_verbs_connect(vl, RDSX_PHASE_REQUESTED);
}

/* @caps are the peer's, or NULL for plain mode. */
static void rdsx_verbs_connect_finish(struct rdsx_verbs_link *vl, const struct rdsx_caps *caps)
{
	u32 frame_size = RDSX_PLAIN_FRAME;

	if (caps) {
		vl->peer = *caps;
		vl->peer.features &= RDSX_FEATURES;
	}
	if (rdsx_verbs_has_feature(vl, RDSX_FEATURE_LARGE))
		frame_size = min(vl->peer.frame_size, vl->settings.frame_size);
	vl->tx.frame_size = frame_size;
	vl->link.peer_paused = vl->peer.paused;
	vl->link.rdsx_peer = caps;
	vl->link.features = vl->peer.features;
	vl->link.generation = vl->peer.generation;
	rdsx_credit_init(&vl->credit, vl->peer.credits);

	vl->qp_num = vl->qp->qp_num;
	rdma_read_gids(vl->id, &vl->gids[0], &vl->gids[1]);
	vl->sl = vl->id->route.path_rec ? vl->id->route.path_rec->sl : 0;
	rdsx_verbs_device_link_up(vl);
	vl->phase = RDSX_PHASE_RUNNING;
	rdsx_link_up(&vl->link, vl->peer.incarnation);

	spin_lock_bh(&vl->rx.lock);
	vl->rx.open = true;
	/* Without credits we cannot tell when the peer is short of buffers. */
	if (!caps) {
		vl->rx.buffer_size = RDSX_PLAIN_FRAME;
		vl->rx.target = vl->rx.max_window;
	}
	spin_unlock_bh(&vl->rx.lock);
}

static void rdsx_verbs_handle_reply(struct rdsx_verbs_link *vl)
{
	bool ipv6 = rdsx_verbs_is_ipv6(vl), keyed = rdsx_link_has_key(&vl->link);
	struct rdsx_conn_priv reply;
	struct rdsx_caps caps;

	rdsx_verbs_connect_thread_stop(vl);
	/* A short REP leaves zeroes in the buffer, which are not authentic either. */
	if (keyed && !rdsx_decrypt(&vl->link.session.rx, vl->reply, rdsx_verbs_reply_bytes(ipv6))) {
		rdsx_verbs_fail(vl, RDSX_REASON_BAD_TAG);
		return;
	}
	if (rdsx_verbs_reply_parse(&reply, &caps, vl->reply, vl->reply_len, ipv6) ||
	    (reply.revision ? !vl->priv.revision : keyed || vl->vt->fabric->needs_credits)) {
		rdsx_verbs_fail(vl, RDSX_REASON_BAD_HANDSHAKE);
		return;
	}
	vl->priv.revision = reply.revision;
	/* If our RTU is lost, the acceptor is deaf for seconds, and a spare of no use. */
	spin_lock_bh(&vl->rx.lock);
	WRITE_ONCE(vl->link.unconfirmed, !vl->rx.received_any);
	spin_unlock_bh(&vl->rx.lock);
	if (reply.revision)
		set_bit(RDSX_DUE_HELLO, &vl->tx.due);
	rdsx_verbs_connect_finish(vl, reply.revision ? &caps : NULL);
}

static void rdsx_verbs_handle_hello(struct rdsx_verbs_link *vl)
{
	struct rdsx_caps caps;
	int err = vl->link.rdsx_peer ? rdsx_verbs_recv_hello(vl, &caps) : 0;

	if (!err)
		rdsx_verbs_connect_finish(vl, vl->link.rdsx_peer ? &caps : NULL);
	else if (err != -EAGAIN)
		rdsx_verbs_fail(vl, err == -EBADMSG ? RDSX_REASON_BAD_TAG :
						      RDSX_REASON_BAD_HANDSHAKE);
}

static void rdsx_verbs_connect_step(struct rdsx_verbs_link *vl)
{
	switch (vl->phase) {
	case RDSX_PHASE_QUEUED:
		if (rdsx_link_limit_granted(&vl->link))
			rdsx_verbs_resolve_address(vl);
		break;
	case RDSX_PHASE_ADDRESS:
		if (rdsx_verbs_test_event(vl, RDSX_EVENT_ADDRESS))
			rdsx_verbs_resolve_route(vl);
		break;
	case RDSX_PHASE_ROUTE:
		if (rdsx_verbs_test_event(vl, RDSX_EVENT_ROUTE))
			rdsx_verbs_send_req(vl);
		break;
	case RDSX_PHASE_KEY:
		if (rdsx_verbs_test_event(vl, RDSX_EVENT_ANSWER))
			rdsx_verbs_handle_answer(vl);
		break;
	case RDSX_PHASE_REQUESTED:
		if (rdsx_verbs_test_event(vl, RDSX_EVENT_ESTABLISHED))
			rdsx_verbs_handle_reply(vl);
		break;
	case RDSX_PHASE_ACCEPTED:
		/*
		 * Data may overtake the RTU, but the link waits for the RTU all the same. If
		 * the RTU is lost, ib_cm repeats our REP. rdma_notify() would be quicker, but
		 * a disconnect just after it leaves the REP uncancelled, and the CM ID then
		 * takes a minute to destroy.
		 */
		if (rdsx_verbs_test_event(vl, RDSX_EVENT_ESTABLISHED))
			rdsx_verbs_handle_hello(vl);
		break;
	default:
		break;
	}
}

/* Return: the step of the handshake whose answer has not come. */
static const char *rdsx_verbs_connect_awaited(struct rdsx_verbs_link *vl)
{
	switch (vl->phase) {
	case RDSX_PHASE_ADDRESS:
		return "rdma_resolve_addr";
	case RDSX_PHASE_ROUTE:
		return "rdma_resolve_route";
	case RDSX_PHASE_KEY:
	case RDSX_PHASE_REQUESTED:
		return "rdma_connect";
	default:
		return rdsx_verbs_test_event(vl, RDSX_EVENT_ESTABLISHED) ? "waiting for HELLO" :
									   "rdma_accept";
	}
}

/* The work item calls this until the link reaches RDSX_PHASE_RUNNING. */
void rdsx_verbs_connect_advance(struct rdsx_verbs_link *vl)
{
	if (rdsx_verbs_hook_fail_handshake(vl))
		return;
	rdsx_verbs_connect_step(vl);
	if (rdsx_link_failed(&vl->link) || vl->phase == RDSX_PHASE_QUEUED ||
	    vl->phase == RDSX_PHASE_RUNNING)
		return;
	if (time_after_eq(jiffies, vl->deadline))
		rdsx_verbs_fail_call(vl, RDSX_REASON_TIMEOUT, rdsx_verbs_connect_awaited(vl),
				     -ETIMEDOUT);
	else
		rdsx_link_wake_at(&vl->link, vl->deadline);
}

/* Disconnects or rejects, as the phase requires, and drains the QP. No CM event follows. */
void rdsx_verbs_connect_end(struct rdsx_verbs_link *vl)
{
	rdsx_verbs_connect_thread_stop(vl);
	if (!vl->id)
		return;

	if (vl->phase >= RDSX_PHASE_REQUESTED)
		rdma_disconnect(vl->id);
	else if (vl->link.passive)
		rdsx_verbs_reject(vl->id, vl->link.reason == RDSX_REASON_SUPERSEDED ?
					  RDSX_REJECT_BUSY : RDSX_REJECT_RESOURCES);
	rdsx_verbs_qp_drain(vl);
	rdsx_verbs_destroy_id(vl);
}
