// SPDX-License-Identifier: GPL-2.0
/* A connection between two local addresses. Both QPs share one CQ. */
#include <linux/random.h>
#include <net/net_namespace.h>

#include "bare.h"

#define BARE_RESOLVE_MS	5000
#define BARE_RETRIES	7
#define BARE_GOOD_EVENTS						\
	(BIT(RDMA_CM_EVENT_ADDR_RESOLVED) | BIT(RDMA_CM_EVENT_ROUTE_RESOLVED) |	\
	 BIT(RDMA_CM_EVENT_CONNECT_REQUEST) | BIT(RDMA_CM_EVENT_ESTABLISHED))

static int bare_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct bare_end *end = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && cmpxchg(&end->id, NULL, id))
		return -EBUSY;
	set_bit(event->event, &end->events);
	wake_up(&end->pair->wait);
	return 0;
}

static int bare_await(struct bare_end *end, enum rdma_cm_event_type event)
{
	unsigned long awaited = BIT(event) | ~BARE_GOOD_EVENTS;

	if (!wait_event_timeout(end->pair->wait, READ_ONCE(end->events) & awaited, BARE_PATIENCE))
		return -ETIMEDOUT;
	return test_bit_acquire(event, &end->events) ? 0 : -ECONNREFUSED;
}

static int bare_id_create(struct bare_end *end, struct rdma_cm_id **to)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, bare_cm_event, end, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*to = id;
	return 0;
}

static int bare_listen(struct bare_pair *pair)
{
	return bare_id_create(&pair->far, &pair->listener) ?:
	       rdma_bind_addr(pair->listener, (struct sockaddr *)&pair->far.addr) ?:
	       rdma_listen(pair->listener, 1);
}

static int bare_resolve(struct bare_pair *pair)
{
	struct bare_end *near = &pair->near;

	return bare_id_create(near, &near->id) ?:
	       rdma_resolve_addr(near->id, (struct sockaddr *)&near->addr,
				 (struct sockaddr *)&pair->far.addr, BARE_RESOLVE_MS) ?:
	       bare_await(near, RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	       rdma_resolve_route(near->id, BARE_RESOLVE_MS) ?:
	       bare_await(near, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static int bare_device_open(struct bare_pair *pair)
{
	/* Each end's two queues, and their drain markers. */
	u32 entries = 2 * (bare_send_queue(pair) + pair->window + 2);
	struct ib_device *device = pair->near.id->device;
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_cq *cq;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	pair->pd = pd;
	cq = ib_alloc_cq(device, pair, entries, 0, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	pair->cq = cq;
	return 0;
}

static int bare_buffer_alloc(struct bare_pair *pair, struct bare_buffer *buffer)
{
	void *data = kmalloc(pair->size, GFP_KERNEL);
	u64 dma;

	if (!data)
		return -ENOMEM;
	get_random_bytes(data, pair->size);
	dma = ib_dma_map_single(pair->pd->device, data, pair->size, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(pair->pd->device, dma)) {
		kfree(data);
		return -ENOMEM;
	}
	buffer->data = data;
	buffer->sge = (struct ib_sge) {
		.addr = dma, .length = pair->size, .lkey = pair->pd->local_dma_lkey,
	};
	return 0;
}

static void bare_buffer_free(struct bare_pair *pair, struct bare_buffer *buffer)
{
	if (!buffer->data)
		return;
	ib_dma_unmap_single(pair->pd->device, buffer->sge.addr, pair->size, DMA_BIDIRECTIONAL);
	kfree(buffer->data);
}

static int bare_end_open(struct bare_end *end)
{
	struct bare_pair *pair = end->pair;
	struct ib_qp_init_attr attr = {
		.send_cq = pair->cq,
		.recv_cq = pair->cq,
		.cap = {
			.max_send_wr = bare_send_queue(pair) + 1,
			.max_recv_wr = pair->window + 1,
			.max_send_sge = 1,
			.max_recv_sge = 1,
			.max_inline_data = BARE_INLINE_MAX,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	return rdma_create_qp(end->id, pair->pd, &attr) ?: bare_buffer_alloc(pair, &end->out) ?:
	       bare_buffer_alloc(pair, &end->in) ?: bare_traffic_init(end);
}

static int bare_request(struct bare_end *near)
{
	struct rdma_conn_param param = {
		.responder_resources = BARE_READ_DEPTH,
		.initiator_depth = BARE_READ_DEPTH,
		.retry_count = BARE_RETRIES,
	};

	return bare_end_open(near) ?: rdma_connect(near->id, &param);
}

static int bare_accept(struct bare_end *far)
{
	struct rdma_conn_param param = {
		.responder_resources = BARE_READ_DEPTH,
		.initiator_depth = BARE_READ_DEPTH,
	};
	int err = bare_await(far, RDMA_CM_EVENT_CONNECT_REQUEST);

	if (err)
		return err;
	rdma_lock_handler(far->id);
	err = bare_end_open(far) ?: rdma_accept(far->id, &param);
	rdma_unlock_handler(far->id);
	return err;
}

/* On failure too, bare_disconnect() undoes it. */
int bare_connect(struct bare_pair *pair)
{
	return bare_listen(pair) ?: bare_resolve(pair) ?: bare_device_open(pair) ?:
	       bare_request(&pair->near) ?: bare_accept(&pair->far) ?:
	       bare_await(&pair->near, RDMA_CM_EVENT_ESTABLISHED) ?:
	       bare_await(&pair->far, RDMA_CM_EVENT_ESTABLISHED) ?: bare_transfer_init(pair);
}

static void bare_end_close(struct bare_end *end)
{
	if (!end->id)
		return;
	if (end->id->qp) {
		rdma_disconnect(end->id);
		ib_drain_qp(end->id->qp);
		rdma_destroy_qp(end->id);
	}
	bare_buffer_free(end->pair, &end->out);
	bare_buffer_free(end->pair, &end->in);
}

void bare_disconnect(struct bare_pair *pair)
{
	bare_stop(pair);
	if (pair->listener)
		rdma_destroy_id(pair->listener);
	bare_end_close(&pair->near);
	bare_end_close(&pair->far);
	bare_transfer_free(pair);
	if (pair->cq)
		ib_free_cq(pair->cq);
	if (pair->pd)
		ib_dealloc_pd(pair->pd);
	/* Last, because the ids are what keeps the device from going. */
	if (pair->near.id)
		rdma_destroy_id(pair->near.id);
	if (pair->far.id)
		rdma_destroy_id(pair->far.id);
}
