// SPDX-License-Identifier: GPL-2.0
/*
 * The work requests of transfers. All MRs are allocated beforehand. The ends share a PD, so the
 * near end registers for both, and the far end reads keys from memory.
 */
#include "bare.h"

#define BARE_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

/* Gives @mr a new key, and makes the request that registers @buffer with it. */
static int bare_reg_wr(struct bare_pair *pair, struct ib_mr *mr, struct bare_buffer *buffer,
		       struct ib_reg_wr *reg)
{
	struct scatterlist sg;

	sg_init_one(&sg, buffer->data, pair->size);
	sg_dma_address(&sg) = buffer->sge.addr;
	sg_dma_len(&sg) = pair->size;
	if (ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) != 1)
		return -EINVAL;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	*reg = (struct ib_reg_wr) {
		.wr = { .wr_cqe = &pair->near.send_cqe, .opcode = IB_WR_REG_MR },
		.mr = mr,
		.key = mr->rkey,
		.access = BARE_ACCESS,
	};
	return 0;
}

static int bare_register(struct bare_pair *pair, struct ib_mr *mr, struct bare_buffer *buffer)
{
	struct ib_reg_wr reg;

	return bare_reg_wr(pair, mr, buffer, &reg) ?:
	       ib_post_send(pair->near.id->qp, &reg.wr, NULL);
}

/* Turns the near end's chain into READs or WRITEs of one long-lived region. */
static int bare_chain_init(struct bare_pair *pair)
{
	struct bare_end *near = &pair->near, *far = &pair->far;
	struct ib_mr *region = pair->mrs[0], *sink = pair->mrs[1];
	bool read = pair->load == BARE_READ;
	int err = bare_register(pair, region, read ? &far->out : &far->in);
	u32 i;

	/* On iWARP, the memory that a READ fills needs a key too. */
	if (!err && read)
		err = bare_register(pair, sink, &near->in);
	pair->sink = (struct ib_sge) {
		.addr = sink->iova, .length = pair->size, .lkey = sink->lkey,
	};
	for (i = 0; i < pair->chain; i++) {
		struct ib_rdma_wr *rdma = &near->chain[i];

		rdma->wr.opcode = read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE;
		rdma->wr.sg_list = read ? &pair->sink : &near->out.sge;
		rdma->wr.send_flags = 0;
		rdma->remote_addr = region->iova;
		rdma->rkey = region->rkey;
	}
	return err;
}

/* Call when the connection is up. */
int bare_transfer_init(struct bare_pair *pair)
{
	u32 i;

	if (pair->load == BARE_SEND)
		return 0;
	for (i = 0; i < 2 * pair->window; i++) {
		struct ib_mr *mr = ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG,
					       DIV_ROUND_UP(pair->size, PAGE_SIZE));

		if (IS_ERR(mr))
			return PTR_ERR(mr);
		pair->mrs[i] = mr;
	}
	return pair->load == BARE_REGION ? 0 : bare_chain_init(pair);
}

void bare_transfer_free(struct bare_pair *pair)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(pair->mrs) && pair->mrs[i]; i++)
		ib_dereg_mr(pair->mrs[i]);
}

/* With twice the window of MRs, each one's LOCAL_INV is over before it is mapped again. */
static struct ib_mr *bare_mr_of(struct bare_pair *pair, u64 request)
{
	return pair->mrs[request & (2 * pair->window - 1)];
}

/* The request that is one window older has its reply, so its key is invalidated here. */
static int bare_post_request(struct bare_pair *pair, u64 request)
{
	struct bare_end *near = &pair->near;
	struct ib_reg_wr reg;
	struct ib_send_wr inv = {
		.next = &reg.wr,
		.wr_cqe = &near->send_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = bare_mr_of(pair, request - pair->window)->rkey,
	};
	int err = bare_reg_wr(pair, bare_mr_of(pair, request), &near->in, &reg);

	reg.wr.next = &near->chain->wr;
	return err ?: ib_post_send(near->id->qp, request < pair->window ? &reg.wr : &inv, NULL);
}

static int bare_post_reply(struct bare_pair *pair, u64 request)
{
	struct ib_mr *mr = bare_mr_of(pair, request);
	struct bare_end *far = &pair->far;
	struct ib_rdma_wr write = {
		.wr = {
			.next = &far->chain->wr,
			.wr_cqe = &far->send_cqe,
			.sg_list = &far->out.sge,
			.num_sge = 1,
			.opcode = IB_WR_RDMA_WRITE,
		},
		.remote_addr = mr->iova,
		.rkey = mr->rkey,
	};

	return ib_post_send(far->id->qp, &write.wr, NULL);
}

/* Posts the end's latest SEND, behind what a region for each request needs. */
int bare_post_region(struct bare_end *end)
{
	struct bare_pair *pair = end->pair;

	if (end == &pair->near)
		return bare_post_request(pair, end->sent - 1);
	return bare_post_reply(pair, end->sent - 1);
}
