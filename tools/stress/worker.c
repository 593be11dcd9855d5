// SPDX-License-Identifier: GPL-2.0
/*
 * The threads that send and receive.
 *
 * After EAGAIN a worker waits for POLLOUT, and after ENOBUFS for a congestion
 * update. It never retries on a timer, so a lost wake-up shows as a stall.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#include "rdma.h"

/* Datagrams in one direction before the other gets its turn. */
#define BATCH		64
#define STACK_SIZE	(256 << 10)
#define END_SECONDS	10
#define STATUSES_AT_ONCE	16
#define CONNECT_PAUSE	(10 * NSEC_PER_MSEC)

/* Each becomes readable once, and stays so. */
static int stop_event, end_event;

static atomic_int failed_errno;
static atomic_bool failed_sending;

/* Return the errno that made a worker give up, or 0. */
int workers_error(const char **call)
{
	int err = failed_errno;

	*call = failed_sending ? "send" : "receive";
	return err;
}

static _Noreturn void give_up(bool sending)
{
	failed_sending = sending;
	failed_errno = errno;
	pthread_exit(NULL);
}

static size_t buffer_size(const struct worker *worker)
{
	return worker->is_sender ? opts.reply.max : opts.request.max;
}

static void take_update(struct worker *worker, const struct cmsghdr *cmsg)
{
	u64 cleared;
	size_t i;

	memcpy(&cleared, CMSG_DATA(cmsg), sizeof(cleared));
	for (i = 0; i < worker->nr_links; i++)
		if (cleared & RDS_CONG_MONITOR_MASK(addr_port(&worker->links[i].peer)))
			worker->links[i].congested = false;
}

/* It is a datagram, or else nothing but notifications. */
static void take_message(struct worker *worker, struct msghdr *msg, size_t len)
{
	bool notification = false, has_cookie = false;
	struct rds_rdma_notify notify;
	struct cmsghdr *cmsg;
	u64 cookie;

	for (cmsg = CMSG_FIRSTHDR(msg); cmsg; cmsg = CMSG_NXTHDR(msg, cmsg)) {
		switch (cmsg->cmsg_level == SOL_RDS ? cmsg->cmsg_type : 0) {
		case RDS_CMSG_CONG_UPDATE:
			take_update(worker, cmsg);
			notification = true;
			break;
		case RDS_CMSG_RDMA_STATUS:
			memcpy(&notify, CMSG_DATA(cmsg), sizeof(notify));
			transfer_take_status(worker, &notify);
			notification = true;
			break;
		case RDS_CMSG_RDMA_DEST:
			memcpy(&cookie, CMSG_DATA(cmsg), sizeof(cookie));
			has_cookie = true;
			break;
		}
	}
	if (!notification)
		check_datagram(worker, msg->msg_name, len, has_cookie ? &cookie : NULL);
}

static bool receive_one(struct worker *worker)
{
	struct iovec iov = { worker->buffer, buffer_size(worker) };
	char control[STATUSES_AT_ONCE * CMSG_SPACE(sizeof(struct rds_rdma_notify))] CMSG_ALIGNED;
	union addr from = { .v6 = {} };
	struct msghdr msg = {
		.msg_name	= &from,
		.msg_namelen	= sizeof(from),
		.msg_iov	= &iov,
		.msg_iovlen	= 1,
		.msg_control	= control,
		.msg_controllen	= sizeof(control),
	};
	ssize_t len = recvmsg(worker->fd, &msg, MSG_TRUNC);

	if (len < 0 && errno != EAGAIN)
		give_up(false);
	if (len >= 0)
		take_message(worker, &msg, len);
	return len >= 0;
}

static void receive_some(struct worker *worker)
{
	unsigned int count = 0;

	while (count < BATCH && receive_one(worker))
		count++;
}

/* Whether the load calls for a datagram on @link, be there room for it or not. */
bool link_may_send(const struct worker *worker, const struct link *link)
{
	if (!worker->is_sender && opts.rdma)
		return transfer_may_reply(link) || transfer_may_fetch(link);
	if (!worker->is_sender)
		return !opts.one_way && link->next_out < link->next_in;
	return !worker->finished && link->next_out < opts.count &&
	       (opts.one_way || link->next_out < link->next_in + opts.depth);
}

static void take_refusal(struct worker *worker, struct link *link)
{
	if (errno == EAGAIN) {
		worker->full = true;
		worker->tally[SEND_FULL]++;
		/* The kernel's own RDS maps nothing until it has connected, yet polls writable. */
		if (opts.rdma && worker->is_sender && !link->next_out)
			poll_until(NULL, 0, now_ns() + CONNECT_PAUSE);
	} else if (errno == ENOBUFS) {
		link->congested = true;
		worker->tally[SEND_CONGESTED]++;
	} else {
		give_up(true);
	}
}

