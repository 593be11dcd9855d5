// SPDX-License-Identifier: GPL-2.0
/* Connecting two QPs of one device. */
#include <linux/delay.h>
#include <linux/wait_bit.h>

#include "test.h"

#define TEST_CM_TIMEOUT_MS	20000

static int test_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct test_end *end = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && cmpxchg(&end->id, NULL, id))
		return -EBUSY;
	/* This also orders the bit before wake_up_var()'s test for waiters. */
	if (!test_and_set_bit(event->event, &end->events))
		wake_up_var(&end->events);
	return 0;
}

static int test_wait_event(struct test_end *end, enum rdma_cm_event_type event)
{
	return wait_var_event_timeout(&end->events, test_bit_acquire(event, &end->events),
				      msecs_to_jiffies(TEST_CM_TIMEOUT_MS)) ? 0 : -ETIMEDOUT;
}

/* Return: 0, with a completion in @wc, or -ETIMEDOUT. */
int test_poll(struct ib_cq *cq, struct ib_wc *wc, unsigned int ms)
{
	unsigned long end = jiffies + msecs_to_jiffies(ms);

	while (!ib_poll_cq(cq, 1, wc)) {
		if (time_after(jiffies, end))
			return -ETIMEDOUT;
		fsleep(1000);
	}
	return 0;
}

void test_qp_attr(struct ib_qp_init_attr *attr, struct ib_cq *cq)
{
	*attr = (struct ib_qp_init_attr){
		.send_cq = cq,
		.recv_cq = cq,
		.cap.max_send_wr = TEST_WRS,
		.cap.max_recv_wr = TEST_WRS,
		.cap.max_send_sge = TEST_SGES,
		.cap.max_recv_sge = 1,
		.cap.max_inline_data = TEST_INLINE,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
}

static int test_create_qp(struct test_pair *pair, struct test_end *end, int cq_size)
{
	struct ib_cq *cq = ib_alloc_cq(pair->dev, NULL, cq_size, 0, IB_POLL_DIRECT);
	struct ib_qp_init_attr attr;
	int err;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	end->cq = cq;
	test_qp_attr(&attr, cq);
	err = rdma_create_qp(end->id, pair->pd, &attr);
	end->qp = end->id->qp;
	return err;
}

static int test_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(id);
	err = rdma_accept(id, param);
	rdma_unlock_handler(id);
	return err;
}

/* test_disconnect() cleans up, even after a failure here. */
int test_connect(struct test_pair *pair, int cq_size)
{
	struct rdma_conn_param param = {
		.responder_resources = 1, .initiator_depth = 1, .retry_count = 7,
	};
	struct test_end *active = &pair->active, *passive = &pair->passive;
	struct sockaddr *to = (struct sockaddr *)&pair->listener->route.addr.src_addr;
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, test_cm_event, active, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	active->id = id;
	return rdma_resolve_addr(id, (struct sockaddr *)&pair->addr, to, TEST_CM_TIMEOUT_MS) ?:
	       test_wait_event(active, RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	       rdma_resolve_route(id, TEST_CM_TIMEOUT_MS) ?:
	       test_wait_event(active, RDMA_CM_EVENT_ROUTE_RESOLVED) ?:
	       test_create_qp(pair, active, cq_size) ?:
	       rdma_connect(id, &param) ?:
	       test_wait_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST) ?:
	       test_create_qp(pair, passive, cq_size) ?:
	       test_accept(passive->id, &param) ?:
	       test_wait_event(active, RDMA_CM_EVENT_ESTABLISHED) ?:
	       test_wait_event(passive, RDMA_CM_EVENT_ESTABLISHED);
}

/* rxe may still use a QP that is being destroyed, unless both ends have stopped. */
static void test_stop(struct test_end *end)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	if (end->qp && end->qp->device->ops.driver_id == RDMA_DRIVER_RXE)
		ib_modify_qp(end->qp, &attr, IB_QP_STATE);
}

static void test_destroy(struct test_end *end)
{
	if (end->id)
		rdma_destroy_id(end->id);
	if (end->qp)
		ib_destroy_qp(end->qp);
	if (end->cq)
		ib_free_cq(end->cq);
	end->id = NULL;
	end->qp = NULL;
	end->cq = NULL;
	end->events = 0;
}

void test_disconnect(struct test_pair *pair)
{
	test_stop(&pair->active);
	test_stop(&pair->passive);
	/* The first reset may have left a packet of the second QP behind. */
	test_stop(&pair->active);
	test_destroy(&pair->active);
	test_destroy(&pair->passive);
}

static int test_map(struct test_pair *pair, struct test_end *end)
{
	end->buffer = kzalloc(TEST_BYTES, GFP_KERNEL);
	if (!end->buffer)
		return -ENOMEM;
	end->sge.addr = ib_dma_map_single(pair->dev, end->buffer, TEST_BYTES, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(pair->dev, end->sge.addr))
		return -ENOMEM;
	end->sge.length = TEST_BYTES;
	end->sge.lkey = pair->pd->local_dma_lkey;
	return 0;
}

static void test_unmap(struct test_pair *pair, struct test_end *end)
{
	if (end->sge.length)
		ib_dma_unmap_single(pair->dev, end->sge.addr, TEST_BYTES, DMA_BIDIRECTIONAL);
	kfree(end->buffer);
}

/* Listens on pair->addr. test_pair_close() cleans up, even after a failure here. */
int test_pair_open(struct test_pair *pair)
{
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	int err;

	id = rdma_create_id(&init_net, test_cm_event, &pair->passive, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	pair->listener = id;
	err = rdma_bind_addr(id, (struct sockaddr *)&pair->addr);
	if (err || !id->device)
		return err ?: -ENODEV;
	pair->dev = id->device;
	pd = ib_alloc_pd(pair->dev, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	pair->pd = pd;
	return test_map(pair, &pair->active) ?: test_map(pair, &pair->passive) ?:
	       rdma_listen(id, 1);
}

void test_pair_close(struct test_pair *pair)
{
	test_disconnect(pair);
	test_unmap(pair, &pair->active);
	test_unmap(pair, &pair->passive);
	if (pair->pd)
		ib_dealloc_pd(pair->pd);
	if (pair->listener)
		rdma_destroy_id(pair->listener);
}
