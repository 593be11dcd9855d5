// SPDX-License-Identifier: GPL-2.0
/*
 * The cases. Writing "CASE ADDRESS" to the parameter "run" runs one on the device of that
 * address, and reading it gives what the case saw. selftests/cluster/strict-devices.sh judges.
 */
#include <linux/inet.h>
#include <linux/module.h>

#include "test.h"

#define TEST_PATIENCE_MS	20000
/* How long to wait for a completion that may never come. */
#define TEST_SILENCE_MS		1000
#define TEST_PATTERN		0x5a
#define TEST_MR_PAGES		33

#define saw(pair, format, ...)	seq_buf_printf((pair)->seen, " " format, ##__VA_ARGS__)

static int test_post_recv(struct test_end *end)
{
	struct ib_recv_wr wr = { .sg_list = &end->sge, .num_sge = 1 };

	return ib_post_recv(end->qp, &wr, NULL);
}

static int test_post_send(struct test_end *end, struct ib_sge *sge, int num_sge, int flags)
{
	struct ib_send_wr wr = {
		.wr_id = 1, .opcode = IB_WR_SEND, .sg_list = sge, .num_sge = num_sge,
		.send_flags = flags,
	};

	return ib_post_send(end->qp, &wr, NULL);
}

static int test_post_empty_write(struct test_end *end, int flags)
{
	struct ib_rdma_wr write = {
		.wr = { .wr_id = 2, .opcode = IB_WR_RDMA_WRITE, .send_flags = flags },
	};

	return ib_post_send(end->qp, &write.wr, NULL);
}

/* Reports the next completion of @end. */
static int test_complete(struct test_pair *pair, struct test_end *end)
{
	struct ib_wc wc;
	int err = test_poll(end->cq, &wc, TEST_PATIENCE_MS);

	if (err)
		return err;
	saw(pair, "status=%d", wc.status);
	if (wc.vendor_err)
		saw(pair, "vendor_err=%#x", wc.vendor_err);
	return 0;
}

/* Sends @sge, and reports how many bytes came and how many of them differ from the pattern. */
static int test_transfer(struct test_pair *pair, struct ib_sge *sge, int flags, bool sync_for_cpu)
{
	struct test_end *to = &pair->passive;
	u32 i, wrong = 0;
	struct ib_wc wc;
	int err;

	err = test_post_recv(to) ?: test_post_send(&pair->active, sge, 1, flags) ?:
	      test_poll(to->cq, &wc, TEST_PATIENCE_MS);
	if (err || wc.status != IB_WC_SUCCESS)
		return err ?: -EIO;
	if (sync_for_cpu)
		ib_dma_sync_single_for_cpu(pair->dev, to->sge.addr, TEST_BYTES, DMA_BIDIRECTIONAL);
	for (i = 0; i < wc.byte_len; i++)
		wrong += to->buffer[i] != TEST_PATTERN;
	saw(pair, "bytes=%u wrong=%u", wc.byte_len, wrong);
	return 0;
}

static int test_dma(struct test_pair *pair, bool sync_for_device, bool sync_for_cpu)
{
	struct test_end *from = &pair->active;

	memset(from->buffer, TEST_PATTERN, TEST_BYTES);
	if (sync_for_device)
		ib_dma_sync_single_for_device(pair->dev, from->sge.addr, TEST_BYTES,
					      DMA_BIDIRECTIONAL);
	return test_transfer(pair, &from->sge, 0, sync_for_cpu);
}

static int test_synced(struct test_pair *pair)
{
	return test_dma(pair, true, true);
}

static int test_unsynced_send(struct test_pair *pair)
{
	return test_dma(pair, false, true);
}

static int test_unsynced_recv(struct test_pair *pair)
{
	return test_dma(pair, true, false);
}

static int test_inline(struct test_pair *pair)
{
	struct ib_sge sge = { .addr = (uintptr_t)pair->active.buffer, .length = TEST_INLINE };

	memset(pair->active.buffer, TEST_PATTERN, TEST_INLINE);
	return test_transfer(pair, &sge, IB_SEND_INLINE, true);
}

static int test_long_inline(struct test_pair *pair)
{
	struct ib_sge sge = { .addr = (uintptr_t)pair->active.buffer, .length = TEST_INLINE + 1 };

	saw(pair, "post=%d", test_post_send(&pair->active, &sge, 1, IB_SEND_INLINE));
	return 0;
}

static int test_unmapped(struct test_pair *pair)
{
	struct ib_sge sge = pair->active.sge;

	sge.addr = (uintptr_t)pair->active.buffer;
	saw(pair, "post=%d", test_post_send(&pair->active, &sge, 1, 0));
	return 0;
}

