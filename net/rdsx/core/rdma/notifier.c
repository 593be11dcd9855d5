// SPDX-License-Identifier: GPL-2.0
/*
 * Notifiers hold the statuses of RDMA operations and datagrams, and the completions of
 * zero-copy sends, until recvmsg() returns them in control messages. sendmsg() allocates each
 * notifier in advance, so that none is lost for lack of memory.
 */
#include "rdma.h"

/* With this many notifiers unread, a send that needs another fails. */
#define RDSX_NOTIFIERS_MAX	65536
/* If recvmsg() has no room for any status, this many are kept for a later call. */
#define RDSX_STATUSES_KEPT	1024
/* The most that one recvmsg() returns. They are copied to the stack, as put_cmsg() may sleep. */
#define RDSX_STATUSES_AT_ONCE	16U

/* Return: the notifier, or an ERR_PTR(). */
struct rdsx_notifier *rdsx_notifier_alloc(struct rdsx_sock_rdma *rdma, u64 token)
{
	struct rdsx_notifier *notifier;

	if (READ_ONCE(rdma->statuses.count) + READ_ONCE(rdma->zc_cookies.count) >=
	    RDSX_NOTIFIERS_MAX)
		return ERR_PTR(-ENOBUFS);
	notifier = kzalloc(sizeof(*notifier), GFP_KERNEL_ACCOUNT);
	if (!notifier)
		return ERR_PTR(-ENOMEM);
	notifier->token = token;
	return notifier;
}

static void rdsx_notifier_enqueue(struct rdsx_sock_rdma *rdma, struct rdsx_notifier_queue *queue,
				  struct rdsx_notifier *notifier)
{
	spin_lock_bh(&rdma->lock);
	list_add_tail(&notifier->node, &queue->list);
	WRITE_ONCE(queue->count, queue->count + 1);
	if (queue == &rdma->statuses)
		WRITE_ONCE(rdma->statuses_new, true);
	if (rdma->sk)
		rdma->sk->sk_data_ready(rdma->sk);
	spin_unlock_bh(&rdma->lock);
}

void rdsx_notify_status(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier, int status)
{
	notifier->status = status;
	rdsx_notifier_enqueue(rdma, &rdma->statuses, notifier);
}

void rdsx_notify_zerocopy(struct rdsx_sock_rdma *rdma, struct rdsx_notifier *notifier)
{
	rdsx_notifier_enqueue(rdma, &rdma->zc_cookies, notifier);
}

/* Frees all but the newest @keep. The caller holds rdma->lock, or the last reference to rdma. */
void rdsx_notifiers_trim(struct rdsx_notifier_queue *queue, unsigned int keep)
{
	while (queue->count > keep) {
		struct rdsx_notifier *notifier;

		notifier = list_first_entry(&queue->list, struct rdsx_notifier, node);
		list_del(&notifier->node);
		kfree(notifier);
		WRITE_ONCE(queue->count, queue->count - 1);
	}
}

/* Return: whether @msg reports any status, if only by MSG_CTRUNC. */
bool rdsx_notifier_put_statuses(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek)
{
	struct rds_rdma_notify out[RDSX_STATUSES_AT_ONCE];
	size_t size = rdsx_cmsg_compat(msg) ? offsetofend(typeof(*out), status) : sizeof(*out);
	unsigned int i, count = 0, room = rdsx_cmsg_room(msg, size);
	struct rdsx_notifier_queue *statuses = &rdma->statuses;
	struct rdsx_notifier *notifier;
	bool notified;

	if (!READ_ONCE(statuses->count))
		return false;
	memset(out, 0, sizeof(out));

	spin_lock_bh(&rdma->lock);
	list_for_each_entry(notifier, &statuses->list, node) {
		if (count == min(room, RDSX_STATUSES_AT_ONCE))
			break;
		out[count].user_token = notifier->token;
		out[count++].status = notifier->status;
	}
	notified = count || rdma->statuses_new;
	if (notified && !peek) {
		rdsx_notifiers_trim(statuses, count ? statuses->count - count : RDSX_STATUSES_KEPT);
		WRITE_ONCE(rdma->statuses_new, count && statuses->count);
	}
	spin_unlock_bh(&rdma->lock);

	for (i = 0; i < count; i++)
		put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_STATUS, size, &out[i]);
	if (notified && !count)
		msg->msg_flags |= MSG_CTRUNC;
	return notified;
}

/* Return: whether any cookie was put in @msg. Cookies stay queued until a call has room. */
bool rdsx_notifier_put_zc_cookies(struct rdsx_sock_rdma *rdma, struct msghdr *msg, bool peek)
{
	struct rdsx_notifier_queue *zc_cookies = &rdma->zc_cookies;
	struct rds_zcopy_cookies out = {};
	struct rdsx_notifier *notifier;

	if (!READ_ONCE(zc_cookies->count) || !rdsx_cmsg_room(msg, sizeof(out)))
		return false;

	spin_lock_bh(&rdma->lock);
	list_for_each_entry(notifier, &zc_cookies->list, node) {
		if (out.num == RDS_MAX_ZCOOKIES)
			break;
		out.cookies[out.num++] = notifier->token;
	}
	if (!peek)
		rdsx_notifiers_trim(zc_cookies, zc_cookies->count - out.num);
	spin_unlock_bh(&rdma->lock);

	if (out.num)
		put_cmsg(msg, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, sizeof(out), &out);
	return out.num;
}
