// SPDX-License-Identifier: GPL-2.0
/*
 * rdsx_bare: what a device charges for SENDs and transfers with no protocol and no
 * sockets above them. For benchmarks only. Loading it connects and warms up. A write to the
 * parameter "measure" makes one run, whose results are then among the other parameters.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tick.h>

#include "bare.h"

#define BARE_PORT		18700
#define BARE_WINDOW_BYTES	SZ_2M

static const char * const bare_loads[] = {
	[BARE_SEND] = "send", [BARE_READ] = "read", [BARE_WRITE] = "write",
	[BARE_REGION] = "region",
};

static struct bare_pair bare_pair;
static bool bare_ready;

static char *near = "", *far = "", *load = "send";
static unsigned int size = 64, depth, ms = 600;
static unsigned long long done, elapsed_ns, idle_ns;

module_param(near, charp, 0444);
MODULE_PARM_DESC(near, "The local IPv4 address that drives");
module_param(far, charp, 0444);
MODULE_PARM_DESC(far, "Another one, on the same device");
module_param(load, charp, 0444);
MODULE_PARM_DESC(load, "send, read, write, or region for a WRITE to a new region for each request");
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes in a SEND or a transfer, up to 1 MiB");
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Requests outstanding, a power of two up to 256; 0 for a one-way stream");
module_param(ms, uint, 0444);
MODULE_PARM_DESC(ms, "How long to send, after a quarter as long to warm up");
module_param(done, ullong, 0444);
MODULE_PARM_DESC(done, "Result: SENDs that arrived at both ends, or transfers");
module_param(elapsed_ns, ullong, 0444);
MODULE_PARM_DESC(elapsed_ns, "Result: the time that they took");
module_param(idle_ns, ullong, 0444);
MODULE_PARM_DESC(idle_ns, "Result: the CPUs' idle time meanwhile");

static bool bare_end_init(struct bare_pair *pair, struct bare_end *end, const char *text, u16 port)
{
	end->pair = pair;
	end->addr.sin_family = AF_INET;
	end->addr.sin_port = htons(port);
	return in4_pton(text, -1, (u8 *)&end->addr.sin_addr, -1, NULL);
}

static int bare_pair_init(struct bare_pair *pair)
{
	int kind = match_string(bare_loads, ARRAY_SIZE(bare_loads), load);

	init_waitqueue_head(&pair->wait);
	spin_lock_init(&pair->lock);
	if (kind < 0 || (kind != BARE_SEND && (!depth || size < BARE_REQUEST_SIZE)))
		return -EINVAL;
	if (!size || size > SZ_1M || depth > BARE_WINDOW_MAX || (depth && !is_power_of_2(depth)) ||
	    !bare_end_init(pair, &pair->near, near, 0) ||
	    !bare_end_init(pair, &pair->far, far, BARE_PORT))
		return -EINVAL;

	pair->size = size;
	pair->load = kind;
	pair->send_size = kind == BARE_REGION ? BARE_REQUEST_SIZE : size;
	pair->replies = depth && !bare_one_sided(pair);
	pair->window = depth ?: min_t(u32, rounddown_pow_of_two(BARE_WINDOW_BYTES / size),
				      BARE_WINDOW_MAX);
	pair->chain = kind == BARE_REGION ? 1 : clamp(pair->window / 2, 1U, BARE_CHAIN_MAX);
	pair->signal_every = bare_one_sided(pair) ? pair->chain : BARE_SIGNAL_EVERY;
	return 0;
}

static u64 bare_idle_ns(void)
{
	u64 us = 0;
	int cpu;

	for_each_online_cpu(cpu)
		us += get_cpu_idle_time_us(cpu, NULL);
	return us * NSEC_PER_USEC;
}

static u64 bare_done(const struct bare_pair *pair)
{
	if (pair->load == BARE_SEND)
		return pair->near.received + pair->far.received;
	return pair->near.sent;
}

static int bare_measure(struct bare_pair *pair)
{
	u64 before = bare_done(pair);
	u64 idle = bare_idle_ns(), start = ktime_get_ns();
	int err = bare_run(pair, ms);

	elapsed_ns = ktime_get_ns() - start;
	idle_ns = bare_idle_ns() - idle;
	done = bare_done(pair) - before;
	return err;
}

/* The buffers began with different random bytes. */
static int bare_verify(struct bare_end *from, struct bare_end *to)
{
	ib_dma_sync_single_for_cpu(to->id->device, to->in.sge.addr, size, DMA_BIDIRECTIONAL);
	return memcmp(from->out.data, to->in.data, size) ? -EBADMSG : 0;
}

static int bare_verify_all(struct bare_pair *pair)
{
	int err = 0;

	if (pair->load == BARE_SEND || pair->load == BARE_WRITE)
		err = bare_verify(&pair->near, &pair->far);
	if (!err && (pair->replies || pair->load == BARE_READ))
		err = bare_verify(&pair->far, &pair->near);
	return err;
}

/* The caller holds the module's parameter lock, which also protects @bare_ready. */
static int bare_measure_set(const char *text, const struct kernel_param *param)
{
	if (!bare_ready)
		return -EAGAIN;
	return bare_measure(&bare_pair) ?: bare_verify_all(&bare_pair);
}

module_param_call(measure, bare_measure_set, NULL, NULL, 0200);
MODULE_PARM_DESC(measure, "A write makes one run");

static void bare_set_ready(bool ready)
{
	kernel_param_lock(THIS_MODULE);
	bare_ready = ready;
	kernel_param_unlock(THIS_MODULE);
}

static int __init bare_init(void)
{
	struct bare_pair *pair = &bare_pair;
	int err = bare_pair_init(pair) ?: bare_connect(pair) ?: bare_run(pair, ms / 4);

	if (err)
		bare_disconnect(pair);
	bare_set_ready(!err);
	return err;
}

static void __exit bare_exit(void)
{
	bare_set_ready(false);
	bare_disconnect(&bare_pair);
}

module_init(bare_init);
module_exit(bare_exit);
MODULE_DESCRIPTION("Bare RDMA verbs, as the limit in rdsx's benchmark");
MODULE_LICENSE("GPL");