static int test_many_sges(struct test_pair *pair)
{
	struct ib_sge sges[TEST_SGES + 1] = {};

	saw(pair, "post=%d", test_post_send(&pair->active, sges, ARRAY_SIZE(sges), 0));
	return 0;
}

/* The second WR is signalled, so its completion makes room for two more. */
static int test_fill_sq(struct test_pair *pair)
{
	int err = 0, posted;

	for (posted = 0; !err && posted < TEST_WRS; posted++)
		err = test_post_empty_write(&pair->active, posted == 1 ? IB_SEND_SIGNALED : 0);
	err = err ?: test_complete(pair, &pair->active);
	while (!err && posted < 4 * TEST_WRS && !test_post_empty_write(&pair->active, 0))
		posted++;
	saw(pair, "posted=%d", posted);
	return err;
}

static int test_fill_rq(struct test_pair *pair)
{
	int posted = 0;

	while (posted < 4 * TEST_WRS && !test_post_recv(&pair->active))
		posted++;
	saw(pair, "posted=%d", posted);
	return 0;
}

static int test_fill_queues(struct test_pair *pair)
{
	int i, err = 0;

	for (i = 0; !err && i < TEST_WRS; i++)
		err = test_post_recv(&pair->active) ?: test_post_empty_write(&pair->active, 0);
	saw(pair, "posted=%d", 2 * i);
	return err;
}

static int test_acceptor_sends(struct test_pair *pair)
{
	return test_post_recv(&pair->active) ?:
	       test_post_send(&pair->passive, &pair->passive.sge, 1, IB_SEND_SIGNALED) ?:
	       test_complete(pair, &pair->passive);
}

static int test_acceptor_answers(struct test_pair *pair)
{
	return test_synced(pair) ?: test_acceptor_sends(pair);
}

static int test_two_sends(struct test_pair *pair)
{
	struct test_end *from = &pair->active;
	int i, err = 0;

	for (i = 0; i < 2; i++)
		err = err ?: test_post_recv(&pair->passive) ?:
		      test_post_send(from, &from->sge, 1, IB_SEND_SIGNALED);
	return err ?: test_complete(pair, from) ?: test_complete(pair, from);
}

static int test_local_inv(struct test_pair *pair, struct ib_mr *mr)
{
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = mr->rkey };

	return ib_post_send(pair->active.qp, &wr, NULL);
}

/* Each page of the MR is the active end's buffer. */
static int test_map_mr(struct test_pair *pair, struct ib_mr *mr, unsigned int page_size)
{
	struct scatterlist *sg __free(kfree) = kcalloc(TEST_MR_PAGES, sizeof(*sg), GFP_KERNEL);
	int i;

	if (!sg)
		return -ENOMEM;
	sg_init_table(sg, TEST_MR_PAGES);
	for (i = 0; i < TEST_MR_PAGES; i++) {
		sg_dma_address(&sg[i]) = pair->active.sge.addr;
		sg_dma_len(&sg[i]) = TEST_BYTES;
	}
	return min(ib_map_mr_sg(mr, sg, TEST_MR_PAGES, NULL, page_size), 0);
}

static int test_reg_mr(struct test_pair *pair, struct ib_mr *mr)
{
	struct ib_reg_wr reg = {
		.wr = { .wr_id = 3, .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr, .key = mr->rkey, .access = IB_ACCESS_REMOTE_READ,
	};

	return ib_post_send(pair->active.qp, &reg.wr, NULL) ?: test_complete(pair, &pair->active);
}

static int test_reg_twice(struct test_pair *pair, struct ib_mr *mr)
{
	return test_reg_mr(pair, mr) ?: test_local_inv(pair, mr) ?: test_reg_mr(pair, mr);
}

static int test_reg_remapped(struct test_pair *pair, struct ib_mr *mr)
{
	return test_reg_mr(pair, mr) ?: test_local_inv(pair, mr) ?:
	       test_map_mr(pair, mr, PAGE_SIZE) ?: test_reg_mr(pair, mr);
}

static int test_invalidate(struct test_pair *pair, struct ib_mr *mr)
{
	int err = test_reg_mr(pair, mr);

	saw(pair, "post=%d", test_local_inv(pair, mr));
	return err;
}

static int test_moved_iova(struct test_pair *pair, struct ib_mr *mr)
{
	mr->iova += 8;
	return test_reg_mr(pair, mr);
}

static int test_large_pages(struct test_pair *pair, struct ib_mr *mr)
{
	saw(pair, "map=%d", test_map_mr(pair, mr, SZ_64K));
	return 0;
}

/* A READ on a new connection tells whether the key became valid. */
static int test_reg_and_read(struct test_pair *pair, struct ib_mr *mr)
{
	struct ib_rdma_wr read = {
		.wr = {
			.opcode = IB_WR_RDMA_READ, .send_flags = IB_SEND_SIGNALED,
			.sg_list = &pair->passive.sge, .num_sge = 1,
		},
		.remote_addr = mr->iova, .rkey = mr->rkey,
	};
	struct ib_wc wc;
	int err;

	err = test_reg_mr(pair, mr) ?: test_post_empty_write(&pair->active, IB_SEND_SIGNALED) ?:
	      test_complete(pair, &pair->active);
	test_disconnect(pair);
	err = err ?: test_connect(pair, 2 * TEST_WRS) ?:
	      ib_post_send(pair->active.qp, &read.wr, NULL) ?:
	      test_poll(pair->active.cq, &wc, TEST_PATIENCE_MS);
	if (!err)
		saw(pair, "valid=%d", wc.status == IB_WC_SUCCESS);
	return err;
}

/* Two MRs, one after the other. One that cannot be destroyed is left behind. */
static int test_keys(struct test_pair *pair)
{
	struct ib_mr *mr;
	u32 keys[2];
	int i;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		mr = ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, 1);
		if (IS_ERR(mr))
			return PTR_ERR(mr);
		keys[i] = mr->rkey;
		saw(pair, "dereg=%d", ib_dereg_mr(mr));
	}
	saw(pair, "same=%d", keys[0] == keys[1]);
	return 0;
}

