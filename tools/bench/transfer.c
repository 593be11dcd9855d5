// SPDX-License-Identifier: GPL-2.0
/*
 * RDMA transfers, each with a datagram of SIZE_MIN bytes.
 *
 * For TRANSFER_READ and TRANSFER_WRITE, the server has one region for the whole run, and the
 * client waits for statuses. For TRANSFER_REGION, each request of the client brings a region
 * for one use, and the server's reply comes with a WRITE to it.
 *
 * The first and the last word of a transfer hold a number. The bytes between them are checked
 * only in a pair's first transfer, which is not measured.
 */
#include <endian.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "load.h"

#define HUGE_PAGE	(2UL << 20)
#define FILLER		0x9e3779b97f4a7c15ULL
#define READ_NUMBER	1

static u64 *slot(const struct link *link, u32 index)
{
	return link->memory + (size_t)index * link->plan.size / sizeof(u64);
}

static u32 last_word(const struct link *link)
{
	return link->plan.size / sizeof(u64) - 1;
}

static void stamp(const struct link *link, u64 *words, u64 number)
{
	words[0] = htobe64(number);
	words[last_word(link)] = htobe64(number);
}

/* Later WRITEs may have added up to @ahead to the number. */
static void check(struct link *link, const u64 *words, u64 number, u64 ahead)
{
	if (be64toh(words[0]) - number > ahead || be64toh(words[last_word(link)]) - number > ahead)
		fail("transfer %llu did not bring its bytes", link->checked);
	if (link->checked++)
		return;
	for (u32 i = 1; i < last_word(link); i++)
		if (be64toh(words[i]) != i * FILLER)
			fail("word %u of the first transfer is wrong", i);
}

/* Only the end that the bytes come from has the filler. */
static void allocate(struct link *link, u32 slots, bool source)
{
	size_t bytes = ((size_t)slots * link->plan.size + HUGE_PAGE - 1) & -HUGE_PAGE;
	char *area = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		die_errno("mmap");
	link->memory = (u64 *)(area + (-(unsigned long)area & (HUGE_PAGE - 1)));
	if (madvise(link->memory, bytes, link->plan.huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) &&
	    link->plan.huge)
		die_errno("--huge");
	for (u32 index = 0; index < slots; index++)
		for (u32 i = 0; i <= last_word(link); i++)
			slot(link, index)[i] = source ? htobe64(i * FILLER) : 0;
}

static void send_with(struct link *link, int type, const void *args, size_t size)
{
	struct iovec iov = { link->data, SIZE_MIN };
	struct rds_cmsg cmsg;
	struct msghdr msg = {
		.msg_name = &link->peer, .msg_namelen = link->peer_len,
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &cmsg, .msg_controllen = rds_put_cmsg(&cmsg, type, args, size),
	};

	datagram_stamp(link, link->data, SIZE_MIN, false);
	while (sendmsg(link->fd, &msg, 0) < 0) {
		/* The kernel's RDS says so while its pool has no clean MR. */
		if (errno != EAGAIN)
			fail("sendmsg: %m%s", rds_pin_hint(errno));
		sched_yield();
	}
}

