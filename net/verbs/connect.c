// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to a running QP, through rdma_cm.
 *
 *	dialling:  QUEUED -> ADDRESS -> ROUTE -> REQUESTED -> RUNNING
 *	accepting: NEW -> ACCEPTED -> RUNNING
 *
 * The handlers share their threads with every user of rdma_cm, so they only
 * record an event. The connection's work item takes each step.
 */
#include <linux/kthread.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "hooks.h"

/* Short, since rdma_cm sits the whole of it out if the neighbour answers too quickly. */
#define RDSX_ADDRESS_MS		200
#define RDSX_ROUTE_MS		3000
#define RDSX_HANDSHAKE_TIMEOUT	(10 * HZ)
#define RDSX_DIALLER_GRACE	(2 * HZ)
/* More READs in flight gain nothing, and iWARP devices may refuse them. */
#define RDSX_READ_DEPTH		16

static bool rdsx_qp_ipv6(const struct rdsx_qp *qp)
{
	return !ipv6_addr_v4mapped(&qp->link.path.laddr);
}

static void rdsx_connect_record(struct rdsx_qp *qp, unsigned int event)
{
	/* What came with the event is in place first. Pairs with rdsx_connect_saw(). */
	smp_mb__before_atomic();
	set_bit(event, &qp->events);
	rdsx_link_wake(&qp->link);
}

static bool rdsx_connect_saw(struct rdsx_qp *qp, unsigned int event)
{
	return test_bit_acquire(event, &qp->events);
}

static enum rdsx_reason rdsx_event_reason(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		return RDSX_REASON_NO_ROUTE;
	case RDMA_CM_EVENT_REJECTED:
		/* Our request names the addresses that we used, so the peer has seen others. */
		if (rdsx_reject_parse(param->private_data, param->private_data_len) ==
		    RDSX_REFUSE_ADDRESS)
			return RDSX_REASON_NAT;
		return event->status == IB_CM_REJ_INVALID_SERVICE_ID ? RDSX_REASON_NO_LISTENER :
								       RDSX_REASON_REJECTED;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return RDSX_REASON_DISCONNECTED;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return RDSX_REASON_NO_DEVICE;
	default:
		return RDSX_REASON_IO_ERROR;
	}
}

static int rdsx_connect_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rdsx_qp *qp = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		rdsx_connect_record(qp, RDSX_EVENT_ADDRESS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		rdsx_connect_record(qp, RDSX_EVENT_ROUTE);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (!qp->link.passive && param->private_data) {
			qp->reply_len = min_t(size_t, param->private_data_len, sizeof(qp->reply));
			memcpy(qp->reply, param->private_data, qp->reply_len);
		}
		rdsx_connect_record(qp, RDSX_EVENT_ESTABLISHED);
		break;
	default:
		rdsx_qp_fail(qp, rdsx_event_reason(event));
	}
	return 0;
}

static void rdsx_connect_fail(struct rdsx_qp *qp, int err, enum rdsx_reason otherwise)
{
	rdsx_qp_fail(qp, err == -ENOMEM ? RDSX_REASON_NO_MEMORY : otherwise);
}

static void rdsx_refuse(struct rdma_cm_id *id, enum rdsx_refusal refusal)
{
	u8 data[RDSX_PRIVATE_DATA_MAX];

	rdma_reject(id, data, rdsx_reject_build(data, refusal), IB_CM_REJ_CONSUMER_DEFINED);
}

/* @path has the listener's scope. Return: 0 with it and @request filled in, or why to refuse. */
static enum rdsx_refusal rdsx_request_check(struct rdsx_engine *engine, struct rdma_cm_id *id,
					    const struct rdma_conn_param *param,
					    struct rdsx_greeting *request, struct rdsx_path *path)
{
	const struct rdma_addr *addr = &id->route.addr;

	if (!rdsx_addr_import(&path->laddr, &addr->src_addr) ||
	    !rdsx_addr_import(&path->faddr, &addr->dst_addr))
		return RDSX_REFUSE_ADDRESS;
	if (rdsx_request_parse(request, param->private_data, param->private_data_len,
			       !ipv6_addr_v4mapped(&path->laddr)))
		return RDSX_REFUSE_VERSION;
	/* Or the peer could take over, or reset, the connection of another host. */
	if (!ipv6_addr_equal(&request->from, &path->faddr) ||
	    !ipv6_addr_equal(&request->to, &path->laddr))
		return RDSX_REFUSE_ADDRESS;

	if (!READ_ONCE(engine->settings.negotiate))
		request->revision = 0;
	if (!request->revision && engine->fabric->needs_credits)
		return RDSX_REFUSE_VERSION;

