// SPDX-License-Identifier: GPL-2.0
/*
 * The statuses of transfers and the completions of zero-copy sends, from when
 * they are known until recvmsg() gives them out. Each is allocated in the send
 * call, so that none is lost for lack of memory.
 */
#include "owner.h"

/* With so many unread, a send that could add one fails. */
#define RDSX_NOTICES_MAX	65536
/* Of statuses that recvmsg() had no room for, so many are kept for a call that has. */
#define RDSX_UNCLAIMED_MAX	1024
/* The most for one call. They are copied to the stack, since put_cmsg() may sleep. */
#define RDSX_STATUSES_AT_ONCE	16U

/* Return: the notice, or an ERR_PTR(). */
struct rdsx_notice *rdsx_notice_alloc(struct rdsx_owner *owner, u64 token)
{
	struct rdsx_notice *notice;

	if (READ_ONCE(owner->statuses.count) + READ_ONCE(owner->completions.count) >=
	    RDSX_NOTICES_MAX)
		return ERR_PTR(-ENOBUFS);
	notice = kzalloc(sizeof(*notice), GFP_KERNEL_ACCOUNT);
	if (!notice)
		return ERR_PTR(-ENOMEM);
	notice->token = token;
	return notice;
}

static void rdsx_notices_add(struct rdsx_owner *owner, struct rdsx_notices *notices,
			     struct rdsx_notice *notice)
{
	spin_lock_bh(&owner->lock);
	list_add_tail(&notice->node, &notices->list);
	WRITE_ONCE(notices->count, notices->count + 1);
	if (notices == &owner->statuses)
		WRITE_ONCE(owner->statuses_new, true);
	if (owner->rs)
		owner->rs->sk.sk_data_ready(&owner->rs->sk);
	spin_unlock_bh(&owner->lock);
}

void rdsx_notice_status(struct rdsx_owner *owner, struct rdsx_notice *notice, int status)
{
	notice->status = status;
	rdsx_notices_add(owner, &owner->statuses, notice);
}

void rdsx_notice_completion(struct rdsx_owner *owner, struct rdsx_notice *notice)
{
	rdsx_notices_add(owner, &owner->completions, notice);
}

/* Drops the oldest. Under the owner's lock, or when nobody else has the owner. */
void rdsx_notices_trim(struct rdsx_notices *notices, unsigned int keep)
{
	while (notices->count > keep) {
		struct rdsx_notice *notice;

		notice = list_first_entry(&notices->list, struct rdsx_notice, node);
		list_del(&notice->node);
		kfree(notice);
		WRITE_ONCE(notices->count, notices->count - 1);
	}
}

/* Return: false if there was nothing to tell. */
bool rdsx_notices_give_statuses(struct rdsx_owner *owner, struct msghdr *msg, bool peek)
{
	struct rds_rdma_notify given[RDSX_STATUSES_AT_ONCE];
	size_t size = rdsx_cmsg_compat(msg) ? offsetofend(typeof(*given), status) : sizeof(*given);
	unsigned int i, count = 0, room = rdsx_cmsg_room(msg, size);
	struct rdsx_notices *statuses = &owner->statuses;
	struct rdsx_notice *notice;
	bool told;

	if (!READ_ONCE(statuses->count))
		return false;
	memset(given, 0, sizeof(given));

	spin_lock_bh(&owner->lock);
	list_for_each_entry(notice, &statuses->list, node) {
		if (count == min(room, RDSX_STATUSES_AT_ONCE))
			break;
		given[count].user_token = notice->token;
		given[count++].status = notice->status;
	}
	told = count || owner->statuses_new;
	if (told && !peek) {
		rdsx_notices_trim(statuses, count ? statuses->count - count : RDSX_UNCLAIMED_MAX);
		WRITE_ONCE(owner->statuses_new, count && statuses->count);
	}
	spin_unlock_bh(&owner->lock);

	for (i = 0; i < count; i++)
		put_cmsg(msg, SOL_RDS, RDS_CMSG_RDMA_STATUS, size, &given[i]);
	if (told && !count)
		msg->msg_flags |= MSG_CTRUNC;
	return told;
}

/* Return: whether it gave any. They wait for a call that has room. */
bool rdsx_notices_give_completions(struct rdsx_owner *owner, struct msghdr *msg, bool peek)
{
	struct rdsx_notices *completions = &owner->completions;
	struct rds_zcopy_cookies given = {};
	struct rdsx_notice *notice;

	if (!READ_ONCE(completions->count) || !rdsx_cmsg_room(msg, sizeof(given)))
		return false;

	spin_lock_bh(&owner->lock);
	list_for_each_entry(notice, &completions->list, node) {
		if (given.num == RDS_MAX_ZCOOKIES)
			break;
		given.cookies[given.num++] = notice->token;
	}
	if (!peek)
		rdsx_notices_trim(completions, completions->count - given.num);
	spin_unlock_bh(&owner->lock);

	if (given.num)
		put_cmsg(msg, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, sizeof(given), &given);
	return given.num;
}