static void send_region(struct link *link, u32 index, u64 flags)
{
	struct rds_get_mr_args args = {
		.vec = { (unsigned long)slot(link, index), link->plan.size },
		.flags = RDS_RDMA_READWRITE | flags,
	};

	send_with(link, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
}

static void send_transfer(struct link *link, u32 index, u64 flags)
{
	struct rds_iovec local = { (unsigned long)slot(link, index), link->plan.size };
	struct rds_rdma_args args = {
		.cookie = link->cookie,
		.remote_vec.bytes = link->plan.size,
		.local_vec_addr = (unsigned long)&local,
		.nr_local = 1,
		.flags = flags,
		.user_token = index,
	};

	send_with(link, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
}

/* Return the slot of the transfer that @cmsg says has succeeded. */
static u32 take_status(const struct link *link, const struct cmsghdr *cmsg)
{
	struct rds_rdma_notify notify;

	if (cmsg->cmsg_type != RDS_CMSG_RDMA_STATUS)
		fail("a control message of type %d came", cmsg->cmsg_type);
	memcpy(&notify, CMSG_DATA(cmsg), sizeof(notify));
	if (notify.status != RDS_RDMA_SUCCESS)
		fail("a transfer ended with status %d", notify.status);
	if (notify.user_token >= link->plan.depth)
		fail("a status has the token %llu", notify.user_token);
	return notify.user_token;
}

static void receive_cookie(struct link *link)
{
	struct iovec iov = { link->data, SIZE_MIN };
	struct rds_cmsg control;
	struct msghdr msg = {
		.msg_iov = &iov, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	struct cmsghdr *cmsg;
	ssize_t got;

	link_wait(link);
	got = recvmsg(link->fd, &msg, MSG_TRUNC);
	if (got < 0)
		fail("recvmsg: %m");
	cmsg = CMSG_FIRSTHDR(&msg);
	if (!cmsg)
		fail("datagram %llu has no cookie", link->received);
	if (cmsg->cmsg_type != RDS_CMSG_RDMA_DEST)
		fail("a status came unasked, for slot %u", take_status(link, cmsg));
	memcpy(&link->cookie, CMSG_DATA(cmsg), sizeof(link->cookie));
	datagram_check(link, link->data, got, SIZE_MIN);
}

/* The kernel's RDS makes a region only on a connection that is up, so a datagram goes first. */
void transfer_setup_client(struct link *link)
{
	allocate(link, link->plan.depth, link->plan.transfer == TRANSFER_WRITE);
	datagram_send(link, SIZE_MIN, false);
	if (link->plan.transfer == TRANSFER_REGION)
		datagram_receive(link, SIZE_MIN);
	else
		receive_cookie(link);
}

/* Starts a transfer with the slot @index of the client's memory. */
void transfer_start(struct link *link, u32 index)
{
	switch (link->plan.transfer) {
	case TRANSFER_READ:
		stamp(link, slot(link, index), 0);
		/* Without the fence, the kernel's RDS can give the status before the bytes. */
		send_transfer(link, index, RDS_RDMA_NOTIFY_ME | RDS_RDMA_FENCE);
		break;
	case TRANSFER_WRITE:
		stamp(link, slot(link, index), link->sent);
		send_transfer(link, index, RDS_RDMA_NOTIFY_ME | RDS_RDMA_READWRITE);
		break;
	default:
		link->slot_of[link->sent % DEPTH_MAX] = index;
		send_region(link, index, RDS_RDMA_USE_ONCE);
	}
}

static u32 await_statuses(struct link *link, u32 *slots, u32 most)
{
	char control[DEPTH_MAX][CMSG_SPACE(sizeof(struct rds_rdma_notify))] CMSG_ALIGNED;
	struct msghdr msg = { .msg_control = control, .msg_controllen = most * sizeof(*control) };
	u32 count = 0;

	link_wait(link);
	if (recvmsg(link->fd, &msg, 0) < 0)
		fail("recvmsg: %m");
	for (struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		slots[count] = take_status(link, cmsg);
		if (link->plan.transfer == TRANSFER_READ)
			check(link, slot(link, slots[count]), READ_NUMBER, 0);
		count++;
	}
	if (!count)
		fail("a datagram came in place of a status");
	return count;
}

/* Return how many transfers have ended, from 1 to @most. Their slots are stored in @slots. */
u32 transfer_await(struct link *link, u32 *slots, u32 most)
{
	u64 number = link->received;

	if (link->plan.transfer != TRANSFER_REGION)
		return await_statuses(link, slots, most);
	datagram_receive(link, SIZE_MIN);
	*slots = link->slot_of[number % DEPTH_MAX];
	check(link, slot(link, *slots), number, 0);
	return 1;
}

/* A slot is free again when the request that is one depth later has come. */
static _Noreturn void answer_requests(struct link *link)
{
	int on = 1;

	if (setsockopt(link->fd, SOL_RDS, RDS_RECVERR, &on, sizeof(on)))
		die_errno("RDS_RECVERR");
	allocate(link, link->plan.depth, true);
	datagram_send(link, SIZE_MIN, false);
	for (;;) {
		u32 index = link->sent % link->plan.depth;

		receive_cookie(link);
		stamp(link, slot(link, index), link->sent);
		send_transfer(link, index, RDS_RDMA_READWRITE);
	}
}

static _Noreturn void own_region(struct link *link)
{
	bool written = link->plan.transfer == TRANSFER_WRITE;

	allocate(link, 1, !written);
	if (!written)
		stamp(link, link->memory, READ_NUMBER);
	send_region(link, 0, 0);
	for (;;) {
		u64 number = link->received;

		/* The client gets ahead by no more than its depth and the unread datagrams. */
		if (datagram_receive(link, SIZE_MIN))
			datagram_send(link, SIZE_MIN, true);
		else if (written)
			check(link, link->memory, number, BUFFER_MAX);
	}
}

void transfer_answer(struct link *link)
{
	datagram_receive(link, SIZE_MIN);
	if (link->plan.transfer == TRANSFER_REGION)
		answer_requests(link);
	own_region(link);
}
