// SPDX-License-Identifier: GPL-2.0
/*
 * Sending the pages of MSG_ZEROCOPY. An skb can outlast its ACK and even its socket, for
 * example in a qdisc, so the skbs hold a reference to the datagram through a ubuf_info. The
 * ubuf_info also makes the stack copy the pages before it delivers such an skb on this
 * host.
 */
#include <linux/wait_bit.h>

#include "tcp.h"

struct rdsx_tcp_ubuf {
	struct ubuf_info	info;
	struct rdsx_dgram	*dgram;
	struct work_struct	work;
};

static atomic_t rdsx_tcp_ubufs;
static bool rdsx_tcp_had_ubufs;

static void rdsx_tcp_ubuf_free(struct work_struct *work)
{
	struct rdsx_tcp_ubuf *ubuf = container_of(work, struct rdsx_tcp_ubuf, work);

	rdsx_dgram_put(ubuf->dgram);
	kfree(ubuf);
	if (atomic_dec_and_test(&rdsx_tcp_ubufs))
		wake_up_var(&rdsx_tcp_ubufs);
}

/* Netpoll frees skbs with interrupts off, so a work item has to release the datagram. */
static void rdsx_tcp_ubuf_put(struct sk_buff *skb, struct ubuf_info *info, bool success)
{
	struct rdsx_tcp_ubuf *ubuf = container_of(info, struct rdsx_tcp_ubuf, info);

	if (refcount_dec_and_test(&info->refcnt))
		queue_work(system_dfl_wq, &ubuf->work);
}

static const struct ubuf_info_ops rdsx_tcp_ubuf_ops = {
	.complete = rdsx_tcp_ubuf_put,
};

/*
 * Like sock_sendmsg(), for a message that includes the zero-copy pages of @dgram. If no
 * ubuf_info can be allocated, TCP copies the pages.
 */
int rdsx_tcp_send_zerocopy(struct socket *sock, struct msghdr *msg, struct rdsx_dgram *dgram)
{
	struct rdsx_tcp_ubuf *ubuf = kzalloc(sizeof(*ubuf), GFP_KERNEL | __GFP_NOWARN);
	int sent;

	if (!ubuf)
		return sock_sendmsg(sock, msg);
	ubuf_info_set_ops(&ubuf->info, &rdsx_tcp_ubuf_ops);
	ubuf->info.flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
	refcount_set(&ubuf->info.refcnt, 1);
	ubuf->dgram = rdsx_dgram_get(dgram);
	INIT_WORK(&ubuf->work, rdsx_tcp_ubuf_free);
	if (atomic_inc_return(&rdsx_tcp_ubufs) == 1)
		WRITE_ONCE(rdsx_tcp_had_ubufs, true);

	msg->msg_flags |= MSG_ZEROCOPY;
	msg->msg_ubuf = &ubuf->info;
	sent = sock_sendmsg(sock, msg);
	net_zcopy_put(&ubuf->info);
	return sent;
}

/* Freeing a zero-copy skb calls into this module, so unloading waits for the last such skb. */
void rdsx_tcp_zerocopy_exit(void)
{
	if (!rdsx_tcp_had_ubufs)
		return;
	wait_var_event(&rdsx_tcp_ubufs, !atomic_read(&rdsx_tcp_ubufs));
	/*
	 * The count can reach zero while rdsx_tcp_ubuf_put() or rdsx_tcp_ubuf_free() has
	 * yet to return, in a softirq or in a preempted task. Wait for both kinds of
	 * context before the module's code is freed.
	 */
	synchronize_rcu();
	synchronize_rcu_tasks();
}