	path->tos = request->tos;
	/*
	 * On iWARP, rdma_cm names the first interface that has the local address. A
	 * VLAN and its parent share their link-local one, so there the listener decides.
	 */
	if (!path->scope && ipv6_addr_type(&path->faddr) & IPV6_ADDR_LINKLOCAL)
		path->scope = addr->dev_addr.bound_dev_if;
	return 0;
}

/* In the listener's handler. Return: 0 if we have adopted @id, else rdma_cm destroys it. */
int rdsx_connect_request(struct rdsx_engine *engine, u32 scope, struct rdma_cm_id *id,
			 const struct rdma_cm_event *event)
{
	struct rdsx_link *link = ERR_PTR(-ECONNREFUSED);
	struct rdsx_path path = { .scope = scope };
	struct rdsx_greeting request;
	enum rdsx_refusal refusal;
	struct rdsx_qp *qp;

	refusal = rdsx_request_check(engine, id, &event->param.conn, &request, &path);
	if (refusal)
		pr_info_ratelimited("refused %pISc: %s\n", &id->route.addr.dst_addr,
				    refusal == RDSX_REFUSE_ADDRESS ? "it claims another address" :
								     "no common protocol version");
	else
		link = rdsx_link_incoming(&engine->trans, &init_net, &path);
	if (IS_ERR(link)) {
		rdsx_engine_count(engine, CONNECT_REFUSED, 1);
		rdsx_refuse(id, refusal ?: RDSX_REFUSE_RESOURCES);
		return PTR_ERR(link);
	}

	qp = rdsx_qp(link);
	rdsx_qp_init(qp);
	link->native = request.revision;
	qp->greeting = request;
	qp->param.responder_resources = event->param.conn.responder_resources;
	qp->param.initiator_depth = event->param.conn.initiator_depth;
	qp->id = id;
	id->context = qp;
	id->event_handler = rdsx_connect_event;
	if (!rdsx_device_attach(qp, id->device))
		rdsx_qp_fail(qp, RDSX_REASON_NO_DEVICE);
	rdsx_link_offer(link);
	return 0;
}

/* For sending. They tell of a pause, so that no data slips in ahead of a frame that would. */
void rdsx_our_terms(struct rdsx_qp *qp, struct rdsx_terms *terms)
{
	qp->tx.told_paused = rdsx_rx_paused(&qp->link);
	*terms = (struct rdsx_terms) {
		.features = RDSX_FEATURES,
		.frame_size = qp->settings.frame_size,
		.credits = qp->rx.min_window,
		.max_window = qp->rx.max_window,
		.incarnation = rdsx_link_incarnation(&qp->link),
		.paused = qp->tx.told_paused,
	};
}

/* Makes the QP, with its first buffers posted, and the parameters but for private data. */
static int rdsx_connect_prepare(struct rdsx_qp *qp)
{
	const struct rdsx_fabric *fabric = qp->engine->fabric;
	const struct ib_device_attr *attrs = &qp->dev->ib->attrs;
	struct rdma_conn_param *param = &qp->param;
	int err = rdsx_qp_create(qp);

	if (err)
		return err;
	param->responder_resources = min3((int)param->responder_resources, RDSX_READ_DEPTH,
					  attrs->max_qp_rd_atom);
	param->initiator_depth = min3((int)param->initiator_depth, RDSX_READ_DEPTH,
				      attrs->max_qp_init_rd_atom);
	if (!fabric->tune)
		return 0;
	return fabric->tune(qp->id, param, qp->link.path.tos, qp->link.passive, qp->link.native);
}

static void rdsx_accept(struct rdsx_qp *qp)
{
	struct rdsx_terms terms;
	int err;

	qp->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	err = rdsx_connect_prepare(qp);
	if (err) {
		rdsx_connect_fail(qp, err, RDSX_REASON_IO_ERROR);
		return;
	}
	if (rdsx_hook_fail_handshake(qp))
		return;
	rdsx_our_terms(qp, &terms);
	qp->param.private_data = qp->reply;
	qp->param.private_data_len = rdsx_reply_build(qp->reply, &qp->greeting, &terms,
						      rdsx_qp_ipv6(qp));
	/* From here on no refusal is owed: rdma_accept() sends one if it fails. */
	qp->phase = RDSX_PHASE_ACCEPTED;
	rdma_lock_handler(qp->id);
	err = rdsx_link_failed(&qp->link) ? 0 : rdma_accept(qp->id, &qp->param);
	rdma_unlock_handler(qp->id);
	if (err)
		rdsx_connect_fail(qp, err, RDSX_REASON_DISCONNECTED);
}

