// SPDX-License-Identifier: GPL-2.0
/* A queue pair, through librdmacm. It moves frames, and knows nothing of their meaning. */
#include <errno.h>
#include <poll.h>

#include "peer.h"

#define SEND_SLOTS	16
#define SEND_ID		WINDOW
#define RESOLVE_MS	2000
#define RETRIES		7

static struct rdma_event_channel *events;
static struct {
	_Alignas(4096) uint8_t	receive[WINDOW][FRAME_BYTES];
	uint8_t			send[SEND_SLOTS][SLOT_BYTES];
} memory;

static void must(bool worked, const char *what)
{
	if (!worked)
		fail("%s: %s", what, strerror(errno));
}

static void take_answer(struct link *link, const struct rdma_conn_param *param)
{
	size_t len = param->private_data_len;

	if (param->private_data)
		memcpy(&link->answer, param->private_data,
		       len < sizeof(link->answer) ? len : sizeof(link->answer));
}

static enum rdma_cm_event_type take_event(struct link *link)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	must(!rdma_get_cm_event(events, &event), "rdma_get_cm_event");
	type = event->event;
	if (type == RDMA_CM_EVENT_ESTABLISHED || type == RDMA_CM_EVENT_REJECTED) {
		take_answer(link, &event->param.conn);
		link->state = type == RDMA_CM_EVENT_ESTABLISHED ? UP : REJECTED;
	} else if (type == RDMA_CM_EVENT_DISCONNECTED) {
		link->state = CLOSED;
	}
	rdma_ack_cm_event(event);
	return type;
}

static void expect_event(struct link *link, enum rdma_cm_event_type one,
			 enum rdma_cm_event_type other)
{
	struct pollfd fd = { .fd = events->fd, .events = POLLIN };
	enum rdma_cm_event_type type;

	if (poll(&fd, 1, PATIENCE_MS) != 1)
		fail("no %s", rdma_event_str(one));
	type = take_event(link);
	if (type != one && type != other)
		fail("%s, not %s", rdma_event_str(type), rdma_event_str(one));
}

static void resolve(struct link *link)
{
	if (!events)
		events = rdma_create_event_channel();
	must(events, "rdma_create_event_channel");
	must(!rdma_create_id(events, &link->id, NULL, RDMA_PS_TCP), "rdma_create_id");
	must(!rdma_resolve_addr(link->id, (struct sockaddr *)&setup.local,
				(struct sockaddr *)&setup.host, RESOLVE_MS), "rdma_resolve_addr");
	expect_event(link, RDMA_CM_EVENT_ADDR_RESOLVED, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(link->id, RESOLVE_MS), "rdma_resolve_route");
	expect_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* This and a send fail only on a dead QP, which the CM reports. */
static void post_receive(struct link *link, unsigned int index)
{
	struct ibv_sge sge = { (uintptr_t)memory.receive[index], FRAME_BYTES, link->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	ibv_post_recv(link->id->qp, &wr, &bad);
}

static void create(struct link *link)
{
	struct ibv_qp_init_attr attr = {
		.cap = { SEND_SLOTS, WINDOW, 1, 1, 0 }, .qp_type = IBV_QPT_RC, .sq_sig_all = 1,
	};

	link->channel = ibv_create_comp_channel(link->id->verbs);
	must(link->channel, "ibv_create_comp_channel");
	link->cq = ibv_create_cq(link->id->verbs, SEND_SLOTS + WINDOW, NULL, link->channel, 0);
	must(link->cq, "ibv_create_cq");
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	must(!rdma_create_qp(link->id, NULL, &attr), "rdma_create_qp");
	link->mr = ibv_reg_mr(link->id->pd, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
	must(link->mr, "ibv_reg_mr");
	for (unsigned int i = 0; i < WINDOW; i++)
		post_receive(link, i);
}

/* Sends the link's request. Returns with the link up or rejected, and the answer stored. */
void qp_connect(struct link *link)
{
	struct rdma_conn_param param = {
		.private_data = link->joins ? (void *)&link->join : &link->request,
		.private_data_len = link->joins ? sizeof(link->join) : sizeof(link->request),
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = RETRIES,
		/* With credits, a host that sends without one is to fail, not to try again. */
		.rnr_retry_count = link->request.tag.lowest == 1 ? 0 : RETRIES,
	};

	resolve(link);
	create(link);
	must(!rdma_connect(link->id, &param), "rdma_connect");
	expect_event(link, RDMA_CM_EVENT_ESTABLISHED, RDMA_CM_EVENT_REJECTED);
}

void qp_close(struct link *link)
{
	if (!link->id)
		return;
	if (link->state == UP || link->state == CLOSED)
		rdma_disconnect(link->id);
	if (link->id->qp)
		rdma_destroy_qp(link->id);
	if (link->mr)
		ibv_dereg_mr(link->mr);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->channel)
		ibv_destroy_comp_channel(link->channel);
	rdma_destroy_id(link->id);
}

static bool take_completions(struct link *link)
{
	struct ibv_wc wc;
	bool any = false;

	while (ibv_poll_cq(link->cq, 1, &wc) > 0) {
		any = true;
		if (wc.wr_id == SEND_ID) {
			link->sends_done++;
		} else if (wc.status == IBV_WC_SUCCESS) {
			receive_frame(link, memory.receive[wc.wr_id], wc.byte_len);
			post_receive(link, wc.wr_id);
			link->posted++;
		}
	}
	return any;
}

/* Waits for completions or an event, and handles them. Returns false at the deadline. */
bool qp_poll(struct link *link, int64_t deadline)
{
	struct pollfd fds[] = { { events->fd, POLLIN, 0 }, { link->channel->fd, POLLIN, 0 } };
	int64_t left = deadline - now_ms();
	struct ibv_cq *cq;
	void *context;

	must(!ibv_req_notify_cq(link->cq, 0), "ibv_req_notify_cq");
	if (take_completions(link))
		return true;
	if (left <= 0 || poll(fds, 2, left) <= 0)
		return false;
	if (fds[1].revents && !ibv_get_cq_event(link->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	take_completions(link);
	if (fds[0].revents)
		take_event(link);
	return true;
}

/* Sends the two parts as one frame, whatever they hold. */
void qp_post(struct link *link, const void *head, size_t head_len, const void *rest, size_t len)
{
	uint8_t *slot = memory.send[link->sends_posted % SEND_SLOTS];
	struct ibv_sge sge = { (uintptr_t)slot, head_len + len, link->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = SEND_ID, .sg_list = &sge, .num_sge = 1,
		.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SOLICITED,
	};
	int64_t deadline = now_ms() + PATIENCE_MS;

	EXPECT(sge.length <= SLOT_BYTES);
	while (link->sends_posted - link->sends_done == SEND_SLOTS)
		EXPECT(qp_poll(link, deadline));
	memcpy(slot, head, head_len);
	if (len)
		memcpy(slot + head_len, rest, len);
	if (!ibv_post_send(link->id->qp, &wr, &bad))
		link->sends_posted++;
}