static bool transmit(struct worker *worker, struct link *link, struct iovec *iov, size_t count,
		     struct attachment *attachment)
{
	struct msghdr msg = {
		.msg_name	= &link->peer,
		.msg_namelen	= addr_len(&link->peer),
		.msg_iov	= iov,
		.msg_iovlen	= count,
		.msg_control	= attachment->size ? &attachment->control : NULL,
		.msg_controllen	= attachment->size,
	};

	if (sendmsg(worker->fd, &msg, 0) >= 0)
		return true;
	take_refusal(worker, link);
	return false;
}

static bool send_datagram(struct worker *worker, struct link *link)
{
	u64 stamp, seq = link->next_out;
	struct attachment attachment;
	struct iovec iov[2];
	u32 size = payload_build(&link->out, seq, &stamp, iov);

	if (!opts.rdma)
		attachment.size = 0;
	else if (worker->is_sender)
		region_offer(link, &attachment);
	else
		transfer_attach_reply(worker, link, &attachment);
	if (link->sent_at)
		link->sent_at[seq % opts.depth] = now_ns();
	if (!transmit(worker, link, iov, ARRAY_SIZE(iov), &attachment))
		return false;

	if (opts.rdma && worker->is_sender)
		region_offered(link, seq, &attachment);
	else if (opts.rdma)
		transfer_reply_sent(link, seq);
	link->next_out = seq + 1;
	worker->tally[worker->is_sender ? REQUESTS_SENT : REPLIES_SENT]++;
	worker->tally[BYTES_SENT] += size;
	return true;
}

static bool send_one(struct worker *worker, struct link *link)
{
	struct attachment attachment;

	if (worker->is_sender || !opts.rdma || transfer_may_reply(link))
		return send_datagram(worker, link);
	transfer_attach_fetch(worker, link, &attachment);
	if (!transmit(worker, link, NULL, 0, &attachment))
		return false;
	transfer_fetch_sent(link);
	return true;
}

/* Serve the links in turn. Return whether there may be more to send at once. */
static bool send_some(struct worker *worker)
{
	size_t sent = 0, idle = 0;

	while (!worker->full && sent < BATCH && idle < worker->nr_links) {
		struct link *link = &worker->links[worker->turn];

		idle++;
		if (!link->congested && link_may_send(worker, link) && send_one(worker, link)) {
			sent++;
			idle = 0;
		}
		if (!worker->full)
			worker->turn = (worker->turn + 1) % worker->nr_links;
	}
	return sent == BATCH;
}

static bool has_sent_count(const struct worker *worker)
{
	size_t i;

	for (i = 0; i < worker->nr_links; i++)
		if (worker->links[i].next_out < opts.count)
			return false;
	return true;
}

/* Return false when the run is over. */
static bool work_once(struct worker *worker)
{
	bool more = send_some(worker);
	bool sending = worker->is_sender && !worker->finished;
	struct pollfd fds[] = {
		{ .fd = worker->fd, .events = POLLIN | (worker->full ? POLLOUT : 0) },
		{ .fd = sending ? stop_event : -1, .events = POLLIN },
		{ .fd = end_event, .events = POLLIN },
	};

	if (sending && has_sent_count(worker))
		worker->finished = true;
	poll_until(fds, ARRAY_SIZE(fds), more ? 0 : NEVER);
	if (fds[0].revents & POLLOUT)
		worker->full = false;
	if (fds[0].revents & ~POLLOUT)
		receive_some(worker);
	if (fds[1].revents)
		worker->finished = true;
	return !fds[2].revents;
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	worker->buffer = xcalloc(buffer_size(worker), 1);
	while (work_once(worker))
		;
	free(worker->buffer);
	return NULL;
}

void workers_start(void)
{
	pthread_attr_t attr;
	size_t i;

	stop_event = eventfd(0, EFD_CLOEXEC);
	end_event = eventfd(0, EFD_CLOEXEC);
	if (stop_event < 0 || end_event < 0)
		die_errno("eventfd");
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (i = 0; i < nr_workers; i++) {
		errno = pthread_create(&workers[i].thread, &attr, work, &workers[i]);
		if (errno)
			die_errno("cannot start a thread");
	}
	pthread_attr_destroy(&attr);
}

void workers_stop_sending(void)
{
	eventfd_write(stop_event, 1);
}

/* Return false if one is stuck. Sockets stay open: closing discards what is queued. */
bool workers_end(void)
{
	struct timespec deadline;
	bool ended = true;
	size_t i;

	eventfd_write(end_event, 1);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += END_SECONDS;
	for (i = 0; i < nr_workers; i++) {
		if (!pthread_clockjoin_np(workers[i].thread, NULL, CLOCK_MONOTONIC, &deadline))
			continue;
		complain("%s does not return from a system call", worker_str(&workers[i]));
		ended = false;
	}
	return ended;
}

void workers_tally(u64 *tally)
{
	size_t w, i;

	memset(tally, 0, TALLY_SIZE * sizeof(*tally));
	for (w = 0; w < nr_workers; w++)
		for (i = 0; i < TALLY_SIZE; i++)
			tally[i] += workers[w].tally[i];
}
