// SPDX-License-Identifier: GPL-2.0
/*
 * rdsx_bare: what a device charges for SENDs with no protocol and no sockets
 * above them. For benchmarks only. Loading it makes one run, and fails if that
 * does; the results are then among its parameters.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tick.h>

#include "bare.h"

#define BARE_PORT		18700
#define BARE_WINDOW_BYTES	SZ_2M

static char *near = "", *far = "";
static unsigned int size = 64, depth, ms = 600;
static unsigned long long sends, elapsed_ns, idle_ns;

module_param(near, charp, 0444);
MODULE_PARM_DESC(near, "The local IPv4 address that drives");
module_param(far, charp, 0444);
MODULE_PARM_DESC(far, "Another one, on the same device");
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes in a SEND, up to 1 MiB");
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Requests outstanding, a power of two up to 256; 0 for a one-way stream");
module_param(ms, uint, 0444);
MODULE_PARM_DESC(ms, "How long to send, after a quarter as long to warm up");
module_param(sends, ullong, 0444);
MODULE_PARM_DESC(sends, "Result: SENDs that arrived, at both ends");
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
	init_waitqueue_head(&pair->wait);
	spin_lock_init(&pair->lock);
	if (!size || size > SZ_1M || depth > BARE_WINDOW_MAX || (depth && !is_power_of_2(depth)) ||
	    !bare_end_init(pair, &pair->near, near, 0) ||
	    !bare_end_init(pair, &pair->far, far, BARE_PORT))
		return -EINVAL;

	pair->size = size;
	pair->replies = depth;
	pair->window = depth ?: min_t(u32, rounddown_pow_of_two(BARE_WINDOW_BYTES / size),
				      BARE_WINDOW_MAX);
	pair->chain = clamp(pair->window / 2, 1U, BARE_CHAIN_MAX);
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

static int bare_measure(struct bare_pair *pair)
{
	u64 before = pair->near.received + pair->far.received;
	u64 idle = bare_idle_ns(), start = ktime_get_ns();
	int err = bare_run(pair, ms);

	elapsed_ns = ktime_get_ns() - start;
	idle_ns = bare_idle_ns() - idle;
	sends = pair->near.received + pair->far.received - before;
	return err;
}

/* The buffers began with different random bytes. */
static int bare_verify(struct bare_end *from, struct bare_end *to)
{
	ib_dma_sync_single_for_cpu(to->id->device, to->in.sge.addr, size, DMA_BIDIRECTIONAL);
	return memcmp(from->out.data, to->in.data, size) ? -EBADMSG : 0;
}

static int __init bare_init(void)
{
	struct bare_pair *pair = kzalloc(sizeof(*pair), GFP_KERNEL);
	int err;

	if (!pair)
		return -ENOMEM;
	err = bare_pair_init(pair) ?: bare_connect(pair) ?: bare_run(pair, ms / 4) ?:
	      bare_measure(pair) ?: bare_verify(&pair->near, &pair->far);
	if (!err && pair->replies)
		err = bare_verify(&pair->far, &pair->near);
	bare_disconnect(pair);
	kfree(pair);
	return err;
}

static void __exit bare_exit(void)
{
}

module_init(bare_init);
module_exit(bare_exit);
MODULE_DESCRIPTION("Bare RDMA SENDs, as the limit in rdsx's benchmark");
MODULE_LICENSE("GPL");
