// SPDX-License-Identifier: GPL-2.0
/*
 * A QP for WRs that involve no peer. A QP takes WRs only once it is connected. On InfiniBand and
 * RoCE it is simply given its own number, which needs neither a carrier nor a subnet manager. On
 * iWARP only rdma_cm can connect it, to a listener of its own that lasts for the handshake.
 */
#include <linux/random.h>
#include <rdma/ib_cache.h>

#include "mr.h"

#define RDSX_LOOPBACK_RESOLVE_MS	200
#define RDSX_LOOPBACK_BUDGET		64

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

static int rdsx_verbs_loopback_poll(struct irq_poll *iop, int budget)
{
	struct ib_cq *cq = container_of(iop, struct rdsx_loopback, iop)->cq;
	struct ib_wc wc;
	int done;

	for (done = 0; done < budget && ib_poll_cq(cq, 1, &wc) > 0; done++)
		if (likely(wc.wr_cqe))
			wc.wr_cqe->done(cq, &wc);
	if (done < budget) {
		irq_poll_complete(iop);
		if (ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
			irq_poll_sched(iop);
	}
	return done;
}

static void rdsx_verbs_loopback_cq_event(struct ib_cq *cq, void *context)
{
	irq_poll_sched(&((struct rdsx_loopback *)context)->iop);
}

/* A CQ from ib_alloc_cq() cannot stop polling before its QP goes. */
static int rdsx_verbs_loopback_create_cq(struct rdsx_loopback *loopback)
{
	/* hns grants one entry too few if it is asked for a power of two. */
	struct ib_cq_init_attr attr = { .cqe = RDSX_REG_WRS + 1 };
	struct ib_cq *cq;

	irq_poll_init(&loopback->iop, RDSX_LOOPBACK_BUDGET, rdsx_verbs_loopback_poll);
	cq = ib_create_cq(loopback->pd->device, rdsx_verbs_loopback_cq_event, NULL, loopback,
			  &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	loopback->cq = cq;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

/* Each step of the handshake has one event, which is either the expected one or a failure. */
static int rdsx_verbs_loopback_await(struct rdsx_loopback *loopback)
{
	if (!wait_for_completion_timeout(&loopback->event, RDSX_REG_TIMEOUT))
		return -ETIMEDOUT;
	return READ_ONCE(loopback->failed) ? -ECONNABORTED : 0;
}

static struct ib_qp_init_attr rdsx_verbs_loopback_attr(struct rdsx_loopback *loopback, u32 nr_wrs)
{
	return (struct ib_qp_init_attr) {
		.event_handler = rdsx_verbs_loopback_qp_event,
		.qp_context = loopback,
		.send_cq = loopback->cq,
		.recv_cq = loopback->cq,
		.cap.max_send_wr = nr_wrs,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
}

/* The QP sends no packet, so its path only has to be valid. @id is bound to the address. */
static int rdsx_verbs_loopback_connect_self(struct rdsx_loopback *loopback, struct rdma_cm_id *id)
{
	struct ib_qp_init_attr init = rdsx_verbs_loopback_attr(loopback, RDSX_REG_WRS);
	const struct ib_gid_attr *sgid = id->route.addr.dev_addr.sgid_attr;
	struct ib_qp *qp = ib_create_qp(loopback->pd, &init);
	static const struct {
		enum ib_qp_state	state;
		int			mask;
	} steps[] = {
		{ IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS },
		{ IB_QPS_RTR, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			      IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER },
		{ IB_QPS_RTS, IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			      IB_QP_MAX_QP_RD_ATOMIC },
	};
	struct ib_qp_attr attr = {
		.port_num = id->port_num,
		.path_mtu = IB_MTU_256,
		.ah_attr.type = rdma_ah_find_type(id->device, id->port_num),
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
	};
	union ib_gid gid = sgid->gid;
	int i, err = 0;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	loopback->qps[0] = qp;
	attr.dest_qp_num = qp->qp_num;
	rdma_ah_set_port_num(&attr.ah_attr, id->port_num);
	rdma_ah_set_dlid(&attr.ah_attr, 1);
	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, sgid->index, 1, 0);
	/* irdma enters the MAC in the adapter's ARP table, which all QPs share. */
	if (rdma_protocol_roce(id->device, id->port_num))
		err = rdma_read_gid_l2_fields(sgid, NULL, attr.ah_attr.roce.dmac);
	for (i = 0; i < ARRAY_SIZE(steps) && !err; i++) {
		attr.qp_state = steps[i].state;
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | steps[i].mask);
	}
	return err;
}

static int rdsx_verbs_loopback_create_qp(struct rdsx_loopback *loopback, struct rdma_cm_id *id)
{
	bool passive = id != loopback->active;
	struct ib_qp_init_attr attr;
	int err;

	attr = rdsx_verbs_loopback_attr(loopback, passive ? 1 : RDSX_REG_WRS);
	err = rdma_create_qp(id, loopback->pd, &attr);
	if (!err)
		loopback->qps[passive] = id->qp;
	return err;
}

static struct rdma_cm_id *rdsx_verbs_loopback_create_id(struct rdsx_loopback *loopback)
{
	return rdma_create_id(&init_net, rdsx_verbs_loopback_event, loopback, RDMA_PS_TCP,
			      IB_QPT_RC);
}

static int rdsx_verbs_loopback_handshake(struct rdsx_loopback *loopback, struct sockaddr *from,
					 struct rdma_cm_id *listener)
{
	/* An iWARP adapter may end its handshake with a READ. */
	struct rdma_conn_param reply = { .responder_resources = 1, .initiator_depth = 1 };
	struct sockaddr *to = (struct sockaddr *)&listener->route.addr.src_addr;
	struct rdma_conn_param request = reply;
	struct rdma_cm_id *id = rdsx_verbs_loopback_create_id(loopback);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	loopback->active = id;
	get_random_bytes(loopback->token, sizeof(loopback->token));
	request.private_data = loopback->token;
	request.private_data_len = sizeof(loopback->token);
	err = rdma_listen(listener, 1) ?:
	      rdma_resolve_addr(id, from, to, RDSX_LOOPBACK_RESOLVE_MS) ?:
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

/* @addr has port 0. rdsx_verbs_loopback_destroy() cleans up, even after a failure here. */
int rdsx_verbs_loopback_connect(struct rdsx_loopback *loopback, struct sockaddr_storage *addr)
{
	struct rdma_cm_id *id;
	int err;

	init_completion(&loopback->event);
	id = rdsx_verbs_loopback_create_id(loopback);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_bind_addr(id, (struct sockaddr *)addr);
	if (!err)
		err = id->device == loopback->pd->device ? rdsx_verbs_loopback_create_cq(loopback) :
							   -ENODEV;
	if (!err && rdma_protocol_iwarp(id->device, id->port_num))
		err = rdsx_verbs_loopback_handshake(loopback, (struct sockaddr *)addr, id);
	else if (!err)
		err = rdsx_verbs_loopback_connect_self(loopback, id);
	rdma_destroy_id(id);
	return err;
}

/*
 * The QP is not drained, so polling ends first: several drivers use the QP as they poll. The grace
 * period waits for the poll, which arms the CQ after it has let irq_poll_disable() return.
 */
void rdsx_verbs_loopback_destroy(struct rdsx_loopback *loopback)
{
	unsigned int i;

	if (!loopback->cq)
		return;
	irq_poll_disable(&loopback->iop);
	synchronize_rcu_expedited();
	/* An ID holds a reference to its QP. The active one waits for an answer to its REQ. */
	if (loopback->passive)
		rdma_destroy_id(loopback->passive);
	if (loopback->active)
		rdma_destroy_id(loopback->active);
	for (i = 0; i < ARRAY_SIZE(loopback->qps); i++)
		if (loopback->qps[i])
			ib_destroy_qp(loopback->qps[i]);
	ib_destroy_cq(loopback->cq);
	loopback->cq = NULL;
	loopback->passive = NULL;
	loopback->active = NULL;
	memset(loopback->qps, 0, sizeof(loopback->qps));
}
