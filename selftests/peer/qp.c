// SPDX-License-Identifier: GPL-2.0
/* A queue pair, through librdmacm. It moves frames, and knows nothing of their meaning. */
#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "peer.h"

#define SEND_SLOTS	16
#define SEND_ID		WINDOW
#define RESOLVE_MS	2000
#define RETRIES		7
#define BACKLOG		8

struct memory {
	_Alignas(4096) uint8_t	scratch[REGION_BYTES];
	uint8_t			receive[WINDOW][FRAME_BYTES];
	uint8_t			send[SEND_SLOTS][SLOT_BYTES];
};

static struct rdma_event_channel *channels[2];
static struct memory memories[2];
static struct ibv_mr *mrs[2];
static struct rdma_cm_id *listener;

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

	must(!rdma_get_cm_event(link->id->channel, &event), "rdma_get_cm_event");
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
	struct pollfd fd = { .fd = link->id->channel->fd, .events = POLLIN };
	enum rdma_cm_event_type type;

	if (poll(&fd, 1, PATIENCE_MS) != 1)
		fail("no %s", rdma_event_str(one));
	type = take_event(link);
	if (type != one && type != other)
		fail("%s, not %s", rdma_event_str(type), rdma_event_str(one));
}

static struct rdma_event_channel *events(const struct link *link)
{
	if (!channels[link->second])
		channels[link->second] = rdma_create_event_channel();
	must(channels[link->second], "rdma_create_event_channel");
	return channels[link->second];
}