static int test_atomics(struct test_pair *pair)
{
	const struct ib_device_attr *attrs = &pair->dev->attrs;
	struct ib_sge sge = pair->active.sge;
	struct ib_atomic_wr add = { .wr = { .sg_list = &sge, .num_sge = 1 } };

	sge.length = sizeof(u64);
	if (attrs->masked_atomic_cap != IB_ATOMIC_NONE) {
		add.wr.opcode = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD;
		saw(pair, "masked=%d", ib_post_send(pair->active.qp, &add.wr, NULL));
	}
	add.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	saw(pair, "plain=%d", ib_post_send(pair->active.qp, &add.wr, NULL));
	return 0;
}

static int test_query(struct test_pair *pair)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};
	int err = ib_query_qp(pair->active.qp, &attr, IB_QP_MAX_QP_RD_ATOMIC | IB_QP_CAP, &init);

	saw(pair, "depth=%u sges=%u cqe=%d", attr.max_rd_atomic, attr.cap.max_send_sge,
	    pair->active.cq->cqe);
	return err;
}

static int test_large_qp(struct test_pair *pair)
{
	struct ib_qp_init_attr attr;
	struct ib_qp *qp;

	test_qp_attr(&attr, pair->active.cq);
	attr.cap.max_send_wr = 4682;
	attr.cap.max_inline_data = 256;
	qp = ib_create_qp(pair->pd, &attr);
	saw(pair, "create=%d", PTR_ERR_OR_ZERO(qp));
	return IS_ERR(qp) ? 0 : ib_destroy_qp(qp);
}

/* This is ib_drain_sq() on a QP in the INIT state, with a limit on the wait. */
static int test_early_flush(struct test_pair *pair)
{
	int init_mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS;
	struct ib_qp_attr init = { .qp_state = IB_QPS_INIT, .port_num = 1 };
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };
	struct test_end end = { .cq = pair->active.cq };
	struct ib_qp_init_attr attr;
	struct ib_wc wc;
	int err;

	test_qp_attr(&attr, end.cq);
	end.qp = ib_create_qp(pair->pd, &attr);
	if (IS_ERR(end.qp))
		return PTR_ERR(end.qp);
	err = ib_modify_qp(end.qp, &init, init_mask) ?: ib_modify_qp(end.qp, &error, IB_QP_STATE) ?:
	      test_post_empty_write(&end, 0);
	saw(pair, "flushed=%d", !test_poll(end.cq, &wc, TEST_SILENCE_MS));
	return ib_destroy_qp(end.qp) ?: err;
}

static int test_stale_poll(struct test_pair *pair)
{
	struct ib_qp_attr reset = { .qp_state = IB_QPS_RESET };
	struct test_end *end = &pair->active;
	struct ib_recv_wr wr = { .sg_list = &end->sge, .num_sge = 1 };
	int err = ib_post_recv(end->qp, &wr, NULL) ?: ib_modify_qp(end->qp, &reset, IB_QP_STATE);
	struct ib_wc wc;

	saw(pair, "polled=%d", ib_poll_cq(end->cq, 1, &wc));
	return err;
}

static int test_free_armed_cq(struct test_pair *pair, bool wait)
{
	struct ib_cq *cq = ib_alloc_cq(pair->dev, NULL, TEST_WRS, 0, IB_POLL_SOFTIRQ);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	local_bh_disable();
	saw(pair, "arm=%d", ib_req_notify_cq(cq, IB_CQ_NEXT_COMP));
	local_bh_enable();
	if (wait)
		synchronize_rcu_expedited();
	ib_free_cq(cq);
	return 0;
}