void rdsx_connect_start(struct rdsx_qp *qp)
{
	if (qp->link.passive) {
		rdsx_accept(qp);
		return;
	}
	/* It takes no port and no buffer before its turn. */
	qp->phase = RDSX_PHASE_QUEUED;
	rdsx_turn_await(qp);
}

static int rdsx_resolve_address(struct rdsx_qp *qp)
{
	const struct rdsx_fabric *fabric = qp->engine->fabric;
	const struct rdsx_path *path = &qp->link.path;
	struct sockaddr_storage peer = {};
	struct rdma_cm_id *id;

	qp->phase = RDSX_PHASE_ADDRESS;
	qp->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	id = rdsx_id_bind(fabric, &path->laddr, path->scope, 0, rdsx_connect_event, qp);
	if (IS_ERR(id))
		return PTR_ERR(id);
	qp->id = id;
	if (!rdsx_device_attach(qp, id->device))
		return -ENODEV;

	rdsx_addr_export(&peer, &path->faddr, rdsx_fabric_port(fabric, rdsx_qp_ipv6(qp)),
			 path->scope);
	return rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, RDSX_ADDRESS_MS);
}

static int rdsx_resolve_route(struct rdsx_qp *qp)
{
	const struct rdsx_fabric *fabric = qp->engine->fabric;
	int err = fabric->prepare ? fabric->prepare(qp->id) : 0;

	qp->phase = RDSX_PHASE_ROUTE;
	if (qp->link.path.tos)
		rdma_set_service_type(qp->id, qp->link.path.tos);
	return err ?: rdma_resolve_route(qp->id, RDSX_ROUTE_MS);
}

static int rdsx_dialler(void *arg)
{
	struct rdsx_qp *qp = arg;
	int err = rdma_connect(qp->id, &qp->param);

	if (err)
		rdsx_connect_fail(qp, err, err == -ECONNREFUSED ? RDSX_REASON_NO_LISTENER :
								  RDSX_REASON_NO_ROUTE);
	complete(&qp->dialled);
	return 0;
}

/* A thread of its own, because kthread_stop() can break its wait and nothing can a worker's. */
static int rdsx_dialler_start(struct rdsx_qp *qp)
{
	struct task_struct *task = kthread_create(rdsx_dialler, qp, "rdsx_dial");

	if (IS_ERR(task))
		return PTR_ERR(task);
	qp->dialler = get_task_struct(task);
	wake_up_process(task);
	return 0;
}

/*
 * Only a wait for a silent peer is broken off. With a live one, that could close
 * a TCP connection that its siw has yet to accept, which destroys the listener.
 */
static void rdsx_dialler_stop(struct rdsx_qp *qp)
{
	if (!qp->dialler)
		return;
	wait_for_completion_timeout(&qp->dialled, RDSX_DIALLER_GRACE);
	kthread_stop(qp->dialler);
	put_task_struct(qp->dialler);
	qp->dialler = NULL;
}

static int rdsx_request(struct rdsx_qp *qp)
{
	int err;

	rdsx_turn_resolved(qp);
	qp->param.responder_resources = U8_MAX;
	qp->param.initiator_depth = U8_MAX;
	err = rdsx_connect_prepare(qp);
	if (err)
		return err;

	qp->greeting = (struct rdsx_greeting) {
		.from = qp->link.path.laddr,
		.to = qp->link.path.faddr,
		.tos = qp->link.path.tos,
		.revision = qp->settings.negotiate ? RDSX_REVISION_HIGHEST : 0,
	};
	qp->param.private_data = qp->request;
	qp->param.private_data_len = rdsx_request_build(qp->request, &qp->greeting,
							rdsx_qp_ipv6(qp));
	init_completion(&qp->dialled);
	qp->phase = RDSX_PHASE_REQUESTED;
	qp->deadline = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	return qp->engine->fabric->connect_blocks ? rdsx_dialler_start(qp) : rdsx_dialler(qp);
}

/* @terms are the peer's, or NULL for plain mode. */
static void rdsx_connect_finish(struct rdsx_qp *qp, const struct rdsx_terms *terms)
{
	u32 frame_size = RDSX_PLAIN_FRAME;

	if (terms) {
		qp->peer = *terms;
		qp->peer.features &= RDSX_FEATURES;
	}
	if (rdsx_qp_has(qp, RDSX_FEATURE_LARGE))
		frame_size = min(qp->peer.frame_size, qp->settings.frame_size);
	qp->tx.max_payload = frame_size - sizeof(struct rdsx_header);
	qp->tx.peer_paused = qp->peer.paused;
	qp->link.native = terms;
	rdsx_credit_init(&qp->credit, qp->peer.credits);

	rdma_read_gids(qp->id, &qp->gids[0], &qp->gids[1]);
	qp->sl = qp->id->route.path_rec ? qp->id->route.path_rec->sl : 0;
	qp->phase = RDSX_PHASE_RUNNING;
	rdsx_link_up(&qp->link, qp->peer.incarnation);
	qp->probed = qp->link.since;

	spin_lock_bh(&qp->rx.lock);
	qp->rx.open = true;
	qp->rx.heard = jiffies;
	/* Without credits we cannot tell when the peer is short of buffers. */
	if (!terms) {
		qp->rx.buffer_size = RDSX_PLAIN_FRAME;
		qp->rx.target = qp->rx.max_window;
	}
	spin_unlock_bh(&qp->rx.lock);
}