static void resolve(struct link *link)
{
	must(!rdma_create_id(events(link), &link->id, NULL, RDMA_PS_TCP), "rdma_create_id");
	must(!rdma_resolve_addr(link->id, (struct sockaddr *)&link->local,
				(struct sockaddr *)&link->host, RESOLVE_MS), "rdma_resolve_addr");
	expect_event(link, RDMA_CM_EVENT_ADDR_RESOLVED, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(link->id, RESOLVE_MS), "rdma_resolve_route");
	expect_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* This and a send fail only on a dead QP, which the CM reports. */
static void post_receive(struct link *link, unsigned int index)
{
	uint8_t *buffer = memories[link->second].receive[index];
	struct ibv_sge sge = { (uintptr_t)buffer, FRAME_BYTES, link->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	ibv_post_recv(link->id->qp, &wr, &bad);
}

/* Registering is slow under emulation, so an MR serves one link after another. */
static struct ibv_mr *memory_region(const struct link *link)
{
	struct ibv_mr **mr = &mrs[link->second];
	struct ibv_pd *pd;

	if (*mr)
		return *mr;
	pd = ibv_alloc_pd(link->id->verbs);
	must(pd, "ibv_alloc_pd");
	*mr = ibv_reg_mr(pd, &memories[link->second], sizeof(*memories), IBV_ACCESS_LOCAL_WRITE);
	must(*mr, "ibv_reg_mr");
	return *mr;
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
	link->mr = memory_region(link);
	must(!rdma_create_qp(link->id, link->mr->pd, &attr), "rdma_create_qp");
	for (unsigned int i = 0; i < WINDOW && !link->bare; i++)
		post_receive(link, i);
}

/* Sends that private data. Returns with the link up or rejected, and the answer stored. */
void qp_request(struct link *link, const void *data, size_t len)
{
	struct rdma_conn_param param = {
		.private_data = data,
		.private_data_len = len,
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = RETRIES,
		/* With credits, a host that sends without one is to fail, not to try again. */
		.rnr_retry_count = link->request.tag.lowest == 1 ? 0 : RETRIES,
	};

	memset(&link->answer, 0, sizeof(link->answer));
	resolve(link);
	if (setup.iwarp || !link->bare)
		create(link);
	must(!rdma_connect(link->id, &param), "rdma_connect");
	expect_event(link, RDMA_CM_EVENT_ESTABLISHED, RDMA_CM_EVENT_REJECTED);
}

void qp_connect(struct link *link)
{
	if (link->joins)
		qp_request(link, &link->join, sizeof(link->join));
	else
		qp_request(link, &link->request, sizeof(link->request));
}

/* The listener lasts as long as the program. */
void qp_listen(void)
{
	struct sockaddr_in local = setup.local;

	if (listener)
		return;
	local.sin_port = htons(CM_PORT);
	must(!rdma_create_id(rdma_create_event_channel(), &listener, NULL, RDMA_PS_TCP),
	     "rdma_create_id");
	must(!rdma_bind_addr(listener, (struct sockaddr *)&local), "rdma_bind_addr");
	must(!rdma_listen(listener, BACKLOG), "rdma_listen");
}

/* Waits for the host to call, and gives its private data, padded with zeroes. */
void qp_take_request(struct link *link, void *data, size_t len)
{
	struct rdma_cm_event *event;

	EXPECT(poll(&(struct pollfd) { listener->channel->fd, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
	must(!rdma_get_cm_event(listener->channel, &event), "rdma_get_cm_event");
	EXPECT(event->event == RDMA_CM_EVENT_CONNECT_REQUEST);
	link->id = event->id;
	memset(data, 0, len);
	memcpy(data, event->param.conn.private_data, MIN(len, event->param.conn.private_data_len));
	rdma_ack_cm_event(event);
	must(!rdma_migrate_id(link->id, events(link)), "rdma_migrate_id");
}

void qp_reject(struct link *link, const void *data, size_t len)
{
	must(!rdma_reject(link->id, data, len), "rdma_reject");
	link->state = REJECTED;
}

/* Returns with the link up, unless the host has rejected the reply. */
void qp_accept(struct link *link, const void *data, size_t len)
{
	struct rdma_conn_param param = { .private_data = data, .private_data_len = len };

	create(link);
	must(!rdma_accept(link->id, &param), "rdma_accept");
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
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->channel)
		ibv_destroy_comp_channel(link->channel);
	rdma_destroy_id(link->id);
	link->id = NULL;
	link->cq = NULL;
	link->channel = NULL;
}

static bool take_completions(struct link *link)
{
	struct ibv_wc wc;
	bool any = false;

	while (ibv_poll_cq(link->cq, 1, &wc) > 0) {
		any = true;
		if (wc.wr_id == SEND_ID) {
			link->sends_done++;
			link->sends_failed += wc.status != IBV_WC_SUCCESS;
		} else if (wc.status == IBV_WC_SUCCESS) {
			const uint8_t *frame = memories[link->second].receive[wc.wr_id];

			if (link->encrypted)
				open_frame(link, frame, wc.byte_len);
			else
				receive_frame(link, frame, wc.byte_len);
			post_receive(link, wc.wr_id);
			link->posted++;
		}
	}
	return any;
}

/* Waits for completions or an event, and handles them. Returns false at the deadline. */
bool qp_poll(struct link *link, int64_t deadline)
{
	struct pollfd fds[] = {
		{ link->id->channel->fd, POLLIN, 0 }, { link->channel->fd, POLLIN, 0 },
	};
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
	uint8_t *slot = memories[link->second].send[link->sends_posted % SEND_SLOTS];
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

/* The REGION_BYTES that a READ fills, and that a WRITE sends. */
uint8_t *qp_scratch(struct link *link)
{
	return memories[link->second].scratch;
}

/* Has the adapter READ or WRITE a region that begins a page. It completes like a send. */
void qp_transfer(struct link *link, enum ibv_wr_opcode opcode, uint32_t rkey)
{
	struct ibv_sge sge = { (uintptr_t)qp_scratch(link), REGION_BYTES, link->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = SEND_ID, .sg_list = &sge, .num_sge = 1, .opcode = opcode,
		.wr.rdma.rkey = rkey,
	};

	errno = ibv_post_send(link->id->qp, &wr, &bad);
	must(!errno, "ibv_post_send");
	link->sends_posted++;
}
