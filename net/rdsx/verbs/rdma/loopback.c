// SPDX-License-Identifier: GPL-2.0
/*
 * A QP for WRs that involve no peer. A QP takes WRs only once it is connected, and on iWARP only
 * rdma_cm can connect one. So it connects to a listener of its own, which lasts for the handshake.
 */
#include <linux/random.h>

#include "mr.h"

#define RDSX_LOOPBACK_RESOLVE_MS	200

/* This may be called in any context. */
void rdsx_verbs_loopback_fail(struct rdsx_loopback *loopback)
{
	WRITE_ONCE(loopback->failed, true);
	mod_delayed_work(system_dfl_wq, loopback->owner, 0);
}

static int rdsx_verbs_loopback_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rdsx_loopback *loopback = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (loopback->passive || param->private_data_len < sizeof(loopback->token) ||
		    memcmp(param->private_data, loopback->token, sizeof(loopback->token)))
			return -ECONNREFUSED;
		loopback->passive = id;
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		/* A bond has failed over, which matters only to QPs that send. */
		return 0;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		/* rdsx_verbs_loopback_connect() causes these, and the QPs stay as they are. */
		if (!rdma_protocol_iwarp(id->device, id->port_num))
			return 0;
		fallthrough;
	default:
		rdsx_verbs_loopback_fail(loopback);
	}
	complete(&loopback->event);
	return 0;
}

static void rdsx_verbs_loopback_qp_event(struct ib_event *event, void *context)
{
	if (event->event != IB_EVENT_COMM_EST)
		rdsx_verbs_loopback_fail(context);
}

/* Each step of the handshake has one event, which is either the expected one or a failure. */
static int rdsx_verbs_loopback_await(struct rdsx_loopback *loopback)
{
	if (!wait_for_completion_timeout(&loopback->event, RDSX_REG_TIMEOUT))
		return -ETIMEDOUT;
	return READ_ONCE(loopback->failed) ? -ECONNABORTED : 0;
}

static int rdsx_verbs_loopback_create_qp(struct rdsx_loopback *loopback, struct rdma_cm_id *id)
{
	bool passive = id != loopback->active;
	struct ib_qp_init_attr attr = {
		.event_handler = rdsx_verbs_loopback_qp_event,
		.qp_context = loopback,
		.send_cq = loopback->cq,
		.recv_cq = loopback->cq,
		.cap.max_send_wr = passive ? 1 : RDSX_REG_WRS,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err = rdma_create_qp(id, loopback->pd, &attr);

	if (!err)
		loopback->qps[passive] = id->qp;
	return err;
}

static int rdsx_verbs_loopback_handshake(struct rdsx_loopback *loopback, struct sockaddr *from,
					 struct rdma_cm_id *listener)
{
	/* An iWARP adapter may end its handshake with a READ. */
	struct rdma_conn_param reply = { .responder_resources = 1, .initiator_depth = 1 };
	struct sockaddr *to = (struct sockaddr *)&listener->route.addr.src_addr;
	struct rdma_conn_param request = reply;
	struct rdma_cm_id *id = loopback->active;
	int err;

	request.private_data = loopback->token;
	request.private_data_len = sizeof(loopback->token);
	err = rdma_resolve_addr(id, from, to, RDSX_LOOPBACK_RESOLVE_MS) ?:
	      rdsx_verbs_loopback_await(loopback) ?:
	      rdma_resolve_route(id, jiffies_to_msecs(RDSX_REG_TIMEOUT)) ?:
	      rdsx_verbs_loopback_await(loopback) ?:
	      rdsx_verbs_loopback_create_qp(loopback, id) ?:
	      rdma_connect(id, &request) ?:
	      rdsx_verbs_loopback_await(loopback) ?:
	      rdsx_verbs_loopback_create_qp(loopback, loopback->passive);
	if (err)
		return err;
	rdma_lock_handler(loopback->passive);
	err = rdma_accept(loopback->passive, &reply);
	rdma_unlock_handler(loopback->passive);
	return err ?: rdsx_verbs_loopback_await(loopback) ?: rdsx_verbs_loopback_await(loopback);
}

static struct rdma_cm_id *rdsx_verbs_loopback_create_id(struct rdsx_loopback *loopback)
{
	return rdma_create_id(&init_net, rdsx_verbs_loopback_event, loopback, RDMA_PS_TCP,
			      IB_QPT_RC);
}

/* On iWARP the active ID waits for an answer to its REQ, so the passive one must go first. */
static void rdsx_verbs_loopback_destroy_ids(struct rdsx_loopback *loopback)
{
	if (loopback->passive)
		rdma_destroy_id(loopback->passive);
	if (loopback->active)
		rdma_destroy_id(loopback->active);
	loopback->passive = NULL;
	loopback->active = NULL;
}

/* @addr has port 0. rdsx_verbs_loopback_destroy() cleans up, even after a failure here. */
int rdsx_verbs_loopback_connect(struct rdsx_loopback *loopback, struct sockaddr_storage *addr)
{
	struct ib_device *ib_dev = loopback->pd->device;
	struct rdma_cm_id *id;
	struct ib_cq *cq;
	int err;

	init_completion(&loopback->event);
	get_random_bytes(loopback->token, sizeof(loopback->token));
	/* hns grants one entry too few if it is asked for a power of two. */
	cq = ib_alloc_cq_any(ib_dev, loopback, RDSX_REG_WRS + 1, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	loopback->cq = cq;
	id = rdsx_verbs_loopback_create_id(loopback);
	if (IS_ERR(id))
		return PTR_ERR(id);
	loopback->active = id;

	id = rdsx_verbs_loopback_create_id(loopback);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_bind_addr(id, (struct sockaddr *)addr);
	if (!err && id->device != ib_dev)
		err = -ENODEV;
	err = err ?: rdma_listen(id, 1) ?:
	      rdsx_verbs_loopback_handshake(loopback, (struct sockaddr *)addr, id);
	rdma_destroy_id(id);
	/*
	 * Only on iWARP does a QP need its ID. Elsewhere an ID sends a DREQ as it goes, and rxe's
	 * management QP fails for good if the address has been removed by then.
	 */
	if (!err && !rdma_protocol_iwarp(ib_dev, loopback->active->port_num))
		rdsx_verbs_loopback_destroy_ids(loopback);
	return err;
}

/*
 * The QP is not drained, so polling ends first: several drivers use the QP as they poll. The grace
 * period waits for ib_poll_handler(), which arms the CQ after it has let irq_poll_disable() return.
 */
void rdsx_verbs_loopback_destroy(struct rdsx_loopback *loopback)
{
	struct ib_cq *cq = loopback->cq;
	unsigned int i;

	if (cq) {
		irq_poll_disable(&cq->iop);
		set_bit(IRQ_POLL_F_DISABLE, &cq->iop.state);
		synchronize_rcu_expedited();
	}
	/* On iWARP a CM ID holds a reference to its QP. */
	rdsx_verbs_loopback_destroy_ids(loopback);
	for (i = 0; i < ARRAY_SIZE(loopback->qps); i++)
		if (loopback->qps[i])
			ib_destroy_qp(loopback->qps[i]);
	if (cq) {
		/* ib_free_cq() calls irq_poll_disable() too, which does not nest. */
		irq_poll_enable(&cq->iop);
		ib_free_cq(cq);
	}
	loopback->cq = NULL;
	memset(loopback->qps, 0, sizeof(loopback->qps));
}