static void rdsx_take_reply(struct rdsx_qp *qp)
{
	struct rdsx_greeting reply;
	struct rdsx_terms terms;

	rdsx_dialler_stop(qp);
	if (rdsx_reply_parse(&reply, &terms, qp->reply, qp->reply_len, rdsx_qp_ipv6(qp)) ||
	    (reply.revision ? !qp->greeting.revision : qp->engine->fabric->needs_credits)) {
		rdsx_qp_fail(qp, RDSX_REASON_BAD_HANDSHAKE);
		return;
	}
	qp->greeting.revision = reply.revision;
	if (reply.revision)
		set_bit(RDSX_DUE_HELLO, &qp->tx.due);
	rdsx_connect_finish(qp, reply.revision ? &terms : NULL);
}

static void rdsx_take_hello(struct rdsx_qp *qp)
{
	struct rdsx_terms terms;
	int err = qp->link.native ? rdsx_recv_hello(qp, &terms) : 0;

	if (!err)
		rdsx_connect_finish(qp, qp->link.native ? &terms : NULL);
	else if (err != -EAGAIN)
		rdsx_qp_fail(qp, RDSX_REASON_BAD_HANDSHAKE);
}

static int rdsx_connect_step(struct rdsx_qp *qp)
{
	switch (qp->phase) {
	case RDSX_PHASE_QUEUED:
		return rdsx_connect_saw(qp, RDSX_EVENT_TURN) ? rdsx_resolve_address(qp) : 0;
	case RDSX_PHASE_ADDRESS:
		return rdsx_connect_saw(qp, RDSX_EVENT_ADDRESS) ? rdsx_resolve_route(qp) : 0;
	case RDSX_PHASE_ROUTE:
		return rdsx_connect_saw(qp, RDSX_EVENT_ROUTE) ? rdsx_request(qp) : 0;
	case RDSX_PHASE_REQUESTED:
		if (rdsx_connect_saw(qp, RDSX_EVENT_ESTABLISHED))
			rdsx_take_reply(qp);
		return 0;
	case RDSX_PHASE_ACCEPTED:
		/*
		 * Data may overtake the last message of the handshake. If that is lost,
		 * ib_cm repeats our reply. rdma_notify() would be quicker, but a disconnect
		 * just after it leaves the reply uncancelled, and the id then takes a
		 * minute to destroy.
		 */
		if (rdsx_connect_saw(qp, RDSX_EVENT_ESTABLISHED))
			rdsx_take_hello(qp);
		return 0;
	default:
		return 0;
	}
}

/* For a link that is not running yet. */
void rdsx_connect_advance(struct rdsx_qp *qp)
{
	int err;

	if (rdsx_hook_fail_handshake(qp))
		return;
	err = rdsx_connect_step(qp);
	if (err)
		rdsx_connect_fail(qp, err, !qp->dev ? RDSX_REASON_NO_DEVICE :
					   !qp->cq ? RDSX_REASON_NO_ROUTE : RDSX_REASON_IO_ERROR);
	else if (qp->phase == RDSX_PHASE_QUEUED || qp->phase == RDSX_PHASE_RUNNING)
		return;
	else if (time_after_eq(jiffies, qp->deadline))
		rdsx_qp_fail(qp, RDSX_REASON_TIMEOUT);
	else
		rdsx_link_wake_at(&qp->link, qp->deadline);
}

/* Parts from the peer, whatever the phase. No CM event comes afterwards. */
void rdsx_connect_end(struct rdsx_qp *qp)
{
	rdsx_dialler_stop(qp);
	rdsx_turn_end(qp);
	if (!qp->id)
		return;

	if (qp->phase >= RDSX_PHASE_REQUESTED)
		rdma_disconnect(qp->id);
	else if (qp->link.passive)
		rdsx_refuse(qp->id, qp->link.reason == RDSX_REASON_SUPERSEDED ?
				    RDSX_REFUSE_BUSY : RDSX_REFUSE_RESOURCES);
	rdsx_qp_drain(qp);
	/* Before the QP goes: on iWARP the id holds a reference to it. */
	rdma_destroy_id(qp->id);
}