static int test_free_cq_early(struct test_pair *pair)
{
	return test_free_armed_cq(pair, false);
}

static int test_free_cq_late(struct test_pair *pair)
{
	return test_free_armed_cq(pair, true);
}

static int test_limits(struct test_pair *pair)
{
	const struct ib_device_attr *attrs = &pair->dev->attrs;

	saw(pair, "driver=%u sges=%d/%d/%u pages=%u wrs=%d depth=%d atomics=%d",
	    attrs->vendor_part_id, attrs->max_send_sge, attrs->max_sge_rd, attrs->max_sgl_rd,
	    attrs->max_fast_reg_page_list_len, attrs->max_qp_wr, attrs->max_qp_rd_atom,
	    attrs->atomic_cap != IB_ATOMIC_NONE);
	return 0;
}

static const struct test_case {
	const char	*name;
	int		(*run)(struct test_pair *pair);
	int		(*run_on_mr)(struct test_pair *pair, struct ib_mr *mr);
	int		cq_shortfall;
	bool		unconnected;
} test_cases[] = {
	{ "synced", test_synced },
	{ "unsynced_send", test_unsynced_send },
	{ "unsynced_recv", test_unsynced_recv },
	{ "inline", test_inline },
	{ "long_inline", test_long_inline },
	{ "unmapped", test_unmapped },
	{ "many_sges", test_many_sges },
	{ "fill_sq", test_fill_sq },
	{ "fill_rq", test_fill_rq },
	{ "fill_cq", test_fill_queues },
	{ "fill_short_cq", test_fill_queues, .cq_shortfall = 1 },
	{ "acceptor_sends", test_acceptor_sends },
	{ "acceptor_answers", test_acceptor_answers },
	{ "two_sends", test_two_sends },
	{ "reg_twice", .run_on_mr = test_reg_twice },
	{ "reg_remapped", .run_on_mr = test_reg_remapped },
	{ "invalidate", .run_on_mr = test_invalidate },
	{ "moved_iova", .run_on_mr = test_moved_iova },
	{ "large_pages", .run_on_mr = test_large_pages },
	{ "reg_and_read", .run_on_mr = test_reg_and_read },
	{ "keys", test_keys, .unconnected = true },
	{ "atomics", test_atomics },
	{ "query", test_query },
	{ "large_qp", test_large_qp },
	{ "early_flush", test_early_flush },
	{ "stale_poll", test_stale_poll },
	{ "free_cq_early", test_free_cq_early, .unconnected = true },
	{ "free_cq_late", test_free_cq_late, .unconnected = true },
	{ "limits", test_limits, .unconnected = true },
};

static int test_run_on_mr(const struct test_case *test, struct test_pair *pair)
{
	struct ib_mr *mr = ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, TEST_MR_PAGES);
	int err;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	err = test_map_mr(pair, mr, PAGE_SIZE) ?: test->run_on_mr(pair, mr);
	test_disconnect(pair);
	return ib_dereg_mr(mr) ?: err;
}

static int test_run(const struct test_case *test, struct test_pair *pair)
{
	int err = test_pair_open(pair);

	if (!err && !test->unconnected)
		err = test_connect(pair, 2 * TEST_WRS - test->cq_shortfall);
	if (!err)
		err = test->run ? test->run(pair) : test_run_on_mr(test, pair);
	test_pair_close(pair);
	return err;
}

/* The lock of the module's parameters guards this. */
static char test_seen[128];

static int test_run_set(const char *value, const struct kernel_param *param)
{
	struct seq_buf seen = { .buffer = test_seen, .size = sizeof(test_seen) };
	struct test_pair pair = { .addr.sin_family = AF_INET, .seen = &seen };
	char name[32], addr[INET_ADDRSTRLEN];
	int i;

	memset(test_seen, 0, sizeof(test_seen));
	if (sscanf(value, "%31s %15s", name, addr) != 2 ||
	    !in4_pton(addr, -1, (u8 *)&pair.addr.sin_addr, -1, NULL))
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(test_cases); i++)
		if (!strcmp(test_cases[i].name, name))
			return test_run(&test_cases[i], &pair);
	return -ENOENT;
}

static int test_run_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", skip_spaces(test_seen));
}

static const struct kernel_param_ops test_run_ops = { .set = test_run_set, .get = test_run_get };
module_param_cb(run, &test_run_ops, NULL, 0600);
MODULE_DESCRIPTION("Breaks the rules that rdsx_strict checks");
MODULE_LICENSE("GPL");
